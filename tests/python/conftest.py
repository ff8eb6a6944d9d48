import pytest

from images import PYTHON, with_package


@pytest.fixture
def python(testbed):
    """Starts Python code on a host of its own, with the package installed and imported."""
    (host,) = with_package(testbed.add("a"))

    def start(code, **options):
        return host.start(*PYTHON, "-c", f"import mpiboot\n{code}", **options)

    start.host = host
    return start
