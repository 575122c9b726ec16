"""How a command is declared, and the options that several commands share.

An option is a keyword of the command's Python function, whose signature alone holds its default.
The command line adds its spelling and its help.
"""

import atexit
import gc
import inspect
import sys
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import click
from click.core import ParameterSource

import raven


def option(usage: str, help: str, type: Any = str, keyword: str = "", **more: Any) -> click.Option:
    """An option from its usage, such as `--force` or `-o --output FILE`. `NAME...` may repeat."""
    words = usage.removesuffix("...").split()
    flags = [word for word in words if word.startswith("-")]
    if flags == words:
        more |= {"is_flag": True}
    else:
        more |= {"metavar": words[-1], "type": type, "multiple": usage.endswith("...")}
    return click.Option([*flags, keyword] if keyword else flags, help=help, **more)


class ListOption(click.Option):
    """Takes every value up to the next option, so that a shell's wildcard can follow it."""


class Argument(click.Argument):
    """An argument from its usage: `[NAME]` may be left out, and `NAME...` may repeat."""

    def __init__(self, usage: str, help: str, type: Any = str, keyword: str = "") -> None:
        name = keyword or usage.strip("[.]").lower()
        count = -1 if usage.endswith("...") else 1
        super().__init__([name], "[" not in usage, metavar=usage, nargs=count, type=type)
        self.about = help


class Command(click.Command):
    """The command for `raven.FUNCTION`. Its callback gets every option by keyword."""

    def __init__(
        self,
        callback: Callable[..., None],
        function: str,
        everyday: Sequence[click.Parameter],
        sections: dict[str, Sequence[click.Parameter]],
    ) -> None:
        self.function = function
        self.sections = {"Options": everyday, **sections}
        params = [param for section in self.sections.values() for param in section]
        super().__init__(callback.__name__, None, callback, params, inspect.getdoc(callback))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        lists = {each.opts[0] for each in self.params if isinstance(each, ListOption)}
        repeated: list[str] = []
        flag = ""
        for argument in args:
            if argument.startswith("-") and argument != "-":
                flag = argument.partition("=")[0]
            elif flag in lists and repeated[-1] != flag:
                repeated.append(flag)
            repeated.append(argument)
        return super().parse_args(ctx, repeated)

    def defaults(self) -> dict[str | None, Any]:
        keywords = inspect.signature(attrgetter(self.function)(raven)).parameters.values()
        return {each.name: each.default for each in keywords if each.default is not each.empty}

    def invoke(self, ctx: click.Context) -> None:
        try:
            _start_quickly()
            defaults = self.defaults()
            gc.freeze()  # all that was imported
            for name in ctx.params.keys() & defaults.keys():
                if ctx.get_parameter_source(name) is ParameterSource.DEFAULT:
                    ctx.params[name] = defaults[name]
            super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(130)  # click would exit 1, as a failed check does
        except EOFError as error:  # click would print only "Aborted!"
            raise raven.RavenError(f"A file ends too early: {error}") from error

    def format_arguments(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Left to `format_options`, since only the newest click calls this."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, rows in self.help_rows(ctx).items():
            with formatter.section(title):
                formatter.write_dl(rows)

    def help_rows(self, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
        """Each section's arguments or options, with their help and their defaults."""
        defaults = self.defaults()
        rows: dict[str, list[tuple[str, str]]] = {"Arguments": []}
        for title, params in self.sections.items():
            for param in params:
                if isinstance(param, Argument):
                    rows["Arguments"].append((str(param.metavar).strip("[.]"), param.about))
                elif record := param.get_help_record(ctx):
                    default = defaults.get(param.name)
                    shown = f"  [default: {default}]" if type(default) in (int, float, str) else ""
                    rows.setdefault(title, []).append((record[0], record[1] + shown))
        return {title: section for title, section in rows.items() if section}


def command(
    function: str, *everyday: click.Parameter, **sections: Sequence[click.Parameter]
) -> Callable[[Callable[..., None]], Command]:
    """Declare a command. Its help shows the everyday options, and then each named section."""
    titled = {name.replace("_", " ").capitalize(): params for name, params in sections.items()}
    return lambda callback: Command(callback, function, everyday, titled)


class _WithoutPandas:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _start_quickly() -> None:
    """Avoid start-up and exit costs, as a command may and a library may not."""
    # Imports and small samples make many objects and next to no cycles.
    gc.set_threshold(100_000)
    # Python's last collection would walk all that numba and Arrow have made: about 0.25 s.
    atexit.register(gc.freeze)
    from raven.workers import fit_address_limit

    fit_address_limit()
    if "pyarrow" in sys.modules:  # another program is running the command
        return
    import pyarrow as pa

    # Arrow looks for pandas once, at its first array, and imports it if it can: about 0.2 s.
    sys.meta_path.insert(0, finder := _WithoutPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)


def locations(paths: Sequence[str]) -> list[Any]:
    """Mark arguments as paths, globs or URLs, which Python callers may also give as texts."""
    from raven.api.corpora import Location

    return [Location(path) for path in paths]


INDEXES = option(
    "-i --index INDEX...",
    "A folder, or infini-gram:NAME for a web service. Repeat it for a union. By default, the only "
    "one under indexes/.",
)
TOKENIZER = option("--tokenizer NAME", "Of an infini-gram index: hf:NAME or bytes.")
JSON = option("--json", "Print JSON.", keyword="as_json")
FORCE = option("--force", "Replace output made from other input. An edited file is kept as .bak.")
SEED = option("--seed N", "Of the random choices.", int)

WORKERS = option("--workers N", "Cores to use. By default, all.", int)
MEMORY = option(
    "--memory SIZE",
    "Memory for all local workers together, such as 8G. By default, half of what the machine or "
    "container allows.",
)
SCHEDULER = option("--scheduler ADDRESS", "Run on this Dask cluster.")

PARSING = [
    option(
        "--parser PIPELINE",
        "A spaCy pipeline's name or folder. By default the index's, or en_core_web_sm.",
    ),
    option("--trees KIND", "Constituency trees: projected (the default) or benepar."),
    option("--benepar-model MODEL", "A name (default benepar_en3) or a folder."),
]

TEXT_FIELD = option(
    "--text-field FIELD...",
    "The field or column that holds the text. May be a dotted path, and may repeat.",
)
PROMPT_FIELD = option("--prompt-field FIELD", "The field that holds the prompt.")
LINES = option("--lines", "Take each line of a text file as a text of its own.")
ENCODING = option("--encoding NAME", "The encoding of text files.")
SKIP_BAD_ROWS = option("--skip-bad-rows", "Count rows that cannot be read, and go on.")
TOKEN_FILES = [
    option(
        "--token-dtype TYPE",
        "The ids' type in a token file without a header: uint16, uint32, int32 or int64.",
    ),
    option(
        "--decode-with hf:NAME", "The tokenizer that wrote the token files, to read their text."
    ),
]
