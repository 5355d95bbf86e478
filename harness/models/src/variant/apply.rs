//! What each edit does.

use std::borrow::Cow;

use schema::BuiltinOptions;

use super::edit::{Edit, Operand, OptionValue, Tensors};
use crate::data_type::DataType;
use crate::definition::{GraphDef, OMITTED, OperatorDef, OptionData};
use crate::element::Element;
use crate::form::{Form, FormGraph, Storage, Tensor, TypeRule};

/// The form with its tensors and options edited. That settles the inputs of the model.
pub(crate) fn edited<'a>(form: &'a Form, edits: &[Edit]) -> Cow<'a, Form> {
    let mut form = Cow::Borrowed(form);
    for edit in edits {
        let graph = &mut form.to_mut().graphs[0];
        if let Edit::SetOption { name, value } = edit {
            graph.operators.iter_mut().for_each(|operator| set_option(operator, name, value));
        }
        graph.tensors.iter_mut().for_each(|tensor| change_tensor(edit, tensor));
    }
    form
}

/// The graphs of a valid variant.
pub(crate) fn build(form: &Form, edits: &[Edit], element: Element, constant_parameters: bool) -> Vec<GraphDef> {
    let mut graphs = edited(form, edits).build(element, constant_parameters);
    // These come last, so that the graph keeps its inputs and outputs even where no operator uses them any more.
    for edit in edits {
        change_first_operator(edit, form.main(), &mut graphs[0].operators[0]);
    }
    graphs
}

fn set_option(operator: &mut OperatorDef, name: &str, value: &OptionValue) {
    let Some(field) = operator.option_fields().iter().find(|field| field.name == name) else { return };
    let data = match value {
        OptionValue::Int(number) => OptionData::Word(*number),
        OptionValue::Float(number) => OptionData::Word(number.0.to_bits().cast_signed()),
        OptionValue::List(numbers) => OptionData::Words(numbers.clone()),
    };
    operator.set_option_at(field.index, data);
}

fn is_among(tensors: &Tensors, tensor: &Tensor) -> bool {
    match tensors {
        Tensors::Named(name) => tensor.name == name,
        Tensors::OfModelType => tensor.type_rule == TypeRule::Same,
        Tensors::Weights => tensor.storage == Storage::Constant && tensor.shape.len() > 1 && !tensor.is_parameter(),
    }
}

fn change_tensor(edit: &Edit, tensor: &mut Tensor) {
    match edit {
        Edit::SetType { tensors, to } if is_among(tensors, tensor) => {
            tensor.type_rule = TypeRule::Fixed(*to);
            // The C API cannot write a string.
            if *to == DataType::String {
                tensor.storage = Storage::Constant;
            }
        }
        Edit::SetQuantisation { tensors, to } if is_among(tensors, tensor) => tensor.quantisation = Some(*to),
        Edit::ToggleConstant { tensor: name } if tensor.name == name => {
            let holds_data = tensor.storage == Storage::Constant && !tensor.is_parameter();
            tensor.storage = if holds_data { Storage::Runtime } else { Storage::Constant };
        }
        Edit::SetShape { tensor: name, to } if tensor.name == name => tensor.shape = to.clone().into(),
        Edit::ReplaceSize { from, to } if !tensor.is_parameter() => {
            tensor.shape = tensor.shape.iter().map(|size| if size == from { *to } else { *size }).collect();
        }
        _ => {}
    }
}

fn change_first_operator(edit: &Edit, graph: &FormGraph, operator: &mut OperatorDef) {
    let mut replace_options = |code| {
        (operator.options_code, operator.newer_options) = (code, None);
        operator.options.clear();
    };
    match edit {
        Edit::ReplaceOptions(name) => {
            replace_options(BuiltinOptions::from_name(name).expect("a valid variant names a table of the schema") as u8);
        }
        Edit::UnknownOptions { code } => replace_options(*code),
        Edit::SetOperands { first, last, to } => {
            let tensor = match to {
                Operand::Named(name) => {
                    graph.place_of(name).expect("a valid variant names a tensor of its form") as i32
                }
                Operand::Omitted => OMITTED,
                Operand::Index(index) => i32::from(*index),
            };
            operator.inputs.resize(operator.inputs.len().max(usize::from(*last) + 1), OMITTED);
            for place in *first..=*last {
                operator.inputs[usize::from(place)] = tensor;
            }
        }
        Edit::SetVersion(version) => operator.version = Some(*version),
        Edit::MakeCustom(name) => {
            replace_options(BuiltinOptions::NONE as u8);
            (operator.operator, operator.custom_name) = (schema::BuiltinOperator::CUSTOM, Some(name.clone()));
        }
        Edit::SetInputCount(count) => operator.inputs.resize(usize::from(*count), 0),
        Edit::SetOutputCount(count) => operator.outputs.resize(usize::from(*count), graph.tensors.len() as i32 - 1),
        _ => {}
    }
}
