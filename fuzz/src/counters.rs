//! Counts how much of the fuzzer's work is useful, and prints it when the fuzzer stops.

use std::cell::RefCell;
use std::collections::BTreeMap;

use case::protocol::Event;
use case::{Case, Guard, Oracle, Reply, Skip, Step};

#[derive(Default)]
struct Totals {
    inputs: u64,
    invoked: u64,
    steps: u64,
    values: u64,
    misuse: u64,
    other_skips: u64,
    known: BTreeMap<Guard, u64>,
    unsound: u64,
    agreed: BTreeMap<Oracle, u64>,
    not_comparable: u64,
}

thread_local! {
    /// Dropped, and so printed, when libFuzzer calls `exit`.
    static TOTALS: RefCell<Totals> = RefCell::default();
}

impl Drop for Totals {
    fn drop(&mut self) {
        let share = |part: u64, whole: u64| 100.0 * part as f64 / whole.max(1) as f64;
        eprintln!(
            "tflite-repro: {} inputs, {:.1}% with a successful invoke; {} output values checked",
            self.inputs,
            share(self.invoked, self.inputs),
            self.values
        );
        eprintln!(
            "tflite-repro: {} steps, skipped: {:.2}% known faults, {:.2}% misuse, {:.2}% unsound, {:.2}% for other reasons",
            self.steps,
            share(self.known.values().sum(), self.steps),
            share(self.misuse, self.steps),
            share(self.unsound, self.steps),
            share(self.other_skips, self.steps)
        );
        self.known.iter().for_each(|(guard, count)| eprintln!("tflite-repro:   {guard}: {count} steps"));
        let agreed: Vec<String> = self.agreed.iter().map(|(oracle, count)| format!("{oracle} {count}")).collect();
        eprintln!("tflite-repro: comparisons made: {}; not comparable: {}", agreed.join(", "), self.not_comparable);
    }
}

pub(crate) struct Run<'a> {
    case: &'a Case,
    step: Option<&'a Step>,
    invokes: u32,
}

impl<'a> Run<'a> {
    pub(crate) fn new(case: &'a Case) -> Self {
        Run { case, step: None, invokes: 0 }
    }

    pub(crate) fn see(&mut self, event: &Event) {
        match event {
            Event::Next { index } => self.step = self.case.steps.get(*index),
            Event::After(Reply::Done) if matches!(self.step, Some(Step::Invoke { .. })) => self.invokes += 1,
            Event::After(reply) => {
                if let Some(oracle) = self.step.and_then(|step| self.case.oracle_of(step)) {
                    TOTALS.with_borrow_mut(|totals| match reply {
                        Reply::Unsupported(_) => totals.not_comparable += 1,
                        Reply::Done | Reply::Refused => *totals.agreed.entry(oracle).or_default() += 1,
                    });
                }
            }
            Event::OutputsChecked(count) => TOTALS.with_borrow_mut(|totals| totals.values += *count as u64),
            Event::Skipped(skip) => TOTALS.with_borrow_mut(|totals| match skip {
                Skip::KnownFault(guard) => *totals.known.entry(*guard).or_default() += 1,
                Skip::Unsound => totals.unsound += 1,
                Skip::Misuse(_) => totals.misuse += 1,
                _ => totals.other_skips += 1,
            }),
            _ => {}
        }
    }

    /// Adds the run to the totals, and gives its successful invokes.
    pub(crate) fn finish(self) -> u32 {
        TOTALS.with_borrow_mut(|totals| {
            totals.inputs += 1;
            totals.invoked += u64::from(self.invokes > 0);
            totals.steps += self.case.steps.len() as u64;
        });
        self.invokes
    }
}
