//! Which replica of an expert each GPU sends its tokens to.
//!
//! The model is that every GPU sends an equal part of each expert's tokens, and that layers are independent.

mod flow;
mod layer;
mod pick;
mod policy;
mod rounding;
mod weights;

pub use layer::{Expert, Layer, MAX_GPUS, MAX_SLOTS, Replica, Tier, Topology};
pub use pick::{mix, pick_expert};
pub use policy::{Policy, plan};
pub use rounding::round_to_one_slot;
pub use weights::Weights;
