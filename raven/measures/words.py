"""The words of a sample that neither the corpus nor the sample's context has."""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raven.arrays import offsets_of, spread
from raven.inputs.records import Sample
from raven.measures.analysis import Analysis, Batch, Run, numbers
from raven.measures.definition import Measure, Place, Ratio
from raven.measures.word_formation import ENDINGS, classify, corpus_spellings
from raven.text.tokens import Tokens
from raven.text.worth import scripts_of

if TYPE_CHECKING:
    from raven.index.store import Store

WORDS = pa.schema(
    [
        ("sample", pa.int64()),  # the text's number in the batch
        ("word", pa.string()),
        ("category", pa.string()),  # one of word_formation.CATEGORIES
        ("base", pa.string()),  # the corpus word that it is built on, or null
        ("corpus_spelling", pa.string()),  # the word in another case or spacing, or null
        ("count", pa.int32()),  # in this sample, where only the first occurrence is novel
        ("novel_tokens", pa.int32()),  # 0 for a joined word whose parts are all known
        ("start", pa.int32()),  # the first occurrence is the sample's text[start:end]
        ("end", pa.int32()),
        ("context", pa.string()),  # that occurrence with the text around it, on one line
    ]
)

_CONTEXT = 70  # characters on either side
_LETTERS = re.compile(r"[^\W\d_]+")
_MOST_JOINTS = 4  # a longer chain is an address or a path, and its parts count on their own
_JOINTS = frozenset("-‐‑_'’.,:")  # as written


class NovelWords(Analysis):
    """Writes words.parquet. Novel words are not defined for subwords."""

    subject = "novel words"
    stands_alone = True
    remedy = "It counts subwords, for which novel words are undefined."

    @classmethod
    def obstacle(cls, run: Run) -> str | None:
        return None if run.corpus.tokenizer.unit == "words" else "the index holds subwords."

    @staticmethod
    def examine(corpus: "Store", batch: Batch, threads: int) -> None:
        both = batch.by_entry(batch.matches.both)
        rows, totals = novel_words(corpus, batch.samples, batch.tokens, both)
        batch.columns["novel_words"] = np.bincount(rows["sample"], minlength=len(totals))
        batch.columns["word_tokens"] = totals
        batch.tables["words"] = rows


NOVEL_WORDS = Measure(
    "novel_words",
    "Novel words",
    "A novel word has a letter, and is in neither the corpus nor the context.",
    lambda scored: Ratio(*(numbers(scored, c).counted for c in ("novel_words", "word_tokens"))),
    whole_copy=0,
    places=2,
    analysis=NovelWords,
    place=Place("novel_words", "novelty", counted="novel", total="total"),
    column=False,
    difference=False,
)


def novel_words(
    index: "Store", samples: Sequence[Sample], tokens: Tokens, both_match: np.ndarray
) -> tuple[pa.Table, np.ndarray]:
    """One row for each sample and novel word, in text order, and each sample's number of words.

    `IKEA-ness` and `2.5TB` are one word each even where the tokenizer makes three tokens of them,
    and are novel if that run of tokens is. `tokens` must have spans.
    """
    assert tokens.starts is not None and tokens.ends is not None
    lettered, is_part = _matching(tokens, r"\p{L}"), _matching(tokens, r"^[\p{L}\p{N}]")
    if index.settings.name == "words" and (scripts := scripts_of(tokens.vocabulary)) is not None:
        is_spaced = (scripts < 0).take(tokens.ids)  # a character of Thai or Chinese is no word
        lettered, is_part = lettered & is_spaced, is_part & is_spaced
    is_novel = lettered & (both_match == 0)
    joints, is_apostrophe = _joints(samples, tokens, is_part), _matching(tokens, "^'$")
    is_ever_novel = np.bincount(tokens.ids[is_novel], minlength=len(tokens.vocabulary)) > 0
    firsts, stops = _words(joints, is_ever_novel.take(tokens.ids))
    letters, novel_tokens, apostrophes = (
        running[stops] - running[firsts]
        for running in map(offsets_of, (lettered, is_novel, is_apostrophe))
    )
    owners = np.searchsorted(tokens.bounds, firsts) - 1
    surplus = np.bincount(owners, np.maximum(letters - 1, 0), len(tokens)).astype(np.int64)
    totals = np.diff(offsets_of(lettered)[tokens.bounds]) - surplus

    lengths = stops - firsts if index.max_n is None else np.minimum(stops - firsts, index.max_n)
    is_new = (both_match[stops - 1] < lengths) & (letters > 0)
    is_new &= (apostrophes == 0) | (novel_tokens > 0)  # l'eau is two known words, elided
    opening = np.flatnonzero(is_new & (tokens.starts[firsts] == 0))
    is_new[opening] = ~_ends_prompt_word(index, [samples[k] for k in owners[opening]])
    novel = np.flatnonzero(is_new)

    spelled = _spelled(tokens, firsts, stops).dictionary_encode()
    in_sample = owners * len(spelled.dictionary) + spelled.indices.to_numpy()
    _, same, counts = np.unique(in_sample, return_inverse=True, return_counts=True)

    words = spelled.dictionary_decode().take(novel).dictionary_encode()
    distinct = words.dictionary.to_pylist()
    formations = classify(distinct, index.contains_words)
    spellings = corpus_spellings(distinct, index.contains_words, partial(_has_phrases, index))
    starts, ends = tokens.starts[firsts[novel]], tokens.ends[stops[novel] - 1]
    places = zip(owners[novel].tolist(), starts.tolist(), ends.tolist(), strict=True)
    columns = {
        "sample": owners[novel],
        "word": words.dictionary_decode(),
        "category": pa.array([each.category for each in formations], pa.string()).take(
            words.indices
        ),
        "base": pa.array([each.base for each in formations], pa.string()).take(words.indices),
        "corpus_spelling": pa.array(spellings, pa.string()).take(words.indices),
        "count": counts[same[novel]],
        "novel_tokens": novel_tokens[novel],
        "start": starts,
        "end": ends,
        "context": [in_context(samples[owner].text, start, end) for owner, start, end in places],
    }
    return pa.table(columns).cast(WORDS), totals


def _has_phrases(index: "Store", phrases: pa.Array) -> np.ndarray:
    tokens = index.tokenizer.encode(phrases.to_pylist())
    lengths = np.diff(tokens.bounds) - 1
    return (lengths > 0) & (index.match_lengths(tokens)[tokens.bounds[1:] - 1] == lengths)


def _ends_prompt_word(index: "Store", samples: list[Sample]) -> np.ndarray:
    """Whether each text opens with the rest of a word that its prompt began.

    The space between the two is often stripped, so it takes a sign: the text opens with a word's
    ending, or the prompt ends with something that is not a word of the corpus.
    """
    is_rest = np.zeros(len(samples), bool)
    halves = {}
    for number, sample in enumerate(samples):
        first, second = _LETTERS.match(sample.prompt[:-_CONTEXT:-1]), _LETTERS.match(sample.text)
        if first and second and second[0].islower() and not sample.new_turn:
            is_rest[number] = second[0] in ENDINGS
            halves[number] = first[0][::-1].lower() if index.settings.lowercase else first[0][::-1]
    if halves:
        known = index.contains_words(pa.array(halves.values(), pa.large_string()))
        is_rest[list(halves)] |= ~known
    return is_rest


def _matching(tokens: Tokens, pattern: str) -> np.ndarray:
    """Which entries match a regular expression."""
    matches = pc.match_substring_regex(tokens.vocabulary, pattern)
    return matches.to_numpy(zero_copy_only=False).take(tokens.ids)


def _words(joints: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (firsts, stops) of every joined word, and of the `wanted` entries outside those."""
    in_chain = np.zeros(len(wanted), bool)
    firsts = joints[np.diff(joints, prepend=-1) != 2] - 1
    stops = joints[np.diff(joints, append=-1) != 2] + 2
    short = stops - firsts <= 2 * _MOST_JOINTS + 1
    firsts, stops = firsts[short], stops[short]
    in_chain[spread(firsts, stops - firsts)] = True
    alone = np.flatnonzero(wanted & ~in_chain)
    return np.sort(np.append(firsts, alone)), np.sort(np.append(stops, alone + 1))


def _joints(samples: Sequence[Sample], tokens: Tokens, is_part: np.ndarray) -> np.ndarray:
    """The entries that join two parts of a word. Only the written text shows if they are spaced."""
    assert tokens.starts is not None and tokens.ends is not None
    in_word = _matching(tokens, "^([-_']|@-@)$")[1:-1] & is_part[:-2] & is_part[2:]
    in_number = _matching(tokens, "^([.,:]|@[.,]@)$")[1:-1]
    in_number &= _matching(tokens, r"\p{N}$")[:-2] & _matching(tokens, r"^\p{N}")[2:]
    found = 1 + np.flatnonzero(in_word | in_number)
    owners = np.searchsorted(tokens.bounds, found) - 1
    gaps = zip(
        owners.tolist(),
        tokens.ends[found - 1].tolist(),
        tokens.starts[found + 1].tolist(),
        strict=True,
    )
    written = (samples[owner].text[start:end] for owner, start, end in gaps)
    # WikiText's marks join in spite of their spaces, and emphasis on one part parts nothing.
    return found[
        np.fromiter((gap.strip("*~`\\") in _JOINTS or "@" in gap for gap in written), bool)
    ]


def _spelled(tokens: Tokens, firsts: np.ndarray, stops: np.ndarray) -> pa.Array:
    pieces = tokens.vocabulary.take(tokens.ids[spread(firsts, stops - firsts)])
    pieces = pc.replace_substring_regex(pieces, "^@([-.,])@$", r"\1")
    lists = pa.LargeListArray.from_arrays(offsets_of(stops - firsts), pieces)
    return pc.binary_join(lists, pa.scalar("", pieces.type))


def in_context(text: str, start: int, end: int, marks: str = "") -> str:
    """A stretch of the text among whole neighbouring words, between two `marks` if given."""
    before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
    if start > _CONTEXT:
        before = "…" + before[before.find(" ") + 1 :].lstrip()
    if end + _CONTEXT < len(text):
        after = after.rsplit(" ", 1)[0].rstrip() + "…"
    return " ".join((before + marks[:1] + text[start:end] + marks[1:] + after).split())
