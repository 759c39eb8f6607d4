"""Telling which rule an LTL formula states, however it is spelled.

A formula is a rule if the two agree on every short trace. As in Texada, one event happens at a time, and a
trace goes on for ever with none after its end.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import permutations

import numpy as np

from triage.arrays import Bools
from triage.errors import TriageError
from triage.rules.kinds import KINDS
from triage.rules.listed import parse_json
from triage.rules.rule import Rule

_EVENTS = 3
_STEPS = 7
_MOST_TOKENS = 100
_MOST_NEXTS = 4
"""With more, a formula could look beyond the short traces."""
# As in Spot, which parses for Texada, a name that starts with F, G or X must be quoted: XFb is X F b.
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|<?[-=]>|\[\]|<>|&&?|\|\|?|[FGX]|[^\W\d][\w.]*|\S')
_SYNONYMS = {"[]": "G", "<>": "F", "~": "!", "&&": "&", "||": "|", "=>": "->", "<=>": "<->", "V": "R"}


def _until(holding: Bools, goal: Bools, weak: bool = False) -> Bools:
    truth = goal.copy()
    truth[-1] |= holding[-1] & weak
    for step in reversed(range(_STEPS)):
        truth[step] |= holding[step] & truth[step + 1]
    return truth


_UNARY: dict[str, Callable[[Bools], Bools]] = {
    "!": np.logical_not,
    "X": lambda later: np.concatenate([later[1:], later[-1:]]),
    "F": lambda goal: _until(np.ones_like(goal), goal),
    "G": lambda holding: _until(holding, np.zeros_like(holding), weak=True),
}
# Each with how tightly it binds.
_BINARY: dict[str, tuple[int, Callable[[Bools, Bools], Bools]]] = {
    "->": (1, lambda left, right: ~left | right),
    "<->": (1, np.equal),
    "|": (2, np.logical_or),
    "xor": (2, np.logical_xor),
    "&": (3, np.logical_and),
    "U": (4, _until),
    "W": (4, lambda left, right: _until(left, right, weak=True)),
    "R": (4, lambda left, right: ~_until(~left, ~right)),
    "M": (4, lambda left, right: _until(right, left & right)),
}


def rule_of(formula: str, where: str) -> Rule | None:
    """Return the rule that a formula states, or None. A mistyped formula is refused."""
    shape, names = _shape(formula)
    if len(names) > _EVENTS or len(shape) > _MOST_TOKENS or shape.count("X") > _MOST_NEXTS:
        return None
    meaning = _truth_table(shape)
    # Other operators are those of another logic, and no slip.
    if (
        meaning is None
        and (shape[:1] == ("(",) or shape[:2] == ("G", "("))
        and {*shape} <= {*_UNARY, *_BINARY, *"()->", *range(_EVENTS)}
    ):
        raise TriageError(f"{where}: not an LTL formula; a bracket, an event or an operator is missing")
    if not (found := _rules().get(meaning)):
        return None
    names = [parse_json(name, where) if name[0] == '"' else name for name in names]
    with suppress(TriageError, IndexError):  # A name is blank, or makes no difference.
        return Rule(found[0], *(names[number] for number in found[1]))
    return None


def _shape(formula: str) -> tuple[tuple[str | int, ...], list[str]]:
    """Its tokens with a number for each event, and those events."""
    numbers: dict[str, int] = {}
    shape: list[str | int] = []
    for token in (_SYNONYMS.get(token, token) for token in _TOKEN.findall(formula)):
        is_name = token not in (*_UNARY, *_BINARY, "true", "false") and re.match(r'".|[^\W\d]', token)
        shape.append(numbers.setdefault(token, len(numbers)) if is_name else token)
    return tuple(shape), [*numbers]


@cache
def _rules() -> dict[bytes | None, tuple[str, tuple[int, ...]]]:
    """By meaning, each kind with the numbers of its events. Of two that mean the same, the plainer."""
    pairs, triples = permutations(range(2)), permutations(range(3))
    found: dict[bytes | None, tuple[str, tuple[int, ...]]] = {}
    for events in ((0,), (0, 0), *pairs, (0, 1, 0), (0, 1, 1), (1, 0, 0), (1, 0, 1), *triples):
        for kind in KINDS:
            with suppress(TriageError):
                shape, names = _shape(Rule(kind, *(f"e{number}" for number in events)).ltl(str) or "")
                meaning = _truth_table(
                    tuple(int(names[at][1]) if isinstance(at, int) else at for at in shape)
                )
                if meaning and any(meaning) and not all(meaning):
                    found.setdefault(meaning, (kind, events))
    return found


@cache
def _truth_table(shape: tuple[str | int, ...]) -> bytes | None:
    """Whether it holds on each short trace; None if it is no formula."""
    tokens = ["", *reversed(shape)]
    traces = np.indices([_EVENTS + 1] * _STEPS, np.int8).reshape(_STEPS, -1)
    traces = np.vstack([traces, np.full_like(traces[0], _EVENTS)])

    def operand() -> Bools:
        token = tokens.pop()
        if isinstance(token, int):
            return np.equal(traces, token)
        if token in ("true", "false"):
            return np.full(traces.shape, token == "true")
        return up_to(")") if token == "(" else _UNARY[token](operand())

    def expression(loosest: int) -> Bools:
        left = operand()
        while (operator := _BINARY.get(str(tokens[-1]))) and operator[0] >= loosest:
            tokens.pop()
            left = operator[1](left, expression(operator[0]))
        return left

    def up_to(end: str) -> Bools:
        truth = expression(1)
        if tokens.pop() != end:
            raise KeyError(end)
        return truth

    try:
        return bytes(up_to("")[0])
    except LookupError:
        return None
