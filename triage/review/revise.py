"""Evidence for rules that mining did not offer, from the traces that the session holds."""

from collections.abc import Mapping

import numpy as np

from triage.errors import TriageError
from triage.mining.candidates import listed
from triage.mining.tally import tally_log
from triage.review.model import prior_probability
from triage.rules.rule import KINDS, SCOPES, Rule, Scope
from triage.rules.violations import triggers, units
from triage.session.contents import Contents, parse_id
from triage.session.file import SessionFile
from triage.session.ranked import Ranked


def require_sensible(contents: Contents, rule: Rule, scope: Scope | None) -> None:
    if contents.log is None:
        raise TriageError("this review is of a list, and has no traces to hold a rule against")
    if rule.kind not in KINDS or scope not in (None, *SCOPES):
        raise TriageError(f"a rule's kind is one of {', '.join(KINDS)}, and its scope {' or '.join(SCOPES)}")
    if not (rule.first.strip() and rule.then.strip()):
        raise TriageError("a rule needs the names of two events")
    if rule.first == rule.then and rule.kind != "never":
        raise TriageError(f"no trace can keep a {rule.kind} of an event with itself; choose two events")
    if scope == "object" and contents.log.object is None:
        raise TriageError("these traces name no objects, so a rule can only hold per trace")


def assess(contents: Contents, wanted: Mapping[Rule, Scope | None]) -> Ranked:
    assert contents.rules is not None and contents.log is not None
    rules, names = contents.rules, contents.names
    # Some evidence compares a rule with others on its events, so those are counted too.
    codes = [contents.codes.get(name, -1) for rule in wanted for name in rule[1:]]
    near = np.isin(rules.first, codes) | np.isin(rules.then, codes)
    pairs = {(names[a], names[b]) for a, b in zip(rules.first[near], rules.then[near], strict=True)}
    tally = tally_log(contents.log, pairs=pairs | {(rule.first, rule.then) for rule in wanted})
    found = listed(tally, list(wanted), list(wanted.values()))
    return Ranked(found, prior_probability(contents.prior, found, tally.sample))


def recount(contents: Contents, rule: Rule, scope: Scope) -> tuple[int, int, int, int]:
    """A rule's four counts, as in RuleList, in any scope."""
    assert contents.log is not None
    positions, satisfied = triggers(contents.log, rule, scope)
    unit = units(contents.log, positions, scope)
    triggered, broken = len(np.unique(unit)), len(np.unique(unit[~satisfied]))
    return len(positions), int(satisfied.sum()), triggered, triggered - broken


def cover_ledger(file: SessionFile) -> None:
    """Make a candidate of every rule that the ledger names, so that no answer is ever without its rule."""
    mined = Contents.read(file, mined_only=True)
    if mined.rules is not None:
        named = {id: scope for entry in sorted(file.entries()) for id, scope in entry.subjects.items()}
        missing = {
            rule: named[id] for id in sorted(named) if mined.find(id) is None and (rule := parse_id(id))
        }
        file.put({"added": assess(mined, missing).to_bytes() if missing else b""})
