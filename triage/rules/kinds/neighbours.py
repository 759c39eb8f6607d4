"""Which event comes first or last, and which comes right beside another."""

from triage.rules.calls import EDGE, Clause, Sides
from triage.rules.kinds.kind import TraceKind


class Starts(TraceKind):
    name = "starts"
    keys = "starts-with", ""
    link_alone = "comes first"
    english_alone = "Every {unit} starts with {first}"
    declare_alone = ("Init",)

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(EDGE, sides.firsts, reach="next")]


class Ends(TraceKind):
    name = "ends"
    keys = "ends-with", ""
    link_alone = "comes last"
    english_alone = "Every {unit} ends with {first}"
    declare_alone = ("End",)

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(EDGE, sides.firsts, later=False, reach="next")]


class Next(TraceKind):
    name = "next"
    keys = "every", "directly-followed-by"
    link = "directly followed by"
    english = "Right after every {first} comes {then}"
    declare = ("Chain Response",)
    formula = "G({first} -> X {then})"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(sides.firsts, sides.thens, reach="next")]


class Previous(TraceKind):
    name = "previous"
    keys = "directly-preceded-by", "every"
    link = "directly before any"
    english = "{first} must come right before any {then}"
    declare = ("Chain Precedence",)
    formula = "!{then} & G(X {then} -> {first})"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(sides.thens, sides.firsts, later=False, reach="next")]


class NotNext(TraceKind):
    name = "not-next"
    keys = "after", "never-directly"
    link = "then not directly"
    english = "Right after {first} there is never {then}"
    declare = ("Not Chain Response",)
    formula = "G({first} -> X !{then})"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(sides.firsts, sides.thens, want=False, reach="next")]
