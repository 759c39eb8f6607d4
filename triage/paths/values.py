"""What a place may hold and what a call may run, by imports, annotations, constructors and assignments.

The order of statements is ignored. An empty answer means that nothing is known.
"""

import ast
import io
import socket
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

from triage.paths.flow import CONTAINER, RESULT, TEXT, Invoke, Source, moved, root
from triage.paths.project import Class, Code, Function, Project
from triage.paths.standard import RETURNS
from triage.source.definitions import last_name, parsed
from triage.verbs import ENTERS, EXITS, FINAL, VERBS

Kind: TypeAlias = Class | str
"""A class of the project, or the dotted name of another's."""


class Instance(NamedTuple):
    kind: Kind


Value: TypeAlias = Code | Instance | str
"""A text is the dotted name of something outside the project, or a module's name."""

MOST_TARGETS = 8
"""A call that may run more functions than this is taken to be unknown."""
_MOST_DEPTH = 24
_COMMON_METHODS = {
    name for one in (str, bytes, list, dict, set, io.FileIO, socket.socket) for name in dir(one)
}
_TRANSPARENT = {"Optional", "Union", "Final", "ClassVar", "Annotated", "ContextManager"}


def is_distinctive(method: str) -> bool:
    """Whether a method of this name is unlikely to belong to a class outside the project."""
    return method not in _COMMON_METHODS and method not in VERBS and not method.startswith("__")


class Values:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._known: dict[tuple[Code, str], tuple[Value, ...]] = {}
        self._depth = 0
        self.lineage, self.family = cache(self._lineage), cache(self._family)
        self.targets, self._member = cache(self._targets), cache(self._find_member)
        self.is_entry = cache(self._is_entry)

    def of(self, code: Code, place: str) -> tuple[Value, ...]:
        if (code, place) not in self._known and self._depth < _MOST_DEPTH:
            self._known[code, place] = ()  # which is the answer within a cycle
            self._depth += 1
            try:
                self._known[code, place] = _distinct(self._of(code, place))
            finally:
                self._depth -= 1
        return self._known.get((code, place), ())

    def kinds(self, code: Code, place: str) -> list[Kind]:
        """The classes of the objects that the place may hold."""
        return [value.kind for value in self.of(code, place) if isinstance(value, Instance)]

    def same(self, code: Code, place: str) -> frozenset[str]:
        """The places that hold the same value, also by way of a getter such as `self.get_lock()`."""
        found = set(names := code.flow.same(place))
        for call in (
            one for name in names for one in code.flow.sources.get(name, ()) if isinstance(one, Invoke)
        ):
            for getter in self.targets(code, call) if call.receiver else ():
                returned = (one for one in getter.flow.sources[RESULT] if isinstance(one, str))
                parts = (one for one in returned if one.startswith(f"{getter.receiver}."))
                found.update(moved(part, getter.receiver, call.receiver) for part in parts)
        return frozenset(found)

    def callees(self, code: Code, call: Invoke) -> tuple[Value, ...]:
        if call.is_super and isinstance(code, Function) and code.owner:
            return _distinct(self._inherited(self.lineage(code.owner)[1:], call.name))
        return self.of(code, call.callee)

    def outside(self, code: Code, call: Invoke) -> list[str]:
        """The dotted names of the functions outside the project that the call may run."""
        return [value for value in self.callees(code, call) if isinstance(value, str)]

    def methods(self, kind: Class, name: str) -> list[Function]:
        """The method of this name, and those that override it in subclasses."""
        found = (one for each in (kind, *self.subclasses(kind)) for one in self.method(each, name))
        return [*dict.fromkeys(found)]

    def method(self, kind: Class, name: str) -> list[Function]:
        defining = (one for one in self.lineage(kind) if isinstance(one, Class) and name in one.defined)
        return [one for one in next(defining, kind).defined.get(name, ()) if isinstance(one, Function)]

    def closers(self, kind: Class) -> list[Function]:
        """The methods by which the owner of an object of this class ends it."""
        found = (one for name in (*FINAL, "disconnect", "stop", *EXITS) for one in self.method(kind, name))
        return [one for one in found if one.name in EXITS or one.flow.required <= 1]

    def _is_entry(self, code: Code) -> bool:
        """Whether nothing in the project calls or passes the code, so that no caller does its work for it."""
        if code.name.startswith("__") or isinstance(code.outer, Function):
            return not code.outer
        for user in self.project.mentioning([code.name]) if code.outer else ():
            used = (*user.flow.passed, *(one for given in user.flow.sources.values() for one in given))
            if any(isinstance(one, str) and code in self.of(user, one) for one in used):
                return False
            calls = (call for call in user.flow.calls if call.name == code.name)
            if any(code in self.targets(user, call) or not self.callees(user, call) for call in calls):
                return False
        return not (isinstance(code, Function) and code.is_property)

    def spellings(self, code: Code) -> set[str]:
        """The words by which a function is called."""
        if code.name == "__init__" and isinstance(code.outer, Class):
            return {"super", *(one.name for one in (code.outer, *self.subclasses(code.outer)))}
        return {code.name}

    def subclasses(self, kind: Kind) -> list[Class]:
        return self._subclasses.get(kind, [])

    def _family(self, kind: Class) -> list[Function]:
        """Every method that an object of this class, or of a subclass, can have."""
        classes = [one for one in (*self.lineage(kind), *self.subclasses(kind)) if isinstance(one, Class)]
        names = dict.fromkeys(name for one in classes for name in one.defined)
        return [method for name in names for method in self.methods(kind, name)]

    def _lineage(self, kind: Kind) -> tuple[Kind, ...]:
        """The class and then its bases."""
        found: list[Kind] = []
        pending = [kind]
        while pending:
            if (one := pending.pop()) not in found:
                found.append(one)
                if isinstance(one, Class) and one.outer:
                    pending += reversed(
                        [base for node in one.bases for base in self._annotated(one.outer, node)]
                    )
        return tuple(found)

    @cached_property
    def _subclasses(self) -> dict[Kind, list[Class]]:
        found = defaultdict(list)
        for kind in (one for namesakes in self.project.classes.values() for one in namesakes):
            for base in self.lineage(kind)[1:]:
                found[base].append(kind)
        return dict(found)

    def _targets(self, code: Code, call: Invoke) -> list[Function]:
        """The project's functions that the call may run. Failing all else, a distinctive name tells."""
        found: list[Function] = []
        for value in (callees := self.callees(code, call)):
            if isinstance(value, Class | Instance):
                kind, name = (value, "__init__") if isinstance(value, Class) else (value.kind, "__call__")
                found += self.method(kind, name) if isinstance(kind, Class) else []
            elif isinstance(value, Function):
                found.append(value)
        for kind in self.kinds(code, call.receiver) if call.receiver and not call.is_super else ():
            found += self.methods(kind, call.name) if isinstance(kind, Class) else []
        if not callees and not found and call.receiver and is_distinctive(call.name):
            found = [one for one in self.project.functions.get(call.name, ()) if one.owner]
        found = [one for one in dict.fromkeys(found) if not one.is_property]
        return found if len(found) <= MOST_TARGETS else []

    def _of(self, code: Code, place: str) -> Iterator[Value]:
        whole, _, attribute = place.rpartition(".")
        if place in (TEXT, CONTAINER):
            yield Instance("str" if place == TEXT else "list")
        elif isinstance(code, Function) and place and place == code.receiver and code.owner:
            is_on_class = "classmethod" in code.decorators or code.name == "__new__"
            yield code.owner if is_on_class else Instance(code.owner)
        elif whole:
            yield from self._assigned(code, place)
            yield from (one for value in self.of(code, whole) for one in self._member(value, attribute))
        elif place in code.defined:
            yield from self._defined(code, place)
        elif (place in code.words or place.startswith("%")) and place in code.flow.sources:
            yield from self._assigned(code, place)
        elif place.isidentifier():
            yield from self._global(code, place)

    def _global(self, code: Code, name: str) -> Iterable[Value]:
        outer = code.outer
        while isinstance(outer, Class):
            outer = outer.outer
        if outer:
            return self.of(outer, name)
        starred = (self.project.modules.get(one) for one in _starred(code))
        return [one for module in starred if module for one in self.of(module, name) if one != name] or [name]

    def _defined(self, code: Code, name: str) -> Iterator[Value]:
        for meant in code.defined.get(name, ()):
            if isinstance(meant, str) and "." in meant and meant not in self.project.modules:
                yield from self._member(*meant.rsplit(".", 1))
            else:
                yield meant

    def _assigned(self, code: Code, place: str) -> Iterator[Value]:
        return (value for source in code.flow.sources.get(place, ()) for value in self._from(code, source))

    def _from(self, code: Code, source: Source) -> Iterable[Value]:
        if isinstance(source, str):
            return self.of(code, source)
        if isinstance(source, Invoke):
            return self._returned(code, source)
        return map(Instance, self._annotated(code, source))

    def _returned(self, code: Code, call: Invoke) -> Iterator[Value]:
        for callee in self.callees(code, call):
            if isinstance(callee, Class):
                yield Instance(callee)
            elif isinstance(callee, Function):
                yield from self.of(callee, RESULT)
            elif isinstance(callee, str) and call.name in ENTERS:
                yield from self.of(code, call.receiver)
            elif isinstance(callee, str) and (callee in RETURNS or callee.rpartition(".")[2][:1].isupper()):
                yield Instance(RETURNS.get(callee, callee))

    def _find_member(self, value: Value, name: str) -> tuple[Value, ...]:
        kind = value.kind if isinstance(value, Instance) else value
        if isinstance(kind, Class):
            return _distinct(self._inherited(self.lineage(kind), name))
        if not isinstance(kind, str) or name.startswith("["):
            return ()
        if f"{kind}.{name}" in self.project.modules or not (module := self.project.modules.get(kind)):
            return (f"{kind}.{name}",)
        found = tuple(one for one in self.of(module, name) if one != name)
        standard = (one for one in _starred(module) if root(one) in sys.stdlib_module_names)
        return found or tuple(f"{one}.{name}" for one in standard)

    def _inherited(self, lineage: tuple[Kind, ...], name: str) -> Iterator[Value]:
        """A method, or else whatever the classes and their methods assign to the attribute."""
        classes, is_assigned = [one for one in lineage if isinstance(one, Class)], False
        for member in next((one.defined[name] for one in classes if name in one.defined), ()):
            is_property = isinstance(member, Function) and member.is_property
            yield from self.of(member, RESULT) if isinstance(member, Function) and is_property else [member]
            return
        for code in self.project.mentioning_in(classes, name):
            place = f"{code.receiver}.{name}" if isinstance(code, Function) else name
            is_assigned |= place in code.flow.sources
            yield from self._assigned(code, place)
        if not is_assigned and not name.startswith("["):
            yield from (f"{base}.{name}" for base in lineage if isinstance(base, str))

    def _annotated(self, code: Code, node: ast.expr) -> Iterator[Kind]:
        """The classes that an annotation, or a base in a class statement, names."""
        match node:
            case ast.Constant(str(text)) if (tree := parsed(text)) and tree.body:
                yield from self._annotated(code, getattr(tree.body[0], "value", None) or ast.Constant(None))
            case ast.BinOp(left, ast.BitOr(), right):
                yield from (*self._annotated(code, left), *self._annotated(code, right))
            case ast.Subscript(generic, inner) if last_name(generic) in _TRANSPARENT:
                yield from (
                    kind for one in getattr(inner, "elts", [inner]) for kind in self._annotated(code, one)
                )
            case ast.Subscript(generic):
                yield from self._annotated(code, generic)
            case ast.Name() | ast.Attribute():
                for value in self.of(code, ast.unparse(node)):
                    if isinstance(value, Class):
                        yield value
                    elif isinstance(value, str) and (value in RETURNS or not value.startswith("typing")):
                        yield RETURNS.get(value, value)


def _starred(module: Code) -> list[str]:
    """The modules of which it imports every name."""
    return [str(one).removesuffix(".*") for one in module.defined.get("*", ())]


def _distinct(values: Iterable[Value]) -> tuple[Value, ...]:
    return tuple(dict.fromkeys(values))
