//! The interpreter is closed while it is still in use.
//!
//! A close on another thread, in the middle of a copy, cannot be timed. A view that is taken before the close, and copied
//! after it, stands for that.

use case::{Rule, Step, Steps};
use triage::Phase;

use super::test::{Kotlin, Test};
use crate::subject::Subject;
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test = Test {
    trials,
    rule: Some(Rule::ClosedDuringUse),
    ruled_out_by: &[],
    kotlin: Some(Kotlin {
        before: "executor.execute { interpreter.run(input, output) }\n\
                interpreter.close() // on the main thread, while that may still be running",
        after: "executor.execute { interpreter.run(input, output) }\n\
                executor.execute { interpreter.close() } // on the same single thread, after every run\n\
                executor.shutdown()",
    }),
};

fn trials(scene: &Scene) -> Vec<Trial> {
    let (input, output) = (scene.subject.input(), scene.subject.output());
    let with_buffer = |tensor| scene.ready().buffer_for(tensor, scene.backing());
    let mut trials = vec![
        scene.trial(
            Phase::Copy,
            "The interpreter is closed after an output's data is fetched, and before it is copied.",
            with_buffer(output).take_view(output).delete().read_view(),
        ),
        scene.trial(
            Phase::Copy,
            "The interpreter is closed after an input's data is fetched, and before it is written.",
            with_buffer(input).take_view(input).delete().write_view(),
        ),
        scene.trial(
            Phase::Copy,
            "An input is copied in after the interpreter is closed.",
            with_buffer(input).delete().copy(input),
        ),
        scene.trial(
            Phase::Copy,
            "An output is copied out after the interpreter is closed.",
            with_buffer(output).delete().copy(output),
        ),
        scene.trial(Phase::Invoke, "The interpreter runs after it is closed.", scene.ready().delete().invoke()),
        scene.trial(
            Phase::Allocate,
            "Tensors are allocated after the interpreter is closed.",
            scene.created().delete().allocate(),
        ),
        scene.trial(Phase::Close, "The interpreter is closed twice.", scene.created().delete().delete()),
    ];
    // While the closed interpreter's blocks stay readable, such a tensor looks just like one that was never allocated.
    if scene.phone.is_some_and(|phone| phone.keeps_freed_blocks) {
        let kept = |tensor| with_buffer(tensor).take_view(tensor).delete().copy(tensor);
        trials.extend([
            scene.trial(
                Phase::Copy,
                "An input's tensor is kept, and filled after the interpreter is closed.",
                kept(input),
            ),
            scene.trial(
                Phase::Copy,
                "An output's tensor is kept, and read after the interpreter is closed.",
                kept(output),
            ),
        ]);
    }
    // The heap of a phone leaves a small block as it was, until the block is used again or its tag is changed.
    if let Some(strict) = scene.on_phone(|phone| phone.keeps_freed_blocks = false).filter(|it| it.phone != scene.phone)
    {
        trials.extend(self::trials(&strict));
    } else if scene.report.is_crash() && (!scene.report.freed_at.is_empty() || scene.report.own_library().is_some()) {
        trials.push(closed_in_mid_run(scene));
    }
    trials
}

/// Only a sanitizer's report can tell this from the other ways in which a kernel loses its memory. Equal offsets point to a race.
fn closed_in_mid_run(scene: &Scene) -> Trial {
    let scene = if scene.subject.is_users() { scene.clone() } else { scene.on(Subject::convolution([1, 64, 64, 4])) };
    // The closing thread first runs an interpreter of its own, by when the other is in the midst of its runs.
    let (running, closing) = (Steps::new().invoke().invoke().invoke(), Steps::new().then(Step::invoke(1)).delete());
    let steps = scene.ready().create_another(1, scene.options).then(Step::Allocate { on: 1 }).race(running, closing, 1);
    scene.trial(Phase::Invoke, "One thread closes the interpreter while another runs it.", steps)
}
