//! Which operators a report points to, by its message or by the names in its stack.

use std::collections::BTreeSet;

use models::{Form, forms};
use triage::{Frame, Report};

/// The lower-case words of a name in any style: `DEPTHWISE_CONV_2D`, `depthwise_conv` or `EvalDepthwiseConv`.
/// Words that only number a name, such as `2d` and `v2`, are left out, since kernels' own names mostly lack them.
fn words(name: &str) -> BTreeSet<String> {
    let mut spaced = String::new();
    let mut follows_small_letter = false;
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && follows_small_letter {
            spaced.push(' ');
        }
        follows_small_letter = letter.is_ascii_lowercase();
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split(' ').filter(|word| word.len() > 1).map(String::from).collect()
}

/// The kernel's own namespace, such as `div` in `tflite::ops::builtin::div::Eval`.
pub(crate) fn kernel_namespace(function: &str) -> Option<&str> {
    Some(function.split_once("ops::builtin::")?.1.split_once("::")?.0)
}

fn table_of_operators() -> impl Iterator<Item = &'static str> {
    forms().iter().flat_map(|form| form.operators.iter().copied())
}

/// The builtin operator that the message names, or whose name is exactly that of a kernel on the stack.
pub(crate) fn named_for_certain(report: &Report) -> Option<&'static str> {
    let mut functions = report.frames.iter().filter_map(Frame::bare_function);
    let of_stack = functions.find_map(|function| Some(kernel_namespace(&function)?.to_uppercase()));
    // Where two operators share a kernel, as PAD and PADV2 do, its name is not certain to be the model's operator.
    let is_alone = |name: &String| !table_of_operators().any(|other| other != name && other.starts_with(name.as_str()));
    let name = report.operator.clone().or(of_stack.filter(is_alone))?;
    table_of_operators().find(|operator| *operator == name)
}

/// The forms of the operator table that the report may come from, the likeliest first.
pub(crate) fn fitting_forms(report: &Report) -> Vec<&'static Form> {
    let mut names: Vec<String> = report.operator.iter().cloned().collect();
    let file_stem = |path: &str| Some(path.split_once("kernels/")?.1.split('.').next()?.to_owned());
    for frame in &report.frames {
        let function = frame.bare_function().filter(|name| !name.starts_with("ruy::"));
        let is_of_kernel = frame.file.as_deref().and_then(file_stem).is_some()
            || function.as_ref().is_some_and(|name| name.contains("ops::"));
        if is_of_kernel {
            names.extend(function);
            names.extend(frame.file.as_deref().and_then(file_stem));
        }
    }
    names.extend(report.message.as_deref().and_then(file_stem));
    let names: Vec<BTreeSet<String>> = names.iter().map(|name| words(name)).collect();

    // A longer name that fits is the more telling, and a form of that operator alone the more direct.
    let score = |form: &Form| {
        let fitting = form.operators.iter().filter_map(|&operator| {
            let wanted = words(operator);
            let is_stated = report.operator.as_deref() == Some(operator);
            names.iter().any(|name| wanted.is_subset(name)).then_some((is_stated, wanted.len()))
        });
        fitting.max().map(|score| (score, form.operators.len() == 1))
    };
    let mut fitting: Vec<_> = forms().iter().filter_map(|form| Some((score(form)?, form))).collect();
    fitting.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    fitting.into_iter().map(|(_, form)| form).collect()
}
