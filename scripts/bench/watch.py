"""What `watch` costs a Python program that runs a model on frame after frame. scripts/bench.sh runs it under `watch`.

watch.py time MODEL SECONDS    the processor time of a frame, through the hook and past it
watch.py memory MODEL CALLS    the resident memory after each tenth of the calls
"""

import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy
from ai_edge_litert.interpreter import Interpreter

WATCHED = (Interpreter.set_tensor, Interpreter.invoke, Interpreter.get_tensor)
FRAMES_OF_AN_INTERPRETER = 100


class App:
    def __init__(self, model: str) -> None:
        self.interpreter = Interpreter(model_path=model)
        self.interpreter.allocate_tensors()
        first = self.interpreter.get_input_details()[0]
        self.input, self.output = first["index"], self.interpreter.get_output_details()[0]["index"]
        self.data = numpy.ones(first["shape"], first["dtype"])

    def frame(self, methods: tuple[Any, ...]) -> float:
        """In microseconds of processor time, which other programs on the machine do not take away."""
        set_tensor, invoke, get_tensor = methods
        start = time.process_time_ns()
        set_tensor(self.interpreter, self.input, self.data)
        invoke(self.interpreter)
        get_tensor(self.interpreter, self.output)
        return (time.process_time_ns() - start) / 1000


def measure_time(model: str, seconds: int) -> None:
    """Each round is a frame of each kind on one interpreter, and the two take turns to go first."""
    app, unwatched = App(model), tuple(method.__wrapped__ for method in WATCHED)
    alone: list[float] = []
    added: list[float] = []
    end = time.process_time() + seconds
    while time.process_time() < end:
        order = (WATCHED, unwatched) if len(alone) % 2 else (unwatched, WATCHED)
        times = {methods: app.frame(methods) for methods in order}
        alone.append(times[unwatched])
        added.append(times[WATCHED] - times[unwatched])
    base, more = statistics.median(alone), statistics.median(added)
    print(f"medians of {len(alone)} rounds: a frame takes {base:.0f} us, ", end="")
    print(f"and {more:+.0f} us when watched, or {more / base:+.2%}")


def measure_memory(model: str, calls: int) -> None:
    """Interpreters come and go too."""
    print(f"resident kB after each tenth of {calls} calls:", end="")
    made = 0
    for tenth in range(1, 11):
        while made < calls * tenth // 10:
            app = App(model)
            for _ in range(FRAMES_OF_AN_INTERPRETER):
                app.frame(WATCHED)
            made += FRAMES_OF_AN_INTERPRETER * len(WATCHED)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        print(f" {pages * os.sysconf('SC_PAGE_SIZE') // 1024}", end="")
    print()


{"time": measure_time, "memory": measure_memory}[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
