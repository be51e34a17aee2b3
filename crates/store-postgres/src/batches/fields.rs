//! The fields of binary COPY, taken a column at a time. Each type then has a tight loop, in which no row waits for
//! the one before.

use arrow_array::{ArrowPrimitiveType, LargeBinaryArray, PrimitiveArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use rows::{SHORT_BYTES, Value};

/// What a field holds.
pub(super) enum Cell<T> {
    Common(T),
    /// A value that Arrow cannot hold.
    Rare(Value<'static>),
}

/// Some rows, and how far they have been read. A method gives none if a field is not of its kind.
pub(super) struct Fields<'a> {
    /// For each row, the data from its next field on.
    rests: Vec<&'a [u8]>,
    /// Of the last column.
    rare: Vec<(usize, Value<'static>)>,
}

impl<'a> Fields<'a> {
    pub(super) fn new(rests: Vec<&'a [u8]>) -> Self {
        Self { rests, rare: Vec::new() }
    }

    /// The rare values of the column that was just taken.
    pub(super) fn take_rare(&mut self) -> Vec<(usize, Value<'static>)> {
        std::mem::take(&mut self.rare)
    }

    /// Takes a column of values of one width.
    #[inline(never)]
    pub(super) fn values<T: Copy + Default>(
        &mut self,
        read: impl Fn(&[u8]) -> Option<Cell<T>>,
    ) -> Option<(Vec<T>, Option<NullBuffer>)> {
        let mut values = vec![T::default(); self.rests.len()];
        let mut nulls = Nulls::new(values.len());
        for (row, (rest, value)) in self.rests.iter_mut().zip(&mut values).enumerate() {
            match take_field(rest)? {
                None => nulls.add(row),
                Some(field) => match read(field)? {
                    Cell::Common(common) => *value = common,
                    Cell::Rare(rare) => {
                        self.rare.push((row, rare));
                        nulls.add(row);
                    }
                },
            }
        }
        Some((values, nulls.finish()))
    }

    pub(super) fn primitives<T: ArrowPrimitiveType>(
        &mut self,
        read: impl Fn(&[u8]) -> Option<Cell<T::Native>>,
    ) -> Option<PrimitiveArray<T>> {
        self.values(read).map(|(values, nulls)| PrimitiveArray::new(values.into(), nulls))
    }

    /// Takes a column of values of any length, as they are.
    pub(super) fn bytes(&mut self) -> Option<LargeBinaryArray> {
        let mut nulls = Nulls::new(self.rests.len());
        let (mut offsets, mut total) = (vec![0; self.rests.len() + 1], 0);
        for (row, (rest, end)) in self.rests.iter().zip(&mut offsets[1..]).enumerate() {
            match take_field(&mut { *rest })? {
                Some(field) => total += field.len(),
                None => nulls.add(row),
            }
            *end = total as i64;
        }
        let (mut bytes, mut start) = (vec![0; total + SHORT_BYTES], 0);
        for (rest, end) in self.rests.iter_mut().zip(&offsets[1..]) {
            let (from, to, length) = (&rest[4..], &mut bytes[start..], *end as usize - start);
            match (from.first_chunk::<SHORT_BYTES>(), to.first_chunk_mut()) {
                (Some(from), Some(to)) if length <= SHORT_BYTES => *to = *from,
                _ => copy_long(&from[..length], to),
            }
            (*rest, start) = (&from[length..], *end as usize);
        }
        bytes.truncate(total);
        LargeBinaryArray::try_new(OffsetBuffer::new(offsets.into()), bytes.into(), nulls.finish())
            .ok()
    }
}

/// Inlined, the compiler would make one call of both ways to copy.
#[inline(never)]
fn copy_long(from: &[u8], to: &mut [u8]) {
    to[..from.len()].copy_from_slice(from);
}

/// Takes a field, which is none for NULL, if all of it is there.
#[inline(always)]
pub(super) fn take_field<'a>(rest: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let (length, after) = rest.split_first_chunk()?;
    let Ok(length) = usize::try_from(i32::from_be_bytes(*length)) else {
        *rest = after;
        return Some(None);
    };
    let field;
    (field, *rest) = after.split_at_checked(length)?;
    Some(Some(field))
}

struct Nulls(BooleanBufferBuilder);

impl Nulls {
    fn new(rows: usize) -> Self {
        let mut valid = BooleanBufferBuilder::new(rows);
        valid.append_n(rows, true);
        Self(valid)
    }

    #[inline(always)]
    fn add(&mut self, row: usize) {
        self.0.set_bit(row, false);
    }

    fn finish(mut self) -> Option<NullBuffer> {
        Some(NullBuffer::new(self.0.finish())).filter(|nulls| nulls.null_count() > 0)
    }
}
