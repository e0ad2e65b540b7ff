//! A file's POSIX access control list, by which several logins can be let into one device file.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

/// The tags of the list's entries, from linux/posix_acl.h. The entries must be in this order.
const OWNER: u16 = 0x01;
const NAMED_USER: u16 = 0x02;
const GROUP: u16 = 0x04;
const MASK: u16 = 0x10;
const OTHERS: u16 = 0x20;
const VERSION: u32 = 2;
const NO_ID: u32 = u32::MAX;
const READ_AND_WRITE: u16 = 6;

#[cfg(target_os = "linux")]
const ATTRIBUTE: &str = "system.posix_acl_access";

/// The list, as Linux stores it, that lets only the file's owner and these user ids read and write.
pub fn letting_in(uids: &[u32]) -> Vec<u8> {
    let named = BTreeSet::from_iter(uids).into_iter().map(|uid| (NAMED_USER, READ_AND_WRITE, *uid));
    let rest = [(GROUP, 0, NO_ID), (MASK, READ_AND_WRITE, NO_ID), (OTHERS, 0, NO_ID)];
    let mut list = VERSION.to_le_bytes().to_vec();
    for (tag, rights, id) in [(OWNER, READ_AND_WRITE, NO_ID)].into_iter().chain(named).chain(rest) {
        list.extend(tag.to_le_bytes());
        list.extend(rights.to_le_bytes());
        list.extend(id.to_le_bytes());
    }
    list
}

/// The file's list, or `None` if it has only its mode.
#[cfg(target_os = "linux")]
pub fn read(path: &Path) -> Option<Vec<u8>> {
    let mut list = vec![0; 1 << 16];
    let length = rustix::fs::getxattr(path, ATTRIBUTE, &mut list[..]).ok()?;
    Some(list[..length].to_vec())
}

/// Replaces the file's list, or with `None` removes it.
#[cfg(target_os = "linux")]
pub fn write(path: &Path, list: Option<&[u8]>) -> io::Result<()> {
    match list {
        Some(list) => Ok(rustix::fs::setxattr(path, ATTRIBUTE, list, rustix::fs::XattrFlags::empty())?),
        None if read(path).is_some() => Ok(rustix::fs::removexattr(path, ATTRIBUTE)?),
        None => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn read(_path: &Path) -> Option<Vec<u8>> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn write(_path: &Path, list: Option<&[u8]>) -> io::Result<()> {
    list.map_or(Ok(()), |_| Err(io::Error::other("a card can be locked for several logins only on Linux")))
}
