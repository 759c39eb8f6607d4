"""A rule, and how it reads in English and in LTL."""

import json
from typing import Literal, NamedTuple, TypeAlias, get_args

Kind: TypeAlias = Literal["response", "precedence", "alternation", "never"]
Scope: TypeAlias = Literal["trace", "object"]
KINDS: tuple[Kind, ...] = get_args(Kind)
RESPONSE, PRECEDENCE, ALTERNATION, NEVER = range(len(KINDS))
SCOPES: tuple[Scope, ...] = get_args(Scope)

ENGLISH: dict[Kind, str] = {
    "response": "Every {first} is later followed by {then}",
    "precedence": "{first} must come before any {then}",
    "alternation": "{first} and {then} take turns, in that order",
    "never": "After {first} there is never {then}",
}
WHERE: dict[Scope, str] = {"trace": "in the same trace", "object": "on the same object"}
LTL: dict[Kind, str] = {
    "response": "G({first} -> XF {then})",
    "precedence": "!{then} W {first}",
    "alternation": "(!{then} W {first}) & "
    "G(({first} -> X(!{first} U {then})) & ({then} -> X(!{then} W {first})))",
    "never": "G({first} -> XG !{then})",
}


class Rule(NamedTuple):
    """`first` and `then` are event names, in time order."""

    kind: Kind
    first: str
    then: str

    @property
    def id(self) -> str:
        """The same in every session, and different for every rule."""
        first, then = (name.replace("\\", "\\\\").replace("|", "\\|") for name in self[1:])
        return f"{self.kind}|{first}|{then}"

    def english(self, scope: Scope) -> str:
        return f"{ENGLISH[self.kind].format(first=self.first, then=self.then)}, {WHERE[scope]}"

    def ltl(self) -> str:
        first, then = (json.dumps(name, ensure_ascii=False) for name in self[1:])
        return LTL[self.kind].format(first=first, then=then)
