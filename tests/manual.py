"""The manual's pages and examples, for the tests that follow them."""

import re

from testbed import TESTS

DOCS = TESTS.parent / "docs"
EXAMPLES = DOCS / "examples"


def blocks(page, language):
    """The code blocks of one language on a page, in order."""
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
