"""Long copies: supercopies, and samples that are copied whole."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from raven.arrays import Runs, best_of_each, order_by
from raven.measures.analysis import (
    KEYS,
    Analysis,
    Batch,
    Run,
    ScoredSamples,
    rows_of_each,
    table_of,
)
from raven.measures.best_matches import BestMatches
from raven.measures.copy_counts import described, random_counts, supercopy_counts
from raven.measures.definition import Group, Measure, Place, Ratio, count_measure
from raven.measures.matches import MatchLengths
from raven.measures.profiles import GroupCounter
from raven.measures.sources import (
    FEWEST_EXCERPTS,
    SOURCE,
    SPAN,
    match_table,
    span_columns,
)
from raven.wording import counted

if TYPE_CHECKING:
    from raven.index.store import Store

SUPERCOPY_LENGTH = 100
WHOLE_COPY_LENGTH = 10
# A sample's share of matches.parquet: a few matches, and another for every so many tokens.
_FEWEST_MATCHES = 3
_TOKENS_A_MATCH = 100

# One step of a near copy away from its source.
EDIT = pa.struct(
    [
        ("kind", pa.string()),  # substitution, insertion, deletion or case
        ("start", pa.int32()),  # the sample's text[start:end], which is empty for a deletion
        ("end", pa.int32()),
        ("source", pa.string()),  # what the source has there, which is empty for an insertion
    ]
)
# A phrase that a reworded passage shares: the sample's text[start:end], and a part of source_text.
PHRASE = pa.struct([(name, pa.int32()) for name in ("start", "end", "source_start", "source_end")])
# Supercopies, and the passages that `measures.reuse` adds.
PASSAGES = pa.schema(
    [
        *KEYS,
        ("kind", pa.string()),  # exact, near or reworded
        ("supercopy", pa.bool_()),
        *SPAN,
        ("longest_match", pa.int32()),
        ("max_count", pa.int64()),
        ("similarity", pa.float64()),
        *SOURCE,
        ("edits", pa.list_(EDIT)),
        ("phrases", pa.list_(PHRASE)),
    ]
)


def supercopies(matches: MatchLengths, length: int) -> tuple[Runs, Runs]:
    """The passages that overlapping matches of at least `length` form, and each one's longest."""
    long = matches.maximal.take(matches.maximal_words >= length)
    # A sketch's approximate matches may start before the previous one does.
    starts = np.minimum.accumulate(long.starts[::-1])[::-1]
    opens = starts >= np.append(0, long.stops[:-1])
    closes = np.roll(opens, -1)
    longest_first = order_by(np.cumsum(opens), -long.lengths)
    return Runs(starts[opens], long.stops[closes]), long.take(longest_first[opens])


class Supercopies(Analysis):
    """Writes passages.parquet and matches.parquet, and counts what was copied in the corpus."""

    keys = BestMatches.keys

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._counts = GroupCounter()
        self._best = BestMatches(run)

    @staticmethod
    def examine(corpus: "Store", batch: Batch, threads: int) -> None:
        matches, length = batch.matches, batch.settings["supercopy_length"]
        counts = batch.kept["counts"] = supercopy_counts(corpus, batch)
        passages, longest = supercopies(matches, length)
        stops = np.union1d(_listed_matches(corpus, batch).stops, longest.stops)
        rows = match_table(corpus, batch, Runs(stops - matches.training[stops - 1], stops))
        columns = span_columns(batch, passages) | {"kind": ["exact"] * len(passages.starts)}
        columns["supercopy"] = np.ones(len(passages.starts), bool)
        if len(rows):
            sources = rows.take(np.searchsorted(stops, longest.stops))
            columns |= {name: sources[name] for name in SOURCE.names}
            columns |= {
                "longest_match": longest.lengths,
                "max_count": _maxima(counts, passages),
                "similarity": np.ones(len(passages.starts)),
            }
        batch.tables["passages"] = table_of(PASSAGES, columns, len(passages.starts))
        batch.tables["matches"] = rows
        batch.tallies["supercopies.tokens"] = matches.tokens_in(passages)
        batch.tallies["supercopies.samples"] = has_supercopy(batch).counted
        BestMatches.examine(corpus, batch, threads)

    def gather(self, batch: Batch) -> None:
        counts = batch.kept["counts"]
        copied = np.flatnonzero(counts)
        groups = batch.groups[batch.matches.sample[copied]]
        self._counts.add(groups, counts[copied], np.ones_like(copied))
        self._best.gather(batch)

    def describe(self, group: Group, members: Sequence[int]) -> None:
        corpus = self.run.corpus
        counts = described(self._counts.of(members))
        group["supercopies"]["counts"] = None if corpus.lacks("counts") else counts
        self._best.describe(group, members)

    def conclude(self, summary: Any) -> None:
        corpus, settings, groups = self.run.corpus, self.run.settings, summary["groups"]
        length = settings["supercopy_length"]
        summary["random_counts"] = None
        found = any(group["supercopies"]["passages"] for group in groups)
        if found and not corpus.lacks("counts", "text", "bulk"):
            size = round(length * settings["tokens_per_word"])
            summary["random_counts"] = described(random_counts(corpus, size))
        elif found and not corpus.max_n:
            reason = corpus.lacks("bulk")
            summary["notes"].append(f"Random passages were not counted for comparison: {reason}")
        if short := sum(group["supercopies"]["too_short"] for group in groups):
            samples = counted(sum(group["samples"] for group in groups), "sample")
            summary["notes"].append(
                f"Too short to supercopy (under {length:,} {settings['length_unit']}): "
                f"{short:,} of {samples}."
            )
        if corpus.max_n:
            summary["notes"].append(
                f"A sketch knows no sources, no counts and no match lengths above {corpus.max_n}; "
                "its supercopies are approximate."
            )

    def signature(self) -> dict[str, str]:
        length = self.run.settings["supercopy_length"]
        return {} if length == SUPERCOPY_LENGTH else {"supercopy": str(length)}


def _listed_matches(corpus: "Store", batch: Batch) -> Runs:
    """Each sample's longest matches, as many as its length earns, in the text's order."""
    matches, settings = batch.matches, batch.settings
    most = _FEWEST_MATCHES + matches.lengths // _TOKENS_A_MATCH
    if not corpus.is_remote:
        most = np.maximum(most, FEWEST_EXCERPTS // len(most))  # a small run can afford many more
    shortest = min(settings["copy_length"], settings["supercopy_length"])
    runs = matches.unrepeated.take(matches.words(matches.unrepeated) >= shortest)
    samples = matches.sample[runs.starts]
    return runs.take(best_of_each(runs.lengths, samples, most[samples]))


def _maxima(values: np.ndarray, runs: Runs) -> list[int]:
    return [values[start:stop].max(initial=0) for start, stop in zip(*runs, strict=True)]


def supercopy_count(scored: ScoredSamples) -> Ratio:
    rows = scored.table("passages")
    return rows_of_each(scored, rows["sample"].filter(rows["supercopy"]))


def has_supercopy(scored: ScoredSamples) -> Ratio:
    long_enough = ~too_short_to_supercopy(scored).counted
    return Ratio(supercopy_count(scored).counted > 0, long_enough)


def too_short_to_supercopy(scored: ScoredSamples) -> Ratio:
    return _of_all(scored.matches.longest_room < scored.settings["supercopy_length"])


def whole_copy(scored: ScoredSamples) -> Ratio:
    matches = scored.matches
    is_one_match = matches.max(matches.training) == matches.lengths
    return _of_all(is_one_match & (matches.sample_words >= WHOLE_COPY_LENGTH))


def _of_all(is_case: np.ndarray) -> Ratio:
    return Ratio(is_case, np.ones_like(is_case))


MEASURES = (
    count_measure(
        "supercopies",
        "Supercopies",
        "A supercopy is a match of at least {supercopy_length} {length_unit}.",
        supercopy_count,
        table="copying",
        analysis=Supercopies,
        signature=("supercopy",),
        place=Place("supercopies", "passages", ci=None),
        headline="copies {count} passage{s} of {supercopy_length} {length_unit} or more",
        column=False,
    ),
    Measure(
        "supercopy_rate",
        "Samples with one",
        "The share of samples with one is among those that are long enough.",
        has_supercopy,
        table="copying",
        analysis=Supercopies,
        signature=("supercopy",),
        column=False,
        difference=False,
    ),
    count_measure(
        "too_short_to_supercopy",
        "Too short for one",
        "",
        too_short_to_supercopy,
        signature=("supercopy",),
        table="copying",
        place=Place("supercopies", "too_short", ci=None),
        column=False,
    ),
    count_measure(
        "whole_copies",
        "Whole copies",
        f"A whole copy is a sample of {WHOLE_COPY_LENGTH} {{length_unit}} or more that is a single "
        "match.",
        whole_copy,
        table="copying",
        reach=math.inf,
        place=Place("", "whole_copies", ci=None),
        column="whole_copy",
        headline="has {count} sample{s} copied from start to end",
    ),
)
