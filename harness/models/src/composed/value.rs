//! What is known of a tensor while a model is put together.

use super::options::Range;
use crate::definition::QuantisationDef;
use crate::element::Element;
use crate::limits;

/// Why an operator cannot take its tensors.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Misfit {
    #[error("needs {0}")]
    Needs(&'static str),
    #[error("has a tensor of more than {} elements", limits::FUZZ_ELEMENTS)]
    TooLarge,
}

pub(super) type Fit<T> = Result<T, Misfit>;

pub(super) fn need(holds: bool, what: &'static str) -> Fit<()> {
    if holds { Ok(()) } else { Err(Misfit::Needs(what)) }
}

/// One dimension of a shape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Dim {
    pub(super) size: i32,
    /// It follows a dynamic dimension of an input, or the values of one.
    pub(super) is_dynamic: bool,
}

impl Dim {
    pub(super) fn fixed(size: impl Into<i32>) -> Self {
        Dim { size: size.into(), is_dynamic: false }
    }

    pub(super) fn all_fixed(shape: &[i32]) -> Vec<Dim> {
        shape.iter().map(|&size| Dim::fixed(size)).collect()
    }

    /// A dimension that follows from this one. Too small a size leaves it empty.
    pub(super) fn becomes(self, size: i32) -> Self {
        Dim { size: size.max(0), ..self }
    }
}

pub(super) fn sizes(dims: &[Dim]) -> Vec<i32> {
    dims.iter().map(|dim| dim.size).collect()
}

/// The place of an axis among so many. A negative one counts from the end.
pub(super) fn axis_among(axis: i8, rank: usize) -> Fit<usize> {
    let place = if axis < 0 { rank.checked_add_signed(axis.into()) } else { Some(axis.unsigned_abs().into()) };
    place.filter(|&place| place < rank).ok_or(Misfit::Needs("an axis that its tensor has"))
}

/// What a tensor holds when the inputs have their usual values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Unknown,
    Between { least: i32, most: i32 },
    Mask { true_count: i32 },
}

#[derive(Clone)]
pub(super) struct Value {
    /// Its place among the tensors of its graph.
    pub(super) place: i32,
    pub(super) kind: Kind,
    pub(super) dims: Vec<Dim>,
    pub(super) content: Content,
}

/// How a tensor's numbers are stored.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Kind {
    pub(super) element: Element,
    pub(super) quantisation: Option<QuantisationDef>,
}

impl Kind {
    pub(super) fn usual(element: Element) -> Self {
        Kind::calibrated(element, Range::Usual)
    }

    /// Calibration hardly ever gives a scale that is a power of two, for which some kernels have a path of their own.
    pub(super) fn calibrated(element: Element, range: Range) -> Self {
        let (factor, zero_point) = match range {
            Range::Usual => (1.0, 123),
            Range::Narrow => (1.0 / 64.0, 128),
            Range::Wide => (16.0, 200),
            Range::Positive => (0.125, 0),
        };
        let quantisation = match element {
            Element::Uint8 => Some(QuantisationDef::per_tensor(0.1875 * factor, zero_point)),
            Element::Int8 => Some(QuantisationDef::per_tensor(0.1875 * factor, zero_point - 128)),
            Element::Int16 => Some(QuantisationDef::per_tensor(0.005 * factor, 0)),
            _ => None,
        };
        Kind { element, quantisation }
    }
}

impl Value {
    pub(super) fn element(&self) -> Element {
        self.kind.element
    }

    pub(super) fn rank(&self) -> usize {
        self.dims.len()
    }

    pub(super) fn shape(&self) -> Vec<i32> {
        sizes(&self.dims)
    }

    /// No tensor is larger than the limit, so this cannot overflow.
    pub(super) fn count(&self) -> i32 {
        self.dims.iter().map(|dim| dim.size).product()
    }

    pub(super) fn is_dynamic(&self) -> bool {
        self.dims.iter().any(|dim| dim.is_dynamic)
    }

    pub(super) fn dim(&self, axis: i8) -> Fit<Dim> {
        Ok(self.dims[axis_among(axis, self.rank())?])
    }

    pub(super) fn last_dim(&self) -> Fit<Dim> {
        self.dims.last().copied().ok_or(Misfit::Needs("a tensor that is no scalar"))
    }

    /// Its dimensions, with none, one or several in place of an axis that it has.
    pub(super) fn dims_with(&self, axis: i8, others: &[Dim]) -> Vec<Dim> {
        let axis = axis_among(axis, self.rank()).expect("the caller has asked for its dimension");
        [&self.dims[..axis], others, &self.dims[axis + 1..]].concat()
    }

    /// Batch, height, width and channels.
    pub(super) fn image(&self) -> Fit<[Dim; 4]> {
        self.dims[..].try_into().map_err(|_| Misfit::Needs("a tensor of 4 dimensions"))
    }

    /// Whether its usual values can index so many things.
    pub(super) fn holds_indices_below(&self, count: i32) -> bool {
        matches!(self.content, Content::Between { most, .. } if most < count)
    }
}
