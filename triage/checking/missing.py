"""The names in rules that cannot be found, and the log's events that were probably meant."""

import re
from collections.abc import Container, Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from triage.rules.kinds import KIND
from triage.rules.rule import Rule
from triage.text import is_typo
from triage.traces.log import Log


class Gone(NamedTuple):
    """A class, method or function that rules name, and that the source no longer has."""

    name: str
    likely: str

    def text(self) -> str:
        hint = f"; its new name is probably {self.likely}" if self.likely else ""
        return f"{self.name} no longer exists, so the rules that name it guard nothing{hint}"


class Misspelt(Gone):
    """An event that rules name, and that a log has only in another spelling."""

    def text(self) -> str:
        return f"{self.name} is in no trace, but {self.likely} is; mend the rules that name it"


class Reworded(Gone):
    """A message that rules name, and that a log has only in other words. Those may be private."""

    def text(self) -> str:
        return (
            f"{self.name} is in no trace, but a message in nearly its words is; mend the rules that name it"
        )


def in_other_spellings(log: Log, rule: Rule, absent: Iterable[str], named: Container[str]) -> set[Gone]:
    """Return those of the rule's absent events that the log nearly has. `named` has all rules' events."""
    found = set[Gone]()
    for name in absent:
        if near := next((seen for seen in log.names if seen not in rule.events and is_typo(name, seen)), ""):
            found.add(Misspelt(name, near))
        elif " " in name and not KIND[rule.kind].is_of_every_trace:
            messages = (seen for seen in log.names if " " in seen and seen not in named)
            if any(_is_reworded(name, seen) for seen in messages):
                found.add(Reworded(name, ""))
    return found


def _is_reworded(name: str, seen: str) -> bool:
    """Whether a message has lost or gained a few words, or the endings of some."""
    before, after = ([word[:4] for word in re.findall(r"[^\W\d]+", one.lower())] for one in (name, seen))
    common = sum(block.size for block in SequenceMatcher(None, before, after).get_matching_blocks())
    return 2 <= common == min(len(before), len(after)) and 3 * common >= 2 * max(len(before), len(after))
