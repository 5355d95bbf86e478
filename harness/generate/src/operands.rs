//! Draws shapes and values for a model's inputs. Each stays close to the model's own, which operators then accept.

use std::collections::BTreeMap;

use arbitrary::{Result, Unstructured};
use case::{Handle, Step};
use models::Port;
use models::shapes::shape;
use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};

/// A size for a dynamic dimension. The larger ones lie around the widths of vector instructions.
fn dynamic_size(u: &mut Unstructured) -> Result<i32> {
    if u.ratio(1, 6)? { u.choose(&[15, 16, 17, 31, 32, 33, 63, 65]).copied() } else { u.int_in_range(1..=9) }
}

/// The size of each dynamic dimension.
pub(crate) fn dynamic_sizes(ports: &[Port]) -> Vec<i32> {
    ports.iter().flat_map(|port| port.dynamic_axes.iter().map(|&axis| port.shape[axis])).collect()
}

/// Dynamic dimensions of one size change in step, as those of a batch must. `changes` has the new size for the model's own.
pub(crate) fn resizes_in_step(on: Handle, ports: &[Port], changes: &BTreeMap<i32, i32>) -> Vec<Step> {
    let resize = |(input, port): (usize, &Port)| {
        let mut shape = port.shape.clone();
        for &axis in &port.dynamic_axes {
            shape[axis] = changes.get(&shape[axis]).copied().unwrap_or(shape[axis]);
        }
        (shape != port.shape).then_some(Step::Resize { on, input: input as u8, shape })
    };
    ports.iter().enumerate().take(8).filter_map(resize).collect()
}

/// Resizes that the model declares.
pub(crate) fn declared_resizes(on: Handle, ports: &[Port], u: &mut Unstructured) -> Result<Vec<Step>> {
    let (sizes, mut changes) = (dynamic_sizes(ports), BTreeMap::new());
    for _ in 0..u.int_in_range(1..=2)? {
        changes.insert(*u.choose(&sizes)?, dynamic_size(u)?);
    }
    Ok(resizes_in_step(on, ports, &changes))
}

/// Resizes one input, or several in step with each other: those of one shape, or every dimension of one size.
pub(crate) fn resizes(on: Handle, ports: &[Port], u: &mut Unstructured) -> Result<Vec<Step>> {
    let chosen = u.choose(ports)?;
    let (new, way) = (shape(&chosen.shape, u)?, u.int_in_range(0..=2)?);
    let (from, to) = (u.choose(&chosen.shape).map_or(1, |size| *size), *u.choose(&[0, 1, 2, 3, 5, 8, 16, 17, 32])?);
    let resize = |(input, port): (usize, &Port)| {
        let shape = match way {
            0 => std::ptr::eq(port, chosen).then(|| new.clone())?,
            1 => (port.shape == chosen.shape).then(|| new.clone())?,
            _ => port.shape.iter().map(|&size| if size == from { to } else { size }).collect(),
        };
        (shape != port.shape).then_some(Step::Resize { on, input: input as u8, shape })
    };
    Ok(ports.iter().enumerate().take(8).filter_map(resize).collect())
}

fn value(port: &Port, u: &mut Unstructured) -> Result<i64> {
    let edges = [i32::MIN, i32::MIN + 1, -129, 127, 128, 255, 65_536, i32::MAX].map(i64::from);
    match u.int_in_range(0..=7)? {
        0 if !port.is_size => u.choose(&[&edges[..], &[i64::MIN, 1 << 32, i64::MAX]].concat()).copied(),
        0..=1 => u.int_in_range(-6..=18),
        _ => u.int_in_range(-1..=4),
    }
}

/// The values of an invoke: the usual ones, with a few changed. Indices and sizes change most.
pub(crate) fn values(ports: &[Port], u: &mut Unstructured) -> Result<Vec<Vec<i64>>> {
    let mut lists: Vec<Vec<i64>> = Vec::new();
    let likely =
        ports.iter().enumerate().take(16).flat_map(|it| std::iter::repeat_n(it, if it.1.is_parameter { 4 } else { 1 }));
    let likely: Vec<(usize, &Port)> = likely.collect();
    for _ in 0..if ports.is_empty() { 0 } else { *u.choose(&[0, 1, 1, 1, 2, 3])? } {
        let &(index, port) = u.choose(&likely)?;
        lists.resize(lists.len().max(index + 1), Vec::new());
        if u.ratio(1, 6)? {
            lists[index] = vec![value(port, u)?];
            continue;
        }
        if lists[index].is_empty() {
            let count = port.shape.iter().fold(1, |count: i32, &size| count.saturating_mul(size)).clamp(1, 12);
            lists[index] = port.usual.iter().copied().cycle().take(count as usize).collect();
        }
        let place = u.choose_index(lists[index].len())?;
        lists[index][place] = value(port, u)?;
    }
    Ok(lists)
}

/// Other shapes and values for a model's inputs, as the fuzzer would draw them.
pub struct DrawnInputs {
    /// Of the interpreter with the handle 0.
    pub resizes: Vec<Step>,
    pub values: Vec<Vec<i64>>,
}

/// The same seed gives the same result.
pub fn draw_inputs(ports: &[Port], seed: u64) -> DrawnInputs {
    let mut entropy = [0; 256];
    SmallRng::seed_from_u64(seed).fill_bytes(&mut entropy);
    let u = &mut Unstructured::new(&entropy);
    // Both fail only for a model with no inputs.
    let resizes = if seed.is_multiple_of(3) { Vec::new() } else { resizes(0, ports, u).unwrap_or_default() };
    DrawnInputs { resizes, values: values(ports, u).unwrap_or_default() }
}
