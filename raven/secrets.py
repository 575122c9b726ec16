"""Finding the secrets in a text, masking them, and their other spellings."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from raven.secret_rules import NEVER_SPANNED, RULES, Rule

MASK = "•"
_CUE_REACH = 40  # characters before a candidate
_ADDED_SPACE = re.compile(r"(?<=[@._+:=/-]) | (?=[@._+:=/-])")

# Two passes set most text aside. One pattern for all the hints would outgrow RE2's automaton.
_ANY_HINT = [
    "|".join(f"(?:{rule.hint})" for rule in RULES if rule.hint.startswith("(?i)") == ignores_case)
    for ignores_case in (False, True)
]


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    value: str  # the same however the secret is spelled


def secrets_in(text: str) -> list[Secret]:
    """In the text's order. No two overlap."""
    return _found(text, 0, len(text), RULES)


def _found(text: str, first: int, stop: int, rules: Iterable[Rule]) -> list[Secret]:
    found, taken = [], bytearray(stop - first)
    for rule in rules:
        for match in _compiled(rule.pattern).finditer(text, first, stop):
            start, end = match.span(match.lastindex or 0)
            if taken.find(1, start - first, end - first) >= 0:
                continue
            if value := rule.validate(text[start:end], text[max(start - _CUE_REACH, 0) : start]):
                found.append(Secret(start, end, rule.kind, value))
                taken[start - first : end - first] = b"\1" * (end - start)
    return sorted(found)


# Chinese and Japanese put no space before a number.
_compiled = cache(partial(re.compile, flags=re.ASCII))


def secrets_in_each(texts: Sequence[str]) -> dict[int, list[Secret]]:
    """By the number of their text. For many texts, this is far quicker than `secrets_in`."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    pieces = pc.split_pattern(pa.array(texts, pa.large_string()), NEVER_SPANNED)
    column, firsts = pieces.flatten(), pieces.offsets.to_numpy()
    numbers = pc.indices_nonzero(pc.or_(*(pc.match_substring_regex(column, h) for h in _ANY_HINT)))
    hinted, rules = column.take(numbers), dict[int, list[Rule]]()
    for rule in RULES if len(numbers) else ():
        for number in numbers.filter(pc.match_substring_regex(hinted, rule.hint)).to_pylist():
            rules.setdefault(number, []).append(rule)
    edges = np.append(0, np.cumsum(pc.utf8_length(column).to_numpy() + len(NEVER_SPANNED)))
    found: dict[int, list[Secret]] = {}
    for piece in sorted(rules):
        owner = int(firsts.searchsorted(piece, "right")) - 1
        start, stop = (edges[piece : piece + 2] - edges[firsts[owner]]).tolist()
        some = _found(texts[owner], start, stop - len(NEVER_SPANNED), rules[piece])
        found.setdefault(owner, []).extend(some)
    return found


def secret_spans(texts: Sequence[str], respaced: Sequence[bool]) -> list[list[tuple[int, int]]]:
    """What to mask in each text. A respaced one may have a secret as `ann. lee @ example. org`."""
    spans: list[list[tuple[int, int]]] = [[] for _ in texts]
    for number, found in secrets_in_each(texts).items():
        spans[number] += [secret[:2] for secret in found]
    numbers = [number for number, is_respaced in enumerate(respaced) if is_respaced]
    joined = [_ADDED_SPACE.sub("", texts[number]) for number in numbers]
    for row, found in secrets_in_each(joined).items() if joined else ():
        text = texts[numbers[row]]
        gaps = {gap.start() for gap in _ADDED_SPACE.finditer(text)}
        kept = [place for place in range(len(text)) if place not in gaps]
        spans[numbers[row]] += [(kept[secret.start], kept[secret.end - 1] + 1) for secret in found]
    return spans


def masked(text: str, also: Iterable[tuple[int, int]] = ()) -> str:
    """With a dot for each character of its secrets and of the spans `also`, so offsets still hold.

    Mask a text before cutting it, since half a secret no longer looks like one.
    """
    return dotted(text, [*(secret[:2] for secret in secrets_in(text)), *also])


def dotted(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """With a dot for each character in some spans, which may overlap or reach past its ends."""
    parts, done = list[str](), 0
    for start, end in sorted(map(tuple, spans)):
        start, end = max(start, done), min(end, len(text))
        if start < end:
            parts += text[done:start], MASK * (end - start)
            done = end
    return "".join([*parts, text[done:]])


def cut_off(text: str) -> list[tuple[int, int]]:
    """The span of a secret in the midst of which a generation stops, if it seems to."""
    first = max(len(text) - 100, 0)
    found = re.search(r"(?:[\w.+-]+@[\w.-]*|\d{3,4}(?:[ -]\d{1,4}){2,})\s*$", text[first:])
    return [(first + found.start(), len(text))] if found else []


def spellings(secret: Secret, written: str) -> list[str]:
    """The usual ways to write a secret, beginning with the way in which it was found."""
    value, ways = secret.value, [written]
    if secret.kind in ("email", "card", "account", "phone", "ip"):
        ways.append(value)
    if secret.kind in ("card", "account") and len(value) >= 14:
        ways += [gap.join(re.findall(".{1,4}", value)) for gap in " -"]
    if secret.kind == "phone" and value.startswith("+"):
        import phonenumbers

        number, forms = phonenumbers.parse(value), phonenumbers.PhoneNumberFormat
        for form in (forms.INTERNATIONAL, forms.NATIONAL):
            groups = re.findall(r"\+?\d+", formatted := phonenumbers.format_number(number, form))
            ways += [formatted, *(gap.join(groups) for gap in ("", " ", "-", "."))]
    return list(dict.fromkeys(ways))
