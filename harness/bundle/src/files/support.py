"""What the programs of this bundle share. It runs on the wheel ai-edge-litert, or else on tflite-runtime."""

import contextlib
import importlib
import importlib.util
import os
import pathlib
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import numpy

PACKAGE = "ai_edge_litert" if importlib.util.find_spec("ai_edge_litert") else "tflite_runtime"
api = importlib.import_module(PACKAGE + ".interpreter")
Interpreter = api.Interpreter
WITHOUT_XNNPACK = api.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES

HERE = pathlib.Path(sys.argv[0]).parent
MODEL = pathlib.Path(sys.argv[1]) if sys.argv[1:] else HERE / "model.tflite"
copies = []

print(PACKAGE, importlib.import_module(PACKAGE).__version__, flush=True)


@contextlib.contextmanager
def step(number: int) -> Iterator[None]:
    """Names the step before it runs, so that a crash shows where it was. An exception is a refusal."""
    print(f"step {number}", flush=True)
    try:
        yield
    except Exception:  # noqa: BLE001 (a wheel may raise anything)
        traceback.print_exc()
        print(f"step {number} was refused", flush=True)


def refusable() -> contextlib.AbstractContextManager[None]:
    return contextlib.suppress(Exception)


def copy_of_model() -> str:
    """The path of a private copy, which a step may truncate."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (it stays open until the end)
    copy.write(MODEL.read_bytes())
    copy.flush()
    copies.append(copy)
    return f"/proc/self/fd/{copy.fileno()}"


def bytes_of_model(length: int) -> bytes:
    return MODEL.read_bytes()[:length].ljust(length, b"\0")


def truncate(model: dict[str, Any], length: int) -> None:
    if "model_path" in model:
        os.truncate(model["model_path"], min(length, os.path.getsize(model["model_path"])))


def fill(buffer: Any, name: str, repeat: bool) -> None:
    data = numpy.fromfile(HERE / name, numpy.uint8)
    copy_what_fits(buffer, numpy.resize(data, buffer.size) if repeat else data)


def fitted(data: Any, tensor: Any) -> Any:
    """Bytes as an array of the tensor's type and shape, as far as their number allows."""
    if data.size % numpy.dtype(tensor["dtype"]).itemsize != 0:
        return data
    values = data.view(tensor["dtype"])
    return values.reshape(tensor["shape"]) if values.size == numpy.prod(tensor["shape"]) else values


def set_repeating(interpreter: Any, place: int, repeated: bytes) -> None:
    """Fills an input with these bytes, over and over."""
    tensor = interpreter.get_input_details()[place]
    interpreter.set_tensor(tensor["index"], numpy.resize(numpy.frombuffer(repeated, tensor["dtype"]), tensor["shape"]))


def bytes_of(array: Any) -> Any:
    return array.reshape(-1).view(numpy.uint8)


def copy_exactly(to: Any, source: Any) -> None:
    to[:] = bytes_of(source).reshape(to.size)


def copy_what_fits(to: Any, source: Any) -> None:
    length = min(to.nbytes, source.nbytes)
    bytes_of(to)[:length] = bytes_of(source)[:length]


def differences(values: Any, expected: Any, absolute: float, relative: float, steps: int) -> Any:
    """The places at which two flat arrays are further apart than the tolerance."""
    if values.dtype.kind == "c":
        values, expected = values.view(numpy.float32), expected.view(numpy.float32)
    with numpy.errstate(all="ignore"):
        if values.dtype.kind == "f":
            agree = numpy.isclose(values, expected, relative, absolute, equal_nan=True)
            if relative > 0:
                # Kernels differ in what they give for a result that is not finite.
                agree |= ~(abs(expected) < 1e30)
        elif values.dtype.kind in "iu" and values.itemsize <= 2:
            agree = abs(values.astype(int) - expected) <= steps
        else:
            agree = values == expected
    return [(place, values[place], expected[place]) for place in numpy.flatnonzero(~agree)]


def compare(interpreter: Any, reference: Any, absolute: float, relative: float, steps: int) -> None:
    """Ends the program at the first output that differs from the reference's."""
    for number, (ours, theirs) in enumerate(zip(interpreter.get_output_details(), reference.get_output_details())):
        if list(ours["shape"]) != list(theirs["shape"]):
            sys.exit(f"the outputs differ: output {number} has the shape {ours['shape']}, and {theirs['shape']}")
        if 0 in ours["shape"]:
            continue
        values, expected = interpreter.get_tensor(ours["index"]), reference.get_tensor(theirs["index"])
        for place, value, right in differences(values.ravel(), expected.ravel(), absolute, relative, steps):
            sys.exit(f"the outputs differ: element {place} of output {number} is {value}, and {right} in the reference")


def race(rounds: int, *sides: Callable[[bool], None]) -> None:
    """Runs each side on a thread of its own, and tells it which round is the last."""
    start = threading.Barrier(len(sides))

    def run(side: Callable[[bool], None]) -> None:
        start.wait()
        for round in range(1, rounds + 1):
            side(round == rounds)

    threads = [threading.Thread(target=run, args=[side]) for side in sides]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
