//! Turns a parsed statement into a plan: binds its parameters, and finds each table and named query that it mentions.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use ascq_base::{Error, ErrorKind, Problem, Type, suggest};
use ascq_read::{own_table, registry};
use datafusion::catalog::{
    CatalogProviderList, MemoryCatalogProvider, MemoryCatalogProviderList, MemorySchemaProvider, TableProvider,
};
use datafusion::execution::SessionState;
use datafusion::execution::context::SQLOptions;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use futures::FutureExt;
use futures::future::{BoxFuture, ready, try_join_all};
use serde_json::json;

use super::rank_lists;
use super::run::{Run, in_memory};
use super::scope::{Scope, View};
use crate::answer::RowSet;
use crate::library::syntax::{self, Mention};
use crate::library::{ParamType, ParamValue, Params, Query, binding};
use crate::{plain_error, repairs};

const PROBLEMS_TABLE: &str = "input_problems";

type Finding = BoxFuture<'static, Result<Option<Arc<dyn TableProvider>>>>;

pub(super) struct Planner<'a> {
    pub run: &'a Arc<Run>,
    pub scope: &'a Arc<Scope>,
    pub params: &'a Params,
    /// `None` for ad-hoc SQL.
    pub query: Option<&'a Query>,
}

impl Planner<'_> {
    pub async fn plan(&self, mut statement: Statement) -> Result<LogicalPlan> {
        ensure!(
            reads_only(&mut statement),
            "only a query, EXPLAIN, DESCRIBE or SHOW can run here; to save a result, use -o FILE"
        );
        self.blame(repairs::rewrite(&mut statement))?;
        self.blame(binding::expand_say(&mut statement, self.run.engine.options.lang))?;
        let names = syntax::placeholders(&mut statement);
        let lacks_steps =
            (names.contains("is_narrowed") || names.contains("lacks_steps")) && self.scope.lacks_steps().await;
        let is_guessed = |name: &String| self.params.0.contains_key(name) && self.declared_type(name).is_none();
        let mut unbound = names.iter().any(is_guessed).then(|| statement.clone());
        self.blame(binding::bind(&mut statement, |name| self.value_of(name, lacks_steps)))?;
        let mentions = syntax::mentions(&mut statement);
        let findings = self.blame(mentions.iter().map(|mention| self.find(mention)).collect::<Result<Vec<_>>>())?;
        let tables = try_join_all(findings).await?;

        let catalog = Catalog::default();
        if self.query.is_none() {
            for (domain, table) in registry::tables() {
                catalog
                    .add(&[table.name.to_owned()], self.scope.table(domain, table, View::Usual, &self.run.scanned)?)?;
            }
        }
        let calls = name_calls(&mut statement, &tables);
        let plain = mentions.iter().zip(&tables).filter(|(mention, _)| mention.args.is_none());
        for (path, table) in
            plain.filter_map(|(mention, table)| Some((mention.path.clone(), table.clone()?))).chain(calls)
        {
            catalog.add(&path, table)?;
        }
        if mentions.iter().any(|mention| mention.path == [PROBLEMS_TABLE]) {
            catalog.add(
                &[PROBLEMS_TABLE.to_owned()],
                in_memory(problem_rows(&self.run.engine.diagnostics.problems())?)?,
            )?;
        }

        let mut state = self.run.engine.executor.state().clone();
        state.register_catalog_list(catalog.0);
        if let Some(mut unbound) = unbound.take() {
            name_calls(&mut unbound, &tables);
            statement = self.bound_by_use(unbound, &state, lacks_steps).await?;
        }
        repairs::write_out_join_keys(&mut statement, &state)?;
        rank_lists::write_out(&mut statement, &state, self).await?;
        let plan = self.blame(state.statement_to_plan(statement).await.map_err(plain_error))?;
        let read_only = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        read_only.verify_plan(&plan).map_err(plain_error)?;
        self.blame(repairs::check(&plan).map_err(plain_error))?;
        Ok(plan)
    }

    /// A parameter that no header declares may look like a number. Where it is compared with text, it is text.
    async fn bound_by_use(
        &self,
        mut statement: Statement,
        state: &SessionState,
        lacks_steps: bool,
    ) -> Result<Statement> {
        let (mut trial, mut count) = (statement.clone(), 0);
        syntax::each_expr(&mut trial, |expr| {
            if syntax::placeholder(expr).is_some() {
                count += 1;
                *expr = ast::Expr::value(ast::Value::Placeholder(format!("${count}")));
            }
            Ok(())
        })?;
        repairs::write_out_join_keys(&mut trial, state)?;
        let types =
            state.statement_to_plan(trial).await.and_then(|plan| plan.get_parameter_types()).unwrap_or_default();
        let mut uses = (1..).map(|number| types.get(&format!("${number}")).cloned().flatten());
        binding::bind(&mut statement, |name| match (uses.next().flatten(), self.params.0.get(name)) {
            (Some(kind), Some(Some(text))) if kind.is_string() && self.declared_type(name).is_none() => {
                Some((ParamType::Text, ParamValue::Text(text.clone())))
            }
            _ => self.value_of(name, lacks_steps),
        })?;
        Ok(statement)
    }

    /// Names the query's file in an error that its SQL caused.
    fn blame<T>(&self, result: Result<T>) -> Result<T> {
        match self.query {
            Some(query) => result.with_context(|| query.origin.clone()),
            None => result,
        }
    }

    fn value_of(&self, name: &str, lacks_steps: bool) -> Option<(ParamType, ParamValue)> {
        if name == "lang" {
            return Some((ParamType::Text, ParamValue::Text(self.run.engine.options.lang.code().to_owned())));
        }
        if matches!(name, "is_narrowed" | "lacks_steps") {
            let is_true = lacks_steps || name == "is_narrowed" && self.run.engine.options.steps.is_some();
            return Some((ParamType::Boolean, ParamValue::Boolean(is_true)));
        }
        let Some(text) = self.params.0.get(name) else {
            let threshold = self.run.engine.library.threshold(self.query, name)?;
            return Some((threshold.kind.clone(), threshold.default.clone()?));
        };
        let kind = self.declared_type(name).unwrap_or_else(|| ParamType::guess(text.as_deref().unwrap_or_default()));
        let value = text.as_ref().map_or(Some(ParamValue::Null), |text| kind.value(text).ok())?;
        Some((kind, value))
    }

    fn declared_type(&self, name: &str) -> Option<ParamType> {
        let Some(query) = self.query else { return self.params.type_of(name) };
        let params = self.run.engine.library.params(query).ok()?;
        params.iter().find(|param| param.name == name).map(|param| param.kind.clone())
    }

    /// The location that a mention's first name stands for.
    pub(super) fn scope_of(&self, mention: &Mention) -> Result<Option<Arc<Scope>>> {
        let engine = &self.run.engine;
        let qualifiers = &mention.path[..mention.path.len().saturating_sub(1 + usize::from(mention.is_raw()))];
        Ok(match qualifiers {
            [] => Some(self.scope.clone()),
            [name] if View::of(name) != View::Usual => Some(self.scope.clone()),
            [name] if name == "baseline" => Some(engine.baseline(self.scope)?),
            [name] if self.declared_type(name) == Some(ParamType::Data) => match self.params.0.get(name) {
                Some(Some(location)) => Some(engine.scope_at(location)),
                _ => Some(self.scope.clone()),
            },
            _ => None,
        })
    }

    /// What a mention stands for; `None` leaves it to DataFusion.
    fn find(&self, mention: &Mention) -> Result<Finding> {
        let library = &self.run.engine.library;
        let done = |table| Ok(ready(Ok(table)).boxed());
        let name = mention.name().to_owned();
        let Some(scope) = self.scope_of(mention)? else { return done(None) };
        if mention.is_raw() {
            let scanned = self.run.scanned.clone();
            return Ok(tokio::task::spawn_blocking(move || scope.raw_table(&name, &scanned).map(Some))
                .map(|joined| joined?)
                .boxed());
        }
        if let Some(table) = scope.defined(&name) {
            return done(Some(table));
        }
        if let Some((_, file)) =
            self.run.engine.options.tables.iter().rfind(|(own, _)| own.to_lowercase() == name.to_lowercase())
        {
            let (input, file) = (self.run.engine.scans.input.clone(), file.clone());
            let load = move || {
                let (schema, batches) =
                    own_table::read(&input, &file).map_err(|error| Error::of(&error, ErrorKind::BadInput))?;
                scope.define(&name, RowSet { schema, batches })?;
                Ok(scope.defined(&name))
            };
            return Ok(tokio::task::spawn_blocking(load).map(|joined| joined?).boxed());
        }
        if let Some(query) = library.find(&name) {
            let mut offered = self.params.clone();
            let params = library.params(query)?;
            for (name, value) in mention.named_args(&query.header.params)? {
                if params.iter().all(|param| param.name != name) {
                    return Err(suggest::unknown(
                        &format!("parameter of {}", query.name),
                        &name,
                        params.iter().map(|param| &param.name),
                    ));
                }
                offered.0.insert(name, binding::constant(value)?);
            }
            return Ok(self.run.table(self.run.call(query, &scope, &offered)?).map(|table| table.map(Some)).boxed());
        }
        match registry::table(&name).map(|table| (table, registry::pairing(&name))) {
            Some(_) if mention.args.is_some() => bail!("{name} is a table, and takes no arguments"),
            Some((table, Some(pair))) => {
                let call = self.run.call(library.get(&format!("_{name}_pairs"))?, &scope, self.params)?;
                let (run, baseline) = (self.run.clone(), self.run.engine.baseline(&scope));
                Ok(Box::pin(async move {
                    let pairs = run.rows(call).await?;
                    // With no baseline there are no pairs.
                    let baseline = baseline.unwrap_or_else(|_| scope.clone());
                    scope.paired_table(table, (pair, pairs), baseline, &run.scanned).map(Some)
                }))
            }
            Some(((domain, table), None)) => {
                let view = View::of(&mention.path[0]);
                let whole = scope.table(domain, table, view, &self.run.scanned)?;
                // Totals over the whole capture are made anew for the steps that are read.
                let Some(query) = library.find(&format!("_{name}_in_steps")).filter(|_| view != View::AllSteps) else {
                    return done(Some(whole));
                };
                let (run, call) = (self.run.clone(), self.run.call(query, &scope, &Params::new())?);
                Ok(Box::pin(async move {
                    let is_narrowed = run.engine.options.steps.is_some() || scope.lacks_steps().await;
                    Ok(Some(if is_narrowed { run.table(call).await? } else { whole }))
                }))
            }
            None if name == PROBLEMS_TABLE
                || self.run.engine.executor.state().table_functions().contains_key(&name) =>
            {
                done(None)
            }
            None => {
                let known = registry::tables()
                    .map(|(_, table)| table.name)
                    .chain(library.public().map(|query| query.name.as_str()));
                Err(suggest::unknown("table or query", &name, known))
            }
        }
    }
}

type Named = (Vec<String>, Arc<dyn TableProvider>);

/// Gives each call of a query a name of its own. `tables` has what each of the statement's mentions stands for.
fn name_calls(statement: &mut Statement, tables: &[Option<Arc<dyn TableProvider>>]) -> Vec<Named> {
    let (mut found, mut calls) = (tables.iter().enumerate(), Vec::new());
    syntax::each_relation(statement, |mention, relation| {
        if let Some((index, Some(table))) = found.next().filter(|_| mention.args.is_some()) {
            let name = format!("{}({index})", mention.name());
            syntax::replace_call(relation, &name, mention.name());
            calls.push((vec![name], table.clone()));
        }
    });
    calls
}

fn reads_only(statement: &mut Statement) -> bool {
    use ast::Statement::{Explain, ExplainTable, Query, ShowColumns, ShowFunctions, ShowTables};
    let kind = syntax::standard(statement);
    matches!(
        kind,
        Some(
            Query(_)
                | Explain { .. }
                | ExplainTable { .. }
                | ShowTables { .. }
                | ShowColumns { .. }
                | ShowFunctions { .. }
        )
    )
}

fn problem_rows(problems: &[Problem]) -> Result<RowSet> {
    let columns = [("rank", Type::Bigint), ("file", Type::Text), ("table_name", Type::Text), ("cause", Type::Text)];
    let record = |Problem { rank, file, table, cause }: &Problem| json!({"rank": rank, "file": file, "table_name": table, "cause": cause});
    RowSet::of_records(&columns, &problems.iter().map(record).collect::<Vec<_>>())
}

/// The tables of one statement, under the names that it uses.
struct Catalog(Arc<MemoryCatalogProviderList>);

impl Default for Catalog {
    fn default() -> Self {
        Catalog(Arc::new(MemoryCatalogProviderList::new()))
    }
}

impl Catalog {
    fn add(&self, path: &[String], table: Arc<dyn TableProvider>) -> Result<()> {
        let (catalog_name, schema_name, name) = match path {
            [name] => ("datafusion", "public", name),
            [schema, name] => ("datafusion", schema.as_str(), name),
            [catalog, schema, name] => (catalog.as_str(), schema.as_str(), name),
            _ => bail!("'{}' is not a table's name", path.join(".")),
        };
        let catalog = self.0.catalog(catalog_name).unwrap_or_else(|| Arc::new(MemoryCatalogProvider::new()));
        let schema = catalog.schema(schema_name).unwrap_or_else(|| Arc::new(MemorySchemaProvider::new()));
        schema.deregister_table(name)?;
        schema.register_table(name.clone(), table)?;
        catalog.register_schema(schema_name, schema)?;
        self.0.register_catalog(catalog_name.to_owned(), catalog);
        Ok(())
    }
}
