"""The data that the page's script reads: compressed, and within the page's size."""

import base64
import gzip
import re
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from raven.report.choosing import TOKENS, Chosen, choose
from raven.report.leaks import known_secrets, leaked_records, leaked_secrets
from raven.report.masking import mask_content
from raven.results.folder import Results
from raven.results.selection import Selection, Series
from raven.syntax.settings import GENERALISATIONS, KINDS
from raven.tables.answer import strongest_copies

# A sample's own fields stay out: they may hold names or addresses, and a report gets passed on.
_SAMPLE_COLUMNS = ["sample", "id", "prompt", "text", "longest_match", "copied_share", "perplexity"]
_TOKEN_COLUMNS = ["token_start", "token_end", "training_match", "context_match"]
_PROMPT = 6000  # characters, from its end
# Rows for each 1,000 tokens of room.
_MATCHES, _WORDS, _STRUCTURES = 30, 8, 4
_TOKENS_A_RECORD = 1000  # of room
_TRAINING_SENTENCES = 2  # beside an example of generalisation


@dataclass
class Payload:
    chosen: list[Chosen]
    records: str  # gzipped JSON in base 64
    tokens: str  # the same of int32 rows: gap before, characters, training match, context match
    filled: set[str]  # the keys of `records` that hold something, such as "secrets"


@dataclass
class _Content:
    chosen: list[Chosen]
    samples: list[dict[str, Any]] = field(default_factory=list)
    words: list[dict[str, Any]] = field(default_factory=list)
    structures: list[dict[str, Any]] = field(default_factory=list)
    tokens: list[np.ndarray] = field(default_factory=list)
    places: dict[tuple[Series, int], int] = field(default_factory=dict)  # by row of the results


def payload(
    selection: Selection,
    most_bytes: int,
    show_secrets: bool = False,
    meanwhile: Callable[[], int] = lambda: 0,
) -> Payload:
    """Text that compresses badly, or has long tokens, gets less room until it fits.

    Searching and compressing release the GIL, so `meanwhile` runs beside them. It returns how many
    of the bytes it has taken.
    """
    room, scored = TOKENS, sum(series.group["tokens"] for series in selection.series)
    with ThreadPoolExecutor(1) as thread:
        draft = thread.submit(_packed, selection, _content(selection, room), room, show_secrets)
        most_bytes = max(most_bytes - meanwhile(), most_bytes // 10)
    made = draft.result()
    while (size := len(made.records) + len(made.tokens)) > most_bytes and room >= 1000:
        room = int(min(room, scored) * 0.9 * most_bytes / size)
        made = _packed(selection, _content(selection, room), room, show_secrets)
    return made


def _content(selection: Selection, room: int) -> _Content:
    content = _Content(choose(selection, room))
    for results in selection.results:
        _add(content, results, room)
    return content


def _packed(selection: Selection, content: _Content, room: int, show_secrets: bool) -> Payload:
    tokens = _pack(b"".join(rows.astype("<i4").tobytes() for rows in content.tokens))
    records: dict[str, Any] = {
        "unit": selection.unit,
        "groups": [
            {
                "name": series.label,
                "baseline": series.group["baseline"],
                "exact": series.results.summary["settings"]["exact"],
                "words": series.group["novel_words"] is not None,
                "tokenizer": series.results.signature["tokenizer"],
                "lowercase": series.results.signature["case"] == "lower",
            }
            for series in selection.series
        ],
        "kinds": KINDS,
        "generalisations": GENERALISATIONS,
        "samples": content.samples,
        "words": content.words,
        "structures": content.structures,
        "records": leaked_records(selection, content.places)[: max(room // _TOKENS_A_RECORD, 1)],
        "secrets": leaked_secrets(selection, content.places),
        "strongest_copy": _strongest_copy(selection, content),
    }
    if not show_secrets:
        mask_content(records, *known_secrets(selection, content.places))
    for sample in content.samples:
        for copy in sample["copies"]:  # the page draws these from the sample's own text
            is_same = copy.get("source_text") == sample["text"][copy["start"] : copy["end"]]
            if copy["kind"] == "near" or (is_same and copy["kind"] != "reworded"):
                copy.pop("source_text", None)
    filled = {name for name, value in records.items() if value}
    return Payload(content.chosen, _pack(orjson.dumps(records)), tokens, filled)


def _strongest_copy(selection: Selection, content: _Content) -> dict[str, int] | None:
    """The copy that the findings name, with its sample's place on the page."""
    for series, match in strongest_copies(selection)[:1]:
        if (place := content.places.get((series, match["sample"]))) is not None:
            return {"sample": place, "start": match["start"], "end": match["end"]}
    return None


def _add(content: _Content, results: Results, room: int) -> None:
    """Add the chosen samples of one results folder, with their copies, words and structures."""
    chosen = content.chosen
    group_of = {
        row: number
        for number, group in enumerate(chosen)
        if group.series.results is results
        for row in group.rows.tolist()
    }
    rows = np.array(sorted(group_of), np.int64)
    place = {row: len(content.samples) + k for k, row in enumerate(rows.tolist())}
    thousands = room / 1000 * len(rows) / max(1, sum(len(group.rows) for group in chosen))

    copies = _copies(results, rows, int(_MATCHES * thousands))
    table = results.read("samples", _SAMPLE_COLUMNS + _TOKEN_COLUMNS, rows)
    lists = [table[name].combine_chunks() for name in _TOKEN_COLUMNS]
    flat = np.stack([column.flatten().to_numpy() for column in lists], axis=1)
    each = np.split(flat, lists[0].offsets.to_numpy()[1:])
    for row, tokens in zip(table.select(_SAMPLE_COLUMNS).to_pylist(), each, strict=False):
        group = group_of[row["sample"]]
        content.places[chosen[group].series, row["sample"]] = len(content.samples)
        shown = tokens[: chosen[group].room]
        visible = [copy for copy in copies[row["sample"]] if copy["first_token"] < len(shown)]
        for copy in visible:
            if "source_before" in copy and "source_respaced" not in copy:
                _space_quotation(copy, row["text"], results.summary["settings"]["unit"])
        content.samples.append(
            _sample(row, tokens, len(shown)) | {"group": group, "copies": visible}
        )
        # Gaps and sizes are small numbers, which compress far better than offsets.
        starts, ends = shown[:, 0], shown[:, 1]
        gaps = starts - np.append(0, ends)[:-1]
        content.tokens.append(np.column_stack([gaps, ends - starts, shown[:, 2:]]))

    def examples(name: str, strata: list[str], rate: int) -> list[dict[str, Any]]:
        """Seeded picks, each of which names its sample by its place on the page."""
        if not results.has(name):
            return []
        found = results.read(name, samples=rows)
        found = found.take(np.random.default_rng(0).permutation(len(found)))
        found = _fairly(found, strata, int(rate * thousands)).drop_columns(["group", "id"])
        return [row | {"sample": place[row["sample"]]} for row in found.to_pylist()]

    content.words += examples("words", ["group", "category"], _WORDS)
    for row in examples("structures", ["group", "kind", "generalisation"], _STRUCTURES):
        if sentences := row.get("training_sentences"):
            more = len(sentences) - _TRAINING_SENTENCES
            row["training_sentences"] = sentences[:_TRAINING_SENTENCES]
            row["training_sentences"] += [f"and {more} more"] if more > 0 else []
        content.structures.append(row)


def _sample(row: dict[str, Any], tokens: np.ndarray, shown: int) -> dict[str, Any]:
    """`tokens` has the `_TOKEN_COLUMNS`, and the first `shown` of them go on the page."""
    prompt = row["prompt"] or ""
    return {
        "id": row["id"],
        "prompt": prompt if len(prompt) <= _PROMPT else "… " + prompt[-_PROMPT:],
        "text": row["text"] if shown == len(tokens) else row["text"][: tokens[shown - 1, 1]],
        "length": len(tokens),
        "shown": shown,
        "longest": row["longest_match"],
        "repeat": int(tokens[:, 3].max(initial=0)),
        "copied": row["copied_share"],
        "perplexity": row["perplexity"],
    }


def _copies(results: Results, rows: np.ndarray, most: int) -> dict[int, list[dict[str, Any]]]:
    """Each sample's passages, and its share of the `most` longest matches."""
    matches = results.read("matches", samples=rows).sort_by([("length", "descending")])
    matches = _fairly(matches, ["sample"], most)
    matches = matches.append_column("kind", pa.repeat("match", len(matches)))
    copies = defaultdict(list)
    for table in (results.read("passages", samples=rows), matches):
        for copy in table.drop_columns(["group", "id", "text"]).to_pylist():
            copies[copy.pop("sample")].append({k: v for k, v in copy.items() if v is not None})
    return copies


def _space_quotation(copy: dict[str, Any], text: str, unit: str) -> None:
    """Format 1 kept a source and the text on either side without the spaces between."""
    before, after = copy["source_before"], copy.get("source_after", "")
    if unit != "words":
        has_gap = text[: copy["start"]][-1:].isspace()
    else:
        has_gap = not before.endswith(tuple("([{“"))
        if after and not re.match(r"[.,;:!?)\]}”]|'[a-z]", after):
            copy["source_after"] = " " + after
    copy["source_before"] += " " if before and has_gap else ""
    copy["source_respaced"] = True


def _fairly(table: pa.Table, strata: list[str], most: int) -> pa.Table:
    """At most `most` rows: the first of each stratum, then the second of each, and so on."""
    numbered = table.select(strata).append_column("row", pa.array(np.arange(len(table))))
    lists = numbered.group_by(strata, use_threads=False).aggregate([("row", "list")])["row_list"]
    members = lists.combine_chunks()
    rows = members.flatten().to_numpy()
    rank = np.arange(len(rows)) - members.offsets.to_numpy()[pc.list_parent_indices(members)]
    return table.take(rows[np.argsort(rank, kind="stable")[:most]])


def _pack(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, compresslevel=4, mtime=0)).decode()
