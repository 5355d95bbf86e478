//! Operators that call other subgraphs.

use schema::BuiltinOperator::*;
use schema::{AddOptions, ConcatenationOptions, IfOptions, MulOptions, WhileOptions};

use super::builder::{Row, Table, constant, input, output};
use crate::element::Element::*;

pub(super) fn add_to(table: &mut Table) {
    // Squares the input, or negates it.
    let form = table.named("IF", &[Float32, Int32]);
    form.call(IF)
        .takes(input("condition").of(Bool).shape(&[1]).values(&[1]))
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("output"))
        .option(IfOptions::THEN_SUBGRAPH_INDEX, 1)
        .option(IfOptions::ELSE_SUBGRAPH_INDEX, 2);
    form.next_subgraph();
    form.call(MUL)
        .takes(input("input").shape(&[2, 3]))
        .takes_earlier(&["input"])
        .gives(output("output"))
        .default_options::<MulOptions>();
    form.next_subgraph();
    form.call(NEG).takes(input("input").shape(&[2, 3])).gives(output("output"));

    // Negates the input three times.
    let form = table.named("WHILE", &[Float32, Int32]);
    begin_loop(form, &[3]);
    form.call(NEG).takes(input("input").shape(&[2, 3])).gives(output("output"));

    // Doubles the input's length twice, so a shape changes within the loop.
    let form = table.named("WHILE.growing", &[Float32, Int32]);
    begin_loop(form, &[2]);
    form.call(CONCATENATION)
        .takes(input("input").shape(&[2, 3]))
        .takes_earlier(&["input"])
        .gives(output("output"))
        .default_options::<ConcatenationOptions>();
}

/// A loop that counts up to `limit`, as far as the counter's step in its body. The caller adds the body's work.
fn begin_loop(form: &mut Row, limit: &'static [i64]) {
    form.call(WHILE)
        .takes(constant("counter").of(Int32).values(&[0]))
        .takes(input("input").shape(&[2, 3]).dynamic(&[0, 1]))
        .gives(output("last_counter").of(Int32))
        .gives(output("output"))
        .option(WhileOptions::COND_SUBGRAPH_INDEX, 1)
        .option(WhileOptions::BODY_SUBGRAPH_INDEX, 2);
    form.next_subgraph();
    form.call(LESS)
        .takes(input("counter").of(Int32))
        .takes(constant("limit").of(Int32).values(limit))
        .gives(output("goes_on").of(Bool));
    form.ignores(input("input").shape(&[2, 3]));
    form.next_subgraph();
    form.call(ADD)
        .takes(input("counter").of(Int32))
        .takes(constant("step").of(Int32).values(&[1]))
        .gives(output("next_counter").of(Int32))
        .default_options::<AddOptions>();
}
