"""The calls that make a clause alert: one that makes a new object, or one that the rule names."""

from collections.abc import Iterator
from typing import NamedTuple

from triage.paths.flow import RESULT, Invoke
from triage.paths.lowering import truth
from triage.paths.project import Class, Code, Function
from triage.paths.recorded import CONSTRUCTORS
from triage.paths.standard import MAKERS, RESOURCES
from triage.paths.states import ANYWHERE
from triage.paths.watch import Match, Watch
from triage.rules.values import table_of


class Opening(NamedTuple):
    names: frozenset[str]
    method: str
    match: Match
    is_new: bool = False


def openers(watch: Watch) -> list[Code]:
    """The code that may have such a call."""
    project, words = watch.values.project, watch.spellings(watch.starts)
    if not watch.starts_new:
        return project.mentioning(words)
    words |= watch.makers(watch.owner) | watch.factories
    return [*dict.fromkeys([*project.mentioning(words), *(code for code, _ in watch.births)])]


def openings(watch: Watch, code: Code, call: Invoke) -> Iterator[Opening]:
    if watch.starts_new and not call.is_implicit and not call.is_super:
        for place, match in _made(watch, code, call):
            made = watch.resource.made if watch.owner in RESOURCES else CONSTRUCTORS[0]
            yield Opening(frozenset([place if watch.on_objects else ANYWHERE]), made, match, watch.on_objects)
    for method in watch.events(call):
        if method in watch.starts and method not in CONSTRUCTORS:
            match = watch.is_event(code, call, method)
            is_given = _is_given(watch, code, call, watch.starts[method].given)
            is_meant = match and is_given and not _is_taken_back(watch, code, call)
            if is_meant and not _is_exempt_object(watch, code, call.receiver):
                yield Opening(
                    watch.values.same(code, call.receiver) if watch.on_objects else frozenset([ANYWHERE]),
                    method,
                    match,
                )
    if call.arguments and any(watch.functions.get(name) in watch.starts for name in watch.functions):
        for name in watch.values.outside(code, call):
            if watch.functions.get(name) in watch.starts and call.arguments[0].place:
                yield Opening(code.flow.same(call.arguments[0].place), watch.functions[name], Match.YES)


def _is_taken_back(watch: Watch, code: Code, call: Invoke) -> bool:
    """Whether the function first lets go of its caller's lock, so that it only leaves it as it found it."""
    on_it = (one for one in code.flow.calls if one.receiver == call.receiver)
    events = (event for one in on_it for event in watch.events(one))
    return watch.is_lock and next((event in watch.ends for event in events if event in watch.owners), False)


def _is_given(watch: Watch, code: Code, call: Invoke, condition: str) -> bool:
    """Whether the call spells out the argument that the rule asks for, if it asks for one."""
    for parameter, value in table_of(condition).items() if condition else ():
        lists = (one.flow.positional[bool(one.receiver) :] for one in watch.values.targets(code, call))
        keys = {parameter, *(names.index(parameter) for names in lists if parameter in names)}
        return any(one.key in keys and getattr(one.node, "value", None) == value for one in call.arguments)
    return True


def _made(watch: Watch, code: Code, call: Invoke) -> Iterator[tuple[str, Match]]:
    """The places of the new objects of the rule's class that the call makes."""
    values, callees = watch.values, watch.values.callees(code, call)
    for callee in callees:
        if callee in watch.resource.clients.split():
            # Such a client may never connect, and may be used again after its `close`.
            if watch.is_duty:
                yield call.result, Match.GUESS
        elif isinstance(callee, str) and watch.owner in RESOURCES:
            for made, item in MAKERS.get(callee, ()):
                if made == watch.owner and not _is_exempt(watch, code, call):
                    yield (
                        f"{call.result}.[{item}]" if item else call.result,
                        _is_own_stream(watch, code, call),
                    )
        elif isinstance(callee, Class | str) and watch.is_of(callee, watch.owner):
            yield call.result, Match.GUESS if watch.owner in RESOURCES else Match.YES
    is_seen = watch.was_seen(watch.recorded.made.get((code.path, call.line)), watch.owner)
    if not (is_seen or call.name in watch.factories):
        return
    takers = [place for place, given in code.flow.sources.items() if call.result in given]
    if values.kinds(code, call.result) or not takers or not (RESULT in takers or watch.is_duty):
        return
    if not is_seen:
        if not values.targets(code, call) and all(map(watch.is_of_its_library, values.outside(code, call))):
            yield call.result, Match.GUESS
        return
    on_line = code.flow.calls_on(call.line)
    # The recording names a line, so this is the call only if nothing else there explains the object.
    kinds = (kind for one in on_line for kind in values.kinds(code, one.result))
    is_explained = any(watch.is_of(kind, watch.owner) for kind in kinds)
    if (
        call is on_line[-1]
        and not is_explained
        and all(map(watch.is_of_its_library, values.outside(code, call)))
    ):
        yield call.result, Match.GUESS if callees or on_line[1:] else Match.YES


def _is_exempt(watch: Watch, code: Code, call: Invoke) -> bool:
    """Whether its arguments leave nothing to end, as `daemon=True` does."""
    words = watch.resource.exempt.split()
    for argument in call.arguments:
        is_false = truth(argument.node) is False
        if f"{argument.key}=False" in words if is_false else argument.key in words:
            return True
    return False


def _is_own_stream(watch: Watch, code: Code, call: Invoke) -> Match:
    """Whether it opens a file itself. Given a stream or another's descriptor, it may have nothing to end."""
    given = call.arguments[0].place if call.arguments else ""
    if watch.resource.layer:
        return (
            Match.YES
            if {"str", "pathlib.Path"}.intersection(watch.values.kinds(code, given))
            else Match.GUESS
        )
    made_by = code.flow.sources.get(given, ())
    return (
        Match.GUESS if any(isinstance(one, Invoke) and one.name == "fileno" for one in made_by) else Match.YES
    )


def _is_exempt_object(watch: Watch, code: Code, place: str) -> bool:
    """Whether a thread, say, was made a daemon: here, elsewhere in this class, or in its own class."""
    if not (words := watch.resource.exempt.split()):
        return False
    classes = [kind for one in watch.values.kinds(code, place) for kind in watch.values.lineage(one)]
    classes += (
        [code.owner] if isinstance(code, Function) and code.owner and not code.flow.is_local(place) else []
    )
    mentions = watch.values.project.mentioning_in
    return any(word in code.words or [*mentions(classes, word)] for word in words)
