"""Two calls take turns: `acquire`, `release`, `acquire`, `release`."""

from collections.abc import Iterator

from triage.rules.calls import Clause, Sides
from triage.rules.kinds.kind import Kind, Usage


class Alternation(Kind):
    name = "alternation"
    keys = "every", "alternates-with"
    link = "alternates with"
    english = "{first} and {then} take turns, in that order"
    chains = ("response", "precedence")
    # Declare4Py reads Alternate Succession but cannot check it, so these are its two halves.
    declare = ("Alternate Response", "Alternate Precedence")
    offered = "this kind is offered only where it nearly always holds"

    def clauses(self, sides: Sides) -> list[Clause]:
        firsts, thens, _ = sides
        return [Clause(firsts, thens, firsts), Clause(thens, firsts, thens, later=False)]

    def consequences(self, sides: Sides) -> list[Clause]:
        own = self.clauses(sides)
        paired = [clause._replace(stop=(), paired=True) for clause in own]
        return paired + [Clause(clause.at, clause.at, clause.find, want=False) for clause in own]

    def ltl(self, first: str, then: str, until: str) -> str:
        turns = f"({first} -> X(!{first} U {then})) & ({then} -> X(!{then} W {first}))"
        return f"(!{then} W {first}) & G({turns})"

    def propose(self, usage: Usage) -> Iterator[Sides]:
        return (Sides((start,), ends) for start, ends in usage.pairs if ends[1:])
