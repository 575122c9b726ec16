"""What paths, folders, globs and URLs stand for."""

import glob
import gzip
import io
import json
import lzma
import os
import shutil
import zipfile

import fsspec
import pandas as pd
import pytest

from benchmarks.formats import TEXT_FORMS
from raven import build_index
from raven.api.corpora import paths_of
from raven.index.build import provenance
from raven.inputs import remote
from raven.inputs.files import find_files
from tests.inputs.reading import message, pieces, texts, write


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(*paths, **options):
    return [file.name for file in find_files(paths, **options).files]


@pytest.mark.parametrize(
    ("taken", "left_out"),
    [
        ("wiki.train.tokens", "wiki.test.raw wiki.valid.tokens"),
        (
            "data/train-00000-of-00002-9f3a.parquet",
            "data/test-00000-of-00001-b2c4.parquet README.md",
        ),
        ("train/00.jsonl.zst", "test.jsonl.zst val.jsonl.zst"),
        ("c4-train.00000-of-01024.json.gz", "c4-validation.00000-of-00008.json.gz"),
        ("Train.csv extra.csv", "DEV.csv"),
        ("train/data-0.arrow", "dataset_dict.json train/state.json validation"),
        ("train.jsonl", "eval.jsonl evaluation testing.csv"),
        ("train.txt", "test_unseen.txt valid2.txt"),
        ("notes.jsonl train.jsonl", "test_biology.jsonl"),
        ("crash-test.md dev-notes.md train.md", ""),
        ("crash-test.json lake.json train.json", ""),
        ("a.txt b.txt c.txt d.txt", "clean.py page.html"),
        ("train.bin", "prepare.py val.bin"),
        ("eval.py test/a.py train.py", ""),
        ("dev.txt test.txt", ""),
        ("citation.jsonl test-cricket.txt train-station.txt trainers.txt", ""),
        ("documents/a.json.gz", "attributes"),
        ("part-0.npy", "part-0.csv.gz"),
        ("a.txt b", ".git .hidden.txt LICENSE photo.png tokenizer.json"),
    ],
)
def test_a_walk_reports_all_that_it_leaves_out(taken, left_out, tmp_path):
    for name in f"{taken} {left_out}".split():
        write(tmp_path / "c" / name, "x")
    found = find_files(["c"])
    assert [file.name for file in found.files] == [f"c/{name}" for name in taken.split()]
    assert sorted(name for name, _ in found.left_out) == sorted(f"c/{n}" for n in left_out.split())
    assert all(name in " ".join(found.describe()) for name in left_out.split())


def test_own_output_is_left_out(tmp_path):
    for name in (
        "i/manifest.json",
        "i/shards/0.arrow",
        "r/summary.json",
        "r/samples.parquet",
        "a.txt",
    ):
        write(tmp_path / name, "x")
    assert find_files(["."]).left_out == [("i", "raven's own output"), ("r", "raven's own output")]
    assert "raven's own output" in message(names, "i")


def test_a_named_file_is_always_read_and_only_once(tmp_path):
    for name in ("train.txt", "test.txt", "notes[1].log"):
        write(tmp_path / "c" / name, "x")
    (tmp_path / "c/again.txt").symlink_to("train.txt")
    (tmp_path / "c/up").symlink_to(tmp_path / "c")
    found = find_files(["c", "c/t*.txt", "c/notes[1].log"])
    assert [file.name for file in found.files] == ["c/again.txt", "c/test.txt", "c/notes[1].log"]
    assert not found.left_out
    assert names("c", corpus=False) == ["c/again.txt", "c/test.txt"]


def test_a_link_is_read_by_its_own_name(tmp_path):
    (tmp_path / "a.jsonl.gz").symlink_to(write(tmp_path / "blobs/3f9a", gzip.compress(b'"text"')))
    assert texts("a.jsonl.gz") == ["text"]
    (tmp_path / "blobs/3f9a").unlink()
    assert "links to a file that is not there" in message(names, "a.jsonl.gz")
    assert "no such file" in message(names, "b*.txt")


def test_the_stamp_sees_an_edit_that_keeps_size_and_time(tmp_path):
    before = find_files([path := write(tmp_path / "a.txt", "one")]).files[0].stamp
    status = path.stat()
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        os.utime(write(path, "two"), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert find_files([path]).files[0].stamp != before


def test_fsspec_urls(tmp_path):
    folder = f"memory://{tmp_path.name}"
    for name in ("train.jsonl.gz", "test.jsonl.gz"):
        with fsspec.open(f"{folder}/{name}", "wb") as file:
            file.write(gzip.compress(f'"{name}"'.encode()))
    assert texts(folder) == ["train.jsonl.gz"]
    assert texts(f"{folder}/*.gz") == ["test.jsonl.gz", "train.jsonl.gz"]
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(TEXT_FORMS["Parquet"](["one", "two"], tmp_path), "inner/a.parquet")
    assert texts(f"zip://inner::{tmp_path}/a.zip") == ["one", "two"]
    assert texts(f"file://{tmp_path}/corpus.parquet") == ["one", "two"]
    assert "cannot be read" in message(names, "nowhere://a.txt")


def test_a_dataset_saved_twice(tmp_path):
    datasets = pytest.importorskip("datasets")
    old, new = (datasets.Dataset.from_dict({"text": list(words)}) for words in ("abc", "de"))
    datasets.DatasetDict(train=old, extra=old).save_to_disk("d", num_shards={"train": 3})
    datasets.DatasetDict(train=new).save_to_disk("d")
    assert texts("d") == texts("d/train") == ["d", "e"]
    assert "earlier save_to_disk" in " ".join(find_files(["d"]).describe())
    (tmp_path / "d/train/data-00000-of-00001.arrow").unlink()
    assert "which is not there" in message(names, "d")


def test_a_folder_of_source_code(tmp_path):
    code = {"Makefile": "all:", "a.py": "x = 1", "b.rs": "fn f()", "c/d.js": "{}", "e.toml": "k=1"}
    others = {"a.out": b"\x7fELF\0", "logo.png": b"\x89PNG", "package.json": '{"name": "n"}'}
    for name, content in (code | others | {"rows.jsonl": [{"text": "A row."}]}).items():
        write(tmp_path / "src" / name, content)
    assert texts("src") == [*code.values(), "A row."]
    assert [name for name, _ in find_files(["src"]).left_out] == [f"src/{n}" for n in others]


def test_an_archive_beside_its_copy_counts_once(tmp_path):
    content = b"tide " * 50_000
    for name, stored in {
        "a.txt": content,
        "a.txt.gz": gzip.compress(content),
        "a.txt.xz": lzma.compress(content),
        "half.txt": content[:100_000],
        "half.txt.gz": gzip.compress(content),
        "other.txt": content + b"in",
        "other.txt.gz": gzip.compress(content + b"out"),
    }.items():
        write(tmp_path / "c" / name, stored)
    for path in ("c", "c/*"):
        assert names(path) == ["c/a.txt", "c/half.txt.gz", "c/other.txt", "c/other.txt.gz"]
    assert "c/a.txt.gz" in find_files(["c"]).describe()[0]


def test_a_list_holds_paths_or_texts(tmp_path):
    write(tmp_path / "my notes/a.md", "one two three")
    for paths in (
        ["my notes/*.md"],
        ["my notes/a.md", "my nites"],
        ["typo.rst"],
        ["s3://bucket/corpus"],
        [tmp_path / "a", "b", "c"],
    ):
        assert paths_of(paths) == list(map(str, paths))
    for given in (["yes", "no"], ["and/or"], ["a.txt", "It is in the file a.txt"], [""], ["a\n"]):
        assert paths_of(given) is None
    assert "no such file" in message(build_index, ["my notes/a.md", "my notes/b.nd"], "i")
    for corpus in (glob.iglob("*/*.md"), tmp_path.glob("*/*.md"), {"my notes"}):
        assert build_index(corpus, "i", syntax=False, force=True).find("two three")["count"] == 1


@pytest.mark.parametrize("hashed", [4 << 20, 256])
def test_append_skips_a_file_under_another_name(hashed, tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "_HASHED_BYTES", hashed)

    def appended(name):
        return build_index(name, "i", append=True).find("low tide")["count"]

    content = b"low tide. " * 900
    build_index(first := write(tmp_path / "a.txt", content), "i", syntax=False)
    assert appended(write(tmp_path / "copy.txt", content)) == 900
    assert appended(write(tmp_path / "a.txt.gz", gzip.compress(content))) == 900
    assert appended(first.rename("renamed.txt")) == 900
    assert appended(write(tmp_path / "b.txt", content.replace(b"low", b"ebb", 1))) == 1799


PACKINGS = {"": bytes, ".gz": gzip.compress, ".xz": lzma.compress}


def tides(count, start=0):
    rows = ({"text": f"The tide turned {k} times."} for k in range(start, start + count))
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def append(path):
    return build_index(path, "i", append=True).find("tide turned")["count"]


@pytest.mark.parametrize("stays", [False, True])
@pytest.mark.parametrize("rows", [3, 3000])
@pytest.mark.parametrize(("before", "after"), [("", ".gz"), (".gz", ""), (".gz", ".xz")])
def test_append_knows_a_file_that_was_renamed_and_packed(before, after, rows, stays, tmp_path):
    old = write(tmp_path / f"a.jsonl{before}", PACKINGS[before](tides(rows)))
    build_index(old, "i", syntax=False)
    if not stays:
        old.unlink()
    new = write(tmp_path / f"other/b.jsonl{after}", PACKINGS[after](tides(rows)))
    if before and rows > 3 and not stays:  # only the start of a long archive is remembered
        assert "counted twice" in message(append, new)
    else:
        assert append(new) == rows
    assert append(write(tmp_path / "c.jsonl.gz", gzip.compress(tides(2, rows)))) == rows + 2


def test_append_tells_a_file_that_grew_from_one_that_opens_alike(tmp_path):
    build_index(write(tmp_path / "a.jsonl", tides(3000)), "i", syntax=False)
    assert "counted twice" in message(append, write(tmp_path / "b.jsonl", tides(3001)))
    assert append(write(tmp_path / "c.jsonl", tides(2900) + tides(1, 5000))) == 5901


def test_append_knows_a_table_in_another_format(tmp_path):
    (tmp_path / "c").mkdir()
    pd.read_json(io.BytesIO(tides(3)), lines=True).to_parquet(tmp_path / "c/a.parquet")
    build_index("c", "i", syntax=False)
    write(tmp_path / "c/a.jsonl", tides(3))
    assert append("c") == 3
    (tmp_path / "c/a.parquet").unlink()
    assert "counted twice" in message(append, "c")


def test_append_without_fingerprints_goes_by_the_time_that_gzip_keeps(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(provenance.Addition, "take_fingerprints", lambda _: None)
        build_index(old := write(tmp_path / "a.jsonl", tides(3)), "i", syntax=False)
    new = write(tmp_path / "b.jsonl.gz", gzip.compress(tides(3)))
    shutil.copystat(old, new)
    old.unlink()
    assert "counted twice" in message(append, new)


@pytest.mark.parametrize(
    "copy",
    [
        *("d/a (1).jsonl", "d/a(2).jsonl", "d/a copy.jsonl", "d/a copy 2.jsonl", "d/a 2.jsonl"),
        *("d/a - Copy (2).jsonl", "d/Copy of a.jsonl", "d/a (another copy).jsonl"),
        *("d/a_backup.jsonl", "d/a.old.jsonl", "d/a (1).jsonl.gz", "d/a.jsonl (1).gz"),
        *("d (1)/a.jsonl", "d/backup/a.jsonl", "old/d/a.jsonl"),
    ],
)
def test_a_file_that_is_named_as_a_copy_counts_once(copy, tmp_path):
    pack = gzip.compress if copy.endswith(".gz") else bytes
    write(tmp_path / "old/d/a.jsonl", tides(3))
    write(tmp_path / "old" / copy, pack(tides(3)))
    assert names("old") == ["old/d/a.jsonl"]
    assert f"Left out old/{copy} (the same content" in find_files(["old"]).describe()[0]
    write(tmp_path / "old" / copy, pack(tides(3, 1)))
    assert len(names("old")) == 2


def test_of_two_downloads_the_whole_one_is_kept(tmp_path):
    write(tmp_path / "c/a.jsonl", tides(3)[:50])
    write(tmp_path / "c/a (1).jsonl", tides(3))
    write(tmp_path / "c/a (2).jsonl", tides(3))
    assert names("c") == ["c/a (1).jsonl"]


def test_real_duplicates_keep_their_counts(tmp_path):
    for name in ("a.txt", "b.txt", "x/a.txt", "doc (1).txt", "doc (2).txt"):
        write(tmp_path / "texts" / name, "Low tide.")
    write(tmp_path / "texts/a 2.txt", "Low tide. High tide.")
    assert len(texts("texts")) == 6 and not find_files(["texts"]).describe()
    write(tmp_path / "texts/c.old", "Slack water.")
    assert names("texts/c*") == ["texts/c.old"] and "texts/c.old" in names("texts/*.*")
    for name, start in (("epoch1", 0), ("epoch2", 0), ("rest", 1)):
        write(tmp_path / f"c/{name}.jsonl", tides(3, start))
    assert len(texts("c")) == 9
    (sentence,) = find_files(["c"]).describe()
    assert "each is counted: c/epoch2.jsonl = c/epoch1.jsonl." in sentence


class Bucket(fsspec.AbstractFileSystem):
    """Keeps its listings as s3fs does, and reports no versions."""

    protocol, objects = "bucket", None

    def ls(self, path, detail=True, **_):
        if path not in self.dircache:
            inside = {n: c for n, c in self.objects.items() if n.startswith(path + "/")}
            self.dircache[path] = [
                {"name": n, "size": len(c), "type": "file"} for n, c in inside.items()
            ]
        return self.dircache[path]

    def _open(self, path, **_):
        return io.BytesIO(self.objects[path])


def test_a_bucket_is_listed_afresh_for_each_build():
    fsspec.register_implementation("bucket", Bucket, clobber=True)
    Bucket.objects = {}
    for name, text in (("a", "one"), ("b", "two"), ("b", "six")):
        Bucket.objects[f"c/{name}.txt"] = text.encode()
        assert build_index("bucket://c", "i", syntax=False).find(text)["count"] == 1


def test_a_web_server_without_ranges(tmp_path, web):
    long = "word " * 1_500_000
    write(tmp_path / "c/a.jsonl", [long])
    TEXT_FORMS["Parquet"](["one"], tmp_path / "c")
    assert texts(f"{web.url}/c/") == [long, "one"]
    private = web.url.replace("//", "//me:secret@")
    assert pieces(f"{private}/c/a.jsonl?signature=secret")[0].file == f"{web.url}/c/a.jsonl"
    assert "secret" not in message(texts, f"{private}/b.jsonl?key=secret")
    assert "is a web page" in message(texts, f"{web.url}/c")


@pytest.mark.parametrize("ranges", [False, True])
def test_a_download_outlasts_faults(ranges, tmp_path, web):
    rows = [f"row {k}" for k in range(100_000)]
    write(tmp_path / "a.jsonl", rows)
    web.ranges, web.faults = ranges, [503, 429, None, "cut", 502, "cut", 503, "cut"]
    assert texts(f"{web.url}/a.jsonl") == rows and not web.faults
    web.faults = [503] * 100
    assert "503" in message(texts, f"{web.url}/a.jsonl")


def test_a_download_has_no_deadline(web):
    with remote.file_system(web.url) as (system, _):
        timeout = fsspec.asyn.sync(system.loop, system.set_session).timeout
    assert timeout.total is None and timeout.sock_read


@pytest.mark.parametrize(
    ("kept", "held_out"),
    [
        ("trainset.jsonl", "testset.jsonl holdout.jsonl"),
        ("train_sft.jsonl train_gen.jsonl", "test_prefs.jsonl"),
        ("Training.txt Evaluation.txt Apple.txt Test_match.txt", ""),
        ("Tales-train.txt TalesNew-train.txt", "Tales-valid.txt TalesNew-valid.txt"),
    ],
)
def test_splits_by_other_names_and_articles_by_theirs(kept, held_out, tmp_path):
    for name in f"{kept} {held_out}".split():
        write(tmp_path / name, [{"text": name}])
    assert {file.name.rpartition("/")[2] for file in find_files([tmp_path]).files} == set(
        kept.split()
    )


def test_a_copy_in_another_folder_or_format_counts_once(tmp_path):
    rows = [{"id": k, "text": f"The tide turned {k} times."} for k in range(3)]
    plain = write(tmp_path / "plain/tides.jsonl", rows)
    write(tmp_path / "raw/tides.jsonl.gz", gzip.compress(plain.read_bytes()))
    pd.DataFrame(rows).to_parquet(tmp_path / "tides.parquet")
    pd.DataFrame(rows).to_csv(tmp_path / "tides.csv")
    assert texts(tmp_path) == [row["text"] for row in rows]
    assert len(find_files([tmp_path]).left_out) == 3
    pd.DataFrame([*rows[:2], {"text": "It never turned again."}]).to_csv(tmp_path / "tides.csv")
    assert len(texts(tmp_path)) == 6
