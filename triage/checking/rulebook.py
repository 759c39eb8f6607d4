"""The rules that a check is given."""

from pathlib import Path

from triage.errors import TriageError
from triage.rules.files import read_rule_file
from triage.rules.listed import RuleFile


def read_rulebook(path: Path) -> RuleFile:
    found = read_rule_file(path)
    if found is None:
        raise TriageError(
            f"{path}: not a list of rules; give a json, csv, decl or ltl file from `triage export`, "
            "or a csv with the columns kind,first,then"
        )
    return found
