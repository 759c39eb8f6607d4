"""Which events share a trace, in any order."""

from triage.rules.calls import Clause, Sides
from triage.rules.kinds.kind import TraceKind


class With(TraceKind):
    name = "with"
    keys = "every", "occurs-with"
    link = "occurs with"
    english = "If there is {first}, there is also {then}"
    declare = ("Responded Existence",)
    formula = "F {first} -> F {then}"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(sides.firsts, sides.thens, reach="whole")]


class Together(TraceKind):
    name = "together"
    keys = "both-or-neither", "and"
    link = "together with"
    english = "There are both {first} and {then}, or neither"
    declare = ("Co-Existence",)
    formula = "F {first} <-> F {then}"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(*two, reach="whole") for two in (sides[:2], sides[1::-1])]


class Apart(TraceKind):
    name = "apart"
    keys = "not-both", "and"
    link = "never with"
    english = "There are never both {first} and {then}"
    declare = ("Not Responded Existence",)
    formula = "F {first} -> G !{then}"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(sides.firsts, sides.thens, want=False, reach="whole")]
