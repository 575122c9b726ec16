"""Putting the page together."""

import base64
from collections import Counter
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import jinja2

from raven import __version__
from raven.figures.catalogue import charts_of, render
from raven.figures.output import origin
from raven.measures.word_formation import CATEGORIES
from raven.progress import progress_bar
from raven.report.choosing import Chosen
from raven.report.leaks import has_canaries
from raven.report.masking import mask_passages
from raven.report.payload import payload
from raven.results.selection import Selection
from raven.tables.catalogue import tables
from raven.tables.extraction import extraction_findings, memorised_passages
from raven.tables.findings import findings
from raven.tables.model import Number, Table
from raven.tables.writers import html
from raven.wording import counted

if TYPE_CHECKING:
    from raven.index.store import Store

_FIGURE_INCHES = 3.2  # a third of the page on a desk, and all of it on a phone
_BYTES = 14_000_000  # of figures, tables and samples, which keeps the page under 15 MB
_CELL_BYTES = 60  # the markup around a table's cell
_PASSAGES = 50  # memorised ones shown for each model
_READER_SCRIPTS = ["dom.js", "address.js", "search.js", "tokens.js", "sources.js", "reader.js"]
_LEADING_TABLES = ("overview", "copying")


@dataclass(frozen=True)
class _Picture:
    title: str
    caption: str
    svg: str  # base 64


def page(
    selection: Selection,
    served: bool = False,
    extraction: Selection | None = None,
    show_secrets: bool = False,
) -> str:
    """The report. One that is `served` asks the server for sources; any other fetches nothing.

    The results of an `extraction` test get a section beside those of scoring, or a page alone.
    """
    show_secrets |= served  # the page sends its text to be looked up, and gets the corpus's back
    stamp = origin(Selection(selection.results + (extraction.results if extraction else []), []))
    render_page = partial(
        _render,
        served=served,
        origin=stamp,
        show_secrets=show_secrets,
        has_canaries=has_canaries(selection),
    )
    if selection.command == "extract":
        return render_page(
            "extraction-page.html",
            [],
            title=f"Extraction from {_subject(selection)}",
            extraction=_extraction(selection, show_secrets),
            alone=True,
        )
    all_tables = tables(selection).values()
    cells = sum(_CELL_BYTES + len(str(cell)) for t in all_tables for row in t.rows for cell in row)
    pictures: list[_Picture] = []

    def draw() -> int:
        pictures.extend(_pictures(selection))
        return cells + sum(len(picture.svg) for picture in pictures[:1] + pictures)

    data = payload(selection, _BYTES, show_secrets, meanwhile=draw)
    summaries = [results.summary for results in selection.results]
    word_table = _word_table(selection)
    return render_page(
        "page.html",
        ["table.js", "notation.js", "examples.js", "main.js"],
        title=f"Novelty of {_subject(selection)}",
        extraction=extraction and _extraction(extraction, show_secrets),
        alone=False,
        selection=selection,
        samples=sum(series.group["samples"] for series in selection.series),
        tokens=sum(series.group["tokens"] for series in selection.series),
        corpora={(c["name"], c["tokens"]): c for s in summaries for c in s["corpora"]}.values(),
        findings=findings(selection).items(),
        notes=dict.fromkeys(note for summary in summaries for note in summary["notes"]),
        leading_tables=[table for table in all_tables if table.name in _LEADING_TABLES],
        tables=[table for table in all_tables if table.name not in _LEADING_TABLES],
        pictures=pictures,
        word_table=word_table,
        marks_words=bool(word_table.rows),
        data=data,
        shown=sum(len(group.rows) for group in data.chosen),
        left_out=_left_out(data.chosen),
    )


def trace_page(store: "Store", most_characters: int, with_report: bool) -> str:
    """The page of `raven serve` on which a pasted text goes into the same reader."""
    return _render(
        "trace.html",
        ["paste.js"],
        served=True,
        origin="",
        title="Trace a text",
        store=store,
        signature=store.signature(),
        unit=store.tokenizer.unit,
        marks_words=store.tokenizer.unit == "words",
        most_characters=most_characters,
        with_report=with_report,
    )


def _render(template: str, scripts: list[str], *, served: bool, **values: Any) -> str:
    """A page that holds its own style and script: the reader's, and then `scripts`."""
    assets = files("raven.report") / "assets"

    def asset(name: str) -> str:
        return (assets / name).read_text("utf-8")

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(asset),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(counted=counted, html=html)
    return environment.get_template(template).render(
        version=__version__,
        served=served,
        style=asset("page.css"),
        script="\n".join(map(asset, _READER_SCRIPTS + (["served.js"] if served else []) + scripts))
        if scripts
        else "",
        **values,
    )


def _subject(selection: Selection) -> str:
    models = selection.models
    names = [s.name for s in models]
    if len(names) > 3:
        names = list(dict.fromkeys(s.group["input"] for s in models))
    short = len("".join(names)) <= 60
    return ", ".join(names) if short else counted(len(models), "group")


def _extraction(selection: Selection, show_secrets: bool) -> dict[str, Any]:
    found = ((series.label, memorised_passages(series)) for series in selection.one_a_model().drawn)
    memorised = [(label, len(rows), rows[:_PASSAGES]) for label, rows in found if rows]
    if not show_secrets:
        mask_passages([row for _, _, rows in memorised for row in rows])
    notes = (note for results in selection.results for note in results.summary["notes"])
    return {
        "findings": extraction_findings(selection),
        "notes": dict.fromkeys(notes),
        "pictures": _pictures(selection),
        "tables": tables(selection).values(),
        "memorised": memorised,
        "signatures": selection.signatures,
    }


def _pictures(selection: Selection) -> list[_Picture]:
    pictures = []
    for design, chart in progress_bar("Drawing", "figures", items=charts_of(selection).values()):
        svg = render(design, chart, _FIGURE_INCHES, ["svg"])["svg"]
        pictures.append(_Picture(design.title, design.caption, base64.b64encode(svg).decode()))
    return pictures


def _left_out(chosen: list[Chosen]) -> list[str]:
    """Which samples the page shows, for each group that it does not show whole."""
    return [
        f"{group.series.label}: {len(group.rows):,} of {group.series.group['samples']:,}, namely "
        f"the {group.most_copied:,} with the longest training matches and "
        f"{len(group.rows) - group.most_copied:,} drawn at random from the rest."
        for group in chosen
        if len(group.rows) < group.series.group["samples"]
    ]


def _word_table(selection: Selection) -> Table:
    counts: Counter[tuple[int, str, str]] = Counter()
    for results in selection.results:
        if results.has("words"):
            words = results.read("words", ["group", "category"])
            for row in (
                words.group_by(words.column_names).aggregate([([], "count_all")]).to_pylist()
            ):
                counts[id(results), row["group"], row["category"]] = row["count_all"]
    return Table(
        "novel-words",
        "Novel words",
        "Novel words by how they were formed, counted once a sample.",
        ["Group", *map(str.capitalize, CATEGORIES)],
        [
            [s.label, *(Number(counts[id(s.results), s.group["name"], c]) for c in CATEGORIES)]
            for s in selection.series
            if s.group["novel_words"] is not None
        ],
    )
