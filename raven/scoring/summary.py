"""summary.json: each group beside the baseline and the other subgroups of its input.

`None` always means "nothing to count" or "not measured".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from raven import __version__
from raven.measures import with_nulls
from raven.measures.analysis import Analysis, Run
from raven.measures.definition import Group, Settings
from raven.progress import progress_bar
from raven.scoring.bootstrap import FEWEST_CLUSTERS
from raven.scoring.groups import Input, Subgroup, distinct_names
from raven.scoring.pooling import Statistics, pooled
from raven.wording import counted
from raven.workers import on_threads

if TYPE_CHECKING:
    from raven.index.store import Store
    from raven.scoring.comparisons import Comparisons

FORMAT = 2  # in format 1, every exact passage is a supercopy


class Corpus(TypedDict):
    name: str
    folder: str
    tokens: int
    documents: int
    records: NotRequired[int | None]  # where the corpus knows their number


class Breakdown(TypedDict):
    """One input that --by or --in-domain divides. An analysis may add keys as it concludes."""

    pooled: Group
    subgroups: list[str]  # names in `groups`
    ngrams: NotRequired[dict[str, list[dict[str, Any]]]]
    gap: Group | None  # shifted minus in-domain


class Summary(TypedDict):
    format: int
    command: NotRequired[str]  # "extract"; otherwise `raven score` wrote it
    signature: str  # key:value|key:value
    settings: Settings
    corpora: list[Corpus]
    inputs: list[Input]
    groups: list[Group]  # every sample is in exactly one
    breakdowns: list[Breakdown]
    random_counts: dict[str, Any] | None  # of random corpus n-grams, when there are supercopies
    records_by_copies: NotRequired[list[list[int]]]  # [copies, records], if any is reproduced
    variants: list[dict[str, Any]]  # how often a perturbed prompt draws a new copy
    notes: list[str]  # what a reader must know in order not to misread the rest


def describe_corpora(corpus: "Store") -> list[Corpus]:
    names = distinct_names(member.name for member in corpus.members)
    return [
        {
            "name": name,
            "folder": m.location,
            "tokens": m.tokens,
            "documents": m.documents,
            "records": m.info()["records"],
        }
        for name, m in zip(names, corpus.members, strict=True)
    ]


def signature_of(parts: dict[str, str]) -> str:
    parts = parts | {"version": __version__}
    return "|".join(f"{key}:{value.replace('|', '¦')}" for key, value in parts.items())


@dataclass(frozen=True)
class Summarizer:
    """`members` are always numbers in `subgroups`, all of one input."""

    run: Run
    analyses: Sequence[Analysis]
    inputs: list[Input]
    subgroups: list[Subgroup]
    statistics: Statistics
    comparisons: "Comparisons"

    def summary(self) -> Summary:
        from threadpoolctl import threadpool_limits

        # The bootstrap's products are small, and on a busy machine BLAS threads only spin.
        with threadpool_limits(1, "blas"):
            groups = self._groups()
            breakdowns = self._breakdowns(groups)
        corpora = describe_corpora(self.run.corpus)
        summary: Summary = {
            "format": FORMAT,
            "signature": self._signature(),
            "settings": self.run.settings,
            "corpora": corpora,
            "inputs": self.inputs,
            "groups": groups,
            "breakdowns": breakdowns,
            "random_counts": None,
            "variants": [],
            "notes": _notes(groups),
        }
        for analysis in self.analyses:
            analysis.conclude(summary)
        return summary

    def _signature(self) -> str:
        """All that the numbers depend on, apart from the samples."""
        parts = self.run.corpus.signature()
        for analysis in self.analyses:
            parts |= analysis.signature()
        return signature_of(parts)

    def _groups(self) -> list[Group]:
        def summarize(k: int) -> Group:
            return self._group([k], self.subgroups[k].name, self.subgroups[k].fields)

        groups = []
        with progress_bar("Summarizing", "groups", len(self.subgroups)) as bar:
            for group in on_threads(summarize, range(len(self.subgroups)), self.run.workers.cores):
                groups.append(group)
                bar.update()
        return groups

    def _breakdowns(self, groups: list[Group]) -> list[Breakdown]:
        breakdowns: list[Breakdown] = []
        for number, source in enumerate(self.inputs):
            members = self.comparisons.members(number)
            parts = [groups[k] for k in members]
            if not parts[0]["fields"]:
                continue
            whole = self._group(members, source["name"], {})
            breakdowns.append(
                {
                    "pooled": whole,
                    "subgroups": [part["name"] for part in parts],
                    "gap": self.comparisons.difference(
                        self.comparisons.gap(members), self.statistics
                    ),
                }
            )
        return breakdowns

    def _group(self, members: list[int], name: str, fields: dict) -> Group:
        source = self.inputs[self.subgroups[members[0]].input]
        group: Group = {"name": name, "input": source["name"], "fields": fields}
        group["baseline"] = source["baseline"]
        group |= pooled(self.statistics.take(self.comparisons.samples(members)), self.run.settings)
        for analysis in self.analyses:
            analysis.describe(group, members)
        comparison = self.comparisons.from_baseline(members, fields)
        group["difference"] = self.comparisons.difference(comparison, self.statistics)
        return with_nulls(group)


def _notes(groups: list[Group]) -> list[str]:
    notes = ["Text that the model saw outside this corpus counts as novel."]
    if not any(group["baseline"] for group in groups):
        notes.append(
            "No baseline was given. People repeat the corpus too, so compare with held-out human "
            "text: --baseline FILE."
        )
    if few := sum(group["clusters"] < FEWEST_CLUSTERS for group in groups):
        notes.append(
            f"No intervals for {counted(few, 'group')}: they need {FEWEST_CLUSTERS} samples that "
            "share no prompt or source document."
        )
    if any(group["baseline"] and group["samples"] == 1 for group in groups):
        notes.append("The baseline is one sample: `raven prompts` cuts a long text into many.")
    return notes
