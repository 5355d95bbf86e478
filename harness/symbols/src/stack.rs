//! Names a stack: each frame, and the operator that it lies in.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::components::{Component, Components};
use crate::evaluate::Value;
use crate::image::Image;
use crate::operators::{Entries, Operators, Role};
use crate::program::{FunctionId, Program};
use crate::{Offset, demangle, landmarks};

/// How many of the innermost function's callees are listed.
const CALLEES: usize = 4;

/// What is known of a function. All but an exported name is inferred.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    pub name: Option<String>,
    pub is_exported: bool,
    /// The operators that run it, if it runs within those alone.
    pub operators: Vec<String>,
    pub component: Option<Component>,
}

impl Function {
    /// Its component, or else its operators.
    pub fn part_of(&self) -> Option<String> {
        match (self.component, &self.operators[..]) {
            (Some(component), _) => Some(component.to_string()),
            (None, []) => None,
            (None, few @ ([_] | [_, _] | [_, _, _])) => Some(few.join(" or ")),
            (None, many) => Some(format!("{} operators", many.len())),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameName {
    /// The offset at which its function starts.
    pub start: u64,
    #[serde(flatten)]
    pub function: Function,
    /// What it was calling. For the innermost frame, some of what its function calls.
    pub calls: Vec<String>,
}

impl std::fmt::Display for FrameName {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (&self.function.name, self.function.part_of()) {
            (Some(name), _) if self.function.is_exported => out.write_str(name)?,
            (Some(name), _) => write!(out, "{name} (inferred)")?,
            (None, Some(whole)) => write!(out, "code of {whole} (inferred)")?,
            (None, None) => out.write_str("?")?,
        }
        if self.calls.is_empty() { Ok(()) } else { write!(out, ", which calls {}", self.calls.join(", ")) }
    }
}

/// The operator that a stack lies in.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// Several, where operators share their code.
    pub operators: Vec<String>,
    pub role: Option<Role>,
}

#[derive(Clone, Debug)]
pub struct StackNames {
    /// One for each frame. That of another module, or of no known function, has none.
    pub frames: Vec<Option<FrameName>>,
    pub kernel: Option<Kernel>,
    /// The innermost function of the interpreter's core.
    pub core_function: Option<&'static str>,
}

pub(crate) struct Analysis {
    pub(crate) program: Program,
    operators: Operators,
    components: Components,
    landmarks: BTreeMap<FunctionId, &'static str>,
    /// The index of each exported function's symbol. A function that the linker has folded into another has several.
    exports: BTreeMap<FunctionId, Vec<usize>>,
}

fn operators_of(entries: &Entries) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(entries.iter().map(|entry| entry.operator.clone())))
}

impl Analysis {
    pub(crate) fn of(image: &Image) -> Analysis {
        let program = Program::of(image);
        let operators = Operators::of(image, &program);
        let mut exports: BTreeMap<FunctionId, Vec<usize>> = BTreeMap::new();
        for (index, symbol) in image.symbols().enumerate() {
            if let Some(id) = symbol.address.and_then(|address| program.starting_at(address)) {
                exports.entry(id).or_default().push(index);
            }
        }
        let (components, landmarks) = (Components::of(image, &program, &operators), landmarks::find(image, &program));
        Analysis { program, operators, components, landmarks, exports }
    }

    /// A function that several names share has none of its own.
    fn exported_name(&self, image: &Image, id: FunctionId) -> Option<String> {
        let mut names =
            self.exports.get(&id)?.iter().filter_map(|&index| demangle::readable(image.symbol(index)?.name));
        let first = names.next()?;
        names.all(|other| other == first).then_some(first)
    }

    /// Without its operators, which take longer to find.
    fn function(&self, image: &Image, id: FunctionId) -> Function {
        let exported = self.exported_name(image, id);
        Function {
            is_exported: exported.is_some(),
            name: exported.or(self.landmarks.get(&id).map(|&name| name.into())),
            operators: Vec::new(),
            component: self.components.of_function(&self.program, id),
        }
    }

    fn callee(&self, image: &Image, callee: Value) -> Option<String> {
        match callee {
            Value::Import(index) => demangle::readable(image.symbol(index)?.name),
            Value::Address(address) => {
                let Function { name, component, .. } = self.function(image, self.program.holder_of(address)?);
                name.or(component.map(|component| component.to_string()))
            }
            _ => None,
        }
    }

    fn frame(&self, image: &Image, stack: &[Offset], place: usize) -> Option<FrameName> {
        let offset = stack[place]?;
        let id = self.program.holder_of(offset)?;
        let mut function = self.function(image, id);
        function.operators =
            self.operators.only_users_of(&self.program, id).as_ref().map(operators_of).unwrap_or_default();
        let mut calls = self.program.calls(image, id);
        calls.retain(|(bytes, _)| place == 0 || bytes.contains(&offset));
        calls.sort_by_key(|(bytes, _)| bytes.start.abs_diff(offset));
        let mut names: Vec<String> = Vec::new();
        for name in calls.into_iter().filter_map(|(_, callee)| self.callee(image, callee)) {
            let is_own_component = function.component.is_some_and(|own| own.to_string() == name);
            if !names.contains(&name) && !is_own_component && name != "__stack_chk_fail" {
                names.push(name);
            }
            if names.len() == CALLEES {
                break;
            }
        }
        Some(FrameName { start: self.program.functions[id].code.start, function, calls: names })
    }

    /// The innermost entry that was called through its registration. If the stack does not go out that far, the entries
    /// that lead to all its frames.
    fn entries(&self, image: &Image, stack: &[Offset]) -> Option<Entries> {
        let is_direct =
            |place: usize| stack[place].is_none_or(|at| self.program.calls_directly(image, at, stack[place - 1]));
        let mut shared: Option<Entries> = None;
        for (place, offset) in stack.iter().enumerate() {
            let Some(id) = offset.and_then(|offset| self.program.holder_of(offset)) else { continue };
            if let (Some(entries), Some(Some(_))) = (self.operators.starting_with(id), stack.get(place + 1))
                && !is_direct(place + 1)
            {
                return Some(entries.clone());
            }
            // It may have called an operator that has left no frame. An entry further out would be that of a loop.
            let runs_operators = self.landmarks.get(&id).is_some_and(|name| landmarks::RUN_OPERATORS.contains(name));
            if runs_operators && !(1..=place).all(is_direct) {
                break;
            }
            if let Some(users) = self.operators.only_users_of(&self.program, id) {
                shared = Some(shared.map_or(users.clone(), |shared| &shared & &users));
            }
        }
        shared.filter(|entries| !entries.is_empty())
    }

    pub(crate) fn name(&self, image: &Image, stack: &[Offset]) -> StackNames {
        let kernel = self.entries(image, stack).map(|entries| {
            let roles = BTreeSet::from_iter(entries.iter().map(|entry| entry.role));
            Kernel {
                operators: operators_of(&entries),
                role: roles.first().copied().flatten().filter(|_| roles.len() == 1),
            }
        });
        let mut functions = stack.iter().filter_map(|offset| self.program.holder_of((*offset)?));
        StackNames {
            frames: (0..stack.len()).map(|place| self.frame(image, stack, place)).collect(),
            kernel,
            core_function: functions.find_map(|id| self.landmarks.get(&id).copied()),
        }
    }
}
