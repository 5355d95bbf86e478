//! The bindings, and what each of them can do. Other code asks [`Binding::abilities`], and does not name a binding.

use arbitrary::Arbitrary;
use serde::{Deserialize, Serialize};

/// How steps reach the library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Arbitrary, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Binding {
    C,
    Tflitec,
    #[arbitrary(skip)]
    Java,
}

/// What a binding needs a runtime to offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Interface {
    /// The classic C API.
    C,
    /// TFLite's Java classes and their JNI library.
    Jni,
}

/// The ways in which bindings differ, as far as anything outside their own code can tell.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub interface: Interface,
    /// The fuzzer draws cases on it, and mutates them.
    pub is_fuzzed: bool,
    /// The binding in which the minimiser tries to show the same fault.
    pub simpler: Option<Binding>,
    /// It honours a case's choice of XNNPACK.
    pub can_apply_xnnpack: bool,
    /// It claims that no sequence of its calls can corrupt memory, so a broken rule that crashes is its own fault.
    pub promises_safety: bool,
    /// Deleting an interpreter a second time does nothing.
    pub may_close_twice: bool,
    /// It allocates tensors by itself, and checks the bounds of a buffer before it copies.
    pub checks_copies: bool,
    /// It has no call that only copies. Each copy runs the model too, and takes the buffer's capacity for its length.
    pub copies_by_running: bool,
    /// A write to a view goes to where the tensor is now, and not to where it was when the view was taken.
    pub writes_views_through_tensor: bool,
}

impl Binding {
    pub const fn abilities(self) -> Abilities {
        const C_API: Abilities = Abilities {
            interface: Interface::C,
            is_fuzzed: true,
            simpler: None,
            can_apply_xnnpack: true,
            promises_safety: false,
            may_close_twice: false,
            checks_copies: false,
            copies_by_running: false,
            writes_views_through_tensor: false,
        };
        match self {
            Binding::C => C_API,
            Binding::Tflitec => Abilities {
                simpler: Some(Binding::C),
                can_apply_xnnpack: false,
                promises_safety: true,
                writes_views_through_tensor: true,
                ..C_API
            },
            Binding::Java => Abilities {
                interface: Interface::Jni,
                is_fuzzed: false,
                can_apply_xnnpack: false,
                may_close_twice: true,
                checks_copies: true,
                copies_by_running: true,
                ..C_API
            },
        }
    }
}
