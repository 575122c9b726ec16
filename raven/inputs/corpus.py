"""Reading a corpus file, or a part of one, as documents."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import orjson

from raven.errors import RavenError
from raven.inputs.corpus_rows import holds_lines
from raven.inputs.formats import format_of
from raven.inputs.json_rows import well_formed
from raven.inputs.options import ReadOptions
from raven.inputs.reading import BadRow, Reading, SourceFile
from raven.inputs.reading import Part as Part
from raven.inputs.reading import TokenCodec as TokenCodec
from raven.inputs.records import Document
from raven.inputs.remote import is_url, is_web
from raven.inputs.tally import Tally


def split_file(
    file: SourceFile, part_bytes: int, options: ReadOptions, codec: TokenCodec | None = None
) -> list[Part]:
    """Parts of about `part_bytes` that can be read apart, or one if the format allows no more."""
    reading = Reading.of(file, options, codec=codec)
    # Parquet's parts are measured before its own compression.
    if file.compressed or file.size <= part_bytes // (8 if file.format == "parquet" else 1):
        return [reading.part]
    # Finding the cuts in other formats reads the file, which would download it twice.
    has_contents = file.format == "parquet" or file.data_files
    if is_web(file.path) or (is_url(file.path) and not has_contents):
        return [reading.part]
    form = format_of(reading)
    if not form.split or (form.rows and holds_lines(form.rows, reading)):
        return [reading.part]
    return form.split(reading, max(part_bytes, 1))


def read_documents(
    source: SourceFile | Part,
    options: ReadOptions,
    tally: Tally | None = None,
    codec: TokenCodec | None = None,
    parses: bool = True,
) -> Iterator[Document]:
    """Stream the documents that hold any text, long ones in pieces.

    Without `parses`, a treebank gives only its text, which is much quicker.
    """
    part = source if isinstance(source, Part) else Part(source, source.size)
    tally = Tally() if tally is None else tally
    reading = Reading(part, options, tally, codec, parses)
    bytes_after = tally.bytes_read + part.size
    tally.files += part.start == 0
    for document in format_of(reading).documents(reading):
        text = document.text
        if not document.continues:
            if (
                (not text or text.isspace())
                and document.token_ids is None
                and not document.unfinished
            ):
                tally.empty += 1
                continue
            tally.documents += 1
            if not tally.opening:
                ids = document.token_ids
                tally.note_opening(
                    codec.decode([ids[:80]])[0] if codec and ids is not None else text
                )
        yield document
    tally.bytes_read = bytes_after


def spool(rows: Iterable[str | Mapping[str, Any]], path: str | Path) -> None:
    """Write strings or dicts as JSON Lines, to be read like any file."""
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    with open(path, "wb") as file:
        for number, row in enumerate(rows, 1):
            if isinstance(row, Mapping):
                row = dict(row)
            elif isinstance(row, float) and math.isnan(row):  # pandas' null
                row = None
            elif not (isinstance(row, (str, list)) or row is None):
                raise RavenError(
                    f"Item {number} of the corpus is a {type(row).__name__}. Give strings or dicts."
                )
            try:
                file.write(orjson.dumps(row, _plain, options))
            except orjson.JSONEncodeError:
                try:  # a lone surrogate, a key that is no string, or an integer of over 64 bits
                    file.write(json.dumps(well_formed(row), default=_plain).encode() + b"\n")
                except (BadRow, ValueError, RecursionError) as error:
                    raise RavenError(f"Item {number} of the corpus: {error}") from error


def _plain(value: Any) -> Any:
    """What stands in JSON for a value that it has no type for."""
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {"bytes": len(value)}  # refused if it is taken for text
    return value.tolist() if hasattr(value, "tolist") else str(value)
