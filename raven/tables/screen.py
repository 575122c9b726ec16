"""Results as `raven score` prints them: the answer on one screen, or everything."""

from dataclasses import replace

from raven.inputs.tally import Tally
from raven.measures import MEASURES
from raven.measures.sources import is_mostly_boilerplate
from raven.results.folder import Results
from raven.results.selection import Selection, Series, select
from raven.secrets import masked
from raven.tables.answer import headline_counts, most_copying, origin, quotation, strongest_copies
from raven.tables.catalogue import tables
from raven.tables.columns import INTERVALS, by_group, columns
from raven.tables.findings import ANSWER, findings
from raven.tables.model import Table
from raven.tables.terminal import Page
from raven.wording import counted

_LINES = 39  # for a model and its baseline; the command adds one, to name its folder
_ROWS = 7  # groups on the first screen
_INPUTS = 3  # that the first screen describes one by one
_COPIES = 3  # quoted in full output
_CURVE = 10  # the largest n in the small curve
_BARS = "▁▂▃▄▅▆▇█"


class _MaskedPage(Page):
    """Masks the secrets that names hold, as after `--by user`, before they are wrapped or cut."""

    def paragraph(self, text: str, style: str = "", indent: int = 0) -> None:
        super().paragraph(masked(text), style, indent)

    def table(self, table: Table) -> None:
        rows = [[masked(c) if isinstance(c, str) else c for c in row] for row in table.rows]
        super().table(replace(table, rows=rows))


class _LineCounter(_MaskedPage):
    """Counts lines in place of printing them."""

    lines = 0

    def line(self, text: str = "", style: str = "") -> None:
        self.lines += 1


def print_results(results: Results, full: bool = False) -> None:
    page, selection = _MaskedPage(), select(results)
    found = findings(selection, brief=not full)
    further = [text for topic, text in found.items() if topic not in _opening_topics(selection)]
    if not full:
        further = _fitting(selection, found, further)
    _answer(page, selection, found)
    for text in further:
        page.paragraph(text)
    has_items = "contamination" in results.signature
    for name, table in tables(selection).items() if full or has_items else ():
        if full or name == "contamination":
            page.table(table)
    if full and strongest_copies(selection):
        _strongest_copies(page, selection)
    _small_print(page, selection, full)


def _opening_topics(selection: Selection) -> list[str]:
    """The answer and, if the two sides are written differently, that warning beside it."""
    differences = filter(None, (series.group["difference"] for series in selection.series))
    # Cutting to like lengths has a caveat too, but that one casts no doubt on the answer.
    if any(len(each.get("caveats") or ()) > bool(each.get("cut")) for each in differences):
        return ["Reproduced", "Copying", "Comparability", "Strongest copy"]
    return list(ANSWER)


def _answer(page: Page, selection: Selection, found: dict[str, str]) -> None:
    for topic in filter(found.__contains__, _opening_topics(selection)):
        page.paragraph(found[topic], "bold" if topic in ("Reproduced", "Copying") else "")
    for _, match in strongest_copies(selection)[:1]:
        page.paragraph(quotation(match, 2 * page.width - 24), "cyan", indent=2)
    page.table(_compact_table(page, selection))


def _fitting(selection: Selection, found: dict[str, str], further: list[str]) -> list[str]:
    """As many of the further findings as the screen has room for."""
    draft = _LineCounter()
    _answer(draft, selection, found)
    _small_print(draft, selection, full=False)
    room = _LINES + 2 * max(len(_shown(selection)) - 2, 0)
    for number, text in enumerate(further):
        draft.paragraph(text)
        if draft.lines > room:
            return further[:number]
    return further


def _small_print(page: Page, selection: Selection, full: bool) -> None:
    (results,) = selection.results
    page.line()
    for text in _what_was_read(results, selection.corpus_unit, full):
        page.paragraph(text, "dim")
    page.paragraph(" ".join(results.summary["notes"]), "dim")
    page.line(f"Signature: {results.summary['signature']}", "dim")
    if not full:
        page.paragraph("See more with --full, `raven report` or `raven plot`.", "dim")


def _compact_table(page: Page, selection: Selection) -> Table:
    """The columns come in order of importance, and those that the page has no room for stay out."""
    shown = replace(selection, series=_shown(selection))
    last = min(_CURVE, selection.settings["max_n"])
    cells = columns(shown, [MEASURES["copied"].at(), selection.typical(MEASURES["novelty"])])
    cells[f"Novelty at n = 1–{last}"] = [_curve(series, last) for series in shown.series]
    others = [
        MEASURES["perplexity"].at(),
        *headline_counts(selection),
        MEASURES["longest_match"].at(),
    ]
    for heading, column in columns(shown, others).items():
        if page.fits(by_group(shown, "", cells | {heading: column}, [])):
            cells[heading] = column
    caption = f"Novel: in neither the corpus nor the text before. {INTERVALS}"
    if len(shown.series) < len(selection.series):
        caption += f" These are {len(shown.series)} of {len(selection.series):,} groups."
    return replace(by_group(shown, "", cells, []), caption=caption)


def _shown(selection: Selection) -> list[Series]:
    """In their usual order: a baseline, those that the headline names, and the most copying."""
    named = [*headline_counts(selection).values(), *(s for s, _ in strongest_copies(selection)[:1])]
    first = [selection.series[0], *named] if selection.series[0].group["baseline"] else named
    kept = list(dict.fromkeys([*first, *most_copying(selection)[1], *selection.series]))[:_ROWS]
    return [series for series in selection.series if series in kept]


def _curve(series: Series, last: int) -> str:
    """Novelty by n in bars from none to all."""
    shares = (row["novelty"] for row in series.group["ngrams"]["both"][:last])
    return "".join(" " if share is None else _BARS[round(7 * share)] for share in shares)


def _strongest_copies(page: Page, selection: Selection) -> None:
    page.line()
    page.line("Strongest copies", "bold")
    for series, match in strongest_copies(selection)[:_COPIES]:
        size, times = selection.size_of(match), counted(match["count"], "time")
        page.paragraph(f"{size} in sample {match['id']} of {series.label}, {times} in the corpus")
        details = [match["source_id"], match["source_role"]]
        place = [origin(match), *filter(None, [] if is_mostly_boilerplate(match) else details)]
        page.line(f"  {', '.join(place)}", "dim")
        page.paragraph(quotation(match, 2 * page.width - 24), "cyan", indent=2)


def _what_was_read(results: Results, unit: str, full: bool) -> list[str]:
    """However short the account, it says all that was left out."""
    inputs, account = results.summary["inputs"], []
    for corpus in results.summary["corpora"]:
        records = corpus.get("records")
        parts = counted(records, "record") if records else counted(corpus["documents"], "document")
        account.append(f"Corpus {corpus['name']}: {corpus['tokens']:,} {unit} in {parts}.")
    tallies = {source["name"]: Tally.from_json(source["read"]) for source in inputs}
    if len(inputs) > _INPUTS and not full:
        together = Tally()
        for tally in tallies.values():
            together.merge(tally)
        tallies = {f"{len(inputs):,} inputs": together}
    for name, tally in tallies.items():
        sentences = (tally if full else replace(tally, opening="")).describe()
        account.append(f"{name}: {' '.join(sentences)}")
    return account if full else [" ".join(account)]
