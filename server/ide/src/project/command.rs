//! The flags of an nvcc or clang command line.
//!
//! Only the flags that change what the device code means are kept: macros, include folders, the language
//! standard, the target and a few switches. Other flags are skipped, together with values of theirs that
//! could pass for a flag. Options files are read in place, and nothing is run.

use std::path::{Path, PathBuf};

use gpu::{ARCHITECTURES, Arch, Portability};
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
    /// Of several, the last counts.
    Architecture,
    /// Each adds to the others.
    MoreArchitectures,
    Optimise,
    Relocatable,
    DefaultStream,
    MaxRegisters,
    Standard,
    OptionsFile,
    Assembler,
    /// For the host compiler, which preprocesses the device code too.
    HostCompiler,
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
    (Flag::Architecture, &["-arch", "--gpu-architecture"]),
    (Flag::MoreArchitectures, &["-gencode", "--generate-code", "--cuda-gpu-arch", "--offload-arch"]),
    (Flag::Optimise, &["-dopt", "--dopt"]),
    (Flag::Relocatable, &["-rdc", "--relocatable-device-code"]),
    (Flag::DefaultStream, &["-default-stream", "--default-stream"]),
    (Flag::MaxRegisters, &["-maxrregcount", "--maxrregcount"]),
    (Flag::Standard, &["-std", "--std"]),
    (Flag::OptionsFile, &["-optf", "--options-file"]),
    (Flag::Assembler, &["-Xptxas", "--ptxas-options", "-Xcuda-ptxas"]),
    (Flag::HostCompiler, &["-Xcompiler", "--compiler-options"]),
    (Flag::Foreign, &["-Xlinker", "-Xcudafe", "-Xfatbin", "-Xnvlink"]),
];

const RELOCATABLE: &str = "__CUDACC_RDC__";

/// The flags without a value that define a macro.
const SWITCHES: &[(&str, &[&str])] = &[
    (RELOCATABLE, &["-dc", "--device-c", "-fgpu-rdc"]),
    ("__CUDACC_EWP__", &["-ewp", "--extensible-whole-program"]),
    ("__CUDACC_RELAXED_CONSTEXPR__", &["-expt-relaxed-constexpr", "--expt-relaxed-constexpr"]),
    (
        "__CUDACC_EXTENDED_LAMBDA__",
        &["-extended-lambda", "--extended-lambda", "-expt-extended-lambda", "--expt-extended-lambda"],
    ),
];

/// Splits as a shell would. On Windows a backslash is part of a path.
pub fn split(line: &str) -> Vec<String> {
    let line = if cfg!(windows) { line.replace('\\', "/").replace("/\"", "\\\"") } else { line.to_owned() };
    shlex::Shlex::new(&line.replace('\r', "")).collect()
}

/// Relative paths start at `folder`.
pub fn parse(mut words: Vec<String>, folder: &Path) -> Build {
    let is_nvcc = words.iter().take(2).any(|word| word.contains("nvcc"));
    words.reverse();
    let mut command = Command { is_nvcc, words, folder: folder.to_owned(), ..Command::default() };
    while let Some(word) = command.words.pop() {
        match recognise(&word) {
            Some((flag, attached)) => {
                let value = attached.map(String::from).or_else(|| command.words.pop());
                command.flag(flag, &value.unwrap_or_default());
            }
            None => command.switch(&word),
        }
    }
    command.finish()
}

/// Each architecture that the flags name. No file is read for more flags.
pub fn targets_among(words: &[impl AsRef<str>]) -> Vec<&'static Arch> {
    let mut names = Vec::new();
    let words = words.iter().map(AsRef::as_ref);
    for (word, next) in words.clone().zip(words.skip(1).chain([""])) {
        if let Some((Flag::Architecture | Flag::MoreArchitectures, attached)) = recognise(word) {
            names.extend(targets(attached.unwrap_or(next)));
        }
    }
    names.into_iter().filter_map(|name| Arch::parse(name).ok()).collect()
}

/// A command line, while it is being read.
#[derive(Default)]
struct Command {
    is_nvcc: bool,
    folder: PathBuf,
    /// Those still to be read, the next one last.
    words: Vec<String>,
    files_read: usize,
    build: Build,
    system_dirs: Vec<PathBuf>,
    /// As written after `-include`.
    headers: Vec<String>,
    target: Option<String>,
    more_targets: Vec<String>,
    optimises: bool,
}

impl Command {
    fn switch(&mut self, word: &str) {
        match word {
            "-G" | "--device-debug" | "--cuda-noopt-device-debug" => self.build.debug = true,
            "-use_fast_math" | "--use_fast_math" | "-ffast-math" => self.build.fast_math = true,
            _ => {
                let switch = SWITCHES.iter().find(|(_, spellings)| spellings.contains(&word));
                self.build.flag_macros.extend(switch.map(|(name, _)| name));
            }
        }
    }

    fn flag(&mut self, flag: Flag, value: &str) {
        let values = || value.split(|c| c == ',' && self.is_nvcc).map(|value| value.trim_matches('"'));
        let paths = || values().map(|path| normalize(&self.folder.join(path)));
        let options = &mut self.build.options;
        match flag {
            Flag::IncludeDir => options.include_dirs.extend(paths()),
            Flag::SystemDir => self.system_dirs.extend(paths()),
            Flag::Include => self.headers.extend(values().map(String::from)),
            Flag::Define if value.contains(['(', '"', '\\']) => define(options, &value.replace("\\,", ",")),
            Flag::Define => values().for_each(|value| define(options, value)),
            Flag::Undefine => options.undefines.extend(values().map(String::from)),
            Flag::Standard => options.standard = standard(value).unwrap_or(options.standard),
            Flag::Architecture => self.target = Some(value.to_owned()),
            Flag::MoreArchitectures => self.more_targets.extend(targets(value).map(String::from)),
            Flag::Optimise => self.optimises = value == "on",
            Flag::Relocatable => self.build.flag_macros.extend((value == "true").then_some(RELOCATABLE)),
            Flag::DefaultStream if value == "per-thread" => {
                self.build.flag_macros.push("CUDA_API_PER_THREAD_DEFAULT_STREAM")
            }
            Flag::MaxRegisters => self.build.max_registers = value.parse().ok(),
            Flag::Assembler => self.build.max_registers = max_registers(value).or(self.build.max_registers),
            Flag::HostCompiler => self.words.extend(for_the_preprocessor(value).into_iter().rev()),
            Flag::OptionsFile if self.files_read < MOST_OPTIONS_FILES => {
                self.files_read += 1;
                let files = paths().filter(|path| path.is_file());
                let files = files.filter_map(|path| Sources::default().load(&path).ok());
                let words: Vec<_> = files.flat_map(|file| split(&file.text)).collect();
                self.words.extend(words.into_iter().rev());
            }
            Flag::OptionsFile | Flag::DefaultStream | Flag::Foreign => {}
        }
    }

    fn finish(mut self) -> Build {
        let options = &mut self.build.options;
        options.include_dirs.append(&mut self.system_dirs);
        let headers =
            self.headers.iter().filter_map(|name| header(name, &self.folder, &options.include_dirs));
        options.forced_includes = headers.collect();
        self.build.debug &= !self.optimises;
        let mut names = self.target.iter().chain(&self.more_targets);
        // Builds list many, and each would cost a whole analysis.
        let newest = names.clone().filter_map(|name| architecture(name)).max_by_key(|arch| arch.rank());
        self.build.architectures.extend(newest);
        self.build.unknown_target = names.find(|name| architecture(name).is_none()).cloned();
        self.build
    }
}

/// Takes back an earlier `-U` of the same name. A later one wins by being applied after all of these.
fn define(options: &mut syntax::Options, definition: &str) {
    options.undefines.retain(|name| definition.split(['=', '(']).next() != Some(name));
    options.defines.push(definition.to_owned());
}

/// The words after `-Xcompiler` that set macros or find headers. The rest, such as `-ffast-math`, are
/// for host code alone.
fn for_the_preprocessor(value: &str) -> Vec<String> {
    let mut words =
        split(value).into_iter().flat_map(|word| word.split(',').map(String::from).collect::<Vec<_>>());
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        if let Some((
            Flag::Define | Flag::Undefine | Flag::IncludeDir | Flag::SystemDir | Flag::Include,
            attached,
        )) = recognise(&word)
        {
            match attached {
                Some(_) => kept.push(word),
                None => kept.extend(words.next().into_iter().flat_map(|value| [word.clone(), value])),
            }
        }
    }
    kept
}

/// Where the header of an `-include` is. None for one that the built-in declarations stand in for.
fn header(name: &str, folder: &Path, dirs: &[PathBuf]) -> Option<PathBuf> {
    let here = normalize(&folder.join(name));
    if here.is_file() {
        return Some(here);
    }
    let is_system = syntax::Include { name: name.to_owned(), is_quoted: false }.is_system();
    let mut on_path = dirs.iter().map(|dir| normalize(&dir.join(name)));
    (!is_system).then(|| on_path.find(|path| path.is_file()).unwrap_or(here))
}

fn max_registers(for_ptxas: &str) -> Option<u32> {
    let rest = for_ptxas.split_once("maxrregcount")?.1.trim_start_matches(['=', ' ', ',']);
    rest.split([',', ' ']).next()?.parse().ok()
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

/// From clang's `sm_80,sm_90`, or from `arch=compute_80,code=[sm_80,sm_86]`, where `arch` decides the macros.
fn targets(value: &str) -> impl Iterator<Item = &str> {
    let (list, most) = value.split_once("arch=").map_or((value, usize::MAX), |(_, rest)| (rest, 1));
    list.split(',').take(most).map(|name| name.trim_matches(['"', '\\']))
}

/// Of the many that `all` and `all-major` stand for, the newest.
fn architecture(name: &str) -> Option<&'static Arch> {
    let mut forward = ARCHITECTURES.iter().filter(|arch| arch.portability == Portability::Forward);
    match name {
        "all" => forward.next_back(),
        "all-major" => forward.rfind(|arch| arch.version % 10 == 0),
        _ => Arch::parse(name).ok(),
    }
}

/// The year of `c++20`, `gnu++2a` and the like.
fn standard(name: &str) -> Option<u32> {
    match name.rsplit("++").next()? {
        "98" | "03" | "0x" | "11" => Some(2011),
        "1y" | "14" => Some(2014),
        "1z" | "17" => Some(2017),
        "2a" | "20" => Some(2020),
        "2b" | "23" | "2c" | "26" => Some(2023),
        _ => None,
    }
}
