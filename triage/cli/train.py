"""`triage train`: a prior from labelled tasks or finished sessions."""

from pathlib import Path

import click

from triage.cli.options import PATH
from triage.cli.terminal import say, working
from triage.errors import TriageError
from triage.text import counted


@click.command("train")
@click.argument("sources", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", required=True, type=PATH, help="The prior to write.")
@click.option("--ranker", default="default", metavar="NAME", help="Train a method of Cao et al. instead.")
def command(sources: tuple[Path, ...], output: Path, ranker: str) -> None:
    """Make a prior from finished sessions or labelled tasks.

    Sessions alone refine the shipped prior. A task is a folder with a traces file, and with labels.csv or a
    log of correct uses called legal.csv.gz. With any task among the sources, the prior is made from the
    sources only. Use the result with --prior.

    \b
    Example:
        triage train sessions/*.triage -o team.prior
    """
    from triage.evaluation.protocols import LEGAL
    from triage.evaluation.tasks import task_folders
    from triage.evaluation.training import train
    from triage.ranking.prior import Prior

    if output.is_file() and output.stat().st_size:
        try:
            Prior.from_bytes(output.read_bytes(), output)
        except TriageError:
            raise TriageError(f"{output}: is no prior, so is not replaced; choose another name") from None
    found: list[Path] = []
    for source in sources:
        if not (inside := task_folders(source, LEGAL) if source.is_dir() else [source]):
            raise TriageError(
                f"{source}: holds no labelled task, which is a folder with traces and labels.csv or {LEGAL}"
            )
        found += inside
    with working():
        train(found, ranker).save(output)
    say(f"Trained on {counted(len(found), 'source')}. Use it with: triage review TRACES --prior {output}")
