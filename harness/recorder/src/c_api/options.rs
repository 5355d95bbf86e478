//! An interpreter's options. They are no calls of the trace, and become part of the call that creates it.

use std::collections::{HashMap, HashSet};

use trace::Flags;

use crate::entry::Entry;
use crate::recorder;

#[derive(Clone, Copy)]
pub(super) struct Options {
    pub(super) threads: i32,
    pub(super) flags: Flags,
}

impl Default for Options {
    fn default() -> Self {
        Options { threads: -1, flags: Flags::empty() }
    }
}

#[derive(Default)]
pub(super) struct AllOptions {
    by_handle: HashMap<usize, Options>,
    xnnpack_delegates: HashSet<usize>,
}

impl AllOptions {
    pub(super) fn get(&self, handle: usize) -> Options {
        self.by_handle.get(&handle).copied().unwrap_or_default()
    }

    fn get_mut(&mut self, handle: usize) -> &mut Options {
        self.by_handle.entry(handle).or_default()
    }
}

fn update<T>(change: impl FnOnce(&mut AllOptions) -> T) {
    recorder::with(|recorder| change(&mut recorder.objects.options));
}

pub(crate) fn copy(entry: &Entry) -> usize {
    let copy = entry.pass_on();
    update(|all| *all.get_mut(copy) = all.get(entry.arguments[0]));
    copy
}

pub(crate) fn delete(entry: &Entry) -> usize {
    update(|all| all.by_handle.remove(&entry.arguments[0]));
    entry.pass_on()
}

pub(crate) fn set_threads(entry: &Entry) -> usize {
    let [options, threads, ..] = entry.arguments;
    update(|all| all.get_mut(options).threads = threads as i32);
    entry.pass_on()
}

pub(crate) fn enable_cancellation(entry: &Entry) -> usize {
    let [options, is_enabled, ..] = entry.arguments;
    update(|all| all.get_mut(options).flags.set(Flags::CANCELLABLE, is_enabled as u8 != 0));
    entry.pass_on()
}

pub(crate) fn add_delegate(entry: &Entry) -> usize {
    let [options, delegate, ..] = entry.arguments;
    update(|all| {
        if all.xnnpack_delegates.contains(&delegate) {
            all.get_mut(options).flags |= Flags::XNNPACK_ON;
        }
    });
    entry.pass_on()
}

pub(crate) fn create_xnnpack(entry: &Entry) -> usize {
    let delegate = entry.pass_on();
    update(|all| all.xnnpack_delegates.insert(delegate));
    delegate
}

pub(crate) fn delete_xnnpack(entry: &Entry) -> usize {
    update(|all| all.xnnpack_delegates.remove(&entry.arguments[0]));
    entry.pass_on()
}
