"""The options of every command that reads traces."""

import codecs
import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from triage.traces.reading import DATE_ORDERS, FORMATS, ROW_ORDERS, Reading


def _known_encoding(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except (LookupError, UnicodeError):
        raise click.BadParameter(f"there is no text encoding called '{name}'") from None
    return name and codecs.lookup(name).name


# A field of Reading, its flag, its help, and what else click needs.
_OPTIONS: list[tuple[str, str, str, dict[str, Any]]] = [
    (
        "include",
        "--include",
        "Keep only events of this name, in which * and ? are wildcards; repeatable.",
        {"metavar": "NAME", "multiple": True},
    ),
    (
        "exclude",
        "--exclude",
        "Leave out events of this name; repeatable.",
        {"metavar": "NAME", "multiple": True},
    ),
    ("trace_column", "--trace-column", "The column of trace ids.", {"metavar": "NAME"}),
    ("event_column", "--event-column", "The column of event names.", {"metavar": "NAME"}),
    ("object_column", "--object-column", "The column of object ids.", {"metavar": "NAME"}),
    ("time_column", "--time-column", "The column to sort by, or 'none'.", {"metavar": "NAME"}),
    (
        "patterns",
        "--pattern",
        "Find the events in text with the groups event, trace, object, thread and time; repeatable.",
        {"metavar": "REGEX", "multiple": True},
    ),
    ("message_column", "--message-column", "The column that --pattern searches.", {"metavar": "NAME"}),
    ("separator", "--separator", "The lines that end a trace.", {"metavar": "REGEX"}),
    ("join", "--join", "One trace id in several files is one trace.", {"is_flag": True}),
    ("dates", "--dates", "How to read 01/02/2024.", {"type": click.Choice(DATE_ORDERS)}),
    (
        "time_format",
        "--time-format",
        "How to read unusual times, such as '%d.%m. %H%M'.",
        {"metavar": "FORMAT"},
    ),
    ("rows", "--rows", "The order of the file's rows.", {"type": click.Choice(ROW_ORDERS)}),
    (
        "encoding",
        "--encoding",
        "The encoding of text that is not Unicode, such as cp1252.",
        {"metavar": "NAME", "callback": _known_encoding},
    ),
    ("sheet", "--sheet", "The workbook's sheet to read.", {"metavar": "NAME"}),
    (
        "format",
        "--input-format",
        f"One of {', '.join(FORMATS)}.",
        {"type": click.Choice(FORMATS), "metavar": "NAME"},
    ),
]


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and hand them to the command as one `reading`."""

    @wraps(command)
    def with_reading(*arguments: Any, **options: Any) -> Any:
        chosen = {name: options.pop(f"reading_{name}") for name, *_ in _OPTIONS}
        return command(*arguments, reading=Reading(**chosen), **options)

    decorated: Callable[..., Any] = with_reading
    for name, flag, text, settings in reversed(_OPTIONS):
        decorated = click.option(flag, f"reading_{name}", help=text, **settings)(decorated)
    return decorated


def take_keys_from_terminal() -> None:
    """After traces were piped in, make the terminal standard input again, if there is one."""
    if sys.stdin and not sys.stdin.isatty():
        try:
            terminal = os.open("CONIN$" if os.name == "nt" else "/dev/tty", os.O_RDWR)
        except OSError:
            return
        os.dup2(terminal, sys.stdin.fileno())
        os.close(terminal)
