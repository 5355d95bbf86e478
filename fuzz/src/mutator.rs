//! Turns the input that libFuzzer has chosen into the next one.

use case::{Case, Explore, Reach};
use exec::pool::with_pool;
use generate::Source;
use models::Model;

use crate::settings::{Scope, settings};
use crate::{INPUTS, LAST_RUN, LIBRARY, MODELS, REPEATS, RUNTIME, last_input, worker};

/// With no limit, one mutant in so many still keeps to the declared shapes, since faults there matter most.
const DECLARED_EVERY: u32 = 4;
/// At the boundary, one mutant in so many gives way to a case on its model whose inputs keep growing.
const GROWING_EVERY: u32 = 16;
/// How often a mutant is drawn again, while it is on a model that keeps crashing or is out of scope.
const REDRAWS: u32 = 8;

type Vary = fn(Option<Case>, u32, Source) -> Case;

/// Decides both whether a mutant grows and whether it gets a comparison. So by default one that grows is compared,
/// which alone shows that two tensors overlap.
fn turn_of(seed: u32) -> u32 {
    seed >> 20
}

/// The mutation of `interp_copy`.
pub fn vary_boundary(parent: Option<Case>, seed: u32, source: Source) -> Case {
    let mutant = generate::mutate(parent, seed, source);
    // The forms keep their shapes here, and a user's model may be slow.
    let can_grow = matches!(mutant.model, Model::Synthetic(_) | Model::Composed(_));
    let grows = can_grow && turn_of(seed).is_multiple_of(GROWING_EVERY);
    grows.then(|| generate::growing(&mutant.model, seed)).flatten().unwrap_or(mutant)
}

/// The mutation of `interp_operators`.
pub fn vary_operators(parent: Option<Case>, seed: u32, source: Source) -> Case {
    let has_variants = settings().worker.as_ref().is_some_and(|worker| worker.variants);
    (if has_variants { generate::mutate_variants } else { generate::mutate })(parent, seed, source)
}

pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32, vary: Vary) -> usize {
    let mut seed = seed ^ worker::renew_spare(INPUTS.get());
    with_pool(true, || {
        let mut mutant = mutant_of(last_input::case_of(&data[..size]).ok(), seed, vary);
        for _ in 0..REDRAWS {
            seed = crc32fast::hash(&seed.to_le_bytes());
            // The user's models take turns by their time, which counts their crashes too.
            let has_its_turn = MODELS.with_borrow(|models| !models.is_empty())
                || f64::from(seed) * worker::handicap(&mutant.model) <= f64::from(u32::MAX);
            if has_its_turn && settings().scope.takes(&mutant.model) {
                break;
            }
            mutant = mutant_of(LAST_RUN.with_borrow(Clone::clone), seed.rotate_left(16), vary);
        }
        // `tmin` leaves little room. A part of the parent would be a damaged input, so this is the empty one.
        write_input(mutant, &mut data[..max_size]).unwrap_or_else(|| {
            data[0] = b'\n';
            1
        })
    })
}

/// Each choice takes other bits of the seed. The lowest have chosen the kind of mutation.
fn mutant_of(parent: Option<Case>, seed: u32, vary: Vary) -> Case {
    let settings = settings();
    let is_boundary = settings.scope == Scope::Boundary;
    let inherited = parent.as_ref().and_then(|parent| parent.explore.clone());
    let inherited = inherited.unwrap_or(Explore { sound: is_boundary, ..Explore::default() });
    let mut case = MODELS.with_borrow_mut(|models| {
        let (entry, parent) = models.next(parent);
        let source = entry.map_or(Source::Synthesised, |entry| Source::Users(&entry.subject));
        let mut case = vary(parent.map(generate::without_comparisons), seed, source);
        // Stored in the input, so that an artifact replays the same way with or without the variables.
        let (allow, sound) = match settings.is_replay {
            true => (inherited.allow, inherited.sound),
            false => (settings.allowed.clone(), is_boundary),
        };
        let of_model = entry.map(|entry| entry.explore.clone()).unwrap_or_default();
        case.explore = Some(Explore { allow, sound, app_elements: inherited.app_elements, ..of_model });
        case.usual = entry.map(|entry| entry.usual.clone()).unwrap_or_default();
        if sound { generate::made_sound(case) } else { case }
    });
    if inherited.app_elements > 0 && (seed >> 16).is_multiple_of(2) {
        case = generate::with_a_size_nudged(case, seed);
    }
    let reach =
        if (seed >> 8).is_multiple_of(DECLARED_EVERY) { Reach::Declared.min(settings.reach) } else { settings.reach };
    if reach != Reach::Any {
        let ports = case.ports();
        case = case.confined(reach, &ports);
    }
    case = case.starting_at_usual_shapes();
    if turn_of(seed).checked_rem(settings.compare_every) == Some(0) {
        case = generate::with_drawn_comparison(&case, seed).unwrap_or(case);
    }
    if !LIBRARY.has_xnnpack() && case.uses_xnnpack() {
        case.set_xnnpack(false);
    }
    REPEATS.with_borrow(|repeats| repeats.shorten(&mut case));
    case.recorded_on(RUNTIME.clone())
}

/// Writes the case with as many of its steps as fit, and gives its length.
fn write_input(mut case: Case, room: &mut [u8]) -> Option<usize> {
    loop {
        match case.to_artifact() {
            Ok(bytes) if bytes.len() <= room.len() => {
                room[..bytes.len()].copy_from_slice(&bytes);
                let length = bytes.len();
                last_input::remember(bytes, case);
                return Some(length);
            }
            _ => _ = case.steps.pop()?,
        }
    }
}
