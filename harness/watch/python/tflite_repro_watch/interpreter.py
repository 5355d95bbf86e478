"""Describes the methods of `Interpreter` and `SignatureRunner`.

A description names its parameters as the method does, since a program may pass them by name.
"""

from __future__ import annotations

import os
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy

from .model import Model
from .recorder import (
    KEEPS_DATA,
    TRACES,
    UNKNOWN_ADDRESS,
    Binding,
    Call,
    Flag,
    Kind,
    Recording,
    Side,
    Tensor,
    name_runtime,
    wrap,
)

if TYPE_CHECKING:
    from .recorder import Description, Identity


class Watched:
    """What is known of one interpreter. It holds nothing of TFLite's, which counts such references."""

    def __init__(self, model: Model, number: int) -> None:
        self.model = model
        self.number = number
        # Both by a tensor's index in the model. One tensor may be an input and an output.
        self.inputs: dict[int, Tensor] = {}
        self.outputs: dict[int, Tensor] = {}
        # Another object whenever the tensors may have changed.
        self.layout = object()
        # A dynamic output gets its memory while the model runs.
        self.awaits_memory = False

    def begin(self, recording: Recording, kind: Kind, **fields: Any) -> None:
        """Begins a call that reads the model."""
        recording.begin(Call(kind, self.number, flags=self.model.flags(recording), **fields))

    def look(self, interpreter: Any) -> None:
        """After a call that may have moved the tensors."""
        try:
            self.inputs = tensors_of(interpreter, Side.INPUT, interpreter.get_input_details())
            self.outputs = tensors_of(interpreter, Side.OUTPUT, interpreter.get_output_details())
        except ValueError:
            # One of them has a type that NumPy lacks.
            self.inputs, self.outputs = {}, {}
        self.layout = object()
        self.awaits_memory = any(output.address == 0 for output in self.outputs.values())


def tensors_of(interpreter: Any, side: Side, all_details: list[dict[str, Any]]) -> dict[int, Tensor]:
    tensors = {}
    for place, details in enumerate(all_details):
        dtype, shape = numpy.dtype(details["dtype"]), tuple(details["shape"].tolist())
        size = max(int(numpy.prod(shape)), 0) * dtype.itemsize
        has_view = dtype.kind not in "OSU" and len(shape) > 0 and size > 0
        address = address_of(interpreter, details["index"]) if has_view else UNKNOWN_ADDRESS
        tensors[int(details["index"])] = Tensor(side, place, dtype.name, shape, size, address)
    return tensors


def address_of(interpreter: Any, index: int) -> int:
    """0 while the tensor has no data. Some releases then raise, and others give an array with memory of its own."""
    try:
        view = interpreter.tensor(index)()
    except (ValueError, MemoryError):
        return 0
    return 0 if view.flags.owndata else int(view.ctypes.data)


def watched(interpreter: Any) -> Watched:
    state: Watched = interpreter._tflite_repro
    return state


def create(
    recording: Recording,
    self: Any,
    model_path: Any = None,
    model_content: Any = None,
    experimental_delegates: Any = None,
    num_threads: Any = None,
    experimental_op_resolver_type: Any = None,
    *_: Any,
    **__: Any,
) -> Description:
    model = Model(recording, model_path, model_content)
    resolver = getattr(experimental_op_resolver_type, "name", "AUTO")
    flags = 0 if resolver in ("AUTO", "BUILTIN") else Flag.XNNPACK_OFF
    number = recording.begin(Call(Kind.CREATE_INTERPRETER, parent=model.number, threads=num_threads or 1, flags=flags))
    yield
    self._tflite_repro = Watched(model, number)
    watched(self).look(self)


def delete(recording: Recording, self: Any) -> Description:
    # Python also deletes an interpreter whose constructor raised.
    if hasattr(self, "_tflite_repro"):
        recording.begin(Call(Kind.DELETE, on=watched(self).number))
        recording.end()
        recording.begin(Call(Kind.DELETE, on=watched(self).model.number))
    yield


def resize(recording: Recording, self: Any, input_index: Any, tensor_size: Any, *_: Any, **__: Any) -> Description:
    it = watched(self)
    shape = tuple(numpy.array(tensor_size, "int32").reshape(-1).tolist())
    it.begin(recording, Kind.RESIZE, tensor=it.inputs.get(input_index, Tensor()), new_shape=shape)
    yield
    it.look(self)


def allocate(recording: Recording, self: Any) -> Description:
    watched(self).begin(recording, Kind.ALLOCATE)
    yield
    watched(self).look(self)


def invoke(recording: Recording, self: Any) -> Description:
    it = watched(self)
    it.begin(recording, Kind.INVOKE)
    yield
    if it.awaits_memory:
        it.look(self)


def identify_invoke(self: Any) -> Identity:
    it: Watched = self._tflite_repro
    return None if it.awaits_memory or it.model.may_be_cut() else (it.layout,)


def identify_set_tensor(self: Any, tensor_index: Any, value: Any) -> Identity:
    is_plain = type(value) is numpy.ndarray and not KEEPS_DATA
    return (self._tflite_repro.layout, tensor_index, value.nbytes, value.dtype.kind) if is_plain else None


def identify_get_tensor(self: Any, tensor_index: Any, subgraph_index: int = 0) -> Identity:
    return self._tflite_repro.layout, tensor_index, subgraph_index


def set_tensor(recording: Recording, self: Any, tensor_index: Any, value: Any) -> Description:
    it = watched(self)
    recording.begin(copy_in(it, it.inputs.get(tensor_index), value))
    yield


def copy_in(it: Watched, tensor: Tensor | None, value: Any) -> Call:
    if tensor is None:
        return Call(Kind.INSPECT, it.number)
    if not isinstance(value, numpy.ndarray) or value.dtype.kind in "OSU":
        return Call(Kind.COPY_IN, it.number, tensor=tensor, buffer_size=tensor.size)
    file = keep_data(it, tensor, value) if KEEPS_DATA else ""
    return Call(Kind.COPY_IN, it.number, detail=file, tensor=tensor, buffer_size=value.nbytes)


def keep_data(it: Watched, tensor: Tensor, value: Any) -> str:
    """Keeps the latest data of each input in a file beside the trace, and gives its name."""
    name = f"{os.getpid()}-{it.number}-input-{tensor.place}.data"
    value.tofile(os.path.join(TRACES, name))
    return name


def get_tensor(recording: Recording, self: Any, tensor_index: Any, subgraph_index: int = 0) -> Description:
    it = watched(self)
    recording.begin(copy_out(it, it.outputs.get(tensor_index) if subgraph_index == 0 else None))
    yield


def copy_out(it: Watched, tensor: Tensor | None) -> Call:
    if tensor is None:
        return Call(Kind.INSPECT, it.number)
    return Call(Kind.COPY_OUT, it.number, tensor=tensor, buffer_size=tensor.size)


def run_signature(recording: Recording, self: Any, **inputs: Any) -> Description:
    """Python's runner is no object of the library's: it resizes, allocates, copies and invokes on the interpreter."""
    it = watched(self._interpreter)
    # A case has the tensors of the first subgraph alone.
    is_first = getattr(self, "_subgraph_index", 0) == 0
    given = [(it.inputs.get(self._inputs.get(name)), value) for name, value in inputs.items() if is_first]
    known = [(tensor, value) for tensor, value in given if tensor is not None and isinstance(value, numpy.ndarray)]
    changed = [(tensor, value.shape) for tensor, value in known if tensor.shape != value.shape]
    for tensor, shape in changed:
        it.begin(recording, Kind.RESIZE, tensor=tensor, new_shape=shape)
    it.begin(recording, Kind.ALLOCATE)
    for tensor, value in known:
        resized = tensor._replace(shape=value.shape, size=value.nbytes, address=UNKNOWN_ADDRESS)
        recording.begin(copy_in(it, resized, value))
    it.begin(recording, Kind.INVOKE)
    yield
    if changed or it.awaits_memory:
        it.look(self._interpreter)


def wrap_interpreter(module: ModuleType) -> None:
    name_runtime(module)
    methods: dict[str, Any] = {
        "__init__": create,
        "__del__": delete,
        "resize_tensor_input": resize,
        "allocate_tensors": allocate,
        "invoke": invoke,
        "set_tensor": set_tensor,
        "get_tensor": get_tensor,
    }
    frequent: dict[str, Any] = {
        "invoke": identify_invoke,
        "set_tensor": identify_set_tensor,
        "get_tensor": identify_get_tensor,
    }
    for name, describe in methods.items():
        wrap(module, Binding.PYTHON, module.Interpreter, name, describe, frequent.get(name))
    if hasattr(module, "SignatureRunner"):
        wrap(module, Binding.PYTHON, module.SignatureRunner, "__call__", run_signature)
