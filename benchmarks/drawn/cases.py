"""What a case is, how it is drawn, and its data."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module

import numpy as np
from scipy import sparse

from .subjects import DENSE, SUBJECTS

LAYOUTS = {"C": 5, "Fortran": 2, "strided": 1, "pandas": 2, "polars": 1, "CSR": 3, "CSC": 1}
DTYPES = {"float64": 6, "float32": 3, "int64": 1}
MOST_ENTRIES, MOST_NONZEROS = 4e7, 2e6


@dataclass(frozen=True)
class Case:
    subject: str
    call: str
    rows: int
    columns: int
    targets: int  # or classes, or components
    dtype: str
    layout: str
    weighted: bool
    kind: str
    threads: int | None
    seed: int

    @property
    def is_fit(self):
        return self.call in ("fit", "fit_transform", "solve")

    @property
    def is_sparse(self):
        return self.layout in ("CSR", "CSC")

    def __str__(self):
        call = self.subject + ("" if self.call in ("solve", "call") else f".{self.call}")
        words = [self.dtype, self.layout, self.kind, *["weighted"] * self.weighted]
        size = f"{self.rows}x{self.columns} k={self.targets}"
        return " ".join([call, size, *words, *["1 thread"] * (self.threads == 1)])


def draw(seed, count):
    """Subjects take turns. Sizes are log-uniform, within what the peers finish in seconds."""
    rng = np.random.default_rng(seed)
    turns = [(name, call) for name, subject in SUBJECTS.items() for call in subject.calls]
    order = np.concatenate([rng.permutation(len(turns)) for _ in range(count // len(turns) + 1)])

    def between(low, high):
        return round(np.exp(rng.uniform(np.log(low), np.log(high))))

    def pick(odds):
        return str(rng.choice(list(odds), p=np.array([*odds.values()]) / sum(odds.values())))

    for name, call in (turns[turn] for turn in order[:count]):
        subject, layout = SUBJECTS[name], pick(LAYOUTS)
        # scikit-learn's PCA scores only dense data.
        while layout not in (DENSE if (name, call) == ("PCA", "score") else subject.layouts):
            layout = pick(LAYOUTS)
        while True:
            n, p = between(100, 1e7), between(3, 1e5)
            k = between(1, subject.most_targets) if rng.random() < subject.several else 1
            case = Case(
                name, call, n, p, subject.count(k, n, p), pick(DTYPES), layout,
                subject.weighted and rng.random() < 0.3,
                str(rng.choice(["Gaussian", "correlated", "scaled"])),
                1 if rng.random() < 0.25 else None, int(rng.integers(2**31)),
            )  # fmt: skip
            entries = n * row_length(p) * MOST_ENTRIES / MOST_NONZEROS if case.is_sparse else n * p
            small = entries <= MOST_ENTRIES and max(n, p) * case.targets <= MOST_ENTRIES / 4
            if small and subject.affordable(case) and (p >= 30 or not case.is_sparse):
                break
        yield case


def row_length(columns):
    return min(60, max(2, columns // 15))


class Data:
    """`X` as the user holds it, and `clean`: the same values in a float64 array or CSR matrix."""

    def __init__(self, case):
        self.case, self._rng = case, np.random.default_rng(case.seed)
        rng, n, k = self._rng, case.rows, case.targets
        values = self._sparse() if case.is_sparse else self._dense()
        self._values = (values * (30 if case.dtype == "int64" else 1)).astype(case.dtype)
        self.weights = rng.uniform(0.2, 3, n) if case.weighted else None
        signal = self._values[:, :40] @ rng.standard_normal((min(40, case.columns), min(k, 20)))
        signal = (signal - signal.mean(axis=0)) / (signal.std() or 1)
        y = signal[:, np.arange(k) % 20] + rng.standard_normal((n, k))
        self.labels = y.argmax(axis=1)
        self.labels[: 5 * k] = np.arange(min(n, 5 * k)) % k
        self.y = (y[:, 0] if k == 1 else y).astype("float32" if case.dtype == "float32" else float)

    def _scales(self, decades):
        spread = decades * (self.case.kind == "scaled")
        return 10 ** self._rng.uniform(
            -spread * (self.case.dtype != "int64"), spread, self.case.columns
        )

    def _dense(self):
        rng, (n, p) = self._rng, (self.case.rows, self.case.columns)
        X = rng.standard_normal((n, p), np.float32)
        if self.case.kind == "correlated":
            rank = min(p, 30)
            mixing = rng.standard_normal((rank, p)) * (3 / np.arange(1, rank + 1))[:, None]
            X += rng.standard_normal((n, rank), np.float32) @ mixing.astype(np.float32) + 2
        return X * self._scales(2.5)

    def _sparse(self):
        rng, (n, p) = self._rng, (self.case.rows, self.case.columns)
        size = n * row_length(p)
        # Correlated columns are like words: a few are common, and each row has a topic.
        columns = rng.random(size) ** (3 if self.case.kind == "correlated" else 1) * p
        rows = np.repeat(np.arange(n), row_length(p))
        if self.case.kind == "correlated":
            columns += rows % 10 * (p // 10) * (rng.random(size) < 0.3)
        columns = columns.astype(np.int32) % p
        values = rng.uniform(0.05, 0.3, size) * self._scales(1)[columns]
        return sparse.csr_matrix((values, (rows, columns)), (n, p))

    @cached_property
    def clean(self):
        return self._values.astype(np.float64)

    @cached_property
    def X(self):
        X, layout = self._values, self.case.layout
        if layout in ("pandas", "polars"):
            names = [f"c{j}" for j in range(X.shape[1])]
            return import_module(layout).DataFrame(np.asfortranarray(X), **{FRAME[layout]: names})
        if layout == "strided":
            return np.repeat(X, 2, axis=1)[:, ::2]
        return X.tocsc() if layout == "CSC" else np.asfortranarray(X) if layout == "Fortran" else X


FRAME = {"pandas": "columns", "polars": "schema"}
