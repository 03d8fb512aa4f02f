//! Recognises a copy of CUTLASS or ThunderKittens within a project.
//!
//! Their headers are full of kernel templates that the project never uses, and their checkouts of tests and
//! examples. What the project does use is analysed through its own files, so a search leaves the copy out.

use std::path::{Path, PathBuf};

struct Library {
    name: &'static str,
    /// Each checkout has one of these. Where it lies in a folder of the library's own, that tells a copy
    /// of the headers alone.
    landmarks: &'static [&'static str],
    /// A checkout has this too, whereas a project that copied the headers into its `include` has not.
    of_checkout: &'static str,
}

const LIBRARIES: [Library; 2] = [
    Library {
        name: "CUTLASS",
        landmarks: &["cutlass/cutlass.h", "cute/config.hpp"],
        of_checkout: "tools/util/include/cutlass",
    },
    Library { name: "ThunderKittens", landmarks: &["kittens.cuh"], of_checkout: "prototype/prototype.cuh" },
];

/// If a folder is a checkout of a library or the top of its headers: the library's name, and a file in it.
pub fn library_at(folder: &Path) -> Option<(&'static str, PathBuf)> {
    let mut landmarks = LIBRARIES.iter().flat_map(|it| it.landmarks.iter().map(move |name| (it, name)));
    landmarks.find_map(|(library, landmark)| {
        let is_checkout = folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(library.name))
            || folder.join(library.of_checkout).exists();
        let in_checkout = is_checkout.then(|| folder.join("include").join(landmark));
        let in_headers = (landmark.split_once('/').filter(|(top, _)| folder.ends_with(top)))
            .map(|(_, file)| folder.join(file));
        Some((library.name, in_checkout.into_iter().chain(in_headers).find(|file| file.is_file())?))
    })
}

/// Whoever searches such a folder asks for the library itself.
pub fn is_in_library(folder: &Path) -> bool {
    folder.ancestors().any(|folder| library_at(folder).is_some())
}
