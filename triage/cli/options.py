"""The arguments that several commands take, and a way to hand a group of them over as one."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, TypeAlias

import click

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path)
FILE = click.Path(path_type=Path, allow_dash=True)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

SESSION = click.argument("session", type=PATH)
TRACES = click.argument("traces", nargs=-1, required=True, type=FILE)
SCHEDULER = click.option("--scheduler", metavar="ADDRESS", help="Count on this Dask cluster.")
REVIEWER = click.option(
    "--reviewer", metavar="NAME", help="Who answers; by default TRIAGE_REVIEWER, or your login name."
)
SOURCE = click.option(
    "--source",
    type=FOLDER,
    metavar="FOLDER",
    help="The project's code, which is read and never run; by default the working folder.",
)


def bundled(name: str, options: Sequence[Decorator], take: Callable[[dict[str, Any]], object]) -> Decorator:
    """Adds the options to a command, which gets one argument `name` in their place.

    `take` makes that argument, and removes the options' values from the dictionary that it is given.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def with_bundle(**given: Any) -> Any:
            given[name] = take(given)
            return command(**given)

        decorated: Callable[..., Any] = with_bundle
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate
