//! The candidates of the search for a kernel's refusal or crash: shapes, values, threads and XNNPACK.
//!
//! They all keep the contract. They come in the order of how directly the report points to them: known faults whose
//! frames fit, then single changes that follow from the message, and then seeded random ones.

use case::{Case, InterpreterOptions, Step, Steps};
use generate::draw_inputs;
use models::{Model, Port};
use triage::{Frame, HypothesisId, Phase, Report, Signal};

use crate::operators;
use crate::subject::{Subject, UsersModel};
use crate::trial::{Scene, Shows, Trial};
use crate::verdict::is_suspected;

/// The most forms of the operator table that are tried, and the most inputs that get single changes.
const FORMS: usize = 3;
const INPUTS: usize = 4;
/// No candidate has an input larger than this many elements, or than four times its declared size.
const ELEMENTS: u64 = 1 << 16;
/// Few kernels take more than six dimensions.
const HIGHEST_RANK: usize = 7;
/// Random candidates for each model.
const SEEDS: u64 = 2000;

/// A case that is known to crash a kernel.
pub struct KnownCase {
    pub key: case::CrashKey,
    pub case: Case,
}

pub(crate) struct Candidate {
    pub(crate) trial: Trial,
    /// The hypotheses whose mistake it makes, the most particular first.
    pub(crate) stands_for: &'static [HypothesisId],
}

/// One thing that an app may do differently from the model's declaration.
enum Change {
    Nothing,
    Shape { input: u8, shape: Vec<i32>, stands_for: &'static [HypothesisId] },
    Value { input: usize, value: i64 },
}

const OF_CHANNELS: &[HypothesisId] = &[HypothesisId::Channels, HypothesisId::FixedShape, HypothesisId::KernelFault];
const OF_BATCH: &[HypothesisId] = &[HypothesisId::Batch, HypothesisId::FixedShape, HypothesisId::KernelFault];
const OF_RANK: &[HypothesisId] = &[HypothesisId::Rank, HypothesisId::FixedShape, HypothesisId::KernelFault];
const OF_SIZE: &[HypothesisId] = &[HypothesisId::Resolution, HypothesisId::FixedShape, HypothesisId::KernelFault];
const OF_ANY_SHAPE: &[HypothesisId] = &[HypothesisId::FixedShape, HypothesisId::KernelFault];
const OF_VALUES: &[HypothesisId] = &[HypothesisId::KernelFault, HypothesisId::BadValue];

/// Whether the report is of a kernel at all.
pub(crate) fn suits(report: &Report) -> bool {
    if report.is_crash() {
        is_suspected(report, HypothesisId::KernelFault)
    } else {
        (report.operator.is_some() || report.condition.is_some() || is_suspected(report, HypothesisId::BadValue))
            && report.kind != triage::Kind::ModelError
    }
}

/// Sizes for one axis: those that the message's two counts suggest, and then the usual mistakes.
fn sizes(report: &Report, declared: i32) -> Vec<i32> {
    let (one, other) = report.counts.unwrap_or_default();
    let by_ratio = [(one, other), (other, one)].into_iter().filter_map(|(times, over)| {
        let product = u64::from(declared.unsigned_abs()).checked_mul(times)?;
        (over > 0 && product.is_multiple_of(over)).then(|| product / over)
    });
    let stated = by_ratio.chain([one, other]).filter_map(|size| i32::try_from(size).ok()).filter(|&size| size > 0);
    let usual =
        [1, declared.saturating_add(1), declared.saturating_add(2), declared.saturating_mul(2), declared / 2, 0];
    let mut sizes: Vec<i32> = Vec::new();
    for size in stated.chain(usual) {
        if size != declared && !sizes.contains(&size) {
            sizes.push(size);
        }
    }
    sizes
}

fn shape_changes(report: &Report, input: u8, declared: &[i32]) -> Vec<Change> {
    let mut changes = Vec::new();
    let rank = declared.len();
    for axis in 0..rank {
        let stands_for = match axis {
            0 => OF_BATCH,
            _ if axis + 1 == rank && rank >= 3 => OF_CHANNELS,
            _ => OF_SIZE,
        };
        for size in sizes(report, declared[axis]) {
            let mut shape = declared.to_vec();
            shape[axis] = size;
            changes.push(Change::Shape { input, shape, stands_for });
        }
    }
    if let [batch, height, width, channels] = *declared {
        changes.push(Change::Shape { input, shape: vec![batch, channels, height, width], stands_for: OF_CHANNELS });
    }
    let lower_ranks = (1..rank).map(|dropped| declared[dropped..].to_vec());
    let higher_ranks = (1..=HIGHEST_RANK.saturating_sub(rank)).map(|added| [&vec![1; added], declared].concat());
    changes.extend(lower_ranks.chain(higher_ranks).map(|shape| Change::Shape { input, shape, stands_for: OF_RANK }));
    changes
}

fn single_changes(report: &Report, ports: &[Port]) -> Vec<Change> {
    let mut changes = vec![Change::Nothing];
    for (input, port) in ports.iter().enumerate().take(INPUTS) {
        changes.extend(shape_changes(report, input as u8, &port.shape));
        changes.extend([0, -1, 1 << 20, i32::MAX.into()].map(|value| Change::Value { input, value }));
    }
    changes
}

/// Lower for a change that makes a mistake which the report points to.
fn urgency(report: &Report, change: &Change) -> usize {
    let most_particular = match change {
        Change::Nothing => return 0,
        Change::Shape { stands_for, .. } => stands_for[0],
        Change::Value { .. } => HypothesisId::BadValue,
    };
    // The checks on which a kernel aborts are nearly all of a rank.
    if report.signal == Some(Signal::Abrt) && most_particular == HypothesisId::Rank {
        return 1;
    }
    report
        .hypotheses
        .iter()
        .position(|hypothesis| hypothesis.id == most_particular)
        .map_or(usize::MAX, |place| place + 1)
}

fn elements(shape: &[i32]) -> u64 {
    shape.iter().map(|&size| u64::try_from(size).unwrap_or(u64::MAX).max(1)).fold(1, u64::saturating_mul)
}

/// A model to search on, with its inputs as it declares them.
struct Ground<'a> {
    scene: Scene<'a>,
    ports: Vec<Port>,
}

impl Ground<'_> {
    fn candidate(
        &self,
        options: InterpreterOptions,
        resizes: Vec<Step>,
        values: Vec<Vec<i64>>,
        stands_for: &'static [HypothesisId],
    ) -> Option<Candidate> {
        let mut steps = Steps::created(options);
        for resize in resizes {
            if let Step::Resize { input, shape, .. } = &resize
                && elements(shape) > ELEMENTS.max(4 * elements(&self.ports[usize::from(*input)].shape))
            {
                return None;
            }
            steps = steps.then(resize);
        }
        let steps = steps.allocate();
        let steps =
            if self.scene.binding.abilities().copies_by_running { steps.invoke() } else { steps.invoke_with(values) };
        let mut trial = self.scene.trial(Phase::Invoke, "", steps);
        // A refusal on a model of ours shows that the same check can fail, and not what the app's model was given.
        if !self.scene.report.is_crash() && !self.scene.subject.is_users() {
            trial.shows = Shows::Symptom;
        }
        Some(Candidate { trial, stands_for })
    }

    fn changed(&self, change: Change) -> Option<Candidate> {
        let options = self.scene.options;
        match change {
            Change::Nothing => self.candidate(options, Vec::new(), Vec::new(), OF_VALUES),
            Change::Shape { input, shape, stands_for } => {
                self.candidate(options, vec![Step::Resize { on: 0, input, shape }], Vec::new(), stands_for)
            }
            Change::Value { input, value } => {
                let mut values = vec![Vec::new(); input];
                values.push(vec![value]);
                self.candidate(options, Vec::new(), values, OF_VALUES)
            }
        }
    }

    fn drawn(&self, seed: u64) -> Option<Candidate> {
        let inputs = draw_inputs(&self.ports, seed);
        let threads = if seed % 4 == 3 { 4 } else { 1 };
        let as_in_app = self.scene.options.xnnpack;
        let xnnpack = if seed % 5 == 4 { Some(!self.scene.binding.uses_xnnpack(as_in_app)) } else { as_in_app };
        let stands_for = if inputs.resizes.is_empty() { OF_VALUES } else { OF_ANY_SHAPE };
        self.candidate(InterpreterOptions { threads, xnnpack }, inputs.resizes, inputs.values, stands_for)
    }
}

/// The known cases that are on an operator of the report, or whose fault is in one of its functions.
fn known_faults_that_fit(scene: &Scene, known_cases: &[KnownCase]) -> Vec<Candidate> {
    let forms = operators::fitting_forms(scene.report);
    let functions: Vec<String> = scene.report.frames.iter().filter_map(Frame::bare_function).collect();
    let fits = |KnownCase { key, case }: &&KnownCase| {
        let is_on_form =
            matches!(&case.model, Model::Operator(model) if forms.iter().any(|form| form.name == model.form().name));
        // Too many kernels share the names of their outer functions.
        let is_in_function = key
            .frames()
            .first()
            .is_some_and(|top| functions.iter().any(|name| name.rsplit("::").next() == Some(top.name())));
        is_on_form || is_in_function
    };
    let candidate = |KnownCase { case: known, .. }: &KnownCase| {
        let case = Case::new(scene.binding, known.model.clone(), known.steps.clone());
        Candidate {
            trial: Trial { case, phase: Phase::Invoke, shows: Shows::Mechanism },
            stands_for: &[HypothesisId::KernelFault],
        }
    };
    known_cases.iter().filter(fits).map(candidate).collect()
}

/// The candidates on the user's model, or else on the operator models that fit the report. Their `about` is empty.
pub(crate) fn candidates<'a>(
    scene: &Scene<'a>,
    users: Option<&UsersModel>,
    known_cases: fn() -> Vec<KnownCase>,
) -> impl Iterator<Item = Candidate> + use<'a> {
    let report = scene.report;
    let grounds: Vec<Ground> = match users {
        Some(users) => {
            let shapes: Vec<Vec<i32>> = users.model.inputs.iter().map(|input| input.shape.clone()).collect();
            vec![Ground { scene: scene.clone(), ports: Port::of_shapes(&shapes) }]
        }
        None => {
            let models = operators::fitting_forms(report).into_iter().take(FORMS).flat_map(|form| form.models());
            models.map(|model| Ground { ports: model.ports(), scene: scene.on(Subject::of(model)) }).collect()
        }
    };
    let mut directed =
        if users.is_none() && report.is_crash() { known_faults_that_fit(scene, &known_cases()) } else { Vec::new() };
    let mut changes = Vec::new();
    for ground in &grounds {
        changes.extend(single_changes(report, &ground.ports).into_iter().map(|change| (ground, change)));
    }
    changes.sort_by_key(|(_, change)| urgency(report, change));
    directed.extend(changes.into_iter().filter_map(|(ground, change)| ground.changed(change)));
    let count = grounds.len() as u64;
    let random = (0..SEEDS * count).filter_map(move |number| grounds[(number % count) as usize].drawn(number / count));
    directed.into_iter().chain(random)
}

/// What a case of the search does, once it has been minimised.
pub(crate) fn describe(case: &Case) -> String {
    let mut parts = Vec::new();
    for step in &case.steps {
        match step {
            Step::Resize { input, shape, .. } => parts.push(format!("input {input} resized to {shape:?}")),
            Step::Invoke { with: Some(lists), .. } => {
                let given = lists.iter().enumerate().filter(|(_, list)| !list.is_empty());
                parts.extend(given.map(|(input, list)| format!("the values {list:?} in input {input}")));
            }
            Step::CreateInterpreter { threads: threads @ 2.., .. } => parts.push(format!("{threads} threads")),
            _ => {}
        }
    }
    let model = match &case.model {
        Model::Operator(model) => format!("A model of one {} operator, on {},", model.form().name, model.element),
        Model::Composed(model) => format!("A model of {}", model.operators().join(", ")),
        Model::Synthetic(_) => "A synthesised model".into(),
        Model::File(_) => "The model".into(),
    };
    if parts.is_empty() {
        format!("{model} is run as it is.")
    } else {
        format!("{model} is run with {}.", parts.join(" and "))
    }
}
