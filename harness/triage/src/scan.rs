//! Finds every report in a file, whatever its form.

use std::io::{BufRead, BufReader, Cursor, Read};

use crate::native::protobuf;
use crate::{Kind, Report, diagnose, export, limits, log};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is larger than the limit of {0} bytes")]
    TooLarge(u64),
    #[error("it starts like a protobuf tombstone, but is damaged or cut off: {0}")]
    Protobuf(#[from] prost::DecodeError),
    #[error("it starts like a table, but cannot be read as one: {0}")]
    Table(#[from] csv::Error),
    #[error("it has more tensors, inputs or outputs than the limits allow")]
    TooComplex,
    #[error("it has no line of the form `class -> name:`, so it is not a mapping.txt of R8 or ProGuard")]
    NotMapping,
}

/// Bytes at the start of a file that tell its form.
const START_BYTES: u64 = 64 << 10;

/// Calls `found` with each diagnosed report, in the order in which they start.
pub fn scan(input: impl Read, mut found: impl FnMut(Report)) -> Result<(), Error> {
    scan_with_noise(input, |report| {
        if report.kind != Kind::Unrecognised {
            found(report);
        }
    })
}

/// As `scan`, and gives an unrecognised report for each row of an export that holds no failure, for each
/// exception that ended the app and has nothing to do with TFLite, and for the first line that is too long to read.
pub fn scan_with_noise(input: impl Read, mut found: impl FnMut(Report)) -> Result<(), Error> {
    let found = &mut |mut report: Report| {
        diagnose(&mut report, &[]);
        found(report);
    };
    let mut input = BufReader::new(input);
    if protobuf::is_start(input.fill_buf()?) {
        protobuf::read(&read_whole(input, limits::PROTOBUF_BYTES)?)?.into_iter().for_each(found);
        return Ok(());
    }
    let mut decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(input);
    let mut start = Vec::new();
    decoded.by_ref().take(START_BYTES).read_to_end(&mut start)?;
    let form = export::form_of(&start);
    let text = Cursor::new(start).chain(decoded);
    match form {
        Some(form) => export::read(form, &read_whole(text, limits::EXPORT_BYTES)?, found),
        None => log::read(text, found),
    }
}

fn read_whole(input: impl Read, limit: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    if input.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(Error::TooLarge(limit));
    }
    Ok(bytes)
}
