//! The program. Only this part of ascq catches signals, watches the process's memory, writes to the console or exits.

pub mod cli;
mod console;
mod mcp;
mod memory_watch;
mod process;
mod runtime;
mod shell;
