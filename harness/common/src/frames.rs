//! Turns a module and an offset into functions and source lines.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use object::{Object, ObjectSymbol, SymbolKind};
use serde::{Deserialize, Serialize};
use symbols::{FrameName, Library, short_name};

/// A place in the code, as an agent or a sanitizer gives it.
pub struct Address {
    pub module: String,
    pub offset: u64,
    pub in_memcpy: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Frame {
    /// Without its arguments.
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Its code is part of the next frame's.
    pub inlined: bool,
    pub module: PathBuf,
    pub offset: u64,
    /// What the code itself tells of a frame that has no name, in a stripped build of TFLite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inferred: Option<FrameName>,
}

impl Frame {
    /// Its name for people, or else what is inferred of it.
    pub fn description(&self) -> String {
        self.function.clone().or(self.inferred.as_ref().map(ToString::to_string)).unwrap_or("?".into())
    }
}

#[derive(Default)]
pub struct Stack {
    /// Innermost first.
    pub frames: Vec<Frame>,
    /// The operator that it lies in, where a stripped library tells that.
    pub operator: Option<String>,
}

struct Module {
    /// Start, end and mangled name, in order. Sizes matter: a stripped library names few of its functions.
    functions: Vec<(u64, u64, String)>,
    lines: addr2line::Loader,
    is_stripped: bool,
}

impl Module {
    fn read(path: &Path) -> Option<Module> {
        let data = object::ReadCache::new(std::fs::File::open(path).ok()?);
        let file = object::File::parse(&data).ok()?;
        let mut functions: Vec<_> = (file.symbols().chain(file.dynamic_symbols()))
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0)
            .filter_map(|it| Some((it.address(), it.address().checked_add(it.size())?, it.name().ok()?.to_owned())))
            .collect();
        functions.sort_unstable();
        Some(Module {
            functions,
            lines: addr2line::Loader::new(path).ok()?,
            is_stripped: file.symbol_table().is_none(),
        })
    }

    fn function_at(&self, offset: u64) -> Option<String> {
        let after = self.functions.partition_point(|(start, ..)| *start <= offset);
        let (_, end, name) = self.functions[..after].last()?;
        (offset < *end).then(|| short_name(&addr2line::demangle_auto(name.into(), None)))
    }
}

/// Where the files are that a program names.
pub enum Modules {
    Here,
    /// Where QEMU finds the guest's system libraries, and else here.
    Under(PathBuf),
    /// On a device. These are the files here, by the last part of their paths there.
    Sent(HashMap<String, PathBuf>),
}

pub struct Symbols {
    place: Modules,
    modules: HashMap<PathBuf, Option<Module>>,
    /// For each stripped module that has been on a stack, its code if it is a build of TFLite.
    stripped: HashMap<PathBuf, Option<Arc<Library>>>,
    /// The modules that have no file of their own, by the names under which a program reports them.
    aliases: HashMap<String, PathBuf>,
}

fn read_tflite(path: &Path) -> Option<Arc<Library>> {
    let bytes = std::fs::read(path).ok().filter(|bytes| symbols::holds_tflite(bytes))?;
    Library::read(bytes).ok().map(Arc::new)
}

impl Symbols {
    pub fn new(place: Modules) -> Self {
        Symbols { place, modules: HashMap::new(), stripped: HashMap::new(), aliases: HashMap::new() }
    }

    /// A program that reports the module `name` means this library, which frames are to call `shown`.
    pub fn add_library(&mut self, name: &str, shown: PathBuf, library: Arc<Library>) {
        self.modules.insert(shown.clone(), None);
        self.stripped.insert(shown.clone(), Some(library));
        self.aliases.insert(name.into(), shown);
    }

    /// A module's file on this machine, or else its name.
    pub fn find(&self, module: &str) -> PathBuf {
        if let Some(shown) = self.aliases.get(module) {
            return shown.clone();
        }
        let name = module.rsplit('/').next().unwrap_or(module);
        let places = match &self.place {
            Modules::Here => vec![module.into()],
            Modules::Under(root) => vec![root.join(module.trim_start_matches('/')), module.into()],
            // A file that happens to have the same path here would give wrong names.
            Modules::Sent(files) => return files.get(name).cloned().unwrap_or(format!("device:{module}").into()),
        };
        places.iter().filter_map(|it: &PathBuf| it.canonicalize().ok()).find(|it| it.is_file()).unwrap_or(module.into())
    }

    /// Innermost first. A module that cannot be read leaves the names empty.
    pub fn frames(&mut self, stack: &[Address]) -> Vec<Frame> {
        self.stack(stack).frames
    }

    pub fn stack(&mut self, addresses: &[Address]) -> Stack {
        let frames = addresses.iter().flat_map(|address| self.frames_at(address)).collect();
        let mut stack = Stack { frames, operator: None };
        let mut unnamed: Vec<PathBuf> = Vec::new();
        for frame in stack.frames.iter().filter(|frame| frame.function.is_none()) {
            if !unnamed.contains(&frame.module) {
                unnamed.push(frame.module.clone());
            }
        }
        unnamed.iter().for_each(|module| self.infer_names(module, &mut stack));
        stack
    }

    fn infer_names(&mut self, module: &Path, stack: &mut Stack) {
        let is_stripped = self.modules.get(module).is_some_and(|it| it.as_ref().is_some_and(|it| it.is_stripped));
        let read = || is_stripped.then(|| read_tflite(module)).flatten();
        let Some(library) = self.stripped.entry(module.into()).or_insert_with(read) else { return };
        let offsets = stack.frames.iter().map(|frame| (frame.module == module).then_some(frame.offset));
        let names = library.name(&offsets.collect::<Vec<_>>());
        for (frame, name) in stack.frames.iter_mut().zip(names.frames).filter(|(frame, _)| frame.function.is_none()) {
            match name {
                Some(name) if name.function.is_exported => frame.function = name.function.name,
                Some(name) => frame.inferred = Some(name),
                None => {}
            }
        }
        if let Some([operator]) = names.kernel.as_ref().map(|kernel| &kernel.operators[..]) {
            stack.operator.get_or_insert(operator.clone());
        }
    }

    fn frames_at(&mut self, address: &Address) -> Vec<Frame> {
        let (path, offset) = (self.find(&address.module), address.offset);
        let blank = Frame {
            function: None,
            file: None,
            line: None,
            inlined: false,
            module: path.clone(),
            offset,
            inferred: None,
        };
        if address.in_memcpy {
            return vec![Frame { function: Some("memcpy".into()), ..blank }];
        }
        let Some(module) = self.modules.entry(path).or_insert_with_key(|path| Module::read(path)) else {
            return vec![blank];
        };
        let mut frames = Vec::new();
        if let Ok(mut found) = module.lines.find_frames(offset) {
            while let Ok(Some(frame)) = found.next() {
                frames.push(Frame {
                    function: frame.function.and_then(|it| Some(short_name(&it.demangle().ok()?))),
                    file: frame.location.as_ref().and_then(|at| Some(at.file?.trim_start_matches("./").into())),
                    line: frame.location.and_then(|at| at.line),
                    inlined: true,
                    ..blank.clone()
                });
            }
        }
        let outer = frames.pop().unwrap_or(blank);
        frames.push(Frame { function: module.function_at(offset).or(outer.function), inlined: false, ..outer });
        frames
    }
}

/// A user's unstripped libraries, for the frames of a report.
pub struct BuildIds {
    libraries: HashMap<String, PathBuf>,
    symbols: Symbols,
}

impl BuildIds {
    pub fn find(folder: &Path) -> anyhow::Result<Self> {
        folder.metadata().with_context(|| format!("cannot read {}", folder.display()))?;
        let identify = |path: PathBuf| {
            let data = object::ReadCache::new(std::fs::File::open(&path).ok()?);
            let file = object::File::parse(&data).ok()?;
            let richness = (file.has_debug_symbols(), file.symbol_table().is_some());
            Some((richness, hex::encode(file.build_id().ok()??), path))
        };
        let mut found: Vec<_> =
            crate::files::find(&[folder.into()], "file", |_| Ok(true))?.into_iter().filter_map(identify).collect();
        anyhow::ensure!(!found.is_empty(), "{} holds no ELF library with a build id", folder.display());
        // A build leaves a stripped copy too, with the same id. The last one stays.
        found.sort();
        Ok(BuildIds {
            libraries: found.into_iter().map(|(_, id, path)| (id, path)).collect(),
            symbols: Symbols::new(Modules::Here),
        })
    }

    pub fn is_unused(&self) -> bool {
        self.symbols.modules.is_empty()
    }

    pub fn name(&mut self, frame: &mut triage::Frame) {
        let path = frame.build_id.as_ref().and_then(|id| self.libraries.get(id));
        let Some((path, offset)) = path.zip(frame.offset) else { return };
        let address = Address { module: path.display().to_string(), offset, in_memcpy: false };
        if let Some(found) = self.symbols.frames_at(&address).pop().filter(|found| found.function.is_some()) {
            (frame.function, frame.file, frame.line) = (found.function, found.file, found.line);
        }
    }
}
