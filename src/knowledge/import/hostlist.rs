//! Expands lists of hosts that have ranges in them, such as `gpu[01-04,09],login1`.

use crate::base::diagnostic::{Code, Error, Result};

const MAX_HOSTS: usize = 1_000_000;
/// The longest host name, in bytes. The DNS has the same limit.
const MAX_NAME: usize = 253;

/// Splits a list at the commas that are outside square and round brackets. Empty pieces are dropped.
pub fn split(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let pieces = list.split(move |c| {
        depth += i32::from("[(".contains(c)) - i32::from("])".contains(c));
        c == ',' && depth == 0
    });
    pieces.map(str::trim).filter(|piece| !piece.is_empty())
}

/// Expands a list into its host names. The numbers of a range are padded with zeros to the width of its first number,
/// so `n[08-10]` gives `n08`, `n09` and `n10`.
pub fn expand(list: &str) -> Result<Vec<String>> {
    let bad = || Error::new(Code::BadValue, format!("`{list}` is not a list of hosts, such as n[01-16,20]"));
    let too_many = || Error::new(Code::TooLarge, format!("`{list}` names more than {MAX_HOSTS} hosts"));
    let too_long = || Error::new(Code::TooLarge, format!("`{list}` has a name of more than {MAX_NAME} bytes"));
    let mut hosts = Vec::new();
    for mut rest in split(list) {
        let mut names = vec![String::new()];
        while let Some((stem, tail)) = rest.split_once('[') {
            let (ranges, after) = tail.split_once(']').ok_or_else(bad)?;
            let mut longer = Vec::new();
            for range in ranges.split(',').map(str::trim) {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                let (from, to) = first
                    .parse::<u32>()
                    .ok()
                    .zip(last.parse::<u32>().ok())
                    .filter(|(from, to)| from <= to)
                    .ok_or_else(bad)?;
                if hosts.len() + longer.len() + names.len() * ((to - from) as usize + 1) > MAX_HOSTS {
                    return Err(too_many());
                }
                if names[names.len() - 1].len() + stem.len() + first.len() > MAX_NAME {
                    return Err(too_long());
                }
                longer.extend(names.iter().flat_map(|name| {
                    (from..=to).map(move |number| format!("{name}{stem}{number:0width$}", width = first.len()))
                }));
            }
            names = longer;
            rest = after;
        }
        if rest.len() > MAX_NAME {
            return Err(too_long());
        }
        hosts.extend(names.into_iter().map(|name| name + rest));
    }
    Ok(hosts)
}

/// Expands a list of numbers such as `0,2-3`, as Slurm writes the ids of CPUs and the positions of cards.
pub fn numbers(list: &str) -> Result<Vec<usize>> {
    Ok(expand(&format!("[{list}]"))?.iter().filter_map(|number| number.parse().ok()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_padding_and_multiply() {
        assert_eq!(expand("n[08-10,3],login").unwrap(), ["n08", "n09", "n10", "n3", "login"]);
        assert_eq!(expand("r[1-2]n[1-2].lab").unwrap(), ["r1n1.lab", "r1n2.lab", "r2n1.lab", "r2n2.lab"]);
        assert_eq!(
            ["n[3-1]", "n[1", "n[1-9999][1-9999]"].map(|list| expand(list).unwrap_err().code()),
            [Code::BadValue, Code::BadValue, Code::TooLarge]
        );
    }
}
