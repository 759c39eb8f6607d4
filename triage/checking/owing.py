"""Moves the blame from a helper to the function that owed the call.

    def take(lock):
        lock.acquire()      # The call is made here,

    def careless():
        take(Lock())        # but this is the line to mend.

So a known violation of one caller excuses no other.
"""

import ast

from triage.checking.blame import Blamed
from triage.checking.checkout import Checkout, Function
from triage.rules.lineage import last
from triage.source.definitions import last_name
from triage.source.site import Site


def owed_by_caller(blamed: Blamed, checkout: Checkout) -> Blamed:
    """Return the violation at the first function on its way that made the object, or knows of the rule."""
    clause, site, method = blamed.clause, blamed.site, blamed.method
    counterparts = {last(call.name) for call in (clause.find if clause.want else clause.at)} - {method}
    call = _call_at(checkout, site, method)
    receiver = call and (call.func.value if isinstance(call.func, ast.Attribute) else call.func)
    way: list[Site] = []
    for caller in blamed.callers:
        function = checkout.function(site)
        if not function or not receiver or checkout.is_test(caller.path):
            break
        if any(counterparts.intersection(each.names) for each in checkout.within(site.path, site.function)):
            break
        root, parameters = _root(receiver), _parameters(function)
        is_given = isinstance(receiver, ast.Name) and root in parameters
        # An attribute or a global is kept for all callers, so only the nearest of them is blamed.
        is_kept = bool(root) and not way and clause.want
        if not (is_given or is_kept) or _is_assigned(root, function):
            break
        if not (call := _call_at(checkout, caller, function.name)):
            break
        way, site, receiver = [site, *way], caller, _argument(call, function, root) if is_given else None
    return blamed._replace(site=site, way=tuple(way))


def _call_at(checkout: Checkout, site: Site, name: str) -> ast.Call | None:
    """Return the line's call of a function or method of this name."""
    calls = (call for statement in checkout.at(site) for call in statement.nodes)
    return next((call for call in calls if last_name(call.func) == name), None)


def _root(expression: ast.expr) -> str:
    """Return `a` for `a.b[0].c`, and "" if it starts with no variable, as a call's result does."""
    while isinstance(expression, ast.Attribute | ast.Subscript):
        expression = expression.value
    return expression.id if isinstance(expression, ast.Name) else ""


def _parameters(function: Function) -> list[str]:
    return [each.arg for each in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)]


def _is_assigned(name: str, function: Function) -> bool:
    names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
    return any(node.id == name and isinstance(node.ctx, ast.Store) for node in names)


def _argument(call: ast.Call, function: Function, parameter: str) -> ast.expr | None:
    """Return what the call passes for one of the function's parameters."""
    parameters, arguments = _parameters(function), call.args
    if isinstance(call.func, ast.Attribute) and parameters[0] in ("self", "cls"):
        arguments = [call.func.value, *arguments]
    passed = dict(zip(parameters, arguments, strict=False)) | {each.arg: each.value for each in call.keywords}
    return passed.get(parameter)
