//! All integration tests, in one binary because linking DataFusion is slow.

mod catalog;
mod simulate;
mod sql_files;
mod support;
