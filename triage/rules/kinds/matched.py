"""Never more `pop` than `push`, though some pushes may stay."""

from collections.abc import Iterator

from triage.rules.calls import Clause, Sides
from triage.rules.kinds.kind import Kind, Usage


class Matched(Kind):
    name = "matched"
    keys = "matched-by", "every"
    link = "one before each"
    english = "Each {then} needs an earlier {first} of its own"
    offered = "this kind is offered for two events of which one undoes the other"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(sides.thens, sides.firsts, later=False, paired=True)]

    def propose(self, usage: Usage) -> Iterator[Sides]:
        return (Sides((start,), ends) for start, ends in usage.pairs)
