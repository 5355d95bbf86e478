//! Controls: calls that keep the contract. They show that the model runs at all, and that a crash needs a mistake.

use case::{Backing, Contents, InterpreterOptions, Step, Steps, Tensor};
use triage::Phase;

use crate::subject::Subject;
use crate::trial::{Scene, Trial};

/// Allocates, fills every input, runs, and reads every output, all at the right sizes.
fn plain_run(subject: &Subject, mut steps: Steps, contents: &Contents) -> Steps {
    steps = steps.allocate();
    for input in (0..subject.counts.0).map(Tensor::Input) {
        steps = steps.buffer_for(input, Backing::Heap).filled_with(contents.clone()).copy(input);
    }
    steps = steps.invoke();
    for output in (0..subject.counts.1).map(Tensor::Output) {
        steps = steps.buffer_for(output, Backing::Heap).copy(output);
    }
    steps
}

/// The control that everything else rests on. If it fails, no other run on this model means anything.
pub(crate) fn plain(scene: &Scene) -> Trial {
    let about = if scene.report.is_crash() { "A plain run." } else { "Every buffer fits its tensor." };
    scene.trial(Phase::Invoke, about, plain_run(&scene.subject, scene.created(), &Contents::Fill(0)))
}

/// The further controls for a crash, which vary what an app may vary.
pub(crate) fn varied(scene: &Scene) -> Vec<Trial> {
    let (subject, pattern) = (&scene.subject, Contents::Pattern(0));
    let control = |about, steps| scene.trial(Phase::Invoke, about, steps);
    let threaded = Steps::created(InterpreterOptions { threads: 4, xnnpack: Some(true) });
    let resized = scene.ready().resize(subject.input, &subject.grown_shape());
    let two = scene.ready().create_another(1, scene.options).then(Step::Allocate { on: 1 });
    let mut trials = vec![
        control(
            "A run on four threads, with XNNPACK where the runtime has it.",
            plain_run(subject, threaded, &pattern),
        ),
        control("A run after a resize.", plain_run(subject, resized, &pattern)),
        control(
            "Two interpreters on one model, each with its own thread.",
            two.race(Steps::new().invoke(), Steps::new().then(Step::invoke(1)), 3),
        ),
    ];
    if subject.is_users() {
        for byte in [0x7f, 0xff] {
            let steps = plain_run(subject, scene.created(), &Contents::Fill(byte));
            trials.push(control("A run on extreme values, which are out of range as indices.", steps));
        }
    } else {
        let scene = scene.on(Subject::convolution([1, 32, 32, 4]));
        let steps =
            plain_run(&scene.subject, Steps::created(InterpreterOptions { threads: 3, ..scene.options }), &pattern);
        trials.push(scene.trial(Phase::Invoke, "A convolution on three threads.", steps));
    }
    trials
}
