//! Reads reports, with the help of whatever else the user has: a model, symbols and a mapping.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runner::{BuildIds, Progress, files};
use serde::Serialize;
use triage::{Kind, Mapping, Report, limits};

use crate::models::{self, Opened};

/// Past this many reports, a repeat of a failure is only counted.
const LISTED: usize = 500;
const GROUPS: usize = 2000;

/// What a user may have beside the reports.
#[derive(Default)]
pub struct Aids {
    /// A model, an APK or AAR that holds some, or `ARCHIVE!ENTRY`.
    pub model: Option<PathBuf>,
    /// A folder of unstripped libraries.
    pub symbols: Option<PathBuf>,
    /// The `mapping.txt` of R8 or ProGuard.
    pub mapping: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Listed {
    pub file: String,
    /// Its place in `groups`.
    group: usize,
    #[serde(flatten)]
    pub report: Report,
}

#[derive(Serialize)]
pub struct Group {
    signature: String,
    pub count: u64,
    /// The place in `reports` of its first member.
    pub first: usize,
}

#[derive(Default)]
pub struct Intake {
    pub reports: Vec<Listed>,
    pub groups: Vec<Group>,
    pub models: Vec<Opened>,
    by_signature: HashMap<String, usize>,
    overflowed: bool,
    symbols: Option<BuildIds>,
    mapping: Option<Mapping>,
}

impl Intake {
    pub fn read(paths: &[PathBuf], aids: &Aids, progress: &Progress) -> Result<Self> {
        let mapping = |path: &Path| {
            let read = || Ok::<_, anyhow::Error>(Mapping::read(open(path, limits::MAPPING_BYTES)?)?);
            read().with_context(|| format!("cannot read {}", path.display()))
        };
        let mut intake = Intake {
            models: aids.model.as_deref().map(models::open).transpose()?.unwrap_or_default(),
            symbols: aids.symbols.as_deref().map(BuildIds::find).transpose()?,
            mapping: aids.mapping.as_deref().map(mapping).transpose()?,
            ..Intake::default()
        };
        let models: Vec<_> = intake.models.iter().map(|opened| opened.model.clone()).collect();
        for path in files::find(paths, "file", |_| Ok(true))? {
            intake.scan(&path, &models).with_context(|| format!("cannot read {}", path.display()))?;
        }
        if intake.symbols.as_ref().is_some_and(BuildIds::is_unused) {
            progress.say("warning: no library under --symbols has the build id of any frame");
        }
        Ok(intake)
    }

    /// The recognised failures, the commonest first, and then the files with none.
    pub fn commonest(&self) -> Vec<&Group> {
        let mut groups: Vec<&Group> = self.groups.iter().collect();
        groups.sort_by_key(|group| std::cmp::Reverse((self.is_recognised(group), group.count)));
        groups
    }

    pub fn is_recognised(&self, group: &Group) -> bool {
        self.reports[group.first].report.kind != Kind::Unrecognised
    }

    fn scan(&mut self, path: &Path, models: &[triage::model::Model]) -> Result<()> {
        let mut found = false;
        let add = |mut report: Report| {
            found = true;
            for frame in report.frames.iter_mut().chain(&mut report.freed_at) {
                self.symbols.iter_mut().for_each(|symbols| symbols.name(frame));
                self.mapping.iter().for_each(|mapping| mapping.restore(frame));
            }
            if self.symbols.is_some() || self.mapping.is_some() || !models.is_empty() {
                triage::diagnose(&mut report, models);
            }
            self.add(path, report);
        };
        if path == "-" {
            triage::scan(std::io::stdin(), add)?;
        } else {
            triage::scan(open(path, limits::FILE_BYTES)?, add)?;
        }
        if !found {
            self.add(path, Report::default());
        }
        ensure!(!self.overflowed, "there are more than the limit of {GROUPS} different failures");
        Ok(())
    }

    fn add(&mut self, file: &Path, report: Report) {
        let signature = report.signature();
        let known = self.by_signature.get(&signature).copied();
        let group = known.unwrap_or(self.groups.len());
        if group == GROUPS {
            self.overflowed = true;
            return;
        }
        if known.is_none() {
            self.by_signature.insert(signature.clone(), group);
            self.groups.push(Group { signature, count: 0, first: self.reports.len() });
        }
        self.groups[group].count += 1;
        if known.is_none() || self.reports.len() < LISTED {
            self.reports.push(Listed { file: file.display().to_string(), group, report });
        }
    }
}

/// Refuses a file that is past its limit before any of it is read.
fn open(path: &Path, limit: u64) -> Result<File> {
    let file = File::open(path)?;
    ensure!(file.metadata()?.len() <= limit, triage::Error::TooLarge(limit));
    Ok(file)
}
