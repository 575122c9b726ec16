"""A compressed suffix array over one text of symbols, and the questions it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from raven.arrays import first_of_each, offsets_of, slices, slices_at, spread
from raven.index import search
from raven.index.compress import (
    MINIMUM_SPAN,
    POSITION_STEP,
    Marks,
    Psi,
    compress_successors,
)
from raven.index.suffix_sort import PADDING, rank_successors
from raven.index.threads import threads_for
from raven.jit import lean_kernel
from raven.workers import on_threads

_SYMBOLS_PER_TASK = 1 << 18
_RUNS_PER_TASK = 1 << 12
_ANCHOR_STEP = 64
_LONG = 10  # a match this long is no anchor, and may be part of a loop
# The text is cut at anchors, whose matches are known, into stretches that are solved side by side.
# Each goes from right to left, with this state.
_LEFT, _PERIOD, _LOOP_START, _LOOP_END = range(4)


class Ranges(NamedTuple):
    """For each run, the ranks of its occurrences."""

    firsts: np.ndarray
    counts: np.ndarray
    skipped: np.ndarray  # symbols at the run's start that lie before those suffixes


@dataclass(frozen=True)
class Suffixes:
    """Symbols are positive. In a query, 0 stands where nothing may match, as at its start.

    A *run* is `symbols[start:start + length]`. A *rank* is a suffix's place in sorted order.
    """

    psi: Psi
    marks: Marks

    def __post_init__(self) -> None:
        # Mapped arrays are read-only, and numba would compile again for writable ones.
        for array in (*self.psi, *self.marks):
            array.flags.writeable = False

    @staticmethod
    def text_buffer(size: int) -> np.ndarray:
        """Zeros with room for `size` symbols, to fill and hand to `build`."""
        return np.zeros(size + 1 + PADDING, np.int32)

    @classmethod
    def build(cls, text: np.ndarray, size: int, alphabet: int, threads: int) -> "Suffixes":
        """Index `text[:size]`. The buffer is emptied, to make room."""
        samples, buckets = rank_successors(text[: size + 1 + PADDING], alphabet, threads)
        psi = compress_successors(text[: size + 1], buckets, threads)
        text.resize(0, refcheck=False)
        return cls(psi, samples.marks(size + 1))

    def match_lengths(self, symbols: np.ndarray, threads: int = 1) -> np.ndarray:
        """The length of the longest run that ends at each entry and occurs in the text."""
        closed = np.append(symbols, np.int32(0))

        def match(part: slice) -> np.ndarray:
            return _match_lengths(self.psi, closed[part.start : part.stop + 1])[:-1]

        # A larger part keeps more lanes busy. Each thread gets as many as the others.
        rounds = -(-len(closed) // (threads * _SYMBOLS_PER_TASK))
        size = max(-(-len(closed) // (threads * rounds)), _RUNS_PER_TASK)
        parts = slices_at(np.flatnonzero(closed == 0), size)
        threads = max(1, min(threads, len(parts)))
        return np.concatenate([closed[:0], *on_threads(match, parts, threads)])

    def ranges(
        self,
        symbols: np.ndarray,
        starts: np.ndarray,
        lengths: np.ndarray,
        matches: np.ndarray | None = None,
    ) -> Ranges:
        """The occurrences of each run.

        matches: `match_lengths(symbols)`, if known. A run that is sure to occur is then searched
        only until one occurrence is left.
        """
        floors = np.array(starts, np.int64)
        ends = floors + lengths - 1
        known = 0 if matches is None else matches[ends]
        occurs = (floors <= ends) & (ends - floors < known)
        found = _in_parts(
            lambda part: search.Searcher(self.psi, symbols).longest_matches(
                floors[part], ends[part], occurs[part]
            ),
            len(ends),
        )
        firsts, skipped = found[search.FIRST_RANK], found[search.START] - floors
        counts = np.where(occurs | (skipped == 0), found[search.STOP_RANK] - firsts, 0)
        return Ranges(firsts, counts, skipped)

    def count_windows(
        self, symbols: np.ndarray, starts: np.ndarray, n: int, matches: np.ndarray | None = None
    ) -> np.ndarray:
        """Count the n-grams at rising starts, without searching for each of those that overlap.

        If what a group of windows shares is as frequent as what they span, so is each of them.
        """
        starts, counts = np.asarray(starts, np.int64), np.zeros(len(starts), np.int64)
        firsts = np.flatnonzero(np.diff(starts // max(1, n * 3 // 4), prepend=-1))
        sizes = np.diff(firsts, append=len(starts))
        while len(firsts):
            left, right = starts[firsts], starts[firsts + sizes - 1]
            shared = self.ranges(symbols, right, n - (right - left), matches).counts
            unsure = (sizes > 1) & (shared > 0)
            spanned = self.ranges(symbols, left[unsure], n + (right - left)[unsure], matches).counts
            counts[spread(firsts, sizes)] = np.repeat(shared, sizes)
            unsure[unsure] = spanned != shared[unsure]
            firsts, sizes = firsts[unsure], sizes[unsure]
            firsts = np.concatenate([firsts, firsts + sizes // 2])
            sizes = np.concatenate([sizes // 2, sizes - sizes // 2])
        return counts

    def followers(
        self, symbols: np.ndarray, starts: np.ndarray, lengths: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(run numbers, symbols, counts) of what follows each run. An empty run is everywhere."""
        lengths = np.array(lengths, np.int64)
        firsts, counts, _ = self.ranges(symbols, starts - (lengths == 0), np.maximum(lengths, 1))
        firsts[lengths == 0], counts[lengths == 0] = 0, self.psi.buckets[-1]
        runs, following, counts = search.tally_followers(
            self.psi, firsts, firsts + counts, lengths
        ).T
        return runs, following, counts

    def earliest(self, ranges: Ranges, limit: int) -> tuple[np.ndarray, np.ndarray]:
        """(run numbers, positions) of the `limit` earliest occurrences of each run."""
        firsts, counts, skipped = ranges
        if not counts.any():  # as in most shards of a large index
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        distinct, which = np.unique(firsts << 32 | counts, return_inverse=True)
        firsts, counts = distinct >> 32, distinct & 0xFFFFFFFF
        is_long = counts >= (limit + 1) * MINIMUM_SPAN
        known = [np.zeros((2, 0), np.int64)]
        walked = [np.stack([np.flatnonzero(~is_long), firsts[~is_long], counts[~is_long]])]
        for number in np.flatnonzero(is_long).tolist():
            least, spans = self._promising(int(firsts[number]), int(counts[number]), limit)
            known.append(np.array([[number], [least]]))
            walked.append(np.array([(number, *span) for span in spans], np.int64).reshape(-1, 3).T)
        numbers, firsts, counts = np.concatenate(walked, axis=1)
        known.append(np.stack([np.repeat(numbers, counts), self.positions(spread(firsts, counts))]))
        numbers, positions = first_of_each(np.concatenate(known, axis=1), limit)
        offsets = offsets_of(np.bincount(numbers, minlength=len(distinct)))
        sizes = np.diff(offsets)[which]
        runs = np.repeat(np.arange(len(which)), sizes)
        return runs, positions[spread(offsets[which], sizes)] - skipped[runs]

    def evenly_spread(
        self, ranges: Ranges, limit: int | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(run numbers, positions) of up to `limit` occurrences, equally spaced in rank."""
        firsts, counts, skipped = ranges
        drawn = np.minimum(counts, limit)
        numbers = np.repeat(np.arange(len(firsts)), drawn)
        steps = 2 * spread(np.zeros_like(drawn), drawn) + 1
        ranks = firsts[numbers] + steps * counts[numbers] // (2 * drawn[numbers])
        pairs = np.sort(numbers << 32 | self.positions(ranks))
        return numbers, (pairs & 0xFFFFFFFF) - skipped[numbers]

    def _promising(self, first: int, count: int, limit: int) -> tuple[int, list[tuple[int, int]]]:
        """A long range's least stored minimum, and the (first, count) that may hold the rest."""
        start, stop = -(-first // MINIMUM_SPAN), (first + count) // MINIMUM_SPAN
        minima = self.marks.minima
        whole = start + np.argpartition(minima[start:stop], limit - 1)[:limit]
        spans = [(span * MINIMUM_SPAN, MINIMUM_SPAN) for span in whole.tolist() if limit > 1]
        for edge, end in ((first, start * MINIMUM_SPAN), (stop * MINIMUM_SPAN, first + count)):
            if edge < end and minima[edge // MINIMUM_SPAN] < minima[whole[-1]]:
                spans.append((edge, end - edge))
        return int(minima[whole].min()), spans

    def positions(self, ranks: np.ndarray) -> np.ndarray:
        def walk(part: slice) -> np.ndarray:
            chunk = np.array(ranks[part], np.int64)
            positions = np.empty_like(chunk)
            search.walk_to_marks(self.psi, self.marks, chunk, np.arange(len(chunk)), positions)
            return positions

        return _in_parts(walk, len(ranks))

    def first_symbols(self, ranks: np.ndarray) -> np.ndarray:
        symbols = ranks.astype(np.int32)
        search.to_symbols(self.psi.buckets, self._cell_symbols, symbols)
        return symbols

    @cached_property
    def _cell_symbols(self) -> np.ndarray:
        buckets, cell = self.psi.buckets, 1 << search.CELL_BITS
        edges = np.minimum(np.arange(0, int(buckets[-1]) + cell, cell), buckets[-1] - 1)
        return np.searchsorted(buckets, edges.astype(np.int32), "right").astype(np.int32) - 1

    def read(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The text's symbols in each range, end to end. All marks step forward together."""
        first_marks = starts // POSITION_STEP
        mark_counts = (starts + lengths - 1) // POSITION_STEP - first_marks + 1
        ranks = self.marks.ranks[spread(first_marks, mark_counts)]

        def walk(part: slice) -> np.ndarray:
            chunk = np.array(ranks[part], np.int64)
            steps = np.empty((len(chunk), POSITION_STEP), np.int32)
            search.trace_steps(self.psi, chunk, steps)
            return steps.ravel()

        wanted = offsets_of(mark_counts)[:-1] * POSITION_STEP + starts % POSITION_STEP
        return self.first_symbols(_in_parts(walk, len(ranks))[spread(wanted, lengths)])


def _in_parts(task: Callable[[slice], np.ndarray], size: int) -> np.ndarray:
    """Join the columns that a task gives for slices small enough to stay in the cache."""
    if size <= _RUNS_PER_TASK:
        return task(slice(size))
    parts = slices(size, _RUNS_PER_TASK)
    return np.concatenate(list(on_threads(task, parts, threads_for(len(parts)))), axis=-1)


def _match_lengths(psi: Psi, symbols: np.ndarray) -> np.ndarray:
    """Match lengths at every position, from one search for each maximal match.

    A search costs its match's length, so searching everywhere would be quadratic in a long copy.
    But where a search fails, it shows where the previous match ends, and all positions between the
    two ends share one start. And where the text loops, a position has the match of the one a period
    later.

    symbols: int32, with 0 where nothing may match, as at both ends.
    """
    searcher = search.Searcher(psi, symbols)
    nothing = np.arange(1, len(symbols) + 1, dtype=np.int32)
    starts, is_anchor = nothing.copy(), symbols == 0
    # A short text gets closer anchors, so that it needs fewer rounds.
    step = min(_ANCHOR_STEP, max(_LONG, len(symbols) // (2 * search.LANES)))
    ends = np.arange(step, len(symbols), step)
    starts[ends] = searcher.longest_matches(ends - _LONG, ends)[search.START]
    is_anchor[ends] = starts[ends] > ends - _LONG

    anchors = np.flatnonzero(is_anchor)
    stretches = np.zeros((len(anchors) - 1, 4), np.int64)
    stretches[:, _LEFT] = anchors[:-1]
    floors, ends = starts[anchors[:-1]].astype(np.int64), anchors[1:]
    borders = np.empty(len(symbols) + 1, np.int32)
    while len(ends):
        found = searcher.longest_matches(floors, ends)
        previous_ends = searcher.previous_ends(found, ends)
        left = _record(
            symbols, found[search.START], previous_ends, starts, stretches, floors, ends, borders
        )
        floors, ends = floors[:left], ends[:left]
    return nothing - starts


@lean_kernel
def _shortest_period(symbols: np.ndarray, start: int, stop: int, borders: np.ndarray) -> int:
    """By the failure function of Knuth, Morris and Pratt."""
    border = borders[0] = -1
    for at in range(start, stop):
        while border >= 0 and symbols[start + border] != symbols[at]:
            border = borders[border]
        border += 1
        borders[at - start + 1] = border
    return stop - start - border


@lean_kernel
def _record(
    symbols: np.ndarray,
    found: np.ndarray,
    previous_ends: np.ndarray,
    starts: np.ndarray,
    stretches: np.ndarray,
    floors: np.ndarray,
    ends: np.ndarray,
    borders: np.ndarray,
) -> int:
    """Fill in the starts that follow from each stretch's search, and set its next end.

    found: the start of the match at each of `ends`. Unfinished stretches move to the front of
    `stretches`, `floors` and `ends`, and their number is returned.
    """
    count = 0
    for number in range(len(ends)):
        left, period = stretches[number, _LEFT], stretches[number, _PERIOD]
        loop_start, loop_end = stretches[number, _LOOP_START], stretches[number, _LOOP_END]
        start, end = found[number], ends[number]
        previous = max(previous_ends[number], left) if start > floors[number] else left
        for position in range(previous + 1, end + 1):
            starts[position] = start
        if previous > left and end - start >= _LONG and (start <= loop_start or not period):
            loop_start, loop_end = start - 1, end
            period = _shortest_period(symbols, loop_start, end + 1, borders)
            if 2 * period > end + 1 - loop_start:
                period = 0
            while period and loop_start >= floors[number]:
                if symbols[loop_start - 1] != symbols[loop_start - 1 + period]:
                    break
                loop_start -= 1
        while period and left < previous <= loop_end - period:
            if starts[previous + period] - period <= loop_start:
                break
            starts[previous] = starts[previous + period] - period
            previous -= 1
        stretches[count, _LEFT], stretches[count, _PERIOD] = left, period
        stretches[count, _LOOP_START], stretches[count, _LOOP_END] = loop_start, loop_end
        floors[count], ends[count] = floors[number], previous
        if previous > left:
            count += 1
    return count
