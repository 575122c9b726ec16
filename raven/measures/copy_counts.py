"""How often the corpus holds the n-grams of supercopies, and random n-grams of the same length."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from raven.measures.analysis import Batch

if TYPE_CHECKING:
    from raven.index.store import Store

_RANDOM_NGRAMS = 1000
_MOST_RANDOM_TOKENS = 2_000_000  # only a supercopy length above 2,000 gets fewer n-grams


def supercopy_counts(corpus: "Store", batch: Batch) -> np.ndarray:
    """For each token, the corpus count of the n-gram of supercopy length that ends there."""
    matches, length = batch.matches, batch.settings["supercopy_length"]
    counts = np.zeros(len(matches.training), np.int64)
    last = np.flatnonzero(matches.whole_words(matches.training) >= length)
    if len(last) and not corpus.lacks("counts"):
        counts[last] = _window_counts(corpus, batch, matches.ruler.start_of(last + 1, length), last)
    return counts


def random_counts(corpus: "Store", size: int) -> Counter[int]:
    """How many of a seeded draw of n-grams, `size` tokens long, have each corpus count."""
    starts = corpus.random_ngrams(
        size, min(_RANDOM_NGRAMS, 1 + _MOST_RANDOM_TOKENS // size), seed=0
    )
    ngrams = corpus.read(starts, starts + size)
    return Counter(
        corpus.count(ngrams, ngrams.bounds[:-1] + 1, np.full(len(starts), size)).tolist()
    )


def _window_counts(
    corpus: "Store", batch: Batch, first: np.ndarray, last: np.ndarray
) -> np.ndarray:
    """The corpus counts of windows of tokens that slide along copies, and so mostly overlap."""
    from raven.index.hashing import entry_hashes, first_alike, ngram_hashes

    tokens, stops, lengths = batch.tokens, batch.entries[last] + 1, last + 1 - first

    def counts_at(n: int, stops: np.ndarray, repeated: np.ndarray) -> np.ndarray:
        same = np.arange(len(stops))
        if repeated.any():  # a loop has few distinct windows, whose counts share nothing
            hashes = ngram_hashes(entry_hashes(tokens), n)[stops[repeated] - 1]
            same[repeated] = same[repeated][first_alike(hashes)]
        asked, counts = (same == np.arange(len(stops))) & (stops > n), np.zeros_like(stops)
        counts[asked] = corpus.count_windows(tokens, stops[asked] - n, n)
        return counts[same]

    # In some scripts the windows differ in length. Where a shorter and a longer one have the same
    # count, so has every length between them.
    counts, sizes = np.zeros_like(stops), np.rint(4 * np.log2(lengths))
    repeated = batch.matches.context[last] >= lengths
    for size in np.unique(sizes):
        here = np.flatnonzero(sizes == size)
        shortest, longest = int(lengths[here].min()), int(lengths[here].max())
        counts[here] = counts_at(shortest, stops[here], repeated[here])
        if longest > shortest:
            unsure = here[counts[here] != counts_at(longest, stops[here], repeated[here])]
            counts[unsure] = corpus.count(tokens, stops[unsure] - lengths[unsure], lengths[unsure])
    return counts


def described(histogram: Counter[int]) -> dict[str, Any]:
    """For the summary, from the number of n-grams that have each corpus count."""
    rows, total = sorted(histogram.items()), histogram.total()
    if not total:
        return {"ngrams": 0, "mean": None, "median": None, "histogram": []}
    counts, ngrams = np.array(rows).T
    middle = np.searchsorted(np.cumsum(ngrams), [(total - 1) // 2, total // 2], side="right")
    return {
        "ngrams": total,
        "mean": float(np.average(counts, weights=ngrams)),
        "median": float(counts[middle].mean()),
        "histogram": [list(row) for row in rows],
    }
