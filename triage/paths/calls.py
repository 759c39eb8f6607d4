"""What a call does to the object that is followed, with summaries that carry it into a function and back.

There are two kinds of summary. `left` says what a function leaves alert for its callers, as a factory does.
`summary` says what a function does with an object that is alert when it is called, as a closing helper does.
"""

import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from triage.paths.flow import MOST_NAMES, RESULT, Invoke, is_within, moved, root
from triage.paths.lowering import truth
from triage.paths.openings import Opening, openers, openings
from triage.paths.project import Class, Code, Function
from triage.paths.raising import Raising
from triage.paths.recorded import CONSTRUCTORS
from triage.paths.standard import ENDS_PROCESS, RESOURCES, SAME_VALUE, VIEWS
from triage.paths.states import ANYWHERE, UNSEEN, Doubt, Exit, Fault, Origin, State
from triage.paths.walk import Walk
from triage.paths.watch import Match, Watch
from triage.rules.words import parse
from triage.verbs import EXITS

_MOST_DEPTH = 6
"""How many calls deep an object is followed, and how many callers up."""
_KEEPS = re.compile(
    r"_*(append|add|put|push|insert|extend|set|update|register|submit|schedule|call_|enter_|attach|wrap|track"
    r"|partial|closing|aclosing|callback|finalize|create_|ensure_|start_|run_in|connect_|spawn|send$|from_?|init)"
)
_CONSUMES = re.compile(
    r"(safe_|from)?(load|read|parse|dump|write|copy|print|len$|list$|tuple$|sorted$|sum$|next$|isinstance|f?stat)"
)


def is_closing(name: str) -> bool:
    """Whether a function's name says that it ends something."""
    return name == "__del__" or "closes" in parse(name).hints


def is_opening(name: str) -> bool:
    """Whether a function's name says that it leaves something for its caller to end."""
    return name in (*CONSTRUCTORS, "__await__") or "opens" in parse(name).hints


class Left(NamedTuple):
    state: State
    on_error: bool


class Calls:
    def __init__(self, watch: Watch, raising: Raising) -> None:
        self.watch, self.values, self.raising = watch, watch.values, raising
        self.walks: dict[Code, Walk] = {}
        """Of each function in which the clause becomes alert."""
        self.left: dict[Function, list[Left]] = {}
        self._leaving: set[str] = set()
        self._summaries: dict[tuple[Code, State], Walk | None] = {}
        self._depth = 0
        self._openings = cache(lambda code, call: [*openings(watch, code, call)])

    def walk_all(self) -> None:
        """Walk each function that can make the clause alert, and the callers of those that leave it so."""
        pending = deque((code, 0) for code in openers(self.watch))
        while pending:
            code, height = pending.popleft()
            if not any(
                self._openings(code, call) or any(self._left_by(code, call)) for call in code.flow.calls
            ):
                continue
            walk = self.walks[code] = Walk(code, self.watch, self.raising, self._after, State())
            if isinstance(code, Function) and (left := self._left(walk, code)) != self.left.get(code, []):
                self.left[code] = left
                self._leaving |= (names := self.names_of(code))
                waiting = {one for one, _ in pending}
                callers = self.values.project.mentioning(names) if height < _MOST_DEPTH else []
                pending += ((one, height + 1) for one in callers if one not in waiting)

    def names_of(self, function: Function) -> set[str]:
        """The words by which it is called."""
        if function.name in CONSTRUCTORS and function.owner:
            return {"super", *(one.name for one in (function.owner, *self.values.subclasses(function.owner)))}
        return {function.name}

    def summary(
        self, code: Code, names: Iterable[str], facts: Iterable[tuple[str, bool]] = (), is_new: bool = False
    ) -> Walk | None:
        """The walk that starts with an alert object in these places. None within a cycle, or too deep."""
        start = State(Origin(code.span.start, is_new=is_new), frozenset(names), True, facts=frozenset(facts))
        if (code, start) not in self._summaries and self._depth < _MOST_DEPTH:
            self._summaries[code, start] = None
            self._depth += 1
            try:
                self._summaries[code, start] = Walk(code, self.watch, self.raising, self._after, start)
            finally:
                self._depth -= 1
        return self._summaries.get((code, start))

    def closers(self, kind: Class) -> list[Function]:
        """The methods by which the owner of an object of this class ends it."""
        names = ("close", "aclose", "shutdown", "cleanup", "dispose", "destroy", "disconnect", "stop", *EXITS)
        found = (one for name in names for one in self.values.method(kind, name))
        return [one for one in found if one.name in EXITS or one.flow.required <= 1]

    @cached_property
    def involved(self) -> dict[Code, None]:
        """The code that calls an event of a clause without an object, directly or through others."""
        watch, project = self.watch, self.values.project
        level = [
            code
            for code in project.mentioning(watch.spellings(set(watch.owners)))
            if any(self._events_of_trace(code, call) for call in code.flow.calls)
        ]
        found = dict.fromkeys(level)
        for _ in range(_MOST_DEPTH):
            names = {name for one in level if isinstance(one, Function) for name in self.names_of(one)}
            level = [
                code
                for code in project.mentioning(names)
                if code not in found
                and any(
                    one in found
                    for call in code.flow.calls
                    if call.name in names
                    for one in self.values.targets(code, call)
                )
            ]
            found |= dict.fromkeys(level)
        return found

    def _after(self, walk: Walk, call: Invoke, state: State) -> Iterator[State]:
        if call.name.lstrip("_").startswith(("ex", "quit", "abort", "fork")) and ENDS_PROCESS.intersection(
            self.values.outside(walk.code, call)
        ):
            return
        if not state.origin:
            yield state
            yield from self._opened(walk, call, state)
        elif not state.is_alert:
            yield state
        else:
            # In a loop, the call's last result is still in its place.
            stale = {name for name in state.names if is_within(name, call.result)}
            yield from self._followed(
                walk, call, state._replace(names=state.names - stale) if stale else state
            )

    # Before any object is followed

    def _opened(self, walk: Walk, call: Invoke, before: State) -> Iterator[State]:
        """The states that branch off at this call."""
        for opening in (direct := self._openings(walk.code, call)):
            yield from self._started(walk, call, before, opening)
        for target, left in () if direct else self._left_by(walk.code, call):
            if state := self._received(walk, call, target, left.state):
                state = self._unless_deferred(walk, state._replace(facts=before.facts))
                if left.on_error:
                    walk.fail(state, self.raising.failure(walk.code, call))
                else:
                    yield state.knowing(call.result, True) if self._is_tested(walk, call) else state

    def _started(self, walk: Walk, call: Invoke, before: State, opening: Opening) -> Iterator[State]:
        watch, event = (
            self.watch,
            f"{self.watch.owners.get(opening.method, self.watch.owner)}.{opening.method}",
        )
        origin = Origin(
            call.line,
            event,
            walk.code.site(call.line),
            opening.is_new,
            False,
            walk.is_conditional,
            opening.match == Match.GUESS,
        )
        doubt = Doubt.UNSURE if origin.is_guess else Doubt.NONE
        state = self._unless_deferred(walk, State(origin, opening.names, True, doubt, before.facts))
        result = watch.starts.get(opening.method)
        if not opening.is_new and self._is_tested(walk, call):
            state = state.knowing(call.result, result is not False)
        elif result is False:
            return
        # What the opening call does within counts too.
        is_inside = opening.is_new or (watch.is_duty and watch.on_objects)
        targets = self._targets(walk, call, state) if is_inside else []
        if opening.is_new:
            targets = [one for one in targets if one.name in CONSTRUCTORS]
        yield from self._through(walk, call, state, targets, is_opening=True) if targets else [state]

    def _is_tested(self, walk: Walk, call: Invoke) -> bool:
        flow = walk.flow
        return any(
            flow.tests[key] and (key == call.result or call.result in flow.sources.get(key, ()))
            for key in flow.tests
        )

    def _unless_deferred(self, walk: Walk, state: State) -> State:
        """An end may be arranged before the start, as in `stack.callback(lock.release)`."""
        is_arranged = any(
            walk.hands_on(place, state)
            for place in walk.flow.passed
            if "." in place and not any(is_within(name, place) for name in state.names)
        )
        return state.doubted(Doubt.KEPT) if is_arranged else state

    def _left_by(self, code: Code, call: Invoke) -> Iterator[tuple[Function, Left]]:
        if call.name in self._leaving or (self._leaving and (call.is_super or not call.receiver)):
            for target in self.values.targets(code, call):
                if call.is_awaited or not target.flow.is_async if target in self.left else False:
                    yield from ((target, left) for left in self.left[target])

    def _left(self, walk: Walk, function: Function) -> list[Left]:
        """What a function leaves alert in places that its callers have."""
        if walk.flow.is_generator:
            return []
        found: dict[tuple[frozenset[str], bool], Left] = {}
        ended = {
            one.state.origin
            for one in walk.exits
            if one.how == "return" and not one.state.is_alert and not one.state.failure
        }
        for one in sorted(walk.exits, key=lambda one: (one.state.doubt, one.line, one.state.origin or ())):
            state, origin, on_error = one.state, one.state.origin, one.how == "raise"
            names = frozenset(
                name for name in state.names if walk.is_outer(name) and not name.endswith(UNSEEN)
            )
            if not (origin and state.is_alert and names) or state.doubt == Doubt.KEPT:
                continue
            is_returned = all(root(name) == RESULT for name in names) and origin.is_new
            if on_error and (origin.is_new or is_opening(function.name)):
                continue
            if origin.is_new and self.watch.is_duty and not origin.is_guess and ".[" not in "".join(names):
                # A factory's own conditions say nothing about the object that it returns.
                state = state._replace(doubt=Doubt.NONE)
            elif origin.is_new and ".[" in "".join(names):
                state = state.doubted(Doubt.UNSURE)
            if not is_returned and (
                (origin in ended and not origin.is_new) or (origin.is_conditional and not self.watch.is_duty)
            ):
                continue
            if origin.is_conditional and not origin.is_new:
                state = state.doubted(Doubt.UNSURE)
            found.setdefault((names, on_error), Left(State(origin, names, True, state.doubt), on_error))
        return [left for (names, _), left in found.items() if (names, False) in found]

    def _received(self, walk: Walk, call: Invoke, target: Function, left: State) -> State | None:
        """What a function left alert, in its caller's terms. None if it is for another object to keep."""
        assert left.origin
        pairs, is_new = self._parameters(walk, call, target), left.origin.is_new
        names = self._mapped(
            walk, target, left.names, [(RESULT, call.result), *((own, given) for given, own in pairs)]
        )
        held = {root(name) for name in left.names} - {RESULT}
        is_ours = held == {target.receiver} and (target.receiver, walk.receiver) in {
            pair[::-1] for pair in pairs
        }
        if is_new and held and not is_ours:
            kinds = self.values.kinds(walk.code, call.result) if target.name in CONSTRUCTORS else []
            if not any(isinstance(kind, Class) and self.closers(kind) for kind in kinds):
                return None
        origin = left.origin._replace(
            line=call.line,
            is_indirect=is_ours,
            is_conditional=walk.is_conditional or left.origin.is_conditional,
        )
        is_guess = not self.values.callees(walk.code, call) or (is_new and held and not is_ours)
        origin = origin._replace(is_guess=bool(is_guess or left.doubt))
        state = State(
            origin,
            frozenset(
                one for name in names for one in walk.flow.same(name) if is_new is False or one == name
            ),
            True,
            left.doubt,
        )
        return state.doubted(Doubt.UNSURE if is_guess else Doubt.NONE) if names else None

    # While an object is followed

    def _followed(self, walk: Walk, call: Invoke, state: State) -> Iterator[State]:
        assert state.origin
        watch, is_receiver = self.watch, call.receiver in state.names
        for method in self._events(walk, call, state):
            if watch.is_broken_by(method) and state.doubt < Doubt.KEPT:
                walk.faults.append(
                    Fault(
                        call.line,
                        f"{watch.owners.get(method, watch.owner)}.{method}",
                        walk.code.site(call.line),
                        state,
                    )
                )
                return
            if method in watch.ends:
                yield state.calmed(call.line)
                return
            if method in watch.starts and watch.nests:
                # A start that is tried again, in a loop, has failed before.
                yield state._replace(nested=min(state.nested + (call.line != state.origin.line), 2))
                return
        targets = self._targets(walk, call, state)
        is_holder = (
            not is_receiver
            and call.receiver != walk.receiver
            and any(is_within(name, call.receiver) for name in state.names)
        )
        if watch.is_duty and self._is_ending(
            call,
            is_holder,
            is_receiver and (not targets or (watch.owner in RESOURCES and call.name in EXITS)),
        ):
            yield state.calmed(call.line)
        elif any(self._mapped(walk, one, state.names, self._parameters(walk, call, one)) for one in targets):
            yield from self._through(walk, call, state, targets)
        else:
            after = (
                state
                if targets and not self._gives_method(walk, call, state)
                else self._outside(walk, call, state)
            )
            if after.is_alert and self._may_be_ended(walk, call, state, targets):
                after = after.doubted(Doubt.KEPT)
            if (after.is_alert and after.doubt < Doubt.KEPT) or after.doubt == state.doubt:
                self._may_fail(walk, call, state)
            yield after

    def _may_fail(self, walk: Walk, call: Invoke, state: State) -> None:
        if self.watch.is_duty:
            walk.fail(state, self.raising.failure(walk.code, call))

    def _is_ending(self, call: Invoke, is_holder: bool, is_foreign: bool) -> bool:
        """Whether it closes the object's owner, or the object itself by a library's method."""
        if is_foreign and self.watch.owner in RESOURCES:
            return call.name in EXITS and call.name not in self.watch.methods
        return (is_holder or is_foreign) and (is_closing(call.name) or call.name in self.watch.ends)

    def _may_be_ended(self, walk: Walk, call: Invoke, state: State, targets: list[Function]) -> bool:
        """Whether the call may end the object under another name, as a second loop over the items does."""
        if (
            not state.origin
            or state.origin.is_new
            or call.line < state.origin.line
            or any(walk.is_outer(name) and ".[" not in name for name in state.names)
        ):
            return False
        return call.name in self.watch.ends or any(
            not self.watch.ends.isdisjoint(one.words) for one in targets
        )

    def _events(self, walk: Walk, call: Invoke, state: State) -> list[str]:
        """The methods of the rule that the call stands for, on this object."""
        watch = self.watch
        if not watch.on_objects:
            return self._events_of_trace(walk.code, call)
        if call.receiver in state.names or (
            call.manager and call.manager.receiver in state.names and call.name in EXITS
        ):
            return [one for one in watch.events(call) if call.receiver in state.names or "." in one]
        if watch.functions and any(walk.hands_on(one.place, state) for one in call.arguments):
            return [
                watch.functions[name]
                for name in self.values.outside(walk.code, call)
                if name in watch.functions
            ]
        return []

    def _events_of_trace(self, code: Code, call: Invoke) -> list[str]:
        watch = self.watch
        named = [one for one in (*watch.events(call), *CONSTRUCTORS) if one in watch.owners]
        # A call on an unknown object may be the one that is wanted.
        is_unknown = bool(named) and not call.is_implicit and not self.values.targets(code, call)
        return [
            one
            for one in named
            if watch.is_event(code, call, one) or (is_unknown and one in watch.ends and one == call.name)
        ]

    def _targets(self, walk: Walk, call: Invoke, state: State) -> list[Function]:
        targets = self.values.targets(walk.code, call)
        if not targets and call.receiver in state.names and not call.is_super:
            targets = [
                one
                for kind in self.watch.classes(self.watch.owner)
                for one in self.values.methods(kind, call.name)
            ]
        return targets

    def _gives_method(self, walk: Walk, call: Invoke, state: State) -> bool:
        return any(walk.hands_on(one.place, state) for one in call.arguments)

    def _outside(self, walk: Walk, call: Invoke, state: State) -> State:
        """After a call that cannot be looked into. Its name says what it does with its arguments."""
        given = [one for one in call.arguments if walk.hands_on(one.place, state)]
        if call.receiver in state.names and call.name in VIEWS and len(state.names) < MOST_NAMES:
            return state._replace(names=state.names | {f"{call.result}.{UNSEEN}"})
        if not given:
            return state
        names = self.values.outside(walk.code, call)
        if given[0].key == 0 and given[0].place in state.names and SAME_VALUE.intersection(names):
            return state._replace(names=state.names | {call.result})
        is_whole = all(one.place in state.names or f"{one.place}.{UNSEEN}" in state.names for one in given)
        if (
            not is_whole
            or not self.watch.is_duty
            or _KEEPS.match(call.name)
            or is_closing(call.name)
            or self.values.targets(walk.code, call)
        ):
            return state.doubted(Doubt.KEPT)
        if _CONSUMES.match(call.name):
            return state
        is_standard = any(
            "." not in name or root(name) in (*sys.stdlib_module_names, "str") for name in names
        )
        state = state if is_standard and call.name[0].islower() else state.doubted(Doubt.LENT)
        if len(state.names) >= MOST_NAMES:
            return state.doubted(Doubt.KEPT)
        return (
            state._replace(names=state.names | {f"{call.result}.{UNSEEN}"})
            if state.origin and state.origin.is_new
            else state
        )

    def _through(
        self, walk: Walk, call: Invoke, state: State, targets: list[Function], is_opening: bool = False
    ) -> Iterator[State]:
        """After a call of the project's own code. One that ends the object on any path is trusted to."""
        origin = state.origin
        assert origin
        exits: list[tuple[Function, Exit]] = []
        for target in targets:
            pairs = self._parameters(walk, call, target)
            if not (names := self._mapped(walk, target, state.names, pairs)):
                continue
            is_deferred = target.flow.is_async and not call.is_awaited
            inner = (
                None if is_deferred else self.summary(target, names, _constants(call, target), origin.is_new)
            )
            if inner is None:
                yield state.doubted(
                    Doubt.KEPT if is_deferred or call.receiver != walk.receiver else Doubt.UNSURE
                )
                return
            for fault in inner.faults if not is_opening and state.doubt < Doubt.KEPT else ():
                doubt = max(fault.state.doubt, Doubt.UNSURE if targets[1:] else Doubt.NONE)
                walk.faults.append(fault._replace(line=call.line, state=state.doubted(doubt)))
            exits += ((target, one) for one in inner.exits)
        if is_opening or call.receiver in state.names:
            # An object that makes itself known somewhere, as to an event loop, still wants its end.
            doubt = Doubt.UNSURE if origin.is_new else Doubt.NONE
            exits = [
                (
                    target,
                    one._replace(state=one.state._replace(doubt=doubt))
                    if one.state.doubt == Doubt.KEPT
                    else one,
                )
                for target, one in exits
            ]
            if any(one.state.doubt == Doubt.UNSURE for _, one in exits):
                state = state.doubted(doubt)
                state = (
                    state._replace(origin=origin._replace(is_guess=True)) if is_opening and doubt else state
                )
        way = (
            "yield" if not self.watch.is_duty and any(one.is_context_manager for one in targets) else "return"
        )
        normal = [(target, one.state) for target, one in exits if one.how == way]
        if any(not inner.is_alert and not inner.failure for _, inner in normal):
            yield state.calmed(call.line)
            return
        if not is_opening and all(one.state.is_alert and one.state.doubt < Doubt.KEPT for _, one in exits):
            self._may_fail(walk, call, state)
        results = {
            self._returned(walk, call, target, state, inner) for target, inner in normal if inner.is_alert
        }
        if any(one.doubt == Doubt.KEPT for one in results) or self._passes_more(walk, call, state, targets):
            yield state.doubted(Doubt.KEPT)
        else:
            yield from results

    def _passes_more(self, walk: Walk, call: Invoke, state: State, targets: list[Function]) -> bool:
        """Whether the object also goes where the summary does not follow it, such as into `*args`."""
        given = {one.place for one in call.arguments if walk.hands_on(one.place, state)}
        followed = {
            place
            for place, _ in self._parameters(walk, call, targets[0])
            if any(is_within(name, place) for name in state.names)
        }
        return not given <= followed

    def _returned(self, walk: Walk, call: Invoke, target: Function, state: State, inner: State) -> State:
        """The caller's state after the function returned in the `inner` one."""
        pairs = self._parameters(walk, call, target)
        lent = {name for name in state.names if any(name.startswith(f"{given}.") for given, _ in pairs)}
        back = [(RESULT, call.result), *((own, given) for given, own in pairs)]
        names = state.names - lent | self._mapped(walk, target, inner.names, back)
        is_stored = any(
            not is_within(name, call.result) and root(name) != walk.receiver for name in names - state.names
        )
        if (
            is_stored
            or len(names) > MOST_NAMES
            or (target.flow.is_generator and not target.is_context_manager and call.result in names)
        ):
            return state.doubted(Doubt.KEPT)
        if target.flow.is_generator and not target.is_context_manager:
            names |= {f"{call.result}.{UNSEEN}"}
        is_lost = bool(state.names - names)
        after = state._replace(names=names, changed=call.line if is_lost else state.changed)
        # What a function drops is its own fault, and its conditions are no concern of its caller.
        doubt = Doubt.KEPT if is_lost and not names else inner.doubt
        return after.doubted(Doubt.NONE if doubt == Doubt.UNSURE and self.watch.is_duty else doubt)

    def _parameters(self, walk: Walk, call: Invoke, target: Function) -> list[tuple[str, str]]:
        """Each place that the call passes, with the parameter that receives it."""
        positional, pairs = target.flow.positional, []
        is_unbound = not call.is_super and any(
            isinstance(one, Class) for one in self.values.of(walk.code, call.receiver)
        )
        is_making = target.name in CONSTRUCTORS and call.name != target.name
        if target.receiver and (is_making or not is_unbound or "classmethod" in target.decorators):
            pairs.append(
                (
                    call.result if is_making else call.receiver if call.name == target.name else call.callee,
                    target.receiver,
                )
            )
            positional = positional[1:]
        for key, place, _ in call.arguments:
            name = key if isinstance(key, str) else positional[key] if key < len(positional) else ""
            pairs += [(place, name)] * (bool(place) and name in target.flow.parameters)
        return pairs

    def _mapped(
        self, walk: Walk, target: Function, names: Iterable[str], pairs: list[tuple[str, str]]
    ) -> frozenset[str]:
        """The places as the other side of a call names them. A module's variables keep their names."""
        found = {
            moved(name, source, other)
            for name in names
            for source, other in pairs
            if source and is_within(name, source)
        }
        for name in names:
            if name == ANYWHERE:
                found |= {name} if target in self.involved else set()
            elif target.module is walk.code.module and not any(
                root(name) in flow.sources for flow in (walk.flow, target.flow)
            ):
                found.add(name)
        return frozenset(name for name in found if name.count(".") <= 3)


def _constants(call: Invoke, target: Function) -> list[tuple[str, bool]]:
    """The truth of each parameter that the function tests, where the call gives or leaves it a constant."""
    positional = target.flow.positional[bool(target.receiver) :]
    known: dict[str, bool | None] = dict(target.flow.defaults)
    for key, _, node in call.arguments:
        if key == "**" or (isinstance(key, int) and key >= len(positional)):
            return []
        known[key if isinstance(key, str) else positional[key]] = truth(node)
    return [(name, value) for name, value in known.items() if value is not None and target.flow.tests[name]]
