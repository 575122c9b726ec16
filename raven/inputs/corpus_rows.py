"""The documents in a corpus's rows: plain texts, fine-tuning data, or WikiText's lines.

All the documents of one row have the same file, line and id.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

import orjson

from raven.inputs import fields, streams
from raven.inputs.fields import CHAT_FIELDS, FIELD_ROLES, TEXT_FIELDS, is_prose, no_text
from raven.inputs.json_rows import refuse_deep
from raven.inputs.pieces import PIECE_CHARACTERS, in_pieces
from raven.inputs.producers import PRODUCER_FIELDS, RowFields, find_request, produced, row_list
from raven.inputs.reading import BadRow, Reading, Rows
from raven.inputs.records import Document
from raven.inputs.tally import Tally
from raven.inputs.turns import (
    ASSISTANT,
    REASONING,
    USER,
    Turn,
    bare_turn,
    chat_turns,
    is_chat,
    parsed_chat,
    read_turns,
    role_of,
    split_reasoning,
    transcript_turns,
)

_SPACE, _BACKSLASH = b" \\"
_ID_FIELDS = ("id", "url", "custom_id")
# Such as `response_a` or `generation2`. Under these names, a text of one word is a reply too.
_REPLY_FIELD = re.compile(rf"({'|'.join(fields.GENERATION_FIELDS)}|answers?)(_[a-z]|_?\d+)?", re.I)


class _Layout(NamedTuple):
    """Where the rows that have one set of names keep their text."""

    spoken: tuple[str, ...]  # in lower case: the fields of a fine-tuning row that hold its turns
    id: str | None
    # Most rows are one of these two kinds, which are read without the general case:
    plain: str | None  # the text's field, if there is no other place to look
    turns: tuple[tuple[str, str | None], ...]  # else each field with its role, or None for a chat
    others: tuple[str, ...]  # the fields beside those


@lru_cache(1024)
def _layout(names: tuple[str, ...]) -> _Layout:
    written = fields.spellings(names)
    text, identifier = (
        next((written[name] for name in wanted if name in written), None)
        for wanted in (TEXT_FIELDS, _ID_FIELDS)
    )
    chats = [name for name in CHAT_FIELDS if name in written]
    spoken = [*chats, *(name for name in FIELD_ROLES if name in written)]
    spoken.sort(key=lambda name: name not in fields.SYSTEM_FIELDS)
    roles = set(map(FIELD_ROLES.get, spoken)) & {USER, ASSISTANT}
    if not chats and len(roles) < (2 if text else 1):
        spoken = []
    is_usual = PRODUCER_FIELDS.isdisjoint(written) and not {"role", "replies"} <= written.keys()
    plain = text if is_usual and not spoken else None
    is_usual = is_usual and not any(map(_REPLY_FIELD.fullmatch, written.keys() - spoken))
    turns = {written[name]: FIELD_ROLES.get(name) for name in spoken if is_usual and not text}
    others = tuple(name for name in names if name not in (plain, identifier, *turns))
    return _Layout(tuple(spoken), identifier, plain, tuple(turns.items()), others)


def row_documents(read_rows: Callable[[Reading], Rows], reading: Reading) -> Iterator[Document]:
    reading.columns = partial(_columns, reading.options.text_fields)
    rows = read_rows(reading)
    if (first := next(rows, None)) is None:
        return iter(())
    rows = chain([first], rows)
    if reading.part.whole and _is_line(first[1]) and holds_lines(read_rows, reading):
        reading.tally.note_fields(*first[1])
        # The hub's copy has an empty row for each blank line, which WikiText writes as a space.
        lines = (fields.child(row, "text") or " \n" for _, row in rows)
        file = reading.file
        whole = Document(
            "", file.name, running_lines=True, continues=file.follows, unfinished=file.is_followed
        )
        return in_pieces(lines, whole)
    return _documents(rows, reading)


def holds_lines(read_rows: Callable[[Reading], Rows], reading: Reading) -> bool:
    """Whether all the rows are lines of one text, as in the Hugging Face hub's WikiText."""
    if reading.options.lines or reading.options.text_fields not in ((), ("text",)):
        return False
    return all(_is_line(row) for _, row in read_rows(streams.uncounted(reading)))


def _is_line(row: Any) -> bool:
    text = fields.child(row, "text", fields.MISSING)
    return isinstance(text, str) and len(row) == 1 and text.find("\n") == len(text) - 1


def _columns(named: tuple[str, ...], names: Sequence[str]) -> Sequence[str]:
    """The columns of a table to load: all, unless --text-field names some that it has."""
    paths = [path.lower() + "." for path in named]
    roots = [name for name in names if any(path.startswith(name.lower() + ".") for path in paths)]
    wanted = [*roots, *(name for name in names if name.lower() in _ID_FIELDS)]
    # WikiText is known by having one column, so another table must not seem to.
    return [*wanted, *(names[:2] if len(wanted) == 1 else ())] if roots else names


def _documents(rows: Rows, reading: Reading) -> Iterator[Document]:
    file, named, tally = reading.file.name, reading.options.text_fields, reading.tally
    names: Any = None
    seen: set[str] = set()
    for number, row in rows:
        if type(row) is dict and not named:
            if row.keys() != names:
                names, layout = row.keys(), _layout(tuple(row))
                _, id_field, plain, simple, others = layout
                tally.note_fields(plain)
            text, name = row.get(plain), row.get(id_field)
            if id_field and not (name and type(name) is str):
                name = str(name) if type(name) is int else RowFields(row).id(_ID_FIELDS)
            if type(text) is str and len(text) < PIECE_CHARACTERS:
                if others:
                    _leave_out(row, others, tally)
                yield Document(text, file, number, name)
                continue
            if simple and (turns := _simple_turns(row, layout, tally)):
                for role, text in turns:
                    yield Document(text, file, number, name, role)
                continue
        try:
            records = list(_records(row, named, tally, seen))
        except BadRow as fault:
            reading.reject(fault, number)
            continue
        for name, turns in records:
            for role, text in turns or [Turn(None, "")]:
                document = Document(text, file, number, name, role)
                if len(text) < PIECE_CHARACTERS:
                    yield document
                else:
                    yield from in_pieces([text], document)
    if seen and reading.part.whole and (unseen := [path for path in named if path not in seen]):
        raise reading.error(f"no row has the field {unseen[0]!r}. Check that --text-field.")


def _simple_turns(row: dict[str, Any], layout: _Layout, tally: Tally) -> list[Turn] | None:
    """The turns of a row that holds only distinct short texts, in fields or in bare messages."""
    for name in layout.others:
        if type(value := row[name]) in (list, dict) or (type(value) is str and is_prose(value)):
            return None
    turns = []
    for name, role in layout.turns:
        value = row[name]
        if role and type(value) is str and not value.startswith("["):
            turns += [Turn(role, value)] if value else []
        elif not role and type(value) is list and all(said := list(map(bare_turn, value))):
            turns += filter(None, said)
        else:
            return None
        if value and name not in tally.text_fields:
            tally.note_fields(name)
    turns = _apart(turns)
    texts = {text for _, text in turns if len(text) < PIECE_CHARACTERS}
    return turns if len(texts) == len(turns) else None


def _leave_out(row: dict[str, Any], names: Iterable[str], tally: Tally, prefix: str = "") -> None:
    """Account for the prose in fields that are not indexed."""
    for name in names:
        value = row[name]
        if (kind := type(value)) is str:
            if (" " in value or "\n" in value or not value.isascii()) and is_prose(value):
                tally.note_unread(prefix + name, len(value))
        elif kind is int or kind is float:
            continue
        elif kind is dict and not prefix:
            _leave_out(value, value, tally, f"{name}.")
        elif kind is dict or (kind is list and value and type(value[0]) not in (int, float)):
            if not _may_hold_prose(value):
                continue
            for path, text in fields.strings_in(value, prefix + name):
                if is_prose(text):
                    tally.note_unread(path, len(text))


def _may_hold_prose(value: Any) -> bool:
    """Whether its JSON has white space or foreign letters. This is quicker than visiting it."""
    try:
        written = orjson.dumps(value)
    except orjson.JSONEncodeError:
        return True
    return _SPACE in written or _BACKSLASH in written or not written.isascii()


def _records(
    row: Any, named: Sequence[str], tally: Tally, seen: set[str]
) -> Iterator[tuple[str | None, list[Turn]]]:
    """The id and the texts of each record in a row. Only a list or a log has several."""
    if isinstance(row, BadRow):
        raise row
    refuse_deep(row)
    if not named and role_of(row) and is_chat(row.get("replies")):  # the root of a tree of replies
        row = {"id": row.get("id") or row.get("message_id"), "messages": [row]}
    if listed := row_list(row, named):
        _leave_out(row, row.keys() - {listed}, tally)
        for place, inner in enumerate(row[listed], 1):
            for name, turns in _records(inner, named, tally, seen):
                yield name or f"{listed}/{place}", turns
    elif isinstance(row, dict):
        view = RowFields(row)
        turns = _named_turns(row, named, tally, seen) if named else _usual_turns(view, tally)
        yield view.id(_ID_FIELDS), turns
    elif is_chat(row):
        yield None, _apart(chat_turns(row, "the row"))
    elif isinstance(row, list) and all(isinstance(item, dict | str) for item in row):
        for item in row:
            yield from _records(item, named, tally, seen)
    elif isinstance(row, str) or row is None:
        yield None, [Turn(None, row or "")]
    else:
        raise BadRow('this row is neither an object nor a string. Write it as {"text": …}.')


def _named_turns(
    row: dict[str, Any], paths: Sequence[str], tally: Tally, seen: set[str]
) -> list[Turn]:
    """The texts at the named paths. A row needs only one; those that it has go into `seen`."""
    found = {path: values for path in paths if (values := fields.at_path(row, path))}
    if not found:
        raise no_text(row, f"this row has no field {paths[0]!r}")
    turns = []
    for path, values in found.items():
        tally.note_fields(path)
        for value in values:
            turns += _apart(read_turns(value, path, path if len(paths) > 1 else None))
    seen.update(found)
    return turns


def _usual_turns(row: RowFields, tally: Tally) -> list[Turn]:
    """A fine-tuning row's turns and all its other prose, or else the row's plain text."""
    text_field = next((name for name in row.present(TEXT_FIELDS) if row.get(name) is not None), "")
    found = _spoken_fields(row, has_text=bool(text_field))
    if not found:
        if not row.present(TEXT_FIELDS) and not row.taken:
            raise no_text(row.values, "this row has no text, messages, or prompt and response")
        tally.note_fields(row.names.get(text_field))
        turns = read_turns(row.take(text_field), text_field)
        _leave_out(row.values, row.rest(), tally)
        return turns
    if text_field and row.present([text_field]):
        plain = read_turns(row.take(text_field), text_field)
        said = [turn for _, turns in found for turn in turns if turn.role in (USER, ASSISTANT)]
        if said and all(turn.text.strip() in plain[0].text for turn in (said[0], said[-1])):
            # The same turns in a template would count twice.
            tally.note_unread(row.names[text_field], len(plain[0].text))
        else:
            found.insert(0, (row.names[text_field], plain))
    known = len(found)
    for name, value in row.rest().items():
        role = ASSISTANT if _REPLY_FIELD.fullmatch(name) else None
        found.append((name, list(_prose_turns(value, name, role))))
    turns = []
    taken: dict[str, str | None] = {}
    for place, (name, more) in enumerate(found):
        # A prompt beside its chat, or the opening that `chosen` and `rejected` share, counts once.
        more = _apart(more)
        if taken:
            more = [
                turn
                for turn in more
                if turn.text not in taken or (place < known and taken[turn.text] != turn.role)
            ]
        if more:
            tally.note_fields(name)
            turns += more
            taken.update({text: role for role, text in more})
    return turns


def _spoken_fields(row: RowFields, has_text: bool) -> list[tuple[str, list[Turn]]]:
    """Each field that holds turns, with those turns. A plain text's row has none."""
    found = []
    exchanges = produced(row)
    if exchanges or not row.names.keys().isdisjoint(("request", "body", "params", "contents")):
        requests = [exchange.request for exchange in exchanges if exchange.request]
        for request in requests or filter(None, [find_request(row)]):
            if exchanges or request.chat or "." in request.sources[0]:
                found.append((request.sources[0], [*request.turns, *request.gold]))
            else:
                row.taken.clear()
    for exchange in exchanges:
        found += [(exchange.source, reply.turns) for reply in exchange.replies]
    for name in row.present(_layout(tuple(row.values)).spoken):
        value, written = parsed_chat(row.take(name)), row.names[name]
        if name in CHAT_FIELDS and isinstance(value, list):
            found.append((written, chat_turns(value, written)))
        elif name in CHAT_FIELDS and has_text and not isinstance(value, str | dict):
            continue  # such as a count of messages
        elif isinstance(value, str | int | float | bytes) and value != "":
            found.append((written, read_turns(value, written, FIELD_ROLES.get(name))))
        elif value:
            found.append((written, list(_prose_turns(value, written, FIELD_ROLES.get(name)))))
    if not found and not has_text:  # a chat under any other name
        chats = [name for name in row.present(row.names) if is_chat(row.get(name))]
        found = [(row.names[name], chat_turns(row.take(name), name)) for name in chats]
    return found


def _prose_turns(value: Any, name: str, role: str | None = None) -> Iterator[Turn]:
    """The prose anywhere in a value. Under a field that has a role, short texts count too."""
    if isinstance(value, str):
        if (role and value) or is_prose(value):
            yield Turn(role or name, value)
    elif (is_chat(value) or role_of(value)) and (turns := _chat_or_none(value, name)):
        yield from turns
    elif isinstance(value, list):
        if name.lower() == "history" and (turns := _chat_or_none(value, name)):
            yield from turns
            return
        for item in value:
            yield from _prose_turns(item, name, role)
    elif isinstance(value, dict):
        for key, inner in value.items():
            is_text = key in (*TEXT_FIELDS, "value", "parts")
            yield from _prose_turns(inner, name, FIELD_ROLES.get(key, role if is_text else None))


def _chat_or_none(value: Any, name: str) -> list[Turn] | None:
    """Other objects have a `role` or a `from` too, such as authors and e-mails."""
    try:
        return chat_turns(value if isinstance(value, list) else [value], name)
    except BadRow:
        return None


def _apart(turns: list[Turn]) -> list[Turn]:
    """The turns, with a reply's inline reasoning, or the chat written in it, as separate turns."""
    found = []
    for turn in turns:
        if turn.role != ASSISTANT:
            found.append(turn)
        elif spoken := transcript_turns(turn.text):
            found += spoken
        elif (split := split_reasoning(turn.text))[0]:
            found += [Turn(REASONING, split[0]), Turn(ASSISTANT, split[1])]
        else:
            found.append(turn if split[1] == turn.text else Turn(ASSISTANT, split[1]))
    return found
