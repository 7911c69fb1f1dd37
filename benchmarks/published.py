"""Reproduce three published results through the public API. Exits with 1 if one is missed."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from eigenridge import PCA, Ridge, RidgeCV, ridge_path


def prostate(table, record):
    """The ridge column of table 3.3 in The Elements of Statistical Learning."""
    X, train = table[record["columns"]], table.train == 1
    X, y = ((X - X.mean()) / X.std())[train], table.lpsa[train]
    model = Ridge(record["lambda"], fit_intercept=False).fit(X, y - y.mean())
    return np.abs(model.coef_ - record["coef"]).max()


def arrests(table, record):
    """R's prcomp(USArrests, scale=TRUE)."""
    pca, rotation = (
        PCA(standardize=True).fit(table[record["columns"]]),
        np.array(record["rotation"]),
    )
    axes = pca.components_.T * np.sign(pca.components_[:, 0] * rotation[0])
    deviations = pca.summary().standard_deviation
    return max(np.abs(axes - rotation).max(), np.abs(deviations - record["sdev"]).max())


def longley(table, record):
    """The choice of MASS's lm.ridge, whose GCV does not count the intercept: so centre first."""
    centred, alphas = table - table.mean(), np.arange(1001) / 10_000
    X, y = centred.iloc[:, 1:], centred.iloc[:, 0]
    chosen = RidgeCV(alphas, cv="gcv", standardize=True, fit_intercept=False).fit(X, y).alpha_
    path = ridge_path(table.iloc[:, 1:], table.iloc[:, 0], alphas, standardize=True)
    squares = np.sum((y.to_numpy() - path.coefs @ X.to_numpy().T) ** 2, axis=1)
    by_path = alphas[np.argmin(squares / (len(y) - path.df) ** 2)]
    return max(abs(chosen - record["lambda"]), abs(by_path - record["lambda"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds published.json and the files it names")
    folder = parser.parse_args().folder
    records = json.loads((folder / "published.json").read_text())
    checks = {
        "esl_prostate_ridge": prostate,
        "usarrests_prcomp": arrests,
        "longley_lm_ridge_gcv": longley,
    }
    met = []
    for name, check in checks.items():
        record = records[name]
        error, allowed = (
            check(pd.read_csv(folder / record["file"]), record),
            record.get("abs_tolerance", 0),
        )
        met.append(error <= allowed)
        print(f"{name:24}error {error:.1e}, allowed {allowed:g}{'' if met[-1] else '  MISSED'}")
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
