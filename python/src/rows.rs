//! Results, and their way out through Arrow's C stream interface.

use std::ffi::CStr;
use std::sync::Mutex;
use std::thread::{self, ThreadId};

use arrow::array::{RecordBatch, RecordBatchIterator};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ffi_stream::FFI_ArrowArrayStream;
use ascq::output::{Format, write_answer};
use ascq::{Params, RowSet, Session};
use ascq_base::sync::lock;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::{raised, raised_by_stream};
use crate::waiting::wait;

pub const STREAM_CAPSULE: &CStr = c"arrow_array_stream";

/// A result with more rows than this is streamed to its reader.
const MOST_ROWS_HELD: usize = 200_000;

type Batches = BoxStream<'static, anyhow::Result<RecordBatch>>;

#[pyclass(frozen, module = "ascq._engine")]
pub struct Answer(pub ascq::Answer);

#[pymethods]
impl Answer {
    #[getter]
    fn rows(&self) -> Rows {
        self.0.rows.clone().into()
    }

    #[getter]
    fn sections(&self) -> Vec<(String, Rows)> {
        self.0.sections.iter().map(|section| (section.name.clone(), section.rows.clone().into())).collect()
    }

    #[getter]
    fn has_finding(&self) -> bool {
        self.0.has_finding
    }

    #[getter]
    fn undecided(&self) -> Vec<String> {
        self.0.undecided.iter().map(ToString::to_string).collect()
    }

    fn text(&self) -> PyResult<String> {
        written(&self.0, Format::Table)
    }
}

fn written(answer: &ascq::Answer, format: Format) -> PyResult<String> {
    let mut text = Vec::new();
    write_answer(&mut text, answer, format).and_then(|()| Ok(String::from_utf8(text)?)).map_err(raised)
}

/// A query whose result is too large to hold. Its first reader goes on from where it stands, and each later one runs it again.
struct Streamed {
    session: Session,
    sql: String,
    params: Params,
    begun: Mutex<Option<Batches>>,
}

impl Streamed {
    fn start(&self, py: Python<'_>) -> PyResult<(SchemaRef, Batches)> {
        let stream = wait(py, self.session.stream(&self.sql, &self.params))?.map_err(raised)?;
        Ok((stream.schema(), stream.map_err(ascq_engine::plain_error).boxed()))
    }
}

#[pyclass(frozen, module = "ascq._engine")]
pub struct Rows {
    /// All the rows, or the first of a streamed result.
    held: RowSet,
    streamed: Option<Streamed>,
}

impl From<RowSet> for Rows {
    fn from(held: RowSet) -> Self {
        Rows { held, streamed: None }
    }
}

/// Reads to the end, or until more than `most` rows are read.
fn read(py: Python<'_>, session: &Session, schema: SchemaRef, stream: &mut Batches, most: usize) -> PyResult<RowSet> {
    let (mut rows, mut count) = (RowSet { schema, batches: Vec::new() }, 0);
    let outcome = wait(py, async {
        while count <= most
            && let Some(batch) = stream.try_next().await?
        {
            count += batch.num_rows();
            rows.batches.push(batch);
        }
        Ok(())
    })?;
    match outcome {
        Ok(()) => Ok(rows),
        Err(error) => Err(raised_by_stream(error, session, rows)),
    }
}

impl Rows {
    pub fn of_query(py: Python<'_>, session: Session, sql: String, params: Params) -> PyResult<Self> {
        let query = Streamed { session, sql, params, begun: Mutex::new(None) };
        let (schema, mut rest) = query.start(py)?;
        let held = read(py, &query.session, schema, &mut rest, MOST_ROWS_HELD)?;
        let streamed = (held.len() > MOST_ROWS_HELD).then(|| Streamed { begun: Mutex::new(Some(rest)), ..query });
        Ok(Rows { held, streamed })
    }

    fn batches(&self, py: Python<'_>) -> PyResult<Batches> {
        let held = futures::stream::iter(self.held.batches.clone()).map(Ok);
        let Some(query) = &self.streamed else { return Ok(held.boxed()) };
        let begun = lock(&query.begun).take();
        match begun {
            Some(rest) => Ok(held.chain(rest).boxed()),
            None => Ok(query.start(py)?.1),
        }
    }

    fn all(&self, py: Python<'_>) -> PyResult<RowSet> {
        match &self.streamed {
            Some(query) => read(py, &query.session, self.held.schema.clone(), &mut self.batches(py)?, usize::MAX),
            None => Ok(self.held.clone()),
        }
    }
}

/// Only on `caller`'s thread is Python asked for signals: another might wait for the GIL while the caller holds it and waits for rows.
fn next_batch(batches: &mut Batches, caller: Option<ThreadId>) -> Option<Result<RecordBatch, ArrowError>> {
    let next = if caller == Some(thread::current().id()) {
        Python::attach(|py| wait(py, batches.next()).unwrap_or_else(|error| Some(Err(anyhow::anyhow!("{error}")))))
    } else {
        futures::executor::block_on(batches.next())
    };
    next.map(|batch| batch.map_err(|error| ArrowError::ExternalError(format!("{error:#}").into())))
}

#[pymethods]
impl Rows {
    #[getter]
    fn columns(&self) -> Vec<String> {
        self.held.schema.fields().iter().map(|field| field.name().clone()).collect()
    }

    fn collected(&self, py: Python<'_>) -> PyResult<Rows> {
        self.all(py).map(Rows::from)
    }

    fn json(&self, py: Python<'_>) -> PyResult<String> {
        let answer = self.all(py)?.into();
        py.detach(|| written(&answer, Format::Json))
    }

    /// The first `count` rows as a table, and whether there are more.
    fn preview(&self, count: usize) -> PyResult<(String, bool)> {
        Ok((written(&self.held.first(count).into(), Format::Table)?, self.held.len() > count))
    }

    fn capsule<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let (mut batches, caller) = (self.batches(py)?, self.streamed.as_ref().map(|_| thread::current().id()));
        let reader = std::iter::from_fn(move || next_batch(&mut batches, caller));
        let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(reader, self.held.schema.clone())));
        PyCapsule::new_with_value(py, stream, STREAM_CAPSULE)
    }
}
