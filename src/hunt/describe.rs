//! A disagreement in words. They say what each toolchain does, and never which is right.

use itertools::Itertools;

use super::{
    Answer, Answers, Aspect, Harm, Probe, Symbol,
    answer::State,
    compare::{groups, has_call_left},
    disagreement::Group,
};
use crate::{
    binary::names,
    model::{
        Language, Side,
        text::{and_list, count},
    },
};

/// Such as "a C function that is `inline` and `weak`".
pub fn probe(probe: &Probe) -> String {
    let subject = &probe.subject().says;
    let words = match probe.dialect().language {
        Language::C => subject.replacen(' ', " C ", 1),
        Language::Hip => subject.replacen(' ', " HIP ", 1),
        _ => subject.clone(),
    };
    if probe.features.is_empty() {
        return words.trim_end_matches(',').into();
    }
    let phrases = probe.features().map(|feature| feature.says.as_str());
    let without_verbs: Option<Vec<&str>> =
        phrases.clone().map(|it| it.strip_prefix("is ")).collect();
    match without_verbs {
        Some(phrases) => format!("{words} that is {}", and_list(phrases)),
        None => format!("{words} that {}", and_list(phrases)),
    }
}

/// The toolchains that agree, with a word for where they stand and a phrase for what they do.
pub fn stances(answers: &Answers, aspect: Aspect) -> Vec<(String, Group)> {
    let groups = groups(answers, aspect);
    let speakers: Vec<&Answer> = groups.iter().map(|group| &answers[group[0]]).collect();
    let telling = telling_symbol(&speakers, aspect);
    let mut stances = Vec::new();
    for (group, answer) in groups.iter().zip(&speakers) {
        let verb = Verb {
            is_plural: group.len() > 1,
        };
        let (word, does) = match (aspect, telling) {
            (Aspect::Crash, _) => on_crash(answer, verb),
            (Aspect::Inlining, _) => on_call(answer, verb),
            (_, None) => on_all_symbols(answer, verb),
            (Aspect::Mangling, Some(symbol)) => on_names(answer, symbol, &speakers, verb),
            (_, Some(symbol)) => on_symbol(answer, symbol, aspect, verb),
        };
        let toolchains = group.iter().map(|name| name.to_string()).collect();
        stances.push((word, Group { toolchains, does }));
    }
    stances
}

#[derive(Clone, Copy)]
struct Verb {
    is_plural: bool,
}

impl Verb {
    fn of(self, stem: &str) -> String {
        match (self.is_plural, stem.ends_with("sh")) {
            (true, _) => stem.into(),
            (false, true) => format!("{stem}es"),
            (false, false) => format!("{stem}s"),
        }
    }
}

/// A symbol of one answer that another does not have in the same way. The owner's come first.
fn telling_symbol<'a>(speakers: &[&'a Answer], aspect: Aspect) -> Option<&'a Symbol> {
    let differs = |symbol: &Symbol, answer: &Answer| {
        let Some(other) = counterpart(symbol, answer) else {
            return true;
        };
        let reach = |it: &Symbol| (it.state == State::Local, it.state.is_exported());
        match aspect {
            Aspect::Exports => reach(symbol) != reach(other),
            Aspect::Mangling => symbol.name != other.name,
            Aspect::Binding => symbol.state != other.state,
            _ => symbol.hidden != other.hidden,
        }
    };
    let symbols = speakers.iter().flat_map(|answer| answer.symbols());
    let seen_by_links = symbols.filter(|symbol| symbol.state != State::Local);
    seen_by_links
        .filter(|symbol| speakers.iter().any(|answer| differs(symbol, answer)))
        // A function says more than its static local does, and a vtable more than a type's name.
        .min_by_key(|it| (it.unit, !it.name.starts_with("_ZTV"), it.name.len()))
}

/// What another answer has for the same entity, however it mangles the name.
fn counterpart<'a>(symbol: &Symbol, answer: &'a Answer) -> Option<&'a Symbol> {
    let there = beside(symbol, answer);
    let source_name = names::source_name(&symbol.name);
    let same = there.iter().find(|other| other.name == symbol.name);
    let alike = || {
        there
            .iter()
            .find(|it| names::source_name(&it.name) == source_name)
    };
    same.or_else(alike).copied()
}

fn on_crash(answer: &Answer, verb: Verb) -> (String, String) {
    match answer {
        Answer::Crashed(reason) => ("crash".into(), format!("{} ({reason})", verb.of("crash"))),
        Answer::Rejected => ("no-crash".into(), format!("{} it", verb.of("reject"))),
        Answer::Built(_) => ("no-crash".into(), format!("{} it", verb.of("compile"))),
    }
}

fn on_call(answer: &Answer, verb: Verb) -> (String, String) {
    if has_call_left(answer) {
        return ("call".into(), format!("{} the call", verb.of("leave")));
    }
    ("no-call".into(), format!("{} no call", verb.of("leave")))
}

fn on_all_symbols(answer: &Answer, verb: Verb) -> (String, String) {
    let exported = answer.symbols().iter().filter(|it| it.state.is_exported());
    let symbols = count(exported.count(), "global symbol");
    (symbols.clone(), format!("{} {symbols}", verb.of("define")))
}

/// gcc may give one function a second name, for an older ABI.
fn on_names(
    answer: &Answer,
    telling: &Symbol,
    speakers: &[&Answer],
    verb: Verb,
) -> (String, String) {
    let mut own = beside(telling, answer);
    let source_name = names::source_name(&telling.name);
    let is_alike = |it: &&Symbol| names::source_name(&it.name) == source_name;
    if own.iter().any(is_alike) {
        own.retain(is_alike);
    } else {
        own.retain(|it| speakers.iter().any(|other| !other.symbols().contains(it)));
        own.sort_by_key(|it| it.name.len());
        own.truncate(1);
    }
    let names = and_list(own.iter().map(|it| format!("`{}`", it.name)));
    let does = match own.len() {
        0 => format!("{} no `{source_name}`", verb.of("emit")),
        1 => format!("{} the name {names}", verb.of("use")),
        _ => format!("{} the names {names}", verb.of("use")),
    };
    (own.iter().map(|it| &it.name).join(" "), does)
}

/// The symbols of an answer in the same unit and on the same side.
fn beside<'a>(symbol: &Symbol, answer: &'a Answer) -> Vec<&'a Symbol> {
    let all = answer.symbols().iter();
    all.filter(|it| it.unit == symbol.unit && it.side == symbol.side)
        .collect()
}

fn on_symbol(answer: &Answer, telling: &Symbol, aspect: Aspect, verb: Verb) -> (String, String) {
    let mut name = format!("`{}`", names::source_name(&telling.name));
    if telling.side == Side::Device {
        name.insert_str(0, "the device's ");
    }
    let Some(own) = counterpart(telling, answer) else {
        return ("absent".into(), format!("{} no {name}", verb.of("emit")));
    };
    let (word, stem, rest) = match (own.state, aspect) {
        (State::Local, _) => ("local", "keep", "local"),
        (State::Optional, Aspect::Binding) => ("optional", "make", "a weak reference"),
        (State::Needed | State::Optional, _) => ("undefined", "leave", "undefined"),
        (_, Aspect::Visibility) if own.hidden => ("hidden", "make", "hidden"),
        (_, Aspect::Visibility) => ("visible", "leave", "visible"),
        (State::Weak, Aspect::Binding) => ("weak", "make", "weak"),
        (State::Strong, Aspect::Binding) => ("strong", "make", "strong"),
        (State::Weak | State::Strong, _) => ("global", "give", "a global definition"),
    };
    (word.into(), format!("{} {name} {rest}", verb.of(stem)))
}

/// `links_with` and `mixed` are told only where they are the harm.
pub fn sentence(
    example: &Probe,
    groups: &[Group],
    harm: Harm,
    links_with: &[String],
    mixed: Option<&[String; 2]>,
) -> String {
    let mut clauses = groups
        .iter()
        .map(|it| format!("{} {}", and_list(&it.toolchains), it.does));
    let mut sentence = format!("For {}, {}", probe(example), clauses.join(", while "));
    if harm == Harm::Link {
        sentence += &format!(", so it links only with {}", and_list(links_with));
    }
    if let Some([owner, user]) = mixed {
        sentence += &format!(", so a unit from {user} does not link with one from {owner}");
    }
    sentence + "."
}
