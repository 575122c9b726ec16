"""Which sets of samples are compared with which, and at what lengths.

Every n-gram measure depends on length: a short text has had no time to repeat itself, and few of
its tokens can end a long match. So where two sets differ in length, the longer samples are cut to
the other set's lengths, rank for rank, and measured again. Each piece is scored as a sample,
whose prompt is as much of the text before it as the real prompt is long.

A baseline of one or a few long texts has too few samples to resample, so runs of its pieces, called
blocks, stand in for them.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import NoReturn

import numpy as np

from raven.arrays import offsets_of, slices_at, sorted_distinct, spread
from raven.measures.analysis import Batch
from raven.measures.definition import Group, Measure, Quantity, Ratio, Settings, UnmeasuredError
from raven.measures.matches import MatchLengths
from raven.scoring.bootstrap import FEWEST_CLUSTERS, UNSHARED
from raven.scoring.groups import Input, Subgroup
from raven.scoring.matching import match_lengths
from raven.scoring.pooling import Statistics, difference, mismatches
from raven.text.tokens import BOUNDARY, Tokens

# Sets are of unlike lengths if cutting would shorten one of them by more than this share.
_UNLIKE = 0.1
# Lengths are rounded to these, so that many groups share the work of cutting one baseline.
_LENGTHS = np.append(np.arange(32), np.round(32 * 1.1 ** np.arange(190))).astype(np.int64)
# A long prompt would be read again for every piece, so then only some pieces are taken.
_MOST_REREADING = 8
_PIECES_A_BLOCK, _MOST_BLOCKS = 4, 100
_TOKENS_AT_ONCE = 1 << 20
_CUT = 1 << 32  # a cut is numbered sample * _CUT + length


@dataclass(frozen=True)
class Comparison:
    reference: str  # the name of the second set
    first: np.ndarray
    second: np.ndarray


class Comparisons:
    """Plans the comparisons of a run, measures the cuts batch by batch, and gives differences."""

    def __init__(
        self,
        inputs: Sequence[Input],
        subgroups: Sequence[Subgroup],
        domains: tuple[np.ndarray, np.ndarray] | None,
        lengths: np.ndarray,
        settings: Settings,
    ) -> None:
        self._inputs, self._subgroups = inputs, subgroups
        self._lengths, self._settings = lengths, settings
        self._baseline = [k for k, g in enumerate(subgroups) if inputs[g.input]["baseline"]]
        held = self.samples(self._baseline) if self._baseline else np.zeros(0, np.int64)
        self._in_blocks = held if len(held) < FEWEST_CLUSTERS else held[:0]
        self._domains = domains
        self._cuts = np.zeros(0, np.int64)
        self._measured: list[tuple[dict[Quantity, Ratio], np.ndarray, np.ndarray]] = []
        every = (self.from_baseline([k], group.fields) for k, group in enumerate(subgroups))
        wholes = [
            self.members(n) for n in range(len(inputs)) if subgroups[self.members(n)[0]].fields
        ]
        others = (c for w in wholes for c in (self.from_baseline(w, {}), self.gap(w)))
        for comparison in filter(None, chain(every, others)):
            for samples, targets in self._targets(comparison):
                cuts = (samples * _CUT + targets)[targets < lengths[samples]]
                self._cuts = sorted_distinct(np.append(self._cuts, cuts))

    def members(self, number: int) -> list[int]:
        """The subgroups of an input."""
        return [k for k, group in enumerate(self._subgroups) if group.input == number]

    def samples(self, members: Sequence[int]) -> np.ndarray:
        return np.sort(np.concatenate([self._subgroups[k].samples for k in members]))

    def from_baseline(self, members: Sequence[int], fields: dict) -> Comparison | None:
        """Against the part of the baseline that has the same field values, or else all of it."""
        if not self._baseline or members[0] in self._baseline:
            return None
        alike = [
            k
            for k in self._baseline
            if all(fields.get(name, v) == v for name, v in self._subgroups[k].fields.items())
        ] or self._baseline
        first = self._subgroups[alike[0]]
        name = first.name if len(alike) == 1 else self._inputs[first.input]["name"]
        return Comparison(name, self.samples(members), self.samples(alike))

    def gap(self, members: Sequence[int]) -> Comparison | None:
        """The shifted samples against those in the domain."""
        if not self._domains:
            return None
        samples = self.samples(members)
        inside, shifted = (samples[chosen[samples]] for chosen in self._domains)
        name = ", ".join(self._settings["in_domain"])
        return Comparison(name, shifted, inside) if len(inside) and len(shifted) else None

    def measure(self, batch: Batch, measures: Sequence[Measure]) -> list:
        """The compared measures of this batch's cuts, for `keep`. Safe on any thread."""
        first, stop = batch.keys["sample"][0].as_py(), batch.keys["sample"][-1].as_py() + 1
        cuts = self._cuts[slice(*np.searchsorted(self._cuts, [first * _CUT, stop * _CUT]))]
        samples, lengths = cuts // _CUT - first, cuts % _CUT
        whole, prompts = batch.matches.lengths[samples], batch.prompt_lengths[samples]
        pieces = np.minimum(
            whole // lengths, _MOST_REREADING * (whole + prompts) // (lengths + prompts)
        )
        blocks = np.clip(pieces // _PIECES_A_BLOCK, 1, _MOST_BLOCKS)
        blocks[~np.isin(samples + first, self._in_blocks)] = 1
        ends, found = offsets_of(pieces * (lengths + prompts)), []
        for tokens in slices_at(ends, _TOKENS_AT_ONCE):
            part = slice(*np.searchsorted(ends, [tokens.start, tokens.stop]))
            cut = _CutSamples(
                batch.settings, _cut(batch, samples[part], lengths[part], pieces[part])
            )
            firsts, ratios = _first_pieces(pieces[part], blocks[part]), {}
            for series in (
                s for m in measures if m.difference_place for s in m.series(cut.settings)
            ):
                with suppress(UnmeasuredError):
                    ratio = series.measure.statistic(cut, **dict(series.parameters))
                    ratios[series] = Ratio(
                        *(np.add.reduceat(p, firsts, dtype=float) for p in ratio)
                    )
            found.append((ratios, pieces[part], blocks[part]))
        return found

    def keep(self, measured: list) -> None:
        self._measured += measured

    def finish(self) -> None:
        parts = [ratios for ratios, _, _ in self._measured]
        measured = parts[0] if parts else {}
        self._ratios = {s: Ratio.concatenate([part[s] for part in parts]) for s in measured}
        self._pieces = np.concatenate([[], *(pieces for _, pieces, _ in self._measured)])
        self._blocks = np.concatenate([self._cuts[:0], *(blocks for *_, blocks in self._measured)])

    def difference(self, comparison: Comparison | None, statistics: Statistics) -> Group | None:
        if comparison is None or not (len(comparison.first) and len(comparison.second)):
            return None
        sets = [statistics.take(samples) for samples in (comparison.first, comparison.second)]
        targets = list(self._targets(comparison))
        caveats = mismatches(sets[0], sets[1], comparison.reference)
        if targets:
            sets = [self._at_lengths(part, *at) for part, at in zip(sets, targets, strict=True)]
            caveats.append(
                "The lengths differ, so the longer samples were compared in pieces of like length."
            )
        described = {"reference": comparison.reference, "cut": bool(targets), "caveats": caveats}
        return described | difference(sets[0], sets[1], self._settings)

    def _targets(self, comparison: Comparison) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each set, its samples and the lengths to compare them at; nothing if alike."""
        sets = comparison.first, comparison.second
        lengths = [self._lengths[samples] for samples in sets]
        if not all(part.any() for part in lengths):
            return []
        targets = [_no_longer_than(*pair) for pair in (lengths, lengths[::-1])]
        kept = (target.sum() / part.sum() for target, part in zip(targets, lengths, strict=True))
        return list(zip(sets, targets, strict=True)) if min(kept) < 1 - _UNLIKE else []

    def _at_lengths(
        self, whole: Statistics, samples: np.ndarray, lengths: np.ndarray
    ) -> Statistics:
        """A row for each sample, or for each of its blocks."""
        is_cut = lengths < self._lengths[samples]
        cuts = np.searchsorted(self._cuts, (samples * _CUT + lengths)[is_cut])
        # A cut sample weighs about as much as one piece, or short pieces would outweigh long.
        _, same, counts = np.unique(lengths[is_cut], return_inverse=True, return_counts=True)
        weights = (counts / np.bincount(same, self._pieces[cuts]))[same].repeat(self._blocks[cuts])
        measured = spread(offsets_of(self._blocks)[cuts], self._blocks[cuts])
        blocks = np.ones(len(samples), np.int64)
        blocks[is_cut] = self._blocks[cuts]
        owners = np.arange(len(samples)).repeat(blocks)
        rows = whole.take(owners)
        rows.links[blocks[owners] > 1] = UNSHARED
        for series, ratio in rows.ratios.items():
            if series not in self._ratios:  # measured on whole samples, which must count once
                for part in ratio:
                    part[1:][np.diff(owners) == 0] = 0
                continue
            pieces = self._ratios[series].take(measured)
            if ratio.total.ndim == 2:
                pieces = pieces.widened(ratio.total.shape[1])
            rows.ratios[series] = Ratio(*(part.astype(float) for part in ratio))
            for part, cut in zip(rows.ratios[series], pieces, strict=True):
                part[is_cut[owners]] = (cut.T * weights).T
        return rows


def _first_pieces(pieces: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Where each block starts among the pieces of all cuts, given each cut's numbers of both."""
    numbers = spread(np.zeros_like(blocks), blocks)
    starts, pieces, blocks = (
        part.repeat(blocks) for part in (offsets_of(pieces)[:-1], pieces, blocks)
    )
    return starts + numbers * pieces // blocks


def _no_longer_than(lengths: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each length, or the other set's at the same rank where that is clearly less."""
    order = np.lexsort((np.random.default_rng(0).random(len(lengths)), lengths))
    others = np.sort(others[others > 0])
    partners = np.empty_like(lengths)
    partners[order] = others[(2 * np.arange(len(lengths)) + 1) * len(others) // (2 * len(lengths))]
    middles = (_LENGTHS[:-1] + _LENGTHS[1:]) / 2
    ours, theirs = (np.searchsorted(middles, values) for values in (lengths, partners))
    return np.where(theirs < ours, _LENGTHS[theirs], lengths)


def _cut(
    batch: Batch, samples: np.ndarray, lengths: np.ndarray, pieces: np.ndarray
) -> MatchLengths:
    """Evenly spaced pieces of some samples, as if each had been scored as a sample."""
    tokens, prompts, whole = batch.tokens, batch.prompts, batch.matches
    numbers = spread(np.zeros_like(pieces), pieces)
    samples, lengths, pieces = (np.repeat(part, pieces) for part in (samples, lengths, pieces))
    firsts = whole.bounds[samples] + lengths * (
        numbers * (whole.lengths[samples] // lengths) // pieces
    )

    # Each sample with its prompt before it, end to end.
    sizes = np.diff(prompts.bounds) - 1
    prompt_ids = np.delete(prompts.ids, prompts.bounds[:-1])
    stream = np.insert(tokens.ids, np.repeat(tokens.bounds[:-1] + 1, sizes), prompt_ids)
    shift = np.cumsum(sizes)[samples]
    starts, stops = batch.entries[firsts] + shift, batch.entries[firsts + lengths - 1] + 1 + shift

    def texts(starts: np.ndarray, stops: np.ndarray) -> Tokens:
        ids, bounds = stream[spread(starts - 1, stops - starts + 1)], offsets_of(stops - starts + 1)
        ids[bounds[:-1]] = BOUNDARY
        return Tokens(ids, tokens.vocabulary, bounds)

    room = spread(np.ones_like(lengths), lengths)
    taken = spread(firsts, lengths)
    training = np.minimum(whole.training[taken], room)
    worths = None if whole.worths is None else whole.worths[taken]
    return match_lengths(
        texts(starts - sizes[samples], starts), texts(starts, stops), training, worths
    )


@dataclass(frozen=True)
class _CutSamples:
    """Cut samples have match lengths alone. Other measures are compared on whole samples."""

    settings: Settings
    matches: MatchLengths

    def column(self, name: str) -> NoReturn:
        raise UnmeasuredError(name)

    table = column
