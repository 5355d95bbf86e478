//! Tells which of TFLite's dependencies a function belongs to. A linker keeps the functions of each together.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::image::Image;
use crate::operators::{Entries, Operators, XNNPACK_DELEGATE};
use crate::program::{FunctionId, Program};
use crate::relocations::Pointer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Component {
    /// With its delegate and its pool of threads.
    #[strum(to_string = "XNNPACK")]
    Xnnpack,
    Ruy,
    Cpuinfo,
}

/// Strings that only a component's own code has.
const TEXTS: [(Component, &str); 6] = [
    (Component::Ruy, "RUY_PATHS"),
    (Component::Ruy, "/ruy/"),
    (Component::Cpuinfo, "cpuinfo_get_%s"),
    (Component::Cpuinfo, "/sys/devices/system/cpu/cpu%u/"),
    (Component::Cpuinfo, "/sys/devices/system/cpu/kernel_max"),
    (Component::Cpuinfo, "/sys/devices/system/cpu/present"),
];
/// How the names of ruy's classes start, in their type information.
const RUY_CLASS: &str = "\0N3ruy";
/// The functions between two of one component are its own too, if those two are no further apart.
const WIDEST_GAP: u64 = 32 << 10;
/// XNNPACK has few strings. A function is its own if the delegate alone uses nearly all of so many on either side.
const NEIGHBOURS: usize = 12;

pub(crate) struct Components {
    known: BTreeMap<FunctionId, Component>,
    /// Each function that some operator uses, in order, and whether only XNNPACK's delegate does.
    used: Vec<(FunctionId, bool)>,
}

/// A table of virtual functions follows a pointer to the class's type information, whose second word is its name.
fn methods_of_ruy(image: &Image, program: &Program) -> Vec<FunctionId> {
    let places_of = |wanted: BTreeSet<u64>| {
        let is_wanted = move |pointer: &Pointer| matches!(pointer, Pointer::InData(to) if wanted.contains(to));
        image.pointers.iter().filter(move |(_, pointer)| is_wanted(pointer)).map(|(&place, _)| place)
    };
    let names = image.strings_with(RUY_CLASS).iter().map(|range| range.end).collect();
    let types = places_of(names).map(|place| place.wrapping_sub(8)).collect();
    let method_at = |place: u64| match image.pointers.get(&place) {
        Some(&Pointer::InData(code)) => program.starting_at(code),
        _ => None,
    };
    // The linker folds equal functions into one, and a short one is likely to have been.
    let is_long = |id: &FunctionId| program.functions[*id].code.end - program.functions[*id].code.start > 128;
    places_of(types).flat_map(|place| (place + 8..).step_by(8).map_while(method_at)).filter(is_long).collect()
}

impl Components {
    pub(crate) fn of(image: &Image, program: &Program, operators: &Operators) -> Components {
        let mut known = BTreeMap::new();
        for (component, text) in TEXTS {
            known.extend(program.with_text(image, text).into_iter().map(|id| (id, component)));
        }
        known.extend(methods_of_ruy(image, program).into_iter().map(|id| (id, Component::Ruy)));
        // A kernel inlines ruy's checks, with their file's name.
        known.retain(|id, _| !operators.entries.contains_key(id));

        let is_of_delegate = |entries: &Entries| entries.iter().all(|entry| entry.operator == XNNPACK_DELEGATE);
        let reached_from = |by_delegate: bool| {
            let entries = operators.entries.iter().filter(|(_, entries)| is_of_delegate(entries) == by_delegate);
            program.reach(entries.map(|(&id, _)| id), |id| program.functions[id].uses.iter().copied())
        };
        let (by_delegate, by_others) = (reached_from(true), reached_from(false));
        let used = by_delegate.union(&by_others).map(|&id| (id, !by_others.contains(&id))).collect();
        Components { known, used }
    }

    pub(crate) fn of_function(&self, program: &Program, id: FunctionId) -> Option<Component> {
        let start = |id: &FunctionId| program.functions[*id].code.start;
        if let Some(((before, one), (after, other))) =
            self.known.range(..=id).next_back().zip(self.known.range(id..).next())
            && one == other
            && start(after) - start(before) <= WIDEST_GAP
        {
            return Some(*one);
        }
        let place = self.used.partition_point(|&(used, _)| used < id);
        let around = self.used.get(place.checked_sub(NEIGHBOURS)?..place + NEIGHBOURS)?;
        let of_delegate = around.iter().filter(|(_, is_of_delegate)| *is_of_delegate).count();
        (of_delegate * 4 >= around.len() * 3).then_some(Component::Xnnpack)
    }
}
