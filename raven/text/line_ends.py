"""Giving human text the `--eos` token that the corpus has at each line's end."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from raven.inputs.records import Sample
from raven.text.tokens import Tokens


def with_line_ends(sample: Sample, eos: str) -> tuple[Sample, list[int]]:
    """The sample with `eos` at the line breaks that lack it, and where its text had those."""
    if not sample.human or ("\n" not in sample.text and "\n" not in sample.prompt):
        return sample, []
    shift = len(sample.prompt) + 1
    breaks = _unmarked_breaks(f"{sample.prompt} {sample.text}", eos)
    if in_prompt := [at for at in breaks if at < shift]:
        prompt = _marked(sample.prompt, in_prompt, eos)
        sample = replace(sample, prompt=prompt, prompt_token_ids=None)
    if in_text := [at - shift for at in breaks if at >= shift]:
        sample = replace(sample, text=_marked(sample.text, in_text, eos), token_ids=None)
    return sample, in_text


def restore_spans(tokens: Tokens, breaks: Sequence[list[int]], eos: str) -> None:
    """Undo the shift of spans that `with_line_ends` caused. An added token spans its break."""
    assert tokens.starts is not None and tokens.ends is not None
    width = len(eos) + 1
    for number, places in enumerate(breaks):
        if not places:
            continue
        part = slice(tokens.bounds[number] + 1, tokens.bounds[number + 1])
        written = np.array([0, *places])
        markers = np.append(-width, written[1:] + width * np.arange(len(places)))
        for edges, past in ((tokens.starts[part], 0), (tokens.ends[part], 1)):
            last = np.searchsorted(markers[1:], edges - past, "right")
            edges[:] = np.where(
                edges - past < markers[last] + width, written[last] + past, edges - width * last
            )


def _unmarked_breaks(text: str, eos: str) -> list[int]:
    """The line breaks that lack `eos`. Each `eos` between two words covers one break there."""
    token = re.escape(eos)
    token = rf"(?<!\w){token}(?!\w)" if eos.isalnum() else token
    found = []
    for gap in re.finditer(rf"(?:\s|{token}){{2,}}|\n", text):
        breaks = [gap.start() + at for at, character in enumerate(gap[0]) if character == "\n"]
        found += breaks[gap[0].count(eos) :]
    # A text that writes the token elsewhere may end in a line break only because files do.
    if found and found[-1] == len(text) - 1 and re.search(token, text):
        found.pop()
    return found


def _marked(text: str, breaks: list[int], eos: str) -> str:
    edges = zip([0, *breaks], [*breaks, len(text)], strict=True)
    return f" {eos}".join(text[start:stop] for start, stop in edges)
