//! The search alone, against predicates that stand for a crash. The command line's tests use real crashes.

use std::convert::Infallible;

use case::{Case, Step, StepKind};
use generate::{Odds, mutate, shrink};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

fn invokes_after_resizing(case: &Case) -> bool {
    case.steps.iter().skip_while(|step| step.kind() != StepKind::Resize).any(|step| step.kind() == StepKind::Invoke)
}

fn failing_cases() -> impl Iterator<Item = Case> {
    (0..).map(|seed| mutate(None, seed, generate::Source::Synthesised)).filter(invokes_after_resizing).take(40)
}

fn kinds(case: &Case) -> Vec<StepKind> {
    case.steps.iter().map(Step::kind).collect()
}

const CORE: [StepKind; 4] = [StepKind::MapModel, StepKind::CreateInterpreter, StepKind::Resize, StepKind::Invoke];

#[test]
fn only_the_needed_steps_stay_and_no_candidate_is_tried_twice() {
    for case in failing_cases() {
        let mut seen = std::collections::HashSet::new();
        let shrunk = shrink(case, 10_000, |candidate| {
            assert!(seen.insert(candidate.clone()));
            assert!(Case::from_bytes(&candidate.to_artifact().unwrap()).is_ok());
            Ok::<_, Infallible>(invokes_after_resizing(candidate))
        })
        .unwrap();
        assert!(shrunk.minimal);
        assert_eq!(kinds(&shrunk.case), CORE);
        assert!(matches!(shrunk.case.steps[1], Step::CreateInterpreter { threads: 1, .. }));
    }
}

#[test]
fn a_spent_budget_is_reported() {
    let case = failing_cases().next().unwrap();
    let shrunk = shrink(case, 3, |candidate| Ok::<_, Infallible>(invokes_after_resizing(candidate))).unwrap();
    assert_eq!((shrunk.tried, shrunk.minimal), (3, false));
}

#[test]
fn a_failure_that_comes_one_time_in_four_still_shrinks() {
    let mut chance = SmallRng::seed_from_u64(1);
    let odds = Odds { hits: 5, runs: 20 };
    for case in failing_cases() {
        let shrunk = shrink(case, 10_000, |candidate| {
            odds.hold_for(candidate, || {
                Ok::<_, Infallible>(invokes_after_resizing(candidate) && chance.random_ratio(1, 4))
            })
        });
        assert_eq!(kinds(&shrunk.unwrap().case), CORE);
    }
}

#[test]
fn one_lucky_run_is_not_enough_for_a_flaky_failure() {
    let mut runs = 0;
    let once = || {
        runs += 1;
        Ok::<_, Infallible>(runs == 1)
    };
    assert!(!Odds { hits: 10, runs: 20 }.hold_for(&mutate(None, 0, generate::Source::Synthesised), once).unwrap());
}
