//! The way out to a file.
//!
//! The new bytes go to a draft beside the file, which then takes its name, so that a failure or a kill leaves the
//! file as it was. Where a new file could not be all that the old one is, because that has other names or an owner
//! that cannot be given away, it is overwritten in place instead.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::path::Path;

use tempfile::TempPath;

pub const READ_ONLY: &str = "it is read-only";
pub const CHANGED: &str = "it was changed meanwhile";

/// The file keeps its owner, its permissions and its links.
pub fn replace(path: &Path, contents: &[u8]) -> Result<(), String> {
    write(path, None, contents).map_err(|cause| format!("cannot write {}: {cause}", path.display()))
}

/// The same, unless the file no longer holds `before`.
pub fn update(path: &Path, before: &[u8], after: &[u8]) -> io::Result<()> {
    write(path, Some(before), after)
}

fn write(path: &Path, before: Option<&[u8]>, contents: &[u8]) -> io::Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| source::normalize(path));
    let old = path.metadata().ok();
    match &old {
        Some(old) if !old.is_file() => return Err(io::Error::other("it is not a regular file")),
        // Asked of the mode, since root may write to anything.
        Some(old) if old.permissions().readonly() => return Err(io::Error::other(READ_ONLY)),
        // A rename needs no right to the file itself.
        Some(_) => drop(File::options().write(true).open(&target)?),
        None => {}
    }
    let is_as_expected = || match before {
        Some(before) if std::fs::read(&target)? != before => Err(io::Error::other(CHANGED)),
        _ => Ok(()),
    };
    let folder = target.parent().filter(|folder| folder.is_dir());
    let folder = folder.ok_or_else(|| io::Error::other("its folder does not exist"))?;
    let mut draft = Draft::new(folder)?;
    let can_stand_in = old.as_ref().map_or(Ok(true), |old| imitate(&draft.file, old))?;
    // Written even if it cannot stand in, which shows that there is room.
    draft.file.write_all(contents)?;
    draft.file.sync_all()?;
    is_as_expected()?;
    if can_stand_in {
        return Ok(draft.named(folder)?.persist(&target)?);
    }
    drop(draft);
    let mut file = File::options().write(true).open(&target)?;
    file.write_all(contents)?;
    file.set_len(contents.len() as u64)?;
    file.sync_all()
}

/// Gives a new file the owner and the permissions of an old one. False if it still would not be the same.
fn imitate(new: &File, old: &Metadata) -> io::Result<bool> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let own = new.metadata()?;
        let has_owner = (own.uid(), own.gid()) == (old.uid(), old.gid());
        if old.nlink() > 1 || !has_owner && fchown(new, Some(old.uid()), Some(old.gid())).is_err() {
            return Ok(false);
        }
    }
    new.set_permissions(old.permissions()).map(|()| true)
}

/// Where the system allows, it has no name until it is complete, so that a kill leaves nothing behind.
struct Draft {
    file: File,
    name: Option<TempPath>,
}

impl Draft {
    fn new(folder: &Path) -> io::Result<Draft> {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{Mode, OFlags, open};
            let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
            if Path::new(OPEN_FILES).is_dir()
                && let Ok(file) = open(folder, flags, Mode::from_raw_mode(0o666))
            {
                return Ok(Draft { file: file.into(), name: None });
            }
        }
        // Made as any new file is, since a temporary file's own permissions are private.
        let (file, name) =
            tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?.into_parts();
        Ok(Draft { file, name: Some(name) })
    }

    fn named(self, folder: &Path) -> io::Result<TempPath> {
        match self.name {
            Some(name) => Ok(name),
            None => {
                Ok(tempfile::Builder::new().make_in(folder, |path| link(&self.file, path))?.into_temp_path())
            }
        }
    }
}

#[cfg(target_os = "linux")]
const OPEN_FILES: &str = "/proc/self/fd";

#[cfg(target_os = "linux")]
fn link(file: &File, path: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    let open = format!("{OPEN_FILES}/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    Ok(linkat(CWD, open, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_that_was_saved_meanwhile_is_left() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.cu");
        std::fs::write(&path, "saved").unwrap();
        assert_eq!(super::update(&path, b"read", b"fixed").unwrap_err().to_string(), super::CHANGED);
        assert_eq!(std::fs::read(&path).unwrap(), b"saved");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
