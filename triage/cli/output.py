"""Where a command's result goes, and in which format."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import click

from triage.cli.terminal import while_read
from triage.text import printable


def format_of(output: Path | None, suffixes: Mapping[str, str]) -> str:
    """The format that a file's name asks for; `suffixes` maps a suffix to it."""
    if output is None or str(output) == "-" or output.suffix.lower() in ("", ".txt"):
        return "text"
    if output.suffix.lower() not in suffixes:
        raise click.UsageError(f"cannot tell a format from '{output.suffix}'; name one with --format")
    return suffixes[output.suffix.lower()]


def write(output: Path | None, text: str | Iterable[str]) -> bool:
    """Whether it went to a file. Either way it is UTF-8, whatever the locale."""
    from triage.export.saving import save

    data = (piece.encode(errors="backslashreplace") for piece in ([text] if isinstance(text, str) else text))
    if output is None or str(output) == "-":
        with while_read(sys.stdout):
            for piece in data:
                click.echo(piece, nl=False)
        return False
    save(output, data)
    return True


def write_lines(lines: Iterable[str]) -> None:
    """To standard output, each made safe for a terminal."""
    write(None, "".join(f"{printable(line)}\n" for line in lines))
