"""Stored samples as a measure's statistic reads them."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raven.arrays import slices
from raven.measures.definition import Quantity, Ratio, Settings, UnmeasuredError
from raven.measures.matches import MatchLengths

if TYPE_CHECKING:
    from collections.abc import Callable

    from raven.results.folder import Results

_CHUNK = 2000  # samples whose per-token arrays are in memory together


def statistic(results: "Results", quantity: Quantity) -> Ratio:
    """Each sample's part. Where a group's measure is null, its samples have nothing to count."""
    settings, measure = results.summary["settings"], quantity.measure
    if not quantity.is_knowable(settings):
        raise UnmeasuredError(
            f"{results.folder} was scored against a sketch, which knows n-grams up to "
            f"{settings['sketch_max_n']} only. Score against the full index for {quantity}."
        )
    lacking = UnmeasuredError(
        f"{results.folder} does not have {quantity}. "
        + (measure.analysis.remedy if measure.analysis else "Score again with this raven.")
    )
    unmeasured = [
        group["name"] for group in results.groups if group[measure.group_place.key] is None
    ]
    if len(unmeasured) == len(results.groups):
        raise lacking
    arguments: dict[str, Any] = dict(quantity.parameters)
    arguments |= {p.name: [arguments[p.name]] for p in measure.parameters if p.is_number}
    read = cache(results.read)
    chunks = slices(sum(group["samples"] for group in results.groups), _CHUNK)
    try:
        ratio = Ratio.concatenate(
            [measure.statistic(_Chunk(results, read, rows), **arguments) for rows in chunks]
        )
    except UnmeasuredError:
        raise lacking from None
    if ratio.total.ndim == 2:
        ratio = Ratio(*(part[:, 0] for part in ratio.widened(1)))
    if unmeasured:  # such as syntax, for a group in another language than the parser's
        left_out = np.asarray(pc.is_in(read("samples", ("group",))["group"], pa.array(unmeasured)))
        for part in ratio:
            part[left_out] = 0
    return ratio


@dataclass
class _Chunk:
    results: "Results"
    read: "Callable[..., pa.Table]"
    rows: slice

    @property
    def settings(self) -> Settings:
        return self.results.summary["settings"]

    @cached_property
    def matches(self) -> MatchLengths:
        names: tuple[str, ...] = ("training_match", "context_match", "boundaries")
        if "token_worth" in self.results.measured_columns:
            names += ("token_worth",)
        return MatchLengths.from_table(self.read("samples", names)[self.rows])

    def column(self, name: str) -> pa.Array:
        if name not in self.results.measured_columns:
            raise UnmeasuredError(name)
        return self.read("samples", (name,))[name][self.rows].combine_chunks()

    def table(self, name: str) -> pa.Table:
        sample = pc.field("sample")
        rows = self.read(name).filter((sample >= self.rows.start) & (sample < self.rows.stop))
        place = rows.column_names.index("sample")
        return rows.set_column(place, "sample", pc.subtract(rows["sample"], self.rows.start))
