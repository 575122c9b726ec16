"""Kernels that read compressed Ψ: backward search, stepping forward, and finding positions.

Each works on a hundred or so queries in stages, prefetching in one what the next will read, so
that their cache misses overlap. `compress` describes the layout.

A mispredicted branch would stall those loads, so the inner loops avoid them. Two idioms stand in:
`if_negative(test, value)` is `value if test < 0 else 0`, and `kept += unsigned(condition)` after
a write to slot `kept` keeps that item only if the condition holds. `rank >> 5` is a rank's block.
"""

import numpy as np

from raven.index.compress import BLOCK, GUIDE_BITS, MARK_PAGE, Marks, Psi
from raven.jit import (
    VECTOR,
    bit_length,
    can_deposit,
    count_below,
    count_ones,
    deposit,
    if_negative,
    kernel,
    lean_kernel,
    prefetch,
    signed,
    trailing_zeros,
    unsigned,
    word_at,
)

LANES = 128
CELL_BITS = 9
# The rows of a search's answer: each match's start, its range of ranks, and the rank at which
# the match would lie if it were one symbol longer, or -1.
START, FIRST_RANK, STOP_RANK, _MISS = range(4)
# The rows of a search's scratch array, which has a column for each lane.
(_QUERY, _START, _LOW, _HIGH, _FIRST, _STOP, _LOW_BLOCK, _HIGH_BLOCK) = range(8)
(_LAST, _GUIDE, _SPAN, _BISECTING, _CODE, _WIDTH, _LOW_PART, _BUSY) = range(8, 16)
_AHEAD = 24  # ranks for which a walk prefetches their marks
_EVERY_OTHER_BIT = 0x55555555


class Searcher:
    """Searches for the runs of one query: int32 symbols, with 0 where nothing may match."""

    def __init__(self, psi: Psi, symbols: np.ndarray) -> None:
        self._psi, self._symbols = psi, symbols
        # With spare columns, the rows do not compete for the same places in the cache.
        self._lanes = np.empty((_BUSY + 1, LANES + 8), np.int64)

    def longest_matches(
        self, floors: np.ndarray, ends: np.ndarray, enough: np.ndarray | None = None
    ) -> np.ndarray:
        """The longest match that ends at each of `ends`, and starts no earlier than its floor.

        enough: true where the search may stop as soon as only one occurrence is left.
        """
        enough = np.zeros(len(ends), np.bool_) if enough is None else enough
        found = np.empty((4, len(ends)), np.int64)
        found[_MISS] = -1
        _search_backwards(self._psi, self._symbols, floors, ends, enough, found, self._lanes)
        return found

    def previous_ends(self, found: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The last position before each end whose match starts earlier than the end's does.

        That is where the longest match from the symbol that failed ends. Of all suffixes, the two
        on either side of the rank at which it failed agree with the query for longest.
        """
        previous = np.minimum(found[START], ends) - 1
        walkers = np.empty((3, 2 * len(ends)), np.int64)
        _walk_forwards(self._psi, self._symbols, found[_MISS], ends, previous, walkers)
        return previous


_EACH_BYTE = 0x0101010101010101
_NTH_ONE_OF_BYTE = np.array(
    [[*(bit for bit in range(8) if byte >> bit & 1), *[0] * 8][:8] for byte in range(256)], np.uint8
).ravel()


@lean_kernel
def _nth_one(word: int, n: int) -> int:
    """The place of the set bit that has `n` set bits below it."""
    if can_deposit():
        return trailing_zeros(deposit(1 << n, word))
    # Find its byte, then look it up. Count the set bits of each pair of bits, then of each nibble,
    # then of each byte. Multiplying by _EACH_BYTE makes byte k the total of bytes 0 to k.
    ones = word - (word >> 1 & 0x55 * _EACH_BYTE)
    ones = (ones & 0x33 * _EACH_BYTE) + (ones >> 2 & 0x33 * _EACH_BYTE)
    up_to_byte = (ones + (ones >> 4) & 0x0F * _EACH_BYTE) * _EACH_BYTE
    # In each byte, n + 64 - total has its 64 bit set if total <= n: the bit lies further on.
    place = 8 * count_ones((n + 64) * _EACH_BYTE - up_to_byte & 64 * _EACH_BYTE)
    n -= up_to_byte << 8 >> place & 0xFF  # the set bits of the earlier bytes
    return place + _NTH_ONE_OF_BYTE[unsigned((word >> place & 0xFF) << 3 | n)]


@lean_kernel
def _head(psi: Psi, block: int) -> int:
    return signed(psi.blocks[unsigned(2 * block)])


@lean_kernel
def _code(psi: Psi, block: int) -> tuple[int, int]:
    """The byte at which a block's code starts, and the width of its low parts."""
    # A code takes 2 + width words of 4 bytes, and ends where the next block's starts.
    start = signed(psi.blocks[unsigned(2 * block + 1)])
    return 4 * start, signed(psi.blocks[unsigned(2 * block + 3)]) - start - 2


@lean_kernel
def _prefetch_code(psi: Psi, block: int) -> None:
    start, width = _code(psi, block)
    prefetch(psi.codes, start >> 2)
    prefetch(psi.codes, (start >> 2) + min(width + 1, 16))


@lean_kernel
def _low_part(psi: Psi, start: int, width: int, k: int) -> int:
    """The k-th field of `width` bits, after the 8 bytes that hold the high parts."""
    bit = k * width
    return word_at(psi.codes, start + 8 + (bit >> 3)) >> (bit & 7) & (1 << width) - 1


@lean_kernel
def _value(psi: Psi, block: int, k: int) -> int:
    """A block's k-th Ψ, and above its bits how many symbols lie between it and the head."""
    start, width = _code(psi, block)
    high = _nth_one(word_at(psi.codes, start), k) - k  # the zeros below the k-th one
    return _head(psi, block) + (high << width | _low_part(psi, start, width, k))


@lean_kernel
def _find_blocks(psi: Psi, lanes: np.ndarray, side: int, count: int) -> None:
    """Advance the first `count` lanes in _BUSY to the last block whose head is below the target.

    No lane goes past its _LAST block.
    """
    targets, blocks, lasts = lanes[_LOW + side], lanes[_LOW_BLOCK + side], lanes[_LAST]
    guides, spans, busy, bisecting = lanes[_GUIDE], lanes[_SPAN], lanes[_BUSY], lanes[_BISECTING]
    left = unsigned(0)
    for number in range(unsigned(count)):
        lane = unsigned(busy[number])
        guides[lane] = blocks[lane] >> GUIDE_BITS
        spans[lane] = (lasts[lane] >> GUIDE_BITS) - guides[lane]  # further guides to choose from
        bisecting[left] = lane
        left += unsigned(spans[lane] > VECTOR)
    while left:  # all lanes bisect the guides together, one level a pass
        passing, left = left, unsigned(0)
        for number in range(passing):
            lane = unsigned(bisecting[number])
            guide, span = guides[lane], spans[lane]
            half = span + 1 >> 1
            guides[lane] = guide + if_negative(
                psi.guides[unsigned(guide + half)] - targets[lane], half
            )
            spans[lane] = span - half
            bisecting[left] = lane
            left += unsigned(span - half > VECTOR)
    for number in range(unsigned(count)):
        lane = unsigned(busy[number])
        guide = guides[lane]
        guide += count_below(psi.guides, guide + 1, (1 << spans[lane]) - 1, targets[lane])
        block, guided = blocks[lane], guide << GUIDE_BITS
        # Narrow [block, last] to the 16 blocks under the guide: a max, then a min.
        blocks[lane] = block = block + if_negative(block - guided, guided - block)
        beyond = lasts[lane] - (guided + (1 << GUIDE_BITS) - 1)
        lasts[lane] -= if_negative(-beyond, beyond)
        # A processor waits for the whole vector, even for the part that it then leaves out.
        prefetch(psi.blocks, 2 * block)
        prefetch(psi.blocks, 2 * block + VECTOR // 2 + 1)
        prefetch(psi.blocks, 2 * block + VECTOR + 1)
    for number in range(unsigned(count)):
        lane = unsigned(busy[number])
        block = blocks[lane]
        heads = _EVERY_OTHER_BIT & (1 << 2 * (lasts[lane] - block)) - 1
        blocks[lane] = block = block + count_below(psi.blocks, 2 * block + 2, heads, targets[lane])
        _prefetch_code(psi, block)


@lean_kernel
def _find_ranks(psi: Psi, lanes: np.ndarray, side: int, count: int) -> None:
    """Replace each lane's block by the first rank, in or just after it, that reaches the target."""
    targets, ranks = lanes[_LOW + side], lanes[_LOW_BLOCK + side]
    firsts, stops, spans, bisecting = lanes[_FIRST], lanes[_STOP], lanes[_SPAN], lanes[_BISECTING]
    starts, widths, lows = lanes[_CODE], lanes[_WIDTH], lanes[_LOW_PART]
    rank_bits = bit_length(psi.buckets[len(psi.buckets) - 1])
    left = unsigned(0)
    for lane in range(unsigned(count)):
        block = ranks[lane]
        start, width = _code(psi, block)
        # A block may open with the ranks of earlier symbols, which the offsets count too.
        earlier = if_negative(block * BLOCK - firsts[lane], firsts[lane] - block * BLOCK)
        bound = targets[lane] - _head(psi, block)
        bound += _value(psi, block, earlier) >> rank_bits << rank_bits
        bound -= if_negative(bound, bound)  # max(bound, 0)
        largest = (BLOCK << width) - 1  # above every offset
        bound = largest + if_negative(bound - largest, bound - largest)  # min(bound, largest)
        # In the word of high parts, zero number h closes the run of ones whose high part is h.
        zeros, high = ~word_at(psi.codes, start), bound >> width
        end = _nth_one(zeros, high)
        below = bit_length(zeros & (1 << end) - 1) - high  # offsets with a smaller high part
        ranks[lane], spans[lane] = block * BLOCK + below, end - high - below  # and with the same
        starts[lane], widths[lane], lows[lane] = start, width, bound & (1 << width) - 1
        bisecting[left] = lane
        left += unsigned(end - high > below)
    while left:  # all lanes bisect the low parts together
        passing, left = left, unsigned(0)
        for number in range(passing):
            lane = unsigned(bisecting[number])
            rank, span = ranks[lane], spans[lane]
            half = span >> 1
            middle = _low_part(psi, starts[lane], widths[lane], (rank & BLOCK - 1) + half)
            smaller = if_negative(middle - lows[lane], -1)  # all ones to go on above the middle
            ranks[lane] = rank + (half + 1 & smaller)
            spans[lane] = span = span + smaller >> 1
            bisecting[left] = lane
            left += unsigned(span > 0)
    for lane in range(unsigned(count)):
        ranks[lane] = min(ranks[lane], stops[lane])


@lean_kernel
def _extend(psi: Psi, lanes: np.ndarray, count: int) -> None:
    """One step leftwards: of ranks [_FIRST, _STOP), keep those whose Ψ is in [_LOW, _HIGH).

    The new range is left in _LOW_BLOCK and _HIGH_BLOCK.
    """
    low, high, first, stop = lanes[_LOW], lanes[_HIGH], lanes[_FIRST], lanes[_STOP]
    low_block, high_block = lanes[_LOW_BLOCK], lanes[_HIGH_BLOCK]
    lasts, busy = lanes[_LAST], lanes[_BUSY]
    for lane in range(unsigned(count)):
        low_block[lane], lasts[lane], busy[lane] = first[lane] >> 5, stop[lane] - 1 >> 5, lane
    _find_blocks(psi, lanes, signed(0), count)
    wide = unsigned(0)
    for lane in range(unsigned(count)):  # half of all ranges end in the block where they start
        block = high_block[lane] = low_block[lane]
        lasts[lane] = min(stop[lane] - 1 >> 5, block + (high[lane] - low[lane] >> 5) + 1)
        busy[wide] = lane
        wide += unsigned((block < lasts[lane]) & (_head(psi, block + 1) < high[lane]))
    _find_blocks(psi, lanes, signed(1), signed(wide))
    for side in range(2):
        _find_ranks(psi, lanes, side, count)


@lean_kernel
def _search_backwards(
    psi: Psi,
    symbols: np.ndarray,
    floors: np.ndarray,
    ends: np.ndarray,
    enough: np.ndarray,
    found: np.ndarray,
    lanes: np.ndarray,
) -> None:
    """A lane takes the next query as soon as its match can grow no longer."""
    buckets = psi.buckets
    query, start, low, high = lanes[_QUERY], lanes[_START], lanes[_LOW], lanes[_HIGH]
    count = taken = 0
    while count or taken < len(ends):
        while count < LANES and taken < len(ends):
            symbol = symbols[ends[taken]]
            query[count], start[count] = taken, ends[taken]
            low[count], high[count] = buckets[symbol], buckets[symbol + 1]
            if symbol == 0 or low[count] == high[count]:
                found[START, taken], found[FIRST_RANK, taken], found[STOP_RANK, taken] = (
                    ends[taken] + 1,
                    0,
                    0,
                )
            else:
                lanes[_LOW_BLOCK, count], lanes[_HIGH_BLOCK, count] = low[count], high[count]
                count += 1
            taken += 1
        kept = unsigned(0)
        for lane in range(unsigned(count)):
            number, at = unsigned(query[lane]), start[lane]
            least, beyond = lanes[_LOW_BLOCK, lane], lanes[_HIGH_BLOCK, lane]
            if least == beyond:
                found[_MISS, number] = least
                continue
            found[START, number], found[FIRST_RANK, number], found[STOP_RANK, number] = (
                at,
                least,
                beyond,
            )
            symbol = unsigned(symbols[unsigned(at - 1)])
            first, stop = buckets[symbol], buckets[symbol + unsigned(1)]
            query[kept], start[kept], low[kept], high[kept] = number, at - 1, least, beyond
            lanes[_FIRST, kept], lanes[_STOP, kept] = first, stop
            is_open = (at > floors[number]) & (beyond - least > enough[number])
            kept += unsigned(is_open & (symbol != 0) & (first < stop))
        count = signed(kept)
        _extend(psi, lanes, count)


@lean_kernel
def step_forward(psi: Psi, ranks: np.ndarray, count: int) -> None:
    """Replace the first `count` ranks by their successors'."""
    mask = (1 << bit_length(psi.buckets[len(psi.buckets) - 1])) - 1
    for first in range(0, count, LANES):
        some = range(unsigned(first), unsigned(min(first + LANES, count)))
        for number in some:
            prefetch(psi.blocks, 2 * (ranks[number] >> 5) + 1)
        for number in some:
            _prefetch_code(psi, ranks[number] >> 5)
        for number in some:
            ranks[number] = _value(psi, ranks[number] >> 5, ranks[number] & BLOCK - 1) & mask


@lean_kernel
def trace_steps(psi: Psi, ranks: np.ndarray, steps: np.ndarray) -> None:
    """Fill each row of `steps` with a rank and those that follow it."""
    for step in range(steps.shape[1]):
        for number in range(len(ranks)):
            steps[number, step] = ranks[number]
        step_forward(psi, ranks, len(ranks))


@lean_kernel
def _symbol_at(buckets: np.ndarray, rank: int, least: int, most: int) -> int:
    """The symbol that the suffix at a rank begins with, known to be from `least` to `most`."""
    while least < most:
        middle = least + most + 1 >> 1
        least, most = (middle, most) if buckets[middle] <= rank else (least, middle - 1)
    return least


@lean_kernel
def to_symbols(buckets: np.ndarray, cells: np.ndarray, ranks: np.ndarray) -> None:
    """Replace ranks by their suffixes' first symbols. `cells` has that of every 512th rank."""
    for number in range(len(ranks)):
        cell = ranks[number] >> CELL_BITS
        least, most = signed(cells[cell]), signed(cells[cell + 1])
        ranks[number] = _symbol_at(buckets, ranks[number], least, most)


@lean_kernel
def _rank_after(psi: Psi, rank: int, steps: int) -> int:
    mask = (1 << bit_length(psi.buckets[len(psi.buckets) - 1])) - 1
    for _ in range(steps):
        rank = _value(psi, rank >> 5, rank & BLOCK - 1) & mask
    return rank


@kernel
def tally_followers(
    psi: Psi, firsts: np.ndarray, stops: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Rows of a range's number, a symbol that comes `length` later, and how often.

    A range is sorted by that symbol, so doubling and then halving a step finds where it changes.
    """
    buckets, rows = psi.buckets, [(0, 0, 0)]  # numba makes no table of an empty list
    for number in range(len(firsts)):
        first, stop, length = firsts[number], stops[number], lengths[number]
        symbol, reach = signed(0), len(buckets) - 2
        while first < stop:
            rank = _rank_after(psi, first, length)
            symbol = _symbol_at(buckets, rank, symbol, reach)
            last, step, is_growing = first, 1, True
            while step:
                if (
                    last + step < stop
                    and _rank_after(psi, last + step, length) < buckets[symbol + 1]
                ):
                    last += step
                else:
                    is_growing = False
                step = 2 * step if is_growing else step >> 1
            rows.append((number, symbol, last + 1 - first))
            first = last + 1
    return np.array(rows)[1:]


@lean_kernel
def _walk_forwards(
    psi: Psi,
    symbols: np.ndarray,
    misses: np.ndarray,
    ends: np.ndarray,
    reached: np.ndarray,
    walkers: np.ndarray,
) -> None:
    """Advance `reached` for as long as a suffix beside the miss reads as the query does."""
    ranks, owners, places = walkers[0], walkers[1], walkers[2]
    count = 0
    for owner in range(len(ends)):
        for rank in range(misses[owner] - 1, misses[owner] + 1):
            ranks[count], owners[count], places[count] = rank, owner, reached[owner]
            if misses[owner] >= 0:
                count += 1
    while count:
        kept = unsigned(0)
        for number in range(unsigned(count)):
            rank, owner, at = ranks[number], unsigned(owners[number]), places[number]
            symbol = unsigned(symbols[unsigned(at)])
            agrees = (psi.buckets[symbol] <= rank) & (rank < psi.buckets[symbol + unsigned(1)])
            # If it agrees, reached[owner] = at.
            reached[owner] += if_negative(-signed(agrees), at - reached[owner])
            ranks[kept], owners[kept], places[kept] = rank, owner, at + 1
            kept += unsigned(agrees & (at + 1 < ends[owner]))
        count = signed(kept)
        step_forward(psi, ranks, count)


@lean_kernel
def walk_to_marks(
    psi: Psi, marks: Marks, ranks: np.ndarray, owners: np.ndarray, positions: np.ndarray
) -> None:
    """Fill `positions[owners]`: step from each rank to a marked one, and count back."""
    size = psi.buckets[len(psi.buckets) - 1]
    count, steps = len(ranks), 0
    while count:
        kept = 0
        for number in range(count):
            if number + 2 * _AHEAD < count:
                prefetch(marks.pages, ranks[number + 2 * _AHEAD] >> 8)
                prefetch(marks.low_bytes, signed(marks.pages[ranks[number + _AHEAD] >> 8]))
            rank, owner = ranks[number], owners[number]
            ranks[kept], owners[kept] = rank, owner
            kept += 1
            # The marks on the rank's page of 256 ranks are told apart by their low bytes.
            first, stop = signed(marks.pages[rank >> 8]), signed(marks.pages[(rank >> 8) + 1])
            if stop <= first + 8 <= len(marks.low_bytes):
                # Eight are compared at once: a byte that agrees becomes 0, and then borrows.
                unlike = word_at(marks.low_bytes, first) ^ (rank & MARK_PAGE - 1) * _EACH_BYTE
                if not (unlike - _EACH_BYTE) & ~unlike & _EACH_BYTE << 7:
                    continue
            for mark in range(first, stop):
                if marks.low_bytes[mark] == rank & MARK_PAGE - 1:
                    positions[owner] = (marks.positions[mark] - steps + size) % size
                    kept -= 1
        count = kept
        step_forward(psi, ranks, count)
        steps += 1
