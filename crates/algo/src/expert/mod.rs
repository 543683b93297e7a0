//! Where experts are placed, and which replica each GPU sends its tokens to.
//!
//! The model is that every GPU sends an equal part of each expert's tokens, and that layers are independent.

mod engine;
mod flow;
mod layer;
mod pick;
pub mod placement;
mod policy;
mod rounding;
mod twister;
mod weights;

pub use engine::{Engine, Picker};
pub use layer::{Expert, Layer, MAX_GPUS, MAX_SLOTS, Replica, Tier, Topology};
pub use pick::{mix, pick_expert};
pub use policy::{Policy, plan};
pub use rounding::round_to_one_slot;
pub use weights::Weights;
