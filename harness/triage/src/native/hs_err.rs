//! The `hs_err` file of a JVM.

use super::{Fact, architecture, frame, registers, signal};
use crate::patterns::Pattern;

pub(super) const PATTERNS: &[Pattern<Fact>] = &[
    (r"fatal error has been detected by the Java Runtime", |_| Some(Fact::Banner)),
    (r"(?<signal>SIG[A-Z]+) \(0x[0-9a-f]+\) at pc=", |found| Some(Fact::Signal(signal(found)))),
    (
        r"^siginfo: ?si_signo[:=] ?[0-9]+ \((?<signal>SIG[A-Z]+)\), si_code: -?[0-9]+ \((?<code>[A-Z_]+)\)(?:, si_addr: (?<address>0x[0-9a-f]+))?",
        |found| Some(Fact::SignalDetail(signal(found))),
    ),
    (r"^(?:# )?Java VM: .*", architecture),
    (r"^Native frames:", |_| Some(Fact::Restart)),
    (r"^Java frames:", |_| Some(Fact::JavaFrames)),
    // Behind a `#` stands the problematic frame, which is all that the console shows.
    (r"^(?:# )?[CV] +\[(?<module>[^+\]]+)\+(?<pc>0x[0-9a-f]+)\] *(?<function>.*)", frame),
    (r"^(?:j|J [0-9]+ +(?:[cC][12] )?) *(?<function>[a-zA-Z][0-9A-Za-z_.$]+\.[0-9A-Za-z_$<>]+)\(", frame),
    (r"^(?:# )?v +~(?<function>[A-Z].+)", frame),
    (r"^R(?:AX|SP)=0x[0-9a-f]+, .*", registers),
    (r"^R[0-9]{1,2}=0x[0-9a-f]+$", registers),
];
