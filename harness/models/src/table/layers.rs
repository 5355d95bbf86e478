//! The layers of a network: convolutions, pooling, resizing and products of matrices.
//!
//! A *hybrid* form has float inputs and quantised weights. Its element type is that of the weights.

use schema::BuiltinOperator::*;
use schema::{
    ActivationFunctionType, BatchMatMulOptions, Conv2DOptions, Conv3DOptions, DepthwiseConv2DOptions,
    FullyConnectedOptions, LocalResponseNormalizationOptions, Padding, Pool2DOptions, ResizeBilinearOptions,
    ResizeNearestNeighborOptions, TransposeConvOptions,
};

use super::builder::{Table, bias, constant, input, output, weights};
use crate::element::Element::*;

pub(super) fn add_to(table: &mut Table) {
    table
        .operators(&[CONV_2D], &[Float32, Uint8, Int8, Int16])
        .takes(input("input").shape(&[1, 5, 4, 3]).dynamic(&[0, 1, 2]))
        .takes(weights("filter").shape(&[2, 3, 3, 3]))
        .takes(bias("bias").shape(&[2]))
        .gives(output("output"))
        .option(Conv2DOptions::STRIDE_W, 1)
        .option(Conv2DOptions::STRIDE_H, 1)
        .option(Conv2DOptions::FUSED_ACTIVATION_FUNCTION, ActivationFunctionType::RELU6);

    table
        .named("CONV_2D.dilated", &[Float32, Uint8, Int8])
        .call(CONV_2D)
        .takes(input("input").shape(&[1, 7, 8, 3]).dynamic(&[0, 1, 2]))
        .takes(weights("filter").shape(&[2, 2, 2, 3]))
        .takes(bias("bias").shape(&[2]))
        .gives(output("output"))
        .option(Conv2DOptions::PADDING, Padding::VALID)
        .option(Conv2DOptions::STRIDE_W, 2)
        .option(Conv2DOptions::STRIDE_H, 1)
        .option(Conv2DOptions::DILATION_W_FACTOR, 2)
        .option(Conv2DOptions::DILATION_H_FACTOR, 2);

    table
        .named("CONV_2D.hybrid", &[Int8])
        .call(CONV_2D)
        .takes(input("input").of(Float32).shape(&[1, 5, 4, 3]).dynamic(&[0, 1, 2]))
        .takes(constant("filter").shape(&[2, 1, 1, 3]))
        .takes(constant("bias").of(Float32).shape(&[2]))
        .gives(output("output").of(Float32))
        .option(Conv2DOptions::STRIDE_W, 1)
        .option(Conv2DOptions::STRIDE_H, 1);

    table
        .operators(&[DEPTHWISE_CONV_2D], &[Float32, Uint8, Int8, Int16])
        .takes(input("input").shape(&[1, 5, 4, 8]).dynamic(&[0, 1, 2]))
        .takes(weights("filter").shape(&[1, 3, 3, 8]))
        .takes(bias("bias").shape(&[8]))
        .gives(output("output"))
        .option(DepthwiseConv2DOptions::STRIDE_W, 1)
        .option(DepthwiseConv2DOptions::STRIDE_H, 1)
        .option(DepthwiseConv2DOptions::DEPTH_MULTIPLIER, 1);

    table
        .named("DEPTHWISE_CONV_2D.doubled", &[Float32, Uint8, Int8])
        .call(DEPTHWISE_CONV_2D)
        .takes(input("input").shape(&[1, 5, 4, 3]).dynamic(&[0, 1, 2]))
        .takes(weights("filter").shape(&[1, 2, 2, 6]))
        .takes(bias("bias").shape(&[6]))
        .gives(output("output"))
        .option(DepthwiseConv2DOptions::PADDING, Padding::VALID)
        .option(DepthwiseConv2DOptions::STRIDE_W, 2)
        .option(DepthwiseConv2DOptions::STRIDE_H, 2)
        .option(DepthwiseConv2DOptions::DEPTH_MULTIPLIER, 2);

    table
        .operators(&[TRANSPOSE_CONV], &[Float32, Uint8, Int8])
        .takes(input("output_shape").of(Int32).shape(&[4]).sizes(&[1, 6, 8, 2]))
        .takes(weights("filter").shape(&[2, 3, 3, 5]))
        .takes(input("input").shape(&[1, 3, 4, 5]).dynamic(&[0, 1, 2]))
        .gives(output("output"))
        .option(TransposeConvOptions::STRIDE_W, 2)
        .option(TransposeConvOptions::STRIDE_H, 2);

    table
        .operators(&[CONV_3D], &[Float32])
        .takes(input("input").shape(&[1, 4, 5, 6, 3]).dynamic(&[0, 1, 2, 3]))
        .takes(constant("filter").shape(&[2, 2, 2, 3, 2]))
        .takes(constant("bias").shape(&[2]))
        .gives(output("output"))
        .option(Conv3DOptions::STRIDE_D, 1)
        .option(Conv3DOptions::STRIDE_W, 1)
        .option(Conv3DOptions::STRIDE_H, 1);

    table
        .operators(&[CONV_3D_TRANSPOSE], &[Float32])
        .takes(input("output_shape").of(Int32).shape(&[5]).sizes(&[1, 2, 2, 4, 2]))
        .takes(constant("filter").shape(&[2, 2, 2, 2, 3]))
        .takes(input("input").shape(&[1, 2, 2, 4, 3]).dynamic(&[0, 1, 2, 3]))
        .gives(output("output"))
        .option(Conv3DOptions::STRIDE_D, 1)
        .option(Conv3DOptions::STRIDE_W, 1)
        .option(Conv3DOptions::STRIDE_H, 1);

    table
        .operators(&[AVERAGE_POOL_2D, MAX_POOL_2D], &[Float32, Uint8, Int8, Int16])
        .takes(input("input").shape(&[1, 5, 4, 3]).dynamic(&[0, 1, 2]))
        .gives(output("output"))
        .option(Pool2DOptions::PADDING, Padding::VALID)
        .option(Pool2DOptions::STRIDE_W, 2)
        .option(Pool2DOptions::STRIDE_H, 2)
        .option(Pool2DOptions::FILTER_WIDTH, 2)
        .option(Pool2DOptions::FILTER_HEIGHT, 3);

    table
        .operators(&[L2_POOL_2D], &[Float32])
        .takes(input("input").shape(&[1, 5, 4, 3]).dynamic(&[0, 1, 2]))
        .gives(output("output"))
        .option(Pool2DOptions::STRIDE_W, 2)
        .option(Pool2DOptions::STRIDE_H, 2)
        .option(Pool2DOptions::FILTER_WIDTH, 2)
        .option(Pool2DOptions::FILTER_HEIGHT, 2);

    table
        .operators(&[LOCAL_RESPONSE_NORMALIZATION], &[Float32])
        .takes(input("input").shape(&[1, 2, 4, 5]).dynamic(&[0, 1, 2]))
        .gives(output("output"))
        .option(LocalResponseNormalizationOptions::RADIUS, 2)
        .option(LocalResponseNormalizationOptions::BIAS, 1.0)
        .option(LocalResponseNormalizationOptions::ALPHA, 1.0)
        .option(LocalResponseNormalizationOptions::BETA, 0.5);

    table
        .operators(&[RESIZE_BILINEAR], &[Float32, Uint8, Int8, Int16])
        .takes(input("input").shape(&[1, 2, 4, 3]).dynamic(&[0, 1, 2]))
        .takes(input("new_size").of(Int32).shape(&[2]).sizes(&[4, 8]))
        .gives(output("output"))
        .option(ResizeBilinearOptions::HALF_PIXEL_CENTERS, true);

    table
        .operators(&[RESIZE_NEAREST_NEIGHBOR], &[Float32, Uint8, Int8, Int16])
        .takes(input("input").shape(&[1, 2, 4, 3]).dynamic(&[0, 1, 2]))
        .takes(input("new_size").of(Int32).shape(&[2]).sizes(&[3, 5]))
        .gives(output("output"))
        .option(ResizeNearestNeighborOptions::ALIGN_CORNERS, true);

    table
        .operators(&[FULLY_CONNECTED], &[Float32, Uint8, Int8, Int16])
        .takes(input("input").shape(&[2, 4]).dynamic(&[0]))
        .takes(weights("weights").shape(&[3, 4]))
        .takes(bias("bias").shape(&[3]))
        .gives(output("output"))
        .default_options::<FullyConnectedOptions>();

    table
        .named("FULLY_CONNECTED.hybrid", &[Int8])
        .call(FULLY_CONNECTED)
        .takes(input("input").of(Float32).shape(&[2, 5, 4]).dynamic(&[0, 1]))
        .takes(constant("weights").shape(&[3, 4]))
        .takes(constant("bias").of(Float32).shape(&[3]))
        .gives(output("output").of(Float32))
        .option(FullyConnectedOptions::KEEP_NUM_DIMS, true)
        .option(FullyConnectedOptions::ASYMMETRIC_QUANTIZE_INPUTS, true);

    table
        .operators(&[BATCH_MATMUL], &[Float32, Int8, Int16])
        .takes(input("left").shape(&[2, 3, 4]).dynamic(&[0, 1]))
        .takes(input("right").shape(&[2, 4, 5]).dynamic(&[0, 2]))
        .gives(output("output"))
        .default_options::<BatchMatMulOptions>();

    table
        .named("BATCH_MATMUL.adjoint", &[Float32])
        .call(BATCH_MATMUL)
        .takes(input("left").shape(&[2, 4, 3]).dynamic(&[0, 2]))
        .takes(input("right").shape(&[5, 4]))
        .gives(output("output"))
        .option(BatchMatMulOptions::ADJ_X, true)
        .option(BatchMatMulOptions::ADJ_Y, true);

    table
        .operators(&[RFFT2D], &[Float32])
        .takes(input("input").shape(&[4, 6]).dynamic(&[0]))
        .takes(input("fft_lengths").of(Int32).shape(&[2]).sizes(&[4, 8]))
        .gives(output("output").of(Complex64));
}
