"""Finding a Hugging Face tokenizer's definition, and keeping it in an index."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tokenizers

from raven.errors import RavenError, import_extra
from raven.storage import write_atomically
from raven.text.byte_level import BYTE_LETTERS
from raven.text.tokens import END_OF_TEXT

_CONFIGS = ("tokenizer_config.json", "special_tokens_map.json")
_MARKER_ROLES = ("eos_token", "bos_token", "pad_token", "sep_token", "cls_token")
# Many tokenizers' files name no roles, or only some of their markers.
_USUAL_MARKERS = re.compile(
    r"</?s>|<(pad|eos|bos|end_of_turn)>|\[(PAD|SEP|CLS)\]"
    r"|<\|(endoftext|startoftext|(end|begin)_of_text|pad|padding|eot_id|im_end|end)\|>"
)


@dataclass(frozen=True)
class TokenizerDefinition:
    tokenizer: str  # tokenizer.json, without anything that adds, drops or shuffles tokens
    markers: tuple[str, ...]  # its end-of-text and padding tokens

    @property
    def digest(self) -> str:
        return hashlib.sha256("\n".join([self.tokenizer, *self.markers]).encode()).hexdigest()[:32]

    def store(self, folder: Path) -> list[str]:
        """Write its two files, named by their content so that a rebuild leaves the old ones be."""
        names = _stored_names(self.digest)
        for name, content in zip(names, (self.tokenizer, json.dumps(self.markers)), strict=True):
            write_atomically(folder / name, content.encode())
        return names

    @classmethod
    def load(cls, folder: Path, digest: str) -> "TokenizerDefinition":
        try:
            tokenizer, markers = ((folder / name).read_bytes() for name in _stored_names(digest))
            definition = cls(tokenizer.decode(), tuple(json.loads(markers)))
            if definition.digest == digest:
                return definition
        except (FileNotFoundError, TypeError, ValueError):
            pass
        raise RavenError(
            f"The tokenizer in {folder} is damaged. Build the index again, with --force."
        )


def _stored_names(digest: str) -> list[str]:
    return [f"tokenizer-{digest[:12]}.json", f"tokenizer-{digest[:12]}.markers.json"]


def find_definition(name: str) -> tuple[TokenizerDefinition, tokenizers.Tokenizer]:
    """With its tokenizer, from a tokenizer.json, a folder or a model on the hub."""
    try:
        tokenizer, roles = _read(Path(name).expanduser()) if _is_local(name) else _download(name)
    except RavenError:
        raise
    except Exception as error:  # tokenizers raises nothing narrower
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise RavenError(
            f"The tokenizer hf:{name} cannot be loaded ({reason}). Name a model on the Hugging "
            "Face hub, a folder that holds its tokenizer.json, or that file."
        ) from error
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.post_processor = None
    if isinstance(tokenizer.model, tokenizers.models.BPE):
        tokenizer.model.dropout = None
    added = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    markers = {token for token in added if token in roles or _USUAL_MARKERS.fullmatch(token)}
    return TokenizerDefinition(tokenizer.to_str(), tuple(sorted(markers))), tokenizer


def bytes_definition() -> TokenizerDefinition:
    """A token for each byte of UTF-8, whose id is the byte's value."""
    numbers = {letter: byte for byte, letter in enumerate(BYTE_LETTERS)}
    return TokenizerDefinition(_byte_level(tokenizers.models.BPE(numbers, [])).to_str(), ())


def _byte_level(model: tokenizers.models.BPE) -> tokenizers.Tokenizer:
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    return tokenizer


def _is_local(name: str) -> bool:
    return name.startswith((".", "/", "~")) or Path(name).exists()


def _download(name: str) -> tuple[tokenizers.Tokenizer, set[str]]:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    def fetch(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(name, file))
        except EntryNotFoundError:  # offline too, if it is not in the cache
            return None

    definition = fetch("tokenizer.json")
    configs = list(filter(None, map(fetch, _CONFIGS)))
    if definition:
        return tokenizers.Tokenizer.from_file(str(definition)), _roles(configs)
    hf_hub_download(name, _CONFIGS[0])  # raises with the reason, if the hub is out of reach
    return _converted(name)


def _read(path: Path) -> tuple[tokenizers.Tokenizer, set[str]]:
    folder, file = (path, path / "tokenizer.json") if path.is_dir() else (path.parent, path)
    configs = [folder / name for name in _CONFIGS if (folder / name).exists()]
    if file.exists() or not path.is_dir():
        return tokenizers.Tokenizer.from_file(str(file)), _roles(configs)
    if configs:
        return _converted(str(path))
    pair = [*folder.glob("*vocab.json"), *folder.glob("*merges.txt")]
    if [file.suffix for file in pair] != [".json", ".txt"]:
        raise FileNotFoundError("the folder holds no tokenizer")
    # GPT-2's two files, as Megatron takes them.
    tokenizer = _byte_level(tokenizers.models.BPE.from_file(*map(str, pair)))
    if tokenizer.token_to_id(END_OF_TEXT) is not None:
        tokenizer.add_special_tokens([END_OF_TEXT])
    return tokenizer, set()


def _converted(name: str) -> tuple[tokenizers.Tokenizer, set[str]]:
    """Without a tokenizer.json, only transformers knows how the files fit together."""
    transformers = import_extra("transformers", "generate")
    loaded = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    return loaded.backend_tokenizer, {str(getattr(loaded, role)) for role in _MARKER_ROLES}


def _roles(configs: list[Path]) -> set[str]:
    tokens: list[Any] = [
        json.loads(config.read_bytes()).get(role) for config in configs for role in _MARKER_ROLES
    ]
    return {token["content"] if isinstance(token, dict) else token for token in tokens if token}
