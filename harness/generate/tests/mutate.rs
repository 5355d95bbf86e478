use std::collections::HashSet;

use case::{Case, Step, StepKind, limits};
use generate::{Source, mutate};
use models::{Composed, Element, Graph, Model, forms};
use strum::VariantArray;

/// A line of descendants, the same on every run.
fn family() -> impl Iterator<Item = Case> {
    (0..40_000).scan(None, |parent: &mut Option<Case>, seed| {
        *parent = Some(mutate(parent.take(), seed, Source::Synthesised));
        parent.clone()
    })
}

#[test]
fn every_mutant_is_valid_and_survives_both_forms() {
    for case in family().step_by(10) {
        assert!(case.steps.len() <= limits::FUZZ_STEPS);
        assert_eq!(Case::from_bytes(&case.to_artifact().unwrap()).unwrap(), case);
        assert_eq!(Case::from_bytes(case.to_text().unwrap().as_bytes()).unwrap(), case);
    }
}

#[test]
fn every_kind_of_step_and_model_is_generated() {
    let (mut names, mut composed) = (HashSet::new(), 0);
    let (mut kinds, mut models, mut threads) = (HashSet::new(), HashSet::new(), HashSet::new());
    for case in family() {
        match case.model {
            Model::Synthetic(model) => _ = models.insert((model.graph, model.element)),
            Model::Operator(model) => _ = names.insert(model.form),
            Model::Composed(_) => composed += 1,
            Model::File(_) => panic!("the mutator names no file of its own accord"),
        }
        for step in case.steps {
            kinds.insert(step.kind());
            if let Step::CreateInterpreter { threads: count, .. } = step {
                threads.insert(count);
            }
        }
    }
    // All but those of the bindings that libFuzzer does not drive, and the comparison, which is added afterwards.
    let missing: Vec<StepKind> = StepKind::VARIANTS.iter().copied().filter(|kind| !kinds.contains(kind)).collect();
    let of_other_bindings = [
        StepKind::Compare,
        StepKind::MakeArray,
        StepKind::WrapBuffer,
        StepKind::DestroyTensorBuffer,
        StepKind::DestroyEnvironment,
    ];
    assert_eq!(HashSet::<StepKind>::from_iter(missing), HashSet::from(of_other_bindings));
    // All but the int32 convolution.
    assert_eq!(models.len(), Graph::VARIANTS.len() * Element::BASIC.len() - 1);
    assert_eq!(names.len(), forms().len());
    assert!(composed > 1000, "{composed}");
    assert!(limits::THREADS.into_iter().all(|count| threads.contains(&count)));
    assert!(threads.iter().any(|count| !limits::THREADS.contains(count)));
}

#[test]
fn a_seed_gives_the_same_case_again() {
    let fresh = |seed| mutate(None, seed, Source::Synthesised);
    assert_eq!(fresh(7), fresh(7));
    assert_ne!(fresh(7), fresh(8));
}

#[test]
fn every_variant_is_a_valid_case_and_has_a_model() {
    let (mut parent, mut varied) = (None, HashSet::new());
    for seed in 0..8000 {
        let case = generate::mutate_variants(parent, seed, Source::Synthesised);
        assert_eq!(Case::from_bytes(case.to_text().unwrap().as_bytes()).unwrap(), case);
        assert_eq!(Case::from_bytes(&case.to_artifact().unwrap()).unwrap(), case);
        varied.extend(case.model.to_bytes().filter(|_| case.model.may_be_invalid()));
        parent = Some(case);
    }
    assert!(varied.len() > 1000, "{}", varied.len());
}

#[test]
fn a_growing_case_is_valid_and_only_grows_what_its_model_declares() {
    let mut grown = 0;
    for (seed, parent) in (0..).zip(family().step_by(40)) {
        let Some(case) = generate::growing(&parent.model, seed) else { continue };
        assert_eq!(Case::from_bytes(&case.to_artifact().unwrap()).unwrap(), case);
        assert!(case.reach(&[]) <= case::Reach::Declared, "{case:?}");
        let mut shapes: Vec<Vec<i32>> = case.ports().into_iter().map(|port| port.shape).collect();
        for step in case.steps {
            let Step::Resize { input, shape, .. } = step else { continue };
            let before = std::mem::replace(&mut shapes[usize::from(input)], shape.clone());
            assert!(before.iter().zip(&shape).all(|(before, after)| before <= after));
            grown += usize::from(before != shape);
        }
    }
    assert!(grown > 500, "{grown}");
}

#[test]
fn a_pooled_model_is_valid_and_reduces_what_another_operator_gives() {
    for seed in 0..300 {
        let model = Composed::draw_pooled(seed);
        assert!(model.nodes().len() > 1 && model.operators().contains(&"REDUCE_MAX"), "{model:?}");
        Case::plain_use(&Model::Composed(model)).validate().unwrap();
    }
}
