"""The `triage` command: finds the subcommand, and turns errors into one line."""

import atexit
import gc
import os
import sys
from importlib import import_module

import click

from triage.cli.terminal import say, while_read
from triage.errors import TriageError

# Each name is a module of this package that holds a click command called `command`.
SECTIONS = {
    "Main commands": ["record", "review", "export", "check", "problems"],
    "Look around": ["demo", "inspect", "mine", "explain", "status", "report"],
    "Keep a review going": ["baseline", "add", "merge", "recheck", "audit", "next", "answer"],
    "Train and measure": ["train", "simulate", "evaluate"],
}


class Commands(click.Group):
    """Imports a subcommand only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if near := get_close_matches(args[0], names, 1, 0.7):
                ctx.fail(f"No such command '{args[0]}'. Did you mean '{near[0]}'?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        # Click would exit with 1, which means that `check` found violations.
        with while_read(sys.stdout):
            super().invoke(ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(8), _load(name).get_short_help_str(68)) for name in names])


def _load(name: str) -> click.Command:
    command: click.Command = import_module(f"triage.cli.{name}").command
    return command


@click.group(
    cls=Commands,
    invoke_without_command=True,
    subcommand_metavar="COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="rule-triage")
@click.pass_context
def triage(context: click.Context) -> None:
    """Find the real rules in execution traces, in the fewest answers, and check them in CI.

    Try `triage demo`. Each command's --help has an example.
    """
    from triage.cli.project import defaults

    if not (name := context.invoked_subcommand):
        with while_read(sys.stderr):
            click.echo(context.get_help(), err=True)
        context.exit(2)
    context.default_map = {name: defaults(_load(name))}


def main() -> None:
    # OpenBLAS's idle threads would otherwise spin for a tenth of a second in every command.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Collecting cycles would take a tenth of a short command, and most of its exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        try:
            sys.exit(triage(prog_name="triage", standalone_mode=False))
        finally:
            with while_read(sys.stdout):
                sys.stdout.flush()
    except click.UsageError as error:
        where = error.ctx.command_path if error.ctx else "triage"
        cause = " ".join(error.format_message().split()).rstrip(".")
        _fail(f"{cause}{' See' if cause.endswith(('?', '?)')) else '; see'} `{where} --help`")
    except click.Abort:
        # Not click's 1, which means that `check` found violations.
        sys.exit(130)
    except (TriageError, click.ClickException) as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str) -> None:
    say(f"triage: {message}")
    sys.exit(2)
