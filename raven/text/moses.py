"""The `moses` tokenizer: sacremoses for English, without XML escapes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import count, pairwise
from string import ascii_uppercase, digits, punctuation, whitespace
from typing import Any

import numpy as np

from raven.arrays import offsets_of
from raven.text import chunks
from raven.text.scanner import SPACE
from raven.text.spans import code_points, line_starts
from raven.text.tokens import BOUNDARY, END_OF_TEXT, Tokenizer, TokenizerSettings, Tokens
from raven.text.words import WhitespaceTokenizer, lowercased

# Moses drops the control characters, as it does white space.
_IS_KEPT = np.array([code > 0x1F and not chr(code).isspace() for code in range(0x3002)])
_AROUND = whitespace + chunks.OPENING + chunks.CLOSING
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1b]")
_PLAIN_WORD = re.compile(r"(?!.*DOTMULTI)[A-Za-z0-9-]+")  # which no rule touches
_SPACED_CLITIC = re.compile(r"(?<=\w) '(?=\w)")


class MosesTokenizer(Tokenizer):
    def __init__(self, settings: TokenizerSettings) -> None:
        super().__init__(settings)
        literals = filter(None, (settings.eos, END_OF_TEXT))
        self._literal = re.compile(f"({'|'.join(map(re.escape, literals))})")
        self._splitter = WhitespaceTokenizer(TokenizerSettings("whitespace"))

    def encode(self, texts: Sequence[str], spans: bool = False, lines: bool = False) -> Tokens:
        tokens = self._splitter.encode(self._spaced(texts), spans=spans or lines)
        if tokens.starts is not None and tokens.ends is not None:
            tokens.starts[:], tokens.ends[:] = _spans(
                texts, tokens.ends - tokens.starts, tokens.bounds
            )
            if lines:
                edges = pairwise(tokens.bounds.tolist())
                ends = [tokens.ends[first + 1 : stop] for first, stop in edges]
                tokens = replace(tokens, line_starts=line_starts(texts, ends, tokens.bounds))
        if self.settings.eos != END_OF_TEXT:
            marker = tokens.vocabulary.index(END_OF_TEXT).as_py()
            tokens = replace(tokens, ids=np.where(tokens.ids == marker, BOUNDARY, tokens.ids))
        return lowercased(tokens) if self.settings.lowercase else tokens

    def join(self, tokens: Sequence[str]) -> str:
        return _SPACED_CLITIC.sub("'", " ".join(tokens))

    def _spaced(self, texts: Sequence[str]) -> list[str]:
        """The texts with white space between their tokens."""
        parts = [self._literal.split(text) for text in texts]
        stretches = [stretch for part in parts for stretch in part[::2]]
        if sum(map(len, stretches)) < chunks.LEAST_CHARACTERS:
            spaced: Iterator[str] = map(_apply_rules, stretches)
        else:
            found = self._chunks.apply(stretches, [False] * len(stretches))
            edges, content = found.offsets[found.firsts].tolist(), found.content.data
            spaced = (str(content[start:stop], "utf-8") for start, stop in pairwise(edges))
        for part in parts:
            part[::2] = [next(spaced) for _ in part[::2]]
        return list(map(" ".join, parts))

    @cached_property
    def _chunks(self) -> chunks.ChunkCache:
        return chunks.ChunkCache(*_cut_tables(), _space_chunks)

    def __reduce__(self) -> tuple[Any, ...]:
        return MosesTokenizer, (self.settings,)


def _spans(texts: Sequence[str], lengths: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Only spacing changed, so each text's tokens take up its other characters in turn."""
    kept = np.append(np.flatnonzero(_IS_KEPT.take(code_points("".join(texts)), mode="clip")), 0)
    origins = offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)))[:-1]
    stops, sizes = np.cumsum(lengths), np.diff(bounds)
    stops += (np.searchsorted(kept[:-1], origins) - stops[bounds[:-1]]).repeat(sizes)
    spans = np.stack([kept[stops - lengths], kept[stops - 1] + 1]) - origins.repeat(sizes)
    spans[:, bounds[:-1]] = 0
    return spans


def _cut_tables() -> tuple[np.ndarray, np.ndarray]:
    """A chunk starts after white space, at a word's comma, and on both sides of a lone symbol.

    Two rules look across a space. A full stop stays on its word before a small letter or a digit,
    and an apostrophe is split off differently after another.
    """
    other, capital, small, digit, comma, symbol, stop, apostrophe, control = range(
        SPACE + 1, SPACE + 10
    )
    classes = np.full(0x10000, other, np.uint8)
    classes[:0x20] = control
    classes[[code for code in range(len(_IS_KEPT)) if chr(code).isspace()]] = SPACE
    for kind, characters in (
        (symbol, set(punctuation) - set(".'`,-")),
        (capital, ascii_uppercase),
        (small, _sacremoses().IsLower),
        (digit, digits),
        (comma, ","),
        (stop, "."),
        (apostrophe, "'"),
    ):
        classes[[ord(character) for character in characters if character <= "\uffff"]] = kind
    cuts = np.zeros((control + 1, 2, control + 1), np.bool_)
    cuts[other:control, 1, other:apostrophe] = True
    cuts[other:control, 0, symbol] = cuts[symbol, 0, other:apostrophe] = True
    cuts[[capital, small], 0, comma] = True
    cuts[stop, :, [small, digit]] = False
    return classes, cuts


def _space_chunks(marked: list[str]) -> list[bytes]:
    """Each chunk's tokens, with a space after each."""
    spaced = {
        chunk: word for chunk in marked if _PLAIN_WORD.fullmatch(word := chunk.strip(_AROUND))
    }
    # The rules cost most by the call, so the inner chunks go together, with a word between them.
    inner: list[str] = []
    outer: list[str] = []
    for chunk in marked:
        if chunk not in spaced:
            is_outer = chunk[0] == chunks.OPENING or chunk[-1] == chunks.CLOSING
            (outer if is_outer else inner).append(chunk)
    content = _CONTROLS.sub("", "".join(inner))
    divider = next(word for k in count() if (word := f"Q{k}") not in content)
    together = _apply_rules(f" {divider} ".join(["", *inner, ""]))
    spaced |= zip(inner, together.split(divider)[1:-1], strict=True)
    for chunk in outer:
        before = "" if chunk[0] == chunks.OPENING else "Q "
        after = "" if chunk[-1] == chunks.CLOSING else " Q"
        text = _apply_rules(before + chunk.strip(chunks.OPENING + chunks.CLOSING) + after)
        spaced[chunk] = text.removeprefix(before.strip()).removesuffix(after.strip())
    return [f"{spaced[chunk].strip()} ".encode() for chunk in marked]


def _apply_rules(text: str) -> str:
    # Moses would turn a written DOTDOTMULTI, its own placeholder, into dots.
    text = _CONTROLS.sub("", text).replace("DOTMULTI", "DOT MULTI")
    return _sacremoses().tokenize(text, escape=False, return_str=True)


@cache
def _sacremoses() -> Any:
    import sacremoses

    moses = sacremoses.MosesTokenizer("en")
    # Its own versions of these two build their set at every call, which is two thirds of its time.
    letters = frozenset(moses.IsAlpha)
    moses.islower = frozenset(moses.IsLower).issuperset
    moses.isanyalpha = lambda text: not letters.isdisjoint(text)
    moses.NONBREAKING_PREFIXES = frozenset(moses.NONBREAKING_PREFIXES)
    return moses
