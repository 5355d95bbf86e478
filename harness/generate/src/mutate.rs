//! Turns one case into a similar one, for libFuzzer's custom mutator.

use arbitrary::{Result, Unstructured};
use case::handles::{self, Role};
use case::{Binding, Case, Step, StepKind, limits};
use models::Model;
use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};
use strum::VariantArray;

use crate::generate::{self, Context, Subject};
use crate::operands;

/// The models that mutants are on.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The graphs with known arithmetic, the operator table, and composed models.
    Synthesised,
    Users(&'a Subject),
}

impl Source<'_> {
    fn has(self, model: &Model) -> bool {
        match self {
            Source::Users(subject) => subject.model == *model,
            Source::Synthesised => !matches!(model, Model::File(_)),
        }
    }
}

/// One mutant in so many is a plain run with one thing changed. Most faults of a kernel need no more, and in a longer case
/// some other change is refused first.
const PLAIN_EVERY: u32 = 4;

fn entropy(rng: &mut SmallRng) -> [u8; 1024] {
    let mut entropy = [0; 1024];
    rng.fill_bytes(&mut entropy);
    entropy
}

/// A variation of `parent`, or now and then a new case. The same seed gives the same result.
pub fn mutate(parent: Option<Case>, seed: u32, source: Source) -> Case {
    let mut rng = SmallRng::seed_from_u64(seed.into());
    let entropy = entropy(&mut rng);
    let u = &mut Unstructured::new(&entropy);
    let fits = |parent: &Case| source.has(&parent.model) && parent.binding.abilities().is_fuzzed;
    let starts_afresh = rng.next_u32().is_multiple_of(16);
    let is_plain = matches!(source, Source::Synthesised) && rng.next_u32().is_multiple_of(PLAIN_EVERY);
    let parent = parent.filter(|parent| fits(parent) && !starts_afresh);
    // A graph with known arithmetic is there for the calls around it.
    let suits_plain_run = |model: &Model| !matches!(model, Model::Synthetic(_));
    let own = parent.as_ref().map(|parent| &parent.model);
    let plain = (is_plain && own.is_none_or(suits_plain_run))
        .then(|| own.filter(|_| rng.next_u32().is_multiple_of(2)).cloned().or_else(|| generate::model(u).ok()));
    let mut draft = match (plain.flatten().filter(suits_plain_run), parent) {
        (Some(model), _) => Draft::nearly_plain(model, u),
        (None, Some(parent)) => {
            let subject = if let Source::Users(it) = source { it.clone() } else { Subject::synthesised(parent.model) };

            let mut draft = Draft { binding: parent.binding, subject, steps: parent.steps };
            if !rng.next_u32().is_multiple_of(4) {
                draft.use_one_thread();
                draft.shorten_races(limits::FUZZ_ROUNDS);
                draft.steps.retain(|step| step.kind() != StepKind::Race || draft.subject.has_known_outputs());
            }
            for _ in 0..=rng.next_u32() % 3 {
                // An edit fails when it needs a handle that does not exist yet, and then changes nothing.
                let _ = draft.edit(u);
                handles::prune(&mut draft.steps);
            }
            draft
        }
        (None, None) => Draft::fresh(source, u).expect("drawing a model needs no handle"),
    };
    draft.tidy();
    Case::new(draft.binding, draft.subject.model, draft.steps)
}

/// Like `mutate`, but it often makes a variant of an operator model: of the parent's, with its steps, or of any form.
pub fn mutate_variants(parent: Option<Case>, seed: u32, source: Source) -> Case {
    let entropy = entropy(&mut SmallRng::seed_from_u64(seed.into()));
    let u = &mut Unstructured::new(&entropy);
    let original = match seed % 16 {
        // The corpus has few inputs on most forms, and many on those that have been varied already.
        1 if matches!(source, Source::Synthesised) => generate::operator_model(u).ok().map(|it| Case::plain_use(&it)),
        turn if turn.is_multiple_of(2) => parent.clone().filter(|parent| source.has(&parent.model)),
        _ => None,
    };
    let varied = original.and_then(|original| {
        let Model::Operator(mut model) = original.model else { return None };
        (0..*u.choose(&[1, 1, 1, 2]).ok()?).try_for_each(|_| model.vary(u)).ok()?;
        Some(Case::new(original.binding, Model::Operator(model), original.steps))
    });
    varied.filter(|case| case.model.validate().is_ok()).unwrap_or_else(|| mutate(parent, seed, source))
}

/// A model mapped at some offset and length, and then one plain run.
pub fn mutate_mapping(seed: u32, source: Source) -> Case {
    let entropy = entropy(&mut SmallRng::seed_from_u64(seed.into()));
    loading(source, &mut Unstructured::new(&entropy)).expect("drawing a model needs no handle")
}

fn loading(source: Source, u: &mut Unstructured) -> Result<Case> {
    let mut draft = Draft::empty(source, u)?;
    let (offset, length) =
        (generate::offset(u)?, if u.arbitrary()? { generate::length(u)? } else { Default::default() });
    let create = Step::CreateInterpreter { interpreter: 0, model: 0, threads: 1, xnnpack: None, cancellable: false };
    draft.steps = vec![Step::MapModel { model: 0, offset, length }, create, Step::Allocate { on: 0 }, Step::invoke(0)];
    draft.tidy();
    Ok(Case::new(draft.binding, draft.subject.model, draft.steps))
}

/// One edit of a case.
#[derive(Clone, Copy, VariantArray)]
enum Change {
    InsertSteps,
    RedrawStep,
    RemoveStep,
    MoveStep,
    RepeatStep,
    Binding,
    Model,
    /// Its threads, and whether it has XNNPACK.
    Interpreter,
    /// Before an allocation.
    AddResizes,
    RemoveResize,
    /// The values of an invoke, or the shape of a resize.
    Operands,
    /// After an invoke, at other shapes.
    RunAgain,
    /// After an invoke, a second interpreter runs on another thread beside the first.
    RunBeside,
}

impl Change {
    fn weight(self, subject: &Subject) -> u32 {
        let (for_its_calls, for_its_operators) = match self {
            Change::InsertSteps => (6, 3),
            Change::RedrawStep => (3, 1),
            Change::RemoveStep => (2, 3),
            Change::MoveStep | Change::RepeatStep | Change::Binding => (1, 1),
            Change::Model => (2, 5),
            Change::Interpreter => (1, 3),
            Change::AddResizes => (2, 8),
            Change::RemoveResize => (0, 4),
            Change::Operands => (0, 8),
            Change::RunAgain => (1, 4),
            Change::RunBeside => (1, 1),
        };
        if subject.has_known_outputs() { for_its_calls } else { for_its_operators }
    }

    fn draw(subject: &Subject, u: &mut Unstructured) -> Result<Change> {
        generate::weighted(u, Change::VARIANTS, |change| change.weight(subject))
    }
}

struct Draft {
    binding: Binding,
    subject: Subject,

    steps: Vec<Step>,
}

impl Draft {
    fn empty(source: Source, u: &mut Unstructured) -> Result<Self> {
        let subject = match source {
            Source::Users(subject) => subject.clone(),
            Source::Synthesised => Subject::synthesised(generate::model(u)?),
        };
        Ok(Draft { binding: subject.binding(u)?, subject, steps: Vec::new() })
    }

    fn fresh(source: Source, u: &mut Unstructured) -> Result<Self> {
        let mut draft = Draft::empty(source, u)?;
        for position in 0..u.int_in_range(6..=if draft.subject.has_known_outputs() { 20 } else { 10 })? {
            let _ = draft.insert(position, u);
        }
        Ok(draft)
    }

    fn nearly_plain(model: Model, u: &mut Unstructured) -> Self {
        let steps = Case::plain_use(&model).steps;
        let mut draft = Draft { binding: Binding::C, subject: Subject::synthesised(model), steps };
        let change = u.choose(&[Change::AddResizes, Change::AddResizes, Change::Operands, Change::RunAgain]);
        // A model may have no inputs.
        let _ = draft.make(Change::Interpreter, 0, u).and_then(|()| draft.make(*change?, 0, u));
        draft
    }

    fn tidy(&mut self) {
        let mut invokes = 0;
        self.steps.retain(|step| {
            invokes += usize::from(step.kind() == StepKind::Invoke);
            step.kind() != StepKind::Invoke || invokes <= self.subject.invokes
        });
        self.steps.truncate(if self.subject.has_known_outputs() { limits::FUZZ_STEPS } else { limits::FUZZ_STEPS / 2 });
        handles::prune(&mut self.steps);
        handles::renumber(&mut self.steps);
        self.shorten_races(limits::FUZZ_LONG_ROUNDS);
        for step in self.steps.iter_mut().filter(|_| !self.subject.has_known_outputs()) {
            if let Step::Invoke { with, .. } = step {
                with.get_or_insert_default();
            }
        }
        // tflitec shows no shape for an input that has no data, and a file's shapes cannot be known otherwise.
        // Nor does it tell the size of such an input in any signature but the first.
        if matches!(self.subject.model, Model::File(_)) || self.subject.model.signatures() > 1 {
            self.binding = Binding::C;
        }
    }

    fn insert(&mut self, position: usize, u: &mut Unstructured) -> Result<()> {
        let position = position.min(self.steps.len());
        let step = Context::at(&self.subject, &mut self.steps, position).step(u)?;
        self.steps.insert(position, step);
        Ok(())
    }

    /// The place of a step of one of these kinds.
    fn find(&self, kinds: &[StepKind], u: &mut Unstructured) -> Result<usize> {
        let places: Vec<usize> = (0..self.steps.len()).filter(|&it| kinds.contains(&self.steps[it].kind())).collect();
        u.choose(&places).copied()
    }

    fn edit(&mut self, u: &mut Unstructured) -> Result<()> {
        let count = self.steps.len();
        // Biased to the end: most later steps depend on the first few.
        let place = u.int_in_range(0..=count.saturating_sub(1))?.max(u.int_in_range(0..=count.saturating_sub(1))?);
        self.make(Change::draw(&self.subject, u)?, place, u)
    }

    /// `place` is that of a step, for the changes that suit any.
    fn make(&mut self, change: Change, place: usize, u: &mut Unstructured) -> Result<()> {
        let count = self.steps.len();
        match change {
            _ if count == 0 => self.insert(0, u)?,
            Change::InsertSteps => (0..u.int_in_range(1..=4)?).try_for_each(|n| self.insert(place + 1 + n, u))?,
            Change::RedrawStep => self.redraw(u.choose_index(count)?, u)?,
            Change::RemoveStep => _ = self.steps.remove(place),
            Change::MoveStep => {
                let step = self.steps.remove(place);
                self.steps.insert(u.int_in_range(place / 2..=count - 1)?, step);
            }
            Change::RepeatStep => self.steps.insert(u.int_in_range(place..=count)?, self.steps[place].clone()),
            Change::Binding => self.binding = self.subject.binding(u)?,
            Change::Model => {
                if let Some(model) = generate::other_model(&self.subject.model, u)? {
                    self.subject = Subject::synthesised(model);
                    self.binding = self.subject.binding(u)?;
                }
            }
            Change::Interpreter => self.redraw(self.find(&[StepKind::CreateInterpreter], u)?, u)?,
            Change::AddResizes => {
                let place = self.find(&[StepKind::Allocate], u)?;
                let on = self.steps[place].session().unwrap_or_default();
                self.steps.splice(place..place, self.subject.resizes(on, u)?);
            }
            Change::RemoveResize => _ = self.steps.remove(self.find(&[StepKind::Resize], u)?),
            Change::Operands => self.redraw(self.find(&[StepKind::Invoke, StepKind::Resize], u)?, u)?,
            Change::RunAgain => {
                let place = self.find(&[StepKind::Invoke], u)?;
                let on = self.steps[place].session().unwrap_or_default();
                let mut again = self.subject.resizes(on, u)?;
                again.extend([Step::Allocate { on }, self.steps[place].clone()]);
                self.steps.splice(place + 1..place + 1, again);
            }
            Change::RunBeside => self.run_beside(self.find(&[StepKind::Invoke], u)?, u)?,
        }
        Ok(())
    }

    fn run_beside(&mut self, invoke: usize, u: &mut Unstructured) -> Result<()> {
        let first = self.steps[invoke].session().unwrap_or_default();
        let context = Context::at(&self.subject, &mut self.steps, invoke);
        let mut create = context.step_of(StepKind::CreateInterpreter, u)?;
        let (_, second) = handles::made_by(&mut create).expect("that step makes an interpreter");
        let (left, right) = (vec![Step::invoke(first)], vec![Step::invoke(second)]);
        let write_and_invoke = Step::Invoke { on: second, with: Some(operands::values(&self.subject.ports, u)?) };
        let race = Step::Race { left, right, rounds: u.int_in_range(1..=limits::FUZZ_LONG_ROUNDS)? };
        self.steps.splice(invoke + 1..invoke + 1, [create, Step::Allocate { on: second }, write_and_invoke, race]);
        Ok(())
    }

    /// Only a race on small tensors may be long.
    fn shorten_races(&mut self, most: u32) {
        let resized = self.steps.iter().flat_map(|step| step.raced().chain([step])).filter_map(|step| match step {
            Step::Resize { shape, .. } => Some(shape),
            _ => None,
        });
        let elements = |shape: &Vec<i32>| shape.iter().map(|size| size.unsigned_abs()).fold(1, u32::saturating_mul);
        let largest = resized.chain(self.subject.ports.iter().map(|port| &port.shape)).map(elements).max();
        let most = if largest > Some(limits::FUZZ_LONG_RACE_ELEMENTS) { limits::FUZZ_ROUNDS } else { most };
        for step in &mut self.steps {
            if let Step::Race { rounds, .. } = step {
                *rounds = most.min(*rounds);
            }
        }
    }

    /// Thread pools spin while they wait, and each schedule looks like new coverage. So cases with several threads
    /// would fill the corpus and take most of the time, if all their descendants kept them. So would races.
    fn use_one_thread(&mut self) {
        for step in &mut self.steps {
            if let Step::CreateInterpreter { threads, .. } = step {
                *threads = 1;
            }
        }
    }

    /// Draws a step's fields again, and keeps the handle that it makes.
    fn redraw(&mut self, place: usize, u: &mut Unstructured) -> Result<()> {
        let kind = self.steps[place].kind();
        let mut step = Context::at(&self.subject, &mut self.steps, place).step_of(kind, u)?;
        if let Some((_, made)) = handles::made_by(&mut self.steps[place]) {
            handles::visit(&mut step, &mut |_, role, handle| {
                if role == Role::Makes {
                    *handle = made;
                }
            });
        }
        self.steps[place] = step;
        Ok(())
    }
}
