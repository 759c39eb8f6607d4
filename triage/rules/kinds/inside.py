"""Something must be held: `write` comes only between `acquire` and `release`."""

from triage.rules.calls import Call, Clause, Side, Sides, side
from triage.rules.kinds.kind import Kind
from triage.verbs import ENTERS, EXITS


class Inside(Kind):
    name = "inside"
    keys = "inside", "every"
    link = "held during"
    english = "{then} comes only between {first}"
    english_until = " and {until}"
    spreads = ("thens",)
    fact = "Each of {then} comes only between {first}"
    offered = "this kind is offered for a call that the project's code makes under one lock in several places"
    usual_scope = "thread"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(sides.thens, sides.firsts, sides.untils, later=False, held=True)]

    def usual_until(self, firsts: Side) -> Side:
        return side(Call(end_of_block(call.name)) for call in firsts)


def end_of_block(opening: str) -> str:
    """Return the event that ends the `with` block, or the hold on a lock, which this one starts."""
    for enters, exits in (*zip(ENTERS, EXITS, strict=True), ("acquire", "release")):
        if opening.endswith(enters):
            return opening.removesuffix(enters) + exits
    return f"{opening}.__exit__"
