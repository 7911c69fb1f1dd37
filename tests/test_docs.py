"""The examples in the docstrings and the manual run as written."""

import doctest
import re
from pathlib import Path

import matplotlib
import pytest

import eigenridge

matplotlib.use("agg")
ROOT = Path(__file__).parents[1]
DOCUMENTED = [name for name in eigenridge.__all__ if ">>>" in getattr(eigenridge, name).__doc__]
BLOCKS = [
    block
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for block in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_docstring(name):
    test = doctest.DocTestParser().get_doctest(getattr(eigenridge, name).__doc__, {}, name, None, 0)
    assert doctest.DocTestRunner().run(test).failed == 0


@pytest.mark.parametrize("block", BLOCKS, ids=range(len(BLOCKS)))
def test_manual(block):
    exec(block, {})
