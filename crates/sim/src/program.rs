//! What a rank does in one step, as a list of operations.

use super::job::Job;
use super::kernels::{ACTIVATION_BYTES, KERNELS, Part, kernels_of};

/// Whom a rank is talking to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    World,
    Tensor,
    Data,
    NextStage,
    PreviousStage,
    /// In an interleaved pipeline, gradients have their own way back.
    GradientOut,
    GradientIn,
    RingOut,
    RingIn,
}

impl Role {
    pub const COUNT: usize = 9;

    /// Of the sending end of a pair of ranks.
    pub fn other_end(self) -> Option<Role> {
        match self {
            Self::NextStage => Some(Self::PreviousStage),
            Self::GradientOut => Some(Self::GradientIn),
            Self::RingOut => Some(Self::RingIn),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CallKind {
    AllReduce,
    ReduceScatter,
    AllGather,
    Send,
    Receive,
    BatchSendRecv,
    AllToAll,
}

/// A kind of call, by its name at each level of the stack.
pub struct CallNames {
    pub op_type: &'static str,
    pub matrix_family: &'static str,
    pub framework_op: &'static str,
}

impl CallKind {
    pub fn is_p2p(self) -> bool {
        matches!(self, Self::Send | Self::Receive | Self::BatchSendRecv)
    }

    pub fn names(self) -> CallNames {
        let (op_type, matrix_family, framework_op) = match self {
            Self::AllReduce => ("hcom_allReduce_", "allreduce", "HcclAllreduce"),
            Self::ReduceScatter => ("hcom_reduceScatter_", "reduce", "HcclReduceScatter"),
            Self::AllGather => ("hcom_allGather_", "allgather", "HcclAllGather"),
            Self::AllToAll => ("hcom_alltoallv_", "alltoallv", "HcclAlltoAllV"),
            Self::Send => ("hcom_send_", "send", "HcclSend"),
            Self::Receive => ("hcom_receive_", "receive", "HcclRecv"),
            Self::BatchSendRecv => ("hcom_batchSendRecv_", "batchsendrecv", "HcclBatchSendRecv"),
        };
        CallNames { op_type, matrix_family, framework_op }
    }
}

/// What the profiler records of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    Call,
    /// It is part of the batch that the call before began.
    Joined,
    /// A kernel of the catalogue, on the compute stream.
    Kernel(usize),
    /// The hosts meet, and the cards do nothing.
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub shown: Shown,
    pub layer: usize,
    pub role: Role,
    pub kind: CallKind,
    pub bytes: u64,
    /// Position among the step's calls in this role; the same on every member.
    pub ordinal: usize,
    pub sends: bool,
    pub receives: bool,
}

#[derive(Clone, Copy)]
pub enum Op {
    /// Launch a kernel, given by its position in the catalogue.
    Kernel(usize),
    /// Launch a communication call.
    Call(Call),
    /// The device runs nothing more until this call has ended.
    Wait(Call),
    /// The host waits for the device, inside this API.
    Sync(&'static str),
    /// The kernels that follow are of this layer.
    Layer(usize),
    /// The next `ops` generate the nth token, unless the rank's answers have ended.
    Token { nth: usize, ops: usize },
}

pub const SYNC_STREAM: &str = "aclrtSynchronizeStream";

#[derive(Default)]
pub struct Program {
    pub ops: Vec<Op>,
    /// Calls in a step, by role.
    pub calls: [usize; Role::COUNT],
    /// Kernels and calls in a step, but for the vocabulary head, which may not run.
    pub launches: usize,
}

impl Program {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.ops.iter().filter_map(|op| match op {
            Op::Call(call) => Some(call),
            _ => None,
        })
    }
}

pub struct Builder<'a> {
    pub job: &'a Job,
    pub stage: usize,
    pub program: Program,
    layer: usize,
    /// Gradient calls launched and not yet waited for.
    pub buckets: Vec<Call>,
}

impl<'a> Builder<'a> {
    pub fn new(job: &'a Job, stage: usize) -> Self {
        Builder { job, stage, program: Program::default(), buckets: Vec::new(), layer: 0 }
    }

    pub fn enter(&mut self, layer: usize) {
        self.layer = layer;
        self.program.ops.push(Op::Layer(layer));
    }

    /// Launches sends and receives as one call.
    pub fn batch(&mut self, roles: impl Iterator<Item = Role>) -> Vec<Call> {
        let launch = |(nth, role): (usize, Role)| {
            let (shown, sends) = (if nth == 0 { Shown::Call } else { Shown::Joined }, role.other_end().is_some());
            self.launch_as(shown, role, CallKind::BatchSendRecv, ACTIVATION_BYTES, sends, !sends)
        };
        roles.enumerate().map(launch).collect()
    }

    pub fn compute(&mut self, part: Part) {
        self.program.ops.extend(kernels_of(part).map(Op::Kernel));
        self.program.launches += kernels_of(part).filter(|&index| !KERNELS[index].is_head()).count();
    }

    pub fn collective(&mut self, role: Role, kind: CallKind, bytes: u64) {
        let members = match role {
            Role::Tensor => self.job.tp,
            Role::Data => self.job.dp,
            _ => self.job.ranks(),
        };
        if members > 1 {
            self.blocking(role, kind, bytes, true, true);
        }
    }

    pub fn blocking(&mut self, role: Role, kind: CallKind, bytes: u64, sends: bool, receives: bool) {
        let call = self.launch(role, kind, bytes, sends, receives);
        self.program.ops.push(Op::Wait(call));
    }

    pub fn launch(&mut self, role: Role, kind: CallKind, bytes: u64, sends: bool, receives: bool) -> Call {
        self.launch_as(Shown::Call, role, kind, bytes, sends, receives)
    }

    pub fn launch_as(
        &mut self,
        shown: Shown,
        role: Role,
        kind: CallKind,
        bytes: u64,
        sends: bool,
        receives: bool,
    ) -> Call {
        let ordinal = self.program.calls[role as usize];
        let call = Call { shown, layer: self.layer, role, kind, bytes, ordinal, sends, receives };
        self.program.calls[role as usize] += 1;
        self.program.launches += usize::from(matches!(shown, Shown::Call | Shown::Kernel(_)));
        self.program.ops.push(Op::Call(call));
        call
    }
}
