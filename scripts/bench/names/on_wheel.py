"""Runs each model in a loop under the sampler, in a process of its own: on_wheel.py PACKAGE SAMPLER [+]MODEL..."""

import ctypes
import importlib
import os
import sys

package, sampler_path, *names = sys.argv[1:]
tflite = importlib.import_module(f"{package}.interpreter")
sampler = ctypes.CDLL(sampler_path)
sampler.is_sampling.restype = ctypes.c_bool


def sample(name: str) -> None:
    """A name that starts with + has XNNPACK on."""
    resolvers = tflite.OpResolverType
    resolver = resolvers.BUILTIN if name.startswith("+") else resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = tflite.Interpreter(name.lstrip("+"), experimental_op_resolver_type=resolver, num_threads=1)
    interpreter.allocate_tensors()
    interpreter.invoke()
    # The class's own checks would take most of the samples.
    invoke = interpreter._interpreter.Invoke
    sampler.start_sampling()
    while sampler.is_sampling():
        invoke()
    sampler.print_samples(name.encode())


for name in names:
    if os.fork() == 0:
        try:
            sample(name)
        finally:
            os._exit(0)
    os.wait()
