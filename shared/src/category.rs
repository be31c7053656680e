//! Finding a category by its name in `const` code, which cannot call postcard.

use crate::{FIRST_VERSION, Header};

/// The code of the category `name` of the input called `input`, if the blob has both.
///
/// It reads the [`Payload`](crate::Payload) and the [`Section`](crate::Section)s member by member.
pub const fn category_code(blob: &[u8], input: &str, name: &str) -> Option<f32> {
    let Some((header, payload)) = blob.split_at_checked(Header::BYTES) else { return None };
    if header[4] as u32 == FIRST_VERSION {
        return None;
    }
    let mut payload = Reader(payload);
    payload.skip_words(2);
    payload.skip_program();
    if payload.word() == 1 {
        payload.skip_program();
    }
    let mut inputs = payload.list();
    let (_fields, _notes) = (payload.list(), payload.list());
    let mut section = payload.list().categories();
    let (mut positions, mut lists) = (section.list(), section.list());
    let (mut next, mut is_wanted) = (0, false);
    while let [position] = *positions.take(1).0 {
        while next <= position as usize {
            is_wanted = inputs.list().spells(input);
            inputs.take(size_of::<[f32; 2]>());
            next += 1;
        }
        let mut names = lists.list();
        let mut code = 0.0;
        while is_wanted && !names.0.is_empty() {
            if names.list().spells(name) {
                return Some(code);
            }
            code += 1.0;
        }
    }
    None
}

/// Postcard's bytes from some place on. Past their end, words are 0 and lists are empty.
struct Reader<'b>(&'b [u8]);

impl Reader<'_> {
    const fn take(&mut self, count: usize) -> Self {
        let (taken, rest) = match self.0.split_at_checked(count) {
            Some(parts) => parts,
            None => (self.0, [].as_slice()),
        };
        self.0 = rest;
        Self(taken)
    }

    /// Seven bits in each byte, lowest first. A byte's top bit says that another follows.
    const fn word(&mut self) -> usize {
        let (mut word, mut shift) = (0, 0_u32);
        while let [byte] = *self.take(1).0 {
            word |= (byte as usize & 0x7F).wrapping_shl(shift);
            shift = shift.wrapping_add(7);
            if byte < 0x80 {
                break;
            }
        }
        word
    }

    const fn skip_words(&mut self, mut count: usize) {
        while count > 0 {
            self.word();
            count -= 1;
        }
    }

    /// A list or a text: its length, and so many bytes.
    const fn list(&mut self) -> Self {
        let length = self.word();
        self.take(length)
    }

    const fn skip_program(&mut self) {
        self.word();
        self.list();
        self.skip_words(2);
    }

    /// The contents of the categories' section, in a list of sections.
    const fn categories(mut self) -> Self {
        while !self.0.is_empty() {
            match self.word() {
                0 => self.skip_words(7),
                1 => self.skip_words(2),
                2 => _ = self.list(),
                _ => break,
            }
        }
        self
    }

    const fn spells(self, text: &str) -> bool {
        let (mut own, mut other) = (self.0, text.as_bytes());
        while let ([a, own_rest @ ..], [b, other_rest @ ..]) = (own, other)
            && *a == *b
        {
            (own, other) = (own_rest, other_rest);
        }
        own.is_empty() && other.is_empty()
    }
}
