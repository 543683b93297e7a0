//! All integration tests, in one binary because linking DataFusion is slow.

mod accuracy;
mod archives;
mod buckets;
mod catalog;
mod causal;
mod command_line;
mod dumps;
mod expert_commands;
mod expert_plans;
mod expert_reference;
mod faults;
mod interface;
mod manual;
mod mcp;
mod memory;
mod output;
mod pack;
mod profile;
mod proxy;
mod real_verdicts;
mod s3_server;
mod shell;
mod simulate;
mod sql_files;
mod support;
mod workers;
