"""Batches, and Dask on a local cluster of one single-threaded worker process for each core."""

from multiprocessing.util import Finalize
from operator import attrgetter

import numpy as np

from .common import OURS, Workload, estimator, estimators, fit, load, pca_oracle, ridge_oracle
from .direct import gaussian


def in_batches(size, result):
    def use(model, data):
        def action():
            fresh = load("sklearn.base.clone")(model)
            for top in range(0, len(data[1]), size):
                fresh.partial_fit(*(part[top : top + size] for part in data))
            return getattr(fresh, result)

        return action

    return use


def at_once(model, data):
    return lambda: model.fit(*data).coef_


def on_cluster(model, data):
    """The blocks are on the workers before the clock starts."""
    client = load("distributed.Client")(
        threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    Finalize(None, client.shutdown, exitpriority=100)  # before this process ends its children
    blocks = client.persist(
        [load("dask.array.from_array")(part, (50_000, *part.shape[1:])) for part in data]
    )
    load("distributed.wait")(blocks)
    return lambda: model.fit(*blocks)


def workloads():
    values, make = attrgetter("singular_values_"), gaussian(200_000, 200, "float64", "C")
    contenders = estimators("decomposition", "IncrementalPCA", fit, False, n_components=10)
    yield Workload("IncrementalPCA(10) 200000x200", 10, make, contenders, values, pca_oracle, 1e-8)
    contenders = estimators(
        "decomposition",
        "IncrementalPCA",
        in_batches(1000, "singular_values_"),
        False,
        n_components=10,
    )
    name = "IncrementalPCA(10) 200000x200, batches of 1000"
    yield Workload(name, 10, make, contenders, np.array, pca_oracle, 1e-8)
    contenders = {
        OURS: estimator("eigenridge.Ridge", in_batches(10_000, "coef_")),
        "Ridge.fit": estimator("eigenridge.Ridge", at_once),
    }
    for n, p in (1_000_000, 20), (500_000, 100), (100_000, 500):
        name, make = f"Ridge {n}x{p}, batches of 10000", gaussian(n, p, "float64", "C")
        yield Workload(name, 1 / 1.5, make, contenders, np.array, ridge_oracle, 1e-10)
    make = gaussian(1_000_000, 100, "float64", "C")
    contenders = {
        OURS: estimator("eigenridge.PCA", on_cluster, n_components=10),
        "dask-ml": estimator(
            "dask_ml.decomposition.PCA", on_cluster, n_components=10, svd_solver="full"
        ),
    }
    yield Workload("Dask PCA(10) 1000000x100", 2, make, contenders, values, pca_oracle, 1e-8)
    contenders = {
        OURS: estimator("eigenridge.Ridge", on_cluster),
        # Its loss is the sum of squares and its penalty half the squared norm over C.
        "dask-ml": estimator(
            "dask_ml.linear_model.LinearRegression", on_cluster, C=0.5, solver="lbfgs"
        ),
    }
    coef = attrgetter("coef_")
    yield Workload("Dask Ridge 1000000x100", 2, make, contenders, coef, ridge_oracle, 1e-4)
