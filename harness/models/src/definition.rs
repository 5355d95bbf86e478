//! A graph as plain data, ready to be written into a file.

use schema::{
    BuiltinOperator, BuiltinOptions, BuiltinOptions2, Field, List, Number, OptionField, Options, TensorType, Text,
};

use super::port::Port;

/// Stands in an operator's list of inputs for an optional one that is left out.
pub(crate) const OMITTED: i32 = -1;

#[derive(Default)]
pub(crate) struct GraphDef {
    pub(crate) tensors: Vec<TensorDef>,
    pub(crate) operators: Vec<OperatorDef>,
    /// These, and the inputs and outputs of an operator, are places in `tensors`.
    pub(crate) inputs: Vec<i32>,
    pub(crate) outputs: Vec<i32>,
}

pub(crate) struct TensorDef {
    pub(crate) tensor_type: TensorType,
    pub(crate) shape: Vec<i32>,
    /// Its shape, with -1 on each axis that may be resized. Without one, none may.
    pub(crate) shape_signature: Option<Vec<i32>>,
    pub(crate) quantisation: Option<QuantisationDef>,
    /// It keeps its values from one invoke to the next.
    pub(crate) is_variable: bool,
    /// Empty unless the tensor is a constant.
    pub(crate) data: Vec<u8>,
}

impl TensorDef {
    /// With no quantisation, no data and no dynamic axis.
    pub(crate) fn plain(tensor_type: TensorType, shape: &[i32]) -> Self {
        TensorDef {
            tensor_type,
            shape: shape.to_vec(),
            shape_signature: None,
            quantisation: None,
            is_variable: false,
            data: Vec::new(),
        }
    }
}

/// The signature of a shape that may be resized on these axes.
pub(crate) fn shape_signature(shape: &[i32], dynamic_axes: &[usize]) -> Vec<i32> {
    shape.iter().enumerate().map(|(axis, &size)| if dynamic_axes.contains(&axis) { -1 } else { size }).collect()
}

impl GraphDef {
    /// Lets each input be resized on the axes of its port, and on no other.
    pub(crate) fn declare(&mut self, ports: &[Port]) {
        for (&input, port) in self.inputs.iter().zip(ports) {
            self.tensors[input as usize].shape_signature = Some(shape_signature(&port.shape, &port.dynamic_axes));
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct QuantisationDef {
    pub(crate) scale: f32,
    pub(crate) zero_point: i64,
    /// The axis along which each index has its own copy of the two.
    pub(crate) channel_axis: Option<usize>,
}

impl QuantisationDef {
    pub(crate) fn per_tensor(scale: f32, zero_point: i64) -> Self {
        QuantisationDef { scale, zero_point, channel_axis: None }
    }
}

#[derive(Clone)]
pub(crate) struct OperatorDef {
    pub(crate) operator: BuiltinOperator,
    /// By default, the operator's first.
    pub(crate) version: Option<u16>,
    /// For the operator `CUSTOM`.
    pub(crate) custom_name: Option<String>,
    /// The code of a member of `BuiltinOptions`. A variant may give one that the schema lacks.
    pub(crate) options_code: u8,
    /// In place of that, a table from the schema's second list.
    pub(crate) newer_options: Option<BuiltinOptions2>,
    /// The options that are written, each after its place among the fields of its table.
    pub(crate) options: Vec<(u16, OptionData)>,
    pub(crate) inputs: Vec<i32>,
    pub(crate) outputs: Vec<i32>,
}

/// The value of an option.
#[derive(Clone)]
pub(crate) enum OptionData {
    /// A float stands as its bits. A file is little-endian, so a word serves a field of one byte too.
    Word(i32),
    Words(Vec<i32>),
    Long(i64),
    Longs(Vec<i64>),
    Bytes(Vec<u8>),
    Text(String),
}

/// A value for a field that holds a `V`.
pub(crate) trait OptionFor<V> {
    fn into_data(self) -> OptionData;
}

impl<N: Number> OptionFor<N> for N {
    fn into_data(self) -> OptionData {
        let bits = self.bits().cast_signed();
        if N::BYTES > 4 { OptionData::Long(bits) } else { OptionData::Word(bits as i32) }
    }
}

impl<const COUNT: usize> OptionFor<List<i32>> for [i32; COUNT] {
    fn into_data(self) -> OptionData {
        OptionData::Words(self.into())
    }
}

impl<const COUNT: usize> OptionFor<List<i64>> for [i64; COUNT] {
    fn into_data(self) -> OptionData {
        OptionData::Longs(self.into())
    }
}

impl OptionFor<List<u8>> for &[u8] {
    fn into_data(self) -> OptionData {
        OptionData::Bytes(self.into())
    }
}

impl OptionFor<Text> for &str {
    fn into_data(self) -> OptionData {
        OptionData::Text(self.into())
    }
}

fn word<N: Number>(value: N) -> i32 {
    const { assert!(N::BYTES <= 4, "an option is written as four bytes") };
    value.bits() as i32
}

impl OperatorDef {
    /// With no options and no operands yet.
    pub(crate) fn new(operator: BuiltinOperator) -> Self {
        let options_code = BuiltinOptions::NONE as u8;
        OperatorDef {
            operator,
            version: None,
            custom_name: None,
            options_code,
            newer_options: None,
            options: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
        }
    }

    /// Gives it this table of options, with every field at the schema's default.
    pub(crate) fn use_options<Table: Options>(&mut self) {
        self.options_code = Table::KIND as u8;
    }

    pub(crate) fn set_option<Table: Options, N: Number>(&mut self, field: Field<Table, N>, value: N) {
        self.use_options::<Table>();
        self.set_option_at(field.index(), OptionData::Word(word(value)));
    }

    pub(crate) fn with<Table: Options, N: Number>(mut self, field: Field<Table, N>, value: N) -> Self {
        self.set_option(field, value);
        self
    }

    pub(crate) fn set_list_option<Table: Options, N: Number>(&mut self, field: Field<Table, List<N>>, values: &[N]) {
        self.use_options::<Table>();
        self.set_option_at(field.index(), OptionData::Words(values.iter().copied().map(word).collect()));
    }

    pub(crate) fn set_option_at(&mut self, index: u16, data: OptionData) {
        self.options.retain(|(old, _)| *old != index);
        self.options.push((index, data));
    }

    /// Every option that its table has, set or not.
    pub(crate) fn option_fields(&self) -> &'static [OptionField] {
        BuiltinOptions::from_code(self.options_code.into()).map_or(&[], BuiltinOptions::fields)
    }
}
