"""Describes the methods of `CompiledModel` and `TensorBuffer`.

The environment is left out: in Python a compiled model keeps its own alive, so a program cannot release it too soon.
"""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .model import Model
from .recorder import UNKNOWN_ADDRESS, Binding, Call, Kind, Recording, Side, Tensor, name_runtime, wrap

if TYPE_CHECKING:
    from .recorder import Description


def number_of(model_or_buffer: Any) -> int:
    return int(model_or_buffer._tflite_repro)


def create(recording: Recording, model: Model) -> Description:
    number = recording.begin(Call(Kind.CREATE_INTERPRETER, parent=model.number, threads=1))
    made = yield
    made._tflite_repro, made._tflite_repro_model = number, model


def from_file(recording: Recording, cls: type, model_path: Any, *_: Any, **__: Any) -> Description:
    yield from create(recording, Model(recording, model_path, None))


def from_buffer(recording: Recording, cls: type, model_data: Any, *_: Any, **__: Any) -> Description:
    yield from create(recording, Model(recording, None, model_data))


def close(recording: Recording, self: Any) -> Description:
    # Closing twice does nothing.
    if self._model is not None:
        recording.begin(Call(Kind.DELETE, on=number_of(self)))
    yield


def resize(recording: Recording, self: Any, input_index: int, dims: Any, *_: Any, **__: Any) -> Description:
    # Reading an iterator here would leave the method nothing.
    shape = tuple(int(size) for size in dims) if hasattr(dims, "__len__") else ()
    recording.begin(Call(Kind.RESIZE, on=number_of(self), tensor=Tensor(Side.INPUT, input_index), new_shape=shape))
    yield


def create_buffers(recording: Recording, self: Any, *_: Any, **__: Any) -> Description:
    recording.begin(Call(Kind.INSPECT, on=number_of(self)))
    made = yield
    for buffer in made if isinstance(made, list) else [made]:
        buffer._tflite_repro = recording.begin(Call(Kind.CREATE_TENSOR_BUFFER))


def run_by_index(
    recording: Recording, self: Any, signature_index: int, input_buffers: Sequence[Any], output_buffers: Sequence[Any]
) -> Description:
    for side, buffers in ((Side.INPUT, input_buffers), (Side.OUTPUT, output_buffers)):
        for place, buffer in enumerate(buffers if hasattr(buffers, "__len__") else []):
            tensor = Tensor(side, place, address=UNKNOWN_ADDRESS)
            recording.begin(Call(Kind.PASS_TENSOR_BUFFER, on=number_of(self), other=number_of(buffer), tensor=tensor))
    recording.begin(Call(Kind.INVOKE, on=number_of(self), flags=self._tflite_repro_model.flags(recording)))
    yield


def run_by_name(
    recording: Recording, self: Any, signature_key: str, input_map: dict[str, Any], output_map: dict[str, Any]
) -> Description:
    # A closed model has no signatures to ask for.
    signature = self.get_signature_list().get(signature_key, {}) if self._model is not None else {}
    inputs = [input_map[name] for name in signature.get("inputs", []) if name in input_map]
    outputs = [output_map[name] for name in signature.get("outputs", []) if name in output_map]
    yield from run_by_index(recording, self, 0, inputs, outputs)


def from_host_memory(recording: Recording, cls: type, *_: Any, **__: Any) -> Description:
    number = recording.begin(Call(Kind.CREATE_TENSOR_BUFFER))
    made = yield
    made._tflite_repro = number


def touch_data(recording: Recording, self: Any, *_: Any, **__: Any) -> Description:
    recording.begin(Call(Kind.TAKE_VIEW, on=number_of(self)))
    yield


def destroy(recording: Recording, self: Any) -> Description:
    recording.begin(Call(Kind.DELETE, on=number_of(self)))
    yield


def wrap_compiled_model(module: ModuleType) -> None:
    name_runtime(module)
    methods: dict[str, Any] = {
        "from_file": from_file,
        "from_buffer": from_buffer,
        "close": close,
        "resize_input_tensor": resize,
        "create_input_buffers": create_buffers,
        "create_output_buffers": create_buffers,
        "create_input_buffer_by_name": create_buffers,
        "create_output_buffer_by_name": create_buffers,
        "run_by_index": run_by_index,
        "run_by_name": run_by_name,
    }
    for name, describe in methods.items():
        wrap(module, Binding.COMPILED_MODEL, module.CompiledModel, name, describe)


def wrap_tensor_buffer(module: ModuleType) -> None:
    methods: dict[str, Any] = {
        "create_from_host_memory": from_host_memory,
        "write": touch_data,
        "read": touch_data,
        "destroy": destroy,
    }
    for name, describe in methods.items():
        wrap(module, Binding.COMPILED_MODEL, module.TensorBuffer, name, describe)
