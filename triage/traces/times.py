"""Times as people write them, turned into numbers that sort.

A date may lack its year, and a clock, AM or PM, and a zone may follow it. A zone is an offset or a common
abbreviation; any other must be the same in every row.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from triage.arrays import Bools
from triage.io.input_file import InputFile
from triage.traces.reading import DATE_ORDERS, Reading

SECOND = 1_000_000
DAY = 86_400 * SECOND

_MISSING = ["", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "0000-00-00 00:00:00"]
_UNSET = "0001-01-01"
"""The time that Go and .NET write where none was set."""
_AROUND_CLOCK = (
    r"(?s)^(?:(?P<before>|.*?\D)(?P<hour>\d\d?):(?P<minute>\d\d?)"
    r"(?:[:.](?P<second>\d\d?)(?:[.,](?P<part>\d+)|:(?P<count>\d+))?)?)?(?P<after>.*)$"
)
# Such as 31012024, which would sort wrongly as a number.
_YEAR_LAST = r"^([0-3]\d)([0-3]\d)((?:19|20)\d\d)\b"
_DOTTED_CLOCK = r"^(\d+[-./]\w+[-./]\d+)(?:[ :-]+(\d\d?)[.h](\d\d)|:(\d\d):(\d\d))"
_DASHED_CLOCK = r"^(\d{4}-\d\d-\d\d)[ T_-](\d\d)[_-](\d\d)[_-]"
_ELAPSED = r"^(?:(?P<d>\d+) days?,? )?(?P<h>\d+):(?P<m>\d\d)(?::(?P<s>\d\d(?:\.\d+)?))?$"
_HALF = re.compile(r"\b([ap])\.? ?m\b\.?", re.IGNORECASE)
# dateutil would read GMT+2 as POSIX does, to the west, and knows few zones by name.
_OFFSET = re.compile(r"\W*?(?:utc|gmt|z)?\s*([+-])(\d\d?):?(\d\d)?(?:\s*[(\[].*| [a-z]+\b)?", re.IGNORECASE)
_IN_DIGITS = re.compile(r"^(?:[^\W\d]+\W+)?(\d\d?)[-./ ]+(\d\d?)\b")
_MONTH = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]+", re.IGNORECASE)
_HOURS_EAST = {"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_HOURS_EAST |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_HOURS_EAST |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "UTC": 0, "GMT": 0, "Z": 0}
_ZONE = re.compile(rf"\b(?:{'|'.join(_HOURS_EAST)})\b", re.IGNORECASE)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Syslog and logcat leave out the year. This one is a leap year, and before any that is written.
_NO_YEAR = datetime(400, 1, 1)
_EXCELS_DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)


@dataclass(frozen=True)
class Times:
    readings: dict[str, NDArray[Any]]
    """The rows' times under each order of day and month that fits them all."""
    present: Bools
    kind: str
    """One of number, clock (without a date), local (microseconds since 1970, in no zone) and date."""


def parse(column: pa.ChunkedArray, source: InputFile, reading: Reading) -> Times:
    text = column.fill_null("")
    if (
        not reading.time_format
        and (iso := _iso(text))
        and not ((iso[0] < 0).any() and _UNSET in pc.min(text).as_py())
    ):
        return Times({"": iso[0]}, np.ones(len(text), bool), iso[1])
    text = pc.utf8_trim_whitespace(text)
    missing = pc.or_(pc.is_in(pc.ascii_lower(text), pa.array(_MISSING)), pc.starts_with(text, _UNSET))
    present = pc.invert(missing).to_numpy()
    text = text if present.all() else text.filter(present)
    if reading.time_format:
        readings, kind = {"": _by_format(text, source, reading.time_format)}, "date"
    else:
        if all(pc.all(pc.match_substring_regex(part, _YEAR_LAST)).as_py() for part in (text[:50], text)):
            text = pc.replace_substring_regex(text, _YEAR_LAST, r"\1/\2/\3")
        plain = _numbers(text) or _elapsed(text) or _iso(pc.replace_substring(text, ",", "."))
        readings, kind = (
            ({"": plain[0]}, plain[1]) if plain else _dates_and_clocks(text, source, reading.dates)
        )
    for order, values in readings.items():
        readings[order] = np.zeros(len(present), values.dtype)
        readings[order][present] = values
    return Times(readings, present, kind)


def _cast(text: pa.ChunkedArray, kind: pa.DataType) -> NDArray[Any] | None:
    with suppress(pa.ArrowInvalid):
        text[:50].cast(kind)  # Failing on every row is slow.
        return np.asarray(text.cast(kind).to_numpy())
    return None


def _microseconds(moment: datetime) -> int:
    """Return the microseconds since 1970. A moment without a zone counts as UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def _iso(text: pa.ChunkedArray) -> tuple[NDArray[Any], str] | None:
    for unit, zone in ("us", None), ("us", "UTC"), ("ns", None), ("ns", "UTC"):
        if (found := _cast(text, pa.timestamp(unit, zone))) is not None:
            return found.view(np.int64), "local" if (unit, zone) == ("us", None) else "date"
    return None


def _numbers(text: pa.ChunkedArray) -> tuple[NDArray[Any], str] | None:
    for respell in False, True:
        for kind in pa.int64(), pa.float64():
            if _cast(_in_digits(text[:50]) if respell else text[:50], kind) is None:
                continue
            if (found := _cast(_in_digits(text) if respell else text, kind)) is not None:
                return _in_one_unit(found), "number"
    return None


def _elapsed(text: pa.ChunkedArray) -> tuple[NDArray[Any], str] | None:
    """Return the seconds of times such as 25:00:00 or `1 day, 1:00:00`, if any of them is no clock."""
    if not len(text) or not re.match(_ELAPSED, text[0].as_py()):
        return None
    found = pc.extract_regex(text, _ELAPSED).combine_chunks()
    if found.null_count:
        return None
    days, hours, minutes, seconds = (
        pc.utf8_lpad(part, 1, "0").cast(pa.float64()).to_numpy() for part in found.flatten()
    )
    total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    return (total, "number") if total.max() > 86_400 or days.any() or "day" in text[0].as_py() else None


def _in_one_unit(numbers: NDArray[Any]) -> NDArray[Any]:
    """Return Unix times in seconds, if some count seconds and others, say, milliseconds."""
    if not len(numbers) or not 1e9 <= numbers.min() < numbers.max() / 400 < np.inf:
        return numbers
    seconds = numbers / 1000.0 ** (np.log10(numbers) // 3 - 3)
    return seconds if seconds.max() < 2.2e9 else numbers


def _in_digits(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the text with a point for a decimal comma, and no gap between a date and a clock in digits."""
    return pc.replace_substring(
        pc.replace_substring_regex(text, r"^(\d{6}|\d{8})[ T](\d{6})Z?$", r"\1\2"), ",", "."
    )


def _by_format(text: pa.ChunkedArray, source: InputFile, form: str) -> NDArray[Any]:
    year, prefix = ("", "") if re.search("%[YyGcx]", form) else (f"{_NO_YEAR.year:04} ", "%Y ")

    def moment(written: str) -> int:
        try:
            found = datetime.strptime(year + written, prefix + form)
        except (ValueError, re.error):
            raise source.error(
                f"the time {source.quoted(written)} does not fit --time-format '{form}'"
            ) from None
        return _microseconds(found)

    distinct = text.combine_chunks().dictionary_encode()
    moments = np.array([*map(moment, distinct.dictionary.to_pylist())], np.int64)
    return np.asarray((_across_new_year(moments) if "%d" in form else moments)[distinct.indices.to_numpy()])


def _dates_and_clocks(
    text: pa.ChunkedArray, source: InputFile, dates: str | None
) -> tuple[dict[str, NDArray[Any]], str]:
    """Read all the clocks at once, and each distinct date around them once, in each order that fits."""

    def number(digits: pa.Array) -> NDArray[Any]:
        return np.asarray(pc.utf8_lpad(digits, 1, "0").cast(pa.int64()).to_numpy())

    if re.match(_DASHED_CLOCK, text[0].as_py()):
        text = pc.replace_substring_regex(text, _DASHED_CLOCK, r"\1 \2:\3:")
    if pc.any(pc.match_substring_regex(text, _DOTTED_CLOCK)).as_py():
        text = pc.replace_substring_regex(text, _DOTTED_CLOCK, r"\1 \2\4:\3\5")
    found = pc.extract_regex(text, _AROUND_CLOCK).combine_chunks()
    hour, minute, second = (number(found.field(name)) for name in ("hour", "minute", "second"))
    # After a colon stands a count, such as of milliseconds: 29:98 is before 29:606.
    width = max(3, pc.max(pc.binary_length(found.field("count"))).as_py())
    counted = pc.utf8_lpad(found.field("count"), min(width, 9), "0")
    part = sum(
        number(pc.utf8_rpad(pc.utf8_slice_codeunits(each, 0, 6), 6, "0"))
        for each in (found.field("part"), counted)
    )
    before, after = found.field("before"), found.field("after")
    around = pc.binary_join_element_wise(before, after, "\0").dictionary_encode()
    codes = around.indices.to_numpy()
    days, halves, offsets = zip(*map(_around_clock, around.dictionary.to_pylist()), strict=True)
    half = np.array(halves)[codes]
    valid = (hour <= 24) & (minute < 60) & (second <= 60)
    hour = np.where(half >= 0, hour % 12 + 12 * half, hour)
    east = np.array([each or 0 for each in offsets])[codes]
    clock = (hour * 3600 + minute * 60 + second - east) * SECOND + part
    if len({*days}) == 1 and not re.search(r"\d", days[0]) and valid.all() and found.field("hour")[0].as_py():
        return {"": clock}, "clock"
    readings, faults, spread = {}, [], np.inf
    known: dict[tuple[str, str], tuple[int, str] | None] = {}
    for order in [dates] if dates else DATE_ORDERS:
        keys = [(day, order if _IN_DIGITS.search(day) else "") for day in days]
        known |= {key: _day(*key) for key in {*keys} - known.keys()}
        midnights = [known[key] for key in keys]
        # A word that is not understood, such as a zone's name, does no harm while every row has it.
        sound = np.array([bool(each and midnights[0] and each[1] == midnights[0][1]) for each in midnights])
        if (bad := ~valid | ~sound[codes]).any():
            faults.append(int(bad.argmax()))
        else:
            midnight = _across_new_year(np.array([each[0] for each in midnights if each]))
            # Few write 17/06/09 for 2017, so that is believed only if it brings the days closer together.
            if order != "year-first" or "-" in days[0] or np.ptp(midnight) + DAY < spread:
                readings[order] = midnight[codes] + clock
            spread = min(spread, np.ptp(midnight))
    if not readings:
        raise source.error(
            f"cannot read the time {source.quoted(text[max(faults)].as_py())} like the others; give its "
            "--time-format, or give --time-column another column, or 'none' for the file's order"
        )
    return readings, "local" if {*offsets} == {None} else "date"


def _around_clock(text: str) -> tuple[str, int, int | None]:
    """The date's text; 0 for AM, 1 for PM or else -1; and the seconds east of UTC, if they are given."""
    half = "ap".index(found[1].lower()) if (found := _HALF.search(text)) else -1
    before, after = _HALF.sub("", text[:200]).partition("\0")[::2]
    offset = None
    if found := _OFFSET.match(after):
        offset = int(found[1] + "1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
        after = after[found.end() :]
    elif found := _ZONE.search(after):
        offset, after = _HOURS_EAST[found[0].upper()] * 3600, _ZONE.sub("", after)
    return f"{before.removesuffix('T')} {after}".strip(" -_:,[]"), half, offset


@lru_cache(1 << 16)
def _day(text: str, order: str) -> tuple[int, str] | None:
    """Its midnight and the words that were not understood, or None if the text is no date in that order."""
    from dateutil import parser

    def parsed(default: datetime) -> tuple[datetime, tuple[str, ...]]:
        return parser.parse(
            text,
            default=default,
            dayfirst=order == "day-first",
            yearfirst=order == "year-first",
            fuzzy_with_tokens=True,
            ignoretz=True,
        )

    if re.fullmatch(r"\d{5}", text):
        return _microseconds(_EXCELS_DAY_ZERO + timedelta(int(text))), ""
    text = _MONTH.sub(r"\1", re.sub(r"^(\d\d?)\.(\d\d?)\.?$", r"\1/\2", text))
    try:
        day, skipped = parsed(_NO_YEAR)
        # dateutil would take "5 ms" for the fifth of January.
        if 1 in (day.day, day.month) and day != parsed(_NO_YEAR.replace(month=3, day=3))[0]:
            return None
    except (ValueError, ArithmeticError):
        return None
    # dateutil falls back on another order, row by row.
    wanted = {"day-first": (day.day, day.month), "month-first": (day.month, day.day)}
    digits = _IN_DIGITS.search(text)
    if digits and (int(digits[1]), int(digits[2])) != wanted.get(order, (day.year % 100, day.month)):
        return None
    words = re.findall(r"[^\W\d_]+", " ".join(skipped))
    return _microseconds(day), " ".join(word for word in words if word.lower() not in parser.parserinfo.JUMP)


def _across_new_year(moments: NDArray[Any]) -> NDArray[Any]:
    """Move the first months into the next year, if dates without a year leave out the summer."""
    since_july = (moments - _microseconds(_NO_YEAR.replace(month=7))) // DAY
    wraps = (abs(since_july) < 185).all() and (abs(since_july) > 90).all()
    return np.where(wraps & (since_july < 0), moments + 366 * DAY, moments)
