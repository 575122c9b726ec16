"""The naive baseline: an n-gram model sampled from an index, which needs no torch."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raven.arrays import offsets_of, slices, spread
from raven.errors import RavenError
from raven.experiment.output import digest
from raven.experiment.records import DEFAULT_LENGTH, Continuation, PlannedSample
from raven.index.following import as_tokens
from raven.index.store import Store
from raven.progress import progress_bar
from raven.workers import available_cores, on_threads

HIGHEST_ORDER = 100
_LEAST_BATCH, _BATCH_SIZE = 32, 1024
_MOST_THREADS = (
    4  # counting what follows a context releases the GIL, but the rest of a step does not
)
# What follows a context is kept if it has this many different tokens, until there is too much.
_WORTH_KEEPING = 16
_MOST_KEPT = 20_000_000

Context = tuple[str, ...]


class NgramModel:
    """Unsmoothed. Where the corpus never continues a context, it uses a shorter one."""

    def __init__(self, order: str, index: Store) -> None:
        if not order.isdecimal() or not 1 <= int(order) <= HIGHEST_ORDER:
            raise RavenError(
                f"An n-gram model's order is from 1 to {HIGHEST_ORDER}, as in ngram:3, "
                f"not {order!r}."
            )
        index.require("An n-gram model", "text", "counts", "bulk")
        self._width, self._index = int(order) - 1, index
        self._kept: dict[Context, tuple[pa.Array, np.ndarray]] = {}  # tokens, running counts
        self._kept_size = 0

    @property
    def identity(self) -> str:
        return digest(self._width, self._index.signature())

    def continuations(
        self, requests: Sequence[PlannedSample]
    ) -> Iterator[list[tuple[PlannedSample, Continuation]]]:
        threads = min(available_cores(), _MOST_THREADS)
        size = min(max(-(-len(requests) // threads), _LEAST_BATCH), _BATCH_SIZE)
        batches = [requests[part] for part in slices(len(requests), size)]
        with progress_bar("Generating", "samples", len(requests)) as bar:
            for made in on_threads(self._sample, batches, threads):
                yield made
                bar.update(len(made))

    def draw(self, contexts: Sequence[Context], draws: np.ndarray) -> list[Context]:
        """Each context's longest end that a token follows, with such a token after it.

        A draw in [0, 1) picks among the tokens in their spelling's order, whatever the shards.
        """
        drawn: list[Context] = list(contexts)
        asked = []
        for row, context in enumerate(contexts):
            if kept := self._kept.get(context):
                tokens, running = kept
                # A float would have numpy convert all the counts.
                place = running.searchsorted(int(draws[row] * running[-1]), "right")
                drawn[row] += (tokens[place].as_py(),)
            else:
                asked.append(row)
        if not asked:
            return drawn
        numbers: dict[Context, int] = {}
        runs = np.array([numbers.setdefault(contexts[row], len(numbers)) for row in asked])
        tokens, bounds, running = self._followers(list(numbers))
        totals = np.diff(running[bounds])[runs]
        targets = running[bounds[runs]] + (draws[asked] * totals).astype(np.int64)
        chosen = tokens.take(running.searchsorted(targets[totals > 0], "right") - 1).to_pylist()
        for row, token in zip(np.compress(totals > 0, asked).tolist(), chosen, strict=True):
            drawn[row] += (token,)
        if stuck := np.compress(totals == 0, asked).tolist():
            again = self.draw(self._backed_off([contexts[row] for row in stuck]), draws[stuck])
            for row, context in zip(stuck, again, strict=True):
                drawn[row] = context
        return drawn

    def _followers(self, contexts: list[Context]) -> tuple[pa.Array, np.ndarray, np.ndarray]:
        """All contexts' next tokens, where each context's start, and the counts before each."""
        texts = as_tokens(contexts)
        rows = self._index.followers(texts, texts.bounds[:-1] + 1, np.diff(texts.bounds) - 1)
        rows = rows.take(pc.sort_indices(rows, [("run", "ascending"), ("token", "ascending")]))
        tokens, running = rows["token"].combine_chunks(), offsets_of(rows["count"].to_numpy())
        bounds = np.searchsorted(rows["run"].to_numpy(), np.arange(len(contexts) + 1))
        if self._kept_size > _MOST_KEPT:
            self._kept, self._kept_size = {}, 0
        for context, (start, stop) in zip(contexts, pairwise(bounds.tolist()), strict=True):
            if stop - start >= _WORTH_KEEPING:
                counts = running[start + 1 : stop + 1] - running[start]
                self._kept[context] = pa.concat_arrays([tokens[start:stop]]), counts
                self._kept_size += stop - start
        return tokens, bounds, running

    def _backed_off(self, contexts: list[Context]) -> list[Context]:
        """Each context's longest end that occurs more often than the whole of it does."""
        texts, sizes = as_tokens(contexts), np.array(list(map(len, contexts)))
        lengths = spread(np.ones_like(sizes), sizes)
        counts = self._index.count(texts, texts.bounds[1:].repeat(sizes) - lengths, lengths)
        ends = offsets_of(sizes)
        kept = np.diff(offsets_of(counts > counts[ends[1:] - 1].repeat(sizes))[ends]).tolist()
        return [context[len(context) - k :] for context, k in zip(contexts, kept, strict=True)]

    def _sample(self, batch: Sequence[PlannedSample]) -> list[tuple[PlannedSample, Continuation]]:
        tokenizer, width = self._index.tokenizer, self._width
        truths = tokenizer.encode([request.prompt.true_continuation or "" for request in batch])
        lengths = np.array(
            [
                request.length or natural or DEFAULT_LENGTH
                for request, natural in zip(batch, np.diff(truths.bounds) - 1, strict=True)
            ]
        )
        draws = np.stack([request.draws(lengths.max()) for request in batch])
        prompts = tokenizer.encode([request.prompt.text for request in batch]).strings()
        contexts: list[Context] = list(map(tuple, prompts))
        samples: list[list[str]] = [[] for _ in batch]
        for step in range(lengths.max()):
            rows = np.flatnonzero(lengths > step).tolist()
            ends = [contexts[row][-width:] if width else () for row in rows]
            for row, context in zip(rows, self.draw(ends, draws[rows, step]), strict=True):
                contexts[row] = context
                samples[row].append(context[-1])
        # Joined alone, the first subword could lose the space before it.
        lead = tokenizer.encode(["a"]).strings()[0] if tokenizer.unit == "subwords" else []
        made = []
        for request, tokens in zip(batch, samples, strict=True):
            if not request.prompt.text or request.prompt.new_turn:
                text = tokenizer.join(tokens)
            elif lead:
                text = tokenizer.join(lead + tokens).removeprefix(tokenizer.join(lead))
            else:
                text = " " + tokenizer.join(tokens)
            made.append((request, Continuation(text, len(tokens), "length")))
        return made
