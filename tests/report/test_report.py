import base64
import gzip
import html
import json
import random

import pytest

import raven
from raven import RavenError
from raven.figures import select
from raven.report import page, payload
from raven.tables.findings import findings
from tests.figures.made_up import WORDS, document, rows, words


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing takes most of a small report's time."""
    monkeypatch.setattr(page, "_pictures", lambda selection: [])


def samples_of(results, most_bytes=10**7):
    data = payload.payload(select(results), most_bytes)
    assert len(data.records) + len(data.tokens) <= most_bytes
    return json.loads(gzip.decompress(base64.b64decode(data.records)))["samples"]


def test_a_thousand_samples_of_a_thousand_tokens_all_fit_in_15_mb(indexes, tmp_path):
    draw, source = random.Random(0), document("web-1")
    vocabulary = [word + other[:2] for word in WORDS for other in WORDS[:1200:40]]

    def text():
        copies = [source[start : start + 20] for start in draw.sample(range(380), 10)]
        return " ".join(w for copy in copies for w in copy + draw.choices(vocabulary, k=80))

    prompts = (" ".join(draw.choices(vocabulary, k=512)) for _ in range(1000))
    result = raven.score([{"prompt": p, "generation": text()} for p in prompts], indexes[0])
    assert result.groups[0]["tokens"] == 1_000_000
    path = raven.write_report(result, tmp_path / "report.html")
    assert path.stat().st_size < 15_000_000
    assert "This page shows" not in path.read_text()


def test_with_too_many_samples_the_page_says_which_it_shows(indexes, monkeypatch, no_pictures):
    texts = [words(k, 200 - k) + document("web-1")[:k] for k in range(10, 70)]
    result = raven.score(map(" ".join, texts), indexes[0], baseline=[" ".join(words(1, 200))])
    monkeypatch.setattr(payload, "TOKENS", 4200)
    text = page.page(select(result))
    assert "This page shows 21 of the 61 samples" in text
    assert "20 of 60, namely the 10 with the longest training matches and 10 drawn" in text
    longest = sorted(s["longest"] for s in samples_of(result))
    assert len(longest) == 21 and longest[-10:] == list(range(60, 70))


def test_samples_that_take_too_many_bytes_are_thinned(pair):
    assert 3 <= len(samples_of(pair, most_bytes=15_000)) < len(samples_of(pair)) == 36


def test_a_lone_sample_longer_than_the_page_is_cut(indexes, monkeypatch):
    monkeypatch.setattr(payload, "TOKENS", 150)
    (sample,) = samples_of(raven.score([" ".join(words(0, 400))], indexes))
    assert (sample["length"], sample["text"]) == (400, " ".join(words(0, 400)[:150]))


def test_a_samples_own_fields_stay_out_of_the_page(indexes):
    result = raven.score(rows(0, 120, email="someone@example.org"), indexes[0])
    assert "email" in result.samples.column_names
    assert "example.org" not in json.dumps(samples_of(result))


def test_the_page_opens_with_the_terminals_findings(pair, no_pictures):
    for text in findings(select(pair)).values():
        assert text in html.unescape(page.page(select(pair)))


def test_the_command_writes_a_page_that_names_no_results_folder(pair, raven, tmp_path):
    assert raven("report", pair.folder).stdout == "reports/pair.html\n"
    assert str(tmp_path.parent) not in (tmp_path / "reports/pair.html").read_text()


def test_only_a_report_of_the_same_results_is_replaced(pair, twelve, tmp_path, no_pictures):
    path = raven.write_report(pair, tmp_path / "report.html")
    first = path.read_bytes()
    assert raven.write_report(pair, path).read_bytes() == first
    with pytest.raises(RavenError, match="--force"):
        raven.write_report(twelve, path)
    assert raven.write_report(twelve, path, force=True).read_bytes() != first
    path.write_text("the user's")
    with pytest.raises(RavenError, match="did not write it"):
        raven.write_report(pair, path, force=True)
    with pytest.raises(RavenError, match="is a folder"):
        raven.write_report(pair, tmp_path)
