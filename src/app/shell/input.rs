//! Cuts typed text into SQL statements and dot commands.

use anyhow::{Result, ensure};

#[derive(Debug, PartialEq, Eq)]
pub enum Item {
    /// Without its semicolon.
    Sql(String),
    /// A line that starts with a dot.
    Command(String),
}

/// Takes the first whole item off the front of `text`. If there is none, `text` is left empty or holds an unfinished statement.
pub fn take_item(text: &mut String) -> Option<Item> {
    let Some(start) = code(text).find(|(_, c)| !c.is_whitespace() && *c != ';').map(|(at, _)| at) else {
        if !ends_inside_comment(text) {
            text.clear();
        }
        return None;
    };
    let is_command = text[start..].starts_with('.');
    let end = match is_command {
        true => text[start..].find('\n').map_or(text.len(), |length| start + length),
        false => code(text).find(|&(at, c)| at > start && c == ';')?.0,
    };
    let item = text[start..end].trim_end().to_owned();
    text.drain(..text.len().min(end + 1));
    Some(if is_command { Item::Command(item) } else { Item::Sql(item) })
}

/// Whether `text` ends in the middle of a statement.
pub fn is_unfinished(text: &str) -> bool {
    let mut rest = text.to_owned();
    while take_item(&mut rest).is_some() {}
    !rest.is_empty()
}

fn ends_inside_comment(text: &str) -> bool {
    code(&format!("{text}\n;")).last().is_none_or(|(at, _)| at <= text.len())
}

/// The characters outside comments and quotes, with their places. Quoted text stands as its opening quote.
fn code(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (at, &text[at..]);
            let c = rest.chars().next()?;
            let through =
                |opening: usize, end: &str| rest[opening..].find(end).map_or(rest.len(), |n| opening + n + end.len());
            if rest.starts_with("--") {
                at += through(2, "\n");
            } else if rest.starts_with("/*") {
                at += through(2, "*/");
            } else {
                at += if matches!(c, '\'' | '"' | '`') { through(1, &rest[..1]) } else { c.len_utf8() };
                return Some((start, c));
            }
        }
    })
}

/// A dot command's words. Quotes keep spaces inside a word.
pub fn words(line: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for c in line.trim_end_matches(';').chars() {
        match quote {
            Some(open) if c == open => quote = None,
            None if c.is_whitespace() => words.extend(word.take()),
            None if c == '\'' || c == '"' => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    ensure!(quote.is_none(), "a quote is not closed");
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_semicolon_in_quotes_or_a_comment_ends_nothing() {
        let mut text = "-- it's;\n.timer on\nSELECT ';''' /* ; */, \"算;\"\n;; SELECT\n.5".to_owned();
        assert_eq!(take_item(&mut text), Some(Item::Command(".timer on".into())));
        assert_eq!(take_item(&mut text), Some(Item::Sql("SELECT ';''' /* ; */, \"算;\"".into())));
        assert_eq!(take_item(&mut text), None);
        assert!(text.ends_with("SELECT\n.5"));
    }

    #[test]
    fn only_an_open_statement_or_comment_asks_for_more() {
        assert!(["SELECT 1", "SELECT ';", "/* a;", "SELECT 1; SELECT"].into_iter().all(is_unfinished));
        assert!(!["", "SELECT 1; -- done", ".tables", "/* a */"].into_iter().any(is_unfinished));
    }

    #[test]
    fn quotes_hold_a_word_together() {
        assert_eq!(words(".run  q path='a b' \"\";").unwrap(), [".run", "q", "path=a b", ""]);
        assert!(words(".run 'q").is_err());
    }
}
