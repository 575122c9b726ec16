"""How to read files, and the limits on what is read."""

import codecs
from dataclasses import dataclass

from raven.errors import RavenError

MAX_ROW_BYTES = 256 << 20
MAX_SAMPLE_CHARACTERS = 50_000_000
MAX_SAMPLE_SIGNS = 3_000_000  # characters that are a token each; a token takes about 300 bytes
MAX_NESTING = 200

TOKEN_DTYPES = ("uint16", "uint32", "int32", "int64")


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about how to read the files."""

    text_fields: tuple[str, ...] = ()  # dotted paths; by default the usual names
    prompt_field: str | None = None
    encoding: str = "utf-8"
    skip_bad_rows: bool = False
    lines: bool = False  # each line of a text file is a sample, or a document
    turns: str = "all"  # or "last": which assistant turns of a chat are samples
    token_dtype: str | None = None  # of token files without a header
    reasoning: bool = False  # the samples are the replies' reasoning

    def __post_init__(self) -> None:
        # One spelling for each choice, so that options read back from JSON compare equal.
        names = [self.text_fields] if isinstance(self.text_fields, str) else self.text_fields
        object.__setattr__(self, "text_fields", tuple(dict.fromkeys(names or ())))
        try:
            "".encode(self.encoding)
        except LookupError:
            raise RavenError(
                f"Unknown --encoding {self.encoding!r}. Name one such as cp1252 or utf-16."
            ) from None
        object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name.removesuffix("-sig"))
        if self.turns not in ("all", "last"):
            raise RavenError(f"--turns must be all or last, not {self.turns!r}.")
        if self.token_dtype not in (None, *TOKEN_DTYPES):
            raise RavenError(
                f"--token-dtype must be one of {', '.join(TOKEN_DTYPES)}, not {self.token_dtype!r}."
            )
