"""Run the installed scikit-learn's and SciPy's own tests on eigenridge. Arguments go to pytest.

Our names replace theirs before their test modules are imported. A test may fail only if
differences.toml gives the reason, and every pattern there must match a test that fails.

So that a test goes on to its numerical checks, the wording of a message is not compared, a
ValueError serves for a TypeError, and warnings of the peers' own limits need not be given.
"""

import re
import sys
import tomllib
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path

import pytest

import eigenridge

HERE = Path(__file__).parent
TESTS = [
    "sklearn.linear_model.tests.test_ridge",
    "sklearn.linear_model.tests.test_sag",
    "sklearn.tests.test_kernel_ridge",
    "sklearn.decomposition.tests.test_pca",
    "sklearn.decomposition.tests.test_incremental_pca",
    "sklearn.decomposition.tests.test_truncated_svd",
    "scipy.sparse.linalg._eigen.tests.test_svds",
]
# Where the test modules import the public names from.
HOMES = [
    "sklearn.linear_model",
    "sklearn.kernel_ridge",
    "sklearn.decomposition",
    "scipy.sparse.linalg",
]


PEERS_LIMITS = re.compile(r"The problem size|'svd' mode is not supported|.sag. solver requires")


def waive_wording(raises=pytest.raises, warns=pytest.warns):
    def any_wording(kind, *arguments, match=None, **named):
        return raises((TypeError, ValueError) if kind is TypeError else kind, *arguments, **named)

    def unless_a_limit(kind, match=""):
        return nullcontext() if PEERS_LIMITS.search(match) else warns(kind)

    pytest.raises, pytest.warns = any_wording, unless_a_limit


class Differences:
    def __init__(self):
        listed = tomllib.loads((HERE / "differences.toml").read_text(encoding="utf-8"))
        self.reasons = {test: entry["why"] for entry in listed["differ"] for test in entry["tests"]}
        self.unused = set(self.reasons)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        for pattern, reason in self.reasons.items():
            if report.failed and re.fullmatch(rf"{pattern}(\[.*)?", item.name):
                report.outcome, report.wasxfail = "skipped", reason
                self.unused.discard(pattern)
        return report


def main():
    for home in map(import_module, HOMES):
        for name in set(eigenridge.__all__) & set(dir(home)):
            setattr(home, name, getattr(eigenridge, name))
    waive_wording()
    differences, extra = Differences(), sys.argv[1:]
    options = ["-q", "-c", HERE / "pytest.ini", "-p", "no:cacheprovider", "--pyargs"]
    status = pytest.main([*map(str, options), *TESTS, *extra], plugins=[differences])
    if differences.unused and "-k" not in extra:
        sys.exit(f"Listed as differences, but nothing of these fails: {sorted(differences.unused)}")
    sys.exit(status)


if __name__ == "__main__":
    main()
