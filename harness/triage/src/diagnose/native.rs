//! Weighs a native crash: where it happened, in which phase, and at what kind of address.

use regex::Regex;

use super::{Evidence, phase};
use crate::HypothesisId::{self, *};
use crate::frame::{Owner, app_frame_of_crash, passes_through_tflite};
use crate::messages::{self, Line};
use crate::patterns::signs;
use crate::{Access, Architecture, CopyFault, Frame, Kind, Language, Phase, Platform, Report, Side, Signal, memcpy};

signs! {
    /// A name like these in the app's own code is a hint, and no proof, that the crash is TFLite's.
    SOUNDS_LIKE_TFLITE = r"(?i-u)tflite|tensorflow_?lite|tensorflow\.lite|litert|mediapipe";
    GPU = r"(?i-u)libGLES|libEGL|libOpenCL|adreno|mali\b|libgsl|libllvm-(?:qcom|glnext)|vulkan|libCB\.so|libPVROCL|AGXMetal|tflite::gpu|_gpu_(?:jni|gl|delegate)|(?:Gpu|OpenCl|ClGl|Metal)Accelerator|ml_drift";
    ACCELERATOR = r"(?i-u)libneuralnetworks|libQnn|hexagon|libcdsprpc|libedgetpu|darwinn|vx_delegate|libtim-vx|tim::|libOpenVX|libneuron|nnapi|LiteRtDispatch|^(?:CoreML|Espresso) ";
    SYSTEM = r"^(?:libc[.+-]|libsystem_|libart|libclang_rt|lib[at]san|libpthread|libstdc|libdispatch|libjavacore|libjvm|\[vdso|boot[.-]|base\.apk|split_config)|^ *$|lldb_unnamed|StubRoutines|mem(?:cpy|move)|^ (?:abort|raise|__)";
    JAVA = r"libart|\.oat |\.odex |libjvm|libjavacore|_jni\.so|Java_|^ (?:java|org)\.";
    PYTHON = r"(?i-u)python|interpreter_wrapper|pybind";
    NO_MEMORY = r"(?i-u)bad_alloc|out[ -]of[ -]memory|OutOfMemory|allocation[ -]size|failed to allocate|internal map failure";
    COPY_IN = r"CopyFromBuffer(?:[^H]|$)|SetTensor|\.setTo|writeDirectBuffer|writeMultiDimensional|ByteArrayRegion";
    COPY_OUT = r"CopyToBuffer|GetTensor|\.copyTo|readMultiDimensional";
    KERNEL = r"::ops::|_ops::|3ops[67]|_ops[0-9]|xnn_|ruy::|N3ruy|FlexDelegate|gemmlowp|EigenForTFLite|tensor_utils|cpu_backend";
    HEAP = r"(?i-u)scudo error|corrupt|destroyed mutex|invalid pointer|being freed";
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
    report.language = language(report);
    if !report.stack_shows_fault() {
        report.collect_next.push(
            "A crash with MTE in its synchronous mode (android:memtagMode=\"sync\"). The asynchronous mode reports a \
             bad access at some later system call, so this stack says nothing of where it was.",
        );
        return;
    }
    report.copy = memcpy::recover(report);
    report.app_frame = app_frame_of_crash(&report.frames).cloned();
    let frames = &report.frames;
    let in_tflite = report.names_tflite() || any(frames, &SOUNDS_LIKE_TFLITE);
    report.phase = phase::of_stack(frames).filter(|_| in_tflite);
    report.is_input = match (any(frames, &COPY_IN), any(frames, &COPY_OUT)) {
        (copies_in, copies_out) if copies_in != copies_out && report.phase == Some(Phase::Copy) => Some(copies_in),
        _ => None,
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
    weigh_last_words(report, evidence);
    ask_for_more(report);
}

fn language(report: &Report) -> Language {
    let frames = &report.frames;
    let has_file = |ending: &str| frames.iter().any(|frame| frame.file.as_ref().is_some_and(|it| it.ends_with(ending)));
    if report.language == Language::Go {
        Language::Go
    } else if any(frames, &PYTHON) || has_file(".py") {
        Language::Python
    } else if any(frames, &JAVA) {
        Language::Java
    } else {
        Language::C
    }
}

fn ask_for_more(report: &mut Report) {
    if report.frames.is_empty() {
        report.collect_next.push(match report.platform {
            Some(Platform::Android) => "The backtrace: `adb logcat -b crash`, or the tombstone from `adb bugreport`.",
            Some(Platform::Apple) => "The backtrace: `bt` in Xcode's console, or the device's .ips report.",
            None => "The backtrace: run the program under `gdb --args`, and type `run` and then `bt`.",
        });
    } else if report.phase.is_none() && report.frames.iter().take(4).all(|frame| frame.function.is_none()) {
        report.collect_next.push(match report.platform {
            Some(Platform::Apple) => "Function names: symbolicate the report in Xcode, with the build's dSYM.",
            _ => "Function names: pass --symbols with a folder that holds the unstripped library.",
        });
    }
    if report.copy.is_none() && report.kind == Kind::NativeCrash && report.is_in_memcpy() && report.registers.is_empty()
    {
        report.collect_next.push("The registers and the fault address, which can give the copy's length and side.");
    }
}

/// An abort often quotes an error that the app did not catch.
fn weigh_last_words(report: &Report, evidence: &mut Evidence) {
    for words in [&report.message, &report.cause].into_iter().flatten().filter(|_| report.names_tflite()) {
        if let Some(Line::Message(mut error)) = messages::read(words) {
            super::diagnose(&mut error, &[]);
            if let Some(best) = error.hypotheses.first() {
                evidence.support(best.id, 15, format!("The process stopped with this error: {words}"));
            }
        }
    }
}

/// Look-alikes. Says whether one of them accounts for the crash.
fn weigh_elsewhere(report: &Report, in_tflite: bool, evidence: &mut Evidence) -> bool {
    let top = innermost(&report.frames, 6);
    // A module's name that lacks its extension may have been cut off, and so may the last function's name.
    let is_whole =
        |index: usize, frame: &Frame| {
            frame.function.as_ref().is_some_and(|it| {
                index + 1 < report.frames.len() || it.contains('(') || frame.function_offset.is_some()
            }) || frame.module.as_ref().is_some_and(|it| it.contains(".so"))
        };
    let is_named = |(index, frame)| is_whole(index, frame) && !SYSTEM.is_match(&Frame::text(frame));
    // An obfuscated name may be that of one of TFLite's own classes.
    let is_disguised =
        report.frames.iter().find(|frame| frame.owner() != Owner::System).is_some_and(Frame::is_obfuscated);
    if [&report.message, &report.cause].into_iter().flatten().any(|it| NO_MEMORY.is_match(it)) || any(top, &NO_MEMORY) {
        evidence.support(OutOfMemory, 9, "An allocation failed.");
    } else if report.signal == Some(Signal::Ill) {
        evidence.support(UnsupportedInstruction, 9, "SIGILL: the processor refused an instruction.");
    } else if any(top, &GPU) {
        evidence.support(GpuDriver, 9, "The innermost frames are in a GPU driver or the GPU delegate.");
    } else if any(innermost(&report.frames, 2), &ACCELERATOR) {
        evidence.support(DelegateFailed, 9, "The innermost frames are in an accelerator's driver or its delegate.");
    } else if top.iter().any(|frame| frame.owner() == Owner::OtherRuntime) && !passes_through_tflite(top) {
        evidence.support(OutsideTflite, 9, "The innermost frames are in another library.");
    } else if !in_tflite && !is_disguised && report.frames.iter().enumerate().any(is_named) {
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
    } else if report.freed_at.iter().any(phase::deletes_interpreter) {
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
        // Apple's systems raise it for other faults too.
        None if report.signal == Some(Signal::Bus)
            && report.platform != Some(Platform::Apple)
            && report.names_tflite() =>
        {
            evidence.support(ModelTruncated, 9, "SIGBUS is most often a read past the end of a mapped file.");
            if report.architecture == Some(Architecture::Arm) {
                evidence.support(ModelMisaligned, 8, "On 32-bit Arm, an access at a misaligned address raises it too.");
            }
        }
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
        evidence.support(KernelFault, 4, "An operator aborts on a failed check, and can divide by a size of 0.");
    }
    let is_wild = report.address().is_some() && !is_null && report.signal == Some(Signal::Segv);
    if is_wild && report.phase == Some(Phase::Invoke) && report.language == Language::C {
        evidence.support(ModelReleased, 2, "No frame is Java's or Python's, whose bindings keep the model alive.");
    }
    if report.access == Some(Access::Write) {
        evidence.doubt(ModelReleased, 4, "The access was a write, and a model's bytes are only read.");
    }
    if is_null {
        evidence.doubt(ModelReleased, 3, "The address is near 0, where no model was ever mapped.");
    }
}

fn weigh_copy(report: &Report, is_null: bool, evidence: &mut Evidence) {
    // Whose memory faulted, when both the direction and the side are known.
    let is_buffer =
        report.faulted_side().zip(report.is_input).map(|(side, copies_in)| (side == Side::Source) == copies_in);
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
        // Some routines store their first few bytes last, so a fault just past the start is one at the start.
        let at_end = report.copy.is_some_and(|copy| copy.offset > 64);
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
