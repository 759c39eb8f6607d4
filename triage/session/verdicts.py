"""What the ledger amounts to: a fold over its entries, in order, with no other input."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Literal, NamedTuple

from triage.rules.calls import Scope
from triage.session.ledger import Entry
from triage.session.settings import Settings

UNDOABLE = ("accept", "reject", "skip", "note", "scope", "dismiss")
IMPORTED, PROGRAM = "imported", "program"
"""The reviewers that are no people. In a tie they give way, so that one person can correct them."""


class Skip(NamedTuple):
    times: int
    time: int
    answers: int
    """How many verdicts the reviewer had given by then."""


class Verdicts:
    """Candidates are row numbers here, which `locate` finds for an id."""

    def __init__(self, entries: Iterable[Entry], locate: Callable[[str], int], settings: Settings) -> None:
        self._locate = locate
        self.latest = 0
        self.votes: dict[int, dict[str, Entry]] = {}
        self.leaning: dict[int, bool] = {}
        """By row, in the order of first answers, whether more votes accept than reject. It is learnt from."""
        self.unsettled: dict[int, Literal["waiting", "conflict"]] = {}
        self.disputed: set[int] = set()
        self.answers: dict[str, Entry] = {}
        """By id, oldest first, the accepts and rejects that later answers have not wholly replaced."""
        self.skips: defaultdict[str, dict[int, Skip]] = defaultdict(dict)
        self.notes: defaultdict[int, dict[str, str]] = defaultdict(dict)
        self.scopes: dict[int, Scope] = {}
        self.dismissed: set[str] = set()
        self.rounds: dict[str, Entry] = {}
        self.looked_again: set[int] = set()
        """The rows that the latest recheck has dealt with."""
        self.steps: defaultdict[str, list[Entry]] = defaultdict(list)
        self.times: defaultdict[str, list[int]] = defaultdict(list)
        """When each reviewer gave a verdict."""
        self.taken_back: dict[str, Entry] = {}
        """By reviewer, the entry that they undid, until they answer again."""
        self._standing_votes: Counter[str] = Counter()

        ordered = sorted(entries, key=attrgetter("time", "reviewer", "id"))
        self._by_id = {entry.id: entry for entry in ordered}
        undone = {entry.text for entry in ordered if entry.action == "undo"}
        for entry in ordered:
            if entry.action == "configure":
                settings = replace(settings, **json.loads(entry.text))
        self.settings = settings
        for entry in ordered:
            if entry.id not in undone:
                self.apply(entry)

    def follows(self, entry: Entry) -> bool:
        """Whether `apply` will do for a new entry. If not, the whole ledger must be read again."""
        return entry.time > self.latest and entry.action not in ("undo", "configure")

    def apply(self, entry: Entry) -> None:
        self.latest = entry.time
        if entry.action in UNDOABLE:
            self.steps[entry.reviewer].append(entry)
        match entry.action:
            case "accept" | "reject" | "skip":
                self._answer(entry)
            case "note":
                for row in self.rows(entry):
                    self.notes[row][entry.reviewer] = entry.text
            case "scope" | "rule":
                self._pin_scopes(entry)
            case "dismiss":
                self.dismissed.add(entry.text)
            case "undo" if entry.text in self._by_id:
                self.taken_back[entry.reviewer] = self._by_id[entry.text]
            case "recheck":
                self.rounds[entry.action], self.looked_again = entry, set()
            case "audit":
                self.rounds[entry.action] = entry

    def rows(self, entry: Entry) -> list[int]:
        return [self._locate(subject) for subject in entry.subjects]

    def ever_answered(self) -> set[str]:
        """Return the ids that somebody has accepted or rejected, even if that was undone."""
        answers = (entry for entry in self._by_id.values() if entry.action in ("accept", "reject"))
        return {subject for entry in answers for subject in entry.subjects}

    def undoable(self, reviewer: str) -> Entry | None:
        return self.steps[reviewer][-1] if self.steps[reviewer] else None

    def ballots(self, row: int) -> dict[str, bool]:
        return {who: entry.action == "accept" for who, entry in self.votes.get(row, {}).items()}

    def note(self, row: int) -> str:
        written = self.notes.get(row, {})
        # Whoever writes a note starts from the imported one, and so replaces it.
        notes = {
            who: text for who, text in written.items() if text and (who != IMPORTED or len(written) == 1)
        }
        return "; ".join(text if len(notes) == 1 else f"{who}: {text}" for who, text in sorted(notes.items()))

    def _answer(self, entry: Entry) -> None:
        who, skip = entry.reviewer, entry.action == "skip"
        self.taken_back.pop(who, None)
        if not skip:
            self.times[who].append(entry.time)
            self._pin_scopes(entry)
        rejection = replace(entry, action="reject") if entry.rejecting else entry
        rejected = {*entry.rejecting}
        for id, row in zip(entry.subjects, self.rows(entry), strict=True):
            vote = rejection if id in rejected else entry
            if entry.text and vote is entry:
                self.notes[row][who] = entry.text
            if entry.mode == "recheck":
                self.looked_again.add(row)
                if skip:
                    continue
            earlier = self.skips[who].pop(row, None)
            if skip:
                self.skips[who][row] = Skip(
                    earlier.times + 1 if earlier else 1, entry.time, len(self.times[who])
                )
            self._vote(row, who, None if skip else vote)

    def _vote(self, row: int, who: str, entry: Entry | None) -> None:
        votes = self.votes.setdefault(row, {})
        if earlier := votes.pop(who, None):
            self._standing_votes[earlier.id] -= 1
            if not self._standing_votes[earlier.id]:
                del self.answers[earlier.id]
        if entry:
            votes[who] = entry
            self.answers.setdefault(entry.id, entry)
            self._standing_votes[entry.id] += 1
        ballots = self.ballots(row)
        side, settled = count(ballots, self.settings)
        self.unsettled.pop(row, None)
        self.disputed.discard(row)
        if side is None:
            self.leaning.pop(row, None)
        else:
            self.leaning[row] = side
        if not votes:
            del self.votes[row]
        elif not settled:
            self.unsettled[row] = "conflict" if side is None else "waiting"
        if len(set(ballots.values())) > 1:
            self.disputed.add(row)

    def _pin_scopes(self, entry: Entry) -> None:
        """A verdict keeps the scope that it was given in, whatever later traces suggest."""
        self.scopes |= {self._locate(subject): scope for subject, scope in entry.subjects.items() if scope}


def count(ballots: Mapping[str, bool], settings: Settings) -> tuple[bool | None, bool]:
    """The side that is ahead, None in a tie, and whether that settles it."""

    def lead(voters: Iterable[str]) -> int:
        return sum(2 * ballots[who] - 1 for who in voters)

    if ahead := lead(ballots.keys() & settings.experts):
        return ahead > 0, True
    if ahead := lead(ballots) or lead(ballots.keys() - {IMPORTED, PROGRAM}):
        return ahead > 0, len(ballots) >= settings.votes
    return None, False
