"""Holding a rule's names against the source: which class each means, and whether it is still there."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from triage.checking.checkout import Checkout
from triage.checking.definitions import Defined, Definitions
from triage.checking.missing import Gone, in_other_spellings
from triage.rules.calls import Call, Side
from triage.rules.kinds import LISTING_KINDS
from triage.rules.lineage import classes_called, is_standard, last, split
from triage.rules.listed import Listed
from triage.rules.matching import is_known
from triage.rules.objects import same_class
from triage.rules.rule import Rule
from triage.rules.words import parse
from triage.traces.log import Log


def classes_meant(log: Log, rule: Rule) -> set[str]:
    return {name for event in rule.events for name in classes_called(log).get(split(log, event)[0], ())}


class Names:
    def __init__(self, log: Log, checkout: Checkout | None, rules: Sequence[Listed]) -> None:
        self.log, self.packages = log, {name.partition(".")[0] for name in log.recording.packages}
        self.source = Definitions(checkout, bool(self.packages)) if checkout else None
        self.events = {name for one in rules for name in one.rule.events}

    def narrowed(self, listed: Listed) -> Rule:
        """The rule in today's names, with a class's module in front wherever it has a namesake."""
        if self.log.lineage is None:
            return listed.rule

        def narrow(side: Side) -> Iterator[Call]:
            for call in side:
                owner, method = split(self.log, call.name if listed.pack else self._today(call.name))
                for meant in self._means(listed, owner):
                    yield call._replace(name=f"{meant}.{method}" if owner else call.name)

        firsts, thens, untils = map(narrow, listed.rule.sides)
        of_class = listed.rule.of_class
        return listed.rule.changed(
            first=firsts, then=thens, until=untils, of_class=of_class and self._class_today(of_class)
        )

    def _today(self, event: str) -> str:
        """What the recorder calls it, now that the old name is an alias or is imported from elsewhere."""
        owner, method = split(self.log, event)
        if not self.source or not owner or is_standard(event) or is_known(self.log, event):
            return event
        if self._classes(today := self._class_today(owner)):
            name = self.source.unaliased(method, last(today))
            return f"{today}.{method if name.startswith('_') else name}"  # A private one is never recorded.
        name, top = self.source.unaliased(method), owner.partition(".")[0]
        functions = [one for one in self.source.named(name) if one.members is None and one.is_in(top)]
        meant = [one for one in functions if one.is_in(owner)] or functions
        for seen in self.log.names if len(meant) == 1 and last(owner).islower() else ():
            module = seen.removesuffix(f".{name}")
            if module != seen and [one for one in functions if one.is_in(module)] == meant:
                return seen
        return event

    def _class_today(self, owner: str) -> str:
        if not self.source or last(owner) in classes_called(self.log) or self._classes(owner):
            return owner
        today = self.source.unaliased(last(owner))
        return today if today != last(owner) and self._classes(today) else owner

    def _means(self, listed: Listed, owner: str) -> list[str]:
        """The spellings of the class that the rule means: its own, unless a namesake has to be told apart."""
        seen = classes_called(self.log).get(owner, set())
        exported = [name for name in listed.classes if last(name) == owner]
        if seen <= {*exported}:
            return [owner]
        events = [name for name in listed.rule.events if split(self.log, name)[0] == owner]
        methods = {self._method(name) for name in events}
        # A class that moved may have left a subclass of its own name behind, for old imports.
        stubs = (one for name in exported for one in self._classes(name) if owner in one.bases)
        moved = len(exported) == 1 and any(methods.difference(one.members or ()) for one in stubs)
        if not moved and (still := [name for name in exported if name in seen or self._classes(name)]):
            return still
        # Otherwise a namesake that lacks one of the rule's methods is a stranger.
        if len(seen) == 1 and all(is_known(self.log, name) for name in events):
            return [owner]
        able = [one for one in self._classes(owner) if all(self._has(one, name) for name in methods)]
        kept = [name for name in seen if self._may_be_meant(name, methods, able)]
        return (kept or [f"{able[0].module}.{owner}"]) if able and len(kept) < len(seen) else [owner]

    def _may_be_meant(self, name: str, methods: set[str], able: list[Defined]) -> bool:
        """Whether a recorded class is one of the `able`. For a library's, only the log shows its methods."""
        if defined := self._classes(name):
            return not {*defined}.isdisjoint(able)
        top = name.partition(".")[0]
        is_library = (
            self.source and top not in (*self.packages, "__main__") and not self.source.has_module(top)
        )
        return not is_library or all(is_known(self.log, f"{name}.{method}") for method in methods)

    def gone(self, listed: Listed, rule: Rule) -> set[Gone]:
        """Return the rule's names that the source no longer has, or that are misspelt.

        `rule` is the narrowed one.
        """
        expected = () if listed.pack or rule.kind in LISTING_KINDS else rule.events
        absent = [name for name in expected if not is_known(self.log, name)]
        misspelt = in_other_spellings(self.log, rule, absent, self.events)
        if self.source is None or listed.pack:
            return misspelt
        dotted = (name for name in absent if "." in name and not is_standard(name))
        found = {self._event_gone(name, listed, self.source) for name in dotted}
        # The source has the last word on the project's own classes and functions.
        named = {one.name for one in found if one}
        found |= {one for one in misspelt if one.name not in named and not self._is_defined(one.name)}
        if rule.of_class and not self._classes(rule.of_class):
            found.add(self._class_gone(rule.of_class, listed, self.source))
        return {one for one in found if one}

    def _is_defined(self, name: str) -> bool:
        owner = split(self.log, name)[0]
        return bool(self._classes(owner) or (self.source and self.source.named(self._method(name))))

    def _event_gone(self, name: str, listed: Listed, source: Definitions) -> Gone | None:
        owner, method = split(self.log, name)[0], self._method(name)
        if classes := self._classes(owner):
            if any(self._has(one, method) for one in classes):
                return None
            others = {member for one in classes for member in source.members(one) if member[0] != "_"}
            return Gone(name, self._likeliest(name, {f"{owner}.{other}" for other in others}))
        if not last(owner).islower() or not source.has_module(owner.partition(".")[0]):
            return self._class_gone(owner, listed, source)
        if any(one.is_in(owner) for one in source.named(method)):
            return None
        top = owner.partition(".")[0]
        near = (one for one in source.every() if one.members is None and one.is_in(top))
        others = {
            f"{top}.{f'.{one.module}.'.rpartition(f'.{top}.')[2]}{one.name}"
            for one in near
            if one.name == method or (one.is_in(owner) and one.name[0] != "_")
        }
        return Gone(name, self._likeliest(name, others))

    def _class_gone(self, owner: str, listed: Listed, source: Definitions) -> Gone | None:
        if any(same_class(owner, seen) for seen in classes_called(self.log).get(last(owner), ())):
            return None
        # A library's class that this run did not use is not in the project's source either.
        spelled = [name for name in (owner, *listed.classes) if "." in name and last(name) == last(owner)]
        tops = {name.partition(".")[0] for name in spelled} or self.packages
        is_python = self.log.lineage is not None or (spelled and not len(self.log))
        if not is_python or last(owner).islower() or not all(map(source.has_module, tops)):
            return None
        if not spelled and (self.log.recording.partial or source.is_imported(owner)):
            return None
        wanted = {self._method(name) for name in self.events if split(self.log, name)[0] == owner}
        able = (one for one in source.every() if one.members and wanted <= source.members(one))
        return Gone(owner, self._likeliest(owner, {one.name for one in able}))

    def _likeliest(self, name: str, others: set[str]) -> str:
        taken = {*self.events, *(split(self.log, event)[0] for event in self.events)}

        def likeness(other: str) -> float:
            used = is_known(self.log, other) or other in classes_called(self.log)
            kin = bool(parse(name).role) and parse(name).role == parse(other).role
            alike = SequenceMatcher(None, last(name), last(other)).ratio()
            return alike + used + kin / 2 - (other in taken) / 2

        return max(sorted(others), key=likeness, default="")

    def _method(self, event: str) -> str:
        return split(self.log, event)[1].partition(".")[0]

    def _classes(self, owner: str) -> list[Defined]:
        module, _, name = owner.rpartition(".")
        module = module if module.islower() else module.rpartition(".")[0]  # that of a nested class
        found = self.source.named(name) if self.source else []
        return [one for one in found if one.members is not None and one.is_in(module)]

    def _has(self, one: Defined, method: str) -> bool:
        """Whether the method is the class's own, inherited, or that of a subclass."""
        assert self.source
        ancestry = self.source.ancestry(one)
        if method in self.source.members(one) or any(each.opaque for each in ancestry):
            return True
        bases = {name for each in ancestry for name in each.bases} - {each.name for each in ancestry}
        if bases and (self.log.recording.partial or not all(map(self.source.has_module, self.packages))):
            return True  # It may come from a library.
        heirs = (each for each in self.source.every() if each.members and method in each.members)
        return any(one in self.source.ancestry(each) for each in heirs)
