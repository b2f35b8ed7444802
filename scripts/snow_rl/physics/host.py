"""Call NumPy code from a compiled program, as a named XLA target: JAX cannot store a program that has a callback.

The structures are the leading fields of those in jaxlib's include/xla/ffi/api/c_api.h.
"""

import ctypes
import functools
import math
import traceback
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any

import jax
import numpy as np

Arrays = dict[str, Any]
API_VERSION = 0, 1  # the oldest that has these fields; XLA refuses a handler newer than itself
METADATA_EXTENSION = 1
INTERNAL_ERROR = 13


def _structure(**fields: Any) -> Any:
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


HEADER = {"struct_size": c_size_t, "extension_start": c_void_p}
Version = _structure(**HEADER, major=c_int, minor=c_int)
Metadata = _structure(struct_size=c_size_t, version=Version, traits=c_uint32)
Extension = _structure(struct_size=c_size_t, type=c_int, next=c_void_p, metadata=POINTER(Metadata))
Error = _structure(**HEADER, message=c_char_p, code=c_int)
Api = _structure(**HEADER, version=Version, internal=c_void_p, create_error=ctypes.CFUNCTYPE(c_void_p, POINTER(Error)))
Buffer = _structure(**HEADER, dtype=c_int, data=c_void_p, rank=c_int64, dims=POINTER(c_int64))
Buffers = _structure(**HEADER, size=c_int64, types=c_void_p, buffers=POINTER(POINTER(Buffer)))
Frame = _structure(
    struct_size=c_size_t,
    extension=POINTER(Extension),
    api=POINTER(Api),
    context=c_void_p,
    stage=c_int,
    inputs=Buffers,
    outputs=Buffers,
)
Handler = ctypes.CFUNCTYPE(c_void_p, POINTER(Frame))

_handlers: dict[str, Any] = {}  # XLA keeps only their addresses


def call(name: str, function: Callable[[Arrays, Arrays], None], inputs: Arrays, outputs: Arrays) -> Arrays:
    """`function(inputs, outputs)` fills arrays shaped like `outputs`. Under vmap, it gets the whole batch at once.

    Calls with the same `name` must compute the same, with the same keys and dtypes.
    """
    if name not in _handlers:
        input_dtypes = {key: value.dtype for key, value in inputs.items()}
        output_dtypes = {key: value.dtype for key, value in outputs.items()}
        _handlers[name] = _handler(function, input_dtypes, output_dtypes)
        jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(_handlers[name]), platform="cpu")
    shapes = [jax.ShapeDtypeStruct(value.shape, value.dtype) for value in outputs.values()]
    on_cpu = jax.ffi.ffi_call(name, shapes, vmap_method="broadcast_all")
    elsewhere = functools.partial(called_back, function, list(inputs), dict(zip(outputs, shapes, strict=True)))
    results = jax.lax.platform_dependent(*inputs.values(), cpu=on_cpu, default=elsewhere)
    return dict(zip(outputs, results, strict=True))


def called_back(function: Callable[[Arrays, Arrays], None], keys: list[str], shapes: Arrays, *values: Any) -> Any:
    """From an accelerator, whose memory NumPy cannot reach, the arrays have to be copied."""
    rank = values[0].ndim

    def filled(*given: Any) -> list[np.ndarray]:
        batch = given[0].shape[: given[0].ndim - rank]
        outputs = {key: np.empty(batch + each.shape, each.dtype) for key, each in shapes.items()}
        function({key: np.asarray(value) for key, value in zip(keys, given, strict=True)}, outputs)
        return list(outputs.values())

    return jax.pure_callback(filled, list(shapes.values()), *values, vmap_method="broadcast_all")


def _handler(function: Callable[[Arrays, Arrays], None], input_dtypes: Arrays, output_dtypes: Arrays) -> Any:
    def handle(pointer: Any) -> int | None:
        frame = pointer.contents
        if frame.extension and frame.extension.contents.type == METADATA_EXTENSION:
            version = frame.extension.contents.metadata.contents.version
            version.major, version.minor = API_VERSION
            return None
        try:
            function(_views(frame.inputs, input_dtypes), _views(frame.outputs, output_dtypes))
        except BaseException:  # ctypes would drop it, and the program would go on with unwritten outputs
            error = Error(ctypes.sizeof(Error), None, traceback.format_exc().encode(), INTERNAL_ERROR)
            return frame.api.contents.create_error(error)
        return None

    return Handler(handle)


def _views(given: Any, dtypes: Arrays) -> Arrays:
    views = {}
    for index, (key, dtype) in enumerate(dtypes.items()):
        buffer = given.buffers[index].contents
        shape = buffer.dims[: buffer.rank]
        memory = (ctypes.c_byte * (math.prod(shape) * dtype.itemsize)).from_address(buffer.data)
        views[key] = np.ndarray(shape, dtype, memory)
    return views
