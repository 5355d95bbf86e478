//! The reach of a case, and the nearest case within one.

use std::convert::Infallible;

use case::{Case, Length, Reach, Step};
use generate::{Source, mutate, shrink_towards};
use models::{FileRef, Model, Port};

/// An image of any batch and height, with a fixed width and 3 channels.
fn image() -> Vec<Port> {
    Port::of_signatures(&[vec![1, 8, 8, 3]], &[vec![-1, -1, 8, 3]])
}

fn resized_to(shape: &[i32]) -> Case {
    let mut case = Case::plain_use(&Model::File(FileRef { path: "image.tflite".into(), sha256: "0".into() }));
    case.steps.insert(2, Step::Resize { on: 0, input: 0, shape: shape.into() });
    case
}

#[test]
fn only_positive_sizes_on_dynamic_axes_are_declared() {
    let reach_of = |shape: &[i32]| resized_to(shape).reach(&image());
    assert_eq!(reach_of(&[1, 8, 8, 3]), Reach::Values);
    assert_eq!(reach_of(&[4, 33, 8, 3]), Reach::Declared);
    for shape in [&[0, 8, 8, 3][..], &[-1, 8, 8, 3], &[1, 8, 9, 3], &[8, 8, 3], &[1, 1, 8, 8, 3]] {
        assert_eq!(reach_of(shape), Reach::Any, "{shape:?}");
    }
}

#[test]
fn a_damaged_mapping_is_beyond_what_an_app_declares() {
    let mut case = resized_to(&[1, 8, 8, 3]);
    case.steps[0] = Step::MapModel { model: 0, offset: 0, length: Length::Minus(1) };
    assert_eq!(case.reach(&image()), Reach::Any);
}

#[test]
fn confining_keeps_the_dynamic_sizes_and_takes_back_the_others() {
    assert_eq!(resized_to(&[0, 5, 2, 0]).confined(Reach::Declared, &image()), resized_to(&[1, 5, 8, 3]));
}

#[test]
fn any_mutant_can_be_confined_and_stays_valid() {
    let mut declared = 0;
    for case in (0..2000).map(|seed| mutate(Some(mutate(None, seed, Source::Synthesised)), seed, Source::Synthesised)) {
        for reach in Reach::ALL {
            let mut confined = case.clone().confined(reach, &[]);
            assert!(confined.reach(&[]) <= reach && confined.validate().is_ok(), "{case:?}");
            declared += usize::from(reach == Reach::Declared && confined.reach(&[]) == reach);
        }
    }
    assert!(declared > 100, "only {declared} mutants kept a resize");
}

#[test]
fn shrinking_ends_at_the_least_reach_that_still_fails() {
    let shrunk = |fails: fn(&[i32]) -> bool| {
        let still_fails = |case: &Case| {
            let resize = case
                .steps
                .iter()
                .find_map(|step| if let Step::Resize { shape, .. } = step { Some(shape) } else { None });
            Ok::<_, Infallible>(fails(resize.unwrap_or(&image()[0].shape)))
        };
        shrink_towards(resized_to(&[0, 17, 2, 0]), &image(), 1000, still_fails).unwrap().case.reach(&image())
    };
    assert_eq!(shrunk(|_| true), Reach::Values);
    assert_eq!(shrunk(|shape| shape.iter().any(|&size| size > 8)), Reach::Declared);
    assert_eq!(shrunk(|shape| shape.last() == Some(&0)), Reach::Any);
}
