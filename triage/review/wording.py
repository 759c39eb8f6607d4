"""The sentences that the screen and the commands share."""

from triage.evidence.gather import REASONS
from triage.ranking import reasons as ranking
from triage.review.models.sessions import SessionsModel
from triage.review.state import ReviewState
from triage.review.views import Candidate, Progress, Step
from triage.rules.calls import unit
from triage.rules.keys import SCOPE
from triage.rules.kinds import KIND
from triage.rules.words import parse
from triage.session.ledger import Entry
from triage.text import counted

_DONE = {"accept": "Accepted", "reject": "Rejected", "skip": "Skipped", "note": "Noted", "scope": "Rescoped"}


def recommendation(now: Progress, state: ReviewState) -> str:
    model, low, high = state.model, now.facts_low, now.facts_high
    more = min(max(round(now.facts_remaining), low), high)
    rest = f"probably {more:,} more" if more else "probably no more" if now.facts else "probably none"
    found = counted(now.facts, model.find_noun) if model.find_noun else f"{now.facts:,}"
    facts = [f"{found} found", f"{rest} ({low:,} to {high:,})"]
    unasked = int(state.forecast.askable.sum())
    if not unasked and not now.waiting:
        facts[1] = model.nothing_left
    elif unasked and now.next_cost > unasked:
        facts.append(
            f"the next may take all {unasked:,} that are left" if unasked > 1 else "1 is left to ask"
        )
    elif unasked:
        cost = max(1, int(float(f"{round(now.next_cost):.2g}")))
        time = f" ({duration(cost * now.seconds_per_answer)})" if now.seconds_per_answer else ""
        facts.append(f"the next would take about {counted(cost, 'answer')}{time}")
    if now.enough and more and unasked:
        facts[1] += model.not_worth_asking
    if now.waiting:
        facts.append(f"{now.waiting:,} still {'needs' if now.waiting == 1 else 'need'} another vote")
    covered = "listed" if state.contents.about.listing else "mined"
    advice = "You can stop" if now.stop else "Only votes are missing" if now.enough else "Keep going"
    return f"{advice}: {'; '.join(facts)}. The estimate covers the {covered} candidates only."


def duration(seconds: float) -> str:
    if seconds < 45:
        return "under a minute"
    return (
        counted(round(seconds / 60), "minute") if seconds < 7200 else counted(round(seconds / 3600), "hour")
    )


def reasons(state: ReviewState, candidate: Candidate, reviewer: str) -> list[str]:
    contents, phrases = state.contents, []
    if candidate.rule and candidate.scope:
        units = counted(candidate.triggered, unit(candidate.scope))
        where = SCOPE[candidate.scope].preposition
        phrases.append(
            f"holds {where} {candidate.held:,} of {units}" if candidate.triggered else "never triggered"
        )
    if candidate.premises:
        phrases.append(f"follows from {counted(len(candidate.premises), 'accepted rule')}")
    if (row := contents.candidates.find(candidate.id)) is None:
        return phrases
    if alike := state.model.alike(row):
        noun = counted(len(alike), contents.candidates.noun)
        alone = all(reviewer in state.verdicts.votes[other] for other in alike)
        phrases.append(f"like {noun} that {'you' if alone else 'the team'} accepted")
    if (table := contents.table) is not None:
        phrases += table.grounds[row] if table.grounds else ()
    elif isinstance(state.model, SessionsModel):
        phrases += state.model.reasons(row)
    elif (rules := contents.rules) is not None and contents.prior.ranker == "default":
        kind = KIND[rules.rule(row).kind]
        first, then = (rules.then, rules.first) if kind.forbids else (rules.first, rules.then)
        events = {"first": first, "then": then, "required": then if kind.looks_ahead else first}
        events |= {"pivot": rules.roles[0], "guard": rules.first, "guarded": rules.guarded}
        words = {role: parse(rules.names[codes[row]]).method for role, codes in events.items()}
        words["edge"] = "ends" if kind.looks_ahead else "starts"

        def quote(column: str) -> str:
            return f" ({text})" if (text := rules.quotes.get(rules.quote_key(row, column))) else ""

        phrases += ranking.reasons(contents.prior.arrays, REASONS, rules.evidence, row, words, quote)
    return phrases


def step(state: ReviewState, entry: Entry) -> Step:
    if entry.action == "dismiss":
        rules = counted(int(state.unanswered_on({entry.text}).sum()), "rule")
        return Step("dismiss", (), f"Dismissed: {entry.text}, with {rules}")
    candidates = tuple(state.candidate(row, entry.mode) for row in state.verdicts.rows(entry))
    if state.contents.is_of_problems and not candidates[1:]:
        done = _DONE | {"accept": "To fix", "reject": "Known"}
        return Step(entry.action, candidates, f"{done[entry.action]}: {candidates[0].place}")
    several = f" {counted(len(candidates), state.contents.candidates.noun)}" if candidates[1:] else ""
    if entry.rejecting:
        several = f" {len(candidates) - len(entry.rejecting):,} and rejected {len(entry.rejecting):,}"
    return Step(entry.action, candidates, f"{_DONE[entry.action]}{several}: {candidates[0].title}")


def position(state: ReviewState, candidate: Candidate) -> str:
    """Where a candidate stands in the review."""
    premises = " and ".join(rule.brief for rule in candidate.premises)
    note = f" Note: {candidate.note}" if candidate.note else ""
    if candidate.votes:
        said = {"accept": "Accepted", "reject": "Rejected"}.get(candidate.verdict, "Needs another vote")
        return (
            f"{said} ({votes(candidate)}){f', though it follows from {premises}' if premises else ''}.{note}"
        )
    if candidate.verdict == "implied":
        return f"Implied by {premises}.{note}"
    if candidate.verdict == "dismissed":
        return f"Dismissed with one of its events.{note}"
    forecast = state.forecast
    if not forecast.undecided[candidate.row]:
        return f"Not asked, since every object is made before it is used.{note}"
    if not forecast.shown[candidate.row]:
        return f"Not asked: {candidate.probability:.0%} likely, and adds nothing to other rules.{note}"
    ahead = int((forecast.askable & (forecast.priority > forecast.priority[candidate.row])).sum())
    said = "Skipped" if candidate.verdict == "skip" else "Not answered yet"
    return (
        f"{said}: {candidate.probability:.0%} likely, with {counted(ahead, 'candidate')} ahead of it.{note}"
    )


def votes(candidate: Candidate) -> str:
    return ", ".join(f"{who}: {'yes' if yes else 'no'}" for who, yes in sorted(candidate.votes.items()))
