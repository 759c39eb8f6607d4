"""The signatures and documentation in a Python or Java file, read as text and never run."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")


@dataclass(frozen=True)
class Definition:
    owner: str
    """The class that holds it, or empty."""
    name: str
    line: int
    signature: str
    doc: str
    parameters: tuple[str, ...] = ()
    """The simple names of a Java method's parameter types."""


def parsed(text: str) -> ast.Module | None:
    """None if the text is no Python that this interpreter reads."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def last_name(node: ast.expr) -> str:
    """`c` for `c` and for `a.b.c`; nothing for any other expression."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def statements(node: ast.AST | None) -> Iterator[ast.AST]:
    """The statements of one module, class or function, however deep in its blocks, in order."""
    pending = [*reversed(getattr(node, "body", ()))]
    while pending:
        yield (statement := pending.pop())
        if hasattr(statement, "body") and isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            continue
        if hasattr(statement, "body") or isinstance(statement, ast.Match):
            inner = (one for block in _BLOCKS for one in getattr(statement, block, ()))
            pending += reversed([*inner])


def python_definitions(text: str) -> list[Definition]:
    try:
        return list(_python_members(tree)) if (tree := parsed(text)) else []
    except RecursionError:
        return []


def _python_members(node: ast.AST, owner: ast.ClassDef | None = None) -> Iterator[Definition]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, FUNCTIONS):
            if any(ast.unparse(decorator).endswith("overload") for decorator in child.decorator_list):
                continue
            keyword = "async def" if isinstance(child, ast.AsyncFunctionDef) else "def"
            returns = f" -> {ast.unparse(child.returns)}" if child.returns else ""
            doc = ast.get_docstring(child)
            if not doc and owner and child.name == "__init__":
                doc = ast.get_docstring(owner)
            signature = f"{keyword} {child.name}({ast.unparse(child.args)}){returns}"
            yield Definition(owner.name if owner else "", child.name, child.lineno, signature, doc or "")
        elif isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from _python_members(child, child if isinstance(child, ast.ClassDef) else owner)


_NOT_CODE = re.compile(
    r'/\*.*?(?:\*/|\Z)|//[^\n]*|""".*?(?:"""|\Z)|"(?:\\.|[^"\\\n])*"?|\'(?:\\.|[^\'\\\n])*\'?', re.DOTALL
)
_ANNOTATION = re.compile(r"@(?!interface\b)[\w.]+(?:\s*\((?:[^()]|\([^()]*\))*\))?")
_TYPE = re.compile(r"\b(?:class|interface|enum|record)\s+(\w+)")
_METHOD = re.compile(r"[^=(]*?\b(\w+)\s*\(([^()]*)\)\s*(?:throws\b[^()]*)?")


def java_definitions(text: str) -> list[Definition]:
    code = _ANNOTATION.sub(_blank, _NOT_CODE.sub(_blank, text))
    found = []
    owners: list[str] = []  # One for each open brace: the class that it opened, or empty.
    start, line = 0, 1
    for mark in re.finditer("[{};]", code):
        header = code[start : mark.start()].lstrip()
        begin = mark.start() - len(header)
        opened = _TYPE.search(header)
        if not opened and owners and owners[-1] and (method := _METHOD.fullmatch(header)):
            name = "<init>" if method[1] == owners[-1] else method[1]
            at = line + text.count("\n", start, begin)
            signature, doc = " ".join(header.split()), _javadoc(text[start:begin])
            found.append(Definition(owners[-1], name, at, signature, doc, java_types(method[2])))
        if mark[0] == "{":
            owners.append(opened[1] if opened else "")
        elif mark[0] == "}" and owners:
            owners.pop()
        line += text.count("\n", start, mark.end())
        start = mark.end()
    return found


def java_types(parameters: str) -> tuple[str, ...]:
    """`("Map", "int[]")` for `final java.util.Map<K, V> map, int... rest`, and for `Map,int[]`."""
    while (plain := re.sub("<[^<>]*>", " ", parameters)) != parameters:
        parameters = plain
    types = []
    for parameter in re.sub(r"\bfinal\b", "", parameters).replace("...", "[] ").split(","):
        if named := re.search(r"[\w.$]+", parameter):
            types.append(re.split("[.$]", named[0])[-1] + "[]" * parameter.count("["))
    return tuple(types)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _javadoc(before: str) -> str:
    _, opened, rest = before.rpartition("/**")
    doc = re.sub(r"(?m)^[ \t]*\*? ?", "", rest.partition("*/")[0]) if opened else ""
    doc = re.sub(r"</?(?:p|code|b|i|em|tt|pre|ul|ol|li|br|strong)\s*/?>", "", doc)
    return re.sub(r"\{@\w+\s+#?([^{}]*)\}", r"\1", doc).strip()
