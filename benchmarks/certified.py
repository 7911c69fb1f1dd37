"""Correct digits of `Ridge(alpha=0)` on NIST's Statistical Reference Datasets for regression."""

import argparse
import re
import sys
from pathlib import Path

import numpy as np
from sklearn import linear_model

import eigenridge


def read(path):
    """X, y, whether there is an intercept, and the certified parameters and standard errors."""
    lines = path.read_text().splitlines()
    first, last = map(int, re.search(r"Data\s+\(lines (\d+) to (\d+)\)", "\n".join(lines)).groups())
    table = np.loadtxt(lines[first - 1 : last], ndmin=2)
    rows = [line.split() for line in lines if re.match(r"\s*B\d+\s", line)]
    intercept = rows[0][0] == "B0"
    X = table[:, 1:]
    if X.shape[1] == 1:
        X = X ** np.arange(1, len(rows) - intercept + 1)
    return X, table[:, 0], intercept, np.array([row[1:3] for row in rows], float)


def digits(got, certified):
    """Of the worst parameter. As NIST advises, the error from a certified zero is absolute."""
    errors = np.abs(got[-len(certified) :] - certified) / np.where(certified, np.abs(certified), 1)
    return max(0, -np.log10(max(errors.max(), 1e-15)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NIST's .dat files")
    met = []
    print(f"{'':10}{'eigenridge':>12}{'scikit-learn':>14}{'standard errors':>17}")
    for path in sorted(parser.parse_args().folder.glob("*.dat")):
        X, y, intercept, certified = read(path)
        models = [
            library.Ridge(alpha=0, fit_intercept=intercept).fit(X, y)
            for library in (eigenridge, linear_model)
        ]
        ours, theirs = (digits([m.intercept_, *m.coef_], certified[:, 0]) for m in models)
        summary = models[0].summary(X, y)
        errors = digits([summary.intercept_std_error, *summary.std_error], certified[:, 1])
        met.append(
            min(ours - 11, errors - 9) >= 0 or (path.stem == "Filip" and min(ours, errors) >= 7)
        )
        print(
            f"{path.stem:10}{ours:12.1f}{theirs:14.1f}{errors:17.1f}{'' if met[-1] else '  MISSED'}"
        )
    return not (met and all(met))


if __name__ == "__main__":
    sys.exit(main())
