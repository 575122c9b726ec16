"""Reading a results folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import orjson

from raven.errors import RavenError
from raven.measures import with_nulls
from raven.measures.definition import Estimate, Group, Quantity, Ratio
from raven.scoring.summary import FORMAT, Summary

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

SUMMARY = "summary.json"
# While this folder exists, the files beside it may come from two runs.
REPLACING = ".replacing"
FORMAT_1_TABLES = ("samples", "passages", "matches", "words", "structures")


@dataclass
class Results:
    """A summary and its tables, which are read on first use."""

    folder: Path
    summary: Summary

    def __post_init__(self) -> None:
        self.folder = self.folder.absolute()
        self._opened = _stamp(self.folder)

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        """Open a folder that `raven score` or `raven extract` wrote, or its summary.json."""
        folder = Path(folder).expanduser()
        if folder.name == SUMMARY:
            folder = folder.parent
        if (folder / REPLACING).exists():
            raise RavenError(
                f"{folder} was interrupted while its files were replaced. Run `raven score` again."
            )
        summary = read_summary(folder)
        if summary is None:
            raise RavenError(
                f"{folder} holds no readable results. Give a folder that `raven score` wrote, "
                "such as results/generations."
            )
        if summary["format"] > FORMAT:
            raise RavenError(
                f"{folder} has results of format {summary['format']}, and this raven reads up to "
                f"{FORMAT}. Upgrade raven."
            )
        for group in summary["groups"] + [part["pooled"] for part in summary["breakdowns"]]:
            if "supercopy_rate" not in group:
                group["supercopy_rate"] = _supercopy_rate(group)
            with_nulls(group)
        return cls(folder, summary)

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def command(self) -> str:
        """The command that wrote these results: "score" or "extract"."""
        return self.summary.get("command", "score")

    def require(self, command: str, purpose: str) -> None:
        if self.command != command:
            raise RavenError(
                f"{self.folder} holds results of `raven {self.command}`, and {purpose} needs those "
                f"of `raven {command}`."
            )

    @property
    def signature(self) -> dict[str, str]:
        parts = (part.partition(":") for part in self.summary["signature"].split("|"))
        # Format 1 does not name the range, which was always the same.
        implied = {"creativity": "5-12"} if self.command == "score" else {}
        return implied | {key: value for key, _, value in parts}

    @property
    def groups(self) -> list[Group]:
        return self.summary["groups"]

    @cached_property
    def samples(self) -> "pa.Table":
        return self.read("samples")

    @cached_property
    def passages(self) -> "pa.Table":
        return self.read("passages")

    @cached_property
    def matches(self) -> "pa.Table":
        return self.read("matches")

    @cached_property
    def extraction(self) -> "pa.Table":
        """From `raven extract`: a row for each model and passage."""
        return self.read("extraction")

    @cached_property
    def words(self) -> "pa.Table | None":
        """Novel words; None for subwords."""
        return self._read_if_there("words")

    @cached_property
    def records(self) -> "pa.Table | None":
        """The training records that each group drew on; None where they were not measured."""
        return self._read_if_there("records")

    @cached_property
    def record_spans(self) -> "pa.Table | None":
        """Each stretch of a record's distinctive text in a sample."""
        return self._read_if_there("record_spans")

    @cached_property
    def secrets(self) -> "pa.Table | None":
        """The leaked secrets, unmasked; None where they were not measured."""
        return self._read_if_there("secrets")

    @cached_property
    def structures(self) -> "pa.Table | None":
        """Examples of novel syntactic structures; None where syntax was not measured."""
        return self._read_if_there("structures")

    @cached_property
    def fields(self) -> dict[str, str]:
        """The column of samples.parquet that holds each of the samples' fields."""
        from raven.results.writing import ADDED, SAMPLES

        schema = self._sample_schema
        ours = {*SAMPLES.names, *(column.name for column in schema if column.metadata == ADDED)}
        renamed = {f"field_{name}": name for name in ours - {"id"}}
        return {renamed.get(name, name): name for name in schema.names if name not in ours}

    @cached_property
    def measured_columns(self) -> set[str]:
        """The other columns of samples.parquet, which raven filled."""
        return {*self._sample_schema.names} - {*self.fields.values()}

    @cached_property
    def _sample_schema(self) -> "pa.Schema":
        import pyarrow.parquet as pq

        return pq.read_schema(self.path("samples"))

    def statistic(self, quantity: Quantity) -> Ratio:
        """Each sample's part of a measure."""
        from raven.results.stored import statistic

        return statistic(self, quantity)

    def path(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"

    def has(self, table: str) -> bool:
        """Release 0.1 leaves the tables that it does not know, when it replaces later results."""
        is_stale = self.summary["format"] == 1 and table not in FORMAT_1_TABLES
        return self.path(table).exists() and not is_stale

    def read(
        self, table: str, columns: Sequence[str] | None = None, samples: "np.ndarray | None" = None
    ) -> "pa.Table":
        """Read a table, or only some of its columns, or only the rows of some samples."""
        import pyarrow as pa
        import pyarrow.compute as pc
        import pyarrow.parquet as pq

        if table != "samples":
            self.require("extract" if table == "extraction" else "score", f"the table of {table}")
        if _stamp(self.folder) != self._opened:
            raise RavenError(f"{self.folder} has changed since it was opened. Open it again.")
        try:
            with pq.ParquetFile(self.path(table)) as file:
                if table != "passages" or "supercopy" in file.schema_arrow.names:
                    return _rows(file, columns, samples)
                rows = _rows(file, None, samples)  # of format 1
        except (OSError, pa.ArrowInvalid) as error:
            raise RavenError(
                f"{self.path(table)} is missing or damaged. "
                f"{self.command.capitalize()} again with --force."
            ) from error
        rows = rows.append_column("supercopy", pc.equal(rows["kind"], "exact"))
        return rows.select(columns or rows.column_names)

    def _read_if_there(self, table: str) -> "pa.Table | None":
        return self.read(table) if self.has(table) else None


def _rows(
    file: "pq.ParquetFile", columns: Sequence[str] | None, samples: "np.ndarray | None"
) -> "pa.Table":
    """Some samples' rows are read a row group at a time, since a table may not fit in memory."""
    import numpy as np
    import pyarrow as pa

    if samples is None:
        return file.read(columns)
    wanted = np.isin(file.read(["sample"])["sample"].to_numpy(), samples)
    schema = pa.schema(map(file.schema_arrow.field, columns or file.schema_arrow.names))
    parts, start = [pa.Table.from_batches([], schema)], 0
    for number in range(file.num_row_groups):
        stop = start + file.metadata.row_group(number).num_rows
        if wanted[start:stop].any():
            parts.append(file.read_row_group(number, columns).filter(wanted[start:stop]))
        start = stop
    return pa.concat_tables(parts)


def _supercopy_rate(group: Group) -> Estimate:
    """For a group of format 1, which has only the counts."""
    long_enough = group["samples"] - group["supercopies"]["too_short"]
    rate = group["supercopies"]["samples"] / long_enough if long_enough else None
    return {"value": rate, "ci": None}


def read_summary(folder: Path) -> Summary | None:
    """The folder's summary, if raven wrote one there."""
    try:
        summary = orjson.loads((folder / SUMMARY).read_bytes())
    except (FileNotFoundError, NotADirectoryError, orjson.JSONDecodeError):
        return None
    ours = isinstance(summary, dict) and {"format", "signature", "groups"} <= summary.keys()
    return summary if ours else None


def _stamp(folder: Path) -> int | None:
    summary = folder / SUMMARY
    return summary.stat().st_mtime_ns if summary.exists() else None
