"""As many `pop` as `push`, nested, and never more."""

from collections.abc import Iterator

from triage.rules.calls import Clause, Sides
from triage.rules.kinds.kind import Kind, Usage


class Balance(Kind):
    name = "balance"
    keys = "every", "balanced-by"
    link = "balanced by"
    english = "Each {first} has its own later {then}, and there is no {then} without one"
    offered = "this kind is offered for two events of which one undoes the other"

    def clauses(self, sides: Sides) -> list[Clause]:
        firsts, thens, _ = sides
        return [Clause(firsts, thens, paired=True), Clause(thens, firsts, later=False, paired=True)]

    def propose(self, usage: Usage) -> Iterator[Sides]:
        for start, ends in usage.pairs:
            yield from (Sides((call,), ends) for call in (start, *usage.outcomes(start)))
        for start in usage.starts:
            yield from (Sides((start,), ends) for ends in usage.alternatives(start, later=True))
