"""What `check` and `baseline` judge: files of traces, or a command that they record themselves."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from triage.cli.options import FILE, bundled
from triage.cli.reading import reading_options
from triage.cli.record import PACKAGES, inject_options
from triage.cli.terminal import say, working
from triage.errors import TriageError
from triage.traces.reading import Reading

if TYPE_CHECKING:
    from triage.checking.injections import Request
    from triage.rules.listed import RuleFile
    from triage.traces.log import Log


class TakesCommand(click.Command):
    """Keeps whatever follows `--` apart from its own arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["program"] = tuple(args[end + 1 :])
        return super().parse_args(ctx, args[:end])


class Run(NamedTuple):
    traces: tuple[Path, ...]
    program: tuple[str, ...]
    packages: tuple[str, ...]
    reading: Reading
    injection: "Request | None"

    def log(self, rules: Path, book: "RuleFile") -> tuple["Log", int]:
        """Return the log, and the exit code of the command if there is one."""
        return self._recorded(rules, book) if self.program else (self._read(book), 0)

    def _read(self, book: "RuleFile") -> "Log":
        """Notes and errors quote none of the log, since it may hold secrets and anybody may read a CI log."""
        from triage.traces.log import Log
        from triage.traces.read import read_log

        if not self.traces:
            return Log.empty()
        with working():
            log, summary = read_log(self.traces, replace(self.reading.after(book.reading), quotes=False))
        for note in summary.notes:
            say(note)
        return log

    def _recorded(self, rules: Path, book: "RuleFile") -> tuple["Log", int]:
        from triage.checking.wanted import tape_folder_for
        from triage.record import recording
        from triage.record.assemble import Recorded
        from triage.session.file import is_session

        skimmed, everything = (None, True) if is_session(rules) else (rules, False)
        with tape_folder_for(skimmed, [*self.packages], everything=everything) as folder:
            if self.injection:
                self.injection.write(folder, book.listed)
            code, recorded = recording.run(self.program, folder), Recorded(folder)
            if not recorded.started:
                say(f"triage: nothing was checked, as {recorded.why_empty()}")
                raise SystemExit(code or 2)
            if self.injection:
                say(recorded.injection_summary)
            with working():
                return recorded.log(self.reading), code


def require_rules_file(rules: Path) -> None:
    if not rules.exists():
        pack = 'a pack\'s violations go into a toml file with a line such as packs = ["stdlib"]'
        raise TriageError(f"{rules}: no such file of rules; {pack}")


def _run(given: dict[str, Any]) -> Run:
    program = click.get_current_context().meta["program"]
    run = Run(
        given.pop("traces"), program, given.pop("packages"), given.pop("reading"), given.pop("injection")
    )
    if run.traces and not run.traces[0].exists() and shutil.which(run.traces[0]):
        raise click.UsageError(f"{run.traces[0]} is no file of traces; to record it, put `--` before it")
    if run.traces and run.program:
        raise click.UsageError("give either TRACES, or `--` and a command to record")
    if run.injection and not run.program:
        raise click.UsageError(
            "--inject takes `--` and a command; a log has the injections that it was recorded with"
        )
    return run


_TRACES = click.argument("traces", nargs=-1, type=FILE, metavar="[TRACES]... [-- COMMAND]")
run_options = bundled("run", [_TRACES, PACKAGES, inject_options, reading_options], _run)
