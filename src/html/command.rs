//! The command line that gives a figure's rows, from any folder.

use anyhow::Result;
use serde_json::Value;

use crate::{Language, Params, Session};

pub fn of(session: &Session, query: &str, params: Option<&Params>) -> Result<String> {
    let options = session.options();
    let named: Vec<_> = options.named_locations().collect();
    // Flags that name files are not added to from the current folder, but are from any other.
    let is_unsearched = session.location() == "." && options.kinds().any(|kind| !kind.named_locations().is_empty());
    let data = if is_unsearched { ".".to_owned() } else { absolute(session.location()) };
    let mut words = vec!["ascq".to_owned(), "run".to_owned(), query.to_owned(), data];
    let mut flag = |name: &str, value: Option<String>| {
        words.extend(value.into_iter().flat_map(|value| [format!("--{name}"), value]))
    };
    flag("baseline", options.baseline.as_deref().map(absolute));
    flag("ranks", options.ranks.as_ref().map(ToString::to_string));
    flag("steps", options.steps.as_ref().map(ToString::to_string));
    flag("lang", (options.lang != Language::default()).then(|| options.lang.code().to_owned()));
    options.query_dirs.iter().for_each(|folder| flag("queries", Some(absolute(&folder.to_string_lossy()))));
    options.tables.iter().for_each(|(name, file)| flag("table", Some(format!("{name}={}", absolute(file)))));
    for (name, value) in params.iter().flat_map(|params| &params.0) {
        flag("param", value.as_ref().map(|value| format!("{name}={value}")));
    }
    words.extend(options.timeline.then(|| "--timeline".to_owned()));
    for group in [serde_json::to_value(&options.inputs)?, serde_json::to_value(&options.store)?] {
        for (name, value) in group.as_object().into_iter().flatten() {
            let flag = format!("--{}", name.replace('_', "-"));
            // A flag that may be repeated has a list.
            for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                match value {
                    Value::Null | Value::Bool(false) => {}
                    Value::Bool(true) => words.push(flag.clone()),
                    Value::String(text) => words
                        .extend([flag.clone(), if named.contains(&&**text) { absolute(text) } else { text.clone() }]),
                    number => words.extend([flag.clone(), number.to_string()]),
                }
            }
        }
    }
    Ok(words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "))
}

/// A URL, or a word such as `trivial`, stays as it is.
fn absolute(location: &str) -> String {
    let path = std::path::Path::new(location);
    let is_local = path.ancestors().any(|part| part.exists()) && !location.contains("://");
    std::path::absolute(path)
        .ok()
        .filter(|_| is_local)
        .map_or_else(|| location.to_owned(), |path| path.display().to_string())
}

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_=/.,:+@%".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
