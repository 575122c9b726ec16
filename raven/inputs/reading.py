"""A file to read, a part of one, and the state of reading it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from raven.errors import RavenError
from raven.inputs.options import MAX_ROW_BYTES, ReadOptions
from raven.inputs.tally import Tally

if TYPE_CHECKING:
    import numpy as np

# Each row's line or number, and its value. A row that cannot be read has a `BadRow` for a value.
Rows = Iterator[tuple[int, Any]]


@dataclass(frozen=True, slots=True)
class SourceFile:
    path: str  # resolved, or a URL
    name: str  # as the user would write it
    size: int
    stamp: str  # changes whenever the content may have
    format: str
    compression: str = ""  # its suffix
    # Where `path` is the index of token files, the path, size and compression of each of those.
    data_files: tuple[tuple[str, int, str], ...] = ()
    # Whether the files before and after it are the neighbouring parts of one split on the hub.
    follows: bool = False
    is_followed: bool = False

    @property
    def token_file(self) -> bool:
        return self.format in ("tokens", "megatron", "datatrove")

    @property
    def treebank(self) -> bool:
        return self.format in ("conllu", "trees")

    @property
    def compressed(self) -> bool:
        return bool(self.compression) or any(suffix for _, _, suffix in self.data_files)


@dataclass(frozen=True, slots=True)
class Part:
    """A stretch of a file that one worker reads. The unit of `start` and `stop` is its format's."""

    file: SourceFile
    size: int  # bytes
    start: int = 0
    stop: int | None = None  # None at the end of the file
    line: int = 1  # the line or row at `start`
    continues: bool = False  # it opens inside the previous part's last document

    @property
    def whole(self) -> bool:
        return self.start == 0 and self.stop is None


class TokenCodec(Protocol):
    """What reading a token file needs to know about the tokenizer that wrote it."""

    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int:
        """Every id is below it."""

    @property
    def end_ids(self) -> Sequence[int]:
        """The end-of-text and padding markers."""

    @property
    def as_text(self) -> bool:
        """Whether documents carry the decoded text, and not the ids."""

    @property
    def refusal(self) -> str:
        """Why the tokenizer's settings cannot be applied to ids, if they cannot."""

    def decode(self, documents: Sequence["np.ndarray"]) -> list[str]: ...

    def unstable(self, documents: Sequence["np.ndarray"]) -> int:
        """How many of the ids are lost when their text is encoded again."""


class BadRow(Exception):
    """A fault that spoils one row only. The message says what it is, and how to mend it."""


def oversized_row() -> BadRow:
    return BadRow(
        f"this row is over the limit of {MAX_ROW_BYTES >> 20} MiB. Split it into several."
    )


@dataclass(slots=True)
class Reading:
    part: Part
    options: ReadOptions
    tally: Tally = field(default_factory=Tally)
    codec: TokenCodec | None = None
    parses: bool = True  # False spares the treebank readers the annotation
    # Given a table's column names, the ones worth loading. By default all are.
    columns: Callable[[Sequence[str]], Collection[str]] | None = None
    unit: str = "line"  # what the reader's numbers count
    reached: int = 0  # the last line or row that was read

    @classmethod
    def of(cls, file: SourceFile, options: ReadOptions | None = None, **state: Any) -> "Reading":
        """The reading of a whole file."""
        return cls(Part(file, file.size), options or ReadOptions(), **state)

    @property
    def file(self) -> SourceFile:
        return self.part.file

    def error(self, problem: object, number: int | None = None) -> RavenError:
        place = self.file.name if number is None else self._place(number)
        return RavenError(f"{place}: {problem}")

    def damaged(self, what: str, cause: object, number: int | None = None) -> RavenError:
        return self.error(
            f"the {what} is truncated or damaged at or after this point ({str(cause).strip()}). "
            "Download or write it again.",
            number or self.reached + 1,
        )

    def reject(self, fault: BadRow, number: int) -> None:
        """Stop at a bad row or, with --skip-bad-rows, count it."""
        if not self.options.skip_bad_rows:
            raise self.error(f"{fault} To go on past such rows, pass --skip-bad-rows.", number)
        self.tally.bad_rows += 1
        self.tally.first_bad_row = self.tally.first_bad_row or self._place(number)

    def _place(self, number: int) -> str:
        return f"{self.file.name}, {self.unit} {number}"


def parts_at(file: SourceFile, cuts: Sequence[tuple[int, int, int]]) -> list[Part]:
    """Parts between cuts, each given as (start, line, bytes before it)."""
    starts = [(0, 1, 0), *cuts]
    stops = [*((start, before) for start, _, before in cuts), (None, file.size)]
    return [
        Part(file, after - before, start, stop, line)
        for (start, line, before), (stop, after) in zip(starts, stops, strict=True)
    ]
