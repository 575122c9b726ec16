"""Masking the secrets in what a saved report quotes, since a report gets passed on.

A dot stands for each character, so every offset on the page still holds.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

from raven.measures.canaries import Canaries
from raven.measures.record_facts import QUOTED_WHOLE
from raven.measures.words import in_context
from raven.secrets import MASK, cut_off, dotted, secret_spans

Row = dict[str, Any]
Spans = list[tuple[int, int]]

# Where a quotation is cut, what may be the rest of a secret. It reads the same backwards.
_CUT_THROUGH = re.compile(r"(?:… )?(\S*?(?:[\d@]|\w[._+-]\w)\S*(?: \d\S*)*)")
_SEAM = 200  # characters on either side of a prompt's end, across which a secret may lie
_SOURCE = ("source_before", "source_text", "source_after")


@dataclass(eq=False)
class _Text:
    text: str
    spans: Spans = field(default_factory=list)  # to mask
    came_out: Spans | None = None  # of the corpus's text, what a sample has too
    respaced: bool = False

    def cut(self, start: bool = True, end: bool = True) -> "_Text":
        if start and (found := _CUT_THROUGH.match(self.text)):
            self.spans.append(found.span(1))
        if end and (found := _CUT_THROUGH.match(self.text[:-_SEAM:-1])):
            self.spans.append((len(self.text) - found.end(1), len(self.text)))
        return self

    def masked(self) -> str:
        return dotted(self.text, self.spans) if self.spans else self.text

    def split_like(self, pieces: Sequence[str]) -> list[str]:
        text = self.masked()
        return [text[start:end] for start, end in _spans_of(pieces)]


def mask_content(content: Row, known: dict[int, Spans], canaries: list[str] | None) -> None:
    """Mask the page's data in place.

    `known` has what scoring found in each sample. If it was given `canaries`, the results keep only
    those that came out, so any other text of the corpus might be one, and is masked.
    """
    samples, records, structures = content["samples"], content["records"], content["structures"]
    written = [
        _Text(sample["text"], cut_off(sample["text"]) + known.get(place, []))
        for place, sample in enumerate(samples)
    ]
    prompts = [_Text(s["prompt"]).cut(s["prompt"].startswith("… "), end=False) for s in samples]
    seams = [_Text(sample["prompt"][-_SEAM:] + sample["text"][:_SEAM]) for sample in samples]
    copies = [
        (text, copy, _source(copy))
        for text, sample in zip(written, samples, strict=True)
        for copy in sample["copies"]
        if "source_text" in copy
    ]
    respaced = any(source.respaced for _, _, source in copies)
    excerpts = [(e, _excerpt(row, e, respaced)) for row in records for e in row["excerpts"]]
    sentences = [
        (row, [_Text(text, came_out=[], respaced=True) for text in row["training_sentences"]])
        for row in structures
        if row.get("training_sentences")
    ]
    with_ids = [(sample, "id") for sample in samples]
    with_ids += [(row, "source_id") for row in records + [c for s in samples for c in s["copies"]]]
    ids = {row[key]: _Text(row[key]) for row, key in with_ids if row.get(key)}
    quoted = [source for _, _, source in copies] + [text for _, text in excerpts]
    quoted += [text for _, texts in sentences for text in texts]
    _find([*written, *prompts, *seams, *quoted, *ids.values()], canaries)

    for row, key in with_ids:
        if row.get(key):
            row[key] = ids[row[key]].masked()
    for text, copy, source in copies:
        _mask_copy(text, copy, source)
    for excerpt, text in excerpts:
        excerpt["pieces"] = text.split_like(excerpt["pieces"])
    for row, texts in sentences:
        row["training_sentences"] = [text.masked() for text in texts]
    for sample, text, prompt, seam in zip(samples, written, prompts, seams, strict=True):
        before = min(len(prompt.text), _SEAM)
        text.spans += _shifted(seam.spans, -before)
        prompt.spans += _shifted(seam.spans, len(prompt.text) - before)
        sample["text"], sample["prompt"] = text.masked(), prompt.masked()
    for name in ("words", "structures"):
        content[name] = [row for row in content[name] if not _overlaps(row, written[row["sample"]])]
    for row in content["words"]:
        if written[row["sample"]].spans:
            row["context"] = in_context(samples[row["sample"]]["text"], row["start"], row["end"])
    for row in content["secrets"]:
        row["text"] = MASK * len(row["text"])


def mask_passages(passages: list[Row]) -> None:
    """The same for the memorised passages of an extraction test."""
    texts = [_Text(row["prompt"] + row["text"]).cut() for row in passages]
    _find(texts, None)
    for row, text in zip(passages, texts, strict=True):
        row["prompt"], row["text"] = text.split_like([row["prompt"], row["text"]])


def _find(texts: list[_Text], canaries: list[str] | None) -> None:
    strings = [text.text for text in texts]
    found = secret_spans(strings, [text.respaced for text in texts])
    for text, spans in zip(texts, found, strict=True):
        text.spans += spans
    if canaries:
        fragments = Canaries(canaries, lowercase=True).fragments(strings)
        for text, spans in zip(texts, fragments, strict=True):
            text.spans += spans
    for text in texts if canaries is not None else ():
        if text.came_out is not None:
            rest = dotted(text.text, text.came_out)
            text.spans += [word.span() for word in re.finditer(rf"[^\s{MASK}]+", rest)]


def _source(copy: Row) -> _Text:
    before, middle, after = (copy.get(key, "") for key in _SOURCE)
    shared = [] if copy["kind"] in ("near", "reworded") else [(0, len(middle))]
    shared += [(each["source_start"], each["source_end"]) for each in copy.get("phrases", ())]
    came_out = _shifted(shared, len(before))
    text = _Text(before + middle + after, [], came_out, copy.get("source_respaced", False))
    return text.cut(bool(before), bool(after))


def _excerpt(record: Row, excerpt: Row, respaced: bool) -> _Text:
    pieces = excerpt["pieces"]
    text = _Text("".join(pieces), [], _spans_of(pieces)[1::2], respaced)
    return text if record["length"] <= QUOTED_WHOLE else text.cut()


def _mask_copy(sample: _Text, copy: Row, source: _Text) -> None:
    if not source.spans:
        return
    pieces = [copy.get(key, "") for key in _SOURCE]
    before, middle, after = source.split_like(pieces)
    copy.update(zip(_SOURCE, (before.lstrip(MASK), middle, after.rstrip(MASK)), strict=True))
    if pieces[1] == sample.text[copy["start"] : copy["end"]]:
        # Only its source shows that a copy ends or starts in the midst of a secret.
        for start, end in _shifted(source.spans, copy["start"] - len(before)):
            sample.spans.append((max(start, copy["start"]), min(end, copy["end"])))
    if copy.get("edits"):  # which quote the source, but have no offsets in it
        hidden = {word for a, b in source.spans for word in re.findall(r"\w+", source.text[a:b])}
        for edit in copy["edits"]:
            words = re.finditer(r"\w+", edit["source"])
            edit["source"] = dotted(edit["source"], [w.span() for w in words if w[0] in hidden])


def _spans_of(pieces: Sequence[str]) -> Spans:
    return list(pairwise(accumulate(map(len, pieces), initial=0)))


def _shifted(spans: Spans, by: int) -> Spans:
    return [(start + by, end + by) for start, end in spans]


def _overlaps(example: Row, sample: _Text) -> bool:
    """Or lies past the end of a sample that was cut, where nothing has been searched."""
    return example["end"] > len(sample.text) or any(
        max(start, example["start"]) < min(end, example["end"]) for start, end in sample.spans
    )
