//! Randomness addressed by key rather than drawn in order, so that a run with a fault and the same run without it share
//! all their noise, and a rank can be replayed alone.

/// What a number is for. Different topics are independent.
#[derive(Clone, Copy)]
pub enum Topic {
    Card,
    Host,
    Op,
    Link,
    Stall,
    Placement,
    Clock,
    Sequence,
    Report,
    Batch,
    Routing,
}

#[derive(Clone, Copy)]
pub struct Noise(u64);

impl Noise {
    pub fn new(seed: u64) -> Self {
        Self(seed).of(0)
    }

    pub fn on(self, topic: Topic) -> Self {
        self.of(topic as usize)
    }

    /// An independent number for each key, by the SplitMix64 finaliser.
    pub fn of(self, key: usize) -> Self {
        let mut x = self.0.wrapping_add((key as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(x ^ (x >> 31))
    }

    /// Uniform in `0..1`.
    pub fn unit(self) -> f64 {
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in `0..bound`.
    pub fn below(self, bound: usize) -> usize {
        (self.0 % bound as u64) as usize
    }

    /// A factor within `spread` of 1, most often near 1.
    pub fn around(self, spread: f64) -> f64 {
        let halves = (self.0 >> 32) + (self.0 & 0xffff_ffff);
        1.0 + spread * (halves as f64 / (1u64 << 32) as f64 - 1.0)
    }
}
