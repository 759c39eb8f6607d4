import random

import pytest


def write_task(folder, seed):
    """Calls on a few resources, each opened first and closed last. Only the true rules are labelled."""
    chance = random.Random(seed)
    uses = ["read", "write", "seek", "peek", "size", "mark"][: 4 + seed % 3]
    rows = [
        f"{trace},{event}"
        for trace in range(30)
        for event in ["open", *chance.choices(uses, k=chance.randint(1, 6)), "close"]
    ]
    true = [f"precedence,open,{name},1" for name in [*uses, "close"]]
    true += [f"response,{name},close,1" for name in [*uses, "open"]]
    folder.mkdir(parents=True)
    (folder / "traces.csv").write_text("\n".join(["trace,event", *rows, ""]))
    (folder / "labels.csv").write_text("\n".join(["kind,first,then,label", *true, ""]))


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for seed, name in enumerate(["file-old", "file-new", "pipe", "socket"]):
        write_task(folder / "suite" / name, seed)
    return folder
