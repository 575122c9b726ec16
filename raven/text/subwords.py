"""The `hf:NAME` tokenizers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tokenizers

from raven.arrays import offsets_of, spread
from raven.errors import RavenError
from raven.inputs.pieces import SAFE_CUT
from raven.inputs.records import Document, Sample
from raven.progress import say
from raven.text import chunks
from raven.text.spans import line_starts, spelled_spans
from raven.text.subword_cuts import ANCHOR, cut_tables, needs_anchor
from raven.text.subword_files import TokenizerDefinition
from raven.text.tokens import BOUNDARY, END_OF_TEXT, Tokenizer, TokenizerSettings, Tokens
from raven.workers import batched

# The library takes a text on one thread, in memory some hundred times its size.
_STRETCH_CHARACTERS = 20_000
_GROUP_CHARACTERS = 4_000
_CALL_BYTES = 500_000
# Text without spaces between its words is cut before a line break or a punctuation mark.
_GAP = re.compile(r"[\s,;:!?，。、]")
_WORD_END = re.compile(rf"\w(?={_GAP.pattern})")
_AROUND_CUT = 200  # characters
_COLUMNS, _ROW_BYTES = 3, 12  # a token's id, start and end
_NO_SPANS = np.zeros((0, 2), np.int32)


@dataclass(slots=True)
class _Encoded:
    ids: np.ndarray  # the tokenizer's own
    spans: np.ndarray  # (start, end) rows, if asked for


class SubwordTokenizer(Tokenizer):
    """Token `k` of the tokenizer is entry `k + 1` of one fixed vocabulary."""

    unit = "subwords"

    def __init__(
        self,
        settings: TokenizerSettings,
        definition: TokenizerDefinition,
        model: tokenizers.Tokenizer | None = None,
    ) -> None:
        """model: the definition's, if it is loaded already. It is changed to fit the settings."""
        super().__init__(settings)
        self.definition = definition
        self.model = model = model or tokenizers.Tokenizer.from_str(definition.tokenizer)
        self._numbers = model.get_vocab()
        self.size = max(self._numbers.values(), default=0) + 1  # what a model's ids stay below
        if settings.lowercase:
            steps = [tokenizers.normalizers.Lowercase(), *filter(None, [model.normalizer])]
            model.normalizer = tokenizers.normalizers.Sequence(steps)
        added = [END_OF_TEXT] if END_OF_TEXT not in definition.markers else []
        added += [settings.eos] if settings.eos else []
        for token in added:
            spaced = token == settings.eos  # with or without a space before it, it is one token
            model.add_special_tokens(
                [tokenizers.AddedToken(token, lstrip=spaced, normalized=False)]
            )
        self._numbers |= {token.content: k for k, token in model.get_added_tokens_decoder().items()}
        markers = {END_OF_TEXT, *definition.markers} - {settings.eos}
        self.end_ids = sorted(self._numbers[marker] for marker in markers)
        spellings = [f" {number} " for number in range(max(self._numbers.values()) + 1)]
        for token, number in self._numbers.items():
            spellings[number] = token or spellings[number]
        self.vocabulary = pa.array(["", *spellings], pa.large_string())
        self._entries = np.arange(1, len(spellings) + 1, dtype=np.int32)
        self._entries[self.end_ids] = BOUNDARY
        self._warned = False

    def __reduce__(self) -> tuple[Any, ...]:
        return SubwordTokenizer, (self.settings, self.definition)

    def encode(self, texts: Sequence[str], spans: bool = False, lines: bool = False) -> Tokens:
        encoded = self._encode(texts, [False] * len(texts), spans or lines)
        return self._tokens(encoded, spans or lines, texts if lines else None)

    def encode_corpus(self, documents: Sequence[Document], spans: bool = False) -> Tokens:
        written = [document for document in documents if document.token_ids is None]
        lines = any(document.running_lines for document in written)
        texts = [self.with_eos(document) for document in written]
        continuing = [document.continues for document in written]
        fresh = iter(self._encode(texts, continuing, spans or lines))
        encoded = [
            next(fresh) if document.token_ids is None else _Encoded(document.token_ids, _NO_SPANS)
            for document in documents
        ]
        spans = spans and bool(written)
        for entry in encoded if spans else ():
            if entry.spans is _NO_SPANS:  # ids from a token file
                entry.spans = np.zeros((len(entry.ids), 2), np.int32)
        lines_of = list(map(self.with_eos, documents)) if lines else None
        return self._spans_without_eos(self._tokens(encoded, spans, lines_of), documents)

    def encode_samples(self, samples: Sequence[Sample]) -> tuple[Tokens, Tokens]:
        """A sample's own ids are used if they spell its text. If it has none, they supply it."""
        for sample in samples:
            if sample.token_ids and not sample.text:
                sample.text = self._spelled(sample.token_ids, sample)
                sample.prompt = sample.prompt or self._spelled(
                    sample.prompt_token_ids or [], sample
                )
        openings = [False] * len(samples)
        prompts = self._encode([sample.prompt for sample in samples], openings, spans=False)
        # SentencePiece would put a second space before a continuation that opens with one.
        continuing = [sample.text[:1].isspace() for sample in samples]
        texts = self._encode([sample.text for sample in samples], continuing, spans=True)
        for k, sample in enumerate(samples):
            given = self._given(sample.token_ids, sample.text, texts[k])
            texts[k], ids = given or texts[k], sample.prompt_token_ids
            if sample.prompt:
                prompts[k] = self._given(ids, sample.prompt, prompts[k]) or prompts[k]
            elif given and ids and self._knows(ids):  # the generation vouches for their tokenizer
                prompts[k] = _Encoded(np.array(ids), _NO_SPANS)
        return self._tokens(prompts, spans=False), self._tokens(texts, spans=True)

    def join(self, tokens: Sequence[str]) -> str:
        ids = [self._numbers[token] for token in tokens if token in self._numbers]
        return self.model.decode(ids, skip_special_tokens=False)

    def encode_phrase(self, phrase: str) -> Tokens:
        """The phrase as it opens a text, as it follows a space, and as it opens a line."""
        bare = phrase.strip(" ")
        texts = [bare, f" {bare}", f"\n{bare}", "\n"]
        *forms, new_line = (
            form.ids.tolist()
            for form in self._encode(texts, [False, True, True, True], spans=False)
        )
        if forms[2][: len(new_line)] == new_line:
            forms[2] = forms[2][len(new_line) :]
        # A form that ends in a shorter one would count its occurrences twice.
        kept: list[list[int]] = []
        for form in sorted(forms, key=len) if bare else ():
            if form and not any(form[-len(other) :] == other for other in kept):
                kept.append(form)
        return self._tokens([_Encoded(np.array(form), _NO_SPANS) for form in kept], spans=False)

    def _knows(self, ids: list[int]) -> bool:
        return not ids or (min(ids) >= 0 and max(ids) < self.size)

    def _spelled(self, ids: list[int], sample: Sample) -> str:
        if not self._knows(ids):
            raise RavenError(
                f"Sample {sample.id} has token ids outside the vocabulary of {self.settings.name}. "
                "Give its text, or index the corpus with the tokenizer that wrote them."
            )
        return self.model.decode(ids, skip_special_tokens=False)

    def _given(self, ids: list[int] | None, text: str, usual: _Encoded) -> _Encoded | None:
        """A row's token ids with their spans, if they spell its text."""
        if not ids or self.settings.lowercase:
            return None
        unmarked = [number for number in ids if number not in self.end_ids]
        if usual.ids.tolist() in (ids, unmarked):
            return usual
        if self._knows(ids) and (spans := spelled_spans(self.model, ids, text, self.end_ids)):
            return _Encoded(np.array(ids[: len(spans)]), np.array(spans, np.int32))
        if not self._warned:
            self._warned = True
            say(
                f"Some samples' token ids do not spell their text under {self.settings.name}, "
                "so that text is tokenized instead."
            )
        return None

    @cached_property
    def _keeps_words_apart(self) -> bool:
        """Whether no token joins two words, as SuperBPE's do."""
        return not pc.any(
            pc.match_substring_regex(self.vocabulary, r"[A-Za-z][Ġ▁ ][A-Za-z]")
        ).as_py()

    @cached_property
    def _anchor_tokens(self) -> int:
        return len(self.model.encode(ANCHOR, add_special_tokens=False).ids)

    def _cuts(self, text: str) -> list[int]:
        """The bounds of stretches of a long text that can be tokenized apart."""
        cuts, step = [0], _STRETCH_CHARACTERS
        for start in range(step, len(text) - step, step) if self._keeps_words_apart else ():
            window = text, start, start + step
            safe = SAFE_CUT.search(*window)
            match = safe or _WORD_END.search(*window)
            if match and (safe or self._is_harmless(text, match.end())):
                cuts.append(match.end())
        return [*cuts, len(text)]

    def _is_harmless(self, text: str, cut: int) -> bool:
        """Whether the text around a cut has the same tokens with it as without."""
        left, right = text[max(cut - _AROUND_CUT, 0) : cut], text[cut : cut + _AROUND_CUT]
        whole, before, after = self.model.encode_batch_fast(
            [left + right, left, ANCHOR + right], add_special_tokens=False
        )
        return bool(whole.ids == before.ids + after.ids[self._anchor_tokens :])

    def _encode(
        self, texts: Sequence[str], continuing: Sequence[bool], spans: bool
    ) -> list[_Encoded]:
        following = [
            continues and bool(_GAP.match(text))
            for text, continues in zip(texts, continuing, strict=True)
        ]
        if sum(map(len, texts)) < chunks.LEAST_CHARACTERS or self._chunks is None:
            table, offsets = self._encode_whole(texts, following, spans)
        else:
            outcomes = self._chunks.apply(texts, following)
            table = outcomes.content.view(np.int32).reshape(-1, _COLUMNS)
            offsets = outcomes.offsets // _ROW_BYTES
            if spans:
                _shift(table, outcomes.places, offsets)
            offsets = offsets[outcomes.firsts]
        ids, places = table[:, 0], table[:, 1:]
        return [_Encoded(ids[a:b], places[a:b]) for a, b in pairwise(offsets.tolist())]

    @cached_property
    def _chunks(self) -> chunks.ChunkCache | None:
        tables = cut_tables(self.model)
        return tables and chunks.ChunkCache(*tables, self._encode_chunks)

    def _encode_chunks(self, marked: list[str]) -> list[bytes]:
        texts = [chunk.strip(chunks.OPENING + chunks.CLOSING) for chunk in marked]
        anchored = needs_anchor(self.model)
        following = [anchored and chunk[:1] != chunks.OPENING for chunk in marked]
        table, offsets = self._encode_whole(texts, following, spans=True)
        content = table.tobytes()
        return [content[start:stop] for start, stop in pairwise((offsets * _ROW_BYTES).tolist())]

    def _encode_whole(
        self, texts: Sequence[str], following: Sequence[bool], spans: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """A row of id, start and end for each token, and each text's first row."""
        stretches: list[str] = []
        starts: list[int] = []
        for text in texts:
            if len(text) < _STRETCH_CHARACTERS:
                stretches.append(text)
                starts.append(0)
            else:
                cuts = self._cuts(text)
                stretches += (text[start:stop] for start, stop in pairwise(cuts))
                starts += cuts[:-1]
        shifts = np.array(starts, np.int32)
        firsts, anchored = np.flatnonzero(shifts == 0), shifts > 0
        anchored[firsts] = following
        pairs = zip(stretches, anchored.tolist(), strict=True)
        table, sizes = self._library([ANCHOR + s if after else s for s, after in pairs], spans)
        if anchored.any():
            skipped = np.where(anchored, self._anchor_tokens, 0)
            table = np.delete(table, spread(offsets_of(sizes)[:-1], skipped), axis=0)
            sizes -= skipped
            shifts[anchored] -= len(ANCHOR)
        offsets = offsets_of(sizes)
        _shift(table, shifts, offsets)
        return table, offsets[np.append(firsts, -1)]

    def _library(self, texts: list[str], spans: bool) -> tuple[np.ndarray, np.ndarray]:
        """The rows of all the texts, and how many each has.

        Short texts go to the library as the "words" of one, which it still encodes apart.
        """
        tables, sizes = [np.zeros((0, _COLUMNS), np.int32)], [np.zeros(0, np.int64)]
        groups = batched(texts, len, _GROUP_CHARACTERS)
        for call in batched(groups, lambda group: len("".join(group).encode()), _CALL_BYTES):
            found = self.model.encode_batch(call, is_pretokenized=True, add_special_tokens=False)
            for group, encoding in zip(call, found, strict=True):
                table = np.zeros((len(encoding), _COLUMNS), np.int32)
                table[:, 0] = encoding.ids
                if spans:
                    edges = np.fromiter(chain.from_iterable(encoding.offsets), np.int32)
                    table[:, 1:] = edges.reshape(-1, 2)
                tables.append(table)
                sizes.append(np.bincount(np.array(encoding.word_ids, int), minlength=len(group)))
        return np.concatenate(tables), np.concatenate(sizes)

    def _tokens(
        self, encoded: Sequence[_Encoded], spans: bool, lines_of: Sequence[str] | None = None
    ) -> Tokens:
        bounds = offsets_of(np.array([len(text.ids) + 1 for text in encoded]))
        narrow = np.uint16 if len(self._entries) <= 1 << 16 else np.uint32  # as token files are
        ids = self._entries.take(_after_zeros([text.ids for text in encoded], narrow))
        ids[bounds[:-1]] = BOUNDARY
        extras = {}
        if spans:
            for side, name in enumerate(("starts", "ends")):
                extras[name] = _after_zeros([text.spans[:, side] for text in encoded], np.int32)
        if lines_of is not None:
            extras["line_starts"] = line_starts(
                lines_of, [text.spans[:, 1] for text in encoded], bounds
            )
        return Tokens(ids, self.vocabulary, bounds, **extras)


def _shift(table: np.ndarray, shifts: np.ndarray, offsets: np.ndarray) -> None:
    """Move the spans in the rows from `offsets[k]` on by `shifts[k]`."""
    by_row = shifts.repeat(np.diff(offsets))
    table[:, 1] += by_row
    table[:, 2] += by_row


def _after_zeros(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
    """The arrays end to end, with a zero before each."""
    # `np.concatenate` would give up the GIL for each array, and then wait for it.
    pieces: list[Any] = [b"", *(np.ascontiguousarray(array, dtype) for array in arrays)]
    return np.frombuffer(bytearray(np.dtype(dtype).itemsize).join(pieces), dtype)
