//! Reading and rewriting parsed statements. Values enter a statement as nodes, never as text.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ops::ControlFlow;

use anyhow::{Result, bail};
use datafusion::sql::parser::{DFParser, Statement};
use datafusion::sql::sqlparser::ast::{
    self, Expr, FunctionArg, FunctionArgExpr, Ident, ObjectName, TableAlias, TableFactor, Value, VisitMut, VisitorMut,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;

use super::param::Param;
use super::sql_name;

pub fn parse(sql: &str) -> Result<Statement> {
    let mut statements = DFParser::parse_sql(sql).map_err(crate::plain_error)?;
    match (statements.pop_front(), statements.len()) {
        (Some(statement), 0) => Ok(statement),
        (None, _) => bail!("there is no SQL statement"),
        (_, more) => bail!("give one statement at a time; there are {}", more + 1),
    }
}

/// The standard SQL inside a statement. DataFusion's own statements, which all write, have none.
pub fn standard(statement: &mut Statement) -> Option<&mut ast::Statement> {
    match statement {
        Statement::Statement(inner) => Some(inner),
        Statement::Explain(explain) => standard(&mut explain.statement),
        _ => None,
    }
}

/// A table or named query in a `FROM`.
#[derive(Debug, Clone)]
pub struct Mention {
    /// The dotted name, in lower case unless quoted.
    pub path: Vec<String>,
    pub args: Option<Vec<FunctionArg>>,
}

impl Mention {
    fn new(name: &ObjectName, args: Option<Vec<FunctionArg>>) -> Self {
        Mention { path: name.0.iter().filter_map(|part| part.as_ident()).map(normalized).collect(), args }
    }

    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn is_raw(&self) -> bool {
        self.path.iter().rev().nth(1).is_some_and(|schema| schema == "raw")
    }

    /// The arguments by name; unnamed ones take the names of `params` in order.
    pub fn named_args(&self, params: &[Param]) -> Result<Vec<(String, &Expr)>> {
        let mut named = Vec::new();
        for (index, arg) in self.args.iter().flatten().enumerate() {
            named.push(match arg {
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
                | FunctionArg::ExprNamed { name: Expr::Identifier(name), arg: FunctionArgExpr::Expr(value), .. } => {
                    (sql_name(&name.value), value)
                }
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) if index < params.len() => {
                    (params[index].name.clone(), value)
                }
                _ => bail!("write the arguments of {} as name => value, not as {arg}", self.name()),
            });
        }
        Ok(named)
    }
}

pub fn normalized(ident: &Ident) -> String {
    if ident.quote_style.is_some() { ident.value.clone() } else { ident.value.to_lowercase() }
}

/// Every relation that is not a CTE, in the order in which [`each_relation`] visits them.
pub fn mentions(statement: &mut Statement) -> Vec<Mention> {
    let mut found = Vec::new();
    each_relation(statement, |mention, _| found.push(mention));
    if let Some(ast::Statement::ExplainTable { table_name, .. }) = standard(statement) {
        found.push(Mention::new(table_name, None));
    }
    found
}

pub fn each_relation(statement: &mut Statement, mut visit: impl FnMut(Mention, &mut TableFactor)) {
    let _ = Walker { on_relation: Some(&mut visit), ..Walker::default() }.walk(standard(statement));
}

/// Calls `rewrite` on every expression, inner ones first.
pub fn each_expr(statement: &mut Statement, mut rewrite: impl FnMut(&mut Expr) -> Result<()>) -> Result<()> {
    Walker { on_expr: Some(&mut rewrite), ..Walker::default() }.walk(standard(statement)).map(drop)
}

/// Like [`each_expr`] within one clause, without the expressions of its subqueries.
pub fn each_own_expr(clause: &mut impl VisitMut, mut rewrite: impl FnMut(&mut Expr) -> Result<()>) -> Result<()> {
    Walker { on_expr: Some(&mut rewrite), skips_subqueries: true, ..Walker::default() }.walk(Some(clause)).map(drop)
}

/// Calls `rewrite` on every query, inner ones first, with its name if it is a CTE.
pub fn each_query(
    statement: &mut Statement,
    mut rewrite: impl FnMut(&mut ast::Query, Option<TableAlias>) -> Result<()>,
) -> Result<()> {
    Walker { on_query: Some(&mut rewrite), ..Walker::default() }.walk(standard(statement)).map(drop)
}

/// The `SELECT`s of a query's body, of which a `UNION` has several.
pub fn selects(body: &mut ast::SetExpr) -> Vec<&mut ast::Select> {
    match body {
        ast::SetExpr::Select(select) => vec![select],
        ast::SetExpr::SetOperation { left, right, .. } => selects(left).into_iter().chain(selects(right)).collect(),
        _ => Vec::new(),
    }
}

pub fn of_query(query: ast::Query) -> Statement {
    Statement::Statement(Box::new(ast::Statement::Query(Box::new(query))))
}

/// `template` with each `$name` replaced by its expression, and each mention of the table `given` by `rows`.
pub fn filled(template: &str, values: &[(&str, &Expr)], rows: Option<&ast::Query>) -> Result<Expr> {
    let mut expr = Parser::new(&GenericDialect).try_with_sql(template)?.parse_expr()?;
    let mut on_expr = |expr: &mut Expr| {
        if let Some((_, value)) = placeholder(expr).and_then(|name| values.iter().find(|(known, _)| *known == name)) {
            *expr = Expr::Nested(Box::new((*value).clone()));
        }
        Ok(())
    };
    let mut on_relation = |_, relation: &mut TableFactor| {
        if let (TableFactor::Table { alias, .. }, Some(rows)) = (&relation, rows) {
            *relation = TableFactor::Derived {
                lateral: false,
                subquery: Box::new(rows.clone()),
                alias: alias.clone(),
                sample: None,
            };
        }
    };
    Walker { on_expr: Some(&mut on_expr), on_relation: Some(&mut on_relation), ..Walker::default() }
        .walk(Some(&mut expr))?;
    Ok(expr)
}

/// The names of all CTEs, at any depth.
pub fn cte_names(statement: &mut Statement) -> HashSet<String> {
    Walker::default().walk(standard(statement)).unwrap_or_default()
}

/// Turns a call such as `op_diff(top => 5)` into the table `table`, still known by its old name.
pub fn replace_call(relation: &mut TableFactor, table: &str, old_name: &str) {
    if let TableFactor::Table { name, alias, args, .. } = relation {
        *name = ObjectName::from(vec![Ident::with_quote('"', table)]);
        *args = None;
        let name = Ident::with_quote('"', old_name);
        alias.get_or_insert(TableAlias { explicit: true, name, columns: Vec::new(), at: None });
    }
}

/// The only visitor, and not generic: each visitor type compiles its own copy of the walk over the whole grammar.
#[derive(Default)]
struct Walker<'a> {
    on_relation: Option<OnRelation<'a>>,
    on_expr: Option<OnExpr<'a>>,
    on_query: Option<OnQuery<'a>>,
    skips_subqueries: bool,
    all_ctes: HashSet<String>,
    /// For each enclosing query, its CTEs: those in sight, and those whose bodies are still to come.
    queries: Vec<(Vec<String>, VecDeque<TableAlias>)>,
}

type OnRelation<'a> = &'a mut dyn FnMut(Mention, &mut TableFactor);
type OnExpr<'a> = &'a mut dyn FnMut(&mut Expr) -> Result<()>;
type OnQuery<'a> = &'a mut dyn FnMut(&mut ast::Query, Option<TableAlias>) -> Result<()>;

impl Walker<'_> {
    /// Gives the names of the CTEs that it met.
    fn walk(mut self, node: Option<&mut impl VisitMut>) -> Result<HashSet<String>> {
        node.and_then(|node| node.visit(&mut self).break_value()).map_or(Ok(self.all_ctes), Err)
    }
}

impl VisitorMut for Walker<'_> {
    type Break = anyhow::Error;

    fn pre_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Self::Break> {
        let aliases = query.with.iter().flat_map(|with| &with.cte_tables).map(|cte| cte.alias.clone());
        let names = aliases.clone().map(|alias| normalized(&alias.name));
        self.all_ctes.extend(names.clone());
        let recursive = query.with.as_ref().is_some_and(|with| with.recursive);
        self.queries.push((names.filter(|_| recursive).collect(), aliases.collect()));
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Self::Break> {
        self.queries.pop();
        // The first queries inside a query are the bodies of its CTEs.
        let alias = self.queries.last_mut().and_then(|(in_sight, to_come)| {
            to_come.pop_front().inspect(|alias| in_sight.push(normalized(&alias.name)))
        });
        let rewritten = self.on_query.as_mut().map_or(Ok(()), |rewrite| rewrite(query, alias));
        rewritten.map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }

    fn post_visit_table_factor(&mut self, relation: &mut TableFactor) -> ControlFlow<Self::Break> {
        if let (TableFactor::Table { name, args, .. }, Some(visit)) = (&*relation, &mut self.on_relation) {
            let mention = Mention::new(name, args.as_ref().map(|args| args.args.clone()));
            let is_cte = |(in_sight, _): &(Vec<String>, _)| in_sight.iter().any(|cte| cte == mention.name());
            if mention.path.len() > 1 || mention.args.is_some() || !self.queries.iter().any(is_cte) {
                visit(mention, relation);
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Self::Break> {
        let rewrite = self.on_expr.as_mut().filter(|_| !self.skips_subqueries || self.queries.is_empty());
        rewrite.map_or(Ok(()), |rewrite| rewrite(expr)).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }
}

/// The NAME of each `$NAME`.
pub fn placeholders(statement: &mut Statement) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let _ = each_expr(statement, |expr| {
        names.extend(placeholder(expr));
        Ok(())
    });
    names
}

pub fn placeholder(expr: &Expr) -> Option<String> {
    let Expr::Value(node) = expr else { return None };
    let Value::Placeholder(written) = &node.value else { return None };
    Some(sql_name(written.trim_start_matches('$')))
}
