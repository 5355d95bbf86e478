//! What a shell, a C library or a crash service says of a crash in one line.

use super::{Fact, Fault, signal};
use crate::Signal;
use crate::patterns::Pattern;
use crate::report::clipped;

pub(super) const PATTERNS: &[Pattern<Fact>] = &[
    (
        r"(?:^|[0-9] +|Python error: )(?<words>[Ss]egmentation fault|Bus error|Illegal instruction|Floating[ -]point exception)(?:$|: [0-9]+$| *\(core dumped\)|  )|(?:^|[0-9] +)Aborted +\(core dumped\)|Python error: Aborted|^Abort trap: 6|^Aborted$",
        |found| {
            let name = match found.text("words") {
                Some("Segmentation fault" | "segmentation fault") => Signal::Segv,
                Some("Bus error") => Signal::Bus,
                Some("Illegal instruction") => Signal::Ill,
                Some(_) => Signal::Fpe,
                None => Signal::Abrt,
            };
            Some(Fact::Mention(Fault::named(name)))
        },
    ),
    (r"^(?<signal>SIG(?:SEGV|BUS|ILL|ABRT|FPE|TRAP))(?: ?\((?<code>[A-Z_]+)\))?(?:: [A-Za-z -]+)?$", |found| {
        Some(Fact::Title(signal(found)))
    }),
    (
        r"(?:interrupted|[Tt]erminated|[Kk]illed) by signal (?:[0-9]+: ?)?(?<signal>SIG(?:SEGV|BUS|ILL|ABRT|FPE))",
        |found| Some(Fact::Mention(signal(found))),
    ),
    // Linux's own log, and Windows.
    (r"segfault at (?<address>[0-9a-f]+) ip |[Aa]ccess violation (?:reading|writing)(?: location)? 0x", |found| {
        Some(Fact::Mention(Fault { name: Some(Signal::Segv), ..signal(found) }))
    }),
    (r"^what\(\): +(?<words>.+)", |found| Some(Fact::Cause(clipped(found.text("words")?)))),
    (r"(?<signal>SIG(?:SEGV|BUS|ILL)) ?\((?<code>(?:SEGV|BUS|ILL)_[A-Z]+)\)", |found| {
        Some(Fact::Mention(signal(found)))
    }),
    (
        r"terminat(?:e called after throwing an instance of|ing (?:with|due to) uncaught exception of type) .*|Scudo ERROR: .*|^FORTIFY: .*|^double free or corruption.*|^(?:free|malloc|munmap_chunk|realloc)\(\): .*|^corrupted (?:size|double-linked) .*",
        |found| Some(Fact::LastWords(clipped(found.all()))),
    ),
];
