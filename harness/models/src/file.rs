//! Writes graphs as a `.tflite` file.
//!
//! Stored cases cut and shift these files by the byte. So the order of the writes is fixed, and tests hold the hashes.

use schema::{
    Buffer, BuiltinOperator, BuiltinOptions, Field, Link, List, Model, Operator, OperatorCode, QuantizationParameters,
    SignatureDef, SubGraph, Tensor, TensorMap, Text, Union, Writer,
};

use super::definition::{GraphDef, OperatorDef, OptionData, QuantisationDef, TensorDef};

/// The version of the file format that every TFLite reads.
const FORMAT_VERSION: u32 = 3;

/// The first graph is the main one. `names` are those of its inputs and then its outputs.
pub(crate) fn write(graphs: &[GraphDef], names: &[String]) -> Vec<u8> {
    write_with_signatures(graphs, names, 1)
}

/// The same, where each of the first so many graphs has a signature.
pub(crate) fn write_with_signatures(graphs: &[GraphDef], names: &[String], signatures: usize) -> Vec<u8> {
    let mut writer = Writer::default();
    let out = &mut writer;

    // Buffer 0 is empty by convention. Then each tensor has its own buffer, and each operator its own code.
    let data = graphs.iter().flat_map(|graph| &graph.tensors).map(|tensor| &tensor.data[..]);
    let buffers = list(out, std::iter::once(&[][..]).chain(data), buffer);
    let codes = list(out, graphs.iter().flat_map(|graph| &graph.operators), operator_code);
    let (mut first_buffer, mut first_code) = (1, 0);
    let subgraphs = list(out, graphs, |out, graph| {
        let written = subgraph(out, graph, names, first_buffer, first_code);
        first_buffer += graph.tensors.len() as u32;
        first_code += graph.operators.len() as u32;
        written
    });
    let signatures = list(out, graphs[..signatures].iter().zip(0..), signature);

    let model = out
        .table()
        .set(Model::VERSION, FORMAT_VERSION)
        .set(Model::OPERATOR_CODES, codes)
        .set(Model::SUBGRAPHS, subgraphs)
        .set(Model::BUFFERS, buffers)
        .set(Model::SIGNATURE_DEFS, signatures)
        .end();
    writer.finish(model)
}

/// Writes a table for each item, and then the list of them.
fn list<Item, Table>(
    out: &mut Writer,
    items: impl IntoIterator<Item = Item>,
    mut write: impl FnMut(&mut Writer, Item) -> Link<Table>,
) -> List<Link<Table>> {
    let tables: Vec<Link<Table>> = items.into_iter().map(|item| write(out, item)).collect();
    out.tables(&tables)
}

fn buffer(out: &mut Writer, data: &[u8]) -> Link<Buffer> {
    let data = if data.is_empty() { None } else { Some(out.data(data)) };
    out.table().set_some(Buffer::DATA, data).end()
}

fn operator_code(out: &mut Writer, used: &OperatorDef) -> Link<OperatorCode> {
    // The first field for the code has one byte, and holds a placeholder for the codes that do not fit.
    let short_code = (used.operator as i32).min(BuiltinOperator::PLACEHOLDER_FOR_GREATER_OP_CODES as i32);
    // BROADCAST_TO alone has no version 1, which is the default.
    let version = used.version.map(i32::from).or((used.operator == BuiltinOperator::BROADCAST_TO).then_some(2));
    let custom_name = used.custom_name.as_deref().map(|name| out.text(name));
    out.table()
        .set(OperatorCode::DEPRECATED_BUILTIN_CODE, short_code as i8)
        .set(OperatorCode::BUILTIN_CODE, used.operator)
        .set_some(OperatorCode::VERSION, version)
        .set_some(OperatorCode::CUSTOM_CODE, custom_name)
        .end()
}

fn subgraph(
    out: &mut Writer,
    graph: &GraphDef,
    names: &[String],
    first_buffer: u32,
    first_code: u32,
) -> Link<SubGraph> {
    let tensors = list(out, graph.tensors.iter().zip(0..), |out, (definition, index)| {
        let mut given = graph.inputs.iter().chain(&graph.outputs).zip(names);
        let name = match given.find(|&(&named, name)| named == index && !name.is_empty()) {
            Some((_, name)) => name.clone(),
            None => default_name(graph, index),
        };
        tensor(out, definition, &name, first_buffer + index.cast_unsigned())
    });
    let operators = list(out, graph.operators.iter().zip(first_code..), |out, (used, code)| operator(out, used, code));
    let inputs = out.numbers(&graph.inputs);
    let outputs = out.numbers(&graph.outputs);
    out.table()
        .set(SubGraph::TENSORS, tensors)
        .set(SubGraph::INPUTS, inputs)
        .set(SubGraph::OUTPUTS, outputs)
        .set(SubGraph::OPERATORS, operators)
        .end()
}

fn default_name(graph: &GraphDef, tensor: i32) -> String {
    let place = |tensors: &[i32]| tensors.iter().position(|&other| other == tensor);
    match (place(&graph.inputs), place(&graph.outputs)) {
        (Some(place), _) => format!("input{place}"),
        (_, Some(place)) => format!("output{place}"),
        _ => format!("tensor{tensor}"),
    }
}

fn tensor(out: &mut Writer, tensor: &TensorDef, name: &str, buffer: u32) -> Link<Tensor> {
    let shape = out.numbers(&tensor.shape);
    let name = out.text(name);
    let quantisation = tensor.quantisation.map(|definition| quantisation(out, definition, &tensor.shape));
    let shape_signature = tensor.shape_signature.as_deref().map(|signature| out.numbers(signature));
    out.table()
        .set(Tensor::SHAPE, shape)
        .set(Tensor::TYPE, tensor.tensor_type)
        .set(Tensor::BUFFER, buffer)
        .set(Tensor::NAME, name)
        .set_some(Tensor::QUANTIZATION, quantisation)
        .set_some(Tensor::IS_VARIABLE, tensor.is_variable.then_some(true))
        .set_some(Tensor::SHAPE_SIGNATURE, shape_signature)
        .end()
}

fn quantisation(out: &mut Writer, definition: QuantisationDef, shape: &[i32]) -> Link<QuantizationParameters> {
    let QuantisationDef { scale, zero_point, channel_axis } = definition;
    let channels = channel_axis.and_then(|axis| shape.get(axis)).map_or(1, |&size| size as usize);
    let scales = out.numbers(&vec![scale; channels]);
    let zero_points = out.numbers(&vec![zero_point; channels]);
    out.table()
        .set(QuantizationParameters::SCALE, scales)
        .set(QuantizationParameters::ZERO_POINT, zero_points)
        .set_some(QuantizationParameters::QUANTIZED_DIMENSION, channel_axis.map(|axis| axis as i32))
        .end()
}

fn operator(out: &mut Writer, used: &OperatorDef, code_index: u32) -> Link<Operator> {
    let options = options(out, &used.options);
    let inputs = out.numbers(&used.inputs);
    let outputs = out.numbers(&used.outputs);
    let mut table = out
        .table()
        .set(Operator::OPCODE_INDEX, code_index)
        .set(Operator::INPUTS, inputs)
        .set(Operator::OUTPUTS, outputs);
    if used.options_code != BuiltinOptions::NONE as u8 {
        table = table.set_code(Operator::BUILTIN_OPTIONS_TYPE, used.options_code);
        table = table.set(Operator::BUILTIN_OPTIONS, options);
    } else if let Some(kind) = used.newer_options {
        table = table.set(Operator::BUILTIN_OPTIONS_2_TYPE, kind).set(Operator::BUILTIN_OPTIONS_2, options);
    }
    table.end()
}

/// A variant may give any option a value of any kind, so these fields are known only by their places.
fn options(out: &mut Writer, options: &[(u16, OptionData)]) -> Link<Union> {
    enum Ready {
        Word(i32),
        Long(i64),
        List(List<i32>),
        Longs(List<i64>),
        Bytes(List<u8>),
        Text(Text),
    }
    let prepare = |(index, data): &(u16, OptionData)| match data {
        OptionData::Word(word) => (*index, Ready::Word(*word)),
        OptionData::Words(words) => (*index, Ready::List(out.numbers(words))),
        OptionData::Long(long) => (*index, Ready::Long(*long)),
        OptionData::Longs(longs) => (*index, Ready::Longs(out.numbers(longs))),
        OptionData::Bytes(bytes) => (*index, Ready::Bytes(out.numbers(bytes))),
        OptionData::Text(text) => (*index, Ready::Text(out.text(text))),
    };
    let fields: Vec<(u16, Ready)> = options.iter().map(prepare).collect();
    let mut table = out.table();
    for (index, ready) in fields {
        table = match ready {
            Ready::Word(word) => table.set(Field::at(index), word),
            Ready::List(list) => table.set(Field::at(index), list),
            Ready::Long(long) => table.set(Field::at(index), long),
            Ready::Longs(list) => table.set(Field::at(index), list),
            Ready::Bytes(list) => table.set(Field::at(index), list),
            Ready::Text(text) => table.set(Field::at(index), text),
        };
    }
    table.end()
}

fn signature(out: &mut Writer, (graph, number): (&GraphDef, u32)) -> Link<SignatureDef> {
    let entry = |out: &mut Writer, &tensor: &i32| {
        let name = out.text(&default_name(graph, tensor));
        out.table().set(TensorMap::NAME, name).set(TensorMap::TENSOR_INDEX, tensor.cast_unsigned()).end()
    };
    let inputs = list(out, &graph.inputs, entry);
    let outputs = list(out, &graph.outputs, entry);
    let key = if number == 0 { out.text("serving_default") } else { out.text(&format!("signature{number}")) };
    out.table()
        .set(SignatureDef::INPUTS, inputs)
        .set(SignatureDef::OUTPUTS, outputs)
        .set(SignatureDef::SIGNATURE_KEY, key)
        .set_some(SignatureDef::SUBGRAPH_INDEX, (number > 0).then_some(number))
        .end()
}
