"""The commands that make and read results."""

import json
import sys
from pathlib import Path
from typing import Any

import raven
from raven.cli import options
from raven.cli.options import Argument, command, option
from raven.errors import RavenError
from raven.progress import say
from raven.wording import counted, percent, printable

_RESULTS = Argument("RESULTS...", "Folders that `raven score` or `raven extract` wrote.", Path)
_GROUPS = [
    option("--group NAME...", "Show only this group. Repeat it to set an order.", keyword="groups"),
    option("--label TEXT...", "A new name for each group shown, in order.", keyword="labels"),
    option(
        "--compare PART...",
        "A part of the signature, such as corpus, in which the results are meant to differ.",
    ),
]
_EXAMPLE_WORDS = 4


@command(
    "score",
    Argument("GENERATIONS...", "Files, folders or globs, each a group; - is standard input."),
    options.INDEXES,
    options.TOKENIZER,
    option("-o --output RESULTS", "By default, results/NAME.", Path),
    option("--baseline FILE", "Text to compare with, such as held-out human text."),
    option("--prompts FILE", "One prompt for each generation."),
    option(
        "--by FIELD...",
        "Split groups by a field; repeat it for several. More than 12 distinct numbers fall into "
        "quartiles: FIELD:10,100 sets the edges, and FIELD:each keeps every value.",
    ),
    option("--full", "Print every table, not only the first screen."),
    options.JSON,
    options.FORCE,
    measures=[
        option("--canaries FILE", "Further secrets to look for, one on each line.", Path),
        option(
            "--near-copies/--no-near-copies",
            "Find near copies and reworded passages. On wherever the corpus holds text.",
        ),
        option("--near-copy-length N", "The fewest words in such a passage.", int),
        option(
            "--contamination",
            "List the records that hold each sample, as a test item.",
        ),
        option("--in-domain FIELD=VALUE...", "Report the gap between these samples and the rest."),
        option("--quality-model MODEL", "Measure perplexity under this language model."),
        option("--max-n N", "The largest n-grams to report.", int),
        option("--supercopy-length N", "The shortest match that is a supercopy.", int),
        option(
            "--creativity-lengths FIRST-LAST", "The lengths that the Creativity Index sums over."
        ),
        option("--no-syntax", "Skip syntactic novelty.", keyword="syntax", flag_value=False),
    ],
    reading_files=[
        options.TEXT_FIELD,
        options.PROMPT_FIELD,
        option("--baseline-field FIELD", "The baseline's text field, if it differs."),
        options.LINES,
        option("--turns all|last", "Which assistant turns of a chat to score."),
        option("--reasoning", "Score each reply's reasoning in place of the reply."),
        options.ENCODING,
        options.SKIP_BAD_ROWS,
    ],
    parsing=options.PARSING,
    resources=[options.WORKERS, options.SCHEDULER],
)
def score(
    generations: list[str], output: Path | None, as_json: bool, full: bool, **keywords: Any
) -> None:
    """Measure how much of a model's output is new.

    Prints the answer on one screen. Writes every measure, and the copied passages, to a folder
    that `raven plot`, `raven report` and `raven check` read.
    """
    from raven.api.generations import default_output, named_sources
    from raven.results.contaminated import SHEET

    paths = options.locations(generations)
    output = output or default_output(list(named_sources(paths, None)))
    result = raven.score(paths, output=output, **keywords)
    if as_json:
        print(json.dumps(result.summary, indent=2))
        return
    from raven.tables.screen import print_results

    print_results(result, full)
    print(printable(f"Results: {output}"))
    if keywords["contamination"]:
        print(printable(f"Contaminated items: {output / SHEET}"))


@command(
    "write_report",
    _RESULTS,
    option("-o --output FILE", "By default, reports/NAME.html.", Path),
    option("--show-secrets", "Do not mask keys, e-mail addresses and other secrets."),
    options.FORCE,
    groups=_GROUPS,
)
def report(**keywords: Any) -> None:
    """Write one HTML page in which to read the copies.

    It works offline, and holds the findings, the figures, and the samples beside their sources.
    """
    print(printable(str(raven.write_report(**keywords))))


@command(
    "plot",
    _RESULTS,
    option("-o --output FOLDER", "By default, figures/NAME.", Path),
    option("--width WIDTH", "column (3.03 in), page (6.30 in), or inches."),
    option("--format FORMAT...", "pdf, svg or png. By default, all three.", keyword="formats"),
    option(
        "--measure NAME...",
        "Draw this measure against a numeric --by field, as in supercopies or novelty:n=8.",
        keyword="measures",
    ),
    option("--against FIELD", "That field, if there are several. By default, the first."),
    options.FORCE,
    groups=_GROUPS,
)
def plot(**keywords: Any) -> None:
    """Write figures and tables for a paper.

    Each figure comes with its numbers as CSV, and each table as LaTeX and Markdown.
    Several results are drawn together.
    """
    paths = raven.plot(**keywords)
    for stem in dict.fromkeys(path.with_suffix("") for path in paths):
        suffixes = sorted(path.suffix[1:] for path in paths if path.stem == stem.name)
        print(printable(f"{stem}.{{{','.join(suffixes)}}}"))


@command(
    "check",
    Argument("SUITE.toml", "The tests.", Path, keyword="suite"),
    Argument("[RESULTS]...", "Results folders, in place of those that the suite names.", Path),
    option("--junit FILE", "Also write the scorecard as JUnit XML.", Path),
)
def check(**keywords: Any) -> None:
    """Test results against thresholds, invariances and directions.

    Exits 0 if all tests pass, 1 if one fails, and 2 if the suite cannot be run as written.
    """
    scorecard = raven.check(**keywords)
    print(scorecard)
    if not scorecard.passed:
        sys.exit(1)


@command(
    "list_words",
    Argument("RESULTS|SHEET.csv", "A results folder, or a judged sheet.", Path, keyword="results"),
    option(
        "-o --output FILE", "The sheet. By default, such as NAME-words.csv.", Path, keyword="sheet"
    ),
    option("--of WHAT", "words, or a random sample of novel bigrams or structures."),
    option("-i --index INDEX", "With --of structures, show the training sentences of arcs too."),
    option("--force", "Replace another sheet, if it has no judgements."),
    options.JSON,
)
def words(
    results: Path, sheet: Path | None, of: str, index: str | None, force: bool, as_json: bool
) -> None:
    """List what is novel for judging, or sum up a judged sheet.

    Write y or n in the empty columns for as many rows as you like, from the top.
    """
    import orjson

    from raven.results.folder import SUMMARY, Results

    if results.name == SUMMARY or not (results.is_file() or results.suffix.lower() == ".csv"):
        opened = Results.open(results)
        sheet = sheet or Path(f"{opened.name}-{of}.csv")
        rows = raven.list_words(opened, sheet, of=of, index=index, force=force).to_pylist()
        say(f"Wrote {counted(len(rows), of[:-1])} to {sheet}. Once judged: raven words {sheet}")
        show = _print_words if of == "words" else _print_examples
    elif sheet or force or index:
        raise RavenError(f"-o, -i and --force are for writing a sheet; {results} is one to read.")
    else:
        rows, show = raven.judged_rates(results).to_pylist(), _print_rates
    if as_json:
        print(orjson.dumps(rows).decode())
    else:
        show(rows)


def _nested(rows: list[dict[str, Any]]) -> dict[str, dict[str, list[dict[str, Any]]]]:
    """The rows by group and category."""
    groups: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for row in rows:
        groups.setdefault(row["group"], {}).setdefault(row.get("category", ""), []).append(row)
    return groups


def _print_words(rows: list[dict[str, Any]]) -> None:
    from raven.measures.word_formation import CATEGORIES
    from raven.tables.terminal import Page

    page = Page()
    for group, categories in sorted(_nested(rows).items()):
        total = sum(map(len, categories.values()))
        page.paragraph(f"{group}: {counted(total, 'distinct novel word')}", "bold")
        for category in filter(categories.__contains__, CATEGORIES):
            found = categories[category]
            examples = (
                row["word"][:30] + (f" ({row['base']})" if row["base"] else "")
                for row in found[:_EXAMPLE_WORDS]
            )
            page.line(f"  {category:10} {len(found):7,}  {', '.join(examples)}")


def _print_examples(rows: list[dict[str, Any]]) -> None:
    from raven.tables.terminal import Page

    page = Page()
    for group, categories in sorted(_nested(rows).items()):
        page.paragraph(group, "bold")
        for category, found in sorted(categories.items()):
            if category:
                page.line(f"  {category:38} {len(found):5,}  {found[0]['structure'][:30]}")
            else:
                for row in found[:_EXAMPLE_WORDS]:
                    page.paragraph(row["context"], indent=2)


def _print_rates(rows: list[dict[str, Any]]) -> None:
    from raven.tables.model import Cell, Number, Table
    from raven.tables.terminal import Page

    table: list[list[Cell]] = []
    for group, categories in _nested(rows).items():
        for category, rates in categories.items():
            table.append([f"{group}, {category}" if group else category])
            for rate in rates:
                interval = [rate["low"], rate["high"]] if rate["judged"] else None
                table[-1] += [Number(rate["rate"], interval, percent), Number(rate["judged"])]
    aspects = dict.fromkeys(row["aspect"] for row in rows)
    header = [
        "",
        *(head for name in aspects for head in (f"{name.capitalize()}: yes (%)", "Judged")),
    ]
    Page().table(Table("", "Judgements", "Brackets hold 95% intervals.", header, table))
