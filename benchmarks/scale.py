"""Building, scoring, finding and tracing at many times the size of the workload."""

import json
import re
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from benchmarks.commands import write_samples
from benchmarks.measuring import print_table, raven
from benchmarks.workload import END_OF_TEXT, Workload
from raven import Index

_QUERIES = 50


def time_scaling(workload: Workload, sizes: Sequence[int], memory: str) -> None:
    """sizes: how many times the workload each corpus is."""
    scratch = workload.folder / "scale"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    samples = write_samples(workload.held_out_texts, scratch / "samples.jsonl", 1000, 0, 500)
    corpus, index = scratch / "corpus", scratch / "index"
    options = ("--tokenizer", f"hf:{workload.tokenizer}", "--no-syntax", "--memory", memory)
    rows = []
    for copies in sizes:
        _write_copies(workload, corpus, copies)
        built = raven("index", corpus, "-o", index, *options)
        shutil.rmtree(corpus)
        # The build's own input pushes much of a large index out of the page cache.
        first, scored = (
            raven("score", samples, "-i", index, "-o", scratch / f"results-{copies}-{run}")
            for run in range(2)
        )
        info = json.loads(raven("info", index, "--json").output)
        rows.append(
            {
                "Tokens": f"{info['tokens']:,}",
                "Shards": info["shards"],
                "Build": f"{built.seconds:.1f} s",
                "ns a token": f"{built.seconds / info['tokens'] * 1e9:.0f}",
                "Cores busy": f"{built.cpu_seconds / built.seconds:.2f}",
                "Peak memory": f"{built.peak_bytes / 2**30:.2f} GiB",
                "Bytes a token": f"{info['bytes'] / info['tokens']:.2f}",
                "First scoring": f"{first.seconds:.1f} s",
                "Scoring": f"{scored.seconds:.1f} s",
                **_time_queries(index, samples),
            }
        )
        shutil.rmtree(index)
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    shutil.rmtree(scratch)


def _write_copies(workload: Workload, folder: Path, copies: int) -> None:
    """The workload, and copies of it that each have their own permutation of the whole words.

    A copy has the statistics of real text, and ids that the tokenizer could have written, but
    shares no passage of words with the others.
    """
    folder.mkdir()
    ids = np.fromfile(workload.ids, np.uint16)
    tokenizer = Tokenizer.from_file(str(workload.tokenizer / "tokenizer.json"))
    tokens = [tokenizer.id_to_token(number) for number in range(END_OF_TEXT + 1)]
    is_word = np.array([bool(re.fullmatch("Ġ[A-Za-z]+", token)) for token in tokens])
    continues_word = np.array([token[0].isalpha() and token[0] not in "ĠĊ" for token in tokens])
    places = np.flatnonzero(is_word[ids[:-1]] & ~continues_word[ids[1:]])
    words, written = np.flatnonzero(is_word), ids[places]
    order = np.arange(len(tokens), dtype=np.uint16)
    for copy in range(copies):
        ids[places] = order[written]
        ids.tofile(folder / f"train-{copy:03}.bin")
        order[words] = np.random.default_rng(copy).permutation(words)


def _time_queries(folder: Path, samples: Path) -> dict[str, str]:
    """Phrases of 4 words and texts of 200 with their sources, on an index that is open."""
    index = Index.open(folder)
    texts = [json.loads(row)["generation"].split() for row in samples.read_text().splitlines()]

    def timed(ask: Callable[[str], object], words: int) -> str:
        seconds = []
        for text in texts[: _QUERIES + 1]:
            start = time.perf_counter()
            ask(" ".join(text[-words:]))
            seconds.append(time.perf_counter() - start)
        median, high = 1000 * np.quantile(seconds[1:], [0.5, 0.95])  # the first loads the kernels
        return f"{median:.0f} ({high:.0f}) ms"

    return {
        "`find`, median (95th percentile)": timed(index.find, 4),
        "`trace`": timed(lambda text: index.trace(text).spans, 200),
    }
