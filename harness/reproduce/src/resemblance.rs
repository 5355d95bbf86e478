//! A report against a run, field by field.

use runner::{Frame, Outcome, Run};
use serde::Serialize;
use triage::{HypothesisId as Id, Kind, Phase, Report, phase_of};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Match,
    Mismatch,
    Unknown,
}

#[derive(Serialize)]
pub struct Field {
    pub field: &'static str,
    pub report: Option<String>,
    pub run: Option<String>,
    pub verdict: Verdict,
}

#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Resemblance(pub Vec<Field>);

impl Resemblance {
    pub fn of(report: &Report, run: &Run) -> Self {
        let mut fields = Resemblance::default();
        match report.kind {
            Kind::NativeCrash | Kind::Sanitizer => fields.compare_crash(report, run),
            _ => fields.compare_message(report, run),
        }
        fields
    }

    /// What the report gives and the run lacks is a mismatch.
    fn add(&mut self, field: &'static str, report: Option<impl ToString>, run: Option<impl ToString>) {
        let (report, run) = (report.map(|it| it.to_string()), run.map(|it| it.to_string()));
        let verdict = match &report {
            None => Verdict::Unknown,
            Some(_) if report == run => Verdict::Match,
            Some(_) => Verdict::Mismatch,
        };
        self.0.push(Field { field, report, run, verdict });
    }

    /// A field that is worth a line only when the report has it.
    fn add_given(&mut self, field: &'static str, report: Option<impl ToString>, run: Option<impl ToString>) {
        if report.is_some() {
            self.add(field, report, run);
        }
    }

    fn compare_crash(&mut self, report: &Report, run: &Run) {
        let crash = run.crash.as_ref().filter(|_| run.outcome == Outcome::Crash);
        let copy = crash.and_then(|crash| crash.copy.as_ref());
        if report.kind == Kind::Sanitizer && report.signal.is_none() {
            // The other sanitizers have words of their own.
            let class = report.message.as_ref().filter(|it| it.contains("-use-after-") || it.contains("-buffer-"));
            self.add("class", class, crash.map(|crash| &crash.class));
            let theirs = report.freed_at.iter().filter_map(|frame| frame.function.as_deref());
            let is_named = theirs.clone().next().is_some();
            let ours = crash
                .filter(|it| !it.freed_at.is_empty())
                .map(|it| phase(&it.freed_at).map_or("the app".into(), |it| it.to_string()));
            self.add_given(
                "freed in",
                is_named.then(|| theirs.filter_map(phase_of).next().map_or("the app".into(), |it| it.to_string())),
                ours,
            );
        } else {
            self.add("signal", report.signal.as_ref(), crash.and_then(|crash| crash.signal.as_ref()));
            // Apple's kernel has codes of its own.
            let code = report.code.as_ref().filter(|code| code.starts_with("SEGV_") || code.starts_with("BUS_"));
            self.add("code", code, crash.and_then(|crash| crash.code.as_ref()));
            let kind = |address: u64| if address < 4096 { "null" } else { "non-null" };
            self.add("address", report.address().map(kind), crash.and_then(|it| it.fault_address).map(|it| kind(it.0)));
        }
        self.add("side", report.copy.map(|copy| copy.side), copy.map(|copy| copy.side));
        self.add("offset", report.copy.map(|copy| copy.offset), copy.map(|copy| copy.offset));
        self.add("length", report.copy.map(|copy| copy.length), copy.map(|copy| copy.length));
        let in_memcpy = |frame: &Frame| frame.function.as_ref().is_some_and(|name| name.contains("memcpy"));
        let is_copy = copy.is_some() || crash.is_some_and(|crash| crash.frames.first().is_some_and(in_memcpy));
        self.add_given("function", report.is_in_memcpy().then_some("memcpy"), is_copy.then_some("memcpy"));
        self.add("phase", report.phase, crash.and_then(|crash| step_phase(run).or_else(|| phase(&crash.frames))));
        self.add_given("direction", report.is_input.map(direction), run_direction(run));
    }

    fn compare_message(&mut self, report: &Report, run: &Run) {
        let mut seen = None;
        if run.outcome == Outcome::Refused {
            let _ = triage::scan(run.log.as_bytes(), |found| _ = seen.get_or_insert(found));
        }
        let seen = seen.unwrap_or_default();
        let refused = (run.outcome == Outcome::Refused).then_some(run);
        let class = run.exception.as_ref().and_then(|text| text.split(':').next()?.rsplit('.').next());
        self.add_given("exception", report.exception.as_ref(), class);
        // The C API returns a status, and no words.
        let is_silent = |run: &&Run| run.exception.is_none() && run.tensor_bytes != run.buffer_bytes;
        let silent = refused.filter(is_silent);
        self.add_given(
            "tensor bytes",
            report.tensor_bytes,
            seen.tensor_bytes.or(silent.and_then(|it| it.tensor_bytes)),
        );
        self.add_given(
            "buffer bytes",
            report.buffer_bytes,
            seen.buffer_bytes.or(silent.and_then(|it| it.buffer_bytes)),
        );
        let shape = |shape: &Option<Vec<u64>>| shape.as_ref().map(|shape| format!("{shape:?}"));
        self.add_given("tensor shape", shape(&report.tensor_shape), shape(&seen.tensor_shape));
        self.add_given("data shape", shape(&report.buffer_shape), shape(&seen.buffer_shape));
        self.add_given("tensor type", report.tensor_type.as_ref(), seen.tensor_type.as_ref());
        self.add_given("data type", report.buffer_type.as_ref(), seen.buffer_type.as_ref());
        let counts = |report: &Report| report.counts.map(|(one, other)| format!("{one} != {other}"));
        self.add_given("counts", counts(report), counts(&seen));
        if report.kind == Kind::ModelError {
            self.add("cause", cause(report), cause(&seen));
        }
        self.add_given("direction", report.is_input.map(direction), refused.and_then(run_direction));
        self.add_given("wording", report.message.as_ref(), seen.message.as_ref());
    }

    /// The mismatches that count. Wording varies by version, and the allocator decides how a page is out of bounds.
    pub fn mismatches(&self) -> impl Iterator<Item = &Field> {
        let is_segv = |text: &Option<String>| text.as_ref().is_some_and(|code| code.starts_with("SEGV_"));
        let counts = move |it: &&Field| it.field != "wording" && !(is_segv(&it.report) && is_segv(&it.run));
        self.0.iter().filter(|it| it.verdict == Verdict::Mismatch).filter(counts)
    }

    /// For ranking: fewer mismatches that count, and then fewer of any kind.
    pub fn distance(&self) -> (usize, usize) {
        (self.mismatches().count(), self.0.iter().filter(|it| it.verdict == Verdict::Mismatch).count())
    }

    /// Whether the fields that match say more than that something crashed.
    pub fn is_telling(&self) -> bool {
        let matches: Vec<&Field> = self.0.iter().filter(|it| it.verdict == Verdict::Match).collect();
        let is_common =
            |it: &Field| ["signal", "address", "class"].contains(&it.field) || it.run.as_deref() == Some("SEGV_MAPERR");
        let is_enough = |it: &Field| ["wording", "cause", "counts"].contains(&it.field);
        matches.iter().any(|it| is_enough(it) || (matches.len() > 1 && !is_common(it)))
    }

    /// One line for each field.
    pub fn table(&self) -> String {
        let line = |it: &Field| {
            let (theirs, ours) = (it.report.as_deref().unwrap_or("?"), it.run.as_deref().unwrap_or("none"));
            let values =
                if it.verdict == Verdict::Match { theirs.into() } else { format!("report: {theirs}; run: {ours}") };
            format!("{:<13}{:<9}{values}\n", it.field, it.verdict.to_string())
        };
        self.0.iter().map(line).collect()
    }
}

fn cause(report: &Report) -> Option<Id> {
    // With the model at hand, triage can tell which kind of invalid it is.
    report.hypotheses.first().map(|it| if it.id == Id::ModelTruncated { Id::ModelInvalid } else { it.id })
}

fn direction(is_input: bool) -> &'static str {
    if is_input { "in" } else { "out" }
}

fn run_direction(run: &Run) -> Option<&'static str> {
    run.step_kind.filter(|_| step_phase(run) == Some(Phase::Copy)).map(|kind| direction(kind.copies_in()))
}

fn phase(frames: &[Frame]) -> Option<Phase> {
    frames.iter().find_map(|frame| phase_of(frame.function.as_deref()?))
}

/// A race has none: its frames must tell.
fn step_phase(run: &Run) -> Option<Phase> {
    use scenario::StepKind::*;
    match run.step_kind {
        Some(MapModel | CreateInterpreter) => Some(Phase::Load),
        Some(Resize | Allocate) => Some(Phase::Allocate),
        Some(CopyIn | CopyOut | ReadView | WriteView) => Some(Phase::Copy),
        Some(Invoke) => Some(Phase::Invoke),
        Some(Delete) | None => Some(Phase::Close),
        Some(_) => None,
    }
}
