"""What an index was built from: one *addition* for the first build and one for each append."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from raven.errors import RavenError
from raven.index.build.folder import short_hash
from raven.index.build.task import TaskRecord
from raven.index.checksums import first_fault
from raven.index.manifest import Manifest, damaged
from raven.inputs import streams
from raven.inputs.copies import TABLES, copy_of_two, is_converted
from raven.inputs.files import SourceFile, find_files, linked
from raven.inputs.formats import name_parts
from raven.inputs.locations import UNVERSIONED, local_stamp
from raven.inputs.options import ReadOptions
from raven.inputs.reading import Reading
from raven.inputs.remote import is_url, shown
from raven.storage import write_atomically

IN_MEMORY = "<python>"  # the file name of rows that a program passed
_REMEMBERED = 1 << 17
_HASHED_BYTES, _WINDOWS = 4 << 20, 256
_OPENING_BYTES = 1 << 16


@dataclass
class Addition:
    paths: list[str]  # as given, made absolute
    options: ReadOptions
    decode_with: str | None
    files: list[SourceFile]
    shard_tokens: int | None = None
    tasks: list[TaskRecord] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)  # of local files, by path
    openings: dict[str, str] = field(default_factory=dict)  # those that are not the fingerprint

    def take_fingerprints(self) -> None:
        """Note how to recognise each local file, unless that is known or the file has changed."""
        for file in self.files:
            if file.path not in self.fingerprints and _is_at_rest(file):
                self.fingerprints[file.path] = _fingerprint(file)
                if not _is_all_opening(file):
                    self.openings[file.path] = _opening(file)

    def contents(self) -> list[tuple[Any, ...]]:
        """Equal for additions that give the same documents."""
        return [(shown(f.path), f.stamp, self.options, self.decode_with) for f in self.files]

    def require_unchanged(self) -> None:
        """Refuse to go on if a file has changed since it was found."""
        if self.files[0].name == IN_MEMORY:
            if not Path(self.files[0].path).exists():
                raise RavenError(
                    "This index was built from rows in memory. "
                    "Pass the same rows to raven.build_index again, with syntax=True."
                )
            return
        remote = find_files([path for path in self.paths if is_url(path)]).files
        stamps = {file.path: file.stamp for file in remote}
        for file in self.files:
            now = stamps.get(file.path, "") if is_url(file.path) else _local_stamp(file)
            if now.partition(UNVERSIONED)[0] != file.stamp.partition(UNVERSIONED)[0]:
                raise RavenError(
                    f"{file.name} has changed or moved since raven began to index it. "
                    "Run `raven index` on the corpus again, once its files are at rest."
                )


def write_provenance(folder: Path, additions: Sequence[Addition]) -> str:
    for addition in additions:
        addition.take_fingerprints()
    stored = [
        vars(addition)
        | {
            "paths": list(map(shown, addition.paths)),
            "options": asdict(addition.options),
            "files": list(map(_stored_file, addition.files)),
        }
        for addition in additions
    ]
    content = json.dumps(stored).encode()
    name = f"sources/{short_hash(content)}.json"
    write_atomically(folder / name, content)
    return name


def read_provenance(folder: Path, manifest: Manifest) -> list[Addition]:
    name = manifest["provenance"]
    if fault := first_fault(folder, {name: manifest["files"][name]}):
        raise damaged(folder, fault)
    return [
        Addition(
            **stored
            | {
                "options": ReadOptions(**stored["options"]),
                "files": [_source_file(**file) for file in stored["files"]],
            }
        )
        for stored in json.loads((folder / name).read_bytes())
    ]


def _stored_file(file: SourceFile) -> dict[str, Any]:
    """The file as JSON, without the passwords in its URLs, since an index may be handed on."""
    return {name: getattr(file, name) for name in SourceFile.__slots__} | {
        "path": shown(file.path),
        "data_files": [(shown(path), *rest) for path, *rest in file.data_files],
    }


def _source_file(data_files: list[Any], **fields: Any) -> SourceFile:
    return SourceFile(**fields, data_files=tuple(map(tuple, data_files)))


def _local_stamp(file: SourceFile) -> str:
    stamp = local_stamp(file.path)
    for path, _, _ in file.data_files:
        stamp += "+" + local_stamp(path)
    return stamp


def _is_at_rest(file: SourceFile) -> bool:
    """Whether a local file is still where it was found, and unchanged."""
    return not is_url(file.path) and _local_stamp(file) == file.stamp


@lru_cache(_REMEMBERED)  # an append asks before its build and after. A file has its stamp.
def _fingerprint(file: SourceFile) -> str:
    """A hash of all of a small local file, or of evenly spaced parts of a large one."""
    digest = hashlib.sha256()
    for path in [file.path, *(path for path, _, _ in file.data_files)]:
        with open(path, "rb", buffering=0) as stored:
            if (size := os.fstat(stored.fileno()).st_size) <= _HASHED_BYTES:
                digest.update(stored.readall())
                continue
            digest.update(str(size).encode())
            window = _HASHED_BYTES // _WINDOWS
            for number in range(_WINDOWS):
                stored.seek((size - window) * number // (_WINDOWS - 1))
                digest.update(stored.read(window))
    return digest.hexdigest()[:32]


@lru_cache(_REMEMBERED)
def _opening(file: SourceFile) -> str:
    """A hash of how a local file's content starts, which is the same however it is packed."""
    return _fingerprint(file) if _is_all_opening(file) else _content_hash(file, _OPENING_BYTES)


def _is_all_opening(file: SourceFile) -> bool:
    return file.size <= _OPENING_BYTES and not (file.compression or file.data_files)


def _content_hash(file: SourceFile, size: int) -> str:
    """A hash of up to `size` unpacked bytes of the file, and of each of its data files."""
    digest = hashlib.sha256()
    for path, _, compression in [(file.path, 0, file.compression), *file.data_files]:
        with streams.open_range(Reading.of(file), path, compression) as stream:
            digest.update(stream.read(size))
    return digest.hexdigest()[:32]


def not_yet_indexed(files: Sequence[SourceFile], additions: Sequence[Addition]) -> list[SourceFile]:
    """The files that an append should add: those that are not indexed in any name or packing.

    A file that has changed since it was indexed is an error, and so is one that cannot be told
    from an indexed file that has gone.
    """
    indexed = _IndexedFiles(additions)
    return linked([file for file in files if not indexed.hold(file)])


class _IndexedFiles:
    def __init__(self, additions: Sequence[Addition]) -> None:
        self.by_path = {file.path: file for addition in additions for file in addition.files}
        self.fingerprints: dict[str, str] = {}
        self.openings: dict[str, str] = {}
        for addition in additions:
            addition.take_fingerprints()  # format 1 has none
            self.fingerprints |= addition.fingerprints
            self.openings |= addition.fingerprints | addition.openings
        self.by_mark: dict[object, list[SourceFile]] = defaultdict(list)
        for path, old in self.by_path.items():
            hashes = [self.fingerprints.get(path), self.openings.get(path)]
            # Failing those: gzip and its kin give an archive the time of its file, and the reverse.
            marks = hashes if any(hashes) else [(_modified(old), not old.compression)]
            for mark in {*marks, *_marks(old)}:
                self.by_mark[mark].append(old)

    def hold(self, file: SourceFile) -> bool:
        """Whether all of the file is indexed. It is an error if some of it may be."""
        earlier = self.by_path.get(shown(file.path))
        if earlier and earlier.stamp == file.stamp:
            return True
        marks = _marks(file)
        if not is_url(file.path):
            marks = [_fingerprint(file), _opening(file), *marks]
            marks.append((_modified(file), bool(file.compression)))
        doubt = None
        for old in (old for mark in dict.fromkeys(marks) for old in self.by_mark.get(mark, ())):
            if (is_held := self._holds(old, file)) is None:
                doubt = doubt or old
            elif is_held:
                return True
        if earlier:
            raise RavenError(
                f"{file.name} has changed since it was indexed, and --append cannot take the old "
                "text out. Run `raven index` on the whole corpus without --append."
            )
        if doubt:
            raise RavenError(
                f"{file.name} looks like {doubt.path}, which is indexed and has since moved or "
                "grown, so its text could be counted twice. Append only the new files, or index "
                "the whole corpus with --force."
            )
        return False

    def _holds(self, old: SourceFile, file: SourceFile) -> bool | None:
        """Whether an indexed file has all of another. None if it has, or may have, some of it."""
        if is_url(old.path):
            return False
        known, is_local = self.fingerprints.get(old.path), not is_url(file.path)
        same_bytes = is_local and known == _fingerprint(file)
        if same_bytes and (file.size <= _HASHED_BYTES or _modified(file) == _modified(old)):
            return True
        opens_alike = is_local and self.openings.get(old.path) == _opening(file)
        if not (same_bytes or opens_alike or is_converted(old, file) or not known):
            return False
        if _is_at_rest(old):
            if file.data_files and not same_bytes:  # only their indexes would be compared
                return False
            copy = copy_of_two(old, file)
            return None if copy is old and opens_alike else copy is file
        whole = _content_hash(file, _HASHED_BYTES + 1) if opens_alike else ""
        return True if whole in (known, self.openings.get(old.path)) else None


def _marks(file: SourceFile) -> list[object]:
    """What a file keeps when it is moved, renamed, or packed or converted in place."""
    folder, name = os.path.split(file.path)
    stem, suffix, _ = name_parts(name)
    return [
        (name, file.size),
        (file.size, _modified(file)),
        (folder, stem, "" if file.format in TABLES else suffix),
    ]


def _modified(file: SourceFile) -> str:
    """The part of a stamp after the size: the time of the last write, or a URL's version."""
    return file.stamp.split(":")[:2][-1]
