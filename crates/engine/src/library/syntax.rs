//! Reading and rewriting parsed statements. Values enter a statement as nodes, never as text.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ops::ControlFlow;

use anyhow::{Context, Result, anyhow, bail};
use ascq_base::Language;
use datafusion::sql::parser::{DFParser, Statement};
use datafusion::sql::sqlparser::ast::{
    self, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, ObjectName, TableAlias, TableFactor,
    UnaryOperator, Value, VisitMut, VisitorMut,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;

use super::param::{Param, ParamType, ParamValue};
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
    let _ = Walker::walk(statement, &mut visit, &mut |_| Ok(()));
}

/// Calls `rewrite` on every expression, inner ones first.
pub fn each_expr(statement: &mut Statement, mut rewrite: impl FnMut(&mut Expr) -> Result<()>) -> Result<()> {
    Walker::walk(statement, &mut |_, _| {}, &mut rewrite).map(drop)
}

/// The names of all CTEs, at any depth.
pub fn cte_names(statement: &mut Statement) -> HashSet<String> {
    Walker::walk(statement, &mut |_, _| {}, &mut |_| Ok(())).unwrap_or_default()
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
struct Walker<'a> {
    on_relation: &'a mut dyn FnMut(Mention, &mut TableFactor),
    on_expr: &'a mut dyn FnMut(&mut Expr) -> Result<()>,
    all_ctes: HashSet<String>,
    /// For each enclosing query, its CTEs: those in sight, and those whose bodies are still to come.
    queries: Vec<(Vec<String>, VecDeque<String>)>,
}

impl<'a> Walker<'a> {
    /// Gives the names of the CTEs that it met.
    fn walk(
        statement: &mut Statement,
        on_relation: &'a mut dyn FnMut(Mention, &mut TableFactor),
        on_expr: &'a mut dyn FnMut(&mut Expr) -> Result<()>,
    ) -> Result<HashSet<String>> {
        let mut walker = Walker { on_relation, on_expr, all_ctes: HashSet::new(), queries: Vec::new() };
        let failure = standard(statement).and_then(|statement| statement.visit(&mut walker).break_value());
        failure.map_or(Ok(walker.all_ctes), Err)
    }
}

impl VisitorMut for Walker<'_> {
    type Break = anyhow::Error;

    fn pre_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Self::Break> {
        let names = query.with.iter().flat_map(|with| &with.cte_tables).map(|cte| normalized(&cte.alias.name));
        self.all_ctes.extend(names.clone());
        let recursive = query.with.as_ref().is_some_and(|with| with.recursive);
        self.queries.push(if recursive { (names.collect(), VecDeque::new()) } else { (Vec::new(), names.collect()) });
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut ast::Query) -> ControlFlow<Self::Break> {
        self.queries.pop();
        // The first queries inside a query are the bodies of its CTEs.
        if let Some((in_sight, to_come)) = self.queries.last_mut() {
            in_sight.extend(to_come.pop_front());
        }
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, relation: &mut TableFactor) -> ControlFlow<Self::Break> {
        if let TableFactor::Table { name, args, .. } = relation {
            let mention = Mention::new(name, args.as_ref().map(|args| args.args.clone()));
            let is_cte = |(in_sight, _): &(Vec<String>, _)| in_sight.iter().any(|cte| cte == mention.name());
            if mention.path.len() > 1 || mention.args.is_some() || !self.queries.iter().any(is_cte) {
                (self.on_relation)(mention, relation);
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Self::Break> {
        (self.on_expr)(expr).map_or_else(ControlFlow::Break, ControlFlow::Continue)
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

fn placeholder(expr: &Expr) -> Option<String> {
    let Expr::Value(node) = expr else { return None };
    let Value::Placeholder(written) = &node.value else { return None };
    Some(sql_name(written.trim_start_matches('$')))
}

/// Replaces each `$name` by a typed literal.
pub fn bind(statement: &mut Statement, value_of: impl Fn(&str) -> Option<(ParamType, ParamValue)>) -> Result<()> {
    each_expr(statement, |expr| {
        if let Some(name) = placeholder(expr) {
            let (kind, value) = value_of(&name)
                .with_context(|| format!("${name} has no value; declare it with @param, or give it with --param"))?;
            *expr = literal(&kind, value)?;
        }
        Ok(())
    })
}

/// Turns each `say(key, rank, lost_us => a - b)` into a call of `message` in `language`. A bare column is the slot of its name.
pub fn expand_say(statement: &mut Statement, language: Language) -> Result<()> {
    each_expr(statement, |expr| {
        let Expr::Function(call) = expr else { return Ok(()) };
        let is_say =
            matches!(&call.name.0[..], [name] if name.as_ident().is_some_and(|name| normalized(name) == "say"));
        let (true, FunctionArguments::List(list)) = (is_say, &mut call.args) else { return Ok(()) };
        let text = |text: &str| unnamed(Expr::value(Value::SingleQuotedString(text.to_owned())));
        let mut given = std::mem::take(&mut list.args).into_iter();
        list.args = [text(language.code())].into_iter().chain(given.next()).collect();
        for arg in given {
            let (name, value) = slot(arg)?;
            list.args.extend([text(&name), unnamed(value)]);
        }
        call.name = ObjectName::from(vec![Ident::new("message")]);
        Ok(())
    })
}

fn unnamed(value: Expr) -> FunctionArg {
    FunctionArg::Unnamed(FunctionArgExpr::Expr(value))
}

fn slot(arg: FunctionArg) -> Result<(String, Expr)> {
    let (name, value) = match &arg {
        FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
        | FunctionArg::ExprNamed { name: Expr::Identifier(name), arg: FunctionArgExpr::Expr(value), .. }
        | FunctionArg::Unnamed(FunctionArgExpr::Expr(value @ Expr::Identifier(name))) => (Some(name), value),
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value @ Expr::CompoundIdentifier(path))) => (path.last(), value),
        _ => bail!("give each figure of say as a column, or as name => value, not as {arg}"),
    };
    Ok((name.map(normalized).unwrap_or_default(), value.clone()))
}

fn literal(kind: &ParamType, value: ParamValue) -> Result<Expr> {
    let sql = match (value, kind) {
        (ParamValue::Text(text), _) => return Ok(Expr::value(Value::SingleQuotedString(text))),
        (ParamValue::Bigint(number), _) => return Ok(number_literal(number)),
        (ParamValue::Boolean(truth), _) => truth.to_string(),
        (ParamValue::Double(number), _) => format!("({number:?})"),
        (ParamValue::Ranks(ranks), _) => {
            format!("{:?}", ranks.ranges().iter().flat_map(|&(low, high)| low..=high).collect::<Vec<_>>())
        }
        (ParamValue::Null, ParamType::Ranks) => "CAST(NULL AS BIGINT[])".to_owned(),
        (ParamValue::Null, ParamType::Choice(_) | ParamType::Data) => "CAST(NULL AS TEXT)".to_owned(),
        (ParamValue::Null, kind) => format!("CAST(NULL AS {kind})"),
    };
    Ok(Parser::new(&GenericDialect).try_with_sql(&sql)?.parse_expr()?)
}

pub fn number_literal(number: i64) -> Expr {
    let literal = Expr::value(Value::Number(number.to_string(), false));
    // DataFusion would read `-$n` as the text `--3`.
    if number < 0 { Expr::Nested(Box::new(literal)) } else { literal }
}

/// A constant argument as a user would type it; `None` for NULL.
pub fn constant(expr: &Expr) -> Result<Option<String>> {
    Ok(match expr {
        Expr::Value(node) if node.value == Value::Null => None,
        Expr::Value(node) => Some(node.value.clone().into_string().unwrap_or_else(|| node.to_string())),
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => constant(expr)?.map(|number| format!("-{number}")),
        Expr::Cast { expr, .. } | Expr::Nested(expr) => constant(expr)?,
        Expr::Array(array) => {
            Some(array.elem.iter().filter_map(|item| constant(item).transpose()).collect::<Result<Vec<_>>>()?.join(","))
        }
        _ => return Err(anyhow!("the argument {expr} is not a constant")),
    })
}
