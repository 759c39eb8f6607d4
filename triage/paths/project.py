"""The project's modules, classes and functions, and the names that each defines. Nothing is run."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import cast

from triage.paths.flow import Flow
from triage.paths.lowering import lower
from triage.source.definitions import FUNCTIONS, last_name, parsed, statements
from triage.source.site import Site

_WORD = re.compile(r"[^\W\d]\w*")
_PROSE = re.compile(r'\n[ \t]*#.*|:\n[ \t]*r?"""[^"]*(?:"(?!"")[^"]*)*"""')
"""Comments on their own lines, and docstrings."""
_METHOD_CALL = re.compile(r"(?<![\w.])(\w+)\.(\w+)\(")


class Code:
    """A module, a class or a function."""

    def __init__(
        self, name: str, outer: "Code | None", path: str, lines: Sequence[str], tree: ast.AST
    ) -> None:
        self.name, self.outer, self.path, self.lines, self.tree = name, outer, path, lines, tree
        self.span = range(getattr(tree, "lineno", 1), getattr(tree, "end_lineno", len(lines)) + 1)
        self.module: Code = outer.module if outer else self
        self.defined: dict[str, list[Code | str]] = {}
        """Its functions, classes and imports. An import is a dotted name."""
        self.decorators: tuple[str, ...] = ()
        self.words: tuple[str, ...] = ()
        """Those of its text, without its inner definitions. They tell what is worth parsing again."""

    @property
    def qualified(self) -> str:
        return f"{self.outer.qualified}.{self.name}" if self.outer else self.name

    def site(self, line: int) -> Site:
        return Site(self.path, line, self.qualified[len(self.module.name) + 1 :] or "<module>")

    @cached_property
    def flow(self) -> Flow:
        return lower(self.tree)


class Class(Code):
    bases: tuple[ast.expr, ...] = ()


class Function(Code):
    """Its body is dropped from its tree, to save memory, and is parsed again if it is needed."""

    receiver = ""
    """Its parameter `self` or `cls`, if it has one."""

    @cached_property
    def flow(self) -> Flow:
        own = self.lines[self.span.start - 1 : self.span.stop - 1]
        indented = own[0].lstrip("\f")[:1] in " \t"
        # Blank lines keep the line numbers, and `if` lets the definition keep its indentation.
        tree = parsed("\n" * (self.span.start - 1 - indented) + "if 1:\n" * indented + "\n".join(own))
        return lower(next((node for node in statements(tree) if isinstance(node, FUNCTIONS)), self.tree))

    @cached_property
    def called_on_arguments(self) -> set[tuple[str, str]]:
        """Each parameter but the receiver, with a method that its text calls on it. Nothing is parsed."""
        parameters = {node.arg for node in ast.walk(self.tree) if isinstance(node, ast.arg)} - {self.receiver}
        text = "\n".join(self.lines[self.span.start - 1 : self.span.stop - 1]) if parameters else ""
        return {pair for pair in _METHOD_CALL.findall(text) if pair[0] in parameters}

    @property
    def owner(self) -> Class | None:
        """The class of which it is a method."""
        return self.outer if isinstance(self.outer, Class) else None

    @property
    def is_context_manager(self) -> bool:
        return any(name.endswith("contextmanager") for name in self.decorators)

    @property
    def is_property(self) -> bool:
        return any(name.endswith("property") for name in self.decorators)


class Project:
    def __init__(self, sources: Iterable[tuple[str, str]], packages: Mapping[str, str]) -> None:
        """`sources` gives each file's path and text, and `packages` each folder's dotted name."""
        self.modules: dict[str, Code] = {}
        self.classes: dict[str, list[Class]] = defaultdict(list)
        """By their short names."""
        self.functions: dict[str, list[Function]] = defaultdict(list)
        self._mentions: dict[str, list[Code]] = defaultdict(list)
        self._aliases: dict[str, set[str]] = defaultdict(set)
        for path, text in sources:
            if tree := parsed(text):
                self._add_module(PurePosixPath(path), text.split("\n"), tree, packages)

    def mentioning(self, words: Iterable[str]) -> list[Code]:
        """The code in whose own text one of these words stands, or another name that it is imported under."""
        spellings = {alias for word in words for alias in (word, *self._aliases.get(word, ()))}
        return [*dict.fromkeys(code for word in sorted(spellings) for code in self._mentions.get(word, ()))]

    def has_word(self, word: str) -> bool:
        return word in self._mentions

    def mentioning_in(self, kinds: Iterable[Class | str], word: str) -> Iterator[Code]:
        """Those of the project's classes among these, and of their methods, whose own text has the word."""
        for kind in kinds:
            if isinstance(kind, Class):
                methods = (one for each in kind.defined.values() for one in each if isinstance(one, Function))
                yield from (code for code in (kind, *methods) if word in code.words)

    def _add_module(
        self, path: PurePosixPath, lines: list[str], tree: ast.Module, packages: Mapping[str, str]
    ) -> None:
        package = packages.get(str(path.parent), "")
        name = package if path.stem == "__init__" else f"{package}.{path.stem}".lstrip(".")
        module = Code(name, None, str(path), lines, tree)
        # A package without `__init__.py` is imported by its path.
        by_path = re.sub(r"^(src|lib)\.|\.__init__$", "", ".".join(path.with_suffix("").parts))
        for spelling in (name, by_path):
            if spelling.partition(".")[0] not in sys.stdlib_module_names:
                self.modules.setdefault(spelling, module)
        self._index(module, tree, package or by_path.rpartition(".")[0])

    def _index(self, code: Code, tree: ast.AST, package: str) -> None:
        own, start = list[str](), code.span.start
        for node in statements(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._add_import(code, node, package)
            elif isinstance(code, Class) and isinstance(node, ast.Assign):
                # After `close = commit`, both names are the same method.
                if isinstance(node.value, ast.Name) and node.value.id in code.defined:
                    code.defined |= {last_name(one): [*code.defined[node.value.id]] for one in node.targets}
            elif isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                inner = self._add_definition(code, node)
                self._index(inner, node, package)
                own += code.lines[start - 1 : inner.span.start - 1]
                start = inner.span.stop
                node.body = node.body if isinstance(node, ast.ClassDef) else []
        text = "\n".join([*own, *code.lines[start - 1 : code.span.stop - 1]])
        code.words = tuple(map(sys.intern, set(_WORD.findall(_PROSE.sub("", text)))))
        for word in code.words:
            self._mentions[word].append(code)

    def _add_definition(
        self, outer: Code, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    ) -> Code:
        place = node.name, outer, outer.path, outer.lines, node
        code: Code
        if isinstance(node, ast.ClassDef):
            self.classes[node.name].append(code := Class(*place))
            code.bases = tuple(node.bases)
        else:
            self.functions[node.name].append(code := Function(*place))
        code.decorators = tuple(last_name(getattr(one, "func", one)) for one in node.decorator_list)
        if isinstance(code, Function) and code.owner and "staticmethod" not in code.decorators:
            arguments = cast(ast.FunctionDef, node).args
            code.receiver = next((one.arg for one in (*arguments.posonlyargs, *arguments.args)), "")
        if not {"overload", "setter", "deleter"}.intersection(code.decorators):
            outer.defined.setdefault(node.name, []).append(code)
        return code

    def _add_import(self, code: Code, node: ast.Import | ast.ImportFrom, package: str) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                meant = alias.name if alias.asname else alias.name.partition(".")[0]
            else:
                above = package.split(".")[: 1 - node.level or None] if node.level else []
                meant = ".".join(filter(None, [*above, node.module, alias.name]))
            code.defined.setdefault(alias.asname or alias.name.partition(".")[0], []).append(meant)
            if alias.asname:
                self._aliases[alias.name].add(alias.asname)
