"""Ctrl-C, jobs that cannot fit, and leaks, each in a process of its own."""

import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and timers")
PRELUDE = """
import os, resource, signal, time, warnings, numpy as np
from scipy import sparse
from eigenridge import *
rng = np.random.default_rng(0)
"""


def python(code):
    return subprocess.check_output([sys.executable, "-c", PRELUDE + code], text=True, timeout=120)


# Each would run for many seconds, nearly all of them in one loop or one LAPACK call.
LONG_FITS = {
    "sag": "ridge_regression(powers, wave, 0, solver='sag', tol=0, max_iter=10**9)",
    "lsqr": "ridge_regression(powers, wave, 0, solver='lsqr', tol=0, max_iter=10**9)",
    "eigenvalues": "KernelRidge(0, kernel='precomputed').fit(square, square[0])",
    "svd": "svds(square, 1000, which='SM')",
}
INTERRUPTED = """
import threading
from eigenridge import KernelRidge, Ridge
powers, square = rng.random((20_000, 1)) ** np.arange(1, 60), rng.random(({order}, {order}))
wave = np.sin(9 * powers[:, 0])

def interrupt_when_busy():
    for _ in range({patience}):
        time.sleep(0.01)
        if threading.enumerate()[-1].name == "eigenridge-lapack":
            break
    os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt_when_busy).start()
try:
    {fit}
except KeyboardInterrupt:
    print(sum(t.name == "eigenridge-lapack" for t in threading.enumerate()), flush=True)
    print(Ridge().fit([[0], [2]], [0, 3]).coef_, flush=True)
    {then}
"""


@pytest.mark.parametrize("fit", LONG_FITS)
def test_ctrl_c_ends_a_fit_and_its_script_with_lapack_still_at_work(fit):
    with pytest.raises(subprocess.CalledProcessError) as ended:
        python(
            INTERRUPTED.format(
                order=3000,
                patience=50 if "sag" in fit or "lsqr" in fit else 6000,
                fit=LONG_FITS[fit],
                then="raise",
            )
        )
    assert ended.value.returncode == -signal.SIGINT
    assert ended.value.output.split() == [str(int(fit in ("eigenvalues", "svd"))), "[1.]"]


@pytest.mark.parametrize("then", ["pass", "os.fork() or os._exit(0)"])
def test_a_program_that_goes_on_after_ctrl_c_can_exit_and_fork(then):
    code = INTERRUPTED.format(order=2000, patience=6000, fit=LONG_FITS["eigenvalues"], then=then)
    assert python(code).split() == ["1", "[1.]"]


def test_jobs_that_cannot_fit_are_refused_under_a_cap():
    code = """
n = 10**6
S, column = sparse.eye_array(n, format="csr"), rng.random((n, 1))
jobs = [
    (KernelRidge(kernel="rbf"), column), (KernelRidgeCV(kernel="rbf"), column[:40_000]),
    (Ridge(solver="cholesky"), S), (Ridge(solver="cholesky"), S[:30_000, :30_000]), (RidgeCV(), S),
    (Ridge(store_covariance=True), S), (PCA(), S), (IncrementalPCA(), S), (PCR(), S),
    (Ridge(), sparse.csr_array((2, 2**31))),
]
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 3 * 10**9,) * 2)
for model, X in jobs:
    try:
        model.fit(X, column[: X.shape[0], 0])
    except MemoryError as error:
        print(error)
"""
    messages = python(code).splitlines()
    assert len(messages) == 10
    assert all(" GB of memory" in message and message[-1] == "." for message in messages)
    assert "sparse_cg" in messages[2]


def test_ten_thousand_fits_leak_nothing():
    code = """
import gc, sys, threading
X, y = rng.random((30, 4)), np.arange(30) % 2
S = sparse.csr_array(X)
models = [Ridge(), Ridge(solver="qr"), Ridge(solver="lsqr"), PCA(2), TruncatedSVD(), RidgeCV([1]),
    KernelRidge(kernel="rbf"), RidgeClassifier(), IncrementalPCA(2), LogisticRegression()]

def after(rounds):
    for _ in range(rounds):
        for model in models:
            model.fit(X, y).fit(S, y)
    gc.collect()
    resident = int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
    counts = sys.getallocatedblocks(), sys.getrefcount(X), threading.active_count()
    return np.array([resident, *counts])

before = after(50)
print(*after(500) - before)
"""
    resident, blocks, references, threads = map(int, python(code).split())
    assert resident < 1e6
    assert blocks < 500
    assert references == threads == 0
