"""What is timed, against whom, and the target for each."""

from . import direct, iterative, selection, truncated


def all_workloads():
    return [w for part in (direct, iterative, truncated, selection) for w in part.workloads()]
