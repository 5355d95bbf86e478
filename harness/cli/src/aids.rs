//! The flags of the commands that read reports.

use std::path::PathBuf;

use common::{Classify, Progress, Result};

use crate::output::progress;

#[derive(clap::Args)]
pub(crate) struct Aids {
    /// The app's model, an APK or AAR that holds it, or ARCHIVE!ENTRY
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// A folder of unstripped libraries, which are found by build id
    #[arg(long, value_name = "DIR")]
    symbols: Option<PathBuf>,
    /// The mapping.txt of R8 or ProGuard
    #[arg(long, value_name = "FILE")]
    mapping: Option<PathBuf>,
}

impl Aids {
    #[cfg(target_os = "linux")]
    pub(crate) fn model(&self) -> Option<&std::path::Path> {
        self.model.as_deref()
    }

    pub(crate) fn read(&self, reports: &[PathBuf]) -> Result<intake::Intake> {
        let aids =
            intake::Aids { model: self.model.clone(), symbols: self.symbols.clone(), mapping: self.mapping.clone() };
        intake::Intake::read(reports, &aids, &Progress::new(progress)).or_bad_input()
    }
}
