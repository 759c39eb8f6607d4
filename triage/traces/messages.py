"""A line of an application's log as its message: without the header, and with `<*>` for each value."""

import re
from contextlib import suppress

from triage.traces import json_logs, levels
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

_LEVELS = f"TRACE|DEBUG|DBG|VERBOSE|FINE(?:R|ST)?|INFO(?:RMATION)?|INF|NOTICE|WARN(?:ING)?|WRN|{levels.GRAVE}"
_LEVEL = rf"(?:{_LEVELS})(?![\w.])|\[ *(?:\w+:)?(?i:{_LEVELS}) *\]|(?i:{_LEVELS})(?=[:\t|])|info |debug "
_LEVEL += "|^(?:trce|dbug|fail)(?=: )"
_BRACKETS = r"\[(?:[^][]++|\[[^][]*+\])*+\]"
_SENTENCE = r"[,;:][A-Z][a-z]++(?![^\W_]*\d)|[,;][a-z]+\ "
# The first alternative that fits a field of the header names its kind.
_FIELD = re.compile(
    rf"""[\s|:,;\]-]*+(?:
    (?P<time>(?-x:(?:[DIWEF], )?[\[<(]?(?:<\d+>\d? ?|[IWEF]\d{{4}} )?(?:{STAMP})[>)]?|\[ *\d+\.\d+\]))
        (?:\ [\w.-]+(?=\ [\w./()-]+\[\d+\]:))?
    |(?P<level>(?-x:{_LEVEL}|(?<=\d )[VDIWEF](?= )|[VDIWEF]/(?=\S+ *\( *\d+\):)))
    |(?P<program>[\w./()-]+?)\ *[\[(]\ *\d+[\])]:
    |(?P<thread>\[\ *(?i:main)\ *\]|Main(?:Thread|Process)\b)
    |(?P<tag>\[[A-Za-z]+\])
    |(?P<value>{_BRACKETS}|[^\s|\d=]*+\d(?:(?!{_SENTENCE})[^\s|\[=])*+(?!=|\s*$))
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
_KEYED_LEVEL = re.compile(r'(?<!\S)(level|lvl|severity)="?(\w+)')
_FRAME = re.compile(
    r"(?:\s|#011)*(?:at (?:\S+ ?\(.*\)|\S+:\d+$|.* \(\S+:\d+\))"
    r"|File \".*\", line \d|\.\.\. \d+ (?:more|common)"
    r"|Traceback \(most recent|Caused by: \S+(?:Exception|Error)|goroutine \d+ \[)"
)
_REQUEST = re.compile(
    r'"?\b((?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) +)(?:HTTP/\S+ |")?'
    r'(/[^\s?"]*)\S*(?: HTTP/[\d.]+".*)?'
)
_RUN = re.compile(r"""[^\s=,;()\[\]{}"'<>|]+""")
_SUFFIXES = "txt|log|csv|json|xml|ya?ml|conf|cfg|ini|dat|tmp|pdf|png|jpg|html|zip|gz|com|org|net"
_VALUE = re.compile(rf"\d|^[.~]*[/\\].|[/\\].*[/\\.]|\w@\w|^[a-f]{{7,}}$|\w\.(?:{_SUFFIXES})$")
_VALUES = re.compile(r"<\*>(?:[ ,:]+<\*>| (?:[kKMGT]i?B|B|bytes?|[mnµu]?s|secs?|seconds?)\b)+")


def message(line: str) -> tuple[str, bool]:
    """Return the message, and whether it is an event: a header with a time or a level stood before it."""
    text, headed = _unmasked(line)
    return " ".join(_masked(text[:2000]).split()[:MAX_WORDS]), headed


def _unmasked(line: str, depth: int = 0) -> tuple[str, bool]:
    """As `message`, with the values still in it. `depth` counts the records around the line."""
    brace = line.find('{"', 0, 300) if line[:1] != "{" else 0
    if brace < 0 or not (said := _in_json(line[brace:], depth)):
        return _in_text(line)
    # A full stop stands in for the record, so that the header is read as that of a message.
    header, headed = _in_text(f"{line[:brace]}.") if brace else ("", False)
    # Before a record may stand a program's name. After more words, it is a detail of their message.
    if brace and not (line[:brace].endswith("]: ") or header == "." or (not headed and "level" in line)):
        return _in_text(line)
    return header[:-1] * headed + said[0], said[1]


def _in_text(line: str) -> tuple[str, bool]:
    indented, rest, grave, keyed = line[:1].isspace(), line[:2000], False, 0
    if re.match(r"\w+=", rest):
        level = _KEYED_LEVEL.search(_KEYED_MESSAGE.sub("", rest))
        grave = bool(level and levels.is_grave(level[1], level[2]))
        rest, keyed = _KEYED_HEADER.subn("", rest)
    elif priority := re.match(r"<(\d{1,3})>", rest):
        grave = int(priority[1]) % 8 <= 3
    rest = _SYSLOG_HOST.sub(r"\1\2", _KEYED_MESSAGE.sub(r"\1", rest))
    at, kept, headed = 0, list[str](), bool(keyed)
    while found := _FIELD.match(rest, at):
        kind, at = str(found.lastgroup), found.end()
        if kind == "time" and not headed:
            kept.clear()  # Before the time stand a host or a user.
        headed |= kind in ("time", "level")
        # A failure often has the words of the success, at another level.
        if kind in ("program", "tag", "logger") or (kind == "level" and levels.has_grave_word(found[kind])):
            kept.append(found[kind])
        elif kind in ("time", "level"):
            grave |= levels.has_grave_letter(found[kind])
        # Syslog puts its header before each line of a stack trace.
        indented |= kind == "program" and rest.startswith(("   ", " \t"), at)
    if not headed:
        return rest, False
    text = rest[at:].lstrip(" \t|:,;]-")
    error = ["ERROR"] * (grave and not any(map(levels.has_grave_word, kept)))
    return " ".join([*error, *kept, text]), not indented and not _FRAME.match(text)


def _in_json(line: str, depth: int) -> tuple[str, bool] | None:
    """Return a record's message, up to its first line end."""
    with suppress(ValueError, RecursionError):
        fields = json_logs.fields_of(line)
        if (text := json_logs.message(fields)) is None:
            return None
        name, level = json_logs.level(fields)
        error = "ERROR " * levels.is_grave(name, level)
        # A journal or a log shipper holds another log's line, with that log's header.
        if name in ("", "priority") and depth < 2 and re.match(rf'\{{"|\w+=|\W?(?:{STAMP}|{_LEVEL})', text):
            inner, headed = _unmasked(text.partition("\n")[0], depth + 1)
            if headed:
                return inner, True
        is_event = not _FRAME.match(text) and not (name in ("", "priority") and text.startswith(("  ", "\t")))
        if "\\" in line:
            # Other escapes stay as they are written, since templates have them so.
            written = re.sub(
                r'\\([^"n])|\\.', lambda at: at[0].replace("\\", "\\\\") if at[1] else at[0], line
            )
            text = json_logs.message(json_logs.fields_of(written)) or text
        return error + text.partition("\n")[0], is_event
    return None


def _masked(text: str) -> str:
    if request := _REQUEST.search(text):
        route = re.sub(r"[^/\d]*+\d[^/]*", WILD, request[2])
        return f"{_masked(text[: request.start()])}{request[1]}{route}{_masked(text[request.end() :])}"
    return _VALUES.sub(WILD, _RUN.sub(_without_value, text))


def _without_value(run: re.Match[str]) -> str:
    word = run[0].rstrip(".:!?")
    if not _VALUE.search(word):
        return run[0]
    key = re.match(r"[A-Za-z_]*:(?=[^\W_]*\d|/\w)", word)
    return f"{key[0] if key else ''}{WILD}{run[0][len(word) :]}"
