//! Finds each operator's entries, in the code that registers them.
//!
//! An operator resolver calls `AddBuiltin(code, registration)` or `AddCustom(name, registration)` for each operator. A
//! `TfLiteRegistration` starts with pointers to the four entries.

use std::collections::{BTreeMap, BTreeSet};

use schema::BuiltinOperator;
use serde::Serialize;

use crate::decode::{self, Effect};
use crate::evaluate::{Machine, Value};
use crate::image::Image;
use crate::program::{FunctionId, Program, pointers_in_data};
use crate::relocations::Pointer;

/// The name of the node that stands for all the operators which XNNPACK has taken.
pub const XNNPACK_DELEGATE: &str = "TfLiteXNNPackDelegate";
/// The offset of a registration's `custom_name`.
const CUSTOM_NAME: u64 = 48;
/// Every release registers far more. Fewer mean that the pattern has missed the real resolver, and fitted by chance.
const FEWEST_OPERATORS: usize = 30;
/// How many functions may pass a registration on before one of them has it.
const MOST_FORWARDS: usize = 4;

/// One of the four functions of a registration, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Init,
    Free,
    Prepare,
    Invoke,
}

/// A function through which the interpreter enters an operator. One that is registered at run time has no known role.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry {
    pub(crate) operator: String,
    pub(crate) role: Option<Role>,
}

pub(crate) type Entries = BTreeSet<Entry>;
type Registration = Vec<(FunctionId, Option<Role>)>;

struct Finder<'a> {
    image: &'a Image,
    program: &'a Program,
}

impl Finder<'_> {
    fn registration_at(&self, address: u64) -> Option<Registration> {
        let mut found = Vec::new();
        for (place, role) in (0..).zip([Role::Init, Role::Free, Role::Prepare, Role::Invoke]) {
            match self.image.pointers.get(&address.checked_add(8 * place)?) {
                Some(&Pointer::InData(code)) => found.push((self.program.starting_at(code)?, Some(role))),
                Some(_) => return None,
                None => {}
            }
        }
        found.iter().any(|(_, role)| *role >= Some(Role::Prepare)).then_some(found)
    }

    /// What a function such as `Register_ADD` returns.
    fn registration_from(&self, mut id: FunctionId) -> Option<Registration> {
        for _ in 0..MOST_FORWARDS {
            let function = &self.program.functions[id];
            let in_data = function.addresses.iter().filter_map(|&address| self.registration_at(address));
            let in_code = function.addresses.iter().filter_map(|&address| self.program.starting_at(address));
            let found: Registration = in_data.flatten().chain(in_code.map(|entry| (entry, None))).collect();
            match function.uses[..] {
                _ if !found.is_empty() => return Some(found),
                [forwarded_to] => id = forwarded_to,
                _ => break,
            }
        }
        None
    }

    /// The operator and the registration that the registers hold as a call's arguments.
    fn arguments(&self, machine: &Machine) -> Option<(Registered, Registration)> {
        let [key, registration] = self.image.architecture.convention().arguments.map(|it| machine.registers[it]);
        let registration = match registration {
            Value::Address(address) => self.registration_at(address)?,
            Value::ResultOf(function) => self.registration_from(self.program.starting_at(function)?)?,
            _ => return None,
        };
        let is_name = |name: &&str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        let key = match key {
            Value::Constant(code) => Registered::Builtin(BuiltinOperator::from_code(code)?.name()),
            Value::Address(name) => {
                Registered::Custom(str::from_utf8(self.image.string_at(name)).ok().filter(is_name)?.into())
            }
            _ => return None,
        };
        Some((key, registration))
    }

    /// What a function registers, if it is a resolver.
    fn registered_by(&self, id: FunctionId) -> Option<Vec<(Registered, Registration)>> {
        let function = Some(&self.program.functions[id]).filter(|function| function.call_count >= FEWEST_OPERATORS)?;
        let (mut machine, mut found) = (Machine::new(self.image), Vec::new());
        for instruction in decode::instructions(self.image, function.code.clone()) {
            let (Effect::Call(destination) | Effect::Jump(destination)) = instruction.effect else {
                machine.apply(instruction.effect);
                continue;
            };
            let (callee, mut after) = (machine.destination(destination), machine.clone());
            // A build for size moves a call's last arguments, or the call too, into a function that many calls share.
            match if let Value::Address(address) = callee { after.run_short_code(address) } else { None } {
                Some(Effect::Return) => machine = after,
                end => {
                    found.extend(self.arguments(if end.is_some() { &after } else { &machine }));
                    machine.return_from(callee);
                }
            }
        }
        let builtins: BTreeSet<_> = found.iter().map(|(key, _)| key).filter(|key| key.is_builtin()).collect();
        (builtins.len() >= FEWEST_OPERATORS).then_some(found)
    }

    fn xnnpack(&self) -> Vec<(Registered, Registration)> {
        let is_its_name = |name: u64| self.image.at(name).starts_with(format!("{XNNPACK_DELEGATE}\0").as_bytes());
        let names: Vec<u64> = self.image.strings_with(XNNPACK_DELEGATE).iter().map(|it| it.end - 1).collect();
        let registration = |(place, pointer): (&u64, &Pointer)| match *pointer {
            Pointer::InData(name) if names.binary_search(&name).is_ok() && is_its_name(name) => Some((
                Registered::Custom(XNNPACK_DELEGATE.into()),
                self.registration_at(place.checked_sub(CUSTOM_NAME)?)?,
            )),
            _ => None,
        };
        self.image.pointers.iter().filter_map(registration).collect()
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, strum::EnumIs)]
enum Registered {
    Builtin(&'static str),
    Custom(String),
}

pub(crate) struct Operators {
    pub(crate) entries: BTreeMap<FunctionId, Entries>,
    /// The same for the functions that an entry ends by jumping to, and which then stand in its place on the stack.
    outermost: BTreeMap<FunctionId, Entries>,
    /// The functions that may run outside the operators, or whose callers are not all known.
    general: BTreeSet<FunctionId>,
}

impl Operators {
    pub(crate) fn of(image: &Image, program: &Program) -> Operators {
        let (finder, all) = (Finder { image, program }, 0..program.functions.len());
        let mut entries: BTreeMap<FunctionId, Entries> = BTreeMap::new();
        for (key, registration) in
            all.clone().filter_map(|id| finder.registered_by(id)).flatten().chain(finder.xnnpack())
        {
            let operator = match key {
                Registered::Builtin(name) => name.to_owned(),
                Registered::Custom(name) => name,
            };
            for (id, role) in registration {
                entries.entry(id).or_default().insert(Entry { operator: operator.clone(), role });
            }
        }
        let mut outermost: BTreeMap<FunctionId, Entries> = BTreeMap::new();
        for (&entry, served) in &entries {
            for id in program.continuations(entry) {
                outermost.entry(id).or_default().extend(served.iter().cloned());
            }
        }
        let uncalled = all.filter(|&id| program.functions[id].used_by.is_empty());
        let in_tables = pointers_in_data(image).filter_map(|address| program.starting_at(address));
        let is_no_entry = |id: &FunctionId| !entries.contains_key(id);
        let uses = |id: FunctionId| program.functions[id].uses.iter().copied().filter(is_no_entry);
        let general = program.reach(uncalled.chain(in_tables).filter(is_no_entry), uses);
        Operators { entries, outermost, general }
    }

    /// The entries whose outermost frame may be this function's.
    pub(crate) fn starting_with(&self, id: FunctionId) -> Option<&Entries> {
        self.outermost.get(&id)
    }

    /// The entries that lead to this function, if nothing else does.
    pub(crate) fn only_users_of(&self, program: &Program, id: FunctionId) -> Option<Entries> {
        let is_of_operators = |id: &FunctionId| !self.general.contains(id);
        let users = |id: FunctionId| program.functions[id].used_by.iter().copied().filter(is_of_operators);
        let reached = program.reach(Some(id).filter(is_of_operators), users);
        let entries: Entries = reached.iter().filter_map(|id| self.entries.get(id)).flatten().cloned().collect();
        (!entries.is_empty()).then_some(entries)
    }
}
