//! The versions of sources, and the texts that sources were loaded from.

use std::io::{self, Write};
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

/// The version of each stored source, keyed by the source's name.
pub type SourceVersions = imbl::OrdMap<String, Arc<SourceVersion>>;

/// One state of a source.
pub struct SourceVersion {
    /// What users call the version. For a loaded text it is the start of the text's SHA-256, and otherwise it is
    /// random.
    pub label: String,
    pub original: Original,
}

/// Where the text is that a source was loaded from.
pub enum Original {
    /// No text says what the source now holds.
    None,
    /// The text is in the database, and is read only when someone asks for it.
    Stored,
    /// The text, gzipped. It is held here until it is committed, or for good if the broker has no database.
    InMemory(Vec<u8>),
}

impl SourceVersion {
    /// A new version, for a source that has been changed in any way other than by a load.
    pub fn without_text() -> Self {
        Self { label: format!("{:012x}", fastrand::u64(..1 << 48)), original: Original::None }
    }

    /// The version of a source that has just been loaded from `text`.
    pub fn of_text(text: &str) -> io::Result<Self> {
        let label = Sha256::digest(text).iter().take(6).map(|byte| format!("{byte:02x}")).collect();
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text.as_bytes())?;
        Ok(Self { label, original: Original::InMemory(encoder.finish()?) })
    }
}
