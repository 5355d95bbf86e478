//! Cases and everything that can be decided about them without running TFLite.

mod binding;
mod builder;
mod case;
mod compare;
mod contract;
mod correct;
mod draw;
mod explore;
mod format;
mod generate;
mod handles;
mod known;
mod learn;
mod lifetimes;
mod like;
pub mod limits;
mod model;
mod mutate;
mod odds;
mod operands;
mod probe;
pub mod protocol;
mod quantity;
mod reach;
mod rule;
mod shrink;
mod simplify;
mod step;
mod trigger;

pub use binding::{Abilities, Binding, Interface};
pub use builder::{InterpreterOptions, Steps};
pub use case::{Case, Expect, Explore, FileRef, InvalidCase};
pub use compare::{History, NotComparable, Oracle, Output, Tolerance};
pub use contract::{BufferFacts, Contract, Facts, Reply, TensorFacts, Verdict};
pub use correct::corrections;
pub use draw::draw;
pub use explore::{FaultsToSkip, Skip, skip};
pub use format::FormatError;
pub use generate::Subject;
pub use known::{FaultIndex, FaultKind, KnownFault, KnownFaults, Site};
pub use learn::learn;
pub use model::{
    Aspect, Composed, Edit, Element, Form, Graph, Kernel, Model, Operand, OperatorModel, Port, Synthetic, TensorValues,
    forms,
};
pub use mutate::{Source, mutate, mutate_mapping, mutate_variants};
pub use odds::Odds;
pub use operands::{DrawnInputs, draw_inputs};
pub use probe::{Probe, ProbeEnding};
pub use quantity::{Quantity, Relation};
pub use reach::Reach;
pub use rule::{Blame, Rule};
pub use shrink::{Shrunk, shrink, shrink_towards};
pub use step::{Backing, Claim, Contents, Handle, Length, Primitive, Size, Step, StepKind, Tensor};
pub use trigger::{Condition, Moment};

/// The runtime that a stored list of faults means when it names none.
pub const FIRST_RUNTIME: &str = "2.14";
/// The runtime that new fuzzing uses unless another is chosen.
pub const DEFAULT_RUNTIME: &str = "current";

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
