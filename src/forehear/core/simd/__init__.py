"""Explicit vector arithmetic for Numba kernels.

A kernel reads like scalar code, but each `Lanes` value holds `WIDTH` doubles, which LLVM maps
onto whatever vector registers the machine has. Nothing is left to the auto-vectoriser, which
gives up on calls to ``log`` and ``exp`` and on loops that touch many arrays.
"""

from .compiling import compilable, inline, kernel
from .functions import exp2, log2, log2_ratio, student_height, student_log2_density
from .lanes import (
    WIDTH,
    Lanes,
    View,
    allocate,
    fill,
    largest,
    maximum,
    padded,
    total,
    view,
    where_less,
)

__all__ = [
    "WIDTH",
    "Lanes",
    "View",
    "allocate",
    "compilable",
    "exp2",
    "fill",
    "inline",
    "kernel",
    "largest",
    "log2",
    "log2_ratio",
    "maximum",
    "padded",
    "student_height",
    "student_log2_density",
    "total",
    "view",
    "where_less",
]
