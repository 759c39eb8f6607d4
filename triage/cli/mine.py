"""`triage mine`: the candidate rules, best first."""

import shutil
import sys
from pathlib import Path

import click

from triage.cli.choices import Choices, mining_choices
from triage.cli.options import SCHEDULER, SOURCE, TRACES
from triage.cli.output import write
from triage.cli.reading import reading_options
from triage.cli.terminal import say, working
from triage.text import counted
from triage.traces.reading import Reading


@click.command("mine")
@TRACES
@click.option("--format", "form", type=click.Choice(["table", "csv"]), help="A table to read, by default.")
@mining_choices
@SCHEDULER
@SOURCE
@reading_options
@click.option("--measures", is_flag=True, help="Add the 38 measures of Cao et al. to the CSV, raw.")
@click.option("--normalised", is_flag=True, help="Add them min-max normalised.")
def command(
    traces: tuple[Path, ...],
    form: str | None,
    choices: Choices,
    scheduler: str | None,
    source: Path | None,
    reading: Reading,
    measures: bool,
    normalised: bool,
) -> None:
    """List the candidate rules, the most probable first.

    \b
    Example:
        triage mine sample_traces/ZipFile/traces.csv.gz --format csv
    """
    measures = measures or normalised
    if measures and form == "table":
        raise click.UsageError("a table has no room for the measures: use --format csv")
    from triage.mining import listing
    from triage.mining.facts import guaranteed
    from triage.ranking.prior import resolve
    from triage.review import prepare
    from triage.review.prepare import prior_probability
    from triage.session.contents import About
    from triage.session.settings import Settings
    from triage.traces.read import settled

    settings = Settings(**choices.settings)
    with working():
        chosen = resolve(choices.prior())
        reading = settled(traces, reading)
        about = About(settings, reading)
        found, rules = prepare.mine(traces, about, None, scheduler, source or Path())
        if prepare.asks_of_sessions(about, found.sample, chosen):
            probability = prepare.of_sessions(rules, found.sample).probability
        else:
            probability = prior_probability(chosen, rules, found.sample)
        rules, columns = rules.recounted(found.sample), {}
        if measures:
            from triage.evidence.measures import measures as measure

            pairs = rules.kind, rules.first, rules.then, rules.scope
            columns = dict(measure(found.sample, *pairs, normalised=normalised))
    for line in found.summary.lines():
        say(line)
    if (measures or chosen.needs_measures) and len(found.sample) < found.summary.events:
        say(f"The 38 measures are those of a sample of {counted(len(found.sample), 'event')}.")
    say(f"Found {counted(len(rules), 'candidate')}. {found.left_out}".strip())
    as_csv = measures or form == "csv"
    if not as_csv and (dull := guaranteed(rules)).any():
        say(f"Only --format csv lists those that say that a constructor comes first: {dull.sum():,}.")
        rules, probability = rules.take((~dull).nonzero()[0]), probability[~dull]
    pieces = listing.as_csv(rules, probability, columns) if as_csv else listing.as_table(rules, probability)
    if not as_csv and sys.stdout.isatty() and len(rules) > shutil.get_terminal_size().lines:
        click.echo_via_pager(pieces)
    else:
        for piece in pieces:
            write(None, piece)
