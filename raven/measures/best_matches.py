"""Each group's longest and strongest matches, as the summary quotes them: with secrets masked."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from raven.arrays import Runs, best_of_each
from raven.measures.analysis import Analysis, Batch, Run
from raven.measures.canaries import Canaries
from raven.measures.definition import Group
from raven.measures.sources import evidence_of, match_table
from raven.secrets import cut_off, dotted, masked, secret_spans

if TYPE_CHECKING:
    from raven.index.store import Store

BEST_FEW = 5
# A quotation may cut through a secret, which only the text around it shows.
_MARGIN_CHARACTERS, _MARGIN_TOKENS = 500, 80
_SOURCE_PIECES = ("source_before", "source_text", "source_after")


class BestMatches(Analysis):
    """A part of `Supercopies`."""

    needs = ("counts", "text")
    keys = ("longest_matches", "strongest_matches")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        # By the column that ranks them, and then by group.
        self._best: dict[str, dict[int, list]] = defaultdict(lambda: defaultdict(list))

    @staticmethod
    def examine(corpus: "Store", batch: Batch, threads: int) -> None:
        if not corpus.lacks(*BestMatches.needs):
            runs = _candidates(batch)
            batch.kept |= {"candidates": runs, "evidence": evidence_of(corpus, batch, runs)}

    def gather(self, batch: Batch) -> None:
        if not self.applies(self.run):
            return
        runs, corpus = batch.kept["candidates"], self.run.corpus
        groups = batch.groups[batch.matches.sample[runs.starts]]
        for key, merit in (("length", runs.lengths), ("evidence", batch.kept["evidence"])):
            # Only a match that beats the last of a group's list can join it.
            lists = self._best[key]
            to_beat = np.full(batch.groups.max() + 1, -1.0)
            for group in np.unique(groups).tolist():
                if len(lists[group]) == BEST_FEW:
                    to_beat[group] = lists[group][-1][key]
            better = np.flatnonzero(merit > to_beat[groups])
            chosen = better[best_of_each(merit[better], groups[better], BEST_FEW)]
            rows = _masked_matches(corpus, batch, runs.take(chosen), self.run.canaries)
            for group, row in zip(groups[chosen].tolist(), rows, strict=True):
                lists[group] = _best_few([*lists[group], row], key)

    def describe(self, group: Group, members: Sequence[int]) -> None:
        if self.applies(self.run):
            for name, key in zip(self.keys, ("length", "evidence"), strict=True):
                group[name] = _best_few([row for k in members for row in self._best[key][k]], key)


def _candidates(batch: Batch) -> Runs:
    """The matches that may be among a group's best: the copies, or else a sample's longest few."""
    runs, width = batch.matches.unrepeated, batch.settings["copy_length"] + 1
    samples = batch.matches.sample[runs.starts]
    cells = samples * width + np.minimum(runs.lengths, width - 1)
    histogram = np.bincount(cells, minlength=len(batch.samples) * width).reshape(-1, width)
    reaching = np.cumsum(histogram[:, :0:-1], axis=1)  # how many have each length or more
    shortest = np.count_nonzero(reaching >= BEST_FEW, axis=1)
    return runs.take(runs.lengths >= shortest[samples])


def _best_few(rows: list[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    return sorted(rows, key=lambda row: (-row[key], row["sample"], row["start"]))[:BEST_FEW]


def _masked_matches(
    corpus: "Store", batch: Batch, runs: Runs, canaries: Canaries | None
) -> list[dict[str, Any]]:
    """Rows of matches.parquet, without `group`."""
    from raven.index.quotations import excerpts

    rows = batch.keyed(match_table(corpus, batch, runs)).drop_columns("group").to_pylist()
    if not rows:
        return rows
    positions = corpus.locate(batch.tokens, batch.entries[runs.starts], runs.lengths)[1]
    sources = excerpts(corpus, positions, positions + runs.lengths, _MARGIN_TOKENS)
    firsts = [max(row["start"] - _MARGIN_CHARACTERS, 0) for row in rows]
    samples = batch.matches.sample[runs.starts].tolist()
    texts = [
        batch.samples[sample].text[first : row["end"] + _MARGIN_CHARACTERS]
        for row, sample, first in zip(rows, samples, firsts, strict=True)
    ]
    texts += ["".join(source.pieces) for source in sources]
    respaced = [False] * len(rows) + [source.respaced for source in sources]
    texts = _masked(texts, respaced, canaries)
    for number, (row, first) in enumerate(zip(rows, firsts, strict=True)):
        row["text"] = texts[number][row["start"] - first : row["end"] - first]
        for name in ("id", "source_id"):
            row[name] = row[name] and masked(row[name])
        if row["source_text"] is not None:
            source = texts[len(rows) + number]
            start = max(len(sources[number].pieces[0]) - len(row["source_before"]), 0)
            for name in _SOURCE_PIECES:
                row[name], start = source[start : start + len(row[name])], start + len(row[name])
    return rows


def _masked(texts: list[str], respaced: list[bool], canaries: Canaries | None) -> list[str]:
    spans = secret_spans(texts, respaced)
    for number, fragments in enumerate(canaries.fragments(texts) if canaries else ()):
        spans[number] += fragments
    return [dotted(text, some + cut_off(text)) for text, some in zip(texts, spans, strict=True)]
