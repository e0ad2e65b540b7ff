//! Turns the sheets of a workbook (.xlsx, .xls or .ods) into CSV text, for the importer of spreadsheets.

mod ods;

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};

use calamine::{Data, Dimensions, Ods, Range, Reader, SheetType, SheetVisible, Xls, XlsOptions, Xlsx};
use zip::ZipArchive;

use crate::base::diagnostic::{Code, Error, Result};

const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
/// The start of a compound file, which is what an .xls file is.
const XLS_SIGNATURE: &[u8] = b"\xd0\xcf\x11\xe0";
/// The most bytes that a workbook may unpack to, and the most text that its cells may hold.
const MAX_BYTES: usize = 128 << 20;
/// The most cells of all sheets together, counting the empty ones above and to the left of those that are filled.
const MAX_CELLS: usize = 5_000_000;

/// Why a workbook could not be read. Each of the libraries has its own type of error.
type Failure = Box<dyn std::error::Error>;
/// A row and a column, from 0.
type Position = (u32, u32);

pub struct Sheet {
    /// The workbook's path with the sheet's name, as in `lab.xlsx[Nodes]`.
    pub path: String,
    /// The cells as CSV. It is empty for a hidden sheet, which is not read.
    pub text: String,
}

/// The cells of one sheet that are not empty.
#[derive(Default)]
struct Grid {
    cells: BTreeMap<Position, String>,
}

/// How much more a workbook may hold.
struct Allowance {
    bytes: usize,
    cells: usize,
}

pub fn is_workbook(bytes: &[u8]) -> bool {
    bytes.starts_with(ZIP_SIGNATURE) || bytes.starts_with(XLS_SIGNATURE)
}

/// Whether `path` is that of a [`Sheet`].
pub(super) fn is_sheet(path: &str) -> bool {
    path.ends_with(']')
}

/// Converts each sheet that is not empty. Errors and sheets are named after `path`.
pub fn sheets(path: &str, bytes: &[u8]) -> Result<Vec<Sheet>> {
    let converted = if bytes.starts_with(XLS_SIGNATURE) { from_xls(path, bytes) } else { from_zip(path, bytes) };
    converted.map_err(|cause| match cause.downcast::<Error>() {
        Ok(error) => error.about(path),
        Err(cause) => Error::new(Code::Syntax, format!("{path}: this is not a whole workbook: {cause}"))
            .with_help("if it was cut short, copy it again; the formats are .xlsx, .xls and .ods"),
    })
}

fn too_large() -> Failure {
    let message = format!("a workbook holds at most {MAX_CELLS} cells and {} MiB, unpacked", MAX_BYTES >> 20);
    Error::new(Code::TooLarge, message).with_help("save the sheet of machines as CSV").into()
}

fn from_xls(path: &str, bytes: &[u8]) -> Result<Vec<Sheet>, Failure> {
    let mut options = XlsOptions::default();
    options.max_cells = MAX_CELLS;
    convert(path, Xls::new_with_options(Cursor::new(bytes), options)?, |book, name, allowance| {
        let mut grid = Grid::from_range(&book.worksheet_range(name)?, allowance)?;
        grid.fill_down(&book.merge_cells_by_sheet_name(name)?, allowance)?;
        Ok(grid)
    })
}

fn from_zip(path: &str, bytes: &[u8]) -> Result<Vec<Sheet>, Failure> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    check_unpacked_size(&mut archive)?;
    if archive.index_for_name("content.xml").is_some() {
        let merges = ods::merged_cells(&io::read_to_string(archive.by_name("content.xml")?)?)?;
        return convert(path, Ods::new(Cursor::new(bytes))?, |book, name, allowance| {
            let mut grid = Grid::from_range(&book.worksheet_range(name)?, allowance)?;
            grid.fill_down(merges.get(name).map_or(&[], Vec::as_slice), allowance)?;
            Ok(grid)
        });
    }
    convert(path, Xlsx::new(Cursor::new(bytes))?, |book, name, allowance| {
        let merges = book.merge_cells_by_sheet_name(name)?;
        // The cells are read one by one, because a range takes memory for all the empty cells between them.
        let mut cells = book.worksheet_cells_reader(name)?;
        let mut grid = Grid::default();
        while let Some(cell) = cells.next_cell()? {
            grid.insert(cell.get_position(), text(&cell.get_value().clone().into()), allowance)?;
        }
        grid.fill_down(&merges, allowance)?;
        Ok(grid)
    })
}

/// Unpacks every member once, because the sizes that an archive states may be false.
fn check_unpacked_size(archive: &mut ZipArchive<Cursor<&[u8]>>) -> Result<(), Failure> {
    let mut left = MAX_BYTES as u64;
    for at in 0..archive.len() {
        let size = io::copy(&mut archive.by_index(at)?.take(left + 1), &mut io::sink())?;
        left = left.checked_sub(size).ok_or_else(too_large)?;
    }
    Ok(())
}

/// Converts the worksheets of `book`, each of which `read` fetches by its name.
fn convert<'a, Book: Reader<Cursor<&'a [u8]>>>(
    path: &str,
    mut book: Book,
    read: impl Fn(&mut Book, &str, &mut Allowance) -> Result<Grid, Failure>,
) -> Result<Vec<Sheet>, Failure> {
    let mut allowance = Allowance { bytes: MAX_BYTES, cells: MAX_CELLS };
    let mut sheets = Vec::new();
    let mut listed = book.sheets_metadata().to_vec();
    listed.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    for calamine::Sheet { name, visible, .. } in listed {
        if visible != SheetVisible::Visible {
            sheets.push(Sheet { path: format!("{path}[{name}, which is hidden]"), text: String::new() });
            continue;
        }
        let grid = read(&mut book, &name, &mut allowance)?;
        if !grid.cells.is_empty() {
            sheets.push(Sheet { path: format!("{path}[{name}]"), text: grid.to_csv(&mut allowance)? });
        }
    }
    Ok(sheets)
}

fn text(cell: &Data) -> String {
    match cell {
        Data::DateTime(time) if time.is_datetime() => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}")
        }
        other => other.to_string(),
    }
}

impl Grid {
    fn from_range(range: &Range<Data>, allowance: &mut Allowance) -> Result<Self, Failure> {
        let (top, left) = range.start().unwrap_or_default();
        let mut grid = Self::default();
        for (row, column, cell) in range.used_cells() {
            grid.insert((top + row as u32, left + column as u32), text(cell), allowance)?;
        }
        Ok(grid)
    }

    fn insert(&mut self, position: Position, text: String, allowance: &mut Allowance) -> Result<(), Failure> {
        allowance.bytes = allowance.bytes.checked_sub(text.len()).ok_or_else(too_large)?;
        if !text.is_empty() {
            self.cells.insert(position, text);
        }
        if self.cells.len() > allowance.cells { Err(too_large()) } else { Ok(()) }
    }

    /// Copies a merged cell's value into each row that it spans, since it holds for each of those machines. It is not
    /// copied across columns, which mean different things.
    fn fill_down(&mut self, merges: &[Dimensions], allowance: &mut Allowance) -> Result<(), Failure> {
        for merge in merges {
            let Some(text) = self.cells.get(&merge.start).cloned() else { continue };
            let (top, column) = merge.start;
            for row in (top..=merge.end.0).skip(1) {
                self.insert((row, column), text.clone(), allowance)?;
            }
        }
        Ok(())
    }

    /// Writes every row from the first on, so that a line's number in a message is that of its row.
    fn to_csv(&self, allowance: &mut Allowance) -> Result<String, Failure> {
        let last_row = self.cells.keys().map(|(row, _)| *row).max().unwrap_or(0);
        let last_column = self.cells.keys().map(|(_, column)| *column).max().unwrap_or(0);
        let area = (last_row as usize + 1).saturating_mul(last_column as usize + 1);
        allowance.cells = allowance.cells.checked_sub(area).ok_or_else(too_large)?;
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in 0..=last_row {
            writer.write_record(
                (0..=last_column).map(|column| self.cells.get(&(row, column)).map_or("", String::as_str)),
            )?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}
