//! The comment at the top of a query's file.

use anyhow::{Context, Result, bail, ensure};
use ascq_base::message::template;
use ascq_base::{Language, Type};
use datafusion::arrow::datatypes::DataType;

use super::param::{Param, ParamType, ParamValue};
use super::sql_name;

#[derive(Debug, Default)]
pub struct Header {
    pub about: String,
    pub params: Vec<Param>,
    /// Named values that are no flags.
    pub thresholds: Vec<Param>,
    pub columns: Vec<ColumnDoc>,
    pub sections: Vec<SectionSpec>,
    main: Option<String>,
    pub notes: Vec<String>,
    pub finding: Option<Finding>,
    /// The query whose rows say why the data is too little to pass a gate.
    pub undecided: Option<String>,
    /// The query whose rows this one adds to.
    pub into: Option<String>,
    /// It has no SQL: its rows are those of all queries that are `@into` it.
    pub collects: bool,
    pub inline: bool,
    /// A rank's rows follow from that rank's rows of each table alone.
    pub by_rank: bool,
    /// Without a baseline it has no rows, instead of failing.
    pub optional_baseline: bool,
}

#[derive(Debug, Clone)]
pub struct ColumnDoc {
    pub name: String,
    pub kind: String,
    pub about: String,
}

impl ColumnDoc {
    pub fn data_type(&self) -> Result<DataType> {
        let item = |kind: &str| {
            [Type::Bigint, Type::Double, Type::Text, Type::Boolean].into_iter().find(|known| known.to_string() == kind)
        };
        let list = || Some(DataType::new_list(item(self.kind.strip_suffix("[]")?)?.arrow(), true));
        let known = item(&self.kind).map(|kind| kind.arrow()).or_else(list);
        known
            .with_context(|| format!("the column {} must be BIGINT, DOUBLE, TEXT, BOOLEAN or a list of one", self.name))
    }
}

/// What `--fail-on-finding` looks for.
#[derive(Debug, Clone)]
pub enum Finding {
    AnyRow,
    TrueIn(String),
}

#[derive(Debug, Clone)]
pub struct SectionSpec {
    pub name: String,
    pub layout: Layout,
    /// The columns that people are shown; all, if empty.
    pub shown: Vec<String>,
    /// The columns that get a bar, in groups that share a scale.
    pub bars: Vec<Vec<String>>,
    /// Of a built-in heading, in the messages.
    key: String,
    english: String,
    chinese: String,
}

/// How people see a section.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Text,
    List,
    Table,
    Code,
}

impl SectionSpec {
    /// Empty if the section continues the one before.
    pub fn heading(&self, language: Language) -> &str {
        match language {
            _ if self.english.is_empty() && self.chinese.is_empty() => {
                template(language, &self.key).unwrap_or_default()
            }
            Language::Zh if !self.chinese.is_empty() => &self.chinese,
            _ => &self.english,
        }
    }
}

impl Header {
    pub(super) fn parse(query: &str, text: &str) -> Result<Self> {
        let comments = text.lines().enumerate().skip_while(|(_, line)| line.trim().is_empty());
        let comments = comments.map_while(|(index, line)| Some((index + 1, line.trim().strip_prefix("--")?)));
        let mut header = Header::default();
        let mut tags: Vec<(usize, String)> = Vec::new();
        for (line, comment) in comments {
            match tags.last_mut() {
                _ if comment.trim_start().starts_with('@') => tags.push((line, comment.trim().to_owned())),
                Some((_, tag)) if comment.starts_with("  ") => *tag = format!("{tag} {}", comment.trim()),
                Some(_) => {}
                None if comment.trim().is_empty() => header.about = format!("{}\n\n", header.about.trim_end()),
                None => header.about += &format!("{} ", comment.trim()),
            }
        }
        header.about = header.about.trim().to_owned();
        for (line, tag) in tags {
            header.add(query, &tag).with_context(|| format!("line {line}"))?;
        }
        if let Some(main) = &header.main {
            ensure!(header.sections.iter().any(|section| section.name == *main), "@main names no section");
        }
        Ok(header)
    }

    /// The name of the section that stands for the whole report.
    pub fn main_section(&self) -> Option<&str> {
        self.main.as_deref().or(self.sections.first().map(|section| section.name.as_str()))
    }

    fn add(&mut self, query: &str, tag: &str) -> Result<()> {
        let (tag, all) = first_word(tag);
        let (name, rest) = first_word(all);
        let name = sql_name(name);
        ensure!(
            !name.is_empty() || ["@inline", "@by-rank", "@finding", "@optional-baseline", "@collects"].contains(&tag),
            "{tag} needs a name"
        );
        let (kind, rest) = first_word(rest);
        match tag {
            "@param" => {
                ensure!(name != "lang", "$lang comes from --lang and cannot be declared");
                ensure!(
                    !["is_narrowed", "lacks_steps"].contains(&&*name),
                    "${name} comes from --steps and cannot be declared"
                );
                ensure!(self.params.iter().all(|param| param.name != name), "the parameter {name} is declared twice");
                self.params.push(param(name, ParamType::parse(kind)?, rest)?);
            }
            "@column" => self.columns.push(ColumnDoc { name, kind: kind.to_owned(), about: rest.to_owned() }),
            "@columns" => self.columns.extend(columns(all)),
            "@threshold" => self.thresholds.push(param(name, ParamType::parse(kind)?, rest)?),
            "@into" => self.into = Some(name),
            "@collects" => self.collects = true,
            "@section" => self.sections.push(section(query, name, kind, rest)?),
            "@bar" => {
                let section = self.sections.iter_mut().find(|section| section.name == name);
                let section = section.with_context(|| format!("@bar {name} names no section above it"))?;
                ensure!(!kind.is_empty(), "@bar needs a section and its columns");
                section.bars.push(format!("{kind}{rest}").split(',').map(|column| column.trim().to_owned()).collect());
            }
            "@main" => self.main = Some(name),
            "@undecided" => self.undecided = Some(name),
            "@notes" => self.notes.push(name),
            "@finding" => self.finding = Some(if name.is_empty() { Finding::AnyRow } else { Finding::TrueIn(name) }),
            "@inline" => self.inline = true,
            "@by-rank" => self.by_rank = true,
            "@optional-baseline" => self.optional_baseline = true,
            _ => bail!(
                "{tag} is no tag; use @param, @threshold, @column, @columns, @finding, @undecided, @notes, @into, @collects, @inline, @by-rank, @optional-baseline, @section, @bar or @main"
            ),
        }
        Ok(())
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

/// `rank BIGINT, step BIGINT`, with no descriptions.
fn columns(list: &str) -> impl Iterator<Item = ColumnDoc> {
    let column =
        |(name, kind): (&str, &str)| ColumnDoc { name: sql_name(name), kind: kind.to_owned(), about: String::new() };
    list.split(',').map(move |item| column(first_word(item.trim())))
}

fn param(name: String, kind: ParamType, rest: &str) -> Result<Param> {
    let Some(rest) = rest.strip_prefix('=').map(str::trim_start) else {
        return Ok(Param { name, kind, default: None, about: rest.to_owned() });
    };
    let (default, about) = match rest.strip_prefix('\'') {
        Some(quoted) => {
            let (text, about) = quoted.split_once('\'').context("the default's quote is not closed")?;
            (kind.value(text)?, about)
        }
        None => match first_word(rest) {
            (word, about) if word.eq_ignore_ascii_case("null") => (ParamValue::Null, about),
            (word, about) => (kind.value(word)?, about),
        },
    };
    Ok(Param { name, kind, default: Some(default), about: about.trim().to_owned() })
}

fn section(report: &str, name: String, kind: &str, headings: &str) -> Result<SectionSpec> {
    let (layout, shown) = kind.trim_end_matches(')').split_once('(').unwrap_or((kind, ""));
    let layout = match layout {
        "text" => Layout::Text,
        "list" => Layout::List,
        "table" => Layout::Table,
        _ => bail!("'{layout}' is no kind of section; use text, list or table"),
    };
    let shown = shown.split(',').filter(|column| !column.is_empty()).map(str::to_owned).collect();
    let (english, chinese) = headings.split_once('|').unwrap_or((headings, ""));
    Ok(SectionSpec {
        key: format!("heading.{}.{name}", report.trim_start_matches('_')),
        name,
        layout,
        shown,
        bars: Vec::new(),
        english: english.trim().to_owned(),
        chinese: chinese.trim().to_owned(),
    })
}
