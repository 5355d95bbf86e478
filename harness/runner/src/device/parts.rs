//! The files that a program needs on a device that has nothing installed.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use case::protocol::{ANDROID_NAME, RUNTIME_NAME};
use object::read::elf::{Dyn, ElfFile64};
use object::{Endianness, Object, ObjectSection, elf};
use tempfile::NamedTempFile;

pub(super) const PROGRAM: &str = "program";

pub(super) struct Parts {
    /// Each file here, under the name that the loader asks for.
    pub(super) files: BTreeMap<String, PathBuf>,
    /// What is sent in the program's place.
    pub(super) program: NamedTempFile,
}

fn needed(path: &Path) -> Result<Vec<String>> {
    let data = object::ReadCache::new(std::fs::File::open(path)?);
    let file = ElfFile64::<Endianness, _>::parse(&data)?;
    let (order, sections) = (file.endian(), file.elf_section_table());
    let Some((entries, names)) = sections.dynamic(order, &data)? else { return Ok(Vec::new()) };
    let names = sections.strings(order, &data, names)?;
    let wanted = entries.iter().filter(|entry| entry.d_tag(order) == elf::DT_NEEDED);
    wanted.map(|entry| Ok(str::from_utf8(entry.string(order, names)?)?.into())).collect()
}

/// Makes the program ask for its loader in the working folder, where the kernel then looks, and gives the loader's name.
/// Starting it as an argument of the loader would not do: the sanitizers find their program through /proc/self/exe.
fn bring_loader(program: &mut [u8]) -> Result<String> {
    let section = object::File::parse(&*program)?.section_by_name(".interp").and_then(|it| it.file_range());
    let (start, length) = section.context("the program names no loader")?;
    let path = &mut program[start as usize..][..length as usize];
    let name = str::from_utf8(path)?.trim_end_matches('\0').rsplit('/').next().unwrap_or_default().to_owned();
    path.fill(0);
    path[..name.len()].copy_from_slice(name.as_bytes());
    Ok(name)
}

impl Parts {
    /// `system` is the folder of the C library that goes along.
    pub(super) fn of(program: &Path, runtime: &Path, system: &Path) -> Result<Parts> {
        let (mut bytes, mut wanted) = (std::fs::read(program)?, needed(program)?);
        wanted.push(RUNTIME_NAME.into());
        wanted.push(bring_loader(&mut bytes)?);
        let folders = [runtime.into(), runtime.join("beside"), PathBuf::from(system)];
        let mut files = BTreeMap::from([(PROGRAM.to_owned(), program.to_owned())]);
        // The agent's own loader binds its imports, and needs libm for that.
        if let Ok(android) = runtime.join(ANDROID_NAME).canonicalize() {
            files.insert(ANDROID_NAME.into(), android);
            wanted.push("libm.so.6".into());
        }
        while let Some(name) = wanted.pop() {
            anyhow::ensure!(
                !name.contains('/'),
                "the library needs {name} by its path, which the device will not have"
            );
            let found = folders.iter().find_map(|folder| folder.join(&name).canonicalize().ok());
            // The device may have what this machine lacks. If not, its loader says so.
            if let Some(path) = found.filter(|_| !files.contains_key(&name)) {
                wanted.extend(needed(&path).with_context(|| format!("cannot read {}", path.display()))?);
                files.insert(name, path);
            }
        }
        let mut program = NamedTempFile::new()?;
        program.write_all(&bytes)?;
        Ok(Parts { files, program })
    }
}
