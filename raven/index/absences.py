"""What the answers about one text have shown the parts of a corpus to lack.

A score asks about the same text many times over. Few parts hold any one long run, so remembering
the earlier answers spares the rest their searches, and their reading from disk.
"""

import numpy as np

_LONG = 255  # stands for any greater length too
_MOST_GROUPS = 64  # of neighbouring parts, each with a byte for every entry


class Absences:
    """For each group of parts and each entry, a length that no run which ends there exceeds."""

    def __init__(self, parts: int, entries: int) -> None:
        self._group_size = -(-parts // _MOST_GROUPS)
        self._parts = parts
        self._longest = np.full((-(-parts // self._group_size), entries), _LONG, np.uint8)

    def possible(self, part: int, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The numbers of the runs that a part may hold."""
        longest = self._longest[part // self._group_size].take(starts + lengths - 1)
        return np.flatnonzero(longest >= np.minimum(lengths, _LONG))

    def note_matches(self, part: int, lengths: np.ndarray) -> None:
        """Give it every part's match lengths, in order."""
        group, place = divmod(part, self._group_size)
        longest = np.minimum(lengths, _LONG)
        self._longest[group] = np.maximum(longest, self._longest[group]) if place else longest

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
