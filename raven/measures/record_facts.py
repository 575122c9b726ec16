"""What the corpus says about the records that samples drew on: their sizes, and their text."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from raven.arrays import offsets_of, slices
from raven.measures.crediting import has_lines
from raven.measures.reproduction import Stretches

if TYPE_CHECKING:
    from raven.index.store import Store

_READ_AT_ONCE = 1 << 20  # tokens
_MOST_TURNS = 1000  # the boundaries of later ones count as tokens
QUOTED_WHOLE = 400  # tokens
_PASSAGES, _MARKS, _CONTEXT = 3, 24, 24  # of a longer record


def record_lengths(corpus: "Store", starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The tokens of each record, which are its entries but for the boundary before each turn."""
    lengths = stops - starts - 1
    rows = np.flatnonzero(~has_lines(corpus, starts, stops))
    turns = starts[rows]
    for _ in range(_MOST_TURNS):
        turns = corpus.lines(turns)[1]
        rows, turns = rows[turns < stops[rows]], turns[turns < stops[rows]]
        if not len(rows):
            break
        lengths[rows] -= 1
    return lengths


def count_distinctive(
    corpus: "Store", starts: np.ndarray, stops: np.ndarray, enough: np.ndarray
) -> np.ndarray:
    """The distinctive tokens in each range of positions. Counting stops once above `enough`."""
    from raven.index.boilerplate import is_distinctive

    counts, reached, growth = np.zeros(len(starts), np.int64), starts.copy(), 1
    while len(left := np.flatnonzero((reached < stops) & (counts <= enough))):
        steps = np.minimum((enough - counts + 4) * growth, stops - reached)[left]
        steps = np.minimum(steps, _READ_AT_ONCE)
        for part in slices(len(left), max(1, _READ_AT_ONCE * len(left) // int(steps.sum()))):
            some, sizes = left[part], steps[part]
            found = is_distinctive(corpus, reached[some], reached[some] + sizes)
            counts[some] += np.diff(offsets_of(found)[offsets_of(sizes)])
        reached[left] += steps
        growth = min(4 * growth, _READ_AT_ONCE)
    return counts


def record_excerpts(
    corpus: "Store", stretches: Stretches, rows: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> list[list[dict[str, Any]] | None]:
    """For some rows, the whole record or its largest passages, with what came out marked."""
    from raven.index.quotations import quote

    by_width = defaultdict(list)
    for row in rows.tolist():
        here = slice(*np.searchsorted(stretches.rows, [row, row + 1]))
        marks = starts[row] + np.column_stack([stretches.starts[here], stretches.stops[here]])
        for cuts in _windows(marks, stretches.passages[here], starts[row], stops[row]):
            by_width[len(cuts)].append((row, cuts))
    quoted = [
        (row, cuts[1], quotation.pieces)
        for windows in by_width.values()
        for (row, cuts), quotation in zip(
            windows, quote(corpus, np.array([cuts for _, cuts in windows])), strict=True
        )
    ]
    quoted.sort(key=lambda window: window[:2])
    lines = corpus.sources(np.array([position for _, position, _ in quoted], np.int64))["line"]
    found = defaultdict(list)
    for (row, _, pieces), line in zip(quoted, lines.to_pylist(), strict=True):
        marks = np.cumsum(list(map(len, pieces)))[:-1].reshape(-1, 2).tolist()
        found[row].append({"line": line, "text": "".join(pieces), "marks": marks})
    return [found.get(row) for row in range(len(starts))]


def _windows(marks: np.ndarray, passages: np.ndarray, start: int, stop: int) -> list[list[int]]:
    """Cuts for `quote`. Marks that touch become one."""
    opens = np.append(True, marks[1:, 0] > marks[:-1, 1])
    marks, passages = (
        np.column_stack([marks[opens, 0], marks[np.roll(opens, -1), 1]]),
        passages[opens],
    )
    if stop - start <= QUOTED_WHOLE:
        return [[start, *marks.ravel().tolist(), stop]]
    passages = passages - passages[0]
    sizes = np.bincount(passages, marks[:, 1] - marks[:, 0])
    windows = []
    for passage in np.argsort(-sizes, kind="stable")[: min(_PASSAGES, np.count_nonzero(sizes))]:
        inner = marks[passages == passage][:_MARKS]
        last = inner[0, 0] + QUOTED_WHOLE
        cuts = np.minimum(inner[inner[:, 0] < last], last).ravel().tolist()
        end = cuts[-1] if cuts[-1] == last else min(cuts[-1] + _CONTEXT, stop)
        windows.append([max(cuts[0] - _CONTEXT, start), *cuts, end])
    return windows
