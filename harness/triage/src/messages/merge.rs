//! One failure is often told several times: by a kernel, by the interpreter, by the binding, and as a `Caused by`.
//! This decides which messages belong together, and keeps the clearest.

use super::kernels;
use super::sayings::Clarity;
use crate::report::{Detail, clipped};
use crate::{Language, Report, limits};

/// Lines within which a message can be the consequence of the one before.
const NEAR: u64 = 10;

/// A message with its frames, or several that have been merged.
pub(crate) struct Statement {
    pub(crate) report: Report,
    /// The whole line that the report's message comes from.
    pub(super) text: String,
    /// The whole line that the failure starts with.
    pub(super) first_text: String,
    pub(super) last_line: u64,
    /// It is an exception, and not only a line of a log.
    pub(super) is_raised: bool,
    /// It is chained to the exception before it.
    pub(super) is_cause: bool,
    /// It ended the app.
    pub(crate) is_fatal: bool,
    /// Its words or its frames make it one of ours.
    pub(crate) is_known: bool,
    /// Nothing shows that the program did not go on.
    pub(crate) is_warning: bool,
}

impl Statement {
    pub(super) fn is_continued_by(&self, next: &Statement) -> bool {
        let (old, new) = (&self.report, &next.report);
        let gap = new.line - self.last_line;
        if next.is_cause && self.is_raised {
            return gap <= limits::ECHO_LINES;
        }
        // Any line may be a kernel's own words, when the line that names the node follows it.
        if !self.is_known || !next.is_known {
            return next.is_known && new.detail == Detail::Node && gap <= 1;
        }
        let is_inside_exception = self.is_raised && old.frames.is_empty() && !next.is_raised;
        let happened_again = next.text == self.text || next.text == self.first_text;
        if (happened_again && !is_inside_exception) || (next.is_fatal && self.is_raised) {
            return false;
        }
        let is_same = old.has_wording_of(new) || new.has_wording_of(old);
        let explains = old.clarity() < Clarity::Clear && new.clarity() > old.clarity();
        if !old.frames.is_empty() {
            let is_explained_after = explains && !new.has_sizes();
            // Python's frames come first, so the rest of its message follows them.
            let is_more_text = old.language == Language::Python && gap == 1 && new.detail == Detail::Node;
            return !next.is_raised && gap <= NEAR && (is_same || is_explained_after || is_more_text);
        }
        let is_title = explains && old.kind == new.kind && (old.detail == Detail::CutOff || !self.is_raised);
        if (is_same && gap <= limits::ECHO_LINES) || (is_title && gap <= limits::IDLE_LINES) {
            return true;
        }
        gap <= NEAR && self.leads_to(next, gap)
    }

    /// Whether a different message close after this one, which has no frames yet, is about the same failure.
    fn leads_to(&self, next: &Statement, gap: u64) -> bool {
        let (old, new) = (&self.report, &next.report);
        if self.is_raised && next.is_raised {
            return self.text.ends_with(':') || (old.clarity() < Clarity::Clear && new.has_wording_of(old));
        }
        // A binding checks sizes by itself, before the runtime can say anything.
        if old.has_sizes() || new.has_sizes() {
            return self.is_warning || next.is_warning;
        }
        let is_nested_check = old.detail == Detail::Check && new.detail == Detail::Check && old.operator.is_none();
        let has_same_cause = old.stated_cause().is_some() && old.stated_cause() == new.stated_cause();
        let is_more_text = self.is_raised && gap <= 2;
        old.clarity().min(new.clarity()) < Clarity::Clear || is_nested_check || has_same_cause || is_more_text
    }

    pub(super) fn absorb(&mut self, next: Statement) {
        let (old_clarity, new_clarity) = (self.report.clarity(), next.report.clarity());
        let is_fuller = next.report.has_wording_of(&self.report) && next.report.wording != self.report.wording;
        let is_better = is_fuller || !self.is_known || (self.is_warning && !next.is_warning);
        let next_wins = new_clarity > old_clarity || (new_clarity == old_clarity && next.is_known && is_better);
        let is_adjacent = next.report.line - self.last_line <= 1;

        let (mut old, mut new) = (std::mem::take(&mut self.report), next.report);
        // The line that names a node has no words of its own, and takes those of the line before.
        if new.detail == Detail::Node && next_wins && is_adjacent {
            new.message = Some(clipped(&[&old.message, &new.message].map(|it| it.as_deref().unwrap_or("")).join(" ")));
        }
        // The cause's frames are the inner ones. Java prints them last, and Python first.
        let (old_frames, new_frames) = (std::mem::take(&mut old.frames), std::mem::take(&mut new.frames));
        let mut frames = match new.language {
            Language::Python => [old_frames, new_frames].concat(),
            _ => [new_frames, old_frames].concat(),
        };
        frames.truncate(limits::FRAMES);
        let line = old.line;
        // The first node that is named is the one that failed. Those after it, such as a WHILE, only hold it.
        let node = [&old, &new].into_iter().find(|it| it.operator.is_some());
        let (operator, node_phase) = node.map_or((None, None), |it| (it.operator.clone(), it.usual_phase));
        let exception = new.exception.clone().or(old.exception.clone());

        let (best, other) = if next_wins { (new, old) } else { (old, new) };
        self.report = Report {
            line,
            frames,
            operator,
            exception: best.exception.clone().or(exception),
            language: if best.language == Language::C { other.language } else { best.language },
            stated_phase: best.stated_phase.or(other.stated_phase),
            usual_phase: node_phase.or(best.usual_phase).or(other.usual_phase),
            ..best
        };
        if next_wins {
            self.text = next.text;
        }
        self.last_line = next.last_line;
        self.is_raised |= next.is_raised;
        self.is_fatal |= next.is_fatal;
        self.is_known |= next.is_known;
        self.is_warning &= next.is_warning;
    }

    /// Whether it is a check that a kernel logged shortly before a line, with no sign that the call then failed.
    pub(crate) fn is_ignored_check_before(&self, line: u64) -> bool {
        let is_alone = self.report.detail == Detail::Check && self.report.operator.is_none() && !self.is_raised;
        is_alone && line - self.last_line <= NEAR
    }

    pub(crate) fn into_report(mut self) -> Report {
        kernels::take_words_for_condition(&mut self.report);
        self.report
    }
}
