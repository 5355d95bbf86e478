"""Builds the programs and the models in a temporary folder, whose path says nothing of TFLite or of a mistake."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from threading import RLock

import models
from table import HERE, ROOT, BenchmarkError

KIT = ROOT / ".kit"
SCUDO = KIT / "scudo/usr/lib/llvm-19/lib/clang/19/lib/linux"
ANDROID_LIBRARY = KIT / "example-app/liblitert-lm.so"


class Target(Enum):
    """The value is the runtime's folder in the kit."""

    PLAIN = "2.14/x86_64-plain"
    ASAN = "2.14/x86_64-asan"
    AARCH64 = "litert-2.0.3/aarch64"
    JAVA = "2.14/x86_64-plain-java"
    ANDROID = "../example-app"

    @property
    def is_emulated(self) -> bool:
        return self in (Target.AARCH64, Target.ANDROID)


COMPILERS = {
    Target.PLAIN: ["gcc"],
    # The library has coverage hooks too, which fuzzer-no-link supplies.
    Target.ASAN: [str(KIT / "llvm/bin/clang"), "-fsanitize=address,fuzzer-no-link", "-DON_THE_HEAP"],
    Target.AARCH64: ["aarch64-linux-gnu-gcc", "tombstone.c", "-rdynamic"],
    # With Scudo, which is Android's allocator.
    Target.ANDROID: ["aarch64-linux-gnu-gcc", "-DON_ANDROID", "tombstone.c", "android.c", "-rdynamic"]
    + ["-Wl,--no-as-needed", "-lm", f"-L{SCUDO}", "-lclang_rt.scudo_standalone-aarch64", f"-Wl,-rpath,{SCUDO}"],
}


class Builder:
    """Makes each thing once, when it is first asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sources = shutil.copytree(HERE / "programs", folder / "src")
        self.lock = RLock()

    def tool(self, *command: str | Path) -> None:
        done = subprocess.run(command, cwd=self.sources, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BenchmarkError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")

    def once(self, name: str, make: Callable[[Path], object]) -> Path:
        path = self.folder / name
        with self.lock:
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                make(path)
        return path

    def model(self, name: str) -> Path:
        def make(path: Path) -> None:
            description = path.with_suffix(".json")
            description.write_text(json.dumps(models.describe(name)))
            schema = KIT / "source/tensorflow/lite/schema/schema.fbs"
            self.tool(KIT / "flatc/bin/flatc", "--binary", "-o", path.parent, schema, description)

        of_mediapipe = KIT / f"models/{name}.tflite"
        return of_mediapipe if of_mediapipe.exists() else self.once(f"models/{name}.tflite", make)

    def apk(self, model: str) -> Path:
        """The app as its author has it: the library stripped, and the model aligned."""
        pack = [ROOT / "scripts/setup/apk.py", ANDROID_LIBRARY, self.model(model)]
        return self.once(f"apks/{model}/app.apk", lambda path: self.tool(sys.executable, "-B", *pack, path))

    def libraries(self, target: Target, *, stripped: bool) -> Path:
        def make(path: Path) -> None:
            shutil.copytree(KIT / "runtimes" / target.value, path, symlinks=True)
            # Google's aarch64 build is stripped already.
            if stripped and target is not Target.AARCH64:
                self.tool("strip", *path.glob("libtensorflowlite_*.so"))

        return self.once(f"{variant(target, stripped=stripped)}/lib", make)

    def c_program(self, name: str, target: Target, *, stripped: bool, with_model: bool) -> Path:
        def make(path: Path) -> None:
            flags = ["-s", "-DWITHOUT_NAMES"] if stripped else ["-g"]
            if target is Target.ANDROID:
                flags += [f"-I{KIT}/source"]
            elif with_model:
                libraries = self.libraries(target, stripped=stripped)
                flags += [
                    "-DWITH_A_MODEL",
                    f"-I{KIT}/source",
                    f"{libraries}/libtflite-runtime.so",
                    f"-Wl,-rpath,{libraries}",
                ]
            if name == "media" and target is not Target.AARCH64:
                flags += ["-lz", "-lpng"]
            self.tool(*COMPILERS[target], "-O0", "-fno-builtin", "-pthread", f"{name}.c", *flags, "-o", path)

        return self.once(f"{variant(target, stripped=stripped)}/{name}{'-preview' if with_model else ''}", make)

    def java_classes(self) -> Path:
        jar = KIT / "runtimes" / Target.JAVA.value / "tensorflow-lite.jar"
        return self.once(
            "classes", lambda path: self.tool("javac", "-cp", jar, "-d", path, *self.sources.glob("*.java"))
        )

    def python_packages(self) -> str:
        wheel = self.once("site-packages", lambda path: path.symlink_to(KIT / "wheels/litert-2.4.1-x86_64"))
        return f"{wheel}:{KIT}/cpython/x86_64/site"


def variant(target: Target, *, stripped: bool) -> str:
    return f"{target.name.lower()}-{'release' if stripped else 'debug'}"
