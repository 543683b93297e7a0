//! Column names and fixed values in the reader's language.

use ascq_base::Language;
use ascq_base::message::translated;

#[derive(Debug, Default)]
pub struct Glossary {
    pub language: Language,
}

impl Glossary {
    pub fn title<'a>(&'a self, column: &'a str) -> &'a str {
        translated(self.language, "title", column)
    }

    pub fn value<'a>(&'a self, column: &str, value: &'a str) -> &'a str {
        translated(self.language, &format!("word.{column}"), value)
    }
}
