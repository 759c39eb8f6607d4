"""All other calls: after `close`, nothing but `close` and `closed`."""

from collections.abc import Iterator

from triage.rules.calls import Clause, Sides, side
from triage.rules.kinds.kind import Kind, Usage

MOST_EXCEPTIONS = 4


class Only(Kind):
    name = "only"
    keys = "after", "only"
    link = "then only"
    link_alone = "is the last call"
    english = "After {first} there is nothing but {then}"
    english_alone = "After {first} there is no further call"
    english_until = ", until {until}"
    spreads = ("firsts",)
    fact = "After any of {first} there is nothing but {then}"
    offered = "this kind is offered for an event that ends an object's use, with the few calls seen after it"

    def clauses(self, sides: Sides) -> list[Clause]:
        # `close` may call what it likes while it runs.
        return [Clause(*sides, want=False, others=True, inner=False)]

    def propose(self, usage: Usage) -> Iterator[Sides]:
        for end in usage.ends:
            seen_after = [call for call in usage.events if usage.share(end, call, later=True)]
            if len(seen_after) <= min(MOST_EXCEPTIONS, len(usage.events) // 2):
                yield Sides((end,), side([end, *seen_after]))
