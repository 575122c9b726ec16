"""JSON Lines, JSON arrays and indented JSON, all streamed."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import orjson

from raven.inputs import streams
from raven.inputs.fields import USUAL_FIELDS, spellings, transposed
from raven.inputs.options import MAX_NESTING, MAX_ROW_BYTES
from raven.inputs.reading import BadRow, Part, Reading, Rows, oversized_row, parts_at

MAX_ROW_VALUES = 3_000_000  # or one for every 16 characters, in a row long enough for more

_BLOCK_CHARACTERS = 1 << 20
_MAX_COLUMNS = 200  # of a table with an object for each column, whose gaps take memory
_BLANK = object()
_NESTS = {dict, list}
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_CONTENT = re.compile(r"[^\s\ufeff]")
# Unlike orjson, it takes raw control characters, lone surrogates, NaN and integers of any size.
_LENIENT = json.JSONDecoder(strict=False)


def json_rows(reading: Reading) -> Rows:
    if not reading.part.whole:
        return _line_rows(reading)
    rows = _line_rows(reading) if has_a_row_a_line(reading) else _stream_rows(reading)
    opening = list(islice(rows, 1))
    if opening and (table := _table_rows(opening[0][1])):
        opening += islice(rows, 1)
        if len(opening) == 1:
            return iter([(opening[0][0], {"rows": table})])
    return chain(opening, rows)


def _table_rows(value: Any) -> list[dict[str, Any]]:
    """The rows of an object that is a whole table, as pandas writes one, or with a key a row."""
    if not isinstance(value, dict) or not value:
        return []
    cells = list(value.values())
    if value.keys() - {"index"} == {"columns", "data"} and all(type(c) is list for c in cells):
        names = list(map(str, value["columns"]))
        if all(type(row) is list and len(row) == len(names) for row in value["data"]):
            return [dict(zip(names, row, strict=True)) for row in value["data"]]
    has_text = not USUAL_FIELDS.isdisjoint(spellings(value))
    if all(type(cell) is dict for cell in cells):
        if (
            len(cells) <= _MAX_COLUMNS
            and "".join(numbers := dict.fromkeys(chain(*cells))).isdecimal()
        ):
            return transposed({name: list(map(c.get, numbers)) for name, c in value.items()})
        are_rows = not has_text and USUAL_FIELDS.intersection(spellings(cells[0]))
        are_alike = len(cells) > 1 and cells[0].keys() == cells[1].keys()
        if are_rows and (are_alike or "".join(value).isdecimal()):
            return [{"id": key, **row} for key, row in value.items()]
    rows = transposed(value) if has_text and len(cells) > 1 else []
    # Lists of messages are one row's, so a column of text must hold strings.
    first = {name: cell for name, cell in rows[0].items() if type(cell) is str} if rows else {}
    return rows if len(rows) > 1 and USUAL_FIELDS.intersection(spellings(first)) else []


def split_json(reading: Reading, part_bytes: int) -> list[Part]:
    if reading.options.encoding == "utf-8" and has_a_row_a_line(reading):
        return parts_at(reading.file, streams.line_cuts(reading, part_bytes))
    return [reading.part]


def opens_like_json(opening: str) -> bool:
    """Whether a file without a telling suffix holds JSON objects, or an array of rows."""
    return bool(
        re.match(r'\ufeff?\s*((\[\s*)*\{\s*"[^"\n]*"\s*:|\[\s*"(\\.|[^"\n])*"\s*[,\]])', opening)
    )


def has_a_row_a_line(reading: Reading) -> bool:
    opening = streams.head(reading)
    streams.refuse_binary(opening[:1024], reading)
    text = opening.decode(reading.options.encoding, "replace").lstrip("\ufeff \t\r\n")
    first, *rest = re.split(r"[\r\n]+", text, maxsplit=1)
    following = "".join(rest).strip()
    if following and text[len(first)] == "\r" and "\n" not in text:
        return False
    if text.startswith("["):  # an array, unless each line is one
        return first.rstrip().endswith("]") and following.startswith("[")
    # An indented object goes on with a key, where JSON Lines go on with another row.
    first = first.rstrip()
    return not (first.endswith("[") or (first.endswith(("{", ",")) and following.startswith('"')))


def _line_rows(reading: Reading) -> Rows:
    first, size = reading.part.line, 0
    suspects = {float} if reading.columns else {float, dict}  # a corpus has no use for inner ids
    unfinished: list[bytes] = []  # the pieces of a line that spans blocks, and `size` is their sum
    for block in chain(_utf8_blocks(reading), [b"\n"]):
        lines = io.BytesIO(block).readlines()
        if (size := size + len(lines[0])) > MAX_ROW_BYTES:
            raise reading.error(oversized_row(), first)
        tail = b"" if block.endswith(b"\n") else lines.pop()
        if not lines:
            unfinished.append(tail)
            continue
        lines[0] = b"".join([*unfinished, lines[0]])
        quick = size <= MAX_ROW_VALUES
        unfinished, size = [tail], len(tail)
        for number, line in enumerate(lines, first):
            try:
                row = orjson.loads(line) if quick else _careful_row(line, reading)
            except orjson.JSONDecodeError:
                row = _careful_row(line, reading)
            if type(row) is dict:
                for value in row.values():
                    if type(value) in suspects and _is_rounded(value):
                        row = _careful_row(line, reading)
                        break
            if row is not _BLANK:
                yield number, row
        first += len(lines)
        reading.reached = first - 1


def _is_rounded(value: Any) -> bool:
    """Whether it may be, or hold, an integer of over 64 bits, which orjson makes a float."""
    inner = value.values() if type(value) is dict else [value]
    return any(type(number) is float and abs(number) >= 2.0**63 for number in inner)


def _utf8_blocks(reading: Reading) -> Iterator[bytes]:
    part, file = reading.part, reading.file
    if reading.options.encoding == "utf-8":
        yield from streams.content_blocks(
            reading, file.path, file.compression, part.start, part.stop
        )
        return
    with streams.open_text(reading) as stream:
        while text := stream.read(_BLOCK_CHARACTERS):
            yield text.encode(errors="surrogatepass")  # what did not decode stays undecodable


def _careful_row(line: bytes, reading: Reading) -> Any:
    """A line that orjson cannot take or would round, as a value, `_BLANK` or a `BadRow`."""
    text = line.decode("utf-8", "raven.mark").strip("\ufeff \t\r\n")
    if streams.UNDECODABLE in text:
        return streams.undecodable(reading)
    return parsed(text) if text else _BLANK


def parsed(text: str) -> Any:
    """The value that a text holds as JSON, or a `BadRow`."""
    try:
        _refuse_crowded(text)
        value = _LENIENT.decode(text)
        return well_formed(value) if _ESCAPED_SURROGATE.search(text) else value
    except RecursionError:
        return _too_deep()
    except BadRow as fault:
        return fault
    except ValueError as error:
        where = f" at column {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else ""
        return BadRow(f"{_invalid(error)}{where}. Mend the line, which must be one JSON value.")


def _refuse_crowded(text: str) -> None:
    """Refuse a row of so many small values that decoding it would take many times its size."""
    limit = max(MAX_ROW_VALUES, len(text) // 16)
    if len(text) <= limit or sum(map(text.count, ",[{")) <= limit:
        return
    content = text.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    characters = np.frombuffer(content, np.uint8)
    outside_strings = characters[~np.logical_xor.accumulate(characters == ord('"'))].tobytes()
    if sum(map(outside_strings.count, b",[{")) > limit:
        raise BadRow(f"this row is over the limit of {limit:,} values. Split it into several.")


def _invalid(error: ValueError) -> str:
    reason = getattr(error, "msg", "a number is too long").removesuffix(" at")
    return f"invalid JSON ({reason.removesuffix(' starting')})"


def _too_deep() -> BadRow:
    return BadRow(f"this row is nested over the limit of {MAX_NESTING} levels. Flatten it.")


def refuse_deep(value: Any) -> None:
    if type(value) is dict and _NESTS.isdisjoint(map(type, value.values())):
        return
    level = [value]
    for _ in range(MAX_NESTING + 1):
        inner = [v.values() if type(v) is dict else v for v in level if type(v) in _NESTS]
        if not inner:
            return
        level = [item for items in inner for item in items]
    raise _too_deep()


def well_formed(value: Any, depth: int = 0) -> Any:
    """The value with U+FFFD for each lone surrogate, which UTF-8 cannot hold, and no arrays."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if hasattr(value, "tolist"):  # pandas and torch hold lists as arrays
        value = value.tolist()
    if not isinstance(value, (dict, list, tuple)):
        return value
    if depth >= MAX_NESTING:
        raise _too_deep()
    if isinstance(value, dict):
        return {well_formed(str(key)): well_formed(item, depth + 1) for key, item in value.items()}
    return [well_formed(item, depth + 1) for item in value]


def _stream_rows(reading: Reading) -> Rows:
    """The elements of arrays, or bare values, numbered from 1."""
    with streams.open_text(reading) as stream:
        for number, value in enumerate(_Values(stream, reading), 1):
            reading.unit, reading.reached = "row", number
            yield number, value


def value_spans(stream: IO[str], reading: Reading) -> Iterator[tuple[int, int, int]]:
    """For each row of a JSON array or indented JSON: its array's number, its start and stop."""
    values = _Values(stream, reading)
    for _ in values:
        yield values.array, *values.span


class _Values:
    """Decodes one value at a time from a window that slides over the text."""

    def __init__(self, stream: IO[str], reading: Reading) -> None:
        self._stream, self._reading = stream, reading
        self._text, self._at, self._lines_dropped, self._dropped = "", 0, 0, 0
        self.array, self.span = 0, (0, 0)  # of the last value

    def __iter__(self) -> Iterator[Any]:
        while opening := self._next_character():
            self.array += 1
            if opening != "[":
                yield self._value()
                continue
            self._at += 1
            while self._next_character() != "]":
                yield self._value()
                if self._next_character() == ",":
                    self._at += 1
                elif self._next_character() != "]":
                    raise self._error("invalid JSON (expecting , or ]). Mend the file.", self._at)
            self._at += 1

    def _next_character(self) -> str:
        while not (match := _CONTENT.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_on():
                return ""
        self._at = match.start()
        return match[0]

    def _value(self) -> Any:
        while True:
            try:
                value, end = _LENIENT.raw_decode(self._text, self._at)
            except RecursionError:
                raise self._error(_too_deep(), self._at) from None
            except ValueError as error:
                at = getattr(error, "pos", self._at)
                cut_short = "Unterminated" in str(error) or at > len(self._text) - 16
                if cut_short and self._read_on():
                    continue
                raise self._error(f"{_invalid(error)}. Mend the file.", at) from None
            start, self._at = self._at, end
            self.span = self._dropped + start, self._dropped + end
            if self._text.find(streams.UNDECODABLE, start, end) >= 0:
                return streams.undecodable(self._reading)
            if not _ESCAPED_SURROGATE.search(self._text, start, end):
                return value
            try:
                return well_formed(value)
            except BadRow as fault:
                return fault

    def _read_on(self) -> bool:
        kept = self._text[self._at :]
        if len(kept) > MAX_ROW_BYTES:
            raise self._error(oversized_row(), self._at)
        try:
            _refuse_crowded(kept)
        except BadRow as fault:
            raise self._error(fault, self._at) from None
        block = self._stream.read(max(_BLOCK_CHARACTERS, len(kept)))
        if block:
            self._lines_dropped += self._text.count("\n", 0, self._at)
            self._dropped += self._at
            self._text, self._at = kept + block, 0
        return bool(block)

    def _error(self, problem: object, at: int) -> Exception:
        line = self._lines_dropped + self._text.count("\n", 0, at) + 1
        return replace(self._reading, unit="line").error(problem, line)
