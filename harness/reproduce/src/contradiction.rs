//! The facts of a report that a mechanism cannot produce. Nothing else rules a hypothesis out.
//!
//! There are few of them. Freed or overwritten memory can hold anything, so most misuses can crash anywhere, and a run
//! that crashes in some other way than the report proves nothing.

use serde::Serialize;
use triage::{Language, Phase, Report, Side};

use crate::resemblance::freed_in;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Contradiction {
    FaultOnFirstByte,
    FaultInTensor,
    FreedByInterpreter,
    InputIsNotNull,
    CapacityDiffers,
}

/// No tensor is this long, so no copy that starts at address 0 gets this far.
const BEYOND_ANY_TENSOR: u64 = 1 << 32;

impl Contradiction {
    pub(crate) fn holds_for(self, report: &Report) -> bool {
        let is_copy = report.is_crash() && report.phase == Some(Phase::Copy);
        let tensors_side = report.is_input.map(|is_input| if is_input { Side::Destination } else { Side::Source });
        match self {
            Contradiction::FaultOnFirstByte => report.copy.is_some_and(|copy| copy.offset == 0),
            Contradiction::FaultInTensor => is_copy && tensors_side.is_some() && report.faulted_side() == tensors_side,
            Contradiction::FreedByInterpreter => {
                matches!(freed_in(&report.freed_at), Some(Phase::Close | Phase::Allocate))
            }
            Contradiction::InputIsNotNull => {
                let is_far = report.address().is_some_and(|address| address >= BEYOND_ANY_TENSOR);
                report.is_input == Some(true) && is_far && Contradiction::FaultInTensor.holds_for(report)
            }
            Contradiction::CapacityDiffers => {
                report.language == Language::Java && report.tensor_bytes.is_some() && report.buffer_bytes.is_some()
            }
        }
    }

    pub(crate) fn sentence(self) -> &'static str {
        match self {
            Contradiction::FaultOnFirstByte => {
                "The report's copy faulted on its first byte, and a short buffer faults at its end, which is not 0."
            }
            Contradiction::FaultInTensor => {
                "The report's copy faulted in the tensor's memory, and not in the buffer's."
            }
            Contradiction::FreedByInterpreter => {
                "The report's memory was freed by the interpreter, and so was no buffer of the app's."
            }
            Contradiction::InputIsNotNull => {
                "The report's input had an address, and one that is not allocated has none."
            }
            Contradiction::CapacityDiffers => {
                "The message compares the buffer's capacity, which its position does not change."
            }
        }
    }
}
