//! Undoes R8's and ProGuard's obfuscation, from a `mapping.txt`.

use std::collections::HashMap;
use std::io::Read;

use proguard::{ProguardMapping, ProguardRecord};

use crate::{Error, Frame, limits};

struct Method {
    obfuscated: String,
    /// With its class, when it was moved in from another.
    original: String,
    lines: Option<std::ops::RangeInclusive<usize>>,
}

#[derive(Default)]
pub struct Mapping {
    /// By obfuscated name: the class's own name, and its methods.
    classes: HashMap<String, (String, Vec<Method>)>,
}

impl Mapping {
    pub fn read(input: impl Read) -> Result<Mapping, Error> {
        let mut text = Vec::new();
        let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(input);
        if decoded.take(limits::MAPPING_BYTES + 1).read_to_end(&mut text)? as u64 > limits::MAPPING_BYTES {
            return Err(Error::TooLarge(limits::MAPPING_BYTES));
        }
        let mut classes: Vec<(String, (String, Vec<Method>))> = Vec::new();
        for record in ProguardMapping::new(&text).iter().flatten() {
            match (record, classes.last_mut()) {
                (ProguardRecord::Class { original, obfuscated }, _) => {
                    classes.push((obfuscated.trim().into(), (original.trim().into(), Vec::new())));
                }
                (
                    ProguardRecord::Method { original, obfuscated, original_class, line_mapping, .. },
                    Some((_, class)),
                ) => {
                    let method = Method {
                        obfuscated: obfuscated.trim().into(),
                        original: format!("{}.{original}", original_class.unwrap_or(&class.0)),
                        lines: line_mapping.and_then(|it| Some(it.startline?..=it.endline?)),
                    };
                    // Records with the same lines are one place, and the earlier ones were inlined into the last.
                    class.1.pop_if(|last| {
                        last.lines.is_some() && (&last.lines, &last.obfuscated) == (&method.lines, &method.obfuscated)
                    });
                    class.1.push(method);
                }
                _ => {}
            }
        }
        if classes.is_empty() {
            return Err(Error::NotMapping);
        }
        Ok(Mapping { classes: classes.into_iter().collect() })
    }

    /// Gives a Java frame its own name. Where several methods share the obfuscated one, it gets them all.
    pub fn restore(&self, frame: &mut Frame) {
        let Some(function) = &frame.function else { return };
        let Some((obfuscated, method)) = function.rsplit_once('.') else { return };
        let Some((class, methods)) = self.classes.get(obfuscated) else { return };
        let holds_line = |it: &Method| {
            it.lines.as_ref().zip(frame.line).is_none_or(|(lines, line)| lines.contains(&(line as usize)))
        };
        let fitting = methods.iter().filter(|it| it.obfuscated == method && holds_line(it));
        let mut names: Vec<&str> = fitting.map(|it| it.original.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        let restored = if names.is_empty() { format!("{class}.{method}") } else { names.join(" or ") };
        frame.function = Some(crate::report::clipped(&restored));
    }
}
