"""Kernels that scan the bytes of treebanks.

An *entry* is a stretch of lines: a sentence of CoNLL-U, or whole trees, most often one.
"""

import numpy as np

from raven.inputs import streams
from raven.inputs.options import MAX_NESTING
from raven.jit import kernel

OPENS, WORD, CLOSES = range(3)  # the kinds of item
TREE, MISPLACED, TOO_DEEP, UNCLOSED, UNDECODABLE = range(5)  # the kinds of outcome


def _bytes(text: bytes) -> np.ndarray:
    return np.frombuffer(text, np.uint8)


_LEFT, _RIGHT, _NEWLINE, _TAB, _SPACE, _HASH, _EQUALS = b"()\n\t #="
_ROOT, _TOP, _SPACED, _DOUBLE = map(_bytes, (b"(ROOT", b"(TOP", b"( (", b"(("))
_HEADER = _bytes(b"*x*")  # opens the lines of the Penn Treebank's notice
_EMPTY_TAG = _bytes(b"-NONE-")
_UNDECODABLE = _bytes(streams.UNDECODABLE.encode(errors="surrogatepass"))
_TEXT, _NEWDOC, _FIRST_WORD = map(_bytes, (b"text", b"newdoc", b"1\t"))

_helper = kernel(_nrt=False)  # forced inline, as `lean_kernel` is, they take long to compile


@_helper
def _starts_with(data: np.ndarray, at: int, opening: np.ndarray) -> bool:
    agreed = 0
    while agreed < min(len(opening), len(data) - at) and data[at + agreed] == opening[agreed]:
        agreed += 1
    return agreed == len(opening)


@_helper
def _is_blank(byte: int) -> bool:
    return byte == _SPACE or 9 <= byte <= 13


@_helper
def _next_item(data: np.ndarray, at: int, stop: int) -> int:
    """Skip blanks and lines of comment."""
    while at < stop:
        if _is_blank(data[at]):
            at += 1
        elif (at == 0 or data[at - 1] == _NEWLINE) and (
            data[at] == _HASH or _starts_with(data, at, _HEADER)
        ):
            while at < stop and data[at] != _NEWLINE:
                at += 1
        else:
            break
    return at


@_helper
def _name_end(data: np.ndarray, at: int, stop: int) -> int:
    """The end of a label or a word."""
    while at < stop and data[at] != _LEFT and data[at] != _RIGHT and not _is_blank(data[at]):
        at += 1
    return at


@_helper
def _entry_end(data: np.ndarray, start: int) -> int:
    """A bracket that opens a line starts an entry, unless a tree is laid out without indenting."""
    depth = 0
    for at in range(start, len(data)):
        depth += (data[at] == _LEFT) - (data[at] == _RIGHT)
        if data[at] == _NEWLINE and at + 1 < len(data) and data[at + 1] == _LEFT:
            is_root = _starts_with(data, at + 1, _ROOT) or _starts_with(data, at + 1, _TOP)
            is_bare = _starts_with(data, at + 1, _SPACED) or _starts_with(data, at + 1, _DOUBLE)
            if depth <= 0 or is_root or is_bare:
                return at + 1
    return len(data)


@kernel
def last_tree_entry(data: np.ndarray) -> int:
    """Where the last entry starts."""
    start = end = 0
    while end < len(data):
        start, end = end, _entry_end(data, end)
    return start


@_helper
def _put(rows: np.ndarray, row: int, kind: int, start: int, stop: int) -> int:
    rows[row, 0], rows[row, 1], rows[row, 2] = kind, start, stop
    return row + 1


@kernel
def scan_trees(data: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The outcomes, the line breaks before each, the items and the words of some whole entries.

    An outcome is (TREE, its first item, the item after its last) for a tree with words, or a
    fault's (kind, start, stop) in `data`. An item is its (kind, start, stop), which spans a label
    or a tag. Empty elements have none. The words are UTF-8, with a line for each tree.
    A fault takes the place of all the trees of its entry.
    """
    brackets = 1
    for byte in data:
        brackets += (byte == _LEFT) + (byte == _RIGHT)
    outcomes, items = np.empty((brackets, 3), np.int32), np.empty((brackets, 3), np.int32)
    places, words = np.empty(brackets, np.int32), np.empty(len(data), np.uint8)
    start = found = item = size = 0
    while start < len(data):
        stop = _entry_end(data, start)
        found_before, size_before = found, size
        fault, depth, tree_start, first_item, first_byte = TREE, 0, start, item, size
        at = end = _next_item(data, start, stop)
        while at < stop:
            if depth == 0:
                tree_start, first_item, first_byte = at, item, size
            if data[at] == _LEFT:
                label = _next_item(data, at + 1, stop)
                end = label_end = _name_end(data, label, stop)
                word = _next_item(data, label_end, stop)
                word_end = _name_end(data, word, stop)
                after = _next_item(data, word_end, stop)
                if word < word_end and after < stop and data[after] == _RIGHT:
                    end = after + 1
                    if depth == 0:
                        fault = MISPLACED
                    elif label_end - label != 6 or not _starts_with(data, label, _EMPTY_TAG):
                        item = _put(items, item, WORD, label, label_end)
                        for offset in range(word_end - word):
                            words[size + offset] = data[word + offset]
                        size += word_end - word + 1
                        words[size - 1] = _SPACE
                elif depth < MAX_NESTING:
                    item, depth = _put(items, item, OPENS, label, label_end), depth + 1
                else:
                    fault = TOO_DEEP
            elif data[at] == _RIGHT and depth > 0:
                end = at + 1
                item, depth = _put(items, item, CLOSES, at, at), depth - 1
                if depth == 0 and size > first_byte:
                    words[size - 1], places[found] = _NEWLINE, tree_start
                    found = _put(outcomes, found, TREE, first_item, item)
            else:
                fault, end = MISPLACED, max(_name_end(data, at, stop), at + 1)
            if fault != TREE:
                break
            at = _next_item(data, end, stop)
        if fault == TREE and depth > 0:
            fault, at = UNCLOSED, tree_start
        for place in range(start, stop):
            if data[place] == _UNDECODABLE[0] and _starts_with(data, place, _UNDECODABLE):
                fault, at = UNDECODABLE, place
                break
        if fault != TREE:
            places[found_before], size = at, size_before
            found = _put(outcomes, found_before, fault, at, end)
        start = stop
    at = lines = 0
    for number in range(found):
        for place in range(at, places[number]):
            lines += data[place] == _NEWLINE
        at, places[number] = places[number], lines
    return outcomes[:found], places[:found], items[:item], words[:size]


@_helper
def _after_space(data: np.ndarray, at: int) -> int:
    return at + 1 if at < len(data) and data[at] == _SPACE else at


@_helper
def _line_end(data: np.ndarray, at: int) -> int:
    while at < len(data) and data[at] != _NEWLINE:
        at += 1
    return at


@_helper
def _after_indent(data: np.ndarray, at: int) -> int:
    while at < len(data) and (data[at] == _SPACE or data[at] == _TAB):
        at += 1
    return at


@kernel
def outline_conllu(data: np.ndarray) -> list[tuple[int, int, int, int, int, int, bool]]:
    """For each entry of CoNLL-U, which blank lines end:

    the line breaks before it; its start and stop; the start and stop of its `# text`, or zeros;
    the start of its `# newdoc`, or -1; whether its rows are whole and belong to one sentence.
    """
    entries, at, line = [], 0, 0
    while at < len(data):
        above, start, stop, new_document = line, at, at, -1
        text_start = text_stop = first_words = tabs = 0
        while at < len(data):
            opening, end = _after_indent(data, at), _line_end(data, at)
            first_words += _starts_with(data, at, _FIRST_WORD)
            at, line = end + 1, line + 1
            if opening == end:
                break
            stop = end
            if data[opening] == _HASH:
                name = _after_space(data, opening + 1)
                sign = _after_space(data, name + len(_TEXT))
                if _starts_with(data, name, _TEXT) and sign < end and data[sign] == _EQUALS:
                    if not text_stop:
                        text_start, text_stop = sign + 1, end
                elif new_document < 0 and not first_words and _starts_with(data, name, _NEWDOC):
                    new_document = opening
        for byte in data[start:stop]:
            tabs += byte == _TAB
        if start < stop:
            is_regular = tabs % 9 == 0 and first_words < 2
            entries.append((above, start, stop, text_start, text_stop, new_document, is_regular))
    return entries
