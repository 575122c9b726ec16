import base64
import gzip
import json
import re

import pytest

import raven
from raven.report import page, payload
from raven.report.masking import mask_content, mask_passages
from tests.figures.made_up import words

KEY, OTHER_KEY = "sk-Qx7mTz41LpWv90aa", "sk-Zz93kkPq17RdYu55"


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(page, "_pictures", lambda selection: [])


def prose(seed, size=30):
    return " ".join(words(seed, size))


def shared(tmp_path, corpus, samples, **options):
    """All the text of the masked report and of the other, and the former's data."""
    rows = [{"id": f"owner{k}@ids.example", "text": text} for k, text in enumerate(corpus)]
    index = raven.build_index(rows, tmp_path / "index", syntax=False)
    result, texts = raven.score(samples, index, **options), []
    for show in (True, False):
        html = raven.write_report(result, tmp_path / "r.html", show_secrets=show).read_text()
        data = gzip.decompress(base64.b64decode(re.search(r'id="records">([^<]*)', html)[1]))
        texts.append(re.sub('octet-stream"[^<]*', "", html) + data.decode())
    return texts[1], texts[0], json.loads(data)


# What the corpus has, what the model wrote, and the text that must not be passed on.
CASES = {
    "leaked": (f"{prose(1)} {KEY} {prose(2)}", f"{prose(1)} {KEY} zorblat", KEY[3:]),
    "beside the source": (f"{prose(1)} {KEY} {prose(2)}", prose(1), KEY[3:]),
    "elsewhere in the record": (f"{prose(1, 80)} {prose(2)} {KEY}", prose(1, 80), KEY[3:]),
    "replaced in a near copy": (
        f"{prose(1)} {KEY} {prose(2)}",
        f"{prose(1)} {OTHER_KEY} {prose(2)}",
        KEY[3:],
    ),
    "begun by the copy": (
        f"{prose(1)} 4111 1111 1111 1111 {prose(2)}",
        f"{prose(1)} 4111 1111 oh no",
        "4111",
    ),
    "cut by the quotation": (
        f"{prose(1)} {prose(2, 13)} wilma.quarrel@post.example {prose(3, 400)}",
        prose(1),
        "quarrel",
    ),
    "in a prompt": (prose(1), {"prompt": f"Use {KEY}.", "generation": "Yes."}, KEY[3:]),
    "named by the prompt": (
        prose(1),
        {"prompt": "The password is", "generation": " tiger77x, yes"},
        "tiger77x",
    ),
    "a sample's id": (prose(1), {"id": "me@home.example", "generation": "Hi"}, "me@home"),
    "a record's id": (prose(1), prose(1), "owner0@"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_report_passes_on_no_secret_unless_asked(tmp_path, case):
    record, sample, secret = CASES[case]
    masked, shown, _ = shared(tmp_path, [record, *map(prose, range(10, 20))], [sample])
    assert secret in shown and "does not mask" in shown
    assert secret not in masked


def test_the_rest_of_the_page_keeps_its_text_and_its_offsets(tmp_path):
    sample = f"😀 {prose(1)} {KEY} zorblat"
    _, _, data = shared(tmp_path, [f"{prose(1)} {KEY} and so on"], [sample])
    assert data["samples"][0]["text"] == sample.replace(KEY, "•" * len(KEY))
    assert {copy["source_after"] for copy in data["samples"][0]["copies"]} == {" and so on"}
    assert [(row["kind"], row["source_line"]) for row in data["secrets"]] == [("key", 1)]
    assert data["words"][0]["context"].endswith("••• zorblat")


def test_canaries_are_masked_whether_or_not_they_came_out(tmp_path):
    out, kept = "purple walrus ate quince", "amber heron sold figs"
    record = f"{prose(1)} {out} {prose(2, 3)} {kept}"
    masked, shown, _ = shared(tmp_path, [record], [f"{prose(1)} {out}"], canaries=[out, kept])
    assert "walrus" in shown and "heron" in shown
    assert "walrus" not in masked and "heron" not in masked and prose(1) in masked


def test_a_memorised_passage_is_masked_across_its_two_parts():
    passage = {"prompt": "Write to wilma.quar", "text": "rel@post.example today"}
    mask_passages([passage])
    assert passage == {"prompt": "Write to " + "•" * 10, "text": "•" * 16 + " today"}


def test_a_quotation_of_format_1_is_spaced_and_then_masked():
    copy = {"kind": "match", "start": 0, "end": 6, "source_text": "so far"}
    copy |= {
        "source_before": "To ann. lee @ post. example",
        "source_after": "as 4111111111111111 ok",
    }
    payload._space_quotation(copy, "so far", "words")
    sample = {"id": "1", "prompt": "", "text": "so far", "copies": [copy]}
    lists = {name: [] for name in ("records", "structures", "words", "secrets")}
    mask_content({"samples": [sample], **lists}, {}, None)
    assert copy["source_before"] == "To " + "•" * 24 + " "
    assert copy["source_after"] == " as " + "•" * 16 + " ok"
