"""`raven plot` and `raven report`: results for a paper, and for reading."""

import re
from collections.abc import Sequence
from pathlib import Path

from raven.errors import RavenError
from raven.figures.catalogue import FORMATS, charts_of, render
from raven.figures.output import FigureFolder, default_name, origin
from raven.figures.paper import inches_of
from raven.outputs import Output, Written, permit
from raven.progress import progress_bar, say
from raven.results.selection import ResultsLike, Selection, open_all, select
from raven.results.spreadsheet import csv_bytes
from raven.results.sweeps import sweep
from raven.tables.catalogue import against_field, tables
from raven.tables.writers import csv, latex, markdown

_STAMP = re.compile(rb'<meta name="raven-origin" content="(\w+)">')


def plot(
    results: ResultsLike,
    output: str | Path | None = None,
    *,
    width: str | float = "column",
    formats: Sequence[str] = (),
    measures: Sequence[str] = (),
    against: str | None = None,
    groups: Sequence[str] = (),
    labels: Sequence[str] = (),
    compare: Sequence[str] = (),
    force: bool = False,
) -> list[Path]:
    """Write the figures, their numbers as CSV, and the tables. Return the files' paths.

    `width` is "column", "page" or inches, and the `formats` are PDF, SVG and PNG unless given.
    The `measures`, such as "novelty:n=8", are drawn `against` a numeric --by field. By default
    these are the headline's measures and the first such field.
    See `raven.figures.select` for `groups`, `labels` and `compare`.
    The default folder is figures/NAME, after the results.
    """
    formats = [formats] if isinstance(formats, str) else list(formats or FORMATS)
    if unknown := [format for format in formats if format not in FORMATS]:
        raise RavenError(f"The formats are {', '.join(FORMATS)}; {unknown[0]!r} is not one.")
    inches = inches_of(width)
    selection = select(results, groups, labels, compare)
    quantities = list(
        map(selection.quantity, [measures] if isinstance(measures, str) else measures)
    )
    charts, made = charts_of(selection, quantities, against), tables(selection)
    if along := sweep(selection, against):
        table = against_field(selection, along, quantities)
        made[table.name] = table
    elif quantities:
        raise RavenError("--measure needs groups that differ in a number. Score with --by step.")
    files = {}
    for name, table in made.items():
        files[f"{name}.tex"] = latex(table, selection.signatures).encode()
        files[f"{name}.md"] = markdown(table, selection.signatures).encode()
        files[f"{name}.csv"] = csv(table)
    # A figure has all the numbers of a table with its name, and more.
    files |= {f"{name}.csv": csv_bytes(*chart.sheet()) for name, (_, chart) in charts.items()}
    images = [f"{name}.{format}" for name in charts for format in formats]
    path = Path(output or Path("figures", default_name(selection))).expanduser()
    folder = FigureFolder(path, selection, [*files, *images], force)

    if selection.omission:
        say(f"The figures show {selection.omission}. Choose others with --group.")
    for name in progress_bar("Drawing", "figures", items=charts):
        for format, content in render(*charts[name], inches, formats).items():
            files[f"{name}.{format}"] = content
    return folder.write(files)


def write_report(
    results: ResultsLike,
    output: str | Path | None = None,
    *,
    groups: Sequence[str] = (),
    labels: Sequence[str] = (),
    compare: Sequence[str] = (),
    show_secrets: bool = False,
    force: bool = False,
) -> Path:
    """Write the report, by default to reports/NAME.html, and return its path.

    See `raven.figures.select` for `groups`, `labels` and `compare`. Results of `raven.extract` may
    stand beside those of scoring: they get a section, to which those three do not apply.
    Secrets are masked, unless `show_secrets` is true.
    """
    from raven.report.page import page

    opened = results.results if isinstance(results, Selection) else open_all(results)
    scored = [item for item in opened if item.command == "score"]
    extracted = [item for item in opened if item.command == "extract"]
    extraction = None
    if scored and extracted:
        results, extraction = scored, select(extracted)
    selection = select(results, groups, labels, compare)
    whole = Selection(selection.results + (extracted if extraction else []), [])
    path = Path(output or Path("reports", f"{default_name(whole)}.html")).expanduser()
    if path.is_dir():
        raise RavenError(f"{path} is a folder. Give -o a file, such as {path / 'report.html'}.")
    permit(path, "report", ours=path.is_file() and _recognise(path) is not None)
    folder = Output(
        path.parent, "report", origin(whole), force, _recognise, "a report of other results"
    )
    folder.check([path.name])
    text = page(selection, extraction=extraction, show_secrets=show_secrets)
    folder.write({path.name: text.encode(errors="backslashreplace")})
    return path


def _recognise(path: Path) -> Written | None:
    with path.open("rb") as file:
        stamp = _STAMP.search(file.read(400))
    return Written(stamp[1].decode(), edited=None) if stamp else None
