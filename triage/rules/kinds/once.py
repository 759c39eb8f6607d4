"""Not twice: no second `start`, or no second `acquire` until `release`."""

from collections.abc import Iterator

from triage.rules.calls import Clause, Sides
from triage.rules.kinds.kind import Kind, Usage


class Once(Kind):
    name = "once"
    keys = "once", "until"
    link = "once, until"
    link_alone = "only once"
    english = "There is no second {first} until {then}"
    english_alone = "There is no second {first}"
    declare_alone = ("Absence2",)
    offered = "this kind is offered for events that start or end something"

    def clauses(self, sides: Sides) -> list[Clause]:
        # A method that calls itself, or its base's method of the same name, was still called once.
        return [Clause(sides.firsts, sides.firsts, sides.thens, want=False, inner=False)]

    def ltl(self, first: str, then: str, until: str) -> str:
        return f"G({first} -> X(!{first} W {then}))" if then else f"G({first} -> XG !{first})"

    def propose(self, usage: Usage) -> Iterator[Sides]:
        for call in usage.events:
            if usage.share(call, call, later=True) < (0.5 if call in (*usage.starts, *usage.ends) else 0.02):
                yield Sides((call,))
        for start, ends in usage.pairs:
            yield from (Sides((call,), ends) for call in (start, *usage.outcomes(start)))
            if len(ends) == 1:
                yield Sides(ends, (start,))
