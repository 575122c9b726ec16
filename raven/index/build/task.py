"""One worker's share of a build: some parts of files, turned into shards.

A task's files are named by a hash of all that they are made from. So a build that was killed
finds its finished shards again, and never mistakes them for those of a file that has changed.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import pyarrow as pa

from raven.arrays import compacted, slices_at, sorted_distinct
from raven.index.build.batches import CorpusBatch, marked_batches, tokenize_batch
from raven.index.build.folder import short_hash
from raven.index.checksums import StoredFile, describe_file
from raven.index.hashing import Digest, extend_hashes, token_hashes
from raven.index.manifest import FORMAT, sealed
from raven.index.shard import merge_vocabularies, pack_tables, write_shard
from raven.index.suffixes import Suffixes
from raven.index.written import TextPage, page_arrays
from raven.inputs.corpus import Part, TokenCodec, read_documents
from raven.inputs.options import ReadOptions
from raven.inputs.records import Document
from raven.inputs.tally import Tally
from raven.storage import write_atomically
from raven.text.tokens import BOUNDARY, Tokenizer
from raven.workers import on_threads

# Merging and packing take this many times the bytes of what they are given.
_VOCABULARY_COST = 10
_PLACES_COST = 2
_HASHED_AT_ONCE = 1 << 21  # entries


class ShardBuilder:
    """Collects entries, each still numbered by its own batch's vocabulary."""

    def __init__(self, capacity: int) -> None:
        self.text = Suffixes.text_buffer(capacity)
        self._copier = ThreadPoolExecutor(1)
        self._copy: Future[None] = self._copier.submit(lambda: None)
        self.size = 0
        self.side_bytes = 0  # that the vocabularies and places will take at the peak
        self._stretches: list[tuple[slice, pa.Array]] = []
        self._places: list[pa.Table] = []
        self._records: list[np.ndarray] = []
        self._pages: list[TextPage] = []

    def add(self, batch: CorpusBatch, start: int, stop: int) -> None:
        ids, vocabulary = batch.ids[start:stop], batch.vocabulary
        if len(ids) < len(vocabulary):
            used, ids = compacted(ids, len(vocabulary))
            vocabulary = vocabulary.take(used)
        if not self._stretches or vocabulary is not self._stretches[-1][1]:
            self.side_bytes += _VOCABULARY_COST * vocabulary.nbytes
        stretch = slice(self.size, self.size + len(ids))
        # Fresh pages are slow to come by, and this thread has the files to read.
        earlier, self._copy = self._copy, self._copier.submit(np.copyto, self.text[stretch], ids)
        earlier.result()
        self._stretches.append((stretch, vocabulary))

        starts = batch.places["start"].to_numpy()
        first, beyond = np.searchsorted(starts, [start + 1, stop]) - [1, 0]
        shifted = np.maximum(starts[first:beyond] - start, 0) + self.size
        self._places.append(batch.places[first:beyond].set_column(0, "start", pa.array(shifted)))
        self.side_bytes += _PLACES_COST * self._places[-1].nbytes
        records = batch.records[slice(*np.searchsorted(batch.records, [start, stop]))]
        self._records.append(records - start + self.size)
        for page in batch.pages:
            if start <= page.start < stop:
                self._pages.append(page._replace(start=page.start - start + self.size))
                self.side_bytes += _PLACES_COST * len(page.content)
        self.size = stretch.stop

    def write(self, path: Path, threads: int) -> None:
        self._copy.result()
        self._copier.shutdown()
        alphabet, packed = self._renumber(threads)
        pa.default_memory_pool().release_unused()
        write_shard(path, Suffixes.build(self.text, self.size, alphabet, threads), packed)

    def _renumber(self, threads: int) -> tuple[int, dict[str, np.ndarray]]:
        """Turn the text into the shard's symbols, and pack all else."""
        vocabulary, new_ids = merge_vocabularies([strings for _, strings in self._stretches])

        def renumber(number: int) -> None:
            stretch = self.text[self._stretches[number][0]]
            stretch[:] = (new_ids[number] + 1).take(stretch)

        list(on_threads(renumber, range(len(new_ids)), min(threads, len(new_ids))))
        places = pa.concat_tables(self._places)
        arrays = self._hash_records(vocabulary, threads) | page_arrays(self._pages)
        self._stretches, self._places, self._pages = [], [], []
        return len(vocabulary) + 1, pack_tables(vocabulary, places) | arrays

    def _hash_records(self, vocabulary: pa.Array, threads: int) -> dict[str, np.ndarray]:
        openings = np.concatenate(self._records)
        starts = sorted_distinct(np.append(0, openings))
        hashes, by_symbol = np.zeros(len(starts), np.int64), np.append(0, token_hashes(vocabulary))

        def hash_records(part: slice) -> None:
            records = slice(*np.searchsorted(starts, [part.start, part.stop]))
            extend_hashes(hashes[records], starts[records], self.text[: part.stop], by_symbol)

        parts = slices_at(np.append(starts, self.size), _HASHED_AT_ONCE)
        list(on_threads(hash_records, parts, min(threads, len(parts))))
        return {"record_starts": openings.astype(np.int32), "record_hashes": hashes}


def fill_shards(
    batches: Iterable[CorpusBatch], capacity: int, side_bytes: int
) -> Iterator[ShardBuilder]:
    """Yield each builder once it is full. A shard ends between documents where it can."""
    builder = ShardBuilder(capacity)
    for batch in batches:
        start = 0
        while start < len(batch.ids):
            stop = min(len(batch.ids), start + capacity - builder.size)
            is_full = stop < len(batch.ids)
            if is_full:
                boundaries = np.flatnonzero(batch.ids[start : stop + 1] == BOUNDARY)
                if len(boundaries) and 2 * (builder.size + boundaries[-1]) > capacity:
                    stop = start + int(boundaries[-1])
            if stop > start:
                builder.add(batch, start, stop)
            start = stop
            if is_full or builder.side_bytes > side_bytes:
                yield builder
                builder = ShardBuilder(capacity)
    if builder.size:
        yield builder


class TaskRecord(TypedDict):
    key: str
    shards: dict[str, StoredFile]
    tokens: int
    documents: int
    records: NotRequired[int]  # format 1 did not count them
    digest: list[int]
    tally: dict[str, Any]


@dataclass(frozen=True)
class TokenSource:
    """How files become tokens."""

    tokenizer: Tokenizer
    options: ReadOptions
    codec: TokenCodec | None

    def documents(self, parts: Iterable[Part], tally: Tally) -> Iterator[Document]:
        for part in parts:
            yield from read_documents(part, self.options, tally, self.codec, parses=False)


@dataclass(frozen=True)
class Task:
    folder: Path
    parts: list[Part]
    reading: TokenSource
    capacity: int
    side_bytes: int
    threads: int
    recipe: str  # all that the shards depend on, beside the parts and the limits

    @cached_property
    def key(self) -> str:
        return short_hash(FORMAT, self.recipe, self.parts, self.capacity, self.side_bytes)

    @property
    def record_path(self) -> Path:
        return self.folder / "shards" / f"{self.key}.json"

    def run(self, report: Callable[[int], object] = lambda bytes_read: None) -> TaskRecord:
        tally, counts = Tally(), _Counts()

        def batches() -> Iterator[CorpusBatch]:
            documents = marked_batches(self.reading.documents(self.parts, tally))
            tokenize = partial(tokenize_batch, self.reading.tokenizer)
            for batch in on_threads(tokenize, documents, self.threads):
                report(tally.bytes_read)
                yield counts.add(batch)

        shards: dict[str, StoredFile] = {}
        for builder in fill_shards(batches(), self.capacity, self.side_bytes):
            name = f"shards/{self.key}-{len(shards)}.arrow"
            shards[name] = self._store(builder, self.folder / name)
            del builder  # its text, before the next one fills
        record: TaskRecord = {
            "key": self.key,
            "shards": shards,
            "tokens": counts.tokens,
            "documents": counts.documents,
            "records": counts.records,
            "digest": list(counts.digest),
            "tally": tally.as_json(),
        }
        if shards:
            write_atomically(self.record_path, sealed(record))
        return record

    def finished_record(self) -> TaskRecord | None:
        """What an interrupted build left of this task, unless it is damaged."""
        try:
            content = self.record_path.read_bytes()
            record = json.loads(content)
            del record["checksum"]
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return None
        return record if sealed(record) == content else None

    def _store(self, builder: ShardBuilder, path: Path) -> StoredFile:
        """Build a shard, unless an interrupted run left it, with a receipt to show it is whole."""
        receipt = path.with_suffix(".sha256")
        if path.exists() and receipt.exists():
            stored = describe_file(path)
            if stored["sha256"].encode() == receipt.read_bytes():
                return stored
        builder.write(path, self.threads)
        stored = describe_file(path)
        receipt.write_text(stored["sha256"])
        return stored


class _Counts:
    tokens = documents = records = 0
    digest = Digest()
    _last_record = 0

    def add(self, batch: CorpusBatch) -> CorpusBatch:
        """Returns the batch without the start of a record that an earlier batch began."""
        is_new = batch.record_numbers > self._last_record
        self._last_record = int(batch.record_numbers.max(initial=self._last_record))
        self.tokens += batch.tokens
        self.documents += batch.documents
        self.records += int(is_new.sum())
        self.digest = self.digest.then(batch.digest)
        return replace(batch, records=batch.records[is_new])
