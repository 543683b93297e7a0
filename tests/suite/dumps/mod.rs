//! Precision dumps, from files on disk to answers.

mod comparing;
mod folders;
mod matching;
mod mutation;
mod origins;
mod planted;
mod real;
mod undumped;
mod vis;
