"""One corpus made of several: the shards of an index, or the members of a union."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from raven.arrays import first_of_each, offsets_of, spread
from raven.errors import RavenError
from raven.index.absences import Absences
from raven.index.hashing import Digest
from raven.index.shard import PLACES, Shard, merge_vocabularies
from raven.index.store import Store
from raven.text.tokens import BOUNDARY, Tokenizer, TokenizerSettings, Tokens
from raven.workers import on_threads

Answer = TypeVar("Answer")


class Concatenation(Store):
    """Puts each question to the parts that may know, and joins the answers. No match spans two."""

    @property
    def parts(self) -> Sequence[Store | Shard]:
        return self.members

    @cached_property
    def part_starts(self) -> np.ndarray:
        return offsets_of(np.array([part.size for part in self.parts], np.int64))

    def _threads(self, runs: int) -> int:
        """How many parts to ask at once."""
        return 1

    def _answers(self, ask: Callable[[int], Answer], runs: int) -> Iterator[Answer]:
        """Each part's answer, by its number, to a question about so many runs. In order."""
        return on_threads(ask, range(len(self.part_starts) - 1), self._threads(runs))

    @cached_property
    def _absences_by_text(self) -> WeakKeyDictionary[Tokens, Absences]:
        return WeakKeyDictionary()

    def _absences(self, tokens: Tokens) -> Absences:
        if (known := self._absences_by_text.get(tokens)) is None:
            known = self._absences_by_text[tokens] = Absences(len(self.parts), len(tokens.ids))
        return known

    def match_lengths(self, tokens: Tokens, threads: int = 1) -> np.ndarray:
        if len(parts := self.parts) == 1:
            return parts[0].match_lengths(tokens, threads)
        each = max(1, threads // self._threads(len(tokens.ids)))
        found = self._answers(lambda k: parts[k].match_lengths(tokens, each), len(tokens.ids))
        return self._absences(tokens).longest_of(found)

    def contains_words(self, strings: pa.Array) -> np.ndarray:
        parts = self.parts
        found = self._answers(lambda number: parts[number].contains_words(strings), len(strings))
        return reduce(np.logical_or, found)

    def count(self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return _totals(self._holdings(tokens, starts, lengths), len(starts))

    def count_windows(self, tokens: Tokens, starts: np.ndarray, n: int) -> np.ndarray:
        def count(part: Store | Shard, starts: np.ndarray, _: np.ndarray) -> np.ndarray:
            return part.count_windows(tokens, starts, n)

        return _totals(self._holdings(tokens, starts, n, count), len(starts))

    def _holdings(
        self,
        tokens: Tokens,
        starts: np.ndarray,
        lengths: np.ndarray | int,
        count: Callable[[Store | Shard, np.ndarray, np.ndarray], np.ndarray] | None = None,
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each part, the numbers of the runs that it holds, and their counts."""
        starts, lengths = np.broadcast_arrays(np.asarray(starts, np.int64), lengths)
        parts, count = self.parts, count or (lambda part, *runs: part.count(tokens, *runs))
        if len(parts) == 1 and len(starts):
            return [(np.arange(len(starts)), count(parts[0], starts, lengths))]
        absences = self._absences(tokens)

        def held(number: int) -> tuple[np.ndarray, np.ndarray]:
            if not len(runs := absences.possible(number, starts, lengths)):
                return runs, runs
            counts = count(parts[number], starts[runs], lengths[runs])
            return runs[counts > 0], counts[counts > 0]

        holdings = list(self._answers(held, len(starts)))
        absences.note_holders([runs for runs, _ in holdings], starts, lengths)
        return holdings

    def followers(self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray) -> pa.Table:
        return summed_followers([part.followers(tokens, starts, lengths) for part in self.parts])

    def locate(
        self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray, limit: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        starts, lengths = np.broadcast_arrays(np.asarray(starts, np.int64), lengths)
        if len(parts := self.parts) == 1 and len(starts) and limit:
            return parts[0].locate(tokens, starts, lengths, limit)
        found = [np.zeros((2, 0), np.int64)]
        missing, absences = np.full(len(starts), limit), self._absences(tokens)

        def earliest(number: int) -> tuple[np.ndarray, np.ndarray]:
            """Of the runs that the earlier parts, as far as they have answered, leave short."""
            runs = absences.possible(number, starts, lengths)
            if not len(runs := runs[missing[runs] > 0]):
                return runs, runs
            which, positions = parts[number].locate(tokens, starts[runs], lengths[runs], limit)
            return runs[which], positions

        answers = self._answers(earliest, len(starts))
        for (runs, positions), offset in zip(answers, self.part_starts, strict=False):
            found.append(np.stack([runs, positions + offset]))
            missing -= np.bincount(runs, minlength=len(missing))
        return first_of_each(np.concatenate(found, axis=1), limit)

    def occurrences(
        self, tokens: Tokens, starts: np.ndarray, lengths: np.ndarray, limit: int | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        starts, lengths = np.broadcast_arrays(np.asarray(starts, np.int64), lengths)
        if len(parts := self.parts) == 1:
            return parts[0].occurrences(tokens, starts, lengths, limit)
        holdings = self._holdings(tokens, starts, lengths)
        totals, reached = _totals(holdings, len(starts)), np.zeros(len(starts), np.int64)
        # Each part gets a share of the limit in proportion to its count.
        drawn, shares = np.minimum(limit, totals), []
        for runs, counts in holdings:
            edges = np.stack([reached[runs], reached[runs] + counts])
            share = np.diff(edges * drawn[runs] // totals[runs], axis=0)[0]
            reached[runs] = edges[1]
            shares.append((runs[share > 0], share[share > 0]))

        def spread_out(number: int) -> tuple[np.ndarray, np.ndarray]:
            runs, share = shares[number]
            if not len(runs):
                return runs, runs
            which, positions = parts[number].occurrences(tokens, starts[runs], lengths[runs], share)
            return runs[which], positions

        answers = zip(self._answers(spread_out, len(starts)), self.part_starts, strict=False)
        found = [np.stack([runs, positions + offset]) for (runs, positions), offset in answers]
        return first_of_each(np.concatenate(found, axis=1), limit)

    def read(self, starts: np.ndarray, stops: np.ndarray) -> Tokens:
        starts = np.clip(np.asarray(starts, np.int64), 0, self.size)
        stops = np.clip(stops, starts, self.size)
        bounds = offsets_of(stops - starts + 1)
        texts, targets, overlaps = [], [], list(self._overlaps(starts, stops))
        for part, offset, which, firsts, ends in overlaps:
            texts.append(part.read(firsts, ends))
            if len(overlaps) == 1 and len(which) == len(starts):
                return texts[0]
            targets.append(
                spread(bounds[which] + 1 + offset + firsts - starts[which], ends - firsts)
            )
        vocabulary, new_ids = merge_vocabularies([text.vocabulary for text in texts])
        ids = np.full(bounds[-1], BOUNDARY, np.int32)
        for text, target, renumbering in zip(texts, targets, new_ids, strict=True):
            ids[target] = renumbering[np.delete(text.ids, text.bounds[:-1])]
        return Tokens(ids, vocabulary, bounds)

    def sources(self, positions: np.ndarray) -> pa.Table:
        positions = np.asarray(positions, np.int64)
        tables, order = [PLACES.empty_table().drop_columns("start")], [np.zeros(0, np.int64)]
        for part, _, which, within, _ in self._overlaps(positions, positions + 1):
            tables.append(part.sources(within))
            order.append(which)
        return pa.concat_tables(tables).take(np.argsort(np.concatenate(order)))

    def lines(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        extents = np.zeros((2, len(positions)), np.int64)
        for part, offset, which, within, _ in self._overlaps(positions, positions + 1):
            extents[:, which] = np.array(part.lines(within), np.int64) + offset
        return extents[0], extents[1]

    def _overlaps(
        self, starts: np.ndarray, stops: np.ndarray
    ) -> Iterator[tuple[Store | Shard, int, np.ndarray, np.ndarray, np.ndarray]]:
        """Each part that some ranges reach, its start, those ranges, and their extents in it."""
        parts, edges = self.parts, self.part_starts
        ranges = np.flatnonzero(np.maximum(starts, 0) < np.minimum(stops, edges[-1]))
        lows = np.searchsorted(edges[1:-1], starts[ranges], side="right")
        sizes = np.searchsorted(edges[1:-1], stops[ranges]) + 1 - lows
        reached = spread(lows, sizes)
        ranges = ranges.repeat(sizes)[np.argsort(reached, kind="stable")]
        bounds = offsets_of(np.bincount(reached))
        for number in np.flatnonzero(np.diff(bounds)).tolist():
            part, offset = parts[number], int(edges[number])
            which = ranges[bounds[number] : bounds[number + 1]]
            firsts, ends = starts[which] - offset, stops[which] - offset
            yield part, offset, which, np.maximum(firsts, 0), np.minimum(ends, part.size)


class Union(Concatenation):
    """Stores of any kinds, as one corpus. It can do what all of them can."""

    kind = "a union"

    def __init__(self, members: Sequence[Store]) -> None:
        self._members, first = members, members[0]
        for member in members:
            if tokenizing_rule(member.settings) != tokenizing_rule(first.settings):
                raise RavenError(
                    f"{first.location} was built with {first.settings.as_flags()}, and "
                    f"{member.location} with {member.settings.as_flags()}. Indexes can be "
                    "used together only if their tokenizers are the same: build one again, with "
                    "the other's options."
                )
        self.name = " + ".join(member.name for member in members)
        self.location, self.settings = first.location, first.settings
        self.tokens = sum(member.tokens for member in members)
        self.documents = sum(member.documents for member in members)
        digest = reduce(Digest.then, (Digest(int(m.digest, 16), m.size) for m in members))
        self.digest, self.size = f"{digest.value:016x}", digest.entries
        self.abilities = frozenset.intersection(*(member.abilities for member in members))
        self.max_n = min((member.max_n for member in members if member.max_n), default=None)
        self.false_positive_rate = sum(member.false_positive_rate for member in members)
        self.earliest_among = min(filter(None, (m.earliest_among for m in members)), default=None)
        self.mapped_bytes = sum(member.mapped_bytes for member in members)
        self.is_remote = any(member.is_remote for member in members)

    @property
    def members(self) -> Sequence[Store]:
        return self._members

    @property
    def tokenizer(self) -> Tokenizer:
        return self.members[0].tokenizer

    def records(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        extents, members = np.zeros((2, len(positions)), np.int64), self.member_of(positions)
        for number in np.unique(members):
            here, offset = members == number, self.part_starts[number]
            extents[:, here] = np.add(
                self.members[number].records(positions[here] - offset), offset
            )
        return extents[0], extents[1]

    def record_hashes(self, positions: np.ndarray) -> np.ndarray:
        hashes, members = np.zeros(len(positions), np.int64), self.member_of(positions)
        for number in np.unique(members):
            here, offset = members == number, self.part_starts[number]
            hashes[here] = self.members[number].record_hashes(positions[here] - offset)
        return hashes

    def all_record_hashes(self) -> np.ndarray:
        return np.concatenate([member.all_record_hashes() for member in self.members])

    def copies(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total, earliest = np.zeros(len(hashes), np.int64), np.full(len(hashes), -1)
        for member, offset in zip(self.members, self.part_starts, strict=False):
            counts, starts = member.copies(hashes)
            earliest = np.where((total == 0) & (counts > 0), starts + offset, earliest)
            total += counts
        return total, earliest

    def __reduce__(self) -> tuple[Any, ...]:
        return Union, (self._members,)  # without what it remembers of this process's texts

    def foresee(self, texts: Sequence[str]) -> None:
        for member in self.members:
            member.foresee(texts)

    def verify(self) -> None:
        for member in self.members:
            member.verify()

    def info(self) -> dict[str, Any]:
        """Sizes are added up. The settings are the first member's."""
        facts = [member.info() for member in self.members]
        sizes = [key for key, value in facts[0].items() if type(value) is int and key != "format"]
        return {
            **facts[0],
            **{key: _total([member.get(key) for member in facts]) for key in sizes},
            "kind": next((each["kind"] for each in facts if each["kind"] != "index"), "index"),
            "signature": "|".join(map(":".join, self.signature().items())),
        }


def summed_followers(tables: list[pa.Table]) -> pa.Table:
    rows = pa.concat_tables(tables)
    if sum(map(bool, tables)) <= 1:
        return rows
    rows = rows.group_by(["run", "token"], use_threads=False).aggregate([("count", "sum")])
    rows = rows.select(["run", "token", "count_sum"]).rename_columns(["run", "token", "count"])
    return rows.filter(np.asarray(rows["count"]) > 0)


def _totals(holdings: list[tuple[np.ndarray, np.ndarray]], size: int) -> np.ndarray:
    totals = np.zeros(size, np.int64)
    for runs, counts in holdings:
        totals[runs] += counts
    return totals


def _total(values: list[Any]) -> int | None:
    return None if None in values else sum(values)


def tokenizing_rule(settings: TokenizerSettings) -> tuple[Any, ...]:
    """A subword tokenizer is known by its content: it may have several names."""
    return settings.digest or settings.name, settings.lowercase, settings.eos, settings.rules
