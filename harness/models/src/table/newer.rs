//! Operators that TFLite 2.14 lacks. Converters write them for models from JAX and PyTorch.

use schema::BuiltinOperator::*;
use schema::{
    BuiltinOperator, BuiltinOptions2, ReduceWindowFunction, ReduceWindowOptions, RngAlgorithm,
    StableHLOCompositeOptions, StablehloCaseOptions, StablehloGatherOptions, StablehloPadOptions,
    StablehloReduceWindowOptions, StablehloRngBitGeneratorOptions, StablehloScatterOptions,
};

use super::builder::{Row, Table, constant, input, output};
use crate::data_type::DataType;
use crate::element::Element::{self, *};

const NUMBERS: &[Element] = &[Float32, Int32, Int64, Int8, Uint8, Int16];
const INTEGERS: &[Element] = &[Int32, Int8, Int16];
/// A FlexBuffer that holds a map with nothing in it.
const NO_ATTRIBUTES: &[u8] = &[0, 0, 1, 0, 0, 36, 1];

pub(super) fn add_to(table: &mut Table) {
    elementwise(table);
    windows(table);
    indexing(table);
    calls(table);
}

fn elementwise(table: &mut Table) {
    let matrix = |name| input(name).shape(&[2, 3]).dynamic(&[0, 1]);
    table
        .operators(&[STABLEHLO_ADD, STABLEHLO_MULTIPLY, STABLEHLO_MAXIMUM, STABLEHLO_MINIMUM], NUMBERS)
        .takes(matrix("left"))
        .takes(matrix("right"))
        .gives(output("output"));
    table
        .operators(&[STABLEHLO_AND], &[Int32, Int8, Int16, Bool])
        .takes(matrix("left"))
        .takes(matrix("right"))
        .gives(output("output"));
    table
        .operators(&[STABLEHLO_SHIFT_LEFT], INTEGERS)
        .takes(matrix("left"))
        .takes(matrix("right").values(&[1, 0, 2]))
        .gives(output("output"));

    // Its bits follow from the state alone.
    for (name, algorithm) in [
        ("STABLEHLO_RNG_BIT_GENERATOR", RngAlgorithm::PHILOX),
        ("STABLEHLO_RNG_BIT_GENERATOR.threefry", RngAlgorithm::THREEFRY),
    ] {
        table
            .named(name, &[Int32, Int64])
            .call(STABLEHLO_RNG_BIT_GENERATOR)
            .takes(input("state").stored_as(DataType::Uint64).shape(&[2]))
            .gives(output("next_state").stored_as(DataType::Uint64).shape(&[2]))
            .gives(output("output").shape(&[3, 3]))
            .newer_options(BuiltinOptions2::StablehloRngBitGeneratorOptions)
            .newer_option(StablehloRngBitGeneratorOptions::ALGORITHM, algorithm);
    }
}

fn windows(table: &mut Table) {
    let matrix = || input("input").shape(&[4, 5]).dynamic(&[0, 1]);
    table
        .operators(&[DILATE], NUMBERS)
        .takes(matrix())
        .takes(input("dilations").of(Int32).shape(&[2]).sizes(&[2, 3]))
        .takes(constant("filler"))
        .gives(output("output"));

    // A negative amount cuts elements off.
    for (name, before, after) in [("STABLEHLO_PAD", [1, 0], [2, 1]), ("STABLEHLO_PAD.cropping", [-2, 1], [1, -3])] {
        table
            .named(name, NUMBERS)
            .call(STABLEHLO_PAD)
            .takes(matrix())
            .takes(constant("filler"))
            .gives(output("output"))
            .newer_options(BuiltinOptions2::StablehloPadOptions)
            .newer_option(StablehloPadOptions::EDGE_PADDING_LOW, before)
            .newer_option(StablehloPadOptions::EDGE_PADDING_HIGH, after)
            .newer_option(StablehloPadOptions::INTERIOR_PADDING, [0, 1]);
    }

    table
        .operators(&[REDUCE_WINDOW], NUMBERS)
        .takes(matrix())
        .takes(constant("start"))
        .takes(constant("window").of(Int64).shape(&[2]).sizes(&[2, 2]))
        .takes(constant("strides").of(Int64).shape(&[2]).sizes(&[2, 1]))
        .takes(constant("dilations").of(Int64).shape(&[2]).sizes(&[1, 2]))
        .gives(output("output"))
        .newer_options(BuiltinOptions2::ReduceWindowOptions)
        .newer_option(ReduceWindowOptions::REDUCE_FUNCTION, ReduceWindowFunction::ADD);

    for (name, dilations, padding) in
        [("STABLEHLO_REDUCE_WINDOW", [1, 1], [0, 1, 1, 1]), ("STABLEHLO_REDUCE_WINDOW.dilated", [2, 2], [1, -1, -2, 0])]
    {
        let form = table.named(name, NUMBERS);
        form.call(STABLEHLO_REDUCE_WINDOW)
            .takes(matrix())
            .takes(constant("start"))
            .gives(output("output"))
            .newer_options(BuiltinOptions2::StablehloReduceWindowOptions)
            .newer_option(StablehloReduceWindowOptions::WINDOW_DIMENSIONS, [2, 3])
            .newer_option(StablehloReduceWindowOptions::WINDOW_STRIDES, [2, 1])
            .newer_option(StablehloReduceWindowOptions::BASE_DILATIONS, dilations)
            .newer_option(StablehloReduceWindowOptions::WINDOW_DILATIONS, dilations)
            .newer_option(StablehloReduceWindowOptions::PADDING, padding)
            .newer_option(StablehloReduceWindowOptions::BODY_SUBGRAPH_INDEX, 1);
        add_graph_of_two_scalars(form, STABLEHLO_MAXIMUM);
    }
}

/// Both pick rows of a matrix.
fn indexing(table: &mut Table) {
    let matrix = || input("input").shape(&[4, 3]).dynamic(&[0]);
    let rows = || input("indices").of(Int32).shape(&[2, 1]).dynamic(&[0]).values(&[2, 0]);
    table
        .operators(&[STABLEHLO_GATHER], NUMBERS)
        .takes(matrix())
        .takes(rows())
        .gives(output("output").shape(&[2, 3]))
        .newer_options(BuiltinOptions2::StablehloGatherOptions)
        .newer_option(StablehloGatherOptions::OFFSET_DIMS, [1])
        .newer_option(StablehloGatherOptions::COLLAPSED_SLICE_DIMS, [0])
        .newer_option(StablehloGatherOptions::START_INDEX_MAP, [0])
        .newer_option(StablehloGatherOptions::INDEX_VECTOR_DIM, 1)
        .newer_option(StablehloGatherOptions::SLICE_SIZES, [1, 3]);

    let form = table.operators(&[STABLEHLO_SCATTER], NUMBERS);
    form.takes(matrix())
        .takes(rows())
        .takes(input("updates").shape(&[2, 3]).dynamic(&[0]))
        .gives(output("output"))
        .newer_options(BuiltinOptions2::StablehloScatterOptions)
        .newer_option(StablehloScatterOptions::UPDATE_WINDOW_DIMS, [1])
        .newer_option(StablehloScatterOptions::INSERTED_WINDOW_DIMS, [0])
        .newer_option(StablehloScatterOptions::SCATTER_DIMS_TO_OPERAND_DIMS, [0])
        .newer_option(StablehloScatterOptions::INDEX_VECTOR_DIM, 1)
        .newer_option(StablehloScatterOptions::UPDATE_COMPUTATION_SUBGRAPH_INDEX, 1);
    add_graph_of_two_scalars(form, STABLEHLO_ADD);
}

fn calls(table: &mut Table) {
    let matrix = || input("input").shape(&[2, 3]).dynamic(&[0, 1]);
    let add_graph = |form: &mut Row, operator| {
        form.next_subgraph().call(operator).takes(matrix()).takes_earlier(&["input"]).gives(output("output"));
    };

    // Doubles the input, or squares it.
    let form = table.operators(&[STABLEHLO_CASE], &[Float32, Int32]);
    form.takes(input("branch").of(Int32).values(&[0]))
        .takes(matrix())
        .gives(output("output"))
        .newer_options(BuiltinOptions2::StablehloCaseOptions)
        .newer_option(StablehloCaseOptions::BRANCH_SUBGRAPH_INDICES, [1, 2]);
    add_graph(form, STABLEHLO_ADD);
    add_graph(form, STABLEHLO_MULTIPLY);

    let form = table.operators(&[STABLEHLO_COMPOSITE], &[Float32, Int32]);
    form.takes(matrix())
        .gives(output("output"))
        .newer_options(BuiltinOptions2::StableHLOCompositeOptions)
        .newer_option(StableHLOCompositeOptions::NAME, "square")
        .newer_option(StableHLOCompositeOptions::DECOMPOSITION_SUBGRAPH_INDEX, 1)
        .newer_option(StableHLOCompositeOptions::COMPOSITE_ATTRIBUTES, NO_ATTRIBUTES);
    add_graph(form, STABLEHLO_MULTIPLY);
}

/// The graph that says how two elements are joined.
fn add_graph_of_two_scalars(form: &mut Row, operator: BuiltinOperator) {
    form.next_subgraph().call(operator).takes(input("left")).takes(input("right")).gives(output("output"));
}
