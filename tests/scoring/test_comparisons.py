import random

import pytest

import raven


def words(seed, count):
    rng = random.Random(seed)
    return [f"w{int(rng.paretovariate(0.4)) % 400}" for _ in range(count)]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    corpus = [{"text": " ".join(words(0, 5000))}]
    return raven.build_index(corpus, tmp_path_factory.mktemp("index"), syntax=False)


def differences(result):
    found = result.groups[0]["difference"]
    rows = [row for source in found["ngrams"].values() for row in source]
    return [*rows, *found["truncated_mean"].values(), found["creativity_index"], found["copied"]]


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("marker", [[], ["<|endoftext|>"]])
def test_text_cut_into_short_samples_does_not_differ_from_itself(index, swapped, marker):
    texts = [words(k, 300) for k in range(1, 21)]
    pieces = [
        [*t[k : k + 7], *marker, *t[k + 7 : k + 15]] for t in texts for k in range(0, 300, 15)
    ]
    wholes = [[word for piece in pieces[k : k + 20] for word in piece] for k in range(0, 400, 20)]
    first, second = ([" ".join(text) for text in part] for part in (pieces, wholes))
    result = raven.score(second if swapped else first, index, baseline=first if swapped else second)
    assert result.groups[0]["difference"]["cut"]
    for row in differences(result):
        if row["value"] is not None:
            assert row["value"] == pytest.approx(0, abs=1e-9)
            assert row["ci"][0] <= 0 <= row["ci"][1]
    uncut = (result.value("novelty", g["name"], n=1, source="context") for g in result.groups)
    assert abs(next(uncut) - next(uncut)) > 0.2


def test_a_piece_has_the_text_before_it_as_its_prompt(index, monkeypatch):
    monkeypatch.setattr("raven.scoring.pipeline._BATCH_CHARACTERS", 3000)
    monkeypatch.setattr("raven.scoring.comparisons._TOKENS_AT_ONCE", 300)

    def rows(seed, length, starts):
        return [
            {"prompt": " ".join(text[k - 30 : k]), "text": " ".join(text[k : k + length])}
            for text in (words(seed + number, 230) for number in range(30))
            for k in starts
        ]

    short = rows(100, 20, [30])
    cut = raven.score(short, index, baseline=rows(200, 200, [30]))
    by_hand = raven.score(short, index, baseline=rows(200, 20, range(30, 230, 20)))
    assert not by_hand.groups[0]["difference"]["cut"]
    for found, expected in zip(differences(cut), differences(by_hand), strict=True):
        assert found["value"] == pytest.approx(expected["value"])


def test_a_copy_late_in_a_long_reply_is_not_cut_away(index):
    late = [" ".join(words(k, 100) + words(0, 5000)[k * 100 :][:100]) for k in range(1, 31)]
    rows = [{"prompt": f"question {k}", "text": text} for k, text in enumerate(late)]
    result = raven.score(rows, index, baseline=[" ".join(words(k, 20)) for k in range(40, 70)])
    assert result.groups[0]["difference"]["copied"]["value"] == pytest.approx(0.5, abs=0.1)


def test_short_copies_still_differ_from_a_long_baseline(index):
    corpus = words(0, 5000)
    copies = [" ".join(corpus[k * 40 : k * 40 + 10 + k]) for k in range(30)]
    result = raven.score(copies, index, baseline=[" ".join(words(k, 400)) for k in range(1, 31)])
    assert result.groups[0]["difference"]["copied"]["ci"][0] > 0.3


def test_a_sample_too_short_for_a_measure_is_left_out(index):
    corpus = words(0, 5000)
    short, long = [" ".join(corpus[k : k + 4]) for k in range(20)], " ".join(corpus[:120])
    result = raven.score(short, index)
    for measure in ("creativity_index", "copied", "supercopy_rate"):
        assert result.value(measure) is None
    assert (result.value("coverage", length=4), result.value("coverage", length=5)) == (1, None)
    result = raven.score([*short, long], index)
    assert [result.value(m) for m in ("creativity_index", "copied", "supercopy_rate")] == [0, 1, 1]


def test_unk_on_one_side_is_named_beside_the_difference(index):
    raw = [" ".join(["The", *words(k, 40)]) for k in range(1, 21)]
    unknown = [text.replace("w1 ", "<unk> ") for text in raw]
    (caveat,) = raven.score(unknown, index, baseline=raw).groups[0]["difference"]["caveats"]
    assert caveat.startswith("This group writes <unk> and baseline does not")
    assert raven.score(unknown, index, baseline=unknown).groups[0]["difference"]["caveats"] == []


def test_the_creativity_range_is_a_setting_in_the_signature(index):
    text = " ".join([*words(0, 6), "new", "words"])
    result = raven.score([text], index, creativity_lengths=(6, 8))
    assert result.signature["creativity"] == "6-8"
    assert result.value("creativity_index") == 2 / 8 + 1 + 1
    with pytest.raises(raven.RavenError, match="such as 5-12"):
        raven.score([text], index, creativity_lengths="12-5")


def test_rare_words_outweigh_punctuation_and_stock_phrases(tmp_path):
    rule, stock = "# = " * 20, "and it is in the end one of the most of the"
    rare = "Quenby sold zinc thimbles at Ulverston fair today"
    corpus = [{"text": text} for text in [rule, rare, *[stock] * 30]]
    index = raven.build_index(corpus, tmp_path / "index", tokenizer="whitespace", syntax=False)
    (group,) = raven.score([rule, stock, rare], index).groups
    assert [match["sample"] for match in group["longest_matches"]] == [0, 1, 2]
    assert [match["sample"] for match in group["strongest_matches"]] == [2, 1, 0]


def test_every_bin_of_positions_but_the_first_has_an_interval(index):
    corpus = words(0, 5000)
    (group,) = raven.score([" ".join(corpus[k : k + 250]) for k in range(12)], index).groups
    first, *later = group["by_position"]
    assert first["ci"] is None
    assert [(row["mean"], row["ci"][1]) for row in later] == [(10, 10), (10, 10)]


def test_one_long_baseline_is_resampled_as_if_it_came_in_blocks(index):
    text = words(1, 2400)
    samples = [" ".join(words(k, 20)) for k in range(2, 40)]
    blocks = [" ".join(text[k : k + 80]) for k in range(0, 2400, 80)]
    whole, given = (
        differences(raven.score(samples, index, baseline=baseline))
        for baseline in ([" ".join(text)], blocks)
    )
    assert all(row["ci"] for row in whole)
    for ours, theirs in zip(whole, given, strict=True):
        assert [ours["value"], *ours["ci"]] == pytest.approx([theirs["value"], *theirs["ci"]])
    too_short = raven.score(samples, index, baseline=[" ".join(text[:700])])
    assert not any(row["ci"] for row in differences(too_short))
