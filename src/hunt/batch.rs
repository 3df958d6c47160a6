//! Many probes in one unit: each on a line of its own, with its number in all its names.

use std::{collections::HashSet, sync::LazyLock};

use regex::{Captures, Regex};

use super::{Answer, Dialect, Probe, Symbol, Unit, answer::State, case};
use crate::{
    binary::{Module, ObjectSymbol, names},
    model::{Blob, Files, Linkage, Side},
};

/// `probe0123_`. With it every identifier's length has two digits, so a mangled name can be cut safely.
const MARK_LENGTH: usize = 10;

static MARK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("([0-9]{2})?(__device_stub__)?probe[0-9]{4}_").expect("a valid pattern")
});

/// The functions through which a probe uses its subject have these in their names.
const USERS: [&str; 2] = ["in_owner", "in_user"];

/// Guards, the functions that initialise thread-local variables, and the entries that register device code.
/// Compilers are free to leave them out.
const INCIDENTAL: [&str; 4] = ["_ZGV", "_ZTH", "_ZTW", "."];

/// One unit of each of some probes, which share a language and a flag.
pub struct Batch {
    dialect: &'static Dialect,
    unit: Unit,
    lines: Vec<Line>,
}

#[derive(Clone)]
struct Line {
    /// The probe's place among those that the first batch was made of.
    probe: usize,
    text: String,
    counts_calls: bool,
}

impl Batch {
    /// Larger units save little, and each rejected probe costs another compile of them.
    pub const MOST_PROBES: usize = 500;

    /// It leaves out the probes that have no such unit. `probes` must not be more than [`Self::MOST_PROBES`].
    pub fn new(dialect: &'static Dialect, unit: Unit, probes: &[&Probe]) -> Self {
        let mut lines = Vec::new();
        for (place, probe) in probes.iter().enumerate() {
            let Some(text) = probe.text() else { continue };
            let own = match unit {
                Unit::Owner => text.owner,
                Unit::User => text.user,
            };
            if own.is_empty() {
                continue;
            }
            let text = format!("{} {own}", text.header).replace('\n', " ");
            lines.push(Line {
                probe: place,
                text: text.replace('$', &format!("probe{place:04}_")),
                counts_calls: probe.counts_calls(),
            });
        }
        Self {
            dialect,
            unit,
            lines,
        }
    }

    /// A case whose only unit is compiled as every batch of this language and flag is.
    pub fn case(dialect: &'static Dialect, flag: Option<&str>) -> Files {
        let mut flags = case::flags(dialect, flag);
        flags.extend(dialect.batch_flags.iter().map(String::as_str));
        let toml = format!("flags = {flags}\n");
        let mut files = Self::new(dialect, Unit::Owner, &[]).files();
        files.insert(case::CASE_FILE.into(), Blob::new(toml));
        files
    }

    pub fn files(&self) -> Files {
        let mut source = self.dialect.batch_include.clone();
        for line in &self.lines {
            source += &line.text;
            source.push('\n');
        }
        let name = format!("probes.{}", self.dialect.extension);
        Files::from([(name, Blob::new(source))])
    }

    pub fn probes(&self) -> Vec<usize> {
        self.lines.iter().map(|line| line.probe).collect()
    }

    pub fn only(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        let lines = self.lines.iter().filter(|line| is_kept(line.probe));
        Self {
            lines: lines.cloned().collect(),
            ..*self
        }
    }

    /// The probe that a compiler's message is about, by its line or else by a name in it.
    pub fn blamed_by(&self, message: &str) -> Option<usize> {
        static POSITION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"probes\.[a-z]+:([0-9]+)").expect("a valid pattern"));
        if let Some(position) = POSITION.captures(message) {
            let before = self.dialect.batch_include.lines().count() + 1;
            let place = position[1].parse::<usize>().ok()?.checked_sub(before)?;
            return Some(self.lines.get(place)?.probe);
        }
        let probe = number_in(message)?;
        self.line_of(probe).map(|_| probe)
    }

    fn line_of(&self, probe: usize) -> Option<usize> {
        self.lines.binary_search_by_key(&probe, |it| it.probe).ok()
    }

    /// Each probe with its share of the compiled unit.
    pub fn answers(&self, side: Side, module: &Module) -> Vec<(usize, Answer)> {
        let calls = module.calls.iter().flatten();
        let called: HashSet<&String> = calls.flat_map(|call| &call.callees).collect();
        let mut symbols = vec![Vec::new(); self.lines.len()];
        for (raw, entry) in &module.symbols {
            let Some(place) = number_in(raw).and_then(|probe| self.line_of(probe)) else {
                continue;
            };
            if is_noise(raw) {
                continue;
            }
            let state = state_of(entry);
            symbols[place].push(Symbol {
                unit: self.unit,
                side,
                name: unmarked(raw),
                state,
                hidden: entry.hidden && state.is_exported(),
                is_called: self.lines[place].counts_calls && called.contains(raw),
            });
        }
        let answers = symbols.into_iter().map(|mut symbols| {
            symbols.sort();
            Answer::Built(symbols)
        });
        self.probes().into_iter().zip(answers).collect()
    }

    /// A crash's reason, without what only this batch would say.
    pub fn crash(reason: &str) -> Answer {
        static POSITION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"probes\.[a-z]+[:0-9]* ?").expect("a valid pattern"));
        Answer::Crashed(unmarked(&POSITION.replace_all(reason, "")))
    }
}

fn number_in(text: &str) -> Option<usize> {
    let (_, rest) = text.split_once("probe")?;
    rest.get(..4)?.parse().ok()
}

/// The name that the exported case gives.
fn unmarked(raw: &str) -> String {
    let without_mark = |found: &Captures| {
        let prefix = found.get(2).map_or("", |it| it.as_str());
        let length = found.get(1).map(|digits| digits.as_str());
        match length.and_then(|digits| digits.parse::<usize>().ok()) {
            Some(length) => format!("{}{prefix}", length.saturating_sub(MARK_LENGTH)),
            None => prefix.into(),
        }
    };
    MARK.replace_all(raw, without_mark).into()
}

/// Which variants of a constructor a unit holds is the compiler's own choice too.
fn is_noise(raw: &str) -> bool {
    USERS.iter().any(|user| raw.contains(user))
        || INCIDENTAL.iter().any(|start| raw.starts_with(start))
        || names::constructor_family(raw) != raw
}

fn state_of(entry: &ObjectSymbol) -> State {
    match entry.linkage {
        Linkage::External => State::Strong,
        Linkage::Comdat | Linkage::Weak => State::Weak,
        Linkage::Undefined if entry.is_needed() => State::Needed,
        Linkage::Undefined => State::Optional,
        Linkage::Internal | Linkage::LocalClone | Linkage::Discarded | Linkage::Unknown => {
            State::Local
        }
    }
}
