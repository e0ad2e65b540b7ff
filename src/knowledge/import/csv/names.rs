//! Reads the cell that names a row's machines.

use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::hostlist;

/// Lists the names in a cell, which may have ranges such as `gpu[01-04]`, or several names with commas between them.
pub fn expand(cell: &str) -> Result<Vec<String>> {
    if cell.contains(char::is_control) {
        let message = format!("the name {cell:?} has a line break or another control character in it");
        return Err(Error::new(Code::BadValue, message));
    }
    // Documents use a hyphen that does not break, to keep a name on one line.
    let cell = &cell.replace('\u{2011}', "-");
    let is_host = |name: &str| !name.contains(' ') && name.starts_with(char::is_alphabetic);
    let is_list = cell.contains('[') || (cell.contains(',') && hostlist::split(cell).all(is_host));
    if is_list { hostlist::expand(&cell.replace('–', "-")) } else { Ok(vec![cell.to_owned()]) }
}

/// Whether a name such as `node02-06` may be meant as a range. It may also be a rack and a slot, so it is not expanded.
pub fn looks_like_range(name: &str) -> bool {
    let Some((start, last)) = name.rsplit_once(['-', '–', '~']) else { return false };
    let start = start.trim_end();
    let stem = start.trim_end_matches(|c: char| c.is_ascii_digit());
    let first = &start[stem.len()..];
    let last = last.trim_start();
    let last = last.strip_prefix(stem).unwrap_or(last);
    first.len() >= 2 && first.len() == last.len() && last.bytes().all(|c| c.is_ascii_digit()) && first < last
}
