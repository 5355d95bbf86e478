//! Differential oracles: two interpreters that ran one model on the same inputs must give the same outputs.
//!
//! A case drives both with ordinary steps, and a `Compare` step then only reads their outputs. So a crash in either is
//! an ordinary crash. `history` decides whether the two runs can be compared, `tolerance` how closely they must agree,
//! and `values` whether they do.

mod history;
mod tolerance;
mod values;

pub use history::{History, Written};
pub use tolerance::Tolerance;
pub use values::Output;

use crate::{Case, Check, Handle, Step};

/// What sets two interpreters apart, and so what a difference between their outputs is put down to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Oracle {
    /// Nothing but what they did before, such as running at other shapes.
    Reuse,
    /// The number of their threads.
    Threads,
    /// One has the XNNPACK delegate, and the other only the built-in kernels.
    Xnnpack,
}

impl Oracle {
    /// What a run in which it sees a difference is reported as.
    pub fn check(self) -> Check {
        match self {
            Oracle::Reuse => Check::ReuseDiffers,
            Oracle::Threads => Check::ThreadsDiffer,
            Oracle::Xnnpack => Check::XnnpackDiffers,
        }
    }
}

/// Why two runs need not give the same outputs, or why nobody can say how near to each other those must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum NotComparable {
    #[strum(serialize = "only the c and python bindings compare outputs")]
    Binding,
    #[strum(serialize = "the last call of each session must be an invoke with values that succeeded")]
    NotRun,
    #[strum(serialize = "the two sessions ran other signatures, shapes or values")]
    OtherInputs,
    #[strum(serialize = "a rule was broken, a model is damaged, or an output was written to")]
    Tampered,
    #[strum(serialize = "a variant need not be a valid model")]
    Variant,
    #[strum(serialize = "the operators of a user's model are not known")]
    UsersModel,
    #[strum(serialize = "the model does not declare these shapes")]
    UndeclaredShape,
    #[strum(serialize = "the model draws random numbers")]
    Random,
    #[strum(serialize = "the model keeps a state, and has run before")]
    Stateful,
    #[strum(serialize = "after a refusal, TFLite may have taken XNNPACK away")]
    DelegateInDoubt,
    #[strum(serialize = "the model can turn a rounding error into a large one")]
    AmplifiesRounding,
    #[strum(serialize = "the values are too large for rounding errors to stay small")]
    LargeValues,
    #[strum(serialize = "the outputs hold no values to compare")]
    NoValues,
}

/// How a session was made.
#[derive(Clone, Copy)]
pub struct Setup {
    /// Its own handle, unless it is a runner.
    pub interpreter: Handle,
    pub model: Handle,
    /// Only a runner has one.
    pub signature: Option<u8>,
    pub threads: i32,
    pub xnnpack: bool,
}

impl Setup {
    fn oracle_against(self, other: Setup) -> Oracle {
        if self.xnnpack != other.xnnpack {
            Oracle::Xnnpack
        } else if self.threads != other.threads {
            Oracle::Threads
        } else {
            Oracle::Reuse
        }
    }
}

impl Case {
    /// `None` if no step makes that session.
    pub fn setup_of(&self, on: Handle) -> Option<Setup> {
        self.steps.iter().find_map(|step| match *step {
            Step::CreateInterpreter { interpreter, model, threads, xnnpack, .. } if interpreter == on => {
                let xnnpack = self.binding.uses_xnnpack(xnnpack);
                Some(Setup { interpreter, model, signature: None, threads, xnnpack })
            }
            Step::OpenRunner { runner, interpreter, signature } if runner == on => {
                Some(Setup { signature: Some(signature), ..self.setup_of(interpreter)? })
            }
            _ => None,
        })
    }

    /// The oracle that one of its steps consults, if that is a `Compare`.
    pub fn oracle_of(&self, step: &Step) -> Option<Oracle> {
        let Step::Compare { on, reference } = *step else { return None };
        Some(self.setup_of(on)?.oracle_against(self.setup_of(reference)?))
    }

    pub fn has_comparison(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Compare { .. }))
    }
}
