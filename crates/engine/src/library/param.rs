//! A query's parameters and their values.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, anyhow, bail, ensure};
use ascq_base::selection::IdSet;

/// A rank list is written out as a literal, so it cannot be endless.
const MAX_LISTED_RANKS: i64 = 1 << 17;

#[derive(Debug, Clone, PartialEq)]
pub struct Param {
    pub name: String,
    pub kind: ParamType,
    /// `None` if the parameter is required.
    pub default: Option<ParamValue>,
    pub about: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ParamType {
    Bigint,
    Double,
    Boolean,
    Text,
    Choice(Vec<String>),
    Ranks,
    Data,
    /// A DOUBLE from 0 to below 1, which may be written as a percentage.
    Share,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ParamValue {
    Null,
    Bigint(i64),
    Double(f64),
    Boolean(bool),
    Text(String),
    Ranks(IdSet),
}

/// Values for parameters, as the user wrote them; `None` is NULL. Each is checked against its parameter's type when a query runs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Params(#[doc(hidden)] pub BTreeMap<String, Option<String>>, BTreeMap<String, ParamType>);

impl Params {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.insert(super::sql_name(name), Some(value.to_string()));
        self
    }

    /// Gives a `$name` of your own SQL a type, which is otherwise guessed from its value and its use. With no value, it is NULL.
    pub fn typed(mut self, name: &str, kind: ParamType) -> Self {
        self.0.entry(super::sql_name(name)).or_default();
        self.1.insert(super::sql_name(name), kind);
        self
    }

    pub(crate) fn type_of(&self, name: &str) -> Option<ParamType> {
        self.1.get(name).cloned()
    }
}

impl ParamType {
    pub fn parse(text: &str) -> Result<Self> {
        if let Some(words) = text.strip_prefix("TEXT(").and_then(|rest| rest.strip_suffix(')')) {
            return Ok(ParamType::Choice(words.split(',').map(str::to_owned).collect()));
        }
        Ok(match text.to_uppercase().as_str() {
            "BIGINT" | "INT" | "INTEGER" => ParamType::Bigint,
            "DOUBLE" | "FLOAT" => ParamType::Double,
            "BOOLEAN" | "BOOL" => ParamType::Boolean,
            "TEXT" | "VARCHAR" | "STRING" => ParamType::Text,
            "RANKS" => ParamType::Ranks,
            "DATA" => ParamType::Data,
            "SHARE" => ParamType::Share,
            _ => bail!(
                "'{text}' is no parameter type; use BIGINT, DOUBLE, SHARE, BOOLEAN, TEXT, TEXT(a,b), RANKS or DATA"
            ),
        })
    }

    /// The type of a value that no header declares.
    pub fn guess(text: &str) -> Self {
        let fits = |kind: &ParamType| kind.value(text).is_ok();
        [ParamType::Bigint, ParamType::Double].into_iter().find(fits).unwrap_or(ParamType::Text)
    }

    pub fn value(&self, text: &str) -> Result<ParamValue> {
        let word = text.trim();
        Ok(match self {
            ParamType::Bigint => {
                ParamValue::Bigint(word.parse().map_err(|_| anyhow!("'{text}' is not a whole number"))?)
            }
            ParamType::Double => {
                let number = word.parse().ok().filter(|number: &f64| number.is_finite());
                ParamValue::Double(number.ok_or_else(|| anyhow!("'{text}' is not a number"))?)
            }
            ParamType::Share => {
                let percent = word.strip_suffix('%').and_then(|percent| percent.trim().parse::<f64>().ok());
                // A bare 5 is more likely a slip for 5% than a wish for 500%.
                let share = percent.map(|percent| percent / 100.0).or(word.parse().ok());
                ParamValue::Double(
                    share
                        .filter(|share| (0.0..1.0).contains(share))
                        .ok_or_else(|| anyhow!("'{text}' is no share below 100%; write it as 5% or 0.05"))?,
                )
            }
            ParamType::Boolean => ParamValue::Boolean(
                word.to_lowercase().parse().map_err(|_| anyhow!("'{text}' is neither true nor false"))?,
            ),
            ParamType::Text | ParamType::Data => ParamValue::Text(text.to_owned()),
            ParamType::Choice(words) => {
                ensure!(words.iter().any(|choice| choice == word), "'{text}' is not one of {}", words.join(", "));
                ParamValue::Text(word.to_owned())
            }
            ParamType::Ranks => {
                let ranks: IdSet = word.parse().map_err(|error| anyhow!("{error}"))?;
                let count = ranks
                    .ranges()
                    .iter()
                    .fold(0i64, |count, (low, high)| count.saturating_add(high - low).saturating_add(1));
                ensure!(count <= MAX_LISTED_RANKS, "'{text}' lists more than {MAX_LISTED_RANKS} ranks");
                ParamValue::Ranks(ranks)
            }
        })
    }
}

impl fmt::Display for ParamType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            ParamType::Bigint => "BIGINT",
            ParamType::Double => "DOUBLE",
            ParamType::Share => "SHARE",
            ParamType::Boolean => "BOOLEAN",
            ParamType::Text => "TEXT",
            ParamType::Choice(words) => return write!(f, "TEXT({})", words.join(",")),
            ParamType::Ranks => "RANKS",
            ParamType::Data => "DATA",
        })
    }
}

impl ParamValue {
    /// As a user would write it; `None` for NULL.
    pub fn text(&self) -> Option<String> {
        Some(match self {
            ParamValue::Null => return None,
            ParamValue::Bigint(value) => value.to_string(),
            ParamValue::Double(value) => value.to_string(),
            ParamValue::Boolean(value) => value.to_string(),
            ParamValue::Text(value) => value.clone(),
            ParamValue::Ranks(value) => value.to_string(),
        })
    }
}

impl Param {
    pub fn flag(&self) -> String {
        self.name.replace('_', "-")
    }

    /// Its value under `given`, else its default.
    pub(crate) fn value_in(&self, given: &Params) -> Result<ParamValue> {
        match (given.0.get(&self.name), &self.default) {
            (Some(Some(text)), _) => self.kind.value(text).map_err(|error| anyhow!("parameter {}: {error}", self.name)),
            (Some(None), _) => Ok(ParamValue::Null),
            (None, Some(default)) => Ok(default.clone()),
            (None, None) => {
                bail!("give the parameter {0}, as --{1} or {0} => ...: {2}", self.name, self.flag(), self.about)
            }
        }
    }
}
