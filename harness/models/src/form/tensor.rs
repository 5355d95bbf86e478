//! A tensor of a form, and what it becomes once the model's element type is chosen.

use std::borrow::Cow;

use arbitrary::Arbitrary;
use serde::{Deserialize, Serialize};

use crate::data_type::DataType;
use crate::definition::{QuantisationDef, TensorDef};
use crate::element::Element;
use crate::port::Port;

/// The scale of a quantised tensor whose operator demands no other.
const USUAL_SCALE: f32 = 0.25;

#[derive(Clone)]
pub(crate) struct Tensor {
    /// Edits call it by this. It is not written into the file.
    pub(crate) name: &'static str,
    pub(crate) type_rule: TypeRule,
    pub(crate) shape: Cow<'static, [i32]>,
    /// Those that the model declares as dynamic, if it declares any.
    pub(crate) dynamic_axes: &'static [usize],
    pub(crate) storage: Storage,
    /// An operator computes it, so it has no data and is no input, whatever an edit makes of `storage`.
    pub(crate) is_result: bool,
    /// The values of a parameter, to be repeated. Data has none, and gets a pattern.
    pub(crate) values: &'static [i64],
    /// The work grows with its values.
    pub(crate) is_size: bool,
    pub(crate) range: Option<OutputRange>,
    /// Set by an edit.
    pub(crate) quantisation: Option<Quantisation>,
}

/// How a tensor's type follows from the model's element type.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TypeRule {
    Same,
    /// The same, but int8 in an int16 model.
    Weights,
    /// The same, but a wider integer in a quantised model.
    Bias,
    Fixed(DataType),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Storage {
    /// It gets its values while the model runs.
    Runtime,
    Constant,
    /// It keeps its values from one invoke to the next.
    State,
}

/// The values that an operator can give. Such an operator demands one quantisation for its output.
#[derive(Clone, Copy)]
pub(crate) enum OutputRange {
    ZeroToOne,
    MinusOneToOne,
    MinusSixteenToZero,
}

/// Another quantisation than the usual one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Arbitrary)]
#[serde(rename_all = "snake_case")]
pub enum Quantisation {
    Absent,
    /// A much smaller scale.
    Fine,
    /// A much larger scale.
    Coarse,
    /// Another zero point.
    Offset,
    PerFirstAxis,
    PerLastAxis,
}

impl Tensor {
    pub(crate) fn is_input(&self) -> bool {
        self.storage == Storage::Runtime && !self.is_result
    }

    pub(super) fn is_constant(&self) -> bool {
        self.storage == Storage::Constant && !self.is_result
    }

    /// It holds axes, indices or sizes, and not data.
    pub(crate) fn is_parameter(&self) -> bool {
        !self.values.is_empty()
    }

    fn data_type(&self, model: Element) -> DataType {
        match (self.type_rule, model) {
            (TypeRule::Fixed(data_type), _) => data_type,
            (TypeRule::Weights, Element::Int16) => DataType::Int8,
            (TypeRule::Bias, Element::Int16) => DataType::Int64,
            (TypeRule::Bias, Element::Int8 | Element::Uint8) => DataType::Int32,
            (TypeRule::Same | TypeRule::Weights | TypeRule::Bias, _) => model.into(),
        }
    }

    fn usual_values(&self, element: Element) -> Vec<i64> {
        if self.is_parameter() { self.values.to_vec() } else { element.pattern_values(0).collect() }
    }

    pub(super) fn usual_quantisation(&self, model: Element) -> Option<QuantisationDef> {
        if self.type_rule == TypeRule::Bias {
            // TFLite wants the scale of the input times that of the weights.
            return model.is_quantised().then(|| QuantisationDef::per_tensor(USUAL_SCALE * USUAL_SCALE, 0));
        }
        let element = self.data_type(model).written_as();
        let middle = if element == Element::Uint8 { 128 } else { 0 };
        let (scale, zero_point) = match self.range {
            None => (USUAL_SCALE, middle),
            Some(_) if element == Element::Int16 => (1.0 / 32768.0, 0),
            Some(OutputRange::ZeroToOne) => (1.0 / 256.0, middle - 128),
            Some(OutputRange::MinusOneToOne) => (1.0 / 128.0, middle),
            Some(OutputRange::MinusSixteenToZero) => (1.0 / 16.0, middle + 127),
        };
        element.is_quantised().then(|| QuantisationDef::per_tensor(scale, zero_point))
    }

    fn edited_quantisation(&self, model: Element) -> Option<QuantisationDef> {
        let usual = self.usual_quantisation(model);
        let Some(edit) = self.quantisation else { return usual };
        let base = usual.unwrap_or(QuantisationDef::per_tensor(USUAL_SCALE, 0));
        let per_channel = |channel_axis| QuantisationDef { zero_point: 0, channel_axis, ..base };
        match edit {
            Quantisation::Absent => None,
            Quantisation::Fine => Some(QuantisationDef { scale: base.scale / 75.0, ..base }),
            Quantisation::Coarse => Some(QuantisationDef { scale: base.scale * 16.0, ..base }),
            Quantisation::Offset => Some(QuantisationDef { zero_point: base.zero_point + 3, ..base }),
            Quantisation::PerFirstAxis => Some(per_channel(Some(0))),
            Quantisation::PerLastAxis => Some(per_channel(self.shape.len().checked_sub(1))),
        }
    }

    pub(super) fn port(&self, model: Element) -> Port {
        let element = self.data_type(model).written_as();
        Port {
            element,
            shape: self.shape.to_vec(),
            dynamic_axes: self.dynamic_axes.to_vec(),
            usual: self.usual_values(element),
            is_parameter: self.is_parameter(),
            is_size: self.is_size,
        }
    }

    pub(super) fn build(&self, model: Element, has_data: bool) -> TensorDef {
        let data_type = self.data_type(model);
        let count = self.shape.iter().product::<i32>() as usize;
        let data = match data_type.written_as() {
            _ if !has_data => Vec::new(),
            Element::String => strings(count),
            element => element.encode(self.usual_values(element).into_iter().cycle().take(count)),
        };
        let is_variable = self.storage == Storage::State;
        TensorDef {
            tensor_type: data_type.in_schema(),
            shape: self.shape.to_vec(),
            shape_signature: (!is_variable && data.is_empty()).then(|| vec![-1; self.shape.len()]),
            quantisation: self.edited_quantisation(model),
            is_variable,
            data,
        }
    }
}

/// TFLite's layout: the count, where each string starts, where the last ends, and the text.
fn strings(count: usize) -> Vec<u8> {
    let texts: Vec<&str> = ["one two three", "", "four"].into_iter().cycle().take(count).collect();
    let mut header = vec![count, 4 * (count + 2)];
    for text in &texts {
        header.push(header[header.len() - 1] + text.len());
    }
    header.into_iter().flat_map(|number| (number as u32).to_le_bytes()).chain(texts.concat().bytes()).collect()
}
