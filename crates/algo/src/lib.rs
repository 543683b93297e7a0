//! The algorithms of ascq, as plain functions over slices. Thresholds come in as arguments.

pub mod chain;
pub mod components;
pub mod elements;
pub mod expert;
pub mod layers;
pub mod matcher;
pub mod peers;
pub mod spread;
pub mod step;
