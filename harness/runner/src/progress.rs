//! How a library tells its caller what it is doing.

use std::rc::Rc;

/// A callback for lines of progress. A line may hold users' text. The default discards them.
#[derive(Clone)]
pub struct Progress(Rc<dyn Fn(&str)>);

impl Progress {
    pub fn new(callback: impl Fn(&str) + 'static) -> Self {
        Progress(Rc::new(callback))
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
