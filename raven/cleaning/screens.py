"""Which records to remove: those that hold a test item, or those that a model leaked.

Running text has no rows, so there the lines that hold the item or the leak are removed.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, groupby
from typing import NamedTuple, Protocol

import numpy as np

from raven.arrays import spread
from raven.contamination.bare import BARE, bare_words
from raven.contamination.items import Items
from raven.contamination.search import GAP
from raven.index.hashing import run_hashes
from raven.inputs.pieces import PIECE_CHARACTERS
from raven.inputs.records import Document
from raven.measures.canaries import Canaries
from raven.measures.secrets import is_whole
from raven.text.tokenizers import create_tokenizer
from raven.text.tokens import Tokenizer
from raven.workers import batched, on_threads

_LINE_BITS = 40  # of a place; the rest number its file
_LINE_MASK = (1 << _LINE_BITS) - 1
_DOCUMENT_OVERHEAD = 50  # in characters


class Removal(NamedTuple):
    file: str
    line: int  # or row
    last_line: int  # a later one only in running text
    id: str | None
    cause: int  # the number of the item or the leak
    share: float | None = None  # of the item


class Screen(Protocol):
    def removals(self, documents: Iterable[Document], threads: int) -> Iterator[Removal]:
        """The documents are those of whole records. A removal may come twice."""


class _Stretch(NamedTuple):
    """A batch of documents as bare words, each placed on its line."""

    documents: list[Document]
    places: np.ndarray  # of the documents
    fresh: np.ndarray  # their words
    words: np.ndarray  # the same, after the end of the previous batch if its record goes on


@dataclass(frozen=True)
class ItemScreen:
    items: Items

    def removals(self, documents: Iterable[Document], threads: int) -> Iterator[Removal]:
        stretches = on_threads(lambda each: _bare(*each), _placed(documents), threads)
        searched = on_threads(self._searched, accumulate(stretches, self._continued), threads)
        earlier, removed = np.zeros(0, BARE), np.zeros(0, np.int64)
        for stretch, copies in searched:
            words = stretch.words
            if len(removed):  # the threads searched the text as it was before that
                words = _without_lines(self.items.continued(earlier, stretch.fresh), removed)
                if not np.array_equal(words["place"], stretch.words["place"]):
                    _, copies = self._searched(stretch._replace(words=words))
            while True:
                lines: list[int] = []
                for document, first, last, item, share in _located(copies, words, stretch):
                    numbers = first & _LINE_MASK, last & _LINE_MASK
                    yield Removal(document.file, *numbers, document.id, item, share)
                    if document.running_lines:
                        lines += range(first, last + 1)
                if not lines:
                    break
                # The lines on either side of a removal come together, and may then hold an item.
                removed = np.append(removed, lines)
                words = _without_lines(words, removed)
                _, copies = self._searched(stretch._replace(words=words))
            opening = stretch.words["place"][:1].min(initial=stretch.places[-1])
            earlier, removed = words, removed[removed >= opening]

    def _continued(self, earlier: _Stretch, stretch: _Stretch) -> _Stretch:
        return stretch._replace(words=self.items.continued(earlier.words, stretch.fresh))

    def _searched(self, stretch: _Stretch) -> tuple[_Stretch, np.ndarray]:
        copies = self.items.copies_in(stretch.words)
        if stretch.documents[-1].unfinished:  # those near its end are found with the next piece
            copies = copies[copies["stop"] < len(stretch.words) - 3 * GAP]
        return stretch, copies


def _placed(
    documents: Iterable[Document],
) -> Iterator[tuple[list[Document], np.ndarray, np.ndarray]]:
    """Batches, with the place of each document and whether it opens a record."""
    files: dict[str, int] = {}
    last = None
    for batch in batched(documents, _size, PIECE_CHARACTERS):
        places, opens = [], []
        for document in batch:
            places.append(files.setdefault(document.file, len(files)) << _LINE_BITS | document.line)
            record = document.file if document.running_lines else _record(document)
            opens.append(record != last)
            last = record
        yield batch, np.array(places), np.array(opens)


def _located(
    copies: np.ndarray, words: np.ndarray, stretch: _Stretch
) -> Iterator[tuple[Document, int, int, int, float]]:
    """Each copy's document, first and last place, item and share."""
    firsts, lasts = words["place"][copies["start"]], words["place"][copies["stop"] - 1]
    owners = np.maximum(np.searchsorted(stretch.places, firsts, side="right") - 1, 0)
    columns = (column.tolist() for column in (firsts, lasts, copies["item"], copies["share"]))
    return zip(map(stretch.documents.__getitem__, owners), *columns, strict=True)


def _without_lines(words: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Drop the words on these lines. Boundaries stay, so that no match joins two documents."""
    rising = words["place"].copy()
    starts, stops = np.searchsorted(rising, [places, places + 1])
    gone, is_kept = spread(starts, stops - starts), np.ones(len(words), bool)
    is_kept[gone] = words["key"][gone] == 0
    return words.compress(is_kept)


def _size(document: Document) -> int:
    return len(document.text) + _DOCUMENT_OVERHEAD


def _record(document: Document) -> tuple[str, int, str | None]:
    return document.file, document.line, document.id


def _bare(batch: list[Document], places: np.ndarray, opens: np.ndarray) -> _Stretch:
    is_running = np.array([document.running_lines for document in batch])
    texts = [document.text for document in batch]
    tokens = create_tokenizer("words").encode(texts, lines=bool(is_running.any()))
    starts, lengths = tokens.bounds[:-1], np.diff(tokens.bounds)
    lines = np.repeat(places, lengths)
    if tokens.line_starts is not None:
        breaks = np.cumsum(np.bincount(tokens.line_starts, minlength=len(lines) + 1))[:-1]
        below = breaks - np.repeat(breaks[starts], lengths)
        lines += np.where(np.repeat(is_running, lengths), below, 0)
    words = bare_words(tokens, lines, starts[opens])
    # A piece fills its batch, so only the first document can be the rest of another.
    words = words[1:] if batch[0].continues and not opens[0] else words
    return _Stretch(batch, places, words, words)


@dataclass(frozen=True)
class LeakScreen:
    """Finds reproduced records and leaked secrets. A cause is a number in the list of causes."""

    tokenizer: Tokenizer  # of the index
    records: dict[int, int]  # the cause of each hash of a reproduced record
    passages: Items | None  # what came out of those records
    passage_causes: Sequence[int]
    spellings: dict[str, list[tuple[int, str]]]  # the cause and kind of each way to write a secret

    def removals(self, documents: Iterable[Document], threads: int) -> Iterator[Removal]:
        secrets = Canaries(self.spellings, lowercase=True) if self.spellings else None
        for is_running, some in groupby(documents, lambda document: document.running_lines):
            if not is_running:
                records = (_joined(turns) for _, turns in groupby(some, _record))
                batches = batched(records, lambda turns: sum(map(_size, turns)), PIECE_CHARACTERS)
                for found in on_threads(partial(self._in_rows, secrets), batches, threads):
                    yield from found
                continue
            with_secrets: list[Removal] = []
            pieces = self._noting_secrets(secrets, some, with_secrets)
            if self.passages:
                for removal in ItemScreen(self.passages).removals(pieces, threads):
                    yield removal._replace(cause=self.passage_causes[removal.cause], share=None)
            for _ in pieces:
                pass
            yield from with_secrets

    def _noting_secrets(
        self, secrets: Canaries | None, pieces: Iterable[Document], found: list[Removal]
    ) -> Iterator[Document]:
        unended = ""  # a piece may stop inside a line, and so inside a secret
        for batch in batched(pieces, _size, PIECE_CHARACTERS):
            found += self._with_secrets(
                secrets, [replace(batch[0], text=unended + batch[0].text), *batch[1:]]
            )
            unended = batch[-1].text[-4096:].rpartition("\n")[2] if batch[-1].unfinished else ""
            yield from batch

    def _in_rows(self, secrets: Canaries | None, records: list[list[Document]]) -> list[Removal]:
        turns = [turn for record in records for turn in record]
        found = self._with_secrets(secrets, turns)
        if self.records:
            tokens = self.tokenizer.encode_corpus(turns)
            bounds = tokens.bounds[np.cumsum([0, *map(len, records)])]
            hashes = run_hashes(tokens, bounds[:-1], bounds[1:]).tolist()
            found += [
                Removal(first.file, first.line, first.line, first.id, self.records[value])
                for (first, *_), value in zip(records, hashes, strict=True)
                if value in self.records
            ]
        return found

    def _with_secrets(self, secrets: Canaries | None, documents: list[Document]) -> list[Removal]:
        found = []
        texts = [document.text for document in documents]
        for number, (start, end, _, spelling) in secrets.find(texts) if secrets else ():
            document, text = documents[number], texts[number]
            first = last = document.line
            if document.running_lines:
                first, last = (first + text.count("\n", 0, at) for at in (start, end))
            around = text[max(start - 2, 0) : start], text[start:end], text[end : end + 2]
            found += [
                Removal(document.file, first, last, document.id, cause)
                for cause, kind in self.spellings[spelling]
                if is_whole(kind, *around)
            ]
        return found


def _joined(documents: Iterable[Document]) -> list[Document]:
    """A record's turns, with the pieces of a long one put together again."""
    turns: list[Document] = []
    for document in documents:
        if document.continues and turns:
            turns[-1] = replace(turns[-1], text=turns[-1].text + document.text, unfinished=False)
        else:
            turns.append(document)
    return turns
