//! Turns a module and an offset into functions and source lines.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use object::{Object, ObjectSymbol, SymbolKind};
use serde::{Deserialize, Serialize};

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
}

struct Module {
    /// Start, end and mangled name, in order. Sizes matter: a stripped library names few of its functions.
    functions: Vec<(u64, u64, String)>,
    lines: addr2line::Loader,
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
        Some(Module { functions, lines: addr2line::Loader::new(path).ok()? })
    }

    fn function_at(&self, offset: u64) -> Option<String> {
        let after = self.functions.partition_point(|(start, ..)| *start <= offset);
        let (_, end, name) = self.functions[..after].last()?;
        (offset < *end).then(|| short_name(&addr2line::demangle_auto(name.into(), None)))
    }
}

/// Drops the return type and the arguments of a C++ name, which run to hundreds of characters.
fn short_name(name: &str) -> String {
    if name.starts_with('<') {
        return name.into();
    }
    let mut depth = 0usize;
    let outside = |letter: &char| {
        let before = depth;
        match letter {
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        before == 0 && depth == 0
    };
    // The optimiser's copy of a function is that function.
    let name = name.split(" [clone ").next().unwrap_or(name);
    let bare: String = name.replace("(anonymous namespace)::", "").chars().filter(outside).collect();
    bare.trim_end_matches(" const").replace("operator ", "operator_").rsplit(' ').next().unwrap_or(name).into()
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
}

impl Symbols {
    pub fn new(place: Modules) -> Self {
        Symbols { place, modules: HashMap::new() }
    }

    /// A module's file on this machine, or else its name.
    pub fn find(&self, module: &str) -> PathBuf {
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
        stack.iter().flat_map(|address| self.frames_at(address)).collect()
    }

    fn frames_at(&mut self, address: &Address) -> Vec<Frame> {
        let (path, offset) = (self.find(&address.module), address.offset);
        let blank = Frame { function: None, file: None, line: None, inlined: false, module: path.clone(), offset };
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

#[cfg(test)]
mod tests {
    #[test]
    fn names_lose_their_arguments_and_keep_their_scope() {
        for (long, short) in [
            ("TfLiteStatus tflite::ops::add::Eval<(tflite::KernelType)1>(TfLiteContext*)", "tflite::ops::add::Eval"),
            ("tflite::(anonymous namespace)::Size(std::vector<int, std::allocator<int> >&) const", "tflite::Size"),
            ("void tflite::Add<int>(int) [clone .specialized.1]", "tflite::Add"),
            ("<exec::CApi as exec::Binding>::step", "<exec::CApi as exec::Binding>::step"),
        ] {
            assert_eq!(super::short_name(long), short);
        }
    }
}
