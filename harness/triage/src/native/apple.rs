//! Apple's crash reports in their text form, Xcode's debugger, and Crashlytics on iOS.

use super::{Fact, Fault, Stack, architecture, frame, registers, signal, thread};
use crate::Signal;
use crate::patterns::{Found, Pattern};

pub(super) const PATTERNS: &[Pattern<Fact>] = &[
    (r"^Incident Identifier:", |_| Some(Fact::Banner)),
    (r"^OS Version: +(?:Android|iOS|iPhone OS|iPadOS|macOS|Mac OS)", |_| Some(Fact::Filler)),
    (r"^Code Type: .*", architecture),
    (r"xception Type: +(?:(?:EXC_[A-Z_]+|Unknown) \()?(?<signal>SIG[A-Z]+)", |found| Some(Fact::Signal(signal(found)))),
    (r"xception (?:Subtype|Codes): +(?<code>[A-Z_]+) at (?<address>0x[0-9a-f]+)", |found| {
        Some(Fact::SignalDetail(signal(found)))
    }),
    (
        r"(?:Thread (?<thread>[0-9]+): )?EXC_BAD_ACCESS(?: \(?(?<code>KERN_[A-Z_]+)\)?(?: at)? *| \(code=[0-9A-Za-z_]+(?:, address=)?)(?<address>0x[0-9a-f]+)?",
        bad_access,
    ),
    (
        r"(?:stop reason =|Thread (?<thread>[0-9]+):) signal (?<signal>SIG(?:SEGV|BUS|ILL|ABRT|FPE))(?::.*fault address[:=] ?(?<address>0x[0-9a-f]+))?",
        |found| Some(stop_or_signal(found, signal(found))),
    ),
    (r"EXC_BAD_INSTRUCTION \(code=", |_| Some(Fact::Mention(Fault::named(Signal::Ill)))),
    (r"^C?rashed: ", |_| Some(Fact::Crashed(Fault::default()))),
    (r"^T?hread [0-9]+ Crashed", |_| Some(Fact::CrashedThread)),
    (r"^Thread (?<thread>[0-9]+) Queue ?:", thread),
    (r"^thread #[0-9]+", |_| Some(Fact::Stack(Stack::Other))),
    (r"^Thread [0-9]+(?::$|::| name:)", |_| Some(Fact::Stack(Stack::Other))),
    (r"^x[0-9]{1,2}: 0x.*", registers),
    (
        r"^(?<number>[0-9]{1,3})[ \t]+(?<module>[A-Za-z_?][^ \t]*(?:(?: [^ \t]+)+[ \t])??)[ \t]+(?<pc>0x[0-9a-f]+)[ \t]+(?:0x[0-9a-f]+ \+.*|\([^ ]*\)$|(?<function>.+))",
        frame,
    ),
    (
        r"frame #(?<number>[0-9]+): (?<pc>0x[0-9a-f]+) (?:(?<module>[^`]+)`)?(?<function>.+?)(?: at [^ ]+:[0-9]+(?: \[.*)?)?$",
        frame,
    ),
    // Sentry's page shows frames with no numbers.
    (r"^(?<module>[0-9A-Za-z_.+-]+\.(?:so|dylib|oat|odex|apk))[ \t]+\+?(?<pc>0x[0-9a-f]+)[ \t]+(?<function>.+)", frame),
];

/// The kernel's exception, which a process sees as SIGSEGV, or as SIGBUS when the page exists.
fn bad_access(found: &Found) -> Option<Fact> {
    let is_unmapped = found.text("code") == Some("KERN_INVALID_ADDRESS") || found.all().contains("code=1,");
    let signal = Fault { name: Some(if is_unmapped { Signal::Segv } else { Signal::Bus }), ..signal(found) };
    Some(if signal.address.is_some() { stop_or_signal(found, signal) } else { Fact::Mention(signal) })
}

fn stop_or_signal(found: &Found, fault: Fault) -> Fact {
    if found.line().contains("stop reason =") { Fact::Stop(fault) } else { Fact::Signal(fault) }
}
