//! The faults that a fuzzer steps around on a synthesised model. Each is so easy to meet that it would end every run.
//!
//! They are written by hand, and are few. A campaign meets any other fault, counts it, and goes on.

use models::{Composed, Model};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::{Binding, Moment, Rule, Step, StepKind, Tensor, Verdict};

/// Its name lifts it, in `TFLITE_REPRO_ALLOW_KNOWN` or `--allow-known`. `corpora/regressions` has a case of each.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Guard {
    /// tflitec copies into a tensor that has no data.
    TflitecCopyUnallocated,
    /// Its `Tensor` keeps its data pointer after the tensor has moved.
    TflitecStaleTensor,
    /// Its `Tensor::data` takes any type, references among them.
    TflitecDataOfAnyType,
    /// It does not check the index of a signature.
    TflitecSignatureIndex,
    /// It does not check the index of a runner's input or output.
    TflitecRunnerNameIndex,
    /// Its range check wraps around on a model with no inputs.
    TflitecNoInputs,
    /// It lets a runner resize an input whose rank its interpreter has raised.
    RunnerResizePastSignature,
    /// XNNPACK has no data for a variable that is read in the partition which uses it. At the boundary only.
    XnnpackVariable,
    /// It pads a `same` convolution by a negative amount if the stride exceeds the window. At the boundary only.
    XnnpackStridePastWindow,
}

const ALL: &str = "all";

impl Guard {
    /// Fails, with the names that there are, if one of these names no guard.
    pub fn check_names(names: &[String]) -> Result<(), String> {
        let known: Vec<&str> = Guard::VARIANTS.iter().map(Into::into).chain([ALL]).collect();
        match names.iter().find(|name| !known.contains(&name.as_str())) {
            Some(name) => Err(format!("no known fault is called {name:?}. These can be allowed: {}", known.join(", "))),
            None => Ok(()),
        }
    }

    pub(crate) fn is_lifted_by(self, names: &[String]) -> bool {
        names.iter().any(|name| name == ALL || name == <&str>::from(self))
    }

    /// The guard that covers a step. None covers a step on a user's model.
    pub(crate) fn of(moment: &Moment) -> Option<Guard> {
        let is_users = matches!(moment.case.model, Model::File(_));
        Guard::VARIANTS.iter().copied().find(|guard| !is_users && guard.covers(moment))
    }

    fn covers(self, moment: &Moment) -> bool {
        let Moment { case, ports, step, facts, verdict, on_runner } = *moment;
        let tflitec_breaks = |rule| case.binding == Binding::Tflitec && verdict == Verdict::Misuse(rule);
        let delegates = |kind, has: fn(&Composed) -> bool| {
            let is_at_boundary = case.explore.as_ref().is_some_and(|explore| explore.sound);
            is_at_boundary
                && step.kind() == kind
                && case.uses_xnnpack()
                && matches!(&case.model, Model::Composed(model) if has(model))
        };
        match self {
            Guard::XnnpackVariable => delegates(StepKind::Invoke, Composed::has_variables),
            Guard::XnnpackStridePastWindow => delegates(StepKind::Compare, Composed::strides_past_a_window),
            Guard::TflitecCopyUnallocated => {
                tflitec_breaks(Rule::NotAllocated) && step.kind().copies_in() && !on_runner
            }
            Guard::TflitecStaleTensor => tflitec_breaks(Rule::StaleTensor) && step.kind() == StepKind::ReadView,
            Guard::TflitecDataOfAnyType => tflitec_breaks(Rule::WrongElementType),
            Guard::TflitecSignatureIndex => {
                tflitec_breaks(Rule::IndexOutOfRange) && step.kind() == StepKind::OpenRunner
            }
            Guard::TflitecRunnerNameIndex => tflitec_breaks(Rule::IndexOutOfRange) && on_runner,
            Guard::TflitecNoInputs => {
                tflitec_breaks(Rule::IndexOutOfRange)
                    && ports.is_empty()
                    && matches!(step.tensor(), Some(Tensor::Input(_)))
            }
            Guard::RunnerResizePastSignature => {
                let (Step::Resize { shape, input, .. }, Some(tensor)) = (step, &facts.tensor) else { return false };
                // A scalar declares no dimensions to read past.
                let declared = ports.get(usize::from(*input)).map_or(0, |port| port.shape.len());
                let is_above = shape.len() == tensor.shape.len() && (1..shape.len()).contains(&declared);
                case.binding == Binding::Tflitec && on_runner && is_above
            }
        }
    }
}
