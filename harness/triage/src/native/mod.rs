//! Native crashes. Each format's module says what a line means, and `Builder` puts the lines together.

mod apple;
mod console;
mod gdb;
mod hs_err;
pub(crate) mod protobuf;
pub(crate) mod sanitizer;
mod tombstone;

use std::sync::LazyLock;

use regex::Regex;

use crate::patterns::{Found, Table, regex};
use crate::report::{clipped, hex};
use crate::{Architecture, Frame, Kind, Report, Signal, limits};

/// What one line says of a signal.
#[derive(Default)]
pub(crate) struct Fault {
    name: Option<Signal>,
    code: Option<String>,
    address: Option<String>,
    thread: Option<u64>,
}

impl Fault {
    fn named(name: Signal) -> Self {
        Fault { name: Some(name), ..Fault::default() }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Stack {
    #[default]
    Faulting,
    Freed,
    /// Another thread's, or an allocation's.
    Other,
}

pub(crate) enum Fact {
    /// The line that heads a report.
    Banner,
    /// The first notice of a crash, which a full report may follow.
    Notice(Fault),
    Signal(Fault),
    /// More about the signal, wherever it stands.
    SignalDetail(Fault),
    /// A signal named in passing, which counts only where the report itself names none.
    Mention(Fault),
    /// What a library prints before it aborts.
    LastWords(String),
    /// Crashlytics' heading of the thread that crashed. The other threads follow it, under any name.
    Crashed(Fault),
    /// A sanitizer's last line, which repeats its name for the fault.
    Summary(String),
    Sanitizer {
        class: String,
        signal: Fault,
    },
    Cause(String),
    Architecture(Architecture),
    Registers(Vec<(String, u64)>),
    Stack(Stack),
    /// The faulting stack follows in full, and replaces the frames so far.
    Restart,
    /// With its number, if it has one.
    Frame(Option<u64>, Frame),
    Mapping {
        range: std::ops::RangeInclusive<u64>,
        name: String,
    },
    /// The memory map says that the fault address lies in no mapping.
    Unmapped,
    /// Part of a report that holds nothing of use.
    Filler,
}

static TABLE: LazyLock<Table<Fact>> = LazyLock::new(|| {
    Table::new(&[
        sanitizer::PATTERNS,
        hs_err::PATTERNS,
        tombstone::PATTERNS,
        apple::PATTERNS,
        gdb::PATTERNS,
        console::PATTERNS,
    ])
});

pub(crate) fn read(line: &str) -> Option<Fact> {
    TABLE.read(line)
}

/// From the groups `signal`, `code` or `si_code`, `address` and `thread`.
fn signal(found: &Found) -> Fault {
    let address = found.text("address").filter(|it| hex(it).is_some());
    Fault {
        name: found.text("signal").and_then(|name| name.parse().ok()),
        code: found.text("code").or_else(|| code_name(found.text("signal")?, found.number("si_code")?)).map(clipped),
        thread: found.number("thread"),
        address: address.map(|it| format!("0x{}", it.trim_start_matches("0x"))),
    }
}

/// Linux's name for a code, which a notice before Android 9 leaves out.
fn code_name(signal: &str, code: u64) -> Option<&'static str> {
    match (signal, code) {
        ("SIGSEGV", 1) => Some("SEGV_MAPERR"),
        ("SIGSEGV", 2) => Some("SEGV_ACCERR"),
        ("SIGBUS", 1) => Some("BUS_ADRALN"),
        ("SIGBUS", 2) => Some("BUS_ADRERR"),
        ("SIGILL", 1) => Some("ILL_ILLOPC"),
        _ => None,
    }
}

/// From the groups `number`, `function`, `module`, `pc`, `offset` and `id`.
fn frame(found: &Found) -> Option<Fact> {
    let (offset, build_id) = (found.text("offset").and_then(hex), found.text("id").map(clipped));
    let frame = Frame::new(found.text("function"), found.text("module"), found.text("pc"));
    Some(Fact::Frame(found.number("number"), Frame { offset, build_id, ..frame }))
}

/// The architecture that a header or a library's path names.
fn architecture_in(text: &str) -> Option<Architecture> {
    let signs: [(Architecture, &[&str]); 4] = [
        (Architecture::Aarch64, &["arm64", "aarch64", "ARM-64"]),
        (Architecture::X86_64, &["x86_64", "amd64", "X86-64"]),
        (Architecture::Arm, &["'arm'", "/arm/", "armeabi"]),
        (Architecture::X86, &["'x86'", "/x86/"]),
    ];
    signs.iter().find(|(_, signs)| signs.iter().any(|sign| text.contains(sign))).map(|(name, _)| *name)
}

fn architecture(found: &Found) -> Option<Fact> {
    architecture_in(found.all()).map(Fact::Architecture)
}

/// The general registers of arm64, the only ones that are analysed, in any format's spelling.
fn registers(found: &Found) -> Option<Fact> {
    static PAIR: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:^| )[xR]([0-9]{1,2}) *[:= ] *(?:0x)?([0-9a-f]+)"));
    let pairs = PAIR.captures_iter(found.all()).filter_map(|pair| Some((format!("x{}", &pair[1]), hex(&pair[2])?)));
    Some(Fact::Registers(pairs.collect()))
}

impl Fact {
    /// Whether the line is enough to begin a report, as in an excerpt that lost its head.
    pub(crate) fn can_begin(&self) -> bool {
        match self {
            Fact::Frame(number, _) => number.is_some(),
            Fact::Banner | Fact::Notice(_) | Fact::Signal(_) | Fact::SignalDetail(_) | Fact::Sanitizer { .. } => true,
            Fact::Architecture(_) | Fact::Registers(_) | Fact::Stack(Stack::Faulting) | Fact::Restart => true,
            Fact::Mention(_) | Fact::LastWords(_) | Fact::Crashed(_) | Fact::Summary(_) => true,
            _ => false,
        }
    }
}

pub(crate) struct Builder {
    report: Report,
    has_banner: bool,
    stack: Stack,
    last_number: Option<u64>,
    /// Whether a stack that starts again is another thread's.
    lists_threads: bool,
    thread: Option<u64>,
    mention: Option<Fault>,
}

impl Builder {
    pub(crate) fn new(line: u64) -> Self {
        let report = Report { kind: Kind::NativeCrash, line, ..Report::default() };
        Builder {
            report,
            has_banner: false,
            stack: Stack::Faulting,
            last_number: None,
            lists_threads: false,
            thread: None,
            mention: None,
        }
    }

    /// Whether the fact cannot belong to this report, and so begins the next.
    pub(crate) fn is_ended_by(&self, fact: &Fact) -> bool {
        let report = &self.report;
        let has_body = !report.frames.is_empty() || !report.registers.is_empty();
        let differs = |new: &Fault| {
            let addresses = new.address.as_deref().and_then(hex).map(crate::report::untagged).zip(report.address());
            addresses.is_some_and(|(new, old)| new != old)
                || new.name.as_ref().zip(report.signal.as_ref()).is_some_and(|(new, old)| new != old)
                || new.thread.zip(self.thread).is_some_and(|(new, old)| new != old)
        };
        // A sanitizer aborts after its report, and the tombstone of that abort is no second crash.
        let is_abort = |new: &Fault| report.kind == Kind::Sanitizer && new.name == Some(Signal::Abrt);
        match fact {
            Fact::Banner => report.kind != Kind::Sanitizer && (has_body || self.has_banner),
            Fact::LastWords(_) => has_body,
            Fact::Notice(new) | Fact::Signal(new) | Fact::Crashed(new) => !is_abort(new) && (has_body || differs(new)),
            Fact::Architecture(_) => report.kind != Kind::Sanitizer && !report.frames.is_empty(),
            Fact::Sanitizer { .. } => has_body || report.kind == Kind::Sanitizer,
            Fact::Frame(Some(0), _) => {
                !self.lists_threads && self.stack == Stack::Faulting && self.last_number > Some(0)
            }
            _ => false,
        }
    }

    pub(crate) fn add(&mut self, fact: Fact) {
        let report = &mut self.report;
        let is_done = report.kind == Kind::Sanitizer && !report.frames.is_empty();
        match fact {
            Fact::Banner | Fact::Notice(_) | Fact::Signal(_) | Fact::Crashed(_) | Fact::Stack(Stack::Faulting)
                if is_done =>
            {
                self.stack = Stack::Other
            }
            Fact::Banner => self.has_banner = true,
            Fact::Notice(signal) | Fact::Signal(signal) | Fact::SignalDetail(signal) => self.merge(signal),
            Fact::Sanitizer { class, signal } => {
                (report.kind, report.message) = (Kind::Sanitizer, Some(class));
                self.merge(signal);
            }
            Fact::Crashed(signal) => {
                (self.stack, self.lists_threads) = (Stack::Faulting, true);
                self.merge(signal);
            }
            Fact::Mention(signal) => _ = self.mention.get_or_insert(signal),
            Fact::LastWords(words) => {
                report.message.get_or_insert(words);
                self.mention = Some(Fault::named(Signal::Abrt));
            }
            Fact::Summary(class) if report.kind != Kind::Sanitizer => {
                (report.kind, report.message) = (Kind::Sanitizer, Some(class))
            }
            Fact::Cause(cause) if report.message.is_some() => _ = report.cause.get_or_insert(cause),
            Fact::Cause(cause) => report.message = Some(cause),
            Fact::Architecture(name) => report.architecture = Some(name),
            // The thread that faulted comes first.
            Fact::Registers(values) => {
                if values.iter().any(|(name, _)| name == "x0") {
                    report.architecture.get_or_insert(Architecture::Aarch64);
                }
                values.into_iter().for_each(|(name, value)| _ = report.registers.entry(name).or_insert(value))
            }
            // Every other thread of a tombstone has a backtrace too.
            Fact::Stack(Stack::Faulting) if self.stack != Stack::Faulting && !report.frames.is_empty() => {
                self.stack = Stack::Other
            }
            Fact::Stack(stack) => self.stack = stack,
            Fact::Restart => report.frames.clear(),
            Fact::Frame(number, frame) => {
                if self.lists_threads
                    && self.stack == Stack::Faulting
                    && number == Some(0)
                    && self.last_number > Some(0)
                {
                    self.stack = Stack::Other;
                }
                self.last_number = number;
                let frames = match self.stack {
                    Stack::Faulting => &mut report.frames,
                    Stack::Freed => &mut report.freed_at,
                    Stack::Other => return,
                };
                frames.extend((frames.len() < limits::FRAMES).then_some(frame));
            }
            Fact::Mapping { range, name } if report.address().is_some_and(|address| range.contains(&address)) => {
                report.mapping = Some(if name.is_empty() { "anonymous".into() } else { name });
            }
            Fact::Unmapped => report.mapping = Some("unmapped".into()),
            Fact::Mapping { .. } | Fact::Summary(_) | Fact::Filler => {}
        }
    }

    /// Takes the architecture from a library's path, in a line that belongs to this report.
    pub(crate) fn see_path(&mut self, line: &str) {
        self.report.architecture = self.report.architecture.or_else(|| architecture_in(line));
    }

    fn merge(&mut self, signal: Fault) {
        let report = &mut self.report;
        report.signal = report.signal.take().or(signal.name);
        report.code = report.code.take().or(signal.code);
        report.fault_address = report.fault_address.take().or(signal.address);
        self.thread = self.thread.or(signal.thread);
    }

    /// The report, unless its lines held nothing but a banner or stray registers.
    pub(crate) fn finish(mut self) -> Option<Report> {
        let is_unnamed = self.report.kind == Kind::NativeCrash && self.report.signal.is_none();
        if let Some(mention) = self.mention.take().filter(|_| is_unnamed) {
            self.merge(mention);
        }
        let report = self.report;
        (report.signal.is_some() || report.kind == Kind::Sanitizer || !report.frames.is_empty()).then_some(report)
    }
}
