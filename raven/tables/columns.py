"""What tables are made of: the quantities to show, their cells, headings and captions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from raven.measures import MEASURES
from raven.measures.definition import Group, Measure, Quantity
from raven.results.selection import Selection
from raven.tables.model import Cell, Number, Table
from raven.wording import MISSING

INTERVALS = "Brackets hold 95% intervals."
Columns = dict[str, list[Cell]]  # by heading, with a cell for each group


def number(quantity: Quantity, group: Group) -> Number:
    estimate = quantity.of_group(group)
    return Number(estimate["value"], estimate["ci"], quantity.format)


def difference(quantity: Quantity, differences: Group | None) -> Number:
    estimate = quantity.of_difference(differences)
    return Number(estimate["value"], estimate["ci"], quantity.format_difference)


def caveats(selection: Selection) -> list[str]:
    """What has to be known in order to read the differences from the baseline."""
    compared = [series for series in selection.series if series.group["difference"]]
    affected = defaultdict(list)
    for series in compared:
        for text in series.group["difference"].get("caveats") or ():
            affected[text].append(f"“{series.label}”")
    if len(compared) == 1:
        return list(affected)

    def subject(names: list[str]) -> str:
        if len(names) == len(compared):
            return "each group"
        return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if names[3:] else "")

    return [f"For {subject(names)}: {text}" for text, names in affected.items()]


def heading(selection: Selection, quantity: Quantity) -> str:
    return quantity.label(selection.settings) + (" (%)" if quantity.measure.percent else "")


def shown_measures(selection: Selection) -> list[Measure]:
    """Without --contamination its measures only screen the samples, and miss many test items."""
    is_judged = all("contamination" in results.signature for results in selection.results)
    return [m for m in MEASURES.values() if is_judged or "contamination" not in m.signature]


def scalar_quantities(selection: Selection) -> dict[str, Quantity]:
    """By heading, novelty at its typical n and each measure that needs no parameter.

    It leaves out those that are zero in every group, and those that have no `meaning`.
    """
    quantities = (
        selection.typical(measure)
        for measure in shown_measures(selection)
        if measure.key == "novelty"
        or (measure.meaning and all(p.default for p in measure.parameters))
    )
    return {
        heading(selection, quantity): quantity
        for quantity in quantities
        if any(quantity.of_group(series.group)["value"] for series in selection.series)
    }


def at_each_value(
    selection: Selection, measure: Measure, most: int, **fixed: Any
) -> list[Quantity]:
    """A measure at each value of the parameter that has no default.

    Of a number there are at most `most`: the typical one, and others in even ratios.
    """
    free = next((p for p in measure.parameters if p.default is None), None)
    if free is None or most == 1:
        return [selection.typical(measure, **fixed)]
    fixed = {p.name: p.default for p in measure.parameters if p is not free} | fixed
    stored = (q for series in selection.series for q in measure.stored(series.group, **fixed))
    values = list(dict.fromkeys(dict(quantity.parameters)[free.name] for quantity in stored))
    if free.is_number:  # a summary may hold more rows than the measure is defined for
        values = [value for value in values if value >= free.choices(selection.settings)[0]]
    values = [value for value in values if value not in free.withheld]
    if free.is_number and len(values) > most:
        chosen = {min(values), max(values)} | ({free.typical} & set(values))
        while len(chosen) < most:  # next, the value that lies farthest from all of those
            chosen.add(max(values, key=lambda v: min(max(v / c, c / v) for c in chosen)))
        values = list(chosen)
    if free.is_number:
        values.sort()
    return [measure.at(**fixed, **{free.name: value}) for value in values]


def columns(selection: Selection, quantities: Sequence[Quantity]) -> Columns:
    return {
        heading(selection, quantity): [number(quantity, s.group) for s in selection.series]
        for quantity in quantities
    }


def by_group(
    selection: Selection, name: str, cells: Columns, explained: Sequence[Quantity], lead: str = ""
) -> Table:
    """A row for each group, without the rows and columns that have no number."""
    cells = {head: column for head, column in cells.items() if any(map(is_known, column))}
    rows = zip((series.label for series in selection.series), *cells.values(), strict=True)
    filled = [list(row) for row in rows if any(map(is_known, row[1:]))]
    caption = f"{lead} {meanings_of(selection, explained)}"
    return titled_table(name, caption, ["Group", *cells], filled)


def titled_table(
    name: str, caption: str, header: list[str], rows: list[list[Cell]], text_columns: int = 1
) -> Table:
    if any(isinstance(cell, Number) and cell.ci for row in rows for cell in row):
        caption = f"{caption.strip()} {INTERVALS}"
    title = name.replace("-", " ").capitalize().replace("Pos ", "POS ")
    return Table(name, title, caption.strip(), header, rows, text_columns)


def meanings_of(selection: Selection, quantities: Sequence[Quantity]) -> str:
    """What the measures mean, for those that some group has."""
    meanings = (
        quantity.meaning(results.summary["settings"])
        for quantity in quantities
        if any(is_known(number(quantity, series.group)) for series in selection.series)
        for results in selection.results
    )
    return " ".join(filter(None, dict.fromkeys(meanings)))


def is_known(cell: Cell) -> bool:
    return cell != MISSING if isinstance(cell, str) else cell.value is not None


def copies_label(least: int, most: int) -> str:
    """A range of numbers of copies, such as `1` or `4–7`."""
    return f"{least:,}" if least == most else f"{least:,}–{most:,}"
