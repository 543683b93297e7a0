//! The functions that place experts and route tokens to them.

mod dispatch;
mod engine_picks;
mod given;
mod pick_expert;
mod placement;

use crate::Function;

pub static FUNCTIONS: &[&Function] = &[
    &pick_expert::PICK_EXPERT,
    &dispatch::PLAN_DISPATCH,
    &dispatch::PLAN_SLOT_LOADS,
    &engine_picks::ENGINE_PICKS,
    &placement::PLAN_PLACEMENT,
    &placement::SCORE_PLACEMENT,
];
