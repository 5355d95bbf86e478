//! The effects of x86-64's instructions.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind};

use super::{Convention, Destination, Effect, Instruction, Place, Register};

/// The result is in `rax`, and the arguments in `rsi` and `rdx`. `rbx`, `rbp` and `r12` to `r15` are preserved.
pub(super) const CONVENTION: Convention = Convention { result: 0, arguments: [6, 2], preserved: 0xf028 };

fn general(register: iced_x86::Register) -> Option<Register> {
    register.is_gpr().then(|| register.full_register().number())
}

fn register(instruction: &iced_x86::Instruction, operand: u32) -> Option<Register> {
    (instruction.op_kind(operand) == OpKind::Register).then(|| general(instruction.op_register(operand)))?
}

fn place(instruction: &iced_x86::Instruction) -> Option<Place> {
    let offset = instruction.memory_displacement64();
    match instruction.memory_index() {
        _ if instruction.is_ip_rel_memory_operand() => Some(Place { base: None, offset }),
        iced_x86::Register::None => Some(Place { base: Some(general(instruction.memory_base())?), offset }),
        _ => None,
    }
}

fn indirect_destination(instruction: &iced_x86::Instruction) -> Destination {
    const NOWHERE: Place = Place { base: None, offset: 0 };
    match register(instruction, 0) {
        Some(register) => Destination::InRegister(register),
        None => Destination::InMemory(place(instruction).unwrap_or(NOWHERE)),
    }
}

fn write_to(to: Register, instruction: &iced_x86::Instruction) -> Option<Effect> {
    Some(match (instruction.mnemonic(), instruction.op1_kind()) {
        (Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Push, _) => Effect::Other,
        (Mnemonic::Lea, _) => Effect::Address(to, place(instruction)?),
        (Mnemonic::Mov, OpKind::Memory) => Effect::Load(to, place(instruction)?),
        (Mnemonic::Mov, OpKind::Register) => Effect::Copy { to, from: register(instruction, 1)? },
        (Mnemonic::Mov, _) => Effect::Constant(to, instruction.try_immediate(1).ok()?),
        (Mnemonic::Xor, _) if register(instruction, 1) == Some(to) => Effect::Constant(to, 0),
        _ => return None,
    })
}

fn effect(instruction: &iced_x86::Instruction) -> Effect {
    let direct = instruction.near_branch_target();
    match (instruction.flow_control(), register(instruction, 0)) {
        _ if matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Endbr64) => Effect::Padding,
        (FlowControl::Call, _) => Effect::Call(Destination::Direct(direct)),
        (FlowControl::IndirectCall, _) => Effect::Call(indirect_destination(instruction)),
        (FlowControl::UnconditionalBranch, _) => Effect::Jump(Destination::Direct(direct)),
        (FlowControl::IndirectBranch, _) => Effect::Jump(indirect_destination(instruction)),
        (FlowControl::ConditionalBranch, _) => Effect::Branch(direct),
        (FlowControl::Return, _) => Effect::Return,
        (_, Some(to)) => write_to(to, instruction).unwrap_or(Effect::Overwrite(to)),
        (_, None) => Effect::Other,
    }
}

pub(super) fn decode(code: &[u8], start: u64) -> impl Iterator<Item = Instruction> {
    let decoded = Decoder::with_ip(64, code, start, DecoderOptions::NONE).into_iter();
    decoded.map(|it| Instruction { bytes: it.ip()..it.next_ip(), effect: effect(&it) })
}
