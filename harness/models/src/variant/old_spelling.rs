//! Reads variants as stored files may spell them. Nothing writes this spelling.
//!
//! In a case, the edits follow the form's name: `"CONV_2D [Int(\"activation\",1),Type(Weights,'q')]"`. It gives a tensor as
//! its place in the main graph, and an option by a short name.

use schema::BuiltinOptions;
use serde::Deserialize;

use super::edit::{Edit, Float, Operand, OptionValue, Tensors};
use crate::data_type::DataType;
use crate::definition::OMITTED;
use crate::form::{Form, Quantisation};

#[derive(Deserialize)]
#[serde(rename = "Edit")]
enum OldEdit {
    Int(String, i32),
    Float(String, f32),
    List(String, Vec<i32>),
    Type(OldTensors, char),
    Quantise(OldTensors, Quantisation),
    Flip(u8),
    Shape(u8, Vec<i32>),
    Dimension(i32, i32),
    Operands(u8, u8, i8),
    Inputs(u8),
    Outputs(u8),
    Table(u8),
}

#[derive(Deserialize)]
#[serde(rename = "Tensors")]
enum OldTensors {
    One(u8),
    Own,
    Weights,
}

/// `text` is the list that follows the form's name.
pub(crate) fn read_edits(form: &Form, text: &str) -> Result<Vec<Edit>, String> {
    let old_edits: Vec<OldEdit> = ron::from_str(text).map_err(|error| {
        format!("an edit of {} is not known ({error}); a newer tflite-repro may have it", form.name)
    })?;
    let mut edits = Vec::new();
    for old in old_edits {
        edits.extend(convert(form, old)?);
    }
    Ok(edits)
}

/// An old edit of a tensor or an option that the form lacks changes nothing, and so gives no edit.
/// One of an option gives two where the schema has two names for it.
fn convert(form: &Form, old: OldEdit) -> Result<Vec<Edit>, String> {
    let name_at = |place: u8| form.main().tensors.get(usize::from(place)).map(|tensor| String::from(tensor.name));
    let chosen = |old: OldTensors| match old {
        OldTensors::One(place) => name_at(place).map(Tensors::Named),
        OldTensors::Own => Some(Tensors::OfModelType),
        OldTensors::Weights => Some(Tensors::Weights),
    };
    let set_options = |short: &str, value: OptionValue| {
        let fields = form.options().into_iter().filter(|field| short_name(field.name) == Some(short));
        fields.map(|field| Edit::SetOption { name: field.name.into(), value: value.clone() }).collect()
    };
    let edit = match old {
        OldEdit::Int(name, number) => return Ok(set_options(&name, OptionValue::Int(number))),
        OldEdit::Float(name, number) => return Ok(set_options(&name, OptionValue::Float(Float(number)))),
        OldEdit::List(name, numbers) => return Ok(set_options(&name, OptionValue::List(numbers))),
        OldEdit::Type(tensors, letter) => {
            let to = data_type(letter)?;
            chosen(tensors).map(|tensors| Edit::SetType { tensors, to })
        }
        OldEdit::Quantise(tensors, to) => chosen(tensors).map(|tensors| Edit::SetQuantisation { tensors, to }),
        OldEdit::Flip(place) => name_at(place).map(|tensor| Edit::ToggleConstant { tensor }),
        OldEdit::Shape(place, to) => name_at(place).map(|tensor| Edit::SetShape { tensor, to }),
        OldEdit::Dimension(from, to) => Some(Edit::ReplaceSize { from, to }),
        OldEdit::Operands(first, last, place) => {
            let to = match u8::try_from(place).ok().and_then(name_at) {
                Some(name) => Operand::Named(name),
                None if i32::from(place) == OMITTED => Operand::Omitted,
                None => Operand::Index(place),
            };
            Some(Edit::SetOperands { first, last, to })
        }
        OldEdit::Inputs(count) => Some(Edit::SetInputCount(count)),
        OldEdit::Outputs(count) => Some(Edit::SetOutputCount(count)),
        OldEdit::Table(code) => Some(match BuiltinOptions::from_code(code.into()) {
            Some(table) => Edit::ReplaceOptions(table.name().into()),
            None => Edit::UnknownOptions { code },
        }),
    };
    Ok(edit.into_iter().collect())
}

fn data_type(letter: char) -> Result<DataType, String> {
    Ok(match letter {
        'f' => DataType::Float32,
        'u' => DataType::Uint8,
        'q' => DataType::Int8,
        's' => DataType::Int16,
        'i' => DataType::Int32,
        'l' => DataType::Int64,
        'b' => DataType::Bool,
        'c' => DataType::Complex64,
        't' => DataType::String,
        'h' => DataType::Float16,
        'd' => DataType::Float64,
        'S' => DataType::Uint16,
        'I' => DataType::Uint32,
        'L' => DataType::Uint64,
        'n' => DataType::Int4,
        _ => return Err("a type is one of the letters fuqsilbcthdSILn".into()),
    })
}

/// What the old spelling calls the option that has this name in the schema, if it knows the option.
fn short_name(option: &str) -> Option<&str> {
    Some(match option {
        "quantized_bias_type" => return None,
        "fused_activation_function" => "activation",
        "adj_x" => "adjoint_x",
        "adj_y" => "adjoint_y",
        "include_all_ngrams" => "all",
        "asymmetric_quantize_inputs" => "asymmetric",
        "begin_mask" => "begin",
        "num_bits" => "bits",
        "block_size" => "block",
        "body_subgraph_index" => "body",
        "cond_subgraph_index" => "condition",
        "num_splits" | "values_count" | "num" => "count",
        "diagonal_recurrent_tensors" => "diagonal",
        "dilation_d_factor" => "dilation_d",
        "dilation_h_factor" => "dilation_h",
        "dilation_w_factor" => "dilation_w",
        "squeeze_dims" => "dims",
        "ellipsis_mask" => "ellipsis",
        "else_subgraph_index" => "else",
        "end_mask" => "end",
        "weights_format" => "format",
        "half_pixel_centers" => "half_pixel",
        "filter_height" | "new_height" => "height",
        "keep_num_dims" => "keep_dims",
        "kernel_type" => "kernel",
        "merge_outputs" => "merge",
        "depth_multiplier" => "multiplier",
        "narrow_range" => "narrow",
        "new_axis_mask" => "new_axis",
        "pot_scale_int16" => "pot_scale",
        "proj_clip" => "projection_clip",
        "seq_dim" => "sequence_dim",
        "new_shape" => "shape",
        "shrink_axis_mask" => "shrink",
        "ngram_size" => "size",
        "max_skip_size" => "skip",
        "then_subgraph_index" => "then",
        "output_type" | "out_type" | "idx_out_type" => "type",
        "validate_indices" => "validate",
        "filter_width" | "new_width" => "width",
        same => same,
    })
}
