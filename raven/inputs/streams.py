"""Opening a file, local or remote and perhaps compressed, as bytes or as text."""

import codecs
import io
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from importlib import import_module
from itertools import chain
from typing import IO, Any

from raven.errors import RavenError
from raven.inputs.options import MAX_ROW_BYTES
from raven.inputs.reading import BadRow, Reading, oversized_row
from raven.inputs.remote import file_system, is_url, is_web, url_blocks

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
COMPRESSIONS = {".gz": "zlib", ".bz2": "bz2", ".xz": "lzma", ".zst": _ZSTD, ".zstd": _ZSTD}

_MAGIC_NUMBERS = {b"\x1f\x8b": ".gz", b"BZh91AY": ".bz2", b"\xfd7zXZ": ".xz", b"(\xb5/\xfd": ".zst"}

_LFS_POINTER = b"version https://git-lfs"
_BUFFER_BYTES = 1 << 18
_HEAD_BYTES = 1 << 16

# Bytes that do not decode become a lone surrogate, so that a reader can tell their line.
UNDECODABLE = "\udcff"
codecs.register_error("raven.mark", lambda error: (UNDECODABLE, error.end))


class _BlockStream(io.RawIOBase):
    """A stream of the bytes in some blocks."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = blocks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def stored_blocks(
    path: str, start: int = 0, size: int = _BUFFER_BYTES
) -> Generator[bytes, None, None]:
    """The stored bytes from `start` on, in blocks of up to `size`."""
    if is_url(path):
        yield from url_blocks(path, start, size)
        return
    with open(path, "rb", buffering=0) as stored:
        stored.seek(start)
        yield from iter(partial(stored.read, size), b"")


def _metered(blocks: Iterator[bytes], limit: int, reading: Reading) -> Iterator[bytes]:
    """Up to `limit` bytes, counted in the tally."""
    while limit and (block := next(blocks, b"")[:limit]):
        limit -= len(block)
        reading.tally.bytes_read += len(block)
        yield block


def _unpacked(blocks: Iterator[bytes], compression: str, reading: Reading) -> Iterator[bytes]:
    """The content of every stream in an archive. Only zeros may lie between or after them.

    The libraries' own readers of .xz and .bz2 take padding or a damaged stream for the file's end.
    """
    library = import_module(COMPRESSIONS[compression])
    if compression == ".gz":
        start = partial(library.decompressobj, 16 + library.MAX_WBITS)
    elif library.__name__ == _ZSTD:  # `zstd --long=31` needs the wide window
        window = {library.DecompressionParameter.window_log_max: 31}
        start = partial(library.ZstdDecompressor, options=window)
    else:
        start = library.BZ2Decompressor if compression == ".bz2" else library.LZMADecompressor
    packed, archive = b"", f"{compression} archive"
    while True:
        unpacker = start()
        while not unpacker.eof:
            try:
                block = unpacker.decompress(packed, _BUFFER_BYTES)
            except MemoryError:
                raise
            except Exception as error:  # each library has its own
                raise reading.damaged(archive, error) from error
            packed = getattr(unpacker, "unconsumed_tail", b"")  # the others keep theirs inside
            if block:
                yield block
            elif not (unpacker.eof or packed or (packed := next(blocks, b""))):
                raise reading.damaged(archive, "it ends early")
        unpadded = (rest.lstrip(b"\0") for rest in chain([unpacker.unused_data], blocks))
        if not (packed := next(filter(None, unpadded), b"")):
            return


def content_blocks(
    reading: Reading, path: str, compression: str, start: int = 0, stop: int | None = None
) -> Generator[bytes, None, None]:
    """A stretch of stored bytes, decompressed, in blocks."""
    size = _HEAD_BYTES if compression else _buffer_bytes(reading)
    with closing(stored_blocks(path, start, size)) as stored:
        blocks = _metered(stored, sys.maxsize if stop is None else stop - start, reading)
        yield from _unpacked(blocks, compression, reading) if compression else blocks


def _buffer_bytes(reading: Reading) -> int:
    size = reading.file.size  # a web server may not tell it
    return min(_BUFFER_BYTES, size + 4096) if size else _BUFFER_BYTES


@contextmanager
def open_range(
    reading: Reading, path: str, compression: str, start: int = 0, stop: int | None = None
) -> Iterator[Any]:
    """A stretch of stored bytes, decompressed, as a stream."""
    with closing(content_blocks(reading, path, compression, start, stop)) as blocks:
        yield io.BufferedReader(_BlockStream(blocks), _buffer_bytes(reading))


def open_bytes(reading: Reading) -> AbstractContextManager[Any]:
    """The part being read, for formats whose parts are ranges of bytes."""
    part = reading.part
    return open_range(reading, part.file.path, part.file.compression, part.start, part.stop)


@contextmanager
def open_seekable(reading: Reading) -> Iterator[IO[bytes]]:
    """The whole file, for formats that keep their table of contents at the end."""
    file = reading.file
    if file.compression or is_web(file.path):
        with tempfile.TemporaryFile() as unpacked:
            with open_range(uncounted(reading), file.path, file.compression) as stream:
                shutil.copyfileobj(stream, unpacked)
            unpacked.seek(0)
            yield unpacked
    elif is_url(file.path):
        with file_system(file.path) as (system, path), system.open(path, "rb") as stored:
            yield stored
    else:
        with open(file.path, "rb", buffering=0) as stored:
            yield stored


def uncounted(reading: Reading) -> Reading:
    """Another reading of the same part, which is not counted in the tally."""
    return Reading(reading.part, reading.options, codec=reading.codec)


def head(reading: Reading, size: int = _HEAD_BYTES) -> bytes:
    """The first bytes of the file."""
    file = reading.file
    if not file.compression and not is_url(file.path):
        with io.FileIO(file.path) as stored:
            return stored.read(size)
    with open_range(uncounted(reading), file.path, file.compression) as stream:
        return stream.read(size)


@contextmanager
def open_text(reading: Reading, newline: str | None = None) -> Iterator[io.TextIOWrapper]:
    """The part as text, without a byte-order mark. By default every line ends in `\\n`."""
    part, encoding = reading.part, reading.options.encoding
    with open_bytes(reading) as stream:
        if not part.start:
            opening = stream.peek()[:1024]
            refuse_binary(opening, reading)
            if opening.startswith(codecs.BOM_UTF8):  # it outranks --encoding in a mixed folder
                encoding = "utf-8-sig"
        try:
            yield io.TextIOWrapper(stream, encoding, "raven.mark", newline)
        except UnicodeError as error:  # UTF-16 without its byte-order mark
            raise reading.error(f"{error}. Name another --encoding.", 1) from error


def small_text(reading: Reading) -> str | None:
    """A small, plain local file's text, read in one call. None if it needs `open_text`."""
    file = reading.file
    if file.size > _BUFFER_BYTES or file.compression or not reading.part.whole or is_url(file.path):
        return None
    with open(file.path, "rb", buffering=0) as stored:
        content = stored.readall()
    if b"\0" in content or b"\r" in content or content.startswith((codecs.BOM_UTF8, _LFS_POINTER)):
        return None
    try:
        return content.decode(reading.options.encoding)
    except UnicodeError:
        return None


def refuse_pointer(opening: bytes, reading: Reading) -> None:
    if opening.startswith(_LFS_POINTER):
        raise reading.error("this is a Git LFS pointer, not the data. Run `git lfs pull`.")


def refuse_binary(opening: bytes, reading: Reading) -> None:
    """Refuse a file that is not text at all, with better advice than a decoding error gives."""
    refuse_pointer(opening, reading)
    for magic, suffix in _MAGIC_NUMBERS.items():
        if opening.startswith(magic):
            raise reading.error(f"this is compressed. Unpack it, or end its name with {suffix}.")
    if opening.count(0) > len(opening) // 8 + 1 and reading.options.encoding == "utf-8":
        raise reading.error(
            "this is not UTF-8 text. If it is UTF-16, pass --encoding utf-16; if it is an archive, "
            "unpack it; if it is in another format, give it that format's suffix.",
            1,
        )


def undecodable(reading: Reading) -> BadRow:
    return BadRow(
        f"this is not {reading.options.encoding.upper()} text. "
        "Name the file's encoding with --encoding, such as --encoding cp1252."
    )


def lines_of(stream: IO[Any], reading: Reading) -> Iterator[Any]:
    """The lines of a binary or text stream, with their endings. One over the limit is an error."""
    number = reading.part.line
    while line := stream.readline(MAX_ROW_BYTES + 1):
        if len(line) > MAX_ROW_BYTES:
            raise reading.error(oversized_row(), number)
        reading.reached = number
        number += 1
        yield line


def line_cuts(reading: Reading, part_bytes: int) -> list[tuple[int, int, int]]:
    """Cuts for `parts_at`: the first start of a line after every `part_bytes`."""
    file = reading.file
    cuts, line, at = [], 1, 0
    with open_bytes(reading) as stream:
        while at + part_bytes < file.size:
            line += count_lines(stream, part_bytes)
            rest = stream.readline(MAX_ROW_BYTES)
            at += part_bytes + len(rest)
            if rest.endswith(b"\n") and at < file.size:
                line += 1
                cuts.append((at, line, at))
    return cuts


def count_lines(stream: IO[bytes], size: int) -> int:
    """Read `size` bytes, and count their line feeds."""
    import numpy as np

    count = 0
    while size:
        block = stream.read(min(size, _BUFFER_BYTES))
        if not block:
            raise RavenError("A corpus file changed while it was read. Run the command again.")
        count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10))
        size -= len(block)
    return count
