"""How functions are compiled, and how compiled code is kept between runs."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they run without Numba's reference counting (`_nrt`).
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# Numba renews a cached function only when its own file changes, though helpers and constants from
# other files are compiled into it. So caches are named after every file that has compiled code.
_SOURCES = [path.read_bytes() for path in sorted(Path(__file__).parents[2].rglob("*.py"))]
_DIGEST = zlib.crc32(b"".join(text for text in _SOURCES if b"simd" in text or b"Lanes" in text))
del _SOURCES


def kernel(function: F) -> F:
    """Compile a function that Python calls. It runs without the GIL and is cached on disk."""
    function.__qualname__ += f"_{_DIGEST:08x}"
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return cast(F, numba.njit(**_OPTIONS)(function))


def inline(function: F) -> F:
    """Compile a helper into the kernels that call it."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))
