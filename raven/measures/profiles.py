"""Histograms over the tokens of each group: match lengths, and scores by position."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np

from raven.arrays import spread
from raven.measures.analysis import Analysis, Batch, Run
from raven.measures.definition import SOURCES, Group

POSITION_TRUNCATION = 10
POSITION_BIN = 100
# Every length up to 32, then 20 steps for each power of ten.
_EDGES = np.append(np.arange(33), np.round(10 ** (np.arange(31, 188) / 20))).astype(np.int64)


class GroupCounter:
    """A counter for each group, which can be read for several groups together."""

    def __init__(self) -> None:
        self._counters: defaultdict[int, Counter[int]] = defaultdict(Counter)

    def add(self, groups: np.ndarray, keys: np.ndarray, amounts: np.ndarray) -> None:
        # Neighbouring tokens nearly always share both, so Python sees few rows.
        firsts = np.flatnonzero(np.diff(groups, prepend=-1) | np.diff(keys, prepend=-1))
        sums = np.add.reduceat(amounts, firsts, dtype=np.int64)
        for group, key, amount in np.column_stack([groups[firsts], keys[firsts], sums]).tolist():
            self._counters[group][key] += amount

    def of(self, groups: Sequence[int]) -> Counter[int]:
        merged = Counter[int]()
        for group in groups:
            merged.update(self._counters[group])
        return merged


class Profiles(Analysis):
    """Adds those histograms to each group, and compares novelty across subgroups."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        # By group, and by source or "room".
        self._lengths: dict[tuple[int, str], np.ndarray] = defaultdict(
            lambda: np.zeros(len(_EDGES), np.int64)
        )
        self._position_tokens, self._position_scores = GroupCounter(), GroupCounter()

    def gather(self, batch: Batch) -> None:
        matches = batch.matches
        present, numbered = np.unique(batch.groups, return_inverse=True)
        first_cells = np.repeat(numbered * len(_EDGES), matches.lengths)
        bins = np.searchsorted(_EDGES, np.arange(matches.lengths.max() + 1), side="right") - 1
        for key in (*SOURCES, "room"):
            cells = np.bincount(
                first_cells + bins.take(matches.of(key)), None, present.size * len(_EDGES)
            )
            for group, row in zip(present.tolist(), cells.reshape(present.size, -1), strict=True):
                self._lengths[group, key] += row
        sizes = -(-matches.lengths // POSITION_BIN)
        groups, positions = batch.groups.repeat(sizes), spread(np.zeros_like(sizes), sizes)
        firsts = matches.bounds[:-1].repeat(sizes) + POSITION_BIN * positions
        scores = np.minimum(matches.training + 1, POSITION_TRUNCATION)
        self._position_tokens.add(groups, positions, np.diff(firsts, append=len(scores)))
        self._position_scores.add(groups, positions, np.add.reduceat(scores, firsts))

    def describe(self, group: Group, members: Sequence[int]) -> None:
        histograms = {
            key: np.trim_zeros(np.sum([self._lengths[k, key] for k in members], axis=0), "b")
            for key in (*SOURCES, "room")
        }
        reaching = {key: np.cumsum(row[::-1])[::-1].tolist() for key, row in histograms.items()}
        edges, known = _EDGES.tolist(), self.run.corpus.max_n or np.inf
        group["tail"], group["match_lengths"] = {}, {}
        for source in SOURCES:
            limit = np.inf if source == "context" else known
            points = zip(edges, reaching["room"], reaching[source], strict=False)
            group["tail"][source] = [
                {"n": n, "total": total, "duplicated": duplicated}
                for n, total, duplicated in points
                if 0 < n <= limit
            ]
            bins = zip(pairwise(edges), histograms[source].tolist(), strict=False)
            group["match_lengths"][source] = [
                {"start": start, "stop": stop, "tokens": tokens}
                for (start, stop), tokens in bins
                if stop <= limit
            ]
        scores, width = self._position_scores.of(members), POSITION_BIN
        intervals = {row["start"] // width: row["ci"] for row in group["by_position"]}
        group["by_position"] = [
            {"start": k * width, "stop": (k + 1) * width, "tokens": n, "mean": scores[k] / n}
            | {"ci": intervals.get(k)}
            for k, n in sorted(self._position_tokens.of(members).items())
            if known >= POSITION_TRUNCATION - 1
        ]

    def conclude(self, summary: Any) -> None:
        groups = {group["name"]: group for group in summary["groups"]}
        for breakdown in summary["breakdowns"]:
            whole, parts = breakdown["pooled"], [groups[name] for name in breakdown["subgroups"]]
            breakdown["ngrams"] = {source: _across(whole, parts, source) for source in SOURCES}


def _across(whole: Group, parts: list[Group], source: str) -> list[dict[str, Any]]:
    """Novelty across subgroups, for each n. The macro average weighs them all alike."""
    novelties: dict[int, dict[str, float]] = defaultdict(dict)
    for part in parts:
        for row in part["ngrams"][source]:
            if row["novelty"] is not None:
                novelties[row["n"]][part["name"]] = row["novelty"]
    rows = []
    for row in whole["ngrams"][source]:
        known = novelties[row["n"]]
        rows.append(
            {
                "n": row["n"],
                "pooled": row["novelty"],
                "macro_average": fmean(known.values()) if known else None,
                "least_novel": min(known.values(), default=None),
                "least_novel_group": min(known, key=known.__getitem__, default=None),
            }
        )
    return rows
