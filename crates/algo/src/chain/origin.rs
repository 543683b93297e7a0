use super::Timeline;

impl Timeline {
    /// Each call's row, with the rank that its lateness goes back to. The arguments are by row.
    pub fn origins(
        &self,
        step: impl Fn(usize) -> Option<i64>,
        excess_us: impl Fn(usize) -> f64,
        min_share: impl Fn(usize) -> f64,
    ) -> Vec<(usize, i64)> {
        let step = |call: usize| step(self.calls[call].row);
        let before = |call: usize| self.previous(call).filter(|&previous| step(previous) == step(call));
        let mut own = Vec::with_capacity(self.calls.len());
        for (index, call) in self.calls.iter().enumerate() {
            own.push(before(index).map_or(0.0, |previous| own[previous]) + excess_us(call.row));
        }
        // For each match, the rank with the most excess on the path that ends in it, and that excess.
        let mut carried: Vec<Option<(i64, f64)>> = vec![None; self.matches.len()];
        let mut origins = Vec::with_capacity(self.calls.len());
        for place in self.causal_order() {
            let matched = &self.matches[place];
            let last = &self.calls[matched.last];
            let inherited = before(matched.last).and_then(|previous| carried[self.calls[previous].matched]);
            let (origin, excess) =
                inherited.filter(|&(_, excess)| excess > own[matched.last]).unwrap_or((last.rank, own[matched.last]));
            carried[place] = Some((origin, excess));
            let longest_wait_us =
                matched.members.iter().map(|&call| self.wait_ns(call)).max().unwrap_or_default() as f64 / 1e3;
            let explains = excess >= longest_wait_us * min_share(last.row);
            for &call in &matched.members {
                origins.push((self.calls[call].row, if explains { origin } else { last.rank }));
            }
        }
        origins
    }
}
