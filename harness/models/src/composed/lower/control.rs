//! Branches, loops and variables.

use schema::BuiltinOperator::*;
use schema::{
    ActivationFunctionType, AddOptions, CallOnceOptions, IfOptions, TensorType, VarHandleOptions, WhileOptions,
};

use crate::composed::build::Builder;
use crate::composed::operation::Operation;
use crate::composed::options::{Variable, Weights};
use crate::composed::value::{Dim, Fit, Kind, Value, need};
use crate::definition::{OperatorDef, OptionData, TensorDef};
use crate::element::Element;
use crate::limits;

/// The shape of a tensor that may be either of two. It has the sizes of the first.
fn either(one: &Value, other: &Value) -> Fit<Vec<Dim>> {
    need(one.kind == other.kind && one.rank() == other.rank(), "graphs that give one type and rank")?;
    let dim = |(one, other): (&Dim, &Dim)| Dim { size: one.size, is_dynamic: one.is_dynamic || one != other };
    Ok(one.dims.iter().zip(&other.dims).map(dim).collect())
}

impl Builder {
    /// Each operation takes the result of the one before it, as every operand.
    fn chain(&mut self, start: &Value, operations: &[Operation]) -> Fit<Value> {
        need(!operations.is_empty(), "an operator in each branch or body")?;
        let mut value = start.clone();
        for operation in operations {
            let is_plain = !matches!(operation.operator(), IF | WHILE) && operation.variable().is_none();
            need(is_plain, "no branch, loop or variable inside it")?;
            value = self.lower(operation, &vec![value; operation.operand_count()])?.swap_remove(0);
        }
        Ok(value)
    }

    pub(super) fn branch(
        &mut self,
        operator: OperatorDef,
        input: &Value,
        condition: &Value,
        then: &[Operation],
        otherwise: &[Operation],
    ) -> Fit<Value> {
        let is_one_bool = condition.element() == Element::Bool && condition.count() == 1 && !condition.is_dynamic();
        need(is_one_bool, "one bool as its condition")?;
        let mut graph_of = |operations| {
            self.subgraph(|graph| {
                let start = graph.graph_input(input.kind, input.dims.clone())?;
                Ok(vec![graph.chain(&start, operations)?])
            })
        };
        let ((then, one), (otherwise, other)) = (graph_of(then)?, graph_of(otherwise)?);
        let dims = either(&one[0], &other[0])?;
        // Later operators must fit whichever branch is taken.
        need(one[0].shape() == other[0].shape(), "branches that give one shape")?;
        let operator =
            operator.with(IfOptions::THEN_SUBGRAPH_INDEX, then).with(IfOptions::ELSE_SUBGRAPH_INDEX, otherwise);
        self.compute(operator, &[condition.place, input.place], one[0].kind, dims)
    }

    pub(super) fn repeat(
        &mut self,
        operator: OperatorDef,
        input: &Value,
        rounds: u8,
        body: &[Operation],
    ) -> Fit<Value> {
        need((1..=8).contains(&rounds), "1 to 8 rounds")?;
        // A size that one round changes is dynamic in the loop's graphs.
        let carried = Value { dims: either(input, &self.scratch().chain(input, body)?)?, ..*input };
        let counter = Kind::usual(Element::Int32);
        let inputs_of = |graph: &mut Builder| {
            Ok((graph.graph_input(counter, Vec::new())?, graph.graph_input(carried.kind, carried.dims.clone())?))
        };
        let (test, _) = self.subgraph(|graph| {
            let inputs = [inputs_of(graph)?.0.place, graph.numbers_shaped(&[rounds.into()], &[])?];
            Ok(vec![graph.compute(OperatorDef::new(LESS), &inputs, Kind::usual(Element::Bool), Vec::new())?])
        })?;
        let (step, outputs) = self.subgraph(|graph| {
            let (count, start) = inputs_of(graph)?;
            let add = OperatorDef::new(ADD).with(AddOptions::FUSED_ACTIVATION_FUNCTION, ActivationFunctionType::NONE);
            let inputs = [count.place, graph.numbers_shaped(&[1], &[])?];
            Ok(vec![graph.compute(add, &inputs, counter, Vec::new())?, graph.chain(&start, body)?])
        })?;

        let mut last = outputs[1].clone();
        for round in 1..=rounds {
            let keeps_sizes = either(&carried, &last)? == carried.dims;
            self.valid_if(keeps_sizes, "a body that changes the same sizes in every round")?;
            for (dim, carried) in last.dims.iter_mut().zip(&carried.dims) {
                dim.is_dynamic = carried.is_dynamic;
            }
            if round < rounds {
                last = if self.writes() { self.scratch().chain(&last, body)? } else { self.chain(&last, body)? };
            }
        }
        let inputs = [self.numbers_shaped(&[0], &[])?, input.place];
        let (last_count, result) = (self.tensor(counter, Vec::new())?, self.tensor(last.kind, last.dims)?);
        let operator =
            operator.with(WhileOptions::COND_SUBGRAPH_INDEX, test).with(WhileOptions::BODY_SUBGRAPH_INDEX, step);
        self.call(operator, &inputs, &[last_count.place, result.place]);
        Ok(result)
    }

    /// Builds the graph that gives the variables their first values. Each signature starts with the operator that calls it.
    pub(in crate::composed) fn start_variables(&mut self, variables: &[&Variable]) -> Fit<Option<OperatorDef>> {
        if variables.is_empty() {
            return Ok(None);
        }
        let (number, _) = self.subgraph(|graph| {
            for variable in variables {
                let values = graph.weights(Kind::usual(Element::Float32), Weights::Plain, &variable.shape, 0)?;
                let inputs = [graph.handle(variable)?, values];
                graph.call(OperatorDef::new(ASSIGN_VARIABLE), &inputs, &[]);
            }
            Ok(Vec::new())
        })?;
        Ok(Some(OperatorDef::new(CALL_ONCE).with(CallOnceOptions::INIT_SUBGRAPH_INDEX, number)))
    }

    fn handle(&mut self, Variable { name, .. }: &Variable) -> Fit<i32> {
        if let Some(&(_, place)) = self.variable_handles.iter().find(|(other, _)| other == name) {
            return Ok(place);
        }
        need(name.len() <= limits::NAME_BYTES && !name.contains('\0'), "a shorter name for its variable, with no NUL")?;
        let place = self.define(|| TensorDef::plain(TensorType::RESOURCE, &[]));
        let mut operator = OperatorDef::new(VAR_HANDLE);
        operator.use_options::<VarHandleOptions>();
        operator.set_option_at(VarHandleOptions::CONTAINER.index(), OptionData::Text(String::new()));
        operator.set_option_at(VarHandleOptions::SHARED_NAME.index(), OptionData::Text(name.clone()));
        self.call(operator, &[], &[place]);
        self.variable_handles.push((name.clone(), place));
        Ok(place)
    }

    pub(super) fn read_variable(&mut self, variable: &Variable) -> Fit<Value> {
        let (handle, dims) = (self.handle(variable)?, Dim::all_fixed(&variable.shape));
        self.compute(OperatorDef::new(READ_VARIABLE), &[handle], Kind::usual(Element::Float32), dims)
    }

    pub(super) fn assign_variable(&mut self, variable: &Variable, input: &Value) -> Fit<Value> {
        let fits = input.element() == Element::Float32 && input.dims == Dim::all_fixed(&variable.shape);
        need(fits, "floats of its variable's shape")?;
        let inputs = [self.handle(variable)?, input.place];
        self.call(OperatorDef::new(ASSIGN_VARIABLE), &inputs, &[]);
        self.read_variable(variable)
    }
}
