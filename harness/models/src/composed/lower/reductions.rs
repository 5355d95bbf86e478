//! Operators that reduce, rank or sum along an axis.

use schema::BuiltinOperator::{self, *};
use schema::{ArgMaxOptions, ReducerOptions, TensorType};

use super::one_of;
use crate::composed::build::Builder;
use crate::composed::value::{Content, Dim, Fit, Kind, Value, axis_among, need};
use crate::definition::OperatorDef;
use crate::element::Element;

pub(in crate::composed) const REDUCTIONS: &[BuiltinOperator] =
    &[MEAN, SUM, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, REDUCE_ANY, REDUCE_ALL];

fn indices_into(dim: Dim) -> Content {
    Content::Between { least: 0, most: dim.size - 1 }
}

impl Builder {
    pub(super) fn reduce(&mut self, operator: OperatorDef, input: &Value, axes: &[i8], keep_dims: bool) -> Fit<Value> {
        one_of(&operator, REDUCTIONS)?;
        let mut places: Vec<usize> = axes.iter().map(|&axis| axis_among(axis, input.rank())).collect::<Fit<_>>()?;
        places.sort_unstable();
        need(!places.is_empty() && places.is_sorted_by(|one, next| one < next), "one axis or more, each once")?;
        let mut dims = input.dims.clone();
        for &place in places.iter().rev() {
            if keep_dims {
                dims[place] = Dim::fixed(1);
            } else {
                dims.remove(place);
            }
        }
        let picks_a_value = matches!(operator.operator, REDUCE_MAX | REDUCE_MIN);
        let kind = if picks_a_value { input.kind } else { self.open_kind(input.element()) };
        let axes = self.numbers(&axes.iter().map(|&axis| axis.into()).collect::<Vec<_>>())?;
        self.compute(operator.with(ReducerOptions::KEEP_DIMS, keep_dims), &[input.place, axes], kind, dims)
    }

    pub(super) fn arg_max(&mut self, operator: OperatorDef, input: &Value, axis: i8) -> Fit<Value> {
        let content = indices_into(input.dim(axis)?);
        let inputs = [input.place, self.numbers_shaped(&[axis.into()], &[])?];
        let operator = operator.with(ArgMaxOptions::OUTPUT_TYPE, TensorType::INT32);
        let result = self.compute(operator, &inputs, Kind::usual(Element::Int32), input.dims_with(axis, &[]))?;
        Ok(Value { content, ..result })
    }

    /// The values, and their indices.
    pub(super) fn top_k(&mut self, operator: OperatorDef, input: &Value, count: u8) -> Fit<Vec<Value>> {
        let ranked = input.last_dim()?;
        need(i32::from(count) <= ranked.size, "at least as many values as it is to pick")?;
        let dims = input.dims_with(-1, &[Dim::fixed(count)]);
        let inputs = [input.place, self.numbers_shaped(&[count.into()], &[])?];
        let (values, indices) =
            (self.tensor(input.kind, dims.clone())?, self.tensor(Kind::usual(Element::Int32), dims)?);
        self.call(operator, &inputs, &[values.place, indices.place]);
        Ok(vec![values, Value { content: indices_into(ranked), ..indices }])
    }

    pub(super) fn cumsum(&mut self, operator: OperatorDef, input: &Value, axis: i8) -> Fit<Value> {
        input.dim(axis)?;
        let inputs = [input.place, self.numbers_shaped(&[axis.into()], &[])?];
        self.compute(operator, &inputs, input.kind, input.dims.clone())
    }
}
