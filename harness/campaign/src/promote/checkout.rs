//! The project's list of known faults and its regression cases, in a checkout.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use runner::files::{self, Destination, Reader};
use runner::{Classify, Result};
use scenario::{Case, KnownFault, KnownFaults};

const LIST: &str = "fuzz/known-faults.ron";
const REGRESSIONS: &str = "corpora/regressions";

pub struct Checkout {
    root: PathBuf,
    pub list: KnownFaults,
}

impl Checkout {
    pub fn open(root: &Path) -> Result<Self> {
        let list = files::read_faults(&root.join(LIST)).context("run this in the checkout, or name it with --into");
        Ok(Checkout { root: root.into(), list: list.or_bad_input()? })
    }

    pub fn save(&self) -> Result<()> {
        files::replace(&self.root.join(LIST), &self.list.to_text().or_environment()?).or_environment()
    }

    fn path_of(&self, name: &str) -> PathBuf {
        self.root.join(REGRESSIONS).join(format!("{name}.ron"))
    }

    pub fn cases_of(&self, fault: &KnownFault) -> Result<Vec<Case>> {
        fault.cases.iter().map(|name| Reader::default().read(&self.path_of(name)).or_bad_input()).collect()
    }

    /// This name, or the next like it that no entry and no case has.
    pub(super) fn free_name(&self, wanted: &str) -> String {
        let is_taken = |name: &str| self.list.faults.iter().any(|it| it.id == name) || self.path_of(name).exists();
        crate::names::free_id(wanted, is_taken)
    }

    pub(super) fn write_cases(&self, name: &str, case: Case, twin: Case) -> Result<()> {
        let paths = [self.path_of(name), self.path_of(&format!("{name}.fixed"))];
        let open = |path| {
            Destination::open(path, false)
                .map_err(|_| anyhow!("{} exists, or cannot be written", path.display()))
                .or_bad_input()
        };
        let (for_case, for_twin) = (open(&paths[0])?, open(&paths[1])?);
        for_case.write(case).and_then(|_| for_twin.write(twin)).map(drop).or_environment()
    }
}
