"""From Python's syntax to a `Flow`, in the order of evaluation. A `with` becomes `try` and `finally`."""

import ast
from collections.abc import Callable, Iterable, Sequence
from itertools import count

from triage.paths.flow import (
    CONTAINER,
    RESULT,
    TEXT,
    All,
    Argument,
    Atom,
    Bind,
    Branch,
    Flow,
    Handler,
    Invoke,
    Keep,
    Leave,
    Lookup,
    Loop,
    Not,
    Step,
    Test,
    Try,
    Yield,
    item_of,
)
from triage.source.definitions import FUNCTIONS, last_name

_UNKNOWN = Atom([], "")
_OPPOSITE = {ast.IsNot: ast.Is, ast.NotEq: ast.Eq, ast.NotIn: ast.In}
_STACKING = {"enter_context": "__enter__", "enter_async_context": "__aenter__"}
"""The methods of an `ExitStack` that enter their argument, and leave it later."""
_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def lower(node: ast.AST) -> Flow:
    """The flow of a module, a class or a function. It is empty if the code is nested too deeply to follow."""
    try:
        return _Lowering(node).flow
    except RecursionError:
        return Flow()


def truth(node: ast.AST | None) -> bool | None:
    """Whether a constant is true. None for anything else."""
    return bool(node.value) if isinstance(node, ast.Constant) else None


class _Lowering(ast.NodeVisitor):
    """Visiting a node adds its steps to the current block. Visiting an expression also returns its place."""

    def __init__(self, node: ast.AST) -> None:
        self.flow, self.numbers = Flow(is_async=isinstance(node, ast.AsyncFunctionDef)), count()
        self.steps, self.is_function = self.flow.steps, isinstance(node, FUNCTIONS)
        if isinstance(node, FUNCTIONS):
            self.signature(node.args, node.returns)
        self.each(getattr(node, "body", ()))
        self.steps.append(Leave(getattr(node, "end_lineno", 0), "return", "end"))

    def signature(self, arguments: ast.arguments, returns: ast.expr | None) -> None:
        flow, positional = self.flow, [*arguments.posonlyargs, *arguments.args]
        flow.positional = [one.arg for one in positional]
        flow.required = len(positional) - len(arguments.defaults)
        for one in filter(None, [*positional, *arguments.kwonlyargs, arguments.vararg, arguments.kwarg]):
            flow.parameters.add(one.arg)
            flow.sources[one.arg] += filter(None, [one.annotation])
        defaults = [*zip(positional[::-1], arguments.defaults[::-1], strict=False)]
        for one, default in (*defaults, *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)):
            if (known := truth(default)) is not None:
                flow.defaults[one.arg] = known
        flow.sources[RESULT] += filter(None, [returns])

    def each(self, nodes: Iterable[ast.AST | None]) -> list[str]:
        return [self.visit(node) for node in nodes if node]

    def apart(self, add_steps: Callable[[], object]) -> list[Step]:
        """The steps that the function adds, as a block of their own."""
        outer, self.steps = self.steps, []
        add_steps()
        inner, self.steps = self.steps, outer
        return inner

    def block(self, nodes: Iterable[ast.AST]) -> list[Step]:
        return self.apart(lambda: self.each(nodes))

    def unnamed(self) -> str:
        return f"%{next(self.numbers)}"

    def generic_visit(self, node: ast.AST) -> str:
        self.each(ast.iter_child_nodes(node))
        return ""

    def keep(self, nodes: Iterable[ast.AST | None]) -> None:
        self.steps += map(Keep, filter(None, self.each(nodes)))

    def bind(self, line: int, target: str, source: str, value: ast.AST | None = None) -> None:
        self.flow.sources[target].append(source)
        self.steps.append(Bind(line, target, source, truth(value)))

    def invoke(self, line: int, receiver: str, name: str, arguments: Sequence[Argument] = ()) -> Invoke:
        call = Invoke(line, receiver, name, [*arguments], self.unnamed())
        self.flow.sources[call.result].append(call)
        self.flow.passed.update(argument.place for argument in arguments)
        self.flow.calls.append(call)
        self.steps.append(call)
        return call

    def implicit(self, line: int, receiver: str, name: str, manager: Invoke | None = None) -> Invoke:
        call = self.invoke(line, receiver or self.unnamed(), name)
        call.is_implicit, call.is_awaited, call.manager = True, name.startswith("__a"), manager
        return call

    def maker_of(self, place: str) -> Invoke | None:
        """The call that was just made, if the place is its result."""
        return next((call for call in self.flow.calls[-1:] if call.result == place), None)

    # Expressions

    def visit_Name(self, node: ast.Name) -> str:
        return node.id

    def visit_Constant(self, node: ast.Constant) -> str:
        return TEXT if isinstance(node.value, str | bytes) else ""

    def visit_JoinedStr(self, node: ast.JoinedStr) -> str:
        return self.generic_visit(node) or TEXT

    def visit_Attribute(self, node: ast.Attribute) -> str:
        return f"{self.visit(node.value) or self.unnamed()}.{node.attr}"

    def visit_Subscript(self, node: ast.Subscript) -> str:
        whole, key = self.visit(node.value) or self.unnamed(), self.visit(node.slice)
        self.steps.append(Lookup(node.lineno))
        if whole == "self":
            self.implicit(
                node.lineno, whole, "__getitem__" if isinstance(node.ctx, ast.Load) else "__setitem__"
            )
        return item_of(whole, key, node.slice)

    def visit_BinOp(self, node: ast.BinOp) -> str:
        left, _ = self.each([node.left, node.right])
        if not isinstance(node.op, ast.Div):
            return left if left in (TEXT, CONTAINER) else ""
        # `folder / name` is of the folder's class.
        self.flow.sources[joined := self.unnamed()].append(left)
        return joined

    def visit_Tuple(self, node: ast.Tuple) -> str:
        whole = self.unnamed()
        for number, item in enumerate(node.elts):
            self.bind(node.lineno, f"{whole}.[{number}]", self.visit(item), item)
        return whole

    def visit_List(self, node: ast.List | ast.Set | ast.Dict) -> str:
        self.keep([*node.keys, *node.values] if isinstance(node, ast.Dict) else node.elts)
        return CONTAINER

    visit_Set = visit_Dict = visit_List

    def visit_Starred(self, node: ast.Starred | ast.YieldFrom) -> str:
        self.keep([node.value])
        return ""

    def visit_ListComp(self, node: _Comprehension) -> str:
        items = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        body: list[ast.stmt] = [ast.Expr(ast.List(items))]
        for loop in reversed(node.generators):
            for condition in reversed(loop.ifs):
                body = [ast.If(condition, body, [])]
            body = [ast.For(loop.target, loop.iter, body, [], lineno=node.lineno)]
        if isinstance(node, ast.GeneratorExp):
            self.capture(node)
        self.each(body)
        return CONTAINER

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_NamedExpr(self, node: ast.NamedExpr) -> str:
        self.bind(node.lineno, node.target.id, self.visit(node.value), node.value)
        return node.target.id

    def visit_IfExp(self, node: ast.IfExp) -> str:
        either, test = self.unnamed(), self.test(node.test)
        then = self.apart(lambda: self.bind(node.lineno, either, self.visit(node.body)))
        otherwise = self.apart(lambda: self.bind(node.lineno, either, self.visit(node.orelse)))
        self.steps.append(Branch(test, then, otherwise))
        return either

    def visit_BoolOp(self, node: ast.BoolOp) -> str:
        either = self.unnamed()
        self.bind(node.lineno, either, first := self.visit(node.values[0]))
        for value in node.values[1:]:
            test: Test = Atom([], first)
            more = self.apart(lambda: self.bind(node.lineno, either, self.visit(value)))  # noqa: B023
            self.steps.append(Branch(Not(test) if isinstance(node.op, ast.Or) else test, more, []))
            first = either
        return either

    def visit_Call(self, node: ast.Call) -> str:
        function, line = node.func, node.lineno
        is_super = (
            isinstance(function, ast.Attribute)
            and last_name(getattr(function.value, "func", node)) == "super"
        )
        if is_super:
            receiver, name = next(iter(self.flow.positional), "self"), last_name(function)
        else:
            receiver, _, name = (self.visit(function) or self.unnamed()).rpartition(".")
        given: list[tuple[int | str, ast.expr]] = [*enumerate(node.args)]
        given += [(one.arg or "**", one.value) for one in node.keywords]
        arguments = [Argument(key, self.visit(value), value) for key, value in given]
        if name == "cast" and len(arguments) == 2:
            self.flow.sources[arguments[1].place].append(node.args[0])
            return arguments[1].place
        if name in _STACKING and len(arguments) == 1:
            maker = self.maker_of(arguments[0].place)
            entered = self.implicit(line, arguments[0].place, _STACKING[name], maker).result
            self.steps.append(Keep(arguments[0].place))
            return entered
        call = self.invoke((function.end_lineno or line) if receiver else line, receiver, name, arguments)
        call.is_super = is_super
        return call.result

    def visit_Await(self, node: ast.Await) -> str:
        awaited: str = self.visit(node.value)
        if isinstance(last := self.steps[-1] if self.steps else None, Invoke) and last.result == awaited:
            last.is_awaited = True
            return awaited
        return self.implicit(node.lineno, awaited, "__await__").result

    def visit_Yield(self, node: ast.Yield | ast.YieldFrom) -> str:
        self.flow.is_generator = True
        self.steps.append(Yield(node.lineno, self.visit(node.value) if node.value else ""))
        return ""

    visit_YieldFrom = visit_Yield

    def capture(self, node: ast.AST) -> list[str]:
        """Keep the variables that a closure uses, since it may end them or outlive the function."""
        inner = [*ast.walk(node)] if self.is_function else []
        own = {one.arg for one in inner if isinstance(one, ast.arg)}
        used = sorted({one.id for one in inner if isinstance(one, ast.Name)} - own)
        self.steps += (Keep(name) for name in used if name != "self")
        self.flow.passed.update(ast.unparse(one) for one in inner if isinstance(one, ast.Attribute))
        return used

    def visit_Lambda(self, node: ast.AST) -> str:
        self.flow.shared.update(self.capture(node))
        return ""

    visit_FunctionDef = visit_AsyncFunctionDef = visit_ClassDef = visit_Lambda

    # Conditions

    def test(self, node: ast.expr) -> Test:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return Not(self.test(operand))
            case ast.BoolOp(ast.And(), values):
                return All([self.test(value) for value in values])
            case ast.BoolOp(ast.Or(), values):
                return Not(All([Not(self.test(value)) for value in values]))
            case ast.Compare(left, [operator], [right]) if type(operator) in _OPPOSITE:
                return Not(self.test(ast.Compare(left, [_OPPOSITE[type(operator)]()], [right])))
            case ast.Compare(left, [ast.Is() | ast.Eq()], [ast.Constant(None | True | False as constant)]):
                return self.test(left) if constant else Not(self.test(left))
        words: list[str] = []
        steps = self.apart(lambda: words.extend(self.words(node)))
        self.flow.tests[key := " ".join(words)] += 1
        self.flow.last_tests[key] = atom = Atom(steps, key)
        return atom

    def words(self, node: ast.expr) -> list[str]:
        """Evaluate a part of a condition, and return what identifies it."""
        match node:
            case ast.Compare(left, operators, others):
                parts = [word for part in (left, *others) for word in self.words(part)]
                return [*parts, *(f"%{type(one).__name__}" for one in operators)]
            case ast.Constant(value):
                return [f"={value!r}"]
            case ast.Call(ast.Name("isinstance" | "hasattr" | "callable" | "len" as name), arguments):
                return [f"%{name}", *(word for one in arguments for word in self.words(one))]
        return [self.visit(node) or self.unnamed()]

    # Statements

    def assign(self, target: ast.expr, source: str, value: ast.AST | None = None) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            for number, item in enumerate(target.elts):
                self.assign(item, source and f"{source}.[{number}]")
        elif isinstance(target, ast.Starred):
            self.steps.append(Keep(source.rpartition(".")[0]))
        else:
            self.bind(target.lineno, self.visit(target), source, value)

    def visit_Assign(self, node: ast.Assign) -> None:
        source = self.visit(node.value)
        for target in node.targets:
            self.assign(target, source, node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.visit(node.value), node.value)
        self.flow.sources[ast.unparse(node.target)].append(node.annotation)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.keep([node.value])
        self.assign(node.target, "")

    def visit_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            self.assign(target, "", ast.Constant(None))
            if self.steps and isinstance(last := self.steps[-1], Bind):
                self.flow.deleted[last.target] = last.line

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self.flow.shared.update(node.names)

    visit_Nonlocal = visit_Global

    def visit_Return(self, node: ast.Return) -> None:
        self.bind(node.lineno, RESULT, self.visit(node.value) if node.value else "", node.value)
        self.steps.append(Leave(node.lineno, "return"))

    def visit_Raise(self, node: ast.Raise) -> None:
        # Making the exception is no call that could raise another, but it may keep what it is given.
        self.keep(node.exc.args if isinstance(node.exc, ast.Call) else [])
        error = last_name(getattr(node.exc, "func", node.exc)) if node.exc else ""
        self.steps.append(Leave(node.lineno, "raise", error if error.lstrip("_")[:1].isupper() else ""))

    def visit_Assert(self, node: ast.Assert) -> None:
        self.steps.append(Branch(self.test(node.test), [], [Leave(node.lineno, "raise", "AssertionError")]))

    def visit_Import(self, node: ast.stmt) -> None:
        self.steps.append(Lookup(node.lineno))

    visit_ImportFrom = visit_Import

    def visit_Break(self, node: ast.Break | ast.Continue) -> None:
        self.steps.append(Leave(node.lineno, "break" if isinstance(node, ast.Break) else "continue"))

    visit_Continue = visit_Break

    def visit_If(self, node: ast.If) -> None:
        self.steps.append(Branch(self.test(node.test), self.block(node.body), self.block(node.orelse)))

    def visit_Match(self, node: ast.Match) -> None:
        self.keep([node.subject])
        otherwise: list[Step] = []
        for case in reversed(node.cases):
            takes_all = isinstance(case.pattern, ast.MatchAs) and not (case.pattern.pattern or case.guard)
            body = self.block(case.body)
            otherwise = body if takes_all else [Branch(_UNKNOWN, body, otherwise)]
        self.steps += otherwise

    def visit_While(self, node: ast.While) -> None:
        test = None if truth(node.test) else self.test(node.test)
        self.steps.append(Loop(test, self.block(node.body), self.block(node.orelse)))

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        if isinstance(node.iter, ast.Tuple):
            self.keep([node.iter])
        else:
            items = self.visit(node.iter)
            self.implicit(node.lineno, items, "__aiter__" if isinstance(node, ast.AsyncFor) else "__iter__")
        body = self.apart(lambda: self.assign(node.target, "")) + self.block(node.body)
        self.steps.append(Loop(_UNKNOWN, body, self.block(node.orelse)))

    visit_AsyncFor = visit_For

    def visit_Try(self, node: ast.Try | ast.TryStar) -> None:
        body, handlers = self.block(node.body), []
        for handler in node.handlers:
            errors = _errors(getattr(handler.type, "elts", [handler.type]))
            handlers.append(Handler(handler.lineno, errors, self.block(handler.body)))
        self.steps.append(Try(body, handlers, self.block(node.orelse), self.block(node.finalbody)))

    visit_TryStar = visit_Try

    def visit_With(self, node: ast.With | ast.AsyncWith, done: int = 0) -> None:
        item, line = node.items[done], node.items[done].context_expr.lineno
        given, prefix = item.context_expr, "__a" if isinstance(node, ast.AsyncWith) else "__"
        helper, arguments = (last_name(given.func), given.args) if isinstance(given, ast.Call) else ("", [])
        handlers = [Handler(line, _errors(arguments), [])] if helper == "suppress" else []
        is_closing = helper in ("closing", "aclosing") and len(arguments) == 1
        source = "" if handlers else self.visit(arguments[0] if is_closing else given)
        maker = self.maker_of(source)
        # The block may assign another value to the variable.
        self.bind(line, manager := self.unnamed(), source)
        if not (is_closing or handlers):
            source = self.implicit(line, manager, f"{prefix}enter__", maker).result
        if item.optional_vars:
            self.assign(item.optional_vars, source)
        more = done + 1 < len(node.items)
        body = self.apart(lambda: self.visit_With(node, done + 1) if more else self.each(node.body))
        ending = helper.replace("ing", "e") if is_closing else f"{prefix}exit__"
        final = [] if handlers else self.apart(lambda: self.implicit(line, manager, ending, maker))
        self.steps.append(Try(body, handlers, [], final))

    visit_AsyncWith = visit_With


def _errors(nodes: Iterable[ast.expr | None]) -> tuple[str, ...]:
    return tuple(last_name(node) if node else "BaseException" for node in nodes)
