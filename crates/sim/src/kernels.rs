//! The kernels of one card's share of a transformer, in the order that they run.

/// Tokens in a micro-batch.
pub const TOKENS: usize = 4096;
/// One micro-batch of 16-bit activations.
pub const ACTIVATION_BYTES: u64 = TOKENS as u64 * 2048 * 2;
/// One layer's gradients.
pub const BUCKET_BYTES: u64 = 96 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Core {
    Cube,
    Vector,
    Mixed,
}

impl Core {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cube => "AI_CORE",
            Self::Vector => "AI_VECTOR_CORE",
            Self::Mixed => "MIX_AIC",
        }
    }

    /// Block Dim and Mix Block Dim.
    pub fn blocks(self) -> (i64, i64) {
        match self {
            Self::Cube => (20, 0),
            Self::Vector => (40, 0),
            Self::Mixed => (20, 40),
        }
    }
}

/// An operator, by its name at each level of the stack.
#[derive(Clone, Copy)]
pub struct Operator {
    pub kernel_name: &'static str,
    pub op_type: &'static str,
    pub core: Core,
    pub api: &'static str,
    pub framework_op: &'static str,
}

/// The part of a step that a kernel belongs to. Tensor-parallel ranks all-reduce between the parts of a layer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Embedding,
    Attention,
    Mlp,
    Residual,
    /// The projection onto the vocabulary. It runs only under `stage_imbalance`, which sets its duration.
    Head,
    Loss,
    HeadGrad,
    MlpGrad,
    AttentionGrad,
    ResidualGrad,
    Norm,
    Optimizer,
    /// Attention over one rank's block of a ring.
    Block,
    BlockGrad,
    Router,
    /// Their work follows the tokens that were routed to the card.
    Experts,
    ExpertsGrad,
    /// Kernels that also exchange tokens with the other ranks.
    Dispatch,
    Combine,
    /// One token for each sequence of a server's batch.
    TokenEmbedding,
    TokenAttention,
    TokenMlp,
    TokenExperts,
    Sampling,
}

pub struct Kernel {
    pub part: Part,
    pub operator: Operator,
    /// Shapes, with `T` for the number of tokens.
    pub inputs: &'static str,
    pub outputs: &'static str,
    pub micros: f64,
}

impl Kernel {
    pub fn depends_on_tokens(&self) -> bool {
        self.inputs.contains('T')
    }

    pub fn is_quadratic(&self) -> bool {
        self.operator.core == Core::Mixed
    }

    pub fn is_routed(&self) -> bool {
        matches!(self.part, Part::Experts | Part::ExpertsGrad | Part::TokenExperts)
    }

    pub fn is_head(&self) -> bool {
        matches!(self.part, Part::Head | Part::HeadGrad)
    }
}

/// The positions in [`KERNELS`] of one part.
pub fn kernels_of(part: Part) -> impl Iterator<Item = usize> {
    (0..KERNELS.len()).filter(move |&index| KERNELS[index].part == part)
}

pub use catalogue::KERNELS;

#[rustfmt::skip]
mod catalogue {
    use super::{Core, Core::*, Kernel, Operator, Part, Part::*};

    type Text = &'static str;

    const fn operator(kernel_name: Text, op_type: Text, core: Core, api: Text, framework_op: Text) -> Operator {
        Operator { kernel_name, op_type, core, api, framework_op }
    }

    const fn kernel(part: Part, operator: Operator, inputs: Text, outputs: Text, micros: f64) -> Kernel {
        Kernel { part, operator, inputs, outputs, micros }
    }

    const ADAM: Operator = operator("aclnnApplyAdamWV2_ApplyAdamWV2_ApplyAdamWV2", "ApplyAdamWV2", Vector, "aclnnApplyAdamWV2", "aten::_fused_adamw_");
    const ADD: Operator = operator("aclnnAdd_AddAiCore_Add", "Add", Vector, "aclnnAdd", "aten::add");
    const ATTENTION: Operator = operator("aclnnFlashAttentionScore_FlashAttentionScore_FlashAttentionScore", "FlashAttentionScore", Mixed, "aclnnFlashAttentionScore", "npu::npu_fusion_attention");
    const ATTENTION_GRAD: Operator = operator("aclnnFlashAttentionScoreGrad_FlashAttentionScoreGrad_FlashAttentionScoreGrad", "FlashAttentionScoreGrad", Mixed, "aclnnFlashAttentionScoreGrad", "npu::npu_fusion_attention_grad");
    const CAST: Operator = operator("aclnnInplaceCopy_CastAiCore_Cast", "Cast", Vector, "aclnnInplaceCopy", "aten::copy_");
    const GATHER: Operator = operator("aclnnEmbedding_GatherV2AiCore_GatherV2", "GatherV2", Vector, "aclnnEmbedding", "aten::embedding");
    const MATMUL: Operator = operator("aclnnMatmul_MatMulV3Common_MatMulV3", "MatMulV3", Cube, "aclnnMatmul", "aten::matmul");
    const MATMUL_GRAD: Operator = operator("aclnnMatmul_MatMulCommon_MatMulV2", "MatMulV2", Cube, "aclnnMatmul", "aten::matmul");
    const MUL: Operator = operator("aclnnMuls_MulAiCore_Mul", "Mul", Vector, "aclnnMuls", "aten::mul");
    const RMS: Operator = operator("RmsNorm", "RmsNorm", Vector, "aclnnRmsNorm", "npu::npu_rms_norm");
    const RMS_GRAD: Operator = operator("RmsNormGrad", "RmsNormGrad", Vector, "aclnnRmsNormGrad", "npu::npu_rms_norm_backward");
    const ROTARY: Operator = operator("RotaryPositionEmbedding", "RotaryPositionEmbedding", Vector, "aclnnInnerRotaryPositionEmbedding", "npu::npu_rotary_mul");
    const ROTARY_GRAD: Operator = operator("RotaryPositionEmbeddingGrad", "RotaryPositionEmbeddingGrad", Vector, "aclnnRotaryPositionEmbeddingGrad", "npu::npu_rotary_mul_backward");
    const SUM: Operator = operator("aclnnReduceSum_ReduceSumOpAiCore_ReduceSum", "ReduceSum", Vector, "aclnnReduceSum", "aten::sum");
    const SWIGLU: Operator = operator("SwiGlu", "SwiGlu", Vector, "aclnnSwiGlu", "npu::npu_swiglu");
    const SWIGLU_GRAD: Operator = operator("SwiGluGrad", "SwiGluGrad", Vector, "aclnnSwiGluGrad", "npu::npu_swiglu_backward");
    const ARG_MAX: Operator = operator("aclnnArgMax_ArgMaxV2AiCore_ArgMaxV2", "ArgMaxV2", Vector, "aclnnArgMax", "aten::argmax");
    const COMBINE: Operator = operator("TokenReturn", "TokenReturn", Vector, "aclnnTokenReturn", "npu::token_return");
    const DISPATCH: Operator = operator("TokenScatter", "TokenScatter", Vector, "aclnnTokenScatter", "npu::token_scatter");
    const GROUPED: Operator = operator("aclnnGroupedMatmulV4_GroupedMatmul_GroupedMatmul", "GroupedMatmul", Cube, "aclnnGroupedMatmulV4", "npu::npu_grouped_matmul");
    const PAGED: Operator = operator("PagedAttentionMaskNdKernel", "PagedAttentionMaskNdKernel", Mixed, "aclnnPagedAttention", "npu::paged_attention");
    const TOP_K: Operator = operator("aclnnTopk_TopKV2AiCore_TopKV2", "TopKV2", Vector, "aclnnTopk", "aten::topk");
    const VECTOR_NORM: Operator = operator("aclnnLinalgVectorNorm_LpNormV2AiCore_LpNormV2", "LpNormV2", Vector, "aclnnLinalgVectorNorm", "aten::linalg_vector_norm");

    /// Of a model with a hidden size of 2048 and a vocabulary of 128000.
    pub const KERNELS: &[Kernel] = &[
        kernel(Embedding,     GATHER,         "128000,2048;T;1",               "T,2048",        62.0),
        kernel(Attention,     RMS,            "T,1,2048;2048",                 "T,1,2048;T,1,1", 108.0),
        kernel(Attention,     MATMUL,         "T,2048;6144,2048",              "T,6144",        472.0),
        kernel(Attention,     ROTARY,         "T,1,16,128;T,1,1,128;T,1,1,128", "T,1,16,128",   131.0),
        kernel(Attention,     ATTENTION,      "T,1,2048;T,1,2048;T,1,2048",    "1,16,T,8;T,1,2048", 874.0),
        kernel(Attention,     MATMUL,         "T,2048;2048,2048",              "T,2048",        171.0),
        kernel(Mlp,           ADD,            "T,1,2048;T,1,2048",             "T,1,2048",      44.0),
        kernel(Mlp,           RMS,            "T,1,2048;2048",                 "T,1,2048;T,1,1", 108.0),
        kernel(Mlp,           MATMUL,         "T,2048;11264,2048",             "T,11264",       846.0),
        kernel(Mlp,           SWIGLU,         "T,11264",                       "T,5632",        112.0),
        kernel(Mlp,           MATMUL,         "T,5632;2048,5632",              "T,2048",        428.0),
        kernel(Residual,      ADD,            "T,1,2048;T,1,2048",             "T,1,2048",      44.0),
        kernel(Head,          MATMUL,         "T,2048;128000,2048",            "T,128000",      3600.0),
        kernel(Loss,          SUM,            "T,1;1",                         "1",             21.0),
        kernel(HeadGrad,      MATMUL,         "T,128000;128000,2048",          "T,2048",        3700.0),
        kernel(HeadGrad,      MATMUL_GRAD,    "T,128000;T,2048",               "128000,2048",   3800.0),
        kernel(MlpGrad,       MATMUL,         "T,2048;2048,5632",              "T,5632",        436.0),
        kernel(MlpGrad,       MATMUL_GRAD,    "T,2048;T,5632",                 "2048,5632",     463.0),
        kernel(MlpGrad,       SWIGLU_GRAD,    "T,5632;T,11264",                "T,11264",       197.0),
        kernel(MlpGrad,       MATMUL,         "T,11264;11264,2048",            "T,2048",        858.0),
        kernel(MlpGrad,       MATMUL_GRAD,    "T,11264;T,2048",                "11264,2048",    902.0),
        kernel(AttentionGrad, RMS_GRAD,       "T,1,2048;T,1,2048;T,1,1;2048",  "T,1,2048;2048", 214.0),
        kernel(AttentionGrad, ADD,            "T,1,2048;T,1,2048",             "T,1,2048",      44.0),
        kernel(AttentionGrad, MATMUL,         "T,2048;2048,2048",              "T,2048",        171.0),
        kernel(AttentionGrad, MATMUL_GRAD,    "T,2048;T,2048",                 "2048,2048",     186.0),
        kernel(AttentionGrad, ATTENTION_GRAD, "T,1,2048;T,1,2048;T,1,2048;T,1,2048", "T,1,2048;T,1,2048;T,1,2048", 2238.0),
        kernel(AttentionGrad, ROTARY_GRAD,    "T,1,16,128;T,1,1,128;T,1,1,128", "T,1,16,128",   158.0),
        kernel(AttentionGrad, MATMUL,         "T,6144;6144,2048",              "T,2048",        481.0),
        kernel(AttentionGrad, MATMUL_GRAD,    "T,6144;T,2048",                 "6144,2048",     507.0),
        kernel(ResidualGrad,  RMS_GRAD,       "T,1,2048;T,1,2048;T,1,1;2048",  "T,1,2048;2048", 214.0),
        kernel(ResidualGrad,  ADD,            "T,1,2048;T,1,2048",             "T,1,2048",      44.0),
        kernel(ResidualGrad,  CAST,           "50331648",                      "50331648",      288.0),
        kernel(ResidualGrad,  MUL,            "50331648;",                     "50331648",      316.0),
        kernel(Norm,          VECTOR_NORM,    "50331648",                      "1",             204.0),
        kernel(Optimizer,     ADAM,           "50331648;50331648;50331648;50331648;1", "50331648", 1190.0),
        kernel(Block,         ATTENTION,      "T,1,2048;T,1,2048;T,1,2048",    "1,16,T,8;T,1,2048", 1240.0),
        kernel(BlockGrad,     ATTENTION_GRAD, "T,1,2048;T,1,2048;T,1,2048;T,1,2048", "T,1,2048;T,1,2048;T,1,2048", 2870.0),
        kernel(Router,        MATMUL,         "T,2048;64,2048",                "T,64",          96.0),
        kernel(Router,        TOP_K,          "T,64",                          "T,2;T,2",       118.0),
        kernel(Experts,       GROUPED,        "T,2048;8,2048,5632;8",          "T,5632",        1310.0),
        kernel(Experts,       SWIGLU,         "T,5632",                        "T,2816",        104.0),
        kernel(Experts,       GROUPED,        "T,2816;8,2816,2048;8",          "T,2048",        690.0),
        kernel(ExpertsGrad,   GROUPED,        "T,2048;8,2048,2816;8",          "T,2816",        1380.0),
        kernel(ExpertsGrad,   GROUPED,        "T,5632;8,5632,2048;8",          "T,2048",        2640.0),
        kernel(Dispatch,      DISPATCH,       "32,2048;32,8",                  "256,2048",      0.0),
        kernel(Combine,       COMBINE,        "256,2048;32,8",                 "32,2048",       0.0),
        kernel(TokenEmbedding, GATHER,        "128000,2048;32;1",              "32,2048",       14.0),
        kernel(TokenAttention, RMS,           "32,1,2048;2048",                "32,1,2048;32,1,1", 22.0),
        kernel(TokenAttention, MATMUL,        "32,2048;24576,2048",            "32,24576",      212.0),
        kernel(TokenAttention, PAGED,         "32,64,128;4096,128,8,128",      "32,64,128",     335.0),
        kernel(TokenAttention, MATMUL,        "32,8192;2048,8192",             "32,2048",       118.0),
        kernel(TokenMlp,      MATMUL,         "32,2048;57344,2048",            "32,57344",      486.0),
        kernel(TokenMlp,      MATMUL,         "32,28672;2048,28672",           "32,2048",       261.0),
        kernel(TokenExperts,  GROUPED,        "256,2048;8,2048,5632;8",        "256,5632",      452.0),
        kernel(TokenExperts,  GROUPED,        "256,2816;8,2816,2048;8",        "256,2048",      238.0),
        kernel(Sampling,      MATMUL,         "32,2048;128000,2048",           "32,128000",     640.0),
        kernel(Sampling,      ARG_MAX,        "32,128000",                     "32",            48.0),
    ];
}
