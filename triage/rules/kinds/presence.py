"""Which events a trace has, and how often. Every trace triggers these."""

from triage.rules.calls import EDGE, Clause, Sides
from triage.rules.kinds.kind import TraceKind


class Absent(TraceKind):
    name = "absent"
    keys = "never-occurs", ""
    link_alone = "never occurs"
    english_alone = "No {unit} has {first}"
    spreads = ("firsts",)
    fact = "No {unit} has any of {first}"
    declare_alone = ("Absence",)
    formula = "G !{first}"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(EDGE, sides.firsts, want=False, reach="whole")]


class Known(TraceKind):
    name = "known"
    keys = "known-events", ""
    link_alone = "and nothing else"
    english_alone = "No {unit} has any event but the {count} known"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(EDGE, sides.firsts, want=False, others=True, reach="whole")]


class KnownErrors(Known):
    name = "known-errors"
    keys = "known-errors", ""
    link_alone = "and no other error"
    english_alone = "No {unit} has any error message but the {count} known"
    needs_event = False

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(EDGE, sides.firsts, want=False, others=True, reach="whole", errors=True)]


class Choice(TraceKind):
    name = "choice"
    keys = "one-of", ""
    link_alone = "occurs"
    english_alone = "Every {unit} has {first}"
    formula = "F {first}"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(EDGE, sides.firsts, reach="whole")]


class AtLeast(TraceKind):
    name = "at-least"
    keys = "event", "at-least"
    link_alone = "at least"
    english_alone = "Every {unit} has {first} at least {times}"
    spreads = ("firsts",)
    fact = "Every {unit} has each of {first} at least {times}"
    declare_alone = ("Existence",)
    counts = True

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(EDGE, sides.firsts, reach="whole")]


class AtMost(AtLeast):
    name = "at-most"
    keys = "event", "at-most"
    link_alone = "at most"
    english_alone = "Every {unit} has {first} at most {times}"
    fact = "Every {unit} has each of {first} at most {times}"
    declare_alone = ("Absence",)

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(EDGE, sides.firsts, want=False, reach="whole")]


class Exactly(AtLeast):
    name = "exactly"
    keys = "event", "exactly"
    link_alone = "exactly"
    english_alone = "Every {unit} has {first} exactly {times}"
    fact = "Every {unit} has each of {first} exactly {times}"
    declare_alone = ("Exactly",)

    def clauses(self, sides: Sides) -> list[Clause]:
        return [*AtLeast().clauses(sides), *AtMost().clauses(sides)]
