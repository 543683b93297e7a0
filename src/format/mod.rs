//! File formats that several readers share. Each way in which a file can be messy is mended here, once.

pub mod json;
pub mod limits;
pub mod number;
pub mod text;
