//! Walks through tar archives.

use std::io::{self, Read};
use std::path::Path;

use crate::base::diagnostic::{Code, Error, Result};

/// The size of a block of a tar archive. Two blocks of zeros end an archive.
const TAR_BLOCK: u64 = 512;

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Calls `visit` with the path, the size and the content of each plain file in the tar archive that is called `name`.
pub fn visit_archive(
    name: &Path,
    input: impl Read,
    mut visit: impl FnMut(&Path, u64, &mut dyn Read) -> Result<()>,
) -> Result<()> {
    let failed = |cause: io::Error| Error::io(name.display(), &cause);
    let mut archive = tar::Archive::new(input);
    for entry in archive.entries().map_err(failed)? {
        let mut entry = entry.map_err(failed)?;
        if entry.header().entry_type().is_file() {
            let path = entry.path().map_err(failed)?.into_owned();
            visit(&path, entry.size(), &mut entry)?;
        }
    }
    // The entries stop at the first block of zeros, and also where the input ends. Reading on tells the two apart, and
    // lets gzip compare its checksum.
    let rest = io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(failed)?;
    if rest < TAR_BLOCK {
        return Err(Error::new(Code::Syntax, format!("{}: the archive was cut short", name.display())));
    }
    Ok(())
}
