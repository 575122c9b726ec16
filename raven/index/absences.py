"""What the answers about one text have shown the parts of a corpus to lack.

A score asks about the same text many times over. Few parts hold any one long run, so remembering
the earlier answers spares the rest their searches.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import islice

import numpy as np

_LONG = 255  # stands for any greater length too
_MOST_GROUPS = 32  # of neighbouring parts, each with a byte for every entry


class Absences:
    """For each group of parts and each entry, a length that no run which ends there exceeds."""

    def __init__(self, parts: int, entries: int) -> None:
        self._group_size = -(-parts // _MOST_GROUPS)
        self._longest = np.full((-(-parts // self._group_size), entries), _LONG, np.uint8)

    def possible(self, part: int, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The numbers of the runs that a part may hold."""
        longest = self._longest[part // self._group_size].take(starts + lengths - 1)
        return np.flatnonzero(longest >= np.minimum(lengths, _LONG))

    def longest_of(self, matches: Iterator[np.ndarray]) -> np.ndarray:
        """From each part's match lengths, in order, those against them all."""
        longest = np.zeros(self._longest.shape[1], np.int32)
        for known in self._longest:
            in_group = reduce(np.maximum, islice(matches, self._group_size))
            known[:] = np.minimum(in_group, _LONG)
            np.maximum(longest, in_group, out=longest)
        return longest

    def note_holders(
        self, holdings: list[np.ndarray], starts: np.ndarray, lengths: np.ndarray
    ) -> None:
        """holdings: for each part, the numbers of the runs that it holds."""
        ends, shorter = starts + lengths - 1, np.clip(lengths - 1, 0, _LONG).astype(np.uint8)
        for group, longest in enumerate(self._longest):
            is_absent = lengths > 0
            for runs in holdings[group * self._group_size :][: self._group_size]:
                is_absent[runs] = False
            np.minimum.at(longest, ends[is_absent], shorter[is_absent])
