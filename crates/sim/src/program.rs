//! What each rank of a pipeline stage does in one step, under the one-forward-one-backward schedule.

use super::kernels::{ACTIVATION_BYTES, BUCKET_BYTES, KERNELS, Part, kernels_of};
use super::scenario::{Job, P2p};

/// Whom a rank is talking to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    World,
    Tensor,
    Data,
    NextStage,
    PreviousStage,
}

impl Role {
    pub const COUNT: usize = 5;
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CallKind {
    AllReduce,
    ReduceScatter,
    AllGather,
    Send,
    Receive,
    BatchSendRecv,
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
            Self::Send => ("hcom_send_", "send", "HcclSend"),
            Self::Receive => ("hcom_receive_", "receive", "HcclRecv"),
            Self::BatchSendRecv => ("hcom_batchSendRecv_", "batchsendrecv", "HcclBatchSendRecv"),
        };
        CallNames { op_type, matrix_family, framework_op }
    }
}

#[derive(Clone, Copy)]
pub struct Call {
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
}

pub const SYNC_STREAM: &str = "aclrtSynchronizeStream";
const SYNC_DEVICE: &str = "aclrtSynchronizeDevice";

#[derive(Default)]
pub struct Program {
    pub ops: Vec<Op>,
    /// Calls in a step, by role.
    pub calls: [usize; Role::COUNT],
    /// Kernels and calls in a step, but for the vocabulary head, which may not run.
    pub launches: usize,
}

impl Program {
    pub fn of_stage(job: &Job, stage: usize) -> Self {
        let mut builder = Builder { job, stage, program: Self::default(), buckets: Vec::new() };
        builder.pipeline();
        builder.update();
        builder.program
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.ops.iter().filter_map(|op| match op {
            Op::Call(call) => Some(call),
            _ => None,
        })
    }
}

struct Builder<'a> {
    job: &'a Job,
    stage: usize,
    program: Program,
    /// Gradient calls launched and not yet waited for.
    buckets: Vec<Call>,
}

impl Builder<'_> {
    fn pipeline(&mut self) {
        let batches = self.job.micro_batches;
        let warmup = (self.job.pp - self.stage - 1).min(batches);
        for _ in 0..warmup {
            self.exchange(Role::PreviousStage, false, true);
            self.forward();
            self.exchange(Role::NextStage, true, false);
        }
        let steady = batches - warmup;
        self.exchange(Role::PreviousStage, false, steady > 0);
        for batch in 0..steady {
            self.forward();
            self.exchange(Role::NextStage, true, true);
            self.backward(batch + 1 == batches);
            self.exchange(Role::PreviousStage, true, batch + 1 < steady);
        }
        for batch in steady..batches {
            self.exchange(Role::NextStage, false, true);
            self.backward(batch + 1 == batches);
            self.exchange(Role::PreviousStage, true, false);
        }
    }

    fn forward(&mut self) {
        if self.stage == 0 {
            self.compute(Part::Embedding);
        }
        for _ in 0..self.job.layers {
            self.layer([Part::Attention, Part::Mlp, Part::Residual]);
        }
        self.compute(Part::Head);
        if self.stage + 1 == self.job.pp {
            self.compute(Part::Loss);
        }
    }

    fn backward(&mut self, is_last: bool) {
        self.compute(Part::HeadGrad);
        for _ in 0..self.job.layers {
            self.layer([Part::MlpGrad, Part::AttentionGrad, Part::ResidualGrad]);
            if is_last && self.job.overlap && self.job.dp > 1 {
                let bucket = self.launch(Role::Data, self.gradient_kind(), BUCKET_BYTES, true, true);
                self.buckets.push(bucket);
            }
        }
    }

    fn layer(&mut self, [first, second, residual]: [Part; 3]) {
        for part in [first, second] {
            self.compute(part);
            self.collective(Role::Tensor, CallKind::AllReduce, ACTIVATION_BYTES);
        }
        self.compute(residual);
    }

    fn update(&mut self) {
        let layers = self.job.layers;
        self.program.ops.extend(self.buckets.drain(..).map(Op::Wait));
        if !self.job.overlap {
            (0..layers).for_each(|_| self.collective(Role::Data, self.gradient_kind(), BUCKET_BYTES));
        }
        (0..layers).for_each(|_| self.compute(Part::Norm));
        self.collective(Role::World, CallKind::AllReduce, 4);
        (0..layers).for_each(|_| self.compute(Part::Optimizer));
        if self.job.sharded_optimizer {
            (0..layers).for_each(|_| self.collective(Role::Data, CallKind::AllGather, BUCKET_BYTES));
        }
        self.collective(Role::Data, CallKind::AllReduce, 8);
        self.program.ops.push(Op::Sync(SYNC_STREAM));
    }

    fn gradient_kind(&self) -> CallKind {
        if self.job.sharded_optimizer { CallKind::ReduceScatter } else { CallKind::AllReduce }
    }

    fn compute(&mut self, part: Part) {
        self.program.ops.extend(kernels_of(part).map(Op::Kernel));
        self.program.launches += kernels_of(part).filter(|&index| !KERNELS[index].is_head()).count();
    }

    fn collective(&mut self, role: Role, kind: CallKind, bytes: u64) {
        let members = match role {
            Role::Tensor => self.job.tp,
            Role::Data => self.job.dp,
            _ => self.job.ranks(),
        };
        if members > 1 {
            self.blocking(role, kind, bytes, true, true);
        }
    }

    fn exchange(&mut self, role: Role, sends: bool, receives: bool) {
        let downstream = role == Role::NextStage;
        let has_partner = if downstream { self.stage + 1 < self.job.pp } else { self.stage > 0 };
        if !has_partner || !(sends || receives) {
            return;
        }
        if self.job.p2p == P2p::Batch {
            self.blocking(role, CallKind::BatchSendRecv, ACTIVATION_BYTES, sends, receives);
            self.program.ops.push(Op::Sync(SYNC_DEVICE));
            return;
        }
        // Activations go first on both sides, or the two would each wait to send.
        for sending in [downstream, !downstream] {
            if sending && sends {
                self.blocking(role, CallKind::Send, ACTIVATION_BYTES, true, false);
            } else if !sending && receives {
                self.blocking(role, CallKind::Receive, ACTIVATION_BYTES, false, true);
            }
        }
    }

    fn blocking(&mut self, role: Role, kind: CallKind, bytes: u64, sends: bool, receives: bool) {
        let call = self.launch(role, kind, bytes, sends, receives);
        self.program.ops.push(Op::Wait(call));
    }

    fn launch(&mut self, role: Role, kind: CallKind, bytes: u64, sends: bool, receives: bool) -> Call {
        let ordinal = self.program.calls[role as usize];
        let call = Call { role, kind, bytes, ordinal, sends, receives };
        self.program.calls[role as usize] += 1;
        self.program.launches += 1;
        self.program.ops.push(Op::Call(call));
        call
    }
}
