"""Reports on what code has taken over: a part in `self`, an argument or a cached object that it drops.

A *part* is an attribute without its `self`, such as `.pool.lock`.
"""

from collections.abc import Iterator

from triage.paths.flow import RESULT, Flow, root
from triage.paths.project import Class, Code, Function
from triage.paths.raising import Risk
from triage.paths.recorded import CONSTRUCTORS
from triage.paths.report import Report
from triage.paths.search import Search
from triage.paths.states import Doubt, Origin
from triage.paths.walk import Walk
from triage.paths.watch import Match, Watch
from triage.rules.words import parse


def of_owners(search: Search) -> Iterator[Report]:
    known_parts = _ended_parts(search.watch)
    for function, left in search.left.items():
        for origin, names, on_error in left:
            parts = sorted(filter(None, (_part(function, name) for name in names)))
            if function.owner and parts and not on_error and not origin.is_indirect:
                yield from _forgotten(search, function, function.owner, parts, origin)
                for part in parts if origin.is_new else ():
                    known_parts[function.owner, part] = Match.GUESS if origin.is_guess else Match.YES
    for (owner, part), match in known_parts.items():
        for method in search.values.family(owner) if match else ():
            if part.rpartition(".")[2] in method.words and method.name not in CONSTRUCTORS:
                yield from _dropped(search, method, method.receiver + part, match)


def evicted(search: Search) -> Iterator[Report]:
    """Report a function that takes an object out of a lasting table, such as a cache, and only drops it."""
    watch = search.watch
    for code in search.values.project.mentioning(["del", "pop"]):
        for item in _removed_items(code.flow):
            if _holds_one(watch, code, item) and (walk := search.follower.summary(code, [item])):
                for one in walk.exits:
                    is_lost = one.state.is_alert and not any(map(walk.is_outer, one.state.names))
                    if is_lost and one.how == "return" and not one.state.is_kept:
                        said = f"since it is only taken out of `{item.rpartition('.')[0]}`"
                        site = code.site(_removed_items(code.flow)[item])
                        yield watch.report(watch.clause.at[0].name, site, None, "returns", said, False)


def taken_over(search: Search) -> Iterator[Report]:
    """Report a function that uses and then ends its argument, but returns in between."""
    watch = search.watch
    for code in search.values.project.mentioning(watch.ends):
        calls = code.called_on_arguments if isinstance(code, Function) else ()
        for place in sorted({place for place, method in calls if method in watch.ends}):
            if watch.is_a(code, place, watch.owner) and (walk := search.follower.summary(code, [place])):
                yield from _skipped(walk, place, "return")


def _removed_items(flow: Flow) -> dict[str, int]:
    found = flow.deleted | {call.item: call.line for call in flow.calls if call.name == "pop"}
    return {
        item: line for item, line in found.items() if item.endswith("]") and not flow.is_local(root(item))
    }


def _holds_one(watch: Watch, code: Code, item: str) -> bool:
    """Whether the item is of the rule's class, by what it is read into or by what its table is given."""
    table, flow = item.rpartition(".")[0], code.flow
    reads = {item, *(call.result for call in flow.calls if call.item == item)}
    places = [(code, place) for place, given in flow.sources.items() if reads.intersection(given)]
    for user in watch.values.project.mentioning([table.rpartition(".")[2]]):
        if user.outer is code.outer and (user is code or "." in table or table not in flow.parameters):
            places += [(user, place) for place in user.flow.sources if place.rpartition(".[")[0] == table]
    return any(watch.is_a(user, place, watch.owner) == Match.YES for user, place in places)


def _part(function: Function, place: str) -> str:
    is_of_self = root(place) == function.receiver and "classmethod" not in function.decorators
    return place.removeprefix(function.receiver) if is_of_self and ".[" not in place else ""


def _ended_parts(watch: Watch) -> dict[tuple[Class, str], Match]:
    """The parts on which a method makes the call that is owed, and whether each is of the rule's class."""
    found = {}
    for code in watch.values.project.mentioning(watch.ends) if not watch.listed.pack else ():
        if isinstance(code, Function) and code.owner:
            for call in code.flow.calls:
                if call.name in watch.ends and (part := _part(code, call.receiver)):
                    found[code.owner, part] = watch.is_a(code, call.receiver, watch.owner)
    return found


def _forgotten(
    search: Search, opener: Function, owner: Class, parts: list[str], origin: Origin
) -> Iterator[Report]:
    """Report a part that the owner's closing methods leave owed or, if it has none, every method."""
    watch, values, words = search.watch, search.values, {part.rpartition(".")[2] for part in parts}
    getters = [
        f".{one.name}"
        for one in values.family(owner)
        if one.is_property and any(one.receiver + part in one.flow.sources[RESULT] for part in parts)
    ]

    def may_end(method: Function) -> bool:
        walk = search.follower.summary(method, [method.receiver + part for part in (*parts, *getters)])
        if not walk or all(one.how != "return" for one in walk.exits):
            return True
        # Who is handed an object may come to own it, but knows nothing of a duty that begins later.
        return any(not one.state.is_alert or (one.state.is_kept and origin.is_new) for one in walk.exits)

    kinds = (owner, *values.subclasses(owner)) if origin.is_new else ()
    closers = [one for kind in kinds for one in values.closers(kind)]
    if opener in closers or any(map(may_end, closers)):
        return
    others = (one for one in values.family(owner) if one is not opener and words.intersection(one.words))
    is_ended = any(map(may_end, others))
    closers = [one for one in closers if one in values.closers(owner)]
    if closers or not is_ended:
        who = (
            f"`{closers[0].site(0).function}` does not do" if closers else f"no method of `{owner.name}` does"
        )
        said = f"since {who} that for `{opener.receiver}{parts[0]}`"
        is_sure = bool(closers) and not (is_ended or origin.is_guess or watch.resource.lasts)
        yield watch.report(origin.event, opener.site(origin.line), origin.site, "returns", said, is_sure)


def _dropped(search: Search, method: Function, place: str, match: Match) -> Iterator[Report]:
    """Report a method that lets go of a part, or that ends it on some paths and skips that on others."""
    watch, flow, event = search.watch, method.flow, search.watch.clause.at[0].name
    if not (walk := search.follower.summary(method, [place])):
        return
    endings = sorted(one.state.changed for one in walk.exits if one.is_ended)
    uses = [call.line for call in flow.calls if call.receiver == place]
    for one in (one for one in walk.exits if one.state.is_alert and one.state.doubt <= Doubt.LENT):
        is_lost = not any(map(walk.is_outer, one.state.names))
        # A method that makes the part uses the new one, which says nothing about an old one.
        is_used = method not in search.left and any(line < one.state.changed for line in uses)
        is_live = flow.tests[place] or is_used
        if one.how == "raise" and one.risk and endings and (is_lost or parse(method.name).role == "closes"):
            is_sure = (
                is_lost and match == Match.YES and one.risk == Risk.PLAUSIBLE and not watch.resource.lasts
            )
            yield watch.report(event, method.site(endings[0]), None, *one.way, is_sure)
        elif one.how == "return" and is_lost and place in flow.sources and is_live:
            said = f"since `{place}` is overwritten here"
            yield watch.report(event, method.site(one.state.changed), None, "returns", said, False)
    # After an error, whoever closes the owner may still end the part.
    has_closer = method.owner and search.values.closers(method.owner)
    yield from _skipped(walk, place, "return", *["raise"] * (not has_closer))


def _skipped(walk: Walk, place: str, *ways: str) -> Iterator[Report]:
    """Report these ways out that lie between the first call on the place and its end."""
    watch, ending = walk.watch, max((one.state.changed for one in walk.exits if one.is_ended), default=0)
    use = min((call.line for call in walk.flow.calls if call.receiver == place), default=ending)
    for one in walk.exits:
        is_open = one.state.is_alert and one.state.doubt <= Doubt.LENT and place in one.state.names
        if is_open and one.how in ways and use < one.line < ending and (one.how == "return" or one.risk):
            yield watch.report(watch.clause.at[0].name, walk.code.site(ending), None, *one.way, False)
