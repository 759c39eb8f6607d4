"""A check's result, for people and for CI."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable
from importlib.metadata import version
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from triage.checking.check import Result, RuleResult
from triage.checking.findings import Breach, Finding
from triage.io.spreadsheet import as_json
from triage.rules.calls import Scope
from triage.rules.listed import rule_fields
from triage.rules.rule import Rule
from triage.source.site import Site
from triage.text import counted, printable

TOOL = "rule-triage"
_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def text(result: Result) -> str:
    """The entries come last but for the summary, since the end of a CI log is what people see."""
    caveats: dict[str, list[str]] = defaultdict(list)
    for verdict in result.verdicts:
        if verdict.caveat:
            heading = f"{'Not checked,' if verdict.unchecked else 'Checked, but'} {verdict.caveat}"
            caveats[heading].append(f"  {verdict.rule.english(verdict.scope)}")
    blocks = [f"{TOOL} check: {counted(result.events, 'event')} in {counted(result.traces, 'trace')}"]
    blocks += ["\n".join(map(printable, [heading, *rules])) for heading, rules in sorted(caveats.items())]
    blocks += [finding.text() for finding in result.findings]
    return "\n\n".join([*blocks, printable(result.summary())]) + "\n"


def json(result: Result) -> str:
    document = {
        "format": f"{TOOL} check",
        "version": 1,
        "passed": bool(result.checked) and not result.findings,
        "traces": result.traces,
        "events": result.events,
        "checked": result.checked,
        "known": result.known,
        "violations": [
            _breach_fields(finding.main)
            | {
                "calls": len(finding.calls),
                "traces": finding.tests,
                "remark": finding.excerpt.remark,
                "excerpt": finding.excerpt.text(),
                "also": [_breach_fields(breach) for breach in finding.breaches[1:]],
            }
            for finding in result.findings
        ],
        "rules": [
            rule_fields(verdict.rule)
            | {name: getattr(verdict, name) for name in ("scope", "status", "triggers", "new", "known")}
            | {"absent_events": verdict.absent, "caveat": verdict.caveat}
            for verdict in result.verdicts
        ],
        "left_out": result.left_out,
    }
    return as_json(document, 2) + "\n"


def _breach_fields(breach: Breach) -> dict[str, object]:
    path, line, function = breach.site
    place = {"file": path or None, "line": line, "function": function or None}
    return {**rule_fields(breach.rule), "scope": breach.scope, **place, "calls": len(breach.positions)}


def junit(result: Result) -> str:
    """One test case a rule. A bug fails its main rule in full, and points there from the others."""
    told: dict[tuple[Rule, Scope], list[str]] = defaultdict(list)
    for finding in result.findings:
        told[finding.main.rule, finding.main.scope].append(finding.text())
        for breach in finding.breaches[1:]:
            line = f"{breach.site.place or breach.event}: the same cause as: {finding.main.english}"
            told[breach.rule, breach.scope].append(printable(line))
    statuses = [verdict.status for verdict in result.verdicts]
    counts = {
        "tests": str(len(statuses) + (not result.checked)),
        "failures": str(statuses.count("broken")),
        "errors": str(int(not result.checked)),
        "skipped": str(statuses.count("unchecked")),
    }
    root = ElementTree.Element("testsuites", name=TOOL)
    suite = ElementTree.SubElement(root, "testsuite", {"name": TOOL, **counts})
    for verdict in result.verdicts:
        _test_case(suite, verdict, told[verdict.rule, verdict.scope])
    if not result.checked:
        case = ElementTree.SubElement(suite, "testcase", classname=TOOL, name="Some rule is triggered")
        ElementTree.SubElement(case, "error", message="nothing was checked")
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


def sarif(result: Result) -> str:
    rules = {_rule_id(verdict.rule, verdict.scope): verdict for verdict in result.verdicts}
    descriptors = [
        {
            "id": rule_id,
            "shortDescription": _message(printable(verdict.rule.english(verdict.scope))),
            "fullDescription": _message(
                printable(f"{verdict.rule.ltl() or verdict.rule.id}, per {verdict.scope}")
            ),
            "defaultConfiguration": {"level": "error"},
        }
        for rule_id, verdict in rules.items()
    ]
    notifications = [
        {
            "level": "warning",
            "message": _message(printable(verdict.caveat)),
            "associatedRule": {"id": rule_id},
        }
        for rule_id, verdict in rules.items()
        if verdict.caveat
    ]
    run = {
        "tool": {"driver": {"name": TOOL, "version": version(TOOL), "rules": descriptors}},
        "invocations": [
            {"executionSuccessful": bool(result.checked), "toolExecutionNotifications": notifications}
        ],
        "results": [_sarif_result(finding, Site(result.origin, 1, "")) for finding in result.findings],
        "properties": {"knownViolations": result.known},
    }
    return as_json({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, 2) + "\n"


def _rule_id(rule: Rule, scope: Scope) -> str:
    return f"{scope}|{rule.id}"


def _message(plain: str) -> dict[str, str]:
    """In SARIF's plain text, braces are placeholders and brackets are links."""
    return {"text": re.sub(r"[][\\]", r"\\\g<0>", plain).replace("{", "{{").replace("}", "}}")}


def _sarif_result(finding: Finding, nowhere: Site) -> dict[str, Any]:
    main = finding.main
    rule_id = _rule_id(main.rule, main.scope)
    identity = as_json([rule_id, main.event, main.site.path, main.site.function])
    return {
        "ruleId": rule_id,
        "level": "error",
        "message": _message(finding.text().removeprefix(printable(f"{main.site.place}: "))),
        "locations": [_location(main.site if main.site.path else nowhere, finding.excerpt.trace)],
        "relatedLocations": [
            {"id": number, "message": _message(printable(breach.english))}
            | _location(breach.site if breach.site.path else nowhere, finding.excerpt.trace)
            for number, breach in enumerate(finding.breaches[1:], 1)
        ],
        "partialFingerprints": {"ruleAndFunction/v1": hashlib.sha256(identity.encode()).hexdigest()},
    }


def _location(site: Site, trace: str) -> dict[str, Any]:
    location: dict[str, Any] = {"logicalLocations": [{"fullyQualifiedName": site.function or trace}]}
    if site.path:
        path = PureWindowsPath(site.path)
        uri = quote(path.as_posix(), safe="/:" if path.is_absolute() else "/", errors="replace")
        physical: dict[str, Any] = {
            "artifactLocation": {"uri": f"file:///{uri.lstrip('/')}" if path.root else uri}
        }
        location["physicalLocation"] = physical | ({"region": {"startLine": site.line}} if site.line else {})
    return location


WRITERS: dict[str, Callable[[Result], str]] = {"text": text, "json": json, "sarif": sarif, "junit": junit}
