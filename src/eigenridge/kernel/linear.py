"""The linear kernel, which is ridge regression and is better solved as that."""

import numpy as np

from ..design import Samples, make_design
from ..design.inputs import FLOAT64, Matrix
from ..linalg import Array
from ..ridge.dispatch import Options
from ..ridge.model import fit_ridge


def fit_linear_kernel(
    X: Matrix, y: Array, alphas: Array, weights: Array | None, fit_intercept: bool
) -> tuple[Array, Array, Array]:
    """The dual coefficients, the intercepts, and the coefficients to predict with.

    XXᵀ would round away small columns beside a large one or an offset.
    """
    X = X.astype(FLOAT64, copy=False)
    solution = fit_ridge(Samples(X, y, weights), alphas, fit_intercept, Options("cholesky"))
    design, targets = (make_design(A, weights, centre=fit_intercept, in_range=True) for A in (X, y))
    dual = (targets.rows() - design.matmat(solution.coef)) / np.where(alphas > 0, alphas, 1)
    if not alphas.all():  # The least dual coefficients that give these coefficients.
        transposed = Samples(design.rows().T, solution.coef[:, alphas == 0])
        dual[:, alphas == 0] = fit_ridge(transposed, 0.0, False, Options("cholesky")).coef
    if design.root_weights is not None:
        dual *= design.root_weights[:, None]
    assert solution.intercept is not None
    return dual, solution.intercept, solution.coef
