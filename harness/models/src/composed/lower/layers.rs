//! Convolutions, pools, products of matrices, and the resizing of images.

use schema::BuiltinOperator::*;
use schema::{
    ActivationFunctionType, AddOptions, BatchMatMulOptions, Conv2DOptions, DepthwiseConv2DOptions,
    FullyConnectedOptions, MulOptions, Pool2DOptions, ResizeBilinearOptions, ResizeNearestNeighborOptions,
    TransposeConvOptions, UnidirectionalSequenceLSTMOptions,
};

use super::one_of;
use crate::composed::build::Builder;
use crate::composed::options::{Activation, ImageSize, Padding, Sampling, Weights, Window};
use crate::composed::value::{Dim, Fit, Kind, Misfit, Value, need, sizes};
use crate::definition::{OMITTED, OperatorDef};
use crate::element::Element;

/// The version that a converter gives a dense layer of floats whose weights are quantised per channel.
const PER_CHANNEL_HYBRID_VERSION: u16 = 12;

impl Window {
    fn check(self) -> Fit<()> {
        need(![self.size, self.stride, self.dilation].as_flattened().contains(&0), "a window with no 0 in it")
    }

    fn padding(self) -> schema::Padding {
        match self.padding {
            Padding::Same => schema::Padding::SAME,
            Padding::Valid => schema::Padding::VALID,
        }
    }

    fn area(self) -> u64 {
        u64::from(self.size[0]) * u64::from(self.size[1])
    }

    /// The result of sliding it over an image.
    fn over(self, input: &Value, channels: Dim) -> Fit<Vec<Dim>> {
        self.check()?;
        let [batch, height, width, _] = input.image()?;
        let positions = |dim: Dim, side: usize| {
            let stride = i32::from(self.stride[side]);
            let span = (i32::from(self.size[side]) - 1) * i32::from(self.dilation[side]) + 1;
            dim.becomes((dim.size + stride - if self.padding == Padding::Same { 1 } else { span }) / stride)
        };
        Ok(vec![batch, positions(height, 0), positions(width, 1), channels])
    }
}

/// The result of a dense layer, for an input that is no scalar.
fn dense_dims(input: &Value, units: Dim, keep_dims: bool) -> Vec<Dim> {
    if keep_dims {
        return input.dims_with(-1, &[units]);
    }
    let rows = input.dims_with(-1, &[]);
    vec![Dim { size: sizes(&rows).iter().product(), is_dynamic: rows.iter().any(|dim| dim.is_dynamic) }, units]
}

impl Builder {
    pub(super) fn convolution(
        &mut self,
        input: &Value,
        (filters, groups): (u8, u8),
        window: Window,
        weights: Weights,
        activation: Activation,
    ) -> Fit<Value> {
        let dims = window.over(input, Dim::fixed(filters))?;
        let (channels, filters, groups) = (self.fixed(input.last_dim()?)?, i32::from(filters), i32::from(groups));
        need(groups > 0 && channels % groups == 0 && filters % groups == 0, "channels and filters in whole groups")?;
        need(groups == 1 || !weights.is_hybrid(input.kind), "one group for floats with quantised weights")?;
        need(weights != Weights::Int4PerChannel, "weights of 8 bits or more")?;
        let shape = [filters, window.size[0].into(), window.size[1].into(), channels / groups];
        let inputs =
            [input.place, self.weights(input.kind, weights, &shape, 0)?, self.bias(input.kind, weights, filters)?];
        let operator = OperatorDef::new(CONV_2D)
            .with(Conv2DOptions::PADDING, window.padding())
            .with(Conv2DOptions::STRIDE_W, window.stride[1].into())
            .with(Conv2DOptions::STRIDE_H, window.stride[0].into())
            .with(Conv2DOptions::DILATION_W_FACTOR, window.dilation[1].into())
            .with(Conv2DOptions::DILATION_H_FACTOR, window.dilation[0].into())
            .with(Conv2DOptions::FUSED_ACTIVATION_FUNCTION, activation.in_schema());
        let result = self.compute(operator, &inputs, self.open_kind(input.element()), dims)?;
        self.charge(&result, window.area() * channels as u64);
        Ok(result)
    }

    pub(super) fn depthwise_convolution(
        &mut self,
        input: &Value,
        multiplier: u8,
        window: Window,
        weights: Weights,
        activation: Activation,
    ) -> Fit<Value> {
        let channels = self.fixed(input.last_dim()?)? * i32::from(multiplier);
        let dims = window.over(input, Dim::fixed(channels))?;
        need(!matches!(weights, Weights::Int8 | Weights::Int4PerChannel), "int8 per channel as quantised weights")?;
        let shape = [1, window.size[0].into(), window.size[1].into(), channels];
        let inputs =
            [input.place, self.weights(input.kind, weights, &shape, 3)?, self.bias(input.kind, weights, channels)?];
        let operator = OperatorDef::new(DEPTHWISE_CONV_2D)
            .with(DepthwiseConv2DOptions::PADDING, window.padding())
            .with(DepthwiseConv2DOptions::STRIDE_W, window.stride[1].into())
            .with(DepthwiseConv2DOptions::STRIDE_H, window.stride[0].into())
            .with(DepthwiseConv2DOptions::DILATION_W_FACTOR, window.dilation[1].into())
            .with(DepthwiseConv2DOptions::DILATION_H_FACTOR, window.dilation[0].into())
            .with(DepthwiseConv2DOptions::DEPTH_MULTIPLIER, multiplier.into())
            .with(DepthwiseConv2DOptions::FUSED_ACTIVATION_FUNCTION, activation.in_schema());
        let result = self.compute(operator, &inputs, self.open_kind(input.element()), dims)?;
        self.charge(&result, window.area());
        Ok(result)
    }

    pub(super) fn transposed_convolution(
        &mut self,
        input: &Value,
        filters: u8,
        window: Window,
        weights: Weights,
    ) -> Fit<Value> {
        window.check()?;
        need(window.dilation == [1, 1] && !weights.is_hybrid(input.kind), "no dilation, and float weights for floats")?;
        let [batch, height, width, channels] = input.image()?;
        let (channels, filters, stride) = (self.fixed(channels)?, i32::from(filters), window.stride.map(i32::from));
        let [more_rows, more_columns] = [0, 1].map(|side| match window.padding {
            Padding::Same => 0,
            Padding::Valid => (i32::from(window.size[side]) - stride[side]).max(0),
        });
        let height = height.becomes(height.size * stride[0] + more_rows);
        let width = width.becomes(width.size * stride[1] + more_columns);
        let dims = vec![batch, height, width, Dim::fixed(filters)];
        let output_shape = if input.is_dynamic() {
            let shape = self.shape_of(input)?;
            let scaled = self.times(&shape, &[1, stride[0], stride[1], 0])?;
            let addends = self.numbers(&[0, more_rows, more_columns, filters])?;
            let add = OperatorDef::new(ADD).with(AddOptions::FUSED_ACTIVATION_FUNCTION, ActivationFunctionType::NONE);
            self.compute(add, &[scaled.place, addends], scaled.kind, scaled.dims)?.place
        } else {
            self.numbers(&sizes(&dims))?
        };
        let filter =
            self.weights(input.kind, weights, &[filters, window.size[0].into(), window.size[1].into(), channels], 0)?;
        let inputs = [output_shape, filter, input.place, self.bias(input.kind, weights, filters)?];
        let operator = OperatorDef::new(TRANSPOSE_CONV)
            .with(TransposeConvOptions::PADDING, window.padding())
            .with(TransposeConvOptions::STRIDE_W, stride[1])
            .with(TransposeConvOptions::STRIDE_H, stride[0]);
        self.charge(input, window.area() * filters as u64);
        self.compute(operator, &inputs, self.open_kind(input.element()), dims)
    }

    /// Sizes that are known while the model runs, times these factors.
    fn times(&mut self, sizes: &Value, factors: &[i32]) -> Fit<Value> {
        let inputs = [sizes.place, self.numbers(factors)?];
        let multiply = OperatorDef::new(MUL).with(MulOptions::FUSED_ACTIVATION_FUNCTION, ActivationFunctionType::NONE);
        self.compute(multiply, &inputs, sizes.kind, sizes.dims.clone())
    }

    pub(super) fn pool(&mut self, operator: OperatorDef, input: &Value, window: Window) -> Fit<Value> {
        one_of(&operator, &[MAX_POOL_2D, AVERAGE_POOL_2D, L2_POOL_2D])?;
        need(window.dilation == [1, 1], "no dilation")?;
        let operator = operator
            .with(Pool2DOptions::PADDING, window.padding())
            .with(Pool2DOptions::STRIDE_W, window.stride[1].into())
            .with(Pool2DOptions::STRIDE_H, window.stride[0].into())
            .with(Pool2DOptions::FILTER_WIDTH, window.size[1].into())
            .with(Pool2DOptions::FILTER_HEIGHT, window.size[0].into());
        let result = self.compute(operator, &[input.place], input.kind, window.over(input, input.last_dim()?)?)?;
        self.charge(&result, window.area());
        Ok(result)
    }

    pub(super) fn fully_connected(
        &mut self,
        mut operator: OperatorDef,
        input: &Value,
        units: u8,
        weights: Weights,
        has_bias: bool,
        keep_dims: bool,
    ) -> Fit<Value> {
        let (features, units) = (self.fixed(input.last_dim()?)?, i32::from(units));
        let dims = dense_dims(input, Dim::fixed(units), keep_dims);
        if weights.is_hybrid(input.kind) {
            need(weights != Weights::Int4PerChannel || features % 2 == 0, "an even number of features for int4")?;
            operator = operator.with(FullyConnectedOptions::ASYMMETRIC_QUANTIZE_INPUTS, true);
            operator.version = (weights != Weights::Int8).then_some(PER_CHANNEL_HYBRID_VERSION);
        }
        let matrix = self.weights(input.kind, weights, &[units, features], 0)?;
        let bias = if has_bias { self.bias(input.kind, weights, units)? } else { OMITTED };
        self.charge(input, units as u64);
        self.compute(operator, &[input.place, matrix, bias], self.open_kind(input.element()), dims)
    }

    pub(super) fn fully_connected_of_two(&mut self, input: &Value, matrix: &Value, keep_dims: bool) -> Fit<Value> {
        let [units, features] = matrix.dims[..] else { return Err(Misfit::Needs("a matrix as its second tensor")) };
        need(input.element() == Element::Float32 && matrix.element() == Element::Float32, "floats")?;
        self.same(input.last_dim()?, features)?;
        self.charge(input, units.size as u64);
        let operator = OperatorDef::new(FULLY_CONNECTED).with(FullyConnectedOptions::KEEP_NUM_DIMS, keep_dims);
        self.compute(operator, &[input.place, matrix.place, OMITTED], input.kind, dense_dims(input, units, keep_dims))
    }

    pub(super) fn product_with_weights(
        &mut self,
        input: &Value,
        columns: u8,
        is_transposed: bool,
        weights: Weights,
    ) -> Fit<Value> {
        need(input.rank() >= 2, "a tensor of 2 dimensions or more")?;
        need(!weights.is_per_channel(), "weights with one scale")?;
        need(input.element() != Element::Int16, "floats or int8")?;
        let (depth, columns) = (self.fixed(input.last_dim()?)?, i32::from(columns));
        let shape = if is_transposed { [columns, depth] } else { [depth, columns] };
        let inputs = [input.place, self.weights(input.kind, weights, &shape, 0)?];
        let operator = OperatorDef::new(BATCH_MATMUL)
            .with(BatchMatMulOptions::ADJ_Y, is_transposed)
            .with(BatchMatMulOptions::ASYMMETRIC_QUANTIZE_INPUTS, weights.is_hybrid(input.kind));
        self.charge(input, columns as u64);
        self.compute(operator, &inputs, self.open_kind(input.element()), input.dims_with(-1, &[Dim::fixed(columns)]))
    }

    /// Each side comes with whether it is transposed.
    pub(super) fn matrix_product(
        &mut self,
        operator: OperatorDef,
        left: (&Value, bool),
        right: (&Value, bool),
    ) -> Fit<Value> {
        let parts = |(value, is_transposed): (&Value, bool)| match value.dims[..] {
            [ref batch @ .., rows, columns] if is_transposed => Ok((batch.to_vec(), columns, rows)),
            [ref batch @ .., rows, columns] => Ok((batch.to_vec(), rows, columns)),
            _ => Err(Misfit::Needs("tensors of 2 dimensions or more")),
        };
        need(left.0.element() == right.0.element(), "tensors of one type")?;
        let ((left_batch, rows, depth), (right_batch, right_depth, columns)) = (parts(left)?, parts(right)?);
        let depth = self.same(depth, right_depth)?;
        let dims = [self.broadcast(&left_batch, &right_batch)?, vec![rows, columns]].concat();
        let operator = operator.with(BatchMatMulOptions::ADJ_X, left.1).with(BatchMatMulOptions::ADJ_Y, right.1);
        let result = self.compute(operator, &[left.0.place, right.0.place], self.open_kind(left.0.element()), dims)?;
        self.charge(&result, depth.size as u64);
        Ok(result)
    }

    /// As Keras's layer is converted: with all four gates, and no peepholes, projection or layer norms.
    pub(super) fn lstm(&mut self, operator: OperatorDef, input: &Value, units: u8, weights: Weights) -> Fit<Value> {
        const GATES: usize = 4;
        let [batch, time, features] = input.dims[..] else { return Err(Misfit::Needs("a tensor of 3 dimensions")) };
        need(matches!(weights, Weights::Plain | Weights::Int8), "plain weights, or int8")?;
        let (rows, features, units) = (self.fixed(batch)?, self.fixed(features)?, i32::from(units));
        let mut inputs = vec![input.place];
        for columns in [features, units] {
            for _ in 0..GATES {
                inputs.push(self.weights(input.kind, weights, &[units, columns], 0)?);
            }
        }
        inputs.extend([OMITTED; 3]);
        for _ in 0..GATES {
            inputs.push(self.bias(input.kind, weights, units)?);
        }
        inputs.extend([OMITTED, OMITTED, self.state(&[rows, units]), self.state(&[rows, units])]);
        inputs.extend([OMITTED; GATES]);
        let operator = operator
            .with(UnidirectionalSequenceLSTMOptions::FUSED_ACTIVATION_FUNCTION, ActivationFunctionType::TANH)
            .with(UnidirectionalSequenceLSTMOptions::CELL_CLIP, 10.0);
        let result =
            self.compute(operator, &inputs, Kind::usual(Element::Float32), vec![batch, time, Dim::fixed(units)])?;
        self.charge(&result, GATES as u64 * (features + units) as u64);
        Ok(result)
    }

    pub(super) fn resize_image(
        &mut self,
        operator: OperatorDef,
        input: &Value,
        to: ImageSize,
        sampling: Sampling,
    ) -> Fit<Value> {
        one_of(&operator, &[RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR])?;
        let [batch, height, width, channels] = input.image()?;
        let (height, width) = match to {
            ImageSize::Exactly { height, width } => (Dim::fixed(height), Dim::fixed(width)),
            ImageSize::Times(factor) => {
                (height.becomes(height.size * i32::from(factor)), width.becomes(width.size * i32::from(factor)))
            }
        };
        let size = match to {
            ImageSize::Times(factor) if height.is_dynamic || width.is_dynamic => {
                let shape = self.shape_of(input)?;
                let spatial = self.strided_slice(&shape, 0, 1, Some(3), 1)?;
                self.times(&spatial, &[factor.into(); 2])?.place
            }
            _ => self.numbers(&[height.size, width.size])?,
        };
        let (corners, centres) = (sampling == Sampling::AlignCorners, sampling == Sampling::HalfPixelCenters);
        let operator = if operator.operator == RESIZE_BILINEAR {
            operator
                .with(ResizeBilinearOptions::ALIGN_CORNERS, corners)
                .with(ResizeBilinearOptions::HALF_PIXEL_CENTERS, centres)
        } else {
            operator
                .with(ResizeNearestNeighborOptions::ALIGN_CORNERS, corners)
                .with(ResizeNearestNeighborOptions::HALF_PIXEL_CENTERS, centres)
        };
        self.compute(operator, &[input.place, size], input.kind, vec![batch, height, width, channels])
    }
}
