"""What is timed, against whom, and the target for each."""

from . import direct, iterative


def all_workloads():
    return [*direct.workloads(), *iterative.workloads()]
