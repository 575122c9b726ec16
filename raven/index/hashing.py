"""Stable 64-bit hashes of tokens and of runs of tokens, which depend on no vocabulary."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from raven.jit import lean_kernel, prefetch, shift_right
from raven.text.tokens import BOUNDARY, Tokens

# A run's hash is the polynomial in this base whose coefficients are its tokens' hashes.
BASE = 0x2545F4914F6CDD1D
_AHEAD = 16  # hashes whose slots are prefetched


class Digest(NamedTuple):
    """Identifies a stream of entries, however it was cut into batches, shards or indexes."""

    value: int = 0
    entries: int = 0

    @classmethod
    def of(cls, tokens: Tokens) -> "Digest":
        value = np.zeros(1, np.int64)
        extend_hashes(value, np.zeros(1), tokens.ids, token_hashes(tokens.vocabulary))
        return cls(int(value[0]) % 2**64, len(tokens.ids))

    def then(self, other: "Digest") -> "Digest":
        value = self.value * pow(BASE, other.entries, 2**64) + other.value
        return Digest(value % 2**64, self.entries + other.entries)


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def string_bytes(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The strings' bytes end to end, and where each starts and the last ends.

    Both are always read-only, or numba would compile each kernel for both kinds of array.
    """
    strings = strings.cast(pa.large_string()) if strings.type == pa.string() else strings
    _, offsets, content = strings.buffers()
    starts = np.frombuffer(offsets, np.int64)[strings.offset :][: len(strings) + 1]
    return read_only(np.frombuffer(content or b"\0", np.uint8)), read_only(starts)


def token_hashes(vocabulary: pa.Array) -> np.ndarray:
    hashes = np.empty(len(vocabulary), np.int64)
    _hash_strings(*string_bytes(vocabulary), hashes)
    return hashes


@lean_kernel
def _hash_strings(content: np.ndarray, ends: np.ndarray, hashes: np.ndarray) -> None:
    for number in range(len(hashes)):
        value = BASE
        for at in range(ends[number], ends[number + 1]):
            value = (value ^ content[at] + 1) * BASE
            value ^= shift_right(value, 29)
        hashes[number] = value


def extend_hashes(
    runs: np.ndarray, starts: np.ndarray, ids: np.ndarray, tokens: np.ndarray
) -> None:
    """Add the tokens from `ids[starts[k]]` up to the next start to the hash `runs[k]`.

    tokens: each id's hash. Starts may lie outside `ids`, so that a text can come in parts.
    """
    cuts = np.append(np.clip(starts.astype(np.int64), 0, len(ids)), len(ids))
    _extend(runs, cuts[:-1], cuts[1:], read_only(ids), tokens)


def run_hashes(tokens: Tokens, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The hash of each run `tokens.ids[start:stop]`."""
    runs, (starts, stops) = np.zeros(len(starts), np.int64), np.array([starts, stops], np.int64)
    _extend(runs, starts, stops, read_only(tokens.ids), token_hashes(tokens.vocabulary))
    return runs


@lean_kernel
def _extend(
    runs: np.ndarray, starts: np.ndarray, stops: np.ndarray, ids: np.ndarray, tokens: np.ndarray
) -> None:
    for run in range(len(runs)):
        value = runs[run]
        for at in range(starts[run], stops[run]):
            value = value * BASE + tokens[np.uint32(ids[at])]
        runs[run] = value


def first_alike(hashes: np.ndarray) -> np.ndarray:
    """For each hash, the number of the first that equals it."""
    firsts = np.empty(len(hashes), np.int64)
    _find_firsts(hashes, np.full(2 << len(hashes).bit_length(), -1, np.int32), firsts)
    return firsts


@lean_kernel
def _find_firsts(hashes: np.ndarray, slots: np.ndarray, firsts: np.ndarray) -> None:
    mask = len(slots) - 1
    for number in range(len(hashes)):
        prefetch(slots, hashes[min(number + _AHEAD, len(hashes) - 1)] * BASE >> 32 & mask)
        slot = hashes[number] * BASE >> 32 & mask
        while slots[slot] >= 0 and hashes[slots[slot]] != hashes[number]:
            slot = slot + 1 & mask
        if slots[slot] < 0:
            slots[slot] = number
        firsts[number] = slots[slot]


def entry_hashes(tokens: Tokens) -> np.ndarray:
    """Each entry's hash, and 0 for a boundary."""
    hashes = token_hashes(tokens.vocabulary)
    hashes[BOUNDARY] = 0
    return hashes[tokens.ids]


def ngram_hashes(entries: np.ndarray, n: int) -> np.ndarray:
    """A well-mixed 63-bit hash of the n-gram that ends at each entry, or -1 if none does."""
    hashes = np.empty(len(entries), np.int64)
    _roll(read_only(entries), n, int(np.uint64(pow(BASE, n, 2**64)).astype(np.int64)), hashes)
    return hashes


@lean_kernel
def _roll(entries: np.ndarray, n: int, leaving_weight: int, hashes: np.ndarray) -> None:
    value = run = 0
    for at in range(len(entries)):
        if entries[at] == 0:
            value = run = 0
        else:
            value, run = value * BASE + entries[at], run + 1
            if run > n:
                value -= entries[at - n] * leaving_weight
        mixed = (value ^ shift_right(value, 32)) * BASE
        mixed = (mixed ^ shift_right(mixed, 29)) * BASE
        hashes[at] = shift_right(mixed ^ shift_right(mixed, 32), 1) if run >= n else -1
