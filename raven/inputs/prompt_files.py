"""Reading a file of prompts, and pairing it with generations by a shared id, or in order."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, product
from typing import Any

from raven.errors import RavenError
from raven.inputs import fields
from raven.inputs.formats import format_of
from raven.inputs.options import ReadOptions
from raven.inputs.producers import Request, RowFields, find_request, inner_rows, request_in
from raven.inputs.reading import BadRow, Reading, Rows, SourceFile
from raven.inputs.tally import Tally
from raven.wording import counted

_ID_NAME = re.compile(
    r"(?i:(.*[ _-])?(id|uid|uuid|idx|index|hash)|key|name|url|(q|record|prompt|question|task)id)"
    r"|.*[a-z]I[dD]"
)
# Under these names a generation may give the `id` of its prompt, even if that is a number.
_REFERENCE = re.compile(
    r"(custom|request|prompt|question|q|task|problem|example|instance|item)_?(id|idx|index)"
)
_PLAIN_IDS = ("id", "idx", "index")
_HOLDERS = ("meta", "metadata")


def file_requests(file: SourceFile, options: ReadOptions) -> Iterator[tuple[RowFields, Request]]:
    """Each row of a file of prompts, with its request."""
    reading = Reading.of(file, options)
    rows = format_of(reading).rows
    if rows is None:
        raise reading.error("prompts are lines of text, or rows.")
    return row_requests(rows(reading), reading)


def row_requests(rows: Rows, reading: Reading) -> Iterator[tuple[RowFields, Request]]:
    named = reading.options.prompt_field
    for number, listed in rows:
        try:
            for value in inner_rows(listed, [named] if named else []):
                if isinstance(value, BadRow):
                    raise value
                if not isinstance(value, dict):
                    yield RowFields({}), request_in(value, "the row")
                elif request := find_request(row := RowFields(value), named, bare_text=True):
                    yield row, request
                else:
                    raise fields.no_text(value, "this row has no prompt", "--prompt-field")
        except BadRow as fault:
            raise reading.error(fault, number) from None


def _ids(row: dict[str, Any]) -> dict[str, str | None]:
    """The ids of a row and of its metadata, by their fields' names in lower case."""
    holders = [*(fields.child(row, name) for name in _HOLDERS), row]
    return {
        name: fields.as_id(holder[written])
        for holder in holders
        if isinstance(holder, dict)
        for name, written in _id_fields(tuple(holder))
    }


@lru_cache(1024)
def _id_fields(names: tuple[str, ...]) -> list[tuple[str, str]]:
    return [pair for pair in fields.spellings(names).items() if _ID_NAME.fullmatch(pair[1].strip())]


class PromptFile:
    """Hands out the prompts of --prompts, one for each row of generations."""

    def __init__(self, files: Sequence[SourceFile], options: ReadOptions, tally: Tally) -> None:
        self._name, self._generations = files[0].name, "the generations"
        for file in files:
            tally.note_fields(prompt=file.name)
        options = replace(options, lines=True, text_fields=(), skip_bad_rows=False)
        rows = chain.from_iterable(file_requests(file, options) for file in files)
        first = list(islice(rows, 1))
        self._in_order = (request for _, request in chain(first, rows))
        self._by_id: dict[str, dict[str | None, list[Request]]] = {}
        if first and (names := list(_ids(first[0][0].values))):
            self._keep_by_id(chain(first, rows), names)
        self._link: tuple[str, str] | None = None  # the id's field in generations and in prompts
        self._handed_out = Counter[str | None]()
        self._used = 0  # in order

    def _keep_by_id(self, rows: Iterable[tuple[RowFields, Request]], names: list[str]) -> None:
        tables: dict[str, dict[str | None, list[Request]]] = {n: defaultdict(list) for n in names}
        requests = []
        for row, request in rows:
            requests.append(request)
            ids = _ids(row.values)
            for name, table in tables.items():
                table[ids.get(name)].append(request)
        self._in_order = (request for request in requests)
        # The id that tells the most prompts apart is tried first, and a row's number last.
        names.sort(key=lambda name: (-len(tables[name]), name in ("index", "idx"), name == "id"))
        self._by_id = {n: tables[n] for n in names if len(tables[n]) > 1 or len(requests) == 1}

    def prompt_for(self, value: Any, later_rows: Iterable[Any], file_name: str) -> Request:
        """A row's prompt. When pairing by order, a bad row takes one too, to stay in step."""
        self._generations = file_name
        if self._by_id and isinstance(value, dict):
            ids = _ids(value)
            if self._link is None and (link := self._find_link(ids)):
                if self._used:
                    raise RavenError(
                        f"{file_name} and {self._name} share only some values of {link[0]!r}. "
                        "Pass the prompts that these generations were made from."
                    )
                self._link = link
            if self._link:
                return self._joined(ids.get(self._link[0]), self._link[1])
        if isinstance(value, BadRow) and self._by_id and not self._used:
            return Request()
        if self._link:
            raise BadRow(f"this row has no {self._link[0]!r}, on which {self._name} is joined.")
        found = next(self._in_order, None)
        if found is None and not (isinstance(value, str) and not value.strip()):
            raise self._mismatch(self._used, self._used + 1 + sum(1 for _ in later_rows))
        self._used += found is not None
        return found or Request()

    def _find_link(self, ids: dict[str, str | None]) -> tuple[str, str] | None:
        """The fields of a generation and of the prompts that hold one id."""
        links = [(name, name) for name in self._by_id]
        for ours, theirs in product(ids, self._by_id):
            refers = any(
                _REFERENCE.fullmatch(one) and other in _PLAIN_IDS
                for one, other in ((ours, theirs), (theirs, ours))
            )
            # Numbers under other names may agree by chance, and words do not.
            if refers or not (ids[ours] or "0").isdecimal():
                links.append((ours, theirs))
        # A generation's `prompt_id` names its prompt, even if it has an `id` as well.
        links.sort(key=lambda link: not _REFERENCE.fullmatch(link[0]))
        for ours, theirs in links:
            name = ids.get(ours)
            if name and (name in self._by_id[theirs] or ours == theirs == "custom_id"):
                return ours, theirs
        return None

    def _joined(self, name: str | None, theirs: str) -> Request:
        """Prompts that share an id, as the variants of one do, are handed out in order."""
        if not (requests := self._by_id[theirs].get(name)):
            raise BadRow(
                f"{self._name} has no prompt with the {theirs} {name!r}. "
                "Pass the prompts that these generations were made from."
            )
        self._handed_out[name] += 1
        return requests[(self._handed_out[name] - 1) % len(requests)]

    def check_used_up(self) -> None:
        """When pairing by order, refuse prompts that are left over, unless they are blank."""
        if self._link:
            return
        spare = [any(turn.text.strip() for turn in request.turns) for request in self._in_order]
        if any(spare):
            raise self._mismatch(self._used + len(spare), self._used)

    def _mismatch(self, prompts: int, generations: int) -> RavenError:
        return RavenError(
            f"{self._name} has {counted(prompts, 'prompt')}, but {self._generations} has "
            f"{counted(generations, 'generation')}: line {min(prompts, generations) + 1} has no "
            "partner. Give one prompt for each, with a blank line for an empty prompt."
        )
