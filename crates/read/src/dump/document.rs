//! The walk over one `dump.json`.

use std::borrow::Cow;
use std::io::Read;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use ascq_base::{Error, say};
use memchr::memmem;
use regex::bytes::Regex;

use super::name::NodeName;
use super::order;
use super::record::Record;
use crate::format::{json, read_text};
use crate::limits;
use crate::table::Reading;

pub const DUMP_FILE: &str = "dump.json";

/// Small enough to stay in the processor's cache.
const PIECE_BYTES: usize = 128 << 10;
/// Any other start shows that something else rewrote the file.
const WRITTEN_START: &[u8] = b"{\n \"task\"";
/// What follows every record but the last, as msprobe indents them.
const END_OF_RECORD: &[u8] = b"\n  },\n";
/// With no end of a record in this many bytes, the file is indented in another way.
const LONGEST_PIECE: usize = 8 * PIECE_BYTES;

/// What `jq` and JavaScript, whose JSON has neither, write for a NaN or an infinity.
static REPLACED_NONFINITE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""M(ax|in)": *(null|-?1\.797693134862315)"#).expect("the pattern is valid"));

static STATISTIC: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""Max": -?[0-9]"#).expect("the pattern is valid"));

/// Whose records to parse. Skipping the others takes half the time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Records {
    None,
    Communication,
    /// At least those that hold a NaN or an infinity.
    Nonfinite,
    /// At least those of calls that did not return, and all until one has statistics. Nodes before them may go unvisited.
    Unusual,
    All,
}

#[derive(Debug, Default)]
pub struct Header {
    pub task: Option<String>,
    pub level: Option<String>,
    pub framework: Option<String>,
    pub dump_data_dir: Option<String>,
    pub nodes: i64,
    /// The first node in which another writer may have turned a NaN into `null`, with its position.
    pub first_blank: Option<(i64, String)>,
    /// Nodes went unvisited, as they had statistics and nothing unusual.
    pub was_skimmed: bool,
}

pub struct Node<'n, 'a> {
    pub position: i64,
    pub name: NodeName<'n>,
    /// `None` where the caller did not ask for it.
    pub record: Option<&'n Record<'a>>,
}

/// Visits the nodes of the part's `dump.json` in its order.
pub fn each_node(reading: &Reading, records: Records, visit: impl FnMut(Node) -> Result<()>) -> Result<Header> {
    let file = reading.file()?;
    limits::check_document_size(file.size)?;
    let mut walk = Walk {
        records,
        visit,
        header: Header::default(),
        visited: 0,
        has_data: false,
        is_reindented: false,
        may_skim: records == Records::Unusual,
    };
    let (mut stream, mut start) = (reading.input.open(file)?, Vec::new());
    stream.by_ref().take(order::TELLING_BYTES).read_to_end(&mut start)?;
    if !start.starts_with(WRITTEN_START) || order::may_be_of_a_graph(&start) {
        walk.document(&order::restored(reading, read_text(reading.input, file)?)?)?;
    } else if let Err(error) = walk.in_pieces(start.as_slice().chain(stream)) {
        if Error::ends_query(&error) {
            return Err(error);
        }
        // Only the whole file can tell another encoding or indentation from damage, and say where that is.
        walk.header.nodes = 0;
        walk.document(&read_text(reading.input, file)?)?;
    }
    let Walk { header, has_data, .. } = walk;
    ensure!(has_data, say!("dump.no_data"));
    ensure!(header.nodes > 0 || header.task.as_deref() == Some("structure"), say!("dump.no_records"));
    if let Some((_, node)) = &header.first_blank {
        reading.diagnostics.note(say!("dump.null_statistics", file, node));
    }
    Ok(header)
}

struct Walk<F> {
    records: Records,
    visit: F,
    header: Header,
    /// Nodes that a second attempt must not visit again.
    visited: i64,
    has_data: bool,
    /// msprobe indents by one space.
    is_reindented: bool,
    may_skim: bool,
}

impl<F: FnMut(Node) -> Result<()>> Walk<F> {
    /// Cuts the file between records, and wraps each piece up as a document of its own.
    fn in_pieces(&mut self, mut file: impl Read) -> Result<()> {
        let (mut piece, mut next) = (Vec::new(), Vec::new());
        let end_of_record = memmem::FinderRev::new(END_OF_RECORD);
        loop {
            piece.reserve(PIECE_BYTES);
            if file.by_ref().take(PIECE_BYTES as u64).read_to_end(&mut piece)? < PIECE_BYTES {
                return self.document(&piece).map(drop);
            }
            let Some(comma) = end_of_record.rfind(&piece).map(|start| start + END_OF_RECORD.len() - 2) else {
                ensure!(piece.len() < LONGEST_PIECE, "no record ends here");
                continue;
            };
            next.clear();
            next.extend_from_slice(b"{\"data\":{");
            next.extend_from_slice(&piece[comma + 1..]);
            piece.truncate(comma);
            piece.extend_from_slice(b"}}");
            ensure!(self.skim(&piece) || self.document(&piece)?, "the cut is outside the records");
            std::mem::swap(&mut piece, &mut next);
        }
    }

    /// Passes over a piece in which every call returned, unless an earlier one did not. Searching is far quicker than parsing.
    fn skim(&mut self, piece: &[u8]) -> bool {
        let count = |text: &[u8]| memmem::find_iter(piece, text).count();
        self.may_skim = self.may_skim && count(b"\"input_args\":") + count(b"\"input\":") <= count(b"\"output\":");
        let is_usual = self.may_skim && self.has_data && STATISTIC.is_match(piece);
        if is_usual {
            self.header.nodes += count(END_OF_RECORD) as i64 + 1;
            (self.visited, self.header.was_skimmed) = (self.header.nodes, true);
        }
        is_usual
    }

    /// Returns whether `data` was its last key.
    fn document(&mut self, bytes: &[u8]) -> Result<bool> {
        let holds = |word: &str| memmem::find(bytes, word.as_bytes()).is_some();
        if self.header.nodes == 0 {
            self.is_reindented = !bytes.starts_with(b"{\n \"") && !bytes.starts_with(b"{\r\n \"");
        }
        let is_suspect = self.is_reindented && REPLACED_NONFINITE.is_match(bytes) && !holds("NaN");
        let is_all_finite = self.records == Records::Nonfinite && !["NaN", "Inf", "nan", "inf"].into_iter().any(holds);
        let records = if is_all_finite && !is_suspect { Records::None } else { self.records };
        let mut ends_in_data = false;
        json::parse(bytes, |json| {
            json.object(|json, key| {
                ends_in_data = key == "data";
                let field = match key {
                    "task" => &mut self.header.task,
                    "level" => &mut self.header.level,
                    "framework" => &mut self.header.framework,
                    "dump_data_dir" => &mut self.header.dump_data_dir,
                    "data" => return self.nodes(json, records, is_suspect),
                    _ => return json.skip(),
                };
                *field = json.scalar()?.map(Cow::into_owned);
                Ok(())
            })
        })?;
        Ok(ends_in_data)
    }

    fn nodes(&mut self, json: &mut json::Json, records: Records, is_suspect: bool) -> Result<()> {
        self.has_data = true;
        let mut record = Record::default();
        json.object(|json, full| {
            let position = self.header.nodes;
            self.header.nodes += 1;
            if position < self.visited {
                return json.skip();
            }
            let name = NodeName::parse(full);
            let wanted = records != Records::None && (records != Records::Communication || name.is_communication());
            let outcome = if wanted || is_suspect { record.read(json, &name) } else { json.skip() };
            outcome.with_context(|| say!("dump.in_node", full))?;
            if is_suspect && self.header.first_blank.is_none() && record.has_blank_float() {
                self.header.first_blank = Some((position, full.to_owned()));
            }
            (self.visit)(Node { position, name, record: wanted.then_some(&record) })?;
            self.visited += 1;
            Ok(())
        })
    }
}
