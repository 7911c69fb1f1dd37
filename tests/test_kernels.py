"""Each compiled kernel by itself, against NumPy.

Most inputs are small integers times a power of two. No order of summation rounds those, so the
results must be equal, in float32 too.
"""

from fractions import Fraction
from functools import partial

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import peak_bytes
from scipy import linalg, sparse, special
from test_design import LAYOUTS

from eigenridge import _kernels
from eigenridge._kernels import cg, columns, crew, factor, means, signs
from eigenridge.design.compressed import minus_row
from eigenridge.design.inputs import READ_IN_PLACE, as_matrix, compressed_rows
from eigenridge.design.operand import Operand
from eigenridge.linalg import cholesky

every_level = pytest.mark.usefixtures("simd_level")
every_dense_kernel = pytest.mark.parametrize("name", ["dense32", "dense64", "thin"])

# On and just past the vector widths, tiles and panels of every SIMD level.
SMALL = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16, 17, 19, 24, 25, 32, 33, 48, 49]
LARGE = [64, 65, 96, 97, 128, 129, 144, 145, 257, 403, 513, 601]
VERY_LARGE = [1025, 4097]
EPS = np.finfo(float).eps

generators = st.integers(0, 2**32).map(np.random.default_rng)


def pick(rng, options):
    """Uniformly, where Hypothesis would spend its few examples near the first option."""
    return options[rng.integers(len(options))]


def maybe(rng, value):
    return pick(rng, [value, None])


def whole(rng, *shape):
    return rng.integers(-3, 4, shape).astype(float)


def doublings(rng, size):
    return 2.0 ** rng.integers(0, 2, size)


def given_or(value, default):
    return default if value is None else value


def some_range(rng, size):
    return pick(rng, [(0, size), tuple(np.sort(rng.integers(0, size + 1, 2)))])


def some_team(rng):
    crew.hire(2)
    return pick(rng, [(1, 1), (2, 2), (5, 1), (7, 3)])


def laid_out(rng, X):
    return LAYOUTS[pick(rng, ["C", "C", "F", "strided", "reversed", "window"])](X)


def operand(rng, n, p, *, units=(1,), may_transpose=True):
    """An Operand of any type and layout, and the n x p matrix that it stands for."""
    transposed = may_transpose and rng.random() < 0.25
    n, p = (p, n) if transposed else (n, p)
    dtype = np.dtype(pick(rng, ["f8", "f4", pick(rng, sorted(d.str for d in READ_IN_PLACE))]))
    unit = pick(rng, units) if dtype == "f8" else 1
    X = whole(rng, n, p) * unit
    X = laid_out(rng, (abs(X) if dtype.kind == "u" else X).astype(dtype))
    if rng.random() < 0.1:
        X = np.broadcast_to(pick(rng, [X[:1], X[:, :1]]), X.shape)
    parts = whole(rng, p) * unit, whole(rng, p) * unit, doublings(rng, n), doublings(rng, p)
    plain = rng.random() < 0.4  # which the kernels may read in place
    A = Operand(X, *(None if plain else maybe(rng, part) for part in parts), transposed)
    Z = X.astype(float) - given_or(A.shift, 0) - given_or(A.shift_low, 0)
    Z = (Z * given_or(A.feature_scale, 1)).T * given_or(A.sample_scale, 1)
    return A, Z if transposed else Z.T


def extreme_units(name):
    return (1, 2.0**-40, 2.0**40) if name == "dense32" else (1, 2.0**-480, 2.0**480)


def table(rng, rows, columns):
    """Zeros inside a frame, which `assert_table` expects to find untouched."""
    frame = np.full((rows + 2, columns + pick(rng, [0, 3])), 7.0)
    frame[1:-1, :columns] = 0
    return frame[1:-1, :columns]


def assert_table(got, want):
    if got is not None:
        assert_array_equal(got, want)
        got[:] = 7
        assert (got.base == 7).all()


@every_level
@pytest.mark.parametrize("name", ["dense32", "dense64"])
@pytest.mark.parametrize("narrow", [False, True])
@given(generators)
def test_dense_products(name, narrow, rng):
    n, p, k = (pick(rng, [0, *SMALL, *sizes]) for sizes in (LARGE, LARGE, [97, 201]))
    measured = rng.random() < 0.5
    may_transpose = not measured
    A, Z = operand(rng, n, p, units=extreme_units(name), may_transpose=may_transpose)
    B, Y = operand(rng, n, k, may_transpose=may_transpose)
    start, stop = some_range(rng, n)
    gram, cross = maybe(rng, table(rng, p, p)), maybe(rng, table(rng, k, p))
    sums = [table(rng, 2, width) if measured else None for width in (p, k)]
    kernels, arguments = getattr(_kernels, name), (A, B, (gram, cross, *sums))
    if narrow:
        kernels.add_narrow_products(*arguments, start, stop, some_team(rng))
    else:
        kernels.add_products(*arguments, rng.random() < 0.5, start, stop, some_team(rng))
    Z, Y = Z[start:stop], Y[start:stop]
    if gram is not None:
        assert_table(gram, np.triu(Z.T @ Z) + np.tril(gram, -1))
    assert_table(cross, Y.T @ Z)
    for got, source, M in zip(sums if measured else [], (A, B), (Z, Y), strict=False):
        weights = given_or(source.sample_scale, np.ones(n))[start:stop]
        assert_table(got, [weights @ M, np.sum(M**2, axis=0)])


@every_level
@every_dense_kernel
@given(generators)
def test_dense_there_and_back(name, rng):
    n, p = pick(rng, [0, *SMALL, *LARGE[:6]]), pick(rng, SMALL + LARGE + 2 * VERY_LARGE)
    n, p = pick(rng, [(n, p), (p, max(n, 1))])
    k = pick(rng, [1, pick(rng, SMALL[:8]), pick(rng, [*SMALL, 480, 481, 963])])
    A, Z = operand(rng, n, p)
    V, offset, targets = whole(rng, p, k), maybe(rng, whole(rng, k)), whole(rng, n, k)
    V, targets = pick(rng, [(V, targets), (V, None), (None, targets)])
    image, back = np.full((n, k), 7, pick(rng, ["f4", "f8"])), maybe(rng, table(rng, k, p))
    start, stop = some_range(rng, n)
    stored = None if V is None else laid_out(rng, V)
    apply = getattr(_kernels, name).apply
    assert apply(A, stored, offset, image, targets, back, start, stop, some_team(rng))
    U = Z @ given_or(V, np.zeros((p, k)))
    want = np.full((n, k), 7.0)
    want[start:stop] = U[start:stop] + given_or(offset, 0)
    assert_array_equal(image, want)
    pulled = targets if V is None else U - given_or(targets, 0)
    assert_table(back, pulled[start:stop].T @ Z[start:stop])


@every_level
@every_dense_kernel
@given(generators)
def test_what_is_not_finite_is_reported_and_stays_in_its_row(name, rng):
    n, p, k = pick(rng, SMALL), pick(rng, SMALL + LARGE), pick(rng, [1, pick(rng, SMALL)])
    X, V, row = whole(rng, n, p), whole(rng, p, k), rng.integers(n)
    want = X @ V
    X[row, pick(rng, [0, p // 2, p - 1])] = pick(rng, [np.nan, np.inf, -np.inf])
    A, image = laid_out(rng, X.astype(pick(rng, ["f4", "f8"]))), np.empty((n, k))
    apply = getattr(_kernels, name).apply
    assert apply(A, V, None, image, None, None, 0, row, some_team(rng))
    assert not apply(A, V, None, image, None, None, 0, n, some_team(rng))
    assert not np.isfinite(image[row]).any()
    assert_array_equal(np.delete(image, row, axis=0), np.delete(want, row, axis=0))


@every_level
@given(generators)
def test_column_sums(rng):
    n, p = pick(rng, [0, *SMALL, *LARGE[:6]]), pick(rng, SMALL + LARGE + 2 * VERY_LARGE)
    n, p = pick(rng, [(n, p), (p, n)])
    A, Z = operand(rng, n, p, units=extreme_units("thin"))
    if A.shift_low is not None:
        A = A._replace(shift=A.shift_low + given_or(A.shift, 0), shift_low=None)
    sums, part = table(rng, 2, p), slice(*some_range(rng, n))
    _kernels.thin.add_column_sums(A, sums, part.start, part.stop, some_team(rng))
    weights = given_or(A.feature_scale if A.transposed else A.sample_scale, np.ones(n))
    assert_table(sums, [weights[part] @ Z[part], np.sum(Z[part] ** 2, axis=0)])


@every_level
@given(generators)
def test_dense_rows(rng):
    n, p = pick(rng, [0, *SMALL, 65]), pick(rng, [0, *SMALL, *LARGE])
    A, Z = operand(rng, n, p, units=extreme_units("dense64"))
    out = table(rng, n, p)
    _kernels.dense64.write_rows(A, out)
    assert_table(out, Z)


@every_level
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "q", "l"])
def test_integers_are_read_over_their_whole_range(rng, dtype):
    X, out = np.array([[np.iinfo(dtype).min, np.iinfo(dtype).max] * 15], dtype), np.empty((1, 30))
    X[0, 2::3] = rng.integers(X.min(), X.max(), 10, X.dtype)
    _kernels.dense64.write_rows(X, out)
    assert_array_equal(out, X.astype(float))
    _kernels.thin.apply(X, np.eye(30), None, out, None, None, 0, 1, (1, 1))
    assert_array_equal(out, X.astype(float))


def compressed(rng):
    """Checked rows that came from any sparse format, and the matrix that they stand for."""
    n, p = pick(rng, [0, *SMALL, 1025, 2100]), pick(rng, [0, *SMALL, 97, 257, 300])
    dtype = pick(rng, ["f8", "f4", "i2"])
    M = whole(rng, n, p) * (rng.random((n, p)) < rng.random((n, 1)) * pick(rng, [0, 0.2, 2, 2]))
    M *= pick(rng, extreme_units("dense64")) if dtype == "f8" else 1
    forms = ["csr", "csc", "coo", "bsr", "lil", "dok", *["dia"] * (n + p < 100)]  # or SciPy warns
    form = pick(rng, forms) if 0 < n * p < 3000 else "csr"
    X = sparse.coo_array(M.astype(dtype)).asformat(form)
    if form in ("csr", "csc"):
        X.data = X.data.astype(X.dtype.newbyteorder(pick(rng, "<>")))
        X.indices = X.indices.astype(pick(rng, ["i4", "i8", ">i4"]))
    X = as_matrix(X, allow_empty=True)
    rows = compressed_rows(X)
    rows.order_short_rows()
    return rows, M.T if X.format == "csc" else M


@every_level
@given(generators)
def test_sparse_sums_and_gram(rng):
    rows, M = compressed(rng)
    n, p = M.shape
    scale, (start, stop) = maybe(rng, doublings(rng, n)), some_range(rng, n)
    sums, frame = np.zeros((p, 2)), np.pad(np.zeros((p, p)), [(1, 1), (0, 0)], constant_values=7)
    rows.add_column_sums(scale, sums, start, stop, some_team(rng))
    rows.add_gram(scale, frame[1:-1], rng.random() < 0.5, start, stop, some_team(rng))
    weights, M = given_or(scale, np.ones(n))[start:stop] ** 2, M[start:stop]
    assert_array_equal(sums.T, [weights @ M, weights @ M**2])
    assert_table(frame[1:-1], np.triu(M.T * weights @ M))
    sums, weights = np.zeros((n, 2)), maybe(rng, doublings(rng, p))
    rows.add_row_sums(weights, sums, start, stop, some_team(rng))
    assert_array_equal(sums[start:stop].T, [M, M**2] @ given_or(weights, np.ones(p)))
    B, product = sparse.csr_array(whole(rng, p, 5)), table(rng, stop - start, 5)
    other = _kernels.sparse.Rows(B.data, B.indices.astype("i8"), B.indptr.astype("i8"), p, 5)
    rows.add_product(start, stop, other, product)
    assert_table(product, M @ B.toarray())


@every_level
@given(generators)
def test_sparse_there_and_back(rng):
    rows, M = compressed(rng)
    (n, p), k = M.shape, pick(rng, [1, pick(rng, [0, *SMALL, 41, 81])])
    unit, width = 2.0 ** np.frexp(abs(M).max(initial=0))[1], _kernels.sparse.padded_zeros(1, k).size
    scale, row_shift = maybe(rng, doublings(rng, n)), maybe(rng, whole(rng, n))
    V = maybe(rng, np.pad(whole(rng, p, k), [(0, 0), (0, width - k)]))
    vector_shift, targets = whole(rng, k) * unit, maybe(rng, whole(rng, n, k) * unit)
    image, back = maybe(rng, np.zeros((n, k))), maybe(rng, np.zeros((p, width)))
    sums = np.zeros(k)
    start, stop = some_range(rng, n)
    dtype = pick(rng, ["f4", "f8"]) if 1e-9 < unit < 1e9 else "f8"
    stored = None if targets is None else laid_out(rng, targets.astype(dtype))
    results = image, stored, back, sums
    rows.apply(scale, row_shift, V, vector_shift, *results, start, stop, some_team(rng))
    scale = (given_or(scale, 1) * np.isin(np.arange(n), np.arange(start, stop)))[:, None]
    row_shift = given_or(row_shift, np.ones(n))
    U = scale * (M @ given_or(V, np.zeros((p, k)))[:, :k] - np.outer(row_shift, vector_shift))
    R = scale * (U - given_or(targets, 0)) * (-1 if V is None else 1)
    assert_array_equal(given_or(image, U), U)
    assert_array_equal(sums, row_shift @ R)
    if back is not None:
        assert_array_equal(back[:, :k], M.T @ R)


@every_level
@given(generators)
def test_sparse_outer_product_by_blocks(rng):
    rows, M = compressed(rng)
    (n, p), k = M.shape, pick(rng, [1, pick(rng, SMALL)])
    unit, shifted = 2.0 ** np.frexp(abs(M).max(initial=0))[1], rng.random() < 0.7
    a, b = (maybe(rng, doublings(rng, size)) for size in M.shape)
    u, v = pick(rng, [(None, whole(rng, p) * unit), (whole(rng, n) * unit, None)])
    edges = np.append(np.sort(rng.integers(0, p + 1, rng.integers(5))), p)
    V, out, (start, stop) = whole(rng, n, k), np.ones((n, k)) * unit**2, some_range(rng, len(edges))
    rows.cut_columns(edges).add_outer(V, a, u, v, b, shifted, out, start, stop, some_team(rng))
    Z = M - shifted * np.outer(given_or(u, np.ones(n)), given_or(v, np.ones(p)))
    Z = ((Z * given_or(b, 1)).T * given_or(a, 1))[slice(*np.append(0, edges)[[start, stop]])]
    assert_array_equal(out, unit**2 + Z.T @ (Z @ V))


@every_level
@given(generators)
def test_sparse_structure_is_checked(rng):
    n, p, dtype = pick(rng, SMALL[:6]), pick(rng, SMALL), pick(rng, ["i4", "i8"])
    starts = np.cumsum([0, *rng.integers(0, 3, n)], dtype=dtype)
    columns = rng.integers(0, p, starts[-1] + 1, dtype=dtype)  # with room to spare
    if rng.random() < 0.6:
        damaged = pick(rng, [starts, columns])
        limits = np.iinfo(dtype)
        damaged[rng.integers(len(damaged))] = pick(rng, [-1, 0, 1, p, limits.min, limits.max])
    arguments = np.ones(len(columns)), columns, starts, n, p
    tidy = _kernels.norms.write_norms(
        arguments[0], (columns, starts, p), False, np.empty(n), some_team(rng)
    )
    bounds, used = [*starts, len(columns)], columns[: starts[-1]]
    if starts[0] == 0 and bounds == sorted(bounds) and ((used >= 0) & (used < p)).all():
        ascending = all((np.diff(row) > 0).all() for row in np.split(used, starts))
        assert _kernels.sparse.Rows(*arguments).canonical == ascending == tidy
    else:
        assert not tidy
        with pytest.raises(IndexError, match="out of range"):
            _kernels.sparse.Rows(*arguments)


@every_level
@given(generators)
def test_compensated_gradient_has_twice_the_digits(rng):
    n, p = pick(rng, [0, *SMALL, *LARGE[:6]]), pick(rng, [0, *SMALL[:9]])
    X, shift, y = (rng.integers(-(2**52), 2**52, shape) for shape in [(p, n), p, n])
    coef, weights = rng.integers(-(2**20), 2**20, p), maybe(rng, rng.integers(0, 9, n))
    unit, sums = pick(rng, [1.0, 2.0**-400, 2.0**400]), np.zeros((p + 1, 2))
    _kernels.compensated.add_gradient(
        X * unit, shift * unit, coef * 1.0, coef * 2.0**-60, y * unit, (2 * unit, unit),
        None if weights is None else weights * 1.0, sums,
    )  # fmt: skip
    sums /= np.append(np.full(p, unit**2), unit)[:, None]
    D = X.T.astype(object) - shift  # Python's integers are exact.
    residuals = (y.astype(object) - 3 - D @ coef * (1 + Fraction(1, 2**60))) * given_or(weights, 1)
    for (high, low), column in zip(sums, [*D.T, 1], strict=True):
        terms = column * residuals
        assert abs(Fraction(high) + Fraction(low) - terms.sum()) <= 100 * EPS**2 * abs(terms).sum()


def stochastic_steps(Z, lazy, loss, alphas, order, samples, coef, total, steps):
    """What `take_steps` does; if `lazy`, a coefficient moves only when a row needs it."""
    link = {"squared": np.positive, "logistic": special.expit, "multinomial": special.softmax}[loss]
    k, p = len(alphas), Z.shape[1]
    penalty, updated = np.outer(alphas, np.arange(p + 1) < p), np.zeros(p + 1)

    def catch_up(columns, now):
        length = steps[:, columns] * (now - updated[columns])
        coef[:, columns] -= length * total[:, columns]
        coef[:, columns] /= 1 + length * penalty[:, columns]
        updated[columns] = now

    for now, i in enumerate(order):
        row, (weight, boost), memory = np.append(Z[i], 1), samples[i, :2], samples[i, 2 + k :]
        if lazy:
            catch_up(row != 0, now)
        derivative = weight * (link(coef @ row) - samples[i, 2 : 2 + k])
        change = np.outer(derivative - memory, row)
        coef -= steps * ((boost - 1) * change if lazy else total + penalty * coef + boost * change)
        total += change
        memory[:] = derivative
    if lazy:
        catch_up(slice(None), len(order))


@every_level
@given(generators)
def test_stochastic_steps(rng):
    n, p, lazy = pick(rng, SMALL), pick(rng, [*SMALL, 257, 601]), rng.random() < 0.5
    loss = pick(rng, sorted(_kernels.sag.LOSSES))
    k = 1 if loss == "logistic" else pick(rng, [1, 2, 5])
    Z, shift = whole(rng, n, p) * (rng.random((n, p)) < rng.random()), whole(rng, p)
    dtype = pick(rng, ["f4", "f8"])
    X = sparse.csr_array(Z, dtype=dtype) if lazy else (Z + shift).astype(dtype)
    if lazy and rng.random() < 0.5:
        X.indices, X.indptr = X.indices.astype("i8"), X.indptr.astype("i8")
    shared = loss, rng.random(k), rng.integers(0, n, pick(rng, [0, 1, 4, 5, 30]))
    got = rng.random((n, 2 + 2 * k)), *rng.normal(0, 1 / p, (2, k, p + 1))
    want, steps = [array.copy() for array in got], rng.random((k, p + 1)) / (20 * p)
    _kernels.sag.take_steps(X, shift, *shared, *got, steps)
    stochastic_steps(Z, lazy, *shared, *want, steps)
    for ours, theirs in zip(got, want, strict=True):
        assert_allclose(ours, theirs, rtol=0, atol=1e-13 * abs(theirs).max())


@every_level
@given(generators)
def test_eigensolver_at_the_ends_of_the_range(rng):
    order, unit = pick(rng, SMALL), 2.0 ** pick(rng, [-990, -500, 0, 500, 1010])
    S = whole(rng, order, order) * (rng.random((order, order)) < rng.random())
    S = S + S.T + 7 * np.eye(order)
    assert_leading_pairs(S, pick(rng, [order, rng.integers(1, order + 1)]), unit)


def assert_leading_pairs(S, count, unit=1):
    values, rows = _kernels.eigen.leading_pairs(np.triu(S) * unit, count, (4, 2))
    want = linalg.eigvalsh(S)[::-1]
    tolerance = 3e-14 * abs(want).max()
    assert_allclose(values / unit, want[:count], rtol=0, atol=tolerance)
    assert_allclose(rows @ S, (values / unit)[:, None] * rows, rtol=0, atol=tolerance)
    assert_allclose(rows @ rows.T, np.eye(count), rtol=0, atol=3e-14)
    assert (np.diff(values) <= 0).all()


@every_level
@given(generators)
def test_eigensolver_on_clusters_ties_and_graded_values(rng):
    order = pick(rng, SMALL + LARGE[:10])
    levels = rng.integers(0, pick(rng, [1, 3, order]), order)
    values = pick(rng, [levels, 0.3**levels, -levels]) * (
        1 + pick(rng, [0, 1e-15, 1e-13, 1e-11, 1e-7]) * rng.standard_normal(order)
    )
    basis = pick(rng, [np.eye(order), np.linalg.qr(rng.standard_normal((order, order)))[0]])
    S = basis * values @ basis.T
    assert_leading_pairs((S + S.T) / 2, pick(rng, [1, order, rng.integers(1, order + 1)]))


@every_level
@pytest.mark.parametrize("glue", [0, 1e-14, 1e-8, 1])
def test_eigensolver_on_glued_wilkinson_matrices(glue):
    beside = np.tile([*np.ones(20), glue], 4)[:-1]
    T = np.diag(np.tile(abs(np.arange(-10.0, 11)), 4)) + np.diag(beside, 1) + np.diag(beside, -1)
    for count in 1, 2, 9, 84:
        assert_leading_pairs(T, count)


@every_level
@given(generators)
def test_shifted_solutions_by_the_tridiagonal_form(rng):
    order, unit = pick(rng, SMALL + LARGE[:10]), 2.0 ** pick(rng, [-400, 0, 400])
    S, B = positive_definite(rng, order), rng.standard_normal((pick(rng, [1, 5]), order))
    shifts = np.array([0, 0.5, 1e6])
    values, got = _kernels.eigen.solve_shifted(np.triu(S) * unit, B, shifts * unit, some_team(rng))
    assert_allclose(values / unit, linalg.eigvalsh(S), rtol=1e-12)
    for shift, rows in zip(shifts, got * unit, strict=True):
        assert_allclose(rows @ (S + shift * np.eye(order)), B, rtol=0, atol=1e-12)


@every_level
def test_well_separated_values_need_no_second_method(rng):
    # Divide and conquer would hide a fault in bisection, but takes room for every vector.
    S = rng.standard_normal((300, 300))
    assert peak_bytes(lambda: _kernels.eigen.leading_pairs(S, 5, (1, 1))) < 1.5 * S.nbytes


@given(generators)
def test_means_in_two_parts(rng):
    high, step = rng.standard_normal((2, 3, 2)) * [[[1e9]], [[1]]]
    for a, b, c, d in zip(
        *map(np.ravel, (*means.moved(misaligned(high), 0 * high, step), high, step)), strict=True
    ):
        assert Fraction(a) + Fraction(b) == Fraction(c) + Fraction(d)
    X = whole(rng, 64, 3) + np.array([0, pick(rng, [0, 100]), 0])
    step, squares, far = means.recentre(np.array([X.sum(axis=0), np.sum(X**2, axis=0)]), 64)
    assert_array_equal([step, squares], [X.mean(axis=0), 64 * X.var(axis=0)])
    assert_array_equal(given_or(far, np.zeros(3)), step * (step > 50))


@every_level
@given(generators)
def test_dropping_empty_columns(rng):
    rows, M = compressed(rng)
    used, indices = rows.without_empty_columns(M.shape[1])
    assert_array_equal(used, M.any(axis=0))
    assert_array_equal(indices, np.nonzero(M[:, used])[1])
    assert rows.without_empty_columns(used.sum() - 1) is None


@every_level
@given(generators)
def test_shifting_sparse_columns(rng):
    M = whole(rng, pick(rng, SMALL), pick(rng, SMALL))
    M *= rng.random(M.shape) < rng.random()
    shift = whole(rng, M.shape[1]) * (rng.random(M.shape[1]) < rng.random())
    X = sparse.coo_array(M.astype(pick(rng, ["f4", "f8"]))).asformat(pick(rng, ["csr", "csc"]))
    X.indices = X.indices.astype(pick(rng, ["i4", "i8"]))
    shifted = minus_row(as_matrix(X), shift)
    assert compressed_rows(shifted).canonical
    assert_array_equal(shifted.toarray(), M - shift)


@every_level
@given(generators)
def test_orthonormalising_rows(rng):
    count, n = pick(rng, SMALL[:8]), pick(rng, SMALL[8:] + LARGE)
    given = rng.standard_normal((count, n)) + pick(rng, [0, 1e6]) * rng.standard_normal(n)
    rows = given.copy()
    triangle = _kernels.eigen.orthonormalise_rows(rows)
    assert_allclose(rows @ rows.T, np.eye(count), rtol=0, atol=1e-14)
    assert_allclose(np.triu(triangle).T @ rows, given, rtol=0, atol=1e-14 * abs(given).max())


@every_level
def test_exponentials_are_good_to_an_ulp(rng):
    x = np.concatenate([rng.uniform(-708, 709, 500), rng.standard_normal(500), [0, 1e-300]])
    got = x[None].copy()
    _kernels.exponentials.gaussian(got, 1, np.zeros(1), np.zeros(len(x)))
    with mpmath.workdps(30):
        assert max(abs(a / mpmath.exp(b) - 1) for a, b in zip(got[0], x, strict=True)) < 1.1 * EPS


@every_level
def test_exponentials_past_their_range():
    got = _kernels.exponentials.probabilities(np.c_[[-np.inf, -800, 0, 800, np.inf, np.nan]])
    assert_array_equal(got[:, 0], [0, 0, 0.5, 1, 1, np.nan])


@every_level
@given(generators)
def test_gaussian_blocks_and_probabilities(rng):
    n, k = pick(rng, [0, *SMALL, 129]), pick(rng, SMALL)
    X, a, b = whole(rng, n, k) * pick(rng, [1, 200]), abs(whole(rng, n)), abs(whole(rng, k))
    want = special.softmax(X, axis=1) if k > 1 else special.expit(X)
    assert_allclose(_kernels.exponentials.probabilities(X), want, rtol=1e-14, atol=1e-300)
    want = np.exp(X / 2 - a[:, None] - b)
    exponents = X.copy()
    doubtful = _kernels.exponentials.to_exponents(exponents, 0.5, a, b, 2.25)
    assert_array_equal([exponents, doubtful], [X / 2 - a[:, None] - b, want > np.exp(-2.25)])
    _kernels.exponentials.gaussian(X, 0.5, a, b)
    assert_allclose(X, want, rtol=3 * EPS)


@every_level
@given(generators)
def test_log_loss_terms_keep_their_digits_where_a_class_is_certain(rng):
    n, k = pick(rng, [1, 3, 9, 130]), pick(rng, [1, 3, 5])
    scores, change, weights = whole(rng, n, k) * pick(rng, [1, 20]), whole(rng, n, k), rng.random(n)
    y = np.eye(max(k, 2))[rng.integers(max(k, 2), size=n)][:, :k].copy()
    P, *got = _kernels.exponentials.log_loss_terms(scores, change, 0.5, y, weights)
    with mpmath.workdps(120):
        odds, w = np.vectorize(mpmath.exp)(scores + change / 2), weights[:, None]
        exact = odds / (odds.sum(axis=1, keepdims=True) + (k == 1))
        first, second = w * (exact - y), w * exact * (1 - exact)
        sums = np.array([np.sum(first * change), np.sum(first * (exact - y))], float)
        bent = w * exact * (change - np.sum(exact * change, axis=1, keepdims=True))
    assert_allclose(got[0], first.astype(float), rtol=1e-14)
    assert_allclose(
        got[1], second.astype(float), rtol=1e-14, atol=EPS * np.sum(abs(got[0]), 1).max()
    )
    assert_allclose(got[2:], sums, rtol=1e-13, atol=1e-13 * abs(got[0]).max())
    if k > 1:
        gaps = _kernels.exponentials.bend(change, P, y, weights) - bent.astype(float)
        assert (abs(gaps).max(axis=1) <= 1e-14 * w[:, 0] * np.sum(P * (1 - y), axis=1)).all()


@given(generators)
def test_conjugate_gradients_end_within_the_order(rng):
    n, k = pick(rng, SMALL[:12]), pick(rng, [1, 2, 9])
    S, B, shifts = positive_definite(rng, n), rng.standard_normal((n, k)), rng.random(k)
    x, residual = laid_out(rng, np.zeros((n, k))), laid_out(rng, B.copy())
    precondition = maybe(rng, lambda r: laid_out(rng, r * np.linspace(1, 2, n)[:, None]))
    state = cg.ConjugateGradients(lambda v: laid_out(rng, S @ v), shifts, precondition, x, residual)
    active = np.arange(k) != 1
    assert state.run(n + 1, active) == n + 1
    assert_allclose(S @ x + shifts * x, B * active, rtol=0, atol=1e-11)
    assert_allclose(state.squares, np.sum(B**2, axis=0) * ~active, atol=1e-20)
    assert state.run(5, active, np.full(k, 1e-20)) == 1


@given(generators)
def test_arithmetic_on_a_few_columns(rng):
    n, k = pick(rng, [*SMALL, *LARGE]), pick(rng, SMALL)
    A, B = (laid_out(rng, whole(rng, n, k)) for _ in range(2))
    assert_array_equal(columns.dots(A, B), np.sum(A * B, axis=0))
    keep, add, levels = (maybe(rng, whole(rng, k)) for _ in range(3))
    want = A * given_or(keep, 1) + B * given_or(add, 1)
    columns.combine(A, keep, B, add)
    assert_array_equal(A, want)
    scale, shift = (maybe(rng, whole(rng, n)) for _ in range(2))
    weights = given_or(shift, np.ones(n))
    want = ((B - np.outer(weights, given_or(levels, 0))).T * given_or(scale, 1)).T
    assert_array_equal(columns.rescale(B, scale, shift, levels, A), weights @ want)
    assert_array_equal(A, want)
    assert_allclose(columns.centre_rows(B), B - B.mean(axis=1, keepdims=True), rtol=0, atol=1e-15)
    assert_array_equal(columns.largest_columns(np.array(B, "f4", order="C")), B.argmax(axis=1))
    sample = whole(rng, pick(rng, [1, 5, 31]), n)
    assert_array_equal(means.medians(sample.copy()), np.median(sample, axis=0))


@every_level
@pytest.mark.parametrize("entry", [np.nan, np.inf])
@pytest.mark.parametrize("position", [(0, 0), (1, 2), (2, 2)])
def test_eigensolver_declines_what_is_not_finite(entry, position):
    S = np.ones((3, 3))
    S[position] = S[position[::-1]] = entry
    assert _kernels.eigen.leading_pairs(S, 2, (1, 1)) is None


@given(generators)
def test_completing_a_gram_matrix(rng):
    p = pick(rng, [0, *SMALL])
    G, scale = whole(rng, p, p), maybe(rng, doublings(rng, p))
    u, v = maybe(rng, whole(rng, p)), whole(rng, p)
    update, s = np.outer(given_or(u, np.zeros(p)), v), given_or(scale, np.ones(p))
    want = (np.triu(G) + np.triu(G, 1).T - update - update.T) * np.outer(s, s)
    factor.complete_gram(G, u, v, scale)
    assert_array_equal(G, want)
    factor.restore_upper(G := np.tril(G, -1), want.diagonal().copy())
    assert_array_equal(G, want)


def positive_definite(rng, order):
    """A matrix with a unit diagonal and a condition number below ten."""
    upper = np.triu(rng.uniform(-0.5, 0.5, (order, order)), 1) / np.sqrt(order)
    return upper + upper.T + np.eye(order)


@every_level
@given(generators)
def test_cholesky(rng):
    p = pick(rng, SMALL + LARGE[:6])
    S, units = positive_definite(rng, p), 2.0 ** rng.integers(-400, 400, p)
    alpha = pick(rng, [0, units.min() ** 2 / 2])
    gram = S * np.outer(units, units) - alpha * np.eye(p)
    lower, norms, condition = cholesky(gram, alpha, rng.random() < 0.5)
    assert_allclose(norms, units, rtol=EPS)
    assert_allclose(np.tril(lower), np.linalg.cholesky(S), rtol=0, atol=1e-14)
    assert 1 / 4 < condition / np.linalg.cond(S) < 1 + 1e-13
    rough = cholesky(S, 0, single=True).lower
    assert_allclose(np.tril(rough), np.linalg.cholesky(S), rtol=0, atol=1e-5)
    shared = S.copy()
    assert _kernels.dense64.factor_upper(shared, some_team(rng))
    assert_allclose(np.triu(shared).T, np.linalg.cholesky(S), rtol=0, atol=1e-14)
    B = laid_out(rng, whole(rng, p, pick(rng, [0, *SMALL])))
    shared[np.tril_indices(p, -1)] = np.nan
    got = _kernels.dense64.solve_factored(shared, 1 / units, B, some_team(rng))
    want = linalg.solve(S, B / units[:, None])
    assert (abs(got * units[:, None] - want) <= 1e-14 * abs(want).max(axis=0, initial=0)).all()
    S[0, -1] = 2
    assert p == 1 or cholesky(S, 0).condition == np.inf


@given(generators)
def test_float32_factor_below_the_diagonal(rng):
    n, k = pick(rng, SMALL + LARGE[:6]), pick(rng, [1, 2, 9])
    S, units = positive_definite(rng, n), 2.0 ** rng.integers(-400, 400, n)
    K, B = S * np.outer(units, units), whole(rng, n, k)
    upper, solution = np.triu(K), np.asfortranarray(B, "f4")
    assert factor.factor_below(K, 1 / units)
    factor.solve_below(K, solution)
    assert_array_equal(np.triu(K).flat[1:], upper.flat[1:])
    assert_allclose(S @ solution, B, rtol=0, atol=1e-5)


def test_factors_of_more_than_one_block(rng):
    S, x = positive_definite(rng, 2049), rng.standard_normal((2049, 1))
    lower, solution = cholesky(S, 0)[0], (S @ x).astype("f4")
    assert_allclose(lower @ (lower.T @ x), S @ x, rtol=0, atol=1e-13)
    K = S.copy()
    assert factor.factor_below(K, np.ones(2049))
    factor.solve_below(K, solution)
    assert_allclose(solution, x, rtol=0, atol=1e-4)
    S[0, -1] = 2  # indefinite, which only the last block shows
    assert cholesky(S, 0)[2] == np.inf
    assert not factor.factor_below(S, np.ones(2049))


@given(generators)
def test_absorbing_rows(rng):
    p, k, triangular = pick(rng, [*SMALL, 257]), pick(rng, [0, 1, 9]), rng.random() < 0.5
    top = np.triu(whole(rng, p, p + k))
    rows = np.triu(whole(rng, p, p + k)) if triangular else whole(rng, pick(rng, SMALL), p + k)
    stack, unit = np.vstack([top, rows]), pick(rng, [1, 2.0**-900, 2.0**900])
    top = np.asfortranarray(top * unit)
    factor.absorb_rows(top, np.asfortranarray(rows * unit), triangular)
    top /= unit
    assert_array_equal(top, np.triu(top))
    tolerance = 1e-14 * linalg.norm(stack, axis=0).max() ** 2
    assert_allclose(top[:, :p].T @ top, stack[:, :p].T @ stack, rtol=0, atol=tolerance)


@given(generators)
def test_deciding_entries(rng):
    X = whole(rng, pick(rng, [0, *SMALL]), pick(rng, SMALL + 5 * VERY_LARGE))
    X[:, : rng.integers(X.shape[1])] /= 2
    X *= pick(rng, [1, 2.0**-140, 2.0**120])
    rows = laid_out(rng, X.astype(pick(rng, ["f4", "f8"])))
    flipped = np.empty(X.shape, rows.dtype) if rows.strides[1] == rows.itemsize else None
    positions, found = signs.deciding_entries(rows, flipped, some_team(rng))
    assert_array_equal(positions, abs(X).argmax(axis=1))
    assert_array_equal(found, np.where(X[np.arange(len(X)), positions] < 0, -1, 1))
    if flipped is not None:
        assert_array_equal(flipped, X * found[:, None])


@every_level
@given(generators)
def test_adding_errors(rng):
    m, count, k = pick(rng, [0, *SMALL]), pick(rng, SMALL), pick(rng, [1, 1, 2, 5])
    predictions, shares, sums = whole(rng, m, count, k), doublings(rng, k), np.zeros((2, count, k))
    parts = whole(rng, m, k), doublings(rng, (m, count)), abs(whole(rng, m)), np.empty((m, count))
    targets, rooms, roots, totals = parts if rng.random() < 0.3 else (maybe(rng, a) for a in parts)
    want = predictions if targets is None else targets[:, None] - predictions
    want = (want.T / given_or(rooms, np.ones(1)).T).T
    squares = (want.T * given_or(roots, 1)).T ** 2
    _kernels.errors.add_errors(predictions, targets, rooms, roots, shares, sums, totals)
    assert_array_equal(predictions, want)
    assert_array_equal(sums[0], squares.sum(axis=0))
    if totals is not None:
        assert_array_equal(sums[1], np.sum(squares**2, axis=0))
        assert_array_equal(totals, squares @ shares)


def misaligned(X):
    return np.frombuffer(bytearray(b"-" + X.tobytes()), X.dtype, offset=1).reshape(X.shape)


UNREADABLE = {
    "swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "misaligned": misaligned,
    "object": lambda X: X.astype(object),
    "complex": lambda X: X.astype("c8"),
    "short": lambda X: X[:-1],
}


def valid_calls():
    """Each kernel, with arguments that it accepts."""
    X, ones = sparse.csr_array(np.eye(4)), np.ones
    rows = _kernels.sparse.Rows(X.data, X.indices, X.indptr, 4, 4)
    dense, square = _kernels.dense64, [ones((4, 4)), ones((4, 4))]
    every, sums = (0, 4, (1, 1)), [*square, ones((2, 4)), ones((2, 4))]

    def sparse_norms(values, indices, starts, out):
        _kernels.norms.write_norms(values, (indices, starts, 4), False, out, (1, 1))

    def products(kernel, *by_rows):
        return lambda A, B, *results: kernel(A, B, results, *by_rows, *every)

    def iterate(x, residual, shifts, goals):
        cg.ConjugateGradients(np.copy, shifts, None, x, residual).run(2, None, goals)

    return [
        (products(dense.add_products, True), *square, *sums),
        (dense.apply, *square, ones(4), ones((4, 4)), *square, *every),
        (dense.write_rows, *square),
        (dense.factor_upper, np.eye(4), (1, 1)),
        (dense.solve_factored, np.eye(4), ones(4), np.eye(4), (1, 1)),
        (products(dense.add_narrow_products), *square, *sums),
        (_kernels.thin.apply, *square, ones(4), ones((4, 4)), *square, *every),
        (_kernels.thin.add_column_sums, np.eye(4), ones((2, 4)), *every),
        (_kernels.exponentials.gaussian, np.eye(4), 1, ones(4), ones(4)),
        (_kernels.exponentials.log_loss_terms, *square, 1, np.eye(4), ones(4)),
        (_kernels.exponentials.bend, *ones((3, 4, 4)), ones(4)),
        (iterate, *ones((2, 4, 4)), ones(4), ones(4)),
        (factor.restore_upper, np.eye(4), ones(4)),
        (columns.dots, *square),
        (columns.combine, np.eye(4), ones(4), np.eye(4), ones(4)),
        (columns.rescale, np.eye(4), *ones((3, 4)), np.eye(4)),
        (_kernels.sparse.Rows, X.data, X.indices, X.indptr, 4, 4),
        (rows.add_column_sums, ones(4), ones((4, 2)), *every),
        (partial(rows.write_minus, np.arange(1)), ones(1), ones(8), ones(8, "i4"), ones(5, "i4")),
        (rows.add_row_sums, ones(4), ones((4, 2)), *every),
        (rows.add_gram, ones(4), ones((4, 4)), True, *every),
        (rows.apply, *ones((3, 4)), ones(1), *ones((3, 4, 1)), ones(1), *every),
        (rows.cut_columns([4]).add_outer, ones((4, 1)), *ones((4, 4)), True, ones(4), 0, 1, (1, 1)),
        (_kernels.compensated.add_gradient, np.eye(4), *ones((4, 4)), (0, 0), ones(4),
         ones((5, 2))),
        (_kernels.eigen.leading_pairs, np.eye(4), 2, (1, 1)),
        (_kernels.norms.write_norms, np.eye(4), None, False, ones(4), (1, 1)),
        (sparse_norms, X.data, X.indices, X.indptr, ones(4)),
        (signs.deciding_entries, np.eye(4), np.eye(4), (1, 1)),
        (factor.add_square, np.eye(4), ones(4)),
        (_kernels.sag.take_steps, np.eye(4), ones(4), "squared", ones(1), np.arange(4),
         ones((4, 4)), *ones((3, 1, 5))),
        (factor.complete_gram, np.eye(4), *ones((3, 4))),
        (factor.equilibrate, np.eye(4), 0, np.eye(4)),
        (factor.factor_by_lapack, np.eye(4)),
        (factor.estimate_condition, np.eye(4)),
        (factor.solve_in_place, np.eye(4), ones((1, 4))),
        (columns.ratio, ones(4), ones(4)),
        (factor.factor_below, np.eye(4), ones(4)),
        (factor.solve_below, np.eye(4), ones((4, 1), "f4")),
    ]  # fmt: skip


@every_level
@pytest.mark.parametrize("fault", UNREADABLE)
def test_every_array_is_checked_before_it_is_read(fault):
    for kernel, *arguments in valid_calls():
        kernel(*arguments)
        for i, array in enumerate(arguments):
            # The order of a stochastic walk may have any length.
            if isinstance(array, np.ndarray) and (fault != "short" or array.dtype != np.int64):
                with pytest.raises((ValueError, IndexError)):
                    kernel(*arguments[:i], UNREADABLE[fault](array), *arguments[i + 1 :])


@every_level
def test_narrow_products_of_one_row_without_columns():
    sums = np.zeros((2, 1))
    _kernels.dense64.add_narrow_products(
        np.empty((1, 0)), np.full((1, 1), 3.0), (None, None, None, sums), 0, 1, (1, 1)
    )
    assert_array_equal(sums, [[3], [9]])


@every_level
def test_sums_of_a_transposed_operand_are_refused():
    A = Operand(np.ones((3, 3)), transposed=True)
    with pytest.raises(ValueError, match="transposed"):
        _kernels.dense64.add_products(
            A, None, (None, None, np.zeros((2, 3)), None), True, 0, 3, (1, 1)
        )


@every_level
@pytest.mark.parametrize("layout", ["C", "F", "broadcast"])
def test_dense_positions_past_32_bits(rng, layout):
    # Pages that are never touched take no memory.
    X = np.zeros((2**31 // 3 + 99, 4), np.int8, "F" if layout == "F" else "C")
    X[-20:] = whole(rng, 20, 4)
    if layout == "broadcast":
        X = np.broadcast_to(X[-1], (2**33, 4))
    Z, gram = X[-20:].astype(float), np.zeros((4, 4))
    _kernels.dense64.add_products(X, X, (None, gram, None, None), True, len(X) - 20, len(X), (2, 2))
    assert_array_equal(gram, Z.T @ Z)


@every_level
def test_sparse_columns_past_32_bits():
    arrays = np.ones(2), np.array([5, 2**32 + 1]), np.array([0, 2])
    assert _kernels.sparse.Rows(*arrays, 1, 2**32 + 2).canonical
    with pytest.raises(IndexError, match="out of range"):
        _kernels.sparse.Rows(*arrays, 1, 2**32 + 1)


@pytest.mark.parametrize("size", [0, 2**31, 2**32 + 1])
def test_dimensions_that_lapack_cannot_take_are_refused(size):
    tall, one = np.broadcast_to(1.0, (size, 1)), np.ones((1, 1))
    for kernel, *arguments in [
        (factor.equilibrate, tall, 0, tall),
        (factor.factor_by_lapack, tall),
        (factor.estimate_condition, tall),
        (factor.factor_below, tall, tall),
        (factor.solve_below, tall, one),
        (factor.solve_below, one, tall.T),
        (factor.absorb_rows, one, tall),
        (factor.absorb_rows, tall.T, tall.T),
    ]:
        with pytest.raises(ValueError, match="outside LAPACK's range"):
            kernel(*arguments)


def test_every_half_precision_number_is_read(simd_level):
    X, out = np.arange(1 << 16, dtype=np.uint16).view(np.float16)[:, None], np.empty((1 << 16, 1))
    _kernels.dense64.write_rows(X, out)
    np.testing.assert_array_equal(out, X.astype(np.float64))
