//! All integration tests, in one binary because linking DataFusion is slow.

mod catalog;
mod dumps;
mod expert_commands;
mod expert_plans;
mod expert_reference;
mod simulate;
mod sql_files;
mod support;
