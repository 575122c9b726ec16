"""The rule by which a record holds an item, as scoring and cleaning both apply it."""

import csv
import json
import random
from pathlib import Path

import pytest

import raven
from raven.cleaning import screens
from raven.contamination import indexed
from raven.inputs import pieces
from raven.results.selection import select
from raven.tables.catalogue import tables
from raven.tables.columns import scalar_quantities

BAKER = (
    "A baker fills 12 trays with 30 rolls each before dawn. She sells 95 rolls to the school and "
    "gives 1,200 crumbs to the sparrows. How many rolls are left for the afternoon market?"
)
RIVER = (
    "Explain why the river Vltava froze so early during the winter that followed the long siege."
)
REPETITIVE = " ".join(f"The number of people that {verb} is 9." for verb in ("go", "stay", "sit"))
ASK = "Read the following question with care, think step by step, and then give only the answer."
EXAMPLE = "Question: Which gas do green plants take in from the air by day? Answer: carbon dioxide."
QUESTIONS = [
    "Who designed the Sydney Opera House?",
    "Which river flows through Budapest and Vienna?",
    "What is the boiling point of liquid nitrogen?",
]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def filler(seed, words=30):
    return " ".join(f"w{n:x}z" for n in random.Random(seed).choices(range(4000), k=words)) + "."


def judged(items, records, **indexing):
    """Each item's verdict, after checking that cleaning removes just the records on the sheet."""
    rows = [row if isinstance(row, dict) else {"text": row} for row in records]
    Path("c.jsonl").write_text("".join(json.dumps(row) + "\n" for row in [*rows, {"text": "end"}]))
    index = raven.build_index("c.jsonl", "index", syntax=False, **indexing)
    result = raven.score(items, index, "results", contamination=True, near_copies=False)
    held = [(row["id"], row["source_line"]) for row in result.read("holders").to_pylist()]
    removed = raven.clean("c.jsonl", "out", against=items).removed
    assert sorted(held) == sorted((row["cause"], row["line"]) for row in removed)
    return result.samples["contaminated"].to_pylist()


@pytest.mark.parametrize(
    ("item", "planted", "expected"),
    [
        (BAKER, BAKER, True),
        (BAKER.upper(), BAKER, True),
        (RIVER, RIVER.upper(), True),
        (BAKER, BAKER.replace("12", "seven").replace("30", "4.5").replace("1,200", "8"), True),
        (BAKER, BAKER.replace("school", "inn").replace(". ", "\n"), True),
        (BAKER, BAKER[:60], False),
        (REPETITIVE, REPETITIVE, True),
        (REPETITIVE, "Count the number of people that", False),
        (QUESTIONS[0], f"Quiz: {QUESTIONS[0]} Utzon.", True),
        ("Who wrote Hamlet?", "Who wrote Hamlet?", True),
        ("Which of these is true?", "Which of these is true of bats?", False),
        ("What is 12 + 34?", "What is 12 + 34?", True),
        ("What is 12 + 34?", "What is 12 + 35?", False),
        (
            "What is the name of the largest city in Peru?",
            "what is the name of the largest city in Chad?",
            False,
        ),
        ("in other words", "in other words", None),
        ("How are you?", "How are you?", None),
        ("A young swan is called a ____________ .", "Sign here: ____________ .", False),
        (
            "北京大学图书馆收藏了多少册古代的线装书籍?",
            "问:北京大学图书馆收藏了多少册古代的线装书籍?",
            True,
        ),
    ],
)
def test_what_counts_as_holding_an_item(item, planted, expected):
    assert judged([item, filler(9)], [f"{filler(1)} {planted} {filler(2)}"]) == [expected, False]


def test_shared_instructions_and_examples_do_not_count():
    items = [f"{ASK}\n{EXAMPLE}\nQuestion: {question} Answer:" for question in QUESTIONS]
    assert judged(items, [f"{ASK}\n{EXAMPLE}", QUESTIONS[1]]) == [False, True, False]


def test_an_instruction_around_sums_does_not_count():
    items = [f"{ASK} What is {n} + {n * 7}?" for n in range(11, 17)]
    assert judged(items, [ASK, "What is 11 + 77?"]) == [True] + [False] * 5


def test_versions_of_one_item_are_no_instructions():
    items = [BAKER, BAKER, BAKER.upper(), BAKER.replace("95", "80"), RIVER, RIVER + " Be brief."]
    assert judged([*items, filler(3)], [BAKER, RIVER]) == [True] * 6 + [False]


def test_an_item_stitched_from_many_records_or_far_apart_is_not_held():
    phrases = [filler(seed, 9) for seed in range(4)]
    spread_out = f" {filler(7, 200)} ".join(phrases)
    assert judged([" ".join(phrases)], [*phrases, spread_out]) == [False]


def test_the_turns_of_a_record_count_together():
    phrases = [filler(seed, 9) for seed in range(3)]
    chat = [
        {"role": role, "content": text}
        for role, text in zip(("user", "assistant"), phrases[:2], strict=True)
    ]
    assert judged([" ".join(phrases)], [{"messages": chat}]) == [True]


@pytest.mark.parametrize("indexing", [{}, {"tokenizer": "whitespace", "eos": "<eos>"}])
def test_the_sheet_names_every_record_however_the_corpus_is_cut(indexing, monkeypatch):
    monkeypatch.setattr(indexed, "_READ_AT_ONCE", 23)
    monkeypatch.setattr(screens, "PIECE_CHARACTERS", 200)
    records = [f"{filler(n)} {BAKER if n % 2 else ''} {filler(n + 50)}" for n in range(8)]
    assert judged([BAKER], records, **indexing) == [True]
    with open("results/contaminated.csv") as sheet:
        (row,) = csv.DictReader(sheet)
    assert (row["records"], row["sources"]) == ("4", "c.jsonl:2; c.jsonl:4; c.jsonl:6; c.jsonl:8")


@pytest.mark.parametrize("seed", range(4))
def test_after_cleaning_running_text_no_item_is_flagged(seed, monkeypatch):
    monkeypatch.setattr(screens, "PIECE_CHARACTERS", 300)
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 300)
    chance = random.Random(seed)
    items = [filler(1000 + n, 40) for n in range(12)]
    innocent = [filler(n, chance.randint(1, 60)) + "\n" for n in range(60)]
    lines = list(innocent)
    for item in items:
        words, width = item.split(), chance.choice([8, 20, 40])
        wrapped = "".join(" ".join(words[at : at + width]) + "\n" for at in range(0, 40, width))
        lines.insert(chance.randrange(len(lines)), wrapped)
    Path("c.txt").write_text("".join(lines))
    raven.clean("c.txt", "out", against=items)
    assert Path("out/c.txt").read_text() == "".join(innocent)
    index = raven.build_index("out", "index", syntax=False)
    assert raven.score(items, index, contamination=True).groups[0]["contamination"]["samples"] == 0


def test_lines_that_a_removal_brings_together_are_judged_again():
    halves, between = [filler(1, 15), filler(2, 15)], filler(3, 200)
    Path("c.txt").write_text(f"first\n{halves[0]}\n{between}\n{halves[1]}\nlast\n")
    raven.clean("c.txt", "out", against=[" ".join([*halves, filler(4, 15)]), between])
    assert Path("out/c.txt").read_text() == "first\nlast\n"


def test_without_the_option_nothing_shown_passes_for_a_test_of_contamination():
    index = raven.build_index([{"text": BAKER}, {"text": RIVER}], "index", syntax=False)
    Path("s.toml").write_text(
        '[[test]]\nname = "t"\nkind = "threshold"\nmeasure = "contaminated"\nmax = 0\n'
    )
    for is_asked in (False, True):
        result = raven.score([BAKER.upper(), RIVER], index, contamination=is_asked)
        assert ("contamination" in tables(select(result))) == is_asked
        assert ("Contaminated" in scalar_quantities(select(result))) == is_asked
        assert ("without --contamination" in str(raven.check("s.toml", result))) != is_asked
