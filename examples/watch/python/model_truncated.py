"""Downloads a new model over the one that is in use. The argument is a model, which is only read."""

import shutil
import sys
import tempfile

from ai_edge_litert.interpreter import Interpreter

with tempfile.TemporaryDirectory() as folder:
    installed = shutil.copyfile(sys.argv[1], f"{folder}/model.tflite")
    interpreter = Interpreter(model_path=installed)
    with open(installed, "wb") as download:  # The mistake: this empties the file that TFLite has mapped.
        interpreter.allocate_tensors()
        interpreter.invoke()
        with open(sys.argv[1], "rb") as update:
            shutil.copyfileobj(update, download)
    print("updated")
