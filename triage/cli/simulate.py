"""`triage simulate`: a review with a labels file for its reviewer."""

from pathlib import Path

import click

from triage.cli.choices import Choices, review_choices
from triage.cli.options import FILE, FOLDER
from triage.cli.output import write
from triage.cli.reading import reading_options
from triage.cli.terminal import say, working
from triage.text import counted
from triage.traces.reading import Reading


@click.command("simulate", short_help="Replay a review against known labels, and count the answers.")
@click.argument(
    "inputs",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
    metavar="TASKS...|TRACES...",
)
@click.option("--labels", type=FILE, metavar="FILE", help="The truth about TRACES: kind,first,then,label.")
@click.option("--flip", default=0.0, metavar="X", help="Get this share of the answers wrong.")
@click.option("--compare-stops", is_flag=True, help="Try the five published stop rules on the same answers.")
@click.option("--repeats", type=click.IntRange(1), default=1, metavar="N", help="Replay with N seeds.")
@click.option(
    "--train-on",
    type=FOLDER,
    metavar="CORPUS",
    help="Give each task a prior trained on the unrelated tasks of this folder.",
)
@click.option("--json", "as_data", is_flag=True, help="One JSON line a task, with its whole curve.")
@review_choices
@reading_options
def command(
    inputs: tuple[Path, ...],
    labels: Path | None,
    flip: float,
    compare_stops: bool,
    repeats: int,
    train_on: Path | None,
    as_data: bool,
    choices: Choices,
    reading: Reading,
) -> None:
    """Replay a review against known labels, and print the recall curve and the answers needed.

    A task is a folder with labels.csv and a traces file, or a table with a `label` column. Nothing is saved.
    The published methods are chosen with --ranker, --learner, --strategy, --start, --keywords and
    --stop-rule, and chance with --seed.

    \b
    Example:
        triage simulate sample_traces/ZipFile --flip 0.05 --compare-stops
    """
    from triage.evaluation import cases, summary
    from triage.evaluation.replay import replay
    from triage.io.spreadsheet import as_json

    if labels is None and reading != Reading():
        raise click.UsageError("the options for reading traces go with TRACES... --labels FILE")
    if train_on and (labels or choices.prior_file):
        raise click.UsageError("--train-on goes with task folders, and instead of --prior")
    replays, unmined, first_seed = [], 0, choices.settings.get("seed", 0)
    with working():
        blind = cases.priors_without(train_on, choices.ranker or "default") if train_on else None
        given = None if blind else choices.prior()
        for case in [cases.case_of_traces(inputs, reading, labels)] if labels else map(cases.case_at, inputs):
            prior = blind(case.task.family) if blind and isinstance(case, cases.RuleCase) else given
            for seed in range(first_seed, first_seed + repeats):
                review, truth = case.begin(prior=prior, **choices.settings | {"seed": seed})
                with review:
                    played = replay(review, truth, flip=flip, compare_stops=compare_stops)
                replays.append((case.name if repeats == 1 else f"{case.name}, seed {seed}", played))
            unmined += case.true - played.true
    if unmined:
        say(f"Recall leaves out {counted(unmined, 'true rule')}: not mined, or true of every object.")
    if as_data:
        write(None, "".join(f"{as_json(summary.data(*one))}\n" for one in replays))
    else:
        write(None, f"{summary.text(replays, slips=flip > 0)}\n")
