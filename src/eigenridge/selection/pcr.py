"""Principal component regression for one number of components."""

from typing import Any

import numpy as np

from ..design import Samples
from ..linalg import EPS
from ..ridge.factors import Spectral
from ..ridge.problem import Problem, Solution, intercept_for
from ..svd.dispatch import Options
from ..svd.pca import Components, fit_components


def fit_pcr(
    samples: Samples, n_components: Any, standardize: bool, options: Options
) -> tuple[Components, Solution]:
    designs = samples.designs()
    found = fit_components(designs[0], n_components, options, standardize)
    (design, x_unit), (targets, y_unit) = (part.in_range() for part in designs)
    scale = np.ones(design.shape[1]) if found.scale is None else 1 / (found.scale * x_unit)
    values = found.singular_values[found.resolved] * (x_unit if found.scale is None else 1)
    zeros = np.zeros(targets.shape[1])
    problem = Problem(design if found.scale is None else design.scaled(scale), targets, zeros)
    inverse = Spectral(found.axes[found.resolved].T, values**2, zeros, np.inf)
    coef = inverse.solve(problem.design.rmatmat(problem.y))
    # The scores are only nearly orthogonal; residuals from the data make up for that.
    for _ in range(2 if len(values) and EPS * (values[0] / values[-1]) ** 2 > 1e-13 else 0):
        coef += inverse.solve(problem.descent(coef))
    coef = (coef * scale[:, None] * (x_unit / y_unit)).astype(design.dtype, copy=False)
    intercept = intercept_for(design.mean.times(1 / x_unit), targets.mean.times(1 / y_unit), coef)
    return found, Solution(coef, found.solver, intercept)
