//! Operators on strings. The C API cannot write a string, so these are constants.

use schema::BuiltinOperator::*;
use schema::{GatherOptions, SkipGramOptions};

use super::builder::{Table, constant, input, output};
use crate::element::Element::*;

pub(super) fn add_to(table: &mut Table) {
    table
        .named("GATHER.strings", &[String])
        .call(GATHER)
        .takes(constant("input").shape(&[4]))
        .takes(input("indices").of(Int32).shape(&[2]).values(&[1, 3]))
        .gives(output("output"))
        .default_options::<GatherOptions>();

    table
        .named("GATHER_ND.strings", &[String])
        .call(GATHER_ND)
        .takes(constant("input").shape(&[4, 3]))
        .takes(input("indices").of(Int32).shape(&[5, 2]).values(&[1, 2, 3, 0]))
        .gives(output("output"));

    table
        .named("TILE.strings", &[String])
        .call(TILE)
        .takes(constant("input").shape(&[2, 3]))
        .takes(input("multiples").of(Int32).shape(&[2]).sizes(&[2, 1]))
        .gives(output("output"));

    table
        .named("SLICE.strings", &[String])
        .call(SLICE)
        .takes(constant("input").shape(&[4, 3]))
        .takes(input("begin").of(Int32).shape(&[2]).values(&[1, 0]))
        .takes(input("lengths").of(Int32).shape(&[2]).sizes(&[2, -1]))
        .gives(output("output"));

    table
        .named("HASHTABLE_LOOKUP.strings", &[String])
        .call(HASHTABLE_LOOKUP)
        .takes(input("wanted_keys").of(Int32).shape(&[2]).values(&[3, 9]))
        .takes(input("keys").of(Int32).shape(&[4]).values(&[1, 3, 5, 7]))
        .takes(constant("values").shape(&[4]))
        .gives(output("output"))
        .gives(output("hits").of(Uint8));

    table
        .operators(&[SKIP_GRAM], &[String])
        .takes(constant("input").shape(&[1]))
        .gives(output("output"))
        .option(SkipGramOptions::NGRAM_SIZE, 2)
        .option(SkipGramOptions::MAX_SKIP_SIZE, 1)
        .option(SkipGramOptions::INCLUDE_ALL_NGRAMS, true);
}
