"""What a capture itself says, read without the product's readers."""

import re
from dataclasses import dataclass

BUFFER = frozenset({"buffer_released", "buffer_too_small", "buffer_position"})
MODEL = frozenset({"model_released", "model_truncated", "model_misaligned"})
RELEASED_BY_APP = frozenset({"buffer_released", "model_released"})
RELEASED_BY_TFLITE = frozenset({"closed_during_use", "stale_tensor"})
RELEASED = RELEASED_BY_APP | RELEASED_BY_TFLITE
NEVER_FREED = frozenset({"buffer_too_small", "not_allocated", "model_truncated"})
# Mistakes that the runtime or its binding refuses with a message.
REFUSED = frozenset(
    {"stride_rounding", "resolution", "element_type", "channels", "batch", "rank", "class_count", "detector_head"}
    | {"output_order", "sequence_length", "not_resized", "encoded_data", "ragged_batch", "missing_op"}
)

# The frames of a copy to or from a tensor, and those of running or preparing the operators.
COPYING = r"TfLiteTensorCopy(From|To)Buffer|TensorImpl\.(setTo|copyTo)"
RUNNING = r"TfLiteInterpreter(Invoke|AllocateTensors)|Subgraph::Invoke|\b(Invoke|AllocateTensors) \(|Wrapper\.run\(JJ"


@dataclass(frozen=True)
class Fact:
    says: str
    contradicts: frozenset[str]


def section(pattern: str, text: str) -> str:
    """The lines from a heading up to the next empty line, for every heading that fits."""
    return "\n".join(re.findall(rf"^{pattern}.*(?:\n.+)*", text, re.MULTILINE))


def crashed_stack(text: str) -> str | None:
    """The frames of the thread that crashed, or None when the capture is of a message."""
    if "ERROR: AddressSanitizer" in text:
        return section(r" +#0 ", text).split("\n    #0 ")[0]
    if "A fatal error has been detected by the Java" in text:
        return "\n".join(section(heading, text) for heading in ("# Problematic frame", "Native frames", "Java frames"))
    if "Fatal Python error" in text:
        return section("Current thread", text)
    if "\nbacktrace:" in text:
        return section("backtrace:", text)
    if thread := re.search(r'^Thread (\d+) ".*" received signal', text, re.MULTILINE):
        return section(rf"Thread {thread[1]} \(", text) or section("#0 ", text)
    return section("#0 ", text) if "received signal" in text else None


def block_history(text: str) -> str:
    """The stacks that allocated and freed the block of a sanitizer's report."""
    return section("(?:freed|allocated|previously allocated) by thread", text)


def mentions_tflite(text: str) -> bool:
    return re.search("tflite|tensorflow|litert", text, re.IGNORECASE) is not None


def names_tflite(text: str) -> bool:
    """Other threads, a list of loaded libraries and lines of INFO do not count."""
    stack = crashed_stack(text)
    if stack is None:
        return mentions_tflite(re.sub(r"(?m)^INFO: .*", "", text))
    return mentions_tflite(stack + block_history(text))


def fault_address(text: str) -> int | None:
    """A general protection fault (SI_KERNEL) has no address, although 0 is printed for it."""
    found = re.search(r"(?:fault addr|si_addr:|SEGV on unknown address) 0x([0-9a-f]+)", text)
    return int(found[1], 16) if found and "SI_KERNEL" not in text else None


def faulted_on_first_byte(text: str) -> bool:
    """On aarch64 x0 is the destination of a copy, and x4 less the length is its source."""
    registers = {name: int(value, 16) for name, value in re.findall(r"\b(x[045]) +([0-9a-f]{16})", text)}
    if len(registers) < 3 or not re.search(r"#00 .*\(memcpy\+", text):
        return False
    length = registers["x5"] - registers["x0"]
    return fault_address(text) in (registers["x0"], registers["x4"] - length)


def read_facts(text: str) -> list[Fact]:
    stack = crashed_stack(text)
    if stack is None:
        return [Fact("no crash", frozenset({"buffer_released", "model_released", "stale_tensor", "kernel_fault"}))]
    address = fault_address(text)
    is_freed, is_tflites_block = "heap-use-after-free" in text, mentions_tflite(block_history(text))
    named = re.search(r"(?:signal |signal \d+ \(|#  )SIG(FPE|ABRT|BUS)|(Bus) error", text)
    signal = (named[1] or "BUS") if named else None
    is_copy = re.search(COPYING, stack) is not None
    is_run = re.search(RUNNING, stack) is not None
    no_data = BUFFER | {"not_allocated"}
    candidates = [
        (True, Fact("it crashed", REFUSED)),
        (signal == "BUS", Fact("SIGBUS", RELEASED | no_data)),
        (signal == "FPE", Fact("SIGFPE", no_data | MODEL)),
        (signal == "ABRT", Fact("SIGABRT", frozenset({"not_allocated", "model_truncated"}))),
        (is_freed, Fact("a freed block", NEVER_FREED)),
        ("heap-buffer-overflow" in text, Fact("past a live block", RELEASED | {"not_allocated", "model_truncated"})),
        (is_freed and is_tflites_block, Fact("TFLite's block", RELEASED_BY_APP)),
        (is_freed and not is_tflites_block, Fact("the app's block", RELEASED_BY_TFLITE)),
        (address is not None and address < 4096, Fact("a null address", BUFFER | MODEL)),
        (
            is_copy and address is not None and address > 2**32,
            Fact("a copy far from null", frozenset({"not_allocated"})),
        ),
        (faulted_on_first_byte(text), Fact("the copy's first byte", frozenset({"buffer_too_small"}))),
        (is_copy, Fact("in a copy", MODEL | {"kernel_fault"})),
        (is_run, Fact("in a run", BUFFER)),
    ]
    return [fact for holds, fact in candidates if holds]


def contradictions(text: str) -> dict[str, str]:
    """Each hypothesis that the capture contradicts, with a fact that does so."""
    return {hypothesis: fact.says for fact in read_facts(text) for hypothesis in fact.contradicts}
