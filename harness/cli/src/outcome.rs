//! What one run of a case came to: its outcome, step, rule, blame and signature.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use scenario::protocol::Event;
use scenario::{Binding, Blame, Case, Expect, Facts, Reply, Rule, Skip, Step, StepKind, Verdict};
use serde::Serialize;

use crate::agent::Transcript;
use crate::crash::Crash;
use crate::device::Hardware;
use crate::sanitizer;
use crate::symbols::Symbols;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Outcome {
    Clean,
    Refused,
    Unsupported,
    /// A rule was broken, and this profile saw no fault.
    Survived,
    Crash,
    Violation,
    Timeout,
    OutOfMemory,
}

impl Outcome {
    pub(crate) fn is_fault(self) -> bool {
        matches!(self, Outcome::Crash | Outcome::Violation | Outcome::Timeout | Outcome::OutOfMemory)
    }
}

/// The library that the agent really loaded.
#[derive(Clone, Serialize)]
pub(crate) struct Runtime {
    pub(crate) library: PathBuf,
    pub(crate) version: String,
    pub(crate) has_xnnpack: bool,
}

/// What is known of one step. The clean-up after the last step has a record too.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Record {
    pub(crate) skipped: Option<Skip>,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) reply: Option<Reply>,
    #[serde(skip)]
    pub(crate) facts: Facts,
}

impl Record {
    /// The rule that the step broke, unless the binding or the library stopped it.
    fn broke(&self) -> Option<Rule> {
        match (self.verdict, &self.reply) {
            (Some(Verdict::Misuse(rule)), None | Some(Reply::Done)) => Some(rule),
            _ => None,
        }
    }
}

#[derive(Clone, Serialize)]
pub(crate) struct Run {
    pub(crate) outcome: Outcome,
    pub(crate) signature: Option<String>,
    pub(crate) blame: Option<Blame>,
    pub(crate) rule: Option<Rule>,
    /// The step that decided the outcome, from 1. Absent for a clean run, and for a fault in the clean-up.
    pub(crate) step: Option<usize>,
    pub(crate) step_kind: Option<StepKind>,
    pub(crate) tensor_bytes: Option<u64>,
    pub(crate) buffer_bytes: Option<u64>,
    /// The first line of what Java threw, for a refusal.
    pub(crate) exception: Option<String>,
    #[serde(flatten)]
    pub(crate) crash: Option<Crash>,
    pub(crate) runtime: Runtime,
    pub(crate) device: Option<Hardware>,
    /// `on`, `off`, or `unavailable` when the case asked for it in vain.
    pub(crate) xnnpack: &'static str,
    pub(crate) threads_seen: usize,
    pub(crate) values_checked: usize,
    pub(crate) steps: Vec<Record>,
    pub(crate) log: String,
}

impl Run {
    /// Fails when it was the harness that went wrong.
    pub(crate) fn new(case: &Case, runtime: Runtime, transcript: Transcript, symbols: &mut Symbols) -> Result<Run> {
        let mut run = Run {
            outcome: Outcome::Clean,
            signature: None,
            blame: None,
            rule: None,
            step: None,
            step_kind: None,
            tensor_bytes: None,
            buffer_bytes: None,
            exception: None,
            crash: None,
            xnnpack: xnnpack(case, &runtime, &transcript.log),
            runtime,
            device: None,
            threads_seen: 0,
            values_checked: 0,
            steps: Vec::new(),
            log: String::new(),
        };
        for event in &transcript.events {
            run.take(event)?;
        }
        if run.outcome == Outcome::Clean && !transcript.events.contains(&Event::Finished) {
            run.crash = Crash::read(&transcript, symbols);
            run.outcome = match (&run.crash, transcript.status) {
                _ if sanitizer::ran_out_of_memory(&transcript.log) => Outcome::OutOfMemory,
                (Some(_), _) => Outcome::Crash,
                (None, None) => Outcome::Timeout,
                (None, Some(status)) => {
                    bail!("the agent ended without a result ({status})\n{}", transcript.log.trim_end())
                }
            };
        }
        run.log = transcript.log;
        run.settle(case)?;
        Ok(run)
    }

    fn take(&mut self, event: &Event) -> Result<()> {
        match (event, self.steps.last_mut()) {
            (Event::Error(message), _) => bail!("{message}"),
            (Event::Next { .. }, _) => self.steps.push(Record::default()),
            (Event::Skipped(skip), Some(record)) => record.skipped = Some(skip.clone()),
            (Event::Before { verdict, facts }, Some(record)) => {
                record.verdict = Some(*verdict);
                record.facts = facts.clone().into_owned();
            }
            (Event::After(reply), Some(record)) => record.reply = Some(reply.clone()),
            (Event::Threads(count), _) => self.threads_seen = self.threads_seen.max(*count),
            (Event::OutputsChecked(count), _) => self.values_checked += count,
            (Event::OutOfMemory, _) => self.outcome = Outcome::OutOfMemory,
            (Event::Violation { check, detail }, _) => {
                self.outcome = Outcome::Violation;
                self.crash =
                    Some(Crash { class: check.to_string(), message: Some(detail.clone()), ..Crash::default() });
            }
            _ => {}
        }
        Ok(())
    }

    /// Finds the step that decided the outcome, and from it the rule, the blame and the signature.
    fn settle(&mut self, case: &Case) -> Result<()> {
        let first_misuse = self.steps.iter().position(|record| record.broke().is_some());
        let first_stop = self.steps.iter().position(|it| it.reply.as_ref().is_some_and(|reply| *reply != Reply::Done));
        let index = match (first_misuse, first_stop) {
            _ if self.outcome.is_fault() => {
                self.steps.len().checked_sub(1).context("the agent failed before the first step")?
            }
            (Some(index), _) => {
                self.outcome = Outcome::Survived;
                index
            }
            (None, Some(index)) => {
                let refused = self.steps[index].reply == Some(Reply::Refused);
                let thrown = self.log.lines().find_map(|line| line.strip_prefix("threw "));
                self.exception = thrown.filter(|_| refused).map(String::from);
                self.outcome = if refused { Outcome::Refused } else { Outcome::Unsupported };
                index
            }
            (None, None) => return Ok(()),
        };
        let record = &self.steps[index];
        self.step_kind = case.steps.get(index).map(Step::kind);
        self.step = self.step_kind.map(|_| index + 1);
        self.tensor_bytes = record.facts.tensor.as_ref().map(|tensor| tensor.bytes);
        self.buffer_bytes = record.facts.buffer.map(|buffer| buffer.claimed);
        self.rule = record.broke().or(first_misuse.and_then(|index| self.steps[index].broke()));
        if let Some((crash, kind)) = self.crash.as_mut().zip(self.step_kind) {
            crash.locate(kind, &record.facts);
        }
        self.blame = self.find_blame(case, index)?;
        self.signature = (self.outcome.is_fault() || self.outcome == Outcome::Refused).then(|| self.sign());
        Ok(())
    }

    fn find_blame(&self, case: &Case, index: usize) -> Result<Option<Blame>> {
        let crash = match (self.rule, self.outcome, &self.crash) {
            (Some(rule), ..) => return Ok(Some(rule.blame(case.binding))),
            (None, Outcome::Crash | Outcome::Violation, Some(crash)) => crash,
            _ => return Ok(None),
        };
        let mut frames = crash.frames.iter().chain(&crash.freed_at).chain(&crash.allocated_at);
        // A copy's addresses come from the library, and an exception that it throws loses its frames on the way out.
        let in_runtime = frames.any(|frame| frame.module == self.runtime.library)
            || crash.frames.is_empty()
            || crash.copy.is_some()
            || self.log.contains("cannot catch foreign exceptions");
        let in_binding =
            crash.frames.iter().any(|it| it.function.as_ref().is_some_and(|name| name.starts_with("tflitec::")));
        Ok(Some(match (in_runtime, in_binding) {
            _ if crash.class == "panic" => Blame::Binding,
            (true, _) => Blame::Runtime,
            (false, true) => Blame::Binding,
            (false, false) => bail!(
                "the harness itself crashed at step {}, which is not a finding:\n{}{}",
                index + 1,
                crate::show::crash(crash),
                self.log
            ),
        }))
    }

    fn sign(&self) -> String {
        let step = self.step_kind.map_or("clean_up".into(), |kind| kind.to_string());
        let rule = self.rule.map_or("-".into(), |rule| rule.to_string());
        match &self.crash {
            // Where a forbidden race goes wrong is chance, and no part of its identity.
            Some(crash) if self.outcome != Outcome::OutOfMemory && self.rule != Some(Rule::SharedAcrossThreads) => {
                let frames = crash.frames.iter().filter(|frame| frame.module == self.runtime.library && !frame.inlined);
                let names: Vec<String> = frames
                    .take(2)
                    .map(|it| it.function.clone().unwrap_or_else(|| format!("{:#x}", it.offset)))
                    .collect();
                let frames = if names.is_empty() { "-".into() } else { names.join(" < ") };
                format!("{} {} {step} {rule} {frames}", crash.class, crash.access.unwrap_or("-"))
            }
            _ => format!("{} - {step} {rule} -", self.outcome),
        }
    }

    /// The narrowest expectation that this run meets.
    pub(crate) fn as_expectation(&self) -> Expect {
        match (self.outcome, self.step_kind, self.blame) {
            (Outcome::Clean, ..) => Expect::Clean,
            (Outcome::Refused, Some(at), _) => {
                Expect::Refused { at, tensor_bytes: self.tensor_bytes, buffer_bytes: self.buffer_bytes }
            }
            (Outcome::Crash, at, Some(blame)) => Expect::Crash { at, blame, rule: self.rule },
            (Outcome::Violation, Some(at), _) => Expect::Violation { at },
            (Outcome::Unsupported, ..) => Expect::Unsupported,
            (Outcome::Timeout, ..) => Expect::Timeout,
            (Outcome::OutOfMemory, ..) => Expect::OutOfMemory,
            _ => Expect::NoFault,
        }
    }

    pub(crate) fn meets(&self, expected: &Expect) -> bool {
        match *expected {
            Expect::NoFault => !self.outcome.is_fault(),
            Expect::Refused { at, tensor_bytes, buffer_bytes } => {
                (self.outcome, self.step_kind) == (Outcome::Refused, Some(at))
                    && tensor_bytes.is_none_or(|bytes| self.tensor_bytes == Some(bytes))
                    && buffer_bytes.is_none_or(|bytes| self.buffer_bytes == Some(bytes))
            }
            _ => *expected == self.as_expectation(),
        }
    }
}

fn xnnpack(case: &Case, runtime: &Runtime, log: &str) -> &'static str {
    let asked = case.steps.iter().any(|step| matches!(step, Step::CreateInterpreter { xnnpack: true, .. }));
    // Some builds apply the delegate unasked, and say so.
    let announced = log.contains("Created TensorFlow Lite XNNPACK delegate");
    match (announced || (asked && runtime.has_xnnpack && case.binding == Binding::C), asked) {
        (true, _) => "on",
        (false, true) => "unavailable",
        (false, false) => "off",
    }
}
