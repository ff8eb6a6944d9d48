import pytest

from images import with_package


@pytest.fixture
def python(testbed):
    """Starts Python code on a host of its own, with the package installed and imported."""
    (host,) = with_package(testbed.add("a"))

    def start(code, **options):
        return host.start("python3", "-u", "-c", f"import mpiboot\n{code}", **options)

    start.host = host
    return start
