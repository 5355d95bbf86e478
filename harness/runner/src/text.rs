//! Putting users' text safely into terminals, pages and shell commands.

use std::fmt::{Display, Write};

/// Text from files and logs must not drive the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && !matches!(letter, '\n' | '\t'), "\u{fffd}")
}

/// A name or a path as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).expect("a name holds no NUL").into_owned()
}

/// Adds one labelled entry to a list for people. Its later lines are indented under the first.
pub fn row(text: &mut String, label: &str, value: impl Display) {
    let _ = writeln!(text, "  {label:<10} {}", value.to_string().replace('\n', &format!("\n{:13}", "")));
}
