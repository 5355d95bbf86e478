//! How a library tells its caller what it is doing.

use std::sync::Arc;

/// A callback for lines of progress. A line may hold users' text. The default discards them.
#[derive(Clone)]
pub struct Progress(Arc<dyn Fn(&str) + Send + Sync>);

impl Progress {
    pub fn new(callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Progress(Arc::new(callback))
    }

    pub fn say(&self, line: impl AsRef<str>) {
        (self.0)(line.as_ref());
    }
}

impl Default for Progress {
    fn default() -> Self {
        Progress::new(|_| ())
    }
}
