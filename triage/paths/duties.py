"""Reports on what one function leaves owed: by an early return, a handler, an error, or on every path."""

from collections import defaultdict
from collections.abc import Iterator

from triage.paths.flow import RESULT, root
from triage.paths.naming import is_closing, is_opening
from triage.paths.project import Function
from triage.paths.raising import Risk
from triage.paths.recorded import CONSTRUCTORS
from triage.paths.report import Report
from triage.paths.states import Doubt, Exit, Origin
from triage.paths.walk import Walk


def unmet(walk: Walk) -> Iterator[Report]:
    """Report each way out on which an opening call of the function is left without its end."""
    by_origin: dict[Origin, list[Exit]] = defaultdict(list)
    for one in walk.exits:
        if one.state.origin and one.how != "yield":
            by_origin[one.state.origin].append(one)
    for origin, exits in by_origin.items():
        ended, site = {one.state.doubt for one in exits if one.is_ended}, walk.code.site(origin.line)
        for one in exits:
            holders = {root(place) for place in one.state.names if walk.is_outer(place)}
            holders -= {RESULT} if one.how == "raise" else set()
            is_its_job = _must_end_new if origin.is_new else _must_end_another
            if _is_let_go(walk, one):
                continue
            if _is_owed(one, ended) and RESULT not in holders and is_its_job(walk, one, holders, bool(ended)):
                is_sure = _is_sure(walk, origin, one, ended, bool(holders))
                yield walk.watch.report(origin.event, site, origin.site, *one.way, is_sure)


def _is_owed(leaving: Exit, ended: set[Doubt]) -> bool:
    """`ended` has the doubts of the paths that meet the duty. What is ended there was only lent, not kept."""
    state = leaving.state
    if leaving.how == "raise":
        return state.is_alert and bool(leaving.risk) and (not state.is_kept or Doubt.KEPT in ended)
    return state.is_alert and not state.is_kept


def _is_let_go(walk: Walk, leaving: Exit) -> bool:
    """Whether a thread or a process, say, was never given a name, or only an unlikely error strands it."""
    state = leaving.state
    return walk.watch.resource.lasts and (
        state.is_unnamed or (bool(state.failure) and leaving.risk < Risk.PLAUSIBLE)
    )


def _must_end_new(walk: Walk, leaving: Exit, holders: set[str], is_ended: bool) -> bool:
    """What the function made is its own, unless `self` or a parameter keeps it and outlives the error."""
    is_half_made = walk.code.name in CONSTRUCTORS and holders == {walk.receiver}
    if leaving.how == "raise":
        return is_half_made or is_ended or not (holders or walk.watch.resource.lasts)
    return not holders


def _must_end_another(walk: Walk, leaving: Exit, holders: set[str], is_ended: bool) -> bool:
    """What it started on another's object, it must end if it does so elsewhere, or if no caller can."""
    code, origin = walk.code, leaving.state.origin
    opens = is_opening(code.name)
    if is_ended:
        return not opens or bool(leaving.state.failure)
    if leaving.how == "raise":
        is_own_call = code.name not in CONSTRUCTORS and not (origin and origin.is_indirect)
        return opens and is_own_call and not walk.watch.resource.lasts
    if not holders or (isinstance(code, Function) and code.is_context_manager):
        return True
    return not opens and walk.receiver not in holders and walk.watch.values.is_entry(code)


def _is_sure(walk: Walk, origin: Origin, leaving: Exit, ended: set[Doubt], is_held: bool) -> bool:
    state, watch, code = leaving.state, walk.watch, walk.code
    if state.doubt and not (state.doubt == Doubt.LENT and Doubt.LENT in ended):
        return False
    if not state.failure:
        return origin.is_new and (bool(ended) or not watch.resource.lasts)
    # After an error, a rule may well want no `save` or `flush`.
    if leaving.risk < Risk.PLAUSIBLE or watch.resource.lasts or not any(map(is_closing, watch.ends)):
        return False
    if not origin.is_new:
        return bool(ended) and watch.on_objects and not origin.is_indirect
    owner = code.owner if isinstance(code, Function) and code.name in CONSTRUCTORS else None
    return not is_held or bool(owner and not watch.values.method(owner, "__del__"))
