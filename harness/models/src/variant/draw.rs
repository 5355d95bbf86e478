//! Draws random edits for the fuzzer.

use std::ops::RangeInclusive;

use arbitrary::{Result, Unstructured};
use schema::{BuiltinOptions, OptionField, OptionType};
use strum::VariantArray;

use super::apply::edited;
use super::edit::{Edit, Float, Operand, OptionValue, Tensors};
use crate::data_type::DataType;
use crate::definition::OMITTED;
use crate::form::Form;
use crate::{limits, shapes};

/// Adds an edit, in the place of one that changes the same thing, and now and then drops another.
pub(crate) fn vary(form: &Form, edits: &mut Vec<Edit>, u: &mut Unstructured) -> Result<()> {
    let edit = draw(&edited(form, edits), u)?;
    let aspect = edit.aspect();
    edits.retain(|old| old.aspect() != aspect);
    if !edits.is_empty() && (edits.len() >= limits::FUZZ_EDITS || u.ratio(1, 5)?) {
        edits.remove(u.choose_index(edits.len())?);
    }
    edits.push(edit);
    Ok(())
}

/// Each kind of edit is as likely as its range is wide.
fn draw(form: &Form, u: &mut Unstructured) -> Result<Edit> {
    let tensor = u.choose(&form.main().tensors)?;
    let name = String::from(tensor.name);
    let tensors = match u.int_in_range(0..=3)? {
        0 | 1 => Tensors::Named(name.clone()),
        2 => Tensors::OfModelType,
        _ => Tensors::Weights,
    };
    let inputs = &form.main().operators[0].inputs;
    let input_count = inputs.len() as u8;
    let mut options = form.options();
    options.retain(|field| !field.is_deprecated && field.holds != OptionType::Text);

    Ok(match u.int_in_range(0..=25)? {
        0..=5 if !options.is_empty() => {
            let field = u.choose(&options)?;
            Edit::SetOption { name: field.name.into(), value: option_value(field, u)? }
        }
        0..=10 => Edit::SetType { tensors, to: *u.choose(DataType::VARIANTS)? },
        11..=13 => Edit::SetQuantisation { tensors, to: u.arbitrary()? },
        14..=15 => Edit::ToggleConstant { tensor: name },
        16 => Edit::SetShape { tensor: name, to: shapes::shape(&tensor.shape, u)? },
        17..=19 => {
            let from = *u.choose(&tensor.shape)?;
            Edit::ReplaceSize { from, to: *u.choose(&[1, 1, 2, 3, 4, 8, 12, 16, 17, 32, 64])? }
        }
        20 => {
            // Optional operands come in groups that are given together, so a run of omitted ones is filled as a whole.
            let first = u.int_in_range(0..=input_count)?;
            let omitted = inputs.iter().skip(first.into()).take_while(|&&input| input == OMITTED).count() as u8;
            let to = if omitted > 0 || u.arbitrary()? { Operand::Named(name) } else { Operand::Omitted };
            Edit::SetOperands { first, last: first + omitted.saturating_sub(1), to }
        }
        21 if u.arbitrary()? => Edit::SetOutputCount(u.int_in_range(0..=3)?),
        21 => Edit::SetInputCount(u.int_in_range(input_count.saturating_sub(2)..=input_count + 1)?),
        // Quantised weights under float inputs reach the hybrid kernels.
        22 => {
            let to = *u.choose(&[DataType::Int8, DataType::Int8, DataType::Uint8, DataType::Int4])?;
            Edit::SetType { tensors: Tensors::Weights, to }
        }
        23 => Edit::ReplaceOptions(u.choose(BuiltinOptions::MEMBERS)?.name().into()),
        // Most kernels that take indices have a second copy of themselves for the wider kind.
        _ => {
            let parameters: Vec<_> = form.main().tensors.iter().filter(|tensor| tensor.is_parameter()).collect();
            Edit::SetType { tensors: Tensors::Named(u.choose(&parameters)?.name.into()), to: DataType::Int64 }
        }
    })
}

/// A value that this option may have, or one just outside.
fn option_value(field: &OptionField, u: &mut Unstructured) -> Result<OptionValue> {
    let range = match field.holds {
        OptionType::Float => return Ok(OptionValue::Float(Float(*u.choose(&[0.0, 0.5, 1.0, 2.0, -1.0, 100.0])?))),
        OptionType::List | OptionType::FloatList | OptionType::Text => {
            let numbers = (0..u.int_in_range(0..=4)?).map(|_| u.int_in_range(-2..=6));
            return numbers.collect::<Result<_>>().map(OptionValue::List);
        }
        OptionType::Bool => 0..=1,
        // The only longer enum is that of the tensor types, of which options take the first few.
        OptionType::Enum { last, .. } => 0..=(last + 1).min(6),
        OptionType::Integer => integer_range(field.name),
    };
    u.int_in_range(range).map(OptionValue::Int)
}

fn integer_range(option: &str) -> RangeInclusive<i32> {
    match option {
        "axis" | "batch_dims" | "seq_dim" | "batch_dim" => -3..=3,
        _ if option == "num_bits" || option.ends_with("_mask") => 0..=15,
        _ if option.starts_with("stride_") || option.starts_with("dilation_") => 1..=3,
        // No form has these subgraphs. One that exists, or the main one, could loop for ever.
        _ if option.ends_with("_subgraph_index") => 3..=4,
        // The rest are sizes and counts.
        _ => 1..=4,
    }
}
