"""Every form of a corpus gives the documents that were written into it."""

import bz2
import gzip
import json
import lzma
import shutil
import subprocess
from importlib import import_module

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.formats import TEXT_FORMS
from raven.inputs import json_rows, streams
from raven.inputs import pieces as cutting
from raven.inputs.corpus import spool
from raven.inputs.tally import Tally
from tests.inputs.reading import joined, message, pieces, texts, write
from tests.tiny_tokenizers import prose

TEXTS = [prose(seed, 40) for seed in range(30)] + ['"Quoted," she said;\ttabs\\too']
ROWS = [{"id": k, "text": text} for k, text in enumerate(["one two", "naïve\nthree", "four"])]
CLEAN = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
zstd = import_module(streams.COMPRESSIONS[".zst"])
PACKERS = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}


@pytest.mark.parametrize(
    "form", [name for name in TEXT_FORMS if name not in ("CoNLL-U", "Bracketed trees")]
)
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_every_form_gives_the_same_documents(form, suffix, tmp_path):
    TEXT_FORMS[form](TEXTS, tmp_path)
    for file in list(tmp_path.iterdir()) if suffix else ():
        write(file.with_name(file.name + suffix), gzip.compress(file.read_bytes()))
        file.unlink()
    tally = Tally()
    assert texts(tmp_path, tally=tally) == TEXTS
    assert (tally.documents, tally.files) == (len(TEXTS), len(list(tmp_path.iterdir())))
    assert tally.bytes_read == sum(file.stat().st_size for file in tmp_path.iterdir())


@pytest.mark.parametrize("form", ["JSON Lines", "Chat", "Parquet", "Arrow"])
def test_parts_give_the_documents_and_lines_of_the_whole(form, tmp_path):
    path = TEXT_FORMS[form]([f"text {k}" for k in range(3500)], tmp_path)
    whole, parted = Tally(), Tally()
    assert pieces(path, parted, part_bytes=5000) == pieces(path, whole)
    assert parted == whole


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_long_text_is_cut_between_words_and_keeps_its_lines(ending, tmp_path, monkeypatch):
    monkeypatch.setattr(cutting, "PIECE_CHARACTERS", 300)
    text = prose(1, 3000)
    found = pieces(
        write(tmp_path / "a.txt", "\ufeff" + text.replace("\n", ending)), part_bytes=2000
    )
    assert joined(found) == [text] and len(found) > 20
    at = 0
    for piece in found:
        assert piece.line == text.count("\n", 0, at) + 1
        assert not at or (text[at - 1].isalnum() and text[at].isspace())
        at += len(piece.text)


def test_text_without_spaces_is_still_cut(monkeypatch):
    monkeypatch.setattr(cutting, "PIECE_CHARACTERS", 10)
    for text in ("東京は広い。" * 20, "x" * 100):
        found = [piece for piece, _ in cutting.pieces([text])]
        assert "".join(found) == text and max(map(len, found)) <= 20


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\ufeff" + CLEAN),
        ("a.jsonl", CLEAN.replace("\n", "\r\n")),
        ("a.jsonl", CLEAN.replace("\n", "\r")),
        ("a.jsonl", "\n" + CLEAN.replace("\n", "\n \n")),
        ("a.jsonl", CLEAN.rstrip()),
        ("a.jsonl", CLEAN.replace("\n", "\n\ufeff")),
        ("my données.JSONL", CLEAN.replace('"text"', '"Text"').replace('"id"', '"ID"')),
        ("a.json", CLEAN),
        ("part-00000", CLEAN),
        ("a.jsonl", json.dumps(ROWS)),
        ("a.json", "\n".join(json.dumps(row, indent=2) for row in ROWS)),
        ("a.jsonl", CLEAN.replace('"id"', '"score": NaN, "big": 1' + "0" * 30 + ', "id"')),
        ("a.csv", '\ufeffID;TEXT\r\n0;one two\r\n\r\n1;"naïve\r\nthree"\r\n;\r\n2;four'),
        ("a.csv", ',id, text,\n7,0,one two,\n8,1,"naïve\nthree",\n9,2,four,\n'),
        ("a.csv", 'Export,,\n\nid, text, n\n0, one two, 1\n1, "naïve\nthree", 1\n2, four, 1\n'),
        ("a.csv", 'id,text\n0,one two\nid,text\n1,"naïve\nthree"\n2,four\n'),
        ("a.csv", 'sep=;\nid;text\n0;one two\n1;"naïve\nthree"\n2;four\n'),
    ],
)
def test_ordinary_files_read_as_the_clean_one(name, content, tmp_path):
    found = pieces(write(tmp_path / name, content))
    assert [(piece.id, piece.text) for piece in found] == [
        (str(row["id"]), row["text"]) for row in ROWS
    ]


def test_odd_values(tmp_path):
    content = (
        '{"text": ""}\n{"text": null, "id": 1}\n{"text": 12, "id": 2.0}\n"bare"\n'
        '{"text": "lone \\udbc0 and paired \\ud83d\\ude42", "id": null, "url": "u"}\n'
        '{"content": "raw\x01\tcontrols"}\n{"page": ["two", "lines"], "id": 2}\n'
    )
    expected = [
        ("2", "12"),
        (None, "bare"),
        ("u", "lone \ufffd and paired 🙂"),
        (None, "raw\x01\tcontrols"),
        ("2", "two\nlines"),
    ]
    array = "[" + content.rstrip().replace("\n", ",") + "]"
    for path in (write(tmp_path / "a.jsonl", content), write(tmp_path / "a.json", array)):
        tally = Tally()
        found = pieces(path, tally)
        assert [(piece.id, piece.text) for piece in found] == expected
        assert [piece.line for piece in found] == [3, 4, 5, 6, 7]
        assert (tally.empty, tally.opening) == (2, "12")


def test_an_array_is_read_across_any_window(tmp_path, monkeypatch):
    rows = [{"text": text, "n": [-1.5e10, True, None, "\\u"]} for text in TEXTS]
    path = write(tmp_path / "a.json", json.dumps(rows, indent=1))
    for size in (1, 7, 100):
        monkeypatch.setattr(json_rows, "_BLOCK_CHARACTERS", size)
        assert texts(path) == TEXTS


def test_only_a_title_is_passed_over(tmp_path):
    tally = Tally()
    (document,) = pieces(write(tmp_path / "a.csv", "My data\nid,text\n1,a\n"), tally)
    assert document.line == 3 and "Left out 1 line above" in tally.describe()[-1]
    labelled = write(tmp_path / "b.csv", "body,kind\nfirst,text\nsecond,code\n")
    assert "'body', 'kind'" in message(texts, labelled)


def test_csv_and_tsv_without_quoting(tmp_path):
    assert texts(write(tmp_path / "a.csv", 'text\none, two\n""\n"three, ""four"""\n')) == [
        "one, two",
        'three, "four"',
    ]
    lines = ['"Hello," he said', '"never closed', 'closed here"']
    content = "id\ttext\n" + "".join(f"{k}\t{line}\n" for k, line in enumerate(lines))
    assert texts(write(tmp_path / "a.tsv", content)) == lines


@pytest.mark.parametrize("suffix", PACKERS)
def test_concatenated_and_truncated_archives(suffix, tmp_path):
    first, second = (PACKERS[suffix].compress(CLEAN.encode() * 50) for _ in range(2))
    assert len(texts(write(tmp_path / f"a.jsonl{suffix.upper()}", first + second))) == 300
    for damaged in (first + second[:-9], CLEAN.encode()):
        path = write(tmp_path / f"b.jsonl{suffix}", damaged)
        error = message(texts, path, skip_bad_rows=True)
        assert f"{path}, line " in error and "truncated or damaged" in error and "again" in error


@pytest.mark.skipif(not shutil.which("zstd"), reason="needs the zstd command")
def test_zstd_with_a_long_window(tmp_path):
    packed = subprocess.run(["zstd", "--long=31"], input=CLEAN.encode(), capture_output=True).stdout
    with pytest.raises(zstd.ZstdError):
        zstd.decompress(packed)
    assert texts(write(tmp_path / "a.jsonl.zst", packed)) == [row["text"] for row in ROWS]


def test_turns_are_documents_with_roles(tmp_path):
    parts = [{"type": "image_url", "image_url": {}}, {"type": "text", "text": "Hi"}]
    rows = [
        {"messages": [{"role": "user", "content": parts}, {"role": "assistant", "content": None}]},
        {"conversations": [{"from": "human", "value": "Q"}, {"from": "gpt", "value": "A"}]},
        {"instruction": "Do", "input": "it", "output": "Done", "text": "### Do it ### Done"},
        {"prompt": [{"role": "system", "content": "Be"}], "chosen": "Yes", "rejected": "No"},
        {"text": "Article", "question": "Why", "answer": "Because"},
    ]
    assert [
        (piece.line, piece.role, piece.text) for piece in pieces(write(tmp_path / "a.jsonl", rows))
    ] == [
        *[(1, "user", "Hi"), (2, "user", "Q"), (2, "assistant", "A")],
        *[(3, "user", "Do"), (3, "user", "it"), (3, "assistant", "Done")],
        *[(4, "system", "Be"), (4, "assistant", "Yes"), (4, "assistant", "No")],
        *[(5, None, "Article"), (5, "user", "Why"), (5, "assistant", "Because")],
    ]


def test_named_fields(tmp_path):
    rows = [{"Title": "T", "doc": {"parts": [{"body": "one"}, {"body": "two"}]}, "text": "no"}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    for path in (write(tmp_path / "a.jsonl", rows), tmp_path / "a.parquet"):
        assert texts(path, text_fields=("title", "doc.parts.body")) == ["T", "one", "two"]
        assert texts(path, text_fields=("doc.parts.1.body",)) == ["two"]
        assert "'doc.parts.body', 'text', 'Title'" in message(texts, path, text_fields=("body",))


def test_rows_are_lines_only_if_all_are(tmp_path):
    lines = [{"text": text} for text in ("", " = A = \n", "", " b c \n")]
    assert texts(write(tmp_path / "a.jsonl", lines), part_bytes=10) == [" \n = A = \n \n b c \n"]
    assert len(texts(write(tmp_path / "b.jsonl", [*lines, {"text": "d"}]))) == 3
    pq.write_table(pa.Table.from_pylist([row | {"n": 1} for row in lines]), tmp_path / "c.parquet")
    assert len(texts(tmp_path / "c.parquet")) == 2


def test_real_files(data):
    raw = (data / "wikitext-2/wiki.test.raw").read_text()
    assert texts(data / "formats/wikitext2-raw-test.parquet", part_bytes=1000) == [raw]
    with gzip.open(data / "formats/dolma-000.json.gz") as file:
        expected = [(row["id"], row["text"]) for row in map(json.loads, file)]
    assert [
        (piece.id, piece.text) for piece in pieces(data / "formats/dolma-000.json.gz")
    ] == expected


@pytest.mark.parametrize(
    ("name", "content", "place", "remedy"),
    [
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b\n{"text": "c"}\n', "line 3", "Mend the line"),
        ("a.jsonl", '{"text": "a",\n{"text": "c"}\n', "line 1", "Mend the line"),
        ("a.jsonl", b'{"text": "a"}\n{"text": "caf\xe9"}\n', "line 2", "--encoding"),
        (
            "a.jsonl",
            '{"text": "a"}\n{"body": "b"}\n',
            "line 2",
            "'body'. Name one with --text-field",
        ),
        ("a.jsonl", '{"text": "a"}\n{"text": {"en": "b"}}\n', "line 2", "'text.en'"),
        ("a.jsonl", '{"text": "a"}\n' + "[" * 5000 + "]" * 5000 + "\n", "line 2", "200 levels"),
        ("a.json", b'[{"text": "a"},\n{"text": "caf\xe9"}]', "row 2", "--encoding"),
        ("a.txt", b"a\nb\ncaf\xe9\nc", "line 3", "--encoding"),
        ("a.csv", b"id,text\n1,a\n2,caf\xe9\n", "line 3", "--encoding"),
        ("a.csv", 'id,text\n1,"a\nb"\n2,b,c\n', "line 4", "Quote"),
        ("a.csv", 'id,text\n1,a\n2,"b\n3,c\n', "line 3", "double quotes"),
    ],
)
def test_a_bad_row_is_named_or_skipped(name, content, place, remedy, tmp_path):
    path = write(tmp_path / name, content)
    error = message(texts, path)
    assert error.startswith(f"{path}, {place}: ") and remedy in error
    tally = Tally()
    assert texts(path, tally=tally, skip_bad_rows=True)
    assert (tally.bad_rows, tally.first_bad_row) == (1, f"{path}, {place}")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.json", '[{"text": "a"},\n{"text": "b"}\n{"text": "c"}]', "line 3: invalid JSON"),
        ("a.json", '[{"text": "a"},\n{"text": "b"},\n', "line 3: invalid JSON"),
        ("a.txt", "some words here".encode("utf-16-le"), "--encoding utf-16"),
        ("a.jsonl", CLEAN.encode("utf-16"), "--encoding utf-16"),
        ("a.txt", "version https://git-lfs.github.com/spec/v1\noid", "git lfs pull"),
        ("a.parquet", "PAR1 not really", "truncated or damaged"),
        ("a.arrow", "not really", "truncated or damaged"),
        ("a.csv", "text,text\na,b\n", "Rename"),
        ("a.jsonl", gzip.compress(CLEAN.encode(), mtime=0), "end its name with .gz"),
        ("a.zip", "PK", "Unpack"),
    ],
)
def test_a_broken_file_is_refused_even_when_skipping(name, content, expected, tmp_path):
    error = message(texts, write(tmp_path / name, content), skip_bad_rows=True)
    assert name in error and expected in error


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding(encoding, tmp_path):
    for name, content in (("a.jsonl", '"café"\n'), ("a.txt", "café"), ("a.csv", "text\ncafé\n")):
        assert texts(write(tmp_path / name, content.encode(encoding)), encoding=encoding) == [
            "café"
        ]


def test_an_oversized_row_is_refused(tmp_path, monkeypatch):
    for module in (streams, json_rows):
        monkeypatch.setattr(module, "MAX_ROW_BYTES", 1000)
    monkeypatch.setattr(json_rows, "_BLOCK_CHARACTERS", 100)
    monkeypatch.setattr(streams, "_BUFFER_BYTES", 100)
    rows = ["a", "b" * 5000]
    for path in (
        write(tmp_path / "a.jsonl", rows),
        write(tmp_path / "a.json", '["a",\n"' + rows[1]),
    ):
        assert "line 2: this row is over the limit" in message(texts, path)


def test_spooled_rows_read_back(tmp_path):
    spool(["a\udbc0", {"text": b"b", "image": b"\xff", 3: {1}}, None], tmp_path / "a.jsonl")
    assert texts(tmp_path / "a.jsonl") == ["a\ufffd", "b"]
    assert "Item 2" in message(spool, ["a", 3], tmp_path / "a.jsonl")


def test_prose_is_reported_at_any_depth_and_with_any_spacing(tmp_path):
    tags = {"scores": [[0, 5, 0.5]], "notes": [[0, "It rose again."]], "lines": [["a\nb\nc"]]}
    row = {"text": "Tide.", "list": "ebb\nand\nflow", "tags": tags, "zh": [["潮水又涨起来了"]]}
    texts(write(tmp_path / "a.jsonl", [row]), tally=(tally := Tally()))
    assert tally.unread == {"list": 12, "tags.notes": 14, "tags.lines": 5, "zh": 7}
