"""The pairs of characters between which a text can be cut without changing its `hf:` tokens.

They are read from the tokenizer's definition. Its normalizer must leave the two side by side. Its
pre-tokenizer must split them, or else no merge may join them. No added token may hold them, or end
in the first. A step that is not known here allows no cut.
"""

import json
import re
from collections.abc import Iterable
from itertools import pairwise, product
from string import ascii_letters, digits, punctuation
from typing import Any
from unicodedata import ucd_3_2_0

import numpy as np
import regex
import tokenizers

Step = dict[str, Any]
Pairs = set[tuple[str, str]]

# Stands before a text that continues another, so that no tokenizer treats it as an opening.
ANCHOR = "a"
_FOREIGN = "\x80"  # stands for the letters beyond ASCII
_FIRST_HAN, _HANGUL = 0x3400, range(0xAC00, 0xD7A4)
_LETTERS, _SPACES = ascii_letters + _FOREIGN, " \t\r\n"
_VISIBLE = _LETTERS + digits + punctuation

_BEFORE_BLANKS = set(product(_VISIBLE, " "))
_BEFORE_SPACES = set(product(_VISIBLE, _SPACES))
_SIGNS = punctuation.replace("'", "")  # an apostrophe may belong to its word
_AFTER_WORDS = set(product(_LETTERS + digits, _SPACES + _SIGNS))
_AFTER_SIGNS = set(product(_SIGNS, ascii_letters + digits))
_AROUND_NUMBERS = {*product(_LETTERS + _SIGNS, digits), *product(digits, ascii_letters)}

_BY_CHARACTER = {"NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "BertNormalizer", "Nmt"}
_MAP_SPACES = {"BertNormalizer", "Nmt", "Precompiled"}  # they turn one kind into another
_AT_EDGES = {"Prepend", "Strip"}
_SPACING = ({"String": " "}, {"Regex": " {2,}"})
_CONTRACTIONS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
# The alternatives in the patterns of GPT-4, GPT-4o, Llama 3, Qwen and Mistral.
_WORD_PATTERNS = {
    rf"[^\r\n\p{{L}}\p{{N}}]?{letters}"
    for letters in (r"\p{L}+", f"{_UPPER}*{_LOWER}+", f"{_UPPER}+{_LOWER}*")
}
_OTHER_PATTERNS = {
    *(r"\p{N}", r"\p{N}{1,3}", r" ?[^\s\p{L}\p{N}]+[\r\n]*", r" ?[^\s\p{L}\p{N}]+[\r\n/]*"),
    *(r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+"),
}


def cut_tables(model: tokenizers.Tokenizer) -> tuple[np.ndarray, np.ndarray] | None:
    """The classes and cuts of a `ChunkCache`, or None if no cut is known to be safe."""
    if not (pairs := _safe_pairs(model)):
        return None
    # An ASCII character is its own class, but for NUL, whose number means a space to the scanner.
    classes = np.ones(_HANGUL.stop, np.uint8)
    classes[1:128] = np.arange(1, 128)
    classes[_foreign_letters(model)] = ord(_FOREIGN)
    cuts = np.zeros((ord(_FOREIGN) + 1, 2, ord(_FOREIGN) + 1), np.bool_)
    for left, right in pairs:
        cuts[ord(left), 0, ord(right)] = True
    return classes, cuts


def _foreign_letters(model: tokenizers.Tokenizer) -> list[int]:
    """The letters of every version of Unicode that still end in a letter once normalized."""
    normalize = model.normalizer.normalize_str if model.normalizer else str

    def is_letter(character: str) -> bool:
        return ucd_3_2_0.category(character) in ("Ll", "Lu", "Lo") and character.isalpha()

    return [
        code
        for code in (*range(128, _FIRST_HAN), *_HANGUL)
        if is_letter(chr(code)) and is_letter(normalize(chr(code))[-1:] or " ")
    ]


def needs_anchor(model: tokenizers.Tokenizer) -> bool:
    """Whether a tokenizer may treat the opening of a text specially."""
    splitters = _steps(model.pre_tokenizer, "pretokenizers")
    return (
        not _kinds(_steps(model.normalizer, "normalizers")) <= _BY_CHARACTER
        or "Metaspace" in _kinds(splitters)
        or any(step.get("add_prefix_space") for step in splitters)
    )


def _safe_pairs(model: tokenizers.Tokenizer) -> Pairs:
    normalizers = _steps(model.normalizer, "normalizers")
    splitters = _steps(model.pre_tokenizer, "pretokenizers")
    added = model.get_added_tokens_decoder().values()
    if not all(map(_is_local, normalizers)) or any(token.single_word for token in added):
        return set()
    if any(step["type"] == "Replace" and step["content"] != " " for step in normalizers):
        # Spaces are spelled ▁ by now, which only Metaspace knows for one.
        pairs = _split_pairs(splitters[:1]) if _kinds(splitters[:1]) == {"Metaspace"} else set()
    else:
        pairs = _split_pairs(splitters)
    pairs = pairs or _unmerged_pairs(model, normalizers, splitters)
    if "Precompiled" in _kinds(normalizers):  # its table may hold anything
        pairs &= _BEFORE_SPACES
    spellings = {token.content for token in added}
    if model.normalizer:
        normalize = model.normalizer.normalize_str
        spellings |= {normalize(t.content).replace("▁", " ") for t in added if t.normalized}
        pairs = {pair for pair in pairs if _survives(pair, normalize)}
        if _kinds(normalizers) & _MAP_SPACES:
            spellings |= {text.replace(" ", space) for text in spellings for space in _SPACES}
    pairs = _without(pairs, (pair for text in spellings for pair in pairwise(text)))
    pairs = _without(pairs, product({text[-1] for text in spellings if text}, _SPACES + _VISIBLE))
    if not needs_anchor(model):
        return pairs
    return {(left, right) for left, right in pairs if (ANCHOR, right) in pairs}


def _steps(part: Any, key: str) -> list[Step]:
    def flattened(step: Step) -> list[Step]:
        if step["type"] != "Sequence":
            return [step]
        return [inner for member in step[key] for inner in flattened(member)]

    return flattened(json.loads(part.__getstate__())) if part else []


def _kinds(steps: list[Step]) -> set[str]:
    return {step["type"] for step in steps}


def _is_local(step: Step) -> bool:
    """Whether a normalizer looks no further than a character, its marks, or a run of spaces."""
    if step["type"] == "Replace":
        return step["pattern"] in _SPACING and step["content"] in (" ", "▁")
    return step["type"] in {*_BY_CHARACTER, *_AT_EDGES, "Precompiled"}


def _survives(pair: tuple[str, str], normalize: Any) -> bool:
    """Whether the normalizer keeps both, but for case and the kind of space."""
    text = "".join([ANCHOR, *pair, ANCHOR]).replace(_FOREIGN, "ж")
    normalized = normalize(text).replace("▁", " ")[-len(text) :]
    return re.sub(r"\s", " ", normalized).lower() == re.sub(r"\s", " ", text).lower()


def _split_pairs(splitters: list[Step]) -> Pairs:
    """Where the first step that finds words splits. Later steps see each word alone."""
    for number, step in enumerate(splitters):
        kind = step["type"]
        if kind == "Digits":
            continue
        if kind in ("Whitespace", "WhitespaceSplit"):
            return _BEFORE_SPACES
        if kind == "BertPreTokenizer":
            return _BEFORE_SPACES | _AFTER_WORDS | _AFTER_SIGNS
        if kind == "ByteLevel" and step["use_regex"] and not (number and step["add_prefix_space"]):
            return _BEFORE_SPACES | _AFTER_WORDS | _AFTER_SIGNS | _AROUND_NUMBERS
        if kind == "Metaspace" and step["split"] and step["replacement"] == "▁":
            return _BEFORE_BLANKS
        if kind == "Split" and step["behavior"] == "Isolated" and _finds_words(step["pattern"]):
            return _BEFORE_BLANKS | _AFTER_WORDS | _AROUND_NUMBERS
        break
    return set()


def _finds_words(pattern: dict[str, str]) -> bool:
    """Whether it has only known alternatives, and enough of them to match every character."""
    bare = pattern.get("Regex", "").removeprefix(f"{_CONTRACTIONS}|")
    alternatives = set(bare.replace(f"{_CONTRACTIONS}?", "").split("|"))
    return alternatives <= _WORD_PATTERNS | _OTHER_PATTERNS and all(
        regex.match(pattern["Regex"], character) for character in "aA1. \n"
    )


def _unmerged_pairs(
    model: tokenizers.Tokenizer, normalizers: list[Step], splitters: list[Step]
) -> Pairs:
    """For SentencePiece's BPE, which takes a text whole: the pairs that are in no token."""
    bpe = model.model
    has_marks = any(step.get("content") == "▁" for step in normalizers)
    for step in splitters:
        if step["type"] == "Metaspace" and step["replacement"] == "▁":
            has_marks = True
        elif not (has_marks and step["type"] == "Split" and step["pattern"] == {"String": " "}):
            return set()
    if not (has_marks and isinstance(bpe, tokenizers.models.BPE)):
        return set()
    if bpe.ignore_merges or bpe.continuing_subword_prefix or bpe.end_of_word_suffix:
        return set()
    vocabulary = model.get_vocab(with_added_tokens=False)
    merges_bytes = any("<0x" in token and len(token) > len("<0x00>") for token in vocabulary)
    # Without a token for the unknown, a character is dropped and its neighbours may merge.
    if merges_bytes or bpe.unk_token is None or _kinds(normalizers) & _MAP_SPACES:
        return set()
    # Unknown characters may fuse into one token, so the second must be known.
    spelled = {
        space
        for space in _SPACES
        if space.replace(" ", "▁") in vocabulary
        or (bpe.byte_fallback and space != " " and f"<0x{ord(space):02X}>" in vocabulary)
    }
    inside = re.findall(r"(?=([^▁\s\0])([▁\s]))", "\0".join(vocabulary))
    joined = {(left, right.replace("▁", " ")) for left, right in inside}
    return _without(set(product(_VISIBLE, spelled)), joined)


def _without(pairs: Pairs, joined: Iterable[tuple[str, str]]) -> Pairs:
    """Take pairs out, with all that a normalizer might turn into them."""
    banned = set()
    for left, right in set(joined):
        lefts, rights = ({sign, sign.lower(), sign.upper()} for sign in (left, right))
        if left not in punctuation and not left.isspace():
            lefts.add(_FOREIGN)
        banned |= set(product(lefts, rights))
    return pairs - banned
