//! The buffer is shorter than the bytes that are copied.

use case::{Backing, Claim, Rule, Size};
use triage::Phase;

use super::test::{Kotlin, Test};
use crate::contradiction::Contradiction;
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test = Test {
    trials,
    rule: Some(Rule::BufferTooSmall),
    ruled_out_by: &[Contradiction::FaultOnFirstByte, Contradiction::FaultInTensor, Contradiction::FreedByInterpreter],
    kotlin: Some(Kotlin {
        before: "val output = ByteBuffer.allocateDirect(OUTPUT_BYTES) // a constant of the app's own",
        after: "val output = ByteBuffer.allocateDirect(interpreter.getOutputTensor(0).numBytes())",
    }),
};

fn trials(scene: &Scene) -> Vec<Trial> {
    let (input, output) = (scene.subject.input(), scene.subject.output());
    if !scene.report.is_crash() {
        let steps = scene.ready().buffer(Size::Minus(0, output, 1), Backing::Heap).copy(output);
        return vec![scene.trial(Phase::Copy, "The output buffer is a byte too small.", steps)];
    }
    let short = |tensor, backing| {
        // The buffer ends where the report's copy faulted. If that is not known, any shortfall shows the mechanism.
        let offset = scene.report.copy.map(|copy| copy.offset).filter(|&offset| offset > 0);
        let size = offset.map_or(Size::Minus(0, tensor, SOME_SHORTFALL), Size::Bytes);
        // A heap block ends on a multiple of 16 bytes, so its start has to make up the difference.
        let slack =
            offset.filter(|_| backing == Backing::Heap).map_or(0, |offset| offset.next_multiple_of(16) - offset);
        scene.ready().buffer(size, backing).misaligned_by(slack as u8).copy_claiming(tensor, Claim::Tensor)
    };
    let trial = |about, steps| scene.trial(Phase::Copy, about, steps);
    vec![
        trial("The input buffer is shorter than the length that is passed with it.", short(input, Backing::Heap)),
        trial("The output buffer is shorter than the length that is passed with it.", short(output, Backing::Heap)),
        trial(
            "The input buffer ends at a guard page, short of the length that is passed with it.",
            short(input, Backing::Guarded),
        ),
        trial(
            "The output buffer ends at a guard page, short of the length that is passed with it.",
            short(output, Backing::Guarded),
        ),
    ]
}

/// Bytes by which the buffer is too small, when the report does not say.
const SOME_SHORTFALL: u32 = 16;
