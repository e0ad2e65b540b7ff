//! Reads input files, folders and archives as text, and reads and writes backups.

use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use super::args::ConfigFile;
use crate::agent::Config;
use crate::api::File;
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::{Format, decode, is_hidden, is_includable, referenced_files, texts_in, visit_archive};

/// The most bytes that one file, or one inventory, may unpack to.
const MAX_BYTES: u64 = 2 << 30;
/// A gzip file may unpack to this many times its size, plus `FREE_START`. Real files reach a ratio of about 50, and
/// decompression bombs about 1,000.
const MAX_RATIO: u64 = 250;
/// The bytes that any gzip file may unpack to, whatever its size.
const FREE_START: u64 = 64 << 20;

/// The most bytes of a file in an archive that a CWL tool may take in. A larger one is data.
const MAX_INCLUDED: u64 = 1 << 20;

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// Reads a file, unzipping it if its name ends in `.gz`. The path `-` reads standard input.
pub fn read(path: &Path) -> Result<File> {
    if is_standard_input(path) {
        return Ok(File::new("stdin", text("standard input", io::stdin())?));
    }
    let name = path.display().to_string();
    Ok(File { text: text(&name, open(path)?)?, origin: Some(absolute(path)), path: name })
}

/// Reads the files that `format` wants, at any depth of a folder or a tar archive. Any other path is read as one file.
pub fn read_all(path: &Path, format: &Format) -> Result<Vec<File>> {
    let mut files = Vec::new();
    let mut allowance = MAX_BYTES;
    let mut add = |name: &str, origin: Option<String>, input: &mut dyn Read| -> Result<()> {
        let bytes = bytes(name, input, &mut allowance)?;
        for (path, text) in texts_in(name, &bytes, format)? {
            files.push(File { origin: origin.clone().filter(|_| path == name), path, text });
        }
        Ok(())
    };
    let is_wanted = |name: &Path| !is_hidden(name) && (format.wants)(name.to_string_lossy().trim_end_matches(".gz"));
    let is_cwl = format.name == "cwl";
    if is_standard_input(path) {
        add("stdin", None, &mut io::stdin())?;
    } else if path.is_dir() {
        let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
            let entry = entry.map_err(|cause| Error::new(Code::Io, cause.to_string()))?;
            if entry.file_type().is_file() && is_wanted(entry.path()) {
                let name = entry.path().display().to_string();
                add(&name, Some(absolute(entry.path())), &mut open(entry.path())?)?;
            }
        }
    } else if [".tar", ".tar.gz", ".tgz"].iter().any(|ending| path.to_string_lossy().to_lowercase().ends_with(ending)) {
        visit_archive(path, open(path)?.take(2 * MAX_BYTES), |inner, size, content| {
            // An archive is read once, so all that a CWL tool might take in is kept.
            let is_included = is_cwl && is_includable(&inner.to_string_lossy()) && size < MAX_INCLUDED;
            if is_wanted(inner) || is_included {
                add(&path.join(inner).display().to_string(), None, content)?;
            }
            Ok(())
        })?;
        files.sort_by(|a, b| a.path.cmp(&b.path));
    } else {
        add(&path.display().to_string(), Some(absolute(path)), &mut open(path)?)?;
    }
    if is_cwl {
        add_included(&mut files)?;
    }
    Ok(files)
}

/// Adds the files on disk that CWL files take in. One that is not there is left for the importer to report.
fn add_included(files: &mut Vec<File>) -> Result<()> {
    let mut seen: HashSet<_> = files.iter().filter_map(|file| file.origin.clone()).collect();
    let mut next = 0;
    while let Some(file) = files.get(next) {
        next += 1;
        for path in referenced_files(&file.path, &file.text) {
            if path.is_file() && seen.insert(absolute(&path)) {
                files.push(read(&path)?);
            }
        }
    }
    Ok(())
}

/// Reads APE's files, and the constraints that a configuration names. APE takes that path from where it is run, so it is
/// looked for from here, and from each folder above the configuration.
pub fn read_ape(paths: &[PathBuf]) -> Result<Vec<File>> {
    let mut files = paths.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
    let settings = files.iter().map(|file| serde_norway::from_str::<serde_json::Value>(&file.text).unwrap_or_default());
    let settings: Vec<_> = settings.collect();
    let has_constraints = settings.iter().any(|it| !it["constraints"].is_null());
    let named = settings.iter().zip(paths).rev().find_map(|(it, path)| Some((it["constraints_path"].as_str()?, path)));
    if !has_constraints && let Some((named, configuration)) = named {
        let configuration = PathBuf::from(absolute(configuration));
        let mut places = [Path::new("")].into_iter().chain(configuration.ancestors()).map(|folder| folder.join(named));
        files.push(read(&places.find(|path| path.is_file()).unwrap_or(named.into()))?);
    }
    Ok(files)
}

/// Reads a backup. An SQLite database's own file is accepted too, unless part of it is still in its write-ahead log.
pub fn read_backup(path: &Path) -> Result<Vec<u8>> {
    if crate::storage::has_journal(path) {
        let error = Error::new(Code::BadValue, format!("{} is a database in use, not a backup", path.display()));
        return Err(error.with_help("make one of it with `gridmatch backup`"));
    }
    std::fs::read(path).map_err(|cause| Error::io(path.display(), &cause))
}

/// Writes a backup atomically, to a file that only its owner can read.
pub fn write_backup(path: &Path, backup: &[u8], may_replace: bool) -> Result<()> {
    if Path::new(&format!("{}-wal", path.display())).exists() {
        return Err(Error::new(Code::Conflict, format!("{} is a database in use", path.display())));
    }
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
        file.write_all(backup).and_then(|()| file.as_file().sync_all())?;
        if may_replace { file.persist(path) } else { file.persist_noclobber(path) }.map(drop).map_err(io::Error::from)
    };
    write().map_err(|cause| match cause.kind() {
        io::ErrorKind::AlreadyExists => {
            Error::new(Code::Conflict, format!("{} is already there", path.display())).with_help("add `--replace`")
        }
        _ => Error::io(path.display(), &cause),
    })
}

/// The canonical form of a path, which is the same however the path is spelt. A path that cannot be resolved is
/// returned as given.
pub fn absolute(path: &Path) -> String {
    path.canonicalize().unwrap_or_else(|_| path.to_owned()).display().to_string()
}

fn open(path: &Path) -> Result<Box<dyn Read>> {
    let file = std::fs::File::open(path).map_err(|cause| Error::io(path.display(), &cause))?;
    let is_zipped = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz") || it.eq_ignore_ascii_case("tgz"));
    Ok(if is_zipped {
        Box::new(Unzipping { decoder: MultiGzDecoder::new(file.take(u64::MAX)), unpacked: 0 })
    } else {
        Box::new(file)
    })
}

/// A gzip reader that fails on a decompression bomb. The `Take` only serves to count the packed bytes.
struct Unzipping {
    decoder: MultiGzDecoder<io::Take<std::fs::File>>,
    unpacked: u64,
}

impl Read for Unzipping {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer)?;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        self.unpacked += count as u64;
        let bomb = || format!("it unpacks to over {MAX_RATIO} times its size; if that is meant, unpack it first");
        if self.unpacked > FREE_START + MAX_RATIO * packed {
            Err(io::Error::new(io::ErrorKind::FileTooLarge, bomb()))
        } else {
            Ok(count)
        }
    }
}

fn text(name: &str, input: impl Read) -> Result<String> {
    decode(name, &bytes(name, input, &mut { MAX_BYTES })?)
}

/// Reads all of `input`, and deducts its size from `allowance`.
fn bytes(name: &str, input: impl Read, allowance: &mut u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(*allowance + 1).read_to_end(&mut bytes).map_err(|cause| Error::io(name, &cause))?;
    let too_large =
        || Error::new(Code::TooLarge, format!("{name}: an input is at most {} GiB, unpacked", MAX_BYTES >> 30));
    *allowance = allowance.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
    Ok(bytes)
}

pub fn read_config(ConfigFile { config }: &ConfigFile) -> Result<Config> {
    config.as_deref().map_or_else(|| Ok(Config::default()), |path| Config::parse(&read(path)?))
}
