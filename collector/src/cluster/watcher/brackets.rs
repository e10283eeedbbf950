//! Finds where a JSON container ends. Every listed byte passes here, so it takes many at a time.

use wide::u8x16;

/// Three vectors. Each byte has a bit in a mask, and the next bit is for an escape at the end.
const BLOCK: usize = 48;

/// How deep in brackets a text is, and whether in a string.
#[derive(Default)]
pub(super) struct Brackets {
    pub depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Brackets {
    /// Follows `bytes` until the depth falls to `floor`, or to their end. Returns how many it took.
    pub fn follow(&mut self, bytes: &[u8], floor: usize) -> usize {
        let (blocks, rest) = bytes.as_chunks();
        for (index, block) in blocks.iter().enumerate() {
            if let Some(used) = self.block(block, BLOCK, floor) {
                return index * BLOCK + used;
            }
        }
        let mut last = [b' '; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        bytes.len() - rest.len() + self.block(&last, rest.len(), floor).unwrap_or(rest.len())
    }

    #[inline(always)]
    fn block(&mut self, block: &[u8; BLOCK], length: usize, floor: usize) -> Option<usize> {
        let mut escaped = u64::from(self.escaped);
        let mut backslashes = mask(block, *b"\\") & !escaped;
        while backslashes != 0 {
            escaped |= 2 << backslashes.trailing_zeros();
            backslashes &= (backslashes - 1) & !escaped;
        }
        // A byte is in a string if an odd number of quotes has come by then.
        let quotes = (mask(block, *b"\"") & !escaped) ^ u64::from(self.in_string);
        let quoted = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |odd, shift| odd ^ (odd << shift));

        let closing = mask(block, *b"]}");
        let mut brackets = (mask(block, *b"[{") | closing) & !quoted;
        while brackets != 0 {
            let at = brackets.trailing_zeros() as usize;
            self.depth = (self.depth + 1).saturating_sub(2 * (closing >> at & 1) as usize);
            if self.depth == floor {
                (self.in_string, self.escaped) = (false, false);
                return Some(at + 1);
            }
            brackets &= brackets - 1;
        }
        (self.in_string, self.escaped) = (quoted >> length & 1 == 1, escaped >> length & 1 == 1);
        None
    }
}

/// A bit for each byte that is one of `wanted`.
#[inline(always)]
fn mask<const N: usize>(block: &[u8; BLOCK], wanted: [u8; N]) -> u64 {
    block.as_chunks().0.iter().rev().fold(0, |mask, bytes| {
        let is = |byte| u8x16::new(*bytes).cmp_eq(u8x16::splat(byte));
        let found = wanted.into_iter().fold(u8x16::splat(0), |found, byte| found | is(byte));
        mask << 16 | u64::from(found.move_mask() as u16)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_string_hides_or_fakes_the_end_wherever_blocks_and_chunks_cut_it() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut text = || -> String {
                (0..rng.usize(..70))
                    .filter_map(|_| rng.choice(*br#"\\"[]{}a"#))
                    .map(char::from)
                    .collect()
            };
            let value = json!({text(): [text(), {text(): []}], text(): text()}).to_string();
            let (input, mut brackets, mut used) = (format!("{value}\"]"), Brackets::default(), 0);
            while used == 0 || brackets.depth > 0 {
                let end = rng.usize(used + 1..=input.len());
                used += brackets.follow(&input.as_bytes()[used..end], 0);
            }
            assert_eq!(input[..used], value);
        }
    }
}
