//! Verdicts that no regression case shows.

use case::{Case, Contract, Facts, Reply, Rule, Verdict};

/// The verdict on the last step, when two interpreters exist and every earlier step succeeded.
fn verdict(steps: &str) -> Verdict {
    last_verdict(&format!(
        "(version: 1, binding: c, model: Synthetic(graph: increment, element: float32, shape: [1]), steps: [
            MapModel(model: 0), CreateInterpreter(interpreter: 0, model: 0, cancellable: true),
            CreateInterpreter(interpreter: 1, model: 0), OpenRunner(runner: 2, interpreter: 0),
            MakeBuffer(buffer: 0, size: Bytes(4)), {steps}])"
    ))
}

fn last_verdict(text: &str) -> Verdict {
    let case = Case::from_bytes(text.as_bytes()).unwrap();
    let (mut contract, facts) = (Contract::new(&case), Facts::default());
    let verdicts = case.steps.iter().map(|step| {
        let verdict = contract.judge(step, &facts);
        contract.advance(step, &facts, verdict, &Reply::Done);
        verdict
    });
    verdicts.collect::<Vec<_>>().pop().unwrap()
}

#[test]
fn verdicts_follow_the_state() {
    for (steps, expected) in [
        ("Invoke(on: 0)", Verdict::Refused),
        ("Allocate(on: 2), Invoke(on: 0)", Verdict::Succeeds),
        ("Allocate(on: 1), Invoke(on: 0)", Verdict::Refused),
        ("Allocate(on: 0), Resize(on: 0, input: 0, shape: [2]), Invoke(on: 0)", Verdict::Refused),
        ("Allocate(on: 0), Resize(on: 0, input: 0, shape: [2]), Invoke(on: 2)", Verdict::Misuse(Rule::RunnerMixed)),
        ("Allocate(on: 0), Invoke(on: 2), Resize(on: 0, input: 0, shape: [2])", Verdict::Misuse(Rule::RunnerMixed)),
        ("Allocate(on: 1), Invoke(on: 1), Allocate(on: 0), Invoke(on: 2)", Verdict::Succeeds),
        ("Resize(on: 0, input: 0, shape: [2]), Allocate(on: 0)", Verdict::Unspecified),
        ("Cancel(on: 2)", Verdict::Succeeds),
        ("Cancel(on: 1)", Verdict::Refused),
        ("CreateInterpreter(interpreter: 3, model: 0, threads: 16)", Verdict::Succeeds),
        ("CreateInterpreter(interpreter: 3, model: 0, threads: -2)", Verdict::Unspecified),
        ("MapModel(model: 1, offset: 1)", Verdict::Unspecified),
        ("Delete(on: 0), Invoke(on: 2)", Verdict::Misuse(Rule::ClosedDuringUse)),
        ("Delete(on: 0), Delete(on: 2)", Verdict::Succeeds),
        ("Delete(on: 2), Delete(on: 2)", Verdict::Misuse(Rule::ClosedDuringUse)),
        ("Delete(on: 0), UnmapModel(model: 0)", Verdict::Misuse(Rule::ModelReleased)),
        ("Delete(on: 0), Delete(on: 1), UnmapModel(model: 0)", Verdict::Succeeds),
        ("Delete(on: 0), Delete(on: 0), Allocate(on: 1)", Verdict::Unspecified),
    ] {
        assert_eq!(verdict(steps), expected, "{steps}");
    }
}

/// The same on another binding, which has one interpreter, allocated.
fn verdict_through(binding: &str, steps: &str) -> Verdict {
    last_verdict(&format!(
        "(version: 1, binding: {binding}, model: Synthetic(graph: increment, element: float32, shape: [1]), steps: [
            MapModel(model: 0), CreateInterpreter(interpreter: 0, model: 0), Allocate(on: 0),
            MakeBuffer(buffer: 0, size: Bytes(4)), {steps}])"
    ))
}

#[test]
fn only_python_refuses_to_run_while_a_view_exists() {
    let steps = "TakeView(view: 0, on: 0, tensor: Output(0)), Invoke(on: 0)";
    assert_eq!([verdict_through("python", steps), verdict_through("c", steps)], [Verdict::Refused, Verdict::Succeeds]);
}

#[test]
fn tensor_buffers_and_the_environment_must_outlive_their_use() {
    let (wrap, destroy) =
        ("WrapBuffer(buffer: 0, on: 0, tensor: Input(0))", "DestroyTensorBuffer(on: 0, tensor: Input(0))");
    let released = Verdict::Misuse(Rule::TensorBufferReleased);
    for (steps, expected) in [
        (format!("{destroy}, Invoke(on: 0)"), released),
        (format!("{destroy}, {destroy}"), released),
        (format!("{destroy}, Allocate(on: 0), Invoke(on: 0)"), Verdict::Succeeds),
        (format!("{destroy}, {wrap}, Invoke(on: 0)"), Verdict::Succeeds),
        (format!("{wrap}, ReleaseBuffer(buffer: 0)"), released),
        (format!("{wrap}, {destroy}, ReleaseBuffer(buffer: 0)"), Verdict::Unspecified),
        ("DestroyEnvironment".into(), Verdict::Misuse(Rule::EnvironmentReleased)),
        ("Delete(on: 0), DestroyEnvironment".into(), Verdict::Unspecified),
    ] {
        assert_eq!(verdict_through("compiled_model", &steps), expected, "{steps}");
    }
}

#[test]
fn a_race_is_misuse_only_when_its_sides_share_something_that_one_changes() {
    let read = |on| format!("CopyOut(on: {on}, output: 0, buffer: 0)");
    let write = |on| format!("CopyIn(buffer: 0, on: {on}, input: 0)");
    for (left, right, shared) in [
        ("Invoke(on: 0)", "Invoke(on: 1)", false),
        ("Invoke(on: 0)", "Invoke(on: 2)", true),
        ("Invoke(on: 0)", "Cancel(on: 0)", false),
        ("Delete(on: 0)", "Cancel(on: 0)", true),
        (&write(0), &write(1), false),
        (&write(0), &read(1), true),
    ] {
        let verdict = verdict(&format!("Race(left: [{left}], right: [{right}], rounds: 1)"));
        assert_eq!(verdict == Verdict::Misuse(Rule::SharedAcrossThreads), shared, "{left} against {right}");
    }
}

/// On a model with two signatures, each with a runner that is allocated.
fn verdict_with_two_runners(steps: &str) -> Verdict {
    let stored = Case::from_bytes(include_bytes!("frozen/v1-composed.ron")).unwrap().to_text().unwrap();
    let model = stored.split_once("    steps: [").unwrap().0;
    last_verdict(&format!(
        "{model} steps: [MapModel(model: 0), CreateInterpreter(interpreter: 0, model: 0),
            OpenRunner(runner: 1, interpreter: 0), OpenRunner(runner: 2, interpreter: 0, signature: 1),
            OpenRunner(runner: 3, interpreter: 0, signature: 1), Allocate(on: 1), Allocate(on: 2), {steps}])"
    ))
}

#[test]
fn runners_of_different_signatures_may_overlap() {
    let race = |left, right| {
        verdict_with_two_runners(&format!("Race(left: [Invoke(on: {left})], right: [Invoke(on: {right})], rounds: 1)"))
    };
    let shared = Verdict::Misuse(Rule::SharedAcrossThreads);
    assert_eq!([race(1, 2) == shared, race(2, 3) == shared, race(0, 1) == shared], [false, true, true]);
}

#[test]
fn an_output_is_not_the_callers_to_read_after_a_failed_invoke() {
    let text = "(version: 2, binding: c, model: Operator(form: \"SLICE\", element: float32), steps: [
        MapModel(model: 0), CreateInterpreter(interpreter: 0, model: 0), Allocate(on: 0), Invoke(on: 0)])";
    let (case, facts) = (Case::from_bytes(text.as_bytes()).unwrap(), Facts::default());
    let is_left_over = |of_invoke: Reply| {
        let mut contract = Contract::new(&case);
        for (step, reply) in case.steps.iter().zip([Reply::Done, Reply::Done, Reply::Done, of_invoke]) {
            contract.advance(step, &facts, contract.judge(step, &facts), &reply);
        }
        contract.is_left_over(0, Some(case::Tensor::Output(0)))
    };
    assert_eq!([is_left_over(Reply::Done), is_left_over(Reply::Refused)], [false, true]);
}
