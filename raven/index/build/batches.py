"""Documents on their way into shards: tokenized in batches, with where each stretch came from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa

from raven.arrays import offsets_of
from raven.index.hashing import Digest
from raven.index.shard import PLACES
from raven.index.written import TextPage, pack_pages
from raven.inputs.records import Document
from raven.text.tokens import BOUNDARY, Tokenizer, Tokens
from raven.workers import batched

_BATCH_SIZE = 4 << 20  # bytes
_DOCUMENT_COST = 100
_LINE_COST = 4
_TOKEN_ID_COST = 4


@dataclass(frozen=True)
class CorpusBatch:
    """A stretch of the corpus's entries. A boundary precedes each document."""

    ids: np.ndarray
    vocabulary: pa.Array
    places: pa.Table
    records: np.ndarray  # the first entry of each record that has a document here
    record_numbers: np.ndarray  # the first may be the previous batch's last
    pages: list[TextPage]
    documents: int
    tokens: int
    digest: Digest


def in_batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    return batched(documents, _size, _BATCH_SIZE)


def _size(document: Document) -> int:
    if document.token_ids is not None:
        return _DOCUMENT_COST + _TOKEN_ID_COST * len(document.token_ids)
    text = document.text
    lines = text.count("\n") if document.running_lines else 0
    size = len(text if text.isascii() else text.encode())  # subwords go by bytes
    return _DOCUMENT_COST + size + _LINE_COST * lines


def marked_batches(documents: Iterable[Document]) -> Iterator[tuple[list[Document], np.ndarray]]:
    """Batches, each with a number for the record of each document. The numbers rise throughout."""
    number, last = 0, None
    for batch in in_batches(documents):
        numbers = []
        for document in batch:
            row = (document.file, document.line, document.id)
            if row != last and not document.continues:
                number, last = number + 1, row
            numbers.append(number)
        yield batch, np.array(numbers)


def tokenize_batch(tokenizer: Tokenizer, marked: tuple[list[Document], np.ndarray]) -> CorpusBatch:
    documents, numbers = marked
    tokens = tokenizer.encode_corpus(documents, spans=True)
    openings = tokens.bounds[:-1]
    # A later piece of a document, and a document without tokens, get no boundary.
    unbounded = np.array([document.continues for document in documents])
    unbounded |= (np.diff(tokens.bounds) == 1) & [not document.unfinished for document in documents]
    dropped = openings[unbounded]
    ids = np.delete(tokens.ids, dropped) if len(dropped) else tokens.ids

    starts, owners, lines = _lines(tokens, documents)
    starts = starts - np.searchsorted(dropped, starts)
    filled = np.diff(starts, append=len(ids)) > 0
    names = {
        name: pa.array([getattr(document, name) for document in documents], pa.large_string())
        for name in ("file", "id", "role")
    }
    columns = {name: values.take(owners[filled]) for name, values in names.items()}
    kept = openings[~unbounded]
    numbers, firsts = np.unique(numbers[~unbounded], return_index=True)
    return CorpusBatch(
        ids,
        tokens.vocabulary,
        pa.table({"start": starts[filled], "line": lines[filled], **columns}, PLACES),
        records=(kept - np.searchsorted(dropped, kept))[firsts],
        record_numbers=numbers,
        pages=list(_pages(tokenizer, documents, tokens, unbounded)),
        documents=len(documents) - len(dropped),
        tokens=int(np.count_nonzero(ids != BOUNDARY)),
        digest=Digest.of(Tokens(ids, tokens.vocabulary, tokens.bounds)),
    )


def _pages(
    tokenizer: Tokenizer, documents: list[Document], tokens: Tokens, unbounded: np.ndarray
) -> Iterator[TextPage]:
    """How the documents were written, apart from those that came as token ids."""
    if tokens.starts is None or tokens.ends is None:
        return
    bounds, stop = tokens.bounds, 0
    texts = [document.text for document in documents]
    for number in np.flatnonzero(unbounded).tolist():
        if not documents[number].continues:  # it has no tokens, and so no place in the index
            texts[number] = ""
    for is_text, run in groupby(document.token_ids is None for document in documents):
        start, stop = stop, stop + len(list(run))
        entries = slice(bounds[start], bounds[stop])
        offsets = offsets_of(np.fromiter(map(len, texts[start:stop]), np.int64))
        shifts = offsets[:-1].astype(np.int32).repeat(np.diff(bounds[start : stop + 1]))
        arrays = [
            tokens.ids[entries],
            tokens.starts[entries] + shifts,
            tokens.ends[entries] + shifts,
        ]
        if len(dropped := bounds[start:stop][unbounded[start:stop]] - bounds[start]):
            arrays = [np.delete(array, dropped) for array in arrays]
        ids, starts, ends = arrays
        if is_text and len(ids):
            text = "".join(texts[start:stop]).encode()
            first = int(bounds[start] - unbounded[:start].sum())
            run_tokens = Tokens(ids, tokens.vocabulary, np.array([0, len(ids)]), starts, ends)
            yield from pack_pages(text, run_tokens, tokenizer.unit, first)


def _lines(tokens: Tokens, documents: list[Document]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first entry, the document and the number of each line that is one of its file's."""
    starts, owners = tokens.bounds[:-1], np.arange(len(documents))
    lines = np.array([document.line for document in documents], np.int64)
    if tokens.line_starts is None:
        return starts, owners, lines
    # Every line start lies after its own document's boundary, and at most on the next one's.
    line_owners = np.searchsorted(starts, tokens.line_starts) - 1
    within = np.arange(1, len(line_owners) + 1) - np.searchsorted(line_owners, line_owners)
    running = np.array([document.running_lines for document in documents])[line_owners]
    starts = np.concatenate([starts, tokens.line_starts[running]])
    lines = np.concatenate([lines, (lines[line_owners] + within)[running]])
    owners = np.concatenate([owners, line_owners[running]])
    order = np.argsort(owners, kind="stable")
    return starts[order], owners[order], lines[order]
