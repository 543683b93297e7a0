//! What each rank of a stage does in one step of each workload.

mod pipeline;

use crate::job::{Job, Workload};
use crate::kernels::{ACTIVATION_BYTES, BUCKET_BYTES, Part, kernels_of};
use crate::program::{Builder, Call, CallKind, Op, Program, Role, SYNC_STREAM, Shown};

/// A rollout's longest answer, as a multiple of the usual one.
const LONGEST_ROLLOUT: usize = 4;
/// The activations of one token for each sequence of a batch.
const TOKEN_BYTES: u64 = 32 * 2048 * 2;

pub fn program(job: &Job, stage: usize) -> Program {
    let mut builder = Builder::new(job, stage);
    match job.workload {
        Workload::Pipeline => builder.pipeline(),
        Workload::Interleaved => builder.interleaved(),
        Workload::Fsdp => builder.sharded(job.micro_batches),
        Workload::Moe | Workload::Ring => (0..job.micro_batches).for_each(|_| builder.spread_over_replicas()),
        Workload::Decode => (0..job.tokens()).for_each(|_| builder.token()),
        Workload::Rollout => builder.rollout(),
    }
    match job.workload {
        Workload::Decode => {}
        Workload::Fsdp | Workload::Rollout => builder.update_shard(),
        _ => builder.update(),
    }
    builder.program
}

impl Builder<'_> {
    /// The next layer's weights are gathered while this one runs, and its gradients are scattered while the next runs.
    fn sharded(&mut self, micro_batches: usize) {
        let forward = [Part::Attention, Part::Mlp, Part::Residual];
        let backward = [Part::MlpGrad, Part::AttentionGrad, Part::ResidualGrad];
        let (layers, mut scattered) = (self.job.layers, Vec::new());
        for _ in 0..micro_batches {
            self.compute(Part::Embedding);
            let mut gathered = self.launch_among_replicas(CallKind::AllGather);
            for pass in 0..2 * layers {
                self.program.ops.extend(gathered.map(Op::Wait));
                gathered = if pass + 1 < 2 * layers { self.launch_among_replicas(CallKind::AllGather) } else { None };
                self.layer(if pass < layers { forward } else { backward });
                if pass + 1 == layers {
                    self.compute(Part::Loss);
                } else if pass >= layers {
                    scattered.extend(self.launch_among_replicas(CallKind::ReduceScatter));
                }
            }
        }
        self.program.ops.extend(scattered.into_iter().map(Op::Wait));
    }

    fn launch_among_replicas(&mut self, kind: CallKind) -> Option<Call> {
        (self.job.dp > 1).then(|| self.launch(Role::Data, kind, BUCKET_BYTES, true, true))
    }

    fn update_shard(&mut self) {
        self.compute(Part::Norm);
        self.collective(Role::World, CallKind::AllReduce, 4);
        self.compute(Part::Optimizer);
        self.program.ops.push(Op::Sync(SYNC_STREAM));
    }

    /// One micro-batch of a model whose experts, or whose sequence, the replicas share.
    fn spread_over_replicas(&mut self) {
        self.compute(Part::Embedding);
        for layer in 0..self.job.layers {
            self.enter(layer);
            if self.job.workload == Workload::Ring {
                self.ring(Part::Block);
                self.layer([Part::Attention, Part::Mlp, Part::Residual]);
            } else {
                self.layer([Part::Attention, Part::Residual, Part::Router]);
                self.experts(Part::Experts, 2 * ACTIVATION_BYTES);
            }
        }
        self.compute(Part::Loss);
        for layer in (0..self.job.layers).rev() {
            self.enter(layer);
            if self.job.workload == Workload::Ring {
                self.layer([Part::MlpGrad, Part::AttentionGrad, Part::ResidualGrad]);
                self.ring(Part::BlockGrad);
            } else {
                self.experts(Part::ExpertsGrad, 2 * ACTIVATION_BYTES);
                self.layer([Part::Residual, Part::AttentionGrad, Part::ResidualGrad]);
            }
        }
    }

    /// Each block of keys goes on to the next rank while this one attends to it.
    fn ring(&mut self, block: Part) {
        for _ in 1..self.job.dp {
            let calls = self.batch([Role::RingOut, Role::RingIn].into_iter());
            self.compute(block);
            self.program.ops.extend(calls.into_iter().map(Op::Wait));
        }
    }

    fn experts(&mut self, work: Part, bytes: u64) {
        let (is_fused, mut kernels) = (self.job.fused, kernels_of(Part::Dispatch).chain(kernels_of(Part::Combine)));
        let mut exchange = |builder: &mut Self| {
            let shown = kernels.next().filter(|_| is_fused).map_or(Shown::Call, Shown::Kernel);
            let call = builder.launch_as(shown, Role::Data, CallKind::AllToAll, bytes, true, true);
            builder.program.ops.push(Op::Wait(call));
        };
        exchange(self);
        self.compute(work);
        exchange(self);
    }

    fn token(&mut self) {
        let keeps_in_step = self.job.workload == Workload::Decode && self.job.dp > 1;
        self.compute(Part::TokenEmbedding);
        for layer in 0..self.job.layers {
            self.enter(layer);
            self.compute(Part::TokenAttention);
            self.collective(Role::Tensor, CallKind::AllReduce, TOKEN_BYTES);
            if keeps_in_step && self.job.fused {
                self.experts(Part::TokenExperts, 8 * TOKEN_BYTES);
            } else {
                self.compute(Part::TokenMlp);
                self.collective(Role::Tensor, CallKind::AllReduce, TOKEN_BYTES);
            }
        }
        self.compute(Part::Sampling);
        if keeps_in_step && !self.job.fused {
            self.collective(Role::Data, CallKind::AllReduce, 8);
        }
        self.program.ops.push(Op::Sync(SYNC_STREAM));
    }

    fn rollout(&mut self) {
        let mut usual_launches = 0;
        for nth in 0..LONGEST_ROLLOUT * self.job.tokens() {
            let place = self.program.ops.len();
            self.program.ops.push(Op::Token { nth, ops: 0 });
            self.token();
            self.program.ops[place] = Op::Token { nth, ops: self.program.ops.len() - place - 1 };
            usual_launches = if nth < self.job.tokens() { self.program.launches } else { usual_launches };
        }
        self.program.launches = usual_launches;
        let barrier = self.launch_as(Shown::Nothing, Role::World, CallKind::AllReduce, 4, true, true);
        self.program.ops.push(Op::Wait(barrier));
        self.sharded(1);
    }
}
