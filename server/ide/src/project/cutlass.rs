//! Finds CUTLASS's headers where a search of the project's own files does not come, and says how to get a
//! library that is missing.

use std::env;
use std::path::{Path, PathBuf};

use super::tree;

/// Where a build leaves a checkout, relative to a folder above the source. Git ignores most of them.
const CHECKOUTS: &[&str] = &[
    "cutlass",
    "third_party/cutlass",
    "third-party/cutlass",
    "3rdparty/cutlass",
    "external/cutlass",
    "build/_deps/cutlass-src",
];
/// Within a checkout.
const INCLUDE_FOLDERS: &[&str] = &["include", "tools/util/include"];
/// Where the `nvidia-cutlass` package keeps its checkout, within a folder of Python packages.
const IN_PACKAGE: &str = "cutlass_library/source";

fn is_of_cutlass(header: &str) -> bool {
    header.starts_with("cutlass/") || header.starts_with("cute/")
}

/// What to do about a missing header, if it is of a library that cudalint reads.
pub fn how_to_get(header: &str) -> Option<&'static str> {
    if is_of_cutlass(header) {
        return Some(
            "CUTLASS's headers were not found; run `git submodule update --init` or \
             `pip install nvidia-cutlass`, or give their folder with `-I`",
        );
    }
    Path::new(header).ends_with("kittens.cuh").then_some(
        "ThunderKittens' headers were not found; run `git submodule update --init`, or give the `include` \
         folder of a checkout with `-I`",
    )
}

/// Such a header includes only what lies under the same include folder, so the search for further folders
/// need not read CUTLASS's many megabytes. Its utilities have an include folder of their own, and are read.
pub fn is_of_library(header: &Path) -> bool {
    let has = |folder: &Path, (name, landmark)| folder.ends_with(name) && folder.join(landmark).is_file();
    let libraries = [("include/cute", "config.hpp"), ("include/cutlass", "cutlass.h")];
    header.ancestors().any(|folder| libraries.into_iter().any(|library| has(folder, library)))
}

/// The include folder that has `header`, for a file at `source`. Nothing is run to find it.
pub fn dir_for(header: &str, source: &Path) -> Option<PathBuf> {
    if !is_of_cutlass(header) {
        return None;
    }
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let above = |names: &'static [&str]| {
        tree::folders_above(source).flat_map(move |folder| names.iter().map(move |name| folder.join(name)))
    };
    let prefixes = (["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable))
        .chain(above(&[".venv", "venv"]))
        .chain(variable("HOME").map(|home| home.join(".local")))
        .chain(listed_in("PATH").into_iter().filter_map(|bin| Some(bin.parent()?.to_owned())));
    let packages =
        listed_in("PYTHONPATH").into_iter().chain(prefixes.flat_map(|prefix| package_folders(&prefix)));
    let checkouts = above(CHECKOUTS)
        .chain(["CUTLASS_PATH", "CUTLASS_DIR"].into_iter().filter_map(variable))
        .chain(packages.map(|folder| folder.join(IN_PACKAGE)));
    let mut dirs = checkouts.flat_map(|checkout| INCLUDE_FOLDERS.iter().map(move |name| checkout.join(name)));
    dirs.find(|dir| dir.join(header).is_file()).map(|dir| source::normalize(&dir))
}

fn listed_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).map(|list| env::split_paths(&list).collect()).unwrap_or_default()
}

/// Where the Pythons under a prefix, such as `/usr/local`, install packages.
fn package_folders(prefix: &Path) -> Vec<PathBuf> {
    let entries = prefix.join("lib").read_dir().into_iter().flatten().flatten();
    let pythons = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("python"));
    let mut homes: Vec<PathBuf> = pythons.map(|entry| entry.path()).chain([prefix.join("Lib")]).collect();
    homes.sort();
    homes.iter().flat_map(|home| ["site-packages", "dist-packages"].map(|name| home.join(name))).collect()
}
