"""Compressing Ψ, and sampling the suffix array, so that both arrays can be dropped.

Ψ rises within one symbol's ranks, so `symbol << rank_bits | Ψ` rises throughout. Each block of 32
such values is stored as its first Ψ and an Elias–Fano code of the offsets from it: one 64-bit word
with a 1 for each offset's high part, then 32 low parts of the block's own width.
"""

from typing import NamedTuple

import numpy as np

from raven.arrays import offsets_of, order_by, slices
from raven.jit import bit_length, lean_kernel, unsigned
from raven.workers import on_threads

BLOCK = 32
GUIDE_BITS = 4
POSITION_STEP = 64  # every 64th position of the text is marked
MARK_PAGE = 256  # ranks; a mark stores only its rank's low byte
MINIMUM_SPAN = 128  # ranks that share one stored earliest position
_RANKS_PER_TASK = 1 << 19


class Psi(NamedTuple):
    buckets: np.ndarray  # int32: each symbol's first rank, then the number of ranks
    guides: np.ndarray  # uint32: every 16th block's head, few enough to stay in cache
    blocks: np.ndarray  # uint32 pairs: a block's head (its first Ψ), and its start in `codes`
    codes: np.ndarray  # uint32, with two words of padding


class Marks(NamedTuple):
    pages: np.ndarray  # int32: how many marks precede each page of ranks
    low_bytes: np.ndarray  # uint8, in rank order
    positions: np.ndarray  # int32, in rank order
    ranks: np.ndarray  # int32, in position order
    minima: np.ndarray  # int32: the earliest position in each span of ranks


class Samples(NamedTuple):
    """All that is kept of the suffix array. See `Marks`."""

    ranks: np.ndarray
    minima: np.ndarray

    @classmethod
    def room_for(cls, size: int) -> "Samples":
        ranks = np.empty(-(-size // POSITION_STEP), np.int32)
        return cls(ranks, np.full(-(-size // MINIMUM_SPAN), size, np.int32))

    def marks(self, size: int) -> Marks:
        order = order_by(self.ranks)
        marked = self.ranks[order]
        pages = offsets_of(np.bincount(marked // MARK_PAGE, minlength=size // MARK_PAGE + 1))
        positions = (order * POSITION_STEP).astype(np.int32)
        return Marks(pages.astype(np.int32), marked.astype(np.uint8), positions, *self)


def compress_successors(successors: np.ndarray, buckets: np.ndarray, threads: int) -> Psi:
    def encode(part: slice) -> tuple[np.ndarray, np.ndarray]:
        blocks = -((part.start - part.stop) // BLOCK)
        sizes, codes = np.empty(blocks, np.uint8), np.empty(blocks * 64, np.uint32)
        symbol = int(np.searchsorted(buckets, np.int32(part.start), side="right")) - 1
        values = np.empty(BLOCK, np.int64)
        used = _encode(successors, buckets, part.start, symbol, values, sizes, codes)
        return sizes, codes[:used].copy()

    parts = slices(len(successors), _RANKS_PER_TASK)
    sizes, codes = zip(*on_threads(encode, parts, min(threads, len(parts))), strict=True)
    heads = successors[::BLOCK]
    blocks = np.zeros((len(heads) + 1, 2), np.uint32)
    blocks[:-1, 0] = heads
    np.cumsum(np.concatenate(sizes), dtype=np.uint32, out=blocks[1:, 1])
    padded = np.concatenate([*codes, np.zeros(2, np.uint32)])
    return Psi(buckets, blocks[: -1 : 1 << GUIDE_BITS, 0].copy(), blocks.ravel(), padded)


@lean_kernel
def _encode(
    successors: np.ndarray,
    buckets: np.ndarray,
    rank: int,
    symbol: int,
    values: np.ndarray,
    sizes: np.ndarray,
    codes: np.ndarray,
) -> int:
    """Encode `len(sizes)` blocks from `rank`, which is `symbol`'s; return the words written."""
    rank_bits = bit_length(len(successors))
    used = 0
    for block in range(len(sizes)):
        for k in range(BLOCK):
            if rank < len(successors):
                while buckets[symbol + 1] <= rank:
                    symbol += 1
                values[k] = symbol << rank_bits | successors[unsigned(rank)]
                rank += 1
            else:
                values[k] = values[k - 1] + 1
        first = values[0]
        width = max(bit_length(values[BLOCK - 1] - first + 1) - 5, 0)
        highs = 0
        for k in range(BLOCK):
            highs |= 1 << ((values[k] - first >> width) + k)
        codes[used], codes[used + 1] = highs, highs >> 32
        used += 2
        pending = filled = 0
        for k in range(BLOCK):
            low, left = values[k] - first & (1 << width) - 1, width
            while filled + left >= 32:
                codes[unsigned(used)] = pending | low << filled
                used += 1
                low >>= 32 - filled
                left -= 32 - filled
                pending = filled = 0
            pending |= low << filled
            filled += left
        sizes[block] = 2 + width
    return used
