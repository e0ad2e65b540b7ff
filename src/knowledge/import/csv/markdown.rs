//! Finds the tables in a Markdown document, and takes the markup out of their cells.

use std::sync::LazyLock;

use regex::Regex;

use super::table::{Headings, Record, Table, cut_short};
use crate::base::diagnostic::Result;
use crate::knowledge::import::File;

/// Patterns for markup, each with what replaces it, in the order in which they are applied.
static MARKUP: LazyLock<[(Regex, &str); 13]> = LazyLock::new(|| {
    let patterns = [
        (r"(?i)\s*<br\s*/?>\s*", "\n"),
        // Comments, footnote marks, images and text that is struck out say nothing about the machine.
        (r"(?i)<!--.*?-->|<sup>.*?</sup>|\[\^[^\]]*\]|!\[[^\]]*\]\([^)]*\)|~~.*?~~", ""),
        (r"(?i)</?(?:a|b|i|u|p|em|strong|code|tt|kbd|span|div|font|small|sub|center|nobr|mark|img)(?:\s[^>]*)?/?>", ""),
        // A link's text may be a range of hosts, which has brackets of its own.
        (r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\](?:\((?:[^()]|\([^()]*\))*\)|\[[A-Za-z][^\]]*\])", "$1"),
        (r"`|\*\*", ""),
        // A single mark is emphasis only around whole words, unlike in `2*A100` or `gpu_node_1`.
        (r"(^|[\s(])\*([^*\s](?:[^*]*[^*\s])?)\*($|[\s),])", "$1$2$3"),
        (r"(^|[\s(])_{1,2}([^_\s](?:.*?[^_\s])?)_{1,2}($|[\s),])", "$1$2$3"),
        (r"\\([[:punct:]])", "$1"),
        // A mark at the end of a cell points to a note below the table.
        (r"[*†‡]+$", ""),
        (r"&times;|&#215;", "×"),
        (r"&nbsp;|&#160;|&thinsp;|&ensp;|&emsp;", " "),
        (r"&[mn]dash;", "-"),
        (r"&amp;", "&"),
    ];
    patterns.map(|(pattern, replacement)| (Regex::new(pattern).expect("a valid pattern"), replacement))
});
/// Matches the line of dashes below a table's headings.
static RULE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\|?(?:\s*:?-+:?\s*[|+])*\s*:?-+:?\s*\|?$").expect("a valid pattern"));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)<!--.*?-->").expect("a valid pattern"));

/// The tables of one document.
#[derive(Default)]
pub struct Tables<'a> {
    pub named: Vec<Table<'a>>,
    /// The first line of each table that has no heading for the machines' names.
    pub others: Vec<&'a str>,
}

pub fn has_extension(path: &str) -> bool {
    [".md", ".markdown"].iter().any(|ending| path.to_lowercase().ends_with(ending))
}

/// Whether `file` is Markdown, by its name or because it has a table in that form.
pub fn is_markdown(file: File<'_>) -> bool {
    has_extension(file.path) || file.text.lines().map(unquoted).any(|line| line.contains('|') && RULE.is_match(line))
}

pub fn tables(file: File<'_>) -> Result<Tables<'_>> {
    let lines = shown_lines(file.text);
    let has_final_newline = file.text.trim_end_matches([' ', '\t']).ends_with('\n');
    let runs: Vec<_> = lines.split(|line| !line.contains('|')).collect();
    let mut tables = Tables::default();
    for (at, run) in runs.iter().enumerate() {
        let Some(&last) = run.last() else { continue };
        let is_unfinished = !has_final_newline && at + 1 == runs.len();
        let rule_at = run.iter().position(|line| RULE.is_match(line));
        let rows = &run[rule_at.unwrap_or(0).saturating_sub(1)..];
        let (above, _) = rows.split_at(rows.len() - 1);
        let lacks_final_bar = !last.ends_with('|') && above.iter().all(|line| line.ends_with('|'));
        let has_no_body = rule_at.is_none_or(|rule_at| rule_at + 1 == run.len());
        if is_unfinished && last.starts_with('|') && (lacks_final_bar || has_no_body) {
            return Err(cut_short(file, "its last table is unfinished", last));
        }
        if rule_at.is_none() {
            continue;
        }
        let mut records: Vec<_> = rows.iter().filter(|line| !RULE.is_match(line)).map(|line| record(line)).collect();
        let Some(headings) = Headings::find(&records[..records.len().min(2)]).filter(|it| is_at_top(it, &records))
        else {
            tables.others.push(rows[0]);
            continue;
        };
        records.drain(..headings.end);
        // Numbers are read as in a file with commas, where `1,024` is a whole number.
        let table = Table { file, columns: headings.columns, records, separator: b',' };
        if is_unfinished {
            table.check_last_row()?;
        }
        tables.named.push(table);
    }
    Ok(tables)
}

/// Whether the headings are where Markdown has them. In a table of one machine's details, `Hostname` heads a row.
fn is_at_top(headings: &Headings, records: &[Record<'_>]) -> bool {
    headings.end == 1 || records[0].cells.iter().any(String::is_empty)
}

/// A line without the space around it and the marks of a block quote.
fn unquoted(line: &str) -> &str {
    line.trim_start_matches(['>', ' ', '\t']).trim()
}

/// The document's lines, without those that start inside a comment. A line in a block of code is left empty.
fn shown_lines(text: &str) -> Vec<&str> {
    let mut comments = COMMENT.find_iter(text).peekable();
    let mut is_code = false;
    let mut lines = Vec::new();
    let mut end = 0;
    for whole in text.split_inclusive('\n') {
        let start = end + whole.len() - whole.trim_start().len();
        end += whole.len();
        while comments.next_if(|comment| comment.end() <= start).is_some() {}
        if comments.peek().is_some_and(|comment| comment.start() <= start) {
            continue;
        }
        let line = unquoted(whole);
        is_code ^= line.starts_with("~~~") || (line.starts_with("```") && !line.trim_start_matches('`').contains('`'));
        lines.push(if is_code { &line[..0] } else { line });
    }
    lines
}

fn record(line: &str) -> Record<'_> {
    let inner = line.strip_prefix('|').unwrap_or(line);
    let inner = inner.strip_suffix('|').filter(|rest| !rest.ends_with('\\')).unwrap_or(inner);
    let mut previous = ' ';
    let is_separator = |c: char| std::mem::replace(&mut previous, c) != '\\' && c == '|';
    let mut cells: Vec<_> = inner.split(is_separator).map(plain).collect();
    // A row whose first cell is struck out is made a comment, so that it is reported and skipped.
    if cells[0].is_empty() && inner.trim_start().starts_with("~~") {
        cells[0] = "#".to_owned();
    }
    Record { cells, line }
}

fn plain(cell: &str) -> String {
    let mut text = cell.trim().to_owned();
    for (pattern, replacement) in &*MARKUP {
        text = pattern.replace_all(&text, *replacement).into_owned();
    }
    text.trim().to_owned()
}
