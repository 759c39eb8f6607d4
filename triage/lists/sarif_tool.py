"""What a SARIF result leaves to its tool's rules to say: the message, the level and the rank."""

import math
import re
from collections import ChainMap
from typing import Any, NamedTuple, TypeAlias

Json: TypeAlias = Any

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\d+)\}")
# A link to another location of the result, or an escaped bracket.
_MARKUP = re.compile(r"(?<![\w\])])\[((?:[^][\\]|\\.)*+)\]\(\d+\)|\\([][])")


class Description(NamedTuple):
    tool: str
    rule: str
    rule_name: str
    message: str
    level: str
    rank: float


class Tool:
    """A run's driver and its extensions."""

    def __init__(self, run: Json) -> None:
        tool = run.get("tool", {})
        self._components = [tool.get("driver", {}), *(tool.get("extensions") or [])]
        self._rules = {
            name: (component, rule)
            for component in reversed(self._components)
            for rule in component.get("rules") or []
            for name in (rule.get("id"), rule.get("guid"))
            if name
        }
        self._overrides = [
            {
                self._find(override["descriptor"])[1].get("id"): override["configuration"]
                for override in invocation.get("ruleConfigurationOverrides") or []
            }
            for invocation in run.get("invocations") or []
        ]

    def describe(self, result: Json) -> Description:
        reference = {"id": result.get("ruleId"), "index": result.get("ruleIndex", -1)} | result.get(
            "rule", {}
        )
        component, rule = self._find(reference)
        invocation = result.get("provenance", {}).get(
            "invocationIndex", 0 if len(self._overrides) == 1 else -1
        )
        override = self._overrides[invocation].get(rule.get("id"), {}) if invocation >= 0 else {}
        defaults = [override, rule.get("defaultConfiguration", {}), {"level": "warning"}]
        settings = ChainMap(result, *defaults if result.get("kind", "fail") == "fail" else ())
        rank = float(settings.get("rank", -1))
        return Description(
            self._components[0].get("name"),
            reference["id"] or rule.get("id", ""),
            rule.get("name"),
            _message(result["message"], component, rule),
            settings.get("level") or "none",
            rank if rank >= 0 else math.nan,
        )

    def _find(self, reference: Json) -> tuple[Json, Json]:
        """The component that defines a rule, and the rule."""
        component, name = self._component(reference.get("toolComponent", {})), reference.get("id") or ""
        rules, index = component.get("rules") or [], reference.get("index", -1)
        if 0 <= index < len(rules):
            return component, rules[index]
        # A result's id may add a part to its rule's, as in CA5350/md5.
        names = (reference.get("guid"), name, name.rpartition("/")[0])
        return next((self._rules[one] for one in names if one in self._rules), (component, {"id": name}))

    def _component(self, reference: Json) -> Json:
        if reference.get("index", -1) >= 0:
            return self._components[1 + reference["index"]]
        field = "guid" if "guid" in reference else "name"
        named = (one for one in self._components if field in reference and one.get(field) == reference[field])
        return next(named, self._components[0])


def _message(message: Json, component: Json, rule: Json) -> str:
    if "text" in message:
        text = message["text"]
    else:
        strings = ChainMap(rule.get("messageStrings", {}), component.get("globalMessageStrings", {}))
        text = strings.get(message["id"], {}).get("text", message["id"])
    text = _MARKUP.sub(lambda found: found[2] or re.sub(r"\\(.)", r"\1", found[1]), text)
    arguments = message.get("arguments") or []
    # Many tools do not double the braces of code that they quote, and then only some are in pairs.
    if not arguments and re.search("[{}]", _PLACEHOLDER.sub("", text)):
        return text
    values = {f"{{{number}}}": value for number, value in enumerate(arguments)} | {"{{": "{", "}}": "}"}
    return _PLACEHOLDER.sub(lambda found: values.get(found[0], found[0]), text)
