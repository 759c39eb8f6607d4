"""Evidence for rules that mining did not offer, from the traces that the session holds."""

from collections.abc import Mapping

import numpy as np

from triage.errors import TriageError
from triage.evidence.gather import with_evidence
from triage.mining.candidates import listed, pairs_of
from triage.mining.tally import tally_log
from triage.review.prepare import of_sessions, prior_probability, slips_of
from triage.rules import objects
from triage.rules.calls import SCOPES, Scope
from triage.rules.kinds import KIND
from triage.rules.listed import Listed
from triage.rules.matching import is_known
from triage.rules.rule import Rule
from triage.rules.scope import unrecorded
from triage.session.contents import Contents
from triage.session.file import SessionFile
from triage.session.ranked import Ranked
from triage.text import suggestion


def require_sensible(contents: Contents, rule: Rule, scope: Scope | None) -> None:
    if (log := contents.log) is None:
        raise TriageError("this review is of a list, and has no traces to hold a rule against")
    if scope not in (None, *SCOPES):
        raise TriageError(f"a rule's scope is one of {', '.join(SCOPES)}")
    if cause := unrecorded(log, rule, scope or "trace"):
        raise TriageError(f"the rule cannot be judged, as {cause}")
    if contents.candidates.find(rule.id) is not None:
        return
    # A misspelt rule is never triggered, and would keep the gate green for ever.
    for name in rule.events:
        if not is_known(log, name):
            raise TriageError(f"the traces have no event called {name!r}.{suggestion(name, log.names)}")
    if rule.of_class and not any(objects.same_class(rule.of_class, name) for name in objects.classes(log)):
        known = list(objects.classes(log))
        raise TriageError(
            f"the traces have no object of a class {rule.of_class!r}.{suggestion(rule.of_class, known)}"
        )
    if {*rule.firsts} & {*rule.thens} and not KIND[rule.kind].forbids:
        raise TriageError(f"no trace can keep a {rule.kind} of an event with itself; choose two events")


def assess(contents: Contents, wanted: Mapping[Rule, Scope | None]) -> Ranked:
    assert contents.rules is not None and contents.log is not None
    rules, listing = contents.rules, [Listed(rule, scope) for rule, scope in wanted.items()]
    # Some evidence compares a rule with others on its events, so those are counted too.
    near = np.flatnonzero(rules.about({name for rule in wanted for name in rule.events}))
    pairs = {
        (rules.names[a], rules.names[b]) for a, b in zip(rules.first[near], rules.then[near], strict=True)
    }
    tally = tally_log(contents.log, pairs=pairs | pairs_of(listing))
    found = with_evidence(listed(tally, listing, contents.about.settings.scopes), tally)
    if contents.about.of_sessions:
        return of_sessions(found, contents.log, np.arange(len(found)))
    slips = contents.slips and slips_of(found, np.arange(len(found)), contents.log)
    return Ranked(found, prior_probability(contents.prior, found, tally.sample), slips)


def cover_ledger(file: SessionFile) -> None:
    """Make a candidate of every rule that the ledger names, so that no answer is ever without its rule."""
    mined = Contents.read(file, mined_only=True)
    if mined.rules is not None:
        named = {id: scope for entry in sorted(file.entries()) for id, scope in entry.subjects.items()}
        missing = {
            rule: named[id]
            for id in sorted(named)
            if mined.rules.find(id) is None and (rule := Rule.from_id(id))
        }
        file.put({"added": assess(mined, missing).to_bytes() if missing else b""})
