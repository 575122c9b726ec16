"""The answer: what came out, who copies most beside the baseline, and the strongest copy.

A count joins it through its measure's `headline`.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from raven.measures import MEASURES
from raven.measures.definition import Quantity
from raven.measures.sources import is_mostly_boilerplate
from raven.results.selection import Selection, Series
from raven.secrets import masked
from raven.tables.phrases import (
    LONGEST_NAME,
    NOTABLE,
    are_apart,
    difference_of,
    direction_of,
    joined,
    listed_shares,
    named,
    named_together,
    size_of,
    values_of,
)
from raven.wording import counted, opening

_LEADING = 2  # counts in the first sentence
_NOVELTY, _COPIED = MEASURES["novelty"], MEASURES["copied"].at()
_BOILERPLATE, _DISTINCTIVE = MEASURES["boilerplate_share"].at(), MEASURES["distinctive_share"].at()
_PASSAGES = replace(
    MEASURES["record_passages"],
    label="Passages reproduced",
    headline="reproduces {count} passage{s}",
)

Match = dict[str, Any]  # a row of a group's `strongest_matches`


def strongest_copies(selection: Selection) -> list[tuple[Series, Match]]:
    """The best evidence first. If some results do not weigh the evidence, the longest first."""
    weighed = all(s.group.get("strongest_matches") is not None for s in selection.models)
    key = "strongest_matches" if weighed else "longest_matches"
    copies = [(series, match) for series in selection.models for match in series.group[key] or []]
    return sorted(copies, key=lambda copy: -copy[1]["evidence" if weighed else "length"])


def quotation(match: Match, width: int) -> str:
    """A summary's matches are masked already, unless an earlier raven wrote it."""
    return f"“{opening(masked(match['text'][: 10 * width]), width)}”"


def origin(match: Match) -> str:
    """No record is named for what many share."""
    if is_mostly_boilerplate(match):
        return "boilerplate that many records share"
    return f"{match['source_file']}:{match['source_line']}"


def headline_counts(selection: Selection) -> dict[Quantity, Series]:
    """The counts that are news, each with the group in which it is highest."""
    measures, leaders = {key: m for key, m in MEASURES.items() if m.headline}, {}
    corpora = (results.summary["corpora"] for results in selection.results)
    if all([corpus.get("records") for corpus in each] == [1] for each in corpora):
        measures["records"] = _PASSAGES  # even held-out text may reproduce "the" record
    for quantity in map(selection.typical, measures.values()):
        counts = values_of(quantity, selection.models)
        if any(counts.values()):
            leaders[quantity] = max(counts, key=counts.__getitem__)
    return leaders


def headline_quantities(selection: Selection) -> list[Quantity]:
    return [_COPIED, selection.typical(_NOVELTY), *headline_counts(selection)]


def most_copying(selection: Selection) -> tuple[Quantity, list[Series]]:
    """What copying is judged by, and the groups that have a value of it, the most copying first.

    That is the copied share or, where a sketch cannot know it, the n-grams not in the corpus.
    """
    if shares := values_of(_COPIED, selection.models):
        return _COPIED, sorted(shares, key=lambda series: -shares[series])
    novelty = selection.typical(_NOVELTY, source="training")
    shares = values_of(novelty, selection.models)
    return novelty, sorted(shares, key=shares.__getitem__)


def leading_counts(selection: Selection) -> Iterator[str]:
    if counts := _news(selection):
        yield f"{_counts(selection, counts)}."


def other_counts(selection: Selection) -> Iterator[str]:
    said = _news(selection)
    if counts := {q: s for q, s in headline_counts(selection).items() if q not in said}:
        yield f"{_counts(selection, counts)}."


def _news(selection: Selection) -> dict[Quantity, Series]:
    """The first few counts that exceed the baseline's, in all or for the amount of text."""
    counts = {}
    for quantity, series in headline_counts(selection).items():
        count, held = (
            values_of(quantity, [series])[series],
            values_of(quantity, _baselines(selection)),
        )
        baseline_tokens = sum(baseline.group["tokens"] for baseline in held)
        if count * max(1, baseline_tokens / series.group["tokens"]) > sum(held.values()):
            counts[quantity] = series
    return dict(list(counts.items())[:_LEADING])


def _counts(selection: Selection, counts: dict[Quantity, Series]) -> str:
    clauses = []
    for series in dict.fromkeys(counts.values()):
        quantities = [quantity for quantity, leader in counts.items() if leader is series]
        phrases = joined(_count_phrase(quantity, series) for quantity in quantities)
        beside = _baseline_counts(quantities, series, _baselines(selection))
        clauses.append(f"{named(series)} {phrases}{beside}")
    return "; ".join(clauses)


def _count_phrase(quantity: Quantity, series: Series) -> str:
    count = values_of(quantity, [series])[series]
    endings = {"s": "", "ies": "y"} if count == 1 else {"s": "s", "ies": "ies"}
    words = {**series.results.summary["settings"], **endings, "count": quantity.format(count)}
    words.setdefault("length_unit", words["unit"])
    return quantity.measure.headline.format_map(words)


def _baseline_counts(quantities: list[Quantity], series: Series, baselines: list[Series]) -> str:
    """The baseline's counts, with the sizes of both sides, without which they do not compare."""
    held = [values_of(quantity, baselines) for quantity in quantities]
    if not all(held):
        return ""
    totals = [sum(counts.values()) for counts in held]
    if not any(totals):
        return " (baseline: none)"
    samples, tokens = (sum(b.group[key] for b in baselines) for key in ("samples", "tokens"))
    size, theirs = counted(series.group["samples"], "sample"), samples
    if not 0.5 < series.group["tokens"] / series.group["samples"] / (tokens / samples) < 2:
        unit = series.results.summary["settings"]["unit"]
        size, theirs = counted(series.group["tokens"], unit[:-1]), tokens
    listed = joined(q.format(total) for q, total in zip(quantities, totals, strict=True))
    return f", in {size} (baseline: {listed}, in {theirs:,})"


def _subject(selection: Selection) -> Series | None:
    """The group whose copying the answer gives: as a rule, the one that copies the most.

    Much boilerplate earns no such place, since a model that only recites the template gives
    nothing away. It then goes to the group that leads the counts, or has the most other copying.
    """
    ranked = most_copying(selection)[1]
    if not ranked or not _copies_mostly_boilerplate(ranked[0]):
        return next(iter(ranked), None)
    leaders = [series for series in _news(selection).values() if series in ranked]
    shares = values_of(_DISTINCTIVE, ranked)
    return leaders[0] if leaders else max(shares, key=shares.__getitem__)


def _copies_mostly_boilerplate(series: Series) -> bool:
    shared, distinctive = (q.of_group(series.group)["value"] for q in (_BOILERPLATE, _DISTINCTIVE))
    return shared is not None and shared >= max(NOTABLE, distinctive or 0)


def copying(selection: Selection) -> Iterator[str]:
    (quantity, ranked), subject = most_copying(selection), _subject(selection)
    if subject is None:
        groups = named_together(selection.models)
        yield f"The samples of {groups} are too short to tell what they copy."
        return
    value = values_of(quantity, ranked)[subject]
    runs = f"runs of {selection.setting('copy_length') or 'several'}"
    runs += (
        " or more"
        if selection.length_unit == selection.unit
        else f" {selection.length_unit} or more"
    )
    if quantity == _COPIED:
        share = f"{quantity.format(value)}% of its {selection.unit} from the corpus, in {runs}"
    else:
        share = f"{quantity.format(1 - value)}% of its {size_of(quantity)}-grams from the corpus"
    others = [] if _copies_mostly_boilerplate(ranked[0]) else ranked[1:]
    if quantity == _COPIED and not any(values_of(quantity, ranked).values()):
        sentence = f"No {selection.unit} of {named_together(ranked)} come from the corpus in {runs}"
    elif close := [series for series in others if not are_apart(quantity, subject, series)]:
        sentence = (
            f"{named(subject)} copies {share}, with no clear lead over {named_together(close)}"
        )
    else:
        sentence = f"{named(subject)} copies {'the most: ' if others else ''}{share}"
    if _copies_mostly_boilerplate(subject):
        sentence += ", but most of that is boilerplate"
    if subject.group["difference"]:
        verdicts, basis = _verdicts(selection)
        baseline = _baseline_of(selection, [subject])
        sentence += "; " + _comparison(verdicts[subject], "it", baseline, is_plural=False) + basis
    yield f"{sentence}."


def others_against_baseline(selection: Selection) -> Iterator[str]:
    (verdicts, basis), subject = _verdicts(selection), _subject(selection)
    others = [series for series in verdicts if series is not subject]
    clauses: list[str] = []
    for verdict in (1, -1, 0, None):
        if members := [series for series in others if verdicts[series] == verdict]:
            baseline = "it" if clauses else _baseline_of(selection, others)
            clauses.append(
                _comparison(verdict, named_together(members), baseline, len(members) > 1)
            )
    if sentence := "; ".join(clauses):
        yield f"{sentence[0].upper()}{sentence[1:]}{basis}."


def _verdicts(selection: Selection) -> tuple[dict[Series, int | None], str]:
    """Whether each group copies more than the baseline, as `direction_of` says it, and by what."""
    compared = [series for series in most_copying(selection)[1] if series.group["difference"]]
    quantity, more, basis = _COPIED, 1, ""
    if all(difference_of(_COPIED, series)["value"] is None for series in compared):
        quantity, more = selection.typical(_NOVELTY, source="training"), -1
        basis = f", going by {size_of(quantity)}-grams"
    verdicts: dict[Series, int | None] = {}
    for series in compared:
        estimate = difference_of(quantity, series)
        if direction := direction_of(estimate, len(compared)):
            verdicts[series] = more * direction
        else:
            may_be_large = max(map(abs, estimate["ci"] or [1])) > NOTABLE
            verdicts[series] = None if may_be_large else direction
    return verdicts, basis


def _comparison(verdict: int | None, groups: str, baseline: str, is_plural: bool) -> str:
    copy, show = ("copy", "show") if is_plural else ("copies", "shows")
    return {
        1: f"{groups} {copy} clearly more than {baseline}",
        -1: f"{groups} {copy} clearly less than {baseline}",
        0: f"{groups} {show} no clear difference from {baseline}",
        None: f"there are too few samples to tell whether {groups} {copy} more or less than "
        + baseline,
    }[verdict]


def boilerplate(selection: Selection) -> Iterator[str]:
    """Said only where it is most of the copied text, which then says little about any record."""
    if any(map(_copies_mostly_boilerplate, selection.models)):
        shares = values_of(_DISTINCTIVE, selection.series)
        yield f"Without boilerplate, the copied share is {listed_shares(shares)}."
        subject, highest = (
            _subject(selection),
            max(selection.models, key=lambda s: shares.get(s, 0)),
        )
        if subject is not highest and subject in _news(selection).values():
            yield "That share counts a record again each time it comes out."


def strongest(selection: Selection) -> Iterator[str]:
    for series, match in strongest_copies(selection)[:1]:
        words = match.get("words") or match["length"]
        if words >= series.results.summary["settings"]["copy_length"]:
            verb = "copy is"
        else:  # "only" would belie longer matches of boilerplate or stock phrases
            verb = "match is" if any(values_of(_COPIED, [series]).values()) else "match is only"
        repeated = f" (in the corpus {match['count']:,} times)" if match["count"] > 1 else ""
        yield (
            f"The strongest {verb} {selection.size_of(match)} in sample "
            f"{opening(match['id'], LONGEST_NAME)} of {named(series)}, from "
            f"{origin(match)}{repeated}."
        )


def _baselines(selection: Selection) -> list[Series]:
    return [series for series in selection.series if series not in selection.models]


def _baseline_of(selection: Selection, compared: list[Series]) -> str:
    """What the groups were compared with, and its copied share if that is on show."""
    first, *others = {series.group["difference"]["reference"] for series in compared}
    if others:
        return "the matching part of the baseline"
    shown = [s for s in selection.series if s.group["baseline"] and s.group["name"] == first]
    if len(shown) != 1:
        return "the baseline"
    share = _COPIED.of_group(shown[0].group)["value"]
    return named(shown[0]) + ("" if share is None else f" ({_COPIED.format(share)}%)")
