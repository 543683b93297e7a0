//! A pipeline's schedules, and the update that ends every training step.

use crate::job::P2p;
use crate::kernels::{ACTIVATION_BYTES, BUCKET_BYTES, Part};
use crate::program::{Builder, CallKind, Op, Role, SYNC_STREAM};

const SYNC_DEVICE: &str = "aclrtSynchronizeDevice";
const VIRTUAL_STAGES: usize = 2;

impl Builder<'_> {
    /// One forward, one backward.
    pub(super) fn pipeline(&mut self) {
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

    pub(super) fn layer(&mut self, [first, second, residual]: [Part; 3]) {
        for part in [first, second] {
            self.compute(part);
            self.collective(Role::Tensor, CallKind::AllReduce, ACTIVATION_BYTES);
        }
        self.compute(residual);
    }

    pub(super) fn update(&mut self) {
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

    /// Each rank runs several chunks of the model, and one batch serves both its neighbours. The last stage feeds the first.
    pub(super) fn interleaved(&mut self) {
        let (stages, stage, passes) = (self.job.pp, self.stage, self.job.micro_batches * VIRTUAL_STAGES);
        let warmup = if self.job.micro_batches == stages {
            passes
        } else {
            ((stages - stage - 1) * 2 + (VIRTUAL_STAGES - 1) * stages).min(passes)
        };
        let chunk = |pass: usize| pass / stages % VIRTUAL_STAGES;
        // What the last stage sends in a pass is what the first needs `stages` passes later, and it is fetched at once.
        let is_sent = |pass: usize, is_end: bool| pass < passes && !(is_end && chunk(pass) == VIRTUAL_STAGES - 1);
        let is_fetched = |pass: usize, is_start: bool| {
            if is_start {
                pass.checked_sub(stages - 1).is_some_and(|sent| is_sent(sent, true))
            } else {
                pass + 1 < passes
            }
        };
        let (is_first, is_last) = (stage == 0, stage + 1 == stages);
        let forward =
            |pass| [(Role::NextStage, is_sent(pass, is_last)), (Role::PreviousStage, is_fetched(pass, is_first))];
        let backward =
            |pass| [(Role::GradientOut, is_sent(pass, is_first)), (Role::GradientIn, is_fetched(pass, is_last))];
        self.swap(&[(Role::PreviousStage, !is_first)]);
        for pass in 0..warmup {
            self.forward();
            self.swap(
                &[&forward(pass)[..], &[(Role::GradientIn, pass + 1 == warmup && warmup < passes && !is_last)]]
                    .concat(),
            );
        }
        for pass in warmup..passes {
            self.forward();
            self.backward(false);
            self.swap(&[forward(pass), backward(pass - warmup)].concat());
        }
        self.swap(&[(Role::GradientIn, warmup == passes && !is_last)]);
        for pass in passes - warmup..passes {
            self.backward(pass + 1 == passes);
            self.swap(&backward(pass));
        }
    }

    fn swap(&mut self, parts: &[(Role, bool)]) {
        let calls = self.batch(parts.iter().filter(|(_, is_due)| *is_due).map(|(role, _)| *role));
        let sync = (!calls.is_empty()).then_some(Op::Sync(SYNC_DEVICE));
        self.program.ops.extend(calls.into_iter().map(Op::Wait).chain(sync));
    }
}
