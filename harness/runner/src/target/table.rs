//! The rows of `targets.txt`, and the words that they are made of.

use std::str::{FromStr, SplitWhitespace};
use std::sync::LazyLock;

use case::Interface;

/// An architecture that cases can run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Arch {
    #[strum(serialize = "x86_64")]
    X86_64,
    #[strum(serialize = "aarch64")]
    Aarch64,
}

impl Arch {
    /// That of this machine.
    pub const HOST: Arch = if cfg!(target_arch = "aarch64") { Arch::Aarch64 } else { Arch::X86_64 };

    /// Whether this machine needs QEMU to run it.
    pub fn is_emulated(self) -> bool {
        self != Arch::HOST
    }
}

/// What makes a memory fault visible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Detector {
    Asan,
    /// ASan, on a build that gives each tensor a heap block of its own.
    NoArena,
    Tsan,
    Hwasan,
    /// No sanitizer: the agent's allocator puts an unmapped page behind each block.
    Guard,
}

impl Detector {
    pub fn is_sanitizer(self) -> bool {
        self != Detector::Guard
    }

    /// The detector that the agent is built with. Leaving out the arena changes only the library.
    pub fn of_agent(self) -> Detector {
        match self {
            Detector::NoArena => Detector::Asan,
            Detector::Asan | Detector::Tsan | Detector::Hwasan | Detector::Guard => self,
        }
    }
}

/// An interface of a runtime, written `NAME` or `NAME@ARCH`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Offer {
    pub(super) interface: Interface,
    pub(super) only_on: Option<Arch>,
}

impl FromStr for Offer {
    type Err = strum::ParseError;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        Ok(match word.split_once('@') {
            Some((name, arch)) => Offer { interface: name.parse()?, only_on: Some(arch.parse()?) },
            None => Offer { interface: word.parse()?, only_on: None },
        })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct RuntimeRow {
    pub(super) name: &'static str,
    pub(super) architectures: Vec<Arch>,
    pub(super) detectors: Vec<Detector>,
    pub(super) interfaces: Vec<Offer>,
    pub(super) folder: &'static str,
    pub(super) about: String,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct ProfileRow {
    pub(super) name: &'static str,
    /// `None` stands for this machine's.
    pub(super) arch: Option<Arch>,

    pub(super) detector: Detector,
    pub(super) about: String,
}

/// The rest of a row. The table is part of the program, and so a fault in it is a panic, which the tests would show.
struct Cells(SplitWhitespace<'static>);

impl Cells {
    fn word(&mut self) -> &'static str {
        self.0.next().expect("a row of targets.txt is too short")
    }

    fn list<T: FromStr>(&mut self) -> Vec<T> {
        self.word().split(',').map(parse).collect()
    }

    fn rest(self) -> String {
        self.0.collect::<Vec<_>>().join(" ")
    }
}

fn parse<T: FromStr>(word: &str) -> T {
    word.parse().unwrap_or_else(|_| panic!("targets.txt has the unknown word {word:?}"))
}

fn rows(kind: &str) -> impl Iterator<Item = Cells> {
    include_str!("../../targets.txt").lines().filter_map(move |line| {
        let mut words = line.split_whitespace();
        (words.next() == Some(kind)).then_some(Cells(words))
    })
}

pub(super) static RUNTIMES: LazyLock<Vec<RuntimeRow>> = LazyLock::new(|| {
    let read = |mut cells: Cells| {
        let name = cells.word();
        let _recipe_of_set_up = cells.word();
        RuntimeRow {
            name,
            architectures: cells.list(),
            detectors: cells.list(),
            interfaces: cells.list(),
            folder: cells.word(),
            about: cells.rest(),
        }
    };
    rows("runtime").map(read).collect()
});

pub(super) static PROFILES: LazyLock<Vec<ProfileRow>> = LazyLock::new(|| {
    let read = |mut cells: Cells| ProfileRow {
        name: cells.word(),
        arch: Some(cells.word()).filter(|&word| word != "host").map(parse),

        detector: parse(cells.word()),
        about: cells.rest(),
    };
    rows("profile").map(read).collect()
});
