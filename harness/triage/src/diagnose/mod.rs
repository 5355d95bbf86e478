//! Ranks the explanations of a report. Weights only order them, and are never shown as a confidence.

mod advice;
mod bytes;
mod decide;
mod kernel;
mod layouts;
mod narrow;
mod native;
mod phase;
mod phone;
mod shapes;
mod suspects;

pub use phase::phase_of;

use crate::HypothesisId::{self, *};
use crate::frame::app_frame_of_exception;
use crate::messages::sayings::{self, Clarity, Saying};
use crate::model::Model;
use crate::report::Detail;
use crate::{Hypothesis, Kind, Language, Report, RuledOut};

struct Entry {
    id: HypothesisId,
    weight: i32,
    evidence_for: Vec<String>,
    evidence_against: Vec<String>,
}

#[derive(Default)]
struct Evidence {
    entries: Vec<Entry>,
    ruled_out: Vec<RuledOut>,
}

impl Evidence {
    fn support(&mut self, id: HypothesisId, weight: i32, why: impl Into<String>) {
        let index = self.entries.iter().position(|entry| entry.id == id).unwrap_or_else(|| {
            self.entries.push(Entry { id, weight: 0, evidence_for: Vec::new(), evidence_against: Vec::new() });
            self.entries.len() - 1
        });
        self.entries[index].weight += weight;
        self.entries[index].evidence_for.push(why.into());
    }

    /// Replaces a guess at the layout with what the model says.
    fn settle(&mut self, id: HypothesisId, weight: i32, why: String) {
        self.entries.retain(|entry| entry.id != id);
        self.support(id, weight, why);
    }

    /// Counts against a hypothesis that something else supports.
    fn doubt(&mut self, id: HypothesisId, weight: i32, why: &str) {
        for entry in self.entries.iter_mut().filter(|entry| entry.id == id) {
            entry.weight -= weight;
            entry.evidence_against.push(why.into());
        }
    }

    fn rule_out(&mut self, id: HypothesisId, because: &'static str) {
        self.ruled_out.push(RuledOut { id, because });
    }

    fn has(&self, id: HypothesisId) -> bool {
        self.entries.iter().any(|entry| entry.id == id)
    }
}

/// Ranks the explanations anew, from the report's frames as they are now, and from the models if there are any.
pub fn diagnose(report: &mut Report, models: &[Model]) {
    report.collect_next.clear();
    let mut evidence = Evidence::default();
    match report.kind {
        Kind::NativeCrash | Kind::Sanitizer => native::weigh(report, models, &mut evidence),
        Kind::Unrecognised => return,
        _ => weigh_message(report, &mut evidence),
    }
    if !models.is_empty() {
        narrow::weigh(report, models, &mut evidence);
    }
    let Evidence { mut entries, ruled_out } = evidence;
    entries.retain(|entry| ruled_out.iter().all(|out| out.id != entry.id));
    entries.sort_by_key(|entry| -entry.weight);
    report.ruled_out = ruled_out;
    report.hypotheses = entries
        .into_iter()
        .map(|Entry { id, evidence_for, evidence_against, .. }| {
            let (summary, check, fix) = advice::advice(id, report);
            Hypothesis { id, summary, evidence_for, evidence_against, check, fix }
        })
        .collect();
    let is_settled = report.clarity() == Clarity::Clear && report.stated_cause().is_some();
    report.deciding_check = decide::check(report, !models.is_empty()).filter(|_| !is_settled);
    if report.hypotheses.is_empty() && report.kind == Kind::SizeMismatch {
        report.collect_next.push("The whole message and the lines before it, the tensor's shape and type, and the code that fills the buffer.");
    } else if report.clarity() < Clarity::Clear && report.condition.is_none() && report.kind != Kind::BatchMismatch {
        report.collect_next.push(match report.language {
            _ if report.is_on_android() => "The runtime's own lines before the error: `adb logcat -s tflite litert`.",
            Language::Dart | Language::Javascript => {
                "The runtime's own lines before the error, which are in the native log: logcat, or Xcode's console."
            }
            Language::Swift => "The runtime's own lines before the error, which are in Xcode's console.",
            _ => "The runtime's own lines before the error, which it writes to standard error.",
        });
    }
}

fn weigh_message(report: &mut Report, evidence: &mut Evidence) {
    report.app_frame = app_frame_of_exception(&report.frames).cloned();
    let in_stack = phase::of_stack(&report.frames).filter(|_| report.names_tflite());
    report.phase = report.stated_phase.or(in_stack).or(report.usual_phase);
    let in_frames = |name: &str| report.frames.iter().any(|frame| frame.text().contains(name));
    // The older wording, `between`, leaves the direction to the frames.
    if report.is_input.is_none() && (report.tensor_bytes.is_some() || report.tensor_shape.is_some()) {
        let copies_in =
            [".setTo", "getInputShape", "TensorBuffer.nativeWrite", "TensorBuffer.write"].into_iter().any(in_frames);
        let copies_out = [".copyTo", "TensorBuffer.nativeRead", "TensorBuffer.read"].into_iter().any(in_frames);
        report.is_input = (copies_in != copies_out).then_some(copies_in);
    }
    if let Some((tensor, buffer)) = report.tensor_bytes.zip(report.buffer_bytes) {
        bytes::weigh(tensor, buffer, report.is_input, evidence);
    }
    if let Some((tensor, buffer)) = report.tensor_shape.as_ref().zip(report.buffer_shape.as_ref()) {
        shapes::weigh(tensor, buffer, report.is_input, evidence);
    }
    if let Some([one, other]) = &report.shapes {
        shapes::weigh_batch(one, other, evidence);
    }
    if let Some((tensor, buffer)) = report.tensor_type.as_ref().zip(report.buffer_type.as_ref()) {
        evidence.support(ElementType, 9, format!("The tensor holds {tensor}, and the data is {buffer}."));
    }
    match report.detail {
        Detail::CutOff if report.kind == Kind::BatchMismatch => {
            evidence.support(RaggedBatch, 9, "The message says so.")
        }
        Detail::None | Detail::CutOff | Detail::Unknown | Detail::Skipped => {}
        Detail::Ranks { tensor, buffer } => {
            evidence.support(
                Rank,
                9,
                format!("The numbers are ranks: the tensor has {tensor} dimensions, and the data has {buffer}."),
            );
        }
        Detail::Dimension { axis, tensor, buffer } => shapes::weigh_axis(axis, tensor, buffer, evidence),
        Detail::Said(saying) => weigh_saying(saying, evidence),
        Detail::Check | Detail::Node => report.kind = kernel::weigh(report, evidence),
        Detail::BufferOverflow => {
            if in_frames("putFloat") || in_frames("getFloat") {
                evidence.support(
                    ElementType,
                    6,
                    "Floats take 4 bytes each, and the buffer ran out while they were put or read.",
                );
            }
            let weight = if in_frames("org.tensorflow.lite.Tensor") { 8 } else { 4 };
            evidence.support(
                BufferPosition,
                weight,
                "Java compares a buffer's capacity with the tensor, but copies from its position.",
            );
            evidence.support(BufferTooSmall, 3, "The buffer had no room left.");
        }
        Detail::Precondition if in_frames("Tensor.setTo") => {
            for (id, weight) in [(ElementType, 3), (Resolution, 2), (Channels, 1)] {
                evidence.support(id, weight, "Tensor.setTo raises this when an input's bytes are not the tensor's.");
            }
        }
        Detail::Precondition if in_frames("allocateTensors") => {
            evidence.support(Rank, 3, "Allocating failed, and a run first resizes an input to fit the data.");
            evidence.support(MissingOp, 2, "Allocating also fails when an operator cannot be prepared.");
        }
        Detail::Precondition => {
            evidence.support(ElementType, 3, "tflite_flutter raises this when an input's bytes are not the tensor's.");
            evidence.support(
                Rank,
                2,
                "It also raises this when allocating fails after it has resized an input to fit the data.",
            );
            evidence.support(MissingOp, 1, "It also raises this when the model cannot be prepared.");
        }
    }
}

/// A known message gives its causes in order. A vague one leaves room for what the node's name says.
fn weigh_saying(saying: &Saying, evidence: &mut Evidence) {
    let best = if saying.clarity == Clarity::Clear { 20 } else { 4 };
    for (&id, place) in saying.causes.iter().zip(0..) {
        let why = if place > 0 && saying.because == sayings::SAYS_SO {
            "It can give the same message."
        } else {
            saying.because
        };
        evidence.support(id, best - place, why);
    }
}
