"""Splitting a batch's copied text into boilerplate and spans of particular records."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from raven.arrays import Runs, covered_by, offsets_of, order_by, spread
from raven.measures.analysis import Batch
from raven.measures.evidence import is_word
from raven.text.tokens import BOUNDARY
from raven.text.worth import WORD

if TYPE_CHECKING:
    from raven.index.store import Store

WHOLE_RECORD = -1  # as a part
_SHORT_PART, _TIMES_A_MATCH = 300, 4
_SHORTEST_PARAGRAPH = 30  # tokens; a shorter line of a text file may be a wrapped one


def credit(corpus: "Store", batch: Batch, threads: int) -> None:
    """Adds to `batch.kept` "boilerplate", a mask of its entries, and "spans", a table."""
    from raven.index.boilerplate import attribute, eight_grams

    matches, size = batch.matches, len(batch.tokens.ids)
    ngrams = eight_grams(corpus, batch.tokens, batch.by_entry(matches.training))
    is_boilerplate, held, positions = attribute(corpus, batch.tokens, ngrams)
    boilerplate = batch.kept["boilerplate"] = covered_by(*ngrams.take(is_boilerplate), size)
    distinctive = (covered_by(*ngrams, size) & ~boilerplate)[batch.entries]
    worths = np.full(len(distinctive), WORD, np.uint8) if matches.worths is None else matches.worths
    batch.columns["distinctive_words"] = matches.sum(np.where(distinctive, worths, 0)) / WORD

    # What the prompt held did not have to come from training, and a repeat adds nothing.
    starts, stops = ngrams.take(held)
    is_new = batch.by_entry(matches.context)[stops - 1] < stops - starts
    starts, stops, positions = _joined(starts[is_new], stops[is_new], positions[is_new])
    has_distinctive = np.diff(offsets_of(~boilerplate)[[starts, stops]], axis=0)[0] > 0
    starts, lengths, positions = (v[has_distinctive] for v in (starts, stops - starts, positions))
    entries, credited = spread(starts, lengths), np.ones(lengths.sum(), bool)
    # Where a few words may reproduce a part, the last words of boilerplate must not pass for them.
    exact = _is_in_reach(batch, starts + lengths - 1, *_parts(corpus, positions)[:2])
    credited[spread(offsets_of(lengths)[:-1][exact], lengths[exact])] = _distinctive_in_record(
        corpus, positions[exact], lengths[exact]
    )
    credited &= ~boilerplate[entries]
    is_worded = is_word(batch.tokens.vocabulary).take(batch.tokens.ids)
    worths = np.where(is_worded, batch.by_entry(worths), 0)
    positions = spread(positions, lengths)[credited]
    holders = np.bincount(entries, minlength=size)
    batch.kept["spans"] = _spans(corpus, batch, entries[credited], positions, worths, holders)


def _joined(
    starts: np.ndarray, stops: np.ndarray, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From n-grams and their positions, the runs that overlap in sample and corpus alike."""
    order = order_by(positions - starts)
    starts, stops, positions = starts[order], stops[order], positions[order]
    opens = np.ones(len(starts), bool)
    opens[1:] = (np.diff(positions - starts) != 0) | (starts[1:] >= stops[:-1])
    return starts[opens], stops[np.roll(opens, -1)], positions[opens]


def _distinctive_in_record(corpus: "Store", starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Which tokens of some ranges of the corpus are distinctive, judged with the text around."""
    from raven.index.boilerplate import is_distinctive

    ranges, which = np.unique(starts + 1j * lengths, return_inverse=True)
    firsts, sizes = ranges.real.astype(np.int64), ranges.imag.astype(np.int64)
    found = is_distinctive(corpus, firsts, firsts + sizes, only_edges=True)
    return found[spread(offsets_of(sizes)[which], lengths)]


def _spans(
    corpus: "Store",
    batch: Batch,
    entries: np.ndarray,
    positions: np.ndarray,
    worths: np.ndarray,
    holders: np.ndarray,
) -> pa.Table:
    """From pairs of an entry and a position, the runs of them that lie in one line each."""
    opens = np.ones(len(entries), bool)
    opens[1:] = (np.diff(entries) != 1) | (np.diff(positions) != 1)
    runs = Runs(np.flatnonzero(opens), np.flatnonzero(np.roll(opens, -1)) + 1)
    runs = runs.take(corpus.lines(positions[runs.starts])[1] <= positions[runs.stops - 1])
    crossing = spread(runs.starts, runs.lengths)
    opens[crossing] |= corpus.lines(positions[crossing])[0] == positions[crossing]
    closes, positions = np.roll(opens, -1), positions[opens]
    firsts, lasts = (np.searchsorted(batch.entries, entries[edge]) for edge in (opens, closes))
    starts, stops = corpus.records(positions)
    part_starts, part_stops, is_record = _parts(corpus, positions)
    # Where a sample has the whole part, its own text says how much of that is distinctive.
    around = _match_around(batch, entries[closes])
    low, high = (entries[opens] + edge - positions for edge in (part_starts + 1, part_stops))
    is_whole = (batch.entries[around.starts] <= low) & (batch.entries[around.stops - 1] >= high - 1)
    is_whole &= holders[entries[closes]] == 1
    is_whole[is_whole] = ~has_lines(corpus, starts[is_whole], stops[is_whole])
    running, sizes = offsets_of(~batch.kept["boilerplate"]), np.full(len(positions), -1)
    sizes[is_whole] = running[high[is_whole]] - running[low[is_whole]]
    edges = np.append(np.flatnonzero(opens), len(entries)).astype(np.int32)
    columns = {
        "sample": batch.matches.sample[firsts],
        "start": batch.starts[firsts],
        "end": batch.ends[lasts],
        "record": corpus.record_hashes(positions),
        "offset": positions - starts,
        "worths": pa.ListArray.from_arrays(edges, worths[entries].astype(np.uint8)),
        "part": np.where(is_record, WHOLE_RECORD, part_starts - starts),
        "record_start": starts,
        "part_stop": part_stops,
        "part_size": sizes,
        "is_in_reach": _is_in_reach(batch, entries[closes], part_starts, part_stops),
    }
    return pa.table(columns).take(order_by(firsts))


def _parts(corpus: "Store", positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each position's part starts and stops, and whether the whole file stands in for it."""
    (starts, stops), (firsts, ends) = corpus.lines(positions), corpus.records(positions)
    is_scrap = stops - starts < _SHORTEST_PARAGRAPH
    is_scrap[is_scrap] = has_lines(corpus, firsts[is_scrap], ends[is_scrap])
    return np.where(is_scrap, firsts, starts), np.where(is_scrap, ends, stops), is_scrap


def _is_in_reach(
    batch: Batch, entries: np.ndarray, part_starts: np.ndarray, part_stops: np.ndarray
) -> np.ndarray:
    """Whether a part is short, or the match around an entry is a good share of it.

    A long part counts this way for the sake of forms, which are boilerplate with a few blanks.
    """
    reach = np.maximum(_SHORT_PART, _TIMES_A_MATCH * _match_around(batch, entries).lengths)
    return part_stops - part_starts <= reach


def _match_around(batch: Batch, entries: np.ndarray) -> Runs:
    matches = batch.matches.maximal
    return matches.take(np.searchsorted(batch.entries[matches.stops - 1], entries))


def has_lines(corpus: "Store", starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Which records are text files of several lines. A row's turns each open with a boundary."""
    seconds = corpus.lines(starts)[1]
    found = seconds < stops
    seconds, which = np.unique(seconds[found], return_inverse=True)
    found[found] = (corpus.read(seconds, seconds + 1).ids[1::2] != BOUNDARY)[which]
    return found
