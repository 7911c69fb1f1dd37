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


def peak_extra_bytes(action):
    """How far the action raises resident memory, from Linux's high-water mark."""

    def read(field):
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    if sys.platform != "linux":
        return action(), float("nan")
    Path("/proc/self/clear_refs").write_text("5")
    before = read("VmRSS")
    return action(), read("VmHWM") - before


def serve(connection, name, contender, folder):
    """Answer the parent's requests for one library on one workload."""
    warnings.simplefilter("ignore")
    workload = next(w for w in all_workloads() if w.name == name)
    try:
        data = workload.make(folder)
        action = workload.contenders[contender](data)
    except ImportError:
        connection.send(None)
        return
    result, peak = peak_extra_bytes(action)
    start = time.perf_counter()
    action()
    once = time.perf_counter() - start
    connection.send((workload.extract(result), peak))
    while connection.recv():
        times = []
        for _ in range(max(1, min(2000, int(0.15 / once)))):
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
        connection.send(statistics.median(times))


def measure(workload, folder, rounds):
    """Seconds, peak bytes and error for each library that is installed."""
    context = multiprocessing.get_context("spawn")
    workers, answers = {}, {}
    for contender in workload.contenders:
        ours, theirs = context.Pipe()
        process = context.Process(target=serve, args=(theirs, workload.name, contender, folder))
        process.start()
        theirs.close()
        if (answer := ours.recv()) is not None:
            workers[contender], answers[contender] = (process, ours), answer
    times = {contender: [] for contender in workers}
    for _ in range(rounds):
        for contender, (_, connection) in workers.items():
            if sum(times[contender]) < 10:
                time.sleep(PAUSE)
                connection.send(True)
                times[contender].append(connection.recv())
    for process, connection in workers.values():
        connection.send(False)
        process.join()
    error = workload.oracle(workload.make(folder))
    return {
        contender: (statistics.median(times[contender]), peak, error(result))
        for contender, (result, peak) in answers.items()
    }


def report(workload, figures):
    """Print one workload's rows, and return whether it meets its targets."""
    seconds, peak, error = figures[OURS]
    peers = {name: row for name, row in figures.items() if name != OURS}
    accurate = {name: row for name, row in peers.items() if row[2] <= max(error, workload.accuracy)}
    # If no peer is accurate enough, the fastest of them still sets the bar.
    rival = min(accurate or peers, key=lambda name: peers[name][0])
    ratio = peers[rival][0] / seconds
    met = ratio >= workload.target and error <= workload.accuracy and not peak > workload.memory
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
