//! The texts of a trace that have fields: stacks, and the names of models.

use std::fmt;

/// One line of a stack. Native code knows the module and the offset, and other languages the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub function: String,
    pub file: String,
    pub line: Option<u32>,
    pub module: String,
    /// Of the call instruction, from the address at which the module is loaded.
    pub offset: u64,
}

impl Frame {
    /// The text of a stack, from its innermost frame outwards.
    pub fn write_stack(frames: impl IntoIterator<Item = Frame>) -> String {
        let field = |text: &str| text.replace(['\t', '\n'], " ");
        let line = |frame: Frame| {
            let line = frame.line.map(|line| line.to_string()).unwrap_or_default();
            let (function, file, module) = (field(&frame.function), field(&frame.file), field(&frame.module));
            format!("{function}\t{file}\t{line}\t{module}\t{:x}\n", frame.offset)
        };
        frames.into_iter().map(line).collect()
    }

    pub fn read_stack(text: &str) -> Vec<Frame> {
        let frame = |line: &str| {
            let mut fields = line.split('\t');
            let mut next = || fields.next().unwrap_or_default();
            Frame {
                function: next().into(),
                file: next().into(),
                line: next().parse().ok().filter(|&line| line > 0),
                module: next().into(),
                offset: u64::from_str_radix(next(), 16).unwrap_or(0),
            }
        };
        text.lines().map(frame).collect()
    }
}

/// Which model was loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelName {
    /// In hexadecimal.
    pub sha256: String,
    /// A file that held it, on the machine where the program ran. Empty if there was none.
    pub path: String,
}

impl ModelName {
    pub fn read(text: &str) -> Option<ModelName> {
        let (sha256, path) = text.split_once('\t').unwrap_or((text, ""));
        let is_hash = sha256.len() == 64 && sha256.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_hash.then(|| ModelName { sha256: sha256.to_ascii_lowercase(), path: path.into() })
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "{}\t{}", self.sha256, self.path)
    }
}
