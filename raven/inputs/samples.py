"""Reading generations, with their prompts, as samples."""

import os
import shutil
import sys
import tempfile
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from raven.errors import RavenError
from raven.inputs import locations, streams
from raven.inputs.fields import GENERATION_FIELDS, as_id, child
from raven.inputs.files import find_files
from raven.inputs.formats import UNTOLD, format_name, format_of, name_parts
from raven.inputs.json_rows import refuse_deep, well_formed
from raven.inputs.options import MAX_SAMPLE_CHARACTERS, ReadOptions
from raven.inputs.producers import (
    Ambiguous,
    Request,
    RowFields,
    inner_rows,
    plain_fields,
    replies_in,
    request_in,
)
from raven.inputs.prompt_files import PromptFile
from raven.inputs.reading import BadRow, Reading, Rows, SourceFile
from raven.inputs.records import Parse, Sample
from raven.inputs.rules import between_rules
from raven.inputs.sample_rows import (
    Draft,
    ambiguous,
    finished,
    plain_drafts,
    reply_drafts,
    row_drafts,
    row_exchanges,
    too_long,
)
from raven.inputs.tally import Tally
from raven.wording import counted

_ITEMS = SourceFile("", "The generations", 0, "", "json")


def read_samples(
    source: str | Path | Iterable[str | Mapping[str, Any]],
    options: ReadOptions,
    prompts: str | Path | None = None,
    tally: Tally | None = None,
) -> Iterator[Sample]:
    """Stream the samples of a file, a folder, a glob, standard input (`-`) or an iterable."""
    tally = Tally() if tally is None else tally
    with ExitStack() as stack:
        prompt_file, row_numbers = None, count()
        if prompts is not None:
            prompt_file = PromptFile(
                stack.enter_context(source_files(prompts, Tally())), options, tally
            )
        if isinstance(source, (str, os.PathLike)):
            files = stack.enter_context(source_files(source, tally))
            for file in files:
                reading = Reading.of(file, options, tally=tally)
                yield from _file_samples(reading, prompt_file, len(files) == 1, row_numbers)
        else:
            reading = Reading.of(_ITEMS, options, tally=tally, unit="item")
            yield from _samples(item_rows(source), reading, prompt_file, "", row_numbers)
        if prompt_file:
            prompt_file.check_used_up()


@contextmanager
def source_files(source: str | os.PathLike[str], tally: Tally) -> Iterator[list[SourceFile]]:
    """The files of a source. A pipe is saved first, because readers look at a file twice."""
    path = os.fspath(source)
    if path != "-" and [entry.kind for entry in locations.look_up(path)] != ["stream"]:
        found = find_files([path], corpus=False)
        tally.left_out += found.describe()
        yield found.files
        return
    with tempfile.NamedTemporaryFile(prefix="raven-") as saved, ExitStack() as stack:
        if path == "-" and sys.stdin.isatty():
            raise RavenError("'-' reads standard input, but nothing is piped in. Name a file.")
        shutil.copyfileobj(
            sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb")), saved
        )
        saved.flush()
        _, suffix, compression = name_parts(path)
        name = "standard input" if path == "-" else path
        form = format_name(suffix) or UNTOLD
        yield [SourceFile(saved.name, name, saved.tell(), "", form, compression)]


def item_rows(items: Iterable[Any]) -> Rows:
    for number, item in enumerate(items, 1):
        try:
            yield number, well_formed(dict(item) if isinstance(item, Mapping) else item)
        except BadRow as fault:
            yield number, fault


def _file_samples(
    reading: Reading, prompts: PromptFile | None, alone: bool, row_numbers: Iterator[int]
) -> Iterator[Sample]:
    file, tally = reading.file, reading.tally
    if file.token_file:
        raise reading.error(
            "a token file can be a corpus, but not generations. Write each sample's ids "
            'as a row of JSON Lines: {"token_ids": […]}.'
        )
    bytes_after = tally.bytes_read + file.size
    tally.files += 1
    if prompts and alone and not file.treebank and not _has_rules(reading):
        reading.options = replace(reading.options, lines=True)
    form = format_of(reading)
    rows = form.rows(reading) if form.rows else _between_rules(_whole_texts(reading), tally, alone)
    yield from _samples(rows, reading, prompts, "" if alone else f"{file.name}:", row_numbers)
    tally.bytes_read = bytes_after


def _whole_texts(reading: Reading) -> Rows:
    """The documents of a text file or a treebank, each as one sample."""
    texts: list[str]
    parses: list[Parse]
    for piece in format_of(reading).documents(reading):
        if not piece.continues:
            line, texts, size, parses = piece.line, [], 0, []
            name = piece.id or reading.file.name.rpartition("/")[2]
        for parse in piece.parses or ():
            parse.span = parse.span and (parse.span[0] + size, parse.span[1] + size)
            parses.append(parse)
        texts.append(piece.text)
        if (size := size + len(piece.text)) > MAX_SAMPLE_CHARACTERS:
            raise reading.error(f"{too_long()} If each line is a sample, pass --lines.", line)
        if not piece.unfinished:
            name = name if line == 1 or piece.id else f"{name}:{line}"
            yield line, Sample("".join(texts).rstrip("\n"), name, parses=parses or None)


def _has_rules(reading: Reading) -> bool:
    if reading.options.lines or format_of(reading).rows:
        return False
    opening = streams.head(reading).decode(reading.options.encoding, "replace")
    return bool(between_rules(opening.lstrip("\ufeff").replace("\r\n", "\n"), alone=True)[1])


def _between_rules(texts: Rows, tally: Tally, alone: bool) -> Rows:
    for line, sample in texts:
        above, pairs = ("", []) if sample.parses else between_rules(sample.text, alone)
        if not pairs:
            yield line, sample
            continue
        if above.strip():
            size = counted(len(above), "character")
            tally.left_out.append(f"Left out {size} above the first sample of {sample.id}.")
        tally.left_out.append(f"Left out the rules between the samples of {sample.id}.")
        for place, (prompt, text) in enumerate(pairs, 1):
            yield line, Sample(text, f"{sample.id}/{place}", prompt)


def _samples(
    rows: Rows, reading: Reading, prompts: PromptFile | None, prefix: str, numbers: Iterator[int]
) -> Iterator[Sample]:
    tally = reading.tally
    drafts = _drafts(rows, reading, prompts, prefix, numbers)
    for sample in finished(drafts, reading.options, tally):
        if not sample.text.strip() and not (sample.token_ids and "token_ids" in tally.text_fields):
            tally.empty += 1
            continue
        tally.samples += 1
        if not tally.opening:
            tally.note_opening(sample.text)
        yield sample


def _drafts(
    rows: Rows, reading: Reading, prompts: PromptFile | None, prefix: str, numbers: Iterator[int]
) -> Iterator[Draft]:
    options, tally = reading.options, reading.tally
    values = ((line, row) for line, log in rows for row in inner_rows(log, options.text_fields))
    named = options.text_fields or options.prompt_field
    documents: set[Hashable] = set()
    source = ""  # the field of the first generation; the rows of a file must agree on it
    for ordinal, ((line, value), row_number) in enumerate(zip(values, numbers, strict=False), 1):
        if (key := _harness_document(value)) in documents:
            tally.repeated += 1
            continue
        if key:
            documents.add(key)
        name = f"{prefix}{ordinal}"
        try:
            given = prompts.prompt_for(value, values, reading.file.name) if prompts else None
            if isinstance(value, BadRow):
                raise value
            if isinstance(value, Sample):
                request = given or request_in(value.prompt, "")
                (draft,) = drafts = _bare_drafts(value.text, request, options)
                draft.sample.parses, name = value.parses, value.id
            elif isinstance(value, dict):
                row = RowFields(value)
                pair = None if given or named else plain_fields(tuple(value))
                if pair and (drafts := plain_drafts(row, *pair, options, tally)):
                    field = pair[0].lower()
                else:
                    refuse_deep(value)
                    exchanges = row_exchanges(row, options)
                    drafts = row_drafts(row, exchanges, given, options, tally)
                    field = exchanges[0].source.lower() if exchanges else ""
                if field != source and field in GENERATION_FIELDS and not options.text_fields:
                    if source:
                        raise ambiguous(source, field)
                    source = field
                name = row.id() or as_id(child(row.get("instance"), "id")) or name
            else:
                drafts = _bare_drafts(value, given, options)
        except Ambiguous as fault:
            raise reading.error(fault, line) from None
        except BadRow as fault:
            reading.reject(fault, line)
            continue
        tally.failed += not drafts
        for place, draft in enumerate(drafts, 1):
            draft.sample.id = name if len(drafts) == 1 else f"{name}/{place}"
            draft.sample.row = row_number
            if drafts[0].sample.prompt != drafts[-1].sample.prompt:  # the turns of one chat
                draft.sample.fields.setdefault("source_document", f"{prefix}{ordinal}")
        yield from drafts


def _bare_drafts(value: Any, given: Request | None, options: ReadOptions) -> list[Draft]:
    refuse_deep(value)
    replies, request = replies_in(value, "the row"), given or Request()
    return [draft for reply in replies for draft in reply_drafts(request, reply, options.turns)]


def _harness_document(row: Any) -> Hashable | None:
    """Equal for the lm-evaluation-harness rows that show one reply under different filters."""
    if not isinstance(row, dict) or "doc_id" not in row or "resps" not in row:
        return None
    # Tasks joined into one file each count from 0, so the document tells them apart.
    return str(row["doc_id"]), hash(str(row.get("doc_hash") or row.get("doc")))
