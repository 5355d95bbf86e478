//! Operators that take one tensor, and keep its shape or nearly.

use schema::BuiltinOperator::*;
use schema::{BucketizeOptions, FakeQuantOptions, GeluOptions, L2NormOptions, LeakyReluOptions, SoftmaxOptions};

use super::builder::{Table, input, output};
use crate::element::Element::*;
use crate::form::OutputRange::*;

pub(super) fn add_to(table: &mut Table) {
    table
        .operators(&[FLOOR, CEIL, ROUND, SIN, COS, SQUARE], &[Float32])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[LOG, SQRT], &[Float32])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]).values(&[1, 2, 3]))
        .gives(output("output"));

    table
        .operators(&[RSQRT], &[Float32, Int8])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]).values(&[1, 2, 3]))
        .gives(output("output"));

    table
        .operators(&[ABS], &[Float32, Int8, Int16, Int32])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[NEG, ZEROS_LIKE], &[Float32, Int32, Int64])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[SIGN], &[Float32, Int32])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[EXP], &[Float32, Int8, Int16])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[ELU], &[Float32, Int8])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[RELU, RELU6], &[Float32, Uint8, Int8, Int16])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[RELU_N1_TO_1, RELU_0_TO_1, HARD_SWISH], &[Float32, Uint8, Int8])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[GELU], &[Float32, Uint8, Int8])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"))
        .option(GeluOptions::APPROXIMATE, true);

    table
        .operators(&[LEAKY_RELU], &[Float32, Uint8, Int8, Int16])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"))
        .option(LeakyReluOptions::ALPHA, 0.5);

    table
        .operators(&[LOGISTIC], &[Float32, Uint8, Int8, Int16])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").range(ZeroToOne));

    table
        .operators(&[TANH], &[Float32, Uint8, Int8, Int16])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").range(MinusOneToOne));

    table
        .operators(&[SOFTMAX], &[Float32, Uint8, Int8, Int16])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").range(ZeroToOne))
        .option(SoftmaxOptions::BETA, 1.0);

    table
        .operators(&[LOG_SOFTMAX], &[Float32, Uint8, Int8])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").range(MinusSixteenToZero));

    table
        .operators(&[L2_NORMALIZATION], &[Float32, Uint8, Int8])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").range(MinusOneToOne))
        .default_options::<L2NormOptions>();

    table
        .operators(&[LOGICAL_NOT], &[Bool])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[FAKE_QUANT], &[Float32])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"))
        .option(FakeQuantOptions::MIN, -4.0)
        .option(FakeQuantOptions::MAX, 4.0)
        .option(FakeQuantOptions::NUM_BITS, 8);

    table
        .operators(&[QUANTIZE], &[Int8, Uint8, Int16])
        .takes(input("input").of(Float32).shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .named("QUANTIZE.again", &[Int8, Uint8, Int16])
        .call(QUANTIZE)
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").of(Int8).range(ZeroToOne));

    table
        .operators(&[DEQUANTIZE], &[Int8, Uint8, Int16])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").of(Float32));

    table
        .operators(&[CAST], &[Float32, Uint8, Int8, Int16, Int32, Int64, Bool])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").of(Float32));

    table
        .named("CAST.to", &[Int32, Uint8, Int16, Int8, Int64, Bool, Complex64])
        .call(CAST)
        .takes(input("input").of(Float32).shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[BITCAST], &[Int32, Float32])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").of(Uint8));

    table
        .named("BITCAST.wider", &[Int32, Float32])
        .call(BITCAST)
        .takes(input("input").of(Uint8).shape(&[2, 4]).dynamic(&[0]))
        .gives(output("output"));

    table
        .operators(&[BUCKETIZE], &[Float32, Int32, Int64])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").of(Int32))
        .list_option(BucketizeOptions::BOUNDARIES, &[0.0, 2.0, 5.0]);

    table
        .operators(&[REAL, IMAG, COMPLEX_ABS], &[Complex64])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").of(Float32));
}
