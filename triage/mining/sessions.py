"""Rules for a log of sessions or cases: on single events, on company and neighbours, and on time."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import reduce
from itertools import permutations
from operator import or_

import numpy as np

from triage import progress
from triage.arrays import Ints
from triage.mining import pairs, trial
from triage.mining.counts import PAIR_KINDS
from triage.mining.rule_list import RuleList
from triage.mining.tally import Tally
from triage.rules import durations
from triage.rules.calls import SCOPES, Scope
from triage.rules.evaluator import Counts, evaluate
from triage.rules.index import count_traces_with, occurrences, traces
from triage.rules.kinds import LISTING_KINDS, ORDER_KINDS
from triage.rules.messages import is_error, sealed, words_of
from triage.rules.outlines import times_in_traces, trace_counts
from triage.rules.rule import Rule
from triage.traces.log import FEWEST_SESSIONS, NONE, Log

HOLDS = 0.8
"""The share of its traces in which a rule must hold, unless it only forbids an event."""
USUAL_EVENTS = 60
"""Only the commonest events are counted and paired."""
MOST_PAIRS, WORK = 1500, 30_000_000
"""The most rules of order that are tried, and the most events that they may name."""
PUBLIC = 5
"""The words of a message that so many traces have are taken to be the program's own."""
MOST_ABSENT = 2000
"""The most events that are proposed as forbidden: errors first, and then the rarest."""
SHARP = 10
"""A limit is clear if this many times as many traces stand at it as beyond it."""


def is_of_sessions(log: Log) -> bool:
    """Whether the log has many traces of plain events, and not a program's calls."""
    return log.object is None and log.site is None and log.depth is None and log.traces >= FEWEST_SESSIONS


def offered(tally: Tally, others: RuleList, kinds: Collection[str], min_confidence: float | None) -> RuleList:
    """Count the proposals of these kinds and forms that are not among the `others`."""
    counted: list[tuple[Rule, Scope, Counts]] = []
    for rule in _proposed(tally):
        forms = rule.forms & {"within"}
        is_plain_pair = rule.kind in PAIR_KINDS and not forms
        if {rule.kind, *forms} <= {*kinds} and not is_plain_pair and others.row_of(rule) is None:
            counts = trace_counts(tally.sample, rule)
            if counts.satisfied >= (min_confidence or 0) * counts.support:
                counted.append((rule, "trace", counts))
    return RuleList.of(tally.names, counted)


def _proposed(tally: Tally) -> list[Rule]:
    """Return the rules that would catch something which no simpler rule, as safe as they are, catches."""
    log = tally.sample
    real = trial.trial(log).real
    spread = np.array([count_traces_with(real, name) for name in log.names])
    usual = [code for code in np.argsort(-spread, kind="stable")[:USUAL_EVENTS] if spread[code] >= SHARP]
    times = {log.names[code]: times_in_traces(real, log.names[code]) for code in usual}
    plain = pairs.offered(tally, ("response", "precedence"), SCOPES, None)
    ordered = [plain.rule(row) for row in _best_held(plain, np.arange(len(plain)), log)]
    seen = [log.names[code] for code in np.flatnonzero(tally.counts["trace"].occurrences).tolist()]
    lists = [Rule("known", seen), Rule("known-errors", [name for name in seen if is_error(name)])]
    seldom = np.flatnonzero((spread > 0) & (2 * spread < real.traces)).tolist()
    seldom.sort(key=lambda code: (not is_error(log.names[code]), spread[code]))
    rare = [Rule("absent", log.names[code]) for code in sorted(seldom[:MOST_ABSENT])]
    richer = [*_on_several(real, times), *_timed(real, ordered)]
    kept = _needed(log, [*lists, *_on_one_event(times), *ordered, *richer])
    kept += [rule.changed(kind="exactly") for rule in kept if _has_other_half(rule, kept, "at-least")]
    kept += [rule.changed(kind="together") for rule in kept if _has_other_half(rule, kept, "with")]
    return [*dict.fromkeys([*lists, *rare, *kept])]


def with_rare_words_sealed(rules: RuleList, log: Log) -> RuleList:
    """Keep the words of rare messages, which may be names or secrets, out of the lists of known events."""
    common = (name for name in log.names if count_traces_with(log, name) >= PUBLIC)
    public = words_of(common)
    lists = {
        row: rule.changed(first=[sealed(call.name, public) for call in rule.firsts])
        for row, rule in rules.rich.items()
        if rule.kind in LISTING_KINDS
    }
    return replace(rules, rich={**rules.rich, **lists})


def worth_weighing(rules: RuleList, log: Log) -> Ints:
    """Return the rows of the rules that may be asked: those of this module, and the best of the others."""
    own = rules.kind >= len(ORDER_KINDS)
    own[[row for row, rule in rules.rich.items() if rule.within]] = True
    own[_best_held(rules, np.flatnonzero(~own), log)] = True
    return np.flatnonzero(own)


def _best_held(rules: RuleList, among: Ints, log: Log) -> list[int]:
    """Return the rows of the rules that hold best, as many as can be tried."""
    kept = among[(rules.held >= np.maximum(HOLDS * rules.triggered, SHARP))[among]]
    order = np.argsort(-(rules.held / (rules.triggered + SHARP))[kept], kind="stable")
    rows, real = kept[order][:MOST_PAIRS].tolist(), trial.trial(log).real
    work = np.cumsum([sum(len(occurrences(real, name)) for name in rules.rule(row).events) for row in rows])
    return [row for row, done in zip(rows, work, strict=True) if done <= WORK]


def _on_one_event(times: dict[str, Ints]) -> Iterator[Rule]:
    for name, own in times.items():
        at = np.bincount(own)
        below, above = at.cumsum() - at, len(own) - at.cumsum()
        for kind, beyond in ("at-least", below), ("at-most", above):
            clear = (at >= SHARP * np.maximum(beyond, 1)) & (beyond <= (1 - HOLDS) * len(own))
            clear[1] |= kind == "at-least" and at[0] <= (1 - HOLDS) * len(own)
            yield from (Rule(kind, name, times=n) for n in np.flatnonzero(clear).tolist() if n)


def _on_several(log: Log, times: dict[str, Ints]) -> Iterator[Rule]:
    """Yield the rules that nearly always hold, the simpler kinds first."""
    for kind, edge in ("starts", log.starts[:-1]), ("ends", log.starts[1:] - 1):
        seen = np.bincount(log.event[edge])
        if len(common := np.flatnonzero(seen >= log.traces / 100).tolist()) <= 4:
            yield Rule(kind, [log.names[code] for code in common] or log.names[0])
    has = {name: own > 0 for name, own in times.items()}
    size = {name: int(own.sum()) for name, own in has.items()}
    both = {(one, other): np.count_nonzero(has[one] & has[other]) for one, other in permutations(times, 2)}
    for (one, other), together in both.items():
        by_chance = size[one] * size[other] / log.traces
        if one < other and together * SHARP < by_chance >= SHARP:
            yield Rule("apart", one, other)
            if size[one] + size[other] - together >= HOLDS * log.traces:
                yield Rule("choice", [one, other])
        if together >= HOLDS * size[one] and (size[one] - together) * SHARP < size[one] - by_chance:
            yield Rule("with", one, other)
    for (one, other), together in both.items():
        repeats = together >= HOLDS * size[one] and times[one].max() > 1
        if repeats and (has[one] & (times[one] == times[other])).sum() >= HOLDS * size[one]:
            yield Rule("balance", one, other)
    follows = np.diff(traces(log)) == 0
    steps, counts = np.unique(
        (log.event[:-1].astype(np.int64) << 32 | log.event[1:])[follows], return_counts=True
    )
    for step, count in zip(steps[counts >= SHARP].tolist(), counts[counts >= SHARP].tolist(), strict=True):
        one, other = log.names[step >> 32], log.names[step & 0xFFFFFFFF]
        for kind, trigger in ("next", one), ("previous", other):
            if count >= HOLDS * len(occurrences(log, trigger)):
                yield Rule(kind, one, other)


def _timed(log: Log, rules: list[Rule]) -> Iterator[Rule]:
    for rule in rules if log.time is not None else ():
        if rule.kind == "response" and (bound := clear_bound(log, rule)):
            yield rule.changed(within=bound)


def clear_bound(log: Log, rule: Rule) -> str:
    """Return a round time within which a response nearly always comes with room to spare, if there is one."""
    (judged,) = evaluate(log, rule, "trace").clauses
    answered = judged.witness != NONE
    if log.time is None or answered.sum() < FEWEST_SESSIONS:
        return ""
    delays = (log.time[judged.witness[answered]] - log.time[judged.triggers[answered]]) / 1000
    usual, slow = np.quantile(delays, [0.5, 0.95])
    for bound in durations.ROUND:
        limit = durations.milliseconds(bound)
        if 2 * slow <= limit <= 50 * usual and not ((limit / 2 < delays) & (delays <= limit)).any():
            return bound
    return ""


def _needed(log: Log, rules: list[Rule]) -> list[Rule]:
    """Keep each rule that catches more than the earlier ones which flag no trace that it passes."""
    kept = []
    caught_by_flagged: dict[int, int] = {}  # Sets of slips, as bits.
    for number, rule in enumerate(rules):
        progress.report("Finding what each rule would catch", number / len(rules))
        slips = trial.caught(log, rule)
        flagged, every = _as_bits(slips[~trial.is_planted(slips)]), _as_bits(slips)
        earlier = reduce(or_, (own for its, own in caught_by_flagged.items() if its & flagged == its), 0)
        if every & earlier != every:
            kept.append(rule)
            caught_by_flagged[flagged] = caught_by_flagged.get(flagged, 0) | every
    return kept


def _as_bits(numbers: Ints) -> int:
    marks = np.zeros(numbers.max(initial=0) + 1, bool)
    marks[numbers] = True
    return int.from_bytes(np.packbits(marks, bitorder="little").tobytes(), "little")


def _has_other_half(rule: Rule, rules: list[Rule], kind: str) -> bool:
    if rule.kind != kind:
        return False
    if kind == "with":
        return rule.first < rule.then and Rule(kind, rule.thens, rule.firsts) in rules
    return rule.changed(kind="at-most") in rules
