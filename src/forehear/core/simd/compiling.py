"""How functions are compiled, and how compiled code is kept between runs."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they run without Numba's reference counting (`_nrt`).
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# Numba renews a cached function only when its own file changes, though helpers and constants from
# other files are compiled into it. So caches are named after every file that has compiled code.
_SOURCES = [path.read_bytes() for path in sorted(Path(__file__).parents[2].rglob("*.py"))]
_DIGEST = zlib.crc32(b"".join(text for text in _SOURCES if b"simd" in text or b"Lanes" in text))
del _SOURCES


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a full disk or a damaged file must not stop a run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first imports all that it could compile, a sixth of a short run.
        # Code that is compiled already needs only the runtime.
        numba.core.runtime.rtsys.initialize(context)
        with self._emptied_on_failure():
            return self._load_overload(signature, context)

    def save_overload(self, *arguments: Any) -> None:
        with self._emptied_on_failure():
            super().save_overload(*arguments)

    @contextmanager
    def _emptied_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, UnpicklingError):
            with suppress(OSError):
                self.flush()  # or its index would go on naming a file that is wrong


def kernel(function: F) -> F:
    """Compile a function that Python calls. It runs without the GIL and is cached on disk."""
    function.__qualname__ += f"_{_DIGEST:08x}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder is writable
        compiled._cache = _OptionalCache(function)  # where `cache=True` would put Numba's own
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a helper into the kernels that call it."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def compilable(function: F) -> F:
    """Let kernels call a function on numbers, while Python still calls it on arrays."""
    return cast(F, register_jitable(forceinline=True, error_model="numpy", _nrt=False)(function))
