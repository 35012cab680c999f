"""How Numba compiles the kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "nnan"},
}


def kernel(function: Function) -> Function:
    """Called from Python: compiled on first use, kept on disk, and run without Python's lock."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def compiled(function: Function) -> Function:
    """Compiled into the kernels that call it. From Python it stays a plain function."""
    return register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """As `compiled`, but into each call, so that constant arguments shape its loops."""
    return register_jitable(no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(function)


def _eight_bytes(_: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        word = context.get_value_type(numba.uint64).as_pointer()
        return builder.load(builder.bitcast(builder.gep(data, [values[1]]), word), align=1)

    return numba.uint64(array, index), build


# In a kernel: the bytes of a flat array from an index on, in one unaligned load.
eight_bytes = cast(Callable[[Any, Any], Any], intrinsic(_eight_bytes))
