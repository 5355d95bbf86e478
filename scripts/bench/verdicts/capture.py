"""Makes each failure happen, and keeps the text that a user would have of it."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from build import ANDROID_LIBRARY, KIT, Builder, Target
from facts import contradictions
from table import BenchmarkError, Failure

# A race does not end in the intended way every time, and another thread may map released memory again.
TRIES = 20
SECONDS_FOR_A_RUN = 120
# The model of the clean run, where the mistake is the model itself.
GOOD_MODEL = "classifier-96"


@dataclass(frozen=True)
class Way:
    """How a program is run. The target is None for Python."""

    target: Target | None
    stripped: bool = False
    gdb_command: str | None = None
    variables: dict[str, str] = field(default_factory=dict)


ASAN_OPTIONS = f"detect_leaks=0:external_symbolizer_path={KIT}/llvm/bin/llvm-symbolizer"
WAYS = {
    "c-log": Way(Target.PLAIN),
    "c-gdb": Way(Target.PLAIN, gdb_command="backtrace"),
    "c-gdb-stripped": Way(Target.PLAIN, stripped=True, gdb_command="backtrace"),
    "c-gdb-threads": Way(Target.PLAIN, gdb_command="thread apply all backtrace"),
    "c-asan": Way(Target.ASAN, variables={"ASAN_OPTIONS": ASAN_OPTIONS}),
    "c-asan-stripped": Way(Target.ASAN, stripped=True, variables={"ASAN_OPTIONS": "detect_leaks=0:symbolize=0"}),
    "c-tombstone": Way(Target.AARCH64),
    "c-tombstone-stripped": Way(Target.AARCH64, stripped=True),
    "android": Way(Target.ANDROID, stripped=True, variables={"LIBRARY": str(ANDROID_LIBRARY)}),
    "java-traceback": Way(Target.JAVA),
    "java-hs_err": Way(Target.JAVA),
    "java-hs_err-stripped": Way(Target.JAVA, stripped=True),
    "python-traceback": Way(None),
    "python-faulthandler": Way(None, variables={"PYTHONFAULTHANDLER": "1"}),
}


def command_for(failure: Failure, way: Way, builder: Builder) -> list[str | Path]:
    if way.target is None:
        return [
            "env",
            f"PYTHONPATH={builder.python_packages()}",
            sys.executable,
            "-B",
            builder.sources / f"{failure.program}.py",
        ]
    if way.target is Target.JAVA:
        class_path, flags = str(builder.java_classes()), ["-XX:ErrorFile=hs_err.log", "-XX:TieredStopAtLevel=1"]
        if failure.model:
            libraries = builder.libraries(way.target, stripped=way.stripped)
            class_path += f":{libraries}/tensorflow-lite.jar"
            flags.append(f"-Djava.library.path={libraries}")
        return ["java", *flags, "-cp", class_path, f"com.example.app.{failure.program.title()}"]
    program = builder.c_program(failure.program, way.target, stripped=way.stripped, with_model=bool(failure.model))
    if way.target.is_emulated:
        sysroot = KIT / "qemu/sysroot"
        return [KIT / "qemu/qemu-aarch64", "-cpu", "cortex-a76", "-L", sysroot, program]
    return [program]


def run(failure: Failure, builder: Builder, *, with_mistake: bool) -> tuple[int, str]:
    """The exit status, and the JVM's error file or else all that was printed."""
    way = WAYS[failure.capture]
    command = command_for(failure, way, builder)
    # Large blocks go back to the system when they are freed, as on Android.
    variables = (
        {"PATH": os.defpath, "LANG": "C.UTF-8", "MALLOC_MMAP_THRESHOLD_": "131072"} | way.variables | failure.settings
    )
    if with_mistake:
        variables["MISTAKE"] = failure.mistake
        if way.gdb_command:
            command = ["gdb", "-nx", "-batch", "-ex", "run", "-ex", way.gdb_command, *command]
    with tempfile.TemporaryDirectory(dir=builder.folder) as folder:
        if failure.model:
            model = GOOD_MODEL if failure.mistake == "model" and not with_mistake else failure.model
            shutil.copy(builder.model(model), Path(folder, "model.bin"))
        done = subprocess.run(
            command,
            cwd=folder,
            env=variables | {"HOME": folder},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=SECONDS_FOR_A_RUN,
            check=False,
        )
        error_file = Path(folder, "hs_err.log")
        text = error_file.read_text(errors="replace") if error_file.exists() else done.stdout
    if way.target and way.target.is_emulated:
        # Android demangles the names in a tombstone.
        text = subprocess.run(["c++filt"], input=text, capture_output=True, text=True, check=True).stdout
    return done.returncode, text


def capture(failure: Failure, builder: Builder) -> str:
    status, text = run(failure, builder, with_mistake=False)
    if status != 0:
        raise BenchmarkError(f"it fails without its mistake too, with status {status}:\n{text[:2000]}")
    for _ in range(TRIES):
        status, text = run(failure, builder, with_mistake=True)
        # gdb's status is its own. The JVM's file lists every signal's name, after its first lines.
        has_failed = "received signal" in text if WAYS[failure.capture].gdb_command else status != 0
        headline = text.partition("S U M M A R Y")[0]
        if has_failed and failure.must_show in headline:
            break
    else:
        raise BenchmarkError(f"it did not fail with '{failure.must_show}'; its status was {status}:\n{text[:2000]}")
    for hypothesis, fact in contradictions(text).items():
        if failure.is_in_tflite and hypothesis in failure.true_causes:
            raise BenchmarkError(f"facts.py holds that '{fact}' contradicts the true cause:\n{text[:2000]}")
    return text


def make_all(failures: list[Failure], captures: Path, jobs: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    captures.mkdir(parents=True, exist_ok=True)

    def make(failure: Failure) -> bool:
        file = failure.file_in(captures)
        file.unlink(missing_ok=True)
        try:
            file.write_text(capture(failure, builder))
        except (BenchmarkError, subprocess.TimeoutExpired) as error:
            print(f"ERROR {failure.name}: {error}", file=sys.stderr, flush=True)
            return False
        print(f"made  {failure.name}", file=sys.stderr, flush=True)
        return True

    with tempfile.TemporaryDirectory(prefix="app-") as folder, ThreadPoolExecutor(jobs) as pool:
        builder = Builder(Path(folder))
        missing = list(pool.map(make, failures)).count(False)
    if missing:
        raise BenchmarkError(f"{missing} of {len(failures)} failures could not be made")
