"""The one way that numba kernels are compiled.

numba's cache watches only a kernel's own file. After changing one that other files call, delete
the `__pycache__` folders.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. Infinities stay meaningful: kernels use them as bounds.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile on first use. Kernels are serial and release the GIL, so threads can share them."""
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No cache folder is writable, as on a read-only file system.
        return cast(Function, numba.njit(**options)(function))
