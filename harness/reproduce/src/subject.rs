//! The model that a trial runs on: the user's, or one that is made to the report's sizes.

use case::Tensor;
use models::{Element, FileRef, Graph, Model, Synthetic};
use triage::{Phase, Report};

use crate::operators;

/// For a report that gives no length.
const SOME_LENGTH: u64 = 16_384;

/// One of the user's models, with what `inspect` knows of it.
pub struct UsersModel<'a> {
    /// As `--model` takes it.
    pub name: &'a str,
    pub file: FileRef,
    pub model: &'a triage::model::Model,
    /// Its place among the models that the report was diagnosed with.
    pub place: usize,
    /// Where it starts in the APK, if it is stored there uncompressed, and so can be mapped.
    pub offset_in_apk: Option<u64>,
}

impl UsersModel<'_> {
    /// The input or output that fits the report.
    pub(crate) fn fitting<'r>(&self, report: &'r Report) -> impl Iterator<Item = &'r triage::Named> {
        let place = self.place;
        report.tensors.iter().filter(move |tensor| tensor.model == place)
    }

    /// What shows that the report comes from another model, if anything does.
    pub(crate) fn why_not_the_reports(&self, report: &Report) -> Option<String> {
        if let Some(operator) = operators::named_for_certain(report)
            && self.model.is_whole()
            && self.model.operators.iter().all(|listed| listed.name != operator)
        {
            return Some(format!("it has no {operator} operator"));
        }
        if self.fitting(report).next().is_some() {
            return None;
        }
        let copied = report.copy.filter(|_| report.phase == Some(Phase::Copy)).map(|copy| copy.length);
        let wanted = match (report.tensor_bytes.or(copied), &report.tensor_shape) {
            (Some(bytes), _) => format!("{bytes} bytes"),
            (None, Some(shape)) => format!("the shape {shape:?}"),
            (None, None) => return None,
        };
        Some(format!("none of its inputs and outputs has {wanted}, unless the app has resized it"))
    }
}

/// A model, and the input and the output that trials use.
#[derive(Clone)]
pub(crate) struct Subject {
    pub(crate) model: Model,
    pub(crate) input: u8,
    pub(crate) output: u8,
    /// Of that input.
    pub(crate) shape: Vec<i32>,
    /// How many inputs and outputs there are.
    pub(crate) counts: (u8, u8),
    /// How far into a page the app has it.
    pub(crate) offset: u32,
    /// Of a user's model.
    pub(crate) file_bytes: Option<u64>,
}

/// The most inputs, and the most outputs, that a trial fills or reads.
const MOST_TENSORS: usize = 100;
const PAGE_BYTES: u64 = 4096;

impl Subject {
    /// The user's model with the tensors that fit the report, or else a model with the length of the report's copy.
    pub(crate) fn for_report(report: &Report, users: Option<&UsersModel>) -> Subject {
        let Some(users) = users else {
            return Subject::synthetic(sized(report.copy.map_or(SOME_LENGTH, |copy| copy.length)));
        };
        let index = |is_input| {
            users.fitting(report).find(|tensor| tensor.is_input == is_input).map_or(0, |tensor| tensor.index)
        };
        let (inputs, outputs) = (&users.model.inputs, &users.model.outputs);
        Subject {
            model: Model::File(users.file.clone()),
            input: index(true).try_into().unwrap_or(0),
            output: index(false).try_into().unwrap_or(0),
            shape: inputs.get(index(true)).map(|tensor| tensor.shape.clone()).unwrap_or_default(),
            counts: (inputs.len().min(MOST_TENSORS) as u8, outputs.len().min(MOST_TENSORS) as u8),
            offset: (users.offset_in_apk.unwrap_or(0) % PAGE_BYTES) as u32,
            file_bytes: Some(users.model.bytes),
        }
    }

    /// A model of our own, by its first input and output.
    pub(crate) fn of(model: Model) -> Subject {
        let shape = model.ports().first().map(|port| port.shape.clone()).unwrap_or_default();
        Subject { model, input: 0, output: 0, shape, counts: (1, 1), offset: 0, file_bytes: None }
    }

    pub(crate) fn synthetic(model: Synthetic) -> Subject {
        Subject::of(Model::Synthetic(model))
    }

    pub(crate) fn convolution(shape: [i32; 4]) -> Subject {
        Subject::synthetic(Synthetic::new(Graph::Conv, Element::Float32, shape.into()))
    }

    pub(crate) fn is_users(&self) -> bool {
        matches!(self.model, Model::File(_))
    }

    pub(crate) fn input(&self) -> Tensor {
        Tensor::Input(self.input)
    }

    pub(crate) fn output(&self) -> Tensor {
        Tensor::Output(self.output)
    }

    /// A shape of the input for which the arena has to grow, and so to move.
    pub(crate) fn grown_shape(&self) -> Vec<i32> {
        let elements = self.shape.iter().fold(1, |count: i32, &size| count.saturating_mul(size));
        let factor = if elements < 4096 { 256 } else { 2 };
        let mut shape = self.shape.clone();
        if let Some(first) = shape.first_mut() {
            *first = first.saturating_mul(factor);
        }
        shape
    }
}

/// A model whose input and output have so many bytes.
pub(crate) fn sized(bytes: u64) -> Synthetic {
    let element = if bytes.is_multiple_of(4) { Element::Float32 } else { Element::Uint8 };
    Synthetic::new(Graph::Increment, element, vec![(bytes / element.size() as u64).try_into().unwrap_or(i32::MAX)])
}
