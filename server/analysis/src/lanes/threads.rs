//! Sets of a block's threads, and how sure it is that they get somewhere.

use std::ops::{BitAnd, BitOr, Sub};

pub const MAX_THREADS: u32 = 1024;

/// Threads by their rank in the block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Threads([u64; MAX_THREADS as usize / 64]);

impl Threads {
    pub fn first(count: usize) -> Threads {
        let below = |word: usize| count.saturating_sub(word * 64).min(64) as u32;
        Threads(std::array::from_fn(|word| u64::MAX.unbounded_shr(64 - below(word))))
    }

    /// The threads whose value passes a test.
    pub fn passing(values: &[i64], test: impl Fn(i64) -> bool) -> Threads {
        let mut threads = Threads::default();
        for (word, values) in threads.0.iter_mut().zip(values.chunks(64)) {
            *word = values.iter().rev().fold(0, |bits, &value| bits << 1 | u64::from(test(value)));
        }
        threads
    }

    pub fn is_empty(&self) -> bool {
        *self == Threads::default()
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn contains(&self, thread: usize) -> bool {
        self.0[thread / 64] >> (thread % 64) & 1 == 1
    }

    pub fn insert(&mut self, thread: usize) {
        self.0[thread / 64] |= 1 << (thread % 64);
    }

    /// The lanes of one warp.
    pub fn warp(&self, warp: usize) -> u32 {
        (self.0[warp / 2] >> (warp % 2 * 32)) as u32
    }

    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        let (mut word, mut bits) = (0, self.0[0]);
        std::iter::from_fn(move || {
            while bits == 0 {
                word += 1;
                bits = *self.0.get(word)?;
            }
            let thread = word * 64 + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            Some(thread)
        })
    }

    fn zip(mut self, other: Threads, combine: impl Fn(u64, u64) -> u64) -> Threads {
        for (word, other) in self.0.iter_mut().zip(other.0) {
            *word = combine(*word, other);
        }
        self
    }
}

impl FromIterator<usize> for Threads {
    fn from_iter<I: IntoIterator<Item = usize>>(ranks: I) -> Threads {
        let mut threads = Threads::default();
        ranks.into_iter().for_each(|rank| threads.insert(rank));
        threads
    }
}

impl BitAnd for Threads {
    type Output = Threads;

    fn bitand(self, other: Threads) -> Threads {
        self.zip(other, |a, b| a & b)
    }
}

impl BitOr for Threads {
    type Output = Threads;

    fn bitor(self, other: Threads) -> Threads {
        self.zip(other, |a, b| a | b)
    }
}

impl Sub for Threads {
    type Output = Threads;

    fn sub(self, other: Threads) -> Threads {
        self.zip(other, |a, b| a & !b)
    }
}

/// What must be true of unknown values for some code to run: a bit for each condition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Premises {
    holds: u64,
    fails: u64,
}

impl Premises {
    pub const NONE: Premises = Premises { holds: 0, fails: 0 };
    /// There is work to do: an unknown size is not 0, and fills the first block.
    pub const NOT_EMPTY: Premises = Premises { holds: 0b001, fails: 0 };
    /// An unknown size is large: a loop over it comes round again.
    pub const LARGE: Premises = Premises { holds: 0b011, fails: 0 };
    /// The thread's own data sends it this way.
    pub const DATA: Premises = Premises { holds: 0b100, fails: 0 };

    /// That the `number`th unknown condition of the whole block has this outcome.
    pub fn mode(number: u32, outcome: bool) -> Option<Premises> {
        let bit = 0b1000_u64.unbounded_shl(number);
        (bit != 0).then_some(if outcome {
            Premises { holds: bit, fails: 0 }
        } else {
            Premises { holds: 0, fails: bit }
        })
    }

    /// None if they contradict each other.
    pub fn and(self, other: Premises) -> Option<Premises> {
        let both = Premises { holds: self.holds | other.holds, fails: self.fails | other.fails };
        (both.holds & both.fails == 0).then_some(both)
    }

    pub fn has_mode(self) -> bool {
        !Premises { holds: 0b111, fails: 0 }.implies(self)
    }

    pub fn implies(self, other: Premises) -> bool {
        other.holds & !self.holds == 0 && other.fails & !self.fails == 0
    }

    /// Whether some run meets both, given that each can be met. Conditions may be tied to each other
    /// in ways that we can't see, so one set must hold the other.
    pub fn can_meet(self, other: Premises) -> bool {
        let own_data = |premises: Premises| premises.implies(Premises::DATA);
        let shared =
            |premises: Premises| Premises { holds: premises.holds & !Premises::DATA.holds, ..premises };
        !(own_data(self) && own_data(other))
            && (shared(self).implies(shared(other)) || shared(other).implies(shared(self)))
    }
}

/// The threads at one point: no others than `may`, and at least `sure` if the premises are true.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Reach {
    pub may: Threads,
    pub sure: Threads,
    pub premises: Premises,
}

impl Reach {
    pub fn exactly(threads: Threads) -> Reach {
        Reach { may: threads, sure: threads, premises: Premises::NONE }
    }

    pub fn and(&self, other: &Reach) -> Reach {
        let may = self.may & other.may;
        match self.premises.and(other.premises) {
            Some(premises) => Reach { may, sure: self.sure & other.sure, premises },
            None => Reach { may, ..Reach::default() },
        }
    }

    pub fn or(&self, other: &Reach) -> Reach {
        let may = self.may | other.may;
        let covers = |a: &Reach, b: &Reach| (b.sure - a.sure).is_empty();
        match self.premises.and(other.premises) {
            _ if covers(self, other) => Reach { may, ..*self },
            _ if covers(other, self) => Reach { may, ..*other },
            Some(premises) => Reach { may, sure: self.sure | other.sure, premises },
            None => Reach { may, ..*self },
        }
    }
}
