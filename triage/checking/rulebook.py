"""The rules that a check is given."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol, TypeAlias

from triage.checking import packs
from triage.errors import TriageError
from triage.rules.calls import Scope
from triage.rules.files import read_rule_file
from triage.rules.listed import Known, Listed, RuleFile, short_name
from triage.rules.rule import Rule
from triage.text import suggestion


class Scoped(Protocol):
    """A candidate of a review, or anything else that has a rule."""

    @property
    def rule(self) -> Rule | None: ...

    @property
    def scope(self) -> Scope | None: ...


Rules: TypeAlias = RuleFile | str | os.PathLike[str] | Iterable[Rule | Scoped]


def as_rulebook(rules: Rules) -> RuleFile:
    if isinstance(rules, RuleFile):
        return rules
    if isinstance(rules, str | os.PathLike):
        return read_rulebook(Path(rules))
    return RuleFile([_listed(one) for one in rules], [])


def _listed(given: Rule | Scoped) -> Listed:
    if isinstance(given, Listed):
        return given
    if isinstance(given, Rule):
        return Listed(given)
    if given.rule is None:
        raise TriageError("only rules can be checked, and not the rows of a list")
    return Listed(given.rule, given.scope)


def read_rulebook(path: Path) -> RuleFile:
    """A pack's name can stand for a file, unless there is a file of that name."""
    if not path.is_file() and (pack := packs.installed().get(str(path))):
        return RuleFile(pack.rules(), [])
    if not path.exists() and not path.suffix and path.name == str(path):
        raise TriageError(
            f"{path}: no such file, and no such pack.{suggestion(path.name, [*packs.installed()])}"
        )
    found = read_rule_file(path)
    if found is None:
        raise TriageError(
            f"{path}: not a list of rules; give a toml, json, csv, decl or ltl file from `triage export`, "
            "or a csv with the columns kind,first,then"
        )
    return with_packs(found, found.packs, path)


def with_packs(book: RuleFile, names: Iterable[str], origin: object = "") -> RuleFile:
    """The file's rules and then those packs', with the known violations that the file has for them."""
    listed = [*book.listed]
    for name in names:
        if not (pack := packs.installed().get(name)):
            raise TriageError(
                f"{origin}: the pack {name!r} is not installed; there are {', '.join(packs.installed())}"
            )
        known = defaultdict[str, frozenset[Known]](frozenset)
        for written, entries in book.known.items():
            # Files of version 2 spell out a pack's rule, which may have changed since.
            rule = Rule.from_id(written)
            is_own = any(rule == one.rule for one in book.listed if not one.pack)
            known[short_name(rule, pack.library) if rule and not is_own else written] |= entries
        listed += [one.with_entries(known[one.name] | known[one.rule.id]) for one in pack.rules()]
    return book._replace(listed=listed)
