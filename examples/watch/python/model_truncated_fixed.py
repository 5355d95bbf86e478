"""Downloads a new model beside the one that is in use, and renames it. The argument is a model, which is only read."""

import os
import shutil
import sys
import tempfile

from ai_edge_litert.interpreter import Interpreter

with tempfile.TemporaryDirectory() as folder:
    installed = shutil.copyfile(sys.argv[1], f"{folder}/model.tflite")
    interpreter = Interpreter(model_path=installed)
    with open(f"{installed}.new", "wb") as download:
        interpreter.allocate_tensors()
        interpreter.invoke()
        with open(sys.argv[1], "rb") as update:
            shutil.copyfileobj(update, download)
    os.replace(download.name, installed)
    interpreter.invoke()
    print("updated")
