"""Fit a file four times the size of a cap on the memory for data. The cap works on Linux."""

import re
import resource
import tempfile
from pathlib import Path

import numpy as np

from eigenridge import PCA, Ridge

ROWS, COLUMNS, BATCH = 1_000_000, 200, 10_000
rng = np.random.default_rng(0)
truth, y, streamed = rng.standard_normal(COLUMNS), np.empty(ROWS), Ridge()

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "X.f32"
    with path.open("wb") as file:
        for top in range(0, ROWS, BATCH):
            batch = rng.random((BATCH, COLUMNS), np.float32)
            y[top : top + BATCH] = batch @ truth + rng.standard_normal(BATCH)
            batch.tofile(file)
            streamed.partial_fit(batch, y[top : top + BATCH])

    X = np.memmap(path, np.float32, "r", shape=(ROWS, COLUMNS))
    in_use = 1024 * int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    resource.setrlimit(resource.RLIMIT_DATA, (in_use + X.nbytes // 4,) * 2)
    print(f"The file has {X.nbytes / 1e6:.0f} MB; {X.nbytes / 4e6:.0f} MB more may be allocated.")

    model = Ridge().fit(X, y)
    print(f"R^2 = {model.score(X, y):.3f}")
    print(f"The streamed fit differs by {np.abs(streamed.coef_ - model.coef_).max():.0e}.")
    print(f"PCA scores: {PCA(2).fit_transform(X).shape}")
