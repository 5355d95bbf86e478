//! How an agent died: its signal or its sanitizer's report, with registers and frames.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;

use case::protocol::Event;
use case::{Facts, StepKind};
use common::{Address, Frame, Stack, Symbols};
use serde::{Deserialize, Serialize};
use triage::{Access, CopyFault, ModuleOffset, SanitizerReport, Side, Signal};

use crate::agent::Transcript;

/// An address below this is a null pointer with an offset, which faults in any process.
pub const NULL_PAGE: u64 = 4096;

/// A number that is shown in hexadecimal, in JSON too.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Hex(pub u64);

impl std::fmt::Display for Hex {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{:#018x}", self.0)
    }
}

impl From<Hex> for String {
    fn from(number: Hex) -> String {
        number.to_string()
    }
}

impl TryFrom<String> for Hex {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Hex, Self::Error> {
        u64::from_str_radix(text.trim_start_matches("0x"), 16).map(Hex)
    }
}

/// The kind of a fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// The binding panicked.
    Panic,
    #[serde(untagged)]
    Signal(Signal),
    #[serde(untagged)]
    Oracle(case::Check),
    /// A sanitizer's own word for the fault, such as `heap-use-after-free`.
    #[serde(untagged)]
    Detected(String),
}

impl std::fmt::Display for Class {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Class::Panic => out.write_str("panic"),
            Class::Signal(signal) => signal.fmt(out),
            Class::Oracle(check) => check.fmt(out),
            Class::Detected(name) => out.write_str(name),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crash {
    pub class: Class,
    pub signal: Option<Signal>,
    /// The signal's code, such as `SEGV_MAPERR`.
    pub code: Option<String>,
    pub fault_address: Option<Hex>,
    pub access: Option<Access>,
    /// Where in the step's own copy the fault lay, from the addresses that the harness passed.
    pub copy: Option<CopyFault>,
    pub message: Option<String>,
    pub registers: BTreeMap<String, Hex>,
    /// The one that it crashed in, inferred from a stripped library.
    #[serde(default)]
    pub operator: Option<String>,
    pub frames: Vec<Frame>,
    pub freed_at: Vec<Frame>,
    pub allocated_at: Vec<Frame>,
}

impl Crash {
    pub fn new(class: Class, message: Option<String>) -> Crash {
        Crash {
            signal: if let Class::Signal(signal) = class { Some(signal) } else { None },
            class,
            message,
            code: None,
            fault_address: None,
            access: None,
            copy: None,
            registers: BTreeMap::new(),
            operator: None,
            frames: Vec::new(),
            freed_at: Vec::new(),
            allocated_at: Vec::new(),
        }
    }

    pub fn is_through_null(&self) -> bool {
        matches!(self.class, Class::Signal(Signal::Segv | Signal::Bus))
            && self.fault_address.is_some_and(|Hex(address)| address < NULL_PAGE)
    }

    /// The crash of an agent that did not finish, if it was one.
    pub(super) fn read(transcript: &Transcript, symbols: &mut Symbols) -> Option<Crash> {
        Crash::of_panic(transcript)
            .or_else(|| triage::read_sanitizer(&transcript.log).map(|report| Crash::of_sanitizer(report, symbols)))
            .or_else(|| Crash::of_handled_signal(transcript, symbols))
            .or_else(|| Crash::of_stack_overflow(transcript))
    }

    fn of_panic(transcript: &Transcript) -> Option<Crash> {
        transcript.events.iter().find_map(|event| match event {
            Event::Panic { message, location } => {
                Some(Crash::new(Class::Panic, Some(format!("{message} at {location}"))))
            }
            _ => None,
        })
    }

    pub(crate) fn of_sanitizer(report: SanitizerReport, symbols: &mut Symbols) -> Crash {
        let mut frames = |stack: Vec<ModuleOffset>| {
            let address = |ModuleOffset { module, offset }| Address { module, offset, in_memcpy: false };
            symbols.frames(&stack.into_iter().map(address).collect::<Vec<_>>())
        };
        Crash {
            fault_address: report.address.map(Hex),
            access: report.access,
            frames: frames(report.stack),
            freed_at: frames(report.freed_at),
            allocated_at: frames(report.allocated_at),
            // In a fuzzer, the sanitizer reports signals too.
            ..Crash::new(
                format!("SIG{}", report.class).parse().map_or(Class::Detected(report.class), Class::Signal),
                None,
            )
        }
    }

    fn of_handled_signal(transcript: &Transcript, symbols: &mut Symbols) -> Option<Crash> {
        let mut crash = transcript.events.iter().find_map(|event| match event {
            Event::Signal { name, code, address, is_write } => Some(Crash {
                access: is_write.map(|is_write| if is_write { Access::Write } else { Access::Read }),
                code: Some(code.to_string()),
                fault_address: address.map(Hex),
                ..Crash::new(Class::Signal(name.parse().ok()?), None)
            }),
            _ => None,
        })?;
        let mut stack = Vec::new();
        for event in &transcript.events {
            match event {
                Event::Register { name, value } => _ = crash.registers.insert(name.to_string(), Hex(*value)),
                Event::Frame { module, offset, in_memcpy } => {
                    stack.push(Address { module: module.to_string(), offset: *offset, in_memcpy: *in_memcpy });
                }
                _ => {}
            }
        }
        Stack { frames: crash.frames, operator: crash.operator } = symbols.stack(&stack);
        Some(crash)
    }

    /// A stack overflow leaves the handler no room to run. Any other unhandled signal, such as SIGKILL, comes from
    /// outside and is no crash.
    fn of_stack_overflow(transcript: &Transcript) -> Option<Crash> {
        (transcript.status?.signal()? == nix::libc::SIGSEGV).then(|| Crash::new(Class::Signal(Signal::Segv), None))
    }

    /// Finds the fault address in the two ranges of the step's copy.
    pub(super) fn locate(&mut self, kind: StepKind, facts: &Facts) {
        let (Some(Hex(address)), Some(buffer)) = (self.fault_address, facts.buffer) else { return };
        // A deleted interpreter cannot be asked about its tensor, but a copy that faults at null has shown its address.
        let is_in_memcpy = self.frames.first().is_some_and(|frame| frame.function.as_deref() == Some("memcpy"));
        let shown = (is_in_memcpy && address == 0 && buffer.address != 0).then_some(0);
        let Some(tensor) = facts.tensor.as_ref().map(|tensor| tensor.address).or(shown) else { return };
        let (source, destination) = if kind.copies_in() { (buffer.address, tensor) } else { (tensor, buffer.address) };

        let sides = [(Side::Source, Access::Read, source), (Side::Destination, Access::Write, destination)];
        for (side, access, start) in sides {
            if let Some(offset) = address.checked_sub(start).filter(|&offset| offset < buffer.claimed) {
                self.copy = Some(CopyFault { length: buffer.claimed, side, offset, source, destination });
                self.access.get_or_insert(access);
            }
        }
    }
}
