"""Every table of some results. The columns follow from the list of measures."""

from collections.abc import Iterator, Sequence

from raven.measures import MEASURES, extraction
from raven.measures.definition import SOURCES, Group, Measure, Quantity
from raven.measures.extraction import command_of
from raven.measures.syntax import AT_LIKE_LENGTHS, BY_LENGTH
from raven.results.leakage import leakage_by_copies
from raven.results.selection import Selection, Series
from raven.results.sweeps import Sweep
from raven.tables.columns import (
    Columns,
    at_each_value,
    by_group,
    caveats,
    columns,
    copies_label,
    difference,
    heading,
    is_known,
    meanings_of,
    number,
    scalar_quantities,
    shown_measures,
    titled_table,
)
from raven.tables.model import Cell, Number, Table
from raven.wording import MISSING

ALL_CORPORA = "All together"
_NOVELTY = MEASURES["novelty"]
_NAMES = {"syntax": "syntactic-novelty"}  # of files, where it is not the measures' `table`


def tables(selection: Selection) -> dict[str, Table]:
    """By name, every table for which the results hold something."""
    if selection.command == "extract":
        return {table.name: table for table in _extraction_tables(selection)}
    scored = (measure for measure in shown_measures(selection) if command_of(measure) == "score")
    keys = dict.fromkeys(measure.table for measure in scored)
    overview, copying, *others = (_of_measures(selection, key) for key in keys)
    made = [overview, copying, *(_novelty_by_n(selection, source) for source in SOURCES)]
    made += [
        _differences(selection),
        *others,
        _leakage_by_copies(selection),
        _subgroups(selection),
        _variants(selection),
    ]
    return {table.name: table for table in made if table.rows}


def against_field(selection: Selection, along: Sweep, quantities: Sequence[Quantity] = ()) -> Table:
    """The groups in the order of a numeric field, with the given measures or all scalar ones."""
    quantities = quantities or list(scalar_quantities(selection).values())
    named = [(series.label, MISSING, series) for series in along.level]
    for line, groups in along.lines.items():
        named += [(line.label, str(value), series) for value, series in groups.items()]
    header = ["Group", along.field, *(heading(selection, quantity) for quantity in quantities)]
    rows: list[list[Cell]] = [
        [name, value, *(number(quantity, series.group) for quantity in quantities)]
        for name, value, series in named
    ]
    return titled_table(
        along.file_name("measures"), meanings_of(selection, quantities), header, rows, 2
    )


def _extraction_tables(selection: Selection) -> list[Table]:
    quantities = [measure.at() for measure in extraction.MEASURES]
    header = ["Group", "Copies", "Passages", *(heading(selection, q) for q in quantities)]
    caption = meanings_of(selection, quantities)

    def row(series: Series, copies: str, part: Group) -> list[Cell]:
        return [
            series.label,
            copies,
            Number(part["samples"]),
            *(number(q, part) for q in quantities),
        ]

    pooled = [row(series, "all", series.group) for series in selection.series]
    ranges = [
        row(series, copies_label(part["least"], part["most"]), part)
        for series in selection.series
        for part in series.group["by_count"]
    ]
    lead = "The draw favours repeated text, so these are not the corpus's rates."
    return [
        titled_table("extraction-overview", f"{lead} {caption}", header, pooled, text_columns=2),
        titled_table("extraction-by-copies", caption, header, ranges, text_columns=2),
    ]


def _of_measures(selection: Selection, key: str) -> Table:
    measures = [measure for measure in MEASURES.values() if measure.table == key]
    if key == "corpora":
        return _corpora(selection, measures)
    if key == BY_LENGTH.table:
        return _by_sentence_length(selection)
    if key != "overview":
        quantities = [q for measure in measures for q in at_each_value(selection, measure, most=8)]
        return by_group(selection, _NAMES.get(key, key), columns(selection, quantities), quantities)
    quantities = list(map(selection.typical, measures))
    sizes: Columns = {
        head: [Number(series.group[size]) for series in selection.series]
        for head, size in (("Samples", "samples"), (selection.unit.capitalize(), "tokens"))
    }
    return by_group(selection, key, sizes | columns(selection, quantities), quantities)


def _novelty_by_n(selection: Selection, source: str) -> Table:
    quantities = at_each_value(selection, _NOVELTY, most=10, source=source)
    sizes = (f"n = {dict(quantity.parameters)['n']} (%)" for quantity in quantities)
    cells = dict(zip(sizes, columns(selection, quantities).values(), strict=True))
    name = "novelty-by-n" + ("" if source == "both" else f"-{source}")
    return by_group(selection, name, cells, quantities)


def _differences(selection: Selection) -> Table:
    others = [m for m in MEASURES.values() if m.difference_place and m not in (_NOVELTY, BY_LENGTH)]
    quantities = [_NOVELTY.at(n=n) for n in (2, 4, 8)]
    quantities += [q for measure in others for q in at_each_value(selection, measure, most=1)]
    differences = [series.group["difference"] for series in selection.series]
    cells: Columns = {
        quantity.label(selection.settings): [difference(quantity, each) for each in differences]
        for quantity in quantities
    }
    cells["Paired"] = [("yes" if d["paired"] else "no") if d else MISSING for d in differences]
    lead = (
        "Each group minus its baseline, with shares in percentage points. "
        "Paired groups share their prompts with the baseline."
    )
    lead = " ".join([lead, *caveats(selection)])
    return by_group(selection, "baseline-difference", cells, [], lead)


def _corpora(selection: Selection, measures: list[Measure]) -> Table:
    together = {
        "corpus_novelty": selection.typical(_NOVELTY, source="training"),
        "corpus_copied": MEASURES["copied"].at(),
    }

    def rows(group: Group) -> Iterator[list[Cell]]:
        for name in (corpus["name"] for corpus in group["corpora"]):
            yield [name, *(number(selection.typical(m, corpus=name), group) for m in measures)]
        shares = (together.get(measure.key) for measure in measures)
        yield [ALL_CORPORA, *(number(share, group) if share else MISSING for share in shares)]

    quantities = list(map(selection.typical, measures))
    header = ["Group", "Corpus", *(heading(selection, quantity) for quantity in quantities)]
    cells = [[s.label, *r] for s in selection.series if s.group["corpora"] for r in rows(s.group)]
    caption = " ".join(filter(None, (q.meaning(selection.settings) for q in quantities)))
    return titled_table("corpora", caption, header, cells, text_columns=2)


def _by_sentence_length(selection: Selection) -> Table:
    rows: list[list[Cell]] = []
    for series in selection.series:
        rates, differences = series.group[BY_LENGTH.key], series.group["difference"]
        for band, rate in (rates or {}).items():
            quantity = BY_LENGTH.at(sentence_length=band)
            shares = number(quantity, series.group), difference(quantity, differences)
            rows.append([series.label, band, Number(rate["total"]), *shares])
        if rates and (like := (differences or {}).get(AT_LIKE_LENGTHS)):
            total = Number(sum(rate["total"] for rate in rates.values()))
            mean = Number(like["value"], like["ci"], BY_LENGTH.at().format_difference)
            rows.append([series.label, "all", total, MISSING, mean])
    header = ["Group", "Tokens", "Sentences", "Novel POS sequences (%)"]
    caption = f"{BY_LENGTH.meaning} Short sentences and headings are seldom novel in any text."
    if any(is_known(row[-1]) for row in rows):
        header.append("Minus baseline (points)")
        caption += " For all lengths, the differences are weighted by the group's sentences."
    return titled_table(BY_LENGTH.table, caption, header, [row[: len(header)] for row in rows], 2)


def _leakage_by_copies(selection: Selection) -> Table:
    rows: list[list[Cell]] = [
        [
            series.label,
            copies_label(row.least, row.most),
            Number(row.records),
            Number(row.reproduced),
            Number(row.reproduced / row.records, None, _NOVELTY.at().format),
        ]
        for series in selection.series
        for row in leakage_by_copies(series.group, series.results.summary)
    ]
    header = ["Group", "Copies", "Records", "Reproduced", "Share (%)"]
    caption = "The corpus's distinct records by their number of copies, and those reproduced."
    return titled_table("leakage-by-copies", caption, header, rows, text_columns=2)


def _subgroups(selection: Selection) -> Table:
    rows: list[list[Cell]] = []
    for results in selection.results:
        names = {s.group["name"]: s.label for s in selection.series if s.results is results}
        for breakdown in results.summary["breakdowns"]:
            for row in breakdown["ngrams"]["both"] if names.keys() & breakdown["subgroups"] else []:
                least, novelty = row["least_novel_group"] or MISSING, _NOVELTY.at(n=row["n"])
                shares = (row[key] for key in ("least_novel", "macro_average", "pooled"))
                rows.append(
                    [breakdown["pooled"]["name"], names.get(least, least), Number(row["n"])]
                    + [Number(share, None, novelty.format) for share in shares]
                    + [difference(novelty, breakdown["gap"])]
                )
    header = ["Input", "Least novel subgroup", "n", "Its novelty", "Macro average", "Pooled"]
    caption = (
        "The percentage of novel n-grams across subgroups. "
        "The macro average weighs each subgroup alike, and the pooled figure each n-gram."
    )
    if any(is_known(row[-1]) for row in rows):
        header.append("Gap")
        caption += " The gap is shifted minus in-domain prompts, in points."
    return titled_table("subgroups", caption, header, [row[: len(header)] for row in rows], 2)


def _variants(selection: Selection) -> Table:
    return titled_table(
        "prompt-variants",
        "Samples from a changed prompt, each paired with the one from the original prompt. "
        "The rate is of new copies, among the pairs whose original drew none.",
        ["Model", "Variant", "Pairs", "Original copies", "Lost copies", "New copies", "Rate (%)"],
        [
            [
                " ".join(str(row[key]) for key in ("model", "decoding") if row[key])
                or row["input"],
                str(row["variant"]),
                *(
                    Number(row[k])
                    for k in ("pairs", "original_copies", "lost_copies", "new_copies")
                ),
                Number(row["rate"], None, _NOVELTY.at().format),
            ]
            for results in selection.results
            for row in results.summary["variants"]
        ],
        text_columns=2,
    )
