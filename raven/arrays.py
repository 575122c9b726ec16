"""Small operations on numpy arrays that numpy lacks."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

_WORTH_PACKING = 400  # rows


class Runs(NamedTuple):
    """Stretches `[start:stop]` of some array, such as runs of tokens."""

    starts: np.ndarray
    stops: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return self.stops - self.starts

    def take(self, selection: np.ndarray | slice) -> "Runs":
        if isinstance(selection, np.ndarray) and selection.dtype == bool:
            selection = np.flatnonzero(selection)  # much quicker than applying a mask twice
        return Runs(self.starts[selection], self.stops[selection])


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of consecutive stretches starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spread(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, end to end."""
    offsets = offsets_of(lengths)
    places = np.arange(offsets[-1])
    places += np.repeat(starts - offsets[:-1], lengths)
    return places


def covered_by(starts: np.ndarray, stops: np.ndarray, size: int) -> np.ndarray:
    """Which of `size` places lie in some of the ranges."""
    edges = np.bincount(starts, minlength=size + 1)
    np.subtract.at(edges, stops, 1)
    return np.cumsum(edges, out=edges)[:-1] > 0


def slices(size: int, step: int) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise([*range(0, size, step), size])]


def slices_at(cuts: np.ndarray, step: int) -> list[slice]:
    """Slices of about `step` that cover `cuts[0]` to `cuts[-1]`, and end only at sorted `cuts`."""
    chosen = cuts[np.searchsorted(cuts, np.arange(cuts[0], cuts[-1], step))]
    return [slice(*pair) for pair in pairwise(sorted({*chosen.tolist(), int(cuts[-1])}))]


def compacted(values: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(values, return_inverse=True)` for values below `bound`, without a sort."""
    seen = np.zeros(bound, np.bool_)
    seen[values] = True
    used = np.flatnonzero(seen)
    numbers = np.empty(bound, np.int32)
    numbers[used] = np.arange(len(used))
    return used, numbers.take(values)


def order_by(*keys: np.ndarray) -> np.ndarray:
    """The stable order of rows by the first key, then the next: `np.lexsort`, but faster.

    Keys and row numbers are packed into integers, which numpy sorts with vector instructions.
    """
    if (size := len(keys[0])) < _WORTH_PACKING:
        return np.lexsort(keys[::-1])
    order, bits = np.arange(size), (row_bits := size.bit_length())
    packed, mask = order.copy(), (1 << row_bits) - 1
    for key in reversed(keys):
        if key.dtype.kind != "i" or int(key.max()) - int(key.min()) >> 63 - row_bits:
            key = np.unique(key, return_inverse=True)[1]
        key = key.astype(np.int64) - key.min()
        width = int(key.max()).bit_length()
        if bits + width > 63:  # sort by the keys so far, and go on from that order
            order, packed, bits = order[np.sort(packed) & mask], np.arange(size), row_bits
        packed |= key[order] << bits
        bits += width
    return order[np.sort(packed) & mask]


def best_of_each(merit: np.ndarray, owners: np.ndarray, most: np.ndarray | int) -> np.ndarray:
    """The numbers, in order, of the rows that are among their owner's `most` best."""
    order = order_by(owners, -merit)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
    return np.flatnonzero(rank < most)


def first_of_each(pairs: np.ndarray, limit: int | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From a row of keys and a row of values, each key's `limit` least distinct values, sorted."""
    bits = int(pairs[1].max(initial=0)).bit_length()
    if pairs.min(initial=0) >= 0 and int(pairs[0].max(initial=0)) << bits < 1 << 62:
        packed = np.sort(pairs[0].astype(np.int64) << bits | pairs[1])  # ten times as quick
        keys, values = packed >> bits, packed & (1 << bits) - 1
    else:
        keys, values = pairs[:, np.lexsort(pairs[::-1])]
    distinct = (np.diff(keys, prepend=-1) != 0) | (np.diff(values, prepend=-1) != 0)
    keys, values = keys[distinct], values[distinct]
    early = np.arange(len(keys)) - np.searchsorted(keys, keys) < (
        limit[keys] if isinstance(limit, np.ndarray) else limit
    )
    return keys[early], values[early]


def sorted_distinct(values: np.ndarray) -> np.ndarray:
    """`np.unique`, several times faster. It sorts `values` in place, to spare a copy."""
    values.sort()
    is_first = np.ones(len(values), bool)
    is_first[1:] = values[1:] != values[:-1]
    return values[is_first]
