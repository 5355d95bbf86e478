//! Writes a model file. Whatever a table links to is written before the table.

use std::marker::PhantomData;

use flatbuffers::{FlatBufferBuilder, Push, TableUnfinishedWIPOffset, WIPOffset};

use crate::{FILE_IDENTIFIER, Field, Link, List, Model, Number, Text, Value};

/// The schema wants the data of a buffer on a multiple of this many bytes.
const DATA_ALIGNMENT: usize = 16;
/// The link to the root table, and the file's identifier.
const HEADER_BYTES: usize = 8;

pub struct Writer(FlatBufferBuilder<'static>);

impl Default for Writer {
    fn default() -> Self {
        Writer(FlatBufferBuilder::with_capacity(2048))
    }
}

impl Writer {
    pub fn table<Table>(&mut self) -> TableWriter<'_, Table> {
        TableWriter { start: self.0.start_table(), builder: &mut self.0, table: PhantomData }
    }

    pub fn numbers<N: Number + Push + 'static>(&mut self, items: &[N]) -> List<N> {
        Link::new(self.0.create_vector(items))
    }

    pub fn tables<Table>(&mut self, items: &[Link<Table>]) -> List<Link<Table>> {
        Link::new(self.0.create_vector_from_iter(items.iter().map(|link| link.stored())))
    }

    pub fn text(&mut self, text: &str) -> Text {
        Link::new(self.0.create_string(text))
    }

    /// The data of a buffer, aligned in the finished file.
    pub fn data(&mut self, bytes: &[u8]) -> List<u8> {
        self.align_start_of(bytes.len());
        self.numbers(bytes)
    }

    pub fn finish(mut self, model: Link<Model>) -> Vec<u8> {
        self.align_start_of(HEADER_BYTES);
        self.0.finish(model.stored(), Some(FILE_IDENTIFIER));
        self.0.finished_data().to_vec()
    }

    /// The file grows from its end towards its start. So what is aligned from the end is aligned from the start too,
    /// once the header is.
    fn align_start_of(&mut self, next_bytes: usize) {
        while !(self.0.unfinished_data().len() + next_bytes).is_multiple_of(DATA_ALIGNMENT) {
            self.0.push(0u8);
        }
    }
}

/// A table whose fields are being written. They lie in the file in the order of the calls.
#[must_use]
pub struct TableWriter<'a, Table> {
    builder: &'a mut FlatBufferBuilder<'static>,
    start: WIPOffset<TableUnfinishedWIPOffset>,
    table: PhantomData<Table>,
}

impl<Table> TableWriter<'_, Table> {
    /// Writes the value even where it is the schema's default.
    pub fn set<V: Value>(self, field: Field<Table, V>, value: V) -> Self {
        self.set_code(field, value.stored())
    }

    /// Leaves the field out where there is no value.
    pub fn set_some<V: Value>(self, field: Field<Table, V>, value: Option<V>) -> Self {
        match value {
            Some(value) => self.set(field, value),
            None => self,
        }
    }

    /// Gives an enum field any code, even one that the schema does not have.
    pub fn set_code<V: Value>(self, field: Field<Table, V>, code: V::Stored) -> Self {
        self.builder.push_slot_always(flatbuffers::field_index_to_field_offset(field.index()), code);
        self
    }

    pub fn end(self) -> Link<Table> {
        Link::new(self.builder.end_table(self.start))
    }
}
