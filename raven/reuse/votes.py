"""A sample's weightiest exact matches, looked up in the corpus: each occurrence is a vote."""

import numpy as np

from raven.arrays import offsets_of, order_by
from raven.index.store import Store
from raven.jit import lean_kernel
from raven.reuse.recasing import recased
from raven.reuse.words import Words
from raven.text.tokens import Tokens

VOTE = np.dtype(
    [
        ("start", np.int64),  # the phrase, in words
        ("stop", np.int64),
        ("floor", np.int64),  # the words between the boundaries on either side of it
        ("ceiling", np.int64),
        ("bits", np.int64),
        ("position", np.int64),  # in the corpus
        ("stretch", np.int64),  # the number of what it votes for, once votes are grouped
    ]
)
LEAST_WORD_BITS = 4  # more than a symbol earns later, or code would have few voters

# Finding where a phrase occurs costs several times as much as matching it, so few phrases vote.
_LEAST_TOKENS = 3
_LEAST_BITS = 20
_BITS_BELOW_CORPUS = 4  # in a large corpus the least is its size's logarithm, less this
_RIVALRY = 4  # a voter outweighs the phrases that end within this many tokens of it
_RARE = 4  # occurrences
_BITS_AN_OCCURRENCE = 4  # beyond the least, that a voter needs for each further one
_NEARBY = 30  # words between two phrases whose equal counts suggest copies of one document
_MOST_COPIES = 400


def cast_votes(
    index: Store,
    words: Words,
    match: np.ndarray,
    may_vote: np.ndarray,
    min_length: int,
    threads: int,
) -> np.ndarray:
    """The votes of some words, as they are written and in the corpus's usual case."""
    owners = np.repeat(np.arange(len(words)), np.diff(words.starts, append=len(match)))
    weights = np.maximum(words.bits, LEAST_WORD_BITS * words.ruler.each[words.starts])
    running = offsets_of(np.where(may_vote, weights, 0).round().astype(np.int64))
    votes = [_votes(index, words, words.tokens, owners, match, running, min_length)]
    if respelled := recased(index, words):
        match = index.match_lengths(respelled[0], threads)
        votes.append(_votes(index, words, *respelled, match, running, min_length))
    return np.concatenate(votes)


def _votes(
    index: Store,
    words: Words,
    text: Tokens,
    owners: np.ndarray,
    match: np.ndarray,
    running: np.ndarray,
    min_length: int,
) -> np.ndarray:
    """Entry k of `text` is part of word `owners[k]`. `running` sums the words' weights."""
    bits = np.zeros(len(match), np.int64)
    least = max(_LEAST_BITS, index.tokens.bit_length() - _BITS_BELOW_CORPUS)
    _weigh_voters(np.array(match, np.int32), owners, running, least, bits)
    ends = np.flatnonzero(bits > 0)
    lengths, bits = match[ends].astype(np.int64), bits[ends]
    entries = ends + 1 - lengths
    voters = np.zeros(len(ends), VOTE)
    voters["start"], voters["stop"], voters["bits"] = owners[entries], owners[ends] + 1, bits
    voters["floor"], voters["ceiling"] = words.unbroken(voters["start"])

    counts = index.count(text, entries, lengths)
    is_rare = counts <= np.minimum(1 + (bits - least) // _BITS_AN_OCCURRENCE, _RARE)
    may_be_passage = bits >= LEAST_WORD_BITS * min_length
    is_copied = ~is_rare & (_share_a_count(voters, counts) | may_be_passage)
    # A rare phrase votes for each occurrence, and one with many copies for the earliest.
    found = []
    for chosen, limit in ((is_rare, _RARE), (is_copied, 1)):
        runs, positions = index.locate(text, entries[chosen], lengths[chosen], limit)
        found.append(voters[chosen][runs])
        found[-1]["position"] = positions
    return np.concatenate(found)


@lean_kernel
def _weigh_voters(
    match: np.ndarray, owners: np.ndarray, running: np.ndarray, least: int, bits: np.ndarray
) -> None:
    """Where a maximal match ends that outweighs its neighbours, set `bits` to its weight."""
    rival = -1
    for end in range(len(match)):
        length = match[end]
        if length == 0:
            rival = -1
        if length < _LEAST_TOKENS or (end + 1 < len(match) and match[end + 1] > length):
            continue
        weight = running[owners[end] + 1] - running[owners[end + 1 - length]]
        if weight < least:
            continue
        if rival >= 0 and end - rival < max(_RIVALRY, length // 2):
            if weight <= bits[rival]:
                continue
            bits[rival] = 0
        bits[end], rival = weight, end


def _share_a_count(voters: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which phrases are as frequent as one nearby, as those of a document with many copies are."""
    order = order_by(voters["floor"], counts, voters["start"])
    left, right = order[:-1], order[1:]
    gaps = voters["start"][right] - voters["stop"][left]
    alike = (voters["floor"][left] == voters["floor"][right]) & (counts[left] == counts[right])
    alike &= (gaps >= 0) & (gaps < _NEARBY) & (counts[left] <= _MOST_COPIES)
    shares = np.zeros(len(counts), bool)
    shares[left[alike]] = shares[right[alike]] = True
    return shares
