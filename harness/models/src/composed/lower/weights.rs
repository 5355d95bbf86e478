//! The weights and the bias of a layer, in each way that a converter stores them.

use schema::BuiltinOperator;

use crate::composed::build::Builder;
use crate::composed::options::Weights;
use crate::composed::value::{Dim, Fit, Kind, Misfit};
use crate::data_type::DataType;
use crate::definition::{OperatorDef, QuantisationDef};
use crate::element::Element;

/// Every weight is a small whole number times this, so that each way of storing it is exact.
const SCALE: f32 = 1.0 / 32.0;
/// Of weights that are stored as uint8.
const ZERO_POINT: i64 = 128;

/// So many numbers from -7 to 7, which fit into four bits. Their period is a prime that divides no usual size.
fn steps(count: usize) -> impl Iterator<Item = i64> {
    (0..count as i64).map(|index| (index * 7 % 17 + 1) % 15 - 7)
}

fn floats(count: usize) -> impl Iterator<Item = f32> {
    steps(count).map(|step| step as f32 * SCALE)
}

fn float_bytes(count: usize) -> Vec<u8> {
    floats(count).flat_map(f32::to_le_bytes).collect()
}

/// Only for a number that half precision holds exactly, and not as a subnormal one.
fn half_precision(number: f32) -> u16 {
    if number == 0.0 {
        return 0;
    }
    let bits = number.to_bits();
    let (sign, exponent, fraction) = (bits >> 31, (bits >> 23 & 0xff) + 15 - 127, bits >> 13 & 0x3ff);
    (sign << 15 | exponent << 10 | fraction) as u16
}

/// Two numbers to a byte, the first in its low half.
fn nibbles(count: usize) -> Vec<u8> {
    let halves: Vec<u8> = steps(count.next_multiple_of(2)).map(|step| step as u8 & 0xf).collect();
    halves.chunks(2).map(|pair| pair[0] | pair[1] << 4).collect()
}

impl Weights {
    pub(super) fn is_per_channel(self) -> bool {
        matches!(self, Weights::Int8PerChannel | Weights::Int4PerChannel)
    }

    /// Whether a layer with this input multiplies floats with quantised weights.
    pub(super) fn is_hybrid(self, input: Kind) -> bool {
        input.element == Element::Float32 && !matches!(self, Weights::Plain | Weights::Float16)
    }
}

impl Builder {
    /// The place of the weights. `channel_axis` is the one along which the layer's outputs lie.
    pub(super) fn weights(&mut self, input: Kind, stored: Weights, shape: &[i32], channel_axis: usize) -> Fit<i32> {
        let channel_axis = stored.is_per_channel().then_some(channel_axis);
        let symmetric = Some(QuantisationDef { scale: SCALE, zero_point: 0, channel_axis });
        match (input.element, stored) {
            (Element::Float32, Weights::Plain) => self.stored(DataType::Float32, shape, None, float_bytes),
            (Element::Float32, Weights::Float16) => {
                let data = |count| floats(count).flat_map(|weight| half_precision(weight).to_le_bytes()).collect();
                let halves = self.stored(DataType::Float16, shape, None, data)?;
                let widen = OperatorDef::new(BuiltinOperator::DEQUANTIZE);
                Ok(self.compute(widen, &[halves], input, Dim::all_fixed(shape))?.place)
            }
            (Element::Float32, Weights::Int4PerChannel) => self.stored(DataType::Int4, shape, symmetric, nibbles),
            (Element::Float32, Weights::Int8 | Weights::Int8PerChannel)
            | (Element::Int8 | Element::Int16, Weights::Plain | Weights::Int8PerChannel) => {
                self.stored(DataType::Int8, shape, symmetric, |count| Element::Int8.encode(steps(count)))
            }
            (Element::Uint8, Weights::Plain) => {
                let data = |count| Element::Uint8.encode(steps(count).map(|step| step + ZERO_POINT));
                self.stored(DataType::Uint8, shape, Some(QuantisationDef::per_tensor(SCALE, ZERO_POINT)), data)
            }
            _ => Err(Misfit::Needs("weights of a type that suits its input")),
        }
    }

    pub(super) fn bias(&mut self, input: Kind, weights: Weights, channels: i32) -> Fit<i32> {
        let Some(of_input) = input.quantisation else {
            return self.stored(DataType::Float32, &[channels], None, float_bytes);
        };
        let element = if input.element == Element::Int16 { Element::Int64 } else { Element::Int32 };
        let channel_axis = weights.is_per_channel().then_some(0);
        let quantisation = QuantisationDef { scale: of_input.scale * SCALE, zero_point: 0, channel_axis };
        self.stored(element.into(), &[channels], Some(quantisation), |count| element.encode(steps(count)))
    }
}
