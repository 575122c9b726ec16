"""Boilerplate: text that many records share, and that is therefore nobody's in particular.

An *8-gram* is the shortest run that is worth 8 words. It is boilerplate if 5 distinct records hold
it, or 5 distinct lines of one text file. Identical records, and identical lines, count once.

Everything here needs the abilities "counts", "text", "records" and "bulk".
"""

from typing import NamedTuple

import numpy as np

from raven.arrays import Runs, covered_by, offsets_of, order_by, slices_at, spread
from raven.index.hashing import first_alike, run_hashes
from raven.index.store import Store
from raven.text.tokens import BOUNDARY, Tokens

NGRAM = 8
HOLDERS = 5
_LONGEST_NGRAM = 32  # tokens, in the script whose characters are worth least
# A few occurrences settle most 8-grams, however frequent. The rest get more in each round.
_OCCURRENCES = (6, 32, 512, 8192, 131072)
_TOGETHER = 4
_VISITED_AT_ONCE = 1 << 20  # occurrences
_PLACES_A_RECORD = 16  # of a run that one record repeats
_LONGEST_LINE = 4096  # lines of one length that agree for this many tokens count as identical


class Attribution(NamedTuple):
    """Which n-grams are boilerplate, and where the corpus has each of the others."""

    is_boilerplate: np.ndarray
    ngrams: np.ndarray  # rising numbers of n-grams, one for each place
    positions: np.ndarray  # of identical records, in the earliest


def eight_grams(store: Store, tokens: Tokens, match_lengths: np.ndarray | None = None) -> Runs:
    """All 8-grams of some texts or, given each entry's match length, those in the corpus."""
    if match_lengths is None:
        entries = np.arange(len(tokens.ids))
        match_lengths = entries - np.maximum.accumulate(
            np.where(tokens.ids == BOUNDARY, entries, 0)
        )
    stops = 1 + np.flatnonzero(match_lengths >= NGRAM)
    ngrams = Runs(store.tokenizer.ruler(tokens).start_of(stops, NGRAM), stops)
    return ngrams.take(stops - ngrams.starts <= match_lengths[stops - 1])


def boilerplate_entries(store: Store, tokens: Tokens, ngrams: Runs | None = None) -> np.ndarray:
    """Which entries lie in a boilerplate 8-gram, of all that the texts have or of those given."""
    ngrams = eight_grams(store, tokens) if ngrams is None else ngrams
    return covered_by(*ngrams.take(is_boilerplate(store, tokens, ngrams)), len(tokens.ids))


def is_distinctive(
    store: Store, starts: np.ndarray, stops: np.ndarray, only_edges: bool = False
) -> np.ndarray:
    """For the positions of some ranges of the corpus, end to end: a token in no boilerplate?

    `only_edges` takes it as known that no 8-gram within a range is boilerplate.
    """
    for margin in (NGRAM - 1, _LONGEST_NGRAM):
        firsts = np.maximum(starts - margin, 0)
        text = store.read(firsts, stops + margin)
        if store.tokenizer.ruler(text).is_plain:
            break
    inner = text.bounds[:-1] + 1 + starts - firsts
    ngrams = eight_grams(store, text)
    owners = np.searchsorted(text.bounds, ngrams.starts, side="right") - 1
    low, high = inner[owners], (inner + stops - starts)[owners]
    matters = (ngrams.stops > low) & (ngrams.starts < high)
    if only_edges:
        matters &= (ngrams.starts < low) | (ngrams.stops > high)
    is_shared = boilerplate_entries(store, text, ngrams.take(matters))
    return (~is_shared & (text.ids != BOUNDARY))[spread(inner, stops - starts)]


def is_boilerplate(store: Store, tokens: Tokens, ngrams: Runs) -> np.ndarray:
    return _attribute(store, tokens, ngrams, fewest=HOLDERS).is_boilerplate


def attribute(store: Store, tokens: Tokens, ngrams: Runs) -> Attribution:
    return _attribute(store, tokens, ngrams, fewest=1)


def _attribute(store: Store, tokens: Tokens, ngrams: Runs, fewest: int) -> Attribution:
    """N-grams that occur fewer than `fewest` times are not located."""
    if not len(ngrams.starts):
        return Attribution(np.zeros(0, bool), ngrams.starts, ngrams.starts)
    alike = first_alike(run_hashes(tokens, *ngrams))
    is_first = alike == np.arange(len(alike))
    distinct, numbers = ngrams.take(is_first), (np.cumsum(is_first) - 1)[alike]
    counts = store.count(tokens, distinct.starts, distinct.stops - distinct.starts)

    firsts, sizes = _chains(store, tokens, distinct, counts, fewest)
    chains = Runs(distinct.starts[firsts], distinct.stops[firsts + sizes - 1])
    verdicts, found = np.zeros(len(counts), bool), [np.zeros((2, 0), np.int64)]
    is_settled = _widespread_together(store, tokens, chains, counts[firsts])
    verdicts[spread(firsts[is_settled], sizes[is_settled])] = True
    unsettled = np.flatnonzero(~is_settled)
    for limit in _OCCURRENCES:
        if not len(unsettled):
            break
        visits = offsets_of(np.minimum(counts[firsts[unsettled]], limit))
        left = [unsettled[:0]]
        for part in slices_at(visits, _VISITED_AT_ONCE):
            some = unsettled[slice(*np.searchsorted(visits, [part.start, part.stop]))]
            places = _places(store, tokens, chains.take(some), counts[firsts[some]], limit)
            members = spread(firsts[some], sizes[some])
            chain = np.repeat(np.arange(len(some)), sizes[some])
            shifts = distinct.starts[members] - chains.starts[some][chain]
            verdicts[members] = places.is_widespread[chain] | _in_many_lines(
                store, places, chain, shifts
            )
            is_open = np.bincount(chain, ~verdicts[members], len(some)) > 0
            is_open &= ~places.is_complete & (limit != _OCCURRENCES[-1])
            left.append(some[is_open])

            held = ~verdicts[members] & ~is_open[chain]
            early = places.rank_in_record < _PLACES_A_RECORD
            which, rows = _joined(chain[held], places.runs[early])
            positions = places.positions[early][rows] + shifts[held][which]
            found.append(np.stack([members[held][which], positions]))
        unsettled = np.concatenate(left)

    owners, positions = np.concatenate(found, axis=1)
    order = order_by(owners)
    which, rows = _joined(numbers, owners[order])
    return Attribution(verdicts[numbers], which, positions[order][rows])


def _chains(
    store: Store, tokens: Tokens, ngrams: Runs, counts: np.ndarray, fewest: int
) -> tuple[np.ndarray, np.ndarray]:
    """(first, size) of series of n-grams that only ever occur together, to be located as one."""
    opens = np.ones(len(counts), bool)
    opens[1:] = (counts[1:] != counts[:-1]) | (ngrams.starts[1:] >= ngrams.stops[:-1])
    firsts = np.flatnonzero(opens)
    pending = np.stack([firsts, np.diff(firsts, append=len(counts))])[:, counts[firsts] >= fewest]
    done = [pending[:, :0]]
    while pending.shape[1]:
        firsts, sizes = pending
        breaks = sizes > 1
        starts, stops = ngrams.starts[firsts[breaks]], ngrams.stops[(firsts + sizes - 1)[breaks]]
        breaks[breaks] = store.count(tokens, starts, stops - starts) != counts[firsts[breaks]]
        done.append(pending[:, ~breaks])
        firsts, sizes = pending[:, breaks]
        pending = np.hstack([[firsts, sizes // 2], [firsts + sizes // 2, sizes - sizes // 2]])
    firsts, sizes = np.concatenate(done, axis=1)
    order = np.argsort(firsts)
    return firsts[order], sizes[order]


def _widespread_together(
    store: Store, tokens: Tokens, runs: Runs, counts: np.ndarray
) -> np.ndarray:
    """A shortcut: if enough records hold what a few overlapping runs span, they hold each."""
    follows = np.append(False, runs.starts[1:] < runs.stops[:-1])[: len(counts)]
    is_common = counts >= HOLDERS
    opens = ~(follows & is_common & np.roll(is_common, 1))
    opens[::_TOGETHER] = True
    firsts = np.flatnonzero(opens)
    sizes = np.diff(firsts, append=len(counts))
    spans = Runs(runs.starts[firsts], runs.stops[firsts + sizes - 1])
    some = np.flatnonzero(sizes > 1)
    some = some[
        store.count(tokens, spans.starts[some], (spans.stops - spans.starts)[some]) >= HOLDERS
    ]
    starts, stops = spans.take(some)
    numbers, positions = store.occurrences(tokens, starts, stops - starts, _OCCURRENCES[0])
    holders = _distinct_values(some[numbers], store.record_hashes(positions), len(firsts))
    return np.repeat(holders >= HOLDERS, sizes)


class _Places(NamedTuple):
    """Where some runs occur, with identical records as one."""

    # For each run:
    is_widespread: np.ndarray  # in enough records to be boilerplate; it then has no places
    is_complete: np.ndarray  # the places and their copies make up all its occurrences
    # For each place, in order:
    runs: np.ndarray
    positions: np.ndarray
    rank_in_record: np.ndarray  # how many places of its run and record come before it


def _places(store: Store, tokens: Tokens, runs: Runs, counts: np.ndarray, limit: int) -> _Places:
    numbers, positions = store.occurrences(tokens, runs.starts, runs.stops - runs.starts, limit)
    hashes = store.record_hashes(positions)
    is_widespread = _distinct_values(numbers, hashes, len(counts)) >= HOLDERS
    kept = ~is_widespread[numbers]
    numbers, positions = numbers[kept], positions[kept]
    copies, earliest = store.copies(hashes[kept])
    positions += earliest - store.records(positions)[0]
    order = _distinct_rows(numbers, positions)
    numbers, positions, earliest = numbers[order], positions[order], earliest[order]
    is_complete = (counts <= limit) | (np.bincount(numbers, copies[order], len(counts)) >= counts)
    rows = np.arange(len(numbers))
    opens = (np.diff(numbers, prepend=-1) != 0) | (np.diff(earliest, prepend=-1) != 0)
    ranks = rows - np.maximum.accumulate(np.where(opens, rows, 0))
    return _Places(is_widespread, is_complete, numbers, positions, ranks)


def _in_many_lines(
    store: Store, places: _Places, runs: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """For n-grams that start `shifts` into `runs`, whether enough lines of one file hold them."""
    holder = np.cumsum(places.rank_in_record == 0) - 1  # numbers each pair of run and record
    repeats = np.bincount(holder)[holder] >= HOLDERS
    if repeats.any():  # most such records are rows, with a single line
        line_starts, line_stops = store.lines(places.positions[repeats])
        repeats[repeats] = line_stops - line_starts < np.diff(store.records(line_starts), axis=0)[0]
    verdicts = np.zeros(len(runs), bool)
    if not repeats.any():
        return verdicts
    which, rows = _joined(runs, places.runs[repeats])
    starts, stops = store.lines(places.positions[repeats][rows] + shifts[which])
    starts, firsts, line = np.unique(starts, return_index=True, return_inverse=True)
    lengths = stops[firsts] - starts
    text = store.read(starts, starts + np.minimum(lengths, _LONGEST_LINE))
    # A file's first line has the boundary that opens the file.
    opens_file = text.ids[text.bounds[:-1] + 1] == BOUNDARY
    hashes = run_hashes(text, text.bounds[:-1] + 1 + opens_file, text.bounds[1:])
    hashes += lengths - opens_file
    # The turns of a row all have its line number, and so count as one.
    line_numbers = store.sources(starts)["line"].to_numpy()
    opens = (np.diff(which, prepend=-1) != 0) | (np.diff(holder[repeats][rows], prepend=-1) != 0)
    pairs, size = np.cumsum(opens) - 1, int(opens.sum())
    lines = np.minimum(*(_distinct_values(pairs, v[line], size) for v in (hashes, line_numbers)))
    verdicts[which[opens][lines >= HOLDERS]] = True
    return verdicts


def _distinct_rows(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The numbers of one row for each distinct pair, sorted by key and value."""
    order = order_by(keys, values)
    is_new = np.ones(len(order), bool)
    is_new[1:] = (np.diff(keys[order]) != 0) | (np.diff(values[order]) != 0)
    return order[is_new]


def _distinct_values(keys: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """How many distinct values each key below `size` has."""
    return np.bincount(keys[_distinct_rows(keys, values)], minlength=size)


def _joined(keys: np.ndarray, sorted_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of all pairs of rows whose keys are equal."""
    sizes = np.bincount(sorted_keys, minlength=keys.max(initial=0) + 1)
    return np.repeat(np.arange(len(keys)), sizes[keys]), spread(
        offsets_of(sizes)[keys], sizes[keys]
    )
