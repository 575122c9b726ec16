"""CoNLL-U and bracketed trees, as a corpus and as generations."""

import random
import re
from itertools import accumulate, count

import pytest

from raven.inputs import streams, treebanks
from raven.inputs.records import Parse
from raven.inputs.tally import Tally
from tests.inputs.reading import joined, message, pieces, samples, texts, write

CONLLU = re.sub(
    r"(?m)^\d.*",
    lambda row: row[0].replace(" ", "\t"),
    """# newdoc id = first
1 I _ PRON PRP _ 2 nsubj _ _
2-3 don't _ _ _ _ _ _ _ SpaceAfter=No
2 do _ AUX VBP _ 0 root _ _
3 n't _ PART RB _ 2 advmod _ _
3.1 care _ _ _ _ _ _ _ _
4 . _ PUNCT . _ 2 punct _ _

# text = Go!
1 Go _ VERB _ _ 0 root _ SpaceAfter=No
2 ! _ PUNCT _ _ 1 punct _ _

# newdoc
# text = Yes
1 Yes _ INTJ UH _ _ _ _ _
""",
)
TREES = """( (S (NP-SBJ-1 (PRP I))
    (VP (VBP do) (RB n't) (NP (-NONE- *T*-1)) (PRN (-LRB- -LRB-) (CD 1\\/2) (-RRB- -RRB-)))
    (. .)) )

(ROOT (INTJ (`` ``) (UH Yes) ('' '')))
(ROOT (UH No))
"""


@pytest.mark.parametrize(
    "content",
    [CONLLU, "\ufeff\n" + CONLLU.replace("\n", "\r\n").rstrip(), CONLLU.replace("\n\n", "\n \n")],
)
def test_conllu(content, tmp_path):
    path = write(tmp_path / "a.conllu", content)
    assert texts(path) == texts(path, parses=False) == ["I don't.\nGo!", "Yes"]
    first, second = samples(path)
    assert first.id == "first"
    assert first.parses == [
        Parse(
            ["I", "do", "n't", "."],
            ["PRP", "VBP", "RB", "."],
            [1, 1, 1, 1],
            ["nsubj", "root", "advmod", "punct"],
            span=(0, 8),
        ),
        Parse(["Go", "!"], ["VERB", "PUNCT"], [0, 0], ["root", "punct"], span=(9, 12)),
    ]
    assert second.parses == [Parse(["Yes"], ["UH"], span=(0, 3))]
    assert [sample.text for sample in samples(path, lines=True)] == ["I don't.", "Go!", "Yes"]


def test_the_spans_of_a_long_sample_follow_its_sentences(tmp_path):
    words = [f"w{number}" for number in range(500)]
    (sample,) = samples(write(tmp_path / "a.ptb", "".join(f"(S (NN {w}))\n" for w in words)))
    assert [sample.text[slice(*parse.span)] for parse in sample.parses] == words


def test_each_sentence_knows_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "small_text", lambda reading: None)
    monkeypatch.setattr(treebanks, "_BLOCK_CHARACTERS", 10)
    for parses in (True, False):
        path = write(tmp_path / "a.conllu", CONLLU)
        assert [piece.line for piece in pieces(path, parses=parses)] == [1, 9, 13]
        path = write(tmp_path / "a.mrg", TREES)
        assert [piece.line for piece in pieces(path, parses=parses)] == [1, 6]


@pytest.mark.parametrize(
    "content", [TREES, " ".join(TREES.split()), TREES.replace("    ", ""), "# comment\n" + TREES]
)
def test_trees(content, tmp_path):
    path = write(tmp_path / "a.ptb", content)
    assert texts(path) == texts(path, parses=False) == ['I don\'t (1/2).\n"Yes"\nNo']
    (sample,) = samples(path)
    first, second, third = sample.parses
    assert first.words == ["I", "do", "n't", "(", "1/2", ")", "."]
    assert first.tags == ["PRP", "VBP", "RB", "-LRB-", "CD", "-RRB-", "."]
    assert first.tree == ("S", (("NP", (0,)), ("VP", (1, 2, ("PRN", (3, 4, 5)))), 6))
    assert (second.tree, third.tree) == (("INTJ", (0, 1, 2)), ("TOP", (0,)))
    assert sample.text[slice(*second.span)] == '"Yes"'


@pytest.mark.parametrize(
    ("name", "content", "line", "remedy"),
    [
        ("a.conllu", CONLLU.replace("PUNCT\t_\t_\t1", "PUNCT\t_\t1"), 11, "tabs"),
        ("a.conllu", CONLLU.replace("_\t1\tpunct", "_\t9\tpunct"), 11, "root"),
        ("a.conllu", CONLLU.replace("_\t_\t0\troot", "_\t_\t2\troot"), 10, "root"),
        ("a.conllu", CONLLU.replace("\n\n", "\n", 1), 9, "blank line"),
        ("a.conllu", CONLLU.replace("\tGo\t", "\tGé\t").encode("cp1252"), 10, "--encoding"),
        ("a.ptb", TREES.replace("''))", "'')"), 5, "missing brackets"),
        ("a.ptb", TREES.replace("No))", "No)))"), 6, "out of place"),
        ("a.ptb", TREES.replace("(UH No)", "(X " * 300 + "(UH No)" + ")" * 300), 6, "200 levels"),
        ("a.ptb", TREES.replace("(UH Yes)", "Yes"), 5, "out of place"),
    ],
)
def test_a_broken_sentence_is_named_or_skipped(name, content, line, remedy, tmp_path):
    path, tally = write(tmp_path / name, content), Tally()
    error = message(texts, path)
    assert error.startswith(f"{path}, line {line}: ") and remedy in error
    assert texts(path, tally=tally, skip_bad_rows=True) and tally.bad_rows == 1


def test_the_quick_reading_of_trees_is_the_careful_one(tmp_path):
    generator = random.Random(0)
    items = re.findall(r"[()]|[^()]+", TREES)
    for _ in range(300):
        edited = list(items)
        edited[generator.randrange(len(items))] = generator.choice(["", "(", ")", " x ", "é\xa0y"])
        path, tallies = write(tmp_path / "a.ptb", "".join(edited)), (Tally(), Tally())
        quick, careful = (
            [
                (piece.line, piece.text)
                for piece in pieces(path, tally, parses=parses, skip_bad_rows=True)
            ]
            for tally, parses in zip(tallies, (False, True), strict=True)
        )
        assert quick == careful and tallies[0] == tallies[1]


def test_random_trees_are_read_as_nltk_reads_them(tmp_path, monkeypatch):
    nltk = pytest.importorskip("nltk")
    monkeypatch.setattr(streams, "small_text", lambda reading: None)
    monkeypatch.setattr(treebanks, "_BLOCK_CHARACTERS", 100)
    generator = random.Random(0)

    def phrase(depth):
        gap = generator.choice([" ", "\t", "\n", "\n  "])
        if not depth:
            return f"(NN{gap}{generator.choice(['tide', 'marée', '潮'])})"
        children = [phrase(generator.randrange(depth)) for _ in range(generator.randint(1, 3))]
        return f"({generator.choice(['NP', 'VP'])}{gap}{gap.join(children)})"

    written = [phrase(4) for _ in range(200)]
    found = pieces(write(tmp_path / "a.ptb", "\n".join(written)))
    trees = list(map(nltk.Tree.fromstring, written))
    assert joined(found) == ["\n".join(" ".join(tree.leaves()) for tree in trees)]

    def shape(tree, numbers):
        if tree.label() == "NN":
            return next(numbers)
        return tree.label(), tuple(shape(child, numbers) for child in tree)

    assert [piece.parses[0].tree for piece in found] == [shape(t, count()) for t in trees]
    assert [piece.line for piece in found] == list(
        accumulate((text.count("\n") + 1 for text in written[:-1]), initial=1)
    )


def test_real_treebanks_agree_with_nltk_and_each_other(data):
    nltk = pytest.importorskip("nltk")
    path = data / "formats/treebank/GUM_news_nasa.ptb"
    trees = [nltk.Tree.fromstring(tree) for tree in path.read_text().strip().split("\n\n")]
    (bracketed,), (arcs,) = samples(path), samples(path.with_suffix(".conllu"))
    assert [parse.tags for parse in bracketed.parses] == [
        [tag for _, tag in t.pos()] for t in trees
    ]
    assert [parse.words for parse in bracketed.parses] == [parse.words for parse in arcs.parses]

    path = data / "formats/treebank/en_ewt-ud-dev.conllu"
    found = pieces(path)
    written = re.findall(r"(?m)^# text = (.*)", path.read_text())
    assert [piece.text[slice(*parse.span)] for piece in found for parse in piece.parses] == written
    assert joined(found) == texts(path, parses=False)
