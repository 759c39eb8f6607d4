"""What an event's method does, with all that it calls on its own object, in its class's whole family."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from triage import progress
from triage.source.effects import Class, Effects, classes
from triage.source.habits import read_habits
from triage.source.site import Site
from triage.source.tree import Place, SourceTree

DEEPEST = 3
"""How many calls deep a method's helpers are followed."""
MOST_RELATIVES = 12
Places = dict[str, Place]
_FIELDS = ("sets", "flags", "counts", "reads", "refuses")


@dataclass
class Behaviour:
    """The fields are those of `Effects`."""

    place: Place
    documented: Places = field(default_factory=dict)
    sets: Places = field(default_factory=dict)
    flags: Places = field(default_factory=dict)
    counts: Places = field(default_factory=dict)
    reads: Places = field(default_factory=dict)
    refuses: Places = field(default_factory=dict)


class Code:
    def __init__(self, tree: SourceTree, events: Iterable[str], sites: Iterable[str]) -> None:
        """Only the classes of these events count as subclasses. The files of the sites are read first."""
        self.tree = tree
        for _ in tree.scan():
            progress.report("Reading the source")
        files = tree.application_files(first={Site.parse(site).path for site in sites})
        self.habits = read_habits(tree, files)
        self._classes = cache(lambda path, name: classes(path, tree.module(path), name))
        self._family, self.behaviour = cache(self._find_family), cache(self._behaviour)
        self._recorded = {event.rpartition(".")[0].rpartition(".")[2] for event in events}

    def _behaviour(self, event: str) -> Behaviour | None:
        owner, _, method = event.rpartition(".")
        family = self._family(owner)
        if not (own := _definitions(family, method)):
            return None
        found, reached = Behaviour(Place(own[0].path, own[0].line)), {method}
        for effects in own:
            found.documented |= {word: Place(effects.path, line) for word, line in effects.documented.items()}
        level = own
        for _ in range(DEEPEST):
            for effects in level:
                _absorb(found, effects)
            names = {name for effects in level for name in effects.reads} - reached
            reached |= names
            level = [one for name in sorted(names) for one in _definitions(family, name)]
        # `if self.closed` tests what the property `closed` reads.
        for name, place in list(found.refuses.items()):
            read = {read: place for one in _definitions(family, name) for read in one.reads}
            found.refuses = read | found.refuses
        return found

    def _find_family(self, owner: str) -> list[Class]:
        """The class and its bases. One that leaves its work to subclasses is known by them."""
        family = self._with_bases(owner)
        name = owner.rpartition(".")[2]
        others = sorted(self.tree.subclasses(name), key=lambda other: other not in self._recorded)
        below = (one for other in others for one in self._named(other) if name in one.bases)
        return [*family, *islice(below, MOST_RELATIVES)] if family else []

    def _with_bases(self, owner: str) -> list[Class]:
        family = self._named(owner)[:1]
        for known in family:
            family += [one for base in known.bases for one in self._named(base)[:1] if one not in family]
        return family

    def _named(self, owner: str) -> list[Class]:
        """The classes of that name, the likeliest first."""
        *outer, name = owner.split(".")
        paths = sorted(self.tree.defining(name), key=lambda path: self.tree.distance(path, outer))
        return [one for path in paths[:3] for one in self._classes(path, name)]


def _definitions(family: list[Class], method: str) -> list[Effects]:
    return [one.methods[method]() for one in family if method in one.methods]


def _absorb(found: Behaviour, effects: Effects) -> None:
    """The first line that shows something stays."""
    for name in _FIELDS:
        for attribute, line in getattr(effects, name).items():
            getattr(found, name).setdefault(attribute, Place(effects.path, line))
