//! Layers that keep a state from one invoke to the next.

use schema::BuiltinOperator::*;
use schema::{
    ActivationFunctionType, BidirectionalSequenceRNNOptions, LSTMOptions, RNNOptions, SVDFOptions, SequenceRNNOptions,
    UnidirectionalSequenceLSTMOptions,
};

use super::builder::{Row, Table, constant, input, output, state};
use crate::element::Element::*;

pub(super) fn add_to(table: &mut Table) {
    table
        .operators(&[RNN], &[Float32])
        .takes(input("input").shape(&[2, 3]))
        .takes(constant("input_weights").shape(&[4, 3]))
        .takes(constant("recurrent_weights").shape(&[4, 4]))
        .takes(constant("bias").shape(&[4]))
        .takes(state("hidden_state").shape(&[2, 4]))
        .gives(output("output"))
        .option(RNNOptions::FUSED_ACTIVATION_FUNCTION, ActivationFunctionType::TANH);

    table
        .named("RNN.hybrid", &[Int8])
        .call(RNN)
        .takes(input("input").of(Float32).shape(&[2, 3]))
        .takes(constant("input_weights").shape(&[4, 3]))
        .takes(constant("recurrent_weights").shape(&[4, 4]))
        .takes(constant("bias").of(Float32).shape(&[4]))
        .takes(state("hidden_state").of(Float32).shape(&[2, 4]))
        .gives(output("output").of(Float32))
        .option(RNNOptions::FUSED_ACTIVATION_FUNCTION, ActivationFunctionType::TANH);

    table
        .operators(&[UNIDIRECTIONAL_SEQUENCE_RNN], &[Float32])
        .takes(input("input").shape(&[2, 5, 3]).dynamic(&[1]))
        .takes(constant("input_weights").shape(&[4, 3]))
        .takes(constant("recurrent_weights").shape(&[4, 4]))
        .takes(constant("bias").shape(&[4]))
        .takes(state("hidden_state").shape(&[2, 4]))
        .gives(output("output"))
        .option(SequenceRNNOptions::FUSED_ACTIVATION_FUNCTION, ActivationFunctionType::TANH);

    // Both directions share their weights and their bias. Left out: the auxiliary input and its weights.
    table
        .operators(&[BIDIRECTIONAL_SEQUENCE_RNN], &[Float32])
        .takes(input("input").shape(&[2, 5, 3]).dynamic(&[1]))
        .takes(constant("input_weights").shape(&[4, 3]))
        .takes(constant("recurrent_weights").shape(&[4, 4]))
        .takes(constant("bias").shape(&[4]))
        .takes(state("forward_state").shape(&[2, 4]))
        .takes_earlier(&["input_weights", "recurrent_weights", "bias"])
        .takes(state("backward_state").shape(&[2, 4]))
        .omits(3)
        .gives(output("forward_output"))
        .gives(output("backward_output"))
        .option(BidirectionalSequenceRNNOptions::FUSED_ACTIVATION_FUNCTION, ActivationFunctionType::TANH);

    table
        .operators(&[SVDF], &[Float32])
        .takes(input("input").shape(&[2, 3]))
        .takes(constant("feature_weights").shape(&[4, 3]))
        .takes(constant("time_weights").shape(&[4, 5]))
        .takes(constant("bias").shape(&[4]))
        .takes(state("state").shape(&[2, 20]))
        .gives(output("output"))
        .option(SVDFOptions::RANK, 1);

    // The last four operands, the layer norms, are left out.
    let form = table.operators(&[LSTM], &[Float32]).takes(input("input").shape(&[2, 3]));
    takes_gates_and_states(form)
        .omits(4)
        .gives(output("output"))
        .option(LSTMOptions::FUSED_ACTIVATION_FUNCTION, ActivationFunctionType::TANH);

    let form = table
        .operators(&[UNIDIRECTIONAL_SEQUENCE_LSTM], &[Float32])
        .takes(input("input").shape(&[2, 5, 3]).dynamic(&[1]));
    takes_gates_and_states(form)
        .gives(output("output"))
        .option(UnidirectionalSequenceLSTMOptions::FUSED_ACTIVATION_FUNCTION, ActivationFunctionType::TANH);
}

/// The operands of an LSTM after its input. The four gates share their weights and their bias.
/// Left out: the peepholes and the projection.
fn takes_gates_and_states(form: &mut Row) -> &mut Row {
    form.takes(constant("input_weights").shape(&[4, 3]))
        .takes_earlier(&["input_weights", "input_weights", "input_weights"])
        .takes(constant("recurrent_weights").shape(&[4, 4]))
        .takes_earlier(&["recurrent_weights", "recurrent_weights", "recurrent_weights"])
        .omits(3)
        .takes(constant("gate_bias").shape(&[4]))
        .takes_earlier(&["gate_bias", "gate_bias", "gate_bias"])
        .omits(2)
        .takes(state("output_state").shape(&[2, 4]))
        .takes(state("cell_state").shape(&[2, 4]))
}
