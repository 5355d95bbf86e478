//! Reads a flatbuffer from a file, a field at a time, trusting none of its offsets.
//!
//! The readers of the FlatBuffers libraries need the whole file in memory, and say only that a damaged one is invalid.
//! This one never loads the weights, and tells a file that is cut short from one that is damaged otherwise.

use std::cell::{Cell, RefCell};
use std::io::{Read, Seek, SeekFrom};
use std::marker::PhantomData;

use schema::{Field, Link, List, Number, Text};

use crate::limits;

#[derive(Debug)]
pub(super) enum Damage {
    /// Something lies at or ends at this place, which is past the end of the file.
    Beyond(u64),
    Malformed(&'static str),
    TooComplex,
    Io(std::io::Error),
}

pub(super) type Result<T> = std::result::Result<T, Damage>;

pub(super) trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

pub(super) struct Flat<'a> {
    source: RefCell<&'a mut dyn Source>,
    pub(super) length: u64,
    /// Tables may share their parts, so a small file can describe a huge tree.
    budget: Cell<u64>,
}

/// A table in the file, which is taken to be a `T` of the schema.
pub(super) struct Table<'f, 'a, T> {
    flat: &'f Flat<'a>,
    start: u64,
    /// Where the list of its fields' offsets starts, and that list's size.
    fields: u64,
    field_bytes: u16,
    kind: PhantomData<T>,
}

impl<'a> Flat<'a> {
    pub(super) fn new(source: &'a mut dyn Source) -> std::io::Result<Self> {
        let length = source.seek(SeekFrom::End(0))?;
        Ok(Flat { source: source.into(), length, budget: limits::MODEL_READS.into() })
    }

    pub(super) fn check(&self, start: u64, count: u64) -> Result<()> {
        let end = start.saturating_add(count);
        if end > self.length { Err(Damage::Beyond(end)) } else { Ok(()) }
    }

    pub(super) fn bytes(&self, start: u64, count: u64) -> Result<Vec<u8>> {
        self.check(start, count)?;
        self.budget.set(self.budget.get().checked_sub(1 + count / 32).ok_or(Damage::TooComplex)?);
        let (mut bytes, mut source) = (vec![0; count as usize], self.source.borrow_mut());
        source.seek(SeekFrom::Start(start)).and_then(|_| source.read_exact(&mut bytes)).map_err(Damage::Io)?;
        Ok(bytes)
    }

    fn number(&self, start: u64, width: u64) -> Result<u64> {
        Ok(little_endian(&self.bytes(start, width)?))
    }

    /// The table that the offset at `link` points to.
    pub(super) fn table<T>(&self, link: u64) -> Result<Table<'_, 'a, T>> {
        let start = link + self.number(link, 4)?;
        let back = i64::from((self.number(start, 4)? as u32).cast_signed());
        let fields = start.checked_add_signed(-back).ok_or(Damage::Malformed("a table points before the file"))?;
        Ok(Table { flat: self, start, fields, field_bytes: self.number(fields, 2)? as u16, kind: PhantomData })
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Bytes in a link, and in the count that starts a list.
const WORD: u64 = 4;

impl<'f, 'a, T> Table<'f, 'a, T> {
    fn place<V>(&self, field: Field<T, V>) -> Result<Option<u64>> {
        let slot = 4 + 2 * field.index();
        let offset = if slot < self.field_bytes { self.flat.number(self.fields + u64::from(slot), 2)? } else { 0 };
        Ok((offset > 0).then_some(self.start + offset))
    }

    /// Where the items of a list or a text start, and how many there are. All of them lie in the file.
    fn items<V>(&self, field: Field<T, Link<V>>, item_bytes: u64) -> Result<(u64, u64)> {
        let Some(link) = self.place(field)? else { return Ok((0, 0)) };
        let start = link + self.flat.number(link, WORD)?;
        let count = self.flat.number(start, WORD)?;
        self.flat.check(start + WORD, count * item_bytes)?;
        Ok((start + WORD, count))
    }

    /// A number or the code of an enum, read as unsigned; 0 when it is absent.
    pub(super) fn number<N: Number>(&self, field: Field<T, N>) -> Result<u64> {
        self.place(field)?.map_or(Ok(0), |place| self.flat.number(place, N::BYTES))
    }

    /// Checks that a list lies in the file, without reading it.
    pub(super) fn check<N: Number>(&self, field: Field<T, List<N>>) -> Result<()> {
        self.items(field, N::BYTES).map(drop)
    }

    pub(super) fn integers(&self, field: Field<T, List<i32>>) -> Result<Vec<i32>> {
        let (start, count) = self.items(field, i32::BYTES)?;
        let bytes = self.flat.bytes(start, count * i32::BYTES)?;
        Ok(bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect())
    }

    /// The bits of the first number of a list.
    pub(super) fn first<N: Number>(&self, field: Field<T, List<N>>) -> Result<Option<u64>> {
        let (start, count) = self.items(field, N::BYTES)?;
        let bytes = self.flat.bytes(start, count.min(1) * N::BYTES)?;
        Ok((count > 0).then(|| little_endian(&bytes)))
    }

    pub(super) fn text(&self, field: Field<T, Text>) -> Result<String> {
        let (start, count) = self.items(field, 1)?;
        Ok(String::from_utf8_lossy(&self.flat.bytes(start, count.min(limits::TEXT as u64))?).into_owned())
    }

    pub(super) fn table<U>(&self, field: Field<T, Link<U>>) -> Result<Option<Table<'f, 'a, U>>> {
        self.place(field)?.map(|link| self.flat.table(link)).transpose()
    }

    pub(super) fn tables<U>(&self, field: Field<T, List<Link<U>>>) -> Result<Vec<Table<'f, 'a, U>>> {
        let (start, count) = self.items(field, WORD)?;
        (0..count).map(|index| self.flat.table(start + WORD * index)).collect()
    }

    /// One table of a list, if it has that many.
    pub(super) fn item<U>(&self, field: Field<T, List<Link<U>>>, index: u64) -> Result<Option<Table<'f, 'a, U>>> {
        let (start, count) = self.items(field, WORD)?;
        (index < count).then(|| self.flat.table(start + WORD * index)).transpose()
    }
}
