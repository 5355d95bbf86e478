//! Walks a composed model from its inputs to its outputs, and builds its graphs on the way.

use schema::{BuiltinOperator, TensorType};

use super::options::Range;
use super::value::{Content, Dim, Fit, Kind, Misfit, Value, need, sizes};
use super::{Composed, Input, Node, USUAL_IDS};
use crate::data_type::DataType;
use crate::definition::{GraphDef, OperatorDef, QuantisationDef, TensorDef};
use crate::element::Element;
use crate::limits;

/// The most that a converter gives the operators that move tensors. `lower` holds the others to fewer.
const MOST_DIMENSIONS: usize = 5;

/// What a walk is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// To learn whether the model is valid.
    Check,
    /// To write its file. Only this one keeps tensors and operators.
    Write,
    /// To learn what other input shapes lead to. It goes on wherever a shape can still be worked out.
    Resized,
}

pub(super) struct Builder {
    mode: Mode,
    graph: GraphDef,
    /// The graphs that operators call. The first of them has the number `first_called` in the file.
    called: Vec<GraphDef>,
    first_called: usize,
    /// The tensors that the case names.
    pub(super) named: Vec<(String, Value)>,
    /// The tensor by which the present graph reaches each variable.
    pub(super) variable_handles: Vec<(String, i32)>,
    /// That of the present operator's results.
    range: Range,
    /// Roughly how many multiplications and copies one invoke takes.
    work: u64,
}

/// The graph of each signature, and then those that they call.
pub(super) fn graphs(model: &Composed) -> Fit<Vec<GraphDef>> {
    let mut builder = Builder { first_called: model.signatures().count(), ..Builder::new(Mode::Write) };
    let start = builder.start_variables(&model.variables())?;
    let mut graphs = Vec::new();
    for outputs in model.signatures() {
        builder.named.clear();
        model.inputs.iter().try_for_each(|input| builder.add_input(input))?;
        builder.graph.operators.extend(start.clone());
        model.needed_for(outputs).into_iter().try_for_each(|node| builder.add_node(node))?;
        builder.graph.outputs = outputs.iter().map(|name| Ok(builder.find(name)?.place)).collect::<Fit<_>>()?;
        builder.variable_handles.clear();
        graphs.push(std::mem::take(&mut builder.graph));
    }
    graphs.append(&mut builder.called);
    Ok(graphs)
}

impl Builder {
    pub(super) fn new(mode: Mode) -> Self {
        Builder {
            mode,
            graph: GraphDef::default(),
            called: Vec::new(),
            first_called: 0,
            named: Vec::new(),
            variable_handles: Vec::new(),
            range: Range::Usual,
            work: 0,
        }
    }

    pub(super) fn work(&self) -> u64 {
        self.work
    }

    pub(super) fn add_all(&mut self, model: &Composed) -> Fit<()> {
        model.inputs.iter().try_for_each(|input| self.add_input(input))?;
        model.operators.iter().try_for_each(|node| self.add_node(node))
    }

    /// An input for which no shape or no values are given has its own.
    pub(super) fn add_resized(&mut self, model: &Composed, shapes: &[&[i32]], values: &[Vec<i64>]) -> Fit<()> {
        for (index, input) in model.inputs.iter().enumerate() {
            let shape = shapes.get(index).copied().unwrap_or(&input.shape);
            self.add_input_as(input, shape, values.get(index).map_or(&[], Vec::as_slice))?;
        }
        model.operators.iter().try_for_each(|node| self.add_node(node))
    }

    pub(super) fn add_input(&mut self, input: &Input) -> Fit<()> {
        need(!matches!(input.element, Element::String | Element::Complex64), "a type of plain numbers")?;
        need(input.dynamic_axes.iter().all(|&axis| axis < input.shape.len()), "dynamic axes that its shape has")?;
        self.add_input_as(input, &input.shape, &[])
    }

    fn add_input_as(&mut self, input: &Input, shape: &[i32], values: &[i64]) -> Fit<()> {
        let dim = |(axis, &size)| Dim { size, is_dynamic: input.dynamic_axes.contains(&axis) };
        let mut value = self
            .graph_input(Kind::calibrated(input.element, input.range), shape.iter().enumerate().map(dim).collect())?;
        value.content = match input.element {
            Element::Bool => {
                let false_ones = values.iter().cycle().take(value.count() as usize).filter(|&&value| value <= 0);
                Content::Mask { true_count: value.count() - false_ones.count() as i32 }
            }
            Element::Int32 | Element::Int64 => {
                Content::Between { least: USUAL_IDS[0] as i32, most: USUAL_IDS[1] as i32 }
            }
            _ => Content::Unknown,
        };
        self.name(&input.name, value)
    }

    pub(super) fn add_node(&mut self, node: &Node) -> Fit<()> {
        let results = self.results_of(node)?;
        need(results.len() == node.gives.len(), "one name for each tensor that it gives")?;
        node.gives.iter().zip(results).try_for_each(|(name, value)| self.name(name, value))
    }

    pub(super) fn results_of(&mut self, node: &Node) -> Fit<Vec<Value>> {
        let operands: Vec<Value> = node.takes.iter().map(|name| self.find(name).cloned()).collect::<Fit<_>>()?;
        self.range = node.range;
        self.lower(&node.does, &operands)
    }

    /// The kind of a result whose operator leaves its quantisation open.
    pub(super) fn open_kind(&self, element: Element) -> Kind {
        Kind::calibrated(element, self.range)
    }

    /// Forgets all but the first so many names, and sets the work back.
    pub(super) fn undo_to(&mut self, names: usize, work: u64) {
        self.named.truncate(names);
        self.work = work;
    }

    pub(super) fn name(&mut self, name: &str, value: Value) -> Fit<()> {
        need(self.find(name).is_err(), "a name that no earlier tensor has")?;
        self.named.push((name.into(), value));
        Ok(())
    }

    pub(super) fn find(&self, name: &str) -> Fit<&Value> {
        let found = self.named.iter().find(|(other, _)| other == name);
        found.map(|(_, value)| value).ok_or(Misfit::Needs("the names of inputs, or of what earlier operators give"))
    }

    /// A demand on a valid model, which a resize may break without keeping TFLite from going on.
    pub(super) fn valid_if(&self, holds: bool, what: &'static str) -> Fit<()> {
        need(holds || self.mode == Mode::Resized, what)
    }

    /// The size of a dimension on which a constant depends.
    pub(super) fn fixed(&self, dim: Dim) -> Fit<i32> {
        self.valid_if(!dim.is_dynamic, "a fixed size where its tensor has a dynamic one")?;
        Ok(dim.size)
    }

    /// Two dimensions that have to be equal. A converter would fix a dynamic one that meets a fixed one.
    pub(super) fn same(&self, one: Dim, other: Dim) -> Fit<Dim> {
        need(one.size == other.size, "tensors whose sizes agree")?;
        self.valid_if(one.is_dynamic == other.is_dynamic, "sizes that are both fixed or both dynamic")?;
        Ok(one)
    }

    /// Counts so many steps for each element of a tensor.
    pub(super) fn charge(&mut self, value: &Value, steps: u64) {
        self.work = self.work.saturating_add(limits::loop_steps(&value.shape()).saturating_mul(steps));
    }

    /// A tensor that gets its values while the model runs.
    pub(super) fn tensor(&mut self, kind: Kind, dims: Vec<Dim>) -> Fit<Value> {
        let shape = sizes(&dims);
        need(shape.iter().all(|&size| size >= 0), "no negative size")?;
        need(shape.len() <= limits::RANK, "tensors of fewer dimensions")?;
        self.valid_if(!shape.contains(&0), "sizes that leave no tensor empty")?;
        self.valid_if(shape.len() <= MOST_DIMENSIONS, "tensors of at most 5 dimensions")?;
        let place = self.stored(kind.element.into(), &shape, kind.quantisation, |_| Vec::new())?;
        if self.mode == Mode::Write && dims.iter().any(|dim| dim.is_dynamic) {
            let signature = dims.iter().map(|dim| if dim.is_dynamic { -1 } else { dim.size });
            self.graph.tensors[place as usize].shape_signature = Some(signature.collect());
        }
        let value = Value { place, kind, dims, content: Content::Unknown };
        self.charge(&value, 1);
        Ok(value)
    }

    pub(super) fn graph_input(&mut self, kind: Kind, dims: Vec<Dim>) -> Fit<Value> {
        let value = self.tensor(kind, dims)?;
        self.graph.inputs.push(value.place);
        Ok(value)
    }

    /// Adds a tensor, and gives its place. `data` makes the bytes of so many elements.
    pub(super) fn stored(
        &mut self,
        data_type: DataType,
        shape: &[i32],
        quantisation: Option<QuantisationDef>,
        data: impl FnOnce(usize) -> Vec<u8>,
    ) -> Fit<i32> {
        let count = limits::loop_steps(shape);
        if count > limits::FUZZ_ELEMENTS {
            return Err(Misfit::TooLarge);
        }
        Ok(self.define(|| TensorDef {
            quantisation,
            data: data(count as usize),
            ..TensorDef::plain(data_type.in_schema(), shape)
        }))
    }

    /// A constant list of axes or sizes.
    pub(super) fn numbers(&mut self, numbers: &[i32]) -> Fit<i32> {
        self.numbers_shaped(numbers, &[numbers.len() as i32])
    }

    pub(super) fn numbers_shaped(&mut self, numbers: &[i32], shape: &[i32]) -> Fit<i32> {
        self.stored(DataType::Int32, shape, None, |_| Element::Int32.encode(numbers.iter().map(|&it| it.into())))
    }

    /// Floats that an operator keeps from one invoke to the next.
    pub(super) fn state(&mut self, shape: &[i32]) -> i32 {
        self.define(|| TensorDef { is_variable: true, ..TensorDef::plain(TensorType::FLOAT32, shape) })
    }

    pub(super) fn define(&mut self, tensor: impl FnOnce() -> TensorDef) -> i32 {
        if self.mode == Mode::Write {
            self.graph.tensors.push(tensor());
        }
        self.graph.tensors.len() as i32 - 1
    }

    pub(super) fn call(&mut self, operator: OperatorDef, inputs: &[i32], outputs: &[i32]) {
        if self.mode == Mode::Write {
            self.graph.operators.push(OperatorDef { inputs: inputs.to_vec(), outputs: outputs.to_vec(), ..operator });
        }
    }

    /// Adds an operator with one result.
    pub(super) fn compute(&mut self, operator: OperatorDef, inputs: &[i32], kind: Kind, dims: Vec<Dim>) -> Fit<Value> {
        let result = self.tensor(kind, dims)?;
        self.call(operator, inputs, &[result.place]);
        Ok(result)
    }

    /// The shape that a tensor has while the model runs.
    pub(super) fn shape_of(&mut self, value: &Value) -> Fit<Value> {
        let operator = OperatorDef::new(BuiltinOperator::SHAPE).with(schema::ShapeOptions::OUT_TYPE, TensorType::INT32);
        self.compute(operator, &[value.place], Kind::usual(Element::Int32), vec![Dim::fixed(value.rank() as i32)])
    }

    /// Builds a graph for an operator to call, and gives its number in the file and its outputs.
    pub(super) fn subgraph(&mut self, fill: impl FnOnce(&mut Self) -> Fit<Vec<Value>>) -> Fit<(i32, Vec<Value>)> {
        let outer = (std::mem::take(&mut self.graph), std::mem::take(&mut self.variable_handles));
        let outputs = fill(self);
        let inner = std::mem::take(&mut self.graph);
        (self.graph, self.variable_handles) = outer;
        let outputs = outputs?;
        self.called.push(GraphDef { outputs: outputs.iter().map(|value| value.place).collect(), ..inner });
        Ok(((self.first_called + self.called.len() - 1) as i32, outputs))
    }

    /// A builder for working something out that is not to be part of the file.
    pub(super) fn scratch(&self) -> Builder {
        Builder { range: self.range, ..Builder::new(if self.mode == Mode::Write { Mode::Check } else { self.mode }) }
    }

    /// Whether it builds graphs, and does not only follow shapes.
    pub(super) fn writes(&self) -> bool {
        self.mode == Mode::Write
    }
}
