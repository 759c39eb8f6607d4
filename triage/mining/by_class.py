"""The rules that the kinds propose class by class, counted by the evaluator under a budget."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from triage import progress
from triage.arrays import distinct
from triage.mining.counts import PAIR_KINDS
from triage.mining.pairs import STRICT
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally
from triage.mining.usage import usages
from triage.rules import objects
from triage.rules.calls import Scope
from triage.rules.evaluator import Counts, Evaluation, evaluate
from triage.rules.index import occurrences, per_log
from triage.rules.keys import SCOPE
from triage.rules.kinds import KIND
from triage.rules.rule import EVERYTHING, FORMS, Rule
from triage.rules.scope import scope_of
from triage.traces.log import Log

MOST_RULES = 6000
WORK = 6_000_000
"""The most calls that the evaluator goes through, to try the proposals and again to count those that pass."""
FEWEST = 3
"""Per trace, a proposal needs so many traces that keep it."""


def proposed(
    tally: Tally,
    plain: RuleList,
    kinds: Collection[str],
    scopes: Collection[Scope],
    min_confidence: float | None,
) -> RuleList:
    """What is not among the `plain` pairs already. The counts are those of the tally's sample."""
    if not ({*kinds} - {*PAIR_KINDS}):
        return RuleList.of(tally.names, [])
    small, tried = tally.glimpse, {}
    apart = small.object is None or {*kinds} != {*EVERYTHING}
    for rule, scope in _affordable(small, _proposals(small, plain, kinds, scopes), apart):
        found = evaluate(small, rule, scope)
        tried[rule, scope] = found.counts
        if "class" in kinds and SCOPE[scope].is_one_object:
            tried |= {(one, scope): evaluate(small, one, scope).counts for one in _for_one_class(rule, found)}
    passed = {key: counts for key, counts in tried.items() if _is_worth_asking(key[1], counts)}
    if small is not tally.sample:
        best = sorted(passed, key=lambda key: -passed[key].held / (passed[key].triggered + 2))
        passed = {key: evaluate(tally.sample, *key).counts for key in _affordable(tally.sample, best, apart)}
    rules = [(*key, n) for key, n in passed.items() if n.satisfied >= (min_confidence or 0) * n.support]
    return RuleList.of(tally.names, rules, tally.counts["trace"].occurrences)


def _proposals(
    log: Log, plain: RuleList, kinds: Collection[str], scopes: Collection[Scope]
) -> Iterator[tuple[Rule, Scope]]:
    seen, forms = set(), {*kinds} & {*FORMS}
    for usage in usages(log, bool({*scopes} - {"trace"})):
        progress.report("Proposing rules class by class")
        for name in (name for name in KIND if name in kinds):
            for rule in (Rule(name, *sides) for sides in KIND[name].propose(usage)):
                if rule not in seen and rule.forms <= forms and plain.row_of(rule) is None:
                    seen.add(rule)
                    if (scope := scope_of(log, rule, scopes)) in scopes:
                        yield rule, scope


def _affordable(log: Log, rules: Iterable[tuple[Rule, Scope]], apart: bool) -> Iterator[tuple[Rule, Scope]]:
    """Yield the first of the rules, for as long as MOST_RULES and WORK allow.

    With `apart`, each kind in each form has half of those for itself, so that none can crowd out another.
    """
    spent = Counter[object]()
    for rule, scope in islice(rules, 2 * MOST_RULES):
        others = any(clause.others for clause in rule.clauses)
        work = len(log) if others else sum(len(occurrences(log, name)) for name in rule.events)
        sort = (rule.kind, rule.forms) if apart else ()
        spent.update({("rules", sort): 1 + apart, ("work", sort): work * (1 + apart)})
        if spent["rules", sort] <= MOST_RULES and spent["work", sort] <= WORK:
            yield rule, scope
        elif not apart:
            return


def _is_worth_asking(scope: Scope, counts: Counts) -> bool:
    """Tests leak and misuse objects on purpose, so per object a rule that often breaks may still be real."""
    if not SCOPE[scope].by_object:
        return counts.held >= FEWEST and counts.satisfied >= STRICT * counts.support
    return counts.satisfied > 0


def _for_one_class(rule: Rule, found: Evaluation) -> Iterator[Rule]:
    """The rule for each class whose objects keep it, where others that share its calls do not."""
    if found.satisfied.all() or rule.kind in PAIR_KINDS:
        return
    unit, of_object = objects.object_of(found.log, found.triggers), _classes_of_objects(found.log)
    triggered, broken = (
        [one for one in distinct(some).tolist() if one in of_object]
        for some in (unit, unit[~found.satisfied])
    )
    members, seen = defaultdict(list), set()
    for one in triggered:
        for name in of_object[one]:
            members[name].append(one)
    breaks = Counter(name for one in broken for name in of_object[one])
    for name, own in sorted(members.items()):
        rest_breaks = len(broken) - breaks[name] > (1 - STRICT) * (len(triggered) - len(own))
        if len(own) > 1 and breaks[name] <= (1 - STRICT) * len(own) and rest_breaks and (*own,) not in seen:
            seen.add((*own,))
            yield Rule(rule.kind, *rule.sides, name.rpartition(".")[2])


@per_log
def _classes_of_objects(log: Log) -> dict[int, list[str]]:
    found = defaultdict(list)
    for name, members in objects.classes(log).items():
        for one in members.tolist():
            found[one].append(name)
    return found
