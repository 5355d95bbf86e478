"""Destroys a CompiledModel's input after the last frame. The argument is a model."""

import sys

import numpy
from ai_edge_litert.compiled_model import CompiledModel

with CompiledModel.from_file(sys.argv[1]) as model:
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    for frame in range(2):
        model.run_by_index(0, inputs, outputs)
        print(frame, outputs[0].read(1, numpy.float32).shape)
    inputs[0].destroy()
