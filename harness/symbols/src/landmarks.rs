//! The functions of the interpreter's core, which their error messages give away.

use std::collections::BTreeMap;

use crate::image::Image;
use crate::program::{FunctionId, Program};

pub(crate) const IN_EVERY_RELEASE: &str = "Invoke called on model that is not ready";

const INVOKE: &str = "tflite::Subgraph::Invoke";
const PREPARE: &str = "tflite::Subgraph::PrepareOpsStartingAt";
const ALLOCATE: &str = "tflite::Subgraph::AllocateTensors";
pub(crate) const RUN_OPERATORS: [&str; 3] = [INVOKE, PREPARE, ALLOCATE];

/// A function that holds several of these has inlined the later ones.
const MESSAGES: [(&str, &str); 10] = [
    ("Null output pointer passed to InterpreterBuilder", "tflite::InterpreterBuilder::operator()"),
    (IN_EVERY_RELEASE, INVOKE),
    ("ModifyGraphWithDelegate is disallowed", "tflite::Subgraph::ModifyGraphWithDelegate"),
    ("AllocateTensors() called on inconsistent model", ALLOCATE),
    ("ResizeInputTensor is disallowed when graph is immutable", "tflite::Subgraph::ResizeInputTensor"),
    ("AddNodeWithParameters is disallowed", "tflite::Subgraph::AddNodeWithParameters"),
    ("node(s) with delegate", "tflite::Subgraph::ReplaceNodeSubsetsWithDelegateKernels"),
    ("failed to prepare\0", PREPARE),
    ("Attempting to resize a fixed-size tensor", "tflite::Subgraph::ResizeTensorImpl"),
    ("Model provided has model identifier", "tflite::FlatBufferModel::CheckModelIdentifier"),
];

/// A message names a function only if that one alone has it. Otherwise it has been inlined into others.
pub(crate) fn find(image: &Image, program: &Program) -> BTreeMap<FunctionId, &'static str> {
    let mut found = BTreeMap::new();
    for (message, name) in MESSAGES {
        if let [id] = Vec::from_iter(program.with_text(image, message))[..] {
            found.entry(id).or_insert(name);
        }
    }
    found
}
