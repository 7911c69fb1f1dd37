"""Time workloads drawn from a seed beside the peers, and print the ratios, worst first.

Each library has a process of its own. The rival is the fastest peer that is as accurate as
eigenridge or meets the contract; if none is, the most accurate. Exits with 1 if a target is missed.
"""

import argparse
import ctypes
import multiprocessing
import os
import re
import statistics
import sys
import time
import warnings
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from drawn.cases import Data, draw
from drawn.subjects import ROWS, SUBJECTS
from run import peak_extra_bytes
from scipy.linalg import get_blas_funcs
from threadpoolctl import threadpool_limits
from workloads.common import OURS, relative

PAUSE = 0.12  # longer than idle BLAS threads spin
PATIENCE = 20  # seconds, after which a peer is given up
NOISE = 0.9  # a ratio above this is not called slower
SLACK = 1e6  # bytes: the resolution of the high-water mark


class Figures(NamedTuple):
    seconds: float
    peak: float
    error: float


def prepared(case, label, data):
    """The call to time, and a function from its result to what is judged."""
    subject = SUBJECTS[case.subject]
    model = subject.rivals(case)[label]()
    X, y = data.X, getattr(data, subject.target) if subject.target else None
    if case.call in ("solve", "call"):
        return partial(model, data), partial(subject.answer, data=data)
    arguments = {"sample_weight": data.weights} if case.weighted else {}
    if case.is_fit:
        call = partial(getattr(model, case.call), X, y, **arguments)
        return call, lambda _: subject.answer(model, data)
    model.fit(X, y, **arguments)
    # A copy, as new data would be: a peer halves its kernel's work on the very array it has kept.
    given = [
        model.transform(X)
        if case.call == "inverse_transform"
        else Data(case).X
        if "Kernel" in case.subject
        else X
    ]
    call = partial(getattr(model, case.call), *given, *[y] * (case.call == "score"))
    return call, partial(own_error, model, case.call, given[0], data)


def own_error(model, call, given, data, result):
    """The error of a linear map, against the model's own attributes applied in float64."""
    X = data.clean[:ROWS]
    if call == "transform":
        axes = model.components_.astype(float)
        want = X @ axes.T - axes @ getattr(model, "mean_", 0 * axes[0])
    elif call == "inverse_transform":
        want = given[:ROWS].astype(float) @ model.components_ + model.mean_
    elif call == "predict" and hasattr(model, "coef_") and not hasattr(model, "classes_"):
        want = X @ model.coef_.T + model.intercept_
    else:
        return np.nan
    return relative(result[:ROWS], want)


def serve(connection):
    """Measure a label's call on a case; or, if that has been done, only time it again."""
    warnings.simplefilter("ignore")
    data, actions = None, {}
    while request := connection.recv():
        case, label = request
        if not (data and data.case == case):
            data, actions = Data(case), {}
        try:
            with threadpool_limits(case.threads):
                if label in actions:
                    time.sleep(PAUSE)
                    connection.send(typical_seconds(actions[label]))
                else:
                    actions[label], answer = prepared(case, label, data)
                    connection.send(measure(actions[label], answer))
        except Exception as error:  # A peer may refuse, or fail on, a case.
            connection.send(f"{type(error).__name__}: {error}")


def measure(action, answer):
    time.sleep(PAUSE)
    times, peak = [], np.inf
    # A first run pays for imports and caches, so short ones are measured twice.
    while len(times) < 2 and sum(times) < 1.5:
        result = None
        ctypes.CDLL(None).malloc_trim(0)
        start = time.perf_counter()
        result, bytes_ = peak_extra_bytes(action)
        times, peak = [*times, time.perf_counter() - start], min(peak, bytes_)
    judged = answer(result)
    return typical_seconds(action) if times[-1] < 0.4 else min(times), peak, judged


def typical_seconds(action):
    times, end = [], time.perf_counter() + 0.25
    while not times or time.perf_counter() < end or (len(times) < 3 and times[-1] < 0.4):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


class Library:
    def __init__(self):
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs,), daemon=True)
        self.process.start()

    def run(self, case, label):
        self.connection.send((case, label))
        if self.connection.poll(PATIENCE):
            return self.connection.recv()
        self.process.kill()
        self.__init__()
        return "too slow"


def accuracy(case):
    """What the contract promises."""
    if SUBJECTS[case.subject].iterates:
        return 1e-3 if case.subject == "randomized_svd" else 1e-5
    ridge = "idge" in case.subject and not case.subject.startswith("Kernel")
    return 1e-4 if case.dtype == "float32" or (ridge and case.is_sparse) else 1e-8


def compete(case, libraries):
    """Our figures, the rival's name and the rival's figures."""
    subject, data, figures = SUBJECTS[case.subject], Data(case), {}
    own = not case.is_fit and case.call != "call"
    for label in subject.rivals(case):
        library, _, variant = label.partition(" ")
        # Tighter settings only take longer, and do not matter to a fitted model's calls.
        met = any(n != OURS and f.error <= accuracy(case) for n, f in figures.items())
        if variant and (
            own or (met and variant.startswith(("tol", "n_iter")) and "solver" not in variant)
        ):
            continue
        reply = libraries[library].run(case, label)
        if not isinstance(reply, str):
            error = reply[2] if own else subject.error(reply[2], data)
            figures[label] = Figures(*reply[:2], float(error))
        elif label == OURS:
            raise RuntimeError(f"{case}: {reply}")
    ours = figures.pop(OURS)
    if not figures:
        return ours, None, None
    accurate = {n: f for n, f in figures.items() if not f.error > max(ours.error, accuracy(case))}
    rival = min(accurate or figures, key=lambda name: figures[name][0 if accurate else 2])
    return again(case, OURS, ours, libraries), rival, again(case, rival, figures[rival], libraries)


def again(case, label, first, libraries):
    """The better time of two rounds, since a shared machine slows down for seconds at a time."""
    reply = libraries[label.partition(" ")[0]].run(case, label) if first.seconds < 1.5 else None
    return first._replace(seconds=min(first.seconds, reply)) if isinstance(reply, float) else first


def machine_limits(threads):
    """Flops a second of GEMM by dtype, and bytes a second read from memory."""

    def best(action):
        return min(measure(action, id)[0] for _ in range(2))

    with threadpool_limits(threads):
        speeds = {}
        for dtype in ("float64", "float32"):
            A = np.ones((1500, 1500), dtype, order="F")
            speeds[dtype] = 2 * 1500**3 / best(partial(get_blas_funcs("gemm", [A]), 1, A, A))
        big = np.ones(50_000_000).reshape(-1, 1000).T
        return speeds, big.nbytes / best(
            partial(get_blas_funcs("gemv", [big]), 1, big, big[:, 0], trans=1)
        )


def shares_of_limit(rows):
    """For tall dense fits of a million entries or more: the least possible time over ours."""
    limits = {threads: machine_limits(threads) for threads in (1, None)}
    for case, ours, *_ in rows:
        n, p, tall = case.rows, case.columns, case.rows >= 10 * case.columns and not case.is_sparse
        if (
            case.subject in ("Ridge", "PCA", "ridge_regression")
            and case.call in ("fit", "solve")
            and tall
            and n * p >= 1e6
        ):
            speeds, bandwidth = limits[case.threads]
            k = case.targets * (case.subject != "PCA")
            flops = n * p * (p + 2 * k) / speeds.get(case.dtype, speeds["float64"])
            read = n * (p + k) * np.dtype(case.dtype).itemsize / bandwidth
            yield max(flops, read) / ours.seconds


def line(case, ours, rival, theirs):
    ratio = theirs.seconds / ours.seconds
    flags = " MEMORY" * (ours.peak > theirs.peak + SLACK) + " INEXACT" * (
        ours.error > accuracy(case)
    )
    return (
        f"{ratio:6.2f}x  {case}: {ours.seconds * 1e3:.3g} ms, {ours.peak / 1e6:.0f} MB, "
        f"error {ours.error:.0e}; {rival} {theirs.peak / 1e6:.0f} MB, "
        f"error {theirs.error:.0e}{flags}"
    )


def chart(rows, ratios, path):
    from matplotlib import pyplot

    figure, ax = pyplot.subplots(figsize=(7, 6), layout="constrained")
    for fits, style in (True, {"label": "fit"}), (False, {"label": "other call", "marker": "x"}):
        chosen = [j for j, row in enumerate(rows) if row[0].is_fit == fits]
        places = [list(SUBJECTS).index(rows[j][0].subject) for j in chosen]
        ax.scatter(ratios[chosen], places, s=18, **style)
    for ratio, style in (1, "-"), (2, "--"):
        ax.axvline(ratio, color="0.5", linestyle=style, linewidth=0.8)
    ax.set_yticks(range(len(SUBJECTS)), SUBJECTS)
    ax.set(xscale="log", xlabel="times faster than the fastest equally accurate peer")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.invert_yaxis()
    ax.legend()
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--count", type=int, default=120)
    parser.add_argument("-k", default="", help="run the cases that match this pattern")
    parser.add_argument("--chart", help="save a chart of the ratios to this file")
    arguments = parser.parse_args()
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # They slow the peers.
        os.environ.pop(variable, None)
    rows, libraries = [], defaultdict(Library)
    for case in draw(arguments.seed, arguments.count):
        if re.search(arguments.k, str(case)):
            row = case, *compete(case, libraries)
            print(line(*row) if row[2] else f"no peer finishes {case}", file=sys.stderr, flush=True)
            rows += [row] * bool(row[2])
    for library in libraries.values():
        library.connection.send(None)
    rows.sort(key=lambda row: row[3].seconds / row[1].seconds)
    print(*(line(*row) for row in rows), sep="\n")
    ratios = np.array([theirs.seconds / ours.seconds for _, ours, _, theirs in rows])
    fits, shares = ratios[[row[0].is_fit for row in rows]], list(shares_of_limit(rows))
    mean = np.exp(np.log(fits).mean())
    heavier = sum(ours.peak > theirs.peak + SLACK for _, ours, _, theirs in rows)
    inexact = sum(ours.error > accuracy(case) for case, ours, *_ in rows)
    verdicts = {
        f"geometric mean of {len(fits)} fits: {mean:.2f}x (target 4x)": mean >= 4,
        f"fits at least 2x: {np.mean(fits >= 2):.0%} (target 90%)": np.mean(fits >= 2) >= 0.9,
        f"calls slower than the peer: {sum(ratios < NOISE)} of {len(rows)}": ratios.min() >= NOISE,
        f"calls with more memory than the peer: {heavier}": not heavier,
        f"calls outside the accuracy contract: {inexact}": not inexact,
        "tall dense fits, share of the machine's limit (target 70%): "
        + ", ".join(f"{share:.0%}" for share in sorted(shares)): min(shares, default=1) >= 0.7,
    }
    for verdict, met in verdicts.items():
        print(verdict + "  MISSED" * (not met))
    if arguments.chart:
        chart(rows, ratios, arguments.chart)
    return not all(verdicts.values())


if __name__ == "__main__":
    sys.exit(main())
