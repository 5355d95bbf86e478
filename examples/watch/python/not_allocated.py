"""Fills an input before the tensors are allocated. The argument is a model."""

import sys

import numpy
from ai_edge_litert.interpreter import Interpreter

interpreter = Interpreter(model_path=sys.argv[1])
(frame,) = interpreter.get_input_details()
interpreter.set_tensor(frame["index"], numpy.zeros(frame["shape"], frame["dtype"]))  # The mistake.
interpreter.allocate_tensors()
interpreter.invoke()
print(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).sum())
