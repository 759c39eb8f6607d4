"""`triage evaluate`: the ranking paper's experiment, on labelled tasks."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import click

from triage.cli.options import FOLDER
from triage.cli.terminal import say, working
from triage.io.files import replacing
from triage.text import counted

_EXTRA = "pip install 'rule-triage[papers]'"


@click.command("evaluate", short_help="Compare rankers on labelled tasks, by cross-validation.")
@click.argument("corpus", type=FOLDER)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for CSV files and plots.  [default: evaluation-CORPUS]",
)
@click.option("--rankers", metavar="A,B", help="Only these, such as default,random-forest,M14.")
@click.option("--folds", type=click.IntRange(2), default=2, show_default=True, help="The K of K-fold.")
@click.option("--repeats", type=click.IntRange(1), default=10, show_default=True, help="Deals of the folds.")
@click.option("--no-variations", is_flag=True, help="Skip the forest's runs with other K and other inputs.")
@click.option("--jobs", type=click.IntRange(1), help="Processes to use.  [default: one a core]")
@click.option("--seed", type=click.IntRange(0), default=0, help="For other folds.")
def command(
    corpus: Path,
    output: Path | None,
    rankers: str | None,
    folds: int,
    repeats: int,
    no_variations: bool,
    jobs: int | None,
    seed: int,
) -> None:
    """Run the experiment of Cao, Tian, Le and Lo (2018) on the labelled tasks in CORPUS.

    A task is a folder with labels.csv and a traces file. Each is ranked by the 38 measures, five fusions,
    eight learners and the default prior, trained on the other folds.

    \b
    Example:
        triage evaluate corpus/jdk -o results
    """
    from triage.evaluation.corpus import read_corpus
    from triage.papers import findings, protocol

    names = _chosen(rankers)
    output = output or Path(f"evaluation-{corpus.resolve().name}")
    with working():
        read = read_corpus(corpus)
        trials = protocol.plan(read, names, folds, variations=not no_variations)
        output.mkdir(parents=True, exist_ok=True)
        results = protocol.run(read, trials, repeats, seed=seed, jobs=jobs or -1)
    if read.left_out:
        say(f"Left out, as all their candidates are true or none is: {', '.join(read.left_out)}")
    sheets = findings.tables(results)
    runs = findings.runs(results, [task.name for task in read.tasks])
    for name, sheet in (sheets | {"runs": runs}).items():
        with replacing(output / f"{name}.csv") as scratch:
            scratch.write_text(sheet.csv(), encoding="utf-8")
    if find_spec("matplotlib"):
        from triage.papers.plots import plot

        for name, sheet in sheets.items():
            plot(sheet, output / f"{name}.png")
    else:
        say(f"No plots without matplotlib: {_EXTRA}")
    candidates = counted(sum(len(task.labels) for task in read.tasks), "candidate")
    true = sum(int(task.labels.sum()) for task in read.tasks)
    click.echo(
        f"{len(read.tasks)} tasks, {candidates}, {true:,} true; {folds} folds, {counted(repeats, 'repeat')}"
    )
    click.echo("MAP is a mean over tasks; Success@N (S@) and Effort@P (E@) are sums.")
    for sheet in sheets.values():
        header = [heading.replace("Success@", "S@").replace("Effort@", "E@") for heading in sheet.header]
        click.echo(f"\n{replace(sheet, header=header).text()}")
    say(f"Wrote the results to {output}")


def _chosen(rankers: str | None) -> list[str]:
    from triage.ranking.published.rankers import NAMES, canonical

    if rankers:
        return [name if name == "default" else canonical(name) for name in map(str.strip, rankers.split(","))]
    if find_spec("lightgbm"):
        return ["default", *NAMES]
    say(f"No lambdamart without LightGBM: {_EXTRA}")
    return ["default", *(name for name in NAMES if name != "lambdamart")]
