//! A session's calls.

use std::collections::BTreeMap;

use anyhow::anyhow;
use arrow::array::RecordBatchReader;
use arrow::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use ascq::export::{dispatch, placement, trace, vis};
use ascq::library::ParamType;
use ascq::{Options, RowSet, catalog, html};
use ascq_base::suggest;
use clap::ValueEnum;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::raised;
use crate::flags::{Keywords, params, parsed};
use crate::rows::{Answer, Rows, STREAM_CAPSULE};
use crate::waiting::{refuse_fork, wait};

#[pyclass(frozen, module = "ascq._engine")]
pub struct Session(ascq::Session);

fn choice<T: ValueEnum>(what: &str, word: &str) -> anyhow::Result<T> {
    let known = T::value_variants().iter().filter_map(|known| Some(known.to_possible_value()?.get_name().to_owned()));
    T::from_str(word, true).map_err(|_| suggest::unknown(what, word, known))
}

#[pymethods]
impl Session {
    #[new]
    fn new(data: Option<&str>, allow_partial: bool, options: Keywords) -> PyResult<Self> {
        refuse_fork()?;
        let mut options: Options = parsed(&options).map_err(raised)?;
        options.allow_partial = allow_partial;
        let session = match data {
            Some(data) => ascq::Session::open(data, options),
            None => ascq::Session::without_data(options),
        };
        session.map(Session).map_err(raised)
    }

    fn run(&self, py: Python<'_>, name: &str, given: Keywords) -> PyResult<Answer> {
        wait(py, self.0.run(name, &params(&given)))?.map(Answer).map_err(raised)
    }

    fn sql(&self, py: Python<'_>, sql: String, given: Keywords, types: BTreeMap<String, String>) -> PyResult<Rows> {
        let typed = types
            .iter()
            .try_fold(params(&given), |params, (name, kind)| Ok(params.typed(name, ParamType::parse(kind)?)));
        Rows::of_query(py, self.0.clone(), sql, typed.map_err(raised)?)
    }

    fn register(&self, name: &str, capsule: &Bound<'_, PyCapsule>) -> PyResult<()> {
        refuse_fork()?;
        let stream = capsule.pointer_checked(Some(STREAM_CAPSULE))?.cast::<FFI_ArrowArrayStream>();
        // SAFETY: a capsule of that name holds such a stream. This moves it out, and leaves a released one.
        let reader = unsafe { ArrowArrayStreamReader::from_raw(stream.as_ptr()) };
        let rows = capsule.py().detach(|| {
            reader.and_then(|reader| Ok(RowSet { schema: reader.schema(), batches: reader.collect::<Result<_, _>>()? }))
        });
        rows.map_err(anyhow::Error::from).and_then(|rows| self.0.define(name, rows)).map_err(raised)
    }

    fn list(&self, kind: Option<&str>) -> PyResult<Rows> {
        let kind = kind.map(|kind| choice("kind", kind)).transpose();
        kind.and_then(|kind| catalog::list(self.0.library(), kind)).map(Rows::from).map_err(raised)
    }

    fn describe(&self, py: Python<'_>, name: &str) -> PyResult<Answer> {
        wait(py, catalog::describe_in(&self.0, name))?.map(Answer).map_err(raised)
    }

    fn page(&self, py: Python<'_>, given: Keywords) -> PyResult<String> {
        wait(py, html::page(&self.0, &params(&given)))?.map_err(raised)
    }

    fn pack(&self, py: Python<'_>, destination: &str, with_raw: bool) -> PyResult<()> {
        wait(py, self.0.pack(destination, with_raw))?.map(drop).map_err(raised)
    }

    fn export(&self, py: Python<'_>, kind: &str, output: &str, mut options: Keywords) -> PyResult<()> {
        let session = &self.0;
        let work = async {
            match kind {
                "dispatch" => dispatch::export(session, &parsed(&options)?, output).await.map(drop),
                "trace" => trace::export(session, &parsed(&options)?, output).await.map(drop),
                "vis" => vis::export(session, &parsed(&options)?, output).await.map(drop),
                "placement" => {
                    let engine = options.remove("engine").ok_or_else(|| anyhow!("a placement needs engine="))?;
                    let engine = choice("engine", &engine.concat())?;
                    placement::export(session, engine, &params(&options), output).await.map(drop)
                }
                _ => Err(suggest::unknown("export", kind, ["dispatch", "placement", "trace", "vis"])),
            }
        };
        wait(py, work)?.map_err(raised)
    }

    fn cancel(&self) -> PyResult<()> {
        refuse_fork().map(|()| self.0.cancel())
    }

    /// What the command line would have printed beside its results so far.
    fn notes(&self) -> PyResult<Vec<String>> {
        refuse_fork()?;
        let diagnostics = self.0.diagnostics();
        let mut notes = diagnostics.notes();
        if self.0.options().allow_partial {
            notes.extend(diagnostics.problems().iter().map(ToString::to_string));
        }
        Ok(notes)
    }
}
