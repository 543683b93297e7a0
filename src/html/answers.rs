//! Runs the queries of one part of the page.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};

use super::outline::{Figure, Part};
use crate::{Answer, Params, Session};

/// By query. A failure is kept as its message, so that one figure's does not cost the page.
pub struct Answers {
    results: HashMap<&'static str, Result<Answer, String>>,
    calls: Calls,
}

const ALL_ROWS: i64 = 1_000_000;

pub type Calls = BTreeMap<&'static str, Params>;

pub fn figures(session: &Session, part: &Part) -> impl Iterator<Item = &'static Figure> {
    let has_baseline = session.options().baseline.is_some();
    part.figures.iter().filter(move |figure| has_baseline || !figure.needs_baseline)
}

/// The verdict, and the reports that follow it.
pub fn reports(session: &Session, part: &Part) -> impl Iterator<Item = &'static str> {
    [part.verdict].into_iter().chain(super::outline::further_reports(part, session.options().baseline.is_some()))
}

/// Each query of the part, with those of `offered` that it has parameters for.
pub fn calls(session: &Session, part: &Part, offered: &Params) -> Result<Calls> {
    let mut wanted = vec![(part.verdict, None), (part.words, None)];
    wanted.extend(reports(session, part).skip(1).map(|name| (name, None)));
    for figure in figures(session, part) {
        wanted.extend(figure.chart.as_ref().map(|(query, _)| (*query, None)));
        wanted.extend(figure.table.as_ref().map(|table| (table.query, table.fixed)));
    }
    let call = |(name, fixed): (&'static str, Option<(&str, &str)>)| {
        let known = session.library().params(session.library().get(name)?)?;
        // A table says how many rows it leaves out, so its query must not.
        let mut params = Params::new().with("top", ALL_ROWS);
        params.0.extend(offered.0.clone());
        params.0.retain(|name, _| known.iter().any(|param| param.name == *name));
        Ok((name, fixed.into_iter().fold(params, |params, (name, value)| params.with(name, value))))
    };
    wanted.into_iter().map(call).collect()
}

impl Answers {
    /// Fails only if there is no verdict.
    pub async fn of(session: &Session, part: &Part, calls: Calls) -> Result<Self> {
        let all: Vec<_> = calls.iter().map(|(name, params)| (*name, params)).collect();
        let mut results = HashMap::new();
        if let Ok(answers) = session.run_all(&all).await {
            results.extend(calls.keys().copied().zip(answers.into_iter().map(Ok)));
        } else {
            results.insert(part.verdict, Ok(session.run(part.verdict, &calls[part.verdict]).await?));
            for (name, params) in all.into_iter().filter(|(name, _)| *name != part.verdict) {
                results.insert(name, session.run(name, params).await.map_err(|error| format!("{error:#}")));
            }
        }
        Ok(Answers { results, calls })
    }

    pub fn get(&self, query: &str) -> Result<&Answer> {
        let result = self.results.get(query).with_context(|| format!("{query} was not run"))?;
        result.as_ref().map_err(|message| anyhow::anyhow!("{message}"))
    }

    pub fn params(&self, query: &str) -> Option<&Params> {
        self.calls.get(query)
    }
}
