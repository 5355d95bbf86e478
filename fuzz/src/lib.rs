//! What joins libFuzzer to cases: reading an input, mutating it and running it.

mod attended;
mod comparisons;
mod counters;
mod models;
mod reach;
mod repeats;
mod runtime;
mod shortcuts;

use std::cell::{Cell, RefCell};
use std::sync::LazyLock;
use std::time::Instant;

use arbitrary::{Arbitrary, Unstructured};
pub use attended::hand_over;
use exec::Library;
use exec::agent::Spare;
use exec::libfuzzer::{pause_guard_pages, with_guard_pages};
use exec::pool::with_pool;
use libfuzzer_sys::Corpus;
use models::Models;
use repeats::Repeats;
use scenario::protocol::{Event, KNOWN_FAULTS_VARIABLE, RUNTIME_NAME};
use scenario::{Case, Explore, FaultIndex, FaultsToSkip, FormatError, KnownFault, KnownFaults, Model, Skip, Source};

/// Names the known faults that the fuzzer may run into, or is `all`.
const SWITCH: &str = "TFLITE_REPRO_ALLOW_KNOWN";

static LIBRARY: LazyLock<Library> =
    LazyLock::new(|| Library::open(RUNTIME_NAME).unwrap_or_else(|error| fail(3, error)));

/// The name of the runtime. A user's library has none.
static RUNTIME: LazyLock<Option<String>> =
    LazyLock::new(|| runtime::settle(&LIBRARY).unwrap_or_else(|error| fail(error.status(), error)));

/// The listed faults that the runtime has.
static SKIPPED: LazyLock<FaultIndex> = LazyLock::new(|| FaultIndex::new(&of_runtime(LISTED.faults.clone())));

fn of_runtime(mut faults: Vec<KnownFault>) -> Vec<KnownFault> {
    faults.retain(|fault| fault.holds_on(RUNTIME.as_deref()));
    faults
}

/// The project's own list.
static LISTED: LazyLock<KnownFaults> =
    LazyLock::new(|| KnownFaults::from_bytes(include_bytes!("../known-faults.ron")).expect("the tests read this file"));

static ALLOWED: LazyLock<Vec<String>> = LazyLock::new(|| {
    let list = std::env::var(SWITCH).unwrap_or_default();
    let allowed: Vec<String> = list.split_terminator(',').map(|id| id.trim().to_owned()).collect();
    if let Some(id) = allowed.iter().find(|id| *id != "all" && LISTED.faults.iter().all(|fault| fault.id != **id)) {
        fail(2, format_args!("{SWITCH}: no known fault is called {id:?}. Use all, or ids from fuzz/known-faults.ron"));
    }
    allowed
});

/// A list of faults to skip beside the project's own.
fn learnt() -> Vec<KnownFault> {
    let Some(path) = std::env::var_os(KNOWN_FAULTS_VARIABLE) else { return Vec::new() };
    let read = || Ok::<_, Box<dyn std::error::Error>>(KnownFaults::from_bytes(&std::fs::read(&path)?)?.faults);
    let all = read().unwrap_or_else(|error| fail(2, format_args!("cannot read {}: {error}", path.display())));
    let (count, kept) = (all.len(), of_runtime(all));
    if kept.len() < count {
        let (others, path) = (count - kept.len(), path.display());
        eprintln!("interp_copy: {others} faults of {path} belong to other runtimes, and are not skipped");
    }
    kept
}

/// The synthesised models to draw, and whether to make variants of them.
/// Some variants are invalid, and only the command tells those from faults. So by default only its workers make them.
static SYNTHESISED: LazyLock<(Source, bool)> =
    LazyLock::new(|| match std::env::var("TFLITE_REPRO_OPERATORS").as_deref() {
        Ok("") | Err(_) => (Source::Operators, is_worker()),
        Ok("variants") => (Source::Operators, true),
        Ok("1") => (Source::Operators, false),
        Ok("0") => (Source::Graphs, false),
        Ok(other) => fail(2, format_args!("TFLITE_REPRO_OPERATORS is 0, 1 or variants, and not {other:?}")),
    });

thread_local! {
    static MODELS: RefCell<Models> = RefCell::default();
    static REPEATS: RefCell<Repeats> = RefCell::default();
    static LEARNT: RefCell<Vec<KnownFault>> = RefCell::new(learnt());
    static SPARE: RefCell<Option<Spare>> = const { RefCell::new(None) };
    /// Keeps a spare from drawing the very inputs that its worker drew.
    static SALT: Cell<u32> = const { Cell::new(0) };
}

fn is_worker() -> bool {
    std::env::var_os(attended::WORKER).is_some()
}

fn fail(status: i32, message: impl std::fmt::Display) -> ! {
    eprintln!("interp_copy cannot run: {message}");
    std::process::exit(status)
}

pub fn start() {
    pause_guard_pages();
    eprintln!("interp_copy: running on {}", RUNTIME.as_deref().unwrap_or("your own library"));
    LazyLock::force(&SKIPPED);
    LazyLock::force(&ALLOWED);
    LazyLock::force(&reach::LIMIT);
    LazyLock::force(&comparisons::EVERY);
    LEARNT.with(|_| ());
    if let Some(path) = std::env::var_os("TFLITE_REPRO_MODELS") {
        MODELS.set(Models::find(path.as_ref()).unwrap_or_else(|error| fail(2, error)));
    }
    if is_worker() {
        exec::agent::end_with_caller();
    }
    SPARE.set(std::env::var("TFLITE_REPRO_SPARE_MIB").ok().and_then(|it| it.parse().ok()).map(Spare::new));
    exec::silence_library();
}

/// An input's bytes. It prints as RON, which is what cargo-fuzz shows after a crash.
pub struct Input<'a>(&'a [u8]);

impl<'a> Arbitrary<'a> for Input<'a> {
    fn arbitrary(u: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        u.bytes(u.len()).map(Input)
    }
}

impl std::fmt::Debug for Input<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match Case::from_bytes(self.0) {
            Ok(case) => write!(out, "{}", case.to_text().map_err(|_| std::fmt::Error)?)?,
            Err(error) => return write!(out, "not a case: {error}"),
        }
        write!(out, "// Shrink it with: target/release/tflite-repro minimize ARTIFACT --out case.ron")
    }
}

pub fn run(Input(bytes): Input) -> Corpus {
    let takes_shortcuts = shortcuts::are_taken(bytes);
    with_pool(takes_shortcuts, || run_bytes(bytes, takes_shortcuts))
}

fn run_bytes(bytes: &[u8], takes_shortcuts: bool) -> Corpus {
    let mut case = match Case::from_bytes(bytes) {
        Ok(case) => case,
        // What libFuzzer starts an empty corpus with. The mutator turns it into new cases.
        Err(FormatError::Empty) => return Corpus::Keep,
        Err(error) => {
            eprintln!("interp_copy: ignoring an input that is not a case: {error}");
            return Corpus::Reject;
        }
    };
    let is_wanted = MODELS.with_borrow_mut(|models| match (models.is_empty(), models.entry(&case.model)) {
        (_, Some(entry)) => {
            case.model = entry.subject.model.clone();
            true
        }
        // An artifact replays with no variable set, if its model is still there.
        (is_empty, None) => is_empty && !matches!(&case.model, Model::File(file) if !file.path.is_file()),
    });
    if !is_wanted || !reach::admits(&case) {
        return Corpus::Reject;
    }
    LIBRARY.resolve_operators(takes_shortcuts && shortcuts::may_resolve_operators(&case, RUNTIME.is_none()));
    let (started, mut counter) = (Instant::now(), counters::Run::new(&case));
    let mut skipped = Vec::new();
    let mut report = |event: Event| match event {
        Event::Skipped(Skip::KnownFault(ref id)) => {
            skipped.push(id.clone());
            counter.see(&event);
        }
        Event::Violation { check, detail } => panic!("{check}: {detail}"),
        event => counter.see(&event),
    };
    let result = with_pool(takes_shortcuts && shortcuts::may_use_pool(&case), || {
        LEARNT.with_borrow(|learnt| {
            let faults = FaultsToSkip { listed: SKIPPED.on(&case.model), learnt };
            with_guard_pages(|| exec::execute(&LIBRARY, &case, faults, &mut report))
        })
    });
    result.unwrap_or_else(|error| fail(3, error));
    // A variant that is refused may be one edit away from one that runs.
    let is_variant = matches!(case.model, Model::Operator(_)) && case.model.may_be_invalid();
    let invokes = counter.finish();
    REPEATS.with_borrow_mut(|repeats| repeats.charge(&case, started.elapsed()));
    MODELS.with_borrow_mut(|models| models.entry(&case.model).map(|it| it.charge(case, started.elapsed(), invokes)));
    // A later run, which has not learnt the same, would crash on this input as it reads its corpus.
    if LEARNT.with_borrow(|learnt| learnt.iter().any(|fault| skipped.contains(&fault.id))) {
        return Corpus::Reject;
    }
    // The descendants of any other case that never gets to run a model seldom do either.
    if invokes > 0 || is_variant { Corpus::Keep } else { Corpus::Reject }
}

/// The mutation that the variables ask for.
pub fn vary(parent: Option<Case>, seed: u32, source: Source) -> Case {
    if SYNTHESISED.1 { scenario::mutate_variants(parent, seed, source) } else { scenario::mutate(parent, seed, source) }
}

fn renew_spare() {
    let renewed = SPARE.with_borrow_mut(|spare| spare.as_mut().map_or(Ok(false), Spare::renew));
    if renewed.unwrap_or_else(|error| fail(3, format_args!("cannot keep a spare: {error}"))) {
        LEARNT.set(learnt());
        SALT.set(std::process::id());
    }
}

pub fn mutate(
    data: &mut [u8],
    size: usize,
    max_size: usize,
    seed: u32,
    vary: fn(Option<Case>, u32, Source) -> Case,
) -> usize {
    renew_spare();
    with_pool(true, || {
        let mutant = mutant_of(&data[..size], seed, vary);
        write_input(mutant, &mut data[..max_size]).unwrap_or(size.min(max_size))
    })
}

fn mutant_of(parent: &[u8], seed: u32, vary: fn(Option<Case>, u32, Source) -> Case) -> Case {
    let mut case = MODELS.with_borrow_mut(|models| {
        let (entry, parent) = models.next(Case::from_bytes(parent).ok());
        let parent = parent.map(Case::without_comparisons);
        let app_elements = parent.as_ref().and_then(|it| it.explore.as_ref()).map_or(0, |it| it.app_elements);
        let mut case = vary(parent, seed ^ SALT.get(), entry.map_or(SYNTHESISED.0, |it| Source::Users(&it.subject)));
        // Stored in the input, so that an artifact replays the same way with or without the variables.
        let of_model = entry.map(|it| it.explore.clone()).unwrap_or_default();
        case.explore = Some(Explore { allow: ALLOWED.clone(), app_elements, ..of_model });
        if app_elements > 0 && (seed >> 16).is_multiple_of(2) {
            case = case.with_a_size_nudged(seed);
        }
        comparisons::add_to(reach::confine(case, seed), seed).recorded_on(RUNTIME.clone())
    });
    // The built-in kernels would run all the same, and the known faults of those would not be skipped.
    if !LIBRARY.has_xnnpack() && case.uses_xnnpack() {
        case.set_xnnpack(false);
    }
    REPEATS.with_borrow(|repeats| repeats.shorten(&mut case));
    case
}

/// Writes the case with as many of its steps as fit, and gives its length.
fn write_input(mut case: Case, room: &mut [u8]) -> Option<usize> {
    loop {
        match case.to_artifact() {
            Ok(bytes) if bytes.len() <= room.len() => {
                room[..bytes.len()].copy_from_slice(&bytes);
                return Some(bytes.len());
            }
            _ => _ = case.steps.pop()?,
        }
    }
}
