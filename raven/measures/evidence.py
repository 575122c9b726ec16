"""How strongly a match shows copying: rare words outweigh punctuation and stock phrases."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raven.arrays import compacted, offsets_of, spread
from raven.text.tokens import BOUNDARY, Tokens

if TYPE_CHECKING:
    from raven.index.store import Store

_WORDLIKE = r"[\p{L}\p{N}]"
_MARKER = r"^<\|?\w+\|?>$"  # such as <unk> and <eos>
_ECHO = 3  # a token adds nothing if it stood this close before


def is_word(strings: pa.Array) -> np.ndarray:
    """Which tokens are neither punctuation nor markers."""
    wordlike, marker = (pc.match_substring_regex(strings, kind) for kind in (_WORDLIKE, _MARKER))
    return np.asarray(pc.and_not(wordlike, marker))


def evidence(
    corpus: "Store",
    tokens: Tokens,
    starts: np.ndarray,
    stops: np.ndarray,
    boilerplate: np.ndarray | None = None,
) -> np.ndarray:
    """For runs of `tokens.ids` that the corpus holds, the bits that it takes to guess their words.

    A word takes log2(corpus tokens / its count). Punctuation, markers and echoes take none,
    and nor do the entries that `boilerplate` marks.
    """
    ids, vocabulary = tokens.ids, tokens.vocabulary
    # Of a loop's many overlapping runs, each entry is looked at once.
    order = np.argsort(starts, kind="stable")
    reached = np.maximum.accumulate(stops[order])
    firsts = np.maximum(starts[order], np.append(0, reached[:-1]))
    inside = spread(firsts, reached - firsts)
    used, numbers = compacted(ids[inside], len(vocabulary))
    example, bits = np.empty(len(used), np.int64), np.zeros(len(used))
    example[numbers] = inside
    words = is_word(vocabulary.take(used))
    counts = corpus.count(tokens, example[words], np.ones(words.sum(), np.int64))
    bits[words] = np.log2(corpus.tokens / np.maximum(counts, 1))
    # Whole hundredths add up exactly, wherever in a batch the run lies.
    weights = np.round(100 * bits).astype(np.int64).take(numbers)
    if boilerplate is not None:
        weights[boilerplate[inside]] = 0
    here, in_one_text = ids[inside], np.ones(len(inside), bool)
    for distance in range(1, _ECHO + 1):
        before = ids.take(inside - distance, mode="clip")
        in_one_text &= before != BOUNDARY
        weights[in_one_text & (before == here)] = 0
    running = offsets_of(weights)
    return (running[inside.searchsorted(stops)] - running[inside.searchsorted(starts)]) / 100
