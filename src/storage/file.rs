//! The SQLite file in its file system: who may read it, which journal is safe there, and whether it has room to grow.

use std::fs::{DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;

const OWNER_BITS: u32 = 0o700;
const GROUP_MAY_WRITE: u32 = 0o020;
/// With fewer free bytes than this, a disk counts as full.
const MIN_FREE_BYTES: u64 = 1 << 20;

/// The size and the time of last change of the database and of its journals. A commit changes at least one of them.
pub type Fingerprint = [Option<(u64, SystemTime)>; 3];

/// Creates the file and its folders for their owner alone, unless they are there.
pub fn create_privately(path: &Path) -> io::Result<()> {
    // Closing any descriptor of a file drops the process's locks on it, so no thread may open the new file meanwhile.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock();
    DirBuilder::new().recursive(true).mode(OWNER_BITS).create(folder_of(path))?;
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => Err(cause),
        _ => Ok(()),
    }
}

/// Removes the group's and others' permissions from the database and its journals, unless the group may write the
/// database, which means that it is shared on purpose. Only the owner can change permissions, so a failure is ignored.
/// SQLite gives new journals the database's permissions.
pub fn restrict_to_owner(path: &Path) {
    let mode_of = |path: &Path| path.metadata().ok().map(|file| file.permissions().mode() & 0o777);
    if mode_of(path).is_none_or(|mode| mode & GROUP_MAY_WRITE != 0) {
        return;
    }
    for file in ["", "-wal", "-shm", "-journal"].map(|suffix| with_suffix(path, suffix)) {
        if let Some(mode) = mode_of(&file).filter(|mode| mode & !OWNER_BITS != 0) {
            _ = std::fs::set_permissions(&file, Permissions::from_mode(mode & OWNER_BITS));
        }
    }
}

/// Whether the file is known to be on this machine's own disk or memory. Every other file system counts as remote,
/// since clusters have many kinds: NFS, Lustre, GPFS, BeeGFS, CephFS, and others through FUSE.
#[cfg(target_os = "linux")]
pub fn is_on_local_disk(path: &Path) -> bool {
    /// The magic numbers that statfs(2) gives for local file systems.
    const LOCAL: [u32; 9] = [
        0x0000_ef53, // ext2, ext3 and ext4
        0x5846_5342, // XFS
        0x9123_683e, // Btrfs
        0x2fc1_2fc1, // ZFS
        0xf2f5_2010, // F2FS
        0xca45_1a4e, // bcachefs
        0x0102_1994, // tmpfs
        0x8584_58f6, // ramfs
        0x794c_7630, // OverlayFS
    ];
    rustix::fs::statfs(path).is_ok_and(|system| LOCAL.contains(&(system.f_type as u32)))
}

/// Whether the file is on this machine's own disk or memory, as macOS and the BSDs tell by a flag of the mount.
#[cfg(not(target_os = "linux"))]
pub fn is_on_local_disk(path: &Path) -> bool {
    const MNT_LOCAL: u64 = 0x1000;
    rustix::fs::statfs(path).is_ok_and(|system| system.f_flags as u64 & MNT_LOCAL != 0)
}

pub fn is_disk_full(path: &Path) -> bool {
    free_bytes(path).is_some_and(|free| free < MIN_FREE_BYTES)
}

/// The room that is left beside the file, unless its file system states no size, as some FUSE ones do.
pub fn free_bytes(path: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder_of(path)).ok().filter(|disk| disk.f_blocks > 0)?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Whether a journal beside the file holds something, so that the file alone is not the whole database.
pub fn has_journal(path: &Path) -> bool {
    ["-wal", "-journal"].iter().any(|suffix| with_suffix(path, suffix).metadata().is_ok_and(|file| file.len() > 0))
}

pub fn fingerprint(path: &Path) -> Fingerprint {
    ["", "-wal", "-journal"].map(|suffix| {
        let file = with_suffix(path, suffix).metadata().ok().filter(|file| file.len() > 0)?;
        Some((file.len(), file.modified().ok()?))
    })
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Returns the path with `suffix` appended. Symbolic links are resolved first, because SQLite keeps its journals beside
/// the real file.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.canonicalize().unwrap_or_else(|_| path.to_owned()).into_os_string();
    name.push(suffix);
    name.into()
}
