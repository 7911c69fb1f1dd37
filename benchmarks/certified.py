"""Correct digits of `Ridge(alpha=0)` on NIST's Statistical Reference Datasets for regression."""

import argparse
import re
import sys
from pathlib import Path

import numpy as np
from sklearn import linear_model

import eigenridge


def read(path):
    """X, y, whether there is an intercept, and the certified parameters."""
    lines = path.read_text().splitlines()
    first, last = map(int, re.search(r"Data\s+\(lines (\d+) to (\d+)\)", "\n".join(lines)).groups())
    table = np.loadtxt(lines[first - 1 : last], ndmin=2)
    rows = [line.split() for line in lines if re.match(r"\s*B\d+\s", line)]
    intercept = rows[0][0] == "B0"
    X = table[:, 1:]
    if X.shape[1] == 1:
        X = X ** np.arange(1, len(rows) - intercept + 1)
    return X, table[:, 0], intercept, np.array([float(row[1]) for row in rows])


def digits(library, X, y, intercept, certified):
    model = library.Ridge(alpha=0, fit_intercept=intercept).fit(X, y)
    got = np.r_[[model.intercept_] * intercept, model.coef_]
    return max(0, -np.log10(max(np.abs(got / certified - 1).max(), 1e-15)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NIST's .dat files")
    met = []
    print(f"{'':10}{'eigenridge':>12}{'scikit-learn':>14}")
    for path in sorted(parser.parse_args().folder.glob("*.dat")):
        ours, theirs = (digits(library, *read(path)) for library in (eigenridge, linear_model))
        met.append(ours >= (7 if path.stem == "Filip" else 11))
        print(f"{path.stem:10}{ours:12.1f}{theirs:14.1f}{'' if met[-1] else '  MISSED'}")
    return not (met and all(met))


if __name__ == "__main__":
    sys.exit(main())
