//! Follows constants and addresses through registers, along a function's instructions in the order of their addresses.
//! It ignores branches: the values that matter here are made just before they are used.

use crate::decode::{self, Destination, Effect, Place, REGISTERS};
use crate::image::Image;
use crate::relocations::Pointer;

/// No stub of the linker's, and no run of moves that a compiler outlines, is longer.
const SHORT_CODE_BYTES: u64 = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Value {
    #[default]
    Unknown,
    Constant(u64),
    Page(u64),
    Address(u64),
    /// By the index of its symbol.
    Import(usize),
    /// What the function at this address has returned.
    ResultOf(u64),
}

#[derive(Clone)]
pub(crate) struct Machine<'a> {
    image: &'a Image,
    pub(crate) registers: [Value; REGISTERS],
}

impl<'a> Machine<'a> {
    pub(crate) fn new(image: &'a Image) -> Self {
        Machine { image, registers: Default::default() }
    }

    fn address(&self, Place { base, offset }: Place) -> Option<u64> {
        match base.map_or(Value::Address(0), |register| self.registers[register]) {
            Value::Page(start) | Value::Address(start) => Some(start.wrapping_add(offset)),
            Value::Unknown | Value::Constant(_) | Value::Import(_) | Value::ResultOf(_) => None,
        }
    }

    fn load(&self, place: Place) -> Value {
        match self.address(place).and_then(|address| self.image.pointers.get(&address)) {
            Some(&(Pointer::InData(address) | Pointer::InLinkersTable(address))) => Value::Address(address),
            Some(&Pointer::Import(index)) => Value::Import(index),
            None => Value::Unknown,
        }
    }

    fn value_of(&self, destination: Destination) -> Value {
        match destination {
            Destination::Direct(address) => Value::Address(address),
            Destination::InRegister(register) => self.registers[register],
            Destination::InMemory(place) => self.load(place),
        }
    }

    /// Where a call or a jump leads, past the linker's stub if there is one.
    pub(crate) fn destination(&self, destination: Destination) -> Value {
        let Value::Address(address) = self.value_of(destination) else { return self.value_of(destination) };
        let mut stub = Machine::new(self.image);
        match stub.run_short_code(address) {
            Some(Effect::Jump(onward @ (Destination::InRegister(_) | Destination::InMemory(_)))) => {
                Some(stub.value_of(onward)).filter(|&it| it != Value::Unknown).unwrap_or(Value::Address(address))
            }
            _ => Value::Address(address),
        }
    }

    /// Runs the code at this address if it only sets registers, and gives the jump or the return that ends it.
    pub(crate) fn run_short_code(&mut self, address: u64) -> Option<Effect> {
        for instruction in decode::instructions(self.image, address..address.saturating_add(SHORT_CODE_BYTES)) {
            match instruction.effect {
                end @ (Effect::Jump(_) | Effect::Return) => return Some(end),
                Effect::Call(_) | Effect::Branch(_) | Effect::Overwrite(_) | Effect::Other => return None,
                effect => _ = self.apply(effect),
            }
        }
        None
    }

    /// Gives the value that the instruction has put in a register. A call is for `return_from`.
    pub(crate) fn apply(&mut self, effect: Effect) -> Value {
        let (register, value) = match effect {
            Effect::Page(register, page) => (register, Value::Page(page)),
            Effect::Address(register, place) => (register, self.address(place).map_or(Value::Unknown, Value::Address)),
            Effect::Constant(register, number) => (register, Value::Constant(number)),
            Effect::Copy { to, from } => (to, self.registers[from]),
            Effect::Load(register, place) => (register, self.load(place)),
            Effect::Overwrite(register) => (register, Value::Unknown),
            Effect::Call(_)
            | Effect::Jump(_)
            | Effect::Branch(_)
            | Effect::Return
            | Effect::Padding
            | Effect::Other => {
                return Value::Unknown;
            }
        };
        self.registers[register] = value;
        value
    }

    pub(crate) fn return_from(&mut self, callee: Value) {
        let convention = self.image.architecture.convention();
        for register in (0..REGISTERS).filter(|register| convention.preserved >> register & 1 == 0) {
            self.registers[register] = Value::Unknown;
        }
        if let Value::Address(function) = callee {
            self.registers[convention.result] = Value::ResultOf(function);
        }
    }
}
