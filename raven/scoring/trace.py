"""Tracing single texts: the match lengths of `raven score`, and the spans behind them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from itertools import groupby
from typing import Any, TypedDict

import numpy as np

from raven.arrays import Runs, offsets_of
from raven.errors import RavenError
from raven.index.phrases import Occurrence, describe_occurrences, place_of
from raven.index.store import Store
from raven.inputs.json_rows import well_formed
from raven.inputs.reading import BadRow
from raven.inputs.records import Sample
from raven.inputs.sample_rows import refuse_oversized
from raven.measures.analysis import Batch
from raven.measures.evidence import evidence, is_word
from raven.measures.ngrams import COPIED
from raven.progress import silence
from raven.scoring.matching import corpus_settings, match
from raven.scoring.units import Units
from raven.text.tokens import Tokens
from raven.wording import counted, opening, percent
from raven.workers import batched

_BATCH_CHARACTERS = 1 << 20
_CONTEXT = 12  # tokens on either side of a source
_RARE = 0.6  # of the evidence of a word that occurs only once
SPANS_SHOWN = 10


class Span(TypedDict):
    """A longest match: `text[start:end]`, which the corpus holds `count` times."""

    start: int
    end: int
    text: str
    length: int  # in tokens
    count: int | None
    evidence: float | None  # in bits
    sources: list[Occurrence]


def trace_texts(
    corpus: Store, texts: Sequence[str], prompts: Sequence[str], limit: int | None, sources: int
) -> list["Trace"]:
    if sources < 0 or (limit or 0) < 0:
        raise RavenError("--limit and --sources cannot be negative.")
    samples = []
    for number, (text, prompt) in enumerate(zip(texts, prompts, strict=True)):
        if not isinstance(text, str) or not isinstance(prompt, str):
            wrong = type(prompt if isinstance(text, str) else text).__name__
            raise RavenError(f"Texts and prompts must be strings, and item {number} has a {wrong}.")
        try:
            refuse_oversized([text, prompt], len(text) + len(prompt))
        except BadRow as fault:
            raise RavenError(f"Text {number}: {fault}") from None
        samples.append(Sample(well_formed(text), str(number), well_formed(prompt)))
    traces = []
    with silence():
        for part in batched(samples, lambda s: len(s.text) + len(s.prompt), _BATCH_CHARACTERS):
            batch = match(corpus, part, corpus_settings(corpus))
            traces += [Trace(corpus, batch, k, limit, sources) for k in range(len(part))]
    return traces


@dataclass(frozen=True, repr=False, eq=False)
class Trace:
    """What the corpus holds of one text. It shows itself highlighted in a notebook."""

    _corpus: Store
    _batch: Batch
    _number: int
    _limit: int | None
    _sources: int

    @property
    def text(self) -> str:
        """The text that was traced."""
        return self._batch.samples[self._number].text

    @property
    def match_lengths(self) -> list[int]:
        """For each token, the length of the longest run that ends there and is in the corpus."""
        return self._batch.matches.training[self._tokens].tolist()

    @property
    def copied_share(self) -> float | None:
        """The share of the text that is copied; None if it is too short to tell."""
        batch, copied = self._batch, COPIED.at()
        if "copied" not in batch.kept:
            batch.kept["copied"] = COPIED.statistic(batch).each()
        share = float(batch.kept["copied"][self._number])
        return share if copied.is_knowable(self._settings) and not math.isnan(share) else None

    @property
    def context_match_lengths(self) -> list[int]:
        """The same against the prompt and the text so far."""
        return self._batch.matches.context[self._tokens].tolist()

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each token is `text[start:end]`."""
        starts, ends = self._batch.starts[self._tokens], self._batch.ends[self._tokens]
        return list(zip(starts.tolist(), ends.tolist(), strict=True))

    @cached_property
    def spans(self) -> list[Span]:
        """The copies and the rarer short matches, the strongest evidence first.

        Each has `start`, `end`, `text`, `length`, `count`, `evidence` and `sources`, which are the
        earliest occurrences as `Index.find` gives them. A sketch knows none of the last three.
        """
        with silence():
            return self._look_up()

    def as_dict(self) -> dict[str, Any]:
        """What `raven trace --json` prints."""
        names = ("copied_share", "spans", "offsets", "match_lengths", "context_match_lengths")
        return {name: getattr(self, name) for name in names}

    def pieces(self) -> Iterator[tuple[str, int | None]]:
        """The text in order, each piece with the number of the strongest span that it lies in."""
        strongest = np.full(len(self.text), -1)
        for number, span in reversed(list(enumerate(self.spans))):
            strongest[span["start"] : span["end"]] = number
        start = 0
        for number, run in groupby(strongest.tolist()):
            stop = start + len(list(run))
            yield self.text[start:stop], None if number < 0 else number
            start = stop

    @property
    def unit(self) -> str:
        """What its lengths count, such as "words"."""
        return self._settings["unit"]

    def __repr__(self) -> str:
        return f"<raven.Trace: {self}>"

    def __str__(self) -> str:
        unit, lengths = self.unit, self.match_lengths
        size = f"{len(lengths):,} {unit}, longest match {max(lengths, default=0):,}"
        share = self.copied_share
        return size if share is None else f"{percent(share)}% copied, {size}"

    def _repr_html_(self) -> str:
        marked = "".join(
            escape(text) if k is None else f"<mark>{escape(text)}</mark><sup>{k + 1}</sup>"
            for text, k in self.pieces()
        )
        items = "".join(
            f"<li>“{escape(opening(span['text'], 80))}”: {escape(describe_span(span, self.unit))}"
            + "".join(f"<br><code>{escape(place)}</code>" for place in places(span))
            + "</li>"
            for span in self.spans[:SPANS_SHOWN]
        )
        # The classes keep a notebook from reading a "$" as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(str(self))}</b></p>'
            f'<p style="white-space:pre-wrap">{marked}</p><ol>{items}</ol></div>'
        )

    @property
    def _tokens(self) -> slice:
        return slice(*self._batch.matches.bounds[self._number : self._number + 2])

    @property
    def _settings(self) -> Any:
        if self.text.isascii():
            return self._batch.settings
        return self._batch.settings | Units(self._corpus.tokenizer).add(self._alone()).settings()

    def _alone(self) -> Tokens:
        """This text's tokens, so that the work does not grow with the list that it came in."""
        tokens = self._batch.tokens
        first, stop = tokens.bounds[self._number : self._number + 2]
        return replace(tokens, ids=tokens.ids[first:stop], bounds=np.array([0, stop - first]))

    def _look_up(self) -> list[Span]:
        corpus, batch, every = self._corpus, self._batch, self._batch.matches.unrepeated
        runs = every.take(
            slice(*np.searchsorted(every.starts, [self._tokens.start, self._tokens.stop]))
        )
        tokens, first = self._alone(), batch.tokens.bounds[self._number]
        starts, known = batch.entries[runs.starts] - first, not corpus.lacks("counts", "text")
        listed = batch.matches.words(runs) >= batch.settings["copy_length"]
        merit = runs.lengths
        if known:
            merit = evidence(corpus, tokens, starts, starts + runs.lengths)
            # A short match counts if it is as unlikely as two words that each occur only once. Six
            # common words add up to as much, so its words must also be rare on average.
            once = math.log2(corpus.tokens)
            words = offsets_of(is_word(tokens.vocabulary.take(tokens.ids)))
            sizes = words[starts + runs.lengths] - words[starts]
            least = np.maximum(2 * once - 0.02, _RARE * once * sizes)
            listed |= (runs.lengths > 1) & (merit >= least)
        ranked = np.flatnonzero(listed)[np.argsort(-merit[listed], kind="stable")]
        chosen = _not_overshadowed(runs, ranked)[: self._limit]
        runs, starts = runs.take(chosen), starts[chosen]
        spans = [
            Span(
                start=a, end=b, text=self.text[a:b], length=n, count=None, evidence=None, sources=[]
            )
            for a, b, n in np.column_stack([*batch.characters(runs), runs.lengths]).tolist()
        ]
        if known and spans:
            counts = corpus.count(tokens, starts, runs.lengths).tolist()
            for span, count, bits in zip(spans, counts, merit[chosen].tolist(), strict=True):
                span["count"], span["evidence"] = count, bits
        if known and spans and self._sources:
            owners, positions = corpus.locate(tokens, starts, runs.lengths, self._sources)
            found = describe_occurrences(corpus, positions, runs.lengths[owners], _CONTEXT)
            for owner, occurrence in zip(owners.tolist(), found, strict=True):
                spans[owner]["sources"].append(occurrence)
        return spans


def _not_overshadowed(runs: Runs, ranked: np.ndarray) -> np.ndarray:
    """The ranked runs, but not those of which better ones cover over three quarters."""
    first = runs.starts[0] if len(ranked) else runs.stops.max(initial=0)
    covered, kept = np.zeros(runs.stops.max(initial=0) - first, bool), []
    for number in ranked.tolist():
        tokens = covered[runs.starts[number] - first : runs.stops[number] - first]
        if 4 * np.count_nonzero(tokens) <= 3 * len(tokens):
            tokens[:] = True
            kept.append(number)
    return np.array(kept, np.int64)


def describe_span(span: Span, unit: str) -> str:
    length = counted(span["length"], unit[:-1])
    return f"{length}, {counted(span['count'], 'occurrence')}" if span["count"] else length


def places(span: Span) -> list[str]:
    """Where a span's sources are, with a place that holds it several times named once."""
    named = Counter(map(place_of, span["sources"]))
    return [name if times == 1 else f"{name}  (×{times})" for name, times in named.items()]
