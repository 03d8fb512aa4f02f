//! What was not looked at.
//!
//! "No findings" is worth something only if nothing was skipped. So each stage that gives up, takes
//! a sample or switches a check off returns a [`Gap`]: a place, and a [`Skipped`] that says what and
//! why. Summaries, lenses and gates read gaps and nothing else. A gap is plain data: `lint::gaps`
//! gives it its words and its remedy.

use crate::Span;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gap {
    /// The code that caused it.
    pub span: Span,
    pub reason: Skipped,
    pub owner: Owner,
}

/// Whom a gap counts against.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    /// Each kernel that runs the function around the gap's place.
    Callers,
    /// The kernel whose definition has this name at this place. If it was not analysed at all, the
    /// gap makes it count all the same.
    Kernel { name: String, span: Span },
    /// The file that the gap's place is in.
    File,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Skipped {
    // The front end.
    /// Code that `sema` could not lower. `text` completes "unknown, because ...".
    NotUnderstood {
        category: &'static str,
        text: String,
    },
    /// This many instances of a kernel template, beside those that were analysed.
    Instances {
        count: usize,
    },
    /// An `#if` tests this macro, which this header might have defined had it been found.
    MacroOfMissingHeader {
        name: String,
        header: String,
    },
    /// The condition of an `#if` could not be evaluated.
    Condition,
    /// An `#if` leaves out the whole body of a kernel, or every kernel of a file.
    Branch,
    /// An `#if` leaves out this kernel, as a build with the same flags does. Only a note.
    OtherBuild {
        name: String,
    },
    /// The head of a function with device code is a use of this macro, which is not defined.
    HeadOfMacro {
        name: String,
    },
    /// Nested macros repeat a lambda too often, and only some of its copies were read.
    Dispatch,
    /// A kernel's definition came to nothing.
    Definition,
    /// A Python file has this many functions for a library that compiles Python itself.
    PythonKernels {
        library: &'static str,
        count: usize,
    },
    /// A Python string starts a kernel, and another one goes on with it.
    StringInPieces,
    /// A Python file has more strings than were read.
    PythonStrings,
    /// Python code compiles a string that has an `#if` with options that could not be read.
    PythonOptions,
    Launch(UnreadLaunch),
    /// A search of folders passed over this file, or over the folder that it is in. Only a note.
    PassedOver {
        is_unknown_kind: bool,
    },
    /// It passed over this folder, which is a copy of a library. Only a note.
    Library {
        library: &'static str,
        folder: String,
    },

    // The optimiser and the analysis.
    /// A shared variable of this type has no known size.
    SharedSize {
        type_name: String,
    },
    /// Loops stayed loops, and calls stayed calls, for lack of budget.
    TooLarge,
    /// The run of a block ended for lack of steps, or a search in it did.
    Steps,
    /// A loop whose last iterations could be neither reached nor jumped to.
    Iterations,
    /// An access to shared memory that only the iterations make which were not run one by one.
    LateAccess,
    /// An access that is wrong if it runs, under a condition that is not known.
    PossibleFault,
    /// An access that races if the threads make it that may, such as all with `tid < n`.
    PossibleRace,
    /// An access that races if this argument, which is not known, has this value.
    RaceAtValue {
        name: String,
        value: u32,
    },
    /// An index from data whose own bound, as in `min(i, N)`, is one past the end of this array.
    IndexAtEnd {
        array: String,
    },
    /// An access through a pointer that could not be traced to one array.
    Pointer,
    /// Threads may meet in this array, unless something orders them that is not followed.
    OtherSync {
        array: String,
    },
    /// A call through a pointer or a virtual table, with no known callee or too many.
    IndirectCall,
    /// A function that such a call may or may not reach would have a hazard there.
    PossibleCallee,
    /// The deeper levels of a recursion that uses shared memory or waits for other threads.
    Recursion {
        callee: String,
    },
    /// This many launches that differ from all that were evaluated.
    Launches {
        count: usize,
    },
    /// Branches on `blockIdx` single out more blocks than were judged.
    Blocks,
    /// The block's shape is not known, and none of the likely ones suits the kernel or only some show a race.
    BlockShape,
    /// The search for accesses outside a launch's buffers, and for offsets that wrap, ran out of steps.
    BufferSteps,
    /// The settings state ranges for the kernel, but none for this size, on which its addresses depend.
    UnstatedSize {
        name: String,
    },
    /// None of its launches can run at the upper ends of the stated ranges.
    RangesNotRun,
    /// A part of a pipeline was not checked.
    Pipeline(Unfollowed),
    /// A tensor copy was judged without its map. Only a note, like an assumed block shape.
    TensorMap,

    // The simulator.
    /// The run stopped before this many blocks had ended.
    BlocksNotRun {
        count: u64,
    },
    /// Only this many of a grid's blocks were run.
    Sample {
        ran: u64,
        all: u64,
    },
    /// This many launches from one place were not run.
    LaunchesNotRun {
        count: u64,
    },
    /// A launch names a kernel that is defined elsewhere, or an instance that was not analysed.
    KernelNotAtHand {
        name: String,
    },
    /// Races were looked for in only this much of global memory.
    RacesPastMemory {
        bytes: u64,
    },
    /// There were too many locks and flags to follow, and from then on no race was looked for.
    RacesPastFlags,
}

/// What stops the check of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unfollowed {
    /// Whether a barrier, a wait or a bulk copy runs depends on data.
    Condition,
    /// So does one of its operands.
    Operand,
    /// So does the address of an access to shared memory.
    Address,
    /// An access that would race is under a condition that depends on data.
    Guarded,
    /// Threads wait for each other through flags in shared memory.
    Flags,
    /// A test of an mbarrier never succeeds, and the code may be ready for that.
    Polling,
    /// A loop never ends, if each test of an mbarrier succeeds.
    Endless,
    /// Each size that was tried fails an assertion, or leads outside shared memory.
    Sizes,
    /// No size that was tried leads to this operation.
    Unreached,
    /// There is a fault under some of the sizes or shapes that were tried.
    Undecided,
    Budget,
}

/// Why a launch in the source did not reach the analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnreadLaunch {
    /// The host code around it was not understood.
    HostCode,
    /// Its block follows the counter of a loop that was not unrolled.
    Loop,
    /// It names its kernel by a pointer that could not be followed.
    Pointer,
    /// The kernel has too many others.
    TooMany,
    /// Folding the host code ran out of steps before it.
    WorkLimit,
}

impl Gap {
    /// Whether the code is most likely meant to be left out, or was checked under an assumption. It is named, and counts against nothing.
    pub fn is_note(&self) -> bool {
        matches!(
            self.reason,
            Skipped::OtherBuild { .. }
                | Skipped::PassedOver { .. }
                | Skipped::Library { .. }
                | Skipped::TensorMap
        )
    }

    pub fn in_code(span: Span, reason: Skipped) -> Gap {
        Gap { span, reason, owner: Owner::Callers }
    }

    pub fn in_kernel(name: &str, name_span: Span, span: Span, reason: Skipped) -> Gap {
        Gap { span, reason, owner: Owner::Kernel { name: name.to_owned(), span: name_span } }
    }

    pub fn in_file(span: Span, reason: Skipped) -> Gap {
        Gap { span, reason, owner: Owner::File }
    }

    /// The same gap after an edit, where `now` says where each place has gone.
    pub fn moved(&self, now: impl Fn(Span) -> Span) -> Gap {
        let mut gap = Gap { span: now(self.span), ..self.clone() };
        if let Owner::Kernel { span, .. } = &mut gap.owner {
            *span = now(*span);
        }
        gap
    }

    /// How many instances of a template it stands for. Those are counted apart: the instances that
    /// were analysed may still be understood fully.
    pub fn instances_left_out(&self) -> Option<usize> {
        match self.reason {
            Skipped::Instances { count } => Some(count),
            _ => None,
        }
    }
}
