"""Finding candidates, on whole columns at a time."""

from collections.abc import Iterable

import numpy as np

from triage.arrays import Bools, Ints
from triage.errors import TriageError
from triage.mining.rule_list import RuleList
from triage.reviewing.standing import Standing
from triage.reviewing.views import Candidate
from triage.rules.rule import KINDS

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


def search(standing: Standing, text: str, event: str | None, verdict: str | None) -> Ints:
    candidates = standing.contents.candidates
    keep = np.ones(len(candidates), bool) if verdict is None else _with_verdict(standing, verdict)
    words = text.casefold().split()
    if isinstance(candidates, RuleList):
        if event is not None:
            code = standing.contents.codes.get(event, -1)
            keep &= (candidates.first == code) | (candidates.then == code)
        for word in words:
            named = np.array([word in name.casefold() for name in candidates.names], bool)
            kind = np.array([word == kind for kind in KINDS])
            keep &= named[candidates.first] | named[candidates.then] | kind[candidates.kind]
    elif words:
        for row in np.flatnonzero(keep).tolist():
            whole = standing.contents.searchable[row]
            keep[row] = all(word in whole for word in words)
    return _likeliest_first(standing, np.flatnonzero(keep))


def _likeliest_first(standing: Standing, rows: Ints) -> Ints:
    # One sort of packed keys is stable, and several times faster than a stable argsort.
    rank = ((1 - standing.belief.probability[rows].astype(float)) * 2**30).astype(np.int64)
    ordered: Ints = np.sort(rank << 32 | rows) & (2**32 - 1)
    return ordered


def _with_verdict(standing: Standing, verdict: str) -> Bools:
    verdicts, belief = standing.verdicts, standing.belief
    rows: Iterable[int]
    match verdict:
        case "none":
            return belief.undecided.copy()
        case "dismissed":
            return standing.dismissed.copy()
        case "accept" | "reject":
            rows = standing.settled(verdict == "accept")
        case "implied":
            rows = standing.implied
        case "skip":
            rows = skipped(standing)
        case "waiting":
            rows = verdicts.unsettled
        case "disputed":
            rows = verdicts.disputed
        case "contradicted":
            rows = belief.contradicted
        case "flagged":
            known = map(standing.contents.find, standing.contents.flagged)
            rows = [row for row in known if row is not None and standing.candidate(row).flagged]
        case "noted":
            rows = [row for row in verdicts.notes if verdicts.note(row)]
        case _:
            raise TriageError(f"the filters are {', '.join(FILTERS)}, not {verdict!r}")
    keep = np.zeros(len(standing.contents), bool)
    keep[list(rows)] = True
    return keep


def skipped(standing: Standing) -> set[int]:
    return {
        row for skips in standing.verdicts.skips.values() for row in skips if standing.verdict(row) == "skip"
    }


def dismissible(standing: Standing, event: str) -> Ints:
    if event not in standing.contents.codes:
        raise TriageError(f"this review has no event called {event!r}")
    return np.flatnonzero(standing.unanswered_on({event}) & ~standing.dismissed)


def related(standing: Standing, candidate: Candidate, limit: int) -> list[tuple[str, Candidate]]:
    rules, rule = standing.contents.rules, candidate.rule
    if rules is None or rule is None:
        return [
            ("similar", standing.candidate(row)) for row in standing.believer.alike(candidate.row)[:limit]
        ]
    first, then = (standing.contents.codes.get(name, -1) for name in rule[1:])
    near = np.flatnonzero(
        (rules.first == first) | (rules.then == then) | (rules.first == then) | (rules.then == first)
    )
    rows = _likeliest_first(standing, near[near != candidate.row])
    a, b = rules.first[rows], rules.then[rows]
    relation = np.select([(a == first) & (b == then), (a == then) & (b == first)], [0, 1], 2)
    # Among the many rules on one event, those with a verdict say most.
    unknown = standing.belief.undecided[rows] | standing.dismissed[rows]
    order = np.lexsort((unknown, relation))[:limit]
    names = ("other kind", "reverse", "same event")
    return [(names[relation[at]], standing.candidate(int(rows[at]))) for at in order]
