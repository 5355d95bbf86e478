//! Names the frames of a report from the app's own libraries, once a library is shown to be the report's.

use symbols::{FrameName, Identity, Kernel, Library, Offset, Role, XNNPACK_DELEGATE};
use triage::model::Model;
use triage::{Architecture, Frame, InLibrary, LibraryCheck, LibraryVerdict, Phase, Report};

use crate::AppLibrary;

/// The frames of one module of a report.
struct Module {
    name: Option<String>,
    build_id: Option<String>,
    stack: Vec<Offset>,
}

/// Those that these frames are in, the innermost first. Libraries that run from within an APK may all go by its name.
fn modules(frames: &[Frame], is_candidate: impl Fn(&Frame) -> bool) -> Vec<Module> {
    let mut found: Vec<Module> = Vec::new();
    for Frame { module, build_id, .. } in frames.iter().filter(|frame| frame.offset.is_some() && is_candidate(frame)) {
        if found.iter().all(|known| (&known.name, &known.build_id) != (module, build_id)) {
            let is_in_it =
                |frame: &Frame| (&frame.module, &frame.build_id) == (module, build_id) && is_candidate(frame);
            let stack = frames.iter().map(|frame| frame.offset.filter(|_| is_in_it(frame))).collect();
            found.push(Module { name: module.clone(), build_id: build_id.clone(), stack });
        }
    }
    found
}

fn is_in_apk(frame: &Frame) -> bool {
    let is_of_java = frame.function.as_deref().is_some_and(|name| name.contains('.'));
    frame.module.as_deref().is_some_and(|module| module.ends_with(".apk")) && !is_of_java
}

/// The modules that may be this library: those of its name, or else any that may be TFLite.
fn candidates(frames: &[Frame], library: &AppLibrary) -> Vec<Module> {
    let (file_name, soname) = (library.file_name(), library.code.as_ref().ok().and_then(|code| code.soname()));
    let has_its_name = |frame: &Frame| frame.module.as_deref().is_some_and(|it| it == file_name || Some(it) == soname);
    let named = modules(frames, has_its_name);
    if named.is_empty() { modules(frames, |frame| frame.has_module_of_tflite() || is_in_apk(frame)) } else { named }
}

fn name_frame(frame: &mut Frame, offset: u64, name: Option<FrameName>) {
    let printed_start = frame.function_offset.and_then(|within| frame.offset?.checked_sub(within));
    frame.offset = Some(offset);
    let Some(FrameName { start, function, calls }) = name else {
        frame.in_library = Some(InLibrary::default());
        return;
    };
    // An unwinder may give the nearest symbol before the frame, which is another function's.
    if printed_start.is_some_and(|printed| printed != start) {
        (frame.function, frame.function_offset) = (None, None);
    }
    let is_inferred = frame.function.is_none() && function.name.is_some() && !function.is_exported;
    let part_of = function.part_of();
    frame.function = frame.function.take().or(function.name);
    frame.in_library = Some(InLibrary { function_start: Some(start), is_inferred, part_of, calls });
}

fn name_operator(report: &mut Report, Kernel { mut operators, role }: Kernel, models: &[Model]) {
    let is_in_models = |name: &String| {
        name == XNNPACK_DELEGATE || models.iter().flat_map(|model| &model.operators).any(|listed| listed.name == *name)
    };
    if operators.iter().any(is_in_models) {
        operators.retain(is_in_models);
    }
    match &operators[..] {
        [operator] => report.operator = Some(operator.clone()),
        _ => report.operator_candidates = operators,
    }
    report.usual_phase = role.map(|role| match role {
        Role::Init => Phase::Load,
        Role::Prepare => Phase::Allocate,
        Role::Invoke => Phase::Invoke,
        Role::Free => Phase::Close,
    });
}

fn name_stack(report: &mut Report, code: &Library, stack: &[Offset], models: &[Model]) {
    let names = code.name(stack);
    for ((frame, offset), name) in report.frames.iter_mut().zip(stack).zip(names.frames) {
        offset.iter().zip([name]).for_each(|(&offset, name)| name_frame(frame, offset, name));
    }
    report.core_function = names.core_function.map(String::from);
    names.kernel.into_iter().for_each(|kernel| name_operator(report, kernel, models));
}

/// With the stack's offsets, if it is the module's library, or has its name and may be.
fn check(library: &AppLibrary, module: &Module) -> (LibraryVerdict, String, Vec<Offset>) {
    let undecided = |why: String| (LibraryVerdict::Undecided, why, Vec::new());
    let code = match &library.code {
        Ok(code) => code,
        Err(error) => return undecided(error.to_string()),
    };
    let name = module.name.as_deref().unwrap_or_default();
    match code.identify(module.build_id.as_deref(), &module.stack) {
        Identity::Same { has_same_build_id, stack } => {
            let why =
                if has_same_build_id { "it has the same build id" } else { "each caller's frame is a call in it" };
            (LibraryVerdict::Same, why.into(), stack)
        }
        Identity::Other(_) if name.ends_with(".apk") => {
            undecided(format!("the frames in {name} may be another library's"))
        }
        Identity::Other(difference) => (LibraryVerdict::Other, difference.to_string(), Vec::new()),
        Identity::Undecided => {
            let stack = if name == library.file_name() { module.stack.clone() } else { Vec::new() };
            (LibraryVerdict::Undecided, "the report has no build id, and too few frames in it".into(), stack)
        }
    }
}

/// Whether a library is for the report's processor. One that cannot be read may be for any that has no other.
fn fits(library: &AppLibrary, architecture: Option<Architecture>) -> bool {
    match (&library.code, architecture) {
        (Ok(code), Some(architecture)) => code.architecture().to_string() == architecture.to_string(),
        (Ok(_), None) => true,
        (Err(error), _) => {
            (*error == symbols::Error::Is32Bit) == matches!(architecture, Some(Architecture::Arm | Architecture::X86))
        }
    }
}

pub(crate) fn name(report: &mut Report, libraries: &[AppLibrary], models: &[Model]) {
    if !report.is_crash() || !report.stack_shows_fault() {
        return;
    }
    let has_fitting = libraries.iter().any(|library| fits(library, report.architecture));
    let mut checks = Vec::new();
    for library in libraries.iter().filter(|library| !has_fitting || fits(library, report.architecture)) {
        for module in candidates(&report.frames, library) {
            let depth = module.stack.iter().position(Option::is_some);
            checks.push((check(library, &module), depth, library));
        }
    }
    let best = checks.into_iter().min_by_key(|((verdict, ..), depth, _)| (*verdict, *depth));
    let Some(((verdict, because, stack), _, library)) = best else { return };
    if let (LibraryVerdict::Same, Ok(code)) = (verdict, &library.code) {
        name_stack(report, code, &stack, models);
    } else {
        let in_library = report.frames.iter_mut().zip(&stack).filter(|(_, offset)| offset.is_some());
        in_library.for_each(|(frame, _)| frame.in_library = Some(InLibrary::default()));
    }
    report.library = Some(LibraryCheck { name: library.name(), verdict, because });
}
