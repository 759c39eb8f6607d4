"""The events that a project's rules name, which are recorded even where they otherwise would not be."""

from collections import defaultdict
from collections.abc import Collection, Iterable

EVERY = "*"
"""In place of a method: all those of the class."""


class Named:
    def __init__(self, events: Collection[str]) -> None:
        self.arguments = {event for event in events if "(" in event}
        """Those of which `arguments.py` is to read an argument."""
        self.events = {*events} - self.arguments
        self.by_owner: dict[str, set[str]] = defaultdict(set)
        """By the last word of a class's or a module's name: its methods or functions."""
        for event in self.events:
            *owners, function = event.split(".")
            self.by_owner["".join(owners[-1:])].add(function)
            if function == "__exit__" and owners and owners[-1].islower():
                # As in `Database.atomic.__exit__`, the end of a `@contextmanager` block.
                self.by_owner["".join(owners[-2:-1])].add(owners[-1])
        self.functions = {name for names in self.by_owner.values() for name in names}

    def of(self, owners: Iterable[str]) -> set[str]:
        """What is named of these classes or modules."""
        return {name for owner in owners for name in self.by_owner.get(owner, ())}

    def of_lookalikes(self, members: Collection[str]) -> set[str]:
        """What is named of any class whose methods are all among these, since a name may be an alias."""
        alike = (names for names in self.by_owner.values() if names - {"__init__"})
        return {name for names in alike if all(each in members for each in names) for name in names}
