"""How places are renamed when a call enters one of the project's functions, and when it comes back."""

from collections.abc import Iterable
from functools import cache

from triage.paths.flow import RESULT, Invoke, is_within, moved, root
from triage.paths.lowering import truth
from triage.paths.project import Class, Code, Function
from triage.paths.recorded import CONSTRUCTORS
from triage.paths.states import ANYWHERE, MOST_ATTRIBUTES
from triage.paths.values import Values


class Crossing:
    def __init__(self, values: Values, caller: Code, call: Invoke, target: Function) -> None:
        self.caller, self.call, self.target = caller, call, target
        self.pairs: list[tuple[str, str]] = []
        """Each place that the call passes, with the parameter that receives it."""
        self.inward = cache(lambda names: self._renamed(names, self.pairs))
        constants: dict[str, bool | None] = dict(target.flow.defaults)
        positional = target.flow.positional
        if receiver := self._receiver(values):
            self.pairs.append((receiver, target.receiver))
            positional = positional[1:]
        for key, place, node in call.arguments:
            name = key if isinstance(key, str) else positional[key] if key < len(positional) else "**"
            constants[name] = truth(node)
            if place and name in target.flow.parameters:
                self.pairs.append((place, name))
        known = {} if "**" in constants else constants
        self.facts = {(name, it) for name, it in known.items() if it is not None and target.flow.tests[name]}
        """The truth of each parameter that the function tests, where it is a constant."""

    def outward(self, names: Iterable[str]) -> frozenset[str]:
        return self._renamed(names, [(RESULT, self.call.result), *(pair[::-1] for pair in self.pairs)])

    def _receiver(self, values: Values) -> str:
        """The place that becomes the target's `self`, unless it is an argument, as in `Base.close(self)`."""
        call, target = self.call, self.target
        if not target.receiver:
            return ""
        if target not in (target.owner.defined.get(call.name, ()) if target.owner else ()):
            return call.result if target.name in CONSTRUCTORS else call.callee
        is_on_class = any(isinstance(one, Class) for one in values.of(self.caller, call.receiver))
        return "" if is_on_class and "classmethod" not in target.decorators else call.receiver

    def _renamed(self, names: Iterable[str], pairs: list[tuple[str, str]]) -> frozenset[str]:
        found = set()
        for name in names:
            found |= {moved(name, old, new) for old, new in pairs if is_within(name, old)}
            is_variable = any(root(name) in code.flow.sources for code in (self.caller, self.target))
            if name == ANYWHERE or (self.target.module is self.caller.module and not is_variable):
                found.add(name)
        return frozenset(name for name in found if name.count(".") <= MOST_ATTRIBUTES)
