"""A project's defaults for the commands' options, from `[tool.triage]` in its pyproject.toml."""

import os
import tomllib
from pathlib import Path
from typing import Any

import click

from triage.errors import TriageError

# Nothing here runs a program or reaches a host, since a checkout's settings are somebody else's text.
SETTINGS = (
    *("target", "kinds", "min-confidence", "prior", "votes", "source", "package", "strict"),
    *("include", "exclude", "trace-column", "event-column", "object-column", "time-column"),
    *("pattern", "message-column", "separator", "join", "dates", "encoding", "input-format"),
    *("sheet", "time-format"),
)


def defaults(command: click.Command) -> dict[str, Any]:
    """The settings of the nearest pyproject.toml that are options of this command, by parameter name."""
    here = Path.cwd()
    path = next(filter(Path.is_file, (folder / "pyproject.toml" for folder in (here, *here.parents))), None)
    if path is None:
        return {}
    options = {flag: option for option in command.params for flag in option.opts}
    shown = Path(os.path.relpath(path))
    return {
        str(option.name): _value(option, key, value, shown)
        for key, value in _read(shown).items()
        if (option := options.get(f"--{key}"))
    }


def _read(path: Path) -> dict[str, Any]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "triage" not in text:
        return {}
    try:
        settings = dict(tomllib.loads(text).get("tool", {}).get("triage", {}))
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise TriageError(f"{path}: cannot read [tool.triage]: {error}") from None
    if unknown := [key for key in settings if key not in SETTINGS]:
        raise TriageError(f"{path}: [tool.triage] has no setting {unknown[0]!r}, only {', '.join(SETTINGS)}")
    return settings


def _value(option: click.Parameter, key: str, value: object, path: Path) -> str | list[str]:
    """As it would be typed, with paths taken from the project's folder."""
    words = [str(item) for item in (value if isinstance(value, list) else [value])]
    if key in ("prior", "source") and value != "flat":
        words = [str(path.parent / word) for word in words]
    typed = words if option.multiple else [",".join(words)]
    try:
        for word in typed:
            option.type.convert(word, None, None)
    except click.BadParameter as error:
        raise TriageError(f"{path}: {key} in [tool.triage]: {error.message}") from None
    return typed if option.multiple else typed[0]
