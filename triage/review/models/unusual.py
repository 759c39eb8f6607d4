"""How probable a rule on a log of sessions is, by its kind, by the traces that break it, and by the answers.

A real rule holds far better than it would by chance, and only traces that failed break it. So the traces that
an accepted rule flags count against no other rule, and those of a rejected one against all that flag them.
"""

import numpy as np

from triage.arrays import Bools, Floats, Ints, share
from triage.mining import trial
from triage.mining.rule_list import RuleList
from triage.ranking.worth import Slips
from triage.rules.kinds import KINDS, LISTING_KINDS
from triage.rules.messages import is_error
from triage.traces.log import Log

USUAL_ODDS = 2.0
ODDS = {"next": 0.0, "previous": 0.0, "apart": 0.5, "at-most": 1.0, "starts": 1.0, "ends": 1.0}
"""The log-odds of a plain rule that never broke, where they are not the usual ones."""
BEYOND_CHANCE = 20
"""A rule is in doubt unless shuffling the log breaks it so many times as often."""
FAILURE_SHARE = 0.02
"""The share of traces that is taken to have failed, until the answers show more."""
FAILED_BY_ERROR, FAILED_BY_OTHER = 0.01, 0.005
"""Of the traces, the share that fails with messages of about one frequency, with error words and without."""
SPREAD = 1.5
"""The variance of the log-odds that rules of one sort have in common."""
MISJUDGED = 0.0015
"""A false rule that flags less than this share of the traces is easily taken for a real one."""


def prior(rules: RuleList, slips: Slips, log: Log) -> Floats:
    """Return each rule's probability before any answer. One without slips counts as holding by chance."""
    broken, errors = share(rules.triggered - rules.held, rules.triggered), forbids_an_error(rules)
    flags = np.bincount(slips.row[~trial.is_planted(slips.slip)], minlength=len(rules))
    odds, beyond_chance = (
        np.array([ODDS.get(kind, USUAL_ODDS) for kind in KINDS])[rules.kind],
        np.ones(len(rules)),
    )
    for row in np.unique(slips.row[~_is_absent(rules)[slips.row]]).tolist():
        if (rule := rules.rule(row)).kind in LISTING_KINDS:
            beyond_chance[row] = BEYOND_CHANCE
        else:
            beyond_chance[row] = (trial.broken_by_chance(log, rule) + 1) / (flags[row] + 1)
    odds += 2 * np.log(np.minimum(beyond_chance / BEYOND_CHANCE, 1))
    odds -= 1.5 * (broken > 0) + np.log1p(broken / FAILURE_SHARE)
    # The more traces have messages about as rare as this one, the fewer of those messages can mean a failure.
    for some, failed in (errors, FAILED_BY_ERROR), (_is_absent(rules) & ~errors, FAILED_BY_OTHER):
        ordered = np.sort(broken[some])
        low, high = np.append(0, ordered.cumsum())[
            np.searchsorted(ordered, [broken[some] / 3, broken[some] * 3])
        ]
        odds[some] = np.log(failed / (high - low + failed / 3))
    return _probability(odds)


def forbids_an_error(rules: RuleList) -> Bools:
    found: Bools = _is_absent(rules) & np.array([*map(is_error, rules.names)])[rules.first]
    return found


def _is_absent(rules: RuleList) -> Bools:
    found: Bools = rules.kind == KINDS.index("absent")
    return found


def some_of(slips: Slips, kept: Bools | Ints) -> Slips:
    return Slips(slips.row[kept], slips.slip[kept], slips.weight[kept])


def risk(flagged: Floats | Ints) -> Floats:
    """Return the chance that a false rule is accepted, by the share of the traces that it flags."""
    chance: Floats = (flagged > 0) / (1 + (flagged / MISJUDGED) ** 4)
    return chance


def _probability(odds: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-odds))
    return probability


class TraceLearner:
    def __init__(self, rules: RuleList, probability: Floats, slips: Slips) -> None:
        self._odds = np.log(probability / (1 - probability))
        self._broken = share(rules.triggered - rules.held, rules.triggered)
        self._flags = some_of(slips, ~trial.is_planted(slips.slip))
        self._trust = 1 - risk(np.bincount(self._flags.row, self._flags.weight, len(rules)))
        low, high = np.sort([rules.first, rules.then], axis=0).astype(np.int64)
        self._pair = low << 32 | high
        coarse = (self._broken > 0) + 2 * _is_absent(rules) + 2 * forbids_an_error(rules)
        self._sorts = coarse, coarse * len(KINDS) + rules.kind

    def learn(self, rows: Ints, accepted: Bools) -> Floats:
        row, trace, weight = self._flags
        size, failed = len(self._odds), np.zeros(trace.max(initial=0) + 1)
        explains = np.isin(row, rows[accepted])
        failed[trace[explains]] = weight[explains]
        is_open = failed[trace] == 0
        flags, unexplained = (np.bincount(row, one, size) for one in (None, is_open))
        odds = self._odds + self._by_sort(rows, accepted) + np.log1p(self._broken / FAILURE_SHARE)
        odds -= np.log1p(self._broken * share(unexplained, flags) / max(FAILURE_SHARE, failed.sum() / 3))
        # In a log that has failures, a rule's other exceptions are more probably failures too.
        odds += (flags > 0) * np.log1p(failed.sum() / FAILURE_SHARE)

        # Some traces of a rejected rule are sound. So a rule is in doubt if it flags all of them, or if it
        # flags no others, and then most of all if it is on the same two events.
        row, trace, doubt = row[is_open], trace[is_open], np.zeros(size)
        for rejected in rows[~accepted & (unexplained[rows] > 0)]:
            theirs = np.zeros(len(failed), bool)
            theirs[trace[row == rejected]] = True
            common = np.bincount(row[theirs[trace]], minlength=size)
            kinship = np.where(self._pair == self._pair[rejected], 0.9, 0.5)
            doubt = np.max(
                [doubt, 0.99 * common / theirs.sum(), kinship * share(common, unexplained)], axis=0
            )
        probability: Floats = _probability(odds) * (1 - doubt)
        return probability

    def _by_sort(self, rows: Ints, accepted: Bools) -> Floats:
        """Return how much better or worse each rule's sort does in this log, by Newton's method."""
        shifts = np.zeros((len(self._sorts), self._sorts[-1].max() + 1))
        odds, trust = self._odds[rows].copy(), np.where(accepted, self._trust[rows], 1)
        for _ in range(8):
            for shift, sort in zip(shifts, self._sorts, strict=True):
                expected = _probability(odds)
                slope = np.bincount(sort[rows], trust * (accepted - expected), len(shift)) - shift / SPREAD
                curve = np.bincount(sort[rows], trust * expected * (1 - expected), len(shift)) + 1 / SPREAD
                step = np.clip(slope / curve, -1, 1)
                shift += step
                odds += step[sort[rows]]
        self._answered = _probability(odds)
        both: Floats = shifts[0, self._sorts[0]] + shifts[1, self._sorts[1]]
        return both

    def held_out(self) -> Floats:
        """Return what its sort expects of each answered rule. One answer alone moves a sort little."""
        return self._answered
