"""A task whose truth is a log of legal uses: a rule is true if that log triggers it and never breaks it."""

from pathlib import Path

import numpy as np

from triage.arrays import Bools
from triage.checking.check import check
from triage.evidence.gather import with_evidence
from triage.mining.candidates import mined
from triage.mining.rule_list import RuleList
from triage.mining.tally import tally_log
from triage.rules.listed import Listed
from triage.rules.scope import OBJECT
from triage.rules.slips import SKIPPED, WAYS, caught
from triage.traces.log import Log
from triage.traces.read import read_log

LEGAL = "legal.csv.gz"


def labelled(log: Log, folder: Path) -> tuple[Log, RuleList, Bools]:
    """The rules per object that a review could ask. Legal uses are of one object, and cannot judge others."""
    tally = tally_log(log)
    rules = mined(tally, scopes=("trace", "object"))
    rules = with_evidence(rules.take(np.flatnonzero(rules.scope == OBJECT)), tally)
    every = [rules.rule(row) for row in range(len(rules))]
    rows = [
        row for row, rule in enumerate(every) if (caught(log, rule, "object") % len(WAYS) < SKIPPED).any()
    ]
    legal, _ = read_log([folder / LEGAL])
    verdicts = check([Listed(every[row], "object") for row in rows], legal).verdicts
    true = {one.rule for one in verdicts if one.status == "held"}
    labels = np.array([every[row] in true for row in rows], bool)
    return tally.sample, rules.take(np.array(rows, np.int64)), labels
