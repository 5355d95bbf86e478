//! Operators that work element by element.

use schema::BuiltinOperator::{self, *};
use schema::{AddOptions, DivOptions, MulOptions, SubOptions};

use super::{one_of, places, same_kind};
use crate::composed::build::Builder;
use crate::composed::options::{Activation, Constant};
use crate::composed::value::{Content, Dim, Fit, Kind, Misfit, Value, need};
use crate::definition::OperatorDef;
use crate::element::Element;
use crate::table;

/// Each keeps the shape of its one tensor, and gets its options from the operator table.
#[rustfmt::skip]
pub(in crate::composed) const UNARY: &[BuiltinOperator] = &[
    RELU, RELU6, LOGISTIC, TANH, HARD_SWISH, SOFTMAX, GELU, LEAKY_RELU, L2_NORMALIZATION, LOG_SOFTMAX, ELU,
    RELU_N1_TO_1, RELU_0_TO_1, ABS, NEG, SQUARE, SQRT, RSQRT, EXP, LOG, SIN, COS, FLOOR, CEIL, ROUND, SIGN,
    ZEROS_LIKE, LOGICAL_NOT,
];
#[rustfmt::skip]
pub(in crate::composed) const ARITHMETIC: &[BuiltinOperator] = &[
    ADD, MUL, SUB, DIV, MAXIMUM, MINIMUM, SQUARED_DIFFERENCE, PRELU, POW, FLOOR_DIV, FLOOR_MOD,
];
pub(in crate::composed) const COMPARISONS: &[BuiltinOperator] =
    &[GREATER, LESS, EQUAL, NOT_EQUAL, GREATER_EQUAL, LESS_EQUAL, LOGICAL_AND, LOGICAL_OR];

impl Builder {
    pub(super) fn unary(&mut self, operator: OperatorDef, input: &Value) -> Fit<Value> {
        one_of(&operator, UNARY)?;
        match operator.operator {
            SOFTMAX | LOG_SOFTMAX | L2_NORMALIZATION => _ = input.last_dim()?,
            // The quantised kernel refuses a negative value.
            RSQRT => need(input.element() == Element::Float32, "floats")?,
            _ => {}
        }
        let form = table::find(operator.operator.name()).expect("the table has each of these");
        let mut kind = self.open_kind(input.element());
        kind.quantisation = form.demanded_quantisation(input.element()).or(kind.quantisation);
        self.compute(form.main().operators[0].clone(), &[input.place], kind, input.dims.clone())
    }

    pub(super) fn binary(
        &mut self,
        operator: OperatorDef,
        operands: &[Value],
        constant: Option<Constant>,
        swapped: bool,
        activation: Activation,
    ) -> Fit<Value> {
        let is_comparison = COMPARISONS.contains(&operator.operator);
        if !is_comparison {
            one_of(&operator, ARITHMETIC)?;
        }
        let second = match constant {
            Some(constant) => self.constant_operand(&operands[0], constant)?,
            None => operands[1].clone(),
        };
        let (left, right) = if swapped { (&second, &operands[0]) } else { (&operands[0], &second) };
        need(left.element() == right.element(), "tensors of one type")?;
        let mut kind = self.open_kind(if is_comparison { Element::Bool } else { left.element() });
        match operator.operator {
            DIV | FLOOR_DIV | FLOOR_MOD | POW if left.element() != Element::Float32 => {
                let is_positive = matches!(right.content, Content::Between { least: 1.., .. });
                need(left.element() == Element::Int32 && is_positive, "floats, or a positive second operand of int32")?;
            }
            MAXIMUM | MINIMUM => {
                same_kind(&[left.clone(), right.clone()])?;
                kind = left.kind;
            }
            PRELU => need(constant.is_some() && !swapped && right.rank() > 0, "constants for its slopes")?,
            _ => {}
        }
        let fused = activation.in_schema();
        let operator = match operator.operator {
            ADD => operator.with(AddOptions::FUSED_ACTIVATION_FUNCTION, fused).with(AddOptions::POT_SCALE_INT16, false),
            SUB => operator.with(SubOptions::FUSED_ACTIVATION_FUNCTION, fused).with(SubOptions::POT_SCALE_INT16, false),
            MUL => operator.with(MulOptions::FUSED_ACTIVATION_FUNCTION, fused),
            DIV => operator.with(DivOptions::FUSED_ACTIVATION_FUNCTION, fused),
            _ if activation == Activation::Linear => operator,
            _ => return Err(Misfit::Needs("no activation")),
        };
        let dims = self.broadcast(&left.dims, &right.dims)?;
        self.compute(operator, &[left.place, right.place], kind, dims)
    }

    fn constant_operand(&mut self, beside: &Value, constant: Constant) -> Fit<Value> {
        let shape = match constant {
            Constant::Scalar => Vec::new(),
            Constant::PerChannel => vec![self.fixed(beside.last_dim()?)?],
            Constant::Whole => beside.dims.iter().map(|&dim| self.fixed(dim)).collect::<Fit<_>>()?,
        };
        let Kind { element, quantisation } = beside.kind;
        let data = |count| element.encode([2, 3, 1].into_iter().cycle().take(count));
        let place = self.stored(element.into(), &shape, quantisation, data)?;
        let content = Content::Between { least: 1, most: 3 };
        Ok(Value { place, kind: beside.kind, dims: Dim::all_fixed(&shape), content })
    }

    pub(super) fn broadcast(&self, left: &[Dim], right: &[Dim]) -> Fit<Vec<Dim>> {
        let one = Dim::fixed(1);
        let from_end = |dims: &[Dim], place: usize| dims.iter().nth_back(place).copied().unwrap_or(one);
        let join = |place| match (from_end(left, place), from_end(right, place)) {
            (dim, other) | (other, dim) if other == one => Ok(dim),
            (dim, other) | (other, dim) if other.size == 1 => self.same(dim, other.becomes(dim.size)),
            (dim, other) => self.same(dim, other),
        };
        (0..left.len().max(right.len())).rev().map(join).collect()
    }

    /// The shape that all of these have.
    pub(super) fn common_dims(&self, operands: &[Value]) -> Fit<Vec<Dim>> {
        let first = &operands[0];
        for other in operands {
            need(other.rank() == first.rank(), "tensors of one rank")?;
            for (&one, &other) in first.dims.iter().zip(&other.dims) {
                self.same(one, other)?;
            }
        }
        Ok(first.dims.clone())
    }

    pub(super) fn add_n(&mut self, operator: OperatorDef, operands: &[Value]) -> Fit<Value> {
        same_kind(operands)?;
        let dims = self.common_dims(operands)?;
        self.compute(operator, &places(operands), operands[0].kind, dims)
    }

    pub(super) fn select(&mut self, operator: OperatorDef, chosen: &Value, other: &Value, mask: &Value) -> Fit<Value> {
        same_kind(&[chosen.clone(), other.clone()])?;
        need(mask.element() == Element::Bool, "bools as its last tensor")?;
        let dims = self.broadcast(&self.broadcast(&chosen.dims, &other.dims)?, &mask.dims)?;
        self.compute(operator, &[mask.place, chosen.place, other.place], chosen.kind, dims)
    }

    pub(super) fn cast(&mut self, operator: OperatorDef, input: &Value, to: Element) -> Fit<Value> {
        let is_plain = |element| matches!(element, Element::Float32 | Element::Int32 | Element::Int64 | Element::Bool);
        need(is_plain(input.element()) && is_plain(to) && to != input.element(), "two types that are not quantised")?;
        self.compute(operator, &[input.place], self.open_kind(to), input.dims.clone())
    }

    pub(super) fn quantize(&mut self, operator: OperatorDef, input: &Value, to: Element) -> Fit<Value> {
        let is_known = match input.element() {
            Element::Float32 => to.is_quantised(),
            Element::Int8 | Element::Uint8 => matches!(to, Element::Int8 | Element::Uint8),
            Element::Int16 => matches!(to, Element::Int8 | Element::Int16),
            _ => false,
        };
        need(is_known, "two types between which TFLite quantises")?;
        self.compute(operator, &[input.place], self.open_kind(to), input.dims.clone())
    }

    pub(super) fn dequantize(&mut self, operator: OperatorDef, input: &Value) -> Fit<Value> {
        self.compute(operator, &[input.place], Kind::usual(Element::Float32), input.dims.clone())
    }
}
