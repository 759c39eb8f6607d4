"""`triage mine`: every candidate rule, best first."""

import shutil
import sys
from pathlib import Path

import click

from triage.cli.output import FILE, write
from triage.cli.reading import reading_options
from triage.cli.terminal import say, working
from triage.rules.rule import KINDS, Kind
from triage.text import counted
from triage.traces.reading import Reading


def _kinds(context: click.Context, option: click.Parameter, text: str) -> list[Kind]:
    return [click.Choice(KINDS, False).convert(word.strip(), option, context) for word in text.split(",")]


@click.command("mine")
@click.argument("traces", nargs=-1, required=True, type=FILE)
@click.option("--format", "form", type=click.Choice(["table", "csv"]), help="A table to read, by default.")
@click.option(
    "--kinds", default=",".join(KINDS), callback=_kinds, metavar="K,K", help=f"Of {', '.join(KINDS)}."
)
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    metavar="X",
    help="Every rule that at least this share of its triggers satisfy, and no other.",
)
@click.option("--prior", metavar="FILE", help="Rank with this result of `triage train`.")
@click.option("--scheduler", metavar="ADDRESS", help="Count on this Dask cluster.")
@reading_options
@click.option("--ranker", metavar="NAME", help="Rank with a method of Cao et al., such as odds-ratio.")
@click.option("--measures", is_flag=True, help="Add their 38 measures to the CSV, raw.")
@click.option("--normalised", is_flag=True, help="Add them min-max normalised.")
def command(
    traces: tuple[Path, ...],
    form: str | None,
    kinds: list[Kind],
    min_confidence: float | None,
    prior: str | None,
    scheduler: str | None,
    reading: Reading,
    ranker: str | None,
    measures: bool,
    normalised: bool,
) -> None:
    """List every candidate rule, the most probable first.

    \b
    Example:
        triage mine sample_traces/ZipFile/traces.csv.gz --format csv
    """
    measures = measures or normalised
    if prior and ranker:
        raise click.UsageError("give --prior or --ranker, not both: a prior names its own ranker")
    if measures and form == "table":
        raise click.UsageError("a table has no room for the measures: use --format csv")
    from triage.belief import prior_probability
    from triage.mining import listing
    from triage.mining.candidates import mined
    from triage.mining.tally import tally
    from triage.ranking import prior as priors

    with working():
        chosen = priors.named(ranker) if ranker else priors.resolve(prior)
        found = tally(traces, reading, min_confidence=min_confidence, scheduler=scheduler)
        rules = mined(found, kinds, min_confidence)
        probability = prior_probability(chosen, rules, found.sample)
        columns = {}
        if measures:
            from triage.mining.measures import measures as measure

            columns = dict(
                measure(found.sample, rules.kind, rules.first, rules.then, rules.scope, normalised=normalised)
            )
    for line in found.summary.lines():
        say(line)
    if (measures or chosen.needs_measures) and len(found.sample) < found.summary.events:
        say(f"The 38 measures are those of a sample of {counted(len(found.sample), 'event')}.")
    say(f"Found {counted(len(rules), 'candidate')}. {found.left_out}".strip())
    as_csv = measures or form == "csv"
    pieces = listing.as_csv(rules, probability, columns) if as_csv else listing.as_table(rules, probability)
    if not as_csv and sys.stdout.isatty() and len(rules) > shutil.get_terminal_size().lines:
        click.echo_via_pager(pieces)
    else:
        for piece in pieces:
            write(None, piece)
