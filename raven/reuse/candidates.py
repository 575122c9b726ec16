"""Counting votes, and reading back the stretches of the corpus that get enough."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from raven.arrays import order_by, spread
from raven.index.store import Store
from raven.reuse.votes import LEAST_WORD_BITS
from raven.reuse.words import Words

_ENOUGH_BITS = 48  # with which the votes of several phrases elect a stretch
_ENOUGH_ALONE = 80  # and that of one
_REACH = 300  # tokens between votes for one stretch
_MARGIN = 150  # tokens that are read beyond the outermost votes
# Votes that cover half of their text show a close copy. Less need be read beyond it, and a much
# weaker stretch for the same text, such as another version's, need not be read at all.
_CLOSE_BITS_A_WORD = 3
_CLOSE_MARGIN = 80
_OUTWEIGHS = 3
_VOTE_SURROUNDINGS = 10  # words


@dataclass(frozen=True)
class Candidates:
    """Stretches of the samples, each beside a stretch of one corpus document."""

    source: Words
    positions: np.ndarray  # of each text of `source` in the corpus
    ranges: np.ndarray  # rows of (start, stop, source start, source stop), in words

    def corpus_positions(self, entries: np.ndarray) -> np.ndarray:
        bounds = self.source.tokens.bounds
        texts = np.searchsorted(bounds, entries, side="right") - 1
        return self.positions[texts] + entries - bounds[texts] - 1


def elect(index: Store, votes: np.ndarray, min_length: int) -> Candidates:
    """The stretches that several phrases vote for, or one long phrase."""
    votes["stretch"] = _stretches(votes)
    votes, totals = _with_enough(votes, min(_ENOUGH_ALONE, LEAST_WORD_BITS * min_length))
    is_close = _are_close(votes, totals)
    votes = votes[~_outweighed(votes, totals, is_close)]
    votes = votes[order_by(votes["stretch"], votes["position"])]
    return _read(index, votes, np.where(is_close[votes["stretch"]], _CLOSE_MARGIN, _MARGIN))


def _stretches(votes: np.ndarray) -> np.ndarray:
    """Number the votes, so that those close together in the corpus and the sample are alike."""
    groups, reaches, count = votes["floor"], _REACH + votes["stop"] - votes["start"], 0
    # Parting votes by one place can open a gap by the other, so go on until nothing is parted.
    for places in cycle((votes["position"], votes["start"])):
        order = order_by(groups, places)
        opens = np.diff(groups[order], prepend=-1) != 0
        opens[1:] |= np.diff(places[order]) > reaches[order][:-1]
        groups = np.empty_like(groups)
        groups[order] = np.cumsum(opens) - 1
        if count == opens.sum():
            break
        count = opens.sum()
    return groups


def _with_enough(votes: np.ndarray, alone: int) -> tuple[np.ndarray, np.ndarray]:
    """The votes that count, and each stretch's total.

    Of a phrase's votes only that for its strongest stretch counts, and only if that has enough.
    """
    votes = votes[order_by(votes["stretch"], votes["start"], votes["position"])]
    starts, stops, stretches = votes["start"], votes["stop"], votes["stretch"]
    overlap = np.zeros(len(votes), np.int64)
    overlap[1:] = np.where(np.diff(stretches), 0, stops[:-1] - starts[1:])
    fresh = votes["bits"] * (1 - np.clip(overlap / (stops - starts), 0, 1))

    order = order_by(starts, -np.bincount(stretches, fresh)[stretches], votes["position"])
    kept = order[np.diff(starts[order], prepend=-1) != 0]
    totals = np.bincount(stretches[kept], fresh[kept])
    needed = np.where(np.bincount(stretches[kept]) > 1, min(_ENOUGH_BITS, alone), alone)
    return votes[kept[(totals >= needed)[stretches[kept]]]], totals


def _are_close(votes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """For each stretch, whether its votes are strong and cover much of the text that they span."""
    starts, stops = np.full(len(totals), np.inf), np.zeros(len(totals))
    np.minimum.at(starts, votes["stretch"], votes["start"].astype(float))
    np.maximum.at(stops, votes["stretch"], votes["stop"].astype(float))
    return totals >= np.maximum(_CLOSE_BITS_A_WORD * (stops - starts), _ENOUGH_ALONE)


def _outweighed(votes: np.ndarray, totals: np.ndarray, is_close: np.ndarray) -> np.ndarray:
    """The votes for stretches that have little support outside of much stronger close copies."""
    stretches, close = votes["stretch"], votes[is_close[votes["stretch"]]]
    firsts = np.maximum(close["start"] - _VOTE_SURROUNDINGS, close["floor"])
    lengths = np.minimum(close["stop"] + _VOTE_SURROUNDINGS, close["ceiling"]) - firsts
    strongest = np.zeros(votes["ceiling"].max(initial=0))
    np.maximum.at(strongest, spread(firsts, lengths), totals[close["stretch"]].repeat(lengths))
    is_clear = strongest[(votes["start"] + votes["stop"]) // 2] < _OUTWEIGHS * totals[stretches]
    return (2 * np.bincount(stretches, is_clear) <= np.bincount(stretches))[stretches]


def _read(index: Store, votes: np.ndarray, margins: np.ndarray) -> Candidates:
    """The votes are in order of stretch and position."""
    starts, stops, positions = votes["start"], votes["stop"], votes["position"]
    is_first = np.diff(votes["stretch"], prepend=-1) != 0
    firsts, texts = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    origins = np.maximum(positions - margins, 0)[firsts]
    ends = np.maximum.reduceat(positions + stops - starts + margins, firsts)
    source = Words.of(index.read(origins, ends), index.tokenizer)

    # What was read may hold several documents. Each that got a vote is a candidate.
    voted = source.at(source.tokens.bounds[texts] + 1 + positions - origins[texts])
    source_starts, source_stops = source.unbroken(voted)
    firsts = np.flatnonzero(np.diff(source_starts, prepend=-1))
    ranges = [
        np.maximum(np.minimum.reduceat(starts - margins, firsts), votes["floor"][firsts]),
        np.minimum(np.maximum.reduceat(stops + margins, firsts), votes["ceiling"][firsts]),
        source_starts[firsts],
        source_stops[firsts],
    ]
    return Candidates(source, origins, np.column_stack(ranges))
