//! What the terminal on standard output can do.

use std::io::IsTerminal;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

/// Too little room for anything; a terminal that claims less is not believed.
const MIN_WIDTH: usize = 20;

/// The default is a file or a pipe: no colour, and no edge to fit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Screen {
    pub width: Option<usize>,
    pub colour: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Ink {
    Heading,
    Strong,
    Faint,
    Bar,
    Command,
}

impl Screen {
    /// Follows `NO_COLOR`, `CLICOLOR_FORCE`, `TERM=dumb` and `COLUMNS`.
    pub fn of_stdout() -> Self {
        let setting = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let is_terminal = std::io::stdout().is_terminal();
        let width = || setting("COLUMNS").and_then(|width| width.parse().ok()).unwrap_or_else(textwrap::termwidth);
        Screen {
            width: is_terminal.then(|| width().max(MIN_WIDTH)),
            colour: AutoStream::choice(&std::io::stdout()) != ColorChoice::Never,
        }
    }

    pub(super) fn is_terminal(self) -> bool {
        self.width.is_some()
    }

    pub(super) fn paint(self, ink: Ink, text: &str) -> String {
        let style = match ink {
            Ink::Heading => AnsiColor::Cyan.on_default().bold(),
            Ink::Strong => Style::new().bold(),
            Ink::Faint => Style::new().dimmed(),
            Ink::Bar => AnsiColor::Yellow.on_default(),
            Ink::Command => AnsiColor::Cyan.on_default(),
        };
        if self.colour && !text.is_empty() { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}

/// Text with the characters that could drive a terminal, or reorder a line, written as escapes.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}
