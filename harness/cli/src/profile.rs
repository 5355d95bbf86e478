//! Profiles, and where set-up leaves their parts.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use object::{Architecture, Object, ObjectKind, ObjectSymbol};

use crate::kit;

/// An architecture, a build of the library and a detector, under one name.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Profile {
    /// 2.14.1 under AddressSanitizer
    HostAsan,
    /// 2.14.1 unsanitised, with guard pages
    HostGuard,
    /// 2.14.1 under AddressSanitizer, with a heap block for each tensor
    HostNoarena,
    /// 2.14.1 under ThreadSanitizer
    HostTsan,
    /// 2.14.1 for aarch64 under AddressSanitizer
    Arm64Asan,
    /// 2.14.1 for aarch64 under HWAddressSanitizer
    Arm64Hwasan,
    /// Google's aarch64 build, with guard pages
    Arm64Guard,
    /// 2.14.1 for aarch64 under ThreadSanitizer, on an arm64 machine or device
    Arm64Tsan,
}

/// The C library that a runtime is built for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum System {
    Glibc,
    Android,
}

pub(crate) fn android_agent() -> Result<PathBuf> {
    kit::need("agents/aarch64-android", "the agent for Android, which needs an NDK,", "android")
}

impl Profile {
    pub(crate) fn arch(self) -> &'static str {
        match self {
            Profile::HostAsan | Profile::HostGuard | Profile::HostNoarena | Profile::HostTsan => std::env::consts::ARCH,
            Profile::Arm64Asan | Profile::Arm64Hwasan | Profile::Arm64Guard | Profile::Arm64Tsan => "aarch64",
        }
    }

    pub(crate) fn is_emulated(self) -> bool {
        self.arch() != std::env::consts::ARCH
    }

    pub(crate) fn is_sanitised(self) -> bool {
        self.detector() != "guard"
    }

    pub(crate) fn detector(self) -> &'static str {
        match self {
            Profile::HostAsan | Profile::HostNoarena | Profile::Arm64Asan => "asan",
            Profile::HostTsan | Profile::Arm64Tsan => "tsan",
            Profile::Arm64Hwasan => "hwasan",
            Profile::HostGuard | Profile::Arm64Guard => "guard",
        }
    }

    /// The profile with the same detector for a machine of this architecture. A host profile fits any that has one.
    pub(crate) fn on(self, arch: &str) -> Option<Profile> {
        match (self, arch) {
            _ if self.arch() == arch => Some(self),
            (Profile::HostAsan, "aarch64") => Some(Profile::Arm64Asan),
            (Profile::HostGuard, "aarch64") => Some(Profile::Arm64Guard),
            (Profile::HostTsan, "aarch64") => Some(Profile::Arm64Tsan),
            _ => None,
        }
    }

    /// `interp_copy`, for a profile with ASan.
    pub(crate) fn fuzzer(self) -> Result<PathBuf> {
        let part = if self == Profile::Arm64Asan { "fuzz-arm64" } else { "fuzz" };
        kit::need(&format!("fuzzers/{}-interp_copy", self.arch()), "the fuzzer", &format!("{part} {self}"))
    }

    pub(crate) fn agent(self) -> Result<PathBuf> {
        self.part(&format!("agents/{}-{}", self.arch(), self.detector()))
    }

    /// The folder of the profile's own library.
    pub(crate) fn runtime(self) -> Result<PathBuf> {
        let build = match self {
            Profile::HostNoarena => "noarena",
            Profile::HostGuard => "plain",
            Profile::Arm64Guard => "litert",
            _ => self.detector(),
        };
        self.part(&format!("runtimes/{}-{build}", self.arch()))
    }

    /// What `scripts/setup.sh` calls this host profile with the java binding.
    pub(crate) fn java_part(self) -> &'static str {
        if self.is_sanitised() { "java-asan" } else { "java-guard" }
    }

    /// The folder of the JNI library and the Java classes, for a host profile.
    pub(crate) fn java_runtime(self) -> Result<PathBuf> {
        let name = format!("runtimes/{}-{}-java", self.arch(), if self.is_sanitised() { "asan" } else { "plain" });
        kit::need(&name, &format!("the java binding on {self}"), self.java_part())
    }

    /// The folder with `qemu-aarch64` and its `sysroot`, when the profile needs them.
    pub(crate) fn qemu(self) -> Result<Option<PathBuf>> {
        ensure!(
            !self.is_emulated() || self != Profile::Arm64Tsan,
            "TSan cannot run under QEMU's user mode. Give {self} a --device; scripts/guest.sh boots one"
        );
        self.is_emulated().then(|| self.part("qemu")).transpose()
    }

    /// The folder of the C and C++ libraries that the profile's programs run on.
    pub(crate) fn system_libraries(self) -> Result<PathBuf> {
        Ok(match self.is_emulated() {
            true => self.part("qemu")?.join("sysroot/lib"),
            false => format!("/usr/lib/{}-linux-gnu", self.arch()).into(),
        })
    }

    fn part(self, name: &str) -> Result<PathBuf> {
        kit::need(name, &format!("the profile {self}, which lacks {name},"), &self.to_string())
    }

    /// Refuses a user's library that this profile cannot load, with the reason.
    pub(crate) fn check_library(self, path: &Path, is_on_device: bool) -> Result<System> {
        ensure!(path.metadata()?.is_file(), "it is not a regular file");
        let data = object::ReadCache::new(std::fs::File::open(path)?);
        let Ok(library) = object::File::parse(&data) else {
            bail!("it is not an ELF library; from an APK, AAR or wheel, unpack the .so file first");
        };
        ensure!(library.kind() == ObjectKind::Dynamic, "it is not a shared library");
        let (arch, hint) = match library.architecture() {
            Architecture::X86_64 => ("x86_64".into(), "; use a host profile on an x86_64 machine"),
            Architecture::Aarch64 => ("aarch64".into(), "; use --profile arm64-guard"),
            other => (format!("{other:?}"), ""),
        };
        ensure!(arch == self.arch(), "its architecture is {arch}, and {self} runs {}{hint}", self.arch());
        let imports = |name| library.dynamic_symbols().any(|it| it.is_undefined() && it.name() == Ok(name));
        for (detector, name, sign) in
            [("asan", "ASan", "__asan_init"), ("tsan", "TSan", "__tsan_init"), ("hwasan", "HWASan", "__hwasan_init")]
        {
            ensure!(
                self.detector() == detector || !imports(sign),
                "it is built with {name}, which {self} lacks; use a profile with {detector}"
            );
        }
        let system = if imports("__errno") { System::Android } else { System::Glibc };
        ensure!(
            system == System::Glibc || (is_on_device && self == Profile::Arm64Guard),
            "it is built for Android's C library, which takes --profile arm64-guard and an Android --device"
        );
        Ok(system)
    }
}
