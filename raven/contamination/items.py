"""Test items: each one's words apart from shared instructions, and how many a record must hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from raven.arrays import offsets_of, sorted_distinct, spread
from raven.contamination import search
from raven.contamination.bare import OPENS_RECORD, QUESTION, STOP, bare_words
from raven.contamination.search import Lookup, Wanted
from raven.index.hashing import BASE
from raven.inputs.records import Sample
from raven.text.tokenizers import create_tokenizer
from raven.text.worth import WORD

HELD_SHARE = 0.5
_LONG = 8 * WORD  # without digits; a shorter item counts only verbatim
# Half of a short item may be stock phrases, so four fifths must be held, within these limits.
_LEAST_HELD = (12 * WORD, 16 * WORD)
_SHARED_RUN = 8 * WORD
# A quote is told from a stock phrase by having this many words and letters.
_TELLING_QUESTIONS = ((4, 0), (3, 14))
_TELLING_STATEMENTS = ((5, 18),)

# A copy of an item in some bare words: words[start:stop] hold `share` of the item's own words.
COPY = np.dtype([("item", np.int64), ("start", np.int64), ("stop", np.int64), ("share", float)])


@dataclass(frozen=True)
class Items:
    """Test sets, ready to be looked for. Their items are numbered end to end."""

    wanted: Wanted
    own_weights: np.ndarray
    too_short: np.ndarray  # to be told from a stock phrase, so never found
    has_shared_text: np.ndarray

    @classmethod
    def of(cls, test_sets: Sequence[Sequence[Sample]]) -> "Items":
        texts = _Texts([sample.text for samples in test_sets for sample in samples])
        is_own, first = np.zeros(len(texts.words), bool), 0
        for samples in test_sets:
            rows = np.full(texts.count, -1)
            rows[first : first + len(samples)] = [sample.row for sample in samples]
            is_own |= _own_words(texts, rows)
            first += len(samples)
        words, owners = texts.words, texts.owners
        weights = np.where(is_own & ~words["is_slot"], words["worth"], 0).astype(np.int64)
        totals = texts.sum(weights)
        least = np.minimum(np.clip(totals * 4 // 5, *_LEAST_HELD), totals)
        needs = np.maximum(np.ceil(HELD_SHARE * totals), least)

        hashes, lengths = search.phrase_hashes(words)
        stops, running = np.arange(1, len(words) + 1), offsets_of(weights)
        counts = (running[stops] > running[stops - lengths]) & (totals >= _LONG)[owners]
        phrases = np.column_stack([owners, stops - lengths, stops])[counts]
        quotes = _quotes(texts, is_own, weights)
        wanted = Wanted(
            words,
            weights,
            texts.bounds,
            needs.astype(np.int64),
            2 * np.diff(texts.bounds) + 2 * search.GAP,
            search.phrase_lookup(hashes[counts], phrases),
            Lookup.of(search.pair_hashes(words)[quotes[:, 3]], quotes),
        )
        too_short = ~np.isin(np.arange(texts.count), np.append(phrases[:, 0], quotes[:, 0]))
        return cls(wanted, totals, too_short, texts.sum(~is_own & (words["key"] != 0)) > 0)

    def copies_in(self, words: np.ndarray) -> np.ndarray:
        """Rows of `COPY`. A record may hold one item several times."""
        hashes, _ = search.phrase_hashes(words)
        found = search.find_phrases(self.wanted, words, hashes)
        found += search.find_quotes(self.wanted, words, search.pair_hashes(words))
        copies = np.array(found, COPY)
        totals = self.own_weights[copies["item"]]
        copies["share"] = np.where(totals > 0, copies["share"] / np.maximum(totals, 1), 1)
        return copies

    def continued(self, earlier: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Prepend the end of `earlier` if its last record goes on, so that a copy may span both."""
        if not len(earlier) or (len(words) and words["mark"][0] == OPENS_RECORD):
            return words
        tail = earlier[-3 * self.wanted.windows.max() :]
        start = np.flatnonzero(tail["mark"] == OPENS_RECORD).max(initial=0)
        whole = f"V{words.itemsize}"  # numpy would copy field by field
        return np.concatenate([tail[start:].view(whole), words.view(whole)]).view(words.dtype)


class _Texts:
    """The items as bare words, in *sentences*, which a colon or a line break also ends."""

    def __init__(self, texts: list[str]) -> None:
        tokens = create_tokenizer("words").encode(texts, lines=True)
        entries = np.arange(len(tokens.ids))
        self.count = len(texts)
        self.words = words = bare_words(tokens, entries, tokens.bounds[:-1])
        self.bounds = np.searchsorted(words["place"], tokens.bounds)
        self.owners = np.repeat(np.arange(len(texts)), np.diff(self.bounds))

        is_boundary = words["key"] == 0
        opens = is_boundary | np.roll(is_boundary | (words["mark"] >= STOP), 1)
        after_break = np.searchsorted(words["place"], np.asarray(tokens.line_starts))
        opens[after_break[after_break < len(words)]] = True
        self.sentence_bounds = np.append(np.flatnonzero(opens), len(words))
        self.sentences = np.cumsum(opens) - 1

        # The parts of a number such as `12 + 34` count one by one here.
        is_word = np.asarray(pc.match_substring_regex(tokens.vocabulary, r"[\pL\pN]"))
        letters = np.where(is_word, pc.binary_length(tokens.vocabulary), 0)[tokens.ids]
        self.letters = np.add.reduceat(letters, words["place"])
        self.sizes = np.add.reduceat(letters > 0, words["place"], dtype=np.int64) * words["worth"]

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Add up one value a word within each item."""
        return np.diff(offsets_of(values)[self.bounds])

    def spans(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the first to the last chosen word of each item that has any."""
        words = np.flatnonzero(chosen)
        owners = self.owners[words]
        return words[np.diff(owners, prepend=-1) > 0], words[np.diff(owners, append=-1) != 0] + 1

    def are_telling(self, chosen: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Whether the chosen words of each span are more than a stock phrase."""
        sizes, letters = (offsets_of(np.where(chosen, n, 0)) for n in (self.sizes, self.letters))
        sizes, letters = sizes[stops] - sizes[starts], letters[stops] - letters[starts]

        def reach(limits: Sequence[tuple[int, int]]) -> np.ndarray:
            return np.any([(sizes >= WORD * n) & (letters >= least) for n, least in limits], axis=0)

        is_question = self.words["mark"][stops - 1] == QUESTION
        return np.where(is_question, reach(_TELLING_QUESTIONS), reach(_TELLING_STATEMENTS))

    def telling_items(self, chosen: np.ndarray) -> np.ndarray:
        """For each word, whether the chosen words of its item are more than a stock phrase."""
        starts, stops = self.spans(chosen)
        return np.isin(self.owners, self.owners[starts[self.are_telling(chosen, starts, stops)]])


def _own_words(texts: _Texts, rows: np.ndarray) -> np.ndarray:
    """The words of one test set that are no instruction or example. Other sets' rows are -1.

    What many rows share is never an item's own. Nor is what a few share, unless that leaves it
    next to nothing: then those few are versions of one item.
    """
    count = len(np.unique(rows[rows >= 0]))
    few = min(max(2, count // 100), 10)
    many = max(few, min(max(3, count), 5))
    is_word = (rows >= 0)[texts.owners] & (texts.words["key"] != 0)
    wide = is_word & ~_shared_words(texts, rows, "exact", many)
    narrow = wide & ~_shared_words(texts, rows, "key", few)
    return np.where(texts.telling_items(narrow), narrow, wide)


def _shared_words(texts: _Texts, rows: np.ndarray, identity: str, least: int) -> np.ndarray:
    """The words of sentences, and of long runs within one, that at least `least` rows have.

    Items whose words agree in the field `identity` count as one.
    """
    words, bounds = texts.words, texts.sentence_bounds
    members = np.flatnonzero(rows >= 0)
    _, firsts = np.unique(_span_hashes(words[identity], texts.bounds)[members], return_index=True)
    voters = np.full(texts.count, -1)
    voters[members[firsts]] = rows[members[firsts]]

    hashes, lengths = search.hash_runs(words["exact"].copy(), words["worth"].copy(), _SHARED_RUN)
    stops = np.flatnonzero(lengths) + 1
    stops = stops[texts.sentences[stops - lengths[stops - 1]] == texts.sentences[stops - 1]]
    starts = np.append(stops - lengths[stops - 1], bounds[:-1])
    hashes = np.append(hashes[stops - 1], _span_hashes(words["exact"], bounds))
    stops = np.append(stops, bounds[1:])

    votes = voters[texts.owners[starts]]
    runs = np.unique(hashes, return_inverse=True)[1]
    ballots = sorted_distinct((runs << 32 | votes)[votes >= 0])
    is_shared = (np.bincount(ballots >> 32, minlength=len(runs)) >= least)[runs]
    shared = np.zeros(len(words), bool)
    shared[spread(starts[is_shared], (stops - starts)[is_shared])] = True
    return shared


def _span_hashes(keys: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """A hash of each of consecutive spans, none of them empty."""
    lengths = np.diff(bounds)
    powers = np.cumprod(np.full(lengths.max(), BASE))
    return np.add.reduceat(keys * powers[spread(np.zeros_like(lengths), lengths)], bounds[:-1])


def _quotes(texts: _Texts, is_own: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rows of `Wanted.quotes`: all of an item's own words, or a sentence that is half of them."""
    owners, totals, running = texts.owners, texts.sum(weights), offsets_of(weights)
    starts, stops = texts.sentence_bounds[:-1], texts.sentence_bounds[1:]
    is_half = running[stops] - running[starts] >= np.maximum(HELD_SHARE * totals[owners[starts]], 1)
    # An item that has next to nothing of its own is known only together with its instructions.
    known_by = np.where(texts.telling_items(is_own), is_own, texts.words["key"] != 0)
    whole = np.stack(texts.spans(known_by))
    starts, stops = np.unique(np.hstack([whole, [starts[is_half], stops[is_half]]]), axis=1)
    kept = texts.are_telling(known_by, starts, stops) & (stops - starts > 1)
    starts, stops = starts[kept], stops[kept]

    # Each is looked up by the pair of its words that the items have least often.
    _, pairs, counts = np.unique(
        search.pair_hashes(texts.words), return_inverse=True, return_counts=True
    )
    ends, choices = spread(starts + 1, stops - starts - 1), stops - starts - 1
    best = np.minimum.reduceat(counts[pairs[ends]] << 32 | ends, offsets_of(choices)[:-1])
    return np.column_stack([owners[starts], starts, stops, best & 0xFFFFFFFF])
