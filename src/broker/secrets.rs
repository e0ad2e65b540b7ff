//! Tokens and tickets. They are random enough that a plain digest keeps them safe.

use sha2::{Digest, Sha256};

use crate::diagnostic::{Code, Error, Result};

/// 160 bits, in hexadecimal.
pub fn secret() -> Result<String> {
    let mut bytes = [0; 20];
    getrandom::fill(&mut bytes).map_err(|cause| Error::new(Code::Io, format!("no random numbers: {cause}")))?;
    Ok(hexadecimal(&bytes))
}

pub fn digest(secret: &str) -> String {
    hexadecimal(&Sha256::digest(secret.trim()))
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
