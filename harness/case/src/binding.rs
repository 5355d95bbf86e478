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
    #[arbitrary(skip)]
    Python,
    #[arbitrary(skip)]
    CompiledModel,
    /// The calls of the C API, made through an Android library's JNI functions as TFLite's Java classes make them.
    #[arbitrary(skip)]
    Jni,
}

/// What a binding needs a runtime to offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Interface {
    /// The classic C API.
    C,
    /// TFLite's Java classes and their JNI library.
    Jni,
    /// The class `Interpreter` of one of Google's wheels.
    Python,
    /// LiteRT 2's own C API, in a wheel's `libLiteRt.so`.
    CompiledModel,
}

impl Interface {
    /// Whether it is reached in one of Google's wheels, which have no sanitizer.
    pub fn is_in_wheel(self) -> bool {
        match self {
            Interface::C | Interface::Jni => false,
            Interface::Python | Interface::CompiledModel => true,
        }
    }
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
    /// It uses XNNPACK in a case that makes no choice.
    pub xnnpack_by_default: bool,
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
    /// While a view of an interpreter exists, it refuses to resize, allocate or run.
    pub views_block_calls: bool,
    /// Its arrays tell unsigned bytes from signed ones.
    pub has_unsigned_arrays: bool,
    /// A tensor's data is in a tensor buffer that the caller makes and destroys, and all of it in an environment.
    pub has_tensor_buffers: bool,
    /// It has the step `Compare`.
    pub compares_outputs: bool,
    /// Two threads may use the runners of one interpreter at once, if those are of different signatures.
    pub has_independent_runners: bool,
}

impl Binding {
    pub const fn abilities(self) -> Abilities {
        const C_API: Abilities = Abilities {
            interface: Interface::C,
            is_fuzzed: true,
            simpler: None,
            can_apply_xnnpack: true,
            xnnpack_by_default: false,
            promises_safety: false,
            may_close_twice: false,
            checks_copies: false,
            copies_by_running: false,
            writes_views_through_tensor: false,
            views_block_calls: false,
            has_unsigned_arrays: false,
            has_tensor_buffers: false,
            compares_outputs: true,
            has_independent_runners: false,
        };
        match self {
            Binding::C => Abilities { has_independent_runners: true, ..C_API },
            Binding::Jni => Abilities { is_fuzzed: false, ..C_API },
            Binding::Tflitec => Abilities {
                simpler: Some(Binding::C),
                can_apply_xnnpack: false,
                promises_safety: true,
                writes_views_through_tensor: true,
                compares_outputs: false,
                ..C_API
            },
            Binding::Java => Abilities {
                interface: Interface::Jni,
                is_fuzzed: false,
                can_apply_xnnpack: false,
                may_close_twice: true,
                checks_copies: true,
                copies_by_running: true,
                compares_outputs: false,
                ..C_API
            },
            Binding::Python => Abilities {
                interface: Interface::Python,
                is_fuzzed: false,
                xnnpack_by_default: true,
                views_block_calls: true,
                has_unsigned_arrays: true,
                ..C_API
            },
            Binding::CompiledModel => Abilities {
                interface: Interface::CompiledModel,
                is_fuzzed: false,
                xnnpack_by_default: true,
                has_tensor_buffers: true,
                compares_outputs: false,
                ..C_API
            },
        }
    }

    /// Whether an interpreter is meant to use XNNPACK, given what its step says.
    pub fn uses_xnnpack(self, choice: Option<bool>) -> bool {
        choice.unwrap_or(self.abilities().xnnpack_by_default)
    }
}
