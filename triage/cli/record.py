"""`triage record`: a Python program's calls, as traces."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli.options import bundled

if TYPE_CHECKING:
    from triage.checking.injections import Request

EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)
PACKAGES = click.option(
    "--package",
    "packages",
    metavar="NAME",
    multiple=True,
    help="Record this package or module in place of the project's own, such as sqlite3. Repeat it for more.",
)


def _request(given: dict[str, Any]) -> "Request | None":
    wanted, seconds, at = (given.pop(name) for name in ("inject", "inject_seconds", "inject_at"))
    if not (wanted or seconds or at):
        return None
    from triage.checking.injections import Request

    return Request(seconds, at or "")


_INJECT = [
    click.option(
        "--inject", is_flag=True, help="Run tests again and make calls raise, to see what is left open."
    ),
    click.option(
        "--inject-seconds",
        type=click.FloatRange(0, min_open=True),
        metavar="SECONDS",
        help="Stop making calls raise after so long.",
    ),
    click.option("--inject-at", metavar="FILE:LINE", help="Make only this line's calls raise."),
]
inject_options = bundled("injection", _INJECT, _request)


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("program", metavar="-- COMMAND...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="calls.csv.gz",
    show_default=True,
    help="The log to write: .csv or .csv.gz.",
)
@PACKAGES
@click.option("--rules", type=EXISTING, metavar="FILE", help="Also record whatever these rules name.")
@inject_options
def command(
    program: tuple[str, ...],
    output: Path,
    packages: tuple[str, ...],
    rules: Path | None,
    injection: "Request | None",
) -> None:
    """Record the calls that a Python program or test suite makes.

    Each test becomes one trace. No argument or return value is written. The command's output and exit
    code are its own.

    \b
    Examples:
      triage record -o calls.csv.gz -- pytest
      triage record --package sqlite3 -- python app.py
    """
    from triage.checking.packs import installed_rules
    from triage.checking.wanted import tape_folder_for
    from triage.cli.terminal import say, working
    from triage.record import recording
    from triage.text import counted

    recording.check_output(output)
    with tape_folder_for(rules, [*packages], everything=True) as folder:
        if injection:
            from triage.checking.rulebook import read_rulebook

            injection.write(folder, read_rulebook(rules).listed if rules else installed_rules())
        code = recording.run(program, folder)
        from triage.record.assemble import Recorded
        from triage.record.export import write_csv

        recorded = Recorded(folder)
        if (empty := recorded.why_empty()) and (code or not recorded.started):
            failed = f"the command failed with exit code {code}, and " * bool(code)
            say(f"triage: {output} was not written: {failed}{empty}")
            raise SystemExit(code or 2)
        with working():
            write_csv(recorded, output)
    cut = f" ({recorded.cut:,} cut short)" if recorded.cut else ""
    traces = counted(len(recorded.tests), "trace")
    say(f"Recorded {counted(recorded.calls, 'call')} in {traces}{cut} to {output}")
    if injection:
        say(recorded.injection_summary)
    if problem := empty or recorded.warning:
        say(f"triage: {problem}")
    raise SystemExit(code)
