"""The project's Python source, read as text and never run."""

import ast
import re
import tokenize
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from io import StringIO
from pathlib import Path
from typing import NamedTuple, TypeAlias

from triage.record.recording import project_root
from triage.record.suite_files import is_test
from triage.source.definitions import FUNCTIONS, last_name, parsed
from triage.source.site import Site
from triage.source.tree import SourceTree
from triage.traces.log import Log

_WAIVER = re.compile(r"#.*\btriage: ?ignore\b")
_CALLED = re.compile(r"(?<!def )(?<!class )\b\w+(?=\()")
Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef


class Statement(NamedTuple):
    """A simple statement, or the head of a compound one."""

    function: str
    lines: range
    calls: tuple[str, ...]
    """The last name of everything that it calls. No variable or argument, so that edits leave it alone."""
    names: tuple[str, ...]
    """Every variable and attribute that it mentions, from left to right."""
    nodes: tuple[ast.Call, ...]
    """Its calls themselves."""


class Checkout(SourceTree):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.parsed = cache(lambda path: parsed(self.text(self.root / path)))
        self.statements = cache(lambda path: [*_statements(self.parsed(path) or ast.Pass(), "")])
        self._around = cache(lambda path, line: [*_statements(self.parsed(path) or ast.Pass(), "", line)])
        self._waived = cache(lambda path: _waived_lines(self.text(self.root / path)))
        # How often a file calls each name.
        self.alike = cache(
            lambda path: Counter(name for each in self.statements(path) for name in each.calls)
        )

    @classmethod
    def find(cls, log: Log, rules: Path | None = None) -> "Checkout | None":
        """The project around this folder, or else around the rules, if the log is of its code or empty."""
        paths = {path for site in log.sites if (path := Site.parse(site).path).endswith(".py")}
        if not len(log):
            return cls(project_root(Path()))
        found = (cls(project_root(start)) for start in (Path(), *([rules.parent] if rules else [])))
        return next((one for one in found if any(map(one.has, paths))), None)

    def has(self, path: str) -> bool:
        return path.endswith(".py") and bool(self.lines(self.root / path))

    def at(self, site: Site) -> list[Statement]:
        """Nothing if the source has changed so that the line is in another function."""
        around = self._around(site.path, site.line or -1)
        return [each for each in around if site.line in each.lines and each.function == site.scope]

    def function(self, site: Site) -> Function | None:
        """Return the definition of the function that has the site."""
        found, line = None, site.line or 0
        for node in ast.walk(self.parsed(site.path) or ast.Pass()) if self.at(site) else ():
            if isinstance(node, FUNCTIONS) and node.lineno <= line <= (node.end_lineno or 0):
                found = node if node.name == site.scope.rpartition(".")[2] else found
        return found

    @cached_property
    def calls_anywhere(self) -> Counter[str]:
        """How often the project's code, without its tests, calls each name."""
        paths = (path for path in self.python_files() if not self.is_test(path.as_posix()))
        return Counter(name for path in paths for name in _CALLED.findall(self.text(self.root / path)))

    def waives(self, site: Site) -> bool:
        waived = self._waived(site.path)
        return bool(waived) and any(waived.intersection(each.lines) for each in self.at(site))

    def is_test(self, path: str) -> bool:
        return is_test(path.split("/"), str(self.root / path))

    def python_files(self) -> list[Path]:
        return [path.relative_to(self.root) for path in self._walk() if path.suffix == ".py"]

    def within(self, path: str, function: str) -> list[Statement]:
        return [each for each in self.statements(path) if each.function == function]


def _waived_lines(text: str) -> set[int]:
    tokens = tokenize.generate_tokens(StringIO(text + "\n").readline) if _WAIVER.search(text) else ()
    return {one.start[0] for one in tokens if one.type == tokenize.COMMENT and _WAIVER.search(one.string)}


def _statements(node: ast.AST, function: str, line: int = 0) -> Iterator[Statement]:
    """Yield them all, or with a `line` those that enclose it."""
    for child in ast.iter_child_nodes(node):
        blocks = ast.stmt | ast.ExceptHandler | ast.match_case
        if not isinstance(child, blocks):
            continue
        if line and isinstance(child, ast.stmt) and not child.lineno <= line <= (child.end_lineno or line):
            continue
        heads = (part for part in ast.iter_child_nodes(child) if not isinstance(part, blocks))
        parts = [part for head in heads for part in ast.walk(head) if isinstance(part, ast.expr)]
        if isinstance(child, ast.stmt):
            end = max((part.end_lineno or 0 for part in parts), default=child.lineno)
            end = end if hasattr(child, "body") or hasattr(child, "cases") else child.end_lineno or end
            parts.sort(key=_source_order)
            nodes = tuple(part for part in parts if isinstance(part, ast.Call))
            calls = (last_name(call.func) for call in nodes)
            names = tuple(name for name in map(last_name, parts) if name not in ("", "self"))
            lines = range(child.lineno, end + 1)
            yield Statement(function or "<module>", lines, tuple(filter(None, calls)), names, nodes)
        inner = f"{function}.{child.name}" if isinstance(child, (*FUNCTIONS, ast.ClassDef)) else function
        yield from _statements(child, inner.lstrip("."), line)


def _source_order(part: ast.expr) -> tuple[int, ...]:
    return part.lineno, part.col_offset, part.end_lineno or 0, part.end_col_offset or 0
