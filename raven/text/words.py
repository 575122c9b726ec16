"""The `words` and `whitespace` tokenizers."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from raven.text import emphasis, scanner, typography
from raven.text.spacing import natural_text
from raven.text.tokens import END_OF_TEXT, Tokenizer, TokenizerSettings, Tokens
from raven.text.worth import worths_of

_AGAINST_A_MARK = re.compile(rf"(?<=\S)(?=[{emphasis.MARKS}])|(?<=[{emphasis.MARKS}])(?=\S)")


class WhitespaceTokenizer(Tokenizer):
    """Python's `str.split()`, with nothing changed."""

    def encode(self, texts: Sequence[str], spans: bool = False, lines: bool = False) -> Tokens:
        tokens = _scan(*_utf8(texts), scanner.whitespace_classes(), {}, 1, spans, lines)
        return lowercased(tokens) if self.settings.lowercase else tokens

    def join(self, tokens: Sequence[str]) -> str:
        return " ".join(tokens)


class WordTokenizer(Tokenizer):
    """Words and single symbols, the same whatever the typography."""

    def __init__(self, settings: TokenizerSettings | None = None) -> None:
        super().__init__(settings or TokenizerSettings())
        self._literals = {"<unk>": scanner.KEEP, "<eos>": scanner.SKIP, END_OF_TEXT: scanner.BREAK}
        if self.settings.eos:
            self._literals[typography.normalize(self.settings.eos)] = scanner.KEEP
        self._names = emphasis.names_in_code((self.settings.eos or "").strip("_"))

    def encode(self, texts: Sequence[str], spans: bool = False, lines: bool = False) -> Tokens:
        normalized = [typography.normalize(text) for text in texts]
        classes = scanner.word_classes(all(map(str.isascii, normalized)))
        content, ends = _utf8(normalized)
        if self.settings.rules > 1:
            content = emphasis.without_marks(content, ends, classes, self._names)
        tokens = _scan(content, ends, classes, self._literals, self.settings.rules, spans, lines)
        if tokens.starts is not None and tokens.ends is not None:
            for number, text in enumerate(texts):
                if text != normalized[number]:
                    part = slice(tokens.bounds[number] + 1, tokens.bounds[number + 1])
                    tokens.starts[part], tokens.ends[part] = typography.written_spans(
                        text, tokens.starts[part], tokens.ends[part]
                    )
        return lowercased(tokens) if self.settings.lowercase else tokens

    def join(self, tokens: Sequence[str]) -> str:
        text = natural_text(tokens)
        if self.settings.rules > 1 and any(mark in text for mark in emphasis.MARKS):
            content, ends = _utf8([text])
            classes = scanner.word_classes(text.isascii())
            if np.any(emphasis.without_marks(content, ends, classes, self._names) != content):
                return _AGAINST_A_MARK.sub(" ", text)  # or they would be read as emphasis
        return text

    def worths(self, tokens: Tokens) -> np.ndarray | None:
        worths = worths_of(tokens.vocabulary) if self.settings.rules > 1 else None
        return None if worths is None else worths.take(tokens.ids)


def lowercased(tokens: Tokens) -> Tokens:
    """Lowercase each distinct token, which leaves the spans as they are."""
    lowered = pa.array([token.lower() for token in tokens.vocabulary.to_pylist()], pa.string())
    merged = Tokens.from_strings(lowered, tokens.bounds)
    return replace(tokens, ids=merged.ids[tokens.ids], vocabulary=merged.vocabulary)


def _utf8(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The texts end to end, and where each ends."""
    encoded = [text.encode() for text in texts]
    text_ends = np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)))
    return np.frombuffer(b"".join(encoded), np.uint8), text_ends


def _scan(
    text: np.ndarray,
    text_ends: np.ndarray,
    classes: np.ndarray,
    literals: dict[str, int],
    rules: int,
    spans: bool,
    lines: bool,
) -> Tokens:
    # Room for one entry a byte. Pages that are never written cost nothing.
    most = len(text) + len(text_ends)
    spelled, spelled_ends = np.empty(len(text), np.uint8), np.empty(most + 1, np.int64)
    byte_spans = np.empty((most if spans or lines else 0, 2), np.int64)
    bounds = np.empty(len(text_ends) + 1, np.int64)
    table, opens_literal = _literal_table(literals)
    count = scanner.scan(
        text,
        text_ends,
        classes,
        table,
        opens_literal,
        rules,
        spelled,
        spelled_ends,
        byte_spans,
        bounds,
    )
    entries = pa.LargeStringArray.from_buffers(
        count, pa.py_buffer(spelled_ends), pa.py_buffer(spelled)
    )
    byte_spans = byte_spans[:count]
    extras = {}
    if lines:
        extras["line_starts"] = np.searchsorted(
            byte_spans[:, 0], np.flatnonzero(text == ord("\n")), side="right"
        )
    if spans:
        starts, ends = extras["starts"], extras["ends"] = np.empty((2, count), np.int32)
        continuations = np.flatnonzero(text >= 0x80)
        continuations = continuations[text[continuations] < 0xC0]
        scanner.character_spans(byte_spans, bounds, continuations, starts, ends)
    return Tokens.from_strings(entries, bounds, **extras)


def _literal_table(literals: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    spellings = [literal.encode() for literal in literals]
    table = np.zeros((len(literals), 2 + max(map(len, spellings), default=1)), np.int64)
    for row, spelling, action in zip(table, spellings, literals.values(), strict=True):
        row[: 2 + len(spelling)] = [action, len(spelling), *spelling]
    opens_literal = np.zeros(256, np.bool_)
    opens_literal[table[:, 2]] = True
    return table, opens_literal
