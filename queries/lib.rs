//! The built-in rules, thresholds and sentences.
//!
//! A release build holds the files. A debug build reads them from this folder, so that editing one compiles nothing.

#[derive(rust_embed::Embed)]
#[folder = "."]
#[include = "*.sql"]
#[include = "*.toml"]
#[exclude = "Cargo.toml"]
struct Files;

/// Every file's path below this folder.
pub fn paths() -> impl Iterator<Item = String> {
    Files::iter().map(String::from)
}

pub fn text(path: &str) -> Option<String> {
    String::from_utf8(Files::get(path)?.data.into_owned()).ok()
}
