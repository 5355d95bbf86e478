"""A server whose threads take turns with one interpreter. The argument is a model."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
from ai_edge_litert.interpreter import Interpreter

interpreter = Interpreter(model_path=sys.argv[1])
interpreter.allocate_tensors()
frame, scores = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
turn = threading.Lock()


def serve(request: int) -> float:
    with turn:
        interpreter.set_tensor(frame["index"], numpy.full(frame["shape"], request / 100, frame["dtype"]))
        interpreter.invoke()
        return float(interpreter.get_tensor(scores["index"]).sum())


with ThreadPoolExecutor(4, "server") as threads:
    print(sum(threads.map(serve, range(40))))
