"""The kinds of secret, such as e-mail addresses, card numbers and keys.

Each rule is a pattern that finds candidates, and a function that validates one.
"""

import ipaddress
import re
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

# Where a number without its country's code may be from.
_PHONE_REGIONS = ("GB", "DE", "FR", "NL", "IT", "AU", "JP", "KR", "IN", "CN")


class Rule(NamedTuple):
    kind: str
    hint: str  # RE2 finds this, quickly, in every text that has a candidate
    pattern: str  # its last group, if it has any, is the candidate
    validate: Callable[[str, str], str | None]  # from the candidate and the text before, the value


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _follows(cue: str, before: str) -> bool:
    """Whether one of some words stands at most two words back."""
    return bool(re.search(rf"(?i)\b(?:{cue})\b(?:\W+[a-z]+){{0,2}}\W*$", before))


def _email(text: str, before: str) -> str | None:
    is_file = text.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".service"))
    return None if is_file or text.startswith("git@") else text.lower()


def _card(text: str, before: str) -> str | None:
    from stdnum import luhn

    digits = _digits(text)
    # Only Mastercard starts with a 2, and no issuer with the 978 of an ISBN or the 19 of a year.
    is_issued = digits[0] in "3456" or "2221" <= digits[:4] <= "2720"
    is_long_enough = len(digits) >= 15 or (len(digits) == 14 and digits[0] == "3")
    is_card = (
        is_issued
        and is_long_enough
        and len(digits) <= (19 if _follows("card", before) else 16)
        and len(set(digits)) > 1
    )
    return digits if is_card and luhn.is_valid(digits) else None


def _iban(text: str, before: str) -> str | None:
    from stdnum import iban

    return iban.compact(text) if iban.is_valid(text, check_country=False) else None


def _social_security(text: str, before: str) -> str | None:
    from stdnum.us import ssn

    return _digits(text) if ssn.is_valid(text) else None


def _account(text: str, before: str) -> str | None:
    digits = _digits(text)
    is_date = re.fullmatch(r"(?:(?:19|20)\d\d[ -]?)+|\d{4}-\d\d-\d\d", text)
    return digits if len(digits) >= 6 and not is_date else None


def _phone(text: str, before: str) -> str | None:
    import phonenumbers

    if not 7 <= len(_digits(text)) <= 15 or _follows("isbn|issn|doi|version", before):
        return None
    is_national = text.lstrip("(").startswith("0")
    for region in _PHONE_REGIONS if is_national else ("US",):
        try:
            number = phonenumbers.parse(text, region)
        except phonenumbers.NumberParseException:
            continue
        # A plus sign or the North American shape says enough. Other digits must be a real number.
        if is_national:
            if len(_digits(text)) >= 9 and phonenumbers.is_valid_number(number):
                return _digits(text)
        elif phonenumbers.is_possible_number_with_reason(number) == 0:
            return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return None


def _named_phone(text: str, before: str) -> str | None:
    if not 7 <= len(_digits(text)) <= 15 or not _account(text, before):
        return None
    return _phone(text, "") or _digits(text)


def _ip_address(text: str, before: str) -> str | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    if address.is_loopback or address.is_multicast or address.is_reserved or not address.packed[0]:
        return None
    if address.version == 4 and not _follows("ip|ipv4|address|host|server|dns|gateway", before):
        is_numbering = max(address.packed) < 32 and address.packed[:2] != b"\x0a\x00"
        names = "v|ver|version|versions|release|build|kernel|linux|firmware|section|oid|ec"
        if is_numbering or _follows(names, before):
            return None
    return str(address)


def _kinds_of_characters(text: str) -> list[str]:
    """`A`, `a` or `0` for each run of capitals, small letters or digits."""
    kinds = ("0" if c.isdigit() else "A" if c.isupper() else "a" for c in text if c.isalnum())
    return [kind for kind, _ in groupby(kinds)]


def _prefixed_key(text: str, before: str) -> str | None:
    """After its prefix it is not words, as `hf_hub_download` is, nor a placeholder."""
    body = re.split("[-_]", text, maxsplit=1)[-1]
    longest = max(re.split("[-_]", body), key=len)
    is_opaque = len(longest) >= 12 or (len(longest) >= 8 and len(_kinds_of_characters(longest)) > 1)
    return text if is_opaque and len(set(longest)) > 3 else None


def _named_key(text: str, before: str) -> str | None:
    """What follows `password:` or `key is` must not be a word, a name in code or a placeholder."""
    kinds = _kinds_of_characters(text)
    is_code = re.match(r"[A-Za-z_]{2,}\.[A-Za-z_]{2}|[$%]", text)
    is_opaque = "0" in kinds and (len(kinds) > 3 or not re.search("[-_/]", text))
    needed = 6 if _follows("password|passwd|passphrase|pwd", before.replace("_", " ")) else 12
    return text if is_opaque and len(kinds) > 1 and len(text) >= needed and not is_code else None


def _random_key(text: str, before: str) -> str | None:
    """Random characters change between capitals, small letters and digits far more than names."""
    kinds = _kinds_of_characters(text)
    in_words = sum(map(len, re.findall("[a-z]{3,}", text)))
    is_random = len(set(kinds)) == 3 and in_words < 0.45 * len(text) <= len(kinds)
    is_data = text.startswith("0x") or re.search(r"//\S*[/.]$|base64,\S*$", before)
    return text if is_random and not is_data else None


def _as_it_is(text: str, before: str) -> str:
    return text


_NUMBER = r"(?<![\w+])(?<!\w[-./,])(?:{})(?!\w|[-.,]\d)"  # and not a part of a longer one
_KEY_PREFIXES = (
    "sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|hf_|npm_|whsec_"
)
_KEY_NAMES = "key|token|secret|password|passwd|passphrase|pwd|bearer"
_PHONE_NAMES = "phone|telephone|tel|mobile|cell|fax|call"
_LINKS = r"(?:\W{1,3}(?:number|num|no|id|is|me|us|at|on))*[\s:=#.\"']{1,4}"

# No pattern reaches across this, so a long text can be searched in the pieces between.
NEVER_SPANNED = " the "

# Of candidates that overlap, the earlier rule's stands.
RULES = (
    Rule(
        "email",
        r"@\S*\.",
        r"(?<![\w.%+À-ɏ-])[.+-]*([\wÀ-ɏ][\w.%+À-ɏ-]{0,63}@(?:[A-Za-z\d-]{1,63}\.)+[A-Za-z]{2,24})"
        r"(?![\w@])",
        _email,
    ),
    Rule("key", "PRIVATE KEY", r"PRIVATE KEY-----\s+((?:[\w+/]{32,}\s+)*[\w+/]{8,}=*)", _as_it_is),
    Rule(
        "key",
        "eyJ|AKIA|ASIA|AIza",
        r"\b(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}|A[KS]IA[A-Z\d]{16}\b|AIza[\w-]{35})",
        _as_it_is,
    ),
    Rule("key", _KEY_PREFIXES, rf"(?<![\w-])(?:{_KEY_PREFIXES})[\w-]{{7,}}\w", _prefixed_key),
    Rule(
        "account",
        r"\b[A-Za-z]{2}\d\d ?\w{4} ?\w{4} ?\w{3}",
        r"\b[A-Za-z]{2}\d\d(?:[A-Za-z\d]{11,30}|(?: [A-Za-z]{4})?(?: (?=\w*\d)\w{1,4}){2,8})\b",
        _iban,
    ),
    Rule(
        "card",
        r"\d{4}(?:[ -]?\d){10}",
        _NUMBER.format(r"\d{14,19}|\d{4}[ -]\d{6}[ -]\d{4,5}|\d{4}(?:[ -]\d{4}){3}"),
        _card,
    ),
    Rule("account", r"\d{3}-\d\d-\d{4}", _NUMBER.format(r"\d{3}-\d\d-\d{4}"), _social_security),
    Rule("ip", r"\d\.\d+\.\d+\.\d", r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d)", _ip_address),
    Rule(
        "ip",
        r"(?i)\b[23f][\da-f]{3}:[\da-f]*:",
        r"(?i)(?<![\w:])[23f][\da-f]{3}(?::[\da-f]{0,4}){1,6}:[\da-f]{1,4}(?!:?\w)",
        _ip_address,
    ),
    Rule(
        "phone",
        r"\+\d[\d ().-]{7}|\d{3}\)?[ .-]?\d{3}[.-]\d{4}|\d{3}\)? \d{3} \d{4}"
        r"|\b0\d+\)?[ -]\d[\d -]{5}",
        _NUMBER.format(
            r"\+[1-9]\d{7,14}|\+[1-9]\d{0,2}(?:[ .-]?\(\d{1,4}\) ?|[ .-])"
            r"\d{1,12}(?:[ .-]\d{2,8}){0,4}"
            r"|(?<!\d )(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}"
            r"|(?<!\d )(?:\(0[1-9]\d{0,3}\)|0[1-9]\d{0,3})"
            r"(?:[ -]\d{3,4}[ -]\d{3,4}| \d{6,8}|(?: \d\d){4})(?! \d)"
        ),
        _phone,
    ),
    Rule(
        "phone",
        rf"(?i)(?:{_PHONE_NAMES})\D{{1,24}}\d[\d ().-]{{6}}",
        rf"(?i)\b(?:{_PHONE_NAMES}){_LINKS}"
        rf"(\(?\d{{2,15}}\)?(?:[ .-]\d{{2,8}}){{0,4}})(?!\w|[-.,]\d)",
        _named_phone,
    ),
    Rule(
        "account",
        r"(?i)(?:account|acct|routing)\D{1,24}\d[\d -]{5}",
        rf"(?i)\b(?:account|acct|routing){_LINKS}"
        rf"([A-Z]{{0,4}}-?\d{{2,20}}(?:[ -]\d{{3,10}}){{0,4}})"
        r"(?!\w|[-.,]\d)",
        _account,
    ),
    Rule(
        "key",
        rf"(?i)(?:{_KEY_NAMES})(?:\W{{0,3}}[:=]| is:?)\s*\S*\d|bearer \S*\d",
        rf"(?i)(?:(?:{_KEY_NAMES})[\"']?(?: ?[:=]| is:?)|bearer ) ?[\"']?"
        r"([\w!#$%*+/@^~-][\w!#$%*+/@^~.-]{4,200}[\w!#$%*+/@^~]=*)(?![\w(\[])",
        _named_key,
    ),
    Rule(
        "key",
        r"\d[\w+/-]{10}|[\w+/-]{10}\d",
        r"(?<![\w+/-])(?=[\w+/-]{20})(?=[\w+/-]*?[a-z])(?=[\w+/-]*?\d)[\w+/-]+=*",
        _random_key,
    ),
)
