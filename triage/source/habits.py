"""Which methods an application's functions call together, and which they protect. Nothing is run.

Methods go by their names alone, and constructors by their class's. This sees the code that no test runs.
"""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations

from triage.source.definitions import FUNCTIONS, last_name
from triage.source.endings import Ending, endings
from triage.source.tree import Place, SourceTree
from triage.verbs import DEFERRING

MOST_TEXT = 3_000_000
"""We stop reading after so many characters, which is about a second's work."""


@dataclass
class Habits:
    callers: Counter[str] = field(default_factory=Counter)
    """By method, how many functions call it."""
    in_order: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By two methods, how many functions call one and then the other on the same variable."""
    protected: dict[tuple[str, str], Place] = field(default_factory=dict)
    """By two such methods, a place where the second is called even if something raises."""
    cleanups: set[Place] = field(default_factory=set)
    """The lines of all calls that are made even if something raises."""
    endings: list[Ending] = field(default_factory=list)


def read_habits(tree: SourceTree, paths: Iterable[str]) -> Habits:
    """Read these files of the tree, for as long as MOST_TEXT allows."""
    habits, room = Habits(), MOST_TEXT
    for path in (tree.root / name for name in paths):
        if (room := room - len(tree.text(path))) < 0:
            break
        habits.endings += endings(path, tree.module(path))
        for calls in _calls_by_variable(tree.module(path)):
            order = list(dict.fromkeys(method for method, _, _ in calls))
            habits.callers.update(order)
            habits.in_order.update(combinations(order, 2))
            for method, line in ((method, line) for method, line, protected in calls if protected):
                habits.cleanups.add(place := Place(path, line))
                habits.protected |= {(earlier, method): place for earlier in order[: order.index(method)]}
    return habits


def _calls_by_variable(module: ast.Module) -> Iterable[list[tuple[str, int, bool]]]:
    """For each variable of each function, its calls in order: method, line, and whether it is protected."""
    found = defaultdict(list)
    waiting: list[tuple[ast.AST, ast.AST, bool]] = [(module, module, False)]
    while waiting:
        node, function, protected = waiting.pop()
        match node:
            case ast.Name() | ast.Constant() | ast.Load() | ast.Store():
                continue
            case ast.Assign(targets=[target], value=ast.Call(func=maker)):
                found[function, _variable(target)].append((last_name(maker), node.lineno, False))
            case ast.Call(func=ast.Attribute(attr=name), args=[ast.Attribute() as later, *_]) if (
                name in DEFERRING
            ):
                found[function, _variable(later.value)].append((later.attr, node.lineno, True))
            case ast.Call(func=ast.Attribute(value=receiver, attr=method)):
                found[function, _variable(receiver)].append((method, node.lineno, protected))
        function = node if isinstance(node, FUNCTIONS) else function
        final = getattr(node, "finalbody", ())
        waiting += [(child, function, protected or child in final) for child in ast.iter_child_nodes(node)][
            ::-1
        ]
    return (calls for (_, variable), calls in found.items() if variable)


def _variable(node: ast.expr) -> str:
    """`a.b.c` as text; nothing for any other expression."""
    if isinstance(node, ast.Attribute):
        return (holder := _variable(node.value)) and f"{holder}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
