"""What is worked out once about the class of a receiver."""

from collections.abc import Callable
from weakref import ref

from ...verbs import CLOSING, EXITS
from ..layout import Class
from .naming import recorded_module, short, source_of
from .project import Project, is_standard

ENDS = {*CLOSING, *EXITS}
"""The methods by which a class says that its objects hold something."""


class Classes:
    def __init__(self, project: Project, number: Callable[..., int]) -> None:
        self.project, self.number = project, number
        self.known: dict[int, tuple[int, Class, object]] = {}

    def of(self, kind: type) -> tuple[int, Class, object]:
        """Its number, its description, and a watch that forgets both when the class is gone."""
        address, known = id(kind), self.known
        if address not in known:
            found = self._describe(kind)
            known[address] = self.number("class", *found), found, ref(kind, lambda _: known.pop(address, 0))
        return known[address]

    def _describe(self, kind: type) -> Class:
        bases = kind.__mro__[:-1]
        recorded = [base for base in bases if recorded_module(base, self.project)]
        doubles = [base for base in bases if base not in recorded and self._is_test(base)]
        names = {name for base in bases if base not in doubles for name in vars(base) if type(name) is str}
        methods = sorted(name for name in names if name in ENDS or not name.startswith("_"))
        return Class(
            self._lineage(kind),
            tuple((short(base), self._lineage(base), (*map(str, vars(base)),)) for base in recorded),
            any(hasattr(vars(base).get("__init__"), "__code__") for base in recorded),
            not ENDS.isdisjoint(names),
            tuple(methods),
            tuple(name for name in methods if any(name in vars(double) for double in doubles)),
        )

    def _lineage(self, kind: type) -> tuple[str, ...]:
        return tuple(self.qualified(base) for base in kind.__mro__[:-1])

    def qualified(self, kind: type) -> str:
        module = recorded_module(kind, self.project) or str(kind.__module__)
        module = module.lstrip("_") if is_standard(module) and module != "__main__" else module
        return f"{module}.{short(kind)}".replace(" ", "_")

    def _is_test(self, kind: type) -> bool:
        source = source_of(kind, self.project)
        return bool(source and source.test)
