"""Which column of a table, or field of a record, plays which part."""

import re
from collections.abc import Sequence

import pyarrow as pa

from triage.io.delimited import MAX_COLUMNS, key, listed, position
from triage.io.input_file import InputFile
from triage.traces import patterns
from triage.traces.batches import MAYBE_DURATION
from triage.traces.reading import NO_COLUMN, Reading

_ENDS = "completetimestamp completetime completiontime endtimestamp endtime enddate end"
# Each part's usual names, as `key` spells them, the surest first.
_USUAL = {
    "trace": "trace caseconceptname caseid case casekey traceid caseidentifier casenumber caseno casename "
    "processinstanceid processinstance processid instanceid sessionid session requestid reqid correlationid "
    "runid run testid test transactionid fallid ticketid incidentid orderid ordernumber",
    "event": "conceptname eventconceptname activity activityname activityen event eventname eventtype "
    "activityde aktivität eventtemplate action operation operationname task taskname step activityid method "
    "function name ocelactivity",
    "object": "object objectid",
    "time": "timetimestamp eventtimetimestamp timestamp eventtime starttimestamp starttime startdate start "
    f"datetime eventtimestamp activitytime time ts {_ENDS} eventdate activitydate "
    "createdat zeitstempel zeit date datum",
    "end": _ENDS,
    "date": "date eventdate activitydate startdate datum",
    "year": "year",
    "month": "month",
    "day": "day",
    "rank": "sorting",
    "lifecycle": "lifecycletransition lifecycle",
    "message": "message content msg text log line",
    "thread": "thread threadid tid",
    "depth": "depth",
    "site": "site",
    "result": "result",
    "cut": "cut",
    "class": "class",
    "owner": "owner",
    "holder": "holder",
    "marks": "marks",
    "way": "way",
    "argument": "argument",
    "condition": "with",
}
USUAL = {part: names.split() for part, names in _USUAL.items()}
# In another tool's table the words from `depth` on mean something else: a factory's site, a diamond's cut.
_OURS_ALONE = [*_USUAL][[*_USUAL].index("depth") :]
# Failing a usual name: an event's moment by any name, or a column named after its date format.
_ANY_TIME = re.compile(r"(?!case).*(?:timestamp|datestamp|datetime|yyyy)|(?:event)?time(?:utc|gmt)$")
_WRITTEN_AT = re.compile(
    r"(?:created|creation|logged|occurred|recorded|performed|executed|log|asc)(?:at|on|date|time)(?:utc)?"
    r"|time(?:generated|created)|dateandtime"
)


def named(reading: Reading) -> dict[str, str]:
    """The columns that the user chose, without those that are groups of a pattern."""
    chosen = {
        part: getattr(reading, f"{part}_column") for part in ("trace", "event", "object", "time", "message")
    }
    groups = patterns.group_names(reading)
    return {part: name for part, name in chosen.items() if name and name not in groups}


def expected(reading: Reading) -> set[str]:
    """The keys by which a header is known."""
    return {*USUAL["trace"], *USUAL["event"], *USUAL["time"], *map(key, named(reading).values())}


def with_time_doubt(table: pa.Table, time_name: str | None) -> pa.Table:
    """Mark the table with MAYBE_DURATION, if its time column has so vague a name."""
    vague = key(time_name or "") in ("time", "zeit", "activitytime", "eventtime")
    return table.replace_schema_metadata({MAYBE_DURATION: b""}) if vague else table


def choose(names: Sequence[str], source: InputFile, reading: Reading) -> dict[str, int]:
    """Each part's position in `names`."""
    if len(names) > MAX_COLUMNS:
        raise source.error(f"has over {MAX_COLUMNS:,} columns")
    keys = [key(name) for name in names]
    chosen, from_pattern = named(reading), patterns.parts(reading)
    if "event" in from_pattern and "event" in chosen and "message" not in chosen:
        chosen["message"] = chosen.pop("event")
    columns: dict[str, int] = {}
    for part, name in chosen.items():
        if name in names or key(name) in keys:
            columns[part] = (
                position(source, names, name) if name in names else position(source, keys, key(name))
            )
        elif name != NO_COLUMN or part in ("event", "message"):
            raise source.error(f"has no column '{name}'; its columns are {listed(names)}")
    skipped = {*chosen, *from_pattern, *([] if reading.patterns else ["message"])}
    ours = {"trace", "event"} <= {*keys}
    skipped |= {"end"} if "time" in chosen else set()
    skipped |= set() if ours else {*_OURS_ALONE}
    is_logged = {"level", "levelname", "severity"} & {*keys} and {"message", "msg"} & {*keys}
    # In a logging library's fields, `name` is the logger's.
    skipped |= {"event"} if is_logged and {*USUAL["event"]} & {*keys} <= {"name"} else set()
    for part, usual in USUAL.items():
        usual = [part] if ours and part == "event" else usual
        if part == "time":
            usual = [*usual, *filter(_ANY_TIME.match, keys), *filter(_WRITTEN_AT.fullmatch, keys)]
        free = (name for name in usual if name in keys and keys.index(name) not in columns.values())
        if part not in skipped and (found := next(free, None)):
            columns[part] = position(source, keys, found) if part in ("trace", "event") else keys.index(found)
    needless = {"end", "date", "rank"} if "time" not in columns else set()
    if needless or len(columns.keys() & {"month", "date", "day"}) < 2:
        needless |= {"year", "month", "day"}
    columns = {part: place for part, place in columns.items() if part not in needless}
    for part in ["trace", "event", *(["message"] if reading.patterns else [])]:
        if part not in {*columns, *chosen, *from_pattern}:
            other = "read text with --pattern or --input-format plain"
            if "title" in keys or {"kind", "first", "then"} <= {*keys}:
                other = "review a list with --candidates"
            # Without a header, the names are a line of the log.
            among = listed(names) if source.quotes or columns else "those of its first line"
            raise source.error(
                f"has no {part} column among {among}; name it with --{part}-column, or {other}"
            )
    renamed = any(keys[columns[part]] != part for part in ("trace", "event") if part in columns)
    if renamed or "time" in columns:
        shown = (part for part in ("trace", "event", "object", "time") if part in columns)
        guesses = ", ".join(f"{part} = '{names[columns[part]]}'" for part in shown)
        untimed = "time" not in {*columns, *chosen, *from_pattern} and len(names) > len(columns)
        order = " No time column is known, so rows keep their order; see --time-column." * untimed
        source.notes.append(f"Columns: {guesses}.{order}")
    return columns
