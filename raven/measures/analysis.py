"""What a measure reads, and the work that supplies whatever the match lengths do not."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
import pyarrow as pa

from raven.arrays import Runs
from raven.measures.definition import Group, Ratio, Settings, UnmeasuredError
from raven.measures.matches import MatchLengths

if TYPE_CHECKING:
    from raven.index.store import Ability, Store
    from raven.inputs.records import Sample
    from raven.measures.canaries import Canaries
    from raven.syntax.settings import SyntaxOptions
    from raven.text.tokens import Tokens
    from raven.workers import Workers

# Every table starts with these. Ids may repeat, so `sample` is the row of samples.parquet.
KEYS = pa.schema({"group": pa.string(), "id": pa.string(), "sample": pa.int64()})


class ScoredSamples(Protocol):
    """Some samples as a statistic sees them, during a run or in stored results."""

    @property
    def settings(self) -> Settings: ...

    @property
    def matches(self) -> MatchLengths: ...

    def column(self, name: str) -> pa.Array:
        """A column of samples.parquet. Raises `UnmeasuredError` if there is none."""

    def table(self, name: str) -> pa.Table:
        """These samples' rows of another table, with `sample` counted from the first of them."""


def numbers(scored: ScoredSamples, column: str) -> Ratio:
    """A column of whole numbers or truth values, in which null is nothing to count."""
    values = scored.column(column).cast(pa.int64())
    return Ratio(np.asarray(values.fill_null(0)), np.asarray(values.is_valid()))


def rows_of_each(scored: ScoredSamples, samples: pa.ChunkedArray) -> Ratio:
    """From a table's column `sample`, how many rows each has. A blank has nothing to count."""
    lengths = scored.matches.lengths
    return Ratio(np.bincount(samples.to_numpy(), minlength=len(lengths)), lengths > 0)


@dataclass
class Batch:
    """Samples on their way through a run.

    `tokens.ids` has a boundary before each text, and `matches` has one value a token.
    """

    settings: Settings
    samples: list["Sample"]
    tokens: "Tokens"
    matches: MatchLengths
    entries: np.ndarray  # each token's place in `tokens.ids`
    starts: np.ndarray  # each token is its sample's text[start:end]
    ends: np.ndarray
    prompts: "Tokens"  # in the vocabulary of `tokens`, with a boundary for a token that it lacks
    prompt_lengths: np.ndarray
    member_matches: list[np.ndarray]  # training match lengths against each member of a union
    # What the analyses add:
    columns: dict[str, Any] = field(default_factory=dict)  # of samples.parquet
    tables: dict[str, pa.Table] = field(default_factory=dict)  # `sample` counts in this batch
    tallies: dict[str, np.ndarray] = field(default_factory=dict)  # summed, at this path of a group
    kept: dict[str, Any] = field(default_factory=dict)  # from `examine` for `gather`
    # Known only once all samples have been read:
    keys: pa.Table = field(default_factory=KEYS.empty_table)
    groups: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    inputs: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def column(self, name: str) -> pa.Array:
        if name not in self.columns:
            raise UnmeasuredError(f"{name} was not measured")
        return pa.array(self.columns[name])

    def table(self, name: str) -> pa.Table:
        return self.tables[name]

    def keyed(self, rows: pa.Table) -> pa.Table:
        """Rows that count samples within the batch, with the key columns in place of that."""
        table = self.keys.take(rows["sample"])
        for column in rows.schema:
            if column.name not in KEYS.names:
                table = table.append_column(column, rows[column.name])
        return table

    def characters(self, runs: Runs) -> tuple[np.ndarray, np.ndarray]:
        """Where runs of tokens start and end in their samples' texts."""
        return self.starts[runs.starts], self.ends[runs.stops - 1]

    def by_entry(self, lengths: np.ndarray) -> np.ndarray:
        """Match lengths as the index gives them, with 0 at boundaries."""
        spread = np.zeros(len(self.tokens.ids), np.int32)
        spread[self.entries] = lengths
        return spread


class Judge(Protocol):
    """A language model that rates generations."""

    @property
    def identity(self) -> str: ...

    def log_likelihoods(self, samples: Sequence["Sample"]) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's summed negative log-likelihood, and the number of tokens in that sum."""


@dataclass(frozen=True)
class Run:
    """What samples are scored against, and how."""

    corpus: "Store"
    settings: Settings
    workers: "Workers"
    syntax: "SyntaxOptions | None" = None  # None turns it off
    judge: Judge | None = None
    canaries: "Canaries | None" = None
    contamination: bool = False  # the samples are test items


class Analysis:
    """Work behind some measures. A run calls these steps in order, and each is optional."""

    needs: ClassVar[tuple["Ability", ...]] = ()  # of the corpus; without one, all is null
    subject = "other measures"  # what the summary's note says was not measured then
    keys: ClassVar[tuple[str, ...]] = ()  # of a group, besides its measures', that are null then
    remedy = "Score again with this raven."  # for results that lack it
    stands_alone = False  # no other `examine` reads what its own adds, nor adds what that reads

    def __init__(self, run: Run) -> None:
        self.run = run

    @classmethod
    def applies(cls, run: Run) -> bool:
        return not cls.obstacle(run)

    @classmethod
    def obstacle(cls, run: Run) -> str | None:
        """Why the corpus rules this work out, if it does."""
        return run.corpus.lacks(*cls.needs)

    @staticmethod
    def examine(corpus: "Store", batch: Batch, threads: int) -> None:
        """Add to a batch. This runs on any thread, or on another machine."""

    def examiner(self) -> Callable[["Store", Batch, int], None]:
        """What is sent to the workers, for an `examine` that needs something of the run."""
        return self.examine

    def follow(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Add to the batches in order, for work that loads a model."""
        return batches

    def gather(self, batch: Batch) -> None:
        """Keep what `describe` needs. The batch now has its keys and groups."""

    def finish(self) -> dict[str, pa.Table]:
        """By name, the tables that can be made only from all the batches."""
        return {}

    def describe(self, group: Group, members: Sequence[int]) -> None:
        """Add what is not one number to the summary of the groups numbered `members`."""

    def conclude(self, summary: Any) -> None:
        """Add to the whole summary."""

    def signature(self) -> dict[str, str]:
        """What the numbers depend on besides the corpus."""
        return {}


def table_of(schema: pa.Schema, columns: dict[str, Any], rows: int) -> pa.Table:
    """A table in which the columns that are not given are null."""
    arrays = [
        columns[column.name] if column.name in columns else pa.nulls(rows, column.type)
        for column in schema
    ]
    return pa.Table.from_arrays(arrays, schema=schema)
