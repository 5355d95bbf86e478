//! The cases that are one field simpler than a given one. Every change goes one way, so shrinking ends.

mod composed;

use std::cmp::Ordering;

use case::handles::{self, Role};
use case::{Backing, Case, Claim, Contents, Handle, Length, Size, Step, StepKind, Tensor, any_of};
use models::{Element, Graph, Model, OperatorModel, Port, Synthetic};

pub(crate) fn candidates(case: &Case, file_ports: &[Port]) -> Vec<Case> {
    let mut found =
        if let Model::Composed(model) = &case.model { composed::candidates(case, model) } else { Vec::new() };
    found.extend(merged_handles(case));
    // A fault of the runtime is best shown in C. The blame keeps a binding's own fault with its binding.
    if let Some(simpler) = case.binding.abilities().simpler {
        let mut case = case.clone();
        case.binding = simpler;
        found.push(case);
    }
    found.extend(models(&case.model).into_iter().map(|model| {
        let mut case = case.clone();
        case.model = model;
        case
    }));
    // Declared dimensions decide what a resize asks of the caller, so they go only when nothing is resized.
    if !case.steps.iter().flat_map(|step| step.raced().chain([step])).any(|step| step.kind() == StepKind::Resize) {
        let mut case = case.clone();
        match &mut case.model {
            Model::Synthetic(Synthetic { dynamic, .. }) | Model::Operator(OperatorModel { dynamic, .. }) => {
                *dynamic = false
            }
            Model::Composed(model) => *model = model.fixed(),
            Model::File(_) => {}
        }
        found.push(case);
    }
    // A graph with known arithmetic shrinks together with its inputs. A form's own shapes are the simplest that it has.
    let ports = if matches!(case.model, Model::Synthetic(_)) { Vec::new() } else { case.ports_or(file_ports) };
    for (index, step) in case.steps.iter().enumerate() {
        for simpler in steps(step, &ports) {
            found.extend(crate::comparison::replacing_in_each_session(case, step, &simpler));
            let mut case = case.clone();
            case.steps[index] = simpler;
            found.push(case);
        }
    }
    found
}

/// Lets the first handle of a kind stand in for a later one, which is then not made.
fn merged_handles(case: &Case) -> Vec<Case> {
    let merge = |index: usize| {
        let (kind, later) = handles::made_by(&mut case.steps[index].clone()).filter(|&(_, handle)| handle > 0)?;
        let mut case = case.clone();
        case.steps.remove(index);
        for step in &mut case.steps {
            handles::visit(step, &mut |other, role, handle: &mut Handle| {
                if (other, *handle) == (kind, later) && role != Role::Makes {
                    *handle = 0;
                }
            });
        }
        Some(case)
    };
    (0..case.steps.len()).filter_map(merge).collect()
}

fn models(model: &Model) -> Vec<Model> {
    match model {
        Model::Synthetic(model) => graphs(model).into_iter().map(Model::Synthetic).collect(),
        Model::Operator(model) => {
            let plainer = model.form().elements.iter().take_while(|&&element| element != model.element);
            let plainer = plainer.map(|&element| OperatorModel { element, ..model.clone() });
            let plainer = plainer.chain([OperatorModel { constant: false, ..model.clone() }]);
            model.less_varied().into_iter().chain(plainer).map(Model::Operator).collect()
        }
        // The steps have to follow a composed model, and a user's model is never changed.
        Model::Composed(_) | Model::File(_) => Vec::new(),
    }
}

fn graphs(model: &Synthetic) -> Vec<Synthetic> {
    let mut found = vec![Synthetic { graph: Graph::Increment, ..model.clone() }];
    found.extend(shapes(&model.shape).into_iter().map(|shape| Synthetic { shape, ..model.clone() }));
    found.push(Synthetic { element: Element::Float32, ..model.clone() });
    found
}

/// Numbers between `least` and `value`, the boldest first.
fn smaller(value: u64, least: u64) -> impl Iterator<Item = u64> {
    let near = (value <= 16).then(|| value.saturating_sub(1));
    [least, value / 16, value / 2].into_iter().chain(near).filter(move |&n| least <= n && n < value)
}

fn shapes(shape: &[i32]) -> Vec<Vec<i32>> {
    let mut found = Vec::new();
    if shape.len() > 1 {
        found.push(vec![1]);
        found.push(shape.iter().map(|&size| size.min(1)).collect());
        found.extend((0..shape.len()).map(|axis| [&shape[..axis], &shape[axis + 1..]].concat()));
    }
    for (axis, &size) in shape.iter().enumerate() {
        let sizes = smaller(size.max(0) as u64, 1).map(|size| size as i32).chain((size < 1).then_some(1));
        found.extend(sizes.map(|size| [&shape[..axis], &[size], &shape[axis + 1..]].concat()));
    }
    found
}

/// Shapes that are nearer to the declared one: first in rank, then in the axes that differ, and then smaller in those.
fn shapes_towards(shape: &[i32], declared: &[i32]) -> Vec<Vec<i32>> {
    let spliced = |from: usize, to: usize, size: Option<i32>| [&shape[..from], size.as_slice(), &shape[to..]].concat();
    let mut found: Vec<Vec<i32>> = match shape.len().cmp(&declared.len()) {
        Ordering::Greater => (0..shape.len()).map(|axis| spliced(axis, axis + 1, None)).collect(),
        Ordering::Less => (0..=shape.len()).map(|axis| spliced(axis, axis, Some(declared[axis]))).collect(),
        Ordering::Equal => (0..shape.len()).map(|axis| spliced(axis, axis + 1, Some(declared[axis]))).collect(),
    };
    for (axis, &size) in shape.iter().enumerate() {
        let own = declared.get(axis).filter(|_| shape.len() == declared.len());
        let sizes = smaller(size.max(0) as u64, 1).map(|size| size as i32).chain((size < 1).then_some(1));
        found.extend(sizes.filter(|_| own != Some(&size)).map(|size| spliced(axis, axis + 1, Some(size))));
    }
    found
}

/// Lists with a whole input or one value made usual again, or with an unusual value nearer to 0.
fn values(lists: &[Vec<i64>], ports: &[Port]) -> Vec<Vec<Vec<i64>>> {
    let mut found = vec![Vec::new()];
    for (input, list) in lists.iter().enumerate() {
        let with = |list: Vec<i64>| {
            let mut lists = [&lists[..input], &[list], &lists[input + 1..]].concat();
            while lists.pop_if(|last| last.is_empty()).is_some() {}
            lists
        };
        found.push(with(Vec::new()));
        for (place, &value) in list.iter().enumerate() {
            let usual = ports.get(input).map(|port| port.usual[place % port.usual.len()]);
            let nearer = smaller(value.unsigned_abs(), 1).map(|size| size as i64 * value.signum());
            let others = usual.into_iter().chain(nearer).filter(|_| usual != Some(value));
            found.extend(others.map(|other| with([&list[..place], &[other], &list[place + 1..]].concat())));
        }
    }
    found
}

fn sizes(size: Size) -> Vec<Size> {
    match size {
        Size::Exact(..) => vec![],
        Size::Plus(on, tensor, n) => {
            [Size::Exact(on, tensor)].into_iter().chain((n > 1).then_some(Size::Plus(on, tensor, 1))).collect()
        }
        Size::Minus(on, tensor, n) => {
            [Size::Exact(on, tensor)].into_iter().chain((n > 1).then_some(Size::Minus(on, tensor, 1))).collect()
        }
        Size::Bytes(n) => {
            let relative = [Tensor::Input(0), Tensor::Output(0)].map(|tensor| Size::Exact(0, tensor));
            relative.into_iter().chain(smaller(n, 1).map(Size::Bytes)).collect()
        }
    }
}

fn steps(step: &Step, ports: &[Port]) -> Vec<Step> {
    let mut found = Vec::new();
    /// One candidate for each of the values, with the field set to it.
    macro_rules! vary {
        ($variant:ident . $field:ident, $values:expr) => {
            for value in $values {
                let mut step = step.clone();
                if let Step::$variant { $field: field, .. } = &mut step {
                    *field = value;
                }
                found.push(step);
            }
        };
    }
    match step {
        Step::MapModel { offset, .. } => {
            vary!(MapModel.offset, [0, offset % 16]);
            vary!(MapModel.length, [Length::Whole]);
        }
        Step::TruncateModel { .. } => vary!(TruncateModel.keep, [0]),
        Step::CreateInterpreter { threads, .. } => {
            vary!(
                CreateInterpreter.threads,
                [1].into_iter().chain(smaller((*threads).max(0) as u64, 2).map(|n| n as i32))
            );
            vary!(CreateInterpreter.xnnpack, [None]);
            vary!(CreateInterpreter.cancellable, [false]);
        }
        Step::OpenRunner { .. } => vary!(OpenRunner.signature, [0]),
        Step::Resize { shape, input, .. } => match ports.get(usize::from(*input)) {
            Some(port) => vary!(Resize.shape, shapes_towards(shape, &port.shape)),
            None => {
                vary!(Resize.input, [0]);
                vary!(Resize.shape, shapes(shape));
            }
        },
        Step::Invoke { with: Some(lists), .. } => vary!(Invoke.with, values(lists, ports).into_iter().map(Some)),
        Step::MakeBuffer { size, .. } => {
            vary!(MakeBuffer.capacity, [None]);
            vary!(MakeBuffer.position, [0]);
            vary!(MakeBuffer.misalign, [0]);
            vary!(MakeBuffer.backing, [Backing::Heap]);
            vary!(MakeBuffer.contents, [Contents::default()]);
            vary!(MakeBuffer.big_endian, [false]);
            vary!(MakeBuffer.size, sizes(*size));
        }
        Step::MakeArray { shape, .. } => vary!(MakeArray.shape, shapes(shape)),
        Step::CopyIn { .. } => {
            vary!(CopyIn.input, [0]);
            vary!(CopyIn.claim, [Claim::Size]);
        }
        Step::CopyOut { .. } => {
            vary!(CopyOut.output, [0]);
            vary!(CopyOut.claim, [Claim::Size]);
        }
        // Fewer rounds would only make a race rarer.
        Step::Race { left, right, .. } => {
            vary!(Race.left, sides(left, ports));
            vary!(Race.right, sides(right, ports));
        }
        any_of! {
            UnmapModel | Allocate | Invoke | Compare | Cancel | Delete | ReleaseBuffer | TakeView | ReadView
            | WriteView | WrapBuffer | DestroyTensorBuffer | DestroyEnvironment
        } => {}
    }
    found.retain(|simpler| simpler != step);
    found
}

fn sides(calls: &[Step], ports: &[Port]) -> Vec<Vec<Step>> {
    let replaced = |index: usize, with: &[Step]| [&calls[..index], with, &calls[index + 1..]].concat();
    let shorter = (0..calls.len()).filter(|_| calls.len() > 1).map(|index| replaced(index, &[]));
    let simpler =
        (0..calls.len()).flat_map(|index| steps(&calls[index], ports).into_iter().map(move |call| (index, call)));
    shorter.chain(simpler.map(|(index, call)| replaced(index, &[call]))).collect()
}
