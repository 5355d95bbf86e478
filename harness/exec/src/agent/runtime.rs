//! What an agent loads before it hears its case.

use std::error::Error;
use std::path::Path;

use case::protocol::{self, Event};
use case::{Case, Interface};
use serde::Deserialize;

use super::unguarded;
use crate::Library;
use crate::binding::{self, Binding};
use crate::cpython::CPython;
use crate::litert::LiteRt;

pub(super) enum Runtime {
    /// The C API, or the JNI library that includes it.
    Library(Box<Library>),
    #[cfg(loads_android)]
    Android(Box<Library>),
    Python(CPython),
    CompiledModel(Box<LiteRt>),
}

/// A wheel, as the driver has imported it.
#[derive(Deserialize)]
struct Imported {
    folder: String,
    version: String,
}

impl Runtime {
    /// Loads the interface that the environment names.
    pub(super) fn load() -> Result<Self, Box<dyn Error>> {
        #[cfg(loads_android)]
        if let Ok(binding) = std::env::var(protocol::ANDROID_BINDING) {
            return Ok(Runtime::Android(Box::new(super::android::load(binding == case::Binding::Jni.to_string())?)));
        }
        let interface = std::env::var(protocol::INTERFACE).map_or(Ok(Interface::C), |name| name.parse())?;
        #[cfg(feature = "guard-heap")]
        if interface.is_in_wheel() {
            guard_heap::allow_xnnpack_to_read_on();
        }
        Ok(match interface {
            Interface::C | Interface::Jni => Runtime::Library(Box::new(Library::open(protocol::RUNTIME_NAME)?)),
            // The modules would use up the blocks that can have a guard.
            Interface::Python => Runtime::Python(unguarded(CPython::start)?),
            Interface::CompiledModel => {
                let package = Path::new(&std::env::var(protocol::WHEEL)?).join("ai_edge_litert");
                Runtime::CompiledModel(Box::new(unguarded(|| LiteRt::open(&package))?))
            }
        })
    }

    pub(super) fn hello(&self) -> std::io::Result<Event<'static>> {
        let (library, version, has_xnnpack) = match self {
            Runtime::Library(library) => {
                (library.path()?.display().to_string(), library.version(), library.xnnpack.is_some())
            }
            #[cfg(loads_android)]
            Runtime::Android(library) => (protocol::ANDROID_NAME.into(), library.version(), library.has_xnnpack()),
            Runtime::Python(driver) => {
                let Imported { folder, version } = driver.ask(serde_json::json!(["identify"]));
                (folder, version, true)
            }
            Runtime::CompiledModel(library) => (library.path.clone(), library.version.clone(), true),
        };
        Ok(Event::Hello { protocol: protocol::VERSION, library, version, has_xnnpack })
    }

    pub(super) fn bind<'a>(&'a self, case: &'a Case) -> Result<Box<dyn Binding + 'a>, crate::Error> {
        match self {
            Runtime::Library(library) => binding::open(library, case),
            #[cfg(loads_android)]
            Runtime::Android(library) => {
                super::android::set_phone(case.phone);
                binding::open(library, case)
            }
            Runtime::Python(driver) => Ok(Box::new(binding::Python::new(driver))),
            Runtime::CompiledModel(library) => Ok(Box::new(binding::CompiledModel::new(&library.api)?)),
        }
    }
}
