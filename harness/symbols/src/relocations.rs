//! The pointers in a library's data, from its relocations: RELA, RELR and Android's packed ones.

use std::collections::BTreeMap;

use gimli::{EndianSlice, Reader};
use object::LittleEndian as Le;
use object::elf::{self, DynamicTag, Rela64, RelocationType, Relr64};
use object::read::elf::RelrIterator;

use crate::image::{Architecture, Header, Image};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pointer {
    /// In a variable, or in a table of virtual functions.
    InData(u64),
    /// In the linker's own table, from which only the library's code reads.
    InLinkersTable(u64),
    /// By the index of its symbol.
    Import(usize),
}

/// By the address at which each lies.
pub(crate) type Pointers = BTreeMap<u64, Pointer>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Relocation {
    place: u64,
    info: u64,
    addend: u64,
}

/// Android's format APS2: groups of relocations, each of which gives once what its members have in common.
/// A member may take no byte at all, so the count is limited apart.
fn unpack(bytes: &[u8], most: usize) -> Option<Vec<Relocation>> {
    const SAME_INFO: u64 = 1;
    const SAME_STEP: u64 = 2;
    const SAME_ADDEND: u64 = 4;
    const HAS_ADDEND: u64 = 8;
    let mut reader = EndianSlice::new(bytes.strip_prefix(b"APS2")?, gimli::LittleEndian);
    let mut next = || reader.read_sleb128().ok().map(i64::cast_unsigned);
    let count = usize::try_from(next()?).ok().filter(|&count| count <= most)?;
    let (mut all, mut last) = (Vec::new(), Relocation { place: next()?, ..Relocation::default() });
    while all.len() < count {
        let (members, flags) = (next().filter(|&members| members <= (count - all.len()) as u64)?, next()?);
        let has = |flag| flags & flag != 0;
        let step = if has(SAME_STEP) { Some(next()?) } else { None };
        if has(SAME_INFO) {
            last.info = next()?;
        }
        if !has(HAS_ADDEND) {
            last.addend = 0;
        } else if has(SAME_ADDEND) {
            last.addend = last.addend.wrapping_add(next()?);
        }
        for _ in 0..members {
            last.place = last.place.wrapping_add(step.or_else(&mut next)?);
            if !has(SAME_INFO) {
                last.info = next()?;
            }
            if has(HAS_ADDEND) && !has(SAME_ADDEND) {
                last.addend = last.addend.wrapping_add(next()?);
            }
            all.push(last);
        }
    }
    Some(all)
}

/// Empty for a table that the library does not have, and `None` for one that lies outside it.
fn table<T: object::Pod>(image: &Image, start: DynamicTag, size: DynamicTag) -> Option<&[T]> {
    let Some((start, size)) = image.dynamic(start).zip(image.dynamic(size)) else { return Some(&[]) };
    object::pod::slice_from_all_bytes(image.at(start).get(..usize::try_from(size).ok()?)?).ok()
}

/// `None` if any of them is damaged.
pub(crate) fn read(image: &Image) -> Option<Pointers> {
    let (relative, absolute, of_linker) = match image.architecture {
        Architecture::Aarch64 => {
            (elf::R_AARCH64_RELATIVE, elf::R_AARCH64_ABS64, [elf::R_AARCH64_GLOB_DAT, elf::R_AARCH64_JUMP_SLOT])
        }
        Architecture::X86_64 => {
            (elf::R_X86_64_RELATIVE, elf::R_X86_64_64, [elf::R_X86_64_GLOB_DAT, elf::R_X86_64_JUMP_SLOT])
        }
    };
    let most = image.bytes.len() / size_of::<u64>();
    let packed = table::<u8>(image, elf::DT_ANDROID_RELA, elf::DT_ANDROID_RELASZ)?;
    let mut relocations = if packed.is_empty() { Vec::new() } else { unpack(packed, most)? };
    for (start, size) in [(elf::DT_RELA, elf::DT_RELASZ), (elf::DT_JMPREL, elf::DT_PLTRELSZ)] {
        relocations.extend(table::<Rela64<Le>>(image, start, size)?.iter().map(|rela| Relocation {
            place: rela.r_offset.get(Le),
            info: rela.r_info.get(Le),
            addend: rela.r_addend.get(Le).cast_unsigned(),
        }));
    }
    for (start, size) in [(elf::DT_RELR, elf::DT_RELRSZ), (elf::DT_ANDROID_RELR, elf::DT_ANDROID_RELRSZ)] {
        for place in RelrIterator::<Header>::new(Le, table::<Relr64<Le>>(image, start, size)?).take(most) {
            let addend = u64::from_le_bytes(*image.at(place).first_chunk()?);
            relocations.push(Relocation { place, info: relative.0.into(), addend });
        }
    }
    let mut pointers = Vec::new();
    for Relocation { place, info, addend } in relocations.into_iter().filter(|relocation| relocation.info != 0) {
        let (kind, index) = (RelocationType(info as u32), (info >> 32) as usize);
        let defined_at = if index == 0 { Some(0) } else { image.symbol(index)?.address };
        let pointer = match defined_at.map(|address| address.wrapping_add(addend)) {
            _ if !image.is_mapped(place) => return None,
            Some(address) if kind == relative || kind == absolute => Pointer::InData(address),
            Some(address) if of_linker.contains(&kind) => Pointer::InLinkersTable(address),
            None => Pointer::Import(index),
            Some(_) => continue,
        };
        pointers.push((place, pointer));
    }
    Some(pointers.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::{Relocation, unpack};

    #[test]
    fn a_packed_group_gives_once_what_its_members_share() {
        // Three from address 16. Two share their step and info; the third has everything of its own, and no addend.
        let packed = b"APS2\x03\x10\x02\x0b\x08\x05\x20\x7f\x01\x00\x18\x06";
        let relocation = |place, info, addend| Relocation { place, info, addend };
        assert_eq!(unpack(packed, 3).unwrap(), [relocation(24, 5, 32), relocation(32, 5, 31), relocation(56, 6, 0)]);
        assert_eq!(unpack(packed, 2), None);
        assert_eq!(unpack(&packed[..packed.len() - 1], 3), None);
    }
}
