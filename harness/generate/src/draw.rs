//! Draws whole cases from a seed, for a binding whose library gives the fuzzer no coverage to follow.

use arbitrary::{Result, Unstructured};
use case::{Backing, Binding, Case, Explore, Handle, Size, Step, Tensor, handles};
use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};

use crate::{Source, mutate};

/// Edits on top of a fresh case. Only edits resize several inputs together.
const MOST_EDITS: u32 = 8;
/// XNNPACK starts as many threads as it is asked for, and millions only exhaust the machine.
const MOST_THREADS: i32 = 4;
/// `XNN_EXTRA_BYTES`. XNNPACK reads so far past a tensor by design, and wrapped memory has to allow for it.
const XNNPACK_EXTRA_BYTES: u32 = 16;

/// A case that explores, and so leaves out misuse. The same seed gives the same case.
pub fn draw(binding: Binding, seed: u64) -> Case {
    let mut rng = SmallRng::seed_from_u64(seed);
    let mut case = mutate(None, rng.next_u32(), Source::Synthesised);
    for _ in 0..rng.next_u32() % MOST_EDITS {
        case = mutate(Some(case), rng.next_u32(), Source::Synthesised);
    }
    case.binding = binding;
    case.explore = Some(Explore::default());
    case.set_xnnpack(!rng.next_u32().is_multiple_of(3));
    for step in &mut case.steps {
        if let Step::CreateInterpreter { threads, .. } = step {
            *threads = MOST_THREADS.min(*threads);
        }
    }
    if binding.abilities().has_tensor_buffers {
        let mut entropy = [0; 256];
        rng.fill_bytes(&mut entropy);
        add_lifetimes(&mut case, &mut Unstructured::new(&entropy)).expect("every choice has something to choose from");
    }
    case
}

/// Follows some allocations with steps on their tensor buffers, and ends some cases by taking everything down.
fn add_lifetimes(case: &mut Case, u: &mut Unstructured) -> Result<()> {
    let inputs = (0..case.ports().len() as u8).map(Tensor::Input);
    let tensors: Vec<Tensor> = inputs.chain((0..case.model.outputs().max(1)).map(Tensor::Output)).collect();
    // The drawn steps number their buffers from 0.
    let mut buffer = Handle::MAX;
    let mut created = Vec::new();
    for step in std::mem::take(&mut case.steps) {
        case.steps.push(step.clone());
        match step {
            Step::CreateInterpreter { interpreter, .. } => created.push(interpreter),
            Step::Allocate { on } if u.ratio(1, 2)? => {
                let tensor = *u.choose(&tensors)?;
                if u.ratio(1, 3)? {
                    case.steps.push(Step::DestroyTensorBuffer { on, tensor });
                }
                case.steps.extend([wrappable(buffer, on, tensor, u)?, Step::WrapBuffer { buffer, on, tensor }]);
                buffer -= 1;
            }
            _ => {}
        }
    }
    if u.ratio(1, 4)? {
        case.steps.extend(created.into_iter().map(|on| Step::Delete { on }));
        case.steps.push(Step::DestroyEnvironment);
    }
    handles::prune(&mut case.steps);
    Ok(())
}

/// Mostly a buffer that LiteRT must take, and now and then one that is short or misaligned.
fn wrappable(buffer: Handle, on: Handle, tensor: Tensor, u: &mut Unstructured) -> Result<Step> {
    let is_short = u.ratio(1, 8)?;
    Ok(Step::MakeBuffer {
        buffer,
        size: if is_short { Size::Minus(on, tensor, 1) } else { Size::Exact(on, tensor) },
        capacity: Some(Size::Plus(on, tensor, XNNPACK_EXTRA_BYTES)),
        position: 0,
        misalign: if u.ratio(1, 8)? { 4 } else { 0 },
        backing: Backing::Mapping,
        contents: Default::default(),
        big_endian: false,
    })
}
