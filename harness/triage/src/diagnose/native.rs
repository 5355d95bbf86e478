//! Weighs a native crash: where it happened, in which phase, and at what kind of address.

use std::sync::LazyLock;

use regex::Regex;

use super::Evidence;
use crate::HypothesisId::{self, *};
use crate::patterns::regex;
use crate::{CopyFault, Frame, Kind, Language, Phase, Report, Side, Signal, memcpy};

macro_rules! signs {
    ($($name:ident = $pattern:literal;)*) => { $(static $name: LazyLock<Regex> = LazyLock::new(|| regex($pattern));)* };
}

signs! {
    TFLITE = r"(?i-u)tflite|tensorflow_?lite|tensorflow\.lite|litert|xnn_|xnnpack|ruy::|N3ruy|gemmlowp|interpreter_wrapper|libtask_[a-z]+_jni|mediapipe";
    GPU = r"(?i-u)libGLES|libEGL|libOpenCL|adreno|mali\b|libgsl|libllvm-(?:qcom|glnext)|vulkan|libCB\.so|libPVROCL|AGXMetal|tflite::gpu|_gpu_(?:jni|gl|delegate)";
    OTHER_RUNTIME = r"(?i-u)armnn|onnxruntime|torch|ncnn|libMNN|opencv|libtensorflow_(?:framework|inference|cc|jni)|snpe|openvino";
    SYSTEM = r"^(?:libc[.+-]|libsystem_|libart|libclang_rt|lib[at]san|libpthread|libstdc|libdispatch|libjavacore|libjvm|\[vdso|boot[.-]|base\.apk|split_config)|^ *$|lldb_unnamed|StubRoutines|mem(?:cpy|move)|^ (?:abort|raise|__)";
    JAVA = r"libart|\.oat |\.odex |libjvm|libjavacore|_jni\.so|Java_|^ (?:java|org)\.";
    PYTHON = r"(?i-u)python|interpreter_wrapper|pybind";
    NO_MEMORY = r"(?i-u)bad_alloc|out[ -]of[ -]memory|OutOfMemory|allocation[ -]size|failed to allocate|internal map failure";
    COPY_IN = r"CopyFromBuffer(?:[^H]|$)|SetTensor|\.setTo|writeDirectBuffer|writeMultiDimensional|ByteArrayRegion";
    COPY_OUT = r"CopyToBuffer|GetTensor|\.copyTo|readMultiDimensional";
    KERNEL = r"::ops::|_ops::|3ops[67]|_ops[0-9]|xnn_|ruy::|N3ruy|FlexDelegate|gemmlowp|EigenForTFLite|tensor_utils|cpu_backend";
    HEAP = r"(?i-u)scudo error|corrupt|destroyed mutex|invalid pointer|being freed";
    DELETES = r"~(?:Interpreter|Subgraph)|(?:11Interpreter|8Subgraph)D[012]Ev|InterpreterDelete|Wrapper_delete|Wrapper\.close";
}

/// The innermost frame that names a phase decides.
static PHASES: LazyLock<[(Phase, Regex); 5]> = LazyLock::new(|| {
    [
        (Phase::Close, DELETES.clone()),
        (
            Phase::Load,
            regex(
                r"InterpreterBuilder|FlatBufferModel|Verif(?:ier|y)|ModelCreate|InterpreterCreate|create(?:Model|Interpreter)",
            ),
        ),
        (Phase::Allocate, regex(r"[aA]llocateTensors|ResizeInput|resizeInput|ArenaPlanner|::Prepare")),
        (
            Phase::Copy,
            regex(
                r"Copy(?:From|To)Buffer(?:[^H]|$)|[SG]etTensor\(|lite\.Tensor(?:Impl)?\.|lite_Tensor(?:Impl)?_|ByteBuffer\.(?:put|get)",
            ),
        ),
        (
            Phase::Invoke,
            regex(
                r"Invoke(?:Impl)?(?:\(|\+|$| )|6InvokeE|::Eval|4Eval[EI]|_ops::|xnn_|ruy::|N3ruy|gemmlowp::|Wrapper(?:_run|\.run)|Interpreter(?:Impl)?\.(?:run|invoke)",
            ),
        ),
    ]
});

/// The phase that a function's name shows.
pub fn phase_of(function: &str) -> Option<Phase> {
    PHASES.iter().find(|(_, sign)| sign.is_match(function)).map(|(phase, _)| *phase)
}

fn any(frames: &[Frame], sign: &Regex) -> bool {
    frames.iter().any(|frame| sign.is_match(&frame.text()))
}

/// The innermost frames: those of the system, such as an abort's, and `count` more.
fn innermost(frames: &[Frame], count: usize) -> &[Frame] {
    let system = frames.iter().take_while(|frame| SYSTEM.is_match(&frame.text())).count();
    &frames[..frames.len().min(system + count)]
}

pub(super) fn weigh(report: &mut Report, evidence: &mut Evidence) {
    report.copy = memcpy::recover(report);
    let frames = &report.frames;
    let in_tflite = any(frames, &TFLITE) || any(&report.freed_at, &TFLITE);
    // ART's own frames have names like Invoke.
    let named = frames.iter().filter(|frame| frame.module.as_ref().is_none_or(|module| !module.starts_with("libart")));
    report.phase = named.filter(|_| in_tflite).find_map(|frame| phase_of(&frame.text()));
    report.is_input = match (any(frames, &COPY_IN), any(frames, &COPY_OUT)) {
        (copies_in, copies_out) if copies_in != copies_out && report.phase == Some(Phase::Copy) => Some(copies_in),
        _ => None,
    };
    report.language = match (any(frames, &PYTHON), any(frames, &JAVA)) {
        (true, _) => Language::Python,
        (_, true) => Language::Java,
        _ => Language::C,
    };

    if !weigh_elsewhere(report, in_tflite, evidence) {
        if in_tflite || report.copy.is_some() {
            weigh_detector(report, evidence);
        }
        weigh_signal(report, evidence);
        if in_tflite {
            weigh_phase(report, evidence);
        }
    }
    if report.frames.is_empty() {
        report.collect_next.push("The backtrace: `adb logcat -b crash`, or the tombstone from `adb bugreport`.");
    } else if report.phase.is_none() && report.frames.iter().take(4).all(|frame| frame.function.is_none()) {
        report.collect_next.push("Function names: pass --symbols with a folder that holds the unstripped library.");
    }
    if report.copy.is_none() && report.kind == Kind::NativeCrash && report.is_in_memcpy() {
        report
            .collect_next
            .push("The registers and the fault address of an arm64 crash, which give the copy's length and side.");
    }
}

/// Look-alikes. Says whether one of them accounts for the crash.
fn weigh_elsewhere(report: &Report, in_tflite: bool, evidence: &mut Evidence) -> bool {
    let top = innermost(&report.frames, 6);
    // A module's name that lacks its extension may have been cut off, and so may the last function's name.
    let is_whole = |index: usize, frame: &Frame| {
        frame.function.as_ref().is_some_and(|it| index + 1 < report.frames.len() || it.contains(['(', '+']))
            || frame.module.as_ref().is_some_and(|it| it.contains(".so"))
    };
    let is_named = |(index, frame)| is_whole(index, frame) && !SYSTEM.is_match(&Frame::text(frame));
    if report.message.as_ref().is_some_and(|it| NO_MEMORY.is_match(it)) || any(top, &NO_MEMORY) {
        evidence.support(OutOfMemory, 9, "An allocation failed.");
    } else if report.signal == Some(Signal::Ill) {
        evidence.support(UnsupportedInstruction, 9, "SIGILL: the processor refused an instruction.");
    } else if any(top, &GPU) {
        evidence.support(GpuDriver, 9, "The innermost frames are in a GPU driver or the GPU delegate.");
    } else if any(top, &OTHER_RUNTIME) && !any(top, &TFLITE) {
        evidence.support(OutsideTflite, 9, "The innermost frames are in another library.");
    } else if !in_tflite && report.frames.iter().enumerate().any(is_named) {
        evidence.support(OutsideTflite, 6, "No frame names TFLite.");
        evidence.doubt(OutsideTflite, 0, "A stripped or cut-off stack can hide it.");
        return report.copy.is_none();
    }
    !evidence.entries.is_empty()
}

/// What a sanitizer, MTE or GWP-ASan says.
fn weigh_detector(report: &Report, evidence: &mut Evidence) {
    let said = [&report.message, &report.cause]
        .map(|it| it.as_deref().unwrap_or(""))
        .join(" ")
        .to_lowercase()
        .replace('-', " ");
    let freed_by = |sign: &str| report.freed_at.iter().any(|frame| frame.text().contains(sign));
    if said.contains("data race") || said.contains("double free") {
        evidence.support(SharedAcrossThreads, 12, "The detector saw two accesses that nothing orders, or two frees.");
    } else if any(&report.freed_at, &DELETES) {
        evidence.support(ClosedDuringUse, 14, "The memory was freed when an interpreter was deleted.");
    } else if freed_by("Arena") || freed_by("TfLiteTensorRe") {
        evidence.support(StaleTensor, 14, "The memory was freed when tensors were reallocated.");
    } else if said.contains("use after free") || !report.freed_at.is_empty() {
        let id = if matches!(report.phase, Some(Phase::Copy)) { BufferReleased } else { ModelReleased };
        evidence.support(id, 8, "The detector saw a use of freed memory.");
        evidence.support(ClosedDuringUse, 5, "The detector saw a use of freed memory.");
    } else if said.contains("buffer overflow") || said.contains("buffer underflow") {
        let id = if report.phase == Some(Phase::Copy) { BufferTooSmall } else { KernelFault };
        evidence.support(id, 12, "The detector saw an access outside a block.");
    }
}

fn weigh_signal(report: &Report, evidence: &mut Evidence) {
    let in_model = report.mapping.as_ref().is_some_and(|name| name.ends_with(".tflite") || name.ends_with(".apk"));
    match report.code.as_deref() {
        Some("BUS_ADRERR") => {
            evidence.support(ModelTruncated, 12, "BUS_ADRERR is a read past the end of a mapped file.")
        }
        Some("BUS_ADRALN") => evidence.support(ModelMisaligned, 12, "BUS_ADRALN is an access at a misaligned address."),
        _ => {}
    }
    if in_model && report.signal == Some(Signal::Bus) {
        evidence.support(ModelTruncated, 4, "The address lies in the mapping of a model or an APK.");
    }
}

fn weigh_phase(report: &Report, evidence: &mut Evidence) {
    let is_null = report.address().is_some_and(|address| address < 4096);
    let mut suspect = |why: &str, suspects: &[(HypothesisId, i32)]| {
        suspects.iter().for_each(|&(id, weight)| evidence.support(id, weight, why));
    };
    match report.phase {
        Some(Phase::Load) => suspect(
            "It crashed while reading the model.",
            &[(ModelReleased, 6), (ModelInvalid, 5), (ModelTruncated, 4)],
        ),
        Some(Phase::Close) => {
            suspect("It crashed while deleting an interpreter.", &[(ClosedDuringUse, 6), (SharedAcrossThreads, 4)])
        }
        Some(Phase::Allocate) => suspect(
            "It crashed while resizing or allocating tensors.",
            &[(SharedAcrossThreads, 5), (KernelFault, 4), (ModelReleased, 3), (ClosedDuringUse, 3)],
        ),
        Some(Phase::Copy) => weigh_copy(report, is_null, evidence),
        Some(_) if any(innermost(&report.frames, 3), &KERNEL) => suspect(
            "It crashed inside an operator, whose weights and tensors these all take away or corrupt.",
            &[(KernelFault, 7), (ClosedDuringUse, 5), (SharedAcrossThreads, 4), (ModelReleased, 3)],
        ),
        Some(_) => suspect(
            "It crashed during a run.",
            &[(ClosedDuringUse, 6), (SharedAcrossThreads, 5), (KernelFault, 4), (ModelReleased, 3)],
        ),
        // With no names, the frames show only that it is TFLite's code.
        None if is_null => {
            suspect("TFLite followed a null pointer.", &[(ClosedDuringUse, 2), (SharedAcrossThreads, 1)])
        }
        None => {}
    }
    if report.message.as_ref().is_some_and(|it| HEAP.is_match(it)) {
        for id in [ClosedDuringUse, SharedAcrossThreads] {
            evidence.support(id, 3, "The C library found memory or a lock that was already freed or overwritten.");
        }
    } else if report.phase == Some(Phase::Invoke) && matches!(report.signal, Some(Signal::Abrt | Signal::Fpe)) {
        evidence.support(KernelFault, 3, "An operator aborts on a failed check, and can divide by a size of 0.");
    }
    let is_wild = report.address().is_some() && !is_null && report.signal == Some(Signal::Segv);
    if is_wild && report.phase == Some(Phase::Invoke) && report.language == Language::C {
        evidence.support(ModelReleased, 2, "No frame is Java's or Python's, whose bindings keep the model alive.");
    }
    if is_null {
        evidence.doubt(ModelReleased, 3, "The address is near 0, where no model was ever mapped.");
    }
}

fn weigh_copy(report: &Report, is_null: bool, evidence: &mut Evidence) {
    // Whose memory faulted, when both the direction and the side are known.
    let is_buffer = report.copy.zip(report.is_input).map(|(copy, copies_in)| (copy.side == Side::Source) == copies_in);
    let why = match report.copy {
        Some(CopyFault { side: Side::Source, offset: 0, .. }) => "The very first byte of the source was gone.",
        Some(CopyFault { offset: 0, .. }) => "The very first byte of the destination was gone.",
        Some(_) => "The memory ended, or went away, in the middle of the copy.",
        None => "It crashed while copying between a buffer and a tensor.",
    };
    if is_null {
        evidence.support(
            NotAllocated,
            9,
            "The copy touched address 0, which is a tensor's data before it is allocated.",
        );
        evidence.support(ClosedDuringUse, 3, "A closed interpreter can leave a null pointer too.");
        return;
    }
    // Java allocates by itself.
    if report.fault_address.is_none() && report.language != Language::Java {
        evidence.support(NotAllocated, 7, "A copy before allocation crashes just here. The fault address would be 0.");
    }
    if is_buffer != Some(false) {
        evidence.support(BufferReleased, 6, why);
        let at_end = report.copy.is_some_and(|copy| copy.offset > 0);
        evidence.support(BufferTooSmall, if at_end { 7 } else { 2 }, why);
    }
    if is_buffer != Some(true) {
        evidence.support(ClosedDuringUse, 5, why);
        evidence.support(StaleTensor, 4, why);
        evidence.support(SharedAcrossThreads, 3, why);
    }
    if report.language == Language::Java {
        evidence.doubt(BufferTooSmall, 4, "Java checks a buffer's capacity before it copies.");
    }
    let Some(copy) = report.copy else { return };
    if copy.offset == 0 {
        evidence.rule_out(
            BufferTooSmall,
            "A buffer that is too small faults at its end, and this copy faulted on its first byte.",
        );
    }
    let (faulted, other) =
        if copy.side == Side::Source { (copy.source, copy.destination) } else { (copy.destination, copy.source) };
    if is_buffer.is_none() && faulted.is_multiple_of(4096) && other.is_multiple_of(64) && !other.is_multiple_of(4096) {
        evidence.support(
            BufferReleased,
            2,
            "That side starts on a page, like a large buffer, and the other on 64 bytes, like a tensor.",
        );
        for id in [ClosedDuringUse, StaleTensor, SharedAcrossThreads] {
            evidence.doubt(
                id,
                0,
                "The alignment suggests that the side which faulted is the buffer; the frames fit either direction.",
            );
        }
    }
}
