//! Deals with the inputs that stopped a worker. Each leaves `pending` only after what came of it has been saved.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::{Context, anyhow};
use runner::files::Reader;
use runner::{Classify, Execute, Failure, Result};
use scenario::{Case, Element, Graph, Model, Synthetic};

use crate::findings::{Examined, Examiner, Origin};
use crate::state::{SET_ASIDE, SetAside};

/// Whether the target runs a case at all. If so, a failure of the harness was particular to its input.
fn can_run(examiner: &mut Examiner) -> bool {
    let small = Model::Synthetic(Synthetic::new(Graph::Increment, Element::Float32, vec![1]));
    examiner.runner.run(&Case::plain_use(&small)).is_ok()
}

fn examine(examiner: &mut Examiner, input: &Path) -> Result<Examined> {
    let case = Reader::default().read(input).or_bad_input()?;
    let examined = catch_unwind(AssertUnwindSafe(|| examiner.examine(case, Origin::Worker)));
    examined.unwrap_or_else(|_| Err(Failure::Environment(anyhow!("the harness panicked while it examined the input"))))
}

/// What a crash says of the worker that it stopped.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Memory {
    Sound,
    /// Its input does not explain it. An earlier one may have written out of bounds unseen, and the worker's spare
    /// would then carry the damage on.
    Suspect,
}

fn take(examiner: &mut Examiner, input: &Path) -> Result<Memory> {
    // libFuzzer writes an empty file for a crash between two inputs.
    if input.metadata().or_environment()?.len() == 0 {
        return std::fs::remove_file(input).map(|()| Memory::Suspect).or_environment();
    }
    let (folder, name) = (examiner.folder, input.file_name().unwrap_or_default().to_string_lossy());
    // An input of the corpus that fails would stop every worker as it starts.
    let _ = std::fs::remove_file(folder.join("corpus").join(name.rsplit('-').next().unwrap_or(&name)));
    let kept = match examine(examiner, input) {
        Ok(Examined::Finding(_) | Examined::InvalidVariant) => None,
        Ok(Examined::NoFault) => {
            let (kept, unreproduced) = (format!("unreproduced/{name}"), &mut examiner.state.unreproduced);
            if !unreproduced.contains(&kept) {
                unreproduced.push(kept.clone());
            }
            Some(kept)
        }
        Err(Failure::Interrupted) => return Err(Failure::Interrupted),
        Err(failure) if !can_run(examiner) => return Err(failure),
        Err(failure) => {
            let entry = SetAside { input: format!("{SET_ASIDE}/{name}"), why: failure.to_string() };
            examiner.runner.settings().progress.say(format!("warning: {} is set aside: {}", entry.input, entry.why));
            let kept = entry.input.clone();
            examiner.state.set_aside.retain(|earlier| earlier.input != kept);
            examiner.state.set_aside.push(entry);
            Some(kept)
        }
    };
    folder.save(examiner.state).or_environment()?;
    match kept {
        Some(kept) => std::fs::rename(input, folder.join(&kept)).map(|()| Memory::Suspect).or_environment(),
        None => std::fs::remove_file(input).map(|()| Memory::Sound).or_environment(),
    }
}

pub(crate) fn take_all(examiner: &mut Examiner) -> Result<Memory> {
    let entries = examiner.folder.join("pending").read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let mut memory = Memory::Sound;
    for entry in entries.context("cannot read the pending inputs").or_environment()? {
        memory = memory.max(take(examiner, &entry.path())?);
    }
    Ok(memory)
}
