//! The extension module `ascq._engine`. What users see, with its documentation, is the Python package around it.

mod errors;
mod flags;
mod job;
mod rows;
mod waiting;

use std::ffi::OsString;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the command line, which takes over the process's signals.
#[pyfunction]
fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
    py.detach(|| ascq::cli::main(words))
}

/// Removes temporary files, unless they are a parent's.
#[pyfunction]
fn tidy_up() {
    if waiting::owns_the_threads() {
        ascq_base::cleanup::tidy_up();
    }
}

#[pymodule]
fn _engine(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<job::Session>()?;
    module.add_class::<rows::Answer>()?;
    module.add_class::<rows::Rows>()?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(tidy_up, module)?)
}
