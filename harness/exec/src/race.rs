//! Runs the two sides of a race.

use std::sync::atomic::{AtomicU8, Ordering};

use case::{Step, StepKind};

use crate::barrier::behind_barrier;

/// Starts both sides together, each on a thread of its own, and lets them run freely for `rounds` rounds.
pub(crate) fn run(rounds: u32, left: (&[Step], impl FnMut(&Step) + Send), right: (&[Step], impl FnMut(&Step) + Send)) {
    let ready = AtomicU8::new(0);
    std::thread::scope(|scope| {
        let thread = scope.spawn(|| behind_barrier(|| side(&ready, rounds, left)));
        behind_barrier(|| side(&ready, rounds, right));
        // ThreadSanitizer sees a join, and not the scope's own wait.
        thread.join().expect("a panic ends the process");
    });
}

fn side(ready: &AtomicU8, rounds: u32, (calls, mut call): (&[Step], impl FnMut(&Step))) {
    // A barrier that does not sleep: waking from one takes longer than most calls.
    ready.fetch_add(1, Ordering::AcqRel);
    while ready.load(Ordering::Acquire) < 2 {
        std::thread::yield_now();
    }
    for round in 1..=rounds {
        calls.iter().filter(|step| step.kind() != StepKind::Delete || round == rounds).for_each(&mut call);
    }
}
