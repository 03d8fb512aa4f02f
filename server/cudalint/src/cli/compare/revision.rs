//! The code as it was in a git revision.
//!
//! Nothing is checked out. The files that differ are laid over the working tree in memory, so submodules,
//! generated headers and compile commands serve both sides.

use std::path::{Path, PathBuf};
use std::process::Command;

use ide::project::has_extension;
use source::Sources;

use crate::cli::{Outcome, walk};

pub struct Revision {
    commit: String,
    /// The top of the checkout.
    top: PathBuf,
}

impl Revision {
    pub fn find(name: &str) -> Result<Revision, String> {
        let top = source::normalize(&Path::new(".").join(git_line(&["rev-parse", "--show-cdup"])?));
        let commit = git_line(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])?;
        Ok(Revision { commit, top })
    }

    /// The ends of `A..B`, or of `A...B`, which starts where the two parted. An end that is left out is `HEAD`.
    /// None if the text is no range.
    pub fn range(text: &str) -> Option<Result<[Revision; 2], String>> {
        // In `main:../src` and `../src`, the dots are a path's.
        let (old, rest) =
            text.split_once("..").filter(|(old, rest)| !old.contains(':') && !rest.starts_with('/'))?;
        let find = |name: &str| Revision::find(if name.is_empty() { "HEAD" } else { name });
        let ends = || {
            let (mut old, new) = (find(old)?, find(rest.strip_prefix('.').unwrap_or(rest))?);
            if rest.starts_with('.') {
                let base = git_line(&["merge-base", &old.commit, &new.commit]);
                old.commit = base.map_err(|_| "its ends have no common ancestor in this clone")?;
            }
            Ok([old, new])
        };
        Some(ends())
    }

    /// Makes `sources` read as this revision, and gives the paths that cover `scope` in it.
    pub fn lay_over(&self, sources: &Sources, scope: &Path) -> Outcome<Vec<PathBuf>> {
        let changed = |kinds: &str| {
            let filter = format!("--diff-filter={kinds}");
            self.code_files(&["diff", "-z", "--name-only", "--no-renames", &filter, &self.commit, "--"])
        };
        let untracked = self.code_files(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        // A newer plain header stays, as it may be a generated one that the revision needs too.
        for name in changed("A")?.iter().chain(&untracked) {
            let path = self.top.join(name);
            if has_extension(&path, &["cu", "cuh"]) || walk::holds_kernel(&path) {
                sources.set_buffer(&path, String::new());
            }
        }
        let mut paths = Vec::from_iter(scope.exists().then(|| scope.to_owned()));
        for name in changed("DM")? {
            let path = self.top.join(&name);
            let bytes = git(&self.top, &["cat-file", "blob", &format!("{}:{name}", self.commit)])?;
            let file = sources
                .load_from(&path, &bytes[..])
                .map_err(|cause| format!("cannot read {name}: {cause}"))?;
            // A walk of the folder would not find what has since been removed.
            let is_missed =
                !path.exists() || !has_extension(&path, &["cu", "cuh"]) && !walk::holds_kernel(&path);
            if is_missed && path.starts_with(scope) && ide::may_hold_kernel(&file.text) {
                paths.push(path);
            }
        }
        if paths.is_empty() {
            return Err(format!("{} has no kernels in that revision", scope.display()).into());
        }
        Ok(paths)
    }

    /// Of the names that a git command lists.
    fn code_files(&self, arguments: &[&str]) -> Result<Vec<String>, String> {
        let listing = git(&self.top, arguments)?;
        let names = String::from_utf8_lossy(&listing);
        Ok(names.split('\0').filter(|name| walk::is_code(Path::new(name))).map(str::to_owned).collect())
    }
}

fn git_line(arguments: &[&str]) -> Result<String, String> {
    git(Path::new("."), arguments).map(|bytes| String::from_utf8_lossy(&bytes).trim_end().to_owned())
}

fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>, String> {
    let output = Command::new("git").current_dir(folder).args(arguments).output();
    let output = output.map_err(|cause| format!("cannot run git: {cause}"))?;
    let complaint = || format!("git says: {}", String::from_utf8_lossy(&output.stderr).trim_end());
    if output.status.success() { Ok(output.stdout) } else { Err(complaint()) }
}
