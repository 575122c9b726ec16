"""The page's view by record, and its list of secrets."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from raven.results.selection import Selection, Series

_SAMPLES = 5  # linked from each record
_SECRETS = 2000

Places = dict[tuple[Series, int], int]  # each shown sample's place on the page, by its row


def leaked_records(selection: Selection, places: Places) -> list[dict[str, Any]]:
    """The reproduced records whose text the results keep, in pieces. Every second one came out."""
    shown = []
    for number, series in enumerate(selection.series):
        records, spans = series.results.records, series.results.record_spans
        if records is None or spans is None:
            continue
        records = _of_group(records, series).filter(pc.field("excerpts").is_valid())
        spans = _of_group(spans, series).filter(pc.field("record").isin(records["record"]))
        spans = spans.append_column("size", pc.list_value_length(spans["worths"]))
        spans = spans.select(["record", "sample", "start", "end", "size"])
        links: dict[int, dict[int, dict[str, int]]] = defaultdict(dict)
        for span in spans.sort_by([("size", "descending")]).to_pylist():
            place, linked = places.get((series, span["sample"])), links[span["record"]]
            if place is not None and len(linked) < _SAMPLES:
                linked.setdefault(
                    place, {"sample": place, "start": span["start"], "end": span["end"]}
                )
        for row in records.to_pylist():
            row["links"] = list(links[row.pop("record")].values())
            row["excerpts"] = list(map(_in_pieces, row["excerpts"]))
            shown.append(row | {"group": number})
    return shown


def leaked_secrets(selection: Selection, places: Places) -> list[dict[str, Any]]:
    """Each group's distinct secrets, each with a sample that holds it, if the page has one."""
    shown = []
    for number, series in enumerate(selection.series):
        if series.results.secrets is None:
            continue
        by_value = defaultdict(list)
        for row in _of_group(series.results.secrets, series).to_pylist():
            by_value[row["value"]].append(row)
        for rows in list(by_value.values())[: max(1, _SECRETS // len(selection.series))]:
            row = next((row for row in rows if (series, row["sample"]) in places), rows[0])
            names = ("kind", "text", "start", "end", "source_file", "source_line")
            shown.append(
                {name: row[name] for name in names}
                | {
                    "group": number,
                    "sample": places.get((series, row["sample"])),
                    "samples": len({row["sample"] for row in rows}),
                }
            )
    return shown


def known_secrets(
    selection: Selection, places: Places
) -> tuple[dict[int, list[tuple[int, int]]], list[str] | None]:
    """The spans that scoring found in each shown sample, and what came out of any canaries."""
    spans, canaries = defaultdict(list), set()
    for results in selection.results:
        found = [] if results.secrets is None else results.secrets.to_pylist()
        canaries |= {row["text"] for row in found if row["kind"] == "canary"}
        if "canaries" in results.signature:
            table = results.read("samples", ["sample", "text", "canary_spans"])
            for row in table.filter(pc.list_value_length(pc.field("canary_spans")) > 0).to_pylist():
                found += [row | {"start": start, "end": end} for start, end in row["canary_spans"]]
                canaries |= {row["text"][start:end] for start, end in row["canary_spans"]}
        shown = {row: place for (s, row), place in places.items() if s.results is results}
        for row in found:
            if row["sample"] in shown:
                spans[shown[row["sample"]]].append((row["start"], row["end"]))
    return spans, sorted(canaries) if has_canaries(selection) else None


def has_canaries(selection: Selection) -> bool:
    return any("canaries" in results.signature for results in selection.results)


def _of_group(rows: pa.Table, series: Series) -> pa.Table:
    return rows.filter(pc.field("group") == series.group["name"])


def _in_pieces(excerpt: dict[str, Any]) -> dict[str, Any]:
    """Python counts characters and JavaScript code units, so the page gets no offsets."""
    edges = [0, *(edge for mark in excerpt["marks"] for edge in mark), None]
    pieces = [excerpt["text"][start:end] for start, end in pairwise(edges)]
    return {"line": excerpt["line"], "pieces": pieces}
