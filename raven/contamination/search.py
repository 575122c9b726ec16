"""The kernels that look for every item at once in a stream of bare words."""

from typing import NamedTuple

import numpy as np

from raven.arrays import offsets_of
from raven.contamination.bare import NUMBER, OPENS_RECORD, QUESTION
from raven.index.hashing import BASE
from raven.jit import kernel, lean_kernel, prefetch, shift_right, signed
from raven.text.worth import WORD

_PHRASE = 4 * WORD
_NUMBER_IN_A_PHRASE = WORD // 2  # it matches any other, and "3 years older than" is no evidence
# Words between two phrases of one copy. Beyond it, a phrase counts but does not widen the copy.
GAP = 12
_FILTER_BITS, _BUCKET_BITS = 24, 18
_BUCKETS = 1 << _BUCKET_BITS
_NEVER = -1
_AHEAD = 6  # hits
_Copy = tuple[int, int, int, int]


class Lookup(NamedTuple):
    """Values by hash. Most hashes that it lacks are turned away by one bit."""

    bits: np.ndarray
    buckets: np.ndarray  # the first row for each value of a hash's top bits, and then the end
    hashes: np.ndarray  # sorted
    values: np.ndarray

    @classmethod
    def of(cls, hashes: np.ndarray, values: np.ndarray) -> "Lookup":
        flags = np.zeros(1 << _FILTER_BITS, bool)
        flags[hashes.astype(np.uint64) >> np.uint64(64 - _FILTER_BITS)] = True
        order = np.argsort(hashes, kind="stable")
        sizes = np.bincount((hashes >> 64 - _BUCKET_BITS) + _BUCKETS // 2, minlength=_BUCKETS)
        bits, buckets = np.packbits(flags, bitorder="little"), offsets_of(sizes).astype(np.int32)
        return cls(bits, buckets, hashes[order], values[order])


class Wanted(NamedTuple):
    """What to look for. Worths are in hundredths of a word."""

    words: np.ndarray  # the items' bare words, end to end
    weights: np.ndarray  # of each word: its worth, or 0 if it is in digits or shared
    bounds: np.ndarray  # item k is words[bounds[k]:bounds[k + 1]]
    needs: np.ndarray  # the weight that a record must hold of each item
    windows: np.ndarray  # within this many words
    phrases: Lookup  # rows of (item, start, stop, rows left of this phrase in this item)
    quotes: Lookup  # spans that suffice verbatim: rows of (item, start, stop, hashed word)


@kernel
def hash_runs(keys: np.ndarray, worths: np.ndarray, worth: int) -> tuple[np.ndarray, np.ndarray]:
    """The hash and the length of the shortest run of a worth that ends at each word, or 0 and 0.

    No run holds a key of 0.
    """
    hashes, lengths = np.zeros(len(keys), np.int64), np.zeros(len(keys), np.int32)
    powers = np.ones(worth + 2, np.int64)
    for power in range(1, len(powers)):
        powers[power] = powers[power - 1] * BASE
    value = total = start = 0
    for at in range(len(keys)):
        if keys[at] == 0:
            value, total, start = 0, 0, at + 1
            continue
        value, total = (value + keys[at]) * BASE, total + worths[at]
        while total - worths[start] >= worth:
            value -= keys[start] * powers[at + 1 - start]
            total, start = total - worths[start], start + 1
        if total >= worth:
            hashes[at], lengths[at] = value, at + 1 - start
    return hashes, lengths


def phrase_hashes(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hash and the length of the *phrase* that ends at each word."""
    keys = words["key"].copy()
    return hash_runs(keys, np.where(keys == NUMBER, _NUMBER_IN_A_PHRASE, words["worth"]), _PHRASE)


def phrase_lookup(hashes: np.ndarray, phrases: np.ndarray) -> Lookup:
    """`Wanted.phrases`, from rows of (item, start, stop) in the order of the items."""
    bits, buckets, hashes, phrases = Lookup.of(hashes, phrases.astype(np.int32))
    is_last = np.ones(len(hashes), bool)
    is_last[:-1] = (np.diff(hashes) != 0) | (np.diff(phrases[:, 0]) != 0)
    stops = np.flatnonzero(is_last) + 1
    left = stops.repeat(np.diff(stops, prepend=0)) - np.arange(len(hashes))
    return Lookup(bits, buckets, hashes, np.column_stack([phrases, left.astype(np.int32)]))


@lean_kernel
def _first(lookup: Lookup, value: int) -> int:
    """The first row with this hash, or the number of rows."""
    bit = shift_right(value, 64 - _FILTER_BITS)
    if not lookup.bits[bit >> 3] >> (bit & 7) & 1:
        return len(lookup.hashes)
    bucket = (value >> 64 - _BUCKET_BITS) + _BUCKETS // 2
    low, high = signed(lookup.buckets[bucket]), signed(lookup.buckets[bucket + 1])
    while low < high:
        middle = (low + high) >> 1
        if lookup.hashes[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@lean_kernel
def _has(lookup: Lookup, row: int, value: int) -> bool:
    return row < len(lookup.hashes) and lookup.hashes[row] == value


def pair_hashes(words: np.ndarray) -> np.ndarray:
    """A hash of each word and the one before it, in which numbers differ."""
    exact = words["exact"]
    return (np.roll(exact, 1) * BASE + exact) * BASE


@kernel
def find_quotes(wanted: Wanted, words: np.ndarray, pairs: np.ndarray) -> list[_Copy]:
    """(item, start, stop, weight) for each verbatim quote. A question must still be one."""
    found, quotes = [], wanted.quotes
    for at in range(len(words)):
        row = _first(quotes, pairs[at])
        while _has(quotes, row, pairs[at]):
            item, first, stop = quotes.values[row, 0], quotes.values[row, 1], quotes.values[row, 2]
            shift, row = at - quotes.values[row, 3], row + 1
            if first + shift < 0 or stop + shift > len(words):
                continue
            if wanted.words[stop - 1].mark == QUESTION != words[stop - 1 + shift].mark:
                continue
            word, weight = first, 0
            while word < stop and wanted.words[word].exact == words[word + shift].exact:
                word, weight = word + 1, weight + wanted.weights[word]
            if word == stop:
                found.append((item, first + shift, stop + shift, weight))
    return found


@kernel
def _hits(lookup: Lookup, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of the hashes that it has, and their first rows. Zeros pad both, to look ahead."""
    places, rows = np.zeros((2, len(hashes) + 2 * _AHEAD), np.int32)
    count = 0
    for at in range(len(hashes)):
        row = _first(lookup, hashes[at])
        if _has(lookup, row, hashes[at]):
            places[count], rows[count] = at, row
            count += 1
    return places[: count + 2 * _AHEAD], rows[: count + 2 * _AHEAD]


@kernel
def find_phrases(wanted: Wanted, words: np.ndarray, hashes: np.ndarray) -> list[_Copy]:
    """(item, start, stop, weight) wherever phrases within one window cover enough of an item."""
    found, phrases, items = [], wanted.phrases, len(wanted.needs)
    seen = np.full(len(wanted.words), _NEVER, np.int32)  # where a phrase last covered each word
    credited = np.full(len(phrases.hashes), _NEVER, np.int32)  # where each phrase last ended
    latest = np.full(items, _NEVER)  # where any of an item's phrases last ended
    at_most = np.zeros(items, np.int64)  # of its weight that the window holds
    floors = np.zeros(items, np.int64)  # where its last copy stopped
    places, rows = _hits(phrases, hashes)
    values = phrases.values.reshape(-1)
    record = passed = 0
    for hit in range(len(places) - 2 * _AHEAD):
        # With many items, most of the time would go to cache misses.
        far, near = rows[hit + 2 * _AHEAD], phrases.values[rows[hit + _AHEAD], 1]
        prefetch(values, 4 * far)
        prefetch(credited, far)
        prefetch(phrases.hashes, far)
        prefetch(seen, near)
        prefetch(wanted.weights, near)
        at, row = places[hit], rows[hit]
        while passed <= at:
            if words[passed].mark == OPENS_RECORD:
                record = passed
            passed += 1
        while _has(phrases, row, hashes[at]):
            item, chosen = phrases.values[row, 0], row
            floor = max(record, floors[item], at + 1 - wanted.windows[item])
            # A phrase that the item repeats must be repeated to count again.
            repeat, row = row + 1, row + phrases.values[row, 3]
            while repeat < row and credited[chosen] >= floor:
                if credited[repeat] < credited[chosen]:
                    chosen = repeat
                repeat += 1
            if at < floors[item]:
                continue
            first, stop, credited[chosen] = phrases.values[chosen, 1], phrases.values[chosen, 2], at
            if latest[item] < floor:
                at_most[item] = 0
            latest[item] = at
            for word in range(first, stop):
                if seen[word] < floor:
                    at_most[item] += wanted.weights[word]
                seen[word] = at + 1 - stop + word
            if at_most[item] < wanted.needs[item]:
                continue
            at_most[item] = _weight_from(wanted, item, seen, floor)
            if at_most[item] >= wanted.needs[item]:
                start = _copy_start(wanted, item, seen, floor)
                floors[item] = _copy_stop(wanted, item, seen, words, hashes, start, at + 1)
                found.append((item, start, floors[item], _weight_from(wanted, item, seen, start)))
    return found


@lean_kernel
def _weight_from(wanted: Wanted, item: int, seen: np.ndarray, floor: int) -> int:
    weight = 0
    for word in range(wanted.bounds[item], wanted.bounds[item + 1]):
        if seen[word] >= floor:
            weight += wanted.weights[word]
    return weight


@kernel
def _copy_start(wanted: Wanted, item: int, seen: np.ndarray, floor: int) -> int:
    """Go back until enough is covered, and then as far as the phrases lie close together."""
    first = wanted.bounds[item]
    start = weight = 0
    for word in first + np.argsort(seen[first : wanted.bounds[item + 1]])[::-1]:
        if seen[word] < floor or (weight >= wanted.needs[item] and start - seen[word] > GAP):
            break
        start, weight = seen[word], weight + wanted.weights[word]
    return start


@lean_kernel
def _copy_stop(
    wanted: Wanted,
    item: int,
    seen: np.ndarray,
    words: np.ndarray,
    hashes: np.ndarray,
    start: int,
    stop: int,
) -> int:
    """Go on for as long as phrases close by cover more of the item."""
    phrases, at = wanted.phrases, stop
    while at < min(len(words), stop + 2 * GAP) and words[at].mark != OPENS_RECORD:
        row = _first(phrases, hashes[at])
        while _has(phrases, row, hashes[at]) and stop <= at:
            first, end = phrases.values[row, 1], phrases.values[row, 2]
            for word in range(first, end if phrases.values[row, 0] == item else first):
                if seen[word] < start and at + 1 - end + first <= stop + GAP:
                    seen[word], stop = at + 1 - end + word, at + 1
            row += 1
        at += 1
    return stop
