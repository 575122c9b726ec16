"""Bracketed constituency trees, as in the Penn Treebank."""

import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from raven.inputs import streams, treebanks
from raven.inputs.options import MAX_NESTING
from raven.inputs.reading import BadRow, Reading
from raven.inputs.records import Document, Parse, Tree
from raven.inputs.treebanks import Sentence

_FUNCTION_TAGS = re.compile(r"(?<=[^-])[-=].*")
_WRAPPERS = ("", "ROOT", "TOP", "S1")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_BRACKET = re.compile("-[LR][RSC]B-")
_CLOSER = r"(?:[.,;:!?%)\]}”]|''|(?i:n['’]t|['’](?:s|m|d|ll|re|ve)))(?![^ \n])"
# The first look-ahead only saves time.
_UNWRITTEN_SPACE = re.compile(rf" (?:(?=[.,;:!?%)\]}}”nN'’])(?={_CLOSER})|(?<=[(\[{{$“`] ))")


def tree_documents(reading: Reading) -> Iterator[Document]:
    return treebanks.documents(reading, _last_end, _sentences)


def _last_end(text: str) -> int:
    from raven.inputs.treebank_scanner import last_tree_entry

    return last_tree_entry(treebanks.byte_a_character(text))


def _sentences(block: str, line: int, reading: Reading) -> Iterator[Sentence]:
    from raven.inputs import treebank_scanner as scanner  # other formats need no numba

    content = block.encode(errors="surrogatepass")
    outcomes, offsets, items, joined = scanner.scan_trees(np.frombuffer(content, np.uint8))
    written = joined.tobytes().decode(errors="surrogatepass")
    texts = iter(_spaced(written).split("\n"))
    words = iter(_spaced(written.replace(" ", "\n")).split("\n") if reading.parses else ())
    for kind, start, stop, offset in zip(*outcomes.T.tolist(), offsets.tolist(), strict=True):
        if kind == scanner.TREE:
            parse = _parse(content, items[start:stop].tolist(), words) if reading.parses else None
            yield line + offset, next(texts), parse, None
            continue
        if kind == scanner.UNDECODABLE:
            fault = streams.undecodable(reading)
        elif kind == scanner.UNCLOSED:
            fault = BadRow("this tree is never closed. Add the missing brackets.")
        else:
            is_deep = kind == scanner.TOO_DEEP
            problem = f"is nested over {MAX_NESTING} levels" if is_deep else "is out of place"
            item = content[start:stop].decode(errors="replace")[:40]
            fault = BadRow(f"{item!r} {problem}. A tree is written (S (NP (DT The) (NN end))).")
        yield line + offset, fault, None, None


def _spaced(words: str) -> str:
    """Words as they were written and spaced, so that they match plain text."""
    words = _UNWRITTEN_SPACE.sub("", _BRACKET.sub(lambda name: _BRACKETS[name[0]], words))
    for escape, character in (("\\/", "/"), ("\\*", "*"), ("``", '"'), ("''", '"')):
        if escape[0] in words:
            words = words.replace(escape, character)
    return words


def _parse(content: bytes, items: list[list[int]], words: Iterator[str]) -> Parse:
    """A tree without function tags, empty phrases or a wrapper. It takes the next `words`."""
    from raven.inputs.treebank_scanner import OPENS, WORD

    parse = Parse([], [])
    stack: list[tuple[str, list[Tree | int]]] = [("", [])]
    for kind, start, stop in items:
        if kind == WORD:
            stack[-1][1].append(len(parse.words))
            parse.words.append(next(words))
            parse.tags.append(content[start:stop].decode())
        elif kind == OPENS:
            stack.append((_category(content[start:stop]), []))
        else:
            label, children = stack.pop()
            if children:
                stack[-1][1].append((label, tuple(children)))
    parse.tree = _unwrapped(("", tuple(stack[0][1])))
    return parse


@lru_cache(4096)
def _category(label: bytes) -> str:
    return _FUNCTION_TAGS.sub("", label.decode())


def _unwrapped(tree: Tree) -> Tree:
    label, children = tree
    if label not in _WRAPPERS:
        return tree
    only = children[0] if len(children) == 1 else None
    return _unwrapped(only) if isinstance(only, tuple) else ("TOP", children)
