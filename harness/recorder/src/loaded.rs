//! Leaves a link to each file that the process has loaded. `watch` looks into them when a program made no call, and
//! brings those that stacks name back from a device.

use sha2::Digest;
use trace::variables::{LIBRARY_LINK, PROGRAM_LINK, STACK_LINK};

use super::memory::{Mappings, Module};
use super::{Inside, settings};

pub(crate) fn note_all() {
    let _inside = Inside::enter();
    let mappings = Mappings::now();
    for module in Module::all() {
        if let Some(path) = mappings.file_at(module.addresses.start) {
            note(if module.name.is_empty() { PROGRAM_LINK } else { LIBRARY_LINK }, path);
        }
    }
}

pub(crate) fn note_in_stack(path: &str) {
    note(STACK_LINK, path);
}

fn note(prefix: &str, path: &str) {
    if let Some(folder) = settings().and_then(|settings| settings.loaded.as_ref()) {
        let name = format!("{prefix}{:.16}", hex::encode(sha2::Sha256::digest(path)));
        // Most often the link is there already.
        let _ = std::os::unix::fs::symlink(path, folder.join(name));
    }
}
