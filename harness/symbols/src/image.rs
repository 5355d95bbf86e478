//! A library as a loader sees it: segments, dynamic symbols and pointers. Section headers are not needed.

use std::ops::Range;

use object::elf::{self, DynamicTag, FileHeader64, Sym64};
use object::read::elf::{Dyn, FileHeader, GnuHashTable, HashTable, ProgramHeader, Sym};
use object::{FileKind, LittleEndian as Le};

use crate::relocations::{self, Pointers};

pub(crate) type Header = FileHeader64<Le>;

/// Real libraries have about ten segments and forty dynamic entries, and names of up to some thousand bytes.
const MOST_SEGMENTS: usize = 64;
const MOST_DYNAMIC_ENTRIES: usize = 256;
const LONGEST_NAME: usize = 8192;
const MOST_MEMORY: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Architecture {
    #[strum(to_string = "aarch64")]
    Aarch64,
    #[strum(to_string = "x86_64")]
    X86_64,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("it is not an ELF library")]
    NotElf,
    #[error("it is a 32-bit library, and only 64-bit ones are supported; Android's are in the folder arm64-v8a")]
    Is32Bit,
    #[error("it is for neither arm64 nor x86-64")]
    OtherProcessor,
    #[error("it is not a shared library")]
    NotShared,
    #[error("it is damaged or cut short: {0}")]
    Damaged(&'static str),
}

struct Segment {
    memory: Range<u64>,
    file: Range<usize>,
}

pub(crate) struct Symbol<'a> {
    pub(crate) name: &'a [u8],
    /// An import has none.
    pub(crate) address: Option<u64>,
}

pub(crate) struct Image {
    pub(crate) bytes: Vec<u8>,
    pub(crate) architecture: Architecture,
    pub(crate) build_id: Option<String>,
    /// The address of `.eh_frame_hdr`.
    pub(crate) unwind_table: Option<u64>,
    pub(crate) pointers: Pointers,
    segments: Vec<Segment>,
    dynamic: Vec<(DynamicTag, u64)>,
    symbol_count: usize,
}

fn build_id(segment: &elf::ProgramHeader64<Le>, file: &[u8]) -> Option<String> {
    let mut notes = segment.notes(Le, file).ok()??;
    let mut notes = std::iter::from_fn(|| notes.next().ok()?);
    let found = notes.find(|note| note.name() == elf::ELF_NOTE_GNU && note.n_type(Le) == elf::NT_GNU_BUILD_ID)?;
    Some(hex::encode(found.desc()))
}

impl Segment {
    fn read(header: &elf::ProgramHeader64<Le>, file_bytes: usize) -> Option<Segment> {
        let (offset, size) = header.file_range(Le);
        let file = usize::try_from(offset).ok()?..usize::try_from(offset.checked_add(size)?).ok()?;
        let memory = header.p_vaddr(Le)..header.p_vaddr(Le).checked_add(header.p_memsz(Le))?;
        (file.end <= file_bytes && size <= header.p_memsz(Le) && memory.end <= MOST_MEMORY)
            .then_some(Segment { memory, file })
    }
}

impl Image {
    pub(crate) fn read(bytes: Vec<u8>) -> Result<Image, Error> {
        let file = bytes.as_slice();
        match FileKind::parse(file) {
            Ok(FileKind::Elf64) => {}
            Ok(FileKind::Elf32) => return Err(Error::Is32Bit),
            _ => return Err(Error::NotElf),
        }
        let header = Header::parse(file).map_err(|_| Error::Damaged("its header cannot be read"))?;
        let architecture = match header.e_machine(Le) {
            elf::EM_AARCH64 => Architecture::Aarch64,
            elf::EM_X86_64 => Architecture::X86_64,
            _ => return Err(Error::OtherProcessor),
        };
        let headers = header.program_headers(Le, file).ok().filter(|headers| headers.len() <= MOST_SEGMENTS);
        let headers = headers.ok_or(Error::Damaged("its list of segments cannot be read"))?;
        let of_type = |wanted| headers.iter().filter(move |segment| segment.p_type(Le) == wanted);
        let segments = of_type(elf::PT_LOAD).map(|segment| Segment::read(segment, file.len())).collect::<Option<_>>();
        let segments = segments.ok_or(Error::Damaged("a segment lies outside the file"))?;
        let dynamic = of_type(elf::PT_DYNAMIC).next().filter(|_| header.e_type(Le) == elf::ET_DYN);
        let dynamic = dynamic.ok_or(Error::NotShared)?.dynamic(Le, file).ok().flatten();
        let dynamic = dynamic.ok_or(Error::Damaged("its dynamic section cannot be read"))?.iter();
        let dynamic = dynamic.map(|entry| (entry.d_tag(Le), entry.d_val(Le))).take_while(|it| it.0 != elf::DT_NULL);
        let mut image = Image {
            architecture,
            build_id: of_type(elf::PT_NOTE).find_map(|segment| build_id(segment, file)),
            unwind_table: of_type(elf::PT_GNU_EH_FRAME).next().map(|segment| segment.p_vaddr(Le)),
            pointers: Pointers::default(),
            segments,
            dynamic: dynamic.take(MOST_DYNAMIC_ENTRIES).collect(),
            symbol_count: 0,
            bytes,
        };
        image.symbol_count = image.count_symbols().ok_or(Error::Damaged("its symbols cannot be read"))?;
        image.pointers = relocations::read(&image).ok_or(Error::Damaged("its relocations cannot be read"))?;
        Ok(image)
    }

    /// The file's bytes from this address to the end of its segment. Empty if the file has none there.
    pub(crate) fn at(&self, address: u64) -> &[u8] {
        let segment = self.segments.iter().find(|segment| segment.memory.contains(&address));
        let rest = segment.and_then(|it| self.bytes[it.file.clone()].get((address - it.memory.start) as usize..));
        rest.unwrap_or_default()
    }

    pub(crate) fn is_mapped(&self, address: u64) -> bool {
        self.segments.iter().any(|segment| segment.memory.contains(&address))
    }

    /// Without its final NUL. Empty if there is none.
    pub(crate) fn string_at(&self, address: u64) -> &[u8] {
        let rest = self.at(address);
        &rest[..memchr::memchr(0, &rest[..rest.len().min(LONGEST_NAME)]).unwrap_or(0)]
    }

    /// For each string that holds `text`, the addresses from its start to that of the text. A linker lets strings share
    /// their ends, so code may refer to any of those.
    pub(crate) fn strings_with(&self, text: &str) -> Vec<Range<u64>> {
        const LONGEST_START: usize = 256;
        let range_at = |found: usize| {
            let before = self.bytes[..found].iter().rev().take(LONGEST_START).take_while(|&&byte| byte != 0).count();
            let segment = self.segments.iter().find(|segment| segment.file.contains(&found))?;
            let address = segment.memory.start + (found - segment.file.start) as u64;
            Some(address.saturating_sub(before as u64)..address + 1)
        };
        memchr::memmem::find_iter(&self.bytes, text).filter_map(range_at).collect()
    }

    pub(crate) fn dynamic(&self, tag: DynamicTag) -> Option<u64> {
        self.dynamic.iter().find(|(listed, _)| *listed == tag).map(|&(_, value)| value)
    }

    pub(crate) fn needs(&self, library: &str) -> bool {
        self.dynamic.iter().any(|&(tag, name)| tag == elf::DT_NEEDED && self.name(name) == library.as_bytes())
    }

    pub(crate) fn soname(&self) -> Option<&str> {
        str::from_utf8(self.name(self.dynamic(elf::DT_SONAME)?)).ok()
    }

    fn name(&self, offset: u64) -> &[u8] {
        self.dynamic(elf::DT_STRTAB).map_or(&[], |names| self.string_at(names.wrapping_add(offset)))
    }

    fn count_symbols(&self) -> Option<usize> {
        let count = match self.dynamic(elf::DT_HASH) {
            Some(table) => HashTable::<Header>::parse(Le, self.at(table)).ok()?.symbol_table_length(),
            None => {
                let table = GnuHashTable::<Header>::parse(Le, self.at(self.dynamic(elf::DT_GNU_HASH)?)).ok()?;
                table.symbol_table_length(Le).unwrap_or(table.symbol_base())
            }
        };
        self.symbol_table(count as usize).map(<[_]>::len)
    }

    fn symbol_table(&self, count: usize) -> Option<&[Sym64<Le>]> {
        Some(object::pod::slice_from_bytes(self.at(self.dynamic(elf::DT_SYMTAB)?), count).ok()?.0)
    }

    pub(crate) fn symbol(&self, index: usize) -> Option<Symbol<'_>> {
        let symbol = self.symbol_table(self.symbol_count)?.get(index)?;
        let address = (!symbol.is_undefined(Le)).then(|| symbol.st_value(Le));
        Some(Symbol { name: self.name(symbol.st_name(Le).into()), address })
    }

    pub(crate) fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        (0..self.symbol_count).filter_map(|index| self.symbol(index))
    }
}
