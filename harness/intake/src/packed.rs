//! Opens a report's file, which may be compressed with gzip, or be a zip archive such as that of `adb bugreport`.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use triage::limits;

/// Refuses a file that is past its limit before any of it is read.
pub(crate) fn open(path: &Path, limit: u64) -> Result<File> {
    let file = File::open(path)?;
    ensure!(file.metadata()?.len() <= limit, triage::Error::TooLarge(limit));
    Ok(file)
}

/// Refuses an archive that is damaged, or has too many entries.
pub(crate) fn open_zip(file: BufReader<File>) -> Result<zip::ZipArchive<BufReader<File>>> {
    let archive = zip::ZipArchive::new(file).context("it is no whole zip archive")?;
    ensure!(
        archive.len() <= limits::ARCHIVE_ENTRIES,
        "it has more than the limit of {} entries",
        limits::ARCHIVE_ENTRIES
    );
    Ok(archive)
}

/// Calls `read` with the name and the contents of the file, or of each log in it. `-` is standard input.
pub(crate) fn for_each_log(path: &Path, mut read: impl FnMut(&str, &mut dyn Read) -> Result<()>) -> Result<()> {
    let name = path.display().to_string();
    if path == "-" {
        return read(&name, &mut decompressed(std::io::stdin().lock())?);
    }
    let mut file = BufReader::new(open(path, limits::FILE_BYTES)?);
    if !file.fill_buf()?.starts_with(b"PK\x03\x04") {
        return read(&name, &mut decompressed(file)?);
    }
    let mut archive = open_zip(file)?;
    let mut room = limits::FILE_BYTES;
    for index in 0..archive.len() {
        let entry_name = archive.by_index_raw(index)?.name()?.into_owned();
        // Android writes each tombstone twice, as text and as protobuf.
        let has_text_too = entry_name.strip_suffix(".pb").is_some_and(|text| archive.index_for_name(text).is_some());
        if !is_log_name(&entry_name) || has_text_too {
            continue;
        }
        let entry = archive.by_index(index).with_context(|| format!("its entry {entry_name} cannot be unpacked"))?;
        let size = entry.size();
        room = room.checked_sub(size).ok_or(triage::Error::TooLarge(limits::FILE_BYTES))?;
        // One byte more, so that the entry's checksum is read.
        read(&format!("{name}!{entry_name}"), &mut entry.take(size + 1))
            .with_context(|| format!("cannot read its entry {entry_name}"))?;
    }
    Ok(())
}

fn decompressed<'a>(mut input: impl BufRead + 'a) -> Result<Box<dyn Read + 'a>> {
    if input.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        return Ok(Box::new(flate2::bufread::MultiGzDecoder::new(input)));
    }
    Ok(Box::new(input))
}

fn is_log_name(entry: &str) -> bool {
    let name = entry.rsplit('/').next().unwrap_or(entry).to_lowercase();
    let endings = [".txt", ".log", ".logcat", ".crash", ".ips", ".json", ".jsonl", ".csv"];
    !name.starts_with('.') && (name.starts_with("tombstone") || endings.iter().any(|ending| name.ends_with(ending)))
}
