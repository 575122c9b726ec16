"""Finding the secrets in a text, masking them, and their other spellings."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from raven.secret_rules import RULES, Rule

MASK = "•"
_CUE_REACH = 40  # characters before a candidate
_ADDED_SPACE = re.compile(r"(?<=[@._+:=/-]) | (?=[@._+:=/-])")


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    value: str  # the same however the secret is spelled


def secrets_in(text: str, rules: Iterable[Rule] = RULES) -> list[Secret]:
    """In the text's order. No two overlap."""
    found, taken = [], bytearray(len(text))
    for rule in rules:
        for match in _compiled(rule.pattern).finditer(text):
            start, end = match.span(match.lastindex or 0)
            if taken.find(1, start, end) >= 0:
                continue
            if value := rule.validate(text[start:end], text[max(start - _CUE_REACH, 0) : start]):
                found.append(Secret(start, end, rule.kind, value))
                taken[start:end] = b"\1" * (end - start)
    return sorted(found)


# Chinese and Japanese put no space before a number.
_compiled = cache(partial(re.compile, flags=re.ASCII))


def secrets_in_each(texts: Sequence[str]) -> dict[int, list[Secret]]:
    """By the number of their text. For many texts, this is far quicker than `secrets_in`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    column = pa.array(texts, pa.large_string())
    # One pass for all the hints sets most texts aside.
    any_hint = "|".join(f"(?:{rule.hint})" for rule in RULES)
    numbers = pc.indices_nonzero(pc.match_substring_regex(column, any_hint))
    hinted, rules = column.take(numbers), dict[int, list[Rule]]()
    for rule in RULES if len(numbers) else ():
        for number in numbers.filter(pc.match_substring_regex(hinted, rule.hint)).to_pylist():
            rules.setdefault(number, []).append(rule)
    return {number: secrets_in(texts[number], rules[number]) for number in rules}


def respaced_secrets(texts: Sequence[str]) -> dict[int, list[tuple[int, int]]]:
    """The spans of secrets that were put together from tokens, as in `ann. lee @ example. org`."""
    spans = {}
    for number, found in secrets_in_each([_ADDED_SPACE.sub("", text) for text in texts]).items():
        gaps = {gap.start() for gap in _ADDED_SPACE.finditer(texts[number])}
        kept = [place for place in range(len(texts[number])) if place not in gaps]
        spans[number] = [(kept[secret.start], kept[secret.end - 1] + 1) for secret in found]
    return spans


def masked(text: str, also: Iterable[tuple[int, int]] = ()) -> str:
    """With a dot for each character of its secrets and of the spans `also`, so offsets still hold.

    Mask a text before cutting it, since half a secret no longer looks like one.
    """
    return dotted(text, [*(secret[:2] for secret in secrets_in(text)), *also])


def dotted(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """With a dot for each character in some spans, which may overlap or reach past its ends."""
    parts, done = [], 0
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
