"""How often `triage` names the operator of a real stack in a stripped library. docs/figures.md has the method."""

import bisect
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
KIT = ROOT / ".kit"
COMMAND = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "release/tflite-repro")
QEMU = [str(KIT / "qemu/qemu-aarch64"), "-cpu", "cortex-a76", "-L", str(KIT / "qemu/sysroot")]
# `android`, or a wheel that has its symbols, with its architecture.
LIBRARIES = ["android", "tflite-2.14.0-aarch64", "tflite-2.14.0-x86_64", "litert-1.4.0-aarch64", "litert-1.3.0-x86_64"]
TARGET_PERCENT = 95
STACKS_OF_A_MODEL = 2
# triage lists no more reports than this.
BATCH = 500
DELEGATE = "TfLiteXNNPackDelegate"
CONTROL_FLOW = {"while_kernel": "WHILE", "if_kernel": "IF", "call_once_kernel": "CALL_ONCE"}
DISPATCHER = re.compile(r"8Subgraph(6Invoke|10InvokeImpl|8OpInvoke|9OpPrepare|20PrepareOpsStartingAt)")
BUILTIN_KERNEL = re.compile(r"3ops(7builtin|6custom)|_ops\d")
KERNEL = re.compile(rf"{BUILTIN_KERNEL.pattern}|7xnnpack|^xnn_")


@dataclass(frozen=True)
class Stack:
    """Its frames are modules and offsets, the innermost first."""

    frames: tuple[tuple[str, int], ...]
    operator: str
    model: str


def output(*command: str | Path, variables: dict[str, str] | None = None, text: str = "") -> str:
    return subprocess.run(command, env=variables, input=text, capture_output=True, text=True, check=True).stdout


def write_models(folder: Path) -> dict[str, set[str]]:
    """The operators of each synthesised model. Of those that differ only in their element type, it takes two."""
    output("cargo", "run", "-q", "--release", "--locked", "--example", "write_models", folder)
    models: dict[str, set[str]] = {}
    for path in sorted(folder.iterdir()):
        listed = json.loads(output(COMMAND, "inspect", "--json", path))["models"][0]["operators"]
        operators = {operator["name"] for operator in listed}
        if list(models.values()).count(operators) < 2:
            models[str(path)] = operators
    return models


def sample(name: str, models: list[str], folder: Path) -> tuple[Path, str]:
    """The library with its symbols, and the sampler's lines. Every fourth model runs with XNNPACK too."""
    models = models + [f"+{model}" for model in models[::4]]
    if name == "android":
        programs, library = HERE.parent / "verdicts/programs", KIT / "example-app/liblitert-lm.so"
        sources = [HERE / "on_android.c", HERE / "sampler.c", programs / "android.c"]
        flags = [f"-I{programs}", f"-I{KIT}/source", "-rdynamic", "-Wl,--no-as-needed", "-lm"]
        output("aarch64-linux-gnu-gcc", *sources, *flags, "-o", folder / "app")
        return library, output(*QEMU, folder / "app", *models, variables={"LIBRARY": str(library)})
    runtime, arch = name.rsplit("-", 1)
    output(ROOT / "scripts/setup.sh", f"wheel{'-arm64' if arch == 'aarch64' else ''}@{runtime}")
    wheel, python = KIT / "wheels" / name, KIT / "cpython" / arch
    library = max(
        wheel.glob("*/*.so"), key=lambda path: (b"Invoke called on" in path.read_bytes(), "pywrap" in path.name)
    )
    output(f"{arch}-linux-gnu-gcc", "-shared", "-fPIC", HERE / "sampler.c", "-o", folder / "sampler.so")
    variables = {"PYTHONHOME": f"{python}/usr", "PYTHONPATH": f"{wheel}:{python}/site", "OPENBLAS_NUM_THREADS": "1"}
    variables["LD_LIBRARY_PATH"] = f"{python}/usr/lib/{arch}-linux-gnu"
    emulator = QEMU if arch != os.uname().machine else []
    launch = [*emulator, f"{python}/usr/bin/python3.11", "-B", str(HERE / "on_wheel.py")]
    return library, output(*launch, library.parent.name, folder / "sampler.so", *models, variables=variables)


def read_symbols(library: Path) -> list[tuple[int, int, str]]:
    """Each function's start, end and mangled name, in order."""
    rows = (line.split() for line in output("readelf", "--syms", "--wide", library).splitlines())
    functions = (row for row in rows if len(row) > 7 and row[3] == "FUNC")
    return sorted((int(row[1], 16), int(row[1], 16) + int(row[2], 0), row[7]) for row in functions)


def true_operator(names: list[str], operators: set[str], has_xnnpack: bool) -> str | None:
    """From the symbols of the frames inside the innermost call of an operator. None outside a kernel, or if unknown."""
    inner = names[: next((place for place, name in enumerate(names) if DISPATCHER.search(name)), len(names))]
    if not any(KERNEL.search(name) for name in inner):
        return None
    # The Android library has no names for the delegate's own functions, but has those of XNNPACK.
    if has_xnnpack and not any(BUILTIN_KERNEL.search(name) for name in inner):
        return DELEGATE
    for namespace, operator in CONTROL_FLOW.items():
        if any(namespace in name for name in inner):
            return operator
    others = operators - set(CONTROL_FLOW.values())
    return others.pop() if len(others) == 1 else None


def stacks_in_kernels(library: Path, lines: str, models: dict[str, set[str]]) -> list[Stack]:
    symbols = read_symbols(library)

    def name_of(module: str, offset: int) -> str:
        _, end, name = symbols[bisect.bisect(symbols, (offset + 1,)) - 1]
        return name if module == library.name and offset < end else ""

    stacks: dict[str, list[Stack]] = {}
    for label, *places in map(str.split, lines.splitlines()):
        pairs = (place.rsplit("!", 1)[-1].rsplit("+", 1) for place in places)
        frames = tuple((module, int(offset, 16)) for module, offset in pairs)
        model = label.lstrip("+")
        operator = true_operator([name_of(*frame) for frame in frames], models[model], has_xnnpack=model != label)
        kept = stacks.setdefault(label, [])
        if operator and len(kept) < STACKS_OF_A_MODEL and Stack(frames, operator, model) not in kept:
            kept.append(Stack(frames, operator, model))
    return [stack for kept in stacks.values() for stack in kept]


def tombstone(stack: Stack) -> str:
    frames = (f"  #{place:02} pc {offset:016x}  /{module}\n" for place, (module, offset) in enumerate(stack.frames))
    return f"{'*** ' * 16}\nsignal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x7a00000000\nbacktrace:\n{''.join(frames)}"


def ask(stacks: list[Stack], library: Path, models: list[str], apk: Path) -> list[dict[str, Any]]:
    """What `triage` says of each, given an APK with these models and the library without its symbols."""
    output(sys.executable, "-B", ROOT / "scripts/setup/apk.py", library, *models, apk)
    answers = []
    for first in range(0, len(stacks), BATCH):
        text = "".join(map(tombstone, stacks[first : first + BATCH]))
        answers += json.loads(output(COMMAND, "triage", "-", "--json", "--model", apk, text=text))["reports"]
    return answers


def measure(name: str, models: dict[str, set[str]], folder: Path) -> bool:
    library, lines = sample(name, list(models), folder)
    stacks, apk = stacks_in_kernels(library, lines, models), folder / "app.apk"
    answers = dict(zip(stacks, ask(stacks, library, [], apk), strict=True))
    started = time.monotonic()
    output(COMMAND, "triage", "-", "--model", apk, text=tombstone(stacks[0]))
    seconds = time.monotonic() - started
    alone = sum(answers[stack]["operator"] == stack.operator for stack in stacks)
    # Only where operators share their code does a model change the answer.
    for model in {stack.model for stack in stacks if answers[stack]["operator_candidates"]}:
        own = [stack for stack in stacks if stack.model == model]
        answers |= zip(own, ask(own, library, [model], apk), strict=True)
    right = sum(answers[stack]["operator"] == stack.operator for stack in stacks)
    wrong = sum(answers[stack]["operator"] not in (None, stack.operator) for stack in stacks)
    for stack in (stack for stack in stacks if answers[stack]["operator"] != stack.operator):
        print(f"  {stack.operator} was named {answers[stack]['operator']}", file=sys.stderr)
    print(
        f"{name}: of {len(stacks)} stacks in {len({stack.operator for stack in stacks})} operators, {right} are right "
        f"({100 * right / len(stacks):.1f}%) and {wrong} wrong; without the model {alone} are right "
        f"({100 * alone / len(stacks):.1f}%). One report takes {seconds:.1f} s on {library.stat().st_size >> 20} MiB.",
        flush=True,
    )
    return wrong == 0 and 100 * right >= TARGET_PERCENT * len(stacks)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        all_models = write_models(Path(scratch, "models"))
        verdicts = [measure(name, all_models, Path(scratch)) for name in sys.argv[1:] or LIBRARIES]
    sys.exit(0 if all(verdicts) else 1)
