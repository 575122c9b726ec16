import multiprocessing
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import raven
from tests import naive_measures as naive

RARE = "Quenby sold zinc thimbles at Ulverston fair, and <b>nobody</b> bought one."
STOCK = "it is one of the best of the things that there is"


def words(seed, count, kinds=30):
    rng = random.Random(seed)
    return [f"w{rng.randrange(kinds)}" for _ in range(count)]


DOCUMENTS = [words(k, 400) for k in range(3)]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    texts = [*map(" ".join, DOCUMENTS), f"They say {RARE}", *[STOCK] * 40]
    rows = [{"id": f"d{k}", "text": text} for k, text in enumerate(texts)]
    return raven.build_index(rows, tmp_path_factory.mktemp("index"), syntax=False)


def texts(count):
    return [" ".join(words(k + 9, 20) + DOCUMENTS[k % 3][k : 2 * k]) for k in range(count)]


def test_a_list_gives_the_batchs_answers_in_order_with_blanks(index, monkeypatch):
    monkeypatch.setattr("raven.scoring.trace._BATCH_CHARACTERS", 500)
    given = ["", *texts(30), " \n", "w1 w2"]
    traces = index.trace(given, prompt="w1 w2 w3\n")
    rows = [{"prompt": "w1 w2 w3\n", "text": text} for text in given]
    scored = {row["row"]: row for row in raven.score(rows, index).samples.to_pylist()}
    assert sorted(scored) == [*range(1, 31), 32]
    for number, trace in enumerate(traces):
        row = scored.get(number, {"training_match": [], "context_match": [], "copied_share": None})
        assert trace.match_lengths == naive.training(given[number].split(), DOCUMENTS)
        assert trace.match_lengths == row["training_match"]
        assert trace.context_match_lengths == row["context_match"]
        assert trace.copied_share == row["copied_share"]
        assert trace.spans == index.trace(given[number]).spans
    assert index.trace([]) == []


def test_spans_are_ranked_by_evidence_with_their_counts_and_sources(index):
    text = f"Well, {STOCK}. Then: {RARE} Yes; zinc thimbles."
    trace = index.trace(text)
    assert [(span["text"], span["count"]) for span in trace.spans] == [
        (RARE, 1),
        (STOCK, 40),
        ("zinc thimbles", 1),
    ]
    assert all(text[span["start"] : span["end"]] == span["text"] for span in trace.spans)
    assert trace.spans[1]["sources"] == index.find(STOCK, limit=3)["occurrences"]
    assert len(index.trace(text, limit=1, sources=0).spans) == 1
    assert "".join(piece for piece, _ in trace.pieces()) == text
    page = trace._repr_html_()
    assert "<mark>Quenby" in page and "&lt;b&gt;nobody" in page and "<b>nobody" not in page


def test_a_sketch_gives_spans_without_sources(index, tmp_path):
    sketch = raven.build_sketch(index, tmp_path / "sketch", max_n=10)
    trace = sketch.trace(f"So {STOCK}")
    assert trace.copied_share == index.trace(trace.text).copied_share
    assert [(s["text"], s["count"], s["sources"]) for s in trace.spans] == [(STOCK, None, [])]


def answer(job):
    index, text = job
    return index.trace(text).as_dict()


def test_threads_and_forks_give_the_same_and_nothing_is_printed(index, capfd):
    jobs = [(index, text) for text in texts(40)]
    expected = list(map(answer, jobs))
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(answer, jobs)) == expected
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(answer, jobs) == expected
    assert capfd.readouterr() == ("", "")


def test_what_is_not_text_is_refused(index):
    with pytest.raises(raven.RavenError, match="item 1 has a NoneType"):
        index.trace(["a", None])
    with pytest.raises(raven.RavenError, match="2 texts but 1 prompts"):
        index.trace(["a", "b"], ["c"])
    assert index.trace("w1 \ud800").offsets[0] == (0, 2)


def test_a_batch_of_blanks_is_no_error(index):
    result = raven.score(["", "  "], index, baseline=texts(3))
    assert result.samples["group"].to_pylist() == ["baseline"] * 3
    result = raven.score(["", "  "], index)
    assert len(result.samples) == result.groups[0]["samples"] == 0
    assert result.value("copied") is None
    assert raven.Result.open(result.folder).groups == result.groups


@pytest.mark.parametrize("shard_tokens", [None, 1000])
def test_next_tokens_are_exact_whatever_the_shards(tmp_path, shard_tokens):
    documents = [words(1, 3500, 4), words(2, 5, 4), words(3, 700, 5)]
    rows = [{"text": " ".join(document)} for document in documents]
    index = raven.build_index(rows, tmp_path / "i", syntax=False, shard_tokens=shard_tokens)
    contexts = [documents[0][max(0, end - 9) : end] for end in range(985, 1015)]
    contexts += [[], ["new"], documents[1], *(words(k, k % 9, 6) for k in range(40))]
    for context in contexts:
        length = naive.training(context, documents)[-1] if context else 0
        end = context[len(context) - length :]
        after = Counter(
            document[at] if at < len(document) else None
            for document in documents
            for at in range(length, len(document) + bool(length))
            if document[at - length : at] == end
        )
        found = index.next_tokens(" ".join(context))
        assert (found.ends, found.length) == (after.pop(None, 0), length)
        assert found == after == index.next_tokens(context) == index.next_tokens(context, length)
        assert list(found.values()) == sorted(after.values(), reverse=True)
        assert index.next_tokens(context, length + 1) == {}


def test_a_short_span_is_listed_for_rare_words_and_not_for_many_common_ones(index):
    assert index.trace(" ".join(DOCUMENTS[0][:7])).spans == []
    assert [span["text"] for span in index.trace("Ask Quenby sold it").spans] == ["Quenby sold"]
