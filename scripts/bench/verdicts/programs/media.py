"""An app whose mistakes are all with other libraries. Where there is a model.bin it also uses LiteRT, correctly."""

import ctypes
import mmap
import os

import numpy as np

MISTAKE = os.environ.get("MISTAKE")


def start_preview() -> None:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path="model.bin")
    interpreter.allocate_tensors()
    interpreter.invoke()


def queue_samples(size: int) -> None:
    samples, queue = mmap.mmap(-1, size), ctypes.create_string_buffer(size)
    address = ctypes.addressof(ctypes.c_char.from_buffer(samples))
    if MISTAKE == "samples-released":
        samples.close()
    ctypes.memmove(queue, address, size)


def main() -> None:
    if os.path.exists("model.bin"):
        start_preview()
    queue_samples(602112)
    channels = 4 if MISTAKE == "numpy-reshape" else 3
    np.zeros(224 * 224 * channels).reshape(1, 224, 224, 3)


main()
