"""A line of an application's log as its message: without the header, and with `<*>` for each value."""

import re

from triage.traces.templates import WILD

MAX_WORDS = 40

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_WEEKDAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? "
_CLOCK = r"\d\d?:\d\d?:\d\d?(?:[.,:]\d+)?(?: ?[AP]M\b)?(?: ?(?:(?:Z|UTC|GMT)\b|[+-]\d\d:?\d\d\b))?"
_DATE = (
    rf"\d{{1,4}}[-/.](?:\d\d?|{_MONTH})(?:[-/.]\d{{1,4}})?|\d{{8}}"
    rf"|(?:{_WEEKDAY})?(?:{_MONTH} +\d\d?,?(?: \d{{4}})?|\d\d? {_MONTH},? \d{{4}})"
)
STAMP = (
    rf"{_WEEKDAY}{_MONTH} +\d\d? {_CLOCK}(?: [A-Z]{{3,4}})? \d{{4}}\b|(?:(?:{_DATE})[ T:_,-]+)?{_CLOCK}"
    r"|\d{4}-\d\d-\d\d[ T]\d\d:\d\d|\d{6} \d{6}\b|\d{10}(?:\d{3}|\.\d+)?\b"
)

_GRAVE = "ERROR|ERR|SEVERE|FATAL|CRITICAL|CRIT|PANIC"
_LEVELS = f"TRACE|DEBUG|DBG|VERBOSE|FINE(?:R|ST)?|INFO(?:RMATION)?|INF|NOTICE|WARN(?:ING)?|WRN|{_GRAVE}"
_LEVEL = rf"(?:{_LEVELS})(?![\w.])|\[ *(?:\w+:)?(?i:{_LEVELS}) *\]|(?i:{_LEVELS})(?=[:\t|])|info |debug "
_LEVEL += "|^(?:trce|dbug|fail)(?=: )"
_BRACKETS = r"\[(?:[^][]++|\[[^][]*+\])*+\]"
# The first alternative that fits a field of the header names its kind.
_FIELD = re.compile(
    rf"""[\s|:,;\]-]*+(?:
    (?P<time>(?-x:(?:[DIWEF], )?[\[<(]?(?:<\d+>\d? ?|[IWEF]\d{{4}} )?(?:{STAMP})[>)]?|\[ *\d+\.\d+\]))
        (?:\ [\w.-]+(?=\ [\w./()-]+\[\d+\]:))?
    |(?P<level>(?-x:{_LEVEL}|(?<=\d )[VDIWEF](?= )|[VDIWEF]/(?=\S+ *\( *\d+\):)))
    |(?P<program>[\w./()-]+?)\ *[\[(]\ *\d+[\])]:
    |(?P<thread>\[\ *(?i:main)\ *\]|Main(?:Thread|Process)\b)
    |(?P<tag>\[[A-Za-z]+\])
    |(?P<value>{_BRACKETS}|[^\s|\d=]*+\d(?:(?![,;:][A-Z][a-z]|[,;][a-z]+\ )[^\s|\[=])*+(?!=|\s*$))
    |(?P<logger>[\w$]+(?:(?:\.|::)[\w$]+)+:?(?=[\s\]])|[\w.]+(?=[\s|:-]++(?:(?-x:{_LEVEL}|\[?(?:{STAMP})))))
    )""",
    re.VERBOSE,
)
_SYSLOG_HOST = re.compile(
    rf"^((?:<\d+>)?{_MONTH} +\d+ {_CLOCK}|\S+T[\d:.]+[+-]\d\d:\d\d) (?!{_LEVEL})[\w.-]+(?= [\w./-]+: )"
    r"|^(<\d+>\d \S+) \S+"
)
# Logs of key=value pairs have no header, but these keys.
_KEYED_HEADER = re.compile(r'(?<!\S)(?:ts?|time|timestamp|level|lvl|severity|caller)=(?:"[^"]*"|\S*)')
_KEYED_MESSAGE = re.compile(r'(?<!\S)(?:msg|message)="([^"]*)"')
# Logs in JSON have them too. A message counts up to its first line end.
JSON_MESSAGE = re.compile(r'\{(?:(?!\[ ?\{).)*?"(?i:msg|message)": ?"((?:[^"\\]++|\\[^n])*+)')
_JSON_GRAVE = re.compile(rf'"(?:level(?:name)?|severity)": ?"(?:{_GRAVE})"', re.IGNORECASE)
_REQUEST = re.compile(
    r'"?\b((?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) +)(?:HTTP/\S+ |")?'
    r'(/[^\s?"]*)\S*(?: HTTP/[\d.]+".*)?'
)
_RUN = re.compile(r"""[^\s=,;()\[\]{}"'<>|]+""")
_SUFFIXES = "txt|log|csv|json|xml|ya?ml|conf|cfg|ini|dat|tmp|pdf|png|jpg|html|zip|gz|com|org|net"
_VALUE = re.compile(rf"\d|^[.~]*[/\\].|[/\\].*[/\\.]|\w@\w|^[a-f]{{7,}}$|\w\.(?:{_SUFFIXES})$")
_VALUES = re.compile(r"<\*>(?:[ ,:]+<\*>| (?:[kKMGT]i?B|B|bytes?|[mnµu]?s|secs?|seconds?)\b)+")


def message(line: str) -> tuple[str, bool]:
    """The message, and whether a header with a time or a level stood before it."""
    indented = line[:1].isspace()
    if said := JSON_MESSAGE.match(line):
        text = "ERROR " * bool(_JSON_GRAVE.search(line)) + said[1][:2000].replace('\\"', '"')
        return " ".join(_masked(text).split()[:MAX_WORDS]), True
    line, keyed = _KEYED_HEADER.subn("", line[:2000]) if re.match(r"\w+=", line) else (line[:2000], 0)
    line = _SYSLOG_HOST.sub(r"\1\2", _KEYED_MESSAGE.sub(r"\1", line))
    at, kept, headed = 0, list[str](), bool(keyed)
    while found := _FIELD.match(line, at):
        kind, at = str(found.lastgroup), found.end()
        if kind == "time" and not headed:
            kept.clear()  # Before the time stand a host or a user.
        headed |= kind in ("time", "level")
        # A failure often has the words of the success, at another level.
        if kind in ("program", "tag", "logger") or (
            kind == "level" and re.search(f"{_GRAVE}|fail", found[kind], re.I)
        ):
            kept.append(found[kind])
    text = " ".join([*kept, line[at:].lstrip(" \t|:,;]-")]) if headed else line
    return " ".join(_masked(text).split()[:MAX_WORDS]), headed and not indented


def _masked(text: str) -> str:
    if request := _REQUEST.search(text):
        route = re.sub(r"[^/\d]*+\d[^/]*", WILD, request[2])
        return f"{_masked(text[: request.start()])}{request[1]}{route}{_masked(text[request.end() :])}"
    return _VALUES.sub(WILD, _RUN.sub(_without_value, text))


def _without_value(run: re.Match[str]) -> str:
    word = run[0].rstrip(".:!?")
    if not _VALUE.search(word):
        return run[0]
    key = re.match(r"[A-Za-z_]*:(?=\d|/\w)", word)
    return f"{key[0] if key else ''}{WILD}{run[0][len(word) :]}"
