"""Time eigenridge beside its peers, and print time, ratio, peak memory and error.

Each library runs in a process of its own, so that none inherits another's threads or heap.
Their runs are interleaved, and the median is reported. Exits with 1 if a target is missed.
"""

import argparse
import multiprocessing
import os
import re
import statistics
import sys
import time
import warnings
from pathlib import Path

from workloads import all_workloads
from workloads.common import OURS

# Longer than idle BLAS and OpenMP threads spin, so that one library does not slow the next.
PAUSE = 0.25
# Seconds of timed runs after which a slow library is not run again.
PATIENCE = 6


def peak_extra_bytes(action):
    """How far the action raises resident memory, from Linux's high-water mark."""

    def read(field):
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    if sys.platform != "linux":
        return action(), float("nan")
    Path("/proc/self/clear_refs").write_text("5")
    before = read("VmRSS")
    return action(), read("VmHWM") - before


def serve(connection, name, contender, options, folder):
    """Answer the parent's requests for one library on one workload."""
    warnings.simplefilter("ignore")
    workload = next(w for w in all_workloads() if w.name == name)
    try:
        action = workload.contenders[contender](workload.make(folder), **options)
    except ImportError:
        connection.send(None)
        return
    start = time.perf_counter()
    result, peak = peak_extra_bytes(action)
    once = time.perf_counter() - start
    connection.send((workload.extract(result), peak, once))
    while connection.recv():
        times, end = [], time.perf_counter() + 0.2
        while not times or time.perf_counter() < end:
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
        connection.send(statistics.median(times))


class Entrant:
    """One library with one setting, in its own process."""

    def __init__(self, workload, contender, options, folder, judge):
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        arguments = theirs, workload.name, contender, options, folder
        self.process = context.Process(target=serve, args=arguments, daemon=False)
        self.process.start()
        theirs.close()
        self.label = contender + "".join(f" {key}={value:g}" for key, value in options.items())
        self.answer = self.connection.recv()
        if self.answer:
            result, self.peak, first = self.answer
            # A first run pays for imports and caches, which matters only if it is short.
            self.error, self.times = judge(result), [first] * (first > PATIENCE / 2)

    def time_again(self):
        if sum(self.times) < PATIENCE:
            time.sleep(PAUSE)
            self.connection.send(True)
            self.times.append(self.connection.recv())

    def finish(self):
        self.connection.send(False)
        self.process.join()


def enter(workload, contender, folder, judge):
    """A library with its defaults and, if those are too inexact, with the first tol that is not."""
    entrants = []
    for options in [{}, *({"tol": 10.0**-digits} for digits in range(5, 13))]:
        entrant = Entrant(workload, contender, options, folder, judge)
        if not entrant.answer:
            break
        if len(entrants) == 2:
            entrants.pop().finish()
        stuck = bool(entrants) and not entrant.error < entrants[0].error
        entrants.append(entrant)
        done = entrant.error <= workload.accuracy or entrant.answer[2] > 2 * PATIENCE
        if done or (stuck and options["tol"] < 1e-7) or contender == OURS or not workload.tighten:
            break
    return entrants


def measure(workload, folder, rounds):
    """Seconds, peak bytes and error for each library that is installed."""
    judge = workload.oracle(workload.make(folder))
    entrants = [e for name in workload.contenders for e in enter(workload, name, folder, judge)]
    for _ in range(rounds):
        for entrant in entrants:
            entrant.time_again()
    for entrant in entrants:
        entrant.finish()
    return {e.label: (statistics.median(e.times), e.peak, e.error) for e in entrants}


def report(workload, figures):
    """Print one workload's rows, and return whether it meets its targets."""
    seconds, peak, error = figures[OURS]
    peers = {name: row for name, row in figures.items() if name != OURS}
    accurate = {name: row for name, row in peers.items() if row[2] <= max(error, workload.accuracy)}
    # If no peer is accurate enough, the one that comes nearest sets the bar.
    rival = min(accurate or peers, key=lambda name: peers[name][0 if accurate else 2])
    ratio = peers[rival][0] / seconds
    allowed = min(workload.memory, workload.memory_share * max(peers[rival][1], 1))
    met = ratio >= workload.target and error <= workload.accuracy and not peak > allowed
    print(
        f"{workload.name}: {ratio:.2f}x {rival} (target {workload.target:g}x)"
        f"{'' if met else '  MISSED'}"
    )
    for name, (seconds, peak, error) in figures.items():
        note = "" if error <= workload.accuracy else "  inexact"
        print(
            f"    {name:<28}{seconds * 1e3:11.3f} ms{peak / 1e6:9.1f} MB   error {error:.0e}{note}"
        )
    sys.stdout.flush()
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="a folder of real data sets")
    parser.add_argument("-k", default="", help="run the workloads whose name matches this pattern")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # They slow the peers.
        os.environ.pop(variable, None)
    chosen = [w for w in all_workloads() if re.search(arguments.k, w.name)]
    met = [report(w, measure(w, arguments.data, arguments.rounds)) for w in chosen]
    print(f"{sum(met)} of {len(met)} targets met")
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
