"""A shard: a stretch of the corpus with its own vocabulary, suffixes and places."""

import weakref
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from raven.arrays import compacted, offsets_of, order_by, spread
from raven.index.compress import Marks, Psi
from raven.index.paging import advise
from raven.index.suffixes import Ranges, Suffixes
from raven.index.vocabulary import Vocabulary
from raven.storage import atomic_path
from raven.text.tokens import Tokens

# One row for each document, and for each line of a text file, from the entry where it starts.
PLACES = pa.schema(
    {
        "start": pa.int64(),
        "file": pa.large_string(),
        "id": pa.large_string(),
        "line": pa.int64(),
        "role": pa.large_string(),
    }
)
# A shard's symbol is a token's place in its vocabulary, plus one: 0 ends the text.
BOUNDARY_SYMBOL = 1
_PLACES_PER_GROUP = 1 << 14
_GROUPS_KEPT = 64  # by a whole index, unpacked at some 2 MB each
_FEW_SHARDS = 8  # that can each keep a text's match lengths
# Matching one token for so many of a shard's touches all its pages, and repays making them huge.
_TOKENS_A_MATCHED = 1 << 9


class Shard:
    """Answers the questions of a `Store` for its stretch alone, with positions from 0."""

    def __init__(
        self,
        arrays: dict[str, np.ndarray],
        keeps_vocabulary: bool,
        shards: int,
        advice: tuple[int, ...],
    ) -> None:
        """shards: in its index. advice: for the system, once the shard is searched in bulk."""
        psi = Psi(*(arrays[name] for name in Psi._fields))
        self.suffixes = Suffixes(psi, Marks(*(arrays[name] for name in Marks._fields)))
        self.size = int(psi.buckets[-1]) - 1
        self.arrays, self._keeps_vocabulary, self._advice = arrays, keeps_vocabulary, advice
        self._vocabulary: Vocabulary | None = None
        self._place_groups: dict[int, pa.Table] = {}
        self._keeps_matches, self._groups_kept = shards <= _FEW_SHARDS, _GROUPS_KEPT // shards
        self._matches = weakref.WeakKeyDictionary[Tokens, np.ndarray]()  # texts' match lengths
        self._queried: dict[int, np.ndarray] = {}  # queries' vocabularies as symbols, by their id

    def vocabulary(self) -> pa.Array:
        """The token of each symbol from 1. Some may not occur."""
        return self._known().strings

    def _known(self) -> Vocabulary:
        if (vocabulary := self._vocabulary) is None:
            table = _open_table(self.arrays["vocabulary"]).read(use_threads=False)
            vocabulary = Vocabulary(table["token"].combine_chunks())
            self._vocabulary = vocabulary if self._keeps_vocabulary else None
        return vocabulary

    def symbols(self, tokens: Tokens) -> np.ndarray:
        """The entries as this shard's symbols, with 0 for those that cannot match."""
        return self._symbol_table(tokens.vocabulary).take(tokens.ids)

    def _symbol_table(self, strings: pa.Array) -> np.ndarray:
        if (table := self._queried.get(id(strings))) is None:
            table = self._queried[id(strings)] = self._known().symbols(strings)
            weakref.finalize(strings, self._queried.pop, id(strings), None)
        return table

    def _ranges(self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray) -> Ranges:
        starts, lengths = np.broadcast_arrays(np.asarray(starts, np.int64), lengths)
        matches = self._matches.get(tokens)
        if len(tokens.ids) < 1 << 12 or 8 * (lengths.sum() + len(starts)) > len(tokens.ids):
            return self.suffixes.ranges(self.symbols(tokens), starts, lengths, matches)
        # Of a long text with few runs, only those are translated, each after one more entry.
        entries = spread(starts - 1, lengths + 1)
        symbols = self._symbol_table(tokens.vocabulary).take(tokens.ids[entries])
        matches = None if matches is None else matches[entries]
        return self.suffixes.ranges(symbols, offsets_of(lengths + 1)[:-1] + 1, lengths, matches)

    def match_lengths(self, tokens: Tokens, threads: int) -> np.ndarray:
        if self._advice and len(tokens.ids) * _TOKENS_A_MATCHED > self.size:
            advice, self._advice = self._advice, ()
            advise([*self.suffixes.psi, *self.suffixes.marks], advice)
        matches = self.suffixes.match_lengths(self.symbols(tokens), threads)
        if self._keeps_matches:
            self._matches[tokens] = matches.copy()  # the caller may change its own
        return matches

    def contains_words(self, strings: pa.Array) -> np.ndarray:
        symbols, buckets = self._known().symbols(strings), self.suffixes.psi.buckets
        return (symbols > 0) & (buckets[symbols + 1] > buckets[symbols])

    def count(self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return self._ranges(tokens, starts, lengths).counts

    def count_windows(self, tokens: Tokens, starts: np.ndarray, n: int) -> np.ndarray:
        return self.suffixes.count_windows(
            self.symbols(tokens), starts, n, self._matches.get(tokens)
        )

    def followers(self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray) -> pa.Table:
        return followers_in(self.suffixes, self.vocabulary(), self.symbols(tokens), starts, lengths)

    def locate(
        self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray, limit: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.suffixes.earliest(self._ranges(tokens, starts, lengths), limit)

    def occurrences(
        self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray, limit: int | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.suffixes.evenly_spread(self._ranges(tokens, starts, lengths), limit)

    def read(self, starts: np.ndarray, stops: np.ndarray) -> Tokens:
        lengths, vocabulary = stops - starts, self.vocabulary()
        symbols = self.suffixes.read(starts, lengths)
        symbols = np.insert(symbols, offsets_of(lengths)[:-1], BOUNDARY_SYMBOL)
        used, ids = compacted(symbols - 1, len(vocabulary))
        return Tokens(ids, vocabulary.take(used), offsets_of(lengths + 1))

    def places(self) -> pa.Table:
        return _open_table(self.arrays["places"]).read(use_threads=False).cast(PLACES)

    def lines(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        following = np.searchsorted(self._place_edges, positions.astype(np.int32), side="right")
        return self._place_edges[following - 1], self._place_edges[following]

    @cached_property
    def _place_edges(self) -> np.ndarray:
        starts = _open_table(self.arrays["places"]).read(["start"], use_threads=False)["start"]
        return np.concatenate([[0], starts.to_numpy(), [self.size]]).astype(np.int32)

    def sources(self, positions: np.ndarray) -> pa.Table:
        groups = np.searchsorted(self.arrays["groups"], positions, side="right") - 1
        order, tables = order_by(groups), []
        for here in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            rows = self._place_group(int(groups[here[0]]))
            found = np.searchsorted(rows["start"].to_numpy(), positions[here], side="right") - 1
            tables.append(rows.take(found))
        return pa.concat_tables(tables).drop_columns("start").take(np.argsort(order))

    def _place_group(self, group: int) -> pa.Table:
        if (rows := self._place_groups.get(group)) is None:
            rows = _open_table(self.arrays["places"]).read_row_group(group, use_threads=False)
            rows = rows.cast(PLACES)
            if len(self._place_groups) < self._groups_kept:
                self._place_groups[group] = rows
        return rows


def followers_in(
    suffixes: Suffixes,
    vocabulary: pa.Array,
    query: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> pa.Table:
    """`Store.followers` within one text."""
    runs, symbols, counts = suffixes.followers(query, starts, lengths)
    is_token = symbols > BOUNDARY_SYMBOL
    tokens = vocabulary.take(symbols[is_token] - 1).cast(pa.large_string())
    return pa.table({"run": runs[is_token], "token": tokens, "count": counts[is_token]})


def pack_tables(vocabulary: pa.Array, places: pa.Table) -> dict[str, np.ndarray]:
    """The arrays of a shard that do not depend on its suffixes."""
    return {
        "vocabulary": _pack_table(pa.table({"token": vocabulary}), len(vocabulary)),
        "places": _pack_table(places, _PLACES_PER_GROUP),
        "groups": places["start"].to_numpy()[::_PLACES_PER_GROUP].copy(),
    }


def write_shard(path: Path, suffixes: Suffixes, tables: dict[str, np.ndarray]) -> None:
    write_arrays(path, suffixes.psi._asdict() | suffixes.marks._asdict() | tables)


def merge_vocabularies(vocabularies: list[pa.Array]) -> tuple[pa.Array, list[np.ndarray]]:
    """One vocabulary for several, and for each of them the new id of each old one."""
    distinct = {id(vocabulary): vocabulary for vocabulary in vocabularies}
    boundary = pa.array([""], pa.large_string())
    merged = pa.chunked_array([boundary, *distinct.values()]).dictionary_encode()
    chunks = zip(distinct, merged.chunks[1:], strict=True)
    ids = {key: chunk.indices.to_numpy() for key, chunk in chunks}
    return merged.chunks[-1].dictionary, [ids[id(vocabulary)] for vocabulary in vocabularies]


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """Store each array as the one value of a list column."""
    batch = pa.record_batch(
        {
            name: pa.LargeListArray.from_arrays([0, len(array)], array)
            for name, array in arrays.items()
        }
    )
    with (
        atomic_path(path) as scratch,
        scratch.open("wb") as file,
        pa.ipc.new_file(file, batch.schema) as writer,
    ):
        writer.write_batch(batch)


def read_arrays(content: pa.Buffer) -> dict[str, np.ndarray]:
    """Read-only views of what `write_arrays` stored."""
    batch = pa.ipc.open_file(content).get_batch(0)
    return {name: batch.column(name).values.to_numpy() for name in batch.schema.names}


def _pack_table(table: pa.Table, rows_per_group: int) -> np.ndarray:
    """A table as the bytes of a Parquet file, for what is read seldom and compresses well."""
    encodings = {
        field.name: "DELTA_BINARY_PACKED" if pa.types.is_integer(field.type) else "DELTA_BYTE_ARRAY"
        for field in table.schema
    }
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        row_group_size=rows_per_group,
        compression="zstd",
        use_dictionary=False,
        column_encoding=encodings,
    )
    return np.frombuffer(sink.getvalue(), np.uint8)


def _open_table(packed: np.ndarray) -> pq.ParquetFile:
    return pq.ParquetFile(pa.py_buffer(packed))
