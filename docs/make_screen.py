"""Remake screen.svg from the demo: python docs/make_screen.py"""

import asyncio
import re
import tempfile
from pathlib import Path

import triage
from triage.cli.demo import TRACES
from triage.tui.app import ReviewApp

MOST_ANSWERS = 6


async def picture(folder: Path) -> str:
    """Accept the demo's first questions, up to one that has both an example and a counterexample."""
    with triage.create(folder / "demo.triage", traces=[TRACES], reviewer="demo") as review:
        app = ReviewApp(review, folder)
        async with app.run_test(size=(88, 27)) as pilot:
            for _ in range(MOST_ANSWERS):
                await pilot.press("y")
                if app.asking.evidence and len(app.asking.evidence.sides) == 2:
                    break
            await pilot.pause()
            return app.export_screenshot(title="triage demo", simplify=True)


def self_contained(svg: str) -> str:
    """Without the web font and the link that Rich adds."""
    svg = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code", "Menlo, Consolas, DejaVu Sans Mono")
    return re.sub(r"\s+\n", "\n", re.sub(r"terminal-\d+", "terminal", svg))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        svg = self_contained(asyncio.run(picture(Path(scratch))))
    Path(__file__).with_name("screen.svg").write_text(svg, encoding="utf-8")
