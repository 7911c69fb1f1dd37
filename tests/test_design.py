"""The implicit operator against the matrix that it stands for, at every SIMD level."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import centred, dense, relative
from scipy import sparse

from eigenridge import row_norms, svd_flip
from eigenridge.design import DenseDesign, make_design
from eigenridge.design.affine import affine_map
from eigenridge.design.inputs import as_matrix
from eigenridge.design.triangle import triangle
from eigenridge.linalg import largest_eigenpairs

pytestmark = pytest.mark.usefixtures("simd_level")

# Around every vector width, tile and panel size.
SIZES = st.sampled_from([1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 17, 24, 25, 33, 49, 65, 97, 129, 257, 520])
WIDTHS = st.sampled_from([1, 2, 3, 4, 5, 8, 9, 12, 13, 25, 50])
DTYPES = st.sampled_from(["f8", "f4", "i8", "i4", "i2", "u2", "i1", "u1", ">f8", "f2", "u4", "?"])
LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "window": lambda X: np.pad(X, 3)[3:-3, 3:-3],
    "csr": lambda X: sparse.csr_array(X.astype("f4" if X.dtype == "f4" else "f8")),
    "csc": lambda X: sparse.csc_array(X.astype("f8")),
}


@st.composite
def designs(draw):
    """A Design, the dense matrix that it equals, and a generator."""
    n, p, dtype = draw(SIZES), draw(SIZES), np.dtype(draw(DTYPES))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    X = (rng.uniform(0, 50, (n, p)) * (rng.random((n, p)) < rng.random(p) ** 2 * 2)).astype(dtype)
    weights = rng.integers(0, 4, n) + np.eye(n)[0] / 2 if draw(st.booleans()) else None
    centre = draw(st.booleans())
    layout = LAYOUTS[draw(st.sampled_from(sorted(LAYOUTS)))]
    design = make_design(as_matrix(layout(X)), weights, centre=centre)
    root = 1 if weights is None else np.sqrt(weights)[:, None]
    Z = centred(X, weights) if centre else dense(X) * root
    if draw(st.booleans()):
        scale = rng.uniform(0.5, 2, p)
        design, Z = design.scaled(scale), Z * scale
    return (design.T, Z.T, rng) if draw(st.booleans()) else (design, Z, rng)


def assert_near(got, want, tol=1e-13):
    assert_allclose(got, want, rtol=0, atol=tol * max(np.abs(want).max(), 1e3))


@given(designs(), WIDTHS)
def test_products(case, k):
    design, Z, rng = case
    V, U = rng.standard_normal((Z.shape[1], k)), rng.standard_normal((Z.shape[0], k))
    assert_near(design.matmat(V), Z @ V)
    assert_near(design.rmatmat(U), Z.T @ U)
    assert_near(design.normal(np.asfortranarray(V)), Z.T @ (Z @ V))
    assert_near(design.normal(V, U), Z.T @ (Z @ V - U))
    assert_near(design.rows(), Z)
    assert_near(
        design.rows(slice(1, 6), np.empty(Z[1:6].shape, order="F")).sum(), Z[1:6].sum(), 1e-11
    )


@given(designs())
def test_squares_with_other_weights(case):
    design, _, rng = case
    plain = make_design(design.X, design.weights, centre=design.centred)
    Z, weights = plain.same_rows().rows(), rng.random(design.X.shape[0])
    assert_near(plain.squares_with(weights), weights @ Z**2, 1e-12)


@given(designs(), st.booleans())
def test_gram_and_kernel(case, single):
    design, Z, _ = case
    gram = design.gram(single)
    assert_near(gram, Z.T @ Z, 1e-5 if single else 1e-13)
    assert_array_equal(gram, gram.T)
    assert_near(design.kernel(), Z @ Z.T)
    assert_near(design.squares, np.sum(Z**2, axis=1 if design.transposed else 0))


@given(designs())
def test_triangle(case):
    design, Z, _ = case
    upper = triangle(design)[0]
    assert_array_equal(upper, np.triu(upper))
    assert_near(upper.T @ upper, Z.T @ Z)


@given(SIZES, SIZES, WIDTHS, st.sampled_from(sorted(LAYOUTS)), st.sampled_from(["f4", "f8"]))
def test_affine_map(n, p, k, layout, dtype):
    rng = np.random.default_rng(n * p)
    X, V = rng.standard_normal((n, p)).astype(dtype), rng.standard_normal((p, k))
    mean, offset = rng.standard_normal(p) if k % 2 else None, rng.standard_normal(k)
    got = affine_map(as_matrix(LAYOUTS[layout](X)), V, X.dtype, mean=mean, offset=offset)
    assert got.dtype == dtype
    want = (X - (0 if mean is None else mean)) @ V + offset
    assert_near(got, want, 1e-7 if dtype == "f4" else 1e-15)


@pytest.mark.parametrize(("n", "p", "k"), [(30_000, 40, 3), (700, 1100, 1100), (40, 40_000, 2)])
@pytest.mark.parametrize("order", "CF")
def test_inputs_that_are_cut_into_tasks(rng, n, p, k, order):
    X, Y = np.asarray(rng.normal(5, 1, (n, p)), order=order), rng.normal(3, 1, (n, k))
    design, Z, V = DenseDesign(X, centre=True), centred(X), rng.standard_normal((p, min(k, 60)))
    if p < 2000:
        moments = design.moments(DenseDesign(Y, centre=True))
        assert relative(moments.gram, Z.T @ Z) < 1e-14
        assert relative(moments.cross, Z.T @ centred(Y)) < 1e-14
        assert relative(moments.y_squares, np.sum(centred(Y) ** 2, axis=0)) < 1e-13
    assert relative(design.normal(V), Z.T @ (Z @ V)) < 1e-14
    assert relative(design.T.normal(Y - 3), Z @ (Z.T @ (Y - 3))) < 1e-14


@pytest.mark.parametrize("p", [100, 600])
def test_large_sparse_gram(rng, p):
    X = sparse.random_array((20_000, p), density=0.02, format="csr", rng=rng)
    assert relative(make_design(X, centre=True).gram(), centred(X).T @ centred(X)) < 1e-14


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_offset_and_constant_columns_cost_no_digits(rng, form):
    X = rng.standard_normal((5000, 4)) + np.array([1e9, 0, -1e13, 0])
    X[:, 3] = 0.1
    weights = rng.random(5000)
    gram, Z = make_design(as_matrix(form(X)), weights, centre=True).gram(), centred(X, weights)
    assert relative(gram, Z.T @ Z) < 1e-13
    assert not gram[3].any()


def test_a_bad_first_guess_at_the_mean_is_repaired(rng, monkeypatch):
    monkeypatch.setattr("eigenridge.design.dense._typical_row", lambda X, w: np.full(3, 1e40))
    X = rng.standard_normal((300, 3))
    assert relative(DenseDesign(X, centre=True).gram(), centred(X).T @ centred(X)) < 1e-14


def test_moments_merge_to_those_of_all_rows(rng):
    X = rng.standard_normal((200, 5)) + 1e9 + np.linspace(0, 9, 200)[:, None]
    Y, weights = rng.normal(1e6, 1, (200, 2)), rng.uniform(0.1, 3, 200)
    merged = None
    for rows in np.split(np.arange(200), [1, 2, 90]):
        design, targets = (DenseDesign(A[rows], weights[rows], centre=True) for A in (X, Y))
        part = design.moments(targets)
        merged = part if merged is None else merged.merge(part)
    Z, T = centred(X, weights), centred(Y, weights)
    assert relative(merged.gram, Z.T @ Z) < 1e-14
    assert relative(merged.cross, Z.T @ T) < 1e-13
    assert relative(merged.y_squares, np.sum(T**2, axis=0)) < 1e-14
    assert merged.centre.weight == pytest.approx(weights.sum())
    assert_allclose(merged.centre.x_mean.high, np.average(X, axis=0, weights=weights), rtol=1e-15)


@given(st.integers(1, 110), st.sampled_from(["flat", "graded", "repeated", "diagonal", "zero"]))
def test_small_eigensolver(order, kind):
    rng = np.random.default_rng(order)
    values = {
        "graded": np.logspace(150, -150, order),
        "repeated": np.sort(rng.integers(0, 3, order))[::-1] * 1e-200,
        "zero": np.zeros(order),
    }.get(kind, np.sort(rng.standard_normal(order))[::-1])
    Q = (
        np.eye(order)
        if kind == "diagonal"
        else np.linalg.qr(rng.standard_normal((order, order)))[0]
    )
    matrix = (Q * values) @ Q.T
    got, vectors = largest_eigenpairs((matrix + matrix.T) / 2, order)
    size = np.abs(values).max()
    assert_allclose(got, values, rtol=0, atol=3e-14 * size)
    assert_allclose(matrix @ vectors, vectors * got, rtol=0, atol=3e-14 * size)
    assert_allclose(vectors.T @ vectors, np.eye(order), rtol=0, atol=3e-14)


@given(SIZES, SIZES, st.sampled_from(sorted(LAYOUTS)), st.sampled_from([1e-200, 1, 1e200]))
def test_row_norms(n, p, layout, unit):
    X = np.random.default_rng(n + p).integers(-3, 4, (n, p)).astype(float)
    assert_allclose(row_norms(LAYOUTS[layout](X * unit)), np.linalg.norm(X, axis=1) * unit, 1e-14)
    squares = row_norms(LAYOUTS[layout](X.astype("f4")), squared=True)
    assert_array_equal(squares, np.sum(X**2, axis=1))


@pytest.mark.parametrize("length", [3, 40])
def test_row_norms_notice_a_duplicate_anywhere(length):
    for place in range(1, length):
        indices = np.arange(length)
        indices[place] -= 1
        X = sparse.csr_array((np.ones(length), indices, [0, length]), (1, length))
        assert row_norms(X, squared=True) == length + 2


def test_row_norms_add_duplicates_first():
    X = sparse.csr_array(([1.0, 2.0, 4.0], [1, 1, 0], [0, 3]), shape=(1, 2))
    assert row_norms(X) == 5
    assert row_norms(np.zeros((0, 3))).shape == (0,)


@pytest.mark.parametrize("imaginary", [0, 1j])
@pytest.mark.parametrize("by_u", [True, False])
def test_svd_flip_keeps_the_product(rng, by_u, imaginary):
    A = rng.standard_normal((7, 5)) + imaginary * rng.standard_normal((7, 5))
    u, s, v = np.linalg.svd(A, full_matrices=False)
    u, v = svd_flip(u, v, u_based_decision=by_u)
    assert_allclose((u * s) @ v, A, atol=1e-13)
    rows = u.T if by_u else v
    assert_allclose(rows[np.arange(5), np.abs(rows).argmax(axis=1)], np.abs(rows).max(axis=1))


def test_svd_flip_breaks_ties_by_position():
    assert_array_equal(np.sign(svd_flip(None, [[-1, 1 + 1e-12]], False)[1]), [[1, -1]])


@pytest.mark.parametrize(("u", "want"), [([[True]], 1), (np.array([[-128]], np.int8), 128)])
def test_svd_flip_of_types_that_cannot_hold_the_result(u, want):
    assert svd_flip(u, None)[0] == want


@pytest.mark.parametrize("layout", ["C", "F"])
@pytest.mark.parametrize("k", [4, 5, 9, 50])
@pytest.mark.parametrize("n", [3, 2000])
def test_float32_maps_keep_their_digits_beside_large_levels(rng, layout, k, n):
    units, levels = 10.0 ** rng.integers(-3, 4, 40), np.arange(40) % 3 * 1e4
    X = np.asarray((rng.standard_normal((n, 40)) + levels) * units, "f4", layout)
    V = (rng.standard_normal((40, k)) / units[:, None]).astype("f4")
    offset = -(levels * units) @ V
    got = affine_map(X, V, X.dtype, offset=offset)
    assert relative(got, X.astype(float) @ V + offset) < 3e-7
