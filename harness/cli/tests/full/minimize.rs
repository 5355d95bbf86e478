//! `minimize` under the guard profiles.

use case::Step;

use crate::support::minimize::{check_sixty_steps, kinds, minimize};
use crate::support::{Scratch, read, regression};

#[test]
fn sixty_steps_come_down_to_the_five_that_crash() {
    check_sixty_steps("arm64-guard");
}

#[test]
fn a_race_shrinks_and_its_odds_are_reported() {
    let scratch = Scratch::new();
    let mut case = read(&regression("two-threads"));
    case.steps.insert(3, Step::invoke(0));
    case.expect = Default::default();
    let (answer, small) = minimize(&scratch.file("race.ron", case.to_text().unwrap()), "host-guard", &[]);
    assert_eq!(kinds(&small), kinds(&read(&regression("two-threads"))));
    assert_eq!(answer["runs"], 20);
}
