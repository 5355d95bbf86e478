//! What the agent observes around a step, which is all that the contract goes by.

use models::Element;
use serde::{Deserialize, Serialize};

use crate::Tolerance;

/// What a step did, short of crashing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Done,
    Refused,
    /// The binding or the runtime cannot express the step, for this reason.
    Unsupported(std::borrow::Cow<'static, str>),
}

/// A tensor as the library describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TensorFacts {
    pub bytes: u64,
    /// 0 while the tensor has no data.
    pub address: u64,
    pub element: Option<Element>,
    pub shape: Vec<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BufferFacts {
    pub address: u64,
    /// The length that the step passes.
    pub claimed: u64,
    /// The bytes from the buffer's position to the end of its block.
    pub available: u64,
}

/// What was observed just before a step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    /// The step names an input, output or signature that does not exist.
    pub out_of_range: bool,
    /// The tensor that the step names, or its view as it was taken.
    pub tensor: Option<TensorFacts>,
    /// The address and size that the view's tensor has now; zeros when it has no data.
    pub now: Option<(u64, u64)>,
    pub buffer: Option<BufferFacts>,
    /// The session's inputs, before allocating, invoking or comparing.
    pub inputs: Vec<TensorFacts>,
    /// The step is an invoke with values, and the tensors are sure to be there to write.
    pub writes: bool,
    /// The session is sure not to be allocated.
    pub unallocated: bool,
    /// The tensor may point to memory from an earlier allocation. See `Contract::is_left_over`.
    pub data_is_not_its_own: bool,
    /// The step compares two runs, which must agree so closely.
    pub tolerance: Option<Tolerance>,
}
