"""CoNLL-U: sentences with their tags and dependencies."""

import re
from collections.abc import Iterator

from raven.inputs import streams, treebanks
from raven.inputs.reading import BadRow, Reading
from raven.inputs.records import Document, Parse
from raven.inputs.treebanks import Sentence

_ID, _FORM, _UPOS, _XPOS, _HEAD, _RELATION, _MISC = 0, 1, 3, 4, 6, 7, 9
_COLUMNS = 10
_NEW_DOCUMENT = re.compile(r"# ?newdoc\b(?: id ?= ?(.*))?")
_TOKEN_ID = re.compile(r"[0-9]{1,9}(?:([-.])([0-9]{1,9}))?")


class _BadLine(BadRow):
    """A fault in a sentence, after `offset` of its lines."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = offset


def conllu_documents(reading: Reading) -> Iterator[Document]:
    return treebanks.documents(reading, lambda text: text.rfind("\n\n") + 1, _sentences)


def _sentences(block: str, first: int, reading: Reading) -> Iterator[Sentence]:
    from raven.inputs.treebank_scanner import outline_conllu  # other formats need no numba

    is_spoilt = streams.UNDECODABLE in block
    outline = outline_conllu(treebanks.byte_a_character(block))
    for offset, start, stop, text_start, text_stop, new_document, is_regular in outline:
        line = first + offset
        if is_spoilt and (at := block.find(streams.UNDECODABLE, start, stop)) >= 0:
            yield line + block.count("\n", start, at), streams.undecodable(reading), None, None
            continue
        text, parse, opens = block[text_start:text_stop].lstrip(" ").rstrip(), None, None
        if reading.parses or not text or not is_regular:
            try:
                spelled, parse = _annotation(block[start:stop])
            except _BadLine as fault:
                yield line + fault.offset, fault, None, None
                continue
            text = text or spelled
        if new_document >= 0 and (opening := _NEW_DOCUMENT.match(block, new_document)):
            opens = (opening[1] or "").strip()
        if text or opens is not None:
            yield line, text, parse, opens


def _annotation(entry: str) -> tuple[str, Parse | None]:
    """The text that the tokens spell, and the parse."""
    rows: list[list[str]] = []
    offsets, spelled, covered = [], [], 0
    for offset, line in enumerate(entry.split("\n")):
        if not line.strip() or line.startswith("#"):
            continue
        row = line.split("\t")
        if len(row) != _COLUMNS or not (token := _TOKEN_ID.fullmatch(row[_ID])):
            raise _BadLine(
                f"this is no CoNLL-U word, which has a number and {_COLUMNS - 1} more columns, "
                f"separated by tabs; it has {len(row)} in all. Mend the line.",
                offset,
            )
        if token[1] == ".":  # an empty node
            continue
        if token[1] or int(row[_ID]) > covered:
            spelled.append(row[_FORM] if "SpaceAfter=No" in row[_MISC] else row[_FORM] + " ")
        if token[1]:  # one written word that is several in the annotation
            covered = int(token[2])
            continue
        if int(row[_ID]) != len(rows) + 1:
            raise _BadLine(
                f"word {len(rows) + 1} of the sentence has the number {row[_ID]}. "
                "Number each sentence from 1, and end it with a blank line.",
                offset,
            )
        rows.append(row)
        offsets.append(offset)
    if not rows:
        return "", None
    column = _UPOS if all(row[_XPOS] == "_" for row in rows) else _XPOS
    parse = Parse([row[_FORM] for row in rows], [row[column] for row in rows])
    if any(row[_HEAD] != "_" for row in rows):
        parse.heads = _heads([row[_HEAD] for row in rows], offsets)
        parse.relations = [row[_RELATION] for row in rows]
    return "".join(spelled).rstrip(), parse


def _heads(written: list[str], offsets: list[int]) -> list[int]:
    heads = [
        int(head) - 1 if head.isdecimal() and len(head) < 10 else len(written) for head in written
    ]
    rooted = {-1}
    for word in range(len(heads)):
        path = set()
        while word not in rooted:
            if word in path or heads[word] >= len(heads):
                raise _BadLine(
                    f"the head {written[word]!r} does not lead to the sentence's root. "
                    "Give another word's number, or 0 for the root.",
                    offsets[word],
                )
            path.add(word)
            word = heads[word]
        rooted |= path
    return [word if head < 0 else head for word, head in enumerate(heads)]
