"""A project's defaults for the commands' options, from `[tool.triage]` in its pyproject.toml."""

from pathlib import Path
from typing import Any

import click

from triage.checking.settings import project_settings
from triage.errors import TriageError


def defaults(command: click.Command) -> dict[str, Any]:
    """The settings of the nearest pyproject.toml that are options of this command, by parameter name."""
    settings, shown = project_settings()
    options = {flag: option for option in command.params for flag in option.opts}
    return {
        str(option.name): _value(option, key, value, shown)
        for key, value in settings.items()
        if (option := options.get(f"--{key}"))
    }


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
