//! Operators that combine tensors element by element, most of them with broadcasting.

use schema::BuiltinOperator::*;
use schema::{ActivationFunctionType, AddOptions, DivOptions, MulOptions, SubOptions};

use super::builder::{Table, input, output};
use crate::element::Element::*;

pub(super) fn add_to(table: &mut Table) {
    table
        .operators(&[ADD], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("left").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("right").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"))
        .option(AddOptions::FUSED_ACTIVATION_FUNCTION, ActivationFunctionType::RELU);

    table
        .operators(&[SUB], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("left").shape(&[2, 3]).dynamic(&[0]))
        .takes(input("right").shape(&[3]))
        .gives(output("output"))
        .default_options::<SubOptions>();

    table
        .operators(&[MUL], &[Float32, Uint8, Int8, Int16, Int32, Int64, Complex64])
        .takes(input("left").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("right").shape(&[2, 1]).dynamic(&[0]))
        .gives(output("output"))
        .default_options::<MulOptions>();

    table
        .operators(&[DIV], &[Float32, Uint8, Int32])
        .takes(input("left").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("right").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"))
        .default_options::<DivOptions>();

    table
        .operators(&[FLOOR_DIV], &[Float32, Int32, Int8, Int16])
        .takes(input("left").shape(&[2, 3]).dynamic(&[0]))
        .takes(input("right").shape(&[3]))
        .gives(output("output"));

    table
        .operators(&[FLOOR_MOD], &[Float32, Int32, Int64, Int8, Int16])
        .takes(input("left").shape(&[2, 3]).dynamic(&[0]))
        .takes(input("right").shape(&[3]))
        .gives(output("output"));

    table
        .operators(&[POW], &[Float32, Int32])
        .takes(input("base").shape(&[2, 3]).dynamic(&[0]))
        .takes(input("exponent").shape(&[3]).values(&[1, 2, 3]))
        .gives(output("output"));

    table
        .operators(&[MAXIMUM, MINIMUM], &[Float32, Uint8, Int8, Int16, Int32, Int64])
        .takes(input("left").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("right").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[SQUARED_DIFFERENCE], &[Float32, Int8, Int32])
        .takes(input("left").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("right").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[ATAN2], &[Float32])
        .takes(input("y").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("x").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[PRELU], &[Float32, Uint8, Int8])
        .takes(input("input").shape(&[1, 2, 4, 3]).dynamic(&[0, 1, 2]))
        .takes(input("alpha").shape(&[1, 1, 3]))
        .gives(output("output"));

    table
        .operators(&[EQUAL, NOT_EQUAL], &[Float32, Uint8, Int8, Int32, Int64, Bool])
        .takes(input("left").shape(&[2, 3]).dynamic(&[0]))
        .takes(input("right").shape(&[3]))
        .gives(output("output").of(Bool));

    table
        .operators(&[LESS, LESS_EQUAL, GREATER, GREATER_EQUAL], &[Float32, Uint8, Int8, Int32, Int64])
        .takes(input("left").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("right").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output").of(Bool));

    table
        .operators(&[LOGICAL_AND, LOGICAL_OR], &[Bool])
        .takes(input("left").shape(&[2, 3]).dynamic(&[0]))
        .takes(input("right").shape(&[3]))
        .gives(output("output"));

    table
        .operators(&[BITWISE_XOR, RIGHT_SHIFT], &[Int32, Uint8, Int8, Int16])
        .takes(input("left").shape(&[2, 3]).dynamic(&[0]))
        .takes(input("right").shape(&[3]).values(&[1, 2, 3]))
        .gives(output("output"));

    table
        .operators(&[ADD_N], &[Float32, Int32])
        .takes(input("first").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("second").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("third").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));

    table
        .operators(&[SELECT, SELECT_V2], &[Float32, Uint8, Int8, Int16, Int32, Int64, Bool])
        .takes(input("condition").of(Bool).shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("if_true").shape(&[2, 3]).dynamic(&[0, 1]))
        .takes(input("if_false").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"));
}
