"""Finding candidates, on whole columns at a time."""

from collections.abc import Iterable

import numpy as np

from triage.arrays import Bools, Ints
from triage.errors import TriageError
from triage.mining.rule_list import leading
from triage.review.state import ReviewState
from triage.review.views import Candidate
from triage.text import suggestion

FILTERS = (
    "none",
    "accept",
    "implied",
    "reject",
    "skip",
    "dismissed",
    "waiting",
    "disputed",
    "contradicted",
    "flagged",
    "noted",
)


def search(state: ReviewState, text: str, event: str | None, verdict: str | None) -> Ints:
    candidates = state.contents.candidates
    keep = candidates.containing(text.casefold().split())
    if verdict is not None:
        keep &= _with_verdict(state, verdict)
    if event is not None and candidates.names:
        keep &= candidates.about([event])
    return _likeliest_first(state, np.flatnonzero(keep))


def _likeliest_first(state: ReviewState, rows: Ints) -> Ints:
    # One sort of packed keys is stable, and several times faster than a stable argsort.
    rank = ((1 - state.forecast.probability[rows].astype(float)) * 2**30).astype(np.int64)
    ordered: Ints = np.sort(rank << 32 | rows) & (2**32 - 1)
    return ordered


def _with_verdict(state: ReviewState, verdict: str) -> Bools:
    verdicts, forecast = state.verdicts, state.forecast
    rows: Iterable[int]
    match verdict:
        case "none":
            rows = [*verdicts.leaning, *forecast.implied]
            return ~np.isin(np.arange(len(state.contents)), rows) & ~state.dismissed
        case "dismissed":
            return state.dismissed.copy()
        case "accept" | "reject":
            rows = state.settled(verdict == "accept")
        case "implied":
            rows = state.implied
        case "skip":
            rows = skipped(state)
        case "waiting":
            rows = verdicts.unsettled
        case "disputed":
            rows = verdicts.disputed
        case "contradicted":
            rows = forecast.contradicted
        case "flagged":
            known = map(state.contents.candidates.find, state.contents.flagged)
            rows = [row for row in known if row is not None and state.candidate(row).flagged]
        case "noted":
            rows = [row for row in verdicts.notes if verdicts.note(row)]
        case _:
            raise TriageError(f"the filters are {', '.join(FILTERS)}, not {verdict!r}")
    keep = np.zeros(len(state.contents), bool)
    keep[list(rows)] = True
    return keep


def skipped(state: ReviewState) -> set[int]:
    return {row for skips in state.verdicts.skips.values() for row in skips if state.verdict(row) == "skip"}


def dismissible(state: ReviewState, event: str) -> Ints:
    if event not in (names := state.contents.candidates.names):
        raise TriageError(f"this review has no event called {event!r}.{suggestion(event, names)}")
    return np.flatnonzero(state.unanswered_on({event}) & ~state.dismissed)


def related(state: ReviewState, candidate: Candidate, limit: int) -> list[tuple[str, Candidate]]:
    rules, rule = state.contents.rules, candidate.rule
    if rules is None or rule is None:
        return [("similar", state.candidate(row)) for row in state.model.alike(candidate.row)[:limit]]
    first, then = (rules.codes.get(name, -1) for name in leading(rule))
    near = np.flatnonzero(
        (rules.first == first) | (rules.then == then) | (rules.first == then) | (rules.then == first)
    )
    rows = _likeliest_first(state, near[near != candidate.row])
    a, b = rules.first[rows], rules.then[rows]
    relation = np.select([(a == first) & (b == then), (a == then) & (b == first)], [0, 1], 2)
    # Among the many rules on one event, those with a verdict say most.
    unknown = state.forecast.undecided[rows] | state.dismissed[rows]
    order = np.lexsort((unknown, relation))[:limit]
    names = ("other kind", "reverse", "same event")
    return [(names[relation[at]], state.candidate(int(rows[at]))) for at in order]
