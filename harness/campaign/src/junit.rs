//! Test results as JUnit, for a campaign and for a night.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

/// How one test ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    #[default]
    Passed,
    /// It met a known fault.
    Skipped,
    /// A model that could not be fuzzed, or an input that could not be examined.
    LeftOut,
    /// It met a new fault, or a known one that has changed.
    Failure,
    /// It did not run.
    Error,
}

#[derive(Default)]
pub(crate) struct Test {
    pub(crate) class: String,
    pub(crate) name: String,
    pub(crate) verdict: Verdict,
    /// One line on why it did not pass.
    pub(crate) message: String,
    /// The long form of the message.
    pub(crate) description: Option<String>,
    pub(crate) output: Option<String>,
    pub(crate) time: Option<Duration>,
}

pub(crate) struct Suite {
    pub(crate) name: String,
    pub(crate) tests: Vec<Test>,
}

fn test_case(test: &Test) -> TestCase {
    let mut status = match test.verdict {
        Verdict::Passed => TestCaseStatus::success(),
        Verdict::Skipped | Verdict::LeftOut => TestCaseStatus::skipped(),
        Verdict::Failure => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_message(&test.message);
    if let Some(description) = &test.description {
        status.set_description(description);
    }
    let mut case = TestCase::new(&test.name, status);
    case.set_classname(&test.class);
    case.system_out = test.output.as_ref().map(Into::into);
    case.time = test.time;
    case
}

pub(crate) fn to_xml(suites: &[Suite]) -> anyhow::Result<String> {
    let mut report = Report::unnamed();
    for suite in suites {
        let mut written = TestSuite::new(&suite.name);
        written.time = suite.tests.iter().filter_map(|test| test.time).reduce(|sum, time| sum + time);
        written.add_test_cases(suite.tests.iter().map(test_case));
        report.add_test_suite(written);
    }
    Ok(runner::text::printable(&report.to_string()?))
}
