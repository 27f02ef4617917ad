//! Hashes a file without holding it in memory, and writes a hash as text.

use std::fs::File;
use std::io::{Read, Result};

use sha2::{Digest, Sha256};

pub fn sha256(mut file: File) -> Result<[u8; 32]> {
    let mut hash = Sha256::new();
    let mut buffer = vec![0; 1 << 20];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hash.finalize().into()),
            count => hash.update(&buffer[..count]),
        }
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
