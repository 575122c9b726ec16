"""Copying a corpus file without some rows or lines, in its own format and compression."""

import bz2
import codecs
import gzip
import io
import lzma
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from raven.inputs import json_rows, plain_text, streams, tables
from raven.inputs.corpus_rows import holds_lines
from raven.inputs.formats import FORMATS, format_of, name_of_format
from raven.inputs.options import MAX_ROW_BYTES
from raven.inputs.producers import row_list
from raven.inputs.reading import Reading
from raven.storage import atomic_path

_BLOCK = 1 << 20
_GZIP_LEVEL = 2  # at the usual 6, compressing would take far longer than all the rest
_LONGEST_LINE = 1 << 20  # bytes of running text that are still one paragraph
_FRAMES = {"lz4": b'\x04"M\x18', "zstd": b"(\xb5/\xfd"}

# Writes the file without the rows or lines that have these rising numbers.
_Writer = Callable[[Reading, Sequence[int], IO[bytes]], None]


def require_writable(reading: Reading) -> None:
    name = name_of_format(reading)
    if name not in _WRITERS:
        raise reading.error(
            f"raven cannot write the {name} format. Convert it to JSON Lines, or clean the text "
            "that it was made from."
        )
    if (
        name not in ("parquet", "arrow")
        and b"a\n".decode(reading.options.encoding, "replace") != "a\n"
    ):
        raise reading.error(f"raven cannot write {reading.options.encoding}. Save it as UTF-8.")
    _, row = next(json_rows.json_rows(reading), (0, None)) if name == "json" else (0, None)
    if listed := row_list(row, reading.options.text_fields):
        raise reading.error(
            f"its records lie inside one object, under {listed!r}. Save them as JSON Lines."
        )


def is_one_record(reading: Reading) -> bool:
    """Whether the file is removed whole, as source code is, which is useless with lines cut out."""
    return reading.file.format == "code" and not reading.options.lines


def rewrite(reading: Reading, numbers: Sequence[int], target: Path) -> None:
    """numbers: the `line` of each document to leave out, or the lines of running text; rising."""
    with atomic_path(target) as scratch, scratch.open("wb") as stored:
        if not numbers:
            stored.writelines(streams.stored_blocks(reading.file.path))
            return
        name = name_of_format(reading)
        if (rows := FORMATS[name].rows) and holds_lines(rows, reading):
            wanted = set(numbers)
            numbers = [number for k, (number, _) in enumerate(rows(reading), 1) if k in wanted]
        with _compressing(stored, reading.file.compression) as sink:
            _WRITERS[name](streams.uncounted(reading), numbers, sink)


@contextmanager
def _compressing(stored: IO[bytes], suffix: str) -> Iterator[Any]:
    if not suffix:
        yield stored
    elif suffix == ".gz":
        with gzip.GzipFile("", "wb", _GZIP_LEVEL, stored, mtime=0) as sink:
            yield sink
    else:
        library: Any = {".bz2": bz2, ".xz": lzma}.get(suffix)
        with (library or import_module(streams.COMPRESSIONS[suffix])).open(stored, "wb") as sink:
            yield sink


def _copy_lines(
    reading: Reading, numbers: Sequence[int], sink: IO[bytes], any_ending: bool, longest: int
) -> None:
    """Without `any_ending`, a carriage return alone ends no line."""
    waiting, line = deque(numbers), 1
    with streams.open_bytes(reading) as stream:
        if stream.peek().startswith(codecs.BOM_UTF8):
            sink.write(stream.read(len(codecs.BOM_UTF8)))
        while waiting and (block := stream.read(_BLOCK) + stream.readline()):
            lines = block.splitlines(True) if any_ending else io.BytesIO(block).readlines()
            while waiting and waiting[0] < line + len(lines):
                number = waiting.popleft()
                if len(lines[number - line]) > longest:
                    raise reading.error(
                        f"this line is over {longest >> 20} MiB, so removing it would take much "
                        "else. Break the text into lines, or pass --lines to remove it anyway.",
                        number,
                    )
                lines[number - line] = b""
            sink.write(b"".join(lines))
            line += len(lines)
        shutil.copyfileobj(stream, sink, _BLOCK)


def _text(reading: Reading, numbers: Sequence[int], sink: IO[bytes]) -> None:
    if reading.options.lines:
        _copy_lines(
            reading, numbers, sink, plain_text.ends_lines_with_returns(reading), MAX_ROW_BYTES
        )
    else:
        _copy_lines(reading, numbers, sink, True, _LONGEST_LINE)


def _delimited(reading: Reading, numbers: Sequence[int], sink: IO[bytes]) -> None:
    """A row may have several lines, so all up to the next row's first are removed."""
    rows, wanted = format_of(reading).rows, set(numbers)
    assert rows

    def starts() -> Iterator[int]:
        yield from (number for number, _ in rows(reading))
        yield reading.reached + 1

    spans = (range(*span) for span in pairwise(starts()) if span[0] in wanted)
    _copy_lines(reading, list(chain.from_iterable(spans)), sink, True, MAX_ROW_BYTES)


def _json(reading: Reading, numbers: Sequence[int], sink: IO[bytes]) -> None:
    if json_rows.has_a_row_a_line(reading):
        _copy_lines(reading, numbers, sink, False, MAX_ROW_BYTES)
        return
    encoding, at = reading.options.encoding, 0
    with ExitStack() as stack:
        ahead, behind = (
            io.TextIOWrapper(
                stack.enter_context(streams.open_bytes(reading)), encoding, "surrogateescape", ""
            )
            for _ in range(2)
        )
        for start, stop in _element_cuts(json_rows.value_spans(ahead, reading), set(numbers)):
            while at < stop and (
                text := behind.read(min((start if at < start else stop) - at, _BLOCK))
            ):
                if at < start:
                    sink.write(text.encode(encoding, "surrogateescape"))
                at += len(text)
        while text := behind.read(_BLOCK):
            sink.write(text.encode(encoding, "surrogateescape"))


def _element_cuts(
    spans: Iterator[tuple[int, int, int]], numbers: set[int]
) -> Iterator[tuple[int, int]]:
    """An element goes with the comma before it or, if none stays before it, with the one after."""
    array, previous_stop, any_kept = -1, 0, False
    for number, (owner, start, stop) in enumerate(spans, 1):
        if owner != array:
            array, previous_stop, any_kept = owner, start, False
        if number in numbers:
            yield previous_stop, stop
        elif not any_kept:
            yield previous_stop, start
            any_kept = True
        previous_stop = stop


def _without(batches: Any, numbers: Sequence[int]) -> Iterator[Any]:
    removed, first = np.array(numbers), 1
    for batch in batches:
        is_kept = ~np.isin(np.arange(first, first + len(batch)), removed)
        first += len(batch)
        if is_kept.any():
            yield batch if is_kept.all() else batch.filter(is_kept)


def _parquet(reading: Reading, numbers: Sequence[int], sink: IO[bytes]) -> None:
    """Row group by row group, each column with its own codec."""
    with streams.open_seekable(reading) as stream:
        table = pq.ParquetFile(stream)
        group = table.metadata.row_group(0)
        columns = [group.column(number) for number in range(group.num_columns)]
        names = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}
        codec = {c.path_in_schema: names.get(c.compression, c.compression) for c in columns}
        with pq.ParquetWriter(
            sink,
            table.schema_arrow,
            compression=codec if len(set(codec.values())) > 1 else next(iter(codec.values())),
            use_deprecated_int96_timestamps=any(c.physical_type == "INT96" for c in columns),
        ) as writer:
            for rows in _without(map(table.read_row_group, range(table.num_row_groups)), numbers):
                writer.write_table(rows, len(rows))


def _arrow(reading: Reading, numbers: Sequence[int], sink: IO[bytes]) -> None:
    with streams.open_seekable(reading) as stream:
        opening = stream.read(_BLOCK)
        stream.seek(0)
        batches = iter(tables.arrow_batches(stream, reading))
        first = next(batches)
        # Arrow's reader does not tell the codec. A compressed buffer is its size, and then a frame.
        codec = next(
            (name for name, frame in _FRAMES.items() if b"\0\0\0" + frame in opening), None
        )
        create = pa.ipc.new_file if opening.startswith(b"ARROW1") else pa.ipc.new_stream
        with create(
            sink, first.schema, options=pa.ipc.IpcWriteOptions(compression=codec)
        ) as writer:
            for batch in _without(chain([first], batches), numbers):
                writer.write_batch(batch)


_WRITERS: dict[str, _Writer] = {
    "text": _text,
    "code": _text,
    "json": _json,
    "csv": _delimited,
    "parquet": _parquet,
    "arrow": _arrow,
}
