"""Float64 BLAS and LAPACK on matrices that are small beside the data.

Calls go through SciPy's BLAS: NumPy loads a second one, and their thread pools fight. Only those
long enough not to notice go through NumPy, which releases the GIL and so lets Ctrl-C through.
"""

from .._kernels.columns import ratio
from .blas import (
    Apply,
    Array,
    blas_for,
    column_dots,
    column_norms,
    product,
    repeated_one,
    solve_upper,
    symmetric_product,
    times,
)
from .cholesky import Cholesky, cholesky
from .decompositions import (
    EPS,
    complete_basis,
    eigen_cycles,
    graded_svd,
    largest_eigenpairs,
    orthonormalise,
    solve_shifted,
    thin_svd,
    triangular_condition,
)
from .memory import fits_in_memory, require_memory
from .patience import interruptibly
from .rank import FullRank, remove_null_space

__all__ = [
    "EPS",
    "Apply",
    "Array",
    "Cholesky",
    "FullRank",
    "blas_for",
    "cholesky",
    "column_dots",
    "column_norms",
    "complete_basis",
    "eigen_cycles",
    "fits_in_memory",
    "graded_svd",
    "interruptibly",
    "largest_eigenpairs",
    "orthonormalise",
    "product",
    "ratio",
    "remove_null_space",
    "repeated_one",
    "require_memory",
    "solve_shifted",
    "solve_upper",
    "symmetric_product",
    "thin_svd",
    "times",
    "triangular_condition",
]
