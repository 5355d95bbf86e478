//! The bounds of a library's functions, which its unwind table keeps when their names are stripped.

use std::ops::Range;

use gimli::{BaseAddresses, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};

use crate::image::Image;

/// Assembly code has no entry. `None` if there is no table that can be read.
pub(crate) fn function_bounds(image: &Image) -> Option<Vec<Range<u64>>> {
    let address = image.unwind_table?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(address);
    let header = EhFrameHdr::new(image.at(address), LittleEndian).parse(&bases, 8).ok()?;
    let start = header.eh_frame_ptr().direct().ok()?;
    let (bases, entries) = (bases.set_eh_frame(start), EhFrame::new(image.at(start), LittleEndian));
    let table = header.table()?;
    let (mut rows, mut bounds) = (table.iter(&bases), Vec::new());
    while let Some((_, entry)) = rows.next().ok()? {
        let offset = usize::try_from(entry.direct().ok()?.checked_sub(start)?).ok()?;
        let entry = entries.fde_from_offset(&bases, offset.into(), EhFrame::cie_from_offset).ok()?;
        bounds.push(entry.initial_address()..entry.end_address());
    }
    Some(bounds)
}
