//! The functions of the rules on precision dumps.

mod map_layers;
mod trace_spread;

use crate::Function;

pub static FUNCTIONS: &[&Function] = &[&map_layers::MAP_LAYERS, &trace_spread::TRACE_SPREAD];
