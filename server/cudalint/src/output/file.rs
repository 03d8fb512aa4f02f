//! The way out to a file.

use std::io::{self, Write};
use std::path::Path;

/// Replaces the file in one step, so that a failure leaves it as it was. It keeps its permissions,
/// and a link to it stays a link.
pub fn replace(path: &Path, contents: &[u8]) -> Result<(), String> {
    write_then_rename(path, contents).map_err(|cause| format!("cannot write {}: {cause}", path.display()))
}

fn write_then_rename(path: &Path, contents: &[u8]) -> io::Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| source::normalize(path));
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let folder = target.parent().filter(|folder| folder.is_dir());
    let folder = folder.ok_or_else(|| io::Error::other("its folder does not exist"))?;
    // Made as any new file is, since a temporary file's own permissions are private.
    let mut temporary = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.write_all(contents)?;
    temporary.as_file().sync_all()?;
    temporary.persist(target)?;
    Ok(())
}
