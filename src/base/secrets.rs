//! Makes and hashes the secrets of tokens and tickets. A secret is too random to guess, so its digest needs no salt.

use sha2::{Digest, Sha256};

use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::hexadecimal;

/// Makes a secret of 160 random bits, in hexadecimal.
pub fn secret() -> Result<String> {
    let mut bytes = [0; 20];
    getrandom::fill(&mut bytes).map_err(|cause| Error::new(Code::Io, format!("no random numbers: {cause}")))?;
    Ok(hexadecimal(&bytes))
}

/// The SHA-256 of a secret, in hexadecimal. It is stored in place of the secret.
pub fn digest(secret: &str) -> String {
    hexadecimal(&Sha256::digest(secret.trim()))
}
