"""Time and memory from 1e6 to 1e7 rows of 50 columns. Exits with 1 unless linear and flat.

Also the error of IncrementalPCA's low-rank update, on data too wide for a p x p array.
"""

import sys
import tempfile
import time
from pathlib import Path

import dask.array
import numpy as np
from run import peak_extra_bytes
from scipy.linalg import eigvalsh

from eigenridge import PCA, IncrementalPCA, Ridge

BATCH = 10_000


def streamed(X, y):
    model = Ridge()
    for top in range(0, len(y), BATCH):
        model.partial_fit(X[top : top + BATCH], y[top : top + BATCH])
    return model.coef_


def chunked(X, y):
    def blocks(A):
        """Views, where `from_array` would copy the whole."""
        chunks = ((100_000,) * (len(A) // 100_000), *((size,) for size in A.shape[1:]))
        return dask.array.map_blocks(
            lambda block_id=None: A[100_000 * block_id[0] :][:100_000],
            chunks=chunks, meta=np.asarray(A[:0]), name=f"rows-{A.ndim}",
        )  # fmt: skip

    return Ridge().fit(blocks(X), blocks(y))


JOBS = {
    "Ridge.fit, memmap": lambda X, y: Ridge().fit(X, y),
    "PCA.fit, memmap": lambda X, y: PCA(5).fit(X),
    "Ridge.partial_fit": streamed,
    "Ridge.fit, Dask threads": chunked,
}


def measure(job, X, y):
    job(X, y)  # which also maps the file's pages, so that they do not count
    start = time.perf_counter()
    peak = peak_extra_bytes(lambda: job(X, y))[1]
    return time.perf_counter() - start, peak / 1e6


def low_rank_errors(rng, n=2000, p=100_000):
    for name, decay in ("as 1/i", 1), ("as 1/sqrt(i)", 0.5), ("not at all", 0):
        X = (
            rng.standard_normal((n, n), "f") * np.arange(1, n + 1, dtype="f") ** -decay
        ) @ rng.standard_normal((n, p), "f")
        model, Z = IncrementalPCA(10).fit(X), X - X.mean(axis=0, dtype=float)
        want = eigvalsh(Z @ Z.T)[::-1][:10] / (n - 1)
        error, bound = (
            np.max(1 - model.explained_variance_ / want),
            model.variance_error_ / want[-1],
        )
        print(f"singular values falling {name}: variances {error:.0e} too small, bound {bound:.0e}")


def main():
    rng, met = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        X = np.memmap(Path(folder) / "X", np.float32, "w+", shape=(10_000_000, 50))
        rng.standard_normal(dtype=np.float32, out=np.asarray(X))
        y = X[:, 0] + rng.standard_normal(len(X))
        X.flush()
        for name, job in JOBS.items():
            (short, little), (long, much) = (measure(job, X[:n], y[:n]) for n in (10**6, 10**7))
            met.append(long < 12 * short and much < little + 10)
            print(
                f"{name:26}{short:6.2f} s {little:4.0f} MB  ->{long:6.2f} s {much:4.0f} MB"
                + "  MISSED" * (not met[-1])
            )
    low_rank_errors(rng)
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
