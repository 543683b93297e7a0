//! Precision dumps, from files on disk to answers.

mod cases;
mod comparing;
mod drift;
mod folders;
mod gaps;
mod matching;
mod mutation;
mod origins;
mod planted;
mod real;
mod replicas;
mod saved;
mod undumped;
mod vis;
