"""Something must have happened: `read` needs an earlier `open` or `connect`."""

from collections.abc import Iterator

from triage.rules.calls import Clause, Sides
from triage.rules.kinds.kind import Kind, Usage


class Precedence(Kind):
    name = "precedence"
    keys = "preceded-by", "every"
    link = "before any"
    english = "{first} must come before any {then}"
    english_until = ", with no {until} between"
    spreads = ("thens",)
    fact = "{first} must come before any of {then}"
    chains = ("precedence",)
    declare = ("Precedence",)
    offered = "alternatives and an until are offered where they explain what comes before a call"

    def clauses(self, sides: Sides) -> list[Clause]:
        # A call that is on both sides is its own start.
        needy = tuple(call for call in sides.thens if call not in sides.firsts)
        return [Clause(needy, sides.firsts, sides.untils, later=False)]

    def consequences(self, sides: Sides) -> list[Clause]:
        (own,) = self.clauses(sides)
        return [Clause(sides.untils, own.at, sides.firsts, want=False)]

    def ltl(self, first: str, then: str, until: str) -> str:
        waits = f"!{then} W {first}"
        return f"({waits}) & G({until} -> X({waits}))" if until else waits

    def propose(self, usage: Usage) -> Iterator[Sides]:
        for call in usage.events:
            yield from (Sides(starts, (call,)) for starts in usage.alternatives(call, later=False))
            for start, ends in usage.pairs:
                if call not in (start, *ends) and usage.share(call, start, later=False) > 0.5:
                    yield Sides((start,), (call,), ends)
