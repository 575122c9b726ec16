"""Rules that say how a new English word was made, and from which corpus word.

The rules see spelling alone. Each one proposes *readings* of the words that are still unsorted,
and the corpus is asked about all their parts at once.
"""

# ruff: noqa: SIM905
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

CATEGORIES = (
    "inflection",
    "derivation",
    "compound",
    "acronym",
    "name",
    "number",
    "identifier",
    "variant",
    "other",
)

# Says which strings are tokens of the corpus.
Lookup = Callable[[pa.Array], np.ndarray]


class Formation(NamedTuple):
    category: str
    base: str | None = None  # as the corpus spells it


# A category, then the words that the corpus must have for it to hold, the base first.
Reading = tuple[str, ...]

_INFLECTIONS = frozenset({"s", "es", "ed", "ing", "est"})
_INFLECTED = re.compile(r"(?<=...)(?:ed|ing|est|(?:(?<=[iosxz])|(?<=[cs]h))es|(?<!s)s)$")
_SUFFIXES = frozenset(
    "ability able ably age al ally ance arian ation ational dom ee ence er ery ese esque ful fully "
    "fy hood ial ian ibility ible ic ical ically ification ify ion isation ise ish ism ist istic "
    "ite ity ive ization ize less like ling logy ly ment ness oid ology ous phile phobe phobia "
    "phobic ship ster ward wise y".split()
)
ENDINGS = _INFLECTIONS | _SUFFIXES
_PREFIXES = frozenset(
    "anti auto bi bio co counter cyber de dis eco electro ex extra geo hyper inter intra macro "
    "mega meta micro mid mini mis mono multi nano neo neuro non out over poly post pre pro proto "
    "pseudo quasi re semi sub super tele trans tri ultra un under".split()
)
# Surnames and places end in the other suffixes by chance: Hillary, Hatcher, Bradly.
_SUFFIXES_OF_NAMES = frozenset(
    "ability able ably ation ational dom ese esque ful fully fy hood ian ibility ic ical ically "
    "ification ify isation ise ish ism ist istic ite ity ive ization ize less like logy ly ment "
    "ness oid ology ous phile phobe phobia phobic ship".split()
)
# After a hyphen these are words in their own right: school-age, cargo-ship.
_SEPARABLE_SUFFIXES = _SUFFIXES - {"age", "al", "ally", "hood", "ion", "ship", "ward"}
_LONGEST_AFFIX = max(map(len, _SUFFIXES | _PREFIXES))
_LONGEST_WORD = 40  # beyond this it is a hash, a path or a sentence without spaces
_VOWELS = "aeiouy"

_EDGES = re.compile(r"^[^\w<]+|[^\w>\u0300-\u036f]+$")
_POSSESSIVE = re.compile("['’][sS]$")
_NUMBER_WORD = (
    "(?:(?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ieth)|one|two|three|four|five|six|seven|"
    "eight|nine|first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|hundred|thousand)s?"
)
_NUMBER = re.compile(
    rf"(?:\d[\d.,:/x]*[^\W\d]{{0,4}}-?)++|(?i:{_NUMBER_WORD}(?:-{_NUMBER_WORD})+)"
    r"|[A-Za-z]{1,2}-?\d+|(?=.{4})M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})"
)
_ACRONYM = re.compile(r"(?=.{2,6}$)[A-Z][\d&]*[A-Z][A-Z\d&]*s?|(?:[A-Z]\.)+[A-Z]")
_IDENTIFIER = re.compile(r"\d[^\W\d]|[^\W\d]\d|\w[_/@]\w")
_INNER_CAPITAL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|[_/]")


def classify(words: list[str], known: Lookup) -> list[Formation]:
    """The formation of each word: the first reading whose parts are all in the corpus."""
    # Tokenizers that split only at spaces leave punctuation on a word.
    cores = [word if word.isalnum() else _EDGES.sub("", word) for word in words]
    found: dict[str, Formation] = {}
    unsorted = [core for core in dict.fromkeys(cores) if 0 < len(core) <= _LONGEST_WORD]
    for rule in (_by_shape, _one_affix, _two_affixes_or_words):
        readings = [(core, reading) for core in unsorted for reading in rule(core)]
        spelling = _known_parts([part for _, reading in readings for part in reading[1:]], known)
        for core, (category, *parts) in readings:
            if core not in found and all(map(spelling.__contains__, parts)):
                found[core] = Formation(category, spelling[parts[0]] if parts else None)
        unsorted = [core for core in unsorted if core not in found]
    return [found.get(core) or Formation(_by_look(core)) for core in cores]


def _by_look(word: str) -> str:
    """The category of a word that is built on none of the corpus's."""
    if _IDENTIFIER.search(word):
        return "identifier"
    return "name" if word[:1].isupper() else "other"


def corpus_spellings(words: list[str], known: Lookup, known_phrases: Lookup) -> list[str | None]:
    """How the corpus has each word, if it has it in another case or with other spacing."""
    cores = [_EDGES.sub("", word) if len(word) <= _LONGEST_WORD else "" for word in words]
    halves = [
        (number, core[:cut], core[cut:])
        for number, core in enumerate(cores)
        if core.isalpha()
        for cut in range(1, len(core) - 2)
    ]
    present = _known_parts([half for _, *pair in halves for half in pair], known)
    spacings = [
        [core, core.replace("-", ""), core.replace("-", " ")] if "-" in core else [core]
        for core in cores
    ]
    for number, first, second in halves:
        if first in present and second in present:
            spacings[number].append(f"{first}-{second}")
            if len(first) > 2:  # "a head" is no spelling of "ahead"
                spacings[number].append(f"{first} {second}")
    owners, spellings = [], []
    for number, spaced in enumerate(spacings):
        cases = (c for s in spaced for c in (s, s.lower(), s.capitalize(), s.title(), s.upper()))
        others = [case for case in dict.fromkeys(cases) if case and case != words[number]]
        owners += [number] * len(others)
        spellings += others
    found: list[str | None] = [None] * len(words)
    for place in np.flatnonzero(known_phrases(pa.array(spellings, pa.string())))[::-1].tolist():
        found[owners[place]] = spellings[place]
    return found


def _known_parts(parts: list[str], known: Lookup) -> dict[str, str]:
    """The parts that the corpus has (as written, in lower case or capitalised), and how."""
    written = pa.array(parts, pa.large_string()).unique()
    lower = pc.utf8_lower(written)
    # Almost any short string is somebody's name.
    may_be_name = pc.or_(pc.greater(pc.utf8_length(written), 4), pc.not_equal(written, lower))
    cases = pa.concat_arrays(
        [written, lower, pc.if_else(may_be_name, pc.utf8_capitalize(lower), lower)]
    )
    distinct = cases.dictionary_encode()
    present = known(distinct.dictionary)[distinct.indices.to_numpy()].reshape(3, -1)
    rows = np.flatnonzero(present.any(axis=0))
    spellings = cases.take(present.argmax(axis=0)[rows] * len(written) + rows)
    return dict(zip(written.take(rows).to_pylist(), spellings.to_pylist(), strict=True))


def _by_shape(word: str) -> Iterator[Reading]:
    """Numbers, acronyms, other cases of a corpus word, and words whose joints are written."""
    if _NUMBER.fullmatch(word):
        yield ("number",)
    yield "variant", word
    if word.isalpha() and word[1:].islower():
        return
    if _POSSESSIVE.search(word):
        yield "inflection", word[:-2]
    elif _ACRONYM.fullmatch(word):
        if word.endswith("s"):
            yield "inflection", word[:-1]
        yield ("acronym",)
    elif "-" in word:
        yield from _hyphenated(word)
    elif len(parts := _INNER_CAPITAL.split(word)) > 1 and all(parts):
        yield "compound", *reversed(parts)


def _hyphenated(word: str) -> Iterator[Reading]:
    parts = word.split("-")
    if parts[-1].lower() in _INFLECTIONS or parts[-1].lower() in _SEPARABLE_SUFFIXES:
        category = "inflection" if parts[-1].lower() in _INFLECTIONS else "derivation"
        parts.pop()
    elif parts[0].lower() in _PREFIXES:
        category = "derivation"
        del parts[0]
    else:
        category = "compound"
    # English puts the head of a compound last.
    for base in ("-".join(parts), *reversed(parts)):
        if len(base) > 2 and not base.isdigit():
            yield category, base
    if category != "compound" or all(part.isalpha() or part.isdigit() for part in parts):
        yield (category,)


def _one_affix(word: str) -> Iterator[Reading]:
    for stem in _uninflected(word):
        yield "inflection", stem
    for stem in _underived(word):
        yield "derivation", stem


def _two_affixes_or_words(word: str) -> Iterator[Reading]:
    for stem in (*_uninflected(word), *_underived(word)):
        for base in _underived(stem):
            yield "derivation", base
    if word.isalpha():
        shortest = 3 if word.islower() and len(word) > 6 else 4
        for cut in sorted(
            range(shortest, len(word) - shortest + 1), key=lambda cut: abs(2 * cut - len(word))
        ):
            # A short opening matches by chance, and a capital then makes a name likelier.
            if cut > 4 or not word.istitle():
                yield "compound", word[cut:], word[:cut]


def _uninflected(word: str) -> list[str]:
    ending = _INFLECTED.search(word.lower())
    return _stems(word[: -len(ending[0])], ending[0]) if ending else []


def _underived(word: str) -> list[str]:
    """What the word may be without one suffix or prefix. Longer affixes come first."""
    lower, stems = word.lower(), []
    is_name = word[0].isupper() and word[1:].islower()
    suffixes = _SUFFIXES_OF_NAMES if is_name else _SUFFIXES
    for size in range(min(_LONGEST_AFFIX, len(word) - 3), 0, -1):
        rest = len(word) - size
        if lower[-size:] in suffixes and max(rest, size) > 3:
            stems += _stems(word[:rest], lower[-size:])
        if lower[:size] in _PREFIXES and rest >= (6 if is_name else 4):
            stems.append(word[size:])
    return stems


def _stems(stem: str, suffix: str) -> list[str]:
    """The spellings that a stem may have had before the suffix was added, the likeliest first."""
    last = stem[-1].lower()
    if last == "i" and suffix != "s":  # happi-ness, ski-ed, cooki-es
        return [stem[:-1] + "y", stem, stem + "e"]
    if suffix[0] not in _VOWELS:
        return [stem]
    if stem[-2] == stem[-1]:  # blogg-ed, spell-ed
        return [stem, stem[:-1]] if last in "flsz" else [stem[:-1], stem]
    lost_e = last in "cuv" or (stem[-2].lower() in _VOWELS and stem[-3].lower() not in _VOWELS)
    stems = [stem + "e", stem] if lost_e else [stem, stem + "e"]  # hop-ed, walk-ed
    return [*stems, stem + "y"] if suffix[0] == "i" and suffix != "ing" else stems  # botan-ist
