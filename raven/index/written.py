"""The corpus's exact characters, stored as their difference from what the tokens predict.

Each entry has a *style*: the text before it, and how its own text differs from its token's
spelling. Only the tokenizer's spans are used, never its rules, so any tokenizer will do. Entries
are stored in *pages*. A page lists its styles, the usual style between each two kinds of token,
and the exceptions. docs/reference/index-format.md has the layout.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from raven.arrays import compacted, slices
from raven.index.hashing import BASE, read_only, string_bytes
from raven.jit import kernel, lean_kernel, unsigned, word_at
from raven.text.byte_level import as_bytes
from raven.text.tokens import BOUNDARY, Tokens

_PAGE_ENTRIES = 1 << 16
_CONTEXTS = 1 << 16  # pairs of kinds of token
_HASH_BITS = 17
_PAGES_KEPT = 2048  # unpacked, at some 20 kB each
_ZSTD = pa.Codec("zstd", 1)
_BLANK_LINE = (10, 10)  # stands between the documents of one range
# A page's row: its first position, its entries, its spelling, and its three sections' sizes.
_START, _ENTRIES, _SPELLING, _SIZES, _PACKED_SIZES, _COLUMNS = 0, 1, 2, 3, 6, 9
# Ways to spell a token as bytes.
_PLAIN, _BYTE_LEVEL, _PIECES = range(3)
_BYTE_PIECE = re.compile("<0x[0-9A-F]{2}>")
# A token's kind is a byte of it. All small letters are one kind, as are capitals and digits.
_KIND_OF_BYTE = np.arange(256, dtype=np.uint8)
_KIND_OF_BYTE[48:58], _KIND_OF_BYTE[65:91], _KIND_OF_BYTE[97:123] = 48, 65, 97


class TextPage(NamedTuple):
    start: int
    layout: list[int]  # the rest of its row
    content: bytes


class Writing(NamedTuple):
    """Entries as UTF-8, each at `text[start:end]`, with what was written between them."""

    text: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    known: np.ndarray  # whether each entry was stored; one that was not has no text


def pack_pages(text: bytes, tokens: Tokens, unit: str, first: int) -> Iterator[TextPage]:
    """The pages of entries whose spans count the characters of `text`, from position `first`."""
    assert tokens.starts is not None and tokens.ends is not None
    ids, vocabulary, spelling = _with_spelling(tokens, unit)
    ids, spelled = read_only(ids), string_bytes(_spelled(vocabulary, spelling))
    content = np.frombuffer(text, np.uint8)
    later_bytes = np.flatnonzero(content >= 0x80)
    later_bytes = later_bytes[content[later_bytes] < 0xC0]
    edges = np.empty(2 * len(ids) + 1, np.int64)
    is_bytewise = spelling != _PLAIN
    _align(content, later_bytes, tokens.starts, tokens.ends, ids, *spelled, is_bytewise, edges)
    kinds = _kinds(vocabulary)
    for part in slices(len(ids), _PAGE_ENTRIES):
        page_edges = edges[2 * part.start : 2 * part.stop + 1]
        end = len(text) if part.stop == len(ids) else page_edges[-1]
        styles, numbers = _find_styles(content, page_edges, end, ids[part], *spelled)
        table, skips, exceptions = _predict(numbers, ids[part], *kinds)
        sections = np.concatenate([table, styles]), skips, exceptions
        packed = [_ZSTD.compress(section, asbytes=True) for section in sections]
        layout = [len(numbers), spelling, *map(len, sections), *map(len, packed)]
        yield TextPage(first + part.start, layout, b"".join(packed))


def page_arrays(pages: Sequence[TextPage]) -> dict[str, np.ndarray]:
    """As a shard stores them."""
    return {
        "written_pages": np.array([[page.start, *page.layout] for page in pages], np.int64).ravel(),
        "written": np.frombuffer(b"".join(page.content for page in pages), np.uint8),
    }


class Pages:
    """The pages of a whole index. A shard holds those that start in it."""

    def __init__(self, shards: Sequence[dict[str, np.ndarray]], starts: np.ndarray) -> None:
        rows, self._contents = [np.zeros((0, _COLUMNS), np.int64)], []
        for arrays, start in zip(shards, starts, strict=False):
            if "written" in arrays:
                rows.append(arrays["written_pages"].reshape(-1, _COLUMNS).copy())
                rows[-1][:, _START] += start
                ends = np.cumsum(rows[-1][:, _PACKED_SIZES:].sum(axis=1))
                self._contents += np.split(arrays["written"], ends)[:-1]
        self._rows = np.concatenate(rows)
        self._sections = lru_cache(_PAGES_KEPT)(lambda page: tuple(self._unpacked(page)))

    def writing(self, tokens: Tokens, positions: np.ndarray) -> Writing | None:
        """positions: of each entry, or -1 for one that is there only as the next one's context."""
        rows = self._rows
        if not len(rows):
            return None
        pages = np.searchsorted(rows[:, _START], positions, side="right") - 1
        within = positions - rows[pages, _START]
        known = (pages >= 0) & (within < rows[pages, _ENTRIES])
        as_first, as_second = _kinds(tokens.vocabulary)
        before = np.where(within > 0, np.roll(as_first[tokens.ids], 1), 0)
        contexts = before.astype(np.int64) << 8 | as_second[tokens.ids]
        order = np.flatnonzero(known)
        order = order[np.argsort(pages[order], kind="stable")]
        styles, places, size = [np.zeros(0, np.uint8)], np.full(len(positions), -1), 0
        for here in np.split(order, np.flatnonzero(np.diff(pages[order], prepend=-1)))[1:]:
            header, skips, exceptions = self._sections(int(pages[here[0]]))
            places[here] = size + _look_up(header, skips, exceptions, within[here], contexts[here])
            styles.append(header)
            size += len(header)
        spelled = string_bytes(_spelled(tokens.vocabulary, rows[0, _SPELLING]))
        text, starts, ends = _render(
            np.concatenate(styles), places, read_only(tokens.ids), *spelled
        )
        return Writing(text, starts, ends, known)

    def _unpacked(self, page: int) -> Iterator[np.ndarray]:
        row, content = self._rows[page].tolist(), self._contents[page]
        for size, packed in zip(row[_SIZES:_PACKED_SIZES], row[_PACKED_SIZES:], strict=True):
            yield np.frombuffer(_ZSTD.decompress(content[:packed], size, asbytes=True), np.uint8)
            content = content[packed:]


def _with_spelling(tokens: Tokens, unit: str) -> tuple[np.ndarray, pa.Array, int]:
    """Ids, vocabulary and spelling. Any gives the text back, but the right one costs least."""
    if unit != "subwords":
        return tokens.ids, tokens.vocabulary, _PLAIN
    has = {mark: tokens.vocabulary.index(mark).as_py() >= 0 for mark in "Ġ▁"}
    used, ids = compacted(tokens.ids, len(tokens.vocabulary))
    return ids, tokens.vocabulary.take(used), _BYTE_LEVEL if has["Ġ"] and not has["▁"] else _PIECES


def _spelled(vocabulary: pa.Array, spelling: int) -> pa.Array:
    if spelling == _PLAIN:
        return vocabulary
    if spelling == _BYTE_LEVEL:
        return as_bytes(vocabulary)

    def spell(token: str) -> bytes:
        if _BYTE_PIECE.fullmatch(token):
            return bytes.fromhex(token[3:5])
        return token.removeprefix("##").replace("▁", " ").encode()

    return pa.array(map(spell, vocabulary.to_pylist()), pa.large_binary())


def _kinds(vocabulary: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Each token's kind as the first of two neighbours, and as the second. A boundary's are 1."""
    content, offsets = string_bytes(vocabulary)
    lengths = np.diff(offsets)
    first = _KIND_OF_BYTE[content.take(offsets[:-1], mode="clip")]
    last = _KIND_OF_BYTE[content.take(offsets[1:] - 1, mode="clip")]
    # `'s` is spaced unlike `'`. No token starts with a byte from 128 to 191, so those are free.
    opens_with_symbol = (first < 128) & (lengths > 1) & ~np.isin(first, (48, 65, 97))
    kinds = np.where(last < 128, last, first), np.where(opens_with_symbol, 128 | first & 63, first)
    kinds[0][lengths == 0] = kinds[1][lengths == 0] = 1
    return kinds


@lean_kernel
def _put(out: np.ndarray, at: int, number: int) -> int:
    """Write a number, seven bits a byte from the lowest, with 128 added to all but the last."""
    while number >= 128:
        out[at] = number & 127 | 128
        number, at = number >> 7, at + 1
    out[at] = number
    return at + 1


@lean_kernel
def _get(content: np.ndarray, at: int) -> tuple[int, int]:
    """The number that `_put` wrote, and where it ends."""
    number = shift = 0
    while content[at] >= 128:
        number |= (content[at] & 127) << shift
        shift, at = shift + 7, at + 1
    return number | content[at] << shift, at + 1


@lean_kernel
def _same(left: np.ndarray, at: int, right: np.ndarray, other: int, size: int) -> bool:
    if size < 8 and at + 8 <= len(left) and other + 8 <= len(right):  # most tokens: no loop
        return (word_at(left, at) ^ word_at(right, other)) & (1 << 8 * size) - 1 == 0
    for k in range(size):  # noqa: SIM110 (numba has no generator expressions)
        if left[unsigned(at + k)] != right[unsigned(other + k)]:
            return False
    return True


@lean_kernel
def _copy(source: np.ndarray, start: int, stop: int, out: np.ndarray, at: int) -> int:
    for k in range(stop - start):
        out[at + k] = source[start + k]
    return at + stop - start


@lean_kernel
def _align(
    text: np.ndarray,
    later_bytes: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    ids: np.ndarray,
    spelled: np.ndarray,
    offsets: np.ndarray,
    is_bytewise: bool,
    edges: np.ndarray,
) -> None:
    """Fill `edges` with 0, then each entry's first byte and its end, with no two overlapping.

    later_bytes: those of `text` that do not open a character. Subwords may be parts of a character,
    which their spans cannot show, so `is_bytewise` takes a token that follows on as it is spelled.
    """
    edges[0] = cursor = character = passed = 0
    for entry in range(len(ids)):
        for side in range(2):
            character = max(character, ends[entry] if side else starts[entry])
            while passed < len(later_bytes) and later_bytes[passed] - passed <= character:
                passed += 1
            edges[2 * entry + 1 + side] = max(cursor, min(character + passed, len(text)))
        first, size = offsets[ids[entry]], offsets[ids[entry] + 1] - offsets[ids[entry]]
        for skipped in range((2 if spelled[first] == 32 else 1) if is_bytewise and size else 0):
            end = cursor + size - skipped  # a text's first subword may be given a space
            if end <= edges[2 * entry + 2] and _same(
                text, cursor, spelled, first + skipped, end - cursor
            ):
                edges[2 * entry + 1], edges[2 * entry + 2] = cursor, end
                break
        cursor = edges[2 * entry + 2]


@kernel
def _find_styles(
    text: np.ndarray,
    edges: np.ndarray,
    stop: int,
    ids: np.ndarray,
    spelled: np.ndarray,
    offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct styles, end to end, and each entry's number among them.

    A style is the sizes of its gap, patch and trail, then `replaced`, then those three texts. The
    patch takes the place of the spelling's first `replaced` - 1 bytes. If `replaced` is 0, it is
    XORed onto the spelling, which makes one style of nearly every capital letter. Only the last
    entry has a trail, which runs to `stop`.
    """
    styles = np.empty(stop - edges[0] + 40 * len(ids), np.uint8)
    places = np.zeros(len(ids) + 1, np.int64)
    numbers = np.empty(len(ids), np.int32)
    slots = np.full(1 << _HASH_BITS, -1, np.int32)
    simple = np.full(257, -1, np.int32)  # styles with no patch, by their gap of one byte or none
    count = 0
    for entry in range(len(ids)):
        gap, start, end = edges[2 * entry], edges[2 * entry + 1], edges[2 * entry + 2]
        first, size = offsets[ids[entry]], offsets[ids[entry] + 1] - offsets[ids[entry]]
        trail = stop - end if entry == len(ids) - 1 else 0
        is_simple = size == end - start and start - gap <= 1 and not trail
        is_simple = is_simple and _same(text, start, spelled, first, size)
        key = text[gap] if start > gap else 256
        if is_simple and simple[key] >= 0:
            numbers[entry] = simple[key]
            continue
        kept = 0  # the bytes at the end that are as spelled
        while kept < min(size, end - start) and _same(
            text, end - 1 - kept, spelled, first + size - 1 - kept, 1
        ):
            kept += 1
        replaced = 0 if size == end - start else size - kept + 1
        place = at = places[count]
        for number in (start - gap, end - start - kept, trail, replaced):
            at = _put(styles, at, number)
        patch = _copy(text, gap, start, styles, at)
        at = _copy(text, start, end - kept, styles, patch)
        for k in range(0 if replaced else at - patch):
            styles[patch + k] ^= spelled[first + k]
        at = _copy(text, end, end + trail, styles, at)
        slot = 0
        for k in range(place, at):
            slot = (slot + styles[k] + 1) * BASE
        slot = slot >> 64 - _HASH_BITS & len(slots) - 1
        while slots[slot] >= 0 and not _same(
            styles, places[slots[slot]], styles, place, at - place
        ):
            slot = slot + 1 & len(slots) - 1
        if slots[slot] < 0:
            slots[slot], places[count + 1] = count, at
            count += 1
        numbers[entry] = slots[slot]
        if is_simple:
            simple[key] = slots[slot]
    return styles[: places[count]], numbers


@kernel
def _predict(
    numbers: np.ndarray, ids: np.ndarray, as_first: np.ndarray, as_second: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The table of usual styles; the entries skipped before each exception; the exceptions.

    The table is the commonest style, the number of contexts where another is usual, and for each
    of those the step from the previous one and its style. A context's usual style is the winner of
    Boyer and Moore's majority vote.
    """
    contexts = np.empty(len(ids), np.uint16)
    usual, lead = np.zeros(_CONTEXTS, np.uint16), np.zeros(_CONTEXTS, np.int32)
    counts = np.zeros(numbers.max() + 1, np.int32)
    before = 0
    for entry in range(len(ids)):
        context = contexts[entry] = before << 8 | as_second[ids[entry]]
        before = as_first[ids[entry]]
        if lead[context] == 0:
            usual[context] = numbers[entry]
        lead[context] += 1 if usual[context] == numbers[entry] else -1
        counts[numbers[entry]] += 1
    commonest = counts.argmax()
    listed = 0
    for context in range(_CONTEXTS):
        if lead[context] < 2:  # listing it would cost more than it saves
            usual[context] = commonest
        if usual[context] != commonest:
            listed += 1
    table = np.empty(6 * listed + 6, np.uint8)
    at, previous = _put(table, _put(table, 0, commonest), listed), 0
    for context in range(_CONTEXTS):
        if usual[context] != commonest:
            at, previous = _put(table, _put(table, at, context - previous), usual[context]), context
    skips, exceptions = np.empty(len(ids) + 3, np.uint8), np.empty(3 * len(ids), np.uint8)
    skips_size = exceptions_size = expected = 0
    for entry in range(len(ids)):
        if numbers[entry] != usual[contexts[entry]]:
            skips_size, expected = _put(skips, skips_size, entry - expected), entry + 1
            exceptions_size = _put(exceptions, exceptions_size, numbers[entry])
    return table[:at], skips[:skips_size], exceptions[:exceptions_size]


@kernel
def _look_up(
    header: np.ndarray,
    skips: np.ndarray,
    exceptions: np.ndarray,
    entries: np.ndarray,
    contexts: np.ndarray,
) -> np.ndarray:
    """Where in the page's header the style of each of some entries starts."""
    commonest, at = _get(header, 0)
    listed, at = _get(header, at)
    usual, context = np.full(_CONTEXTS, commonest, np.uint16), 0
    for _ in range(listed):
        step, at = _get(header, at)
        context += step
        usual[context], at = _get(header, at)
    places, count = np.empty(len(header) // 4, np.int64), 0
    while at < len(header):
        places[count], count, size = at, count + 1, 0
        for _ in range(3):
            part, at = _get(header, at)
            size += part
        at = _get(header, at)[1] + size
    last = entries.max()
    numbers = np.full(last + 1, -1, np.int32)
    entry = at = other = 0
    while at < len(skips):
        skipped, at = _get(skips, at)
        if entry + skipped > last:
            break
        numbers[entry + skipped], other = _get(exceptions, other)
        entry += skipped + 1
    found = np.empty(len(entries), np.int64)
    for k in range(len(entries)):
        number = numbers[entries[k]]
        found[k] = places[number if number >= 0 else usual[contexts[k]]]
    return found


@lean_kernel
def _style(styles: np.ndarray, place: int) -> tuple[int, int, int, int, int]:
    """Where a style's gap, patch and trail start, where it ends, and its `replaced`."""
    gap, at = _get(styles, place)
    patch, at = _get(styles, at)
    trail, at = _get(styles, at)
    replaced, at = _get(styles, at)
    return at, at + gap, at + gap + patch, at + gap + patch + trail, replaced


@kernel
def _render(
    styles: np.ndarray,
    places: np.ndarray,
    ids: np.ndarray,
    spelled: np.ndarray,
    offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The text, starts and ends of entries whose styles are at `places`. -1 gives no text."""
    most = 0
    for entry in range(len(ids)):
        if places[entry] >= 0:
            most += _style(styles, places[entry])[3] - places[entry]
            most += offsets[ids[entry] + 1] - offsets[ids[entry]]
    text, at = np.empty(most, np.uint8), 0
    starts, ends = np.empty(len(ids), np.int64), np.empty(len(ids), np.int64)
    for entry in range(len(ids)):
        starts[entry] = ends[entry] = at
        if places[entry] < 0:
            continue
        gap, patch, trail, stop, replaced = _style(styles, places[entry])
        first, last = offsets[ids[entry]], offsets[ids[entry] + 1]
        start = starts[entry] = _copy(styles, gap, patch, text, at)
        at = _copy(styles, patch, trail, text, start)
        for k in range(0 if replaced else trail - patch):
            text[start + k] ^= spelled[first + k]
        at = _copy(spelled, first + (replaced - 1 if replaced else trail - patch), last, text, at)
        if ids[entry] == BOUNDARY and at == start:
            text[at], text[at + 1] = _BLANK_LINE
            at += 2
        ends[entry] = at
        at = _copy(styles, trail, stop, text, at)
    return text[:at], starts, ends
