"""Counts of what was read and what was left out, and the sentences that report them."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from raven.secrets import masked
from raven.wording import counted, opening

_OPENING_CHARACTERS = 80
_LISTED_FIELDS = 30
_OTHERS = "…"  # stands for the fields beyond those that are listed


@dataclass(slots=True)
class Tally:
    files: int = 0
    documents: int = 0
    samples: int = 0
    bytes_read: int = 0  # as stored, so that it ends at the sum of the files' sizes
    bad_rows: int = 0
    empty: int = 0
    failed: int = 0  # rows without a reply: failed requests, chats, log-likelihood tasks
    repeated: int = 0  # lm-evaluation-harness rows that show a reply again, under another filter
    echoed_prompts: int = 0  # taken off the start of generations
    quoted_prompts: int = 0  # left at the start of generations, because most have none
    reasoned: int = 0  # replies whose reasoning was taken as context
    unread: dict[str, int] = field(default_factory=dict)  # characters of prose left out, by field
    text_fields: list[str] = field(default_factory=list)
    prompt_fields: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # sentences about files and titles
    first_bad_row: str = ""  # its file and line
    opening: str = ""  # of the first text

    def note_fields(self, text: str | None = None, prompt: str | None = None) -> None:
        for name, taken in ((text, self.text_fields), (prompt, self.prompt_fields)):
            if name is not None and name not in taken and len(taken) <= _LISTED_FIELDS:
                taken.append(name if len(taken) < _LISTED_FIELDS else _OTHERS)

    def note_unread(self, name: str, characters: int) -> None:
        if name not in self.unread and len(self.unread) >= _LISTED_FIELDS:
            name = _OTHERS
        self.unread[name] = self.unread.get(name, 0) + characters

    def note_opening(self, text: str) -> None:
        start = masked(text.lstrip()[: 8 * _OPENING_CHARACTERS])
        self.opening = opening(start, _OPENING_CHARACTERS)

    def merge(self, other: "Tally") -> None:
        """Add the account of what was read next."""
        for name in (entry.name for entry in fields(self)):
            earlier, added = getattr(self, name), getattr(other, name)
            if isinstance(earlier, dict):
                for path, characters in added.items():
                    self.note_unread(path, characters)
            elif isinstance(earlier, list):
                setattr(self, name, list(dict.fromkeys(earlier + added)))
            else:
                setattr(self, name, earlier + added if isinstance(added, int) else earlier or added)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Tally":
        known = {entry.name for entry in fields(cls)}
        return cls(**{name: value for name, value in stored.items() if name in known})

    def describe(self, records: int | None = None) -> list[str]:
        """Sentences for the user. `records` is the number of rows and files that were indexed."""
        noun = "sample" if self.samples else "document"
        read = f"Read {counted(self.samples or self.documents, noun)}"
        if records and records < self.documents:
            read = f"Read {counted(records, 'record')} ({counted(self.documents, 'text')})"
        if self.files:
            read += f" from {counted(self.files, 'file')}"
        for kind, names in (("text", self.text_fields), ("prompt", self.prompt_fields)):
            if names:
                read += f"; {kind} from {', '.join(map(repr, names))}"
        sentences = [read + "."]
        if self.opening:
            sentences.append(f"The first text opens: {self.opening}")
        return sentences + self.omissions()

    def omissions(self) -> list[str]:
        """A sentence for each kind of thing that was left out or changed."""
        notes = (
            (self.bad_rows, "bad row", "Skipped {}; the first is {first}."),
            (self.empty, "empty text", "Left out {}."),
            (self.failed, "row", "Left out {} with no generation (a failed request, or no reply)."),
            (self.repeated, "row", "Left out {} repeating a doc_id under another filter."),
            (self.echoed_prompts, "generation", "Took the echoed prompt off {}."),
            (
                self.quoted_prompts,
                "generation",
                "The prompt opens {}, but not the others, so it was scored as generated. If your "
                "script put it there, name the field generated_text.",
            ),
            (
                self.reasoned,
                "sample",
                "Took the reasoning of {} as context. To score it instead, pass --reasoning.",
            ),
        )
        sentences = self.left_out + [
            sentence.format(counted(number, noun), first=self.first_bad_row)
            for number, noun, sentence in notes
            if number
        ]
        if self.unread:
            sizes = sorted(self.unread.items(), key=lambda item: -item[1])
            listed = ", ".join(f"{name!r} ({counted(size, 'character')})" for name, size in sizes)
            sentences.append(
                f"Left out the prose in {listed}. To index a field too, name it and the text's "
                "field, each with --text-field."
            )
        return sentences
