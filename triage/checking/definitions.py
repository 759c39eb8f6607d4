"""The classes and functions that a project defines. A file is parsed only when one of its names is wanted."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from triage.checking.checkout import Checkout
from triage.source.definitions import FUNCTIONS, last_name, statements

_DEFINED = re.compile(r"^[ \t]*(?:class|def|async def) (\w+)|^(\w+) = [\w.]+(?:\(| *$| +#)", re.MULTILINE)


class Defined(NamedTuple):
    name: str
    module: str
    """With any folders above its package in front, such as `src`."""
    members: frozenset[str] | None = None
    """A class's own. None for a function."""
    bases: tuple[str, ...] = ()
    opaque: bool = False
    """Made by a call, or in a file that this Python cannot parse: it may have any member."""

    def is_in(self, module: str) -> bool:
        """A package may export it from any module below."""
        return not module or f".{module}." in f".{self.module}."


class Definitions:
    def __init__(self, checkout: Checkout, tests: bool) -> None:
        """`tests` says whether those in the tests count."""
        self.checkout, self.tests = checkout, tests
        self._in_file = cache(lambda path: list(self._read(path)))

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self.checkout.python_files():
            if self.tests or not self.checkout.is_test(path.as_posix()):
                text = self.checkout.text(self.checkout.root / path)
                for name in {"".join(groups) for groups in _DEFINED.findall(text)}:
                    found[name].append(path)
        return dict(found)

    def has_module(self, top: str) -> bool:
        paths = (path for paths in self._files.values() for path in paths)
        return top == self.checkout.root.name or any(top in path.with_suffix("").parts for path in paths)

    def is_imported(self, name: str) -> bool:
        """Whether the project takes the name from a module that is not its own."""
        imported, qualified = r"^\s*from (\w+)[\w.]* import (?:\([^)]*|.*)\b{0}\b", r"\b(\w+)[\w.]*\.{0}\("
        statement = re.compile(f"{imported}|{qualified}".format(re.escape(name)), re.MULTILINE)
        texts = (self.checkout.text(self.checkout.root / path) for path in self.checkout.python_files())
        tops = {"".join(groups) for text in texts if name in text for groups in statement.findall(text)}
        return any(not self.has_module(top) for top in tops)

    def named(self, name: str) -> list[Defined]:
        return [one for path in self._files.get(name, ()) for one in self._in_file(path) if one.name == name]

    def unaliased(self, name: str, owner: str = "") -> str:
        """`new`, if a module or the class `owner` says `name = new`, and otherwise the name itself."""
        for path in self._files.get(owner or name, ()):
            tree = self.checkout.parsed(path.as_posix()) or ast.Pass()
            classes = (
                node for node in ast.walk(tree) if isinstance(node, ast.ClassDef) and node.name == owner
            )
            for node in statements(next(classes, ast.Pass()) if owner else tree):
                if isinstance(node, ast.Assign) and name in map(last_name, node.targets):
                    return last_name(node.value) or name
        return name

    def every(self) -> list[Defined]:
        paths = sorted({path for paths in self._files.values() for path in paths})
        return [one for path in paths for one in self._in_file(path)]

    def ancestry(self, one: Defined) -> list[Defined]:
        """The class, and every class of the project that has the name of one of its bases."""
        found = [one]
        for each in found:
            found += [base for name in each.bases for base in self.named(name) if base not in found]
        return found

    def members(self, one: Defined) -> set[str]:
        return {name for each in self.ancestry(one) for name in each.members or ()}

    def _read(self, path: Path) -> Iterator[Defined]:
        module = ".".join((self.checkout.root.name, *path.with_suffix("").parts)).removesuffix(".__init__")
        if (tree := self.checkout.parsed(path.as_posix())) is None:
            names = (name for name, paths in self._files.items() if path in paths)
            yield from (Defined(name, module, frozenset(), opaque=True) for name in names)
            return
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                # A decorator such as @dataclass may write the constructor.
                members = {*_bound(node), "__init__"} if node.decorator_list else {*_bound(node)}
                bases = (
                    last_name(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases
                )
                yield Defined(node.name, module, frozenset(members), tuple(bases))
        for node in statements(tree):
            if isinstance(node, FUNCTIONS):
                yield Defined(node.name, module)
            elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
                yield from (
                    Defined(last_name(name), module, frozenset(), opaque=True) for name in node.targets
                )


def _bound(node: ast.ClassDef) -> Iterator[str]:
    """Its methods. An alias or a property is never recorded under its own name."""
    for child in statements(node):
        if isinstance(child, FUNCTIONS):
            if not any("property" in last_name(decorator) for decorator in child.decorator_list):
                yield child.name
        elif isinstance(child, ast.Assign) and isinstance(child.value, ast.Call):
            yield from map(last_name, child.targets)
