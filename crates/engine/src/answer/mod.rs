//! What a query or a report gives.

pub mod cell;
mod glossary;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use ascq_base::{Type, arrow_fields, suggest};
use datafusion::arrow::array::{RecordBatch, new_null_array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::SchemaRef;
pub use glossary::Glossary;

use crate::library::Layout;

/// A result, as record batches.
#[derive(Debug, Clone)]
pub struct RowSet {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

impl RowSet {
    /// A small table of text.
    pub fn of_text<const N: usize>(
        names: [&str; N],
        rows: impl IntoIterator<Item = [Option<String>; N]>,
    ) -> Result<Self> {
        let records: Vec<BTreeMap<_, _>> =
            rows.into_iter().map(|cells| names.into_iter().zip(cells).collect()).collect();
        Self::of_records(&names.map(|name| (name, Type::Text)), &records)
    }

    /// Rows from any serialisable records, with these columns.
    pub(crate) fn of_records(columns: &[(&str, Type)], records: &[impl serde::Serialize]) -> Result<Self> {
        let batch = serde_arrow::to_record_batch(&arrow_fields(columns), &records)?;
        Ok(RowSet { schema: batch.schema(), batches: vec![batch] })
    }

    pub fn len(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// No more than the first `count` rows.
    pub fn first(&self, mut count: usize) -> RowSet {
        let take = |batch: &RecordBatch| {
            let taken = batch.slice(0, batch.num_rows().min(count));
            count -= taken.num_rows();
            taken
        };
        RowSet { schema: self.schema.clone(), batches: self.batches.iter().map(take).collect() }
    }

    /// Only these columns, in this order.
    pub fn select(&self, columns: &[String]) -> Result<RowSet> {
        let indexes = columns.iter().map(|name| self.schema.index_of(name)).collect::<Result<Vec<_>, _>>()?;
        let batches = self.batches.iter().map(|batch| batch.project(&indexes)).collect::<Result<_, _>>()?;
        Ok(RowSet { schema: Arc::new(self.schema.project(&indexes)?), batches })
    }

    /// The same rows in `schema`, with NULL in the columns that they lack.
    pub(crate) fn conformed(&self, schema: SchemaRef) -> Result<RowSet> {
        if let Some(extra) = self.schema.fields().iter().find(|field| schema.index_of(field.name()).is_err()) {
            return Err(suggest::unknown("column", extra.name(), schema.fields().iter().map(|field| field.name())));
        }
        let conform_batch = |batch: &RecordBatch| {
            let columns = schema.fields().iter().map(|field| match batch.column_by_name(field.name()) {
                Some(column) => cast(column, field.data_type()),
                None => Ok(new_null_array(field.data_type(), batch.num_rows())),
            });
            RecordBatch::try_new(schema.clone(), columns.collect::<Result<_, _>>()?)
        };
        Ok(RowSet { batches: self.batches.iter().map(conform_batch).collect::<Result<_, _>>()?, schema })
    }

    /// One JSON object for each row.
    pub fn to_json(&self) -> Result<Vec<serde_json::Value>> {
        let batches = self.batches.iter().map(cell::json_rows).collect::<Result<Vec<_>>>()?;
        Ok(batches.into_iter().flatten().collect())
    }
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Section {
    pub name: String,
    /// In the session's language. Empty if the section continues the one before.
    pub heading: String,
    pub layout: Layout,
    /// The columns that people are shown; all, if empty.
    pub shown: Vec<String>,
    /// The columns that get a bar, in groups that share a scale.
    pub bars: Vec<Vec<String>>,
    /// Whether a long table may be shown in part.
    pub may_fold: bool,
    pub glossary: Arc<Glossary>,
    pub rows: RowSet,
}

impl Section {
    pub fn new(name: &str, heading: &str, layout: Layout, rows: RowSet) -> Self {
        Section {
            name: name.to_owned(),
            heading: heading.to_owned(),
            layout,
            shown: Vec::new(),
            bars: Vec::new(),
            may_fold: false,
            glossary: Arc::default(),
            rows,
        }
    }

    /// The paragraphs or bullets. SQL joins sentences with a space, which Chinese does not want.
    pub fn items(&self) -> Result<Vec<String>> {
        let items = cell::first_column(&self.shown_rows()?)?;
        Ok(items.iter().map(|item| item.replace("。 ", "。")).collect())
    }

    pub fn shown_rows(&self) -> Result<RowSet> {
        if self.shown.is_empty() { Ok(self.rows.clone()) } else { self.rows.select(&self.shown) }
    }
}

/// A plain query's rows, or a report's sections.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Answer {
    /// A plain query's rows; a report's main section.
    pub rows: RowSet,
    /// Empty for a plain query.
    pub sections: Vec<Section>,
    /// Whether `--fail-on-finding` would fail.
    pub has_finding: bool,
    /// Why having no finding proves nothing. A gate does not pass while there is any such reason.
    pub undecided: Vec<String>,
}

impl Answer {
    pub fn of_sections(rows: RowSet, sections: Vec<Section>) -> Self {
        Answer { rows, sections, has_finding: false, undecided: Vec::new() }
    }

    pub fn section(&self, name: &str) -> Result<&Section> {
        let names: Vec<_> = self.sections.iter().map(|section| section.name.as_str()).collect();
        let found = self.sections.iter().find(|section| section.name == crate::library::sql_name(name));
        found.ok_or_else(|| match names.as_slice() {
            [] => anyhow!("only a report has sections"),
            _ => anyhow!("no section is named '{name}'; there are {}", names.join(", ")),
        })
    }
}

impl From<RowSet> for Answer {
    fn from(rows: RowSet) -> Self {
        Answer::of_sections(rows, Vec::new())
    }
}
