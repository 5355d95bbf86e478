"""An app that runs model.bin on camera frames. It keeps every rule, unless MISTAKE names one of its mistakes."""

import os

import numpy as np
from ai_edge_litert.interpreter import Interpreter

MISTAKE = os.environ.get("MISTAKE")


def chosen_shape() -> list[int]:
    return [int(size) for size in os.environ["shape"].split(",")]


def main() -> None:
    interpreter = Interpreter(model_path="model.bin", num_threads=1)
    details = interpreter.get_input_details()[0]
    shape = chosen_shape() if MISTAKE in ("resized", "input-array") else details["shape"]
    if MISTAKE == "resized":
        interpreter.resize_tensor_input(details["index"], shape)
    if MISTAKE == "model-rewritten":
        os.truncate("model.bin", int(os.environ["bytes"]))
    if MISTAKE != "never-allocated":
        interpreter.allocate_tensors()
    frame = np.zeros(shape, os.environ["type"] if MISTAKE == "input-type" else details["dtype"])
    if MISTAKE == "input-value":
        frame.fill(int(os.environ["value"]))
    interpreter.set_tensor(details["index"], frame)
    interpreter.invoke()


main()
