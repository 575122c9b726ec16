"""Records: a row with all its turns and fields, or a file. Identical ones have one hash.

Each shard knows its *pieces*: the records that start in it, after the rest of one that started
earlier. The few records that cross between shards are put together from their pieces.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raven.arrays import offsets_of, slices
from raven.index.hashing import Digest, extend_hashes, read_only, token_hashes
from raven.index.shard import BOUNDARY_SYMBOL, Shard
from raven.jit import lean_kernel
from raven.progress import progress_bar
from raven.storage import atomic_path, cache_folder

_READ_AT_ONCE = 1 << 20  # entries; a smaller shard's records are not worth keeping on disk
_SIEVE_BITS = 19


class Pieces:
    """One shard's pieces. A format 1 shard stores none, so they are worked out from its places."""

    def __init__(self, shard: Shard, previous: Shard | None, checksum: str) -> None:
        self._shard, self._previous, self._checksum = shard, previous, checksum

    @cached_property
    def openings(self) -> np.ndarray:
        """Where records start."""
        return self._array("record_starts", self._openings_from_places)

    @property
    def continues(self) -> bool:
        """Whether the first piece is the rest of an earlier record."""
        return not len(self.openings) or bool(self.openings[0] > 0)

    @cached_property
    def hashes(self) -> np.ndarray:
        """The hash of each piece."""
        return self._array("record_hashes", self._hashes_from_text)

    def _array(self, name: str, work_out: Callable[[], np.ndarray]) -> np.ndarray:
        """From the shard, or else from the user's cache, where it is put once worked out."""
        if name in self._shard.arrays:
            return self._shard.arrays[name]
        if self._shard.size < _READ_AT_ONCE:
            return work_out()
        path = cache_folder() / "records" / f"{self._checksum[:32]}-{name}.npz"
        with suppress(Exception):  # missing or damaged: the archive has a checksum
            return np.load(path)["array"]
        array = work_out()
        with suppress(OSError), atomic_path(path) as scratch, scratch.open("wb") as file:
            np.savez(file, array=array)
        return array

    def _hashes_from_text(self) -> np.ndarray:
        shard, starts = self._shard, np.union1d([0], self.openings)
        hashes, tokens = np.zeros(len(starts), np.int64), token_hashes(shard.vocabulary())
        parts = slices(shard.size, _READ_AT_ONCE)
        for part in progress_bar("Finding the index's records", "blocks", items=parts):
            ids = (
                shard.suffixes.read(np.array([part.start]), np.array([part.stop - part.start])) - 1
            )
            extend_hashes(hashes, starts - part.start, ids.astype(np.int32), tokens)
        return hashes

    def _openings_from_places(self) -> np.ndarray:
        places, suffixes = self._shard.places(), self._shard.suffixes
        starts = places["start"].to_numpy()
        ranks = np.arange(*suffixes.psi.buckets[BOUNDARY_SYMBOL : BOUNDARY_SYMBOL + 2])
        at_boundary = np.isin(starts, suffixes.positions(ranks))
        rows = places.drop_columns("start")
        if self._previous is None:
            before = pa.Table.from_pylist([{}], rows.schema)
        else:
            before = self._previous.sources(np.array([self._previous.size - 1]))
        before = pa.concat_tables([before, rows[:-1]])

        def changes(name: str) -> np.ndarray:
            same = pc.equal(rows[name], before[name]).fill_null(False)
            return ~pc.or_(same, pc.and_(rows[name].is_null(), before[name].is_null())).to_numpy()

        # A text file has a place for each line, and may open some with an end-of-text marker.
        new_file = changes("file")
        files = np.cumsum(new_file)
        is_text = np.isin(files, files[~at_boundary & changes("line")])
        opens = new_file | changes("id") | (changes("line") & ~is_text)
        return starts[at_boundary & opens].astype(np.int32)


class Records:
    """The records of a sharded index, by position in the whole."""

    def __init__(self, shards: Sequence[Shard], checksums: Sequence[str]) -> None:
        self._pieces = list(map(Pieces, shards, [None, *shards], checksums))
        self._offsets = offsets_of(np.array([shard.size for shard in shards]))

    def __len__(self) -> int:
        return sum(len(pieces.openings) for pieces in self._pieces)

    def extents(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # A shard with no opening before or after a position leaves its record to the neighbours.
        firsts, lasts = self._outer_openings
        starts = lasts[np.searchsorted(lasts, positions, side="right") - 1]
        stops = firsts[np.searchsorted(firsts, positions, side="right")]
        for pieces, offset, here, count in self._openings_before(positions):
            openings, after, before = pieces.openings, count > 0, count < len(pieces.openings)
            starts[here[after]] = offset + openings[count[after] - 1]
            stops[here[before]] = offset + openings[count[before]]
        return starts, stops

    def hashes(self, positions: np.ndarray) -> np.ndarray:
        hashes, is_outer = np.zeros(len(positions), np.int64), np.zeros(len(positions), bool)
        for pieces, _, here, count in self._openings_before(positions):
            hashes[here] = pieces.hashes[count if pieces.continues else count - 1]
            is_outer[here] = (count == 0) | (count == len(pieces.openings))
        if len(outer := np.flatnonzero(is_outer)):
            starts, stops = self.extents(positions[outer])
            crosses = self._shard_of(starts) != self._shard_of(stops - 1)
            known_starts, known_hashes = self._crossing
            hashes[outer[crosses]] = known_hashes[np.searchsorted(known_starts, starts[crosses])]
        return hashes

    def copies(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        wanted, which = np.unique(hashes, return_inverse=True)
        counts = np.zeros(len(wanted), np.int64)
        earliest = np.full(len(wanted), np.iinfo(np.int64).max)
        sieve = np.zeros(1 << _SIEVE_BITS, bool)
        sieve[wanted >> 64 - _SIEVE_BITS] = True
        for offset, starts, stored in self.stretches() if len(wanted) else ():
            rows = np.empty(len(stored), np.int64)
            rows = rows[: _sift(read_only(stored), sieve, rows)]
            numbers = np.searchsorted(wanted[:-1], stored[rows])
            is_wanted = wanted[numbers] == stored[rows]
            np.add.at(counts, numbers[is_wanted], 1)
            np.minimum.at(earliest, numbers[is_wanted], offset + starts[rows[is_wanted]])
        return counts[which], np.where(counts > 0, earliest, -1)[which]

    def stretches(self) -> Iterator[tuple[np.int64, np.ndarray, np.ndarray]]:
        """Every record once, as (offset, starts from that offset, hashes)."""
        yield np.int64(0), *self._crossing
        followers = [*(pieces.continues for pieces in self._pieces[1:]), False]
        for pieces, offset, is_cut in zip(self._pieces, self._offsets, followers, strict=False):
            whole = pieces.hashes[int(pieces.continues) : -1 if is_cut else None]
            yield offset, pieces.openings, whole

    def _shard_of(self, positions: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._offsets, positions, side="right") - 1

    def _openings_before(
        self, positions: np.ndarray
    ) -> list[tuple[Pieces, np.int64, np.ndarray, np.ndarray]]:
        """For each shard: its start, the positions in it, and its openings at or before each."""
        shards, found = self._shard_of(positions), []
        for number in np.flatnonzero(np.bincount(shards)):
            pieces, offset = self._pieces[number], self._offsets[number]
            here = np.flatnonzero(shards == number)
            within = (positions[here] - offset).astype(np.int32)
            found.append((pieces, offset, here, np.searchsorted(pieces.openings, within, "right")))
        return found

    @cached_property
    def _outer_openings(self) -> tuple[np.ndarray, np.ndarray]:
        """Each shard's first opening, and then the corpus's end; and 0, then each one's last."""
        pairs = zip(self._pieces, self._offsets, strict=False)
        outer = [offset + each.openings[[0, -1]] for each, offset in pairs if len(each.openings)]
        firsts, lasts = np.array(outer).T
        return np.append(firsts, self._offsets[-1]), np.append(0, lasts)

    @cached_property
    def _crossing(self) -> tuple[np.ndarray, np.ndarray]:
        """The starts and hashes of the records that cross between shards."""
        crossing: dict[int, int] = {}
        start, digest = 0, Digest()
        for pieces, offset, end in zip(
            self._pieces, self._offsets, self._offsets[1:], strict=False
        ):
            if pieces.continues:
                length = int(pieces.openings[0] if len(pieces.openings) else end - offset)
                digest = digest.then(Digest(int(pieces.hashes[0]), length))
                crossing[start] = digest.value
            if len(pieces.openings):
                start, digest = int(offset + pieces.openings[-1]), Digest(int(pieces.hashes[-1]))
        hashes = np.array(list(crossing.values()), np.uint64).astype(np.int64)
        return np.array(list(crossing), np.int64), hashes


@lean_kernel
def _sift(hashes: np.ndarray, sieve: np.ndarray, rows: np.ndarray) -> int:
    """Fill `rows` with the hashes whose highest bits the sieve has, and count them."""
    count = 0
    for row in range(len(hashes)):
        if sieve[hashes[row] >> 64 - _SIEVE_BITS & len(sieve) - 1]:
            rows[count] = row
            count += 1
    return count
