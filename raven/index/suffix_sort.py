"""Sorting a shard's suffixes in linear time, however repetitive its text.

A *valley* is a position whose suffix is smaller than both its neighbours' (an LMS position in
Nong, Zhang and Chan's SA-IS). About a third of all positions are valleys, and their order implies
the rest. Threads sort them by their first symbols, which settles most. Those still tied form a
shorter text, which is sorted in the same way.
"""

from collections.abc import Callable

import numpy as np

from raven.arrays import offsets_of, slices, slices_at
from raven.index.compress import Samples
from raven.index.inducing import induce
from raven.jit import lean_kernel, prefetch, signed, unsigned
from raven.workers import Outcome, on_threads, release_free_memory

# Zeros that follow the text, so that a key may be read at any position.
PADDING = 64
# Ties are followed at least this many symbols deep: cheaper than recursing on them.
_LEAST_DEPTH = 12
_SYMBOLS_PER_THREAD = 1 << 18
_AHEAD = 96  # how many steps early a random read is prefetched
# A key's lowest bits say how much of the way to the next valley its symbols have shown.
_RISING, _FALLING, _PAST_VALLEY = 0, 1, 2


def sort_suffixes(text: np.ndarray, alphabet: int, threads: int) -> np.ndarray:
    """The suffix array.

    text: int32 symbols in [1, alphabet), at least one, then a terminal 0 and `PADDING` more zeros.
    """
    suffixes, buckets = _seated_valleys(text, alphabet, threads)
    induce(text, suffixes, Samples.room_for(0), buckets, threads)
    return suffixes


def rank_successors(text: np.ndarray, alphabet: int, threads: int) -> tuple[Samples, np.ndarray]:
    """Overwrite such a text with Ψ, the rank of each suffix's successor, in the suffixes' order.

    Returns samples of the suffix array, and each symbol's first rank.
    """
    ranks, buckets = _seated_valleys(text, alphabet, threads)
    induce(text, ranks, samples := Samples.room_for(len(ranks)), buckets, threads)
    _on_parts(lambda part: _invert(ranks[part], part.start, text), len(ranks), threads)
    return samples, buckets


def _seated_valleys(text: np.ndarray, alphabet: int, threads: int) -> tuple[np.ndarray, np.ndarray]:
    """A suffix array with only the valleys, in order, and each symbol's first rank."""
    size = len(text) - PADDING
    threads = max(1, min(threads, size // _SYMBOLS_PER_THREAD))
    # Each thread counts into tables of its own, which must stay small beside the text.
    shares = slices(size - 1, -(-size // max(1, min(threads, size // (16 * alphabet)))))
    counts, valley_counts = np.zeros((2, len(shares), alphabet), np.int32)
    counts[0, 0] = 1

    def find(share: int) -> np.ndarray:
        start, stop = shares[share].start, shares[share].stop
        found = np.empty((stop - start) // 2 + 2, np.int32)
        return found[_find_valleys(text, start, stop, counts[share], valley_counts[share], found) :]

    valleys = list(on_threads(find, range(len(shares)), len(shares)))
    buckets = offsets_of(counts.sum(axis=0)).astype(np.int32)
    order, opens = _sort_by_prefix(text, valleys, valley_counts, threads)
    if not opens.all():
        _settle_ties(valleys, order, opens, size, threads)
    valleys.clear()
    del opens
    if size > _SYMBOLS_PER_THREAD:
        release_free_memory()  # the peak comes next
    return _seat_valleys(order, offsets_of(valley_counts.sum(axis=0)), buckets, threads), buckets


def _sort_by_prefix(
    text: np.ndarray, valleys: list[np.ndarray], counts: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The valleys in order, and which of them differ from the one before."""
    buckets = offsets_of(counts.sum(axis=0))
    bits = max(1, (len(buckets) - 2).bit_length())
    order, keys = np.empty(buckets[-1], np.int32), np.empty(buckets[-1], np.int64)
    free = (buckets[:-1] + counts.cumsum(axis=0) - counts).astype(np.int32)

    def distribute(share: int) -> None:
        _distribute(text, valleys[share], bits, free[share], order, keys)

    list(on_threads(distribute, range(len(valleys)), len(valleys)))
    opens = np.zeros(len(order) + 1, np.bool_)
    opens[buckets] = True

    def sort(part: slice) -> None:
        tied = np.arange(part.start, part.stop, dtype=np.int32)
        _sort_ties(text, bits, order, keys, opens, tied, np.empty((64, 2), np.int64))

    parts = slices_at(buckets, 1 << 17)
    parts.sort(key=lambda part: part.start - part.stop)
    list(on_threads(sort, parts, min(threads, len(parts))))
    return order, opens


def _settle_ties(
    valleys: list[np.ndarray], order: np.ndarray, opens: np.ndarray, size: int, threads: int
) -> None:
    """Sort a shorter text, which has a name for each tied valley and the one after it."""
    ranks, positions, reduced, names = _reduce(valleys, order, opens, size, threads)
    settled = sort_suffixes(reduced, names, threads)[1:]

    def settle(part: slice) -> None:
        _reorder(order, ranks[part], positions, settled[part])

    _on_parts(settle, len(ranks), threads)


def _reduce(
    shares: list[np.ndarray], order: np.ndarray, opens: np.ndarray, size: int, threads: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The named valleys' ranks, their positions in the text's order, that text and its alphabet."""
    slots = np.zeros(size // 2 + 1, np.int32)  # by position // 2, since valleys are never adjacent
    _on_parts(lambda part: _mark_ties(order[part], opens[part.start :], slots), len(order), threads)
    shares[:] = filter(len, shares)
    # The valley before each share's first; position 0 is none, so it is not marked.
    before = [0, *(int(share[-1]) for share in shares)]
    follows_tie = [position > 0 and bool(slots[position >> 1]) for position in before]

    def keep(number: int) -> np.ndarray:
        return shares[number][: _keep_named(shares[number], slots, follows_tie[number])]

    positions = np.concatenate(list(on_threads(keep, range(len(shares)), len(shares))))
    shares.clear()
    _on_parts(lambda part: _number(positions[part], part.start, slots), len(positions), threads)

    def find(part: slice) -> tuple[np.ndarray, np.ndarray, int]:
        found = np.empty((2, part.stop - part.start), np.int32)
        count, names = _find_named(order, opens, slots, part.start, found[0], found[1])
        return found[0, :count].copy(), found[1, :count].copy(), names

    ranks, places, names = zip(*_on_parts(find, len(order), threads), strict=True)
    reduced, used = np.zeros(len(positions) + 1 + PADDING, np.int32), offsets_of(np.array(names))

    def name(number: int) -> None:
        _name(ranks[number], places[number], opens, used[number], reduced)

    list(on_threads(name, range(len(ranks)), min(threads, len(ranks))))
    return np.concatenate(ranks), positions, reduced, int(used[-1]) + 1


def _seat_valleys(
    order: np.ndarray, firsts: np.ndarray, buckets: np.ndarray, threads: int
) -> np.ndarray:
    """A suffix array with only the valleys, at the ends of their buckets.

    firsts: each symbol's first place in `order`.
    """
    suffixes = np.zeros(buckets[-1], np.int32)

    def seat(part: slice) -> None:
        symbol = np.searchsorted(firsts, part.start, side="right") - 1
        _seat(order[part], part.start, symbol, firsts, buckets, suffixes)

    _on_parts(seat, len(order), threads)
    return suffixes


def _on_parts(task: Callable[[slice], Outcome], size: int, threads: int) -> list[Outcome]:
    parts = slices(size, _SYMBOLS_PER_THREAD)
    return list(on_threads(task, parts, max(1, min(threads, len(parts)))))


@lean_kernel
def _find_valleys(
    text: np.ndarray,
    start: int,
    stop: int,
    counts: np.ndarray,
    valley_counts: np.ndarray,
    valleys: np.ndarray,
) -> int:
    """Count text[start:stop], and fill `valleys` from its end with those in (start, stop].

    Returns where they begin in it.
    """
    free = len(valleys) - 1
    following, run_end = signed(text[stop]), stop
    while following and text[run_end] == following:
        run_end += 1
    rises = signed(text[run_end] >= following)
    for position in range(stop - 1, start - 1, -1):
        symbol = signed(text[unsigned(position)])
        counts[unsigned(symbol)] += 1
        is_valley = rises & (symbol > following)
        valleys[unsigned(free)] = position + 1
        valley_counts[unsigned(following)] += is_valley
        free -= is_valley
        rises = signed(symbol < following + rises)
        following = symbol
    return free + 1


@lean_kernel
def _key(text: np.ndarray, position: int, bits: int, stage: int) -> int:
    """The symbols after `position`, packed so that keys sort as they do, and the stage reached."""
    key = 0
    for at in range(position, position + _symbols_per_key(bits)):
        previous, symbol = text[unsigned(at)], text[unsigned(at + 1)]
        key = key << bits | symbol
        stage += (stage == _RISING) & (symbol < previous) | (stage == _FALLING) & (
            symbol > previous
        )
    return key << 2 | stage


@lean_kernel
def _symbols_per_key(bits: int) -> int:
    return 6 if bits <= 10 else 3 if bits <= 20 else 2 if bits <= 30 else 1


@lean_kernel
def _distribute(
    text: np.ndarray,
    valleys: np.ndarray,
    bits: int,
    free: np.ndarray,
    order: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Counting sort by first symbol. The first keys are read here, while the text is in cache."""
    for number in range(len(valleys)):
        if number + 16 < len(valleys):
            coming = free[text[valleys[number + 16]]]
            prefetch(order, coming)
            prefetch(keys, coming)
        position = valleys[number]
        slot = free[text[position]]
        free[text[position]] += 1
        order[slot] = position
        keys[slot] = _key(text, signed(position), bits, signed(_RISING))


@lean_kernel
def _partition(keys: np.ndarray, order: np.ndarray, low: int, high: int, pivot: int) -> int:
    """Move keys below the pivot to the front, without a branch that could be mispredicted."""
    front = unsigned(low)
    for slot in range(unsigned(low), unsigned(high)):
        key, position = keys[slot], order[slot]
        keys[slot], order[slot] = keys[front], order[front]
        keys[front], order[front] = key, position
        front += unsigned(key < pivot)
    return signed(front)


@lean_kernel
def _quicksort(keys: np.ndarray, order: np.ndarray, low: int, high: int, stack: np.ndarray) -> None:
    waiting, draw = 0, low
    while True:
        while high - low > 12:
            draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
            third = (high - low) // 3
            first = low + (draw * third >> 31)
            a, b, c = keys[first], keys[first + third], keys[first + 2 * third]
            pivot = max(min(a, b), min(max(a, b), c))
            middle = _partition(keys, order, low, high, pivot)
            if middle == low:  # the pivot is the least key: its equals are in place
                low = _partition(keys, order, low, high, pivot + 1)
                continue
            if middle - low < high - middle:
                stack[waiting, 0], stack[waiting, 1], high = middle, high, middle
            else:
                stack[waiting, 0], stack[waiting, 1], low = low, middle, middle
            waiting += 1
        for slot in range(low + 1, high):
            key, position = keys[slot], order[slot]
            while slot > low and keys[slot - 1] > key:
                keys[slot], order[slot] = keys[slot - 1], order[slot - 1]
                slot -= 1
            keys[slot], order[slot] = key, position
        if waiting == 0:
            return
        waiting -= 1
        low, high = stack[waiting, 0], stack[waiting, 1]


@lean_kernel
def _sort_ties(
    text: np.ndarray,
    bits: int,
    order: np.ndarray,
    keys: np.ndarray,
    opens: np.ndarray,
    tied: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Sort the slots in `tied` key by key, until valleys that still tie agree past the next valley.

    opens: whether a slot starts a group of equal prefixes; refined here.
    """
    count, depth = len(tied), 0
    while count:
        depth += _symbols_per_key(bits)
        number = kept = 0
        while number < count:
            low = signed(tied[number])
            high = low + 1
            while not opens[high]:
                high += 1
            number += high - low
            _quicksort(keys, order, low, high, stack)
            for slot in range(low + 1, high):
                opens[slot] = keys[slot] != keys[slot - 1]
            for slot in range(low, high):
                tied[kept] = slot
                unsettled = (depth < _LEAST_DEPTH) | (keys[slot] & 3 != _PAST_VALLEY)
                kept += unsettled & ~(opens[slot] & opens[slot + 1])
        count = kept
        for number in range(count):
            if number + _AHEAD < count:
                coming = order[unsigned(tied[number + _AHEAD])] + depth
                prefetch(text, coming)
                prefetch(text, coming + _symbols_per_key(bits))
            slot = tied[number]
            keys[slot] = _key(text, order[slot] + depth, bits, keys[slot] & 3)


@lean_kernel
def _mark_ties(order: np.ndarray, opens: np.ndarray, slots: np.ndarray) -> None:
    for rank in range(len(order)):
        if not (opens[rank] and opens[rank + 1]):
            slots[unsigned(order[rank] >> 1)] = 1


@lean_kernel
def _keep_named(valleys: np.ndarray, slots: np.ndarray, follows_tie: bool) -> int:
    """Move the valleys that are tied, or follow one that is, to the front. Returns how many."""
    count, after_tie = 0, signed(follows_tie)
    for number in range(len(valleys)):
        position = valleys[unsigned(count)] = valleys[number]
        is_tied = signed(slots[unsigned(position >> 1)])
        count += is_tied | after_tie
        after_tie = is_tied
    return count


@lean_kernel
def _number(positions: np.ndarray, first: int, slots: np.ndarray) -> None:
    for number in range(len(positions)):
        slots[unsigned(positions[number] >> 1)] = first + number + 1


@lean_kernel
def _find_named(
    order: np.ndarray,
    opens: np.ndarray,
    slots: np.ndarray,
    first: int,
    ranks: np.ndarray,
    places: np.ndarray,
) -> tuple[int, int]:
    """From rank `first`, list the named valleys and their places in the shorter text.

    Returns how many there are, and how many names they add.
    """
    count = names = 0
    for rank in range(first, first + len(ranks)):
        if rank + _AHEAD < len(order):
            prefetch(slots, order[unsigned(rank + _AHEAD)] >> 1)
        slot = slots[unsigned(order[unsigned(rank)] >> 1)]
        ranks[unsigned(count)], places[unsigned(count)] = rank, slot - 1
        count += slot != 0
        names += (slot != 0) & opens[unsigned(rank)]
    return count, names


@lean_kernel
def _name(
    ranks: np.ndarray, places: np.ndarray, opens: np.ndarray, name: int, reduced: np.ndarray
) -> None:
    for number in range(len(ranks)):
        name += opens[unsigned(ranks[number])]
        reduced[unsigned(places[number])] = name


@lean_kernel
def _reorder(
    order: np.ndarray, ranks: np.ndarray, positions: np.ndarray, settled: np.ndarray
) -> None:
    for number in range(len(ranks)):
        order[unsigned(ranks[number])] = positions[unsigned(settled[number])]


@lean_kernel
def _seat(
    order: np.ndarray,
    first: int,
    symbol: int,
    firsts: np.ndarray,
    buckets: np.ndarray,
    suffixes: np.ndarray,
) -> None:
    for number in range(len(order)):
        while firsts[symbol + 1] <= first + number:
            symbol += 1
        suffixes[buckets[symbol + 1] - firsts[symbol + 1] + first + number] = order[number]


@lean_kernel
def _invert(predecessors: np.ndarray, first: int, successors: np.ndarray) -> None:
    for number in range(len(predecessors)):
        successors[unsigned(predecessors[number])] = first + number
