//! Replaces a file whole, so that a kill or a full disk never leaves it half written.

use std::fs::{File, OpenOptions};
use std::io::{BufWriter, Result, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file's new content. Dropped without [`Self::commit`], it leaves the file as it was.
pub struct Replacement {
    path: PathBuf,
    temporary: BufWriter<NamedTempFile>,
}

impl Replacement {
    /// Fails unless both the file and its folder can be written.
    pub fn begin(path: &Path) -> Result<Self> {
        // Creating the file gives it the usual permissions, which the temporary file copies, and lets
        // a symbolic link be followed.
        let is_new = !path.exists();
        let file: File = OpenOptions::new().append(true).create(true).open(path)?;
        let permissions = file.metadata()?.permissions();
        let path = path.canonicalize()?;
        if is_new {
            std::fs::remove_file(&path)?;
        }
        let temporary = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        temporary.as_file().set_permissions(permissions)?;
        Ok(Self {
            path,
            temporary: BufWriter::new(temporary),
        })
    }

    pub fn commit(self) -> Result<()> {
        let temporary = self.temporary.into_inner()?;
        temporary.as_file().sync_all()?;
        temporary.persist(self.path)?;
        Ok(())
    }
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        self.temporary.write(bytes)
    }

    fn flush(&mut self) -> Result<()> {
        self.temporary.flush()
    }
}
