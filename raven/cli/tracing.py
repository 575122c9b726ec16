"""The command that traces one text."""

import json
import sys
from typing import TYPE_CHECKING, Any

import click

import raven
from raven.cli import options
from raven.cli.options import Argument, command, option
from raven.wording import counted, one_line, opening, printable

if TYPE_CHECKING:
    from raven.scoring.trace import Trace

_QUOTED = 100  # characters


@command(
    "Index.trace",
    Argument("TEXT...", "The text, or - for standard input."),
    options.INDEXES,
    options.TOKENIZER,
    option("--prompt TEXT", "What the text follows."),
    option(
        "--limit N", "The strongest spans to give. By default, only --json gives them all.", int
    ),
    option("--sources N", "Occurrences to give for each span.", int),
    options.JSON,
)
def trace(
    text: list[str], index: list[str], tokenizer: str | None, as_json: bool, **keywords: Any
) -> None:
    """Show which spans of one text are in the corpus, and where."""
    opened = raven.Index.open(*index, tokenizer=tokenizer)
    try:
        given = " ".join(text)
        if given == "-":
            given = sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise raven.RavenError("Standard input is not UTF-8. Save it as UTF-8 text.") from None
    opened.store.foresee([given])
    traced = opened.trace(given, **keywords)
    if as_json:
        print(json.dumps(traced.as_dict()))
    else:
        _print_trace(traced, keywords["limit"])


def _print_trace(traced: "Trace", limit: int | None) -> None:
    from raven.scoring.trace import SPANS_SHOWN, describe_span, places

    most = limit or SPANS_SHOWN
    click.secho(f"{traced}\n", bold=True)
    for piece, number in traced.pieces():
        piece = printable(piece.replace("\r\n", "\n"))
        if number is not None:  # the brackets show the span where colours do not
            piece = click.style(f"⟦{piece}⟧", fg="yellow") + click.style(
                f"[{number + 1}]", dim=True
            )
        click.echo(piece, nl=False)
    click.echo("" if traced.spans else "\n\nNo span is long or rare enough to suggest copying.")
    for number, span in enumerate(traced.spans[:most], 1):
        click.echo(f"\n[{number}] “{one_line(opening(span['text'], _QUOTED))}”")
        click.echo(f"    {describe_span(span, traced.unit)}")
        for place in places(span):
            click.secho(f"    {one_line(place)}", fg="cyan")
    if more := len(traced.spans[most:]):
        click.echo(f"\nAnd {counted(more, 'weaker span')}: --limit lists more.")
