"""What a Python class's methods do with their object's attributes, read from the source and never run."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from triage.source.definitions import FUNCTIONS, last_name

_FREES = {"close", "aclose", "release", "unlock", "shutdown", "terminate", "kill", "stop", "join", "rmtree"}
_COUNTS = {"append", "appendleft", "pop", "popleft", "add", "remove", "discard", "insert", "push", "put"}
_CHANGES = _FREES | _COUNTS | {"clear", "set", "update", "extend", "setdefault", "start", "acquire"}
_SELF = "self"

Lines = dict[str, int]
"""Attributes, each with a line that shows it."""


@dataclass
class Effects:
    path: Path
    line: int
    documented: Lines = field(default_factory=dict)
    """The words of its docstring."""
    sets: Lines = field(default_factory=dict)
    """Assigned, deleted, or changed by a call."""
    flags: Lines = field(default_factory=dict)
    """Set to a constant, deleted or closed: what starts and ends do."""
    counts: Lines = field(default_factory=dict)
    """Stepped up or down, or used as a stack."""
    reads: Lines = field(default_factory=dict)
    """The object's other methods are among these."""
    refuses: Lines = field(default_factory=dict)
    """Tested before it raises, asserts or warns."""


@dataclass(frozen=True)
class Class:
    path: Path
    name: str
    bases: list[str]
    methods: dict[str, Callable[[], Effects]]
    """Each is read when it is first asked for."""


def classes(path: Path, tree: ast.Module, name: str) -> list[Class]:
    """The module's classes of this name."""
    # A decorator's wrapper guards every method that it is put on.
    helpers = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    return [
        Class(path, node.name, [*map(_head_name, node.bases)], _methods(path, node, helpers))
        for node in _all_statements(tree)
        if isinstance(node, ast.ClassDef) and node.name == name
    ]


def _all_statements(node: ast.AST) -> Iterator[ast.AST]:
    for part in ("body", "orelse", "handlers"):
        for child in getattr(node, part, ()):
            yield child
            yield from _all_statements(child)


def _methods(
    path: Path, owner: ast.ClassDef, helpers: dict[str, ast.FunctionDef]
) -> dict[str, Callable[[], Effects]]:
    definitions = defaultdict[str, list[ast.FunctionDef | ast.AsyncFunctionDef]](list)
    for node in _statements(owner):
        if isinstance(node, FUNCTIONS):
            definitions[node.name].append(node)
        elif (
            isinstance(node, ast.Assign) and isinstance(node.value, ast.Name) and node.value.id in definitions
        ):
            definitions |= dict.fromkeys(map(_head_name, node.targets), definitions[node.value.id])
    return {name: cache(partial(_effects, path, nodes, helpers)) for name, nodes in definitions.items()}


def _effects(
    path: Path, nodes: list[ast.FunctionDef | ast.AsyncFunctionDef], helpers: dict[str, ast.FunctionDef]
) -> Effects:
    """Return what the definitions of one method do, as a property's getter and setter are."""
    effects = Effects(path, nodes[0].lineno)
    for node in nodes:
        doc, first = ast.get_docstring(node, clean=False) or "", node.body[0]
        for line, text in enumerate(doc.split("\n"), first.lineno):
            effects.documented |= dict.fromkeys(re.findall(r"\w+", text), min(line, first.end_lineno or line))
        wrappers = [helpers[name] for name in map(_head_name, node.decorator_list) if name in helpers]
        for function in (node, *wrappers):
            for inner in ast.walk(function):
                _note(effects, inner)
    return effects


def _statements(node: ast.ClassDef | ast.If) -> Iterator[ast.stmt]:
    for child in node.body + getattr(node, "orelse", []):
        yield from _statements(child) if isinstance(child, ast.If) else [child]


def _note(effects: Effects, node: ast.AST) -> None:
    match node:
        case ast.Assign(targets=targets, value=value):
            _set(effects, targets, value)
        case ast.AnnAssign(target=target, value=ast.expr() as value):
            _set(effects, [target], value)
        case ast.Delete(targets=targets):
            _set(effects, targets, ast.Constant(None))
        case ast.AugAssign(target=target):
            effects.sets |= _attributes(target)
            effects.counts |= _attributes(target)
        case ast.Assert(test=test):
            effects.refuses |= _state(test)
        case ast.If(test=test, body=body, orelse=otherwise) if any(map(_complains, body + otherwise)):
            effects.refuses |= _state(test)
        case ast.Call(func=ast.Attribute(value=receiver, attr=name)) if name in _CHANGES:
            changed = _attributes(receiver)
            effects.sets |= changed
            effects.flags |= changed if name in _FREES else {}
            effects.counts |= changed if name in _COUNTS else {}
        case ast.Attribute(ctx=ast.Load()) if _is_own(node):
            effects.reads.setdefault(node.attr, node.lineno)


def _set(effects: Effects, targets: list[ast.expr], value: ast.expr) -> None:
    is_constant = isinstance(value, ast.Constant) or _head_name(value).isupper()
    for target in targets:
        effects.sets |= _attributes(target)
        effects.flags |= _attributes(target) if is_constant and not isinstance(target, ast.Subscript) else {}


def _complains(statement: ast.stmt) -> bool:
    """Whether it raises or warns."""
    called = _head_name(statement.value) if isinstance(statement, ast.Expr) else ""
    return isinstance(statement, ast.Raise) or any(word in called.lower() for word in ("warn", "raise"))


def _attributes(node: ast.AST) -> Lines:
    return {one.attr: one.lineno for one in ast.walk(node) if isinstance(one, ast.Attribute) and _is_own(one)}


def _state(test: ast.expr) -> Lines:
    """What a test looks at, without the methods that it asks about an argument."""
    asked = {_head_name(one) for one in ast.walk(test) if isinstance(one, ast.Call) and one.args}
    return {name: line for name, line in _attributes(test).items() if name not in asked}


def _is_own(node: ast.Attribute) -> bool:
    return isinstance(node.value, ast.Name) and node.value.id == _SELF


def _head_name(node: ast.expr) -> str:
    """`c` for `a.b.c`, and for `c(1)` and `c[T]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return last_name(node)
