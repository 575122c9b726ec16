"""One run of `raven clean`: find what to remove in every file, and then write each again."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from raven.cleaning.causes import REPRODUCED, Cause
from raven.cleaning.rewriting import is_one_record, require_writable, rewrite
from raven.cleaning.screens import Removal, Screen
from raven.errors import RavenError
from raven.inputs import locations
from raven.inputs.corpus import read_documents, split_file
from raven.inputs.exclusions import REMOVED
from raven.inputs.formats import format_of
from raven.inputs.options import ReadOptions
from raven.inputs.reading import Part, Reading, SourceFile
from raven.inputs.remote import is_url, shown
from raven.inputs.tally import Tally
from raven.outputs import Output, staging_folder
from raven.progress import progress_bar, say
from raven.results.spreadsheet import write_csv
from raven.secrets import masked
from raven.wording import counted
from raven.workers import Workers, batched, on_threads

_TASK_BYTES = 64 << 20
_FEW_TASKS = 3  # are done on threads in less time than processes take to start
_FILE_OVERHEAD = 1 << 14  # in bytes
_WORKER_MEMORY = 500 << 20
_HEADER = ["file", "line", "last_line", "id", "reason", "cause_file", "cause", "share"]


@dataclass(frozen=True)
class Cleaned:
    """What `raven.clean` did."""

    folder: Path
    files: list[Path]  # the corpus's, as written
    removed: list[dict[str, Any]]  # the rows of `sheet`: one for each record and cause
    records: int  # that were removed; in running text, lines
    sheet: Path


def output_names(paths: Sequence[str], files: Sequence[SourceFile]) -> list[str]:
    """Each file's path below the folder that was named or, if two then agree, below all."""
    wholes = [Path(_absolute(file.name)) for file in files]
    folders = {Path(_absolute(path)) for path in paths}
    loose = [path.parent for path in wholes if folders.isdisjoint(path.parents)]
    names = [
        path.relative_to(next((up for up in reversed(path.parents) if up in folders), path.parent))
        for path in wholes
    ]
    if len(set(names)) < len(names):
        above = os.path.commonpath([*loose, *(path.parent for path in wholes)])
        names = [path.relative_to(above) for path in wholes]
    return [name.as_posix() for name in names]


def _absolute(name: str) -> str:
    if is_url(name):
        name = "/" + shown(name).partition("://")[2].split("::")[0]
    return os.path.abspath(os.path.expanduser(name.removeprefix("file://")))


@dataclass(frozen=True)
class Cleaning:
    paths: Sequence[str]  # as given
    files: Sequence[SourceFile]
    causes_from: Sequence[str]  # the paths of the items or the results
    folder: Path
    options: ReadOptions
    workers: Workers
    force: bool

    def check(self) -> None:
        """Refuse all that can be known before any work."""
        names, folder = output_names(self.paths, self.files), self.folder.resolve()
        if REMOVED in names or len(set(names)) < len(names):
            raise RavenError(f"Two files would have one name in {self.folder}. Rename one.")
        inputs = {file.path for file in self.files}.union(self.causes_from)
        named = {Path(path).expanduser().resolve() for path in self.paths if not is_url(path)}
        if not named.isdisjoint([folder, *folder.parents]) or any(
            os.path.realpath(folder / name) in inputs for name in names
        ):
            raise RavenError(
                f"Writing to {self.folder} would change the input. Choose an -o outside the corpus."
            )
        if self.folder.exists() and not self.folder.is_dir():
            raise RavenError(f"{self.folder} is a file. Give -o a folder.")
        for file in self.files:
            require_writable(Reading.of(file, self.options))
        self._output().check({*names, REMOVED})

    def run(self, screen: Screen, causes: Sequence[Cause]) -> Cleaned:
        with staging_folder(self.folder, "cleaning") as staging:
            return self._write(self._find(screen, causes), causes, staging)

    def _output(self) -> Output:
        corpus = sorted(shown(p) if is_url(p) else os.path.realpath(p) for p in self.paths)
        origin = hashlib.sha256(repr([corpus, sorted(self.causes_from)]).encode()).hexdigest()[:16]
        other = "what another corpus, test set or results gave"
        return Output(self.folder, "clean", origin, self.force, other=other)

    def _parts(self) -> Iterator[Part]:
        for file in self.files:
            reading = Reading.of(file, self.options)
            if file.size > _TASK_BYTES and format_of(reading).rows:
                yield from split_file(file, _TASK_BYTES, self.options)
            else:  # an item may lie across any cut in running text
                yield reading.part

    def _find(self, screen: Screen, causes: Sequence[Cause]) -> list[Removal]:
        tasks = list(batched(self._parts(), lambda part: part.size + _FILE_OVERHEAD, _TASK_BYTES))
        if len(tasks) <= _FEW_TASKS and not self.workers.scheduler:
            tasks = [[part for task in tasks for part in task]]
        threads = 1 if self.workers.scheduler else max(1, self.workers.cores // len(tasks))
        task = partial(_screen_parts, screen, self.options, threads)
        tally, best = Tally(), {}
        with progress_bar("Reading", "bytes", sum(file.size for file in self.files)) as bar:
            for removals, read in self.workers.map(task, tasks, _WORKER_MEMORY):
                for removal in sorted(removals, key=lambda removal: removal.share or 0):
                    best[removal[:5]] = removal
                tally.merge(read)
                bar.update(read.bytes_read)
        tally.opening, tally.empty = "", 0
        for sentence in tally.describe():
            searched = sentence.replace("Left out the prose", "Did not search the prose")
            say(searched.replace("To index", "To search"))
        if tally.bad_rows:
            say("Bad rows were not searched, and stay in the corpus.")
        self._require_reproduced(causes, {removal.cause for removal in best.values()})
        order = {file.name: number for number, file in enumerate(self.files)}
        return sorted(best.values(), key=lambda each: (order[each.file], each.line, each.cause))

    def _require_reproduced(self, causes: Sequence[Cause], found: set[int]) -> None:
        """Stop at a leaked record that was not found, as when the corpus is read another way."""
        missed = [c for k, c in enumerate(causes) if c.reason == REPRODUCED and k not in found]
        paths = {file.path for file in self.files}
        for cause in missed:
            if os.path.realpath(cause.file) in paths:
                raise RavenError(
                    f"{cause.file}, {cause.detail}: the record that was reproduced is not there. "
                    "Give the --text-field and --lines that the index was built with, or index "
                    "and score again."
                )
        if missed:
            say(
                f"These files lack {counted(len(missed), 'reproduced record')}, such as "
                f"{missed[0].file}, {missed[0].detail}. Check the files, --text-field and --lines."
            )

    def _write(self, removals: list[Removal], causes: Sequence[Cause], staging: Path) -> Cleaned:
        lines: dict[str, set[int]] = defaultdict(set)
        for removal in removals:
            lines[removal.file].update(range(removal.line, removal.last_line + 1))
        jobs, names = [], []
        for file, name in zip(self.files, output_names(self.paths, self.files), strict=True):
            reading = Reading.of(file, self.options)
            if lines[file.name] and is_one_record(reading):
                lines[file.name] = {1}
            else:
                jobs.append((reading, sorted(lines[file.name]), staging.resolve() / name))
                names.append(name)
        tasks = list(batched(jobs, lambda job: job[0].file.size + _FILE_OVERHEAD, _TASK_BYTES // 8))
        if self.workers.scheduler:
            written = self.workers.map(_rewrite_files, tasks)
        else:
            written = on_threads(_rewrite_files, tasks, self.workers.cores)
        for _ in progress_bar("Writing", "batches", len(tasks), written):
            pass
        if not all((staging / name).exists() for name in names):
            raise RavenError(
                f"The workers do not share {self.folder}. Choose an -o that all reach."
            )

        rows = [
            (
                *each[:3],
                each.id and masked(each.id),
                *causes[each.cause],
                each.share and round(each.share, 3),
            )
            for each in removals
        ]
        write_csv(staging / REMOVED, _HEADER, rows)
        output = self._output()
        inputs = {file.path for file in self.files}
        outdated = output.recorded() - {*names, REMOVED}
        for name in names:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        *files, sheet = output.write({name: staging / name for name in [*names, REMOVED]})
        output.remove(n for n in outdated if os.path.realpath(self.folder / n) not in inputs)
        listed = [dict(zip(_HEADER, row, strict=True)) for row in rows]
        return Cleaned(self.folder, files, listed, sum(map(len, lines.values())), sheet)


def _screen_parts(
    screen: Screen, options: ReadOptions, threads: int, parts: list[Part]
) -> tuple[list[Removal], Tally]:
    tally = Tally()
    documents = (document for part in parts for document in read_documents(part, options, tally))
    return list(screen.removals(documents, threads)), tally


def _rewrite_files(jobs: list[tuple[Reading, list[int], Path]]) -> None:
    for reading, numbers, target in jobs:
        rewrite(reading, numbers, target)
        file = reading.file
        if not is_url(file.path) and locations.local_stamp(file.path) != file.stamp:
            raise RavenError(f"{file.name} changed while it was read. Run the command again.")
