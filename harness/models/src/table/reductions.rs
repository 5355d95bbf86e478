//! Operators that reduce, rank or search a tensor.

use schema::BuiltinOperator::*;
use schema::{ArgMaxOptions, ArgMinOptions, CumsumOptions, ReducerOptions, TensorType, UniqueOptions};

use super::builder::{Table, input, output};
use crate::element::Element::*;

pub(super) fn add_to(table: &mut Table) {
    table
        .operators(&[MEAN, SUM], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("input").shape(&[2, 3, 4]).dynamic(&[0, 1]))
        .takes(input("axes").of(Int32).shape(&[1]).values(&[1]))
        .gives(output("output"))
        .default_options::<ReducerOptions>();

    table
        .named("MEAN.spatial", &[Float32, Uint8, Int8])
        .call(MEAN)
        .takes(input("input").shape(&[1, 2, 4, 3]).dynamic(&[0, 1, 2]))
        .takes(input("axes").of(Int32).shape(&[2]).values(&[1, 2]))
        .gives(output("output"))
        .option(ReducerOptions::KEEP_DIMS, true);

    table
        .operators(&[REDUCE_MAX, REDUCE_MIN], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("input").shape(&[2, 3, 4]).dynamic(&[0, 1]))
        .takes(input("axes").of(Int32).shape(&[2]).values(&[0, 2]))
        .gives(output("output"))
        .option(ReducerOptions::KEEP_DIMS, true);

    table
        .operators(&[REDUCE_PROD], &[Float32, Int8, Int16, Int32, Int64])
        .takes(input("input").shape(&[2, 3, 4]).dynamic(&[0, 1]))
        .takes(input("axes").of(Int32).shape(&[1]).values(&[2]))
        .gives(output("output"))
        .default_options::<ReducerOptions>();

    table
        .operators(&[REDUCE_ANY, REDUCE_ALL], &[Bool])
        .takes(input("input").shape(&[2, 3, 4]).dynamic(&[0, 1]))
        .takes(input("axes").of(Int32).shape(&[1]).values(&[1]))
        .gives(output("output"))
        .default_options::<ReducerOptions>();

    table
        .operators(&[ARG_MAX], &[Float32, Uint8, Int8, Int32, Bool])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("axis").of(Int32).shape(&[1]).values(&[1]))
        .gives(output("output").of(Int32))
        .option(ArgMaxOptions::OUTPUT_TYPE, TensorType::INT32);

    table
        .operators(&[ARG_MIN], &[Float32, Uint8, Int8, Int32, Bool])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("axis").of(Int64).shape(&[1]).values(&[0]))
        .gives(output("output").of(Int64))
        .option(ArgMinOptions::OUTPUT_TYPE, TensorType::INT64);

    table
        .operators(&[CUMSUM], &[Float32, Int32, Int64])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("axis").of(Int32).values(&[1]))
        .gives(output("output"))
        .option(CumsumOptions::EXCLUSIVE, true);

    table
        .operators(&[TOPK_V2], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("input").shape(&[2, 5]).dynamic(&[0, 1]))
        .takes(input("count").of(Int32).sizes(&[3]))
        .gives(output("values"))
        .gives(output("indices").of(Int32));

    table
        .operators(&[UNIQUE], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("input").shape(&[5]).dynamic(&[0]))
        .gives(output("values"))
        .gives(output("indices").of(Int32))
        .option(UniqueOptions::IDX_OUT_TYPE, TensorType::INT32);

    table
        .operators(&[WHERE], &[Bool, Float32, Int32, Int64, Uint8, Int8])
        .takes(input("condition").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("coordinates").of(Int64));

    table
        .operators(&[SEGMENT_SUM], &[Float32, Int32])
        .takes(input("input").shape(&[4, 3]).dynamic(&[0]))
        .takes(input("segment_ids").of(Int32).shape(&[4]).dynamic(&[0]).sizes(&[0, 0, 1, 2]))
        .gives(output("output"));

    table
        .operators(
            &[UNSORTED_SEGMENT_SUM, UNSORTED_SEGMENT_PROD, UNSORTED_SEGMENT_MAX, UNSORTED_SEGMENT_MIN],
            &[Float32, Int32],
        )
        .takes(input("input").shape(&[4, 3]).dynamic(&[0]))
        .takes(input("segment_ids").of(Int32).shape(&[4]).dynamic(&[0]).values(&[1, 0, 1, 0]))
        .takes(input("segment_count").of(Int32).shape(&[1]).sizes(&[2]))
        .gives(output("output"));
}
