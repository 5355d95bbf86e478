//! A library's functions: where each lies, what it calls, and which addresses it takes.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use crate::Offset;
use crate::decode::{self, Destination, Effect};
use crate::evaluate::{Machine, Value};
use crate::image::Image;
use crate::relocations::Pointer;

/// A function's place in the order of addresses.
pub(crate) type FunctionId = usize;

/// What one function refers to, by address.
#[derive(Default)]
struct References {
    calls: Vec<u64>,
    jumps: Vec<u64>,
    addresses: Vec<u64>,
}

pub(crate) struct Function {
    pub(crate) code: Range<u64>,
    /// Those that it ends by jumping to. It is then no longer on the stack.
    pub(crate) jumps_to: Vec<FunctionId>,
    /// Those, and the ones that it calls or takes the address of.
    pub(crate) uses: Vec<FunctionId>,
    pub(crate) used_by: Vec<FunctionId>,
    /// The addresses that it takes, of data or of code.
    pub(crate) addresses: Vec<u64>,
    pub(crate) call_count: usize,
}

pub(crate) struct Program {
    pub(crate) functions: Vec<Function>,
    /// Each address that a function takes, in order.
    takers: Vec<(u64, FunctionId)>,
}

struct Scanner<'a> {
    image: &'a Image,
    /// Where the direct calls of each address lead.
    destinations: HashMap<u64, Value>,
}

impl Scanner<'_> {
    fn destination(&mut self, machine: &Machine, destination: Destination) -> Value {
        match destination {
            Destination::Direct(to) => *self.destinations.entry(to).or_insert_with(|| machine.destination(destination)),
            Destination::InRegister(_) | Destination::InMemory(_) => machine.destination(destination),
        }
    }

    fn scan(&mut self, code: &Range<u64>) -> References {
        let (mut machine, mut found) = (Machine::new(self.image), References::default());
        for instruction in decode::instructions(self.image, code.clone()) {
            let (list, value) = match instruction.effect {
                Effect::Call(destination) => {
                    let callee = self.destination(&machine, destination);
                    machine.return_from(callee);
                    (&mut found.calls, callee)
                }
                Effect::Jump(Destination::Direct(to)) | Effect::Branch(to) if code.contains(&to) => continue,
                Effect::Branch(to) => (&mut found.jumps, self.destination(&machine, Destination::Direct(to))),
                Effect::Jump(destination) => (&mut found.jumps, self.destination(&machine, destination)),
                effect => (&mut found.addresses, machine.apply(effect)),
            };
            if let Value::Address(address) = value {
                list.push(address);
            }
        }
        found
    }
}

/// In order, and with none that overlaps the next.
fn separated(mut bounds: Vec<Range<u64>>) -> Vec<Range<u64>> {
    bounds.sort_unstable_by_key(|code| code.start);
    for next in 1..bounds.len() {
        bounds[next - 1].end = bounds[next - 1].end.min(bounds[next].start);
    }
    bounds.retain(|code| !code.is_empty());
    bounds
}

fn place_among(bounds: &[Range<u64>], address: u64) -> Option<usize> {
    let place = bounds.partition_point(|code| code.end <= address);
    bounds.get(place)?.contains(&address).then_some(place)
}

/// Assembly has no unwind entry. Such a function starts wherever something points between two that have one.
fn with_assembly(known: &[Range<u64>], pointed_to: impl Iterator<Item = u64>) -> Vec<Range<u64>> {
    let all_code = known.first().zip(known.last()).map_or(0..0, |(first, last)| first.start..last.end);
    let starts: BTreeSet<u64> =
        pointed_to.filter(|it| all_code.contains(it) && place_among(known, *it).is_none()).collect();
    separated(known.iter().cloned().chain(starts.into_iter().map(|start| start..all_code.end)).collect())
}

impl Program {
    pub(crate) fn of(image: &Image) -> Program {
        let mut scanner = Scanner { image, destinations: HashMap::new() };
        let known = separated(crate::unwind::function_bounds(image).unwrap_or_default());
        let mut scanned: HashMap<u64, References> = known.iter().map(|code| (code.start, scanner.scan(code))).collect();
        let in_code = scanned.values().flat_map(|it| it.calls.iter().chain(&it.jumps).chain(&it.addresses)).copied();
        let bounds = with_assembly(&known, in_code.chain(pointers_in_data(image)));

        let function = |code: &Range<u64>| {
            let References { calls, jumps, mut addresses } =
                scanned.remove(&code.start).unwrap_or_else(|| scanner.scan(code));
            addresses.sort_unstable();
            addresses.dedup();
            let holder = |address: &u64| place_among(&bounds, *address);
            let start = |address: &u64| holder(address).filter(|&id| bounds[id].start == *address);
            let jumps_to: Vec<FunctionId> = jumps.iter().filter_map(holder).collect();
            let mut uses: Vec<FunctionId> = calls.iter().filter_map(holder).collect();
            uses.extend(jumps_to.iter().copied().chain(addresses.iter().filter_map(start)));
            uses.sort_unstable();
            uses.dedup();
            Function { code: code.clone(), jumps_to, uses, used_by: Vec::new(), addresses, call_count: calls.len() }
        };
        let mut functions: Vec<Function> = bounds.iter().map(function).collect();
        let mut takers = Vec::new();
        for id in 0..functions.len() {
            takers.extend(functions[id].addresses.iter().map(|&address| (address, id)));
            for used in functions[id].uses.clone() {
                functions[used].used_by.push(id);
            }
        }
        takers.sort_unstable();
        Program { functions, takers }
    }

    pub(crate) fn holder_of(&self, address: u64) -> Option<FunctionId> {
        let id = self.functions.partition_point(|function| function.code.end <= address);
        self.functions.get(id)?.code.contains(&address).then_some(id)
    }

    pub(crate) fn starting_at(&self, address: u64) -> Option<FunctionId> {
        self.holder_of(address).filter(|&id| self.functions[id].code.start == address)
    }

    /// The functions that refer to a string with this text in it.
    pub(crate) fn with_text(&self, image: &Image, text: &str) -> BTreeSet<FunctionId> {
        let takers_of = |range: Range<u64>| {
            let first = self.takers.partition_point(|&(address, _)| address < range.start);
            self.takers[first..].iter().take_while(move |(address, _)| range.contains(address)).map(|&(_, id)| id)
        };
        image.strings_with(text).into_iter().flat_map(takers_of).collect()
    }

    /// These functions, and all that can be reached from them by following `next`.
    pub(crate) fn reach<Next: IntoIterator<Item = FunctionId>>(
        &self,
        starts: impl IntoIterator<Item = FunctionId>,
        next: impl Fn(FunctionId) -> Next,
    ) -> BTreeSet<FunctionId> {
        let (mut waiting, mut reached) = (Vec::from_iter(starts), BTreeSet::new());
        while let Some(id) = waiting.pop() {
            if reached.insert(id) {
                waiting.extend(next(id));
            }
        }
        reached
    }

    /// The functions that may be on top of the stack in the place of this one.
    pub(crate) fn continuations(&self, id: FunctionId) -> BTreeSet<FunctionId> {
        self.reach([id], |id| self.functions[id].jumps_to.iter().copied())
    }

    /// Each call of a function, with where it leads.
    pub(crate) fn calls(&self, image: &Image, id: FunctionId) -> Vec<(Range<u64>, Value)> {
        let (mut machine, mut calls) = (Machine::new(image), Vec::new());
        for instruction in decode::instructions(image, self.functions[id].code.clone()) {
            if let Effect::Call(destination) = instruction.effect {
                // A register's value may be left from another branch.
                let is_certain = !matches!(destination, Destination::InRegister(_));
                let callee = if is_certain { machine.destination(destination) } else { Value::Unknown };
                calls.push((instruction.bytes, callee));
                machine.return_from(callee);
            } else {
                machine.apply(instruction.effect);
            }
        }
        calls
    }

    /// Whether the instruction at `caller` names the function of this frame, or an import for a frame of another module.
    pub(crate) fn calls_directly(&self, image: &Image, caller: u64, inner: Offset) -> bool {
        match (self.call_at(image, caller), inner) {
            (Some(Value::Import(_)), None) => true,
            (Some(Value::Address(callee)), Some(inner)) => {
                let pair = self.holder_of(callee).zip(self.holder_of(inner));
                pair.is_some_and(|(callee, inner)| self.continuations(callee).contains(&inner))
            }
            _ => false,
        }
    }

    /// Where the instruction at this address leads, if it is a call.
    pub(crate) fn call_at(&self, image: &Image, address: u64) -> Option<Value> {
        let mut calls = self.calls(image, self.holder_of(address)?).into_iter();
        calls.find(|(bytes, _)| bytes.contains(&address)).map(|(_, callee)| callee)
    }
}

/// The addresses that variables and tables of virtual functions hold.
pub(crate) fn pointers_in_data(image: &Image) -> impl Iterator<Item = u64> {
    image.pointers.values().filter_map(|pointer| match pointer {
        Pointer::InData(address) => Some(*address),
        Pointer::InLinkersTable(_) | Pointer::Import(_) => None,
    })
}
