//! `JOIN ... USING` and `NATURAL JOIN`, written out with `ON`.
//!
//! DataFusion finds the key ambiguous in `WHERE` and in a second join, and `*` shows it from the side whose name sorts first.

use anyhow::Result;
use datafusion::execution::SessionState;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Cte, ExcludeSelectItem, Expr, Ident, JoinConstraint, JoinOperator, ObjectName, OrderBy, Query,
    Select, SelectItem, SetExpr, TableAlias, TableFactor, Value, WildcardAdditionalOptions, With,
};
use futures::FutureExt;

use crate::library::syntax::{self, each_own_expr, normalized};

/// A column that `*` shows, after the name of its table.
type Column = (Ident, String);

/// `state` must know the statement's tables. What cannot be worked out here is left for DataFusion to run or refuse.
pub fn write_out(statement: &mut Statement, state: &SessionState) -> Result<()> {
    let mut is_needed = false;
    syntax::each_query(statement, |query, _| {
        is_needed |= syntax::selects(&mut query.body).into_iter().any(has_keys);
        Ok(())
    })?;
    let mut tables = Tables { state, ctes: Vec::new() };
    let rewrite = |query: &mut Query, alias: Option<TableAlias>| {
        let is_plain = matches!(*query.body, SetExpr::Select(_));
        for select in syntax::selects(&mut query.body) {
            let mut written = select.clone();
            if has_keys(select)
                && let Some((columns, keys)) = with_conditions(&mut written, &tables)
            {
                written.projection = written.projection.into_iter().flat_map(|item| expanded(item, &columns)).collect();
                qualify(&mut written, query.order_by.as_mut().filter(|_| is_plain), &keys)?;
                *select = written;
            }
        }
        tables.ctes.extend(alias.map(|alias| Cte {
            alias,
            query: Box::new(query.clone()),
            from: None,
            materialized: None,
            closing_paren_token: AttachedToken::empty(),
        }));
        Ok(())
    };
    if is_needed { syntax::each_query(statement, rewrite) } else { Ok(()) }
}

fn constraint(operator: &mut JoinOperator) -> Option<&mut JoinConstraint> {
    use JoinOperator::{CrossJoin, Inner, Join, Left, LeftOuter};
    if let Join(keys) | Inner(keys) | Left(keys) | LeftOuter(keys) | CrossJoin(keys) = operator {
        Some(keys)
    } else {
        None
    }
}

fn has_keys(select: &mut Select) -> bool {
    let joins = select.from.iter_mut().flat_map(|from| &mut from.joins);
    joins
        .filter_map(|join| constraint(&mut join.join_operator))
        .any(|keys| matches!(keys, JoinConstraint::Using(_) | JoinConstraint::Natural))
}

struct Tables<'a> {
    state: &'a SessionState,
    /// Those that came before.
    ctes: Vec<Cte>,
}

impl Tables<'_> {
    /// A subquery with no name is given one.
    fn columns(&self, relation: &mut TableFactor, number: usize) -> Option<Vec<Column>> {
        let table = match relation {
            TableFactor::Table { alias: None, name, .. } => name.0.last()?.as_ident()?.clone(),
            TableFactor::Table { alias, .. } | TableFactor::Derived { alias, .. } => {
                let name = Ident::new(format!("joined_{number}"));
                alias.get_or_insert(TableAlias { explicit: true, name, columns: Vec::new(), at: None }).name.clone()
            }
            _ => return None,
        };
        let Expr::Subquery(mut probe) = syntax::filled("(SELECT * FROM given)", &[], None).ok()? else { return None };
        syntax::selects(&mut probe.body)[0].from[0].relation = relation.clone();
        let is_latest = |(index, cte): &(usize, &Cte)| {
            self.ctes[index + 1..].iter().all(|later| later.alias.name != cte.alias.name)
        };
        let cte_tables: Vec<_> = self.ctes.iter().enumerate().filter(is_latest).map(|(_, cte)| cte.clone()).collect();
        probe.with =
            (!cte_tables.is_empty()).then(|| With { with_token: AttachedToken::empty(), recursive: false, cte_tables });
        let plan = self.state.statement_to_plan(syntax::of_query(*probe)).now_or_never()?.ok()?;
        Some(plan.schema().fields().iter().map(|field| (table.clone(), field.name().clone())).collect())
    }
}

fn reference((table, name): &Column) -> Expr {
    Expr::CompoundIdentifier(vec![table.clone(), Ident::with_quote('"', name)])
}

fn only<'a>(columns: &'a [Column], name: &str) -> Option<&'a Column> {
    let mut found = columns.iter().filter(|(_, other)| other == name);
    found.next().filter(|_| found.next().is_none())
}

/// Gives the joins their conditions. Returns the columns of `*`, and the keys that a bare name stands for.
fn with_conditions(select: &mut Select, tables: &Tables) -> Option<(Vec<Column>, Vec<Column>)> {
    let (mut all, mut keys, mut names) = (Vec::new(), Vec::new(), Vec::new());
    let mut columns_of = |relation: &mut TableFactor| {
        let columns = tables.columns(relation, names.len())?;
        let name = normalized(&columns.first()?.0);
        (!names.contains(&name)).then(|| names.push(name)).map(|()| columns)
    };
    for from in &mut select.from {
        let mut left = columns_of(&mut from.relation)?;
        for join in &mut from.joins {
            let (mut right, constraint) = (columns_of(&mut join.relation)?, constraint(&mut join.join_operator)?);
            let shared: Vec<String> = match constraint {
                JoinConstraint::Using(names) => names.iter().map(last_name).collect::<Option<_>>()?,
                JoinConstraint::Natural => right
                    .iter()
                    .map(|(_, name)| name.clone())
                    .filter(|name| left.iter().any(|(_, other)| other == name))
                    .collect(),
                _ => Vec::new(),
            };
            let both = |left, op, right| Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) };
            let mut condition = Expr::value(Value::Boolean(true));
            for name in &shared {
                let equal = both(reference(only(&left, name)?), BinaryOperator::Eq, reference(only(&right, name)?));
                condition = both(condition, BinaryOperator::And, equal);
            }
            if !shared.is_empty() {
                *constraint = JoinConstraint::On(condition);
            }
            right.retain(|(_, name)| !shared.contains(name));
            left.append(&mut right);
            keys.extend(shared);
        }
        all.append(&mut left);
    }
    let keys = keys.iter().filter_map(|name| only(&all, name).cloned()).collect();
    Some((all, keys))
}

fn last_name(name: &ObjectName) -> Option<String> {
    name.0.last()?.as_ident().map(normalized)
}

/// In the clauses after the select list, a name that the list gives comes first.
fn qualify(select: &mut Select, order: Option<&mut OrderBy>, keys: &[Column]) -> Result<()> {
    let rewrite = |keys: &[Column], expr: &mut Expr| {
        if let Expr::Identifier(name) = expr
            && let Some(key) = keys.iter().find(|(_, key)| *key == normalized(name))
        {
            *expr = reference(key);
        }
        Ok(())
    };
    let is_given = |name: &str| {
        select
            .projection
            .iter()
            .any(|item| matches!(item, SelectItem::ExprWithAlias { alias, .. } if normalized(alias) == name))
    };
    let unshadowed: Vec<_> = keys.iter().filter(|(_, name)| !is_given(name)).cloned().collect();
    let mut later = [select.having.take(), select.qualify.take()];
    each_own_expr(select, |expr| rewrite(keys, expr))?;
    later.iter_mut().try_for_each(|clause| each_own_expr(clause, |expr| rewrite(&unshadowed, expr)))?;
    [select.having, select.qualify] = later;
    order.map_or(Ok(()), |order| each_own_expr(order, |expr| rewrite(&unshadowed, expr)))
}

fn expanded(item: SelectItem, columns: &[Column]) -> Vec<SelectItem> {
    let SelectItem::Wildcard(options @ WildcardAdditionalOptions { opt_ilike: None, opt_rename: None, .. }) = &item
    else {
        return vec![item];
    };
    let mut left_out: Vec<_> = match &options.opt_exclude {
        Some(ExcludeSelectItem::Single(name)) => last_name(name).into_iter().collect(),
        Some(ExcludeSelectItem::Multiple(names)) => names.iter().filter_map(last_name).collect(),
        None => Vec::new(),
    };
    let excepted =
        options.opt_except.iter().flat_map(|list| [&list.first_element].into_iter().chain(&list.additional_elements));
    left_out.extend(excepted.map(normalized));
    let shown = |column: &Column| {
        let mut replacements = options.opt_replace.iter().flat_map(|list| &list.items);
        match replacements.find(|item| normalized(&item.column_name) == column.1) {
            Some(item) => SelectItem::ExprWithAlias { expr: item.expr.clone(), alias: item.column_name.clone() },
            None => SelectItem::UnnamedExpr(reference(column)),
        }
    };
    columns.iter().filter(|(_, name)| !left_out.contains(name)).map(shown).collect()
}
