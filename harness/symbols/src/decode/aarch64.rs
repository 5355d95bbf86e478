//! The effects of arm64's instructions.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{self, InstDecoder, Opcode, Operand};

use super::{Convention, Destination, Effect, Instruction, Place, Register};

pub(super) const CONVENTION: Convention = Convention { result: 0, arguments: [1, 2], preserved: 0x3ff8_0000 };

/// The zero register, or the stack pointer.
const ZERO: Register = 31;

fn register(operand: Operand) -> Option<Register> {
    match operand {
        Operand::Register(_, number) | Operand::RegisterOrSP(_, number) => Some(number.into()),
        _ => None,
    }
}

fn number(operand: Operand) -> Option<u64> {
    match operand {
        Operand::Immediate(value) => Some(value.into()),
        Operand::Imm64(value) => Some(value),
        Operand::ImmShift(value, shift) => u64::from(value).checked_shl(shift.into()),
        _ => None,
    }
}

fn effect(a64::Instruction { opcode, operands }: a64::Instruction, address: u64) -> Option<Effect> {
    let [first, second, third, _] = operands;
    let relative_to = |start: u64| {
        operands.iter().find_map(|operand| match operand {
            Operand::PCOffset(offset) => Some(start.wrapping_add_signed(*offset)),
            _ => None,
        })
    };
    Some(match (opcode, second, third) {
        (Opcode::BL, ..) => Effect::Call(Destination::Direct(relative_to(address)?)),
        (Opcode::BLR, ..) => Effect::Call(Destination::InRegister(register(first)?)),
        (Opcode::B, ..) => Effect::Jump(Destination::Direct(relative_to(address)?)),
        (Opcode::BR, ..) => Effect::Jump(Destination::InRegister(register(first)?)),
        (Opcode::Bcc(_) | Opcode::CBZ | Opcode::CBNZ | Opcode::TBZ | Opcode::TBNZ, ..) => {
            Effect::Branch(relative_to(address)?)
        }
        (Opcode::RET | Opcode::RETAA | Opcode::RETAB, ..) => Effect::Return,
        (Opcode::HINT, ..) => Effect::Padding,
        (Opcode::ADRP, ..) => Effect::Page(register(first)?, relative_to(address & !0xfff)?),
        (Opcode::ADR, ..) => Effect::Address(register(first)?, Place { base: None, offset: relative_to(address)? }),
        (Opcode::ADD, ..) if number(third).is_some() => {
            Effect::Address(register(first)?, Place { base: register(second), offset: number(third)? })
        }
        (Opcode::MOVZ, ..) => Effect::Constant(register(first)?, number(second)?),
        // `mov` is an `orr` with zero.
        (Opcode::ORR, _, Operand::RegShift(_, 0, _, from)) if register(second) == Some(ZERO) => match from.into() {
            ZERO => Effect::Constant(register(first)?, 0),
            from => Effect::Copy { to: register(first)?, from },
        },
        (Opcode::ORR, ..) if register(second) == Some(ZERO) && number(third).is_some() => {
            Effect::Constant(register(first)?, number(third)?)
        }
        (Opcode::LDR, Operand::RegPreIndex(base, offset, false), _) => {
            Effect::Load(register(first)?, Place { base: Some(base.into()), offset: i64::from(offset).cast_unsigned() })
        }
        (Opcode::STR | Opcode::STUR | Opcode::STP | Opcode::STRB | Opcode::STRH | Opcode::STRW, ..) => Effect::Other,
        _ => Effect::Overwrite(register(first)?),
    })
}

pub(super) fn decode(code: &[u8], start: u64) -> impl Iterator<Item = Instruction> {
    code.chunks_exact(4).zip((start..).step_by(4)).map(|(word, address)| {
        let decoded = InstDecoder::default().decode(&mut U8Reader::new(word)).ok();
        let effect = decoded.and_then(|decoded| effect(decoded, address)).unwrap_or(Effect::Other);
        Instruction { bytes: address..address + 4, effect }
    })
}
