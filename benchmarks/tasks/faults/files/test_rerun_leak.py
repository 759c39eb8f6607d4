import connlib
import pytest


def test_ok():
    c = connlib.Conn()
    c.open()
    c.close()


@pytest.mark.flaky(reruns=1)
def test_leaks_on_the_passing_try(request):
    assert request.node.execution_count > 1
    connlib.Conn().open()
