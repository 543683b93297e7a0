use super::Timeline;

/// Where a call stands on its rank and among its members.
#[derive(Clone, Copy)]
pub struct Timing {
    pub ordinal: u32,
    pub gap_us: Option<f64>,
    pub wait_us: f64,
    pub members: u32,
    pub last_rank: i64,
}

impl Timeline {
    /// By row, as `steps` are.
    pub fn timings(&self, steps: &[Option<i64>]) -> Vec<Option<Timing>> {
        let step = |call: usize| steps[self.calls[call].row];
        let mut timings = vec![None; steps.len()];
        let (mut counts, mut busy_until) = (foldhash::HashMap::default(), i64::MIN);
        for (index, call) in self.calls.iter().enumerate() {
            let previous = self.previous(index);
            if previous.is_none() {
                counts.clear();
                busy_until = i64::MIN;
            }
            let follows = |&previous: &usize| {
                step(index).zip(step(previous)).is_none_or(|(step, before)| step.saturating_sub(before) <= 1)
            };
            let matched = &self.matches[call.matched];
            let timing = Timing {
                ordinal: *counts.entry(step(index)).and_modify(|count| *count += 1).or_insert(0),
                gap_us: previous.filter(follows).map(|_| call.start.saturating_sub(busy_until).max(0) as f64 / 1e3),
                wait_us: self.wait_ns(index) as f64 / 1e3,
                members: matched.members.len() as u32,
                last_rank: self.calls[matched.last].rank,
            };
            timings[call.row] = Some(timing);
            busy_until = busy_until.max(call.end);
        }
        timings
    }
}
