//! JSON read as it goes by, with no document tree. `NaN` and `Infinity` are numbers, as Python writes them.

use std::borrow::Cow;

use anyhow::{Result, anyhow, bail, ensure};
use ascq_base::{Error, Message, say};
pub use jiter::Peek;
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, LinePosition};

use super::text::excerpt;
use crate::limits::MAX_JSON_DEPTH;

/// Runs `read` on a whole document of UTF-8 (see [`super::text::decode`]). Any error gets its line and column.
pub fn parse<'a, T>(bytes: &'a [u8], read: impl FnOnce(&mut Json<'a>) -> Result<T>) -> Result<T> {
    let place = |index: usize| {
        let LinePosition { line, column } = LinePosition::find(bytes, index);
        say!("place.line_column", line, column)
    };
    let text = std::str::from_utf8(bytes).map_err(|error| anyhow!("{}: not UTF-8", place(error.valid_up_to())))?;
    ensure!(!text.trim_start().is_empty(), say!("file.empty"));
    let mut json = Json { text, base: 0, jiter: Jiter::new(bytes).with_allow_inf_nan(), depth: 0 };
    let result = read(&mut json).and_then(|value| Ok(json.jiter.finish().map(|()| value).map_err(Syntax)?));
    result.map_err(|error| match error.downcast_ref::<Syntax>() {
        Some(Syntax(cause)) => anyhow!(Message::of(format_args!("{}: {error:#}", place(json.base + cause.index)))),
        None => error.context(place(json.index())),
    })
}

/// A place in a document. Each method consumes one value.
pub struct Json<'a> {
    text: &'a str,
    /// Where in `text` the parser's input begins.
    base: usize,
    jiter: Jiter<'a>,
    depth: usize,
}

impl<'a> Json<'a> {
    /// The kind of the next value, which stays unread.
    #[inline]
    pub fn peek(&mut self) -> Result<Peek> {
        Ok(self.jiter.peek().map_err(Syntax)?)
    }

    /// Calls `member` with each key; it must consume the value. `null` counts as an empty object.
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &str) -> Result<()>) -> Result<()> {
        if self.null()? {
            return Ok(());
        }
        self.descend()?;
        let text = self.text;
        let mut next = self.jiter.next_object().map_err(Syntax)?.map(|key| detach(text, key));
        while let Some(key) = next {
            member(self, &key)?;
            next = self.jiter.next_key().map_err(Syntax)?.map(|key| detach(text, key));
        }
        self.depth -= 1;
        Ok(())
    }

    /// Calls `item` at each element; it must consume it. `null` counts as an empty array.
    pub fn array(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.null()? {
            return Ok(());
        }
        self.descend()?;
        let mut next = self.jiter.next_array().map_err(Syntax)?;
        while next.is_some() {
            item(self)?;
            next = self.jiter.array_step().map_err(Syntax)?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Consumes the next value if it is `null`.
    #[inline]
    pub fn null(&mut self) -> Result<bool> {
        let is_null = self.peek()? == Peek::Null;
        if is_null {
            self.jiter.known_null().map_err(Syntax)?;
        }
        Ok(is_null)
    }

    /// A string's content, or a number or Boolean as it is written. `None` for `null`.
    pub fn scalar(&mut self) -> Result<Option<Cow<'a, str>>> {
        let text = self.text;
        match self.peek()? {
            Peek::Null => self.null().map(|_| None),
            Peek::String => Ok(Some(detach(text, self.jiter.known_str().map_err(Syntax)?))),
            Peek::Array | Peek::Object => bail!(say!("json.not_scalar")),
            _ => self.raw().map(|written| Some(written.into())),
        }
    }

    /// A number, also in quotes. `None` for `null`, `""` and `"N/A"`.
    #[inline]
    pub fn number(&mut self) -> Result<Option<f64>> {
        match self.peek()? {
            Peek::Null | Peek::String => match self.scalar()?.as_deref().map(str::trim) {
                None | Some("" | "N/A" | "n/a") => Ok(None),
                Some(text) => {
                    text.parse().map(Some).map_err(|_| anyhow!(say!("value.not_number", value = excerpt(text))))
                }
            },
            peek => Ok(Some(self.jiter.known_float(peek).map_err(Syntax)?)),
        }
    }

    /// A whole number, also in quotes or written like `3.0`. `None` for `null` and `""`.
    pub fn integer(&mut self) -> Result<Option<i64>> {
        let Some(text) = self.scalar()?.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
        super::number::integer(text.trim().as_bytes())
            .map(Some)
            .ok_or_else(|| anyhow!(say!("value.not_whole", value = excerpt(&text))))
    }

    #[inline]
    pub fn skip(&mut self) -> Result<()> {
        Ok(self.jiter.next_skip().map_err(Syntax)?)
    }

    /// The next value as it is written.
    pub fn raw(&mut self) -> Result<&'a str> {
        self.peek()?;
        let start = self.index();
        self.skip()?;
        Ok(&self.text[start..self.index()])
    }

    /// Consumes the next value if it is written exactly as `known`, an array or object from [`Json::raw`].
    /// Comparing is many times faster than parsing, and some files are mostly one repeated block.
    #[inline]
    pub fn skip_if_written(&mut self, known: &str) -> Result<bool> {
        self.peek()?;
        let rest = self.text.as_bytes()[self.index()..].strip_prefix(known.as_bytes()).filter(|_| !known.is_empty());
        if let Some(rest) = rest {
            self.base = self.text.len() - rest.len();
            self.jiter = Jiter::new(rest).with_allow_inf_nan();
        }
        Ok(rest.is_some())
    }

    /// What `read` gives, and the text that it consumed.
    pub fn with_text<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, &'a str)> {
        self.peek()?;
        let start = self.index();
        Ok((read(self)?, &self.text[start..self.index()]))
    }

    fn index(&self) -> usize {
        self.base + self.jiter.current_index()
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        ensure!(self.depth <= MAX_JSON_DEPTH, Error::limit(say!("limit.json_depth", max_json_depth = MAX_JSON_DEPTH)));
        Ok(())
    }
}

/// Frees a string from the parser's borrow. Only one with escapes lies outside the document and needs a copy.
#[inline]
fn detach<'a>(document: &'a str, string: &str) -> Cow<'a, str> {
    let start = string.as_ptr().addr().wrapping_sub(document.as_ptr().addr());
    match document.get(start..start.saturating_add(string.len())) {
        Some(inside) => Cow::Borrowed(inside),
        None => Cow::Owned(string.to_owned()),
    }
}

/// An error of the parser. [`parse`] adds its place.
#[derive(Debug)]
struct Syntax(JiterError);

impl std::fmt::Display for Syntax {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        use JsonErrorType::*;
        match &self.0.error_type {
            JiterErrorType::JsonError(
                EofWhileParsingList | EofWhileParsingObject | EofWhileParsingString | EofWhileParsingValue,
            ) => write!(f, "{}", say!("json.cut")),
            JiterErrorType::JsonError(RecursionLimitExceeded) => {
                write!(f, "{}", say!("limit.json_depth", max_json_depth = MAX_JSON_DEPTH))
            }
            other => write!(f, "{other}"),
        }
    }
}

impl std::error::Error for Syntax {}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(text: &str) -> Result<Vec<(String, Option<f64>)>> {
        let mut found = Vec::new();
        parse(text.as_bytes(), |json| {
            json.object(|json, key| {
                if !json.skip_if_written("[0]")? {
                    found.push((key.to_owned(), json.number()?));
                }
                Ok(())
            })
        })?;
        Ok(found)
    }

    #[test]
    fn numbers_may_be_quoted_missing_or_infinite() {
        let found = numbers(r#"{"a\u0062": "2.5", "skipped": [0], "c": null, "d": -Infinity}"#).unwrap();
        assert_eq!(found, [("ab".into(), Some(2.5)), ("c".into(), None), ("d".into(), Some(f64::NEG_INFINITY))]);
    }

    #[test]
    fn errors_have_a_place_also_after_a_skipped_block() {
        let message = |text| format!("{:#}", numbers(text).unwrap_err());
        assert_eq!(
            message("{\"a\": [0],\n\"b\": 1"),
            "line 2, column 6: the file ends in the middle of a value: it is cut short"
        );
        assert!(message("{\n\n\"b\": \"x\"}").starts_with("line 3, "));
        assert!(message("{} {}").contains("trailing"));
    }

    #[test]
    fn depth_is_limited() {
        fn descend(json: &mut Json) -> Result<()> {
            json.array(descend)
        }
        let deep = "[".repeat(100_000);
        for error in [parse(deep.as_bytes(), descend), parse(deep.as_bytes(), Json::skip)] {
            assert!(format!("{:#}", error.unwrap_err()).contains("limit of 200"));
        }
    }
}
