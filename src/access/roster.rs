//! Reads a list of people, as it comes from a spreadsheet or is typed: one person on each line.

use std::collections::HashMap;

use csv::{ReaderBuilder, Trim};

use crate::api::caller::checked_name;
use crate::api::{File, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::config::MailAddress;

const MAX_PEOPLE: usize = 5_000;

/// One person of the list.
#[derive(Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    pub email: Option<String>,
    pub role: Role,
}

pub struct Roster {
    pub entries: Vec<Entry>,
    /// The headings of the columns that were not used.
    pub unused: Vec<String>,
}

/// A row's cells, and the number of its line.
struct Row {
    line: usize,
    cells: Vec<String>,
}

/// The positions of the columns that say who someone is.
#[derive(Default)]
struct Columns {
    login: Option<usize>,
    /// A column headed `name`, which may hold logins or people's full names.
    name: Option<usize>,
    email: Option<usize>,
    role: Option<usize>,
}

impl Columns {
    /// Reads a row as headings. Returns `None` if none of them says who someone is.
    fn from_headings(row: &Row) -> Option<Self> {
        let plain = |cell: &String| cell.to_lowercase().replace(|c: char| !c.is_alphabetic() && c != '@', "");
        let is_one_of = |words: &str, cell: &String| {
            words.split(' ').any(|word| [word, &format!("{word}s")].contains(&&*plain(cell)))
        };
        let find = |words: &str| row.cells.iter().position(|cell| is_one_of(words, cell));
        let columns = Self {
            login: find("login loginname loginid user username account uid unixlogin netid"),
            name: find("name student member people"),
            email: find("email mail emailaddress mailaddress"),
            role: find("role"),
        };
        // After someone's login, and with no other heading, `user` is a role.
        let is_alone = columns.name.or(columns.email).or(columns.role).is_none();
        if is_alone && columns.login.is_some_and(|at| at > 0 && role_called(&row.cells[at]).is_some()) {
            return None;
        }
        columns.login.or(columns.name).or(columns.email).map(|_| columns)
    }

    /// Tells the columns of a row in a list that has no headings by what they hold.
    fn from_cells(row: &Row) -> Self {
        let email = row.cells.iter().position(|cell| cell.contains('@'));
        let role = row.cells.iter().skip(1).position(|cell| role_called(cell).is_some()).map(|at| at + 1);
        let name = (0..row.cells.len()).find(|at| ![email, role].contains(&Some(*at)) && !row.cells[*at].is_empty());
        Self { login: None, name, email, role }
    }

    fn used(&self) -> [Option<usize>; 3] {
        [self.login.or(self.name), self.email, self.role]
    }
}

fn role_called(word: &str) -> Option<Role> {
    [Role::User, Role::Provider, Role::Admin].into_iter().find(|role| word.eq_ignore_ascii_case(&role.to_string()))
}

fn is_login(text: &str) -> bool {
    checked_name(text).is_ok() && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// The rows that are neither empty nor comments, split at the separator that gives the most cells.
fn rows(text: &str) -> Vec<Row> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let split_at = |separator: u8| {
        let mut builder = ReaderBuilder::new();
        let reader =
            builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All).from_reader(text.as_bytes());
        let rows = reader.into_records().flatten().map(|record| {
            // The reader's position is before any blank lines that precede the row.
            let (byte, line) = record.position().map_or((0, 1), |it| (it.byte() as usize, it.line() as usize));
            let blank = text[byte..].bytes().take_while(|byte| *byte == b'\n').count();
            Row { line: line + blank, cells: record.iter().map(str::to_owned).collect() }
        });
        let is_content = |row: &Row| row.cells.iter().any(|cell| !cell.is_empty()) && !row.cells[0].starts_with('#');
        rows.filter(is_content).collect::<Vec<_>>()
    };
    let cell_count = |rows: &Vec<Row>| rows.iter().map(|row| row.cells.len()).sum::<usize>();
    [b'|', b'\t', b';', b','].map(split_at).into_iter().max_by_key(cell_count).unwrap_or_default()
}

pub fn read(file: &File) -> Result<Roster> {
    let fault = |code, line: usize, cause: String| Error::new(code, format!("{}:{line}: {cause}", file.path));
    let rows = rows(&file.text);
    if rows.len() > MAX_PEOPLE {
        return Err(Error::new(Code::TooLarge, format!("{}: a list has at most {MAX_PEOPLE} people", file.path)));
    }
    // The headings are the first such row above the first address, so a title may stand above them.
    let has_address = |row: &Row| row.cells.iter().any(|cell| cell.contains('@'));
    let mut above = rows.iter().take(10).take_while(|row| !has_address(row)).enumerate();
    let headings = above.find_map(|(at, row)| Some((at, Columns::from_headings(row)?)));
    let body = &rows[headings.as_ref().map_or(0, |(at, _)| at + 1)..];

    let mut entries = Vec::<Entry>::new();
    let mut lines = HashMap::<String, (usize, usize)>::new();
    for row in body {
        let entry = match &headings {
            Some((at, columns)) => entry_under(row, &rows[*at], columns),
            None => entry_without_headings(row),
        };
        let entry = entry.map_err(|cause| fault(Code::BadValue, row.line, cause))?;
        match lines.get(&entry.name.to_lowercase()) {
            Some((at, _)) if entries[*at] == entry => {}
            Some((_, line)) => {
                return Err(fault(
                    Code::Ambiguous,
                    row.line,
                    format!("`{}` is also the login on line {line}", entry.name),
                ));
            }
            None => {
                lines.insert(entry.name.to_lowercase(), (entries.len(), row.line));
                entries.push(entry);
            }
        }
    }
    if entries.is_empty() {
        return Err(Error::new(Code::BadValue, format!("{}: it lists nobody", file.path)));
    }
    let has_capitals = |entry: &Entry| entry.name.contains(char::is_uppercase);
    if let (None, [first, others @ ..]) = (&headings, &entries[..])
        && has_capitals(first)
        && !others.is_empty()
        && !others.iter().any(has_capitals)
    {
        let cause = format!("`{}` may be a title or a login: put the heading `login` above the logins", first.name);
        return Err(fault(Code::Ambiguous, body[0].line, cause));
    }
    let unused = headings.iter().flat_map(|(at, columns)| {
        let cells = rows[*at].cells.iter().enumerate();
        cells
            .filter(|(at, cell)| !columns.used().contains(&Some(*at)) && !cell.is_empty())
            .map(|(_, cell)| cell.clone())
    });
    Ok(Roster { entries, unused: unused.collect() })
}

const SEVERAL: &str = "this line may name several people: give each a line of their own";

fn entry_under(row: &Row, headings: &Row, columns: &Columns) -> Result<Entry, String> {
    let is_too_long = row.cells.iter().skip(headings.cells.len()).any(|cell| !cell.is_empty());
    let has_two_addresses =
        row.cells.iter().enumerate().any(|(at, it)| Some(at) == columns.email && it.matches('@').count() > 1);
    if is_too_long || has_two_addresses { Err(SEVERAL.to_owned()) } else { entry_from(row, columns) }
}

/// Beside one address, further cells are the parts of a full name. Otherwise nothing says what they are.
fn entry_without_headings(row: &Row) -> Result<Entry, String> {
    let columns = Columns::from_cells(row);
    let has_unused = row.cells.iter().enumerate().any(|(at, it)| !it.is_empty() && !columns.used().contains(&Some(at)));
    match row.cells.concat().matches('@').count() {
        0 if !has_unused => entry_from(row, &columns),
        1 => entry_from(row, &columns),
        _ => Err(SEVERAL.to_owned()),
    }
}

/// Reads one person. Someone with no login is named after the first part of their address.
fn entry_from(row: &Row, columns: &Columns) -> Result<Entry, String> {
    let cell = |column: Option<usize>| row.cells.get(column?).map(String::as_str).filter(|cell| !cell.is_empty());
    // A name before the address may have a comma or another mark that a mail program would have quoted.
    let bare = |text: &str| text.rsplit_once('<').map_or(text, |(_, rest)| rest).trim_end_matches('>').to_owned();
    let email = cell(columns.email).map(|text| MailAddress::try_from(bare(text))).transpose()?.map(|it| it.0.email);
    let role = cell(columns.role)
        .map(|word| role_called(word).ok_or_else(|| format!("`{word}` is not a role: user, provider or admin")));
    // Beside an address, a name that does not look like a login is the person's full name.
    let is_meant = |name: &&str| email.is_none() || (is_login(name) && !name.contains(char::is_uppercase));
    let given = cell(columns.login).or(cell(columns.name).filter(is_meant));
    let name = given.map(str::to_owned).or(email.as_ref().map(|email| email.user().to_lowercase()));
    match name {
        None => Err("this row has neither a login nor an address".to_owned()),
        Some(name) if !is_login(&name) => {
            let advice =
                if columns.login.is_some() { "use only a-z, digits and `._-`" } else { "add a column `login`" };
            Err(format!("`{}` cannot be a login: {advice}", name.escape_debug()))
        }
        Some(name) => {
            Ok(Entry { name, email: email.map(|it| it.to_string()), role: role.transpose()?.unwrap_or_default() })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn people(text: &str) -> Result<Vec<String>> {
        let entry = |it: Entry| format!("{} {} {}", it.name, it.email.unwrap_or_default(), it.role);
        Ok(read(&File::new("list.csv", text))?.entries.into_iter().map(entry).collect())
    }

    #[test]
    fn a_list_reads_the_same_however_it_is_saved_or_typed() {
        for text in [
            "login,email,role\none,one@lab.example,\ntwo,two@lab.example,admin\n",
            "\u{feff}Autumn term;;\r\n\r\nRole;Full name;E-Mail Address\r\nUser;No. 1;one@lab.example\r\n;;\r\nADMIN;\"2, No.\";two@lab.example",
            "Name\tMail\tRole\nNumber One\tone@lab.example\nTwo\ttwo@lab.example\tadmin\n",
            "# typed\nNumber One <one@lab.example>\ntwo@lab.example, admin\none@lab.example\n",
        ] {
            assert_eq!(people(text).unwrap(), ["one one@lab.example user", "two two@lab.example admin"], "{text}");
        }
        for text in ["one\ntwo\n", "Students\none\ntwo", "one,user\ntwo,User"] {
            assert_eq!(people(text).unwrap(), ["one  user", "two  user"], "{text}");
        }
    }

    #[test]
    fn nobody_is_dropped_from_a_line_with_several_people() {
        for text in
            ["one, two", "one@a.example, two@a.example", "One <one@a.example>; Two <two@a.example>", "login\none,two"]
        {
            assert!(people(text).unwrap_err().message().ends_with(SEVERAL), "{text}");
        }
    }

    #[test]
    fn a_doubtful_row_is_refused_with_its_line() {
        for (text, message) in [
            ("one@a.example\n\n\none@b.example", "list.csv:4: `one` is also the login on line 1"),
            ("Autumn\none", "list.csv:1: `Autumn` may be a title or a login: put the heading `login` above the logins"),
            ("name\nNumber One", "list.csv:2: `Number One` cannot be a login: add a column `login`"),
            ("email,role\none@a.example,student", "list.csv:2: `student` is not a role: user, provider or admin"),
            ("login,email\none,one at a.example", "list.csv:2: `one at a.example` is not a mail address"),
        ] {
            assert_eq!(people(text).unwrap_err().message(), message);
        }
    }
}
