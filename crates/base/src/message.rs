//! Sentences, by their keys in `queries/messages/`. A language's files share one set of keys.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::Language;

/// The message with this key. Each slot is given as `name = value`, or as a variable of its name.
#[macro_export]
macro_rules! say {
    ($key:literal $(, $slot:ident $(= $value:expr)?)* $(,)?) => {
        $crate::Message::new($key, &[$((stringify!($slot), &$crate::say!(@value $slot $($value)?))),*])
    };
    (@value $slot:ident) => { $slot };
    (@value $slot:ident $value:expr) => { $value };
}

/// A sentence in every language. It shows as English, except under [`Language::write`].
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message([String; Language::ALL.len()]);

impl Message {
    pub fn new(key: &str, slots: &[(&str, &dyn Display)]) -> Self {
        Message(Language::ALL.map(|language| {
            let value =
                |slot: &str| slots.iter().find(|(name, _)| *name == slot).map(|(_, value)| language.write(value));
            fill(template(language, key).unwrap_or(key), value)
        }))
    }

    /// Keeps the languages of the messages inside `value`, which `to_string` would lose.
    pub fn of(value: impl Display) -> Self {
        Message(Language::ALL.map(|language| language.write(&value)))
    }

    pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        Message(
            Language::ALL
                .map(|language| items.iter().map(|item| language.write(item)).collect::<Vec<_>>().join(separator)),
        )
    }

    pub fn text(&self, language: Language) -> &str {
        &self.0[language as usize]
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text(Language::being_written()))
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.text(Language::En), f)
    }
}

impl std::error::Error for Message {}

/// Replaces each `{slot}` that `value` knows. One pass, so braces in a value stay as they are.
pub fn fill(template: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(slot, rest)| Some((value(slot)?, rest))) {
            Some((value, rest)) => text.extend([&value, rest]),
            None => text.extend(["{", piece]),
        }
    }
    text
}

/// The sentence with this key, its slots still open.
pub fn template(language: Language, key: &str) -> Option<&'static str> {
    templates(language).get(key).map(String::as_str)
}

/// Words that are written in English where they are declared: descriptions, and the names of columns and values.
/// They are their own keys in `table`, so one that has changed shows as missing.
pub fn translated<'a>(language: Language, table: &str, english: &'a str) -> &'a str {
    if language == Language::En {
        english
    } else {
        template(language, &format!("{table}.{english}")).unwrap_or(english)
    }
}

/// All of a language's sentences, by dotted key.
pub fn templates(language: Language) -> &'static HashMap<String, String> {
    static LOADED: [OnceLock<HashMap<String, String>>; Language::ALL.len()] = [const { OnceLock::new() }; _];
    LOADED[language as usize].get_or_init(|| {
        let (ending, mut flat) = (format!(".{}.toml", language.code()), HashMap::new());
        for path in ascq_queries::paths().filter(|path| path.ends_with(&ending)) {
            let text = ascq_queries::text(&path).unwrap_or_else(|| panic!("the build has lost queries/{path}"));
            let tree: Tree = toml::from_str(&text).unwrap_or_else(|error| panic!("queries/{path}: {error}"));
            tree.flatten(String::new(), &mut flat);
        }
        flat
    })
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Tree {
    Sentence(String),
    Table(BTreeMap<String, Tree>),
}

impl Tree {
    fn flatten(self, key: String, flat: &mut HashMap<String, String>) {
        match self {
            Tree::Sentence(sentence) => drop(flat.insert(key, sentence)),
            Tree::Table(entries) => {
                for (name, tree) in entries {
                    tree.flatten(if key.is_empty() { name } else { format!("{key}.{name}") }, flat);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_keeps_its_languages_inside_an_error_and_another_message() {
        let error = anyhow::Error::new(say!("value.not_number", value = "{error}")).context("a.csv");
        let outer = say!("file.unlistable", error);
        assert_eq!(outer.text(Language::En), "it cannot be listed: a.csv: {error} is not a number");
        assert_eq!(outer.text(Language::Zh), "无法列出它：a.csv: {error} 不是数");
        assert_eq!(outer.to_string(), outer.text(Language::En));
    }
}
