//! A crash location: where in the library's source a fault lies.

/// It prints as `tensorflow/lite/kernels/gather.cc:Gather`, which holds across versions and build folders.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// From the root of TensorFlow's or XNNPACK's tree.
    pub file: String,
    /// Without its namespace, since an inlined frame has none.
    pub function: String,
    pub line: Option<u32>,
}

impl Location {
    /// Whether `FILE:FUNCTION` or `FILE:LINE` names it.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        let within_file = name.strip_prefix(&self.file).and_then(|rest| rest.strip_prefix(':'));
        within_file.is_some_and(|rest| match rest.parse() {
            Ok(line) => self.line == Some(line),
            Err(_) => rest.rsplit("::").next() == Some(&self.function),
        })
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.function)
    }
}
