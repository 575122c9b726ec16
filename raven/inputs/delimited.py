"""CSV and TSV, as rows of named values."""

import csv
import re
from collections.abc import Iterable
from functools import partial
from itertools import chain, islice
from typing import Any

from raven.inputs import streams
from raven.inputs.fields import CHAT_FIELDS, REPLY_LISTS, TEXT_FIELDS, USUAL_FIELDS
from raven.inputs.options import MAX_ROW_BYTES
from raven.inputs.reading import BadRow, Reading, Rows
from raven.inputs.turns import is_chat, parsed_value
from raven.wording import counted

_NESTED = {*CHAT_FIELDS, *REPLY_LISTS, "choices", "candidates", "resps", "arguments", "history"}
_NESTED |= {"request", "body", "params", "contents", "turns", "token_ids", "prompt_token_ids"}
_NESTABLE = (USUAL_FIELDS | _NESTED | {"result"}) - set(TEXT_FIELDS)
_PROGRAMS_MARKS = {"generated_text", "status_code", "usage", "usageMetadata", "finish_reason"}
_TRIAL_LINES = 100
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\udc00"  # no decoded text holds it


def delimited_rows(reading: Reading) -> Rows:
    """The rows under the header, each numbered by the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    with streams.open_text(reading) as stream:
        lines = streams.lines_of(stream, reading)
        opening = list(islice(lines, _TRIAL_LINES))
        above = _lines_above_header(opening, reading)
        dialect = _dialect(opening[above:])
        header: list[str] = []
        records = _records if dialect["delimiter"] not in "\t|" else partial(_tabbed, reading)
        for number, cells in records(chain(opening[above:], lines), dialect, above):
            if isinstance(cells, BadRow):
                yield number, cells
            elif streams.UNDECODABLE in (content := "".join(cells)):
                yield number, streams.undecodable(reading)
            elif (not content or content.isspace()) and (len(header) != 1 or cells != [""]):
                continue
            elif not header:
                header = _header(cells, number, reading)
                nestable = [name for name in header if name.lower() in _NESTABLE]
            elif len(cells) < len(header) or any(cells[len(header) :]):
                yield number, _misfit(cells, header)
            elif cells != header or len(header) == 1:  # joined files repeat their header
                row = dict(zip(header, cells, strict=False))
                for name in nestable:
                    if row[name].startswith(("[", "{")):
                        row[name] = _nested(name.lower(), row[name])
                yield number, row


def _nested(name: str, cell: str) -> Any:
    """The list or object in a cell, unless it could be a model's reply that is in JSON."""
    value = parsed_value(cell)
    if name in _NESTED or is_chat(value) or (name == "result" and isinstance(value, dict)):
        return value
    first = value[0] if isinstance(value, list) and value else value
    return value if isinstance(first, dict) and _PROGRAMS_MARKS.intersection(first) else cell


def opens_like_table(opening: str) -> bool:
    """Whether a file without a telling suffix starts with a header of several plain names."""
    header = opening.lstrip("\ufeff").partition("\n")[0].rstrip("\r")
    names = [name.strip('"').lower() for name in header.split(_separator(header))]
    plain = all(name.isidentifier() or not name for name in names)
    return len(names) > 1 and plain and not USUAL_FIELDS.isdisjoint(names)


def _records(lines: Iterable[str], dialect: dict[str, Any], above: int = 0) -> Rows:
    reader = csv.reader(lines, strict=True, **dialect)
    while True:
        number = above + reader.line_num + 1
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            remedy = 'Put such a cell in double quotes, and write each quote inside it as "".'
            yield number, BadRow(f"the quoting is broken ({error}). {remedy}")


def _tabbed(reading: Reading, lines: Iterable[str], dialect: dict[str, Any], above: int) -> Rows:
    """Records parted by tabs or bars, which many programs write with no quoting at all.

    Whether this file is quoted is decided at the first cell that opens with a quote.
    """
    lines, separator = iter(lines), dialect["delimiter"]
    spaced = dialect["skipinitialspace"]
    for number, line in enumerate(lines, above + 1):
        cells = line.removesuffix("\n").split(separator) if line != "\n" else []
        cells = [cell.lstrip(" ") for cell in cells] if spaced else cells
        if '"' in line and any(cell.startswith('"') for cell in cells):
            if _is_unquoted(reading, dialect, above):
                dialect = dialect | {"quoting": csv.QUOTE_NONE}
            yield from _records(chain([line], lines), dialect, number - 1)
            return
        yield number, cells


def _is_unquoted(reading: Reading, dialect: dict[str, Any], above: int) -> bool:
    """Whether to take quotes as text: they would break or merge lines that are whole rows."""
    widths: list[int] = []  # of the lines of the current record, if quotes are text

    def noted(lines: Iterable[str]) -> Iterable[str]:
        for line in lines:
            if line.strip():
                widths.append(line.count(dialect["delimiter"]) + 1)
            yield line

    width, merges = 0, False
    with streams.open_text(again := streams.uncounted(reading)) as stream:
        for _, cells in _records(
            noted(islice(streams.lines_of(stream, again), above, None)), dialect
        ):
            if not widths:
                continue
            width = width or widths[0]
            if isinstance(cells, BadRow) or len(cells) != width:
                if widths[0] == width:
                    return True
            elif set(widths) != {width}:
                return False
            merges |= len(widths) > 1
            widths.clear()
    return merges


def _misfit(cells: list[str], header: list[str]) -> BadRow:
    return BadRow(
        f"this row has {counted(len(cells), 'cell')}, and the header {len(header)}. "
        "Quote any text that holds the separator or a line break."
    )


def _lines_above_header(opening: list[str], reading: Reading) -> int:
    """How many lines, such as a title, lie above a wider header that names a text field."""
    wanted = USUAL_FIELDS | {path.lower() for path in reading.options.text_fields}
    widest = 0
    for above, line in enumerate(opening):
        cells = [cell.strip('" \n').lower() for cell in line[:10_000].split(_separator(line))]
        names = [cell for cell in cells if cell]
        if wanted.intersection(names):
            if len(names) <= widest:
                break
            if widest:
                sentence = f"Left out {counted(above, 'line')} above {reading.file.name}'s header."
                reading.tally.left_out.append(sentence)
            return above
        widest = max(widest, len(names))
    return 0


def _separator(header: str) -> str:
    """The header's separator. A single column has none, so its text may hold commas."""
    unquoted = re.sub(r'"[^"]*"', "", header[:10_000])
    separator = max(_SEPARATORS, key=unquoted.count)
    return separator if separator in unquoted else _NO_SEPARATOR


def _dialect(opening: list[str]) -> dict[str, Any]:
    rows = list(filter(str.strip, opening)) or [""]
    separator = _separator(rows[0])
    spaced = rows[0].count(separator) == rows[0].count(separator + " ") > 0
    return {"delimiter": separator, "skipinitialspace": spaced}


def _header(cells: list[str], number: int, reading: Reading) -> list[str]:
    names = [cell.strip() for cell in cells]
    while not names[-1]:
        names.pop()
    named = [name for name in names if name]
    if len(set(named)) < len(named):
        raise reading.error("two columns of the header have one name. Rename one.", number)
    return names
