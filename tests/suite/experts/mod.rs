//! Placing experts, and routing tokens to them.

mod commands;
mod reference;
