"""Real data from the folder given on the command line, or generated look-alikes without one."""

import gzip
from pathlib import Path

import numpy as np
from scipy import sparse

from .common import load


def newsgroup_counts(folder):
    if folder:
        counts = sparse.load_npz(folder / "newsgroups_counts.npz").astype(np.float64)
        return sparse.csr_matrix(counts), np.load(folder / "newsgroups_labels.npy")
    rng, n, p = np.random.default_rng(0), 20_000, 57_000
    labels, lengths = np.arange(n) // 1000, np.ceil(rng.lognormal(5.1, 0.95, n)).astype(int)
    rows, zipf = np.repeat(np.arange(n), lengths), 1 / np.arange(2, p + 2)
    words = rng.choice(p, len(rows), p=zipf / zipf.sum())
    # A third of the rarer words depend on the group.
    words = (words + 97 * labels[rows] * ((words > 200) & (words % 3 == 0))) % p
    return sparse.csr_matrix((np.ones(len(rows)), (rows, words)), (n, p)), labels


def newsgroup_tfidf(folder):
    counts, labels = newsgroup_counts(folder)
    return load("sklearn.feature_extraction.text.TfidfTransformer")().fit_transform(counts), labels


def diamonds(folder):
    """Six numeric columns and three one-hot ones, and the price."""
    if folder:
        table = np.load(folder / "diamonds.npz")
        X, y, codes = table["X"], table["y"], [table[name] for name in ("cut", "color", "clarity")]
    else:
        rng, n = np.random.default_rng(0), 53_940
        side = rng.lognormal(1.7, 0.2, (n, 1)) + rng.normal(0, 0.05, (n, 3))
        X = np.c_[side.prod(axis=1) / 260, rng.normal([62, 57], 2, (n, 2)), side]
        codes = [rng.integers(levels, size=n) for levels in (5, 7, 8)]
        y = 4000 * X[:, 0] ** 1.6 * rng.lognormal(sum(codes) / 20, 0.1)
    dummies = [np.eye(code.max() + 1)[code] for code in codes]
    return sparse.csr_matrix(np.hstack([X, *dummies])), y.astype(np.float64)


def cell_counts(folder):
    """Single-cell gene counts, normalised per cell and logged."""
    if folder:
        counts = sparse.load_npz(folder / "pbmc3k_counts.npz").astype(np.float64)
    else:
        rng = np.random.default_rng(0)
        rates = rng.lognormal(-4, 2, 13_714) * rng.lognormal(0, 0.7, (9, 13_714))
        counts = rng.poisson(rates[rng.integers(9, size=2700)]).astype(np.float64)
    counts = sparse.csr_matrix(counts)
    return (sparse.csr_matrix(counts.multiply(1e4 / counts.sum(axis=1))).log1p(),)


def fashion_images(folder):
    """Fashion-MNIST from Debian's dataset-fashion-mnist, if real data is asked for."""
    path = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
    if folder:
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16).reshape(
            -1, 784
        )
    rng = np.random.default_rng(0)
    axes = rng.standard_normal((784, 784)) * np.arange(1, 785)[:, None] ** -0.7
    return np.clip(70 + 40 * rng.standard_normal((60_000, 784)) @ axes, 0, 255).astype(np.uint8)


def gasoline(folder):
    """Near-infrared spectra of 60 samples, and their octane numbers."""
    if folder:
        table = np.load(folder / "gasoline_nir.npz")
        return table["X"], table["y"]
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.arange(401) - rng.uniform(0, 401, (12, 1))) / 25) ** 2))
    shares = rng.normal(0.2, 0.03, (60, 12))
    X = shares @ peaks + rng.normal(0, 2e-4, (60, 401))
    return X, 87 + 30 * shares[:, 0] + rng.normal(0, 0.2, 60)
