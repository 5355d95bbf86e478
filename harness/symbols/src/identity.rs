//! Whether a stack is from a library. Few Android builds have a build id, so the code itself has to tell.

use crate::Offset;

use crate::image::Image;
use crate::program::Program;

/// About one instruction in ten is a call, so another build has so many in the right places once in a thousand times.
const ENOUGH_CALLS: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Identity {
    /// With the stack's offsets, each caller's now within its call. Some formats give the address after it.
    Same {
        has_same_build_id: bool,
        stack: Vec<Offset>,
    },
    Other(Difference),
    /// There is no build id to compare, and too few frames.
    Undecided,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Difference {
    #[error("its build id is {0}, and the report's is {1}")]
    BuildId(String, String),
    #[error("the report's has a build id, and it has none")]
    NoBuildId,
    #[error("{not_calls} of the {callers} frames that call another are no calls in it")]
    Calls { not_calls: usize, callers: usize },
}

/// How well the callers of a stack fit the library's code.
struct Fit {
    callers: usize,
    not_calls: usize,
    /// Some call leads to the function of the frame inside it, or out of the library where that frame is outside.
    has_matching_call: bool,
}

fn fit(image: &Image, program: &Program, stack: &[Offset]) -> Fit {
    let mut fit = Fit { callers: 0, not_calls: 0, has_matching_call: false };
    for pair in stack.windows(2) {
        let &[inner, Some(caller)] = pair else { continue };
        fit.callers += 1;
        fit.not_calls += usize::from(program.call_at(image, caller).is_none());
        fit.has_matching_call |= program.calls_directly(image, caller, inner);
    }
    fit
}

pub(crate) fn identify<'a>(
    image: &Image,
    program: impl FnOnce() -> &'a Program,
    build_id: Option<&str>,
    stack: &[Offset],
) -> Identity {
    // Some services pad a build id with zeros, or cut it short.
    let is_same = |ours: &str, theirs: &str| ours.starts_with(theirs) || theirs.starts_with(ours);
    let build_id = build_id.filter(|id| id.len() >= 16).map(str::to_lowercase);
    let has_same_build_id = match (&image.build_id, build_id) {
        (Some(ours), Some(theirs)) if is_same(ours, &theirs) => true,
        (Some(ours), Some(theirs)) => return Identity::Other(Difference::BuildId(ours.clone(), theirs)),
        (None, Some(_)) => return Identity::Other(Difference::NoBuildId),
        (_, None) => false,
    };
    let before_return = |(place, offset): (usize, &Offset)| offset.map(|it| it.saturating_sub((place > 0).into()));
    let (program, readings) = (program(), [stack.to_vec(), stack.iter().enumerate().map(before_return).collect()]);
    let fits = readings.into_iter().map(|stack| (fit(image, program, &stack), stack));
    let (fit, stack) = fits.min_by_key(|(fit, _)| fit.not_calls).expect("there are two readings");
    match fit {
        _ if has_same_build_id => Identity::Same { has_same_build_id, stack },
        Fit { not_calls: 1.., callers, .. } => Identity::Other(Difference::Calls { not_calls: fit.not_calls, callers }),
        Fit { callers: ENOUGH_CALLS.., .. } | Fit { has_matching_call: true, .. } => {
            Identity::Same { has_same_build_id, stack }
        }
        _ => Identity::Undecided,
    }
}
