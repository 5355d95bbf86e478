//! Reduces the instructions of either processor to the few effects that tell who calls whom, and with which constants.

mod aarch64;
mod x86_64;

use std::ops::Range;

use crate::image::{Architecture, Image};

/// A general register, numbered below `REGISTERS`.
pub(crate) type Register = usize;
pub(crate) const REGISTERS: usize = 32;

/// An address in memory: a register's value, if there is one, plus a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Place {
    pub(crate) base: Option<Register>,
    pub(crate) offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Destination {
    Direct(u64),
    InRegister(Register),
    InMemory(Place),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effect {
    /// The start of a page, to which a later instruction adds the rest of an address.
    Page(Register, u64),
    Address(Register, Place),
    Constant(Register, u64),
    Copy {
        to: Register,
        from: Register,
    },
    Load(Register, Place),
    /// The register gets a value that is not followed.
    Overwrite(Register),
    Call(Destination),
    Jump(Destination),
    /// A jump with a condition.
    Branch(u64),
    Return,
    /// It does nothing, or only marks where a call may land.
    Padding,
    Other,
}

pub(crate) struct Instruction {
    pub(crate) bytes: Range<u64>,
    pub(crate) effect: Effect,
}

/// How functions call each other.
pub(crate) struct Convention {
    pub(crate) result: Register,
    /// The second and the third. The first of a method is its object.
    pub(crate) arguments: [Register; 2],
    /// One bit for each register that keeps its value across a call.
    pub(crate) preserved: u32,
}

impl Architecture {
    pub(crate) fn convention(self) -> Convention {
        match self {
            Architecture::Aarch64 => aarch64::CONVENTION,
            Architecture::X86_64 => x86_64::CONVENTION,
        }
    }
}

/// The instructions in this range, in the order of their addresses.
pub(crate) fn instructions(image: &Image, range: Range<u64>) -> Box<dyn Iterator<Item = Instruction> + '_> {
    let code = image.at(range.start);
    let code = code.get(..range.end.saturating_sub(range.start) as usize).unwrap_or(code);
    match image.architecture {
        Architecture::Aarch64 => Box::new(aarch64::decode(code, range.start)),
        Architecture::X86_64 => Box::new(x86_64::decode(code, range.start)),
    }
}
