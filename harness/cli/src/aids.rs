//! The flags of the commands that read reports.

use std::path::PathBuf;

use common::{Classify, Progress, Result};

use crate::output::progress;

#[derive(clap::Args)]
pub(crate) struct Aids {
    /// The app's APK, AAB or AAR, for its models and its TFLite library; one of those alone; or ARCHIVE!ENTRY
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
    /// `libraries` may be the reports' own, beside those of `--model`.
    pub(crate) fn read(&self, reports: &[PathBuf], libraries: Vec<intake::AppLibrary>) -> Result<intake::Intake> {
        let (model, symbols, mapping) = (self.model.clone(), self.symbols.clone(), self.mapping.clone());
        let aids = intake::Aids { model, libraries, symbols, mapping };
        intake::Intake::read(reports, &aids, &Progress::new(progress)).or_bad_input()
    }
}
