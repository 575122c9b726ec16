"""Finding the files that paths, folders, globs and URLs stand for."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from raven.errors import RavenError
from raven.inputs import locations, streams
from raven.inputs.copies import identical_files, without_copies
from raven.inputs.exclusions import exclusions, is_raven_output, is_training
from raven.inputs.formats import UNTOLD, format_name, format_of, name_parts
from raven.inputs.locations import Entry
from raven.inputs.options import ReadOptions
from raven.inputs.reading import Reading
from raven.inputs.reading import SourceFile as SourceFile
from raven.inputs.remote import is_url, shown
from raven.wording import counted

_NAMES_SHOWN = 5
_SPLIT_PART = re.compile(r"(.*)-(\d{5})-of-\d{5}[^/]*")
_PIECE = re.compile(r"(.*)-(\d+)-of-(\d+)")  # Pythia's pieces of one token file
_UNKNOWN = "not a suffix that raven knows; name such files to read them as text"
_SCRIPT = "source code beside data; name such files to read them"
_FIXTURE = "neither text nor rows of text, in a folder of source code"
_FIXTURE_BYTES = 1 << 20  # a larger data file is never passed over as a fixture
_FEW_SCRIPTS = 9  # more make any folder one of source code
_TEXTS_PER_SCRIPT = 4  # fewer may be a script's documentation
_UNREADABLE = {
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z", ".rar"), "Unpack it, and name the folder"),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "Save it as CSV"),
    **dict.fromkeys((".pdf", ".docx", ".doc", ".odt", ".rtf", ".epub"), "Save it as plain text"),
    **dict.fromkeys((".pkl", ".pickle", ".pt", ".npz", ".h5"), "Save its rows as JSON Lines"),
}


@dataclass
class Found:
    files: list[SourceFile] = field(default_factory=list)
    left_out: list[tuple[str, str]] = field(default_factory=list)  # name and reason

    def describe(self) -> list[str]:
        """A sentence for each reason that something was left out, and one on identical files."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left_out:
            by_reason.setdefault(reason, []).append(name)
        sentences = [f"Left out {first_few(names)} ({why})." for why, names in by_reason.items()]
        if pairs := [f"{file.name} = {first.name}" for first, file in identical_files(self.files)]:
            sentences.append(
                f"Some files are identical, and each is counted: {first_few(pairs)}. "
                "If one is only a spare copy, move it away."
            )
        return sentences


def first_few(names: Sequence[str]) -> str:
    listed, more = ", ".join(names[:_NAMES_SHOWN]), len(names) - _NAMES_SHOWN
    return f"{listed} and {counted(more, 'other')}" if more > 0 else listed


def find_files(paths: Sequence[str | Path], corpus: bool = True) -> Found:
    """The files that paths, folders, globs and URLs stand for, each once."""
    walk = _Walk(corpus)
    for path in (os.fspath(path) for path in paths):
        left_out = len(walk.left_out)
        files = without_copies(list(walk.named(path)), walk.left_out)
        if not files:
            reasons = " ".join(Found([], walk.left_out[left_out:]).describe())
            raise RavenError(f"{shown(path)} holds no file to read. {reasons}".strip())
        for file in files:
            walk.files.setdefault(file.path, file)
    read = {file.name for file in walk.files.values()}
    unread = [item for item in dict.fromkeys(walk.left_out) if item[0] not in read]
    return Found(linked(list(walk.files.values())), unread)


def linked(files: list[SourceFile]) -> list[SourceFile]:
    """Mark consecutive parts of a split, such as train-00000-of-00002 and train-00001-of-00002."""
    parts = [_SPLIT_PART.fullmatch(file.name) for file in files]
    joins = [
        bool(one and other and (one[1], int(one[2]) + 1) == (other[1], int(other[2])))
        for one, other in pairwise([None, *parts, None])
    ]
    return [
        replace(file, follows=before, is_followed=after) if part else file
        for file, part, (before, after) in zip(files, parts, pairwise(joins), strict=True)
    ]


class _Walk:
    def __init__(self, corpus: bool) -> None:
        self.corpus = corpus
        self.files: dict[str, SourceFile] = {}
        self.left_out: list[tuple[str, str]] = []
        self._token_sets: dict[str, dict[str, SourceFile]] = {}  # by local folder

    def named(self, path: str) -> Iterator[SourceFile]:
        entries = locations.look_up(path) or locations.look_up(path + ".idx")  # Megatron's prefix
        if not entries:
            raise RavenError(f"{shown(path)}: no such file or folder. Check the path.")
        for entry in entries:
            if entry.kind == "folder":
                yield from self._data_or_code(list(self._folder(entry, ())))
                continue
            suffix = name_parts(entry.base)[1]
            if suffix in _UNREADABLE:
                raise RavenError(
                    f"{entry.name}: raven does not read {suffix} files. {_UNREADABLE[suffix]}."
                )
            if len(entries) > 1 and entry.base.endswith((".ds.metadata", ".ds.loss")):
                continue
            sets = self._sets_beside(entry) if suffix in (".bin", ".idx", ".ds", ".index") else {}
            yield sets.get(entry.base) or _source(entry, format_name(suffix) or UNTOLD)

    def _sets_beside(self, entry: Entry) -> dict[str, SourceFile]:
        if not is_url(entry.path):
            folder = entry.name.rpartition("/")[0]
            if folder not in self._token_sets:
                self._token_sets[folder] = _token_sets(locations.siblings(entry.name))
            return self._token_sets[folder]
        # Many servers list no folders, so the other files of the set are asked for by name.
        stem, suffix, compression = name_parts(entry.base)
        stem = entry.base[: len(stem)]
        names = [stem + ".idx" + compression, stem + ".bin" + compression]
        if suffix in (".ds", ".index"):
            names = [stem + ".ds.index" if suffix == ".ds" else stem]
        elif (piece := _PIECE.fullmatch(stem)) and locations.beside(entry, [piece[1] + ".idx"]):
            numbers = (f"{k:0{len(piece[2])}}" for k in range(int(piece[3]) + 1))
            names = [piece[1] + ".idx", *(f"{piece[1]}-{k}-of-{piece[3]}.bin" for k in numbers)]
        others = locations.beside(entry, [name for name in names if name != entry.base])
        if suffix == ".idx" and not others:
            return _token_sets(locations.siblings(entry.path) or [entry])
        return _token_sets(sorted([entry, *others]))

    def _folder(self, folder: Entry, above: tuple[str, ...]) -> Iterator[SourceFile]:
        """The files under a folder. One of an unknown suffix has no format yet."""
        entries = locations.children(folder)
        if is_raven_output({entry.base for entry in entries}):
            self.left_out.append((folder.name, "raven's own output"))
            return
        reasons = exclusions(entries, self.corpus)
        sets = _token_sets([entry for entry in entries if entry.base not in reasons])
        above = (*above, folder.path)
        for entry in entries:
            form = format_name(name_parts(entry.base)[1])
            if reason := reasons.get(entry.base):
                self.left_out.append((entry.name, reason))
            elif entry.kind == "folder":
                if entry.path not in above:  # a link may lead back up
                    yield from self._folder(entry, above)
            elif entry.kind == "stream" or (entry.kind != "file" and form in (None, "code")):
                self.left_out.append((entry.name, "not a regular file"))
            else:
                yield sets.get(entry.base) or _source(entry, form or "")

    def _data_or_code(self, files: list[SourceFile]) -> Iterator[SourceFile]:
        """A dataset's files without its scripts, or all the text in a folder of source code."""
        code = sum(file.format == "code" for file in files)
        texts = sum(file.format in ("text", UNTOLD) for file in files)
        data = sum(map(self._is_data, files)) + texts // _TEXTS_PER_SCRIPT if code else 0
        is_source_tree = code > min(data, _FEW_SCRIPTS)
        for file in files:
            if not is_source_tree:
                reason = {"code": _SCRIPT, "": _UNKNOWN}.get(file.format)
            elif file.format == "code":
                reason = None
            else:
                file = replace(file, format=file.format or "code")
                is_dataset = self._is_data(file) and (
                    file.size > _FIXTURE_BYTES or is_training(file.name.rpartition("/")[2])
                )
                reason = None if is_dataset or _holds_text(file) else _FIXTURE
            if reason:
                self.left_out.append((file.name, reason))
            else:
                yield file

    def _is_data(self, file: SourceFile) -> bool:
        """Whether it suggests that its folder is a dataset. A text file seldom does."""
        if file.format in ("text", UNTOLD):
            return not self.corpus or is_training(file.name.rpartition("/")[2])
        return file.format not in ("", "code")


def _holds_text(file: SourceFile) -> bool:
    # A text file in another encoding is kept, for --encoding to read.
    options = ReadOptions(encoding="latin-1" if file.format == "text" else "utf-8")
    reading = Reading.of(file, options)
    try:
        if file.format in ("code", UNTOLD) and b"\0" in streams.head(reading):
            return False
        next(format_of(reading).documents(reading), None)
    except RavenError:
        return False
    return True


def _source(entry: Entry, form: str) -> SourceFile:
    if entry.kind == "broken link":
        raise RavenError(f"{entry.name} links to a file that is not there. Fetch it, or remove it.")
    if entry.kind == "stream":
        raise RavenError(f"{entry.name} can be read only once. Save it to a file, and name that.")
    return SourceFile(
        entry.path, entry.name, entry.size, entry.stamp, form, name_parts(entry.base)[2]
    )


def _token_sets(entries: Sequence[Entry]) -> dict[str, SourceFile]:
    """A source for each .idx or .ds.index file with its token files, under all their names."""
    sets: dict[str, SourceFile] = {}
    indexes = [entry for entry in entries if re.search(r"\.idx|\.ds\.index", entry.base.lower())]
    data: dict[str, list[Entry]] = {}
    for entry in entries if indexes else ():
        stem, suffix, _ = name_parts(entry.base)
        if suffix in (".bin", ".ds"):
            data.setdefault(stem + suffix, []).append(entry)
            if piece := _PIECE.fullmatch(stem):
                data.setdefault(piece[1] + "/pieces", []).append(entry)
    for index in indexes:
        stem, suffix, compression = name_parts(index.base)
        if suffix not in (".idx", ".index"):
            continue
        wanted = stem + ".bin" if suffix == ".idx" else stem
        pieces = data.get(stem + "/pieces", [])
        if not (parts := data.get(wanted, [])[:1] or pieces):
            raise RavenError(
                f"{index.name} has no .{wanted.rpartition('.')[2]} file beside it. "
                "Put the two together, or name that file."
            )
        source = SourceFile(
            index.path,
            parts[0].name if len(parts) == 1 else index.name,
            sum(entry.size for entry in parts),
            "+".join(entry.stamp for entry in [index, *parts]),
            "megatron" if suffix == ".idx" else "datatrove",
            compression,
            tuple((entry.path, entry.size, name_parts(entry.base)[2]) for entry in parts),
        )
        sets |= {entry.base: source for entry in [index, *data.get(wanted, []), *pieces]}
    return sets
