//! Puts the values of parameters, and the language, into a statement.

use anyhow::{Context, Result, anyhow, bail};
use ascq_base::Language;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, ObjectName, UnaryOperator, Value,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;

use super::syntax::{each_expr, normalized, placeholder};
use super::{ParamType, ParamValue};

/// Replaces each `$name` by a typed literal.
pub fn bind(
    statement: &mut Statement,
    mut value_of: impl FnMut(&str) -> Option<(ParamType, ParamValue)>,
) -> Result<()> {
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
        (ParamValue::Null, ParamType::Share) => "CAST(NULL AS DOUBLE)".to_owned(),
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
