//! What a shell, a C library or a crash service says of a crash in one line.

use super::{Fact, Fault, signal};
use crate::Signal;
use crate::patterns::Pattern;
use crate::report::clipped;

pub(super) const PATTERNS: &[Pattern<Fact>] = &[
    (
        r"(?:^|[0-9] +|Python error: )(?<words>Segmentation fault|Bus error|Illegal instruction)(?:$|: [0-9]+$| *\(core dumped\))|^Aborted \(core dumped\)",
        |found| {
            let name = match found.text("words") {
                Some("Segmentation fault") => Signal::Segv,
                Some("Bus error") => Signal::Bus,
                Some(_) => Signal::Ill,
                None => Signal::Abrt,
            };
            Some(Fact::Mention(Fault::named(name)))
        },
    ),
    (r"(?<signal>SIG(?:SEGV|BUS|ILL)) ?\((?<code>(?:SEGV|BUS|ILL)_[A-Z]+)\)", |found| {
        Some(Fact::Mention(signal(found)))
    }),
    (
        r"terminat(?:e called after throwing an instance of|ing (?:with|due to) uncaught exception of type) .*|Scudo ERROR: .*|^double free or corruption.*|^(?:free|malloc)\(\): .*",
        |found| Some(Fact::LastWords(clipped(found.all()))),
    ),
];
