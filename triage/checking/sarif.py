"""A check's result as SARIF 2.1.0, with what GitHub's code scanning needs of it."""

import hashlib
import os
import re
from collections import Counter
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import quote

from triage.checking.findings import Finding
from triage.checking.result import ADVICE, Result
from triage.io.spreadsheet import as_json
from triage.record.recording import project_root
from triage.rules.calls import Scope
from triage.source.site import Site
from triage.text import printable

TOOL = "rule-triage"
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LONGEST_ID = 255
_CHECKABLE = "rules-can-be-checked", "The rules name code that exists, and the recording is whole"


def sarif(result: Result) -> str:
    rules = {_rule_id(verdict.name, verdict.scope): verdict for verdict in result.verdicts}
    descriptors = [
        _descriptor(
            rule_id,
            one.rule.english(one.scope),
            f"{one.rule.ltl() or one.rule.id}, per {one.scope}",
            " ".join(filter(None, [one.note or f"{one.rule.english(one.scope)}.", ADVICE])),
        )
        for rule_id, one in rules.items()
    ]
    notifications = [
        {"level": "warning", "message": _message(verdict.caveat), "associatedRule": {"id": rule_id}}
        for rule_id, verdict in rules.items()
        if verdict.caveat
    ]
    notifications += [
        {"level": "warning", "message": _message(f"Left out: {one}")} for one in result.left_out
    ]
    writer = _Results(result)
    results = [*map(writer.violation, result.findings_for_files), *map(writer.fault, result.faults)]
    if result.faults:
        descriptors.append(
            _descriptor(*_CHECKABLE, _CHECKABLE[1], "Rename it in the rules, or record again.")
        )
    run = {
        "tool": {"driver": {"name": TOOL, "version": version(TOOL), "rules": descriptors}},
        "invocations": [
            {
                "executionSuccessful": not result.why_nothing_was_checked,
                "toolExecutionNotifications": notifications,
            }
        ],
        "results": results,
        "properties": {"knownViolations": result.known},
    }
    return as_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, 2) + "\n"


def _rule_id(name: str, scope: Scope) -> str:
    """Return the rule's id, shortened with a digest if GitHub would refuse its length."""
    whole = f"{scope}|{name}"
    digest = hashlib.sha256(whole.encode(errors="replace")).hexdigest()[:16]
    return whole if len(whole) <= _LONGEST_ID else f"{whole[: _LONGEST_ID - 17]}|{digest}"


def _descriptor(rule_id: str, short: str, full: str, advice: str) -> dict[str, Any]:
    texts = {"shortDescription": _message(short), "fullDescription": _message(full), "help": _message(advice)}
    return {"id": rule_id, **texts, "defaultConfiguration": {"level": "error"}}


def _message(*lines: str) -> dict[str, str]:
    """In SARIF's plain text, braces are placeholders and brackets are links."""
    plain = "\n".join(map(printable, lines))
    return {"text": re.sub(r"[][\\]", r"\\\g<0>", plain).replace("{", "{{").replace("}", "}}")}


class _Results:
    def __init__(self, result: Result) -> None:
        self.root = result.checkout.root if result.checkout else project_root(Path())
        self.seen: Counter[str] = Counter()
        folders = (self.root, *self.root.parents)
        self.repository = next((folder for folder in folders if (folder / ".git").exists()), self.root)
        self.rules = Site(result.origin and os.path.relpath(result.origin, self.root), 1, "")

    def violation(self, finding: Finding) -> dict[str, Any]:
        main, trace = finding.main, finding.excerpt.trace if finding.excerpt else ""
        related = main.steps + [(breach.site, breach.english) for breach in finding.breaches[1:]]
        text = finding.text().removeprefix(printable(f"{main.site.place}: "))
        identity = main.event, main.site.path, main.site.function
        result = self._result(
            _rule_id(main.name, main.scope), text, self._location(main.site, trace), identity
        )
        result["relatedLocations"] = [
            {"id": number, "message": _message(message)} | self._location(site, trace)
            for number, (site, message) in enumerate(related, 1)
        ]
        return result | {"rank": round(100 * finding.chance, 1), "properties": {"why": finding.why}}

    def fault(self, text: str) -> dict[str, Any]:
        return self._result(_CHECKABLE[0], printable(text), self._location(self.rules, "rules"), (text,))

    def _result(self, rule_id: str, text: str, location: object, identity: tuple[str, ...]) -> dict[str, Any]:
        digest = hashlib.sha256(as_json([rule_id, *identity]).encode()).hexdigest()
        self.seen[digest] += 1
        # GitHub reads only the first, which must tell two results in one function apart.
        prints = {
            "primaryLocationLineHash": f"{digest[:16]}:{self.seen[digest]}",
            "ruleAndFunction/v1": digest,
        }
        return {
            "ruleId": rule_id,
            "level": "error",
            "message": _message(*text.split("\n")),
            "locations": [location],
            "partialFingerprints": prints,
        }

    def _location(self, site: Site, trace: str) -> dict[str, Any]:
        site = site if site.path else self.rules
        location: dict[str, Any] = {"logicalLocations": [{"fullyQualifiedName": site.function or trace}]}
        if site.path:
            path = PureWindowsPath(site.path)
            if not path.root and (site is self.rules or (self.root / site.path).is_file()):
                path = PureWindowsPath(os.path.relpath(self.root / site.path, self.repository))
            uri = quote(path.as_posix(), safe="/:" if path.is_absolute() else "/", errors="replace")
            file = {"artifactLocation": {"uri": f"file:///{uri.lstrip('/')}" if path.root else uri}}
            location["physicalLocation"] = file | ({"region": {"startLine": site.line}} if site.line else {})
        return location
