"""Evidence from a rule's other forms: an alternative, a result or a limit may explain its violations."""

import numpy as np

from triage.arrays import Evidence, Floats, Reason
from triage.evidence.subject import Subject
from triage.rules.calls import Call, Sides
from triage.rules.implication import implies
from triage.rules.rule import Rule

WEIGHED = {
    "mends": {"any": 2.0},
    "mended": {"any": -4.0},
    "has_wider_form": {"any": -0.3},
    "width": {},
    "padded": {"any": -1.0},
}
REASONS = [
    Reason("it holds where a simpler form breaks", "mends", 0.05, {"mends": 0}),
    Reason("another form of it holds more often", "mended", 0.05, {"mended": 0}, against=True),
]


def columns(subject: Subject, known: Evidence) -> dict[str, Floats]:
    rules, held = subject.rules, known["held"]
    found: dict[str, Floats] = {name: np.zeros(len(rules)) for name in WEIGHED}
    for row, rule in rules.rich.items():
        listed = {rules.row_of(one): one for one in _simpler(rule)}
        strict = [at for at, one in listed.items() if at is not None and implies(one, rule, "object")]
        found["width"][row] = max(len(rule.firsts), len(rule.thens)) - 1
        found["mends"][row] = max(held[row] - held[strict].max(initial=0), 0) * bool(strict)
        found["padded"][row] = found["width"][row] and not (found["mends"][row] or known["named_alike"][row])
        # A set that counting alone put together explains any violations, and so says nothing of them.
        if known["named_alike"][row] or not found["width"][row]:
            found["mended"][strict] = np.maximum(found["mended"][strict], held[row] - held[strict])
            if "alternatives" in rule.forms:
                found["has_wider_form"][strict] = 1
    return found


def _simpler(rule: Rule) -> set[Rule]:
    """The rule with one of its alternatives alone, or without its results or its `until`."""
    firsts, thens, untils = rule.sides
    shapes = [Sides((call,), thens, untils) for call in firsts]
    shapes += [Sides(firsts, (call,), untils) for call in thens]
    shapes += [Sides(tuple(Call(call.name) for call in firsts), thens, untils), Sides(firsts, thens)]
    forms = {(shape, rule.of_class) for shape in shapes} | {(rule.sides, "")}
    return {Rule(rule.kind, *shape, of_class) for shape, of_class in forms - {(rule.sides, rule.of_class)}}
