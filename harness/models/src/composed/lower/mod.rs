//! For each operation: what it demands of its tensors, the shapes that it gives, and the operators that a converter
//! would write for it. Stored cases depend on the bytes that come of this, and a test holds their hashes.

mod control;
mod elementwise;
mod indexing;
mod layers;
mod layout;
mod reductions;
mod weights;

use schema::BuiltinOperator::{self, *};
use schema::{ActivationFunctionType, CumsumOptions, FullyConnectedOptions, Pool2DOptions};

use super::build::Builder;
use super::operation::Operation;
use super::options::Activation;
use super::value::{Fit, Value, need};
use crate::definition::OperatorDef;
use crate::table;

pub(super) use elementwise::{ARITHMETIC, COMPARISONS, UNARY};
pub(super) use reductions::REDUCTIONS;

/// The operators that a converter leaves with tensors of 5 dimensions.
#[rustfmt::skip]
const TAKE_FIVE_DIMENSIONS: &[BuiltinOperator] = &[
    RELU, RELU6, LOGISTIC, TANH, HARD_SWISH, SOFTMAX, GELU, ABS, NEG, EXP, ADD, MUL, SUB, MAXIMUM, MINIMUM, CAST, QUANTIZE,
    DEQUANTIZE, FULLY_CONNECTED, BATCH_MATMUL, MEAN, SUM, REDUCE_MAX, ARG_MAX, RESHAPE, SQUEEZE, TRANSPOSE, CONCATENATION,
    UNPACK, SPLIT, SPLIT_V, PAD, TILE, SLICE, STRIDED_SLICE, GATHER,
];

impl Builder {
    pub(super) fn lower(&mut self, operation: &Operation, operands: &[Value]) -> Fit<Vec<Value>> {
        let count = operation.operand_count();
        let is_enough =
            operands.len() == count || (operation.joins_any_number() && (count..=8).contains(&operands.len()));
        need(is_enough, "another number of tensors")?;
        if let Operation::ReadVariable(variable) = operation {
            return Ok(vec![self.read_variable(variable)?]);
        }
        let (input, operator) = (&operands[0], operation.operator());
        // These say themselves which types they take.
        let has_own_types = matches!(
            operation,
            Operation::Quantize { .. }
                | Operation::Embedding { .. }
                | Operation::OneHot { .. }
                | Operation::If { .. }
                | Operation::While { .. }
                | Operation::AssignVariable(_)
        );
        if !has_own_types {
            // The operator table knows the types that each kernel takes.
            let takes_it = table::find(operator.name()).is_ok_and(|form| form.elements.contains(&input.element()));
            need(takes_it, "a tensor of another type")?;
        }
        let is_low = operands.iter().all(|operand| operand.rank() <= 4);
        self.valid_if(is_low || TAKE_FIVE_DIMENSIONS.contains(&operator), "tensors of at most 4 dimensions")?;
        let operator = OperatorDef::new(operator);
        let result = match *operation {
            Operation::Unary(_) => self.unary(operator, input),
            Operation::Binary { constant, swapped, activation, .. } => {
                self.binary(operator, operands, constant, swapped, activation)
            }
            Operation::AddN => self.add_n(operator, operands),
            Operation::Select => self.select(operator, input, &operands[1], &operands[2]),
            Operation::Cast { to } => self.cast(operator, input, to),
            Operation::Quantize { to } => self.quantize(operator, input, to),
            Operation::Dequantize => self.dequantize(operator, input),

            Operation::Conv2D { filters, groups, window, weights, activation } => {
                self.convolution(input, (filters, groups), window, weights, activation)
            }
            Operation::DepthwiseConv2D { multiplier, window, weights, activation } => {
                self.depthwise_convolution(input, multiplier, window, weights, activation)
            }
            Operation::TransposeConv { filters, window, weights } => {
                self.transposed_convolution(input, filters, window, weights)
            }
            Operation::Pool { window, activation, .. } => self.pool(
                operator.with(Pool2DOptions::FUSED_ACTIVATION_FUNCTION, activation.in_schema()),
                input,
                window,
            ),
            Operation::FullyConnected { units, bias, keep_dims, weights, activation } => {
                let operator = operator
                    .with(FullyConnectedOptions::FUSED_ACTIVATION_FUNCTION, activation.in_schema())
                    .with(FullyConnectedOptions::KEEP_NUM_DIMS, keep_dims);
                self.fully_connected(operator, input, units, weights, bias, keep_dims)
            }
            Operation::BatchMatMul { transpose_left, transpose_right } => {
                self.matrix_product(operator, (input, transpose_left), (&operands[1], transpose_right))
            }
            Operation::FullyConnectedOfTwo { keep_dims } => self.fully_connected_of_two(input, &operands[1], keep_dims),
            Operation::BatchMatMulByWeights { columns, transpose_right, weights } => {
                self.product_with_weights(input, columns, transpose_right, weights)
            }
            Operation::Lstm { units, weights } => self.lstm(operator, input, units, weights),
            Operation::ResizeImage { to, sampling, .. } => self.resize_image(operator, input, to, sampling),

            Operation::Reduce { ref axes, keep_dims, .. } => self.reduce(operator, input, axes, keep_dims),
            Operation::ArgMax { axis } => self.arg_max(operator, input, axis),
            Operation::TopK { count } => return self.top_k(operator, input, count),
            Operation::Cumsum { axis, exclusive, reverse } => {
                let operator = operator.with(CumsumOptions::EXCLUSIVE, exclusive).with(CumsumOptions::REVERSE, reverse);
                self.cumsum(operator, input, axis)
            }

            Operation::Reshape { ref to } => self.reshape(operator, input, to),
            Operation::ReshapeLike => self.reshape_like(operator, input, &operands[1]),
            Operation::BroadcastLike => self.broadcast_like(operator, input, &operands[1]),
            Operation::ExpandDims { axis } => self.expand_dims(operator, input, axis),
            Operation::Squeeze { axis } => self.squeeze(operator, input, axis),
            Operation::Transpose { ref order } => self.transpose(operator, input, order),
            Operation::Concatenation { axis } => self.concatenate(operator, operands, axis),
            Operation::Pack { axis } => self.pack(operator, operands, axis),
            Operation::Unpack { axis } => return self.unpack(operator, input, axis),
            Operation::Split { axis, parts } => return self.split(operator, input, axis, parts),
            Operation::SplitOff { axis, length } => return self.split_off(operator, input, axis, length),
            Operation::Pad { with, ref before, ref after } => self.pad(operator, input, with, before, after),
            Operation::Tile { axis, times } => self.tile(operator, input, axis, times),
            Operation::Reverse { axis } => self.reverse(operator, input, axis),
            Operation::SpaceToDepth { block } => self.space_to_depth(operator, input, block.into()),
            Operation::DepthToSpace { block } => self.depth_to_space(operator, input, block.into()),
            Operation::SpaceToBatch { block, pad } => self.space_to_batch(operator, input, block.into(), pad.into()),
            Operation::BatchToSpace { block, crop } => self.batch_to_space(operator, input, block.into(), crop.into()),

            Operation::Slice { axis, begin, length } => self.slice(operator, input, axis, begin, length),
            Operation::StridedSlice { axis, begin, end, stride } => self.strided_slice(input, axis, begin, end, stride),
            Operation::Index { axis, at } => self.index(input, axis, at),
            Operation::Gather { axis } => self.gather(operator, input, &operands[1], axis),
            Operation::Embedding { rows, depth, weights, .. } => self.embedding(operator, input, rows, depth, weights),
            Operation::OneHot { depth } => self.one_hot(operator, input, depth),
            Operation::BooleanMask => self.boolean_mask(operator, input, &operands[1]),
            Operation::UpdateSlice => self.update_slice(operator, input, &operands[1], &operands[2]),

            Operation::If { ref then, ref otherwise } => self.branch(operator, input, &operands[1], then, otherwise),
            Operation::While { rounds, ref body } => self.repeat(operator, input, rounds, body),
            Operation::AssignVariable(ref variable) => self.assign_variable(variable, input),
            Operation::ReadVariable(_) => unreachable!("it takes no tensor, and was dealt with above"),
        };
        Ok(vec![result?])
    }
}

impl Activation {
    fn in_schema(self) -> ActivationFunctionType {
        match self {
            Activation::Linear => ActivationFunctionType::NONE,
            Activation::Relu => ActivationFunctionType::RELU,
            Activation::Relu6 => ActivationFunctionType::RELU6,
            Activation::MinusOneToOne => ActivationFunctionType::RELU_N1_TO_1,
        }
    }
}

fn one_of(operator: &OperatorDef, allowed: &[BuiltinOperator]) -> Fit<()> {
    need(allowed.contains(&operator.operator), "an operator of its own family")
}

/// For an operator that moves numbers and does not rescale them.
fn same_kind(operands: &[Value]) -> Fit<()> {
    need(operands.iter().all(|other| other.kind == operands[0].kind), "tensors of one type and quantisation")
}

fn places(operands: &[Value]) -> Vec<i32> {
    operands.iter().map(|value| value.place).collect()
}
