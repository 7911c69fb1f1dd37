"""What is timed, against whom, and the target for each."""

from . import direct, iterative, truncated


def all_workloads():
    return [*direct.workloads(), *iterative.workloads(), *truncated.workloads()]
