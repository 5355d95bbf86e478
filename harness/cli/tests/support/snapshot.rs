//! Compares all that a command prints with the files in `tests/snapshots`.
//!
//! After a change that is meant, run the tests with `INSTA_UPDATE=always`, and read the difference in git.

use std::os::unix::process::CommandExt;

use regex::Regex;
use serde_json::Value;

use super::{Scratch, checkout, program, said};

const VARIES: &str = "VARIES";

pub(crate) struct Snapshot<'a> {
    /// Of the files `NAME.snap` and `NAME-json.snap`.
    pub(crate) name: &'a str,
    /// Split at spaces. The command runs in a new folder, which has a link to `corpora`.
    pub(crate) arguments: &'a str,
    pub(crate) status: i32,
    /// Writes any other input into that folder.
    pub(crate) prepare: fn(&Scratch),
    /// JSON fields whose values depend on the run or on the machine. Only the names in them are compared.
    pub(crate) varying_fields: &'a [&'a str],
    /// Patterns for the text that depends on the run or on the machine.
    pub(crate) varying_text: &'a [&'a str],
}

impl Default for Snapshot<'_> {
    fn default() -> Self {
        Snapshot { name: "", arguments: "", status: 0, prepare: |_| (), varying_fields: &[], varying_text: &[] }
    }
}

impl Snapshot<'_> {
    pub(crate) fn check(&self) {
        let mut answer: Value = serde_json::from_str(&self.output(&["--json"])).unwrap();
        self.mask_json(&mut answer);
        let text = format!("$ tflite-repro {}\n{}", self.arguments, self.mask_text(&self.output(&[])));
        insta::with_settings!({ snapshot_path => "../snapshots", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(self.name, text);
            insta::assert_snapshot!(format!("{}-json", self.name), format!("{answer:#}"));
        });
    }

    fn output(&self, more: &[&str]) -> String {
        let scratch = Scratch::new();
        std::os::unix::fs::symlink(checkout("corpora"), scratch.path("corpora")).unwrap();
        (self.prepare)(&scratch);
        let mut command = program();
        command.arg0("tflite-repro").current_dir(scratch.path("")).args(self.arguments.split(' ')).args(more);
        said(self.status, &mut command).0
    }

    fn mask_text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for pattern in self.varying_text {
            text = Regex::new(pattern).unwrap().replace_all(&text, VARIES).into_owned();
        }
        text
    }

    fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    if self.varying_fields.contains(&name.as_str()) {
                        keep_only_names(field);
                    } else {
                        self.mask_json(field);
                    }
                }
            }
            _ => {}
        }
    }
}

/// Masks every value, and cuts every list down to its first item.
fn keep_only_names(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.truncate(1);
            items.iter_mut().for_each(keep_only_names);
        }
        Value::Object(fields) => fields.values_mut().for_each(keep_only_names),
        _ => *value = VARIES.into(),
    }
}
