//! Cases whose inputs keep growing. Whatever an interpreter has sized for one run is then too small for the next: its
//! arenas, XNNPACK's workspace, and its pools of threads.

use std::collections::BTreeMap;

use case::{Binding, Case, InterpreterOptions, Steps};
use models::{Composed, Model};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::operands::{dynamic_sizes, resizes_in_step};

/// In any other model, some operator nearly always asks for more memory, and so hides one that forgets to.
fn pooled_model(rng: &mut SmallRng) -> Model {
    let mut drawn = std::iter::repeat_with(|| Model::Composed(Composed::draw_pooled(rng.random())));
    drawn.find(Model::is_for_the_boundary).expect("the draws have no end")
}

/// Runs the model, or half of the time a pooled one, at its own shapes, and then a few times more, each after
/// doubling most dynamic dimensions. `None` if it has none. The same seed gives the same case.
pub fn growing(model: &Model, seed: u32) -> Option<Case> {
    let rng = &mut SmallRng::seed_from_u64(seed.into());
    let model = if rng.random() { model.clone() } else { pooled_model(rng) };
    let model = model.declaring_dynamic().unwrap_or(model);
    let ports = model.ports();
    let mut grown: BTreeMap<i32, i32> = dynamic_sizes(&ports).into_iter().map(|size| (size, size)).collect();
    if grown.is_empty() {
        return None;
    }

    let options =
        InterpreterOptions { threads: if rng.random() { 4 } else { 1 }, xnnpack: rng.random::<bool>().then_some(true) };
    let run = |steps: Steps| steps.allocate().invoke_with(Vec::new());
    let mut steps = run(Steps::created(options));
    for _ in 0..rng.random_range(1..=4) {
        grown.values_mut().filter(|_| rng.random_ratio(3, 4)).for_each(|size| *size = size.saturating_mul(2));
        steps = run(resizes_in_step(0, &ports, &grown).into_iter().fold(steps, Steps::then));
    }
    Some(Case::new(Binding::C, model, steps.into()))
}
