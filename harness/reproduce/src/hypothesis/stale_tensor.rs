//! A pointer to a tensor's data is kept after the tensor has moved.

use case::Rule;
use triage::Phase;

use super::test::{Kotlin, Test};
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test = Test {
    trials,
    rule: Some(Rule::StaleTensor),
    ruled_out_by: &[],
    kotlin: Some(Kotlin {
        before: "val result = interpreter.getOutputTensor(0).asReadOnlyBuffer() // kept for later\n\
                interpreter.resizeInput(0, shape)\n\
                interpreter.allocateTensors()\n\
                copy.put(result)",
        after: "interpreter.resizeInput(0, shape)\n\
                interpreter.allocateTensors()\n\
                copy.put(interpreter.getOutputTensor(0).asReadOnlyBuffer()) // fetched anew",
    }),
};

fn trials(scene: &Scene) -> Vec<Trial> {
    let (subject, input, output) = (&scene.subject, scene.subject.input(), scene.subject.output());
    if !scene.report.is_crash() {
        // Python refuses these calls for as long as a view is held.
        let holding = || scene.ready().take_view(input);
        return vec![
            scene.trial(Phase::Invoke, "The model runs while a view of an input is held.", holding().invoke()),
            scene.trial(
                Phase::Allocate,
                "Tensors are allocated while a view of an input is held.",
                holding().allocate(),
            ),
        ];
    }
    let moved = |tensor| {
        let with_view = scene.ready().buffer_for(tensor, scene.backing()).take_view(tensor);
        with_view.resize(subject.input, &subject.grown_shape()).allocate()
    };
    vec![
        scene.trial(Phase::Copy, "An output's data is read after a resize has moved it.", moved(output).read_view()),
        scene.trial(Phase::Copy, "An input's data is written after a resize has moved it.", moved(input).write_view()),
    ]
}
