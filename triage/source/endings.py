"""What a class's own methods say is owed, whether or not a test runs them."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from triage.source.definitions import FUNCTIONS, last_name
from triage.source.tree import Place
from triage.verbs import CLOSING, FINAL, OPENING, OPPOSITES

_FREEING = {*CLOSING, "kill", "quit", "cancel", "join", "rmtree", "unlink", "logout", "server_close"}


class Ending(NamedTuple):
    """A method that gives back what its object holds, and the method that takes it."""

    owner: str
    opening: str
    method: str
    place: Place
    """Where it gives something back."""


def endings(path: Path, module: ast.Module) -> Iterator[Ending]:
    """Yield the likeliest ending of each of the module's classes that has one."""
    for owner in (node for node in module.body if isinstance(node, ast.ClassDef)):
        methods = {node.name: node for node in owner.body if isinstance(node, FUNCTIONS)}
        for name in (name for name in (*FINAL, "stop", "disconnect", "release", "unlock") if name in methods):
            openings = [one for one in OPENING if one in methods and (one, name) in OPPOSITES]
            openings += ["__init__"] * (name in FINAL and "__init__" in methods)
            if openings and (line := _freeing_line(methods[name])):
                yield Ending(owner.name, openings[0], name, Place(path, line))
                break


def _freeing_line(method: ast.FunctionDef | ast.AsyncFunctionDef) -> int:
    """Return a line at which the method ends another object, or 0. One that needs an argument ends that."""
    if len(method.args.args) - len(method.args.defaults) > 1:
        return 0
    for node in ast.walk(method):
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name() | ast.Attribute() as other, attr=name)):
                if name in _FREEING and last_name(other) != "self":
                    return node.lineno
    return 0
