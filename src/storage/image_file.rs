//! The file that holds an image: where it is, who may read it, and how damage to it is noticed.
//!
//! The file has a checksum and then the contents. It is replaced by renaming, so a reader sees one whole version. It is
//! never synced, since a file that a crash has cut short fails its checksum.

use std::fs::{DirBuilder, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::database::{Database, Place};
use super::file::{folder_of, free_bytes, with_suffix};

/// What an image's name adds to that of its SQLite file.
const SUFFIX: &str = "-image";
const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";
const CHECKSUM_BYTES: usize = 8;
const BUFFER_BYTES: usize = 1 << 18;
/// An image is written only if the disk has room for this many, so that it never takes the room that bookings need.
const ROOM_FOR: u64 = 4;

pub struct ImageFile(PathBuf);

impl Database {
    /// Returns the place of this user's image of the database. That is beside an SQLite file that the user owns, and
    /// otherwise in the user's cache folder. A database in memory has none.
    pub fn image_file(&self) -> Option<ImageFile> {
        let name = match &self.place {
            Place::Memory => return None,
            Place::File(path) if is_own_file(&path.canonicalize().ok()?) => {
                return Some(ImageFile(with_suffix(path, SUFFIX)));
            }
            Place::File(path) => path.canonicalize().ok()?.display().to_string(),
            Place::Server(address) => address.to_string(),
        };
        Some(ImageFile(dirs::cache_dir()?.join(format!("gridmatch/{:032x}{SUFFIX}", xxh3_128(name.as_bytes())))))
    }
}

impl ImageFile {
    /// Reads what was written with the same `seed`. Another user's file is not trusted.
    pub fn read<T: DeserializeOwned>(&self, seed: u64) -> io::Result<T> {
        if !is_own_file(&self.0) {
            return Err(io::ErrorKind::NotFound.into());
        }
        let file = File::open(&self.0)?;
        let mut stated = [0; CHECKSUM_BYTES];
        file.read_exact_at(&mut stated, 0)?;
        if stated != checksum(&file, seed)? {
            return Err(io::Error::other("it is damaged, or is from another build or other settings"));
        }
        // The scratch space has to hold the longest text. Only the part that is used takes memory.
        let mut scratch = vec![0; file.metadata()?.len() as usize];
        let (contents, _) = postcard::from_io((contents_of(&file)?, &mut scratch)).map_err(io::Error::other)?;
        Ok(contents)
    }

    /// Replaces the file with one that only this user can read. `size` is a guess at its length in bytes.
    pub fn write(&self, contents: &impl Serialize, seed: u64, size: u64) -> io::Result<()> {
        if self.is_database() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        let folder = folder_of(&self.0);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let prefix = format!("{}.new-", self.0.file_name().unwrap_or_default().display());
        remove_unfinished(folder, &prefix)?;
        if free_bytes(&self.0).is_some_and(|free| free < ROOM_FOR * size) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let new = tempfile::Builder::new().prefix(&prefix).tempfile_in(folder)?;
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, new.as_file());
        writer.write_all(&[0; CHECKSUM_BYTES])?;
        postcard::to_io(contents, writer).map_err(io::Error::other)?.flush()?;
        new.as_file().write_all_at(&checksum(new.as_file(), seed)?, 0)?;
        new.persist(&self.0)?;
        Ok(())
    }

    pub fn remove(&self) {
        if is_own_file(&self.0) && !self.is_database() {
            _ = std::fs::remove_file(&self.0);
        }
    }

    /// Whether another database happens to have the image's name, as `gpu-image` does beside `gpu`.
    fn is_database(&self) -> bool {
        let mut header = [0; SQLITE_HEADER.len()];
        let is_plain = self.0.is_file();
        is_plain
            && File::open(&self.0).and_then(|mut file| file.read_exact(&mut header)).is_ok()
            && header == *SQLITE_HEADER
    }
}

/// Whether the path names a plain file of this user's, and not a link.
fn is_own_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_file() && file.uid() == rustix::process::geteuid().as_raw())
}

fn contents_of(mut file: &File) -> io::Result<impl Read> {
    file.seek(SeekFrom::Start(CHECKSUM_BYTES as u64))?;
    Ok(BufReader::with_capacity(BUFFER_BYTES, file))
}

fn checksum(file: &File, seed: u64) -> io::Result<[u8; CHECKSUM_BYTES]> {
    let mut hasher = Xxh3::with_seed(seed);
    io::copy(&mut contents_of(file)?, &mut hasher)?;
    Ok(hasher.digest().to_le_bytes())
}

/// Removes what killed processes have left. A process that is still writing one of those files then saves no image.
fn remove_unfinished(folder: &Path, prefix: &str) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(prefix) {
            _ = std::fs::remove_file(entry.path());
        }
    }
    Ok(())
}
