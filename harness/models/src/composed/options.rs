//! The options of a composed model's operators. Stored cases hold these, so none is renamed or changes its meaning.

use schema::BuiltinOperator;
use serde::{Deserialize, Serialize};

/// An operator, stored by the name that the schema gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&'static str")]
pub(super) struct Builtin(pub(super) BuiltinOperator);

impl TryFrom<String> for Builtin {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        BuiltinOperator::from_name(&name).map(Builtin).ok_or_else(|| format!("TFLite has no operator {name:?}"))
    }
}

impl From<Builtin> for &'static str {
    fn from(builtin: Builtin) -> Self {
        builtin.0.name()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Constant {
    Scalar,
    /// One value for each index of the last axis.
    PerChannel,
    /// One value for each element.
    Whole,
}

/// The numbers that a quantised tensor can hold, which a converter finds by calibration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Range {
    #[default]
    Usual,
    Narrow,
    Wide,
    /// None below 0, as after a `RELU`.
    Positive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Activation {
    #[default]
    Linear,
    Relu,
    Relu6,
    MinusOneToOne,
}

/// How a layer's weights are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Weights {
    /// In the type of the layer's input, but as int8 for an int16 one.
    #[default]
    Plain,
    /// Behind a `DEQUANTIZE`.
    Float16,
    Int8,
    Int8PerChannel,
    Int4PerChannel,
}

/// The part of an image that a convolution or a pool looks at. Each pair is for the height, and then the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Window {
    pub(super) size: [u8; 2],
    pub(super) stride: [u8; 2],
    pub(super) dilation: [u8; 2],
    pub(super) padding: Padding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Padding {
    Same,
    Valid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum ImageSize {
    Exactly { height: u8, width: u8 },
    Times(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Sampling {
    Plain,
    AlignCorners,
    HalfPixelCenters,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Border {
    Zeros,
    Ones,
    Reflection,
    Symmetry,
}

/// Floats that last from one invoke to the next. Every signature sees the same ones.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) shape: Vec<i32>,
}
