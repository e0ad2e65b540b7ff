//! A table's cells as text, whichever syntax they were read from, and the search for its headings.

use super::columns::{Column, Meaning};
use crate::base::diagnostic::{Code, Error, Location, Result, Span};
use crate::knowledge::import::File;

/// How many rows are searched for the headings, since titles and notes may stand above them.
pub const MAX_ROWS_ABOVE: usize = 50;

#[derive(Clone)]
pub struct Record<'a> {
    pub cells: Vec<String>,
    /// The row's first line, as a slice of the file's text.
    pub line: &'a str,
}

pub struct Table<'a> {
    pub file: File<'a>,
    pub columns: Vec<Column>,
    /// The rows below the headings.
    pub records: Vec<Record<'a>>,
    /// The separator of the cells, which tells how numbers are written.
    pub separator: u8,
}

/// The headings of a table.
pub struct Headings {
    pub columns: Vec<Column>,
    /// The index of the first row below the headings.
    pub end: usize,
}

impl Record<'_> {
    pub fn cell(&self, at: usize) -> &str {
        self.cells.get(at).map_or("", String::as_str)
    }

    pub fn place(&self, file: File<'_>) -> Location {
        Location::of_span(file.path, file.text, Span::of(self.line, file.text))
    }
}

impl Headings {
    /// Finds the headings among the first rows. The winner has the most recognised headings, one of which must be for the
    /// machines' names.
    pub fn find(records: &[Record<'_>]) -> Option<Self> {
        let records = &records[..records.len().min(MAX_ROWS_ABOVE)];
        let stacked = records.windows(2).zip(2..).filter_map(|(rows, end)| Some((stack(&rows[0], &rows[1])?, end)));
        let single = records.iter().map(|row| row.cells.iter().map(|it| Column::from_heading(it)).collect()).zip(1..);
        let candidates = stacked.chain(single).map(|(columns, end)| Self { columns, end });
        let named = candidates.filter(|it| it.columns.iter().any(|column| column.meaning == Meaning::Name));
        named.min_by_key(Self::rank)
    }

    /// Orders the candidates for a table's headings. The lowest is the best.
    pub fn rank(&self) -> impl Ord + use<> {
        let known = self.columns.iter().filter(|column| column.meaning != Meaning::Other).count();
        (std::cmp::Reverse(known), self.end)
    }
}

/// Reads two rows as headings in two levels, such as `GPU` above both `Count` and `Model`. Returns `None` if they are not.
fn stack(upper: &Record<'_>, lower: &Record<'_>) -> Option<Vec<Column>> {
    let width = upper.cells.len().max(lower.cells.len());
    let is_name = |cell: &str| Column::from_heading(cell).meaning == Meaning::Name;
    let spans = (1..width).any(|at| upper.cell(at).is_empty() && !lower.cell(at).is_empty());
    let is_title = upper.cells.iter().skip(1).all(String::is_empty);
    let names_a_machine = (0..width).any(|at| {
        let below = lower.cell(at);
        is_name(upper.cell(at)) && !below.is_empty() && !is_name(below)
    });
    if !spans
        || is_title
        || names_a_machine
        || lower.cells.iter().any(|it| it.starts_with(|c: char| c.is_ascii_digit()))
    {
        return None;
    }
    let mut group = "";
    let columns = (0..width).map(|at| {
        let below = lower.cell(at);
        if !upper.cell(at).is_empty() || below.is_empty() {
            group = upper.cell(at);
        }
        if below.is_empty() || below == group {
            return Column::from_heading(group);
        }
        let both = Column::from_heading(&format!("{group} {below}"));
        let alone = Column::from_heading(below);
        let is_alone_better = both.meaning == Meaning::Other && !both.is_about_accelerators();
        if is_alone_better && alone.meaning != Meaning::Other { alone } else { both }
    });
    Some(columns.collect())
}

impl Table<'_> {
    /// Whether the table says something about hardware, which a table of people or of commands does not.
    pub fn describes_hardware(&self) -> bool {
        self.columns.iter().any(|column| column.meaning.is_hardware())
    }

    /// Refuses a last row that stops before the last column, where no row above it does so. The caller has found that the
    /// text ends in this row, with no newline.
    pub fn check_last_row(&self) -> Result<()> {
        let Some((last, earlier)) = self.records.split_last() else { return Ok(()) };
        let missing = self.columns.get(last.cells.len()..).unwrap_or_default();
        let Some(first_missing) = missing.iter().find(|column| !column.heading.is_empty()) else { return Ok(()) };
        let earlier: Vec<_> = earlier.iter().filter(|row| row.cells.iter().any(|cell| !cell.is_empty())).collect();
        let is_usual = earlier.iter().any(|row| row.cells.len() > 1 && row.cells.len() <= last.cells.len());
        // In a short table that was typed by hand, a remark at the end of a row is often left out.
        let lacks_only_remarks = missing.iter().all(|column| column.meaning == Meaning::Other);
        if is_usual || (lacks_only_remarks && earlier.len() < 3) {
            return Ok(());
        }
        Err(cut_short(self.file, &format!("its last row has no `{}`", first_missing.heading), last.line))
    }
}

pub fn cut_short(file: File<'_>, sign: &str, line: &str) -> Error {
    let error = file.error(Code::Syntax, format!("the input was cut short: {sign}"), line);
    error.with_help("save it again in full; if the row is whole, end it with a newline")
}
