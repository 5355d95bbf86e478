"""Python runs this at start-up, because `tflite-repro watch` puts its folder first in PYTHONPATH."""

import os
import sys


def start():
    # type: () -> None
    if sys.version_info >= (3, 7):  # noqa: UP036 (the program may start any Python)
        import tflite_repro_watch

        tflite_repro_watch.install()

    # The program sees the path that it would have had, and the sitecustomize that this one hides, if there is one.
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    this_module = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this_module)


start()
