"""When some samples together reproduce a record.

They do if they hold half the distinctive text of one of its *parts*, which are its turns, fields
or paragraphs, or else one long passage of it. Either way the text lies close together, so stock
phrases that are scattered over a long record never add up to it.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from raven.arrays import offsets_of, order_by
from raven.text.worth import WORD

# Punctuation counts for nothing in these two.
FEWEST_WORDS = 8  # of a part
PASSAGE_WORDS = 50
_GAP = 16  # tokens that a passage may skip


class Stretches(NamedTuple):
    """Tokens of records that came out, in order and without overlaps."""

    rows: np.ndarray  # of `Drawn`
    starts: np.ndarray  # offsets in the record
    stops: np.ndarray
    passages: np.ndarray  # the number of the passage that each belongs to


class Drawn(NamedTuple):
    """A row for each owner of spans and each record that it drew on, sorted by both."""

    owners: np.ndarray
    main_span: np.ndarray  # the number of the first span of the largest passage
    tokens: np.ndarray
    words: np.ndarray
    samples: np.ndarray
    passages: np.ndarray  # that are long enough, or in a part of which enough came out
    stretches: Stretches

    @property
    def is_reproduced(self) -> np.ndarray:
        return self.passages > 0


def drawn_records(spans: pa.Table, owners: np.ndarray) -> Drawn:
    """From rows of record_spans.parquet, and a number for the set of samples that each is of."""
    record, offset = spans["record"].to_numpy(), spans["offset"].to_numpy()
    worths = spans["worths"].combine_chunks()
    edges, worth = offsets_of(worths.value_lengths().to_numpy()), worths.flatten().to_numpy()
    order = order_by(owners, record, offset)
    opens = _changes(owners[order]) | _changes(record[order])
    rows, size = np.cumsum(opens) - 1, int(opens.sum())
    samples = np.bincount(rows[_firsts(rows, spans["sample"].to_numpy()[order])], minlength=size)
    row_owners = owners[order][opens]

    # With each row's offsets beyond those of the row before, one running maximum serves all.
    starts, stops = offset[order], (offset + np.diff(edges))[order]
    shift = rows * (stops.max(initial=0) + 2 * _GAP)
    reached = np.append(-2 * _GAP, np.maximum.accumulate(stops + shift))[:-1] - shift
    adds = stops > reached
    order, rows, stops = order[adds], rows[adds], stops[adds]
    passages = np.cumsum((starts - reached > _GAP)[adds]) - 1
    starts = np.maximum(starts, reached)[adds]
    running, ends = offsets_of(worth), edges[1:][order]
    tokens = stops - starts
    words = running[ends] - running[ends - tokens]

    is_enough = np.bincount(passages, words)[passages] >= PASSAGE_WORDS * WORD
    parts = spans["part"].to_numpy()[order]
    by_part = order_by(rows, parts)
    part = np.empty_like(by_part)
    part[by_part] = np.cumsum(_changes(rows[by_part]) | _changes(parts[by_part])) - 1
    part_sizes = spans["part_distinctive"].fill_null(np.iinfo(np.int32).max).to_numpy()[order]
    is_half = 2 * np.bincount(part, tokens)[part] >= part_sizes
    is_enough |= is_half & (np.bincount(part, words)[part] >= FEWEST_WORDS * WORD)
    firsts = np.flatnonzero(is_enough)[_changes(passages[is_enough])]
    # A passage that a record repeats opens with the same stretch of a sample each time.
    sample, start = (spans[name].to_numpy()[order[firsts]] for name in ("sample", "start"))
    reproduced = rows[firsts][_firsts(rows[firsts], sample << 32 | start)]

    largest_first = order_by(rows, ~is_enough, -np.bincount(passages, tokens)[passages])
    return Drawn(
        row_owners,
        order[largest_first[_changes(rows[largest_first])]],
        np.bincount(rows, tokens, size).astype(np.int64),
        np.bincount(rows, words, size) / WORD,
        samples,
        np.bincount(reproduced, minlength=size),
        Stretches(rows, starts, stops, passages),
    )


def _changes(values: np.ndarray) -> np.ndarray:
    """Which values differ from the one before. The first does."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]


def _firsts(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The number of one row for each distinct pair."""
    order = order_by(keys, values)
    return order[_changes(keys[order]) | _changes(values[order])]
