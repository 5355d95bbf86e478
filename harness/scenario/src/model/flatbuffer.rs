//! Writes a graph as a `.tflite` file. Field numbers are those of `tensorflow/lite/schema/schema.fbs`.

use flatbuffers::{FlatBufferBuilder, Push, UnionWIPOffset, WIPOffset};

use super::Element;
use super::graphs::{GraphDef, Operator, TensorDef};

type Offset = WIPOffset<UnionWIPOffset>;

#[derive(Clone, Copy)]
enum Value {
    Byte(u8),
    Int(i32),
    Link(Offset),
}
use Value::{Byte, Int, Link};

/// An option of an operator. A float stands as its bits.
#[derive(Clone)]
pub(super) enum Field {
    Word(i32),
    List(Vec<i32>),
}

struct Writer<'a>(FlatBufferBuilder<'a>);

impl Writer<'_> {
    fn table(&mut self, fields: impl IntoIterator<Item = (u16, Value)>) -> Offset {
        let start = self.0.start_table();
        for (number, value) in fields {
            let slot = flatbuffers::field_index_to_field_offset(number);
            match value {
                Byte(value) => self.0.push_slot_always(slot, value),
                Int(value) => self.0.push_slot_always(slot, value),
                Link(value) => self.0.push_slot_always(slot, value),
            }
        }
        self.0.end_table(start).as_union_value()
    }

    fn vector<T: Push + 'static>(&mut self, items: &[T]) -> Value {
        Link(self.0.create_vector(items).as_union_value())
    }

    fn string(&mut self, text: &str) -> Value {
        Link(self.0.create_string(text).as_union_value())
    }

    fn buffer(&mut self, data: &[u8]) -> Offset {
        if data.is_empty() {
            return self.table([]);
        }
        // The schema wants data on 16 bytes. The builder counts from the end of the file, which `write` aligns.
        while !(self.0.unfinished_data().len() + data.len()).is_multiple_of(16) {
            self.0.push(0u8);
        }
        let data = self.vector(data);
        self.table([(0, data)])
    }

    fn tensor(&mut self, tensor: &TensorDef, name: &str, buffer: usize) -> Offset {
        let element = match tensor.element {
            Element::Float32 => 0,
            Element::Int32 => 2,
            Element::Uint8 => 3,
            Element::Int64 => 4,
            Element::String => 5,
            Element::Bool => 6,
            Element::Int16 => 7,
            Element::Complex64 => 8,
            Element::Int8 => 9,
        };
        let mut fields = vec![
            (0, self.vector(&tensor.shape)),
            (1, Byte(tensor.schema_type.unwrap_or(element))),
            (2, Int(buffer as i32)),
            (3, self.string(name)),
        ];
        if let Some((scale, zero_point)) = tensor.quantisation {
            let channels = tensor.channel_axis.and_then(|axis| tensor.shape.get(axis)).map_or(1, |&size| size as usize);
            let lists = [(2, self.vector(&vec![scale; channels])), (3, self.vector(&vec![zero_point; channels]))];
            let axis = tensor.channel_axis.map(|axis| (6, Int(axis as i32)));
            fields.push((4, Link(self.table(lists.into_iter().chain(axis)))));
        }
        if tensor.is_variable {
            fields.push((5, Byte(1)));
        } else if tensor.data.is_empty() {
            fields.push((7, self.vector(&vec![-1i32; tensor.shape.len()])));
        }
        self.table(fields)
    }

    fn operator(&mut self, operator: &Operator, code_index: usize) -> Offset {
        let mut value = |(number, field): &(u16, Field)| match field {
            Field::Word(word) => (*number, Int(*word)),
            Field::List(words) => (*number, self.vector(words)),
        };
        let fields: Vec<_> = operator.builtin.fields.iter().map(&mut value).collect();
        let options = self.table(fields);
        let (inputs, outputs) = (self.vector(&operator.inputs), self.vector(&operator.outputs));
        let kind = Byte(operator.builtin.options);
        let options = [(3, kind), (4, Link(options))].into_iter().filter(|_| operator.builtin.options > 0);
        self.table([(0, Int(code_index as i32)), (1, inputs), (2, outputs)].into_iter().chain(options))
    }

    fn tensor_map(&mut self, graph: &GraphDef, indices: &[i32]) -> Value {
        self.list(indices, |writer, _, &index| {
            let name = writer.string(&tensor_name(graph, index));
            writer.table([(0, name), (1, Int(index))])
        })
    }

    fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, usize, &T) -> Offset) -> Value {
        let offsets: Vec<Offset> = items.iter().enumerate().map(|(index, item)| write(self, index, item)).collect();
        self.vector(&offsets)
    }
}

fn tensor_name(graph: &GraphDef, index: i32) -> String {
    let place = |indices: &[i32]| indices.iter().position(|&it| it == index);
    match (place(&graph.inputs), place(&graph.outputs)) {
        (Some(n), _) => format!("input{n}"),
        (_, Some(n)) => format!("output{n}"),
        _ => format!("tensor{index}"),
    }
}

/// `names` are those of the first graph's inputs and then its outputs.
pub(super) fn write(graphs: &[GraphDef], names: &[String]) -> Vec<u8> {
    let (mut out, graph) = (Writer(FlatBufferBuilder::with_capacity(2048)), &graphs[0]);
    // Buffer 0 is empty by convention. Then each tensor has its own buffer, and each operator its own code.
    let data = graphs.iter().flat_map(|graph| &graph.tensors).map(|it| &it.data[..]);
    let buffers = out.list(&[&[][..]].into_iter().chain(data).collect::<Vec<_>>(), |out, _, data| out.buffer(data));
    let operators: Vec<&Operator> = graphs.iter().flat_map(|graph| &graph.operators).collect();
    let codes = out.list(&operators, |out, _, operator| {
        let code = operator.builtin.code;
        // BROADCAST_TO alone has no version 1.
        let version = (code == 130).then_some((2, Int(2)));
        out.table([(0, Byte(code.min(127) as u8)), (3, Int(code))].into_iter().chain(version))
    });
    let (mut first_buffer, mut first_code) = (1, 0);
    let subgraphs = out.list(graphs, |out, _, graph| {
        let name = |index: i32| {
            let mut given = graph.inputs.iter().chain(&graph.outputs).zip(names);
            let given = given.find(|&(&tensor, name)| tensor == index && !name.is_empty());
            given.map_or_else(|| tensor_name(graph, index), |(_, name)| name.clone())
        };
        let tensors = out.list(&graph.tensors, |out, n, tensor| out.tensor(tensor, &name(n as i32), first_buffer + n));
        let operators = out.list(&graph.operators, |out, n, operator| out.operator(operator, first_code + n));
        (first_buffer, first_code) = (first_buffer + graph.tensors.len(), first_code + graph.operators.len());
        let fields = [(0, tensors), (1, out.vector(&graph.inputs)), (2, out.vector(&graph.outputs)), (3, operators)];
        out.table(fields)
    });
    let (inputs, outputs) = (out.tensor_map(graph, &graph.inputs), out.tensor_map(graph, &graph.outputs));
    let key = out.string("serving_default");
    let signature = out.table([(0, inputs), (1, outputs), (2, key)]);
    let fields = [(0, Int(3)), (1, codes), (2, subgraphs), (4, buffers), (7, out.vector(&[signature]))];
    let model = out.table(fields);
    // With the 8 bytes of the header, the file's length becomes a multiple of 16.
    while out.0.unfinished_data().len() % 16 != 8 {
        out.0.push(0u8);
    }
    out.0.finish(model, Some("TFL3"));
    out.0.finished_data().to_vec()
}
