"""`triage inspect`: what the readers make of some files."""

from typing import TYPE_CHECKING, Any

import click

from triage.cli.reading import reading_options
from triage.cli.terminal import working
from triage.io.spreadsheet import as_json
from triage.text import counted, printable
from triage.traces.reading import Reading

if TYPE_CHECKING:
    from triage.traces.log import Log

SHOWN_TRACES = 3
SHOWN_EVENTS = 12
SHOWN_NAMES = 8
SHOWN_FIELDS = 4
SHOWN_TEMPLATES = 60


@click.command("inspect")
@click.argument("traces", nargs=-1, required=True)
@click.option("--json", "for_scripts", is_flag=True, help="Print the same as JSON.")
@reading_options
def command(traces: tuple[str, ...], for_scripts: bool, reading: Reading) -> None:
    """Show how traces are read, before you review them.

    TRACES are files, folders, or - for standard input.

    \b
    Example:
      triage inspect app.log
      triage inspect app.log --pattern 'req=(?P<trace>\\d+) (?P<event>\\w+)'
    """
    import numpy as np

    from triage.traces.read import read_log, settled

    with working():
        reading = settled(traces, reading)
        log, summary = read_log(traces, reading)
    uses = np.bincount(log.event, minlength=len(log.names))
    shown = np.argsort(-uses, kind="stable")[: SHOWN_TEMPLATES if reading.templates else SHOWN_NAMES]
    commonest = {log.names[code]: int(uses[code]) for code in shown}
    preview = [_preview(log, trace) for trace in range(min(log.traces, SHOWN_TRACES))]
    if for_scripts:
        counts = {"traces": log.traces, "events": len(log), "names": len(log.names), "files": summary.files}
        found: dict[str, object] = {**counts, "formats": summary.formats, "notes": summary.notes}
        found |= {"commonest": commonest, "preview": preview}
        if reading.templates:
            found |= {"templates": reading.templates, "trace_field": reading.trace_field}
        click.echo(as_json(found, indent=2))
        return
    heading = "Message templates" if reading.templates else "Commonest events"
    lines = [summary.lines()[0], *summary.notes, "", heading]
    lines += [f"{count:>12,}  {name[:100]}" for name, count in commonest.items()]
    if reading.templates and len(log.names) > len(shown):
        lines += [f"  ... and {len(log.names) - len(shown):,} more, which --json lists"]
    if reading.templates:
        lines += ["", "Fields that could be the trace id; choose with --trace-column NAME or --pattern"]
        lines += _fields(traces, reading) or ["  none"]
    for trace in preview:
        lines += ["", f"Trace {trace['trace'][:100]} ({counted(trace['length'], 'event')})"]
        lines += [_line(event) for event in trace["events"]]
        if trace["length"] > SHOWN_EVENTS:
            lines.append("  ...")
    click.echo("\n".join(map(printable, lines)))


def _fields(traces: tuple[str, ...], reading: Reading) -> list[str]:
    from triage.traces.formats import raw
    from triage.traces.read import raw_logs

    return [
        f"  {field.name}, such as {field.example}, on {field.share:.0%} of the lines"
        + " (in use)" * (field.regex == reading.trace_field)
        for field in raw.fields(raw_logs(traces, reading), reading)[:SHOWN_FIELDS]
    ]


def _preview(log: "Log", trace: int) -> dict[str, Any]:
    from triage.traces.log import NONE, Result

    start, end = log.starts[trace : trace + 2].tolist()
    events = []
    for row in range(start, min(end, start + SHOWN_EVENTS)):
        event: dict[str, Any] = {"event": log.names[log.event[row]]}
        if log.depth is not None:
            event["depth"] = int(log.depth[row])
        if log.object is not None and log.object[row] != NONE:
            event["object"] = int(log.object[row])
        if log.result is not None and log.result[row] == Result.THROW:
            event["failed"] = True
        events.append(event)
    return {"trace": log.trace_names[trace], "length": end - start, "events": events}


def _line(event: dict[str, Any]) -> str:
    name = "  " * (1 + min(event.get("depth", 0), 20)) + str(event["event"])[:100]
    marks = [f"object {event['object']}"] if "object" in event else []
    marks += ["failed"] if "failed" in event else []
    return f"{name:<40}  {', '.join(marks)}".rstrip()
