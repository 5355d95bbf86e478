//! The edits that make a variant of a form, as a case stores them.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::data_type::DataType;
use crate::form::Quantisation;

/// One change to the main graph of a form. A tensor has the name that the table gives it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Edit {
    /// An option, by its name in TFLite's schema, in every operator that has it.
    SetOption {
        name: String,
        value: OptionValue,
    },
    SetType {
        tensors: Tensors,
        to: DataType,
    },
    SetQuantisation {
        tensors: Tensors,
        to: Quantisation,
    },
    /// An input becomes a constant, or a constant that holds data becomes an input.
    ToggleConstant {
        tensor: String,
    },
    SetShape {
        tensor: String,
        to: Vec<i32>,
    },
    /// Every dimension of this size, in all but the parameters.
    ReplaceSize {
        from: i32,
        to: i32,
    },
    /// The first operator's operands from one place to another, counted from 0.
    SetOperands {
        first: u8,
        last: u8,
        to: Operand,
    },
    /// The first operator has so many inputs. Any new one is the graph's first tensor.
    SetInputCount(u8),
    /// The first operator has so many outputs. Any new one is the graph's last tensor.
    SetOutputCount(u8),
    /// The first operator gets this table of options, by its name in the schema, with every field left out.
    ReplaceOptions(String),
    /// The same, for a table that the schema does not have.
    UnknownOptions {
        code: u8,
    },
    /// The first operator asks for this version of itself.
    SetVersion(u16),
    /// The first operator becomes the custom operator of this name.
    MakeCustom(String),
}

impl Edit {
    /// Whether it sets one part of the model against the others, as no converter would. No edit changes a called graph.
    pub(crate) fn is_mismatch(&self, calls_graphs: bool, has_new_constants: bool) -> bool {
        match self {
            // An input that has become a constant counts among the weights.
            Edit::SetType { tensors: Tensors::Weights, .. } if has_new_constants => true,
            Edit::SetType { tensors: Tensors::Named(_), .. }
            | Edit::SetOperands { .. }
            | Edit::SetInputCount(_)
            | Edit::SetOutputCount(_)
            | Edit::ReplaceOptions(_)
            | Edit::UnknownOptions { .. } => true,
            Edit::SetType { .. } | Edit::SetShape { .. } | Edit::ReplaceSize { .. } => calls_graphs,
            Edit::SetOption { .. }
            | Edit::SetQuantisation { .. }
            | Edit::ToggleConstant { .. }
            | Edit::SetVersion(_)
            | Edit::MakeCustom(_) => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Tensors {
    Named(String),
    /// Those that have the model's element type, and are neither weights nor a bias.
    OfModelType,
    /// The constants that hold data in two dimensions or more.
    Weights,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operand {
    Named(String),
    Omitted,
    /// A place in the graph's list of tensors, which need not exist.
    Index(i8),
}

/// An enum or a bool is given as its number. The value need not be of the type that its option has.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OptionValue {
    Int(i32),
    Float(Float),
    List(Vec<i32>),
}

/// Two of these are equal when their bits are, as the models that hold them are then.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Float(pub(super) f32);

impl PartialEq for Float {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Float {}

impl Hash for Float {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

/// What an edit changes, without the value that it gives.
#[derive(PartialEq)]
pub(super) enum Aspect {
    Option(String),
    Type(Tensors),
    Quantisation(Tensors),
    /// Whether this tensor is a constant.
    Constant(String),
    Shape(String),
    /// The dimensions of this size.
    Size(i32),
    /// The operands from this place on.
    Operands(u8),
    InputCount,
    OutputCount,
    OptionsTable,
    /// Which operator it is, or which version.
    Code,
}

impl Edit {
    pub(super) fn aspect(&self) -> Aspect {
        match self {
            Edit::SetOption { name, .. } => Aspect::Option(name.clone()),
            Edit::SetType { tensors, .. } => Aspect::Type(tensors.clone()),
            Edit::SetQuantisation { tensors, .. } => Aspect::Quantisation(tensors.clone()),
            Edit::ToggleConstant { tensor } => Aspect::Constant(tensor.clone()),
            Edit::SetShape { tensor, .. } => Aspect::Shape(tensor.clone()),
            Edit::ReplaceSize { from, .. } => Aspect::Size(*from),
            Edit::SetOperands { first, .. } => Aspect::Operands(*first),
            Edit::SetInputCount(_) => Aspect::InputCount,
            Edit::SetOutputCount(_) => Aspect::OutputCount,
            Edit::ReplaceOptions(_) | Edit::UnknownOptions { .. } => Aspect::OptionsTable,
            Edit::SetVersion(_) | Edit::MakeCustom(_) => Aspect::Code,
        }
    }

    /// The one tensor that it names, if it does.
    pub(super) fn tensor(&self) -> Option<&str> {
        match self {
            Edit::SetType { tensors: Tensors::Named(name), .. }
            | Edit::SetQuantisation { tensors: Tensors::Named(name), .. }
            | Edit::ToggleConstant { tensor: name }
            | Edit::SetShape { tensor: name, .. }
            | Edit::SetOperands { to: Operand::Named(name), .. } => Some(name),
            _ => None,
        }
    }
}
