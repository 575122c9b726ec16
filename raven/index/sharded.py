"""Raven's own index: compressed suffix arrays, in shards.

A document longer than a shard is cut. To find what crosses a cut, the text on both sides is read
back and indexed in memory, as a *seam*, as far out as the question can reach.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raven.arrays import first_of_each, offsets_of, slices_at
from raven.index.manifest import FolderStore, Manifest
from raven.index.paging import huge_page_advice
from raven.index.records import Records
from raven.index.shard import BOUNDARY_SYMBOL, Shard, followers_in
from raven.index.suffixes import Suffixes
from raven.index.threads import threads_for
from raven.index.union import Concatenation, summed_followers
from raven.index.vocabulary import BYTES_A_TOKEN, Vocabulary
from raven.index.written import Pages, Writing
from raven.text.tokens import Tokens
from raven.workers import available_memory

_SEAM_ENTRIES = 1 << 22
_COUNTED_AT_ONCE = 1 << 28  # entries; `info` would take too long over a larger format 1 index
_VOCABULARY_SHARE = 8  # 1/8 of the memory holds vocabularies; the rest are unpacked for each use
_WORTH_THREADS = 1 << 10  # runs


@dataclass(frozen=True)
class _Seam:
    """Stretches of the corpus, indexed in memory."""

    suffixes: Suffixes
    text: Tokens
    vocabulary: Vocabulary
    starts: np.ndarray  # each stretch's position in the corpus

    def symbols(self, tokens: Tokens) -> np.ndarray:
        return self.vocabulary.symbols(tokens.vocabulary)[tokens.ids]

    def corpus_positions(self, positions: np.ndarray) -> np.ndarray:
        stretch = np.searchsorted(self.text.bounds, positions, side="right") - 1
        return self.starts[stretch] + positions - self.text.bounds[stretch] - 1


class ShardedIndex(FolderStore, Concatenation):
    kind = "an index"

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        super().__init__(folder, manifest)
        self.abilities |= {"counts", "text", "extents", "records", "bulk"}
        self.mapped_bytes = sum(manifest["files"][name]["bytes"] for name in manifest["shards"])
        self._seam = lru_cache(4)(self._index_stretches)

    @property
    def parts(self) -> Sequence[Shard]:
        self.require_whole_ngrams()
        return self._shards

    @cached_property
    def _shards(self) -> list[Shard]:
        shards, memory = list(map(self.arrays, self.manifest["shards"])), available_memory()
        unpacked = BYTES_A_TOKEN * offsets_of(np.array([len(each["buckets"]) for each in shards]))
        advice = huge_page_advice(self.mapped_bytes, self.fits(memory))
        return [
            Shard(arrays, earlier < memory // _VOCABULARY_SHARE, len(shards), advice)
            for arrays, earlier in zip(shards, unpacked.tolist(), strict=False)
        ]

    def _threads(self, runs: int) -> int:
        return threads_for(len(self.manifest["shards"])) if runs >= _WORTH_THREADS else 1

    def match_lengths(self, tokens: Tokens, threads: int = 1) -> np.ndarray:
        lengths = super().match_lengths(tokens, threads)
        # Each part of a match that crosses a cut is itself a match within a shard.
        for seam in self._seams(int(lengths.max(initial=0))):
            crossing = seam.suffixes.match_lengths(seam.symbols(tokens), threads)
            np.maximum(lengths, crossing, out=lengths)
        return lengths

    def count(self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        counts = super().count(tokens, starts, lengths)
        for sign, seam in self._signed_seams(_longest(starts, lengths)):
            counts += sign * seam.suffixes.ranges(seam.symbols(tokens), starts, lengths).counts
        return counts

    def count_windows(self, tokens: Tokens, starts: np.ndarray, n: int) -> np.ndarray:
        counts = super().count_windows(tokens, starts, n)
        for sign, seam in self._signed_seams(_longest(starts, n)):
            counts += sign * seam.suffixes.count_windows(seam.symbols(tokens), starts, n)
        return counts

    def followers(self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray) -> pa.Table:
        tables = [super().followers(tokens, starts, lengths)]
        for sign, seam in self._signed_seams(1 + _longest(starts, lengths)):
            query = seam.symbols(tokens)
            rows = followers_in(seam.suffixes, seam.text.vocabulary, query, starts, lengths)
            tables.append(rows.set_column(2, "count", pc.multiply(rows["count"], sign)))
        return summed_followers(tables)

    def locate(
        self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray, limit: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        found = [np.stack(super().locate(tokens, starts, lengths, limit))]
        for seam in self._seams(_longest(starts, lengths)):
            ranges = seam.suffixes.ranges(seam.symbols(tokens), starts, lengths)
            which, positions = seam.suffixes.earliest(ranges, limit)
            found.append(np.stack([which, seam.corpus_positions(positions)]))
        return first_of_each(np.concatenate(found, axis=1), limit)

    def occurrences(
        self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray, limit: int | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        starts, lengths = np.broadcast_arrays(np.asarray(starts, np.int64), lengths)
        runs, positions = super().occurrences(tokens, starts, lengths, limit)
        for seam in self._seams(_longest(starts, lengths)):
            # Only a run that has not reached its limit can be short of some that cross a cut.
            short = np.flatnonzero(np.bincount(runs, minlength=len(starts)) < limit)
            ranges = seam.suffixes.ranges(seam.symbols(tokens), starts[short], lengths[short])
            which, within = seam.suffixes.evenly_spread(ranges, ranges.counts)
            found = np.stack([short[which], seam.corpus_positions(within)])
            runs, positions = first_of_each(np.hstack([[runs, positions], found]), limit)
        return runs, positions

    def writing(self, tokens: Tokens, positions: np.ndarray) -> Writing | None:
        self.require_whole_ngrams()
        return self._pages.writing(tokens, positions)

    @cached_property
    def _pages(self) -> Pages:
        return Pages([shard.arrays for shard in self.parts], self.part_starts)

    def records(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.require_whole_ngrams()
        return self._records.extents(np.asarray(positions, np.int64))

    def record_hashes(self, positions: np.ndarray) -> np.ndarray:
        self.require_whole_ngrams()
        return self._records.hashes(np.asarray(positions, np.int64))

    def all_record_hashes(self) -> np.ndarray:
        self.require_whole_ngrams()
        return np.concatenate([hashes for _, _, hashes in self._records.stretches()])

    def copies(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.require_whole_ngrams()
        return self._records.copies(hashes)

    def info(self) -> dict[str, Any]:
        facts = super().info()
        if facts["records"] is None and self.size <= _COUNTED_AT_ONCE:
            facts["records"] = len(self._records)
        return facts

    @cached_property
    def _records(self) -> Records:
        checksums = [self.manifest["files"][name]["sha256"] for name in self.manifest["shards"]]
        return Records(self.parts, checksums)

    def _signed_seams(self, reach: int) -> Iterator[tuple[int, _Seam]]:
        """What crosses a cut is what the seams hold, less what they hold when cut again."""
        yield from ((1, seam) for seam in self._seams(reach))
        yield from ((-1, seam) for seam in self._seams(reach, cut_again=True))

    @cached_property
    def _cuts(self) -> np.ndarray:
        """The positions where a shard starts inside a document."""
        first_symbols = [
            shard.suffixes.first_symbols(shard.suffixes.marks.ranks[:1])[0] for shard in self.parts
        ]
        return self.part_starts[:-1][np.array(first_symbols) != BOUNDARY_SYMBOL]

    def _seams(self, reach: int, cut_again: bool = False) -> Iterator[_Seam]:
        if not reach or not len(self._cuts):
            return
        reach = 1 << max(reach - 1, 255).bit_length()  # rounded up, so that seams are reused
        apart = np.flatnonzero(np.diff(self._cuts) > 2 * reach) + 1
        firsts = np.concatenate([[0], apart, [len(self._cuts)]])
        # A seam takes whole groups of cuts whose surroundings overlap.
        for part in slices_at(firsts, max(1, _SEAM_ENTRIES // (2 * reach))):
            yield self._seam(part.start, part.stop, reach, cut_again)

    def _index_stretches(self, first_cut: int, stop_cut: int, reach: int, cut_again: bool) -> _Seam:
        cuts = self._cuts[first_cut:stop_cut]
        apart = np.diff(cuts) > 2 * reach
        starts = np.maximum(cuts[np.append(True, apart)] - reach, 0)
        stops = cuts[np.append(apart, True)] + reach
        if cut_again:
            starts, stops = np.sort(np.append(starts, cuts)), np.sort(np.append(stops, cuts))
        text = self.read(starts, stops)
        symbols = Suffixes.text_buffer(len(text.ids))
        symbols[: len(text.ids)] = text.ids + 1
        suffixes = Suffixes.build(symbols, len(text.ids), len(text.vocabulary) + 1, threads=1)
        return _Seam(suffixes, text, Vocabulary(text.vocabulary), starts)


def _longest(starts: np.ndarray, lengths: np.ndarray | int) -> int:
    return int(np.max(lengths)) if len(starts) else 0
