//! What each tool does. Every call has a session of its own, so it sees today's files and reports its own damage.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use ascq_base::suggest;
use ascq_engine::plain_error;
use ascq_read::store::Allowed;
use ascq_read::table::RAW_PREFIX;
use clap::ValueEnum;
use futures::TryStreamExt;
use rmcp::model::{JsonObject, Tool};
use serde_json::{Value, json};

use super::reply::Reply;
use super::tools;
use crate::catalog::{self, Kind};
use crate::library::Library;
use crate::{Domain, Options, Params, RowSet, Session};

pub struct Calls {
    pub options: Options,
    pub allowed: Arc<Allowed>,
    pub max_rows: usize,
}

/// Arguments as a user would type them.
type Arguments = BTreeMap<String, String>;

impl Calls {
    pub async fn call(&self, tool: &str, mut given: JsonObject) -> Result<Value> {
        let tool =
            &tools::all(self.max_rows).into_iter().find(|known| known.name == tool).context("there is no such tool")?;
        let tables = given.remove("tables").filter(|tables| !tables.is_null()).map(serde_json::from_value).transpose();
        let tables =
            tables.context("tables must be an object, such as {\"racks\": \"racks.csv\"}")?.unwrap_or_default();
        let (arguments, mut params) = read_arguments(tool, given)?;
        let session = self.open(&arguments, &mut params, tables)?;
        let limit = parsed(&arguments, "limit", str::parse::<usize>)?;
        let mut reply = Reply::new(limit, self.max_rows);
        let required = |name: &str| arguments.get(name).with_context(|| format!("give the argument '{name}'"));
        let work = async {
            match tool.name.as_ref() {
                "list" => self.list(&session, &arguments, &mut reply).await,
                "describe" => {
                    reply = Reply::new(Some(usize::MAX), usize::MAX);
                    reply.answer(&catalog::describe_in(&session, required("name")?).await?)
                }
                "run" => {
                    let answer = session.run(required("query")?, &params).await?;
                    match arguments.get("section") {
                        Some(name) => reply.rows(&answer.section(name)?.rows, true),
                        None => reply.answer(&answer),
                    }
                }
                _ => {
                    let mut stream = session.stream(required("sql")?, &params).await?;
                    let mut rows = RowSet { schema: stream.schema(), batches: Vec::new() };
                    while let Some(batch) = stream.try_next().await.map_err(plain_error)? {
                        if rows.len() > reply.limit() {
                            return reply.rows(&rows, false);
                        }
                        rows.batches.push(batch);
                    }
                    reply.rows(&rows, true)
                }
            }
        };
        match work.await {
            Ok(()) => Ok(reply.finish(session.diagnostics())),
            Err(error) => Err(super::reply::with_diagnostics(&error, session.diagnostics())),
        }
    }

    async fn list(&self, session: &Session, arguments: &Arguments, reply: &mut Reply) -> Result<()> {
        let kind = parsed(arguments, "kind", |kind| Kind::from_str(kind, true))?;
        reply.set("rows", json!(catalog::list(session.library(), kind)?.to_json()?));
        reply.set("locations", json!(self.allowed.roots()));
        // The catalogue is worth having even where the data is not.
        let domains = session.domains().await.unwrap_or_else(|error| {
            session.diagnostics().note(format!("{error:#}"));
            Vec::new()
        });
        reply.set("holds", domains.iter().map(|domain| domain.name()).collect());
        if domains.contains(&Domain::Profile) && kind.is_none_or(|kind| kind == Kind::Tables) {
            let names = session.raw_tables().await?;
            reply.set("raw_tables", names.iter().map(|name| format!("{RAW_PREFIX}{name}")).collect());
        }
        Ok(())
    }

    fn open(&self, arguments: &Arguments, params: &mut Params, tables: Arguments) -> Result<Session> {
        let mut options = self.options.clone();
        for (name, value) in arguments {
            options.set(name, value)?;
        }
        if let Some(query) = arguments.get("query") {
            options.take_from(params, &Library::load(&options.query_dirs)?, query)?;
        }
        options.baseline = options.baseline.map(|baseline| self.find(&baseline)).transpose()?;
        for (name, file) in tables {
            options.tables.push((name, self.find(&file)?));
        }
        let first = self.allowed.roots().first();
        Session::open(&self.find(arguments.get("data").or(first).context("give the argument 'data'")?)?, options)
    }

    /// A relative path starts from the server's working folder, or else from one of its locations.
    /// The refusal here is only the early one: the store checks all that is opened.
    fn find(&self, location: &str) -> Result<String> {
        let roots = self.allowed.roots();
        let below_roots = roots.iter().map(|root| Path::new(root).join(location).display().to_string());
        let mut places = std::iter::once(location.to_owned()).chain(below_roots);
        let found = places.find(|place| self.allowed.holds(place) && Path::new(place).exists());
        let found = found.or_else(|| self.allowed.holds(location).then(|| location.to_owned()));
        found.with_context(|| format!("{location} is not under a location given to ascq mcp: {}", roots.join(", ")))
    }
}

fn read_arguments(tool: &Tool, given: JsonObject) -> Result<(Arguments, Params)> {
    let known = tool.input_schema.get("properties").and_then(Value::as_object).context("the tool has no schema")?;
    let (mut arguments, mut params) = (Arguments::new(), Params::new());
    for (name, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        match (name.as_str(), value) {
            _ if !known.contains_key(&name) => {
                let names: Vec<_> = known.keys().map(String::as_str).collect();
                bail!("{}; there are {}", suggest::unknown("argument", &name, &names), names.join(", "));
            }
            ("params", Value::Object(members)) => {
                for (name, value) in members.iter().filter(|(_, value)| !value.is_null()) {
                    params = params.with(name, typed(value));
                }
            }
            ("params", _) => bail!("params must be an object, such as {{\"top\": 5}}"),
            (_, value) => drop(arguments.insert(name, typed(&value))),
        }
    }
    Ok((arguments, params))
}

fn typed(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn parsed<T, E: std::fmt::Display>(
    arguments: &Arguments,
    name: &str,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>> {
    arguments.get(name).map(|text| parse(text).map_err(|error| anyhow!("argument {name}: {error}"))).transpose()
}
