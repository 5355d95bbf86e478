//! Shows long work: as a bar with an estimate on a terminal, and as plain lines elsewhere.

use std::sync::{Mutex, MutexGuard, PoisonError};

use common::Waiting;
use indicatif::{ProgressBar, ProgressStyle};

/// Between two plain lines.
const QUIET_SECONDS: u64 = 15;

fn bar() -> MutexGuard<'static, Option<ProgressBar>> {
    static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);
    BAR.lock().unwrap_or_else(PoisonError::into_inner)
}

fn estimate(waiting: &Waiting) -> String {
    match waiting.usual_seconds.saturating_sub(waiting.seconds) {
        0 => format!("{}: {} s so far, which is longer than usual", waiting.label, waiting.seconds),
        left => format!("{}: about {left} s left", waiting.label),
    }
}

/// Prints with the bar out of the way.
pub(crate) fn above<T>(print: impl FnOnce() -> T) -> T {
    let shown = bar().clone();
    shown.unwrap_or_else(ProgressBar::hidden).suspend(print)
}

pub(crate) fn show(waiting: Option<&Waiting>) {
    let Some(waiting) = waiting else { return bar().take().iter().for_each(ProgressBar::finish_and_clear) };
    let style =
        || ProgressStyle::with_template("[{bar:20}] {msg}").expect("the template is constant").progress_chars("# ");
    let shown = bar().get_or_insert_with(|| ProgressBar::new(waiting.usual_seconds).with_style(style())).clone();
    // It is never full, since the work is not done.
    shown.set_position(waiting.seconds.min(waiting.usual_seconds.saturating_sub(1)));
    shown.set_message(estimate(waiting));
    if shown.is_hidden() && waiting.seconds.is_multiple_of(QUIET_SECONDS) {
        crate::output::progress(&estimate(waiting));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_admits_to_being_late() {
        let at = |seconds| estimate(&Waiting { label: "building", seconds, usual_seconds: 90 });
        assert_eq!(at(45), "building: about 45 s left");
        assert_eq!(at(100), "building: 100 s so far, which is longer than usual");
    }
}
