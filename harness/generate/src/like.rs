//! Makes a case of an app's own calls, as `watch` records them, into an input that the fuzzer starts from.

use case::{Binding, Case, Explore, Handle, Step, handles};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

fn run(on: Handle) -> [Step; 2] {
    [Step::Allocate { on }, Step::Invoke { on, with: Some(Vec::new()) }]
}

/// The same interpreters, shapes and runs through the C API. `explore` has what the fuzzer knows of the model.
pub fn as_fuzzing_start(given: &Case, mut explore: Explore) -> Case {
    let mut steps: Vec<Step> = given.steps.iter().flat_map(|step| in_c(given, step)).collect();
    handles::prune(&mut steps);
    let elements = |step: &Step| match step {
        Step::Resize { shape, .. } => shape.iter().map(|&size| size.max(0) as u64).fold(1, u64::saturating_mul),
        _ => 0,
    };
    explore.app_elements = steps.iter().map(elements).max().unwrap_or(0);
    let mut case = Case::new(given.binding, given.model.clone(), steps).through(Binding::C);
    case.about = "An app's own calls.".into();
    case.explore = Some(explore);
    case
}

/// The same calls with one size changed a little, in every resize that has it. The mutator draws sizes near the
/// model's own, and an app's may be far from those.
pub fn with_a_size_nudged(mut given: Case, seed: u32) -> Case {
    let (ports, rng) = (given.ports(), &mut SmallRng::seed_from_u64(seed.into()));
    let mut resized: Vec<&mut i32> = Vec::new();
    for step in &mut given.steps {
        if let Step::Resize { input, shape, .. } = step {
            let own = ports.get(usize::from(*input)).map_or(&[][..], |port| &port.shape);
            let sizes = shape.iter_mut().enumerate().filter(|(axis, size)| own.get(*axis) != Some(size));
            resized.extend(sizes.map(|(_, size)| size));
        }
    }
    let Some(from) = resized.choose(rng).map(|size| **size) else { return given };
    let nearby =
        [from.saturating_sub(1), from.saturating_add(1), from.saturating_add(7), from / 2, from.saturating_mul(2)];
    let to = nearby.choose(rng).map_or(from, |size| 1.max(*size));
    resized.into_iter().filter(|size| **size == from).for_each(|size| *size = to);
    given
}

fn shape_of_array(given: &Case, handle: Handle) -> Option<Vec<i32>> {
    given.steps.iter().find_map(|step| match step {
        Step::MakeArray { buffer, shape, .. } if *buffer == handle => Some(shape.clone()),
        _ => None,
    })
}

/// The calls of the C API that a step stands for. The fuzzer writes every input itgiven, so arrays are left out.
fn in_c(given: &Case, step: &Step) -> Vec<Step> {
    let allocates_and_runs = given.binding.abilities().copies_by_running;
    match *step {
        Step::MakeArray { .. } => Vec::new(),
        _ if step.kind().needs_tensor_buffers() => Vec::new(),
        // An array resizes the input that it is passed for.
        Step::CopyIn { on, input, buffer, .. } if allocates_and_runs => {
            let resize = shape_of_array(given, buffer).map(|shape| Step::Resize { on, input, shape });
            resize.into_iter().chain(run(on)).collect()
        }
        Step::CopyOut { on, .. } | Step::Invoke { on, .. } if allocates_and_runs => run(on).into(),
        Step::Invoke { on, with: None } => vec![Step::Invoke { on, with: Some(Vec::new()) }],
        _ => vec![step.clone()],
    }
}
