"""What the treebank formats share: from sentences in a file to documents with parses."""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from raven.inputs import streams
from raven.inputs.options import MAX_ROW_BYTES
from raven.inputs.reading import BadRow, Reading, oversized_row
from raven.inputs.records import Document, Parse

_BLOCK_CHARACTERS = 1 << 20
_PIECE_CHARACTERS = 2000

# Its line, its text, its parse if asked for, and the id ("" for none) of a document that it opens.
Sentence = tuple[int, str | BadRow, Parse | None, str | None]


def byte_a_character(text: str) -> np.ndarray:
    """The text for a kernel, with `?` for all beyond ASCII, so that offsets stay the same."""
    return np.frombuffer(text.encode("ascii", "replace"), np.uint8)


def _blocks(reading: Reading, last_end: Callable[[str], int]) -> Iterator[tuple[int, str]]:
    """Stretches of whole sentences, each with its first line. `last_end` finds where one ends."""
    if (text := streams.small_text(reading)) is not None:
        yield 1, text
        return
    line, text = 1, ""
    with streams.open_text(reading) as stream:
        while more := stream.read(size := max(_BLOCK_CHARACTERS, len(text))):
            text += more
            if len(more) == size and (end := last_end(text)) > 0:
                yield line, text[:end]
                line, text = line + text.count("\n", 0, end), text[end:]
                reading.reached = line - 1
            if len(text) > MAX_ROW_BYTES:
                raise reading.error(oversized_row(), line)
    yield line, text


def documents(
    reading: Reading,
    last_end: Callable[[str], int],
    read: Callable[[str, int, Reading], Iterator[Sentence]],
) -> Iterator[Document]:
    """Documents with one sentence on each line, in pieces that each record their line in the file.

    `read` gives the sentences of a block of the file, and is told the block's first line.
    """
    blocks = _blocks(reading, last_end)
    found = chain.from_iterable(read(block, line, reading) for line, block in blocks)
    file, apart = reading.file.name, reading.options.lines
    piece, name, after_gap = None, None, False
    for line, text, parse, opens in found:
        if isinstance(text, BadRow):
            reading.reject(text, line)
            after_gap = True  # which no match may cross
            continue
        if piece is None or opens is not None or apart or after_gap:
            if piece:
                yield piece
            name = name if opens is None else opens or None
            piece, after_gap = Document(text, file, line, name), False
        elif text[:1].isalnum() or len(piece.text) > _PIECE_CHARACTERS:
            piece.unfinished = True
            yield piece
            piece = Document("\n" + text, file, line, name, continues=True)
        else:  # a tokenizer might join its first character to the last one
            piece.text += "\n" + text
        if parse:
            parse.span = (len(piece.text) - len(text), len(piece.text))
            piece.parses = [*(piece.parses or ()), parse]
    if piece:
        yield piece
