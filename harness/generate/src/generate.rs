//! Draws models and single steps. No sequence is scripted: a step's odds depend only on which handles exist
//! and on what was last done with them.

use arbitrary::{Result, Unstructured};
use case::handles::{Kind, made_by};
use case::{Binding, Claim, Contents, Handle, Length, Size, Step, StepKind, Tensor, any_of, limits};
use models::shapes::{dimension, shape};
use models::{Composed, Element, Graph, Model, OperatorModel, Port, Synthetic, forms};
use strum::VariantArray;

use crate::operands;

/// A model, with what the mutator needs to know of it.
#[derive(Clone)]
pub struct Subject {
    pub model: Model,
    pub ports: Vec<Port>,
    pub outputs: u8,
    /// The most invokes that one case may have. A slow model gets few.
    pub invokes: usize,
}

impl Subject {
    pub(crate) fn synthesised(model: Model) -> Self {
        Subject { ports: model.ports(), outputs: model.outputs(), invokes: usize::MAX, model }
    }

    /// Such a model is the one to try copies, views and races on. The others are there for their operators.
    pub(crate) fn has_known_outputs(&self) -> bool {
        matches!(self.model, Model::Synthetic(_))
    }

    /// An operator's kernels are the same through each binding, and only the C API can ask for XNNPACK.
    pub(crate) fn binding(&self, u: &mut Unstructured) -> Result<Binding> {
        mostly(u, Binding::C, if self.has_known_outputs() { 1 } else { 8 }, |u| u.arbitrary())
    }

    /// Resizes of one session, half of the time within what the model declares.
    pub(crate) fn resizes(&self, on: Handle, u: &mut Unstructured) -> Result<Vec<Step>> {
        let declares = self.ports.iter().any(|port| !port.dynamic_axes.is_empty());
        if declares && u.arbitrary()? {
            operands::declared_resizes(on, &self.ports, u)
        } else {
            operands::resizes(on, &self.ports, u)
        }
    }
}

pub(crate) fn model(u: &mut Unstructured) -> Result<Model> {
    if u.ratio(2, 5)? {
        return Ok(Model::Composed(Composed::draw(u.arbitrary()?)));
    }
    let model = fixed_model(u)?;
    Ok(model.declaring_dynamic().unwrap_or(model))
}

fn fixed_model(u: &mut Unstructured) -> Result<Model> {
    if u.ratio(1, 4)? {
        return synthetic(u).map(Model::Synthetic);
    }
    operator_model(u)
}

pub(crate) fn operator_model(u: &mut Unstructured) -> Result<Model> {
    let form = u.choose(forms())?;
    let constant = form.has_parameters() && u.ratio(1, 3)?;
    Ok(Model::Operator(OperatorModel { constant, ..OperatorModel::new(form.name, *u.choose(&form.elements)?) }))
}

/// Often the same graph, which keeps the steps' indices and ranks meaningful. A user's model stays.
pub(crate) fn other_model(old: &Model, u: &mut Unstructured) -> Result<Option<Model>> {
    let similar = match old {
        Model::File(_) => return Ok(None),
        Model::Composed(old) => return Ok(Some(Model::Composed(old.edited(u.arbitrary()?)))),
        Model::Synthetic(old) => Model::Synthetic(Synthetic { element: u.arbitrary()?, ..old.clone() }),
        Model::Operator(old) => {
            let (element, constant) = (*u.choose(&old.form().elements)?, old.constant != u.ratio(1, 4)?);
            Model::Operator(OperatorModel { element, constant: constant && old.form().has_parameters(), ..old.clone() })
        }
    };
    Ok(Some(if u.arbitrary()? && similar.validate().is_ok() { similar } else { model(u)? }))
}

fn synthetic(u: &mut Unstructured) -> Result<Synthetic> {
    let graph = match u.arbitrary()? {
        Graph::Constant => u.arbitrary()?,
        graph => graph,
    };
    let element = match u.arbitrary()? {
        Element::Int32 if graph == Graph::Conv => Element::Float32,
        element => element,
    };
    let rank = graph.rank().map_or_else(|| u.int_in_range(0..=4), Ok)?;
    let mut shape = (0..rank).map(|_| dimension(u)).collect::<Result<Vec<_>>>()?;
    if graph == Graph::Conv && u.ratio(1, 8)? {
        // Enough work for the thread pool.
        shape = vec![1, u.int_in_range(16..=32)?, u.int_in_range(16..=32)?, u.int_in_range(3..=8)?];
    }
    Ok(Synthetic::new(graph, element, shape))
}

/// `usual`, except one time in `n`.
fn mostly<T>(u: &mut Unstructured, usual: T, n: u8, rare: impl FnOnce(&mut Unstructured) -> Result<T>) -> Result<T> {
    if u.ratio(1, n)? { rare(u) } else { Ok(usual) }
}

/// One of the choices, each as likely as its weight is large.
pub(crate) fn weighted<T: Copy>(u: &mut Unstructured, choices: &[T], weight: impl Fn(T) -> u32) -> Result<T> {
    let total: u32 = choices.iter().map(|&choice| weight(choice)).sum();
    let mut ticket = u.int_in_range(0..=total.saturating_sub(1))?;
    for &choice in choices {
        match ticket.checked_sub(weight(choice)) {
            Some(rest) => ticket = rest,
            None => return Ok(choice),
        }
    }
    Err(arbitrary::Error::EmptyChoose)
}

/// What the steps before a position have made, as far as can be told without running them.
pub(crate) struct Context<'a> {
    subject: &'a Subject,
    /// By kind: the handles made so far and not ended, and those ended.
    live: [Vec<Handle>; 4],
    ended: [Vec<Handle>; 4],
    /// By kind: a handle that no step of the whole case makes.
    fresh: [Handle; 4],
    /// The last call that changed a session.
    last: Option<StepKind>,
}

impl<'a> Context<'a> {
    pub(crate) fn at(subject: &'a Subject, steps: &mut [Step], position: usize) -> Self {
        let mut context =
            Context { subject, live: Default::default(), ended: Default::default(), fresh: [0; 4], last: None };
        for (index, step) in steps.iter_mut().enumerate() {
            if let Some((kind, handle)) = made_by(step) {
                let fresh = &mut context.fresh[kind as usize];
                *fresh = handle.saturating_add(1).max(*fresh);
                context.live[kind as usize].extend((index < position).then_some(handle));
            }
            match *step {
                _ if index >= position => {}
                Step::UnmapModel { model, .. } => context.end(Kind::Model, model),
                Step::Delete { on } => context.end(Kind::Session, on),
                Step::ReleaseBuffer { buffer } => context.end(Kind::Buffer, buffer),
                Step::CreateInterpreter { .. } | Step::Resize { .. } | Step::Allocate { .. } | Step::Invoke { .. } => {
                    context.last = Some(step.kind());
                }
                any_of! {
                    MapModel | TruncateModel | OpenRunner | Compare | Cancel | MakeBuffer | MakeArray | CopyIn
                    | CopyOut | TakeView | ReadView | WriteView | WrapBuffer | DestroyTensorBuffer
                    | DestroyEnvironment | Race
                } => {}
            }
        }
        context
    }

    fn end(&mut self, kind: Kind, handle: Handle) {
        self.live[kind as usize].retain(|&live| live != handle);
        self.ended[kind as usize].push(handle);
    }

    fn weight(&self, kind: StepKind) -> u32 {
        let has = |kind: Kind| !self.live[kind as usize].is_empty();
        let (model, session, buffer, view) = (has(Kind::Model), has(Kind::Session), has(Kind::Buffer), has(Kind::View));
        let allocated = matches!(self.last, Some(StepKind::Allocate | StepKind::Invoke));
        let (possible, weight) = match kind {
            StepKind::MapModel => (true, 1),
            StepKind::TruncateModel | StepKind::UnmapModel => (session && model, 1),
            StepKind::CreateInterpreter => (model, if session { 2 } else { 40 }),
            StepKind::OpenRunner | StepKind::Cancel | StepKind::Delete => (session, 2),
            StepKind::Resize => (session, 8),
            StepKind::Allocate => (session, if allocated { 2 } else { 50 }),
            StepKind::Invoke => (session, if self.last == Some(StepKind::Allocate) { 30 } else { 6 }),
            StepKind::MakeBuffer => (session, if buffer { 6 } else { 20 }),
            // No binding that is fuzzed has these.
            StepKind::MakeArray
            | StepKind::WrapBuffer
            | StepKind::DestroyTensorBuffer
            | StepKind::DestroyEnvironment => (false, 0),
            // It needs two sessions that ran alike, which `Case::compared` makes.
            StepKind::Compare => (false, 0),
            StepKind::ReleaseBuffer => (buffer, 1),
            StepKind::CopyIn => (session && buffer, 14),
            StepKind::CopyOut => (session && buffer, 8),
            StepKind::TakeView => (session, 4),
            StepKind::ReadView | StepKind::WriteView => (view && buffer, 4),
            StepKind::Race => (session, 1),
        };
        let runs_operators =
            matches!(kind, StepKind::CreateInterpreter | StepKind::Resize | StepKind::Allocate | StepKind::Invoke);
        let is_favoured =
            runs_operators && !self.subject.has_known_outputs() && (kind != StepKind::CreateInterpreter || !session);
        u32::from(possible) * weight * if is_favoured { 5 } else { 1 }
    }

    pub(crate) fn step(&self, u: &mut Unstructured) -> Result<Step> {
        self.step_among(u, |_| true)
    }

    fn step_among(&self, u: &mut Unstructured, allowed: fn(StepKind) -> bool) -> Result<Step> {
        let kind = weighted(u, StepKind::VARIANTS, |kind| if allowed(kind) { self.weight(kind) } else { 0 })?;
        self.step_of(kind, u)
    }

    /// Usually the newest live handle, sometimes any, and now and then one that has ended.
    fn pick(&self, kind: Kind, u: &mut Unstructured) -> Result<Handle> {
        let (live, ended) = (&self.live[kind as usize], &self.ended[kind as usize]);
        match live.last() {
            _ if !ended.is_empty() && u.ratio(1, 12)? => u.choose(ended).copied(),
            Some(&newest) if u.arbitrary()? => Ok(newest),
            _ => u.choose(live).copied(),
        }
    }

    /// A step of this kind. One that makes a handle makes a fresh one.
    pub(crate) fn step_of(&self, kind: StepKind, u: &mut Unstructured) -> Result<Step> {
        let fresh = |kind: Kind| self.fresh[kind as usize];
        let session = |u: &mut Unstructured| self.pick(Kind::Session, u);
        let buffer = |u: &mut Unstructured| self.pick(Kind::Buffer, u);
        let claim = |u: &mut Unstructured| mostly(u, Claim::Size, 4, |u| u.arbitrary());
        let (inputs, outputs) = self.arity();
        Ok(match kind {
            StepKind::MapModel => Step::MapModel {
                model: fresh(Kind::Model),
                offset: mostly(u, 0, if self.subject.has_known_outputs() { 3 } else { 16 }, offset)?,
                length: mostly(u, Length::Whole, 12, length)?,
            },
            StepKind::TruncateModel => {
                Step::TruncateModel { model: self.pick(Kind::Model, u)?, keep: u.int_in_range(0..=1024)? }
            }
            StepKind::UnmapModel => Step::UnmapModel { model: self.pick(Kind::Model, u)?, bytes_only: false },
            StepKind::CreateInterpreter => {
                let is_composed = matches!(self.subject.model, Model::Composed(_));
                let xnnpack = u.ratio(1, if is_composed { 2 } else { 3 })?.then_some(true);
                Step::CreateInterpreter {
                    interpreter: fresh(Kind::Session),
                    model: self.pick(Kind::Model, u)?,
                    // XNNPACK starts its threads at once, and they spin. A large pool would take most of the time.
                    threads: match xnnpack {
                        Some(_) => mostly(u, 1, 6, |u| u.int_in_range(-1..=4))?,
                        None => mostly(u, 1, if self.subject.has_known_outputs() { 2 } else { 4 }, threads)?,
                    },
                    xnnpack,
                    cancellable: u.ratio(1, 4)?,
                }
            }
            StepKind::OpenRunner => Step::OpenRunner {
                runner: fresh(Kind::Session),
                interpreter: session(u)?,
                signature: index(u, self.subject.model.signatures())?,
            },
            StepKind::Resize => {
                let input = index(u, inputs)?;
                let declared = self.subject.ports.get(usize::from(input)).map_or(&[][..], |port| &port.shape);
                Step::Resize { on: session(u)?, input, shape: shape(declared, u)? }
            }
            StepKind::Allocate => Step::Allocate { on: session(u)? },
            StepKind::Invoke => {
                let writes = !self.subject.has_known_outputs() || u.ratio(1, 4)?;
                Step::Invoke {
                    on: session(u)?,
                    with: writes.then(|| operands::values(&self.subject.ports, u)).transpose()?,
                }
            }
            StepKind::Cancel => Step::Cancel { on: session(u)? },
            StepKind::Delete => Step::Delete { on: session(u)? },
            StepKind::MakeBuffer => Step::MakeBuffer {
                buffer: fresh(Kind::Buffer),
                size: self.size(u)?,
                capacity: mostly(u, None, 6, |u| self.size(u).map(Some))?,
                position: mostly(u, 0, 6, |u| u.int_in_range(1..=64))?,
                misalign: mostly(u, 0, 6, |u| u.int_in_range(1..=63))?,
                backing: u.arbitrary()?,
                contents: if u.ratio(1, 6)? {
                    Contents::Fill(u.arbitrary()?)
                } else {
                    Contents::Pattern(u.arbitrary()?)
                },
                big_endian: false,
            },
            StepKind::MakeArray
            | StepKind::WrapBuffer
            | StepKind::DestroyTensorBuffer
            | StepKind::Compare
            | StepKind::DestroyEnvironment => return Err(arbitrary::Error::EmptyChoose),
            StepKind::ReleaseBuffer => Step::ReleaseBuffer { buffer: buffer(u)? },
            StepKind::CopyIn => {
                Step::CopyIn { buffer: buffer(u)?, on: session(u)?, input: index(u, inputs)?, claim: claim(u)? }
            }
            StepKind::CopyOut => {
                Step::CopyOut { on: session(u)?, output: index(u, outputs)?, buffer: buffer(u)?, claim: claim(u)? }
            }
            StepKind::TakeView => {
                Step::TakeView { view: fresh(Kind::View), on: session(u)?, tensor: self.tensor(u)?, overrun: 0 }
            }
            StepKind::ReadView => {
                Step::ReadView { view: self.pick(Kind::View, u)?, buffer: buffer(u)?, as_references: u.ratio(1, 32)? }
            }
            StepKind::WriteView => Step::WriteView { buffer: buffer(u)?, view: self.pick(Kind::View, u)? },
            StepKind::Race => Step::Race {
                left: vec![self.raced_call(u)?],
                right: vec![if u.ratio(1, 3)? { Step::Cancel { on: session(u)? } } else { self.raced_call(u)? }],
                rounds: u.int_in_range(1..=limits::FUZZ_ROUNDS)?,
            },
        })
    }

    fn raced_call(&self, u: &mut Unstructured) -> Result<Step> {
        Ok(match self.step_among(u, StepKind::can_race)? {
            Step::Invoke { on, .. } => Step::invoke(on),
            call => call,
        })
    }

    fn arity(&self) -> (u8, u8) {
        (self.subject.ports.len().min(u8::MAX.into()) as u8, self.subject.outputs)
    }

    fn tensor(&self, u: &mut Unstructured) -> Result<Tensor> {
        let (inputs, outputs) = self.arity();
        Ok(if inputs > 0 && u.ratio(2, 3)? {
            Tensor::Input(index(u, inputs)?)
        } else {
            Tensor::Output(index(u, outputs)?)
        })
    }

    fn size(&self, u: &mut Unstructured) -> Result<Size> {
        let (on, tensor) = (self.pick(Kind::Session, u)?, self.tensor(u)?);
        let gap = *u.choose(&[1, 2, 4, 16, 64, 4096])?;
        Ok(match u.int_in_range(0..=11)? {
            0 => Size::Plus(on, tensor, gap),
            1 => Size::Minus(on, tensor, gap),
            2 => Size::Bytes(u.int_in_range(0..=300)?),
            _ => Size::Exact(on, tensor),
        })
    }
}

/// An index below `count`, and rarely just past it.
fn index(u: &mut Unstructured, count: u8) -> Result<u8> {
    let inside = u.int_in_range(0..=count.saturating_sub(1))?;
    mostly(u, inside, 48, |_| Ok(count))
}

fn threads(u: &mut Unstructured) -> Result<i32> {
    let in_range = u.int_in_range(limits::THREADS)?;
    mostly(u, in_range, 8, |u| u.choose(&[-2, i32::MIN, 17, 64, 1000, i32::MAX]).copied())
}

pub(crate) fn offset(u: &mut Unstructured) -> Result<u32> {
    Ok(u.int_in_range(0..=2100u32)? * u.choose(&[1, 4, 16])?)
}

pub(crate) fn length(u: &mut Unstructured) -> Result<Length> {
    let bytes = u.int_in_range(0..=600)?;
    u.choose(&[Length::Plus(bytes), Length::Plus(bytes * 16), Length::Minus(bytes % 32), Length::Bytes(bytes)]).copied()
}
