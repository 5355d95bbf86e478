//! Variants of a form: other options, types, quantisation, constants and operands. A variant need not be a valid model.
//!
//! A case names one as the form, a space, and a list of edits in RON.

use arbitrary::{Arbitrary, Result, Unstructured};
use serde::{Deserialize, Serialize};

use super::flatbuffer::Field;
use super::forms::{Declared, Form, Operand, find};
use super::graphs::GraphDef;
use crate::{limits, operands};

/// The table's letters, and then float16, float64, uint16, uint32, uint64 and int4.
const LETTERS: &str = "fuqsilbcthdSILn";
/// The members of the schema's `BuiltinOptions`.
const TABLES: u8 = 126;

/// Of the main graph.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Tensors {
    One(u8),
    /// Those that have the model's element type.
    Own,
    /// The constants of two dimensions or more.
    Weights,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Arbitrary)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Quantisation {
    Absent,
    Fine,
    Coarse,
    Offset,
    PerFirstAxis,
    PerLastAxis,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Edit {
    /// An option, in every operator that has it.
    Int(String, i32),
    Float(String, f32),
    List(String, Vec<i32>),
    Type(Tensors, char),
    Quantise(Tensors, Quantisation),
    /// An input becomes a constant, or a constant with data becomes an input.
    Flip(u8),
    Shape(u8, Vec<i32>),
    /// Every dimension of the first size, in all but the parameters, gets the second.
    Dimension(i32, i32),
    /// The first operator's operands from one place to another are this tensor, or -1 for none.
    Operands(u8, u8, i8),
    /// It has so many inputs or outputs.
    Inputs(u8),
    Outputs(u8),
    /// Its options are this member of the union, with every field left out.
    Table(u8),
}

pub(crate) struct Variant {
    pub(crate) base: &'static Form,
    pub(crate) edits: Vec<Edit>,
}

impl Edit {
    /// What it changes, as one word.
    fn key(&self) -> String {
        let tensors = |tensors: &Tensors| format!("{tensors:?}").replace("One(", "").replace(')', "").to_lowercase();
        match self {
            Edit::Int(name, _) | Edit::Float(name, _) | Edit::List(name, _) => name.clone(),
            Edit::Type(which, _) => format!("type:{}", tensors(which)),
            Edit::Quantise(which, _) => format!("quantise:{}", tensors(which)),
            Edit::Flip(index) => format!("flip:{index}"),
            Edit::Shape(index, _) => format!("shape:{index}"),
            Edit::Dimension(from, _) => format!("dimension:{from}"),
            Edit::Operands(from, ..) => format!("operands:{from}"),
            Edit::Inputs(_) => "inputs".into(),
            Edit::Outputs(_) => "outputs".into(),
            Edit::Table(_) => "table".into(),
        }
    }

    fn change_tensor(&self, index: u8, it: &mut Declared) {
        let is_among = |tensors| match tensors {
            Tensors::One(one) => one == index,
            Tensors::Own => it.letter == 'T',
            Tensors::Weights => it.marks.contains('!') && it.shape.len() > 1 && it.values.is_empty(),
        };
        match *self {
            // The C API cannot write a string.
            Edit::Type(which, 't') if is_among(which) => (it.letter, it.marks) = ('t', "!"),
            Edit::Type(which, letter) if is_among(which) => it.letter = letter,
            Edit::Quantise(which, how) if is_among(which) => it.quantise = Some(how),
            Edit::Flip(one) if one == index && !it.marks.contains('!') => it.marks = "!",
            Edit::Flip(one) if one == index && it.values.is_empty() => it.marks = "",
            Edit::Shape(one, ref shape) if one == index => it.shape.clone_from(shape),
            Edit::Dimension(from, to) if it.values.is_empty() => {
                it.shape.iter_mut().filter(|size| **size == from).for_each(|size| *size = to);
            }
            _ => {}
        }
    }

    fn change_options(&self, form: &mut Form) {
        let (name, value) = match self {
            Edit::Int(name, value) => (name, Field::Word(*value)),
            Edit::Float(name, value) => (name, Field::Word(value.to_bits().cast_signed())),
            Edit::List(name, values) => (name, Field::List(values.clone())),
            _ => return,
        };
        for statement in &mut form.graphs[0] {
            if let Some((number, builtin)) =
                statement.fields.iter().position(|it| it == name).zip(statement.builtin.as_mut())
            {
                builtin.fields.retain(|(old, _)| usize::from(*old) != number);
                builtin.fields.push((number as u16, value.clone()));
            }
        }
    }

    pub(super) fn change_operator(&self, graph: &mut GraphDef) {
        let operator = &mut graph.operators[0];
        match *self {
            Edit::Operands(from, to, tensor) => {
                operator.inputs.resize(operator.inputs.len().max(usize::from(to) + 1), -1);
                (from..=to).for_each(|place| operator.inputs[usize::from(place)] = tensor.into());
            }
            Edit::Inputs(count) => operator.inputs.resize(count.into(), 0),
            Edit::Outputs(count) => operator.outputs.resize(count.into(), graph.tensors.len() as i32 - 1),
            Edit::Table(table) => (operator.builtin.options, operator.builtin.fields) = (table, Vec::new()),
            _ => {}
        }
    }
}

impl Variant {
    /// Any form's name is a variant with no edits.
    pub(crate) fn read(name: &str) -> std::result::Result<Variant, String> {
        let (form, edits) = name.split_once(' ').map_or((name, None), |(form, edits)| (form, Some(edits)));
        let newer = "a newer tflite-repro may have it";
        let base = find(form).ok_or_else(|| format!("the operator table has no form {form:?}; {newer}"))?;
        let edits = edits.map_or(Ok(Vec::new()), ron::from_str);
        Ok(Variant {
            base,
            edits: edits.map_err(|error| format!("an edit of {form} is not known ({error}); {newer}"))?,
        })
    }

    pub(crate) fn name(&self) -> String {
        let edits = ron::to_string(&self.edits).expect("edits are plain data");
        if self.edits.is_empty() { self.base.name.into() } else { format!("{} {edits}", self.base.name) }
    }

    /// The form and what its edits change, as a known fault's condition names it.
    pub(crate) fn family(&self) -> String {
        [self.base.name.into()].into_iter().chain(self.edits.iter().map(Edit::key)).collect::<Vec<String>>().join(" ")
    }

    /// The form, with every edit that is not for `change_operator`.
    pub(super) fn form(&self) -> std::borrow::Cow<'static, Form> {
        let mut form = std::borrow::Cow::Borrowed(self.base);
        for edit in &self.edits {
            edit.change_options(form.to_mut());
            form.to_mut().tensors_mut().zip(0..).for_each(|(tensor, index)| edit.change_tensor(index, tensor));
        }
        form
    }

    pub(super) fn validate(&self) -> std::result::Result<(), String> {
        let is_small = |it: &mut Declared| {
            let count =
                it.shape.iter().try_fold(1u64, |count, &size| count.checked_mul(u64::try_from(size).ok()?.max(1)));
            it.shape.len() <= limits::RANK && count.is_some_and(|count| count <= limits::FUZZ_OPERAND_ELEMENTS)
        };
        if self.edits.len() > limits::EDITS {
            Err(format!("a variant has at most {} edits", limits::EDITS))
        } else if self.edits.iter().any(|edit| matches!(edit, Edit::Type(_, letter) if !LETTERS.contains(*letter))) {
            Err(format!("a type is one of the letters {LETTERS}"))
        } else if !self.edits.is_empty() && !self.form().to_mut().tensors_mut().all(is_small) {
            Err(format!(
                "a variant's tensor has at most {} elements, and no negative size",
                limits::FUZZ_OPERAND_ELEMENTS
            ))
        } else {
            Ok(())
        }
    }

    /// Adds an edit, in the place of one that changes the same thing, and now and then drops another.
    pub(crate) fn vary(&mut self, u: &mut Unstructured) -> Result<()> {
        let edit = self.draw(u)?;
        self.edits.retain(|old| old.key() != edit.key());
        if !self.edits.is_empty() && (self.edits.len() >= limits::EDITS || u.ratio(1, 5)?) {
            self.edits.remove(u.choose_index(self.edits.len())?);
        }
        self.edits.push(edit);
        Ok(())
    }

    fn draw(&self, u: &mut Unstructured) -> Result<Edit> {
        let mut form = self.form().into_owned();
        let shapes: Vec<Vec<i32>> = form.tensors_mut().map(|it| it.shape.clone()).collect();
        let (one, first) = (u.choose_index(shapes.len())?, &form.graphs[0][0]);
        let (shape, one, inputs) = (&shapes[one], one as u8, first.inputs.len() as u8);
        let tensors = *u.choose(&[Tensors::One(one), Tensors::One(one), Tensors::Own, Tensors::Weights])?;
        let options: Vec<&str> = form.graphs[0].iter().flat_map(|it| it.fields).copied().collect();
        Ok(match u.int_in_range(0..=23)? {
            0..=5 if !options.is_empty() => option(u.choose(&options)?, u)?,
            0..=10 => Edit::Type(tensors, char::from(*u.choose(LETTERS.as_bytes())?)),
            11..=13 => Edit::Quantise(tensors, u.arbitrary()?),
            14..=15 => Edit::Flip(one),
            16 => Edit::Shape(one, operands::shape(shape, u)?),
            17..=19 => Edit::Dimension(*u.choose(shape)?, *u.choose(&[1, 1, 2, 3, 4, 8, 12, 16, 17, 32, 64])?),
            20 => {
                let from = u.int_in_range(0..=inputs)?;
                let gap = first.inputs.iter().skip(from.into()).take_while(|it| matches!(it, Operand::Omitted)).count();
                let tensor = if gap > 0 || u.arbitrary()? { one as i8 } else { -1 };
                Edit::Operands(from, from + (gap as u8).saturating_sub(1), tensor)
            }
            21 if u.arbitrary()? => Edit::Outputs(u.int_in_range(0..=3)?),
            21 => Edit::Inputs(u.int_in_range(inputs.saturating_sub(2)..=inputs + 1)?),
            22 => Edit::Type(Tensors::Weights, *u.choose(&['q', 'q', 'u', 'n'])?),
            _ => Edit::Table(u.int_in_range(0..=TABLES)?),
        })
    }
}

/// A value that the option of this name may have, or one just outside.
fn option(name: &str, u: &mut Unstructured) -> Result<Edit> {
    let range = match name {
        "beta" | "alpha" | "bias" | "min" | "max" | "cell_clip" | "projection_clip" => {
            return Ok(Edit::Float(name.into(), *u.choose(&[0.0, 0.5, 1.0, 2.0, -1.0, 100.0])?));
        }
        "shape" | "dims" | "boundaries" => {
            let values = (0..u.int_in_range(0..=4)?).map(|_| u.int_in_range(-2..=6));
            return Ok(Edit::List(name.into(), values.collect::<Result<_>>()?));
        }
        "activation" | "type" | "combiner" => 0..=6,
        "begin" | "end" | "ellipsis" | "new_axis" | "shrink" | "bits" => 0..=15,
        "axis" | "batch_dims" | "sequence_dim" | "batch_dim" => -3..=3,
        "width" | "height" | "block" | "count" | "multiplier" | "rank" | "radius" | "size" | "skip" => 1..=4,
        _ if name.starts_with("stride") || name.starts_with("dilation") => 1..=3,
        // Another subgraph, or the main one, could loop for ever.
        "then" | "else" | "condition" | "body" => 3..=4,
        _ => 0..=1,
    };
    Ok(Edit::Int(name.into(), u.int_in_range(range)?))
}
