"""Where a review stands: its candidates, the ledger's verdicts, and what the model makes of them."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from triage.arrays import Bools, Ints
from triage.errors import TriageError
from triage.mining.rule_list import described
from triage.review import revise
from triage.review.models import Forecast, Model, model_for
from triage.review.views import Candidate, Mode, Verdict
from triage.rules.calls import SCOPES, Scope
from triage.rules.evaluator import counts_of, is_plain
from triage.rules.rule import Rule
from triage.session.contents import Contents
from triage.session.file import SessionFile
from triage.session.ledger import Entry
from triage.session.verdicts import Verdicts

_DERIVED = ("forecast", "dismissed", "implied", "scope", "teaching")
"""The cached properties that a new entry outdates."""
_SCOPE_CODES = {scope: code for code, scope in enumerate(SCOPES)}


class ReviewState:
    """A cache of the file and nothing more: `catch_up` is the only way in which it changes."""

    def __init__(self, file: SessionFile, made: tuple[Contents, Model] | None = None) -> None:
        """`made` spares a new session from reading back what it has just written."""
        self.file = file
        self._version: object = None
        self._checksums: dict[str, int] | None = None
        self._entries: list[Entry] | None = None
        self._model: tuple[object, Model] | None = None
        if made:
            self.contents, self._checksums = made[0], file.checksums()
            self._model = made[0].about.settings, made[1]
        self.catch_up()

    def catch_up(self) -> bool:
        if self.file.closed or self.file.version() == self._version:
            return False
        with self.file.transaction(writing=False):
            version, checksums = self.file.version(), self.file.checksums()
            if checksums != self._checksums:
                self.contents, self._checksums = Contents.read(self.file), checksums
                self._entries = self._model = None
            new = self.file.entries(len(self._entries or ()))
        changed = bool(new) or self._entries is None
        if changed:
            self._fold(new)
        self._version = version
        return changed

    def read_anew(self) -> None:
        """Read the whole ledger again. After a failed write, some entries here may not be in the file."""
        self._entries = self._version = None
        with suppress(TriageError):
            self.catch_up()

    def _fold(self, new: list[Entry]) -> None:
        known, self._entries = self._entries, None
        stale = known is None
        for entry in new:
            stale = stale or not self.verdicts.follows(entry)
            if not stale:
                self.verdicts.apply(entry)
        entries = (known or []) + new
        if stale:
            self.verdicts: Verdicts = Verdicts(entries, self.contents.row, self.contents.about.settings)
        for name in _DERIVED:
            vars(self).pop(name, None)
        self._entries = entries

    @property
    def model(self) -> Model:
        settings = self.verdicts.settings
        if self._model is None or self._model[0] != settings:
            self._model = settings, model_for(self.contents, settings)
        return self._model[1]

    def learn(self) -> Forecast:
        """The first forecast is slow to make, so a change calls this before it locks the file."""
        self.catch_up()
        return self.forecast

    @cached_property
    def teaching(self) -> tuple[Ints, Bools]:
        """The rows on which one side is ahead, oldest first, and whether that side accepts."""
        leaning = self.verdicts.leaning
        return np.fromiter(leaning, np.int64, len(leaning)), np.fromiter(leaning.values(), bool, len(leaning))

    @cached_property
    def forecast(self) -> Forecast:
        return self.model.update(*self.teaching, np.flatnonzero(self.dismissed), self.scope)

    @cached_property
    def dismissed(self) -> Bools:
        """The rules on dismissed events, but for those that somebody has answered."""
        if not self.verdicts.dismissed:
            return np.zeros(len(self.contents), bool)
        return self.unanswered_on(self.verdicts.dismissed)

    def unanswered_on(self, events: set[str]) -> Bools:
        mask = self.contents.candidates.about(events)
        mask[list(self.verdicts.votes)] = False
        return mask

    @cached_property
    def scope(self) -> Ints | None:
        if self.contents.rules is None:
            return None
        scope, pinned = self.contents.rules.scope.copy(), self.verdicts.scopes
        scope[np.fromiter(pinned, np.int64)] = np.fromiter(map(_SCOPE_CODES.get, pinned.values()), np.uint8)
        return scope

    @cached_property
    def implied(self) -> Mapping[int, tuple[int, ...]]:
        """The rows that settled verdicts alone imply, each with the rows that imply it."""
        implied, unsettled = self.forecast.implied, self.verdicts.unsettled.keys()
        if not unsettled:
            return implied
        return {row: chain for row, chain in implied.items() if unsettled.isdisjoint((row, *chain))}

    def settled(self, accepted: bool) -> list[int]:
        rows, sides = self.teaching
        return [row for row in rows[sides == accepted].tolist() if row not in self.verdicts.unsettled]

    def labels(self) -> tuple[Ints, Bools]:
        """The settled and the implied verdicts, to train a prior on."""
        accepted, rejected = [*self.settled(True), *self.implied], self.settled(False)
        return np.array(accepted + rejected, np.int64), np.arange(len(accepted + rejected)) < len(accepted)

    def accepted(self) -> list[Candidate]:
        return [self.candidate(row) for row in (*self.settled(True), *sorted(self.implied))]

    def verdict(self, row: int) -> Verdict:
        verdicts = self.verdicts
        if row in verdicts.unsettled:
            return verdicts.unsettled[row]
        if row in verdicts.leaning:
            return "accept" if verdicts.leaning[row] else "reject"
        if row in self.forecast.implied:
            return "implied" if row in self.implied else "waiting"
        if self.dismissed[row]:
            return "dismissed"
        return "skip" if any(row in skips for skips in verdicts.skips.values()) else "none"

    def candidate(self, row: int, mode: Mode = "review") -> Candidate:
        if not 0 <= row < len(self.contents):
            raise TriageError(f"this review has no row {row}")
        fields = self._described(row, self.verdicts.scopes.get(row))
        if mode != "review":
            return Candidate(row=row, probability=math.nan, mode=mode, **fields)
        forecast, rules, verdict = self.forecast, self.contents.rules, self.verdict(row)
        premises = self.implied.get(row) or forecast.contradicted.get(row, ())
        return Candidate(
            row=row,
            probability=float(forecast.probability[row]),
            verdict=verdict,
            votes=self.verdicts.ballots(row),
            note=self.verdicts.note(row),
            premises=tuple(map(rules.rule, premises)) if rules is not None else (),
            flagged=verdict in ("accept", "implied") and fields["id"] in self.contents.flagged,
            **fields,
        )

    def preview(self, rule: Rule, scope: Scope | None) -> Candidate:
        row = self.contents.candidates.find(rule.id)
        if row is not None and scope in (None, self.candidate(row).scope):
            return self.candidate(row)
        revise.require_sensible(self.contents, rule, scope)
        if row is not None:
            return replace(self.candidate(row), **self._described(row, scope))
        ranked = revise.assess(self.contents, {rule: scope})
        return Candidate(row=-1, probability=float(ranked.probability[0]), **ranked.rules.fields(0))

    def _described(self, row: int, scope: Scope | None) -> dict[str, Any]:
        fields = self.contents.candidates.fields(row)
        if (log := self.contents.log) is None:
            return fields
        rule, scope = fields["rule"], scope or fields["scope"]
        as_mined = scope == fields["scope"] and is_plain(log, rule)
        return fields if as_mined else described(rule, scope, counts_of(log, rule, scope))
