//! Operators that tell or change a shape, or make a tensor of a given one.

use schema::BuiltinOperator::*;
use schema::{
    ConcatenationOptions, DepthToSpaceOptions, MirrorPadOptions, OneHotOptions, PackOptions, ReshapeOptions,
    ReverseSequenceOptions, ShapeOptions, SpaceToDepthOptions, SplitOptions, SplitVOptions, SqueezeOptions, TensorType,
    UnpackOptions,
};

use super::builder::{Table, input, output};
use crate::element::Element::*;

pub(super) fn add_to(table: &mut Table) {
    table
        .operators(&[SHAPE], &[Float32, Int32])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").of(Int32))
        .option(ShapeOptions::OUT_TYPE, TensorType::INT32);

    table
        .operators(&[RANK], &[Float32])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").of(Int32));

    table
        .operators(&[RESHAPE], &[Float32, Uint8, Int8, Int32, Int64, Bool])
        .takes(input("input").shape(&[2, 6]).dynamic(&[0]))
        .takes(input("new_shape").of(Int32).shape(&[2]).values(&[-1, 3]))
        .gives(output("output"));

    table
        .named("RESHAPE.fixed", &[Float32])
        .call(RESHAPE)
        .takes(input("input").shape(&[2, 6]).dynamic(&[0]))
        .gives(output("output"))
        .list_option(ReshapeOptions::NEW_SHAPE, &[3, -1]);

    table
        .operators(&[SQUEEZE], &[Float32, Int8])
        .takes(input("input").shape(&[1, 2, 1, 3]).dynamic(&[1]))
        .gives(output("output"))
        .list_option(SqueezeOptions::SQUEEZE_DIMS, &[0, 2]);

    table
        .operators(&[EXPAND_DIMS], &[Float32, Int8])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("axis").of(Int32).values(&[1]))
        .gives(output("output"));

    table
        .operators(&[TRANSPOSE], &[Float32, Uint8, Int8, Int16, Int32, Int64, Bool])
        .takes(input("input").shape(&[2, 3, 4]).dynamic(&[0, 1]))
        .takes(input("permutation").of(Int32).shape(&[3]).values(&[2, 0, 1]))
        .gives(output("output"));

    table
        .operators(&[CONCATENATION], &[Float32, Uint8, Int8, Int16, Int32, Int64, Bool])
        .takes(input("first").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("second").shape(&[2, 4]).dynamic(&[0, 1]))
        .gives(output("output"))
        .option(ConcatenationOptions::AXIS, 1);

    table
        .operators(&[PACK], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("first").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("second").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"))
        .option(PackOptions::VALUES_COUNT, 2)
        .option(PackOptions::AXIS, 1);

    table
        .operators(&[UNPACK], &[Float32, Uint8, Int8, Int16, Int32, Bool])
        .takes(input("input").shape(&[2, 3]).dynamic(&[1]))
        .gives(output("first"))
        .gives(output("second"))
        .option(UnpackOptions::NUM, 2);

    table
        .operators(&[SPLIT], &[Float32, Uint8, Int8, Int16, Int32])
        .takes(input("axis").of(Int32).values(&[1]))
        .takes(input("input").shape(&[3, 4]).dynamic(&[0]))
        .gives(output("first"))
        .gives(output("second"))
        .option(SplitOptions::NUM_SPLITS, 2);

    table
        .operators(&[SPLIT_V], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("input").shape(&[3, 4]).dynamic(&[0]))
        .takes(input("lengths").of(Int32).shape(&[2]).sizes(&[1, 3]))
        .takes(input("axis").of(Int32).values(&[1]))
        .gives(output("first"))
        .gives(output("second"))
        .option(SplitVOptions::NUM_SPLITS, 2);

    table
        .operators(&[PAD], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("input").shape(&[1, 2, 4, 3]).dynamic(&[0, 1, 2]))
        .takes(input("paddings").of(Int32).shape(&[4, 2]).sizes(&[0, 0, 1, 1, 1, 0, 0, 0]))
        .gives(output("output"));

    table
        .operators(&[PADV2], &[Float32, Uint8, Int8, Int32, Int64])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("paddings").of(Int32).shape(&[2, 2]).sizes(&[1, 0, 0, 2]))
        .takes(input("pad_value").shape(&[1]))
        .gives(output("output"));

    table
        .operators(&[MIRROR_PAD], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("input").shape(&[3, 4]).dynamic(&[0, 1]))
        .takes(input("paddings").of(Int32).shape(&[2, 2]).sizes(&[1, 1, 2, 0]))
        .gives(output("output"))
        .default_options::<MirrorPadOptions>();

    table
        .operators(&[TILE], &[Float32, Uint8, Int8, Int32, Int64, Bool])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("multiples").of(Int32).shape(&[2]).sizes(&[2, 1]))
        .gives(output("output"));

    table
        .operators(&[BROADCAST_TO], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("input").shape(&[1, 3]))
        .takes(input("new_shape").of(Int32).shape(&[2]).sizes(&[4, 3]))
        .gives(output("output"));

    table
        .operators(&[BROADCAST_ARGS], &[Int32, Int64])
        .takes(input("left_shape").shape(&[2]).values(&[1, 3]))
        .takes(input("right_shape").shape(&[2]).values(&[4, 1]))
        .gives(output("output"));

    table
        .operators(&[FILL], &[Float32, Int8, Int16, Int32, Int64, Bool])
        .takes(input("output_shape").of(Int32).shape(&[2]).sizes(&[2, 3]))
        .takes(input("value"))
        .gives(output("output"));

    table
        .operators(&[RANGE], &[Float32, Int32])
        .takes(input("start").sizes(&[1]))
        .takes(input("limit").sizes(&[9]))
        .takes(input("step").values(&[2]))
        .gives(output("output"));

    table
        .operators(&[ONE_HOT], &[Float32, Uint8, Int8, Int32, Int64, Bool])
        .takes(input("indices").of(Int32).shape(&[4]).dynamic(&[0]).values(&[0, 2, 1, 3]))
        .takes(input("depth").of(Int32).sizes(&[3]))
        .takes(input("on_value"))
        .takes(input("off_value"))
        .gives(output("output"))
        .option(OneHotOptions::AXIS, -1);

    table
        .operators(&[REVERSE_V2], &[Float32, Uint8, Int8, Int16, Int32, Int64, Bool])
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("axes").of(Int32).shape(&[1]).values(&[1]))
        .gives(output("output"));

    table
        .operators(&[REVERSE_SEQUENCE], &[Float32, Uint8, Int16, Int32, Int64])
        .takes(input("input").shape(&[2, 4]).dynamic(&[0, 1]))
        .takes(input("lengths").of(Int32).shape(&[2]).dynamic(&[0]).values(&[3, 1]))
        .gives(output("output"))
        .option(ReverseSequenceOptions::SEQ_DIM, 1);

    table
        .operators(&[SPACE_TO_DEPTH], &[Float32, Uint8, Int8, Int32, Int64])
        .takes(input("input").shape(&[1, 4, 6, 3]).dynamic(&[0, 1, 2]))
        .gives(output("output"))
        .option(SpaceToDepthOptions::BLOCK_SIZE, 2);

    table
        .operators(&[DEPTH_TO_SPACE], &[Float32, Uint8, Int8, Int32, Int64])
        .takes(input("input").shape(&[1, 2, 3, 8]).dynamic(&[0, 1, 2]))
        .gives(output("output"))
        .option(DepthToSpaceOptions::BLOCK_SIZE, 2);

    table
        .operators(&[SPACE_TO_BATCH_ND], &[Float32, Uint8, Int8, Int32, Int64])
        .takes(input("input").shape(&[1, 4, 6, 3]).dynamic(&[0, 1, 2]))
        .takes(input("block_shape").of(Int32).shape(&[2]).sizes(&[2, 2]))
        .takes(input("paddings").of(Int32).shape(&[2, 2]).sizes(&[0, 0, 1, 1]))
        .gives(output("output"));

    table
        .operators(&[BATCH_TO_SPACE_ND], &[Float32, Uint8, Int8, Int32, Int64])
        .takes(input("input").shape(&[4, 2, 5, 3]).dynamic(&[0, 1, 2]))
        .takes(input("block_shape").of(Int32).shape(&[2]).sizes(&[2, 2]))
        .takes(input("crops").of(Int32).shape(&[2, 2]).sizes(&[0, 0, 0, 1]))
        .gives(output("output"));

    table
        .operators(&[MATRIX_DIAG], &[Float32, Uint8, Int8, Int32, Int64])
        .takes(input("diagonal").shape(&[2, 3]).dynamic(&[0]))
        .gives(output("output"));

    table
        .operators(&[MATRIX_SET_DIAG], &[Float32, Uint8, Int8, Int32, Int64])
        .takes(input("input").shape(&[2, 3, 3]).dynamic(&[0]))
        .takes(input("diagonal").shape(&[2, 3]).dynamic(&[0]))
        .gives(output("output"));

    table
        .operators(&[RANDOM_UNIFORM, RANDOM_STANDARD_NORMAL], &[Float32])
        .takes(input("output_shape").of(Int32).shape(&[2]).sizes(&[2, 3]))
        .gives(output("output"));

    table
        .operators(&[MULTINOMIAL], &[Float32])
        .takes(input("logits").shape(&[2, 3]).dynamic(&[0]))
        .takes(input("sample_count").of(Int32).sizes(&[4]))
        .gives(output("output").of(Int64));
}
