//! Opens a user's model, which may lie in an APK or AAR.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use common::Scratch;
use serde::Serialize;
use triage::model::Model;
use triage::{HypothesisId, limits};

/// How a model lies in its archive.
#[derive(Serialize)]
pub struct Packing {
    pub entry: String,
    pub compressed: bool,
    pub offset: u64,
    /// On 4 bytes, as zipalign leaves it.
    pub aligned: bool,
    /// Only an APK is mapped as it is. A library or a bundle is packed anew when the app is built.
    #[serde(skip)]
    pub is_in_apk: bool,
}

#[derive(Serialize)]
pub struct Opened {
    /// As `--model` takes it.
    pub name: String,
    pub archive: Option<Packing>,
    #[serde(flatten)]
    pub model: Model,
    /// The model alone: the user's file, or a temporary copy out of the archive.
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(skip)]
    _copy: Option<Scratch>,
}

/// The file, and the entry in it if one is named.
pub fn split_entry(given: &Path) -> (&Path, Option<&str>) {
    let inside = given.to_str().and_then(|text| text.rsplit_once('!')).filter(|_| !given.exists());
    inside.map_or((given, None), |(path, entry)| (path.as_ref(), Some(entry.trim_start_matches('/'))))
}

/// The model in a file, or all those in an archive. `app.apk!assets/model.tflite` names one of them.
pub fn open(given: &Path) -> Result<Vec<Opened>> {
    let found = open_any(given)?;
    ensure!(!found.is_empty(), "cannot read {}: it is a zip archive that holds no TFLite model", given.display());
    Ok(found)
}

/// The same, for an archive that need not hold any.
pub fn open_any(given: &Path) -> Result<Vec<Opened>> {
    let (path, entry) = split_entry(given);
    let read = || {
        ensure!(path.metadata()?.is_file(), "it is not a regular file");
        let (mut file, mut start) = (File::open(path)?, Vec::new());
        file.by_ref().take(4).read_to_end(&mut start)?;
        if start == b"PK\x03\x04" || entry.is_some() {
            return unpack(path, file, entry);
        }
        let model = Model::read(file)?;
        Ok(vec![Opened { name: path.display().to_string(), archive: None, model, path: path.into(), _copy: None }])
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn unpack(path: &Path, file: File, wanted: Option<&str>) -> Result<Vec<Opened>> {
    ensure!(file.metadata()?.len() <= limits::ARCHIVE_BYTES, triage::Error::TooLarge(limits::ARCHIVE_BYTES));
    let mut archive = crate::packed::open_zip(BufReader::new(file))?;
    let is_apk = archive.index_for_name("classes.jar").is_none()
        && (archive.index_for_name("AndroidManifest.xml").is_some() || path.extension().is_some_and(|it| it == "apk"));
    let (mut found, mut room) = (Vec::new(), limits::MODEL_BYTES);
    for index in 0..archive.len() {
        let name = archive.by_index_raw(index)?.name()?.into_owned();
        let is_named = triage::model::is_model_name(&name);
        if wanted.is_some_and(|wanted| wanted != name) || name.starts_with("__MACOSX/") {
            continue;
        }
        // Under any other name, the first bytes tell a model.
        let (entry, mut start) = (archive.by_index(index), Vec::new());
        let mut entry = match entry {
            Err(_) if !is_named && wanted.is_none() => continue,
            entry => entry.with_context(|| format!("its entry {name} cannot be unpacked"))?,
        };
        entry.by_ref().take(8).read_to_end(&mut start)?;
        if !(is_named || wanted.is_some() || start.ends_with(b"TFL3")) {
            continue;
        }
        ensure!(
            found.len() < limits::ARCHIVE_MODELS,
            "it has more than the limit of {} models",
            limits::ARCHIVE_MODELS
        );
        let size = entry.size();
        room = room
            .checked_sub(size)
            .with_context(|| format!("its models pass the limit of {} bytes", limits::MODEL_BYTES))?;
        let offset = entry.data_start().context("an entry has no place")?;
        let compressed = entry.compression() != zip::CompressionMethod::Stored;
        let scratch = Scratch::new()?;
        let copy_path = scratch.path().join("model.tflite");
        let mut copy = File::create_new(&copy_path)?;
        // One byte more, so that the entry's checksum is read.
        let copied = std::io::copy(&mut start.as_slice().chain(entry).take(size + 1), &mut copy);
        ensure!(copied.with_context(|| format!("its entry {name} is damaged"))? == size, "its entry {name} is damaged");

        let (mut model, aligned) = (Model::read(&copy)?, offset.is_multiple_of(4));
        if is_apk && compressed {
            model.note(
                "compressed",
                HypothesisId::ModelCompressed,
                "It is compressed in the APK, and cannot be mapped. Add it to noCompress.".into(),
            );
        } else if is_apk && !aligned {
            model.note(
                "misaligned",
                HypothesisId::ModelMisaligned,
                format!("It starts at byte {offset} of the APK, which is no multiple of 4. Run zipalign."),
            );
        }
        let (full_name, archive) = (
            format!("{}!{name}", path.display()),
            Packing { entry: name, compressed, offset, aligned, is_in_apk: is_apk },
        );
        found.push(Opened { name: full_name, archive: Some(archive), model, path: copy_path, _copy: Some(scratch) });
    }
    ensure!(wanted.is_none() || !found.is_empty(), "it has no entry {}", wanted.unwrap_or_default());
    Ok(found)
}
