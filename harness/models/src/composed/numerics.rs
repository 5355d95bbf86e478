//! What a comparison of two runs has to know of a model. No operation is random.

use schema::BuiltinOperator::*;

use super::build::{Builder, Mode};
use super::operation::Operation;
use super::options::Weights;
use super::{Composed, Node};
use crate::element::Element;

impl Operation {
    /// Whether a small difference in what it takes can make a large one in what it gives.
    fn amplifies_rounding(&self) -> bool {
        let has_steps =
            matches!(self.operator(), FLOOR | CEIL | ROUND | SIGN | CAST | QUANTIZE | FLOOR_DIV | FLOOR_MOD);
        let chooses =
            matches!(self.operator(), ARG_MAX | TOPK_V2) || super::lower::COMPARISONS.contains(&self.operator());
        let is_steep = matches!(
            self.operator(),
            DIV | POW | EXP | LOG | SQRT | RSQRT | SIN | COS | L2_NORMALIZATION | REDUCE_PROD | SOFTMAX | LOG_SOFTMAX
        );
        has_steps || chooses || is_steep || self.has_quantised_weights()
    }

    pub(super) fn has_quantised_weights(&self) -> bool {
        self.clone().weights_mut().is_some_and(|weights| !matches!(weights, Weights::Plain | Weights::Float16))
    }
}

impl Composed {
    /// Whether its results depend on earlier invokes, of any signature.
    pub fn is_stateful(&self) -> bool {
        self.operations().any(|operation| operation.variable().is_some() || matches!(operation, Operation::Lstm { .. }))
    }

    /// Whether a layer has weights that are quantised on their own. If it takes floats, each kernel rounds those its own way.
    pub fn has_hybrid_layer(&self) -> bool {
        self.operations().any(Operation::has_quantised_weights)
    }

    /// Whether two kernels that round differently may end far apart. Then only runs of the same kernels can be compared.
    pub fn amplifies_rounding(&self) -> bool {
        let mut builder = Builder::new(Mode::Check);
        builder.add_all(self).expect("the model of a valid case fits together");
        let is_quantised = |name: &String| builder.find(name).is_ok_and(|value| value.element().is_quantised());
        let is_rounded = |name: &String| {
            let is_inexact =
                is_quantised(name) || builder.find(name).is_ok_and(|value| value.element() == Element::Float32);
            is_inexact && self.results().any(|result| result == name)
        };
        let amplifies = |node: &Node| {
            // The operators of a branch or a body take each other's results.
            let inside = node.does.nested().any(|it| it.amplifies_rounding() || node.takes.iter().any(is_quantised));
            // A quantised value that is off by one is off by a large share.
            inside
                || node
                    .takes
                    .iter()
                    .any(|name| is_rounded(name) && (is_quantised(name) || node.does.amplifies_rounding()))
        };
        self.operators.iter().any(amplifies)
    }
}
