//! Shows long work: as a bar with an estimate on a terminal, and as plain lines elsewhere.

use std::io::{IsTerminal, Write};

use common::Waiting;

const BAR_WIDTH: u64 = 20;
/// Between two plain lines.
const QUIET_SECONDS: u64 = 15;

fn estimate(waiting: &Waiting) -> String {
    match waiting.usual_seconds.saturating_sub(waiting.seconds) {
        0 => format!("{}: {} s so far, which is longer than usual", waiting.label, waiting.seconds),
        left => format!("{}: about {left} s left", waiting.label),
    }
}

/// It is never full, since the work is not done.
fn bar(waiting: &Waiting) -> String {
    let filled = (BAR_WIDTH * waiting.seconds / waiting.usual_seconds.max(1)).min(BAR_WIDTH - 1);
    let cells: String = (0..BAR_WIDTH).map(|cell| if cell < filled { '#' } else { ' ' }).collect();
    format!("[{cells}] {}", estimate(waiting))
}

/// Takes the bar off a terminal, so that a line can follow.
pub(crate) fn clear() {
    if std::io::stderr().is_terminal() {
        let _ = write!(std::io::stderr(), "\r\x1b[K");
    }
}

pub(crate) fn show(waiting: Option<&Waiting>) {
    clear();
    let Some(waiting) = waiting else { return };
    if std::io::stderr().is_terminal() {
        let _ = write!(std::io::stderr(), "{}", bar(waiting));
    } else if waiting.seconds.is_multiple_of(QUIET_SECONDS) {
        crate::output::progress(&estimate(waiting));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_fills_with_time_and_admits_to_being_late() {
        let at = |seconds| bar(&Waiting { label: "building", seconds, usual_seconds: 90 });
        assert_eq!(at(45), "[##########          ] building: about 45 s left");
        assert_eq!(at(100), "[################### ] building: 100 s so far, which is longer than usual");
    }
}
