"""A check's result trace by trace, for a log of many sessions or cases."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from triage.checking.findings import some
from triage.checking.result import Result, RuleResult
from triage.io.spreadsheet import as_csv
from triage.text import counted, printable, without_parameters
from triage.traces.log import FEWEST_SESSIONS, Log

MOST_GROUPS, MOST_NEW_EVENTS, MOST_NAMED = 10, 5, 3
COLUMNS = ("trace", "verdict", "rules_broken", "cut_by_the_log", "broke")


def suits(log: Log) -> bool:
    return log.site is None and log.traces >= FEWEST_SESSIONS


def _broken(result: Result) -> tuple[list[RuleResult], dict[int, list[int]]]:
    """Return the rules that broke, those that fail first, and by trace the places of its own in that list."""
    rules = sorted(
        (one for one in result.verdicts if one.traces), key=lambda one: (not one.new, -len(one.traces))
    )
    by_trace = defaultdict(list)
    for place, one in enumerate(rules):
        for trace in one.traces:
            by_trace[trace].append(place)
    return rules, by_trace


def blocks(result: Result) -> Iterator[str]:
    """Yield the rules that broke, each with a number, and the traces in groups that broke the same ones."""
    log, (rules, by_trace) = result.log, _broken(result)
    groups = defaultdict[tuple[int, ...], list[str]](list)
    for trace, places in sorted(by_trace.items()):
        groups[tuple(places)].append(log.trace_names[trace])
    largest = sorted(groups.items(), key=lambda group: -len(group[1]))
    of_groups = [
        f"{len(names):>7,} {'breaks' if len(names) == 1 else 'break '} "
        f"{some([str(place + 1) for place in places], 8)}: {some(names, MOST_NAMED)}"
        for places, names in largest[:MOST_GROUPS]
    ]
    if rest := sum(len(names) for _, names in largest[MOST_GROUPS:]):
        of_groups.append(f"{rest:>7,} in {counted(len(groups) - MOST_GROUPS, 'smaller group')}")
    conform = log.traces - len(by_trace)
    totals = [f"{conform:,} of {log.traces:,} traces conform ({1000 * conform // log.traces / 10}%)."]
    if cut := int(np.count_nonzero(_cuts(log))):
        totals.append(
            f"{cut:,} may reach beyond the log's start or end, and were judged only on what it shows."
        )
    if rules:
        of_rules = [line for place, one in enumerate(rules) for line in _about(result, one, place + 1)]
        yield "\n".join(map(printable, ["Rules that broke:", *of_rules]))
        yield "\n".join(
            map(printable, ["Traces by the rules that they broke (-o FILE.csv lists all):", *of_groups])
        )
    yield "\n".join(totals)


def _about(result: Result, one: RuleResult, number: int) -> Iterator[str]:
    yield f"{number:>3}. {one.rule.english(one.scope)}"
    limit = f", and up to {one.tolerated:,} are tolerated" if one.tolerated else ""
    broke = f"broke in {one.broken or len(one.traces):,} of {counted(one.triggered, one.unit)}"
    yield f"     {'FAILS' if one.new else 'passes'}: {broke}{limit}"
    yield from [f"     {one.note}"] * bool(one.note)
    strangers = Counter[str]()
    for breach in (breach for finding in result.findings for breach in finding.breaches):
        if breach.rule == one.rule and breach.clause.others:
            strangers[breach.event] += len(breach.positions)
    for name, times in strangers.most_common(MOST_NEW_EVENTS):
        yield f"     {counted(times, 'time')}: {name}"


def _cuts(log: Log) -> list[int]:
    return [0] * log.traces if log.unseen is None else [*log.unseen[log.starts[:-1]].tolist()]


def csv(result: Result) -> str:
    """One row a trace. Unlike the other files, it has the traces' ids."""
    rules, by_trace = _broken(result)
    sentences = [one.rule.english(one.scope) for one in rules]
    rows: list[tuple[object, ...]] = [COLUMNS]
    for trace, (name, cut) in enumerate(zip(result.log.trace_names, _cuts(result.log), strict=True)):
        places = by_trace.get(trace, [])
        verdict = "conforms" if not places else "fails" if rules[places[0]].new else "tolerated"
        broke = "; ".join(sentences[place] for place in places)
        rows.append(
            (without_parameters(name), verdict, len(places), ("", "start", "end", "both")[cut], broke)
        )
    return as_csv(rows)
