//! The flags of an nvcc or clang command line.

use std::path::Path;

use gpu::Arch;
use source::{Sources, normalize};

use super::Build;

/// Options files may name each other, even in a circle.
const MOST_OPTIONS_FILES: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Flag {
    IncludeDir,
    SystemDir,
    Define,
    Undefine,
    Include,
    Architecture,
    MaxRegisters,
    Standard,
    OptionsFile,
    Assembler,
    /// Its value is for another tool, and may look like a flag.
    Foreign,
}

/// The flags that take a value: after `=`, as the next word, or for those of one letter, attached.
const FLAGS: &[(Flag, &[&str])] = &[
    (Flag::IncludeDir, &["-I", "--include-path", "--include-directory", "-iquote"]),
    (Flag::SystemDir, &["-isystem", "--system-include"]),
    (Flag::Define, &["-D", "--define-macro"]),
    (Flag::Undefine, &["-U", "--undefine-macro"]),
    (Flag::Include, &["-include", "--include", "--pre-include"]),
    (
        Flag::Architecture,
        &["-arch", "--gpu-architecture", "-gencode", "--generate-code", "--cuda-gpu-arch", "--offload-arch"],
    ),
    (Flag::MaxRegisters, &["-maxrregcount", "--maxrregcount"]),
    (Flag::Standard, &["-std", "--std"]),
    (Flag::OptionsFile, &["-optf", "--options-file"]),
    (Flag::Assembler, &["-Xptxas", "--ptxas-options", "-Xcuda-ptxas"]),
    (Flag::Foreign, &["-Xcompiler", "--compiler-options", "-Xlinker", "-Xcudafe", "-Xfatbin", "-Xnvlink"]),
];

/// Splits as a shell would. On Windows a backslash is part of a path.
pub fn split(line: &str) -> Vec<String> {
    let line = if cfg!(windows) { line.replace('\\', "/").replace("/\"", "\\\"") } else { line.to_owned() };
    shlex::Shlex::new(&line.replace('\r', "")).collect()
}

/// Relative paths start at `folder`.
pub fn parse(mut words: Vec<String>, folder: &Path) -> Build {
    let is_nvcc = words.iter().take(2).any(|word| word.contains("nvcc"));
    let (mut build, mut system_dirs, mut files_read) = (Build::default(), Vec::new(), 0);
    words.reverse();
    while let Some(word) = words.pop() {
        match word.as_str() {
            "-G" | "--device-debug" | "--cuda-noopt-device-debug" => build.debug = true,
            "-use_fast_math" | "--use_fast_math" | "-ffast-math" => build.fast_math = true,
            _ => {}
        }
        let Some((flag, attached)) = recognise(&word) else { continue };
        let value = attached.map(String::from).or_else(|| words.pop()).unwrap_or_default();
        let values = || value.split(move |c| c == ',' && is_nvcc).map(|value| value.trim_matches('"'));
        let paths = || values().map(|path| normalize(&folder.join(path)));
        let options = &mut build.options;
        match flag {
            Flag::IncludeDir => options.include_dirs.extend(paths()),
            Flag::SystemDir => system_dirs.extend(paths()),
            Flag::Include => options.forced_includes.extend(paths()),
            Flag::Define if value.contains(['(', '"', '\\']) => {
                options.defines.push(value.replace("\\,", ","))
            }
            Flag::Define => options.defines.extend(values().map(String::from)),
            Flag::Undefine => options.undefines.extend(values().map(String::from)),
            Flag::Standard => {
                options.defines.extend(standard(&value).map(|date| format!("__cplusplus={date}L")))
            }
            Flag::Architecture => build.architectures.extend(architecture(&value)),
            Flag::MaxRegisters => build.max_registers = value.parse().ok(),
            Flag::Assembler => {
                let count = value
                    .split_once("maxrregcount")
                    .map(|(_, rest)| rest.trim_start_matches(['=', ' ', ',']));
                let count = count.and_then(|rest| rest.split([',', ' ']).next()?.parse().ok());
                build.max_registers = count.or(build.max_registers);
            }
            Flag::OptionsFile if files_read < MOST_OPTIONS_FILES => {
                files_read += 1;
                let files = paths()
                    .filter(|path| path.is_file())
                    .filter_map(|path| Sources::default().load(&path).ok());
                words.extend(files.flat_map(|file| split(&file.text)).collect::<Vec<_>>().into_iter().rev());
            }
            Flag::OptionsFile | Flag::Foreign => {}
        }
    }
    build.options.include_dirs.append(&mut system_dirs);
    // Builds list many, and each would cost a whole analysis.
    build.architectures =
        build.architectures.into_iter().max_by_key(|arch| arch.version).into_iter().collect();
    build
}

/// The flag, and its value if that is in the same word.
fn recognise(word: &str) -> Option<(Flag, Option<&str>)> {
    if let Some(path) = word.strip_prefix('@') {
        return Some((Flag::OptionsFile, Some(path)));
    }
    let mut spellings = FLAGS.iter().flat_map(|(flag, names)| names.iter().map(move |name| (*flag, *name)));
    spellings.find_map(|(flag, name)| match word.strip_prefix(name)? {
        "" => Some((flag, None)),
        rest if name.len() == 2 || name == "-isystem" => Some((flag, Some(rest.trim_start_matches('=')))),
        rest => Some((flag, Some(rest.strip_prefix('=')?))),
    })
}

/// From `sm_80`, or from `arch=compute_80,code=[sm_80,sm_86]`, where the first decides `__CUDA_ARCH__`.
fn architecture(value: &str) -> Option<&'static Arch> {
    let mut names = value.split(['=', ',', '[', ']', '"']).filter(|part| part.contains('_'));
    names.find_map(|name| Arch::parse(name).ok())
}

fn standard(name: &str) -> Option<u32> {
    match name.rsplit("++").next()? {
        "11" => Some(201103),
        "14" => Some(201402),
        "20" => Some(202002),
        _ => None,
    }
}
