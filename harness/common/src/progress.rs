//! How a library tells its caller what it is doing.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// Long work that gives no sign of how far it is, as it stands at one of its whole seconds.
pub struct Waiting<'a> {
    pub label: &'a str,
    pub seconds: u64,
    /// How long such work usually takes.
    pub usual_seconds: u64,
}

/// Callbacks for progress. A line may hold users' text. The default discards everything.
#[derive(Clone)]
pub struct Progress {
    line: Arc<dyn Fn(&str) + Send + Sync>,
    meter: fn(Option<&Waiting>),
}

impl Progress {
    pub fn new(callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Progress { line: Arc::new(callback), meter: |_| () }
    }

    /// `meter` is called once a second during long work, and with `None` at its end.
    pub fn with_meter(self, meter: fn(Option<&Waiting>)) -> Self {
        Progress { meter, ..self }
    }

    pub fn say(&self, line: impl AsRef<str>) {
        (self.line)(line.as_ref());
    }

    /// Does `work`, and keeps the meter going meanwhile.
    pub fn during<T>(&self, label: &str, usual: Duration, work: impl FnOnce() -> T) -> T {
        let (meter, usual_seconds) = (self.meter, usual.as_secs());
        std::thread::scope(|scope| {
            let (_working, ended) = channel::<()>();
            scope.spawn(move || {
                let mut seconds = 0;
                while ended.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                    seconds += 1;
                    meter(Some(&Waiting { label, seconds, usual_seconds }));
                }
                meter(None);
            });
            work()
        })
    }
}

impl Default for Progress {
    fn default() -> Self {
        Progress::new(|_| ())
    }
}
