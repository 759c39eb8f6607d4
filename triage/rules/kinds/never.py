"""Something is over: after `close` there is no `write`, until `open`."""

from collections.abc import Iterator

from triage.rules.calls import Clause, Sides
from triage.rules.keys import SCOPE
from triage.rules.kinds.kind import Kind, Usage


class Never(Kind):
    name = "never"
    keys = "after", "never"
    link = "then never"
    english = "After {first} there is never {then}"
    english_until = ", until {until}"
    spreads = ("firsts", "thens")
    fact = "After {first} there is never any of {then}"
    declare = ("Not Response",)
    offered = "this kind is offered for an event that ends an object's use"

    def clauses(self, sides: Sides) -> list[Clause]:
        return [Clause(*sides, want=False)]

    def ltl(self, first: str, then: str, until: str) -> str:
        return f"G({first} -> X(!{then} W {until}))" if until else f"G({first} -> XG !{then})"

    def propose(self, usage: Usage) -> Iterator[Sides]:
        # Per trace, nearly every event rules out all that come earlier.
        for end in usage.ends if SCOPE[usage.scope].by_object else ():
            again = [start for start, ends in usage.pairs if ends == (end,)]
            again = [start for start in again if usage.share(end, start, later=True)]
            for call in (*usage.events, *usage.owned):
                if call != end:
                    yield Sides((end,), (call,))
                    yield from (Sides((end,), (call,), (start,)) for start in again if start != call)
