//! `minimize` on real crashes.

use case::{Step, StepKind};
use models::Model;

use crate::support::minimize::{check_sixty_steps, kinds, minimize};
use crate::support::{SMALL, START, Scratch, json, model_bytes, read, regression};

#[test]
fn sixty_steps_come_down_to_the_five_that_crash() {
    check_sixty_steps("host-asan");
}

#[test]
fn a_case_with_two_crashes_stays_on_its_own() {
    let scratch = Scratch::new();
    // Dropping the Allocate, the release or the first copy each leads to a shorter case that crashes differently.
    let steps = format!(
        "{START}, MakeBuffer(buffer: 0, size: Exact(0, Input(0))), ReleaseBuffer(buffer: 0),
         CopyIn(buffer: 0, on: 0, input: 0), Delete(on: 0), Invoke(on: 0)"
    );
    let (_, first) = minimize(&scratch.case(SMALL, &steps), "host-asan", &[]);
    assert_eq!(first.steps, read(&regression("buffer-released")).steps);
    let (_, second) = minimize(&scratch.case(SMALL, &steps.replace("ReleaseBuffer(buffer: 0),", "")), "host-asan", &[]);
    assert_eq!(kinds(&second), [StepKind::MapModel, StepKind::CreateInterpreter, StepKind::Delete, StepKind::Invoke]);
}

#[test]
fn a_pinned_size_stays_and_an_unpinned_one_shrinks() {
    let scratch = Scratch::new();
    let mut case = read(&regression("buffer-released"));
    (case.pinned, case.expect) = Default::default();
    let path = scratch.file("case.ron", case.to_text().unwrap());
    let elements = |flags| match minimize(&path, "host-asan", flags).1.model {
        Model::Synthetic(model) => model.shape.iter().product::<i32>(),
        _ => unreachable!(),
    };
    assert_eq!((elements(&[]), elements(&[&"--pin=200704"])), (1, 224 * 224));
}

#[test]
fn an_artifact_loses_the_steps_that_the_fuzzer_skipped() {
    let scratch = Scratch::new();
    let mut case = read(&regression("tflitec-copy-before-allocation"));
    let expected = case.steps.clone();
    case.steps.insert(2, Step::OpenRunner { runner: 1, interpreter: 0, signature: 9 });
    case.steps.insert(2, Step::TruncateModel { model: 0, keep: 0 });
    case.explore = Some(case::Explore { allow: vec!["tflitec-copy-unallocated".into()], ..Default::default() });
    case.expect = Default::default();
    let (_, small) = minimize(&scratch.file("crash-0123", case.to_artifact().unwrap()), "host-asan", &[]);
    assert_eq!((small.steps, small.explore), (expected, None));
}

#[test]
fn a_users_model_is_still_found_from_the_new_folder() {
    let scratch = Scratch::new();
    let model = scratch.named("m.tflite", &model_bytes(&[4]));
    let (_, small) =
        minimize(&scratch.case(&model, &format!("{START}, Delete(on: 0), Invoke(on: 0)")), "host-asan", &[]);
    assert!(matches!(small.model, Model::File(file) if file.path.is_relative()));
}

#[test]
fn a_case_that_does_not_fail_writes_nothing() {
    let scratch = Scratch::new();
    let answer = json(1, &[&"minimize", &scratch.case(SMALL, START), &"--out", &scratch.path("out.ron")]);
    assert_eq!(answer["outcome"], "not_reproduced");
    assert!(!scratch.path("out.ron").exists());
}
