//! The languages that ascq speaks.

use std::cell::Cell;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Language {
    #[default]
    En,
    Zh,
}

thread_local! {
    /// `Display` has no place for a language, and a message may lie deep inside an error's chain.
    static WRITING_IN: Cell<Language> = const { Cell::new(Language::En) };
}

impl Language {
    pub const ALL: [Language; 2] = [Language::En, Language::Zh];

    /// The value of `$lang` in SQL, and the name of the language's file of messages.
    pub fn code(self) -> &'static str {
        match self {
            Language::En => "en",
            Language::Zh => "zh",
        }
    }

    /// English, for a code that is not known.
    pub fn of_code(code: &str) -> Self {
        Self::ALL.into_iter().find(|language| language.code() == code).unwrap_or_default()
    }

    /// `value` as text, with every message inside it in this language. An error is written with its causes.
    pub fn write(self, value: &dyn Display) -> String {
        let outer = WRITING_IN.replace(self);
        let text = format!("{value:#}");
        WRITING_IN.set(outer);
        text
    }

    pub(crate) fn being_written() -> Self {
        WRITING_IN.get()
    }
}
