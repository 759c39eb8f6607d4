"""One clause of a rule, as the calls in the source that start it, end it and break it.

A clause is *alert* while something is owed, forbidden or not yet prepared. Which calls make it so, and which
calm it again, is read from its step function.
"""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache, cached_property
from itertools import product

from triage.paths.flow import RESULT, Invoke, root
from triage.paths.project import Class, Code, Function
from triage.paths.recorded import CONSTRUCTORS, Recorded
from triage.paths.report import Report, Way
from triage.paths.standard import MAKERS, REENTRANT, RESOURCES, Resource
from triage.paths.values import Kind, Values
from triage.rules.calls import Call, Clause
from triage.rules.keys import SCOPE
from triage.rules.kinds import KIND
from triage.rules.lineage import last, owner_and_method
from triage.rules.listed import Listed
from triage.rules.steps import step
from triage.rules.words import parse
from triage.source.site import Site
from triage.verbs import EXITS


class Match(IntEnum):
    NO = 0
    GUESS = 1
    YES = 2


class Watch:
    def __init__(self, listed: Listed, clause: Clause, values: Values, recorded: Recorded) -> None:
        self.listed, self.clause, self.values, self.recorded = listed, clause, values, recorded
        self.is_duty, self.is_need = clause.is_duty, not clause.later
        self.owners: dict[str, str] = {}
        """The class or module of each method that the clause names."""
        self.starts: dict[str, Call] = {}
        """The methods that make it alert, each with what it must be given and must return."""
        self.ends, self.breaks = set[str](), set[str]()
        for call in (*clause.at, *clause.find, *clause.stop):
            self._add(call)
        self.owner = listed.rule.of_class or owner_and_method(clause.at[0].name)[0]
        self.resource = RESOURCES.get(self.owner, Resource(""))
        self.methods, self.functions = (
            dict(pair.split(":") for pair in pairs.split())
            for pairs in (self.resource.methods, self.resource.functions)
        )
        self.nests = self.is_duty and (clause.paired or self.owner in REENTRANT)
        """Whether each start needs an end of its own."""
        self.is_lock = self.is_duty and any(parse(name).family == "takes" for name in self.starts)
        self.is_a, self.classes = cache(self._is_a), cache(self._classes)
        self.is_related = all(self._are_related(self.owner, other) for other in self.owners.values())
        scope = listed.scope or KIND[listed.rule.kind].usual_scope
        self.on_objects = SCOPE[scope].by_object if scope else self.is_related
        self.starts_new = self.resource.made in self.starts or any(
            map(self.starts.__contains__, CONSTRUCTORS)
        )
        self.starts_new |= self.is_need and self.on_objects and self.ends.isdisjoint(CONSTRUCTORS)

    @property
    def can_be_followed(self) -> bool:
        """Whether its events stand in the source, and on one object or on none."""
        is_spelled = self.listed.pack != "stdlib" or self.owner in RESOURCES
        is_by_argument = bool(self.listed.scope and SCOPE[self.listed.scope].by_argument)
        # The source does not show which of a library's locks a `with` takes.
        is_spelled &= not self.clause.held or all(self.classes(self.owners[name]) for name in self.ends)
        # Methods are told apart by their names, which would make `Pool.close` its own `Link.close`.
        sides = (
            {owner_and_method(call.name) for call in side} for side in (self.clause.at, self.clause.find)
        )
        is_spelled &= not any(one != other and one[1] == other[1] for one, other in product(*sides))
        return is_spelled and not is_by_argument and (self.is_related or not self.on_objects)

    def _add(self, call: Call) -> None:
        owner, method = owner_and_method(call.name)
        self.owners[method] = owner
        if call.result == "raised":
            return
        alert, made = int(not self.is_need), call._replace(result=call.result.replace("any", ""))
        # Calls that nest are not counted, so one end says nothing about what is still prepared.
        nests = self.is_need and (self.clause.paired or self.clause.held)
        if bool(step(self.clause, 1 - alert, made).state) == alert and not nests:
            self.starts[method] = call
        after = step(self.clause, alert, made)
        if after.broken and not (made.result or made.given):
            self.breaks.add(method)
        elif not after.broken and bool(after.state) != alert:
            self.ends.add(method)

    def report(
        self, event: str, site: Site, origin: Site | None, way: Way, words: str, is_sure: bool
    ) -> Report:
        return Report(self.listed, self.clause, event, site, origin or site, way, words, is_sure)

    def event(self, method: str) -> str:
        return f"{self.owners.get(method, self.owner)}.{method}"

    def events(self, call: Invoke) -> list[str]:
        """The methods of a rule that the call stands for, if it is on an object of the rule's class."""
        name = call.name.replace("__aenter", "__enter").replace("__aexit", "__exit")
        found = [call.name, name, self.methods.get(call.name, name)]
        if call.manager and call.name in EXITS:
            found.append(f"{call.manager.name}.__exit__")
        return [*dict.fromkeys(found)]

    def is_broken_by(self, method: str) -> bool:
        is_other = self.clause.others and method not in self.owners and not method.startswith("_")
        return method in self.breaks or (is_other and step(self.clause, 1, Call(method)).broken)

    def spellings(self, methods: Iterable[str]) -> set[str]:
        """The words that stand in the text of any code that calls one of these methods."""
        found = {method.partition(".")[0] for method in methods}
        found |= {name for name, event in self.methods.items() if event in found}
        found |= {name.rpartition(".")[2] for name, event in self.functions.items() if event in found}
        if not self.is_duty and any(name.endswith(("enter__", "exit__")) for name in found):
            found.add("with")
        for method in found.intersection(CONSTRUCTORS):
            found |= self.makers(self.owners[method])
        return found - {*CONSTRUCTORS}

    def makers(self, owner: str) -> set[str]:
        """The names of the classes and functions that make an object of this class."""
        resource = RESOURCES.get(owner, Resource(owner))
        outside = [*resource.makers.split(), *resource.clients.split()]
        outside = [
            name for name in outside if owner not in RESOURCES or self.values.project.has_word(root(name))
        ]
        bases: list[Kind] = [owner, *self.classes(owner)]
        inside = [
            one for base in bases for one in (base, *self.values.subclasses(base)) if isinstance(one, Class)
        ]
        return {
            *(name.partition(":")[0].rpartition(".")[2] for name in outside),
            *(one.name for one in inside),
        }

    @cached_property
    def births(self) -> list[tuple[Function, int]]:
        """The functions and lines at which the recording saw a new object of the rule's class."""
        makers, functions = self.recorded.makers, self.values.project.functions
        sites = sorted(
            {site for name in makers if self.was_seen({name}, self.owner) for site in makers[name]}
        )
        namesakes = ((one, site) for site in sites for one in functions.get(last(site.function), ()))
        return [(one, site.line or 0) for one, site in namesakes if one.path == site.path]

    @cached_property
    def factories(self) -> set[str]:
        """For a library's class, the names of the calls that gave a new one there, such as `connect`."""
        if self.owner in RESOURCES or self.classes(self.owner):
            return set()
        calls = ((code, call) for code, line in self.births for call in code.flow.calls_on(line)[-1:])
        return {call.name for code, call in calls if not self.values.targets(code, call)}

    def is_of_its_library(self, name: str) -> bool:
        """Whether a dotted name outside the project is from the package of the rule's class."""
        seen = (one for one in self.recorded.makers if self.was_seen({one}, self.owner))
        return self.owner not in RESOURCES and root(name) in map(root, seen)

    def _classes(self, owner: str) -> list[Class]:
        """The project's classes that a rule's spelling stands for."""
        namesakes = (
            [] if owner in RESOURCES else self.values.project.classes.get(owner.rpartition(".")[2], [])
        )
        meant = [one for one in namesakes if _is_spelled(one.qualified, owner)]
        exported = [one for one in meant if one.qualified in self.listed.classes]
        methods = [method for method, its in self.owners.items() if its == owner]
        fitting = [one for one in meant if all(self.values.methods(one, name) for name in methods)]
        return exported or fitting or meant

    def is_of(self, kind: Kind, owner: str) -> bool:
        """Whether objects of this kind are of the class that a rule spells so."""
        lineage = self.values.lineage(kind)
        if meant := self.classes(owner):
            return any(one in lineage for one in meant)
        outside = [name for name in lineage if isinstance(name, str)]
        if owner in RESOURCES:
            return owner in outside or (self.is_duty and not self.breaks and REENTRANT.get(owner) in outside)
        return any(_is_spelled(name, owner) for name in outside if name not in RESOURCES)

    def was_seen(self, classes: set[str] | None, owner: str) -> bool:
        """Whether the class is among these that a recording names."""
        return any(
            name == owner or (owner not in RESOURCES and _is_spelled(name, owner)) for name in classes or ()
        )

    def is_event(self, code: Code, call: Invoke, method: str) -> Match:
        """Whether the call, which has the name of a method of the clause, is on that method's class."""
        owner = self.owner if self.on_objects else self.owners[method]
        callees = self.values.callees(code, call)
        if method in CONSTRUCTORS:
            return (
                Match.YES
                if any(self.is_of(kind, owner) for kind in self.values.kinds(code, call.result))
                else Match.NO
            )
        names = (one.qualified if isinstance(one, Code) else one for one in callees)
        if not self.on_objects and any(
            isinstance(name, str) and _is_spelled(name, f"{owner}.{method}") for name in names
        ):
            return Match.YES
        if self.on_objects and any(one in MAKERS or one in self.functions for one in callees):
            return Match.NO  # In `os.open(path)`, the object is not `os`.
        subject = call.manager if call.manager and "." in method else call
        return self.is_a(code, subject.receiver, owner) if subject.receiver else Match.NO

    def _is_a(self, code: Code, place: str, owner: str) -> Match:
        """Whether the place holds an object of the class, by the source, the recording or its looks."""
        kinds = self.values.kinds(code, place)
        if any(self.is_of(kind, owner) for kind in kinds):
            return Match.YES
        calls = [*self._calls_on(code, place)]
        if any(
            self.was_seen(self.recorded.receivers.get((path, one.line, one.name)), owner)
            and not self._is_borrowed(kinds, one.name)
            for path, one in calls
        ):
            return Match.YES
        meant = self.classes(owner)
        if kinds or any(not isinstance(one, str) or "." in one for one in self.values.of(code, place)):
            is_base = any(
                kind in self.values.lineage(one) for one in meant for kind in kinds if isinstance(kind, Class)
            )
            is_ended = any(one.name in self.ends for _, one in calls)
            return Match.GUESS if is_base and (is_ended or root(place) != place) else Match.NO
        makers = [
            one
            for name in code.flow.same(place)
            for one in code.flow.sources.get(name, ())
            if isinstance(one, Invoke)
        ]
        made = (
            kind
            for call in makers
            for one in self.values.targets(code, call)
            for kind in self.values.kinds(one, RESULT)
        )
        if any(self.is_of(kind, owner) for kind in made):
            return Match.GUESS
        return (
            Match.GUESS
            if self._looks_like({one.name for _, one in calls if not one.is_implicit}, meant)
            else Match.NO
        )

    def _is_borrowed(self, kinds: Iterable[Kind], method: str) -> bool:
        """Whether the method is another object's, as after `self.remove = self.backend.remove`."""
        classes = (one for kind in kinds for one in self.values.lineage(kind))
        users = self.values.project.mentioning_in(classes, method)
        functions = (user for user in users if isinstance(user, Function))
        return any(one.flow.sources.get(f"{one.receiver}.{method}") for one in functions)

    def _calls_on(self, code: Code, place: str) -> Iterator[tuple[str, Invoke]]:
        """The calls on the place, each with its file. Those on an attribute of `self` are in any method."""
        for name in code.flow.same(place):
            users = [code]
            if isinstance(code, Function) and code.owner and name.startswith(f"{code.receiver}."):
                word = name.rpartition(".")[2]
                users += self.values.project.mentioning_in(self.values.lineage(code.owner), word)
            yield from (
                (user.path, call) for user in users for call in user.flow.calls if call.receiver == name
            )

    def _looks_like(self, called: set[str], meant: list[Class]) -> bool:
        """Whether these methods are called on an object of one of the classes, and hardly on any other."""
        if not meant:
            return self.owner == "threading.Lock" and {"acquire", "release"} <= called
        if not all(any(self.values.methods(kind, name) for kind in meant) for name in called):
            return False
        bases = [one for kind in meant for one in self.values.lineage(kind) if isinstance(one, Class)]
        relatives = {one for base in bases for one in (base, *self.values.subclasses(base))}
        telling = [name for name in called if parse(name).words[1:] or len(called) > 1]
        namesakes = (self.values.project.functions.get(name, ()) for name in telling)
        return any(all(not one.owner or one.owner in relatives for one in each) for each in namesakes)

    def _are_related(self, one: str, other: str) -> bool:
        """Whether an object can be of both classes."""
        if one == other:
            return (
                one in RESOURCES
                or bool(self.classes(one))
                or one.rpartition(".")[2].lstrip("_")[:1].isupper()
            )
        kinds = [kind for each in self.classes(one) for kind in (each, *self.values.subclasses(each))]
        return any(self.is_of(kind, other) for kind in kinds)


def _is_spelled(qualified: str, spelling: str) -> bool:
    """Whether a rule may spell the name so: without its packages, or as a package exports it."""
    mine, theirs = qualified.split("."), spelling.split(".")
    return mine[-len(theirs) :] == theirs or (
        len(mine) > 1 and (mine[0], mine[-1]) == (theirs[0], theirs[-1])
    )
