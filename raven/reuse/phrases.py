"""The phrases that a sample shares with a candidate source, and how much they prove.

Evidence is in bits: the logarithm of how much likelier the text is if it was written from the
source than if it was not. A shared phrase earns its information, less the cost of saying where in
the source it stands. Words between phrases cost a share of theirs. A *segment* is a series of
phrases whose evidence no longer or shorter one improves on.
"""

import numpy as np

from raven.arrays import order_by
from raven.jit import bit_length, lean_kernel
from raven.reuse.candidates import Candidates
from raven.reuse.words import Words

PHRASE = np.dtype(
    [
        ("candidate", np.int64),
        ("start", np.int64),  # in words, like the next two
        ("source_start", np.int64),
        ("length", np.int64),
        ("most_bits", np.float64),  # what its frequency in the corpus allows it to earn
        ("gain", np.float64),  # what it earns in its segment
        ("segment", np.int64),  # the number of its segment's first phrase, or -1
        ("evidence", np.float64),  # its segment's
    ]
)

_JUMP_BITS = 13.0  # the cost of a phrase that does not follow the last one in the source
_STEP_BITS = 2.0  # and the least cost of one that does
_UNSHARED_SHARE = 0.04  # of the bits of a word between phrases
_LONGEST_GAP = 50  # words between two phrases of a segment
_TRIES = 32  # occurrences in the source of a phrase's first two words
_SEEN_SLOTS = 1 << 16
_LOOK_BACK = 8  # phrases
_LONGEST_EDIT = 30  # words that a series in the source's order may skip
_MIXER = 0x5851F42D4C957F2D


def shared_phrases(words: Words, found: Candidates) -> np.ndarray:
    """The longest runs of two words or more that each candidate's text shares with its source."""
    starts, stops, source_starts, source_stops = found.ranges.T
    phrases = np.empty(int((stops - starts).sum()) // 2 + 1, PHRASE)
    longest = int((source_stops - source_starts).max(initial=0))
    heads, links = np.empty(4 * longest + 2, np.int64), np.empty(longest, np.int64)
    return phrases[: _share(words.keys, found.source.keys, found.ranges, heads, links, phrases)]


def weigh(phrases: np.ndarray, words: Words, source_bits: np.ndarray, most_gain: float) -> None:
    """Divide the phrases into segments with the most evidence, and fill in what follows from that.

    `source_bits` is the information of each word of the sources. A phrase adds `most_gain` at
    most, because a long name or a formula is one fact.
    """
    _weigh(phrases, words.keys, words.bits, source_bits, most_gain, np.full(_SEEN_SLOTS, -1))


def evidence_of(phrases: np.ndarray, words: Words, most_gain: float) -> float:
    """The evidence of a part of a segment."""
    bits = words.bits[phrases["start"][0] : phrases["start"][-1] + phrases["length"][-1]]
    unshared = len(bits) - phrases["length"].sum()
    return float(
        np.minimum(phrases["gain"], most_gain).sum() - _UNSHARED_SHARE * unshared * bits.mean()
    )


def chains(phrases: np.ndarray, least: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and last of each series of phrases that runs in the source's order.

    A series scores 2 for a shared word and -1 for a skipped one, and must reach `least`.
    """
    roots, scores = np.empty((2, len(phrases)), np.int64)
    _chain(phrases, roots, scores)
    lasts = np.flatnonzero(scores >= least)
    lasts = lasts[order_by(roots[lasts], -scores[lasts])]
    lasts = lasts[np.diff(roots[lasts], prepend=-1) != 0]
    lasts = lasts[order_by(-scores[lasts])]
    return roots[lasts], lasts


@lean_kernel
def _pair_hash(keys: np.ndarray, at: int) -> int:
    return (keys[at] * _MIXER + keys[at + 1]) * _MIXER >> 32


@lean_kernel
def _share(
    keys: np.ndarray,
    source: np.ndarray,
    ranges: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
    phrases: np.ndarray,
) -> int:
    """`heads` and `links` are a hash table of the source's word pairs. Returns the phrase count."""
    count = 0
    for candidate in range(len(ranges)):
        start, stop = ranges[candidate, 0], ranges[candidate, 1]
        low, high = ranges[candidate, 2], ranges[candidate, 3]
        mask = (2 << bit_length(high - low)) - 1
        for slot in range(mask + 1):
            heads[slot] = -1
        for place in range(high - 2, low - 1, -1):
            slot = _pair_hash(source, place) & mask
            links[place - low], heads[slot] = heads[slot], place
        at, expected, first = start, low, count
        while at < stop - 1:
            place, best, length, tries = heads[_pair_hash(keys, at) & mask], low, 0, _TRIES
            while place >= 0 and tries:
                size, most = 0, min(stop - at, high - place)
                while size < most and keys[at + size] == source[place + size]:
                    size += 1
                if size > length or (
                    size == length and abs(place - expected) < abs(best - expected)
                ):
                    best, length = place, size
                place, tries = links[place - low], tries - 1
            if length < 2:
                at += 1
                continue
            # A shorter phrase just before may have taken this one's first words.
            while at > start and best > low and keys[at - 1] == source[best - 1]:
                if count > first and phrases[count - 1].start + phrases[count - 1].length == at:
                    if phrases[count - 1].length > length:
                        break
                    phrases[count - 1].length -= 1
                    if phrases[count - 1].length < 2:
                        count -= 1
                at, best, length = at - 1, best - 1, length + 1
            phrase = phrases[count]
            phrase.candidate, phrase.start, phrase.source_start = candidate, at, best
            phrase.length, phrase.most_bits = length, np.inf
            at, count = at + length, count + 1
            if length > 2:
                expected = best + length
    return count


@lean_kernel
def _weigh(
    phrases: np.ndarray,
    keys: np.ndarray,
    bits: np.ndarray,
    source_bits: np.ndarray,
    most_gain: float,
    seen: np.ndarray,
) -> None:
    """A pair of words earns once in a segment, so a loop proves no more than its first round."""
    first = 0
    while first < len(phrases):
        evidence = best = 0.0
        last, at, source_at = first - 1, phrases[first].start, -1
        for number in range(first, len(phrases)):
            phrase = phrases[number]
            if phrase.candidate != phrases[first].candidate or phrase.start - at > _LONGEST_GAP:
                break
            earned = 0.0
            for k in range(phrase.length):
                slot = _pair_hash(keys, phrase.start + max(k - 1, 0)) & _SEEN_SLOTS - 1
                if seen[slot] != first:
                    earned += source_bits[phrase.source_start + k]
                if k:
                    seen[slot] = first
            cost = _JUMP_BITS
            if 0 <= source_at <= phrase.source_start:
                skipped = phrase.source_start - source_at + phrase.start - at
                cost = min(cost, _STEP_BITS + 2 * bit_length(skipped >> 2))
            phrase.gain = max(min(earned, phrase.most_bits) - cost, 0.0)
            # A common phrase earns nothing, but if it is long or in its place it costs nothing.
            if phrase.gain > 0 or phrase.length >= 4 or cost <= _STEP_BITS + 2:
                for word in range(at, phrase.start):
                    evidence -= _UNSHARED_SHARE * bits[word]
                if evidence < 0:
                    break
                at, source_at = phrase.start + phrase.length, phrase.source_start + phrase.length
                evidence += min(phrase.gain, most_gain)
                if evidence >= best:
                    best, last = evidence, number
            elif number == first:
                break
        phrases[first].segment, phrases[first].evidence = -1, 0.0
        for number in range(first, last + 1):
            phrases[number].segment, phrases[number].evidence = first, best
        first = max(last, first) + 1


@lean_kernel
def _chain(phrases: np.ndarray, roots: np.ndarray, scores: np.ndarray) -> None:
    """The score and the first phrase of the best series that ends with each phrase."""
    for number in range(len(phrases)):
        phrase = phrases[number]
        roots[number], best = number, 0
        for earlier in range(max(number - _LOOK_BACK, 0), number):
            other = phrases[earlier]
            if other.candidate != phrase.candidate or other.source_start >= phrase.source_start:
                continue
            gap = phrase.start - other.start - other.length
            source_gap = phrase.source_start - other.source_start - other.length
            score = scores[earlier] - max(gap, source_gap) + 3 * min(source_gap, 0)
            if score > best and max(gap, source_gap) <= _LONGEST_EDIT:
                roots[number], best = roots[earlier], score
        scores[number] = best + 2 * phrase.length
