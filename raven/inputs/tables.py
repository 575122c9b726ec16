"""Parquet and Arrow, as rows of named values."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from raven.inputs import json_rows, streams
from raven.inputs.reading import BadRow, Part, Reading, Rows, parts_at
from raven.inputs.remote import is_url

_BATCH_BYTES = 4 << 20
_BATCH_ROWS = 4096
_BULK = re.compile(r"(\w*list<\w+: )+(u?int|float|half|double|bool)|(\w*list<\w+: )*struct<bytes:")


@contextmanager
def _open_table(reading: Reading) -> Iterator[IO[bytes]]:
    import pyarrow as pa

    reading.unit = "row"
    with streams.open_seekable(reading) as stream:
        streams.refuse_pointer(stream.read(64), reading)
        stream.seek(0)
        try:
            yield stream
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            if getattr(error, "errno", None):
                raise
            raise reading.damaged("table", error) from error


def parquet_rows(reading: Reading) -> Rows:
    import pyarrow.parquet as pq

    with _open_table(reading) as stream:
        table = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        columns = _wanted(table.schema_arrow, reading)
        groups = range(table.num_row_groups)[reading.part.start : reading.part.stop]
        sizes = [table.metadata.row_group(group) for group in groups]
        row_count = sum(size.num_rows for size in sizes)
        widest = max((size.total_byte_size // max(size.num_rows, 1) for size in sizes), default=0)
        batch_rows = min(_BATCH_ROWS, _BATCH_BYTES // (widest + 1) + 1)
        batches = (
            table.iter_batches(batch_rows, groups, columns, use_threads=False) if groups else ()
        )
        yield from _batch_rows(batches, reading, row_count)


def split_parquet(reading: Reading, part_bytes: int) -> list[Part]:
    """Cut between row groups, by their size once decompressed."""
    import pyarrow.parquet as pq

    with _open_table(reading) as stream:
        metadata = pq.ParquetFile(stream).metadata
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return _split_groups([(g.num_rows, g.total_byte_size) for g in groups], reading, part_bytes)


def arrow_rows(reading: Reading) -> Rows:
    with _open_table(reading) as stream:
        total = reading.part.size
        before = reading.tally.bytes_read
        for batch in islice(arrow_batches(stream, reading), reading.part.start, reading.part.stop):
            batch = batch.select(_wanted(batch.schema, reading))
            step = min(_BATCH_ROWS, _BATCH_BYTES * len(batch) // (batch.nbytes + 1) + 1)
            slices = (batch.slice(start, step) for start in range(0, len(batch), step))
            yield from _batch_rows(slices, reading)
            reading.tally.bytes_read = min(reading.tally.bytes_read + batch.nbytes, before + total)


def split_arrow(reading: Reading, part_bytes: int) -> list[Part]:
    with _open_table(reading) as stream:
        sizes = [(len(batch), batch.nbytes) for batch in arrow_batches(stream, reading)]
    return _split_groups(sizes, reading, part_bytes)


def arrow_batches(stream: IO[bytes], reading: Reading) -> Iterable[Any]:
    import pyarrow as pa

    has_footer = stream.read(6) == b"ARROW1"
    stream.seek(0)
    file = reading.file
    # Passing over a mapped batch costs nothing, which a later part needs.
    mapped = reading.part.start and not is_url(file.path)
    source = pa.memory_map(file.path) if mapped else stream
    if not has_footer:
        return pa.ipc.open_stream(source)
    reader = pa.ipc.open_file(source)
    return map(reader.get_batch, range(reader.num_record_batches))


def _split_groups(groups: list[tuple[int, int]], reading: Reading, part_bytes: int) -> list[Part]:
    """Parts from the rows and bytes of each group. They share the file's size in proportion."""
    total = sum(size for _, size in groups) or 1
    cuts, row, before, last_cut = [], 1, 0, 0
    for number, (rows, size) in enumerate(groups):
        if before - last_cut >= part_bytes:
            cuts.append((number, row, before * reading.file.size // total))
            last_cut = before
        row, before = row + rows, before + size
    return parts_at(reading.file, cuts)


def _wanted(schema: Any, reading: Reading) -> list[str]:
    """The columns to load. Where only text is wanted, ids, embeddings and images are not."""
    if not reading.columns:
        return schema.names
    wanted = reading.columns(schema.names)
    names = [name for name in schema.names if name in wanted]
    return [name for name in names if not _BULK.match(str(schema.field(name).type))] or names


def _with_times_as_text(batch: Any) -> Any:
    """Cast nanosecond times, which pandas writes and Python cannot hold, to text."""
    for number, column in enumerate(batch.schema):
        if getattr(column.type, "unit", None) == "ns":
            batch = batch.set_column(number, column.name, batch[number].cast("string"))
    return batch


def _decoder(kind: Any) -> Callable[[Any], Any] | None:
    """A function that turns this type's values into what JSON would give, if they differ.

    JSON columns are parsed, at any depth, and maps become objects.
    """
    import pyarrow as pa

    if isinstance(kind, pa.JsonType):
        return _json_value
    if pa.types.is_map(kind):
        item = _decoder(kind.item_type) or (lambda value: value)
        return lambda pairs: pairs and {str(key): item(value) for key, value in pairs}
    inner = {f.name: d for f in map(kind.field, range(kind.num_fields)) if (d := _decoder(f.type))}
    if not inner:
        return None
    if pa.types.is_struct(kind):
        return lambda value: value and value | {name: inner[name](value[name]) for name in inner}
    (element,) = inner.values()
    return lambda values: values and list(map(element, values))


def _json_value(text: str | None) -> Any:
    value = text and json_rows.parsed(text)
    return text if isinstance(value, BadRow) else value  # a bare string may be stored unquoted


def _batch_rows(batches: Iterable[Any], reading: Reading, row_count: int = 0) -> Rows:
    for batch in batches:
        first = max(reading.reached + 1, reading.part.line)
        rows = _with_times_as_text(batch).to_pylist()
        for column in batch.schema:
            if decode := _decoder(column.type):
                for row in rows:
                    row[column.name] = decode(row[column.name])
        yield from enumerate(rows, first)
        reading.reached = first + len(batch) - 1
        if row_count:
            reading.tally.bytes_read += reading.part.size * len(batch) // row_count
