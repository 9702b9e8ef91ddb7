//! Adding a column to the Arrow schema that a Parquet file may carry.
//!
//! That schema holds what Parquet's own cannot, such as time zones and categories, and readers drop
//! or refuse it if it lacks a column. It is a FlatBuffer, whose offsets all point forwards. So a new
//! message, schema and list of fields are put before the old buffer, and point into it. The Arrow
//! crates would do this too, at many times the time to compile.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// The key in a Parquet file's metadata.
pub(super) const KEY: &str = "ARROW:schema";

/// What an Arrow message starts with, before its length.
const CONTINUATION: [u8; 4] = [0xFF; 4];
/// The numbers of Arrow's `MessageHeader::Schema`, `Type::FloatingPoint` and `Precision::DOUBLE`.
const SCHEMA: u32 = 1;
const FLOATING_POINT: u32 = 3;
const DOUBLE: u32 = 2;
/// A slot that is filled in once its target is placed.
const LINK: Option<u32> = Some(0);

/// `encoded` with a last field `name` of nullable doubles; `None` if it is not a schema.
pub(super) fn with_double(encoded: &str, name: &str) -> Option<String> {
    let bytes = STANDARD.decode(encoded).ok()?;
    let old = OldBuffer(bytes.strip_prefix(&CONTINUATION).unwrap_or(&bytes).get(4..)?);
    let old_message = old.follow(0)?;
    let old_schema = old.follow(old.slot(old_message, 2)?)?;
    let old_fields = old.follow(old.slot(old_schema, 1)?)?;
    let field_count = old.number::<4>(old_fields).filter(|&count| count < old.0.len() / 4)?;
    let short =
        |table, index| old.slot(table, index).and_then(|at| old.number::<2>(at)).map(|n| n as u32);
    let old_metadata = old.slot(old_schema, 2).and_then(|at| old.follow(at));
    let old_features = old.slot(old_schema, 3).and_then(|at| old.follow(at));

    let mut new = NewBuffer(vec![0; 4]);
    // Version, kind of header, header.
    let message = new.table(0, &[short(old_message, 0), Some(SCHEMA), LINK]);
    // Endianness, fields, metadata, features.
    let slots = [short(old_schema, 0), LINK, old_metadata.and(LINK), old_features.and(LINK)];
    let schema = new.table(message[2], &slots);
    let fields = new.vector(schema[1], field_count + 1, &vec![0; 4 * (field_count + 1)]);
    // Name, nullable, kind of type, type, dictionary, children.
    let slots = [LINK, Some(1), Some(FLOATING_POINT), LINK, None, LINK];
    let field = new.table(fields + 4 * field_count, &slots);
    new.vector(field[0], name.len(), &[name.as_bytes(), b"\0"].concat());
    new.table(field[3], &[Some(DOUBLE)]);
    new.vector(field[5], 0, &[]);

    new.align(8);
    let old_start = new.0.len();
    for index in 0..field_count {
        new.link(fields + 4 * index, old_start + old.follow(old_fields + 4 + 4 * index)?);
    }
    for (slot, target) in [(schema[2], old_metadata), (schema[3], old_features)] {
        if let Some(target) = target {
            new.link(slot, old_start + target);
        }
    }
    new.0.extend(old.0);
    new.align(8);
    let length = u32::try_from(new.0.len()).ok()?.to_le_bytes();
    Some(STANDARD.encode([&CONTINUATION[..], &length, &new.0].concat()))
}

struct OldBuffer<'a>(&'a [u8]);

impl OldBuffer<'_> {
    fn number<const BYTES: usize>(&self, at: usize) -> Option<usize> {
        let bytes = self.0.get(at..)?.first_chunk::<BYTES>()?;
        Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// Where the offset at `at` points.
    fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(self.number::<4>(at)?).filter(|&target| target < self.0.len())
    }

    /// Where field `index` of a table is, if it is there.
    fn slot(&self, table: usize, index: usize) -> Option<usize> {
        let back = self.number::<4>(table)? as u32 as i32;
        let vtable = table.checked_add_signed((back as isize).checked_neg()?)?;
        let entry = Some(4 + 2 * index).filter(|&entry| Some(entry) < self.number::<2>(vtable))?;
        self.number::<2>(vtable + entry).filter(|&offset| offset > 0).map(|offset| table + offset)
    }
}

struct NewBuffer(Vec<u8>);

impl NewBuffer {
    fn align(&mut self, bytes: usize) {
        self.0.resize(self.0.len().next_multiple_of(bytes), 0);
    }

    fn link(&mut self, from: usize, to: usize) {
        self.0[from..from + 4].copy_from_slice(&((to - from) as u32).to_le_bytes());
    }

    /// Appends a table that the offset at `from` points to, and returns where each slot is. Every
    /// slot has four bytes: a narrower number is their first, as they are little-endian.
    fn table(&mut self, from: usize, slots: &[Option<u32>]) -> Vec<usize> {
        let offset = |index: usize| 4 + 4 * index;
        self.align(4);
        let vtable = self.0.len();
        let entries = (0..slots.len()).map(|index| slots[index].map_or(0, |_| offset(index)));
        let sizes = [4 + 2 * slots.len(), offset(slots.len())];
        self.0.extend(sizes.into_iter().chain(entries).flat_map(|n| (n as u16).to_le_bytes()));
        self.align(4);
        let table = self.0.len();
        self.link(from, table);
        self.0.extend(((table - vtable) as u32).to_le_bytes());
        self.0.extend(slots.iter().flat_map(|slot| slot.unwrap_or(0).to_le_bytes()));
        (0..slots.len()).map(|index| table + offset(index)).collect()
    }

    /// Appends a vector or string that the offset at `from` points to, and returns where its items are.
    fn vector(&mut self, from: usize, length: usize, items: &[u8]) -> usize {
        self.align(4);
        self.link(from, self.0.len());
        self.0.extend((length as u32).to_le_bytes());
        self.0.extend(items);
        self.0.len() - items.len()
    }
}
