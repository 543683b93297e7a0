//! The functions that route tokens to experts.

mod dispatch;
mod pick_expert;

use crate::Function;

pub static FUNCTIONS: &[&Function] = &[&pick_expert::PICK_EXPERT, &dispatch::PLAN_DISPATCH, &dispatch::PLAN_SLOT_LOADS];
