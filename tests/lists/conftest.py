import numpy as np
import pytest


@pytest.fixture
def saved(tmp_path):
    def saved(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return saved


@pytest.fixture(scope="session")
def planted():
    """300 documents of random words. The 24 true ones have three more, out of a topic's eight."""
    random = np.random.default_rng(0)
    truth = random.permutation(np.arange(300) < 24)
    documents = [
        " ".join(
            [
                *(f"w{n}" for n in random.integers(200, size=15)),
                *(f"t{n}" for n in random.integers(8, size=3 * true)),
            ]
        )
        for true in truth
    ]
    return documents, truth
