use super::Timeline;

/// Where a call stands on its rank and among its members.
pub struct Timing {
    pub ordinal: i64,
    pub gap_us: Option<f64>,
    pub wait_us: f64,
    pub members: i64,
    pub last_rank: i64,
}

/// Each row's timing. Only what depends on earlier calls is kept, since a large job has millions.
pub struct Timings {
    timeline: Timeline,
    rows: Vec<Place>,
}

#[derive(Clone, Copy)]
struct Place {
    /// Beyond all calls for a row that has none.
    call: u32,
    ordinal: u32,
    /// Negative if the call before was not captured.
    gap_ns: i64,
}

impl Timeline {
    /// `steps` are by row.
    pub fn timings(self, steps: &[Option<i64>]) -> Timings {
        let step = |call: usize| steps[self.calls[call].row];
        let mut rows = vec![Place { call: u32::MAX, ordinal: 0, gap_ns: 0 }; steps.len()];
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
            rows[call.row] = Place {
                call: index as u32,
                ordinal: *counts.entry(step(index)).and_modify(|count| *count += 1).or_insert(0),
                gap_ns: previous.filter(follows).map_or(-1, |_| call.start.saturating_sub(busy_until).max(0)),
            };
            busy_until = busy_until.max(call.end);
        }
        Timings { timeline: self, rows }
    }
}

impl Timings {
    pub fn of(&self, row: usize) -> Option<Timing> {
        let (Timeline { calls, matches }, Place { call, ordinal, gap_ns }) = (&self.timeline, self.rows[row]);
        let matched = &matches[calls.get(call as usize)?.matched];
        Some(Timing {
            ordinal: ordinal.into(),
            gap_us: (gap_ns >= 0).then(|| gap_ns as f64 / 1e3),
            wait_us: self.timeline.wait_ns(call as usize) as f64 / 1e3,
            members: matched.members.len() as i64,
            last_rank: calls[matched.last].rank,
        })
    }
}
