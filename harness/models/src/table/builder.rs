//! The words in which the table is written.
//!
//! The table is compiled in and the tests build every row, so a mistake in a row is a panic.

use std::borrow::Cow;

use schema::{BuiltinOperator, BuiltinOptions2, Field, List, Number, Options};

use crate::data_type::DataType;
use crate::definition::{OMITTED, OperatorDef, OptionFor};
use crate::element::Element;
use crate::form::{Form, FormGraph, OutputRange, Storage, Tensor, TypeRule};

/// An input of the model: a scalar of the model's element type, until the methods of [`Tensor`] say otherwise.
pub(super) fn input(name: &'static str) -> Tensor {
    Tensor {
        name,
        type_rule: TypeRule::Same,
        shape: Cow::Borrowed(&[]),
        dynamic_axes: &[],
        storage: Storage::Runtime,
        is_result: false,
        values: &[],
        is_size: false,
        range: None,
        quantisation: None,
    }
}

/// A tensor whose values are stored in the model.
pub(super) fn constant(name: &'static str) -> Tensor {
    Tensor { storage: Storage::Constant, ..input(name) }
}

/// A constant of the type that TFLite wants for weights: int8 in an int16 model.
pub(super) fn weights(name: &'static str) -> Tensor {
    Tensor { type_rule: TypeRule::Weights, ..constant(name) }
}

/// A constant of the type that TFLite wants for a bias: a wider integer in a quantised model.
pub(super) fn bias(name: &'static str) -> Tensor {
    Tensor { type_rule: TypeRule::Bias, ..constant(name) }
}

/// A tensor that keeps its values from one invoke to the next.
pub(super) fn state(name: &'static str) -> Tensor {
    Tensor { storage: Storage::State, ..input(name) }
}

/// What an operator computes. The runtime works out its shape. If no later operator takes it, the graph gives it.
pub(super) fn output(name: &'static str) -> Tensor {
    Tensor { is_result: true, ..input(name) }
}

impl Tensor {
    /// Its type, whatever the model's element type is.
    pub(super) fn of(self, element: Element) -> Self {
        self.stored_as(element.into())
    }

    /// The same for a type that is no element type.
    pub(super) fn stored_as(self, data_type: DataType) -> Self {
        Tensor { type_rule: TypeRule::Fixed(data_type), ..self }
    }

    pub(super) fn shape(self, shape: &'static [i32]) -> Self {
        Tensor { shape: Cow::Borrowed(shape), ..self }
    }

    /// The axes that a converter may leave open: a batch, an image's size or a sequence's length. Never one that the
    /// shape of a constant or a state fixes.
    pub(super) fn dynamic(self, dynamic_axes: &'static [usize]) -> Self {
        Tensor { dynamic_axes, ..self }
    }

    /// Makes it a parameter, such as an axis or an index, for which the operator needs values like these.
    pub(super) fn values(self, values: &'static [i64]) -> Self {
        Tensor { values, ..self }
    }

    /// The same for a parameter with which the work grows. The fuzzer keeps its values small.
    pub(super) fn sizes(self, values: &'static [i64]) -> Self {
        Tensor { values, is_size: true, ..self }
    }

    pub(super) fn range(self, range: OutputRange) -> Self {
        Tensor { range: Some(range), ..self }
    }
}

#[derive(Default)]
pub(super) struct Table {
    rows: Vec<Row>,
}

/// One or more forms. Operands and options go to the operator that was named last.
pub(super) struct Row {
    subject: Subject,
    elements: &'static [Element],
    graphs: Vec<FormGraph>,
}

#[derive(Clone, Copy)]
enum Subject {
    EachOf(&'static [BuiltinOperator]),
    Named(&'static str),
}

impl Table {
    /// A form for each of these operators, named after it, that exists in each of these element types.
    pub(super) fn operators(
        &mut self,
        operators: &'static [BuiltinOperator],
        elements: &'static [Element],
    ) -> &mut Row {
        self.row(Subject::EachOf(operators), elements).call(operators[0])
    }

    /// A form with a name of its own. [`Row::call`] gives it its operators.
    pub(super) fn named(&mut self, name: &'static str, elements: &'static [Element]) -> &mut Row {
        self.row(Subject::Named(name), elements)
    }

    fn row(&mut self, subject: Subject, elements: &'static [Element]) -> &mut Row {
        self.rows.push(Row { subject, elements, graphs: vec![FormGraph::default()] });
        self.rows.last_mut().expect("it was just added")
    }

    pub(super) fn into_forms(self) -> Vec<Form> {
        let mut forms = Vec::new();
        for mut row in self.rows {
            match row.subject {
                Subject::Named(name) => forms.push(row.form(name)),
                Subject::EachOf(operators) => {
                    for &operator in operators {
                        row.graphs[0].operators[0].operator = operator;
                        forms.push(row.form(operator.name()));
                    }
                }
            }
        }
        forms
    }
}

impl Row {
    /// Adds an operator to the graph.
    pub(super) fn call(&mut self, operator: BuiltinOperator) -> &mut Self {
        self.graph().operators.push(OperatorDef::new(operator));
        self
    }

    /// The operator's next operand is this new tensor.
    pub(super) fn takes(&mut self, tensor: Tensor) -> &mut Self {
        assert!(!tensor.is_result, "an operator cannot take the new output {:?}", tensor.name);
        let place = self.add(tensor);
        self.operator().inputs.push(place);
        self
    }

    /// Its next operands are these tensors, which the graph has already.
    pub(super) fn takes_earlier(&mut self, names: &[&str]) -> &mut Self {
        for name in names {
            let place = self.graph().place_of(name).unwrap_or_else(|| panic!("the graph has no tensor {name:?} yet"));
            self.operator().inputs.push(place as i32);
        }
        self
    }

    /// Its next operands, so many, are optional ones that are left out.
    pub(super) fn omits(&mut self, count: usize) -> &mut Self {
        self.operator().inputs.extend(std::iter::repeat_n(OMITTED, count));
        self
    }

    /// Its next output.
    pub(super) fn gives(&mut self, tensor: Tensor) -> &mut Self {
        assert!(tensor.is_result, "an operator gives an output, and {:?} is none", tensor.name);
        let place = self.add(tensor);
        self.operator().outputs.push(place);
        self
    }

    pub(super) fn option<T: Options, N: Number>(&mut self, field: Field<T, N>, value: N) -> &mut Self {
        self.operator().set_option(field, value);
        self
    }

    pub(super) fn list_option<T: Options, N: Number>(&mut self, field: Field<T, List<N>>, values: &[N]) -> &mut Self {
        self.operator().set_list_option(field, values);
        self
    }

    /// The operator has this table of options, all at their defaults. A variant can then set them.
    pub(super) fn default_options<T: Options>(&mut self) -> &mut Self {
        self.operator().use_options::<T>();
        self
    }

    /// The operator has this table from the schema's second list of options. No variant changes its fields.
    pub(super) fn newer_options(&mut self, table: BuiltinOptions2) -> &mut Self {
        self.operator().newer_options = Some(table);
        self
    }

    /// A field of that table.
    pub(super) fn newer_option<T, V>(&mut self, field: Field<T, V>, value: impl OptionFor<V>) -> &mut Self {
        self.operator().set_option_at(field.index(), value.into_data());
        self
    }

    /// What follows is the next subgraph. The main graph is number 0.
    pub(super) fn next_subgraph(&mut self) -> &mut Self {
        self.graphs.push(FormGraph::default());
        self
    }

    /// An input of the graph that no operator takes.
    pub(super) fn ignores(&mut self, tensor: Tensor) -> &mut Self {
        self.add(tensor);
        self
    }

    fn graph(&mut self) -> &mut FormGraph {
        self.graphs.last_mut().expect("a row starts with its main graph")
    }

    fn operator(&mut self) -> &mut OperatorDef {
        self.graph().operators.last_mut().expect("a row calls an operator before it gives operands or options")
    }

    fn add(&mut self, tensor: Tensor) -> i32 {
        let graph = self.graph();
        assert!(graph.place_of(tensor.name).is_none(), "the graph has two tensors named {:?}", tensor.name);
        graph.tensors.push(tensor);
        graph.tensors.len() as i32 - 1
    }

    fn form(&self, name: &'static str) -> Form {
        let mut operators = Vec::new();
        for used in self.graphs.iter().flat_map(|graph| &graph.operators) {
            if !operators.contains(&used.operator.name()) {
                operators.push(used.operator.name());
            }
        }
        Form { name, elements: self.elements.to_vec(), operators, graphs: self.graphs.clone() }
    }
}
