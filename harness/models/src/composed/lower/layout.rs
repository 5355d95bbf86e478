//! Operators that reshape, join, split or pad tensors.

use schema::{
    ConcatenationOptions, DepthToSpaceOptions, MirrorPadMode, MirrorPadOptions, PackOptions, SpaceToDepthOptions,
    SplitOptions, SplitVOptions, SqueezeOptions, UnpackOptions,
};

use super::{places, same_kind};
use crate::composed::build::Builder;
use crate::composed::options::Border;
use crate::composed::value::{Dim, Fit, Misfit, Value, axis_among, need};
use crate::definition::OperatorDef;
use crate::limits;

/// The most tensors that one operator gives.
const MOST_PARTS: i32 = 4;

/// The product of the sizes that cannot change.
fn fixed_count(value: &Value) -> i32 {
    value.dims.iter().filter(|dim| !dim.is_dynamic).map(|dim| dim.size).product()
}

fn with_new_axis(dims: &[Dim], axis: i8, new: Dim) -> Fit<Vec<Dim>> {
    let (before, after) = dims.split_at(axis_among(axis, dims.len() + 1)?);
    Ok([before, &[new], after].concat())
}

impl Builder {
    pub(super) fn reshape(&mut self, operator: OperatorDef, input: &Value, to: &[i32]) -> Fit<Value> {
        let given: Vec<i32> = to.iter().copied().filter(|&size| size != -1).collect();
        need(given.iter().all(|&size| size > 0) && to.len() - given.len() <= 1, "positive sizes, and at most one -1")?;
        let product = i32::try_from(limits::loop_steps(&given)).map_err(|_| Misfit::TooLarge)?;
        let has_rest = given.len() < to.len();
        let fits = if has_rest { input.count() % product == 0 } else { input.count() == product };
        need(fits && !to.is_empty(), "a shape with as many elements as its tensor")?;
        let fits_every_size = !input.is_dynamic() || (has_rest && fixed_count(input) % product == 0);
        self.valid_if(fits_every_size, "a shape that fits every size of a dynamic dimension")?;
        let rest = Dim { size: input.count() / product, is_dynamic: input.is_dynamic() };
        let dims = to.iter().map(|&size| if size == -1 { rest } else { Dim::fixed(size) }).collect();
        let inputs = [input.place, self.numbers(to)?];
        self.compute(operator, &inputs, input.kind, dims)
    }

    pub(super) fn reshape_like(&mut self, operator: OperatorDef, input: &Value, like: &Value) -> Fit<Value> {
        need(input.count() == like.count() && like.rank() > 0, "two tensors with as many elements")?;
        // A converter would have worked out a fixed shape.
        self.valid_if(input.is_dynamic() && like.is_dynamic(), "two tensors with dynamic dimensions")?;
        let inputs = [input.place, self.shape_of(like)?.place];
        self.compute(operator, &inputs, input.kind, like.dims.clone())
    }

    pub(super) fn broadcast_like(&mut self, operator: OperatorDef, input: &Value, like: &Value) -> Fit<Value> {
        let dims = self.broadcast(&input.dims, &like.dims)?;
        need(like.rank() > 0 && dims == like.dims, "a second tensor to whose shape the first can grow")?;
        let shape = if like.is_dynamic() { self.shape_of(like)?.place } else { self.numbers(&like.shape())? };
        self.compute(operator, &[input.place, shape], input.kind, dims)
    }

    pub(super) fn expand_dims(&mut self, operator: OperatorDef, input: &Value, axis: i8) -> Fit<Value> {
        let inputs = [input.place, self.numbers_shaped(&[axis.into()], &[])?];
        self.compute(operator, &inputs, input.kind, with_new_axis(&input.dims, axis, Dim::fixed(1))?)
    }

    pub(super) fn squeeze(&mut self, mut operator: OperatorDef, input: &Value, axis: i8) -> Fit<Value> {
        need(self.fixed(input.dim(axis)?)? == 1, "an axis of size 1")?;
        operator.set_list_option(SqueezeOptions::SQUEEZE_DIMS, &[axis.into()]);
        self.compute(operator, &[input.place], input.kind, input.dims_with(axis, &[]))
    }

    pub(super) fn transpose(&mut self, operator: OperatorDef, input: &Value, order: &[u8]) -> Fit<Value> {
        let has_each_axis = order.len() == input.rank() && (0..order.len()).all(|axis| order.contains(&(axis as u8)));
        need(has_each_axis && order.len() > 1, "an order of all its tensor's axes")?;
        let dims = order.iter().map(|&axis| input.dims[usize::from(axis)]).collect();
        let inputs = [input.place, self.numbers(&order.iter().map(|&axis| axis.into()).collect::<Vec<_>>())?];
        self.compute(operator, &inputs, input.kind, dims)
    }

    pub(super) fn concatenate(&mut self, operator: OperatorDef, operands: &[Value], axis: i8) -> Fit<Value> {
        same_kind(operands)?;
        let (mut joined, mut without_axis) = (Dim::fixed(0), Vec::new());
        for operand in operands {
            let dim = operand.dim(axis)?;
            joined = Dim { size: joined.size + dim.size, is_dynamic: joined.is_dynamic || dim.is_dynamic };
            without_axis.push(Value { dims: operand.dims_with(axis, &[]), ..*operand });
        }
        let dims = with_new_axis(&self.common_dims(&without_axis)?, axis, joined)?;
        self.compute(operator.with(ConcatenationOptions::AXIS, axis.into()), &places(operands), operands[0].kind, dims)
    }

    pub(super) fn pack(&mut self, operator: OperatorDef, operands: &[Value], axis: i8) -> Fit<Value> {
        same_kind(operands)?;
        let count = operands.len() as i32;
        let dims = with_new_axis(&self.common_dims(operands)?, axis, Dim::fixed(count))?;
        let operator = operator.with(PackOptions::VALUES_COUNT, count).with(PackOptions::AXIS, axis.into());
        self.compute(operator, &places(operands), operands[0].kind, dims)
    }

    pub(super) fn unpack(&mut self, operator: OperatorDef, input: &Value, axis: i8) -> Fit<Vec<Value>> {
        let count = self.fixed(input.dim(axis)?)?;
        let operator = operator.with(UnpackOptions::NUM, count).with(UnpackOptions::AXIS, axis.into());
        self.parts(operator, &[input.place], count, &Value { dims: input.dims_with(axis, &[]), ..*input })
    }

    pub(super) fn split(&mut self, operator: OperatorDef, input: &Value, axis: i8, parts: u8) -> Fit<Vec<Value>> {
        let (whole, count) = (input.dim(axis)?, i32::from(parts));
        need(count > 1 && whole.size % count == 0, "an axis that falls into equal parts")?;
        let part = Value { dims: input.dims_with(axis, &[whole.becomes(whole.size / count)]), ..*input };
        let inputs = [self.numbers_shaped(&[axis.into()], &[])?, input.place];
        self.parts(operator.with(SplitOptions::NUM_SPLITS, count), &inputs, count, &part)
    }

    pub(super) fn split_off(&mut self, operator: OperatorDef, input: &Value, axis: i8, length: u8) -> Fit<Vec<Value>> {
        let (whole, first) = (input.dim(axis)?, Dim::fixed(length));
        let inputs = [input.place, self.numbers(&[first.size, -1])?, self.numbers_shaped(&[axis.into()], &[])?];
        let parts = vec![
            self.tensor(input.kind, input.dims_with(axis, &[first]))?,
            self.tensor(input.kind, input.dims_with(axis, &[whole.becomes(whole.size - first.size)]))?,
        ];
        self.call(operator.with(SplitVOptions::NUM_SPLITS, 2), &inputs, &places(&parts));
        Ok(parts)
    }

    /// Adds an operator that gives so many tensors like `part`.
    fn parts(&mut self, operator: OperatorDef, inputs: &[i32], count: i32, part: &Value) -> Fit<Vec<Value>> {
        need((1..=MOST_PARTS).contains(&count), "1 to 4 parts")?;
        let parts: Vec<Value> = (0..count).map(|_| self.tensor(part.kind, part.dims.clone())).collect::<Fit<_>>()?;
        self.call(operator, inputs, &places(&parts));
        Ok(parts)
    }

    pub(super) fn pad(
        &mut self,
        operator: OperatorDef,
        input: &Value,
        with: Border,
        before: &[u8],
        after: &[u8],
    ) -> Fit<Value> {
        need(input.rank() > 0 && before.len() == input.rank() && after.len() == input.rank(), "amounts for each axis")?;
        let (mut dims, mut amounts) = (Vec::new(), Vec::new());
        for (dim, (&before, &after)) in input.dims.iter().zip(before.iter().zip(after)) {
            let (before, after) = (i32::from(before), i32::from(after));
            let most = match with {
                Border::Zeros | Border::Ones => i32::MAX,
                Border::Reflection => dim.size - 1,
                Border::Symmetry => dim.size,
            };
            self.valid_if(before.max(after) <= most, "enough elements to mirror")?;
            dims.push(dim.becomes(before + dim.size + after));
            amounts.extend([before, after]);
        }
        let operator = match with {
            Border::Zeros | Border::Ones => operator,
            Border::Reflection => operator.with(MirrorPadOptions::MODE, MirrorPadMode::REFLECT),
            Border::Symmetry => operator.with(MirrorPadOptions::MODE, MirrorPadMode::SYMMETRIC),
        };
        let mut inputs = vec![input.place, self.numbers_shaped(&amounts, &[input.rank() as i32, 2])?];
        if with == Border::Ones {
            let element = input.element();
            inputs.push(self.stored(element.into(), &[], input.kind.quantisation, |_| element.encode([1]))?);
        }
        self.compute(operator, &inputs, input.kind, dims)
    }

    pub(super) fn tile(&mut self, operator: OperatorDef, input: &Value, axis: i8, times: u8) -> Fit<Value> {
        let dim = input.dim(axis)?;
        let inputs = [input.place, self.on_axis(input, axis, times.into(), 1)?];
        self.compute(operator, &inputs, input.kind, input.dims_with(axis, &[dim.becomes(dim.size * i32::from(times))]))
    }

    /// A constant with a number for each axis of a tensor: `number` for one that it has, and `otherwise` for the rest.
    pub(super) fn on_axis(&mut self, input: &Value, axis: i8, number: i32, otherwise: i32) -> Fit<i32> {
        let mut numbers = vec![otherwise; input.rank()];
        numbers[axis_among(axis, input.rank())?] = number;
        self.numbers(&numbers)
    }

    pub(super) fn reverse(&mut self, operator: OperatorDef, input: &Value, axis: i8) -> Fit<Value> {
        input.dim(axis)?;
        let inputs = [input.place, self.numbers(&[axis.into()])?];
        self.compute(operator, &inputs, input.kind, input.dims.clone())
    }

    pub(super) fn space_to_depth(&mut self, operator: OperatorDef, input: &Value, block: i32) -> Fit<Value> {
        let [batch, height, width, channels] = input.image()?;
        need(block > 1 && height.size % block == 0 && width.size % block == 0, "an image of whole blocks")?;
        let channels = channels.becomes(channels.size.saturating_mul(block * block));
        let dims = vec![batch, height.becomes(height.size / block), width.becomes(width.size / block), channels];
        self.compute(operator.with(SpaceToDepthOptions::BLOCK_SIZE, block), &[input.place], input.kind, dims)
    }

    pub(super) fn depth_to_space(&mut self, operator: OperatorDef, input: &Value, block: i32) -> Fit<Value> {
        let [batch, height, width, channels] = input.image()?;
        need(block > 1 && self.fixed(channels)? % (block * block) == 0, "channels for whole blocks")?;
        let channels = channels.becomes(channels.size / (block * block));
        let dims = vec![batch, height.becomes(height.size * block), width.becomes(width.size * block), channels];
        self.compute(operator.with(DepthToSpaceOptions::BLOCK_SIZE, block), &[input.place], input.kind, dims)
    }

    pub(super) fn space_to_batch(&mut self, operator: OperatorDef, input: &Value, block: i32, pad: i32) -> Fit<Value> {
        let [batch, height, width, channels] = input.image()?;
        let is_whole = |dim: Dim| (dim.size + pad) % block == 0;
        need(block > 1 && is_whole(height) && is_whole(width), "an image of whole blocks")?;
        let blocks = |dim: Dim| dim.becomes((dim.size + pad) / block);
        let dims =
            vec![batch.becomes(batch.size.saturating_mul(block * block)), blocks(height), blocks(width), channels];
        let inputs = [input.place, self.numbers(&[block; 2])?, self.numbers_shaped(&[0, pad, 0, pad], &[2, 2])?];
        self.compute(operator, &inputs, input.kind, dims)
    }

    pub(super) fn batch_to_space(&mut self, operator: OperatorDef, input: &Value, block: i32, crop: i32) -> Fit<Value> {
        let [batch, height, width, channels] = input.image()?;
        need(block > 1 && batch.size % (block * block) == 0, "a batch for whole blocks")?;
        let spread = |dim: Dim| dim.becomes(dim.size * block - crop);
        let dims = vec![batch.becomes(batch.size / (block * block)), spread(height), spread(width), channels];
        let inputs = [input.place, self.numbers(&[block; 2])?, self.numbers_shaped(&[0, crop, 0, crop], &[2, 2])?];
        self.compute(operator, &inputs, input.kind, dims)
    }
}
