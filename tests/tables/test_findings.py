import copy
from dataclasses import replace

import pytest

import raven
from raven.figures import select
from raven.measures import MEASURES
from raven.results.folder import Results
from raven.tables.findings import ANSWER, findings
from tests.figures.made_up import people, rows


def headline(results):
    found = findings(select(results))
    return f"{found['Copying']} {found.get('Other groups', '')}"


def with_shares(results, shares, differences):
    """Results with as many groups as `shares`. Each estimate is a value and its interval."""
    summary = copy.deepcopy(results.summary)
    model, *_, baseline = summary["groups"]
    summary["groups"] = [baseline]
    for k, estimates in enumerate(zip(shares, differences, strict=True)):
        copied, difference = ({"value": v, "ci": ci or None} for v, *ci in estimates)
        changed = {"copied": copied, "difference": model["difference"] | {"copied": difference}}
        summary["groups"].append(model | changed | {"name": f"m{k}"})
    return Results(results.folder, summary)


def test_findings_say_what_was_planted(pair):
    found = findings(select(pair))
    assert "Syntax" not in found and "Self-repetition" not in found
    assert found["Reproduced"] == (
        "“small” reproduces 2 training records and copies 2 passages of 100 words or more "
        "(baseline: none)."
    )
    # Any of a baseline of 12 might have been a whole copy.
    assert "too few samples to tell whether it copies more or less" in found["Copying"]
    assert "For each group: The lengths differ" in found["Comparability"]
    assert "135 words in sample p" in found["Strongest copy"]
    assert "occur 2.00 times" in found["Repeated in training"]
    assert "“small”" in found["Against the baseline"]


def test_findings_name_groups_however_many_there_are(twelve):
    found = findings(select(twelve))
    assert "between" in found["Novelty"] and "against" in found["Novelty"]
    assert "no clear lead over" in found["Copying"] and "9 other groups" in found["Copying"]
    assert all("“" in text for topic, text in found.items() if topic != "Comparability")


@pytest.mark.parametrize(
    ("difference", "verdict"),
    [
        ((0.05, 0.01, 0.09), "it copies clearly more than"),
        ((-0.05, -0.09, -0.01), "it copies clearly less than"),
        ((0.01, -0.01, 0.03), "it shows no clear difference from the baseline (0.0%)"),
        ((0.05, 0, 0.09), "too few samples to tell whether it copies more or less"),
        ((0.5,), "too few samples to tell whether it copies more or less"),
    ],
)
def test_the_verdict_follows_the_interval(pair, difference, verdict):
    assert verdict in headline(with_shares(pair, [(0.2, 0.1, 0.3)], [difference]))


@pytest.mark.parametrize(
    ("second", "leads"), [((0.1, 0.05, 0.19), True), ((0.1, 0.05, 0.21), False), ((0.1,), False)]
)
def test_a_group_copies_the_most_only_if_its_interval_stands_apart(pair, second, leads):
    text = headline(with_shares(pair, [(0.3, 0.2, 0.4), second], [(0, -1, 1)] * 2))
    assert ("“m0” copies the most: 30.0%" in text) == leads
    assert ("no clear lead over “m1”" in text) != leads


def test_one_of_forty_groups_needs_more_than_its_95_percent_interval(pair):
    shares, level = [(0.2, 0.1, 0.3)] * 40, [(0, -0.04, 0.04)] * 39
    assert "clearly more" not in headline(with_shares(pair, shares, [(0.05, 0.01, 0.09), *level]))
    text = headline(with_shares(pair, shares, [(0.1, 0.06, 0.14), *level]))
    assert "; it copies clearly more" in text and "38 other groups show no clear difference" in text


def test_a_loop_is_not_called_a_copy_and_few_samples_prove_nothing(indexes):
    result = raven.score({"loop": ["x y z " * 50]}, indexes[0], baseline=rows(0, 0)[:2])
    found = findings(select(result))
    assert found["Copying"].startswith("No words of “loop” come from the corpus")
    assert "too few" in found["Copying"] and "so few" in found["Against the baseline"]
    assert "98.0% for “loop”" in found["Self-repetition"]  # all but the first 3 of 147


def test_a_count_joins_the_headline_through_its_measure(pair, monkeypatch):
    measure = replace(MEASURES["longest_match"], headline="runs on for {count} {unit}")
    monkeypatch.setitem(MEASURES, measure.key, measure)
    said = " ".join(findings(select(pair)).values())
    assert "“large” runs on for 135 words, in 12 samples (baseline: 6, in 12)" in said


def test_a_short_sketch_is_judged_by_its_ngrams(indexes, tmp_path):
    sketch = raven.build_sketch(indexes[0], tmp_path / "sketch", max_n=3)
    result = raven.score({"m": rows(0, 120)}, sketch, baseline=people(), workers=1)
    assert "of its 3-grams from the corpus; it copies clearly more" in headline(result)


@pytest.mark.parametrize(
    ("followed", "of", "said"), [(19, 50, False), (20, 50, True), (5, 5, True)]
)
def test_following_is_said_once_a_sample_follows_far(indexes, followed, of, said):
    result = raven.score([{"text": "a " * followed, "true_continuation": "a " * of}], indexes[0])
    assert ("True continuations" in findings(select(result), brief=True)) == said


def test_the_answer_names_the_group_that_leaks_and_not_the_one_that_recites_a_template(tmp_path):
    template = "Thank you for writing to us , we will look into this matter at once ."
    notes = [" ".join(f"note{k}x{word}" for word in range(12)) for k in range(30)]
    index = raven.build_index([f"{template} {n}" for n in notes], tmp_path / "i", syntax=False)
    groups = {
        "early": [f"{template} {template} new{k}" for k in range(30)],
        "late": [f"{template} {notes[k] if k < 3 else notes[k].upper()[::-1]}" for k in range(30)],
    }
    result = raven.score(groups, index)
    assert result.value("copied", group="early") > result.value("copied", group="late")
    found = findings(select(result))
    assert found["Reproduced"].startswith("“late” reproduces 3 training records")
    assert found["Copying"].startswith("“late” copies") and "boilerplate" in found["Copying"]
    assert not any("early" in found[topic] or ". “" in found[topic] for topic in ANSWER)


def test_a_count_that_the_baseline_exceeds_does_not_open_the_answer(indexes):
    result = raven.score({"m": rows(0, 120)[:1] + people()}, indexes[0], baseline=rows(0, 120))
    found = findings(select(result))
    assert "Reproduced" not in found and "(baseline: " in found["Also found"]


def test_in_a_corpus_of_one_record_the_answer_counts_passages(tmp_path):
    lines = [" ".join(f"l{line}w{k}" for k in range(60)) for line in range(20)]
    (tmp_path / "train.txt").write_text("\n".join(lines))
    index = raven.build_index(tmp_path / "train.txt", tmp_path / "index", syntax=False)
    result = raven.score(lines[:10:2], index, baseline=[lines[19], *["not in it " * 20] * 4])
    assert findings(select(result))["Reproduced"].startswith("“generations” reproduces 5 passages")
