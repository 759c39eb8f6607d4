"""Something is owed: every `begin` is followed by `commit` or `rollback`."""

from collections.abc import Iterator

from triage.rules.calls import Clause, Sides
from triage.rules.kinds.kind import Kind, Usage


class Response(Kind):
    name = "response"
    keys = "every", "followed-by"
    link = "followed by"
    english = "Every {first} is later followed by {then}"
    english_until = ", before any {until}"
    spreads = ("firsts",)
    fact = "Each of {first} is later followed by {then}"
    chains = ("response",)
    declare = ("Response",)
    timed = True
    offered = "alternatives and results are offered where they explain what follows a call"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(sides.firsts, sides.thens, sides.untils)]

    def ltl(self, first: str, then: str, until: str) -> str:
        return f"G({first} -> X(!{until} U {then}))" if until else f"G({first} -> XF {then})"

    def propose(self, usage: Usage) -> Iterator[Sides]:
        for call in (*usage.constructors, *usage.events):
            choices = usage.alternatives(call, later=True)
            yield from (Sides((call,), ends) for ends in choices)
            for outcome in usage.outcomes(call):
                likely = [(end,) for end in usage.ends if end != call]
                for ends in (*choices, *likely):
                    if any(usage.share(outcome, end, later=True) for end in ends):
                        yield Sides((outcome,), ends)
