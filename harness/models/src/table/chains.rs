//! Several operators in a row, some with shapes that are known only at run time.

use schema::BuiltinOperator::*;
use schema::{
    AddOptions, BatchMatMulOptions, Conv2DOptions, DepthwiseConv2DOptions, FullyConnectedOptions, GatherOptions,
    MulOptions, ReducerOptions, ShapeOptions, SoftmaxOptions, TensorType, UniqueOptions,
};

use super::builder::{Table, bias, constant, input, output, weights};
use crate::element::Element::*;
use crate::form::OutputRange::*;

pub(super) fn add_to(table: &mut Table) {
    // A convolution, pooled, and then a dense layer with a softmax.
    let form = table.named("classifier", &[Float32, Int8]);
    form.call(CONV_2D)
        .takes(input("image").shape(&[1, 6, 4, 3]).dynamic(&[0, 1, 2]))
        .takes(weights("filter").shape(&[2, 3, 3, 3]))
        .takes(bias("filter_bias").shape(&[2]))
        .gives(output("features"))
        .option(Conv2DOptions::STRIDE_W, 1)
        .option(Conv2DOptions::STRIDE_H, 1);
    form.call(MEAN)
        .takes_earlier(&["features"])
        .takes(constant("axes").of(Int32).shape(&[2]).values(&[1, 2]))
        .gives(output("pooled"))
        .default_options::<ReducerOptions>();
    form.call(FULLY_CONNECTED)
        .takes_earlier(&["pooled"])
        .takes(weights("weights").shape(&[5, 2]))
        .takes(bias("bias").shape(&[5]))
        .gives(output("logits"))
        .default_options::<FullyConnectedOptions>();
    form.call(SOFTMAX)
        .takes_earlier(&["logits"])
        .gives(output("scores").range(ZeroToOne))
        .option(SoftmaxOptions::BETA, 1.0);

    // A layer whose input is added to its result.
    let form = table.named("residual", &[Float32, Int8]);
    form.call(DEPTHWISE_CONV_2D)
        .takes(input("input").shape(&[1, 5, 4, 3]).dynamic(&[0, 1, 2]))
        .takes(weights("filter").shape(&[1, 3, 3, 3]))
        .takes(bias("bias").shape(&[3]))
        .gives(output("filtered"))
        .option(DepthwiseConv2DOptions::STRIDE_W, 1)
        .option(DepthwiseConv2DOptions::STRIDE_H, 1)
        .option(DepthwiseConv2DOptions::DEPTH_MULTIPLIER, 1);
    form.call(RELU6).takes_earlier(&["filtered"]).gives(output("activated"));
    form.call(ADD).takes_earlier(&["input", "activated"]).gives(output("output")).default_options::<AddOptions>();

    // Float at both ends, and quantised between them.
    let form = table.named("quantised", &[Int8, Uint8]);
    form.call(QUANTIZE).takes(input("input").of(Float32).shape(&[2, 3]).dynamic(&[0, 1])).gives(output("quantised"));
    form.call(LOGISTIC).takes_earlier(&["quantised"]).gives(output("activated").range(ZeroToOne));
    form.call(DEQUANTIZE).takes_earlier(&["activated"]).gives(output("output").of(Float32));

    // Self-attention, in which one tensor is the queries, the keys and the values.
    let form = table.named("attention", &[Float32]);
    form.call(BATCH_MATMUL)
        .takes(input("input").shape(&[2, 3, 4]).dynamic(&[0, 1]))
        .takes_earlier(&["input"])
        .gives(output("scores"))
        .option(BatchMatMulOptions::ADJ_Y, true);
    form.call(SOFTMAX).takes_earlier(&["scores"]).gives(output("attention")).option(SoftmaxOptions::BETA, 1.0);
    form.call(BATCH_MATMUL)
        .takes_earlier(&["attention", "input"])
        .gives(output("output"))
        .default_options::<BatchMatMulOptions>();

    // The positive elements, whose number is known only at run time.
    let form = table.named("selected", &[Float32, Int32]);
    form.call(GREATER)
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(constant("threshold").values(&[0]))
        .gives(output("mask").of(Bool));
    form.call(WHERE).takes_earlier(&["mask"]).gives(output("coordinates").of(Int64));
    form.call(GATHER_ND).takes_earlier(&["input", "coordinates"]).gives(output("output"));

    // A tensor that is filled to the input's shape at run time.
    let form = table.named("like", &[Float32, Int32]);
    form.call(SHAPE)
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("input_shape").of(Int32))
        .option(ShapeOptions::OUT_TYPE, TensorType::INT32);
    form.call(FILL).takes_earlier(&["input_shape"]).takes(input("value")).gives(output("filled"));
    form.call(MUL).takes_earlier(&["input", "filled"]).gives(output("output")).default_options::<MulOptions>();

    // Takes the distinct values of the input, and puts it together again from them.
    let form = table.named("flattened", &[Float32, Int8]);
    form.call(RESHAPE)
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(constant("new_shape").of(Int32).shape(&[1]).values(&[-1]))
        .gives(output("flat"));
    form.call(UNIQUE)
        .takes_earlier(&["flat"])
        .gives(output("values"))
        .gives(output("indices").of(Int32))
        .option(UniqueOptions::IDX_OUT_TYPE, TensorType::INT32);
    form.call(GATHER).takes_earlier(&["values", "indices"]).gives(output("output")).default_options::<GatherOptions>();
}
