//! The named queries: those built in, and the user's own.

pub(crate) mod binding;
mod header;
mod param;
pub(crate) mod syntax;

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ascq_base::message::translated;
use ascq_base::{Language, suggest, text};
use ascq_read::registry;
use datafusion::sql::parser::Statement;
pub use header::{ColumnDoc, Finding, Header, Layout, SectionSpec};
pub use param::{Param, ParamType, ParamValue, Params};

/// The file whose header holds the values that any query may use without declaring them.
const THRESHOLDS: &str = "_thresholds";
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_FOLDER_DEPTH: usize = 8;

/// How a name is spelled in SQL.
pub fn sql_name(name: &str) -> String {
    name.to_lowercase().replace('-', "_")
}

#[derive(Debug)]
pub struct Query {
    /// As in SQL, with underscores.
    pub name: String,
    /// The file it came from.
    pub origin: String,
    /// The whole file.
    pub text: String,
    pub header: Header,
    pub(crate) is_built_in: bool,
    statement: OnceLock<Result<Statement, String>>,
    params: OnceLock<Vec<Param>>,
}

impl Query {
    fn new(origin: &str, text: String) -> Result<Self> {
        let name = sql_name(&Path::new(origin).file_stem().unwrap_or_default().to_string_lossy());
        ensure!(registry::table(&name).is_none(), "{origin}: a table is already named {name}");
        let header = Header::parse(&name, &text).with_context(|| origin.to_owned())?;
        Ok(Query {
            name,
            origin: origin.to_owned(),
            text,
            header,
            is_built_in: false,
            statement: OnceLock::new(),
            params: OnceLock::new(),
        })
    }

    /// As on the command line, with dashes.
    pub fn command_name(&self) -> String {
        if self.is_internal() { self.name.clone() } else { self.name.replace('_', "-") }
    }

    pub fn is_internal(&self) -> bool {
        self.name.starts_with('_')
    }

    pub fn is_report(&self) -> bool {
        !self.header.sections.is_empty()
    }

    fn has_sql(&self) -> bool {
        !self.is_report() && !self.header.collects
    }

    /// The query that fills one section of this report.
    pub fn section_query(&self, section: &str) -> String {
        format!("{}_{section}", self.name)
    }

    pub(crate) fn statement(&self) -> Result<&Statement> {
        let parsed = self.statement.get_or_init(|| syntax::parse(&self.text).map_err(|error| format!("{error:#}")));
        parsed.as_ref().map_err(|error| anyhow!("{}: {error}", self.origin))
    }
}

#[derive(Debug)]
pub struct Library {
    queries: BTreeMap<String, Arc<Query>>,
    /// By name, with whether each is a flag.
    shared: BTreeMap<String, (Param, bool)>,
    language: Language,
}

impl Library {
    /// The built-in queries, then those in `folders`; a later query replaces an earlier one of its name.
    pub fn load(folders: &[PathBuf]) -> Result<Self> {
        let mut library = Library { queries: BTreeMap::new(), shared: BTreeMap::new(), language: Language::En };
        for (origin, text) in built_in() {
            library.add(Arc::new(Query { is_built_in: true, ..Query::new(&origin, text)? }));
        }
        for folder in folders {
            let mut own = BTreeMap::new();
            for file in
                sql_files(folder, 0).with_context(|| format!("cannot read queries from {}", folder.display()))?
            {
                let query = Arc::new(Query::new(&file.to_string_lossy(), read_sql(&file)?)?);
                if let Some(other) = own.insert(query.name.clone(), query.clone()) {
                    bail!("{} and {} both define the query {}", other.origin, query.origin, query.name);
                }
            }
            own.into_values().for_each(|query| library.add(query));
        }
        Ok(library)
    }

    fn add(&mut self, query: Arc<Query>) {
        if !query.name.starts_with(THRESHOLDS) {
            self.queries.insert(query.name.clone(), query);
            return;
        }
        let Header { params, thresholds, .. } = &query.header;
        let all = params.iter().map(|param| (param, true)).chain(thresholds.iter().map(|value| (value, false)));
        self.shared.extend(all.map(|(param, is_flag)| (param.name.clone(), (param.clone(), is_flag))));
    }

    /// The same queries, described in `language`.
    pub fn in_language(self, language: Language) -> Self {
        Library { language, ..self }
    }

    pub fn language(&self) -> Language {
        self.language
    }

    /// A declaration's description, in the library's language.
    pub fn help<'a>(&self, english: &'a str) -> &'a str {
        translated(self.language, "help", english)
    }

    /// All that the `_thresholds*.sql` files declare.
    pub fn thresholds(&self) -> impl Iterator<Item = &Param> {
        self.shared.values().map(|(param, _)| param)
    }

    pub(crate) fn threshold<'a>(&'a self, query: Option<&'a Query>, name: &str) -> Option<&'a Param> {
        let own = query.and_then(|query| query.header.thresholds.iter().find(|value| value.name == name));
        own.or_else(|| self.shared.get(name).map(|(param, _)| param))
    }

    /// The queries that are `@into` this one, by name.
    pub fn collected_by<'a>(&'a self, query: &'a Query) -> impl Iterator<Item = &'a Arc<Query>> {
        self.all().filter(|member| member.header.into.as_ref() == Some(&query.name))
    }

    /// Dashes and underscores are the same in a name.
    pub fn find(&self, name: &str) -> Option<&Arc<Query>> {
        self.queries.get(&sql_name(name))
    }

    pub fn get(&self, name: &str) -> Result<&Arc<Query>> {
        self.find(name).ok_or_else(|| suggest::unknown("query", name, self.public().map(|query| query.command_name())))
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Query>> {
        self.queries.values()
    }

    pub fn public(&self) -> impl Iterator<Item = &Arc<Query>> {
        self.all().filter(|query| !query.is_internal())
    }

    /// A query's own parameters, then those of the queries it mentions.
    pub fn params<'a>(&self, query: &'a Query) -> Result<&'a [Param]> {
        self.params_within(query, &mut Vec::new())
    }

    fn params_within<'a>(&self, query: &'a Query, callers: &mut Vec<String>) -> Result<&'a [Param]> {
        if let Some(params) = query.params.get() {
            return Ok(params);
        }
        ensure!(
            !callers.contains(&query.name),
            "queries use each other in a circle: {}, {}",
            callers.join(", "),
            query.name
        );
        callers.push(query.name.clone());
        let mut params = query.header.params.clone();
        if query.has_sql() {
            let written = syntax::placeholders(&mut query.statement()?.clone());
            let flags = written.iter().filter_map(|name| self.shared.get(name)).filter(|(_, is_flag)| *is_flag);
            let is_own = |flag: &Param| {
                query.header.params.iter().chain(&query.header.thresholds).any(|own| own.name == flag.name)
            };
            params.extend(flags.map(|(flag, _)| flag.clone()).filter(|flag| !is_own(flag)));
        }
        for (used, fixed) in self.uses(query)? {
            for param in self.params_within(&used, callers)? {
                if !fixed.contains(&param.name) && params.iter().all(|known| known.name != param.name) {
                    params.push(param.clone());
                }
            }
        }
        callers.pop();
        Ok(query.params.get_or_init(|| params))
    }

    /// The queries that `query` mentions, each with the parameters that the mention sets.
    #[doc(hidden)]
    pub fn uses(&self, query: &Query) -> Result<Vec<(Arc<Query>, Vec<String>)>> {
        if query.header.collects {
            return Ok(self.collected_by(query).map(|member| (member.clone(), Vec::new())).collect());
        } else if query.is_report() {
            let section =
                |section: &SectionSpec| Ok((self.get(&query.section_query(&section.name))?.clone(), Vec::new()));
            return query
                .header
                .sections
                .iter()
                .map(section)
                .collect::<Result<_>>()
                .with_context(|| query.origin.clone());
        }
        let mut uses = Vec::new();
        for mention in syntax::mentions(&mut query.statement()?.clone()) {
            if let Some(used) = self.find(mention.name()).filter(|_| !mention.is_raw()) {
                let named = mention.named_args(&used.header.params).with_context(|| query.origin.clone())?;
                uses.push((used.clone(), named.into_iter().map(|(name, _)| name).collect()));
            }
        }
        Ok(uses)
    }
}

/// Each built-in file's path and text.
fn built_in() -> impl Iterator<Item = (String, String)> {
    let paths = ascq_queries::paths().filter(|path| path.ends_with(".sql"));
    paths.filter_map(|path| Some((format!("queries/{path}"), ascq_queries::text(&path)?)))
}

/// A SQL file's text, in whichever encoding it was saved.
pub fn read_sql(file: &Path) -> Result<String> {
    let read = || read_sql_from(fs::File::open(file)?);
    read().with_context(|| format!("cannot read {}", file.display()))
}

#[doc(hidden)]
pub fn read_sql_from(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "SQL may have {} MiB at most", MAX_FILE_BYTES >> 20);
    let sql = String::from_utf8(text::decode(bytes.into())?.into())?;
    ensure!(!sql.contains('\0'), "it is not text, or is corrupt: it holds a zero byte");
    Ok(sql.replace("\r\n", "\n").replace('\r', "\n"))
}

fn sql_files(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_name().to_string_lossy().starts_with('.') {
            continue;
        } else if entry.file_type()?.is_dir() && depth < MAX_FOLDER_DEPTH {
            files.extend(sql_files(&path, depth + 1)?);
        } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql")) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_mutated_query_file_is_read_or_refused() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let pieces = ["@", "@param ", "@section ", "'", "=", "(", ")", "|", "$", "\n", "--", " ", "卡", "NULL", "=>"];
        let files: Vec<_> = built_in().collect();
        let (mut read, mut refused) = (0, 0);
        for _ in 0..1000 {
            let mut text: Vec<char> = files.choose(&mut random).unwrap().1.chars().collect();
            for _ in 0..3 {
                let start = random.random_range(0..=text.len().min(900));
                let end = text.len().min(start + random.random_range(0..12));
                text.splice(start..end, pieces.choose(&mut random).unwrap().chars());
            }
            let query = Query::new("mutated.sql", text.into_iter().collect());
            match query.and_then(|query| query.statement().map(drop)) {
                Ok(()) => read += 1,
                Err(error) => refused += usize::from(format!("{error:#}").starts_with("mutated.sql")),
            }
        }
        assert!(read > 0 && read + refused == 1000, "{read} read and {refused} refused by name");
    }
}
