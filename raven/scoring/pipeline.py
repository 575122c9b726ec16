"""One run, from streams of samples to batches for the tables and a summary.

Groups and column types are known only after the last sample. So a run has two passes. Between
them the batches wait, all but the first few in a scratch file.
"""

import pickle
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa

from raven.index.store import Store
from raven.index.threads import asking_on
from raven.inputs.records import Sample
from raven.measures import MEASURES
from raven.measures.analysis import KEYS, Analysis, Batch, Run
from raven.measures.definition import Settings
from raven.progress import progress_bar
from raven.scoring.comparisons import Comparisons
from raven.scoring.fields import SampleFields
from raven.scoring.groups import Grouping, Input, Subgroup
from raven.scoring.matching import match
from raven.scoring.pooling import Statistics
from raven.scoring.summary import Summarizer, Summary
from raven.scoring.units import Units
from raven.workers import available_memory, batched, on_threads

_BATCH_CHARACTERS = 1 << 21
_MOST_CHARACTERS = 1 << 28  # the tables of a batch have offsets of 32 bits
_SAMPLE_OVERHEAD = 50  # in characters
_TOKENS_IN_MEMORY = 3_000_000
_BYTES_A_CHARACTER = 96  # of memory, while a batch is examined


class ScoringPipeline:
    def __init__(self, run: Run) -> None:
        self.run, self._cores = run, run.workers.cores
        wanted = dict.fromkeys(measure.analysis for measure in MEASURES.values())
        kinds = [kind for kind in wanted if kind and kind.applies(run)]
        self._unmeasured = _unmeasured(run, filter(None, wanted))
        self.analyses = [kind(run) for kind in kinds]
        self.measures = [m for m in MEASURES.values() if m.analysis in (None, *kinds)]
        self.grouping = Grouping(run.settings["by"], run.settings["in_domain"])
        self.fields = SampleFields()
        self._units = Units(run.corpus.tokenizer)
        self._lengths: list[np.ndarray] = []  # of the samples of each batch

    def score(
        self,
        inputs: list[Input],
        streams: Sequence[Iterable[Sample]],
        scratch: IO[bytes],
        write: Callable[[Batch, SampleFields, bool], None],
        write_table: Callable[[str, pa.Table], None],
    ) -> Summary:
        """Hands each finished batch to `write`. Only this run may reach the file `scratch`."""
        sizes = [0] * len(inputs)

        def samples() -> Iterator[Sample]:
            for number, stream in enumerate(streams):
                for sample in stream:
                    sizes[number] += 1
                    yield sample
            if not any(sizes):  # a blank stands in, to give the tables and the summary their shape
                yield Sample("", "")

        waiting = self._examine(samples(), scratch)
        self.run.settings.update(self._units.settings())
        subgroups = self.grouping.groups(inputs, sizes)
        lengths, settings = np.concatenate(self._lengths), self.run.settings
        comparisons = Comparisons(inputs, subgroups, self.grouping.domains(), lengths, settings)
        batches = _with_keys(waiting, subgroups, len(lengths))
        for analysis in self.analyses:
            batches = analysis.follow(batches)
        parts, measure = [], partial(self._measure, comparisons)
        with progress_bar("Measuring", "samples", sum(sizes)) as bar:
            for batch, statistics, cuts in on_threads(measure, batches, self._cores):
                for analysis in self.analyses:
                    analysis.gather(batch)
                write(batch, self.fields, sum(sizes) > 0)

                parts.append(statistics)
                comparisons.keep(cuts)
                bar.update(len(batch.samples))
        with asking_on(self._cores):
            for analysis in self.analyses:
                for name, rows in analysis.finish().items():
                    write_table(name, rows)
            statistics = Statistics.concatenate(parts)
            comparisons.finish()
            summary = Summarizer(
                self.run, self.analyses, inputs, subgroups, statistics, comparisons
            ).summary()
        summary["notes"] += self._units.notes() + self._unmeasured
        return summary

    def _examine(self, samples: Iterable[Sample], scratch: IO[bytes]) -> Iterator[Batch]:
        """The first pass: all that asks the corpus. Returns the batches, to be read once."""
        corpus, workers = self.run.corpus, self.run.workers
        # Every batch visits every shard, so a larger index is worth larger batches.
        limit = min(max(_BATCH_CHARACTERS, corpus.tokens // 200), 8 * _BATCH_CHARACTERS)
        at_once = 1 if corpus.is_remote else self._cores  # Ctrl-C reaches only the main thread
        if not workers.scheduler and not corpus.fits(memory := available_memory()):
            # A visit then reads the shard from disk, so all the samples that fit go together.
            limit, at_once = min(memory // 2 // _BYTES_A_CHARACTER, _MOST_CHARACTERS), 1
        cores = 1 if workers.scheduler else self._cores
        batches = _with_threads(batched(samples, _characters, limit), cores, min(at_once, cores))
        series = [
            [each.examiner() for each in self.analyses if each.stands_alone == alone]
            for alone in (False, True)
        ]
        task = partial(_examined, corpus, self.run.settings, series)
        held, stored, tokens = [], 0, 0
        with progress_bar("Scoring", "samples") as bar:
            for batch in (
                workers.map(task, batches)
                if workers.scheduler
                else on_threads(task, batches, at_once)
            ):
                self.fields.add(batch.samples)
                self.grouping.add(batch.samples, batch.matches.lengths, batch.prompt_lengths)
                self._units.add(batch.tokens)
                self._lengths.append(batch.matches.lengths)
                tokens += len(batch.entries) + int(batch.prompt_lengths.sum())
                if tokens <= _TOKENS_IN_MEMORY:
                    held.append(batch)
                else:
                    pickle.dump(batch, scratch, pickle.HIGHEST_PROTOCOL)
                    stored += 1
                bar.update(len(batch.samples))
        scratch.seek(0)
        return (held.pop(0) if held else pickle.load(scratch) for _ in range(len(held) + stored))

    def _measure(self, comparisons: Comparisons, batch: Batch) -> tuple[Batch, Statistics, list]:
        statistics = Statistics.of(batch, self.measures)
        batch.columns |= statistics.columns(self.run.settings)
        return batch, statistics, comparisons.measure(batch, self.measures)


def _unmeasured(run: Run, kinds: Iterable[type[Analysis]]) -> list[str]:
    """A note for each reason why the corpus rules out some analyses."""
    subjects = defaultdict(list)
    for kind in kinds:
        if obstacle := kind.obstacle(run):
            subjects[obstacle].append(kind.subject)
    notes = []
    for obstacle, names in subjects.items():
        verb = "were" if names[1:] or names[0].endswith("s") else "was"
        notes.append(f"{' and '.join(names).capitalize()} {verb} not measured: {obstacle}")
    return notes


def _with_threads(
    batches: Iterator[list[Sample]], cores: int, at_once: int
) -> Iterator[tuple[list[Sample], int]]:
    """Each batch with its share of the cores, which grows as the batches run out."""
    coming = deque(islice(batches, at_once))
    while coming:
        threads = cores // len(coming)
        yield coming.popleft(), threads
        coming.extend(islice(batches, 1))


def _examined(
    corpus: Store,
    settings: Settings,
    series: list[list[Callable[[Store, Batch, int], None]]],
    work: tuple[list[Sample], int],
) -> Batch:
    """Each series of examiners runs in order, beside the others if there are threads to spare."""
    samples, threads = work
    with asking_on(threads):
        batch = match(corpus, samples, settings, threads)

    def examine(examiners: list[Callable[[Store, Batch, int], None]]) -> Batch:
        added = replace(batch, columns={}, tables={}, tallies={}, kept={})
        with asking_on(threads):
            for examiner in examiners:
                examiner(corpus, added, threads)
        return added

    for added in list(on_threads(examine, series, 1 if corpus.is_remote else min(threads, 2))):
        for name in ("columns", "tables", "tallies", "kept"):
            getattr(batch, name).update(getattr(added, name))
    batch.matches = replace(batch.matches)  # leaves behind the arrays that it has cached
    return batch


def _with_keys(
    batches: Iterator[Batch], subgroups: list[Subgroup], samples: int
) -> Iterator[Batch]:
    names = pa.array([group.name for group in subgroups], pa.string())
    group_of = np.zeros(samples, np.int64)
    for number, group in enumerate(subgroups):
        group_of[group.samples] = number
    first, inputs = 0, np.array([group.input for group in subgroups])
    for batch in batches:
        numbers = first + np.arange(len(batch.samples))
        batch.groups, ids = group_of[numbers], [sample.id for sample in batch.samples]
        batch.inputs = inputs[batch.groups]
        batch.keys = pa.Table.from_arrays([names.take(batch.groups), ids, numbers], schema=KEYS)
        first += len(numbers)
        yield batch


def _characters(sample: Sample) -> int:
    return len(sample.text) + len(sample.prompt) // 2 + _SAMPLE_OVERHEAD
