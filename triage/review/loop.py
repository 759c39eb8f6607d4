"""The review loop: the only door for the screen, the commands, the API and simulations.

Every change goes one way: it is appended to the ledger, the ledger is read, the model learns,
the next question is claimed, and all of that is committed at once.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np

from triage.arrays import Bools, Floats, Ints
from triage.errors import TriageError
from triage.export.outcome import Outcome, Point
from triage.lists.table import Decision
from triage.review import browse, explanation, groups, queue, results, revise, rounds, wording
from triage.review.filing import Filing
from triage.review.models import Forecast
from triage.review.state import ReviewState
from triage.review.views import Answer, Candidate, Mode, Progress, Question, Round, Step
from triage.rules.calls import SCOPES, Scope
from triage.rules.implication import implies
from triage.rules.rule import Rule
from triage.session import claims
from triage.session.contents import About, Contents
from triage.session.ledger import Action, Entry, stamp
from triage.session.settings import Settings
from triage.traces.log import Log

__all__ = ["Candidate", "Progress", "Question", "Review", "Round", "Step"]


class Review:
    """One reviewer's view of a session. Made by `triage.create` and `triage.open`.

    A change is on disk when its call returns. One that fails raises TriageError and changes nothing.
    """

    def __init__(self, state: ReviewState, reviewer: str, notes: Sequence[str] = ()) -> None:
        self.reviewer = reviewer
        self.notes = notes
        """For a review that was just made: what was read, and what was left out."""
        self._file = state.file
        self._asking = False
        self._state = state
        self._filing = Filing()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self, *, keep_question: bool = False) -> None:
        """Hand the open question back to the team, unless another process will answer it."""
        if self._asking:
            claims.leave(self._file, self.reviewer, keep_question)
            self._asking = False
        self._file.close()

    @property
    def path(self) -> Path | None:
        """None for a review in memory."""
        return self._file.path

    @property
    def settings(self) -> Settings:
        return self._state.verdicts.settings

    @property
    def log(self) -> Log | None:
        """The traces that the session holds, read on first use. None for a table."""
        return self._state.contents.log

    @property
    def events(self) -> Sequence[str]:
        """The event names. Empty for a table."""
        return self._state.contents.candidates.names

    @property
    def contents(self) -> Contents:
        """What the session holds beside the answers. It never changes: new traces bring new contents."""
        return self._state.contents

    @property
    def is_of_problems(self) -> bool:
        """Whether it goes through what a check found, and writes its verdicts to a file of rules."""
        return self._state.contents.is_of_problems

    @property
    def forecast(self) -> Forecast:
        """What the answers so far say about every candidate, as arrays."""
        return self._state.forecast

    def __len__(self) -> int:
        return len(self._state.contents)

    def refresh(self) -> bool:
        """Take in what other processes did, and say whether there was anything."""
        return self._state.catch_up()

    # Asking

    def next(self, mode: Mode = "review", *, without: Collection[str] = ()) -> Candidate | None:
        """The candidate to judge, the same until it is answered; None when none is left.

        It is kept from other reviewers for a while, which every call renews. `without` holds ids.
        """
        self.refresh()
        row = queue.held(self._state, self.reviewer, mode, without)
        if row is None:
            with self._changing():
                row = queue.claim(self._state, self.reviewer, mode, without)
        self._asking = True
        return None if row is None else self._state.candidate(row, mode)

    def question(self, mode: Mode = "review") -> Question | None:
        """Like `next`, but together with the other rules of the same fact, as the screen asks it."""
        candidate = self.next(mode)
        return groups.question(self._state, candidate, self.reviewer) if candidate else None

    def asked(self) -> Candidate | None:
        """What `next` last gave this reviewer, in any process, unless they have answered it."""
        claim = claims.everyone(self._file).get(self.reviewer)
        return self.candidate(claim.candidate, claim.mode) if claim else None

    def progress(self) -> Progress:
        self.refresh()
        return results.progress(self._state, self.reviewer)

    def recommendation(self) -> str:
        """Whether to stop, and why, as a sentence with its numbers."""
        return wording.recommendation(self.progress(), self._state)

    def reasons(self, candidate: Candidate) -> list[str]:
        """Why it is ranked where it is, in a few phrases."""
        return [] if candidate.blind else wording.reasons(self._state, candidate, self.reviewer)

    def position(self, candidate: Candidate) -> str:
        """Where it stands in the review, as a sentence."""
        return wording.position(self._state, candidate)

    def explain(self, first: str, then: str = "") -> list[str]:
        """Why each rule on two events, or the one rule of an id, is or is not asked. Safe to print."""
        return list(explanation.explain(self._state, first, then, self.reviewer))

    # Changing

    def answer(
        self,
        candidates: Candidate | str | Sequence[Candidate | str],
        answer: Answer,
        note: str = "",
        *,
        rejecting: Sequence[Candidate] = (),
    ) -> None:
        """Accept, reject or skip one candidate, or several as one step. It may change an earlier answer.

        A skip teaches nothing and comes back later. An acceptance can reject others in the same step.
        """
        if answer not in get_args(Answer):
            raise TriageError(f"an answer is accept, reject or skip, not {answer!r}")
        if rejecting and answer != "accept":
            raise TriageError("only an acceptance can reject others with it")
        given = [candidates] if isinstance(candidates, Candidate | str) else candidates
        if members := [self.candidate(one) if isinstance(one, str) else one for one in given]:
            self._record(answer, members, note, members[0].mode, rejecting)

    def edit(self, candidate: Candidate, rule: Rule, scope: Scope | None = None, note: str = "") -> Candidate:
        """Accept a changed rule in place of this one, which is rejected unless the new one implies it."""
        if candidate.rule is None or candidate.scope is None:
            raise TriageError("only a rule can be changed")
        new = self.add_rule(rule, scope or candidate.scope)
        stays = rule == candidate.rule or (
            new.scope == candidate.scope and implies(rule, candidate.rule, new.scope)
        )
        self.answer(
            new, "accept", note or candidate.note, rejecting=[] if stays or candidate.row < 0 else [candidate]
        )
        return self.candidate(rule.id)

    def note(self, candidate: Candidate, text: str) -> None:
        """Set this reviewer's note on it, before or after any verdict."""
        self._record("note", [candidate], text)

    def set_scope(self, candidate: Candidate, scope: Scope) -> Candidate:
        """Make a rule hold per trace, per object or with its owner, and return it with its new counts."""
        if candidate.rule is None or scope not in SCOPES:
            raise TriageError(f"only a rule has a scope, which is one of {', '.join(SCOPES)}")
        self._record("scope", [self.preview(candidate.rule, scope)])
        return self.candidate(candidate.id, candidate.mode)

    def dismissible(self, event: str) -> int:
        """How many rules `dismiss` would remove: those on the event that nobody has answered."""
        return len(browse.dismissible(self._state, event))

    def dismiss(self, event: str) -> None:
        """Stop asking about an event. This teaches nothing, and undoes as one step."""
        browse.dismissible(self._state, event)
        self._record("dismiss", text=event)

    def preview(self, rule: Rule, scope: Scope | None = None) -> Candidate:
        """Any rule with its evidence, whether it is a candidate (else its `row` is -1) or not."""
        return self._state.preview(rule, scope)

    def add_rule(self, rule: Rule, scope: Scope | None = None) -> Candidate:
        """Make a rule a candidate, ready to be answered."""
        self._record("rule", [self.preview(rule, scope)])
        return self.candidate(rule.id)

    def last(self) -> Step | None:
        """What `undo` would take back."""
        entry = self._state.verdicts.undoable(self.reviewer)
        return wording.step(self._state, entry) if entry else None

    def undo(self) -> Step | None:
        """Take back this reviewer's last step, and return it. An undone answer is asked again next."""
        with self._changing():
            step, entry = self.last(), self._state.verdicts.undoable(self.reviewer)
            if entry:
                self._record("undo", text=entry.id)
                if entry.action in get_args(Answer):
                    claims.drop(self._file, self.reviewer)
        return step

    def configure(
        self, *, target: float | None = None, votes: int | None = None, experts: Collection[str] | None = None
    ) -> None:
        """Change the target recall, the votes that a verdict needs, or who the experts are, for everyone."""
        given: dict[str, Any] = {"target": target, "votes": votes, "experts": experts}
        wanted = replace(self.settings, **{name: value for name, value in given.items() if value is not None})
        if changes := dict(vars(wanted).items() - vars(self.settings).items()):
            self._record("configure", text=json.dumps(changes, sort_keys=True))

    def replace_contents(self, old: Contents, new: Contents) -> None:
        """Keep every answer, but with the candidates and traces of `new`, which was made from `old`."""
        if new.log and new.log.object is None and {*self._state.verdicts.scopes.values()} - {"trace"}:
            raise TriageError(
                f"{self.path}: it has answers on rules per object, and these traces name no objects"
            )
        parts = new.parts()
        with self._file.transaction(writing=True):
            if About.read(self._file).history != old.about.history:
                raise TriageError(
                    f"{self.path}: another process changed its traces meanwhile; add these again"
                )
            self._file.put(parts)
            revise.cover_ledger(self._file)
            claims.drop_all(self._file)
        self.refresh()

    # Looking around

    def candidate(self, which: int | str, mode: Mode = "review", *, fresh: bool = True) -> Candidate:
        """The candidate of a row number or an id. Unless `fresh`, it does not look for new answers."""
        if fresh:
            self.refresh()
        row = self._state.contents.row(which) if isinstance(which, str) else int(which)
        return self._state.candidate(row, mode)

    def accepted(self) -> list[Candidate]:
        """This review's accepted candidates, answered or implied."""
        self.refresh()
        return self._state.accepted()

    def search(self, text: str = "", *, event: str | None = None, verdict: str | None = None) -> Ints:
        """Row numbers, likeliest first, of the candidates that hold every word of the text.

        `verdict` is one of `browse.FILTERS`.
        """
        self.refresh()
        return browse.search(self._state, text, event, verdict)

    def related(self, candidate: Candidate, limit: int = 12) -> list[tuple[str, Candidate]]:
        """The reverse, the other kinds, and rules on the same events, each with how it is related."""
        return [] if candidate.blind else browse.related(self._state, candidate, limit)

    def contradictions(self) -> list[Candidate]:
        """Rejected rules that accepted ones, their `premises`, imply."""
        return [self.candidate(row) for row in self.search(verdict="contradicted")]

    def conflicts(self) -> list[Candidate]:
        """Candidates whose `votes` differ, settled or not."""
        return [self.candidate(row) for row in self.search(verdict="disputed")]

    def labels(self) -> tuple[Ints, Bools]:
        """The rows with a settled or an implied verdict, and whether each is accepted."""
        self.refresh()
        return self._state.labels()

    def held_out(self) -> Floats:
        """For each answer of the forecast, its candidate's probability had that answer not been given."""
        return self._state.model.learner.held_out() if len(self.forecast.state.rows) else np.empty(0)

    def answers_by(self) -> dict[str, int]:
        self.refresh()
        return results.answers_by(self._state)

    def agreement(self) -> results.Agreement | None:
        """None until two reviewers have judged one candidate."""
        self.refresh()
        return results.agreement(self._state)

    def curve(self) -> list[Point]:
        """The recall curve: a point before each answer that stands, and one for now."""
        self.refresh()
        return results.curve(self._state)

    def decisions(self) -> tuple[dict[int, Decision], int]:
        """The settled verdicts by row, and how many wait for another vote. This needs no learning."""
        self.refresh()
        return results.decisions(self._state), len(self._state.verdicts.unsettled)

    def outcome(self) -> Outcome:
        """Everything that exports and the report need."""
        return results.outcome(self._state, self.progress())

    # Rechecks and audits: start one, then ask with `next(mode)`

    def start_recheck(self, method: str = "default", share: float = 0.1) -> Round:
        """Pick the answers to look at again. A recheck that is under way goes on instead."""
        if not rounds.waiting(self._state, "recheck"):
            self._record("recheck", *rounds.doubted(self._state, method, share))
        return rounds.report(self._state, "recheck")

    def plan_audit(self, size: int | None = None) -> Round:
        """What an audit would cost. By default it is the smallest that can prove the target."""
        return rounds.audit_plan(self._state, size, self.progress().seconds_per_answer)

    def start_audit(self, size: int | None = None) -> Round:
        """Draw a random sample of the unasked rest. An audit that is under way goes on instead."""
        if not rounds.waiting(self._state, "audit"):
            self._record("audit", *rounds.audit_sample(self._state, size))
        return rounds.report(self._state, "audit")

    def round(self, mode: Mode) -> Round | None:
        """The latest recheck or audit, or None if there never was one."""
        return rounds.report(self._state, mode) if mode in self._state.verdicts.rounds else None

    def _record(
        self,
        action: Action,
        about: Sequence[Candidate] = (),
        text: str = "",
        mode: Mode = "review",
        rejecting: Sequence[Candidate] = (),
    ) -> None:
        """Append one entry to the ledger, and commit it with all that follows from it."""
        state, about = self._state, [*about, *rejecting]
        with self._changing(), self._filing.following(state):
            for candidate in about if action != "rule" else ():
                state.contents.row(candidate.id)  # Raises if another process has replaced the candidates.
            subjects, rejected = {one.id: one.scope for one in about}, [one.id for one in rejecting]
            seen = results.seen(state) if action in ("accept", "reject") else None
            who = stamp(state.verdicts.latest, self.reviewer)
            self._file.append([Entry(*who, action, subjects, text, mode, seen, rejected)])
            if action == "rule" and about[0].row < 0:
                revise.cover_ledger(self._file)
            if action in get_args(Answer):
                queue.release(state, self.reviewer, about)
                if self._asking:
                    # Claimed in the same commit as the answer, since a commit costs more than learning.
                    state.catch_up()
                    queue.claim(state, self.reviewer, mode)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        self._state.learn()
        try:
            with self._file.transaction(writing=True):
                self._state.catch_up()
                yield
        except BaseException:
            self._state.read_anew()
            raise
        self._state.catch_up()
