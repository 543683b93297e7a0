//! One rank: a host that launches tasks as fast as it can, and a device that runs them in order.

use super::cluster::Transport;
use super::effects::{Condition, Effects};
use super::fault::Fill;
use super::kernels::{KERNELS, TOKENS};
use super::noise::{Noise, Topic};
use super::program::{Call, Op, SYNC_STREAM, Shown};
use super::timeline::{DEPARTURE_NS, HANDSHAKE_NS, Meetings, Timeline};
use super::trace::{CallRecord, Dispatch, FULL_MHZ, HostWork, Span, Step, Task, Trace, Work};

const DATA_LOADER: &str = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__";

// The host's usual times, in nanoseconds.
const BATCH_FETCH: f64 = 180_000.0;
const INTERPRETER: f64 = 22_000.0;
const FRAMEWORK: f64 = 16_000.0;
const ENQUEUE: f64 = 6_000.0;
const TILING: f64 = 24_000.0;
const LAUNCH: f64 = 18_000.0;
const RETURN: f64 = 2_000.0;
const WAKE_UP: f64 = 45_000.0;
const BARRIER: f64 = 900_000.0;
const STEP_END: f64 = 90_000.0;

/// The device's pause between two queued tasks.
const TASK_GAP_NS: i64 = 1_300;

/// A rank reaching a call.
pub struct Arrival {
    pub channel: usize,
    pub index: usize,
    pub member: usize,
    pub ready: i64,
    pub mesh_ns: i64,
    pub ring_ns: i64,
}

pub enum Pause {
    Arrived(Arrival),
    /// Waiting for another rank, or finished.
    Stopped,
}

pub struct Card<'a> {
    effects: &'a Effects<'a>,
    rank: usize,
    trace: Option<Trace>,
    host_speed: f64,
    device_speed: f64,
    /// When the host and the device are next free.
    host: i64,
    device: i64,
    began: i64,
    step: usize,
    step_began: i64,
    step_noise: Noise,
    condition: Condition,
    next_op: usize,
    launched: usize,
    layer: usize,
    /// Of the latest call, which the rest of its batch shares.
    call_ready: i64,
    /// Fractions of a sync, and of a further run of each kernel, that are due.
    syncs_due: f64,
    repeats_due: [f64; KERNELS.len()],
}

/// Replays one rank, recording what it does.
pub fn replay(effects: &Effects, timeline: &Timeline, rank: usize) -> Trace {
    let mut card = Card::new(effects, rank, Some(Trace::default()));
    while let Pause::Arrived(_) = card.advance(&timeline.channels) {}
    let mut trace = card.trace.unwrap_or_default();
    trace.tasks.sort_by_key(|task| task.device.start);
    trace
}

impl<'a> Card<'a> {
    pub fn new(effects: &'a Effects, rank: usize, trace: Option<Trace>) -> Self {
        let noise = effects.cluster.noise;
        let began = noise.on(Topic::Host).of(rank).below(40_000) as i64;
        let mut card = Self {
            effects,
            rank,
            trace,
            host_speed: noise.on(Topic::Host).of(rank).around(0.1),
            device_speed: noise.on(Topic::Card).of(rank).around(0.004),
            host: began,
            device: began,
            began,
            step: 0,
            step_began: began,
            step_noise: noise,
            condition: effects.condition(rank, 0),
            next_op: 0,
            launched: 0,
            layer: 0,
            call_ready: 0,
            syncs_due: 0.0,
            repeats_due: [0.0; KERNELS.len()],
        };
        card.begin_step();
        card
    }

    pub fn is_done(&self) -> bool {
        self.step == self.effects.cluster.job.steps
    }

    pub fn elapsed_ns(&self) -> i64 {
        self.host - self.began
    }

    pub fn advance(&mut self, channels: &[Meetings]) -> Pause {
        let ops = &self.effects.cluster.program(self.rank).ops;
        while !self.is_done() {
            let Some(op) = ops.get(self.next_op) else {
                self.end_step();
                continue;
            };
            let noise = self.step_noise.of(self.next_op);
            match op {
                Op::Kernel(index) => self.run_kernel(*index, noise),
                Op::Sync(api) => self.sync(api, noise),
                Op::Layer(layer) => self.layer = *layer,
                Op::Token { nth, ops } => self.next_op += if *nth < self.condition.tokens { 0 } else { *ops },
                Op::Wait(call) => match self.departure(call, channels) {
                    Some(end) if call.shown == Shown::Nothing => self.host = end + (BARRIER * noise.unit()) as i64,
                    Some(end) => self.device = self.device.max(end),
                    None => break,
                },
                Op::Call(call) => {
                    self.next_op += 1;
                    return Pause::Arrived(self.start_call(call, channels, noise));
                }
            }
            self.next_op += 1;
        }
        Pause::Stopped
    }

    fn begin_step(&mut self) {
        self.step_noise = self.effects.cluster.noise.on(Topic::Op).of(self.rank).of(self.step);
        self.condition = self.effects.condition(self.rank, self.step);
        self.step_began = self.host;
        (self.next_op, self.launched) = (0, 0);
        (self.syncs_due, self.repeats_due) = (0.5, [0.5; KERNELS.len()]);
        let mut fetch = self.spend(BATCH_FETCH * self.step_noise.around(0.3));
        fetch.end +=
            self.condition.stalls.extract_if(.., |stall| stall.fill == Fill::Data).map(|stall| stall.ns).sum::<i64>();
        self.host = fetch.end;
        self.note(HostWork::Framework(DATA_LOADER), fetch);
    }

    fn end_step(&mut self) {
        self.spend(STEP_END);
        let job = &self.effects.cluster.job;
        if let Some(trace) = &mut self.trace {
            trace.steps.push(Step {
                number: job.workload.marks_steps().then_some(job.first_step + self.step),
                host: Span { start: self.step_began, end: self.host },
                core_mhz: (FULL_MHZ / self.condition.slowdown) as i64,
            });
        }
        self.step += 1;
        if !self.is_done() {
            self.begin_step();
        }
    }

    fn run_kernel(&mut self, index: usize, noise: Noise) {
        let kernel = &KERNELS[index];
        let now = &self.condition;
        let mut ns = kernel.micros * 1e3 * self.device_speed * now.slowdown;
        if kernel.is_head() {
            ns *= now.head_layers;
        }
        if now.stretch != 1.0 && kernel.depends_on_tokens() {
            ns *= if kernel.is_quadratic() { now.stretch_squared } else { now.stretch };
        }
        if ns == 0.0 {
            return;
        }
        let routed = if kernel.is_routed() { self.effects.routed(self.rank, self.step, self.layer) } else { 1.0 };
        let (ns, tokens) = (ns * routed, (TOKENS as f64 * now.stretch * routed) as usize);
        self.repeats_due[index] += now.repeats;
        let repeats = self.repeats_due[index] as usize;
        self.repeats_due[index] -= repeats as f64;
        for run in 0..=repeats {
            let noise = noise.of(run);
            let dispatch = self.dispatch(noise);
            let start = self.ready_after(&dispatch);
            self.device = start + (ns * noise.around(0.03)) as i64;
            self.record(dispatch, Span { start, end: self.device }, Work::Kernel { index, tokens });
        }
        if !kernel.is_head() {
            self.count_launch();
        }
        while self.syncs_due >= 1.0 {
            self.syncs_due -= 1.0;
            self.sync(SYNC_STREAM, noise);
        }
    }

    fn start_call(&mut self, call: &Call, channels: &[Meetings], noise: Noise) -> Arrival {
        let cluster = self.effects.cluster;
        let seat = cluster.seat(self.rank, call.role);
        let dispatch = matches!(call.shown, Shown::Call | Shown::Kernel(_)).then(|| self.dispatch(noise));
        if let Some(dispatch) = &dispatch {
            self.count_launch();
            self.call_ready = self.ready_after(dispatch);
        }
        let transfers = self.effects.transfers(self.rank, self.step, call);
        let slowest = |transport: Transport| {
            transfers.iter().filter(|transfer| transfer.transport == transport).map(|transfer| transfer.ns).max()
        };
        let arrival = Arrival {
            channel: seat.channel,
            index: self.meeting_index(call),
            member: seat.member,
            ready: if call.shown == Shown::Nothing { self.host } else { self.call_ready },
            mesh_ns: slowest(Transport::Hccs).unwrap_or(0),
            ring_ns: slowest(Transport::Rdma).unwrap_or(0),
        };
        // In a replay, every call's outcome is already known.
        if call.shown != Shown::Nothing
            && let Some(meeting) = channels[seat.channel].get(arrival.index)
            && let Some(end) = self.departure(call, channels)
        {
            let channel = &cluster.channels[seat.channel];
            let starts = channels[seat.channel].arrivals(arrival.index);
            // The neighbour on the next host passes on the lateness of all those behind it.
            let mesh = seat.mesh.iter().map(|&member| (channel.members[member], starts[member]));
            let ring = seat.ring.map(|member| (channel.members[member], meeting.last_arrival));
            let record = CallRecord {
                call: *call,
                group: channel.group,
                last_arrival: meeting.last_arrival,
                mesh_end: meeting.last_arrival + HANDSHAKE_NS + meeting.mesh_ns,
                neighbours: mesh.chain(ring).collect(),
                transfers,
            };
            let span = Span { start: starts[seat.member], end };
            match (dispatch, call.shown) {
                (Some(dispatch), Shown::Kernel(index)) => {
                    self.record(dispatch, span, Work::Kernel { index, tokens: TOKENS })
                }
                (Some(dispatch), _) => self.record(dispatch, span, Work::Call(Box::new(record))),
                (None, _) => self
                    .trace
                    .iter_mut()
                    .flat_map(|trace| trace.tasks.last_mut())
                    .for_each(|batch| batch.join(end, &record)),
            }
        }
        arrival
    }

    fn count_launch(&mut self) {
        self.launched += 1;
        self.syncs_due += self.condition.syncs;
    }

    fn meeting_index(&self, call: &Call) -> usize {
        self.step * self.effects.cluster.program(self.rank).calls[call.role as usize] + call.ordinal
    }

    /// When the call ends on this rank, if all its members have arrived.
    fn departure(&self, call: &Call, channels: &[Meetings]) -> Option<i64> {
        let seat = self.effects.cluster.seat(self.rank, call.role);
        let meeting = channels[seat.channel].get(self.meeting_index(call))?;
        let noise = self.step_noise.of(call.ordinal).of(call.role as usize);
        Some(meeting.end() + noise.below(DEPARTURE_NS as usize) as i64)
    }

    fn ready_after(&self, dispatch: &Dispatch) -> i64 {
        (self.device + TASK_GAP_NS).max(dispatch.launch.end)
    }

    fn dispatch(&mut self, noise: Noise) -> Dispatch {
        let queue_stall_ns = self.take_stalls();
        let (python, runtime) = (noise.of(1).around(0.4), noise.of(2).around(0.4));
        self.spend(INTERPRETER * python);
        let framework_start = self.spend(FRAMEWORK * python).start;
        let mut enqueue = self.spend(ENQUEUE * python);
        enqueue.end += queue_stall_ns;
        self.host = enqueue.end;
        let framework = Span { start: framework_start, end: self.spend(RETURN).end };
        let api_start = self.spend(TILING * runtime).start;
        let launch = self.spend((LAUNCH + self.condition.launch_delay_ns / self.host_speed) * runtime);
        let api = Span { start: api_start, end: self.spend(RETURN).end };
        Dispatch { framework, enqueue, api, launch }
    }

    /// Sits out the stalls that are due, and returns the time of those that belong inside the next enqueue.
    fn take_stalls(&mut self) -> i64 {
        let mut queue_ns = 0;
        while let Some(stall) = self.condition.stalls.pop_if(|stall| stall.after <= self.launched) {
            let span = Span { start: self.host, end: self.host + stall.ns };
            match stall.fill {
                Fill::Queue => {
                    queue_ns += stall.ns;
                    continue;
                }
                Fill::Gc => self.note(HostWork::GarbageCollection, span),
                Fill::Allocator => self.note(HostWork::Api("aclrtMalloc"), span),
                Fill::Compile => self.note(HostWork::Api("opCompile"), span),
                Fill::Nothing | Fill::Data => {}
            }
            self.host = span.end;
        }
        queue_ns
    }

    fn sync(&mut self, api: &'static str, noise: Noise) {
        let start = self.spend(INTERPRETER).end;
        self.host = self.host.max(self.device);
        let end = self.spend(WAKE_UP * noise.of(3).around(0.3)).end;
        self.note(HostWork::Api(api), Span { start, end });
    }

    fn spend(&mut self, ns: f64) -> Span {
        let start = self.host;
        self.host += (ns * self.host_speed) as i64;
        Span { start, end: self.host }
    }

    fn note(&mut self, work: HostWork, span: Span) {
        if let Some(trace) = &mut self.trace {
            trace.host.push((work, span));
        }
    }

    fn record(&mut self, dispatch: Dispatch, device: Span, work: Work) {
        if let Some(trace) = &mut self.trace {
            trace.tasks.push(Task { step: self.step, dispatch, device, work });
        }
    }
}
