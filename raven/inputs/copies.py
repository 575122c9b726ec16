"""Files that repeat another.

Equal content alone makes no copy, because training data has real duplicates, which must keep their
counts. The names must say so too: `a.jsonl` beside `a.jsonl.gz`, `a.parquet` or `a (1).jsonl`.
"""

import filecmp
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile, zip_longest

from raven.errors import RavenError
from raven.inputs import streams
from raven.inputs.fields import is_prose, strings_in
from raven.inputs.formats import FORMATS, name_parts
from raven.inputs.reading import BadRow, Reading, SourceFile
from raven.inputs.remote import is_url

TABLES = ("json", "parquet", "arrow", "csv")  # of two copies, the earlier format is kept

_COPY = "the same content as another file of its name"
_NAMESAKES = 8  # more files of one name are taken for a series, as in 1/a.txt, 2/a.txt, …
_ONE_DOCUMENT_BYTES = 1 << 16  # a smaller text or .json file is taken for one
_COPY_WORD = r"(?:copy|kopie|copie|c[oó]pia|kopia|копия|副本|backups?|bak|old|orig|original)"
# What browsers, file managers and people add to the name of a copy, or of its folder.
_COPY_MARK = re.compile(
    rf"(?:(?<=/)|^)(?:copy of |{_COPY_WORD}/)"
    r"|(?: ?\((?:\d+|[^()/]*\bcopy\b[^()/]*)\)"
    rf"|(?: - |[ _.-]){_COPY_WORD}(?: ?\d+)?| \d)(?=[ ./]|$)",
    re.IGNORECASE,
)


def without_copies(files: list[SourceFile], left_out: list[tuple[str, str]]) -> list[SourceFile]:
    """The files that are no copy of a namesake. The others are added to `left_out`."""
    single = [file for file in files if not file.data_files]
    copies = set(_copies_among(_marked_as_copies(single), _marked_copy))
    converted = _in_other_forms([file for file in single if file not in copies])
    copies.update(_copies_among(converted, _converted_copy))
    left_out += [(file.name, _COPY) for file in files if file in copies]
    return [file for file in files if file not in copies]


def _copies_among(
    groups: Iterable[list[SourceFile]],
    compare: Callable[[SourceFile, SourceFile], SourceFile | None],
) -> Iterator[SourceFile]:
    """Of equal files in a group the first is kept. Of a whole one and its start, the whole."""
    for group in groups:
        kept: list[SourceFile] = []
        for file in group:
            copy = next(filter(None, (compare(rival, file) for rival in kept)), None)
            kept.append(file)
            if copy:
                kept.remove(copy)
                yield copy


def _marked_as_copies(files: list[SourceFile]) -> Iterator[list[SourceFile]]:
    """Groups of a file such as `a.jsonl`, and then the likes of `a (1).jsonl` and `old/a.jsonl`."""
    folders = [name.split("/") for name in {file.name.rpartition("/")[0] for file in files}]
    shared = takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
    above = len("/".join(names[0] for names in shared))  # a mark that all have tells nothing
    marked: dict[str, list[SourceFile]] = defaultdict(list)
    for file in files:
        name, marks = _COPY_MARK.subn("", file.name[above:])
        if marks and file.format != "code":
            marked[name_parts(name)[0]].append(file)
    for file in files if marked else ():
        group = marked.get(name_parts(file.name[above:])[0], [])
        if 0 < len(group) <= _NAMESAKES and file not in group:
            yield [file, *group]


def _in_other_forms(files: list[SourceFile]) -> Iterator[list[SourceFile]]:
    """Groups of files whose names differ only in their suffixes and folders."""
    if len({(file.format, file.compression) for file in files}) < 2:
        return
    by_stem: dict[str, list[SourceFile]] = defaultdict(list)
    for file in sorted(files, key=_preference):
        by_stem[name_parts(file.name.rpartition("/")[2])[0]].append(file)
    for namesakes in by_stem.values():
        groups: dict[str, list[SourceFile]] = defaultdict(list)
        for file in namesakes:
            groups[file.name.rpartition("/")[0] if len(namesakes) > _NAMESAKES else ""].append(file)
        yield from groups.values()


def _marked_copy(one: SourceFile, other: SourceFile) -> SourceFile | None:
    if _is_one_document(one) and one.size != other.size and not is_converted(one, other):
        return None  # a draft and its sequel are two documents
    return copy_of_two(one, other)


def _converted_copy(one: SourceFile, other: SourceFile) -> SourceFile | None:
    return copy_of_two(one, other) if is_converted(one, other) else None


def identical_files(files: list[SourceFile]) -> Iterator[tuple[SourceFile, SourceFile]]:
    """Pairs of local files with the same bytes, apart from small ones of a single document."""
    by_size: dict[int, list[SourceFile]] = defaultdict(list)
    for file in files:
        if file.size and not _is_one_document(file):
            by_size[file.size].append(file)
    for alike in by_size.values():
        by_opening: dict[int, SourceFile] = {}
        for file in alike if len(alike) > 1 else ():
            if not is_url(file.path) and not file.data_files:
                first = by_opening.setdefault(hash(streams.head(Reading.of(file))), file)
                if first is not file and filecmp.cmp(first.path, file.path, shallow=False):
                    yield first, file


def _is_one_document(file: SourceFile) -> bool:
    has_rows = file.format in TABLES and name_parts(file.name)[1] != ".json"
    return file.format == "code" or (file.size < _ONE_DOCUMENT_BYTES and not has_rows)


def is_converted(one: SourceFile, other: SourceFile) -> bool:
    """Whether the two would differ in their bytes even if they held the same text."""
    return one.compression != other.compression or _are_two_kinds_of_table(one, other)


def copy_of_two(one: SourceFile, other: SourceFile) -> SourceFile | None:
    """The file whose unpacked content opens the other's, if any. If they are equal, `other`."""
    if _are_two_kinds_of_table(one, other):
        return other if _have_the_same_prose(one, other) else None
    with (
        streams.open_bytes(Reading.of(one)) as first,
        streams.open_bytes(Reading.of(other)) as second,
    ):
        while (left := first.read(1 << 16)) == (right := second.read(1 << 16)) and left:
            pass
    if left.startswith(right):
        return other
    return one if right.startswith(left) else None


def _are_two_kinds_of_table(one: SourceFile, other: SourceFile) -> bool:
    return one.format != other.format and one.format in TABLES and other.format in TABLES


def _preference(file: SourceFile) -> tuple[str, int]:
    return file.compression, TABLES.index(file.format) if file.format in TABLES else 0


def _have_the_same_prose(one: SourceFile, other: SourceFile) -> bool:
    any_prose = False
    try:
        for left, right in zip_longest(_prose(one), _prose(other)):
            if left != right:
                return False
            any_prose = any_prose or bool(left)
    except (RavenError, BadRow):  # reading it for the index will say what is wrong
        return False
    return any_prose


def _prose(file: SourceFile) -> Iterator[list[str]]:
    """Each row's prose. Formats differ in how they keep numbers, dates and nulls."""
    read_rows = FORMATS[file.format].rows
    for _, row in read_rows(Reading.of(file)) if read_rows else ():
        if isinstance(row, BadRow):
            raise row
        yield sorted(text for _, text in strings_in(row) if is_prose(text))
