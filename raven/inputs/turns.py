"""Reading a chat turn, in any producer's spelling, for corpora, generations and prompts."""

import ast
import re
from typing import Any, NamedTuple

import orjson

from raven.inputs.fields import (
    FIELD_ROLES,
    REASONING_FIELDS,
    child,
    is_prose,
    no_text,
    spellings,
    strings_in,
    transposed,
)
from raven.inputs.json_rows import refuse_deep
from raven.inputs.reading import BadRow

USER, ASSISTANT, REASONING = "user", "assistant", "reasoning"
ASIDE = "aside"  # prose in a turn that is neither said nor thought, such as a tool call's arguments

_ROLES = {
    **dict.fromkeys(("human", "prompter"), USER),
    **dict.fromkeys(("gpt", "model", "bot", "chatbot", "chatgpt", "bard", "bing", "ai"), ASSISTANT),
    **dict.fromkeys(REASONING_FIELDS, REASONING),
}
_PARTIES = (USER, ASSISTANT, "system", "tool", "human", "ai", "bot", "model")
_CONTENT_FIELDS = ("content", "value", "text", "parts", "message", "utterance", "answer", "refusal")
_TOOL_FIELDS = (
    *("tool_calls", "function_call", "functioncall", "tooluse", "toolresult"),
    *("function_response", "functionresponse", "executablecode", "executable_code"),
    *("codeexecutionresult", "code_execution_result"),
)
_MEDIA_FIELDS = ("image", "image_url", "inline_data", "inlinedata", "file_data", "filedata")
# These repeat other text, or are turns of their own.
_PASSED_OVER = ("logprobs", "tokens", "citations", "annotations", "replies")
_THOUGHT_TAGS = {
    **{f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning")},
    **{f"<{tag}>": f"</{tag}>" for tag in ("Thought", "Thinking", "scratchpad", "seed:think")},
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<start_working_out>": "<end_working_out>",
    "<|channel|>analysis<|message|>": "<|end|>",
}
_THOUGHT_OPENING = re.compile(rf"\s*({'|'.join(map(re.escape, _THOUGHT_TAGS))})")
# The tags that may enclose the reply after its reasoning.
_REPLY_TAGS = {
    **{f"<{tag}>": f"</{tag}>" for tag in ("answer", "output", "Output", "SOLUTION")},
    "<|begin_of_solution|>": "<|end_of_solution|>",
    "<|START_RESPONSE|>": "<|END_RESPONSE|>",
    "<|start|>assistant<|channel|>final<|message|>": "<|return|>",
}
_SPEAKER = re.compile(r"\n\n(Human|Assistant): ")
_LITERAL_CHARACTERS = 1 << 22  # Python's parser takes about a hundred times a text's size


class Turn(NamedTuple):
    role: str | None
    text: str


def role_of(message: Any) -> str | None:
    if not isinstance(message, dict):
        return None
    role = message.get("role") or message.get("from")
    if not role:
        fields = _in_lower_case(message)
        role = fields.get("role") or fields.get("from") or fields.get("speaker")
        if not role:  # these fields more often name a person or a kind of thing
            author = fields.get("author")
            named = (child(author, "role", author), fields.get("sender"), fields.get("type"))
            role = next((name for name in named if name in _PARTIES), None)
    return _ROLES.get(role := role.lower(), role) if isinstance(role, str) else None


def bare_turn(message: Any) -> Turn | None:
    """The turn of a message that has a role, a string and nothing else, as most have."""
    if type(message) is dict and len(message) == 2:
        content = message.get("content") or message.get("value")
        if type(content) is str and (role := role_of(message)):
            return Turn(role, content)
    return None


def is_chat(value: Any) -> bool:
    # OpenAI's Responses API lists reasoning and tool calls, which have no role, among the turns.
    return isinstance(value, list) and any(map(role_of, value[:8]))


def parsed_value(text: str) -> Any:
    """The list or object that a text spells in JSON or, as pandas writes cells, in Python."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        if len(text) > _LITERAL_CHARACTERS or not re.match(r"[\[{]+['\"]", text):
            return text
    try:  # NumPy puts a line break between an array's items, and no comma
        return orjson.loads(orjson.dumps(ast.literal_eval(text.replace("}\n {", "}, {"))))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return text


def parsed_chat(value: Any) -> Any:
    """The messages of a chat that is one string, or a list for each field. Others are kept."""
    messages = value
    if isinstance(value, str) and value.startswith("["):
        refuse_deep(messages := parsed_value(value))
    elif isinstance(value, dict):
        messages = transposed(value)
    return messages if messages is not value and is_chat(messages) else value


def transcript_turns(text: str) -> list[Turn]:
    """The turns of a text that is a chat with its speakers' names, as in HH-RLHF, or none."""
    if not text.startswith("\n\nHuman: "):
        return []
    _, *parts = _SPEAKER.split(text)
    roles = (USER if speaker == "Human" else ASSISTANT for speaker in parts[::2])
    return list(map(Turn, roles, parts[1::2]))


def read_turns(value: Any, field: str, role: str | None = None) -> list[Turn]:
    """The turns in a text, a list of content parts, a message or a chat."""
    if isinstance(value, str):
        return [Turn(role, value)]
    if is_chat(value):
        return chat_turns(value, field)
    if isinstance(value, dict) and not _is_message(spellings(value)):
        raise no_text(value, f"{field!r} holds an object, not text", path=field)
    return _message_turns(value, field, role_of(value) or role)


def chat_turns(messages: Any, field: str) -> list[Turn]:
    """The turns of messages, of question and answer pairs, or of texts that take turns."""
    messages = parsed_chat(messages) or []
    if not isinstance(messages, list):
        raise BadRow(f"{field!r} is not a list of turns. Name the text with --text-field.")
    turns = []
    for number, message in enumerate(messages):
        if turn := bare_turn(message):
            turns.append(turn)
        elif role := role_of(message):
            if child(message.get("data"), "content") is not None:  # LangChain
                message = message["data"]
            names = spellings(message)
            if len(names) > 1 and not _is_message(names):
                raise no_text(message, f"a turn of {field!r} has no content", path=field)
            turns += _message_turns(message, field, role)
            if isinstance(replies := child(message, "replies"), list):  # OpenAssistant's trees
                turns += chat_turns(replies, field)
        elif isinstance(message, list):
            turns += chat_turns(message, field)
        elif not isinstance(message, dict):
            turns += _message_turns(message, field, ASSISTANT if number % 2 else USER)
        elif "type" in (names := spellings(message)):
            turns += [turn for turn in _message_turns(message, field, "tool") if turn.text]
        elif spoken := [name for name in FIELD_ROLES if name in names]:
            for name in spoken:
                turns += read_turns(message[names.pop(name)], field, FIELD_ROLES[name])
            rest = strings_in([message[name] for name in names.values()])
            turns += [Turn(ASIDE, text) for _, text in rest if is_prose(text)]
        else:
            raise no_text(message, f"a turn of {field!r} has no role", path=field)
    return turns


def split_reasoning(text: str, before: str = "") -> tuple[str, str]:
    """A reply's inline reasoning and the rest. The opening tag may end the text `before` it."""
    if opening := _THOUGHT_OPENING.match(text):
        reasoning, _, reply = text[opening.end() :].partition(_THOUGHT_TAGS[opening[1]])
        return reasoning.strip(), _unwrapped(reply)
    if text.startswith("analysis") and "assistantfinal" in text:  # gpt-oss, without its markers
        reasoning, _, reply = text.removeprefix("analysis").partition("assistantfinal")
        return reasoning, reply
    if "<" not in text and "<think>" not in before[-16:]:
        return "", text
    reasoning, closed, reply = text.partition("</think>")
    # A reply that only mentions the tag has a space or a quote before it.
    unopened = closed and "<think>" not in reasoning and not reasoning.endswith(tuple(" `'\""))
    if unopened or before[-16:].rstrip().endswith("<think>"):
        return reasoning.strip(), _unwrapped(reply)
    return "", text


def _unwrapped(reply: str) -> str:
    reply = reply.lstrip()
    for opening, closing in _REPLY_TAGS.items():
        if reply.startswith(opening):
            return reply.removeprefix(opening).replace(closing, "", 1).strip()
    return reply


def _in_lower_case(message: dict[str, Any]) -> dict[str, Any]:
    return {name: message[written] for name, written in spellings(message).items()}


def _is_message(names: dict[str, str]) -> bool:
    known = (*_CONTENT_FIELDS, *REASONING_FIELDS, *_TOOL_FIELDS, *_MEDIA_FIELDS, "type")
    return any(name in names for name in known)


def _message_turns(message: Any, field: str, role: str | None) -> list[Turn]:
    """One message as its reasoning, what it says, and its asides."""
    pieces: list[Turn] = []
    _collect(message, field, role, pieces)
    said = [text for kind, text in pieces if kind == role and text]
    # Producers repeat the reasoning under several names.
    thought = dict.fromkeys(text for kind, text in pieces if kind == REASONING and text)
    asides = [piece for piece in pieces if piece.role == ASIDE and piece.text not in said]
    turns = [Turn(REASONING, "\n".join(thought))] if thought else []
    if role != REASONING and child(message, "channel") != "analysis":
        # Citations cut a reply into parts in the middle of its sentences.
        parts = child(message, "content", message)
        cited = isinstance(parts, list) and any(child(part, "citations") for part in parts)
        turns.append(Turn(role, ("" if cited else "\n").join(said)))
    return turns + asides


def _collect(value: Any, field: str, role: str | None, pieces: list[Turn]) -> None:
    """Add each text inside a message or a content part to `pieces`."""
    if isinstance(value, list):
        for part in value:
            _collect(part, field, role, pieces)
        return
    if not isinstance(value, dict):
        pieces.append(Turn(role, _scalar_text(value, field)))
        return
    fields = _in_lower_case(value)
    kind = str(fields.get("type") or "")
    if kind.removeprefix("input_").startswith(("image", "audio", "video")):
        _collect(fields.get("transcript"), field, role, pieces)
        return
    if (
        kind.startswith(REASONING_FIELDS)
        or fields.get("thought") is True
        or fields.get("channel") == "analysis"
    ):
        role = REASONING
    elif kind.endswith(("_call", "_use", "_tool_result")):
        role = ASIDE
    content = next((name for name in _CONTENT_FIELDS if fields.get(name) is not None), None)
    is_call = any(map(fields.get, (*_TOOL_FIELDS, *_MEDIA_FIELDS)))
    for name, inner in fields.items():
        if name == content:
            _collect(inner, field, role, pieces)
        elif name in REASONING_FIELDS and isinstance(inner, str | list | dict):
            if not fields.get("redacted"):
                _collect(inner, field, REASONING, pieces)
        elif role == REASONING and name in ("summary", "reasoningtext"):
            _collect(inner, field, role, pieces)
        elif inner and name not in _PASSED_OVER:
            # In a part without the usual content, the prose is the content.
            speaker = ASIDE if role != REASONING and (content or is_call) else role
            for path, text in strings_in(inner, name):
                last = path.rpartition(".")[2]
                if last == "arguments" and "\\" in text:  # JSON, whose escapes would garble it
                    text = "\n".join(given for _, given in strings_in(parsed_value(text)))
                if is_prose(text):
                    is_thought = last in REASONING_FIELDS and not is_call
                    pieces.append(Turn(REASONING if is_thought else speaker, text))


def _scalar_text(value: Any, field: str) -> str:
    if value is None or value != value:  # pandas writes NaN for null
        return ""
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise BadRow(f"{field!r} is not UTF-8 text. Store it as a string.") from None
    if not isinstance(value, str | int | float):
        raise BadRow(f"{field!r} holds a {type(value).__name__}, not text. Store it as a string.")
    return str(value)
