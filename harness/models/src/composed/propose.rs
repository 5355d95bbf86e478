//! Draws an operation that may suit a tensor. The options are legal, and often at the edge of what is usual.

use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use schema::BuiltinOperator::{self, *};

use super::lower::{ARITHMETIC, COMPARISONS, REDUCTIONS, UNARY};
use super::operation::Operation;
use super::options::{Activation, Border, Builtin, Constant, ImageSize, Padding, Sampling, Variable, Weights, Window};
use super::value::Value;
use crate::element::Element;

/// On both sides of the widths of vector registers, where kernels have loops for the rest.
const CHANNELS: [u8; 14] = [1, 1, 2, 2, 3, 4, 4, 5, 7, 8, 9, 16, 17, 33];

pub(super) fn pick<T: Clone>(rng: &mut SmallRng, among: &[T]) -> T {
    among[rng.random_range(0..among.len())].clone()
}

/// It need not fit. The caller tries it, and asks again.
pub(super) fn operation(rng: &mut SmallRng, value: &Value) -> Operation {
    let mut proposal = Proposal { rng, value };
    match proposal.rng.random_range(0..24) {
        0 => proposal.control(),
        1 if !value.is_dynamic() => proposal.variable(),
        _ => proposal.plain(),
    }
}

struct Proposal<'a> {
    rng: &'a mut SmallRng,
    value: &'a Value,
}

impl Proposal<'_> {
    fn pick<T: Clone>(&mut self, among: &[T]) -> T {
        pick(self.rng, among)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.random_ratio(1, count)
    }

    /// The commonest operators stand first in their lists.
    fn operator(&mut self, among: &[BuiltinOperator]) -> Builtin {
        let common = if self.one_in(2) { among.len().div_ceil(3) } else { among.len() };
        Builtin(self.pick(&among[..common]))
    }

    /// One of so many, counted from either end.
    fn axis_among(&mut self, rank: usize) -> i8 {
        let place = self.rng.random_range(0..rank.max(1)) as i8;
        if self.one_in(3) { place - rank as i8 } else { place }
    }

    fn axis(&mut self) -> i8 {
        self.axis_among(self.value.rank())
    }

    fn plain(&mut self) -> Operation {
        // Most layers have demands that a tensor seldom meets, so they are drawn more often than they are wanted.
        match self.rng.random_range(0..if self.value.rank() == 4 { 32 } else { 20 }) {
            0..=1 => Operation::Unary(self.operator(UNARY)),
            2..=5 => self.elementwise(),
            6 => self.conversion(),
            20.. => self.image_layer(),
            7..=11 => self.dense_layer(),
            12..=13 => self.reduction(),
            14..=15 => self.reshaping(),
            16..=17 => self.joining_or_splitting(),
            _ => self.indexing(),
        }
    }

    fn activation(&mut self) -> Activation {
        use Activation::*;
        self.pick(&[Linear, Linear, Linear, Linear, Relu, Relu, Relu6, MinusOneToOne])
    }

    fn weights(&mut self) -> Weights {
        use Weights::*;
        match self.value.element() {
            Element::Uint8 => Plain,
            Element::Int8 | Element::Int16 => self.pick(&[Plain, Int8PerChannel]),
            _ => self.pick(&[Plain, Plain, Plain, Plain, Float16, Int8, Int8PerChannel, Int4PerChannel]),
        }
    }

    fn elementwise(&mut self) -> Operation {
        let operator = match self.rng.random_range(0..12) {
            0 => return Operation::AddN,
            1 => return Operation::Select,
            2 => self.operator(COMPARISONS),
            _ => self.operator(ARITHMETIC),
        };
        let constants =
            [Constant::Scalar, Constant::Scalar, Constant::PerChannel, Constant::PerChannel, Constant::Whole];
        Operation::Binary {
            operator,
            constant: self.one_in(3).then(|| self.pick(&constants)),
            swapped: self.one_in(4),
            activation: if matches!(operator.0, ADD | SUB | MUL | DIV) {
                self.activation()
            } else {
                Activation::Linear
            },
        }
    }

    fn conversion(&mut self) -> Operation {
        use Element::*;
        match self.rng.random_range(0..3) {
            0 => Operation::Cast { to: self.pick(&[Float32, Float32, Int32, Int64, Bool]) },
            1 => Operation::Quantize { to: self.pick(&[Int8, Int8, Uint8, Int16]) },
            _ => Operation::Dequantize,
        }
    }

    /// Mostly the same for the height and the width.
    fn pair(&mut self, among: &[u8]) -> [u8; 2] {
        let first = self.pick(among);
        [first, if self.one_in(4) { self.pick(among) } else { first }]
    }

    fn window(&mut self, may_dilate: bool) -> Window {
        Window {
            size: self.pair(&[1, 1, 2, 2, 3, 3, 3, 4, 5, 7]),
            stride: self.pair(&[1, 1, 1, 2, 2, 3, 4]),
            dilation: if may_dilate && self.one_in(4) { self.pair(&[1, 2, 3, 6]) } else { [1, 1] },
            padding: self.pick(&[Padding::Same, Padding::Valid]),
        }
    }

    fn image_layer(&mut self) -> Operation {
        let (weights, activation, filters) = (self.weights(), self.activation(), self.pick(&CHANNELS));
        let block = self.pick(&[2, 2, 3]);
        match self.rng.random_range(0..20) {
            0..=4 => {
                let groups = self.pick(&[1, 1, 1, 1, 2, 3]);
                Operation::Conv2D { filters: filters * groups, groups, window: self.window(true), weights, activation }
            }
            5..=7 => {
                let multiplier = self.pick(&[1, 1, 1, 2, 3, 4, 8]);
                Operation::DepthwiseConv2D { multiplier, window: self.window(true), weights, activation }
            }
            8..=10 => Operation::TransposeConv { filters, window: self.window(false), weights },
            11..=13 => {
                let operator =
                    Builtin(self.pick(&[MAX_POOL_2D, MAX_POOL_2D, AVERAGE_POOL_2D, AVERAGE_POOL_2D, L2_POOL_2D]));
                Operation::Pool { operator, window: self.window(false), activation }
            }
            14..=15 => {
                let [height, width] = self.pair(&[1, 2, 3, 5, 8, 13]);
                Operation::ResizeImage {
                    operator: Builtin(self.pick(&[RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR])),
                    to: self.pick(&[ImageSize::Exactly { height, width }, ImageSize::Times(block)]),
                    sampling: self.pick(&[Sampling::Plain, Sampling::AlignCorners, Sampling::HalfPixelCenters]),
                }
            }
            16 => Operation::SpaceToDepth { block },
            17 => Operation::DepthToSpace { block },
            18 => Operation::SpaceToBatch { block, pad: self.rng.random_range(0..=4) },
            _ => Operation::BatchToSpace { block, crop: self.rng.random_range(0..=2) },
        }
    }

    fn dense_layer(&mut self) -> Operation {
        let (weights, units, keep_dims) = (self.weights(), self.pick(&CHANNELS), self.one_in(2));
        match self.rng.random_range(0..10) {
            0..=3 => Operation::FullyConnected {
                units,
                bias: !self.one_in(3),
                keep_dims,
                weights,
                activation: self.activation(),
            },
            4 => Operation::FullyConnectedOfTwo { keep_dims },
            5..=6 => Operation::BatchMatMul { transpose_left: self.one_in(4), transpose_right: self.one_in(2) },
            7 => Operation::BatchMatMulByWeights { columns: units, transpose_right: self.one_in(2), weights },
            _ => Operation::Lstm { units, weights },
        }
    }

    fn reduction(&mut self) -> Operation {
        match self.rng.random_range(0..8) {
            0 => Operation::ArgMax { axis: self.axis() },
            1 => Operation::TopK { count: self.pick(&[1, 2, 3, 5]) },
            2 => Operation::Cumsum { axis: self.axis(), exclusive: self.one_in(2), reverse: self.one_in(2) },
            3 if self.value.rank() == 4 => {
                Operation::Reduce { operator: Builtin(MEAN), axes: vec![1, 2], keep_dims: self.one_in(2) }
            }
            _ => Operation::Reduce {
                operator: self.operator(REDUCTIONS),
                axes: (0..self.pick(&[1, 1, 2, 2, 3])).map(|_| self.axis()).collect(),
                keep_dims: self.one_in(2),
            },
        }
    }

    /// Joins or parts neighbouring axes. All that is dynamic falls into the -1.
    fn other_shape(&mut self) -> Vec<i32> {
        let mut shape: Vec<i32> = Vec::new();
        for dim in &self.value.dims {
            let size = if dim.is_dynamic { -1 } else { dim.size };
            if size == -1 && shape.contains(&-1) {
                continue;
            }
            match (self.rng.random_range(0..6), shape.last_mut()) {
                (0..=1, Some(last)) => *last = (*last * size).max(-1),
                (2, _) if size % 2 == 0 => shape.extend([size / 2, 2]),
                (3, _) => shape.extend([1, size]),
                _ => shape.push(size),
            }
        }
        shape
    }

    fn reshaping(&mut self) -> Operation {
        match self.rng.random_range(0..12) {
            0..=3 => Operation::Reshape { to: self.other_shape() },
            4 => Operation::ReshapeLike,
            5 => Operation::BroadcastLike,
            6 => Operation::ExpandDims { axis: self.axis_among(self.value.rank() + 1) },
            7..=8 => Operation::Squeeze { axis: self.axis() },
            _ => {
                let mut order: Vec<u8> = (0..self.value.rank() as u8).collect();
                order.shuffle(self.rng);
                Operation::Transpose { order }
            }
        }
    }

    fn amounts(&mut self) -> Vec<u8> {
        (0..self.value.rank()).map(|_| self.pick(&[0, 0, 0, 0, 1, 1, 2, 3])).collect()
    }

    fn joining_or_splitting(&mut self) -> Operation {
        let axis = self.axis();
        match self.rng.random_range(0..14) {
            0..=3 => Operation::Concatenation { axis },
            4 => Operation::Pack { axis: self.axis_among(self.value.rank() + 1) },
            5 => Operation::Unpack { axis },
            6..=7 => Operation::Split { axis, parts: self.pick(&[2, 2, 3, 4]) },
            8 => Operation::SplitOff { axis, length: self.pick(&[1, 2, 3]) },
            9 => Operation::Tile { axis, times: self.pick(&[1, 2, 3]) },
            10 => Operation::Reverse { axis },
            _ => {
                let with =
                    self.pick(&[Border::Zeros, Border::Zeros, Border::Ones, Border::Reflection, Border::Symmetry]);
                Operation::Pad { with, before: self.amounts(), after: self.amounts() }
            }
        }
    }

    fn indexing(&mut self) -> Operation {
        let (axis, depth) = (self.axis(), self.pick(&CHANNELS));
        let holds_ids = matches!(self.value.element(), Element::Int32 | Element::Int64);
        match self.rng.random_range(0..if holds_ids { 24 } else { 10 }) {
            0..=1 => Operation::Slice {
                axis,
                begin: self.pick(&[0, 1, 2]),
                length: self.pick(&[None, Some(1), Some(2), Some(3)]),
            },
            2..=4 => Operation::StridedSlice {
                axis,
                begin: self.pick(&[0, 0, 1, 2, -1, -2, -4]),
                end: self.pick(&[None, None, Some(1), Some(3), Some(-1), Some(-2), Some(100)]),
                stride: self.pick(&[1, 1, 1, 2, 3, -1, -2]),
            },
            5 => Operation::Index { axis, at: self.pick(&[0, 1, 2, -1, -2]) },
            6..=7 => Operation::Gather { axis },
            8 => Operation::BooleanMask,
            9 => Operation::UpdateSlice,
            10..=12 => Operation::OneHot { depth },
            _ => Operation::Embedding {
                operator: Builtin(self.pick(&[GATHER, EMBEDDING_LOOKUP])),
                rows: self.pick(&[3, 4, 17]),
                depth,
                weights: self.weights(),
            },
        }
    }

    fn chain(&mut self) -> Vec<Operation> {
        let keeps_shape = |proposal: &mut Self| match proposal.rng.random_range(0..3) {
            0 => Operation::Unary(proposal.operator(UNARY)),
            1 => proposal.elementwise(),
            _ => proposal.plain(),
        };
        (0..self.pick(&[1, 1, 2])).map(|_| keeps_shape(self)).collect()
    }

    fn control(&mut self) -> Operation {
        if self.one_in(2) {
            Operation::If { then: self.chain(), otherwise: self.chain() }
        } else {
            Operation::While { rounds: self.pick(&[1, 2, 3]), body: self.chain() }
        }
    }

    /// Tensors of one shape meet in one variable.
    fn variable(&mut self) -> Operation {
        let shape = self.value.shape();
        let name = shape.iter().fold("state".to_owned(), |name, size| format!("{name}_{size}"));
        let variable = Variable { name, shape };
        if self.one_in(3) { Operation::AssignVariable(variable) } else { Operation::ReadVariable(variable) }
    }
}
