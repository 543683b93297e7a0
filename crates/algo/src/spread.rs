//! Replays each step: every rank runs its calls in order, and waits for the senders of what it receives.

use std::collections::BTreeMap;

use foldhash::HashMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Makes,
    MayMake,
    Carries,
    Inherits,
    Passes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Clean,
    Unknown,
    Faulty,
}

#[derive(Debug, Clone, Copy)]
pub struct Call {
    pub rank: i64,
    pub step: i64,
    pub position: i64,
    pub effect: Option<Effect>,
    pub link: Option<i64>,
    pub sends: bool,
    pub receives: Option<Arrival>,
}

/// How a call came to have the fault. Calls are named by their index.
#[derive(Debug, Clone, Copy)]
pub struct Taint {
    pub origin: usize,
    pub source: Option<usize>,
    pub hop: i64,
    pub arrived: bool,
}

/// Half a call. A rank gives all that one position sends before it waits for anything there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Half {
    Act,
    Receive,
}

/// One rank's halves in one step, the next one last.
#[derive(Default)]
struct Lane {
    ahead: Vec<(Half, usize)>,
    clock: i64,
    position: i64,
    /// Deferred receives that may yet bring the fault.
    owed: Vec<usize>,
    /// It went back to a deferred receive, because its next call has a fault that nothing else explains.
    insists: bool,
}

#[derive(Default)]
struct Link {
    /// The lane of each call that has yet to send.
    unsent: Vec<usize>,
    clock: i64,
    /// Of the senders that have the fault, the one nearest its origin.
    carrier: Option<usize>,
    /// The receiver that stands for the link, if the fault began in it: the lowest rank.
    origin: Option<usize>,
    waiting: Vec<usize>,
    /// Receives whose ranks went on without waiting.
    deferred: Vec<usize>,
}

pub struct Trace<'a> {
    calls: &'a [Call],
    pub clocks: Vec<i64>,
    pub taints: Vec<Option<Taint>>,
    /// Each rank's latest call that has the fault.
    latest: HashMap<i64, usize>,
    links: HashMap<i64, Link>,
}

impl<'a> Trace<'a> {
    pub fn of(calls: &'a [Call]) -> Self {
        let (clocks, taints) = (vec![0; calls.len()], vec![None; calls.len()]);
        let mut trace = Trace { calls, clocks, taints, latest: HashMap::default(), links: HashMap::default() };
        let mut steps: BTreeMap<i64, BTreeMap<i64, Lane>> = BTreeMap::new();
        for (index, call) in calls.iter().enumerate() {
            let lane = steps.entry(call.step).or_default().entry(call.rank).or_default();
            lane.ahead.push((Half::Act, index));
            lane.ahead.extend(call.receives.map(|_| (Half::Receive, index)));
        }
        steps.into_values().for_each(|lanes| trace.run_step(lanes.into_values().collect()));
        trace
    }

    fn run_step(&mut self, mut lanes: Vec<Lane>) {
        self.links.clear();
        for (number, lane) in lanes.iter_mut().enumerate() {
            lane.ahead.sort_unstable_by_key(|&(half, index)| {
                std::cmp::Reverse((self.calls[index].position, half, self.calls[index].link))
            });
            for &(half, index) in &lane.ahead {
                if let Call { link: Some(link), sends: true, .. } = self.calls[index]
                    && half == Half::Act
                {
                    self.links.entry(link).or_default().unsent.push(number);
                }
            }
        }
        let mut ready: Vec<_> = (0..lanes.len()).rev().collect();
        while !ready.is_empty() {
            while let Some(number) = ready.pop() {
                self.advance(number, &mut lanes[number], &mut ready);
            }
            for number in self.lanes_to_release(&lanes) {
                if let Some((_, index)) = lanes[number].ahead.pop() {
                    let link = self.link_of(index);
                    link.waiting.retain(|&lane| lane != number);
                    link.deferred.push(index);
                    let lane = &mut lanes[number];
                    if !std::mem::take(&mut lane.insists) && self.calls[index].receives != Some(Arrival::Clean) {
                        lane.owed.push(index);
                    }
                    ready.push(number);
                }
            }
        }
    }

    /// Runs a lane until it ends or has to wait for a sender.
    fn advance(&mut self, number: usize, lane: &mut Lane, ready: &mut Vec<usize>) {
        while let Some(&(half, index)) = lane.ahead.last() {
            let call = self.calls[index];
            lane.clock = lane.clock.saturating_add(call.position.saturating_sub(lane.position).max(0));
            lane.position = lane.position.max(call.position);
            if half == Half::Act {
                if self.is_unexplained(call)
                    && let Some(receive) = lane.owed.pop()
                {
                    self.link_of(receive).deferred.retain(|&deferred| deferred != receive);
                    lane.ahead.push((Half::Receive, receive));
                    lane.insists = true;
                    continue;
                }
                self.clocks[index] = lane.clock;
                self.act(index);
                if call.sends && call.link.is_some() {
                    ready.extend(self.send(number, index));
                }
            } else if call.link.is_some() && !self.link_of(index).unsent.is_empty() {
                return self.link_of(index).waiting.push(number);
            } else {
                self.receive(index);
                lane.clock = lane.clock.max(self.clocks[index]);
                lane.insists = false;
            }
            lane.ahead.pop();
        }
    }

    /// The latest call with the fault on the rank of `call`, if that was in its step.
    fn earlier_in_step(&self, call: Call) -> Option<usize> {
        self.latest.get(&call.rank).copied().filter(|&latest| self.calls[latest].step == call.step)
    }

    fn is_unexplained(&self, call: Call) -> bool {
        call.effect.is_some_and(|effect| effect != Effect::Makes) && self.earlier_in_step(call).is_none()
    }

    fn act(&mut self, index: usize) {
        let call = self.calls[index];
        let in_this_step = self.earlier_in_step(call);
        let source = match call.effect {
            None => return,
            Some(Effect::Makes) => None,
            Some(Effect::Inherits) if !self.latest.contains_key(&call.rank) => return,
            Some(Effect::Carries | Effect::Inherits) => self.latest.get(&call.rank).copied(),
            Some(Effect::Passes) if in_this_step.is_none() => return,
            Some(Effect::MayMake | Effect::Passes) => in_this_step,
        };
        self.taint(index, source, false);
    }

    /// Returns the lanes that can now go on.
    fn send(&mut self, number: usize, index: usize) -> Vec<usize> {
        let nearness = |index: usize| self.taints[index].map(|taint| (taint.hop, self.calls[index].rank));
        let link = self.links.entry(self.calls[index].link.unwrap_or_default()).or_default();
        link.clock = link.clock.max(self.clocks[index].saturating_add(1));
        link.carrier =
            link.carrier.into_iter().chain(nearness(index).map(|_| index)).min_by_key(|&index| nearness(index));
        if self.calls[index].receives == Some(Arrival::Faulty) {
            link.origin = link.origin.into_iter().chain([index]).min_by_key(|&index| self.calls[index].rank);
        }
        if let Some(place) = link.unsent.iter().position(|&lane| lane == number) {
            link.unsent.swap_remove(place);
        }
        if !link.unsent.is_empty() {
            return Vec::new();
        }
        let (waiting, deferred) = (std::mem::take(&mut link.waiting), std::mem::take(&mut link.deferred));
        link.origin.into_iter().chain(deferred).for_each(|index| self.receive(index));
        waiting
    }

    fn receive(&mut self, index: usize) {
        let call = self.calls[index];
        let mut alone = Link::default();
        let link = call.link.map_or(&mut alone, |link| self.links.entry(link).or_default());
        self.clocks[index] = self.clocks[index].max(link.clock);
        let source = match (call.receives, link.carrier) {
            _ if self.taints[index].is_some() => return,
            (None | Some(Arrival::Clean), _) | (Some(Arrival::Unknown), None) => return,
            (_, Some(carrier)) => Some(carrier),
            (Some(Arrival::Faulty), None) => Some(*link.origin.get_or_insert(index)).filter(|&first| first != index),
        };
        // A rank that already has the fault keeps its shorter way back to an origin.
        let own = self.earlier_in_step(call);
        self.taint(index, source, true);
        self.latest.extend(own.filter(|_| source.is_some()).map(|own| (call.rank, own)));
    }

    fn taint(&mut self, index: usize, source: Option<usize>, arrived: bool) {
        let rank = self.calls[index].rank;
        let inherited = source.and_then(|source| Some((self.taints[source]?, self.calls[source].rank != rank)));
        let (origin, hop) =
            inherited.map_or((index, 0), |(taint, crossed)| (taint.origin, taint.hop + i64::from(crossed)));
        self.taints[index] = Some(Taint { origin, source, hop, arrived });
        self.latest.insert(rank, index);
    }

    fn link_of(&mut self, index: usize) -> &mut Link {
        self.links.entry(self.calls[index].link.unwrap_or_default()).or_default()
    }

    /// An asynchronous receive is recorded where it was posted, so ranks can seem to wait for each other in a circle.
    /// Picks one lane of each circle to go on, if possible one that can do without its message for now.
    fn lanes_to_release(&self, lanes: &[Lane]) -> Vec<usize> {
        let waits_for = |number: usize| {
            let &(_, index) = lanes[number].ahead.last()?;
            self.links.get(&self.calls[index].link?)?.unsent.first().copied()
        };
        let risk = |&number: &usize| (lanes[number].insists, lanes[number].clock, number);
        let mut seen_from = vec![None; lanes.len()];
        let mut released = Vec::new();
        for start in 0..lanes.len() {
            let mut next = Some(start);
            while let Some(number) = next.filter(|&number| seen_from[number].is_none()) {
                seen_from[number] = Some(start);
                next = waits_for(number);
            }
            if let Some(first) = next.filter(|&number| seen_from[number] == Some(start)) {
                let circle =
                    std::iter::successors(Some(first), |&number| waits_for(number).filter(|&number| number != first));
                released.extend(circle.min_by_key(risk));
            }
        }
        released
    }
}
