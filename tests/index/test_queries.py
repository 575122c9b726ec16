"""Whole indexes against a naive scan, however the corpus is divided."""

import json
import pickle
import random

import numpy as np
import pyarrow as pa
import pytest

import raven
from raven.index.build import batches, plan
from raven.index.shard import Shard
from tests.index import naive


def write_corpus(folder, draw, kinds):
    """Returns the documents, and for each of their tokens its (file, id, line)."""
    folder.mkdir()
    documents, sources = [], []
    for number in range(3):
        if draw.random() < 0.5:
            words = naive.repetitive_words(draw, draw.randint(1, 400), kinds)
            gaps = [draw.choice([" "] * 8 + ["\n", " \n\n"]) for _ in words]
            path = folder / f"{number}.txt"
            path.write_text("".join(gap + word for gap, word in zip(gaps, words, strict=True)))
            lines = 1 + np.cumsum([gap.count("\n") for gap in gaps])
            documents.append(words)
            sources.append([(path.name, None, line) for line in lines.tolist()])
            continue
        path = folder / f"{number}.jsonl"
        with path.open("w") as file:
            for line in range(1, draw.randint(2, 6)):
                words = naive.repetitive_words(draw, draw.randint(1, 120), kinds)
                print(json.dumps({"id": f"d{line}", "text": "\n".join(words)}), file=file)
                documents.append(words)
                sources.append([(path.name, f"d{line}", line)] * len(words))
    return documents, sources


def check_against_naive(index, documents, sources, draw, kinds):
    samples = [naive.partly_copied(draw, documents, kinds) for _ in range(3)]
    samples.append(documents[0] + documents[1])
    tokens = index.tokenizer.encode([" ".join(sample) for sample in samples])
    expected = [[0, *naive.match_lengths(documents, sample)] for sample in samples]
    lengths = index.match_lengths(tokens, threads=2)
    assert lengths.tolist() == [length for sample_lengths in expected for length in sample_lengths]

    entries = [word for sample in samples for word in ["", *sample]]
    ends = np.array(draw.sample(range(1, len(entries)), min(25, len(entries) - 1)))
    sizes = np.array([min(end, draw.randint(1, lengths[end] + 1)) for end in ends])
    starts = ends - sizes + 1
    found = [
        naive.occurrences(documents, entries[a : b + 1]) for a, b in zip(starts, ends, strict=True)
    ]
    assert index.store.count(tokens, starts, sizes).tolist() == list(map(len, found))

    runs, positions = index.store.locate(tokens, starts, sizes, limit=3)
    assert runs.tolist() == [run for run, occurrences in enumerate(found) for _ in occurrences[:3]]
    places = [
        (row["file"].rpartition("/")[2], row["id"], row["line"])
        for row in index.store.sources(positions).to_pylist()
    ]
    assert places == [
        sources[number][offset] for occurrences in found for number, offset in occurrences[:3]
    ]
    read = index.store.read(positions, positions + sizes[runs]).strings()
    assert read == [entries[starts[run] : ends[run] + 1] for run in runs]

    windows = np.arange(1, len(entries) - 7)[:80]
    counts = [len(naive.occurrences(documents, entries[start : start + 8])) for start in windows]
    assert index.store.count_windows(tokens, windows, 8).tolist() == counts


@pytest.mark.parametrize("seed", range(8))
def test_answers_do_not_depend_on_shards_batches_or_workers(seed, tmp_path, monkeypatch):
    draw, kinds = random.Random(seed), [2, 4, 30, 500][seed % 4]
    documents, sources = write_corpus(tmp_path / "corpus", draw, kinds)
    monkeypatch.setattr(batches, "_BATCH_SIZE", [1, 1000][seed % 2])
    signatures = set()
    for shard_tokens, workers, least_task in [(None, 1, 10**6), (97, 2, 10**6), (13, 3, 100)]:
        monkeypatch.setattr(plan, "_LEAST_TASK", least_task)
        output = tmp_path / f"index-{shard_tokens}"
        index = raven.build_index(
            tmp_path / "corpus", output, syntax=False, shard_tokens=shard_tokens, workers=workers
        )
        assert (index.tokens, index.documents) == (sum(map(len, documents)), len(documents))
        check_against_naive(index, documents, sources, draw, kinds)
        signatures.add(index.store.digest)
    assert len(signatures) == 1


@pytest.mark.parametrize("groups", [2, 32])
def test_shards_that_lack_a_run_are_not_asked_about_it_again(groups, tmp_path, monkeypatch):
    monkeypatch.setattr("raven.index.absences._MOST_GROUPS", groups)
    draw = random.Random(groups)
    documents = [[f"w{draw.randrange(5)}" for _ in range(299)] for _ in range(5)]
    texts = [" ".join(document) for document in documents]
    store = raven.build_index(texts, tmp_path / "index", syntax=False, shard_tokens=300).store
    entries = ["", *documents[4], *documents[1][:280]]
    asked, count = [], Shard.count
    monkeypatch.setattr(
        Shard, "count", lambda shard, *rest: asked.append(shard) or count(shard, *rest)
    )

    tokens = store.tokenizer.encode([" ".join(entries)])
    for _ in range(12):  # each question leaves what it showed for the next
        ends = np.array(draw.choices([40, 298, 299, 300, 400, 579], k=8))
        sizes = np.minimum(draw.choices([1, 3, 4, 5, 254, 255, 256, 257, 280, 299], k=8), ends)
        runs = [entries[end + 1 - size : end + 1] for end, size in zip(ends, sizes, strict=True)]
        expected = [len(naive.occurrences(documents, run)) for run in runs]
        assert store.count(tokens, ends + 1 - sizes, sizes).tolist() == expected

    store.match_lengths(tokens)
    asked.clear()
    assert store.count(tokens, np.array([100]), np.array([50])).tolist() == [1]
    assert asked == store.parts[3 if groups == 2 else 4 :]


def test_a_union_is_pickled_without_what_it_remembers_of_texts(tmp_path):
    for name, text in (("one", "a b c d"), ("two", "e f g h")):
        raven.build_index([text], tmp_path / name, syntax=False)
    union = raven.Index.open([tmp_path / "one", tmp_path / "two"]).store
    tokens = union.tokenizer.encode(["a b x f g"])
    assert union.match_lengths(tokens).tolist() == [0, 1, 2, 0, 1, 2]
    copy = pickle.loads(pickle.dumps(union))
    assert not copy._absences_by_text
    assert copy.count(tokens, np.array([1, 3, 4]), np.array([2, 1, 2])).tolist() == [1, 0, 1]


def test_shards_of_one_token(tmp_path):
    documents = [list("abcabcabd"), list("cab")]
    texts = [" ".join(document) for document in documents]
    index = raven.build_index(texts, tmp_path / "index", syntax=False, shard_tokens=1)
    assert len(index.store.parts) == 14
    lengths = index.match_lengths(index.tokenizer.encode(["b c a b c a b d c a"]))
    assert lengths.tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 8, 1, 2]
    assert index.find("c a b")["count"] == 3


def test_a_union_and_an_append_equal_one_index_of_both(tmp_path):
    draw = random.Random(0)
    first, first_sources = write_corpus(tmp_path / "a", draw, 4)
    second, second_sources = write_corpus(tmp_path / "b", draw, 4)
    both = raven.build_index([tmp_path / "a", tmp_path / "b"], tmp_path / "ab", syntax=False)
    for name in "ab":
        raven.build_index(
            tmp_path / name, tmp_path / f"{name}-index", syntax=False, shard_tokens=90
        )
    raven.build_index(tmp_path / "a", tmp_path / "appended", syntax=False)
    appended = raven.build_index(tmp_path / "b", tmp_path / "appended", append=True)
    union = raven.Index.open(tmp_path / "a-index", tmp_path / "b-index", tmp_path / "a-index")
    for index in (appended, pickle.loads(pickle.dumps(union))):
        assert index.store.signature() == both.store.signature()
        check_against_naive(index, first + second, first_sources + second_sources, draw, 4)


def test_the_signature_follows_order_and_document_breaks(tmp_path):
    corpora = [["a b c"], ["a c b"], ["a b", "c"], ["a", "b c"], ["a b c d"]]
    digests = {
        raven.build_index(texts, tmp_path / str(number), syntax=False).store.signature()["corpus"]
        for number, texts in enumerate(corpora)
    }
    assert len(digests) == len(corpora)


def test_the_earliest_of_very_many_occurrences(tmp_path):
    draw = random.Random(0)
    texts = [f"all rights reserved w{draw.randrange(10**6)}" for _ in range(20_000)]
    index = raven.build_index(["first line", *texts], tmp_path / "index", syntax=False)
    found = index.find("all rights reserved", limit=4)
    assert found["count"] == 20_000
    assert [place["line"] for place in found["occurrences"]] == [2, 3, 4, 5]


def test_random_ngrams_lie_in_one_document_and_cover_the_corpus(tmp_path):
    texts = ["a b c d e", "f g", "h i j <|endoftext|> k l"]
    drawn = []
    for shard_tokens in (None, 4):
        folder = tmp_path / str(shard_tokens)
        index = raven.build_index(texts, folder, syntax=False, shard_tokens=shard_tokens)
        positions = index.store.random_ngrams(3, 400, seed=1)
        drawn.append(
            ["".join(trigram) for trigram in index.store.read(positions, positions + 3).strings()]
        )
    assert drawn[0] == drawn[1]
    ngrams, counts = np.unique(drawn[0], return_counts=True)
    assert ngrams.tolist() == ["abc", "bcd", "cde", "hij"]
    assert counts.sum() == 400
    assert counts.min() > 70
    assert len(index.store.random_ngrams(6, 1000, seed=1)) == 0
    assert index.store.contains_words(pa.array(["a", "z", "l", "a", ""])).tolist() == [
        1,
        0,
        1,
        1,
        0,
    ]


def test_find_shows_context_within_the_document(tmp_path):
    rows = [{"id": 7, "text": "One. The cat's hat, again"}, {"id": "b", "text": "cat's hat"}]
    index = raven.build_index(rows, tmp_path / "index", syntax=False)
    first, second = index.find("cat’s hat", context=5)["occurrences"]
    assert index.find("cat’s hat", 10**30, 10**30)["occurrences"] == [first, second]
    assert (first["id"], first["line"]) == ("7", 1)
    assert (first["before"], first["match"], first["after"]) == (
        "One. The ",
        "cat's hat",
        ", again",
    )
    assert (second["before"], second["after"]) == ("", "")
    assert index.find("again cat") == {"count": 0, "occurrences": []}
    with pytest.raises(raven.RavenError, match="no tokens"):
        index.find(" ")


def test_indexes_with_different_tokenizers_make_no_union(tmp_path):
    raven.build_index(["a b"], tmp_path / "one", syntax=False)
    raven.build_index(["a b"], tmp_path / "other", syntax=False, lowercase=True)
    with pytest.raises(raven.RavenError, match="--lowercase"):
        raven.Index.open(tmp_path / "one", tmp_path / "other")


def test_a_union_can_do_what_all_its_members_can(tmp_path):
    index = raven.build_index(["a b c d"], tmp_path / "index", syntax=False)
    other = raven.build_index(["c d e"], tmp_path / "other", syntax=False)
    sketch = raven.build_sketch(other, tmp_path / "hashed", max_n=3)
    assert index.store.lacks("counts", "text", "bulk", match_length=np.inf) is None
    assert "no syntactic sets are in index" in index.store.lacks("syntax")
    union = raven.Index.open([tmp_path / "index", sketch]).store
    assert union.lacks(match_length=3) is None
    assert union.lacks(match_length=4) == "hashed is a sketch of n-grams up to n = 3."
    assert union.lacks("counts") == "hashed is a sketch and holds no counts."
    assert union.match_lengths(union.tokenizer.encode(["b c d e"])).tolist() == [0, 1, 2, 3, 3]
    assert union.member_of(np.array([4, 5])).tolist() == [0, 1]
    assert (union.info()["kind"], union.info()["tokens"]) == ("sketch", 7)
