//! Operators that read or write a part of a tensor.

use schema::BuiltinOperator::*;
use schema::{GatherOptions, OneHotOptions, StridedSliceOptions};

use super::{one_of, same_kind};
use crate::composed::build::Builder;
use crate::composed::options::Weights;
use crate::composed::value::{Content, Dim, Fit, Kind, Misfit, Value, axis_among, need};
use crate::data_type::DataType;
use crate::definition::OperatorDef;
use crate::element::Element;

/// The first version of `EMBEDDING_LOOKUP` that takes a table which is quantised per row.
const PER_ROW_LOOKUP_VERSION: u16 = 4;

/// A negative index counts from the end.
fn position(index: i8, dim: Dim) -> i32 {
    if index < 0 { dim.size + i32::from(index) } else { index.into() }
}

impl Builder {
    pub(super) fn slice(
        &mut self,
        operator: OperatorDef,
        input: &Value,
        axis: i8,
        begin: u8,
        length: Option<u8>,
    ) -> Fit<Value> {
        let (whole, begin) = (input.dim(axis)?, i32::from(begin));
        let part = length.map_or(whole.becomes(whole.size - begin), Dim::fixed);
        self.valid_if(begin + part.size <= whole.size, "a part that lies within its tensor")?;
        let lengths = self.on_axis(input, axis, length.map_or(-1, i32::from), -1)?;
        let inputs = [input.place, self.on_axis(input, axis, begin, 0)?, lengths];
        self.compute(operator, &inputs, input.kind, input.dims_with(axis, &[part]))
    }

    pub(super) fn strided_slice(
        &mut self,
        input: &Value,
        axis: i8,
        begin: i8,
        end: Option<i8>,
        stride: i8,
    ) -> Fit<Value> {
        need(stride != 0, "a stride that is not 0")?;
        let (whole, stride) = (input.dim(axis)?, i32::from(stride));
        let (least, most) = if stride > 0 { (0, whole.size) } else { (-1, whole.size - 1) };
        let within = |index| position(index, whole).clamp(least, most);
        let distance = end.map_or(if stride > 0 { most } else { least }, within) - within(begin);
        let part = whole.becomes((distance + stride - stride.signum()) / stride);
        let range = (begin.into(), end.map(i32::from), stride);
        self.slice_axis(OperatorDef::new(STRIDED_SLICE), input, axis, range, input.dims_with(axis, &[part]))
    }

    pub(super) fn index(&mut self, input: &Value, axis: i8, at: i8) -> Fit<Value> {
        let whole = input.dim(axis)?;
        self.valid_if((0..whole.size).contains(&position(at, whole)), "an index that lies within its tensor")?;
        let mask = 1 << axis_among(axis, input.rank())?;
        let operator = OperatorDef::new(STRIDED_SLICE).with(StridedSliceOptions::SHRINK_AXIS_MASK, mask);
        self.slice_axis(operator, input, axis, (at.into(), Some(i32::from(at) + 1), 1), input.dims_with(axis, &[]))
    }

    /// Masks say that the other axes stay whole.
    fn slice_axis(
        &mut self,
        operator: OperatorDef,
        input: &Value,
        axis: i8,
        (begin, end, stride): (i32, Option<i32>, i32),
        dims: Vec<Dim>,
    ) -> Fit<Value> {
        let every_axis = (1 << input.rank()) - 1;
        let other_axes = every_axis & !(1 << axis_among(axis, input.rank())?);
        let operator = operator
            .with(StridedSliceOptions::BEGIN_MASK, other_axes)
            .with(StridedSliceOptions::END_MASK, if end.is_some() { other_axes } else { every_axis });
        let inputs = [
            input.place,
            self.on_axis(input, axis, begin, 0)?,
            self.on_axis(input, axis, end.unwrap_or(0), 0)?,
            self.on_axis(input, axis, stride, 1)?,
        ];
        self.compute(operator, &inputs, input.kind, dims)
    }

    pub(super) fn gather(&mut self, operator: OperatorDef, input: &Value, indices: &Value, axis: i8) -> Fit<Value> {
        self.valid_if(indices.holds_indices_below(input.dim(axis)?.size), "indices that lie within its tensor")?;
        let operator = operator.with(GatherOptions::AXIS, axis.into());
        self.compute(operator, &[input.place, indices.place], input.kind, input.dims_with(axis, &indices.dims))
    }

    pub(super) fn embedding(
        &mut self,
        mut operator: OperatorDef,
        ids: &Value,
        rows: u8,
        depth: u8,
        weights: Weights,
    ) -> Fit<Value> {
        one_of(&operator, &[GATHER, EMBEDDING_LOOKUP])?;
        self.valid_if(ids.holds_indices_below(rows.into()), "indices that lie within its table")?;
        let floats = Kind::usual(Element::Float32);
        let table = self.weights(floats, weights, &[rows.into(), depth.into()], 0)?;
        let dims = [&ids.dims[..], &[Dim::fixed(depth)]].concat();
        if operator.operator == GATHER {
            need(!weights.is_hybrid(floats), "a table of floats")?;
            return self.compute(operator.with(GatherOptions::AXIS, 0), &[table, ids.place], floats, dims);
        }
        need(ids.rank() == 1 && ids.element() == Element::Int32, "a list of int32")?;
        need(weights != Weights::Int4PerChannel || depth.is_multiple_of(2), "an even depth for int4")?;
        operator.version = weights.is_per_channel().then_some(PER_ROW_LOOKUP_VERSION);
        self.compute(operator, &[ids.place, table], floats, dims)
    }

    pub(super) fn one_hot(&mut self, operator: OperatorDef, indices: &Value, depth: u8) -> Fit<Value> {
        need(matches!(indices.element(), Element::Int32 | Element::Int64), "whole numbers")?;
        let inputs = [
            indices.place,
            self.numbers_shaped(&[depth.into()], &[])?,
            self.stored(DataType::Float32, &[], None, |_| Element::Float32.encode([1]))?,
            self.stored(DataType::Float32, &[], None, |_| Element::Float32.encode([0]))?,
        ];
        let dims = [&indices.dims[..], &[Dim::fixed(depth)]].concat();
        self.compute(operator.with(OneHotOptions::AXIS, -1), &inputs, Kind::usual(Element::Float32), dims)
    }

    /// The mask is an input, because only then is it sure to keep some rows at the usual values.
    pub(super) fn boolean_mask(&mut self, operator: OperatorDef, input: &Value, mask: &Value) -> Fit<Value> {
        let Content::Mask { true_count } = mask.content else {
            return Err(Misfit::Needs("an input of bools as its mask"));
        };
        let rest = input.dims.get(mask.rank()..).filter(|_| mask.rank() > 0);
        let rest = rest.ok_or(Misfit::Needs("a mask for the first axes of its tensor"))?;
        self.valid_if(input.dims.starts_with(&mask.dims), "a mask for the first axes of its tensor")?;
        let kept = Dim { size: true_count, is_dynamic: true };
        let dims = vec![kept, Dim::fixed(mask.rank() as i32)];
        let coordinates = self.compute(OperatorDef::new(WHERE), &[mask.place], Kind::usual(Element::Int64), dims)?;
        self.compute(operator, &[input.place, coordinates.place], input.kind, [&[kept], rest].concat())
    }

    pub(super) fn update_slice(
        &mut self,
        operator: OperatorDef,
        input: &Value,
        update: &Value,
        start: &Value,
    ) -> Fit<Value> {
        same_kind(&[input.clone(), update.clone()])?;
        let is_within = update.dims.iter().zip(&input.dims).all(|(part, whole)| part.size <= whole.size);
        need(update.rank() == input.rank() && is_within, "an update that lies within its tensor")?;
        let is_position = start.element() == Element::Int32 && start.dims == [Dim::fixed(input.rank() as i32)];
        need(is_position, "one int32 for each axis as its start")?;
        self.compute(operator, &[input.place, update.place, start.place], input.kind, input.dims.clone())
    }
}
