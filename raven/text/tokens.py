"""Tokenized texts as flat arrays, and the interface of a tokenizer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raven.errors import RavenError
from raven.inputs.records import Document, Sample
from raven.text.worth import Ruler

BOUNDARY = 0
END_OF_TEXT = "<|endoftext|>"
_NOTHING = pa.array([""], pa.large_string())
# The version of the `words` rules that new indexes get. An index keeps its own for good.
WORD_RULES = 2
# The name under which `words` follows the rules of format 1.
FIRST_WORDS = "words@1"


@dataclass(frozen=True, eq=False)  # hashed by identity, so that an index can remember a text
class Tokens:
    """Several texts in one array of *entries*, each a token or a `BOUNDARY`.

    A boundary opens every text, and stands for each end-of-text marker. No match spans one.
    """

    ids: np.ndarray  # int32, into the vocabulary
    vocabulary: pa.Array  # distinct large strings; the boundary's is empty
    bounds: np.ndarray  # int64: text k is ids[bounds[k]:bounds[k + 1]]
    starts: np.ndarray | None = None  # with `spans`: each entry is text[start:end], as written
    ends: np.ndarray | None = None
    line_starts: np.ndarray | None = None  # with `lines`: the entry after each "\n" of the texts

    @classmethod
    def from_strings(cls, entries: pa.Array, bounds: np.ndarray, **extras: np.ndarray) -> "Tokens":
        """Number the entries. The first is a boundary, so the empty string gets id 0."""
        if not len(entries):
            return cls(np.zeros(0, np.int32), _NOTHING, bounds, **extras)
        encoded = entries.dictionary_encode()
        vocabulary = encoded.dictionary.cast(pa.large_string())
        return cls(encoded.indices.to_numpy(), vocabulary, bounds, **extras)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def lengths(self) -> np.ndarray:
        """How many tokens each text has."""
        return np.diff(np.searchsorted(np.flatnonzero(self.ids != BOUNDARY), self.bounds))

    def ids_in(self, other: "Tokens") -> np.ndarray:
        """These entries as ids of another vocabulary; -1 where it lacks the token."""
        if self.vocabulary is other.vocabulary:
            return self.ids
        ids = pc.index_in(self.vocabulary, value_set=other.vocabulary).fill_null(-1)
        return ids.to_numpy().take(self.ids)

    def strings(self) -> list[list[str]]:
        """Each text's tokens, with an empty string for a boundary inside it."""
        entries = self.vocabulary.take(self.ids).to_pylist()
        bounds = self.bounds.tolist()
        return [entries[bounds[k] + 1 : bounds[k + 1]] for k in range(len(self))]


@dataclass(frozen=True)
class TokenizerSettings:
    """All that decides how an index's text is tokenized."""

    name: str = "words"
    lowercase: bool = False
    eos: str | None = None
    digest: str | None = None  # of a subword tokenizer's definition
    rules: int = 1  # only `words` has had more than one version

    @property
    def public_name(self) -> str:
        """The name for a paper or a sketch: a folder's, without the path that leads to it."""
        kind, _, source = self.name.partition(":")
        is_path = source.startswith(("/", ".", "~")) or source.count("/") > 1
        return f"{kind}:{PurePath(source).name}" if is_path else self.name

    def as_flags(self) -> str:
        name = FIRST_WORDS if (self.name, self.rules) == ("words", 1) else self.name
        flags = f"--tokenizer {name}" + (" --lowercase" if self.lowercase else "")
        return flags + (f" --eos '{self.eos}'" if self.eos else "")


class Tokenizer(ABC):
    unit: ClassVar[str] = "words"  # or "subwords"

    def __init__(self, settings: TokenizerSettings) -> None:
        self.settings = settings

    @abstractmethod
    def encode(self, texts: Sequence[str], spans: bool = False, lines: bool = False) -> Tokens:
        """Tokenize texts. Safe to call from several threads."""

    @abstractmethod
    def join(self, tokens: Sequence[str]) -> str:
        """Readable text that tokenizes as `tokens`, which hold no boundary."""

    def worths(self, tokens: Tokens) -> np.ndarray | None:
        """Each entry's worth in hundredths of a word, or None if every token is one unit."""
        return None

    def ruler(self, tokens: Tokens) -> Ruler:
        """Measures runs of entries against length thresholds."""
        return Ruler(len(tokens.ids), self.worths(tokens))

    def encode_phrase(self, phrase: str) -> Tokens:
        """One text for each way in which a phrase may be tokenized in running text."""
        return self.encode([phrase])

    def encode_samples(self, samples: Sequence[Sample]) -> tuple[Tokens, Tokens]:
        """The prompts, and the generations with their spans."""
        if unwritten := next(
            (sample for sample in samples if sample.token_ids and not sample.text), None
        ):
            raise RavenError(
                f"Sample {unwritten.id} has token ids but no text, and the index holds words. "
                "Give its text, or index the corpus with --tokenizer hf:NAME."
            )
        if any(texts := [sample.prompt for sample in samples]):
            prompts = self.encode(texts)
        else:  # which saves a tenth of tracing one text
            prompts = Tokens(np.zeros(len(texts), np.int32), _NOTHING, np.arange(len(texts) + 1))
        return prompts, self.encode([sample.text for sample in samples], spans=True)

    def encode_corpus(self, documents: Sequence[Document], spans: bool = False) -> Tokens:
        """Tokenize documents, with `line_starts` if any has running lines."""
        texts = [self.with_eos(document) for document in documents]
        tokens = self.encode(texts, spans, any(document.running_lines for document in documents))
        return self._spans_without_eos(tokens, documents)

    def _spans_without_eos(self, tokens: Tokens, documents: Sequence[Document]) -> Tokens:
        """Make spans count the documents' characters. The markers of `with_eos` get empty ones."""
        if self.settings.eos is None or tokens.starts is None or tokens.ends is None:
            return tokens
        width = len(self.settings.eos) + 1
        for document, (first, stop) in zip(documents, pairwise(tokens.bounds), strict=True):
            line_ends = np.cumsum([len(line) + 1 for line in document.text.split("\n")]) - 1
            markers = line_ends + width * np.arange(len(line_ends))
            for edges in (tokens.starts[first:stop], tokens.ends[first:stop]):
                lines = np.searchsorted(markers[:-1] + width, edges)
                edges[:] = np.minimum(edges - width * lines, line_ends[lines])
        return tokens

    def with_eos(self, document: Document) -> str:
        """The document's text, with the `--eos` token at the end of each line."""
        if self.settings.eos is None:
            return document.text
        marker = f" {self.settings.eos}"
        text = document.text.replace("\n", marker + "\n")
        return text if document.unfinished or not text or text[-1] == "\n" else text + marker
