import os
import subprocess
import sys

import numpy as np
import pytest

from raven.index.search import START, Searcher
from raven.index.suffix_sort import PADDING, rank_successors, sort_suffixes
from raven.index.suffixes import Ranges, Suffixes


def hard_text(random, alphabet):
    text = random.integers(1, alphabet, random.integers(1, 200))
    shape = random.integers(4)
    if shape == 0:
        text = np.resize(text[: random.integers(1, 8)], len(text))
    if shape == 1:
        text = np.repeat(text[:12], random.integers(1, 40, len(text[:12])))
    return np.tile(text, random.integers(1, 4))


def indexed(text, alphabet):
    buffer = Suffixes.text_buffer(len(text))
    buffer[: len(text)] = text
    return Suffixes.build(buffer, len(text), alphabet, threads=2)


@pytest.mark.parametrize("alphabet", [2, 3, 50, 70_000, 1_100_000])
def test_suffixes_sort_as_python_sorts_them(alphabet, monkeypatch):
    monkeypatch.setattr("raven.index.suffix_sort._SYMBOLS_PER_THREAD", 20)
    monkeypatch.setattr("raven.index.inducing._SHARE", 12)
    monkeypatch.setattr("raven.index.inducing._LEAST_BLOCKS", 1)
    random = np.random.default_rng(alphabet)
    for _ in range(150 if alphabet < 100 else 8):
        text = [*hard_text(random, alphabet).tolist(), 0]
        padded = np.array(text + [0] * PADDING, np.int32)
        suffixes = sort_suffixes(padded, alphabet, threads=3)
        assert suffixes.tolist() == sorted(range(len(text)), key=lambda start: text[start:])
        (ranks, minima), _ = rank_successors(padded, alphabet, threads=int(random.integers(1, 5)))
        assert (suffixes[padded[: len(text)]] == (suffixes + 1) % len(text)).all()
        assert suffixes[ranks].tolist() == list(range(0, len(text), 64))
        assert minima.tolist() == [min(suffixes[k : k + 128]) for k in range(0, len(text), 128)]


def test_a_text_large_enough_for_threads_is_sorted_and_read_back(monkeypatch):
    monkeypatch.setattr("raven.index.inducing._SHARE", 10_000)
    random = np.random.default_rng(0)
    text = np.tile(np.minimum(random.zipf(1.3, 700_000), 5000), 2)
    padded = np.append(text, [0] * (PADDING + 1)).astype(np.int32)
    suffixes = sort_suffixes(padded, 5001, threads=3)
    # An order is right if neighbours rise by their first symbol, then by their successor's rank.
    ranks = np.argsort(suffixes)
    keys = padded[suffixes].astype(np.int64) << 32 | ranks[(suffixes + 1) % len(suffixes)]
    assert (np.diff(keys) > 0).all()
    compressed = indexed(text, 5001)
    assert (compressed.read(np.array([0]), np.array([len(text)])) == text).all()
    assert (compressed.positions(np.arange(0, len(suffixes), 97)) == suffixes[::97]).all()


@pytest.mark.parametrize("alphabet", [2, 3, 5, 5000])
def test_queries_agree_with_substring_search(alphabet):
    random = np.random.default_rng(alphabet)
    for _ in range(40):
        text = np.concatenate([hard_text(random, alphabet) for _ in range(3)])
        suffixes = indexed(text, alphabet)
        pieces = [[0]]
        for start in random.integers(len(text), size=6):
            copy = text[start : start + random.integers(200)]
            loop = np.tile(text[start : start + random.integers(1, 7)], random.integers(100))
            pieces.append([copy, loop, random.integers(0, alphabet, 10), [0]][random.integers(4)])
        query = np.concatenate(pieces).astype(np.int32)
        haystack, needles = "".join(map(chr, text)), "".join(map(chr, query))

        expected, length = [], 0
        for end in range(1, len(needles) + 1):
            length += 1
            while needles[end - length : end] not in haystack:
                length -= 1
            expected.append(length)
        assert suffixes.match_lengths(query).tolist() == expected

        n = int(random.integers(1, 20))
        starts = np.arange(1, len(query) - n + 1)[:50]
        found = [
            [at for at in range(len(text)) if haystack.startswith(needles[start : start + n], at)]
            for start in starts
        ]
        for known in (None, np.array(expected)):
            assert suffixes.count_windows(query, starts, n, known).tolist() == list(map(len, found))
            ranges = suffixes.ranges(query, starts, n, known)
            runs, positions = suffixes.earliest(ranges, limit=2)
            assert positions.tolist() == [at for everywhere in found for at in everywhere[:2]]
            assert runs.tolist() == [run for run, some in enumerate(found) for _ in some[:2]]
            positions = suffixes.evenly_spread(ranges, len(text))[1]
            assert positions.tolist() == [at for everywhere in found for at in everywhere]


@pytest.mark.parametrize("limit", [1, 2, 7])
def test_the_earliest_suffixes_of_any_range_of_ranks(limit):
    random = np.random.default_rng(limit)
    text = random.integers(1, 4, 5000)
    order = sort_suffixes(np.append(text, [0] * (PADDING + 1)).astype(np.int32), 4, 1)
    firsts, counts = random.integers(2500, size=(2, 400)).repeat(2, axis=1)
    ranges, positions = indexed(text, 4).earliest(Ranges(firsts, counts, 0 * counts), limit)
    for number, (first, count) in enumerate(zip(firsts, counts, strict=True)):
        assert positions[ranges == number].tolist() == sorted(order[first : first + count])[:limit]


@pytest.mark.parametrize(
    "query",
    [[1] * 100_000, [2, 3, 4] * 30_000, list(range(5, 20_000)), [*range(5, 20_000), 1, 2]],
    ids=["one word", "a loop", "a copy", "a copy that ends"],
)
def test_matching_takes_a_linear_number_of_steps(query, monkeypatch):
    suffixes = indexed([1] * 5000 + [2, 3, 4] * 2000 + list(range(5, 20_000)), 20_000)
    steps, search = [], Searcher.longest_matches

    def counting(searcher, floors, ends):
        found = search(searcher, floors, ends)
        steps.append((ends - found[START] + 1).sum())
        return found

    monkeypatch.setattr(Searcher, "longest_matches", counting)
    assert suffixes.match_lengths(np.array([0, *query], np.int32)).max() >= 5000
    assert sum(steps) < 3 * len(query)


@pytest.mark.skipif("NUMBA_BOUNDSCHECK" in os.environ, reason="this is that run")
def test_kernels_stay_in_bounds(tmp_path):
    tests = os.path.dirname(os.path.dirname(__file__))
    others = ("index/test_fingerprints.py", "text/test_words.py", "scoring/test_context.py")
    files = [__file__, *(f"{tests}/{name}" for name in others)]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *files],
        env={**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
