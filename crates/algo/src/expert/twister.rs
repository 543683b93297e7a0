//! The draws of Python's `random.Random`, on which SGLang's fallback depends bit for bit.

const WORDS: usize = 624;
const SHIFT: usize = 397;

/// MT19937.
#[derive(Clone)]
pub(super) struct Twister {
    state: [u32; WORDS],
    /// What the state gives out, of which those before `next` are used.
    words: [u32; WORDS],
    next: usize,
}

impl Twister {
    /// Seeded with an array of one word, as Python seeds it with a small integer.
    pub fn new(seed: u32) -> Self {
        let spread = |word: u32, factor: u32| (word ^ (word >> 30)).wrapping_mul(factor);
        let mut state = [19_650_218; WORDS];
        for index in 1..WORDS {
            state[index] = spread(state[index - 1], 1_812_433_253).wrapping_add(index as u32);
        }
        for (round, index) in (1..WORDS).cycle().take(2 * WORDS - 1).enumerate() {
            state[index] = match round < WORDS {
                true => (state[index] ^ spread(state[index - 1], 1_664_525)).wrapping_add(seed),
                false => (state[index] ^ spread(state[index - 1], 1_566_083_941)).wrapping_sub(index as u32),
            };
            if index == WORDS - 1 {
                state[0] = state[index];
            }
        }
        state[0] = 1 << 31;
        Twister { state, words: [0; WORDS], next: WORDS }
    }

    #[inline]
    fn word(&mut self) -> u32 {
        if self.next >= WORDS {
            self.twist();
        }
        self.next += 1;
        self.words[self.next - 1]
    }

    fn twist(&mut self) {
        let state = &mut self.state;
        let mut step = |index: usize, next: usize, far: usize| {
            let joined = state[index] & 1 << 31 | state[next] & !(1 << 31);
            state[index] = state[far] ^ (joined >> 1) ^ ((joined & 1) * 0x9908_b0df);
        };
        (0..WORDS - SHIFT).for_each(|index| step(index, index + 1, index + SHIFT));
        (WORDS - SHIFT..WORDS - 1).for_each(|index| step(index, index + 1, index + SHIFT - WORDS));
        step(WORDS - 1, 0, SHIFT - 1);
        self.next = 0;
        self.words = self.state.map(|word| {
            let word = word ^ (word >> 11);
            let word = word ^ (word << 7 & 0x9d2c_5680);
            let word = word ^ (word << 15 & 0xefc6_0000);
            word ^ (word >> 18)
        });
    }

    fn below(&mut self, limit: usize) -> usize {
        loop {
            let value = (self.word() >> (limit as u32).leading_zeros()) as usize;
            if value < limit {
                return value;
            }
        }
    }

    /// `random.sample(range(size), count)`, which draws from a pool if that is smaller than a set would be.
    pub fn sample(&mut self, size: usize, count: usize) -> Vec<usize> {
        let table = std::iter::successors(Some(1), |table| Some(table * 4)).find(|&table| table >= 3 * count);
        let mut drawn = Vec::with_capacity(count);
        if size <= 21 + table.filter(|_| count > 5).unwrap_or(0) {
            let mut pool: Vec<usize> = (0..size).collect();
            drawn.extend((0..count).map(|_| pool.swap_remove(self.below(pool.len()))));
        }
        while drawn.len() < count {
            let value = self.below(size);
            if !drawn.contains(&value) {
                drawn.push(value);
            }
        }
        drawn
    }

    /// A word that `below` would reject swaps an item with itself, which is much faster than a branch that cannot be foreseen.
    pub fn shuffle(&mut self, items: &mut [usize]) {
        let mut left = items.len();
        while left > 1 {
            let value = (self.word() >> (left as u32).leading_zeros()) as usize;
            items.swap(left - 1, value.min(left - 1));
            left -= usize::from(value < left);
        }
    }
}
