//! Line breaking for English and Chinese.

use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};
use unicode_width::UnicodeWidthChar;

const NEVER_STARTS_A_LINE: &str = "，。、；：！？）》」』】”’,.;:!?)%";
const NEVER_ENDS_A_LINE: &str = "（《「『【“‘(";

/// Breaks at spaces and between Chinese characters, but not inside `backticks` or between a number and its unit.
pub fn options(width: usize) -> Options<'static> {
    Options::new(width)
        .word_separator(WordSeparator::Custom(words))
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(WrapAlgorithm::FirstFit)
        .break_words(false)
}

fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let is_wide = |c: char| c.width() == Some(2);
    let (mut words, mut start, mut in_command) = (Vec::new(), 0, false);
    let mut before = None;
    for (at, c) in line.char_indices() {
        let is_boundary = match before {
            _ if in_command || c == ' ' => false,
            Some(' ') => !is_unit_of(&line[..at], &line[at..]),
            Some(before) if is_wide(before) || is_wide(c) => {
                !NEVER_ENDS_A_LINE.contains(before) && !NEVER_STARTS_A_LINE.contains(c)
            }
            _ => false,
        };
        if is_boundary {
            words.push(Word::from(&line[start..at]));
            start = at;
        }
        if c == '`' {
            in_command = !in_command && line[at + 1..].contains('`');
        }
        before = Some(c);
    }
    words.push(Word::from(&line[start..]));
    Box::new(words.into_iter())
}

fn is_unit_of(before: &str, after: &str) -> bool {
    let word = after.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
    before.trim_end().ends_with(|c: char| c.is_ascii_digit()) && ["ms", "us", "KB", "MB", "GB", "MHz"].contains(&word)
}

#[cfg(test)]
mod tests {
    fn wrapped(text: &str, width: usize) -> String {
        textwrap::fill(text, super::options(width))
    }

    #[test]
    fn a_command_and_a_unit_stay_whole() {
        assert_eq!(wrapped("then run `ascq run op-diff`.", 14), "then run\n`ascq run op-diff`.");
        assert_eq!(wrapped("it costs 12 ms a step", 12), "it costs\n12 ms a step");
        assert_eq!(wrapped("a lone ` is no command", 10), "a lone `\nis no\ncommand");
    }

    #[test]
    fn chinese_breaks_anywhere_but_around_its_punctuation() {
        assert_eq!(wrapped("相同的算子运行更慢", 8), "相同的算\n子运行更\n慢");
        assert_eq!(wrapped("检查该卡，若仍然慢", 8), "检查该\n卡，若仍\n然慢");
        assert_eq!(wrapped("空闲核（绑核）", 8), "空闲核\n（绑核）");
    }
}
