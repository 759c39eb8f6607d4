"""The options of every command that reads traces."""

import codecs
import os
import sys
from typing import Any

import click

from triage.cli.options import Decorator, bundled
from triage.traces.reading import DATE_ORDERS, FORMATS, ROW_ORDERS, Reading

PREFIX = "reading_"
"""Keeps the names of these parameters apart from a command's own."""


def _known_encoding(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except (LookupError, UnicodeError):
        raise click.BadParameter(f"there is no text encoding called '{name}'") from None
    return name and codecs.lookup(name).name


def _option(flag: str, text: str, field: str = "", metavar: str | None = "NAME", **more: Any) -> Decorator:
    """`field` is the one of `Reading` that it sets, if the flag is not named after that."""
    field = field or flag.removeprefix("--").replace("-", "_")
    return click.option(flag, PREFIX + field, help=text, metavar=metavar, **more)


def _take(given: dict[str, Any]) -> Reading:
    own = [name for name in given if name.startswith(PREFIX)]
    return Reading(**{name.removeprefix(PREFIX): given.pop(name) for name in own})


_OPTIONS = [
    _option(
        "--include",
        "Keep only events of this name, in which * and ? are wildcards; repeatable.",
        multiple=True,
    ),
    _option("--exclude", "Leave out events of this name; repeatable.", multiple=True),
    _option("--trace-column", "The column of trace ids."),
    _option("--event-column", "The column of event names."),
    _option("--object-column", "The column of object ids."),
    _option("--time-column", "The column to sort by, or 'none'."),
    _option(
        "--pattern",
        "Find the events in text with the groups event, trace, object, thread and time; repeatable.",
        field="patterns",
        metavar="REGEX",
        multiple=True,
    ),
    _option("--message-column", "The column that --pattern searches."),
    _option("--separator", "The lines that end a trace.", metavar="REGEX"),
    _option("--join", "One trace id in several files is one trace.", is_flag=True, metavar=None),
    _option("--dates", "How to read 01/02/2024.", type=click.Choice(DATE_ORDERS), metavar=None),
    _option("--time-format", "How to read unusual times, such as '%d.%m. %H%M'.", metavar="FORMAT"),
    _option("--rows", "The order of the file's rows.", type=click.Choice(ROW_ORDERS), metavar=None),
    _option(
        "--encoding", "The encoding of text that is not Unicode, such as cp1252.", callback=_known_encoding
    ),
    _option("--sheet", "The workbook's sheet to read."),
    _option("--input-format", f"One of {', '.join(FORMATS)}.", field="format", type=click.Choice(FORMATS)),
]
reading_options = bundled("reading", _OPTIONS, _take)


def take_keys_from_terminal() -> None:
    """After traces were piped in, make the terminal standard input again, if there is one."""
    if sys.stdin and not sys.stdin.isatty():
        try:
            terminal = os.open("CONIN$" if os.name == "nt" else "/dev/tty", os.O_RDWR)
        except OSError:
            return
        os.dup2(terminal, sys.stdin.fileno())
        os.close(terminal)
