"""A rule as one line that a person can type, such as `response|begin|commit||rollback|class Session`."""

import re

from triage.rules.calls import Call, Side, Sides
from triage.rules.kinds import KIND

_FIELD = re.compile(r"((?:[^\\|]|\\.)*+)\|", re.DOTALL)
_WITHIN = re.compile(r"within [\d.]+[a-z]+")
_RESULT, _UNTIL, _CLASS = _KEYWORDS = ("=", "until ", "class ")
_RELEASED_KINDS = ("response", "precedence", "alternation", "never")
"""In the id of a pair of these kinds, which sessions store, no name is a keyword."""


def is_pair(sides: Sides, of_class: str) -> bool:
    """Whether each side is one plain event, with no `until` and no class."""
    firsts, thens, untils = sides
    is_plain = not any(call.result or call.given for call in firsts + thens)
    return len(firsts) == len(thens) == 1 and is_plain and not (untils or of_class)


def spell(kind: str, sides: Sides, of_class: str, times: int = 0, within: str = "") -> str:
    if kind in _RELEASED_KINDS and is_pair(sides, of_class) and not within:
        return f"{kind}|{_escaped(sides.firsts[0].name)}|{_escaped(sides.thens[0].name)}"
    firsts, thens, untils = map(_side, sides)
    fields = (kind, firsts, thens, untils and _UNTIL + untils, of_class and _CLASS + _escaped(of_class))
    return "|".join(filter(None, (*fields, str(times or ""), within and f"within {within}")))


def _side(calls: Side) -> str:
    return "||".join(
        "\\" * name.startswith(_KEYWORDS)
        + _escaped(name)
        + (given and f"|{_RESULT}{_escaped(given)}")
        + (result and f"|{_RESULT}{result}")
        for name, result, given in calls
    )


def _escaped(name: str) -> str:
    return name.replace("\\", "\\\\").replace("|", "\\|")


def _plain(field: str) -> str:
    return re.sub(r"\\(.)", r"\1", field, flags=re.DOTALL)


def parse(id: str) -> tuple[str, Sides, str, int, str]:
    """Return the arguments of `spell`. Raises ValueError if the text has another shape."""
    kind, *fields = _FIELD.findall(f"{id}|") or [""]
    if "|".join([kind, *fields]) != id:
        raise ValueError(id)
    if kind in _RELEASED_KINDS and len(fields) == 2:
        return kind, Sides(*((Call(_plain(field)),) for field in fields)), "", 0, ""
    times = int(fields.pop()) if kind in KIND and KIND[kind].counts and fields else 0
    # After a single bar and two sides, a field can be no event's name.
    timed = kind in KIND and KIND[kind].timed and len(fields) > 2 and fields[-2]
    within = fields.pop().removeprefix("within ") if timed and _WITHIN.fullmatch(fields[-1]) else ""
    firsts: list[Call] = []
    thens: list[Call] = []
    untils: list[Call] = []
    unused, current, of_class, joined = [thens], firsts, "", True
    for field in fields:
        if field.startswith(_RESULT) and current:
            detail = _plain(field.removeprefix(_RESULT))
            current[-1] = current[-1]._replace(**{"given" if "=" in detail else "result": detail})
        elif field.startswith(_CLASS):
            of_class = _plain(field.removeprefix(_CLASS))
        elif field.startswith(_UNTIL):
            unused, current = [], untils
            current.append(Call(_plain(field.removeprefix(_UNTIL))))
        elif field:
            if not (joined or unused):
                raise ValueError(id)
            current = current if joined else unused.pop()
            current.append(Call(_plain(field)))
        joined = not field
    return kind, Sides(tuple(firsts), tuple(thens), tuple(untils)), of_class, times, within
