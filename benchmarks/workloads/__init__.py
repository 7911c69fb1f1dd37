"""What is timed, against whom, and the target for each."""

from . import direct, iterative, selection, streaming, truncated


def all_workloads():
    return [
        w for part in (direct, iterative, truncated, selection, streaming) for w in part.workloads()
    ]
