//! All integration tests, in one binary because linking DataFusion is slow.

mod buckets;
mod catalog;
mod dumps;
mod expert_commands;
mod expert_plans;
mod expert_reference;
mod output;
mod profile;
mod proxy;
mod s3_server;
mod simulate;
mod sql_files;
mod support;
