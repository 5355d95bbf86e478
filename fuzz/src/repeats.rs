//! Keeps the invokes of a user's slow model that repeat an earlier one, but for its values, to half of that model's time.
//!
//! Such an invoke takes as long as many other inputs together, and seldom reaches new code.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use case::{Case, Handle, Step};
use models::Model;

/// An input that takes less is not worth saving on.
const SLOW: Duration = Duration::from_millis(10);

/// What decides which code an invoke runs, apart from the values.
#[derive(Default, Hash)]
struct Setting<'a> {
    xnnpack: Option<bool>,
    has_threads: bool,
    /// By input.
    resized: BTreeMap<u8, &'a [i32]>,
}

/// The place of each invoke among the steps, and the hash of its setting.
fn invokes(steps: &[Step]) -> Vec<(usize, u64)> {
    let mut settings: HashMap<Handle, Setting> = HashMap::new();
    let mut found = Vec::new();
    for (place, step) in steps.iter().enumerate() {
        match *step {
            Step::CreateInterpreter { interpreter, threads, xnnpack, .. } => {
                settings.insert(interpreter, Setting { xnnpack, has_threads: threads > 1, resized: BTreeMap::new() });
            }
            Step::Resize { on, input, ref shape } => _ = settings.entry(on).or_default().resized.insert(input, shape),
            _ => {}
        }
        for call in step.raced().chain([step]) {
            if let Step::Invoke { on, .. } = call {
                let mut hash = DefaultHasher::new();
                settings.get(on).hash(&mut hash);
                found.push((place, hash.finish()));
            }
        }
    }
    found
}

#[derive(Default)]
struct History {
    /// The settings of the invokes in slow inputs.
    seen: HashSet<u64>,
    repeating: Duration,
    otherwise: Duration,
}

#[derive(Default)]
pub(crate) struct Repeats(HashMap<Model, History>);

impl Repeats {
    /// If repeats have had their share, ends the case before those that no new invoke follows.
    pub(crate) fn shorten(&self, case: &mut Case) {
        let Some(history) = self.0.get(&case.model).filter(|it| it.repeating > it.otherwise) else { return };
        let invokes = invokes(&case.steps);
        if let Some(&(place, _)) = invokes.iter().rev().take_while(|(_, it)| history.seen.contains(it)).last() {
            case.steps.truncate(place);
        }
    }

    pub(crate) fn charge(&mut self, case: &Case, time: Duration) {
        if !matches!(case.model, Model::File(_)) {
            return;
        }
        let history = self.0.entry(case.model.clone()).or_default();
        let mut has_repeated = false;
        if time > SLOW {
            for (_, setting) in invokes(&case.steps) {
                has_repeated |= !history.seen.insert(setting);
            }
        }
        if has_repeated {
            history.repeating += time;
        } else {
            history.otherwise += time;
        }
    }
}
