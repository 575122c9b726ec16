"""Bringing an index up to date: building, refreshing or extending it."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import reduce
from pathlib import Path

from raven import __version__
from raven.errors import RavenError
from raven.index.build.folder import IndexFolder
from raven.index.build.plan import build_shards
from raven.index.build.provenance import (
    Addition,
    not_yet_indexed,
    read_provenance,
    write_provenance,
)
from raven.index.build.syntax import SyntaxStage
from raven.index.build.task import TaskRecord
from raven.index.checksums import describe_files, first_fault
from raven.index.hashing import Digest
from raven.index.manifest import FORMAT, Manifest, damaged
from raven.inputs.files import first_few
from raven.inputs.remote import shown
from raven.inputs.tally import Tally
from raven.outputs import permit
from raven.progress import say
from raven.text.tokenizers import load_tokenizer, store_tokenizer
from raven.text.tokens import FIRST_WORDS, WORD_RULES, Tokenizer, TokenizerSettings
from raven.wording import counted
from raven.workers import Workers


def _recorded(target: IndexFolder) -> list[Addition]:
    if target.manifest is None:
        return []
    if "sketch" in target.manifest:
        raise RavenError(f"{target.path} is a sketch. Choose another place for the index with -o.")
    try:
        return read_provenance(target.path, target.manifest)
    except RavenError:
        if not target.repair:
            raise
        return []


class Update:
    """One run of `raven index` on a claimed folder."""

    def __init__(self, target: IndexFolder, workers: Workers, stage: SyntaxStage) -> None:
        self.target, self.workers, self.stage = target, workers, stage
        self.recorded = _recorded(target)

    def stored_tokenizer(self, name: str | None, lowercase: bool, eos: str | None) -> Tokenizer:
        """The tokenizer of the index that is being extended, which must be whole."""
        folder, manifest = self.target.path, self._manifest
        if fault := first_fault(folder, manifest["files"]):
            raise damaged(folder, fault)
        stored = TokenizerSettings(**manifest["tokenizer"])
        asked = replace(
            stored,
            name=name or stored.name,
            lowercase=lowercase or stored.lowercase,
            eos=eos or stored.eos,
        )
        if name == FIRST_WORDS:
            asked = replace(asked, name="words", rules=1)
        elif asked.name == "words" != stored.name:
            asked = replace(asked, rules=WORD_RULES)
        if asked != stored:
            raise RavenError(
                f"{folder} was built with {stored.as_flags()}, not {asked.as_flags()}. "
                "Leave these options out: what is added is tokenized like the rest."
            )
        return load_tokenizer(stored, folder)

    def replace(self, addition: Addition, tokenizer: Tokenizer, force: bool) -> None:
        indexed = [path for earlier in self.recorded for path in earlier.paths]
        is_other = bool(indexed) and set(indexed) != set(map(shown, addition.paths))
        permit(
            self.target.path,
            "index",
            other=f"the index of {first_few(indexed)}" if is_other else None,
            force=force,
            remedy="To add to it, give --append.",
        )
        if not force and self._is_current(addition, tokenizer):
            say(f"{self.target.path} is up to date with its corpus.")
            addition.tasks = [record for earlier in self.recorded for record in earlier.tasks]
            self.stage.complete(self.target, [addition], tokenizer)
            return
        if self.recorded and not is_other:
            was, now = TokenizerSettings(**self._manifest["tokenizer"]), tokenizer.settings
            change = "" if was == now else f", with {now.as_flags()} in place of {was.as_flags()}"
            say(f"Refreshing {self.target.path}{change}.")
        # Another corpus starts afresh: it may be in another language, or take days to parse.
        previous = None if is_other or not self.target.manifest else self._manifest["syntax"]
        self.stage.check(addition.files, previous)
        manifest = self._ngrams([], addition, tokenizer)
        if previous and self.stage.wanted is not False:
            # Published together, so that a failed parse cannot cost the index its syntax.
            self.target.publish(self.stage.rebuilt(self.target, manifest, [addition], tokenizer))
        else:
            self.target.publish(manifest)
            self.stage.complete(self.target, [addition], tokenizer)

    def append(self, addition: Addition, tokenizer: Tokenizer) -> None:
        new = not_yet_indexed(addition.files, self.recorded)
        paths = {file.path for file in new}
        if held := [file.name for file in addition.files if file.path not in paths]:
            number = counted(len(held), "file")
            say(f"Left out {number} that the index already holds: {first_few(held)}.")
        addition.files = new
        additions = [*self.recorded, addition] if new else self.recorded
        if new:
            self.stage.check_append(new, self.target)
            manifest = self._ngrams(self.recorded, addition, tokenizer)
            self.target.publish(self.stage.extended(self.target, manifest, addition, tokenizer))
        if self.stage.insists:
            self.stage.complete(self.target, additions, tokenizer)

    @property
    def _manifest(self) -> Manifest:
        assert self.target.manifest is not None
        return self.target.manifest

    def _is_current(self, addition: Addition, tokenizer: Tokenizer) -> bool:
        """Shards of format 1 are not, so that running the command again upgrades them."""
        return (
            all("records" in task for earlier in self.recorded for task in earlier.tasks)
            and [file for earlier in self.recorded for file in earlier.contents()]
            == addition.contents()
            and all(
                addition.shard_tokens in (None, earlier.shard_tokens) for earlier in self.recorded
            )
            and TokenizerSettings(**self._manifest["tokenizer"]) == tokenizer.settings
            and not first_fault(self.target.path, self._manifest["files"], reread=True)
        )

    def _ngrams(self, kept: list[Addition], addition: Addition, tokenizer: Tokenizer) -> Manifest:
        folder = self.target.path
        earlier = [record for earlier in self.recorded for record in earlier.tasks]
        addition.tasks = build_shards(folder, addition, tokenizer, self.workers, earlier)
        addition.require_unchanged()
        if not any(record["tokens"] for record in addition.tasks):
            raise RavenError(
                f"There is no text in {first_few([file.name for file in addition.files])}. "
                "Check the path, and --text-field if the text is in a field of its own."
            )
        records = sum(task["records"] for task in addition.tasks)
        for sentence in tally_of(addition.tasks).describe(records):
            say(sentence)
        return ngram_manifest(folder, [*kept, addition], tokenizer)


def tally_of(records: Sequence[TaskRecord]) -> Tally:
    tally = Tally()
    for record in records:
        tally.merge(Tally.from_json(record["tally"]))
    return tally


def ngram_manifest(folder: Path, additions: Sequence[Addition], tokenizer: Tokenizer) -> Manifest:
    """Write the index's small files, and return its manifest, without syntax."""
    records = [record for addition in additions for record in addition.tasks]
    shards = {name: file for record in records for name, file in record["shards"].items()}
    counts = [record["records"] for record in records if "records" in record]
    provenance = write_provenance(folder, additions)
    return {
        "format": FORMAT,
        "raven": __version__,
        "tokenizer": asdict(tokenizer.settings),
        "tokens": sum(record["tokens"] for record in records),
        "documents": sum(record["documents"] for record in records),
        "records": sum(counts) if len(counts) == len(records) else None,
        "digest": list(
            reduce(Digest.then, (Digest(*task["digest"]) for task in records), Digest())
        ),
        "shards": list(shards),
        "syntax": None,
        "read": tally_of(records).as_json(),
        "provenance": provenance,
        "files": shards | describe_files(folder, [provenance, *store_tokenizer(tokenizer, folder)]),
    }
