//! Tokens and tickets. They are random enough that a plain digest keeps them safe.

use sha2::{Digest, Sha256};

use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::hexadecimal;

/// 160 bits, in hexadecimal.
pub fn secret() -> Result<String> {
    let mut bytes = [0; 20];
    getrandom::fill(&mut bytes).map_err(|cause| Error::new(Code::Io, format!("no random numbers: {cause}")))?;
    Ok(hexadecimal(&bytes))
}

pub fn digest(secret: &str) -> String {
    hexadecimal(&Sha256::digest(secret.trim()))
}
