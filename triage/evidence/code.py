"""Evidence from the source: guards, flags, finalizers and docstrings.

It is unknown without a source, for a rule per trace, and where either method is not found in Python code.
No training task has a source, so these weights stay as they are given here.
"""

from functools import cache, partial

import numpy as np

from triage.arrays import Evidence, Floats, Reason
from triage.evidence.subject import Subject
from triage.rules.words import parse
from triage.source.behaviour import Code, Places
from triage.source.tree import Place

WEIGHED = {
    "code_found": {"any": -0.8, "forbidden": 0.1, "repeated": -0.5},
    "code_sets": {"any": 0.5},
    "code_flags": {"repeated": 0.8},
    "code_needs": {"any": 0.3},
    "code_refuses": {"needed": 0.7, "forbidden": 0.8, "repeated": 1.0, "paired": 0.4},
    "code_both_set": {"needed": 0.4},
    "code_both_count": {"owed": 0.3, "needed": 0.5},
    "code_takes_over": {"owed": 0.4, "paired": 0.2},
    "code_finalizer": {"owed": 0.7},
    "code_documented": {"owed": 0.3, "needed": 0.3},
}
REASONS = [
    Reason("{guarded} checks what {guard} sets", "code_refuses", 1, {"code_refuses": 0}),
    Reason("the finalizer looks after {pivot}", "code_finalizer", 1, {"code_finalizer": 0}),
    Reason("a docstring links the two", "code_documented", 1, {"code_documented": 0}),
    Reason("both count on one attribute", "code_both_count", 1, {"code_both_count": 0}),
]
_QUOTED = ("code_refuses", "code_finalizer", "code_documented")
_LONGEST_QUOTE = 70


def columns(subject: Subject, known: Evidence) -> dict[str, Floats]:
    if (code := subject.code) is None:
        return {}
    rules, signs = subject.rules, cache(partial(_signs, code))
    found = {name: np.full(len(rules), np.nan, np.float32) for name in WEIGHED}
    for row in subject.on_objects.tolist():
        events = (rules.names[role[row]] for role in (*rules.roles, rules.first, rules.guarded))
        for name, place in signs(*events).items():
            found[name][row] = place is not None
            if place and name in _QUOTED:
                line = code.tree.lines(place.path)[place.line - 1].strip().strip('"')
                line = line if len(line) <= _LONGEST_QUOTE else line[: _LONGEST_QUOTE - 1] + "…"
                subject.quotes[rules.quote_key(row, name)] = f"{place.path.name}:{place.line}: {line}"
    return found


def _shared(mine: Places, theirs: Places) -> Place | None:
    return next((place for name, place in mine.items() if name in theirs), None)


def _signs(code: Code, pivot_name: str, other_name: str, *guarding: str) -> dict[str, Place | None]:
    """For each sign, a line that shows it, or None."""
    pivot, other = code.behaviour(pivot_name), code.behaviour(other_name)
    guard, guarded = map(code.behaviour, guarding)
    if pivot is None or other is None or guard is None or guarded is None:
        return {}
    method, finalizer = parse(pivot_name).method, code.behaviour(f"{parse(pivot_name).owner}.__del__")
    linked = other.documented.get(method) or pivot.documented.get(parse(other_name).method)
    # A method that makes what it tests, when that is missing, needs no other call to make it.
    provides = () if guard is guarded else guarded.sets.keys() - guarded.flags.keys() - guarded.counts.keys()
    refuses = {name: place for name, place in guarded.refuses.items() if name not in provides}
    return {
        "code_found": pivot.place,
        "code_sets": next(iter(pivot.sets.values()), None),
        "code_flags": next(iter(pivot.flags.values()), None),
        "code_needs": _shared(other.reads, pivot.sets),
        "code_refuses": _shared(refuses, guard.sets),
        "code_both_set": _shared(other.sets, pivot.sets),
        "code_both_count": _shared(other.counts, pivot.counts),
        "code_takes_over": _shared(pivot.reads, other.sets),
        "code_finalizer": (finalizer.reads.get(method) or _shared(finalizer.refuses, pivot.flags))
        if finalizer
        else None,
        "code_documented": linked if pivot is not other else None,
    }
