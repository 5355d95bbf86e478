"""Allocates the tensors before it fills an input. The argument is a model."""

import sys

import numpy
from ai_edge_litert.interpreter import Interpreter

interpreter = Interpreter(model_path=sys.argv[1])
(frame,) = interpreter.get_input_details()
interpreter.allocate_tensors()
interpreter.set_tensor(frame["index"], numpy.zeros(frame["shape"], frame["dtype"]))
interpreter.invoke()
print(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).sum())
