//! Makes a new input out of old ones.

use std::ops::Range;

use fastrand::Rng;

/// Twice the longest expression.
const MAX_BYTES: usize = 8192;
/// What tends to break any parser.
const AWKWARD: &str = "0 1 -1 2147483648 9223372036854775807 -9223372036854775808 18446744073709551615 \
    1e308 1e999 0.0000000000000000001 é 😀 İ \u{feff} \u{2028} \0 \\ \" ' \\u0000 \\ud800";

pub struct Mutator {
    rng: Rng,
    words: Vec<&'static str>,
}

impl Mutator {
    pub fn new(seed: u64, words: &'static str) -> Self {
        let words = words.split_ascii_whitespace().chain(AWKWARD.split_ascii_whitespace());
        Self { rng: Rng::with_seed(seed), words: words.chain([" ", "\n", "\r\n", "\t"]).collect() }
    }

    pub fn next(&mut self, corpus: &[Vec<u8>]) -> Vec<u8> {
        let mut input = self.pick(corpus).to_vec();
        // Most inputs get one change, and so stay close to valid.
        for _ in 0..[1, 1, 1, 2, 2, 5][self.rng.usize(..6)] {
            self.change(&mut input, corpus);
            input.truncate(MAX_BYTES);
        }
        input
    }

    /// The seeds come first, and are favoured.
    fn pick<'a>(&mut self, corpus: &'a [Vec<u8>]) -> &'a [u8] {
        &corpus[(self.rng.f64().powi(3) * corpus.len() as f64) as usize]
    }

    fn change(&mut self, input: &mut Vec<u8>, corpus: &[Vec<u8>]) {
        let (span, token) = (self.span(input), self.token(input));
        let word = self.words[self.rng.usize(..self.words.len())].as_bytes().to_vec();
        let (place, with) = match self.rng.usize(..16) {
            0 => (span.start..span.start, vec![self.rng.u8(..)]),
            1 | 2 => (span, Vec::new()),
            3 => (span.clone(), input[span].repeat(1 << self.rng.usize(1..9))),
            4 | 5 => {
                let other = self.pick(corpus);
                (span, other[self.span(other)].to_vec())
            }
            6 => (token, self.pick(corpus).to_vec()),
            7 => (input.len()..input.len(), word),
            8..11 => (token.end..token.end, word),
            11 => (token, word),
            _ => (token.clone(), self.alike(&input[token], corpus)),
        };
        input.splice(place, with);
    }

    /// A number for a number and a name for a name, so that the input tends to stay well formed.
    fn alike(&mut self, token: &[u8], corpus: &[Vec<u8>]) -> Vec<u8> {
        let class = |token: &[u8]| token.last().map(u8::is_ascii_digit);
        for _ in 0..20 {
            let (word, other) = (self.words[self.rng.usize(..self.words.len())], self.pick(corpus));
            let candidate =
                if self.rng.bool() { word.as_bytes() } else { &other[self.token(other)] };
            if class(candidate) == class(token)
                && candidate.iter().skip(1).all(u8::is_ascii_alphanumeric)
            {
                return candidate.into();
            }
        }
        token.into()
    }

    fn span(&mut self, input: &[u8]) -> Range<usize> {
        let start = self.rng.usize(..=input.len());
        start..input.len().min(start + self.rng.usize(1..24))
    }

    /// The word or number at a random place, which may be empty.
    fn token(&mut self, input: &[u8]) -> Range<usize> {
        let (before, after) = input.split_at(self.rng.usize(..=input.len()));
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric();
        let at = before.len();
        at - before.iter().rev().take_while(is_part).count()
            ..at + after.iter().take_while(is_part).count()
    }
}
