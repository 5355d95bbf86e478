//! The versions of all that a bundle's failure may depend on.

use common::files;
use runner::{Run, Runner};

use crate::language::Language;
use crate::verify;

/// Each label with its value. A tool that is not installed is left out.
pub(crate) fn list(runner: &Runner, language: Language, run: &Run) -> anyhow::Result<Vec<(&'static str, String)>> {
    let arch = runner.target().arch;
    let wheel = runner.target().runtime.wheel_name().filter(|_| language.needs_wheel());
    let library = match (wheel, runner.settings().android_library()) {
        (Some(wheel), _) => ("wheel", wheel),
        (None, Some(android)) => ("library_sha256", android.sha256.clone()),
        (None, None) => ("library_sha256", files::sha256(&run.runtime.library)?),
    };
    let mut versions = vec![
        ("tflite", run.runtime.version.clone()),
        library,
        ("xnnpack", run.xnnpack.to_string()),
        ("profile", runner.profile().to_string()),
        ("architecture", arch.to_string()),
        ("tflite_repro", env!("CARGO_PKG_VERSION").into()),
    ];
    if let Some(runtime) = runner.runtime() {
        versions.push(("runtime", runtime.to_string()));
    }
    if let Some(android) = runner.settings().android_library() {
        versions.push(("library", format!("{}, for Android", android.found.file_name())));
    }
    if let Some(device) = &run.device {
        versions.push(("device_kernel", device.kernel.clone()));
        versions.push(("device_cpu", device.cpu_features.join(" ")));
        versions.push(("device_pages", device.page_size.to_string()));
    }
    if let Some((name, version)) = language.wrapper() {
        versions.push((name, version.into()));
    }
    let mut ask = |label, program: &str, arguments: &[&str]| {
        let output = verify::command(program, &runner.settings().kit).args(arguments).output();
        let said = output.map(|output| output.stdout).unwrap_or_default();
        if let Some(line) = String::from_utf8_lossy(&said).lines().next() {
            versions.push((label, line.into()));
        }
    };
    if arch.is_emulated() {
        let (qemu, root) = (format!("qemu-{arch}"), format!("/usr/{arch}-linux-gnu"));
        ask("compiler", &format!("{arch}-linux-gnu-gcc"), &["--version"]);
        ask("emulator", &qemu, &["--version"]);
        ask("libc", &qemu, &["-L", &root, &format!("{root}/lib/libc.so.6")]);
    } else {
        ask("compiler", "gcc", &["--version"]);
        ask("libc", "ldd", &["--version"]);
    }
    if let Some((label, program)) = language.tool() {
        ask(label, program, &["--version"]);
    }
    Ok(versions)
}
