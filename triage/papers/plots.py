"""The ranking paper's figures, drawn from its tables."""

from pathlib import Path

from matplotlib.figure import Figure

from triage.io.files import replacing
from triage.papers.sheet import Sheet

# One panel for the columns whose headings start so.
_PANELS = {
    "MAP": "Mean average precision",
    "Success@": "True rules in the top N (more is better)",
    "Effort@": "Rules read to find P% (fewer is better)",
    "share": "Share of the decrease in Gini impurity",
}


def plot(sheet: Sheet, path: Path) -> None:
    """Draw a table as a line of dots for each row. One that has nothing to draw makes no file."""
    panels = {title: [h for h in sheet.header if h.startswith(start)] for start, title in _PANELS.items()}
    panels = {title: headings for title, headings in panels.items() if headings}
    if not panels:
        return
    figure = Figure((1.5 + 4 * len(panels), 1.8 + 0.24 * len(sheet.rows)), layout="constrained")
    figure.suptitle(sheet.title.split(" (")[0])
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    labels = [str(row[0]) for row in sheet.rows]
    for axes, (title, headings) in zip(all_axes, panels.items(), strict=True):
        for heading, marker in zip(headings, "os^D", strict=False):
            axes.plot([row[sheet.header.index(heading)] for row in sheet.rows], labels, marker, label=heading)
        axes.update_datalim([(0, 0)])
        axes.set(xlabel=title, xlim=(0, None), ylim=(len(labels) - 0.5, -0.5))
        axes.grid(alpha=0.3)
        if len(headings) > 1:
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=110)
