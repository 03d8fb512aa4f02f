//! The words for what was not looked at, and for what the user can do about it.
//!
//! A stage that gives up returns a [`Gap`], whose reason is an enum with no text. This is the one place that
//! words them, so the terminal, the editor and the report give the same reason and the same remedy.

use source::{Gap, Skipped, Unfollowed, UnreadLaunch};

use crate::words;

const SIMULATE: &str = "run the kernel with `cudalint sim`";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GapWords {
    /// The sort of thing, for statistics and scripts. A released one never changes.
    pub category: &'static str,
    /// Completes "it was understood in part, because ...".
    pub message: String,
    /// What to do, in the imperative.
    pub remedy: String,
}

pub fn describe_gap(gap: &Gap) -> GapWords {
    let say = |category, message: &str, remedy: &str| GapWords {
        category,
        message: message.to_owned(),
        remedy: remedy.to_owned(),
    };
    match &gap.reason {
        Skipped::NotUnderstood { category: category @ "template with no instance", text } => say(
            category,
            text,
            "name an instance with `// cudalint: instantiate(...)` above the kernel, or with `--instantiate`",
        ),
        Skipped::NotUnderstood { category, text } => {
            say(category, text, "if a header or a macro is missing, give it with `-I` or `-D`")
        }
        Skipped::Instances { count } => say(
            "instances left out",
            &format!("the work limit left out {}", words::count(*count as u64, "template instance")),
            "raise the limit with `--all-instances`, or name one with `// cudalint: instantiate(...)`",
        ),
        Skipped::MacroOfMissingHeader { name, header } => say(
            "macro of a missing header",
            &format!("an `#if` tests `{name}`, which the missing header `{header}` may define"),
            "give the header's folder with `-I`, or the macro with `-D`",
        ),
        Skipped::Condition => say(
            "condition not evaluated",
            "an `#if` could not be evaluated, and was taken as false",
            "give the macros in it plain values with `-D`",
        ),
        Skipped::Branch => {
            say("left out by #if", "an `#if` leaves out its code", "select that code with `-D` or `--arch`")
        }
        Skipped::OtherBuild { name } => say(
            "kernel of another build",
            &format!("an `#if` leaves out the kernel `{name}`"),
            "to check it, select it with `-D` or `--arch`",
        ),
        Skipped::HeadOfMacro { name } => say(
            "macro of a missing header",
            &format!("`{name}` starts a function with device code, and is not defined"),
            "give the folder of the header that defines it with `-I`",
        ),
        Skipped::Dispatch => say(
            "instances left out",
            "these macros repeat their lambda too often, so only their first cases were read",
            "name the instances that matter with `// cudalint: instantiate(...)`",
        ),
        Skipped::Definition => say(
            "syntax error",
            "its definition could not be read as that of a function",
            "if a header or a macro is missing, give it with `-I` or `-D`",
        ),
        Skipped::PythonKernels { library, count } => say(
            "kernels that are not CUDA C++",
            &format!(
                "this file has {} for {library}, and cudalint reads only CUDA C++",
                words::count(*count as u64, "GPU function")
            ),
            "check them in another way, and add the file to `exclude` in cudalint.toml",
        ),
        Skipped::StringInPieces => say(
            "Python string in pieces",
            "a kernel starts in this string, and the rest of it could not be found",
            "keep the kernel in one string, or check the source that the program puts together",
        ),
        Skipped::PythonStrings => say(
            "work limit",
            "the work limit left out the CUDA source that is made from here on",
            "split the file, or check the source that the program puts together",
        ),
        Skipped::PythonOptions => say(
            "Python options not read",
            "it is compiled with options that could not be read, and an `#if` may test their macros",
            "write the options as a list of strings",
        ),
        Skipped::Launch(why) => say(
            "launch not read",
            match why {
                UnreadLaunch::HostCode => "the host code around a launch of it was not understood",
                UnreadLaunch::Loop => "a loop launches it with more blocks than could be followed",
                UnreadLaunch::Pointer => {
                    "a launch through a pointer, which could not be followed, may be of it"
                }
                UnreadLaunch::TooMany => "it has more different launches than are kept",
                UnreadLaunch::WorkLimit => "the host code that launches it is too long to follow to its end",
            },
            "name the block that matters with `// cudalint: block(...)` above the kernel",
        ),
        Skipped::PassedOver { is_unknown_kind: true } => say(
            "file passed over",
            "this file has kernels, and is of a kind that is not searched",
            "check the file that is made from it, or name it to have it read as CUDA",
        ),
        Skipped::PassedOver { is_unknown_kind: false } => say(
            "file passed over",
            "this file, or a folder above it, is hidden, ignored by git, or a link",
            "name it to check it, or add it to `exclude` in cudalint.toml",
        ),
        Skipped::Library { library, folder } => say(
            "file passed over",
            &format!(
                "{} is a copy of {library}, so only what your files use of it was checked",
                words::code(folder)
            ),
            "name the folder to check all of it",
        ),

        Skipped::SharedSize { type_name } => say(
            "shared variable of unknown size",
            &format!("the size of `{type_name}` is not known"),
            "give the header or the macro that its size needs with `-I` or `-D`",
        ),
        Skipped::TooLarge => say(
            "work limit",
            "it is too large to inline and unroll within the work limit",
            "check an instance with smaller loop bounds",
        ),
        Skipped::Steps => {
            say("work limit", "the work limit ended the analysis before the kernel's end", SIMULATE)
        }
        Skipped::Iterations => {
            say("long loop", "the last iterations of this loop were not checked for hazards", SIMULATE)
        }
        Skipped::LateAccess => say(
            "long loop",
            "this access to shared memory runs only in iterations that were not checked for hazards",
            SIMULATE,
        ),
        Skipped::PossibleFault => say(
            "unknown condition",
            "this access is out of bounds or misaligned if it runs, which depends on a value that is not known",
            "guard it by the thread's index, or run the kernel with `cudalint sim`",
        ),
        Skipped::PossibleRace => say(
            "unknown condition",
            "whether this access races with another thread's depends on a value that is not known",
            "put a barrier between the two, or run the kernel with `cudalint sim`",
        ),
        Skipped::RaceAtValue { name, value } => say(
            "unknown condition",
            &format!("this access races with another thread's if {} is {value}", words::code(name)),
            "put a barrier between the two, or run the kernel with `cudalint sim`",
        ),
        Skipped::IndexAtEnd { array } => say(
            "unknown condition",
            &format!(
                "this index is bounded one past the end of {}, and whether it gets there depends on data",
                words::code(array)
            ),
            "bound it by the last element",
        ),
        Skipped::TensorMap => say(
            "tensor map",
            "this copy's tensor map is not known, so its bytes, coordinates and swizzle were not checked",
            "make the map in the function that launches the kernel, with a constant box",
        ),
        Skipped::Pointer => say(
            "untraced pointer",
            "this pointer could not be traced to one array, so the access was not checked",
            SIMULATE,
        ),
        Skipped::OtherSync { array } => say(
            "synchronisation",
            &format!("whether this orders the accesses to {} was not checked", words::code(array)),
            SIMULATE,
        ),
        Skipped::IndirectCall => say(
            "indirect call",
            "the functions that this call may reach are not known",
            "define them in this file or a header that it includes, and take their addresses there",
        ),
        Skipped::PossibleCallee => say(
            "indirect call",
            "one of the functions that this call may reach would have a hazard here",
            SIMULATE,
        ),
        Skipped::Recursion { callee } => say(
            "recursion",
            &format!("the calls that {} makes of itself were not checked for hazards", words::code(callee)),
            SIMULATE,
        ),
        Skipped::Launches { count } => say(
            "launches left out",
            &format!("the work limit left out {} of it", words::count(*count as u64, "launch")),
            "`cudalint verify` runs every launch",
        ),
        Skipped::Blocks => {
            say("blocks left out", "this branch singles out more blocks than were checked", SIMULATE)
        }
        Skipped::BlockShape => say(
            "block shape",
            "no launch gives the block's shape, and whether there is a hazard here depends on it",
            "give the shape with `// cudalint: block(x, y, z)` above the kernel",
        ),
        Skipped::BufferSteps => {
            say("work limit", "the work limit ended the search for bad addresses in global memory", SIMULATE)
        }
        Skipped::UnstatedSize { name } => say(
            "stated ranges",
            &format!("its addresses depend on {}, for which the settings state no range", words::code(name)),
            "add that name to the kernel's `ranges` in cudalint.toml",
        ),
        Skipped::RangesNotRun => say(
            "stated ranges",
            "the host's conditions, an assertion or a GPU's limits rule out the upper ends of its stated ranges",
            "state ranges at which it can be launched",
        ),
        Skipped::Pipeline(why) => {
            let (message, remedy) = describe_unfollowed(*why);
            say("pipeline not followed", message, remedy)
        }

        Skipped::BlocksNotRun { count } => say(
            "run stopped",
            &format!("the run stopped with {} unfinished", words::count(*count, "block")),
            "remove the cause of the stop, and run it again",
        ),
        Skipped::Sample { ran, all } => say(
            "blocks sampled",
            &format!(
                "only a sample of {} of {} was run, and the counts are those of the sample",
                words::number(*ran),
                words::count(*all, "block")
            ),
            "run them all with `--whole`",
        ),
        Skipped::LaunchesNotRun { count } => say(
            "launches left out",
            &format!("the work limit left out {}", words::count(*count, "further launch")),
            "run them all with `--whole`",
        ),
        Skipped::KernelNotAtHand { name } => say(
            "launches left out",
            &format!(
                "the launch of `{name}` was not run, since that kernel is in another file or is an instance that was not analysed"
            ),
            "run `sim` on the file that defines it, or pass `--all-instances`",
        ),
        Skipped::RacesPastMemory { bytes } => say(
            "races not watched",
            &format!(
                "races in global memory were looked for only in the first {} reached",
                words::bytes(*bytes)
            ),
            "run a smaller problem",
        ),
        Skipped::RacesPastFlags => say(
            "races not watched",
            "there were too many locks and flags to follow, so races were not looked for from then on",
            "run a smaller problem",
        ),
    }
}

fn describe_unfollowed(why: Unfollowed) -> (&'static str, &'static str) {
    const RUN: &str = "run it with `cudalint sim`";
    const LAUNCH: &str = "add a launch with constant sizes, or run it with `cudalint sim`";
    match why {
        Unfollowed::Condition => {
            ("whether a barrier, a wait or a copy of its pipeline runs depends on data", RUN)
        }
        Unfollowed::Operand => {
            ("an operand of a barrier, a wait or a copy of its pipeline is not known", RUN)
        }
        Unfollowed::Address => {
            ("an address in shared memory is not known, so its pipeline may race there", RUN)
        }
        Unfollowed::Guarded => ("an access in its pipeline races if data lets it run", RUN),
        Unfollowed::Flags => ("its pipeline also waits on a flag in shared memory", RUN),
        Unfollowed::Polling => {
            ("its pipeline may go on where a barrier is not ready, which is not followed", RUN)
        }
        Unfollowed::Endless => ("a loop in its pipeline never ends once its barriers are ready", RUN),
        Unfollowed::Sizes => {
            ("each size tried for its pipeline fails an assertion or leaves shared memory", LAUNCH)
        }
        Unfollowed::Unreached => ("no size tried for its pipeline leads to one of its operations", LAUNCH),
        Unfollowed::Undecided => {
            ("its pipeline is wrong under some of the sizes or block shapes tried", LAUNCH)
        }
        Unfollowed::Budget => ("its pipeline is too long to follow within the work limit", RUN),
    }
}
