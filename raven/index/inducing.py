"""Inducing the order of all suffixes from that of the valleys, on several threads.

A pass scans the ranks, and puts each suffix's predecessor in the next free slot of its symbol's
bucket. Threads share a *block* of ranks as in a counting sort: each counts its share's symbols, and
then places them. In between, one thread deals with the few symbols whose slots lie in the block
itself, since what it puts there has to be scanned too.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from raven.index.compress import MINIMUM_SPAN, POSITION_STEP, Samples
from raven.jit import if_negative, lean_kernel, prefetch, signed, trailing_zeros, unsigned, word_at

_AHEAD = 160  # how many steps early a random read is prefetched
_SHARE = 1 << 18  # ranks, at the least
_LEAST_BLOCKS = 16  # with fewer, too many slots lie in the block itself
_MOST_THREADS = 16
_CHANGED = -(2**31)  # in place of a value, once its slot has been written


class _Pass(NamedTuple):
    """A pass counts *steps*: ranks from the first if it goes forwards, and else from the last."""

    text: np.ndarray
    suffixes: np.ndarray
    samples: Samples  # filled going backwards, unless empty


class _Steps(NamedTuple):
    """What is known of each step of a block."""

    symbols: np.ndarray  # of the predecessor; -1 if there is none left to place
    values: np.ndarray  # to store for it
    inner: np.ndarray  # whether it is left to the one thread


def induce(
    text: np.ndarray, suffixes: np.ndarray, samples: Samples, buckets: np.ndarray, threads: int
) -> None:
    """Complete `suffixes`, which holds the valleys at the ends of their buckets.

    The pass forwards places each suffix that is larger than its successor, and the pass backwards
    finds the slot of every suffix. If there are `samples` to fill, that pass keeps no more of what
    it has scanned, and leaves the rank of each suffix's predecessor in its place.
    """
    share = max(_SHARE, len(buckets) // 2)  # or the tables of counts would cost the most
    threads = min(threads, _MOST_THREADS, len(suffixes) // (share * _LEAST_BLOCKS))
    arrays = _Pass(text, suffixes, samples)
    # Counted in steps, both passes fill each bucket from its first slot.
    for forwards, firsts in ((True, buckets[:-1]), (False, len(suffixes) - buckets[1:])):
        if threads > 1:
            _scan_in_blocks(arrays, forwards, firsts, threads, share)
        else:
            _scan(arrays, forwards, firsts.copy())


def _scan_in_blocks(
    arrays: _Pass, forwards: bool, firsts: np.ndarray, threads: int, share: int
) -> None:
    size, room, free = len(arrays.suffixes), threads * share, firsts.copy()
    block = _Steps(np.empty(room, np.int32), np.empty(room, np.int32), np.zeros(room + 8, np.bool_))
    counts = np.zeros((threads, len(free) + 1), np.int32)  # the last column is for symbol -1
    rising = firsts if forwards else firsts[::-1].copy()

    def symbol_at(step: int) -> int:
        place = int(np.searchsorted(rising, np.int32(step), side="right")) - 1
        return place if forwards else len(firsts) - 1 - place

    with ThreadPoolExecutor(threads - 1) as executor:

        def on_shares(kernel: Callable[..., None], *arguments: object) -> None:
            others = [executor.submit(kernel, *arguments, k) for k in range(1, threads)]
            kernel(*arguments, 0)
            for other in others:
                other.result()

        start = 0
        while start < size:
            stop = min(start + room, size)
            # Runs of one symbol fill its bucket just ahead of the scan.
            first = symbol_at(start)
            if start + share // 4 <= free[first] < stop and symbol_at(free[first]) == first:
                stop = int(free[first])
            last = symbol_at(stop - 1)
            low, high = min(first, last), max(first, last)
            if free[last] >= stop:
                low, high = (low, high - 1) if forwards else (low + 1, high)
            extent = (start, stop, -((start - stop) // threads))
            on_shares(_count, arrays, forwards, block, extent, low, high, counts)
            _place_inner(arrays, forwards, block, extent, low, high, counts, free)
            _allot(counts, free)
            on_shares(_place_share, arrays, forwards, block, extent, counts)
            start = stop


@lean_kernel
def _rank(arrays: _Pass, forwards: bool, step: int) -> int:
    return unsigned(step if forwards else len(arrays.suffixes) - 1 - step)


@lean_kernel
def _predecessor(arrays: _Pass, forwards: bool, step: int) -> tuple[int, int]:
    """Its symbol, or -1 if this pass does not place it, and the value to store.

    Going forwards, a suffix whose own predecessor will not be placed is stored negated, which saves
    reading the text.
    """
    text, stored = arrays.text, signed(arrays.suffixes[_rank(arrays, forwards, step)])
    if forwards:
        position = stored - 1 - if_negative(stored - 1, stored - 1)
        symbol = signed(text[unsigned(position)])
        negation = if_negative(text[position - 1] - symbol, -2 * position)
        return symbol | if_negative(stored - 1, -1), position + negation
    position = abs(stored) - 1 + if_negative(abs(stored) - 1, len(arrays.suffixes))
    return signed(text[unsigned(position)]), position


@lean_kernel
def _look_ahead(arrays: _Pass, forwards: bool, step: int) -> None:
    if step + _AHEAD < len(arrays.suffixes):
        coming = signed(arrays.suffixes[_rank(arrays, forwards, step + _AHEAD)])
        position = if_negative(-coming, coming - 1) if forwards else abs(coming) - 1
        prefetch(arrays.text, position)
        if forwards:
            prefetch(arrays.text, position - 1)


@lean_kernel
def _place(
    arrays: _Pass, forwards: bool, step: int, symbol: int, value: int, free: np.ndarray
) -> int:
    """Returns the step at which the scan meets the slot."""
    slot = signed(free[unsigned(symbol)])
    free[unsigned(symbol)] = slot + 1
    if _is_sampling(arrays, forwards):
        ahead = slot + if_negative(slot - step, step - slot)  # a scanned slot is left alone
        arrays.suffixes[_rank(arrays, forwards, ahead)] = value
        arrays.suffixes[_rank(arrays, forwards, step)] = _rank(arrays, forwards, slot)
    else:
        arrays.suffixes[_rank(arrays, forwards, slot)] = value
    return slot


@lean_kernel
def _is_sampling(arrays: _Pass, forwards: bool) -> bool:
    return not forwards and len(arrays.samples.ranks) > 0


@lean_kernel
def _sample(arrays: _Pass, step: int, predecessor: int) -> None:
    size, minima = len(arrays.suffixes), arrays.samples.minima
    rank, position = size - 1 - step, if_negative(predecessor + 1 - size, predecessor + 1)
    span = unsigned(rank) // unsigned(MINIMUM_SPAN)
    minima[span] = min(minima[span], position)
    if position % POSITION_STEP == 0:
        arrays.samples.ranks[position // POSITION_STEP] = rank


@lean_kernel
def _scan(arrays: _Pass, forwards: bool, free: np.ndarray) -> None:
    size = len(arrays.suffixes)
    has_rare_symbols = size < 8 * len(free)  # as in recursion: their slots are seldom in the cache
    for step in range(size):
        _look_ahead(arrays, forwards, step)
        if has_rare_symbols and step + _AHEAD // 3 < size:
            prefetch(free, _predecessor(arrays, forwards, step + _AHEAD // 3)[0])
        symbol, value = _predecessor(arrays, forwards, step)
        if symbol >= 0:
            _place(arrays, forwards, step, symbol, value, free)
        if _is_sampling(arrays, forwards):
            _sample(arrays, step, value)


@lean_kernel
def _count(
    arrays: _Pass,
    forwards: bool,
    block: _Steps,
    extent: tuple[int, int, int],
    low: int,
    high: int,
    counts: np.ndarray,
    share: int,
) -> None:
    """extent: the block's first step, its end, and the size of a share.

    low, high: the inner symbols.
    """
    start, stop, size = extent
    first, end = share * size, min((share + 1) * size, stop - start)
    for at in range(first, end):
        _look_ahead(arrays, forwards, start + at)
        symbol, value = _predecessor(arrays, forwards, start + at)
        block.symbols[unsigned(at)], block.values[unsigned(at)] = symbol, value
    table, symbols, inner = counts[share], block.symbols[first:end], block.inner[first:end]
    for at in range(len(symbols)):
        inner[at] = (low <= symbols[at]) & (symbols[at] <= high)
    for symbol in range(len(table)):
        table[symbol] = 0
    for at in range(len(symbols)):
        table[symbols[at]] += 1


@lean_kernel
def _place_inner(
    arrays: _Pass,
    forwards: bool,
    block: _Steps,
    extent: tuple[int, int, int],
    low: int,
    high: int,
    counts: np.ndarray,
    free: np.ndarray,
) -> None:
    """Place the inner symbols, and count again each slot of the block that this changes."""
    start, stop, size = extent
    at = _next_inner(block.inner, signed(0), stop - start)
    while at < stop - start:
        table = counts[at // size]
        symbol, value = signed(block.symbols[at]), signed(block.values[at])
        table[symbol] -= 1
        if value == _CHANGED:
            symbol, value = _predecessor(arrays, forwards, start + at)
        if low <= symbol <= high:
            slot = _place(arrays, forwards, start + at, symbol, value, free) - start
            if at < slot < stop - start:
                block.inner[slot], block.values[slot] = True, _CHANGED
                prefetch(arrays.text, abs(value) - 1)
            symbol = -1
        block.symbols[at], block.values[at] = symbol, value
        table[symbol] += 1
        at = _next_inner(block.inner, at + 1, stop - start)


@lean_kernel
def _next_inner(inner: np.ndarray, at: int, stop: int) -> int:
    for first in range(at, stop, 8):
        flags = word_at(inner, first)
        if flags:
            return first + (trailing_zeros(flags) >> 3)
    return stop


@lean_kernel
def _allot(counts: np.ndarray, free: np.ndarray) -> None:
    """Turn each share's counts into its first slots."""
    for table in counts:
        for symbol in range(len(free)):
            table[symbol], free[symbol] = free[symbol], free[symbol] + table[symbol]


@lean_kernel
def _place_share(
    arrays: _Pass,
    forwards: bool,
    block: _Steps,
    extent: tuple[int, int, int],
    free: np.ndarray,
    share: int,
) -> None:
    start, stop, size = extent
    table = free[share]
    for at in range(share * size, min((share + 1) * size, stop - start)):
        symbol = block.symbols[unsigned(at)]
        if symbol >= 0:
            _place(arrays, forwards, start + at, symbol, block.values[unsigned(at)], table)
    if _is_sampling(arrays, forwards):
        # Shares meet where spans do, so that no two threads write one minimum.
        left = len(arrays.suffixes) - start
        first, end = share * size, (share + 1) * size
        first += (left - first) % MINIMUM_SPAN if share else 0
        for at in range(first, min(end + (left - end) % MINIMUM_SPAN, stop - start)):
            _sample(arrays, start + at, signed(block.values[unsigned(at)]))
