"""Whether a log's level is that of an error, be it a word, a letter or a number."""

import re

GRAVE = "ERROR|ERRO?|EROR|SEVERE|FATAL?|FTL|CRITICAL|CRIT|D?PANIC|EMERG(?:ENCY)?"
IN_DIGITS = (
    r'\b(?i:(?:log)?level|lvl|severity)(?i:[_.]?n\w+)?\\?"? ?[:=] ?\\?"?\d+',
    r'\b(?i:priority)" ?: ?"\d',
    r"^<\d+>",
    r"\b[IWEF]\d{4} \d",
)
"""Regexes for the only words with digits that a line's message depends on."""
# By the level's key: syslog's numbers, Python's, OpenTelemetry's, and else Nextcloud's, pino's or Monolog's.
_GRAVE_NUMBERS = {
    "priority|severity$": "[0-3]",
    "no$": r"[45]\d",
    "number$": r"1[7-9]|2\d",
    "": "[34]|[56]0|[456].0",
}


def is_grave(key: str, level: str) -> bool:
    numbers = next(numbers for keys, numbers in _GRAVE_NUMBERS.items() if re.search(keys, key))
    return bool(re.fullmatch(f"(?i:{GRAVE}|ALERT|fail|[EF])|{numbers}", level))


def has_grave_word(field: str) -> bool:
    return bool(re.search(rf"\b(?:{GRAVE}|fail)\b", field, re.IGNORECASE))


def has_grave_letter(field: str) -> bool:
    """Whether a header's field starts with E or F, as klog, logcat and Ruby write them."""
    return bool(re.match(r"[\[<(]?[EF](?:\d{4} |[/,]|$)", field))
