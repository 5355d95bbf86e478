//! What a caller chooses about a campaign.

use std::path::PathBuf;
use std::time::Duration;

use scenario::Reach;

pub struct Settings {
    /// A new or empty folder, or that of a campaign to resume.
    pub out: PathBuf,
    pub time: Duration,
    /// Workers. By default, one for each core of the machine that they run on.
    pub jobs: Option<usize>,
    /// The first worker's seed.
    pub seed: Option<u32>,
    /// The ids of known faults to run into, or `all`.
    pub allow_known: Vec<String>,
    /// The user's models, or folders or archives of them. Without any, models are synthesised.
    pub models: Vec<PathBuf>,
    pub operators: OperatorModels,
    /// The most that the fuzzer may do as a caller.
    pub reach: Reach,
    /// Cases of an app's own calls to start from, or folders of them. Their models join `models`.
    pub like: Vec<PathBuf>,
    /// Inputs to start from, or folders of them.
    pub corpus: Vec<PathBuf>,
    pub stop_at_first: bool,
}

/// How far the synthesised models go into the table of operators.
#[derive(Clone, Copy, PartialEq)]
pub enum OperatorModels {
    LeftOut,
    AsListed,
    /// With their options, types and operands varied.
    Varied,
}

impl OperatorModels {
    /// As a worker takes it in `TFLITE_REPRO_OPERATORS`.
    pub(crate) fn as_variable(self) -> &'static str {
        match self {
            OperatorModels::LeftOut => "0",
            OperatorModels::AsListed => "1",
            OperatorModels::Varied => "variants",
        }
    }
}
