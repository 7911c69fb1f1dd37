import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import eigenridge
from eigenridge import _kernels
from eigenridge._kernels import crew, threads
from eigenridge._kernels.blas_threads import blas_libraries, serial_blas


def fit(_=None):
    X = np.random.default_rng(0).standard_normal((60_000, 40))
    return eigenridge.Ridge().fit(X, X[:, 0] ** 2).coef_


def python(code, **environment):
    command = [sys.executable, "-c", code]
    environment = {**os.environ, **environment}
    return subprocess.check_output(command, env=environment, text=True, timeout=120).strip()


def threads_used():
    seen = set()
    threads.run(lambda _: (time.sleep(0.005), seen.add(threading.get_ident())), range(20))
    return len(seen)


def test_results_do_not_depend_on_the_number_of_threads():
    with threadpool_limits(1):
        serial = fit()
    assert_array_equal(fit(), serial)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize(
    ("shape", "form"),
    [
        ((500, 420), np.asarray),
        ((330, 2100), np.asfortranarray),
        ((700, 9000), sparse.csr_array),
        ((9000, 700), sparse.csr_array),
    ],
)
def test_nor_do_those_of_shared_panels_factors_and_blocks(rng, shape, form, dtype):
    density = 0.01 if form is sparse.csr_array else 1
    X = form((rng.standard_normal(shape) * (rng.random(shape) < density)).astype(dtype))
    y = rng.standard_normal(shape[0])

    def results(count):
        with threads.fixed(count), threadpool_limits(1):
            return eigenridge.Ridge().fit(X, y).coef_, eigenridge.PCA(40).fit(X).components_

    for serial, shared in zip(results(1), results(3), strict=True):
        assert_array_equal(shared, serial)


def test_an_interrupted_kernel_withdraws_its_parts_and_the_next_one_is_right():
    A, sums, told = np.broadcast_to(1.0, (1 << 24, 8)), np.zeros((2, 8)), []

    def interrupt(part):
        told.append(part)
        raise KeyboardInterrupt

    crew.hire(1)
    with pytest.raises(KeyboardInterrupt):
        _kernels.thin.add_column_sums(A, sums, 0, len(A), (4096, 2, interrupt))
    assert len(told) == 1
    assert 0 < sums[0, 0] < len(A)
    sums[:] = 0
    _kernels.thin.add_column_sums(A, sums, 0, 1000, (8, 2))
    assert_array_equal(sums, 1000)


def test_a_program_may_end_while_a_daemon_thread_fits():
    code = """
import threading, time, numpy as np
from eigenridge import ridge_regression
X = np.broadcast_to(np.arange(30.0), (10**9, 30))
threading.Thread(target=ridge_regression, args=(X, X[:, 1], 1), daemon=True).start()
time.sleep(0.5)
print("ended")
"""
    assert python(code) == "ended"


@pytest.mark.skipif(not blas_libraries(), reason="BLAS has no thread control")
@pytest.mark.parametrize("limit", [1, 2])
def test_threadpoolctl_is_obeyed(limit, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with threadpool_limits(limit):
        assert threads_used() == threads.team(1e9)[1] == limit
        with serial_blas():
            assert threads_used() == limit


def test_omp_num_threads_is_obeyed():
    assert python("import eigenridge; eigenridge.show_config()", OMP_NUM_THREADS="1").count(
        "\nthreads: 1\n"
    )


def test_concurrent_fits_are_right_and_leave_blas_as_it_was():
    want, before = fit(), threadpool_info()
    X = np.random.default_rng(1).standard_normal((500, 150))
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(fit, range(8))), [want] * 8)
        list(pool.map(lambda _: eigenridge.PCA(3).fit(X), range(20)))
    assert threadpool_info() == before


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fit_after_fork():
    want = fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit).get(60), want)
        assert pool.apply_async(threads_used).get(60) == threads_used()


def test_fit_in_joblib_workers():
    assert_array_equal(Parallel(2)(delayed(fit)() for _ in range(2)), [fit()] * 2)


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_an_error_stops_the_remaining_tasks(error):
    started = []

    def work(task):
        started.append(task)
        time.sleep(0.002)
        if task == 3:
            raise error

    with pytest.raises(error):
        threads.run(work, range(10_000))
    assert len(started) < 5000


def test_functions_do_not_import_scikit_learn():
    code = "import sys, eigenridge as e; e.ridge_regression([[1]], [1], 1); e.svds([[1]], 1)"
    assert python(code + "; print('sklearn' in sys.modules)") == "False"


def test_a_fit_may_outlive_the_main_thread():
    code = """
import threading, numpy as np
from eigenridge import ridge_regression
def fit():
    threading.main_thread().join()
    print(ridge_regression(np.ones((300_000, 20)), np.ones(300_000), 1).sum().round(3))
threading.Thread(target=fit).start()
"""
    assert python(code) == "1.0"
