"""What a call does to an object whose clause is alert: it ends it, breaks the clause, keeps it or raises.

A call of the project's own code is answered by a *summary*, the walk of that function with the object in
its parameters.
"""

import sys
from collections.abc import Iterable
from functools import cache, cached_property

from triage.paths.crossing import Crossing
from triage.paths.flow import MOST_NAMES, Invoke, is_within, root
from triage.paths.naming import CONSUMES, KEEPS, is_closing
from triage.paths.project import Code, Function
from triage.paths.raising import Raising, Risk
from triage.paths.recorded import CONSTRUCTORS
from triage.paths.standard import ENDS_PROCESS, RESOURCES, SAME_VALUE, VIEWS
from triage.paths.states import UNSEEN, Doubt, Exit, Fault, Origin, State
from triage.paths.walk import Walk
from triage.paths.watch import Watch
from triage.verbs import EXITS

MOST_DEPTH = 6
"""How many calls deep an object is followed, and how many callers up."""


class Follower:
    def __init__(self, watch: Watch, raising: Raising) -> None:
        self.watch, self.values, self.raising = watch, watch.values, raising
        self.crossing = cache(lambda code, call, target: Crossing(self.values, code, call, target))
        self._summaries: dict[tuple[Code, State], Walk | None] = {}
        self._depth = 0

    def summary(
        self, code: Code, names: Iterable[str], facts: Iterable[tuple[str, bool]] = (), is_new: bool = False
    ) -> Walk | None:
        """The walk that starts with an alert object in these places. None within a cycle, or too deep."""
        start = State(Origin(code.span.start, is_new=is_new), frozenset(names), True, facts=frozenset(facts))
        if (code, start) not in self._summaries and self._depth < MOST_DEPTH:
            self._summaries[code, start] = None
            self._depth += 1
            self._summaries[code, start] = Walk(code, self.watch, self.raising, self.after, start)
            self._depth -= 1
        return self._summaries.get((code, start))

    @cached_property
    def involved(self) -> dict[Code, None]:
        """The code that calls an event of a clause without an object, directly or through others."""
        found, words = dict[Code, None](), self.watch.spellings(self.watch.owners)

        def is_involved(code: Code, call: Invoke) -> bool:
            targets = self.values.targets(code, call) if call.name in words else []
            return any(one in found for one in targets) or bool(self._events_of_trace(code, call))

        for _ in range(MOST_DEPTH):
            users = [code for code in self.values.project.mentioning(words) if code not in found]
            users = [code for code in users if any(is_involved(code, call) for call in code.flow.calls)]
            found |= dict.fromkeys(users)
            words = {word for code in users for word in self.values.spellings(code)}
        return found

    def after(self, walk: Walk, call: Invoke, state: State) -> Iterable[State]:
        """The states after the call. Its errors and faults are noted in the walk."""
        if not state.is_alert:
            return [state]
        if ENDS_PROCESS.intersection(self.values.outside(walk.code, call)):
            return []
        # In a loop, the call's last result is still in its place.
        state = state._replace(names=frozenset(one for one in state.names if not is_within(one, call.result)))
        if call.item in state.names:
            names = state.names - {call.item} if call.name == "pop" else state.names
            return [state._replace(names=names | {call.result}, changed=call.line)]
        watch = self.watch
        for method in self._events(walk, call, state):
            if watch.is_broken_by(method) and state.doubt < Doubt.KEPT:
                walk.faults.append(Fault(call.line, watch.event(method), walk.code.site(call.line), state))
                return []
            if method in watch.ends:
                return [state.calmed(call.line)]
            if method in watch.starts and self._is_nested(call, state):
                return [state._replace(nested=min(state.nested + 1, 2))]
        targets = self.targets(walk, call, state)
        if watch.is_duty and self._is_ending(walk, call, state, targets):
            return [state.calmed(call.line)]
        if crossings := self.entered(walk, call, state, targets):
            return self.through(walk, call, state, crossings)
        after = self._outside(walk, call, state, targets)
        # If it raises, whatever was to keep or to wrap the object may have it already.
        is_wrapped = after.names != state.names and (
            call.name[:1].isupper() or call.name in (*VIEWS, "cls") or state.is_unnamed
        )
        if after.is_kept == state.is_kept and not is_wrapped:
            self._may_fail(walk, call, state)
        return [after]

    def targets(self, walk: Walk, call: Invoke, state: State) -> list[Function]:
        """The functions that the call may run. The object itself is of the rule's class, if of no other."""
        found = self.values.targets(walk.code, call)
        if found or call.receiver not in state.names or call.is_super:
            return found
        kinds = self.watch.classes(self.watch.owner)
        return [one for kind in kinds for one in self.values.methods(kind, call.name)]

    def entered(self, walk: Walk, call: Invoke, state: State, targets: list[Function]) -> list[Crossing]:
        """The crossings into those of the functions that get the object."""
        targets = [one for one in targets if self.watch.on_objects or one in self.involved]
        crossings = (self.crossing(walk.code, call, target) for target in targets)
        return [one for one in crossings if one.inward(state.names)]

    def through(
        self, walk: Walk, call: Invoke, state: State, crossings: list[Crossing], is_start: bool = False
    ) -> list[State]:
        """The states after the project's own code. What ends the object on any path is trusted to."""
        exits: list[tuple[Crossing, Exit]] = []
        for crossing in crossings:
            target, names = crossing.target, crossing.inward(state.names)
            is_run = call.is_awaited or not target.flow.is_async
            if not is_run or not (inner := self.summary(target, names, crossing.facts, state.is_new)):
                return [
                    state.doubted(Doubt.UNSURE if is_run and call.receiver == walk.receiver else Doubt.KEPT)
                ]
            for fault in inner.faults if not is_start and state.doubt < Doubt.KEPT else ():
                doubt = max(fault.state.doubt, Doubt.UNSURE if crossings[1:] else Doubt.NONE)
                walk.faults.append(fault._replace(line=call.line, state=state.doubted(doubt)))
            exits += ((crossing, one) for one in inner.outcomes)
        in_block = not self.watch.is_duty and any(one.target.is_context_manager for one in crossings)
        # A generator may never get to its end, and its caller goes on all the same.
        ways = ("yield",) if in_block else ("yield", "return")
        normal = [(one, it.state) for one, it in exits if it.how in ways]
        if any(not inner.is_alert for _, inner in normal):
            return [state.calmed(call.line)]
        is_own = is_start or call.receiver in state.names
        if not is_start and all(it.state.is_alert and (is_own or not it.state.is_kept) for _, it in exits):
            self._may_fail(walk, call, state)
        if is_own:
            # An object that makes itself known somewhere, as to an event loop, still wants its end.
            doubt = Doubt.LENT if state.is_new and any(it.is_kept for _, it in normal) else Doubt.NONE
            state = state.doubted(doubt)
            normal = [(one, it._replace(doubt=Doubt.NONE) if it.is_kept else it) for one, it in normal]
        after = [_returned(walk, one, state, inner) for one, inner in normal if inner.is_alert]
        return [state.doubted(Doubt.KEPT)] if any(one.is_kept for one in after) else after

    def _is_nested(self, call: Invoke, state: State) -> bool:
        """Whether the start needs an end of its own, as when a helper takes its caller's lock once more."""
        # A start that is tried again, in a loop, has failed before.
        if not state.origin or call.line == state.origin.line:
            return False
        return self.watch.nests or (self.watch.is_lock and not state.origin.event)

    def _may_fail(self, walk: Walk, call: Invoke, state: State) -> None:
        if self.watch.is_duty:
            failure = self.raising.failure(walk.code, call)
            # A lock that stays taken stops the program, so under one any work of the project's counts.
            if self.watch.is_lock and not failure.risk and self.raising.does_work(walk.code, call):
                failure = failure._replace(risk=Risk.POSSIBLE)
            walk.fail(state, failure)

    def _events(self, walk: Walk, call: Invoke, state: State) -> list[str]:
        """The methods of the rule that the call stands for, on this object."""
        watch = self.watch
        if not watch.on_objects:
            return self._events_of_trace(walk.code, call)
        if call.receiver in state.names:
            aliased = [one.name for one in self.targets(walk, call, state) if one.name != call.name]
            return [*watch.events(call), *aliased]
        if call.manager and call.manager.receiver in state.names:
            return [one for one in watch.events(call) if "." in one]
        if watch.functions and any(walk.hands_on(one.place, state) for one in call.arguments):
            return [watch.functions.get(name, "_") for name in self.values.outside(walk.code, call)]
        return []

    def _events_of_trace(self, code: Code, call: Invoke) -> list[str]:
        watch = self.watch
        # A call on an unknown object may be the one that is wanted.
        if call.name in watch.ends and self._is_unknown(code, call):
            return [call.name]
        named = (one for one in (*watch.events(call), *CONSTRUCTORS) if one in watch.owners)
        return [one for one in named if watch.is_event(code, call, one)]

    def _is_unknown(self, code: Code, call: Invoke) -> bool:
        if self.watch.clause.held:
            return not self.values.kinds(code, call.receiver)
        return not call.is_implicit and not self.values.targets(code, call)

    def _is_ending(self, walk: Walk, call: Invoke, state: State, targets: list[Function]) -> bool:
        """Whether it closes the object's owner, or the object itself by a library's method."""
        if (block := call.manager) and block.receiver in state.names and block.name in self.watch.starts:
            # A library that lets its opening lead a block, as in `with lock.acquire():`, closes after it.
            return call.name in EXITS and not self.values.targets(walk.code, block)
        if call.receiver not in state.names:
            is_meant = call.receiver != walk.receiver and any(
                is_within(one, call.receiver) for one in state.names
            )
        elif self.watch.owner in RESOURCES:
            is_meant = bool(targets) or (call.name in EXITS and call.name not in self.watch.methods)
        else:
            is_meant = not targets
        return is_meant and (is_closing(call.name) or call.name in self.watch.ends)

    def _outside(self, walk: Walk, call: Invoke, state: State, targets: list[Function]) -> State:
        """The state after a call that is not looked into. Its name says what it does with its arguments."""
        given = [one.place for one in call.arguments if walk.hands_on(one.place, state)]
        holding = state._replace(names=state.names | {f"{call.result}.{UNSEEN}"})
        if not given:
            if self._may_end_by_another_name(walk, call, state, targets):
                return state.doubted(Doubt.KEPT)
            return holding if call.receiver in state.names and call.name in VIEWS else state
        names = self.values.outside(walk.code, call)
        if given[0] in state.names and SAME_VALUE.intersection(names):
            return state._replace(names=state.names | {call.result})
        is_whole = all(place in state.names or f"{place}.{UNSEEN}" in state.names for place in given)
        is_taken = (
            targets or KEEPS.match(call.name) or is_closing(call.name) or len(state.names) >= MOST_NAMES
        )
        if CONSUMES.match(call.name) and is_whole and not is_taken:
            return state
        if is_taken or not is_whole or not self.watch.is_duty:
            return state.doubted(Doubt.KEPT)
        is_standard = any("." not in name or root(name) in sys.stdlib_module_names for name in names)
        doubt = Doubt.NONE if is_standard and call.name[0].islower() else Doubt.LENT
        return (holding if state.is_new and not _is_decorated(walk.code, call) else state).doubted(doubt)

    def _may_end_by_another_name(
        self, walk: Walk, call: Invoke, state: State, targets: list[Function]
    ) -> bool:
        """Whether it may end an object that we only came across, as a second loop over the items does."""
        if not state.origin or state.is_new or call.line < state.origin.line:
            return False
        ends, has_name = self.watch.ends, any(walk.is_outer(one) and ".[" not in one for one in state.names)
        return not has_name and (call.name in ends or any(ends.intersection(one.words) for one in targets))


def _is_decorated(code: Code, call: Invoke) -> bool:
    """Whether a decorator's wrapper calls the function that it wraps, whose result keeps no argument."""
    outer = code.outer
    return not call.receiver and isinstance(outer, Function) and outer.flow.positional == [call.name]


def _returned(walk: Walk, crossing: Crossing, state: State, inner: State) -> State:
    """The caller's state after the function returned in the `inner` one."""
    call, target, passed = crossing.call, crossing.target, [place for place, _ in crossing.pairs]
    lent = {name for name in state.names if any(name.startswith(f"{place}.") for place in passed)}
    names = state.names - lent | crossing.outward(inner.names)
    if target.flow.is_generator and not target.is_context_manager:
        names |= {f"{call.result}.{UNSEEN}"}
    is_stored = any(root(name) not in (call.result, walk.receiver) for name in names - state.names)
    followed = {place for place in passed if any(is_within(name, place) for name in state.names)}
    is_elsewhere = any(
        walk.hands_on(one.place, state) and one.place not in followed for one in call.arguments
    )
    # What a function drops is its own fault.
    if is_stored or is_elsewhere or len(names) > MOST_NAMES or not names:
        return state.doubted(Doubt.KEPT)
    after = state._replace(names=names, changed=call.line if state.names - names else state.changed)
    return after if inner.doubt == Doubt.UNSURE and walk.watch.is_duty else after.doubted(inner.doubt)
