"""The choices that a review was started with."""

from dataclasses import dataclass

from triage.errors import TriageError
from triage.rules.calls import SCOPES, Scope
from triage.rules.kinds import ORDER_KINDS
from triage.rules.rule import EVERYTHING

_EVERYTHING_IN_FORMAT_2 = {*ORDER_KINDS, "alternatives", "until", "result", "class"}


@dataclass(frozen=True)
class Settings:
    target: float = 0.95
    kinds: tuple[str, ...] = EVERYTHING
    """The kinds to mine, and the forms that they may take besides the plain one."""
    scopes: tuple[Scope, ...] = SCOPES
    min_confidence: float | None = None
    votes: int = 1
    learner: str = "default"
    strategy: str = "certainty"
    start: str = "prior"
    keywords: tuple[str, ...] = ()
    stop_rule: str = "default"
    seed: int = 0
    experts: tuple[str, ...] = ()
    title_column: str | None = None
    text_column: str | None = None

    def __post_init__(self) -> None:
        for name in ("kinds", "scopes", "keywords", "experts"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
        if {*self.kinds} == _EVERYTHING_IN_FORMAT_2:
            object.__setattr__(self, "kinds", EVERYTHING)
        if {*self.scopes} == {"trace", "object", "owner"}:
            object.__setattr__(self, "scopes", SCOPES)
        for name, known in (("kinds", EVERYTHING), ("scopes", SCOPES)):
            for unknown in {*(getattr(self, name) or [""])} - {*known}:
                raise TriageError(f"the {name} are {', '.join(known)}, not {unknown!r}")
            object.__setattr__(self, name, tuple(one for one in known if one in getattr(self, name)))
        object.__setattr__(self, "experts", tuple(sorted({name.strip() for name in self.experts} - {""})))
        if not 0 < self.target <= 1:
            raise TriageError(f"the target is a share above 0 and up to 1, such as 0.95, not {self.target}")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise TriageError(f"the least confidence is a share from 0 to 1, not {self.min_confidence}")
        if self.votes < 1:
            raise TriageError(f"a verdict needs at least one vote, not {self.votes}")
        if self.seed < 0:
            raise TriageError(f"the seed is 0 or more, not {self.seed}")
