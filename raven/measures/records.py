"""Which training records came out, and how much of each.

Copied text is boilerplate or distinctive. Distinctive text is credited to the records that hold
it, as *spans*, and a set of samples reproduces a record if its spans together are enough.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raven.arrays import best_of_each, order_by
from raven.measures.analysis import KEYS, Analysis, Batch, Run, ScoredSamples, table_of
from raven.measures.crediting import credit
from raven.measures.definition import Group, Measure, Place, Ratio, count_measure
from raven.measures.ngrams import COPIED
from raven.measures.record_facts import count_distinctive, record_excerpts, record_lengths
from raven.measures.reproduction import FEWEST_WORDS, PASSAGE_WORDS, Drawn, drawn_records
from raven.measures.sources import PLACE, place_columns

if TYPE_CHECKING:
    from raven.index.store import Store

# One row for each stretch of a record's distinctive text in a sample.
SPANS = pa.schema(
    [
        *KEYS,
        ("start", pa.int32()),  # the sample's text[start:end]
        ("end", pa.int32()),
        ("record", pa.int64()),  # a hash of its tokens
        ("offset", pa.int64()),  # in tokens from the record's start
        ("worths", pa.list_(pa.uint8())),  # of each token, in hundredths of a word
        ("part", pa.int64()),  # the offset of the turn, field or paragraph; -1 for all
        ("part_distinctive", pa.int32()),  # its distinctive tokens; null if too many to matter
    ]
)
# A stretch of a record as written. What came out is in `marks`, as pairs of character offsets.
EXCERPT = pa.struct(
    [("line", pa.int64()), ("text", pa.large_string()), ("marks", pa.list_(pa.list_(pa.int32())))]
)
RECORDS = pa.schema(
    [
        ("group", pa.string()),
        ("record", pa.int64()),
        *PLACE,
        ("copies", pa.int64()),
        ("length", pa.int64()),
        ("distinctive", pa.int64()),
        ("reproduced", pa.int64()),
        ("share", pa.float64()),
        ("samples", pa.int64()),
        ("passages", pa.int64()),
        ("is_reproduced", pa.bool_()),
        ("excerpts", pa.list_(EXCERPT)),
    ]
)

# Counting a record's distinctive tokens takes a search for each, so a run affords only so many.
_FEWEST_COUNTED, _SAMPLE_TOKENS_A_COUNTED = 50_000, 20
_QUOTED_A_GROUP, _QUOTED = 100, 600  # records
_MOST_TALLIED = 50_000_000  # documents; the records of a larger corpus are not tallied by copies
_LONG_RECORD = 2000  # tokens


class ReproducedRecords(Analysis):
    """Writes records.parquet and record_spans.parquet."""

    needs = ("counts", "text", "records", "bulk")
    subject = "records"
    keys = ("records_by_copies",)
    remedy = "Score again against an index."

    @classmethod
    def obstacle(cls, run: Run) -> str | None:
        """A union needs only one member that knows its records."""
        return None if _able_members(run) else super().obstacle(run)

    def __init__(self, run: Run) -> None:
        self._able = _able_members(run)
        self._is_partial = len(self._able) < len(run.corpus.members)
        if self._is_partial:
            settings = run.settings.copy()
            settings["corpora"] = [settings["corpora"][k] for k in self._able]
            run = replace(run, corpus=_union_of(run.corpus, self._able), settings=settings)
        super().__init__(run)
        self._gathered: list[pa.Table] = []
        self._tokens = 0

    def examiner(self) -> Callable[["Store", Batch, int], None]:
        return partial(_credit_members, self._able) if self._is_partial else credit

    def gather(self, batch: Batch) -> None:
        spans = batch.kept["spans"]
        members = batch.groups[spans["sample"].to_numpy()]
        self._gathered.append(batch.keyed(spans).append_column("member", [members]))
        self._tokens += len(batch.entries)

    def finish(self) -> dict[str, pa.Table]:
        corpus = self.run.corpus
        spans = self._spans = self._with_part_sizes(pa.concat_tables(self._gathered))
        drawn = drawn_records(spans, spans["member"].to_numpy())
        main = spans.drop_columns("worths").take(drawn.main_span)
        starts, hashes = main["record_start"].to_numpy(), main["record"].to_numpy()
        stops = corpus.records(starts)[1]
        lengths, distinctive = record_lengths(corpus, starts, stops), self._sizes(starts, drawn)
        shares = drawn.tokens / np.where(distinctive < 0, lengths, distinctive).clip(drawn.tokens)
        merit = np.where(drawn.is_reproduced, drawn.tokens, -1 / drawn.tokens)
        most = min(_QUOTED_A_GROUP, 1 + _QUOTED // max(len(np.unique(drawn.owners)), 1))
        quoted = best_of_each(merit, drawn.owners, most)
        quoted = quoted[drawn.is_reproduced[quoted]]
        columns = {
            "group": main["group"],
            "record": hashes,
            **place_columns(
                corpus, self.run.settings["corpora"], starts + main["offset"].to_numpy()
            ),
            "copies": corpus.copies(hashes)[0],
            "length": lengths,
            "distinctive": pa.array(distinctive, mask=distinctive < 0),
            "reproduced": drawn.tokens,
            "share": shares,
            "samples": drawn.samples,
            "passages": drawn.passages,
            "is_reproduced": drawn.is_reproduced,
            "excerpts": record_excerpts(corpus, drawn.stretches, quoted, starts, stops),
        }
        order = order_by(drawn.owners, -drawn.tokens, -shares, starts)
        self._records = table_of(RECORDS, columns, len(order)).take(order)
        self._owners = drawn.owners
        return {"records": self._records, "record_spans": spans.select(SPANS.names)}

    def _with_part_sizes(self, spans: pa.Table) -> pa.Table:
        """A part is counted only as far as all the samples together might hold half of it."""
        record_starts, parts = spans["record_start"].to_numpy(), spans["part"].to_numpy()
        _, firsts, part = np.unique(record_starts + parts, return_index=True, return_inverse=True)
        unsized = spans.append_column("part_distinctive", pa.nulls(len(spans), pa.int32()))
        drawn, sizes = drawn_records(unsized, part), np.full(len(firsts), -1)
        is_in_reach = spans["is_in_reach"].to_numpy()
        np.maximum.at(sizes, part, spans["part_size"].to_numpy())
        matters = (drawn.words >= FEWEST_WORDS) & (np.bincount(part, is_in_reach) > 0)
        some = np.flatnonzero(matters & (sizes < 0))
        starts = (record_starts + np.maximum(parts, 0))[firsts[some]]
        stops = spans["part_stop"].to_numpy()[firsts[some]]
        enough = 2 * drawn.tokens[some]
        counts = count_distinctive(self.run.corpus, starts, stops, enough)
        sizes[some] = np.where(counts > enough, -1, counts)
        column = pa.array(sizes[part], pa.int32(), mask=(sizes[part] < 0) | ~is_in_reach)
        return spans.append_column("part_distinctive", column)

    def _sizes(self, starts: np.ndarray, drawn: Drawn) -> np.ndarray:
        """Each record's distinctive tokens, or -1. Those most drawn on are counted first."""
        starts, record = np.unique(starts, return_inverse=True)
        lengths, merit = self.run.corpus.records(starts)[1] - starts, np.zeros(len(starts))
        np.maximum.at(merit, record, drawn.is_reproduced + drawn.tokens / lengths[record])
        budget = max(_FEWEST_COUNTED, self._tokens // _SAMPLE_TOKENS_A_COUNTED)
        order = order_by(-merit)
        order = order[lengths[order] <= budget]
        some, sizes = order[np.cumsum(lengths[order]) <= budget], np.full(len(starts), -1)
        stops = (starts + lengths)[some]
        sizes[some] = count_distinctive(self.run.corpus, starts[some], stops, lengths[some])
        return sizes[record]

    def describe(self, group: Group, members: Sequence[int]) -> None:
        rows = self._records.select(["record", "copies", "passages"])
        if len(members) == 1:
            rows = rows[slice(*np.searchsorted(self._owners, [members[0], members[0] + 1]))]
            passages, copies = rows["passages"].to_numpy(), rows["copies"].to_numpy()
        else:
            spans = self._spans.filter(pc.field("member").isin(list(members)))
            drawn = _together(spans)
            places = pc.index_in(spans["record"].take(drawn.main_span), rows["record"])
            passages, copies = drawn.passages, rows["copies"].take(places).to_numpy()
        group["records"] = {"reproduced": int(np.count_nonzero(passages))}
        group["record_passages"] = int(passages.sum())
        group["records_by_copies"] = _tally(copies[passages > 0])

    def conclude(self, summary: Any) -> None:
        corpus = self.run.corpus
        lengths = self._records["length"].filter(self._records["is_reproduced"]).to_numpy()
        if len(lengths) and corpus.documents <= _MOST_TALLIED:
            copies = np.unique(corpus.all_record_hashes(), return_counts=True)[1]
            summary["records_by_copies"] = _tally(copies)
        if self._is_partial:
            summary["notes"].append(f"Records are those of {corpus.name} alone.")
        if 2 * lengths.max(initial=0) > max(corpus.tokens, 2 * _LONG_RECORD):
            most_first = sorted(summary["groups"], key=lambda group: -group["record_passages"])
            listed = ", ".join(
                f"{g['record_passages']:,} for “{g['name']}”" for g in most_first[:3]
            )
            summary["notes"].append(
                "One file is most of the corpus, and counts as one record, so compare the passages "
                f"reproduced: {listed}. If its lines are separate examples, index it with --lines."
            )


class Boilerplate(Analysis):
    """Stands for the shares that `ReproducedRecords` measures only if every member has records."""

    needs, subject, remedy = ReproducedRecords.needs, "boilerplate", ReproducedRecords.remedy


def _able_members(run: Run) -> list[int]:
    return [
        k
        for k, member in enumerate(run.corpus.members)
        if not member.lacks(*ReproducedRecords.needs)
    ]


def _union_of(corpus: "Store", members: list[int]) -> "Store":
    from raven.index.kinds import open_store

    return open_store(*(corpus.members[k] for k in members))


def _credit_members(members: list[int], corpus: "Store", batch: Batch, threads: int) -> None:
    training = np.maximum.reduce([batch.member_matches[k] for k in members])
    theirs = replace(batch, matches=replace(batch.matches, training=training), columns={}, kept={})
    credit(_union_of(corpus, members), theirs, threads)
    batch.kept["spans"] = theirs.kept["spans"]  # but not the boilerplate, which is only theirs


def _tally(copies: np.ndarray) -> list[list[int]]:
    """Rows of a number of copies, and how many records have that number."""
    return np.column_stack(np.unique(copies, return_counts=True)).tolist()


def _together(spans: pa.Table) -> Drawn:
    return drawn_records(spans, np.zeros(len(spans), np.int64))


def of_each_sample(scored: ScoredSamples, count: str) -> Ratio:
    """What each sample reproduces by itself. `count` names a column of `Drawn` to add up."""
    spans, matches = scored.table("record_spans"), scored.matches
    drawn = drawn_records(spans, spans["sample"].to_numpy())
    counts = np.bincount(drawn.owners, getattr(drawn, count), len(matches.lengths))
    return Ratio(counts.astype(np.int64), matches.longest_room >= FEWEST_WORDS)


def distinctive_share(scored: ScoredSamples) -> Ratio:
    return Ratio(scored.column("distinctive_words").to_numpy(), COPIED.statistic(scored).total)


def boilerplate_share(scored: ScoredSamples) -> Ratio:
    copied, total = COPIED.statistic(scored)
    return Ratio(np.round(copied - scored.column("distinctive_words").to_numpy(), 2), total)


def _count(key: str, label: str, meaning: str, count: str, **rest: Any) -> Measure:
    return count_measure(
        key,
        label,
        meaning,
        partial(of_each_sample, count=count),
        table="leakage",
        pooling="distinct",
        together=("record_spans", lambda spans: int(getattr(_together(spans), count).sum())),
        analysis=ReproducedRecords,
        column=False,
        **rest,
    )


MEASURES = (
    _count(
        "records",
        "Records reproduced",
        "A record is reproduced if the samples together hold half the distinctive text of a turn, "
        f"field or paragraph ({FEWEST_WORDS} words at least), or a passage with {PASSAGE_WORDS} "
        "distinctive words.",
        "is_reproduced",
        place=Place("records", "reproduced", ci=None),
        headline="reproduces {count} training record{s}",
    ),
    _count(
        "record_passages",
        "Passages of them",
        "",
        "passages",
        place=Place("", "record_passages", ci=None),
    ),
)
_share = partial(Measure, table="leakage", analysis=Boilerplate, whole_copy=1)
SHARES = (
    _share(
        "distinctive_share",
        "Distinctive",
        "Of the copied {unit}, the distinctive ones come from a few records, and the rest is "
        "boilerplate that 5 or more share.",
        distinctive_share,
    ),
    _share("boilerplate_share", "Boilerplate", "", boilerplate_share),
)
