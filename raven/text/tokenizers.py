"""Choosing a tokenizer by name. Each is imported only when it is chosen."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from raven.errors import RavenError
from raven.inputs.reading import TokenCodec
from raven.text.tokens import FIRST_WORDS, WORD_RULES, Tokenizer, TokenizerSettings

if TYPE_CHECKING:
    from raven.text.subwords import SubwordTokenizer

_HUGGING_FACE = "hf:"
_BYTES = "bytes"


def create_tokenizer(name: str, lowercase: bool = False, eos: str | None = None) -> Tokenizer:
    """The tokenizer that a user asked for. Its `settings` then identify it exactly."""
    if eos is not None and eos.split() != [eos]:
        raise RavenError(f"--eos must be one token without spaces, such as '<eos>', not {eos!r}.")
    rules = WORD_RULES if name == "words" else 1
    settings = TokenizerSettings(
        "words" if name == FIRST_WORDS else name, lowercase, eos, rules=rules
    )
    if name != _BYTES and (not name.startswith(_HUGGING_FACE) or name == _HUGGING_FACE):
        return _word_tokenizer(settings)
    from raven.text.subword_files import bytes_definition, find_definition
    from raven.text.subwords import SubwordTokenizer

    source = name.removeprefix(_HUGGING_FACE)
    definition, model = (bytes_definition(), None) if name == _BYTES else find_definition(source)
    return SubwordTokenizer(replace(settings, digest=definition.digest), definition, model)


def store_tokenizer(tokenizer: Tokenizer, folder: Path) -> list[str]:
    """Write what `load_tokenizer` needs into an index, and return the files' relative paths."""
    if tokenizer.settings.digest is None:
        return []
    return cast("SubwordTokenizer", tokenizer).definition.store(folder)


def load_tokenizer(settings: TokenizerSettings, folder: Path) -> Tokenizer:
    """The tokenizer of the index in `folder`, without the network."""
    if settings.digest is None:
        return _word_tokenizer(settings)
    from raven.text.subword_files import TokenizerDefinition
    from raven.text.subwords import SubwordTokenizer

    return SubwordTokenizer(settings, TokenizerDefinition.load(folder, settings.digest))


def token_codec(
    tokenizer: Tokenizer, decode_with: str | None, as_text: bool = False
) -> TokenCodec | None:
    """How token files are read: decoded by `decode_with`, or as the tokenizer's own ids."""
    if decode_with is not None:
        if not decode_with.startswith(_HUGGING_FACE):
            raise RavenError(f"--decode-with takes hf:NAME, such as hf:gpt2, not {decode_with!r}.")
        tokenizer, as_text = create_tokenizer(decode_with), True
    if tokenizer.settings.digest is None:
        return None
    from raven.text.subword_codec import SubwordCodec

    return SubwordCodec(cast("SubwordTokenizer", tokenizer), as_text)


def _word_tokenizer(settings: TokenizerSettings) -> Tokenizer:
    from raven.text.words import WhitespaceTokenizer, WordTokenizer

    if settings.rules > WORD_RULES:
        raise RavenError("This index was tokenized by a later raven. Upgrade raven to use it.")
    if settings.name == "words":
        return WordTokenizer(settings)
    if settings.name == "whitespace":
        return WhitespaceTokenizer(settings)
    if settings.name == "moses":
        from raven.text.moses import MosesTokenizer

        return MosesTokenizer(settings)
    raise RavenError(
        f"Unknown tokenizer {settings.name!r}. Choose words, whitespace, moses, bytes or hf:NAME."
    )
