//! A case that puts one hypothesis to the test, and the model that it runs on.

use scenario::{Binding, Case, Element, FileRef, Graph, Model, Synthetic};
use triage::HypothesisId as Id;
use triage::Report;

/// The hypothesis of the calls that keep the contract.
pub(crate) const CONTROL: Id = Id::KernelFault;

pub struct Trial {
    pub(crate) hypothesis: Id,
    pub(crate) case: Case,
}

/// The user's model, with what `inspect` knows of it.
pub struct UsersModel<'a> {
    pub file: FileRef,
    pub model: &'a triage::model::Model,
    /// Its place among the models that `triage` was given.
    pub place: usize,
}

impl UsersModel<'_> {
    /// The input or output that fits the report, or else the first.
    pub(crate) fn index(&self, report: &Report, is_input: bool) -> usize {
        let mut fitting = report.tensors.iter().filter(|it| (it.model, it.is_input) == (self.place, is_input));
        fitting.next().map_or(0, |it| it.index)
    }
}

/// A model whose input and output have so many bytes.
pub(crate) fn sized(bytes: u64) -> Synthetic {
    let element = if bytes.is_multiple_of(4) { Element::Float32 } else { Element::Uint8 };
    Synthetic::new(Graph::Increment, element, vec![(bytes / element.size() as u64).try_into().unwrap_or(i32::MAX)])
}

/// `steps` is our own text, with numbers filled in. It fails on sizes that pass the limits of a case.
pub(crate) fn trial(
    hypothesis: Id,
    about: &str,
    binding: Binding,
    model: &Model,
    steps: &str,
) -> anyhow::Result<Trial> {
    let text = format!("(version: 1, binding: {binding}, model: File(path: \"\", sha256: \"\"), steps: [{steps}])");
    let mut case = Case::from_bytes(text.as_bytes())?;
    (case.model, case.about) = (model.clone(), about.into());
    Ok(Trial { hypothesis, case: Case::from_bytes(&case.to_artifact()?)? })
}

pub(crate) fn create(threads: i32) -> String {
    format!("MapModel(model: 0), CreateInterpreter(interpreter: 0, model: 0, threads: {threads})")
}

/// Fills every input, runs, and reads every output, all at the right sizes.
pub(crate) fn plain_run(users: Option<&UsersModel>, contents: &str) -> String {
    let count = |tensors: &[triage::model::Tensor]| tensors.len().min(100);
    let (inputs, outputs) = users.map_or((1, 1), |users| (count(&users.model.inputs), count(&users.model.outputs)));
    let copy_in = |n| {
        format!(
            "MakeBuffer(buffer: {n}, size: Exact(0, Input({n})), contents: {contents}), CopyIn(buffer: {n}, on: 0, input: {n}), "
        )
    };
    let copy_out = |n: usize| {
        format!(
            ", MakeBuffer(buffer: {0}, size: Exact(0, Output({n}))), CopyOut(on: 0, output: {n}, buffer: {0})",
            100 + n
        )
    };
    let (copies_in, copies_out): (String, String) =
        ((0..inputs).map(copy_in).collect(), (0..outputs).map(copy_out).collect());
    format!("Allocate(on: 0), {copies_in}Invoke(on: 0){copies_out}")
}
