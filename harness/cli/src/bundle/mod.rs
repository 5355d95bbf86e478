//! A bundle: a failing case as a program that needs nothing of ours, with all that a bug report needs.

mod c;
mod issue;
mod java;
mod python;
mod rust;
mod script;
mod verify;

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use scenario::{Binding, Blame, Case, Model, Odds};
use script::{Data, Script};
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::outcome::Run;
use crate::runner::Runner;
use crate::{files, kit, profile};

/// Of `bundle.json` and the folder's layout.
const VERSION: u32 = 1;
pub(crate) const ZIP: &str = "repro.zip";

/// Every step of each case ran in the run beside it.
pub(crate) struct Contents<'a> {
    pub(crate) repro: (&'a Case, &'a Run),
    pub(crate) odds: Odds,
    /// Its `about` is our own text.
    pub(crate) twin: Option<(&'a Case, &'a Run)>,
    pub(crate) resemblance: Option<&'a str>,
    /// Whether the user's model and data go in.
    pub(crate) with_files: bool,
}

#[derive(Serialize)]
pub(crate) struct Written {
    pub(crate) verified: bool,
    pub(crate) not_verified_because: Option<String>,
    pub(crate) twin_verified: bool,
    /// What the newest LiteRT does with a fault of the runtime.
    pub(crate) newest: Option<python::Newest>,
    #[serde(skip)]
    pub(crate) could_not_run: bool,
    #[serde(skip)]
    pub(crate) lacks_tool: bool,
}

impl Written {
    pub(crate) fn status(&self) -> String {
        self.not_verified_because.as_ref().map_or("verified".into(), |why| format!("NOT verified: {why}"))
    }
}

struct Folder<'a>(&'a Path);

impl Folder<'_> {
    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> anyhow::Result<()> {
        let path = self.0.join(name);
        std::fs::create_dir_all(path.parent().context("a file has a folder")?)?;
        std::fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))
    }

    fn copy(&self, name: &str, from: &Path) -> anyhow::Result<()> {
        self.put(name, "")?;
        let copied = std::io::copy(&mut std::fs::File::open(from)?, &mut std::fs::File::create(self.0.join(name))?);
        copied.map(drop).with_context(|| format!("cannot copy {}", from.display()))
    }

    /// The regular files below `from`, except hidden ones and those that only the agent uses.
    fn copy_all(&self, name: &str, from: &Path) -> anyhow::Result<()> {
        for entry in walkdir::WalkDir::new(from) {
            let entry = entry?;
            let inner = entry.path().strip_prefix(from)?.to_string_lossy();
            if entry.file_type().is_file() && !inner.starts_with('.') && inner != "driver.jar" {
                self.copy(&format!("{name}/{inner}"), entry.path())?;
            }
        }
        Ok(())
    }

    fn zip(&self) -> anyhow::Result<()> {
        let files = files::find(&[self.0.into()], "file", |_| Ok(true))?;
        let mut zip = zip::ZipWriter::new(std::io::BufWriter::new(std::fs::File::create(self.0.join(ZIP))?));
        for file in files {
            let options = zip::write::SimpleFileOptions::default().compression_level(Some(2));
            let options = options.unix_permissions(file.metadata()?.permissions().mode());
            zip.start_file_from_path(Path::new("repro").join(file.strip_prefix(self.0)?), options)?;
            std::io::copy(&mut std::fs::File::open(&file)?, &mut zip)?;
        }
        Ok(zip.finish()?.flush()?)
    }
}

/// The name and the text of a program.
fn program(script: &Script, name: &str, class: &str) -> anyhow::Result<(String, String)> {
    Ok(match script.case.binding {
        Binding::C => (format!("{name}.c"), c::program(script)),
        Binding::Tflitec => (format!("src/bin/{name}.rs"), rust::program(script)?),
        Binding::Java => (format!("{class}.java"), java::program(script, class)),
    })
}

fn language(binding: Binding) -> &'static str {
    match binding {
        Binding::C => "c",
        Binding::Tflitec => "rust",
        Binding::Java => "java",
    }
}

/// The case as the bundle holds it, with none of the user's paths or words.
fn stored(case: &Case, about: &str, data: &mut Data) -> anyhow::Result<String> {
    let mut case = case.clone();
    case.about = about.into();
    let model = matches!(case.model, Model::File(_));
    for (index, file) in case.files_mut().enumerate() {
        file.path = format!("src/{}", data.name_of(file, model && index == 0)).into();
    }
    Ok(case.to_text()?)
}

/// What a program needs around it, and `run.sh` with its settings.
fn write_support(folder: &Folder, runner: &Runner, contents: &Contents) -> anyhow::Result<()> {
    let ((case, run), profile) = (contents.repro, runner.profile);
    match case.binding {
        Binding::C => folder.put("src/support.h", include_str!("files/support.h"))?,
        Binding::Java => folder.put("src/Support.java", include_str!("files/Support.java"))?,
        Binding::Tflitec => {
            folder.put("src/src/lib.rs", include_str!("files/support.rs.txt"))?;
            folder.put("src/Cargo.toml", include_str!("files/manifest.toml.txt"))?;
            folder.put("src/Cargo.lock", include_str!("files/Cargo.lock"))?;
            folder.copy_all("src/include", &kit::need("headers", "tflitec", &profile.to_string())?)?;
        }
    }
    if !profile.is_sanitised() {
        folder.put("src/guard.c", include_str!("files/guard.c"))?;
    }
    // A user's own library is theirs to hand out.
    let mut library = "none".into();
    if !runner.has_users_library() {
        folder.copy_all("lib", run.runtime.library.parent().context("a file has a folder")?)?;
        library = run.runtime.library.file_name().unwrap_or_default().to_string_lossy();
    }
    let (language, arch) = (language(case.binding), profile.arch());
    let detector = if profile.is_sanitised() { "asan" } else { "guard" };
    let tries = if case.has_race() || contents.odds.hits < contents.odds.runs { 40 } else { 1 };
    let seconds = runner.timeout.as_secs().max(1);
    let settings = format!(
        "language={language}\narch={arch}\ndetector={detector}\nlibrary={library}\ntries={tries}\nseconds={seconds}\n"
    );
    folder.put("settings", settings)?;
    folder.put("run.sh", include_str!("files/run.sh"))?;
    Ok(std::fs::set_permissions(folder.0.join("run.sh"), PermissionsExt::from_mode(0o755))?)
}

fn versions(runner: &Runner, case: &Case, run: &Run) -> anyhow::Result<Vec<(&'static str, String)>> {
    let (profile, arch) = (runner.profile, runner.profile.arch());
    let mut versions = vec![
        ("tflite", run.runtime.version.clone()),
        ("library_sha256", files::sha256(&run.runtime.library)?),
        ("xnnpack", run.xnnpack.into()),
        ("profile", profile.to_string()),
        ("architecture", arch.into()),
        ("tflite_repro", env!("CARGO_PKG_VERSION").into()),
    ];
    if let Some(device) = &run.device {
        versions.push(("device_kernel", device.kernel.clone()));
        versions.push(("device_cpu", device.cpu_features.join(" ")));
        versions.push(("device_pages", device.page_size.to_string()));
    }
    let mut tools = match profile.is_emulated() {
        true => vec![
            ("compiler", format!("{arch}-linux-gnu-gcc --version")),
            ("emulator", format!("qemu-{arch} --version")),
            ("libc", format!("qemu-{arch} -L /usr/{arch}-linux-gnu /usr/{arch}-linux-gnu/lib/libc.so.6")),
        ],
        false => vec![("compiler", "gcc --version".into()), ("libc", "ldd --version".into())],
    };
    match case.binding {
        Binding::C => {}
        Binding::Java => tools.push(("java", "java --version".into())),
        Binding::Tflitec => {
            tools.push(("rust", "rustc --version".into()));
            versions.push(("tflitec", "0.7.0".into()));
        }
    }
    for (name, line) in tools {
        let words: Vec<&str> = line.split(' ').collect();
        let said = verify::command(words[0]).args(&words[1..]).output().map(|it| it.stdout).unwrap_or_default();
        versions.extend(String::from_utf8_lossy(&said).lines().next().map(|line| (name, line.into())));
    }
    Ok(versions)
}

/// Writes the programs and their files, and gives the repro's script and program.
fn write_sources<'a>(
    folder: &Folder,
    contents: &Contents<'a>,
    data: &mut Data,
) -> anyhow::Result<(Script<'a>, (String, String))> {
    let (case, run) = contents.repro;
    let script = Script::new(case, run, data)?;
    let repro = program(&script, "repro", "Repro")?;
    folder.put(&format!("src/{}", repro.0), &repro.1)?;
    folder.put("case.ron", stored(case, "", data)?)?;
    if let Some((twin, run)) = contents.twin {
        let (name, source) = program(&Script::new(twin, run, data)?, "fixed", "Fixed")?;
        folder.put(&format!("src/{name}"), source)?;
        folder.put("case.fixed.ron", stored(twin, &twin.about, data)?)?;
    }
    data.made.iter().try_for_each(|(name, bytes)| folder.put(&format!("src/{name}"), bytes))?;
    if contents.with_files {
        data.users.drain(..).try_for_each(|(name, file)| folder.copy(&format!("src/{name}"), &file.path))?;
    } else if !data.users.is_empty() {
        let line =
            |(name, file): &(String, scenario::FileRef)| format!("{}  {name}\n", file.sha256.trim().to_lowercase());
        folder.put("left-out.sha256", data.users.iter().map(line).collect::<String>())?;
    }
    Ok((script, repro))
}

/// A bundle builds with gcc, whose TSan and HWASan cannot serve a library that clang built.
pub(crate) fn check_profile(profile: profile::Profile) -> Result<()> {
    match profile.detector() {
        "asan" | "guard" => Ok(()),
        _ => Err(Failure::Input(anyhow::anyhow!(
            "a bundle is made on a profile with ASan or guard pages, and not on {profile}"
        ))),
    }
}

/// Fills the empty folder at `path`, and runs what it wrote.
pub(crate) fn write(path: &Path, runner: &Runner, contents: &Contents) -> Result<Written> {
    let (folder, mut data, (case, run)) = (Folder(path), Data::default(), contents.repro);
    let (script, (file, source)) = write_sources(&folder, contents, &mut data).map_err(Failure::Environment)?;
    write_support(&folder, runner, contents).map_err(Failure::Environment)?;
    let marks = verify::marks(&script, runner.profile);
    let expected = marks.clone().unwrap_or(vec![format!("a {} that only tflite-repro can see", run.outcome)]);
    folder.put("expected.txt", script::indented(0, expected)).map_err(Failure::Environment)?;

    let left_out: Vec<PathBuf> = data.users.iter().map(|(_, file)| file.path.clone()).collect();
    let library = runner.has_users_library().then_some(run.runtime.library.as_path());
    let mut verdict = verify::run(path, &script, &left_out, library)?;
    if marks.is_none() {
        verdict.doubt =
            Some(format!("a program cannot see a {} by itself; replay case.ron with tflite-repro", run.outcome));
    }
    let mut newest = None;
    if let Some(source) = python::program(&script).filter(|_| run.blame == Some(Blame::Runtime)) {
        folder.put("src/repro.py", source).map_err(Failure::Environment)?;
        let users = data.users.iter().find(|(name, _)| name == script::MODEL).map(|(_, file)| file.path.clone());
        let model = users.unwrap_or(path.join("src").join(script::MODEL));
        newest = Some(python::try_newest(&path.join("src/repro.py"), &model)?);
    }
    let written = Written {
        newest,
        verified: verdict.doubt.is_none(),
        not_verified_because: verdict.doubt,
        twin_verified: verdict.twin_passed,
        could_not_run: verdict.could_not_run,
        lacks_tool: verdict.lacks_tool,
    };
    let finish = || {
        let versions = versions(runner, case, run)?;
        let passed = if written.twin_verified {
            "It was compiled and run, and passed."
        } else {
            "It passed only in the harness."
        };
        let issue = issue::text(&issue::Parts {
            run,
            program: (&file, &source),
            language: language(case.binding),
            log: &verdict.log,
            status: if written.verified {
                "Verified: the program below was compiled and run, and failed as shown."
            } else {
                "NOT verified: the program below was not seen to fail as the case does."
            },
            odds: contents.odds,
            twin: contents.twin.map(|(twin, _)| format!("{} {passed}", twin.about)).as_deref(),
            resemblance: contents.resemblance,
            newest: written.newest.as_ref().map(|it| it.text.as_str()),
            versions: &versions,
            left_out: data.users.iter().map(|(name, _)| name.as_str()).collect(),
            needs_library: library.is_some(),
        });
        let mut manifest = serde_json::json!({
            "version": VERSION,
            "language": language(case.binding),
            "signature": run.signature,
            "blame": run.blame,
            "hits": contents.odds.hits,
            "runs": contents.odds.runs,
            "device": run.device,
            "verified": written.verified,
            "twin_verified": written.twin_verified,
        });
        versions.into_iter().for_each(|(name, value)| manifest["versions"][name] = value.into());
        folder.put("bundle.json", format!("{manifest:#}\n"))?;
        folder.put("observed.log", &verdict.log)?;
        folder.put("ISSUE.md", issue)?;
        folder.zip()
    };
    finish().map_err(Failure::Environment)?;
    Ok(written)
}
