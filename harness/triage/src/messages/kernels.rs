//! What an operator says when it refuses: the check that failed, and the line that names the node.

use super::Line;
use crate::patterns::{Found, Pattern, signs};
use crate::report::{Detail, clipped};
use crate::{Kind, Phase, Report};

signs! {
    NODE = r"N?ode (?:number )?[0-9]+ (?:\((?<operator>[^)]*)\) )?failed to (?<step>prepare|invoke)";
    CHECK = r"(?:\.(?:cc|h|cpp):[0-9]+ (?<check>.*?)|(?<bare>[a-z_]+ != [a-z_]+)) ?(?:\((?<one>-?[0-9A-Z]+) != (?<other>-?[0-9A-Z]+)\)|was not true)";
    VALUE = r"(?-u:\b)[0-9]+(?:, ?[0-9]+)*(?-u:\b)";
}

pub(super) const PATTERNS: &[Pattern<Line>] = &[
    (
        r"(?:[a-z0-9_/]+\.(?:cc|h):[0-9]+ .*?|[a-z_]+ != [a-z_]+ )(?:\(-?[0-9A-Z]+ != -?[0-9A-Z]+\)|was not true).*",
        |found| refusal(found, found.all(), Detail::Check),
    ),
    // Python puts the kernel's own words and the node on one line.
    (r"N?ode (?:number )?[0-9]+ (?:\([^)]*\) )?failed to (?:prepare|invoke)", |found| {
        refusal(found, super::after_exception(found.line()), Detail::Node)
    }),
];

fn refusal(found: &Found, message: &str, detail: Detail) -> Option<Line> {
    let (message, wording) = (Some(clipped(message)), clipped(found.halves().1));
    Some(Report { kind: Kind::SizeMismatch, message, wording, detail, ..Report::default() }.into())
}

/// Notes the operator and the check that a line names.
pub(super) fn annotate(report: &mut Report, line: &str) {
    let node = line.contains("failed to").then(|| NODE.captures(line)).flatten();
    if let Some(node) = &node {
        report.operator = node.name("operator").map(|name| clipped(name.as_str()));
        report.usual_phase = Some(if &node["step"] == "prepare" { Phase::Allocate } else { Phase::Invoke });
    }
    let check = (line.contains(" != ") || line.contains("was not true")).then(|| CHECK.captures(line)).flatten();
    if let Some(check) = check {
        let number = |name| check.name(name).and_then(|it| it.as_str().parse::<u64>().ok());
        report.counts = number("one").zip(number("other"));
        report.condition = check.name("check").or(check.name("bare")).map(|it| clipped(it.as_str()));
    }
}

/// Takes the words before a node's line for its condition, where the kernel wrote a sentence and quoted no check.
pub(super) fn take_words_for_condition(report: &mut Report) {
    let Some(message) = report.message.as_deref().filter(|_| report.operator.is_some()) else { return };
    let words = NODE.find(message).map_or(message, |node| &message[..node.start()]);
    let words = super::without_wrapper(words).trim_end_matches(['.', ' ']);
    if report.condition.is_none() && !words.is_empty() {
        report.condition = Some(clipped(&VALUE.replace_all(words, "N")));
    }
}
