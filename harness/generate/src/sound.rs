//! Keeps a mutant to the shapes and values that its kernels are defined for, so that it tests the boundary.
//!
//! What a session's inputs are at a step shows only in a run. So the run checks again: see `case::Explore::sound`.

use case::{Case, Reach, Step};
use models::{Element, Model};

/// A form runs as it is listed. A composed model keeps to the shapes that it declares, and to its usual indices and
/// divisors. A graph with known arithmetic takes nearly any shape.
pub fn made_sound(mutant: Case) -> Case {
    let reach = match mutant.model {
        Model::Operator(_) => Reach::Values,
        Model::Composed(_) => Reach::Declared,
        Model::Synthetic(_) | Model::File(_) => return mutant,
    };
    let mut case = mutant.confined(reach, &[]);
    let ports = case.ports();
    for step in &mut case.steps {
        let Step::Invoke { with: Some(lists), .. } = step else { continue };
        lists.truncate(if reach == Reach::Values { 0 } else { ports.len() });
        let of_ids =
            lists.iter_mut().zip(&ports).filter(|(_, port)| matches!(port.element, Element::Int32 | Element::Int64));
        of_ids.for_each(|(list, port)| list.retain(|id| port.usual.contains(id)));
    }
    case
}
