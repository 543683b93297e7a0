//! The SQL types that tables and functions declare, and the Arrow types that hold them.

use std::fmt;

use arrow_schema::{DataType, Field, Fields};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type {
    Bigint,
    Double,
    Text,
    Boolean,
    /// What one function gives and another takes.
    Blob,
    /// For an argument of a function.
    Any,
    List(&'static Type),
    Struct(&'static [(&'static str, Type)]),
}

impl Type {
    pub const BIGINT_LIST: Type = Type::List(&Type::Bigint);
    pub const DOUBLE_LIST: Type = Type::List(&Type::Double);
    pub const TEXT_LIST: Type = Type::List(&Type::Text);

    pub fn arrow(&self) -> DataType {
        match self {
            Type::Bigint => DataType::Int64,
            Type::Double => DataType::Float64,
            Type::Text => DataType::Utf8View,
            Type::Boolean => DataType::Boolean,
            Type::Blob => DataType::LargeBinary,
            Type::Any => DataType::Null,
            Type::List(item) => DataType::new_list(item.arrow(), true),
            Type::Struct(members) => DataType::Struct(arrow_fields(members)),
        }
    }
}

pub fn arrow_fields(members: &[(&str, Type)]) -> Fields {
    members.iter().map(|(name, kind)| Field::new(*name, kind.arrow(), true)).collect()
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Bigint => f.write_str("BIGINT"),
            Type::Double => f.write_str("DOUBLE"),
            Type::Text => f.write_str("TEXT"),
            Type::Boolean => f.write_str("BOOLEAN"),
            Type::Blob => f.write_str("BLOB"),
            Type::Any => f.write_str("ANY"),
            Type::List(item) => write!(f, "{item}[]"),
            Type::Struct(members) => {
                let members: Vec<_> = members.iter().map(|(name, kind)| format!("{name} {kind}")).collect();
                write!(f, "STRUCT({})", members.join(", "))
            }
        }
    }
}
