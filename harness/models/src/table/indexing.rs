//! Operators that read or write at given indices.

use schema::BuiltinOperator::*;
use schema::{
    EmbeddingLookupSparseOptions, GatherOptions, LSHProjectionOptions, LSHProjectionType, SparseToDenseOptions,
    StridedSliceOptions,
};

use super::builder::{Table, constant, input, output};
use crate::element::Element::*;

pub(super) fn add_to(table: &mut Table) {
    table
        .operators(&[GATHER], &[Float32, Uint8, Int8, Int16, Int32, Int64, Bool])
        .takes(input("input").shape(&[4, 3]).dynamic(&[0]))
        .takes(input("indices").of(Int32).shape(&[2]).dynamic(&[0]).values(&[1, 3]))
        .gives(output("output"))
        .default_options::<GatherOptions>();

    table
        .named("GATHER.batched", &[Float32, Int32])
        .call(GATHER)
        .takes(input("input").shape(&[2, 4, 3]).dynamic(&[0, 1]))
        .takes(input("indices").of(Int64).shape(&[2, 5]).dynamic(&[0, 1]).values(&[1, 0, 3]))
        .gives(output("output"))
        .option(GatherOptions::AXIS, 1)
        .option(GatherOptions::BATCH_DIMS, 1);

    table
        .operators(&[GATHER_ND], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("input").shape(&[4, 3, 5]).dynamic(&[0]))
        .takes(input("indices").of(Int32).shape(&[6, 2]).dynamic(&[0]).values(&[1, 2, 3, 0]))
        .gives(output("output"));

    table
        .operators(&[SCATTER_ND], &[Float32, Uint8, Int8, Int32, Int64, Bool])
        .takes(input("indices").of(Int32).shape(&[2, 1]).dynamic(&[0]).values(&[3, 1]))
        .takes(input("updates").shape(&[2, 3]).dynamic(&[0]))
        .takes(input("output_shape").of(Int32).shape(&[2]).sizes(&[4, 3]))
        .gives(output("output"));

    table
        .operators(&[SLICE], &[Float32, Uint8, Int8, Int16, Int32, Int64, Bool])
        .takes(input("input").shape(&[4, 3]).dynamic(&[0]))
        .takes(input("begin").of(Int32).shape(&[2]).values(&[1, 0]))
        .takes(input("lengths").of(Int32).shape(&[2]).sizes(&[2, -1]))
        .gives(output("output"));

    table
        .operators(&[STRIDED_SLICE], &[Float32, Uint8, Int8, Int16, Int32, Int64, Bool])
        .takes(input("input").shape(&[4, 3]).dynamic(&[0]))
        .takes(input("begin").of(Int32).shape(&[2]).values(&[0, 2]))
        .takes(input("end").of(Int32).shape(&[2]).values(&[4, 0]))
        .takes(input("strides").of(Int32).shape(&[2]).values(&[2, -1]))
        .gives(output("output"))
        .default_options::<StridedSliceOptions>();

    table
        .named("STRIDED_SLICE.masks", &[Float32, Int32])
        .call(STRIDED_SLICE)
        .takes(input("input").shape(&[2, 4, 3]).dynamic(&[0, 1]))
        .takes(input("begin").of(Int32).shape(&[3]).values(&[0, 0, 1]))
        .takes(input("end").of(Int32).shape(&[3]).values(&[0, 0, 2]))
        .takes(input("strides").of(Int32).shape(&[3]).values(&[1, 1, 1]))
        .gives(output("output"))
        .option(StridedSliceOptions::ELLIPSIS_MASK, 1)
        .option(StridedSliceOptions::NEW_AXIS_MASK, 2)
        .option(StridedSliceOptions::SHRINK_AXIS_MASK, 4);

    table
        .operators(&[DYNAMIC_UPDATE_SLICE], &[Float32, Int8, Int32, Int64, Bool])
        .takes(input("input").shape(&[4, 5]).dynamic(&[0]))
        .takes(input("update").shape(&[2, 3]).dynamic(&[0]))
        .takes(input("start").of(Int32).shape(&[2]).values(&[1, 2]))
        .gives(output("output"));

    table
        .operators(&[SPARSE_TO_DENSE], &[Float32, Uint8, Int8, Int32, Int64])
        .takes(input("indices").of(Int32).shape(&[3, 2]).dynamic(&[0]).values(&[0, 1, 1, 0, 1, 2]))
        .takes(input("output_shape").of(Int32).shape(&[2]).sizes(&[2, 4]))
        .takes(input("values").shape(&[3]).dynamic(&[0]))
        .takes(input("default_value"))
        .gives(output("output"))
        .default_options::<SparseToDenseOptions>();

    table
        .operators(&[EMBEDDING_LOOKUP], &[Float32])
        .takes(input("ids").of(Int32).shape(&[3]).dynamic(&[0]).values(&[1, 0, 3]))
        .takes(input("embeddings").shape(&[4, 2]))
        .gives(output("output"));

    table
        .named("EMBEDDING_LOOKUP.hybrid", &[Int8, Uint8])
        .call(EMBEDDING_LOOKUP)
        .takes(input("ids").of(Int32).shape(&[3]).dynamic(&[0]).values(&[1, 0, 3]))
        .takes(constant("embeddings").shape(&[4, 2]))
        .gives(output("output").of(Float32));

    table
        .operators(&[EMBEDDING_LOOKUP_SPARSE], &[Float32])
        .takes(input("ids").of(Int32).shape(&[3]).values(&[1, 3, 0]))
        .takes(input("indices").of(Int32).shape(&[3, 2]).values(&[0, 0, 1, 0, 1, 1]))
        .takes(input("dense_shape").of(Int32).shape(&[2]).sizes(&[2, 2]))
        .takes(input("id_weights").shape(&[3]))
        .takes(input("embeddings").shape(&[4, 5]))
        .gives(output("output"))
        .default_options::<EmbeddingLookupSparseOptions>();

    table
        .operators(&[HASHTABLE_LOOKUP], &[Float32, Int32])
        .takes(input("wanted_keys").of(Int32).shape(&[2]).values(&[3, 9]))
        .takes(input("keys").of(Int32).shape(&[4]).values(&[1, 3, 5, 7]))
        .takes(input("values").shape(&[4, 3]))
        .gives(output("output"))
        .gives(output("hits").of(Uint8));

    table
        .operators(&[LSH_PROJECTION], &[Float32])
        .takes(constant("hash_seeds").shape(&[3, 2]))
        .takes(input("input").of(Int32).shape(&[5]))
        .takes(input("input_weights").shape(&[5]))
        .gives(output("output").of(Int32))
        .option(LSHProjectionOptions::TYPE, LSHProjectionType::SPARSE);

    table
        .operators(&[NON_MAX_SUPPRESSION_V4], &[Float32])
        .takes(input("boxes").shape(&[3, 4]).dynamic(&[0]))
        .takes(input("scores").shape(&[3]).dynamic(&[0]))
        .takes(input("max_count").of(Int32).sizes(&[2]))
        .takes(input("iou_threshold").values(&[1]))
        .takes(input("score_threshold").values(&[0]))
        .gives(output("selected_indices").of(Int32))
        .gives(output("selected_count").of(Int32));

    table
        .operators(&[NON_MAX_SUPPRESSION_V5], &[Float32])
        .takes(input("boxes").shape(&[3, 4]).dynamic(&[0]))
        .takes(input("scores").shape(&[3]).dynamic(&[0]))
        .takes(input("max_count").of(Int32).sizes(&[2]))
        .takes(input("iou_threshold").values(&[1]))
        .takes(input("score_threshold").values(&[0]))
        .takes(input("sigma").values(&[1]))
        .gives(output("selected_indices").of(Int32))
        .gives(output("selected_scores"))
        .gives(output("selected_count").of(Int32));
}
