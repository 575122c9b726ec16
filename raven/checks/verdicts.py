"""Judging the cases of a test. A case whose measure is null is neither a pass nor a failure."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from raven.checks.cases import Subject, subjects
from raven.checks.pool import Pool
from raven.checks.quoting import quoted
from raven.checks.scorecard import Example, Outcome
from raven.checks.subsets import Subset
from raven.checks.suite import Test
from raven.errors import RavenError
from raven.wording import counted

EXAMPLES = 3


def run_test(test: Test, pool: Pool) -> list[Outcome]:
    by_model = defaultdict(list)
    for subject in subjects(test, pool):
        by_model[subject.subset.model].append(subject)
    return [_outcome(test, model, tested) for model, tested in by_model.items()]


def _judge(test: Test, values: np.ndarray, references: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each case fails, and how far it lies on the wrong side. That is NaN for a null."""
    if test.kind == "threshold":
        low = -np.inf if test.low is None else test.low
        high = np.inf if test.high is None else test.high
        excess = np.maximum(low - values, values - high)
    elif test.kind == "invariance":
        excess = np.abs(values - references) - test.tolerance
    else:
        gain = values - references if test.expect in ("rises", "no_lower") else references - values
        excess = test.tolerance - gain if test.is_strict else -gain - test.tolerance
    # In floating point, 0.85 - 0.8 is not 0.05.
    excess = excess.round(12)
    return (excess >= 0 if test.is_strict else excess > 0), excess


def _values(test: Test, subset: Subset | None, per: str) -> np.ndarray:
    if subset is None:
        return np.full(1, np.nan)
    if per == "sample":
        return subset.pool.each(test.quantity, subset.rows)
    return np.array([subset.pool.pooled(test.quantity, subset.rows)], float)


def _outcome(test: Test, model: str, tested: list[Subject]) -> Outcome:
    cases = nulls = 0
    failing: list[tuple[float, int, int]] = []  # minus the excess, the subject, the case
    for number, subject in enumerate(tested):
        _require_equal_sizes(test, subject)
        sides = (_values(test, subset, test.per) for subset in (subject.subset, subject.reference))
        failed, excess = _judge(test, *sides)
        if np.isnan(excess).all():
            where = " or ".join(
                p.name for p in (subject.subset, subject.reference) if p is not None
            )
            raise RavenError(
                f"{test.quantity} is null in {where} ({model}): no sample has anything to count, "
                "most likely because all are too short. Choose another measure, or leave it out."
            )
        nulls += int(np.isnan(excess).sum())
        cases += int((~np.isnan(excess)).sum())
        failing += [(-excess[case], number, case) for case in np.flatnonzero(failed).tolist()]
    examples = [
        example
        for rank, (_, number, case) in enumerate(sorted(failing)[:EXAMPLES])
        for example in _examples(test, tested[number], case, with_samples=rank == 0)
    ]
    units = ("sample", "group") if test.kind == "threshold" else ("pair", "comparison")
    unit = units[test.per == "group"]
    return Outcome(
        test=test.name,
        rule=test.rule,
        model=model,
        unit=unit,
        cases=cases,
        failures=len(failing),
        max_failure_rate=test.max_failure_rate,
        examples=tuple(examples),
        notes=tuple(_notes(test, tested, nulls, unit)),
    )


def _require_equal_sizes(test: Test, subject: Subject) -> None:
    """Refuse to compare counts between sets of samples that differ in size."""
    if subject.reference is None or test.quantity.measure.pooling not in ("sum", "distinct"):
        return
    size, other = (
        subset.pool.groups[subset.rows[0]]["samples"]
        if subset.pool.summary_only
        else len(subset.rows)
        for subset in (subject.subset, subject.reference)
    )
    if size != other:
        raise RavenError(
            f"{test.quantity} is a count, and {subject.subset.name} has {counted(size, 'sample')} "
            f"where {subject.reference.name} has {other:,}. Compare a rate such as supercopy_rate, "
            'or pair the samples with per = "sample".'
        )


def _notes(test: Test, tested: list[Subject], nulls: int, unit: str) -> list[str]:
    notes = []
    if names := list(dict.fromkeys(each.reference.name for each in tested if each.reference)):
        notes.append(f"Compared with {'; '.join(names[:4])}{'; ...' if names[4:] else '.'}")
    if ("structure", "skeleton") in test.quantity.parameters:
        trees = (item.signature.get("trees") for item in tested[0].subset.pool.results)
        notes.append(
            f"The skeletons are of {' and '.join(dict.fromkeys(filter(None, trees)))} trees."
        )
    screened = ("contamination" not in item.signature for item in tested[0].subset.pool.results)
    if "contamination" in test.quantity.measure.signature and any(screened):
        notes.append(
            "Scored without --contamination, so this counts only samples that are half copied word "
            "for word. Score a test set with that option."
        )
    if nulls:
        notes.append(f"Left out: {counted(nulls, unit)} with nothing to count.")
    # Several groups may share a reference, and each pair with only some of its samples.
    offered = _samples(subset for subject in tested for subset in subject.offered)
    paired = _samples(
        subset for each in tested for subset in (each.subset, each.reference) if subset
    )
    if unpaired := len(offered - paired):
        notes.append(f"Left out: {counted(unpaired, 'sample')} without a partner.")
    if test.quantity.measure.signature == ("supercopy",):
        pool = tested[0].subset.pool
        rows = np.concatenate([subject.subset.rows for subject in tested])
        if short := int(pool.too_short[rows].sum()):
            notes.append(f"Too short to hold such a copy: {counted(short, 'sample')}.")
    return notes


def _samples(subsets: Iterable[Subset]) -> set[tuple[Pool, int]]:
    return {(subset.pool, row) for subset in subsets for row in subset.rows.tolist()}


def _examples(test: Test, subject: Subject, case: int, with_samples: bool) -> list[Example]:
    subset, reference = subject.subset, subject.reference
    value = float(_values(test, subset, test.per)[case])
    other = float(_values(test, reference, test.per)[case]) if reference else None
    compared = (other, reference.name if reference else None)
    if test.per == "sample":
        return [_sample_example(test, subset, case, value, *compared)]
    examples = [Example(subset.name, None, value, *compared)]
    if with_samples:
        # Those that pull the group furthest to the side on which it fails.
        values = _values(test, subset, "sample")
        too_low = value < (test.low or 0) if other is None else value < other
        for place in np.argsort(values if too_low else -values, kind="stable")[:EXAMPLES].tolist():
            if _judge(test, values[place : place + 1], np.array([other], float))[0][0]:
                examples.append(_sample_example(test, subset, place, float(values[place])))
    return examples


def _sample_example(
    test: Test,
    subset: Subset,
    place: int,
    value: float,
    reference: float | None = None,
    reference_name: str | None = None,
) -> Example:
    row = int(subset.rows[place])
    folder = subset.pool.folders[row]
    results, sample = subset.pool.results[folder], int(row - subset.pool.bounds[folder])
    found = (subset.name, subset.pool.field("id")[row], value, reference, reference_name, sample)
    if results.command == "extract":  # its text is the training data's, so it is not quoted
        place_in_corpus = results.extraction.slice(sample, 1).to_pylist()[0]
        return Example(*found, None, "{source_file}:{source_line}".format_map(place_in_corpus))
    text = subset.pool.texts[folder][sample].as_py()
    return Example(*found, *quoted(results, sample, text, test.quantity))
