"""A check's result, for people and for CI."""

import re
from collections import defaultdict
from collections.abc import Callable
from xml.etree import ElementTree

from triage.checking import by_trace
from triage.checking.findings import Breach
from triage.checking.result import Result, RuleResult
from triage.checking.sarif import TOOL, sarif
from triage.io.spreadsheet import as_json
from triage.rules.calls import Scope
from triage.rules.listed import rule_fields
from triage.rules.rule import Rule
from triage.source.site import Site
from triage.text import counted, printable


def text(result: Result) -> str:
    """The entries come last but for the summary, since the end of a CI log is what people see."""
    caveats: dict[str, list[str]] = defaultdict(list)
    for verdict in result.verdicts:
        if verdict.caveat:
            heading = f"{'Not checked,' if verdict.unchecked else 'Checked, but'} {verdict.caveat}"
            caveats[heading].append(f"  {verdict.rule.english(verdict.scope)}")
    read = f"{counted(result.events, 'event')} in {counted(result.traces, 'trace')}"
    blocks = [f"{TOOL} check: {read if result.events else 'the source alone, with no traces'}"]
    blocks += ["\n".join(map(printable, [heading, *rules])) for heading, rules in sorted(caveats.items())]
    entries = by_trace.blocks(result) if by_trace.suits(result.log) else map(result.entry, result.findings)
    blocks += [*entries, *map(printable, result.faults), *map(printable, result.advice)]
    return "\n\n".join([*blocks, printable(result.summary())]) + "\n"


def json(result: Result) -> str:
    document = {
        "format": f"{TOOL} check",
        "version": 1,
        "passed": result.passed,
        "traces": result.traces,
        "events": result.events,
        "checked": result.checked,
        "known": result.known,
        "unsure": result.unsure,
        "violations": [
            _breach_fields(finding.main)
            | {
                "calls": len(finding.calls),
                "traces": finding.tests,
                "note": finding.main.note,
                "remark": finding.remark,
                "excerpt": finding.excerpt.text() if finding.excerpt else [],
                "way": [_place_fields(site) for site in finding.main.way],
                "origins": [_place_fields(origin) for origin in finding.main.origins],
                "also": [_breach_fields(breach) for breach in finding.breaches[1:]],
                "why": finding.why,
                "to_fix": bool(finding.judged and finding.judged.to_fix),
                "reason": finding.judged.reason if finding.judged else "",
            }
            for finding in result.findings_for_files
        ],
        "rules": [
            rule_fields(verdict.rule)
            | {name: getattr(verdict, name) for name in ("scope", "status", "triggers", "new", "known")}
            | {"absent_events": verdict.absent, "caveat": verdict.caveat}
            for verdict in result.verdicts
        ],
        "gone": [one._asdict() for one in result.gone],
        "lost": result.lost,
        "left_out": result.left_out,
    }
    return as_json(document, 2) + "\n"


def _place_fields(site: Site) -> dict[str, object]:
    return {"file": site.path or None, "line": site.line, "function": site.function or None}


def _breach_fields(breach: Breach) -> dict[str, object]:
    place = _place_fields(breach.site)
    return {**rule_fields(breach.rule), "scope": breach.scope, **place, "calls": len(breach.positions)}


def junit(result: Result) -> str:
    """One test case a rule. A bug fails its main rule in full, and points there from the others."""
    told: dict[tuple[Rule, Scope], list[str]] = defaultdict(list)
    for finding in result.findings_for_files:
        told[finding.main.rule, finding.main.scope].append(finding.text())
        for breach in finding.breaches[1:]:
            line = f"{breach.site.place}{breach.site.place and ': '}the same cause as: {finding.main.english}"
            told[breach.rule, breach.scope].append(printable(line))
    statuses = [verdict.status for verdict in result.verdicts]
    errors = {printable(fault): "the rules cannot be checked" for fault in result.faults}
    errors |= {"Some rule is triggered": "nothing was checked"} if result.why_nothing_was_checked else {}
    counts = {
        "tests": str(len(statuses) + len(errors) + len(result.left_out)),
        "failures": str(statuses.count("broken")),
        "errors": str(len(errors)),
        "skipped": str(statuses.count("unchecked") + len(result.left_out)),
    }
    root = ElementTree.Element("testsuites", name=TOOL)
    suite = ElementTree.SubElement(root, "testsuite", {"name": TOOL, **counts})
    for verdict in result.verdicts:
        _test_case(suite, verdict, told[verdict.rule, verdict.scope])
    others = [(name, "error", message) for name, message in errors.items()]
    others += [(printable(name), "skipped", "it is no kind of rule here") for name in result.left_out]
    for name, outcome, message in others:
        case = ElementTree.SubElement(suite, "testcase", classname=TOOL, name=name)
        ElementTree.SubElement(case, outcome, message=message)
    ElementTree.indent(root)
    # XML has no way to spell these two.
    xml = re.sub("[\ufffe\uffff]", "\ufffd", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n'


def _test_case(suite: ElementTree.Element, verdict: RuleResult, entries: list[str]) -> None:
    name = printable(verdict.rule.english(verdict.scope))
    case = ElementTree.SubElement(suite, "testcase", classname=f"{TOOL}.{verdict.rule.kind}", name=name)
    if verdict.unchecked:
        ElementTree.SubElement(case, "skipped", message=printable(verdict.unchecked))
    elif verdict.new:
        failure = ElementTree.SubElement(case, "failure", message=counted(verdict.new, "violation"))
        failure.text = "\n\n".join(entries)
    elif verdict.known:
        ElementTree.SubElement(case, "system-out").text = counted(verdict.known, "known violation")


WRITERS: dict[str, Callable[[Result], str]] = {
    "text": text,
    "json": json,
    "sarif": sarif,
    "junit": junit,
    "csv": by_trace.csv,
}
