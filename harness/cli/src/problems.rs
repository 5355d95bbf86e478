//! The table of problems, as text, Markdown and CSV.

use std::fmt::Write;

use common::text::row;
use triage::{Problem, Problems, Share};

/// Kinds of noise, versions and devices that the text names. The tables have them all.
const NAMED: usize = 5;
const COLUMNS: [&str; 7] = ["count", "title", "app_frame", "hypothesis", "versions", "devices", "example"];

fn shares(shares: &[Share], most: usize) -> String {
    let mut named: Vec<String> = shares.iter().take(most).map(|it| format!("{} ({})", it.name, it.count)).collect();
    if shares.len() > most {
        named.push(format!("and {} more", shares.len() - most));
    }
    named.join(", ")
}

/// In the order of `COLUMNS`.
fn cells(problem: &Problem, most: usize) -> [String; 7] {
    [
        problem.count.to_string(),
        problem.title.clone(),
        problem.app_frame.clone().unwrap_or_default(),
        problem.hypothesis.map(|id| id.to_string()).unwrap_or_default(),
        shares(&problem.versions, most),
        shares(&problem.devices, most),
        problem.example.clone(),
    ]
}

pub(crate) fn text(problems: &[Problem]) -> String {
    let reports: u64 = problems.iter().map(|problem| problem.count).sum();
    let mut text = format!("{} problems in {reports} reports, the commonest first:\n", problems.len());
    for problem in problems {
        let [count, title, facts @ ..] = cells(problem, NAMED);
        let _ = writeln!(text, "\n{count} x {title}");
        for (label, fact) in ["app", "best fit", "versions", "devices", "example"].into_iter().zip(facts) {
            if !fact.is_empty() {
                row(&mut text, label, fact);
            }
        }
    }
    text
}

pub(crate) fn noise_as_text(noise: &[Problem], verbose: bool) -> String {
    let mut text = "Noise, which is not TFLite's:\n".to_owned();
    let (named, rest) = noise.split_at(if verbose { noise.len() } else { noise.len().min(NAMED) });
    for Problem { count, title, example, .. } in named {
        let _ = writeln!(text, "  {count} x {title} ({example})");
    }
    if !rest.is_empty() {
        let count: u64 = rest.iter().map(|noise| noise.count).sum();
        let _ = writeln!(text, "  {count} more, which --verbose lists");
    }
    text
}

pub(crate) fn markdown(all: &Problems) -> String {
    let mut text = String::new();
    for (heading, list) in [("Problems", &all.problems), ("Noise", &all.noise)] {
        if list.is_empty() {
            continue;
        }
        let _ =
            writeln!(text, "## {heading}\n\n| Count | Title | App's frame | Best fit | Versions | Devices | Example |");
        let _ = writeln!(text, "|{}", "---|".repeat(COLUMNS.len()));
        for problem in list {
            let _ =
                writeln!(text, "| {} |", cells(problem, usize::MAX).map(|cell| inert_in_markdown(&cell)).join(" | "));
        }
        text.push('\n');
    }
    text
}

/// Text that makes no tag, link, mention, emphasis or new cell.
fn inert_in_markdown(text: &str) -> String {
    let mut inert = String::new();
    for letter in text.chars() {
        match letter {
            '<' => inert.push_str("&lt;"),
            '>' => inert.push_str("&gt;"),
            '&' => inert.push_str("&amp;"),
            '|' => inert.push_str("&#124;"),
            // An issue tracker finds mentions and issue numbers after it has undone escapes.
            '@' | '#' => inert.extend([letter, '\u{2060}']),
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '$' => inert.extend(['\\', letter]),
            _ if letter.is_control() => inert.push(' '),
            _ => inert.push(letter),
        }
    }
    inert.replace("://", "\\://").replace("www.", "www\\.")
}

pub(crate) fn csv(all: &Problems) -> String {
    let mut table = csv::Writer::from_writer(Vec::new());
    let mut add = |first: &str, cells: [String; 7]| {
        let row = [first.to_owned()].into_iter().chain(cells.map(inert_in_spreadsheet));
        table.write_record(row).expect("memory takes every row");
    };
    add("kind", COLUMNS.map(String::from));
    all.problems.iter().for_each(|problem| add("problem", cells(problem, usize::MAX)));
    all.noise.iter().for_each(|noise| add("noise", cells(noise, usize::MAX)));
    String::from_utf8_lossy(&table.into_inner().expect("memory takes every row")).into_owned()
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe stands before it. Some also split cells
/// at semicolons and tabs.
fn inert_in_spreadsheet(text: String) -> String {
    let guarded = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    text.replace(char::is_control, " ").split(';').map(guarded).collect::<Vec<_>>().join(";")
}
