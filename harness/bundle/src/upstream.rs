//! Where a fault of the runtime is to be reported.

use case::{Blame, Case};
use runner::disclosure::{Disclosure, NewestRelease, disclosure};
use runner::releases::Answer;
use runner::{Run, reach};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Channel {
    Public,
    Private,
}

impl Channel {
    /// There is none unless the fault is the runtime's, or may be. `releases` are those that the case was tried on.
    pub(crate) fn of(case: &Case, run: &Run, releases: Option<&Answer>) -> Option<Channel> {
        let is_refused = releases.is_some_and(|answer| answer.newest_refuses(case, run));
        let newest = if is_refused { NewestRelease::RefusesTheCase } else { NewestRelease::MayHaveIt };
        match disclosure(run.key.as_ref()?, run.blame, reach::of_run(case, run), newest) {
            Disclosure::MayBeVulnerability => Some(Channel::Private),
            Disclosure::Harmless | Disclosure::Fixed | Disclosure::BeyondDeclaredUse => {
                (run.blame == Some(Blame::Runtime)).then_some(Channel::Public)
            }
        }
    }

    /// A paragraph of Markdown.
    pub(crate) fn advice(self) -> &'static str {
        match self {
            Channel::Public => {
                "Report it in [LiteRT's public tracker](https://github.com/google-ai-edge/LiteRT/issues), which takes \
                 TensorFlow Lite's bugs too."
            }
            Channel::Private => {
                "**Do not post this in public. It is a memory fault that a real model may reach at its declared shapes, \
                 which upstream may count as a vulnerability. Use the private channel in \
                 [LiteRT's security policy](https://github.com/google-ai-edge/LiteRT/blob/main/SECURITY.md).**"
            }
        }
    }
}
