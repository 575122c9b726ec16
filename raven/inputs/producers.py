"""What each program writes in a row: the request that a model got, and its replies.

To read another program's rows, write an adapter and add it to `PRODUCERS`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import zip_longest
from typing import Any

from raven.inputs import fields
from raven.inputs.fields import child, is_phrase, no_text
from raven.inputs.reading import BadRow
from raven.inputs.turns import (
    ASIDE,
    ASSISTANT,
    REASONING,
    USER,
    Turn,
    chat_turns,
    is_chat,
    parsed_chat,
    read_turns,
    role_of,
    transcript_turns,
)

_spellings = lru_cache(1024)(fields.spellings)
_LOG_LIKELIHOOD = re.compile(r"-?[0-9]+\.[0-9]+(e-?[0-9]+)?|-inf")
_ROW_LISTS = (
    *("request_states", "samples", "data", "examples", "instances", "paragraphs", "rows"),
    *("records", "results", "items"),
)
_ROW_FIELDS = fields.USUAL_FIELDS - set(fields.REPLY_LISTS)
_ENVELOPES = ("request", "body", "params", "modelinput")
# These hold the prompt if they hold a string. They may hold token ids or settings too.
_STRING_PROMPTS = ("model_input", "user_prompt", "prompt_text", "input_text", "inputtext", "inputs")
_QUESTIONS = (*fields.QUESTION_FIELDS, "user_input")
_PROMPTS = (
    *("prompt", "prefix", "full_prompt", "instruction", "input", *fields.CHAT_FIELDS, "contents"),
    *("turns", "origin_prompt", *_STRING_PROMPTS, *_QUESTIONS),
)
_CONTEXTS = (
    "context",
    "contexts",
    "retrieved_contexts",
    "ctxs",
    "passage",
    "passages",
    "documents",
)
SURROUNDINGS = frozenset((*fields.SYSTEM_FIELDS, *_CONTEXTS, "history", "input"))
_REPLY_ROLES = (ASSISTANT, REASONING, ASIDE)
_FINISH_REASONS = ("finish_reason", "finishReason", "stop_reason", "done_reason")


class Ambiguous(BadRow):
    """The file needs an option, and skipping rows would be no remedy."""


class RowFields:
    """An object's fields by their lower-case names. It remembers which of them were taken."""

    __slots__ = ("names", "taken", "values")

    def __init__(self, values: dict[str, Any]) -> None:
        self.values, self.names = values, _spellings(tuple(values))
        self.taken: set[str] = set()

    def get(self, name: str) -> Any:
        return self.values[self.names[name]] if name in self.names else None

    def take(self, name: str) -> Any:
        self.taken.add(name)
        return self.get(name)

    def present(self, names: Collection[str]) -> list[str]:
        """Those of the names that the row has and that are not taken."""
        if self.names.keys().isdisjoint(names):
            return []
        return [name for name in names if name in self.names and name not in self.taken]

    def rest(self) -> dict[str, Any]:
        values = self.values.items()
        return {name: value for name, value in values if name.strip().lower() not in self.taken}

    def id(self, names: Iterable[str] = fields.ID_FIELDS) -> str | None:
        for name in names:
            if name in self.names and (found := fields.as_id(self.get(name))):
                return found
        return None


@dataclass(slots=True)
class Request:
    """What a model was given."""

    turns: list[Turn] = field(default_factory=list)
    sources: Sequence[str] = ()  # the fields that hold it
    chat: bool = False  # the turns have roles; otherwise the model continues a text
    gold: Sequence[Turn] = ()  # a chat's closing reply, which the model never saw
    follow_ups: Sequence[Turn] = ()  # the user's next turn after each reply

    @property
    def prefilled(self) -> bool:
        """Whether the reply continues an assistant turn that the request began."""
        return bool(self.turns) and self.turns[-1].role == ASSISTANT


@dataclass(slots=True)
class Reply:
    """One completion, or a whole chat, in which each assistant turn is the model's."""

    turns: list[Turn]
    chat: bool = False
    pipeline: bool = False  # from a transformers pipeline, which repeats the prompt
    finish_reason: Any = None
    token_ids: list[int] | None = None


@dataclass(slots=True)
class Exchange:
    """What an adapter finds in a row. Without replies, the request failed."""

    source: str  # the field that holds the replies
    replies: list[Reply]
    request: Request | None = None  # None if it is in the usual fields


def lm_evaluation_harness(row: RowFields) -> list[Exchange]:
    row.taken |= {"filtered_resps", "filter"}
    requests = row.take("arguments") or []
    if isinstance(requests, dict):
        requests = [[child(sent, "arg_0"), child(sent, "arg_1")] for sent in requests.values()]
    exchanges = []
    for request, responses in zip_longest(_listed(requests), _listed(row.take("resps"))):
        context, settings, *_ = *_listed(request), None, None
        texts = [text for text in _listed(responses) if isinstance(text, str)]
        # A log-likelihood request has no settings, and its reply is a number written as a string.
        if texts and not isinstance(settings, dict) and _LOG_LIKELIHOOD.fullmatch(texts[0]):
            texts = []
        if isinstance(context, list) and len(context) == 1 and not is_chat(context):
            context = context[0]
        sent = request_in(context, "arguments.gen_args_0.arg_0", prefill=True)
        exchanges.append(Exchange("resps", replies_in(texts, "resps") if texts else [], sent))
    return exchanges


def helm(row: RowFields) -> list[Exchange]:
    if (completions := child(row.get("result"), "completions")) is None:
        return []
    row.taken.add("result")
    if child(row.get("request"), "max_tokens") == 0:  # it only asks for a log-likelihood
        completions = []
    replies = replies_in(completions, "result.completions") if completions else []
    return [Exchange("result.completions", replies)]


def inspect_ai(row: RowFields) -> list[Exchange]:
    if "messages" not in row.names or not isinstance(row.get("output"), dict):
        return []
    row.taken |= {"input", "events", "transcript", "attachments", "store"}
    messages, output = row.take("messages") or [], row.take("output")
    # The assistant turns of a few-shot input are not the model's.
    inputs = [k for k, turn in enumerate(messages, 1) if child(turn, "source") == "input"]
    given = max(inputs, default=0)
    request = request_in(messages[:given], "messages", prefill=True)
    turns = chat_turns(messages[given:], "messages")
    if any(turn.role == ASSISTANT for turn in turns):
        return [Exchange("messages", [Reply(turns, chat=True)], request)]
    request = replace(request, turns=request.turns + turns)
    replies = replies_in(output, "output") if child(output, "choices") else []
    return [Exchange("output", replies, request)]


def batch_result(row: RowFields) -> list[Exchange]:
    """OpenAI's `response.body`, Anthropic's `result.message` and Bedrock's `modelOutput`."""
    if set(row.present(fields.GENERATION_FIELDS)) - {"response"}:
        return []
    for name, inner in (("response", "body"), ("result", "message"), ("modeloutput", None)):
        if name in row.names and isinstance(row.get(name), dict | None):
            outcome = row.take(name)
            outcome = child(outcome, inner, outcome) if inner else outcome
            failed = not outcome or child(outcome, "error") is not None
            failed = failed or child(outcome, "type") in ("expired", "canceled", "errored")
            return [Exchange(row.names[name], [] if failed else replies_in(outcome, name))]
    return []


def mt_bench(row: RowFields) -> list[Exchange]:
    """The answers of MT-Bench, and of Arena-Hard's first version."""
    choices = row.get("choices")
    if not _are_objects(choices) or "turns" not in choices[0]:
        return []
    replies = []
    for choice in row.take("choices"):
        answers = _listed(child(choice, "turns"))
        turns = [turn for answer in answers for turn in read_turns(answer, "choices", ASSISTANT)]
        replies.append(Reply(turns, chat=True))
    return [Exchange("choices.turns", replies)]


def openai_completion(row: RowFields) -> list[Exchange]:
    choices = row.get("choices")
    # A multiple-choice question has `choices` too, beside its generation or with labels.
    if not _are_objects(choices) or "label" in choices[0]:
        return []
    if row.present(fields.GENERATION_FIELDS) and choices[0].keys().isdisjoint(("index", "message")):
        return []
    return [Exchange("choices", replies_in(row.take("choices"), "choices"))]


def openai_response(row: RowFields) -> list[Exchange]:
    """The Responses API, whose output lists reasoning, tool calls and messages."""
    if row.get("object") != "response":
        return []
    row.taken |= {"text", "reasoning", "prompt"}  # settings
    turns = chat_turns(row.take("output"), "output")
    return [Exchange("output", [Reply(turns, chat=True)] if turns else [])]


def gemini(row: RowFields) -> list[Exchange]:
    candidates = row.get("candidates")
    if candidates and not (_are_objects(candidates) and _is_gemini_candidate(candidates[0])):
        return []
    if not candidates and not row.present(("promptfeedback", "prompt_feedback")):
        return []
    answered = [choice for choice in row.take("candidates") or () if child(choice, "content")]
    return [Exchange("candidates", replies_in(answered, "candidates") if answered else [])]


def anthropic_message(row: RowFields) -> list[Exchange]:
    if role_of(row.values) != ASSISTANT or "content" not in row.names:
        return []
    return [
        Exchange("content", [Reply(read_turns(row.take("content"), "content", ASSISTANT), True)])
    ]


def streamed_piece(row: RowFields) -> list[Exchange]:
    if row.get("object") == "chat.completion.chunk" or (
        row.get("done") is False and "created_at" in row.names
    ):
        raise Ambiguous(
            "this is one piece of a streamed reply. Join each reply's pieces into one row, "
            'or request it with "stream": false.'
        )
    return []


def chat_message(row: RowFields) -> list[Exchange]:
    """One reply under `message`, as Ollama and Cohere write it."""
    if role_of(row.get("message")) != ASSISTANT:
        return []
    return [Exchange("message", replies_in(row.take("message"), "message"))]


def vllm(row: RowFields) -> list[Exchange]:
    if not _are_objects(row.get("outputs")) or "text" not in row.get("outputs")[0]:
        return []
    replies = replies_in(row.take("outputs"), "outputs")
    return [Exchange("outputs", replies, find_request(row, bare_text=True))]


# Each adapter is tried, in this order, on the rows that have one of its fields.
PRODUCERS: dict[Callable[[RowFields], list[Exchange]], tuple[str, ...]] = {
    lm_evaluation_harness: ("resps",),
    streamed_piece: ("done", "object"),
    helm: ("result",),
    inspect_ai: ("epoch",),
    batch_result: ("custom_id", "recordid", "request"),
    mt_bench: ("choices",),
    openai_completion: ("choices",),
    openai_response: ("object",),
    gemini: ("candidates", "promptfeedback", "prompt_feedback"),
    anthropic_message: ("stop_reason",),
    chat_message: ("message",),
    vllm: ("outputs",),
}
PRODUCER_FIELDS = frozenset(name for names in PRODUCERS.values() for name in names)


@lru_cache(1024)
def plain_fields(names: tuple[str, ...]) -> tuple[str, str | None] | None:
    """The generation's (or chat's) field and the prompt's, if no other field needs reading."""
    written = fields.spellings(names)
    special = {*PRODUCER_FIELDS, *_ENVELOPES, *_PROMPTS, *SURROUNDINGS, *fields.REASONING_FIELDS}
    special |= {*fields.GENERATION_FIELDS, "token_ids", "prompt_token_ids", "chosen", ""}
    found = special & written.keys() - {"prompt"}
    if len(found) != 1 or (name := found.pop()) == "generated_text":
        return None
    if name in fields.GENERATION_FIELDS or (name in fields.CHAT_FIELDS and "prompt" not in written):
        return written[name], written.get("prompt")
    return None


def produced(row: RowFields) -> list[Exchange]:
    """The exchanges of the first adapter that knows the row, or none."""
    if PRODUCER_FIELDS.isdisjoint(row.names):
        return []
    tried = (adapter(row) for adapter, names in PRODUCERS.items() if row.present(names))
    return next(filter(None, tried), [])


def row_list(value: Any, named: Sequence[str] = ()) -> str | None:
    """The field in which a log, such as HELM's or Inspect's, lists its rows."""
    if not isinstance(value, dict) or not _ROW_FIELDS.isdisjoint(value):
        return None
    if not _ROW_FIELDS.isdisjoint((row := RowFields(value)).names):
        return None
    if any(fields.at_path(value, path) for path in named):
        return None
    for name in row.present((*_ROW_LISTS, *fields.REPLY_LISTS)):
        if not _are_objects(listed := row.get(name)) or is_chat(listed):
            continue
        if name in _ROW_LISTS or RowFields(listed[0]).present(_PROMPTS):  # replies with prompts
            return row.names[name]
    return None


def inner_rows(value: Any, named: Sequence[str] = ()) -> Iterator[Any]:
    """The rows that a log lists, or else the row itself."""
    if (name := row_list(value, named)) is None:
        yield value
        return
    for inner in value[name]:
        yield from inner_rows(inner, named)


def replies_in(value: Any, path: str) -> list[Reply]:
    """The replies in a field: a text, a list of them, a message, a chat or an API's object."""
    pipeline = path.lower().endswith("generated_text")
    if isinstance(value, list) and value and not is_chat(value) and not _are_parts(value):
        if any(isinstance(item, int | float) for item in value):
            raise BadRow(f"{path!r} holds numbers, not text. Call token ids token_ids.")
        return [reply for item in value for reply in replies_in(item, path)]
    if path in ("chosen", "rejected") and (turns := transcript_turns(str(value))):
        return [Reply(turns, chat=True)]
    if not isinstance(value, dict):
        return [Reply(read_turns(value, path, ASSISTANT), is_chat(value), pipeline)]
    row = RowFields(value)
    if exchanges := produced(row):
        replies = [reply for exchange in exchanges for reply in exchange.replies]
    elif inner := row.present(("generated_text", "message", "output", "response", "completion")):
        replies = replies_in(row.get(inner[0]), f"{path}.{inner[0]}")
    elif value and not row.get("error"):
        chat = "content" in row.names or role_of(value) is not None
        replies = [Reply(read_turns(value, path, ASSISTANT), chat)]
    else:
        return []
    if len(replies) == 1:
        reasons = (row.get(name.lower()) for name in _FINISH_REASONS)
        replies[0].finish_reason = next(filter(None, reasons), replies[0].finish_reason)
        replies[0].token_ids = replies[0].token_ids or token_ids(row.get("token_ids"))
    return replies


def find_request(
    row: RowFields, named: str | None = None, bare_text: bool = False
) -> Request | None:
    """The request in a row's usual fields or the `named` one. With `bare_text`, `text` is usual."""
    if named:
        values = fields.at_path(row.values, named)
        if not values:
            raise no_text(row.values, f"this row has no field {named!r}", "--prompt-field")
        if len(values) > 1:
            raise Ambiguous(
                f"{named!r} gives {len(values):,} prompts for one row. Write a row for each, "
                "or pick one by its number, as in turns.0.text."
            )
        row.taken.add(named.strip().lower())
        return request_in(values[0], named)
    for name in row.present(_ENVELOPES):
        if isinstance(row.get(name), dict) and (
            sent := _usual_request(RowFields(row.get(name)), True)
        ):
            row.taken.add(name)
            return replace(sent, sources=[f"{row.names[name]}.{path}" for path in sent.sources])
    # A closing assistant turn is a dataset's gold reply, unless the row is itself a request.
    is_request = bool(row.present(("max_tokens", "max_completion_tokens"))) and not row.taken
    request = _usual_request(row, is_request or row.get("continue_final_message") is True)
    if request is None and bare_text and row.present(["text"]):
        return request_in(row.take("text"), row.names["text"])
    return request


def request_in(value: Any, path: str, prefill: bool = False) -> Request:
    """The request in one field. With `prefill`, a closing assistant turn is part of it."""
    value = parsed_chat(value)
    is_listed = isinstance(value, list) and path.lower() in (*fields.CHAT_FIELDS, "history")
    if not (is_listed or is_chat(value)):
        return Request(read_turns(value, path, USER), [path])
    turns = chat_turns(value, path)
    given = len(turns)
    marked = value and any(child(value[-1], mark) is True for mark in ("prefix", "partial"))
    while not (prefill or marked) and given and turns[given - 1].role in _REPLY_ROLES:
        given -= 1
    return Request(turns[:given], [path], True, gold=turns[given:])


def token_ids(value: Any) -> list[int] | None:
    return value if isinstance(value, list) and value and set(map(type, value)) == {int} else None


def _usual_request(row: RowFields, prefill: bool) -> Request | None:
    """The first prompt field that holds text, with the system prompt, history and context."""
    request, name, answered = None, "", bool(row.taken)
    for name in row.present(_PROMPTS):
        value, written = row.get(name), row.names[name]
        if name == "turns" and isinstance(value, list) and value and not is_chat(value):
            questions = [turn for asked in value for turn in read_turns(asked, written, USER)]
            request = Request(questions[:1], [written], True, follow_ups=questions[1:])
        elif name in _QUESTIONS and isinstance(value, str):  # kept for --by too
            request = Request([Turn(USER, value)], [written], chat=True)
        elif name in _STRING_PROMPTS and not (isinstance(value, str) or is_chat(value)):
            continue
        elif name not in ("turns", *_QUESTIONS):
            if isinstance(value, dict) and value.keys().isdisjoint(("text", "content", "parts")):
                continue
            request = request_in(
                row.take(name), written, prefill or (name == "prompt" and answered)
            )
        if request and any(turn.text for turn in request.turns):
            break
    if request is None and answered and isinstance(context := row.get("context"), str):
        return (
            Request([Turn(USER, context)], [row.names["context"]]) if is_phrase(context) else None
        )
    if request is None:
        return None
    request.chat = request.chat or "instruction" in row.taken or (prefill and name != "prompt")
    if row.names.keys().isdisjoint(SURROUNDINGS):
        return request
    said = "\n".join(turn.text for turn in request.turns)

    def texts(names: Collection[str]) -> Iterator[str]:
        for name in row.present(names):
            if found := _unsaid(row.get(name), said):
                request.sources = [*request.sources, row.names[name]]
                yield from found

    opening = [Turn("system", text) for text in texts(fields.SYSTEM_FIELDS)]
    if _is_history(row.get("history")):
        opening += request_in(row.take("history"), "history", prefill=True).turns
    asked = [turn.text for turn in request.turns]
    if name == "instruction":
        given = request_in(row.take("input"), "input").turns
        request.sources = [*request.sources, *(["input"] if "input" in row.names else [])]
        asked = [*asked, *texts(_CONTEXTS), *(turn.text for turn in given)]
    else:
        asked = [*texts(_CONTEXTS), *asked]
    if len(request.turns) == 1 and request.turns[0].role == USER:
        request.turns = [*opening, Turn(USER, "\n\n".join(filter(None, asked)))]
    else:
        added = [Turn("system", text) for text in asked if text not in said]
        request.turns = opening + added + request.turns
    return request


def request_around(row: RowFields, chat: Sequence[Turn]) -> Request:
    """The system prompt and the context that a row has beside a whole chat."""
    if not (names := row.present((*fields.SYSTEM_FIELDS, *_CONTEXTS))):
        return Request()
    said = "\n".join(text for role, text in chat if role != ASSISTANT)
    return Request([Turn("system", text) for n in names for text in _unsaid(row.get(n), said)])


def _unsaid(value: Any, said: str) -> list[str]:
    # A `system` of one word names a model, and a full prompt already holds the other fields.
    texts = (text for _, text in fields.strings_in(value) if is_phrase(text))
    return [text for text in texts if text.strip() not in said]


def _is_history(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and (is_chat(value) or type(value[0]) is list)


def _is_gemini_candidate(candidate: dict[str, Any]) -> bool:
    return any([child(candidate.get("content"), "parts"), *map(candidate.get, _FINISH_REASONS)])


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _are_parts(value: list[Any]) -> bool:
    return all(child(item, "type") for item in value)
