"""Compiled kernels. The vectorised ones are attributes here, built for the chosen SIMD level."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .cpu import simd_levels

if TYPE_CHECKING:
    from . import compensated, eigen, errors, exponentials, norms, sag, sparse, thin
    from . import dense as dense32
    from . import dense as dense64

__all__ = [
    "compensated",
    "dense32",
    "dense64",
    "eigen",
    "errors",
    "exponentials",
    "level",
    "norms",
    "packing",
    "sag",
    "select",
    "simd_levels",
    "sparse",
    "thin",
]

_VECTORISED = (
    "compensated",
    "dense32",
    "dense64",
    "eigen",
    "errors",
    "exponentials",
    "norms",
    "sag",
    "sparse",
    "thin",
)
level: str


def packing(single: bool) -> Any:
    """The dense kernels whose panels are float32, or else float64."""
    return dense32 if single else dense64


def select(name: str) -> None:
    """Use the kernels built for this SIMD level."""
    if name not in simd_levels():
        raise ValueError(f"EIGENRIDGE_SIMD is {name!r}; this processor runs {simd_levels()}.")
    for kernel in _VECTORISED:
        globals()[kernel] = import_module(f"{__name__}.{kernel}_{name}")
    globals()["level"] = name


select(os.environ.get("EIGENRIDGE_SIMD") or simd_levels()[-1])
