//! The code of one function that calls another, as each of two cells has it.

use itertools::Itertools;

use super::experiment::{Experiment, Unmeasured};
use crate::{
    binary::{self, Body, names},
    model::{
        Form, SymbolRecord,
        text::{and_list, shortlist},
    },
    report::cell::side_by_side::Callers,
    workflow::Error,
};

/// How many callers an error offers.
const OFFERED: usize = 5;

/// Why no caller can be shown.
pub enum Unshown {
    /// The user named one that neither cell has.
    NoSuchCaller(Error),
    Unmeasured(Unmeasured),
}

impl From<Unmeasured> for Unshown {
    fn from(cause: Unmeasured) -> Self {
        Self::Unmeasured(cause)
    }
}

/// `named` is the caller to show. Without it, that is one whose calls fare differently.
pub async fn of(
    both: [&Experiment<'_>; 2],
    form: Form,
    named: Option<&str>,
) -> Result<Callers, Unshown> {
    let (a, b) = tokio::try_join!(listed(both[0], form), listed(both[1], form))?;
    let listings = [a, b];
    let known = listings.iter().flat_map(Listing::callers);
    let mut callers: Vec<String> = known.unique().collect();
    callers.sort_by_cached_key(|caller| {
        let [a, b] = listings.each_ref().map(|it| it.fates_in(caller));
        let lacking = listings.iter().filter(|it| it.raw_name(caller).is_none());
        (lacking.count(), a == b)
    });

    let callee = &both[0].record.display;
    let chosen = match named {
        Some(name) => listings.iter().find_map(|it| it.function_called(name)),
        None => callers.first().cloned(),
    };
    let Some(name) = chosen else {
        let Some(name) = named else {
            return Err(Unmeasured::Other(format!("nothing calls {callee}")).into());
        };
        let offered = and_list(shortlist(&callers, OFFERED));
        return Err(Unshown::NoSuchCaller(Error::BadInput(format!(
            "neither cell has code for `{name}`. {callee} is called by {offered}"
        ))));
    };
    callers.retain(|caller| *caller != name);
    Ok(Callers {
        form,
        code: listings.each_ref().map(|listing| listing.code(&name)),
        name,
        others: callers,
    })
}

async fn listed<'a>(experiment: &Experiment<'a>, form: Form) -> Result<Listing<'a>, Unmeasured> {
    let record = experiment.record;
    let Some(bodies) = experiment.trials.code(form).await? else {
        let what = match form {
            Form::Asm => "machine code",
            Form::Ir => "optimised intermediate code",
        };
        let place = record.place.name();
        return Err(Unmeasured::Other(format!(
            "{place} has no {what} of its own"
        )));
    };
    let displays = bodies.iter().map(|it| names::display(it.original()));
    Ok(Listing {
        record,
        displays: displays.collect(),
        bodies,
    })
}

/// One cell's code. Functions go by the names that are shown, since `static` changes a raw one.
struct Listing<'a> {
    record: &'a SymbolRecord,
    bodies: Vec<Body>,
    /// Of each body.
    displays: Vec<String>,
}

impl Listing<'_> {
    /// Those that the run knows, and then those into which inlining has carried a call.
    fn callers(&self) -> Vec<String> {
        let sites = self.record.call_sites.iter();
        let mut callers: Vec<String> = sites.map(|site| site.caller.clone()).collect();
        for (body, display) in self.bodies.iter().zip(&self.displays) {
            let mut words = body.lines.iter().flat_map(|line| names::identifiers(line));
            if body.original() != self.record.name && words.any(|word| word == self.record.name) {
                callers.push(display.clone());
            }
        }
        callers
    }

    fn fates_in(&self, caller: &str) -> Vec<Option<bool>> {
        let sites = self.record.call_sites.iter();
        let own = sites.filter(|site| site.caller == caller);
        own.map(|site| site.inlined).sorted().dedup().collect()
    }

    fn raw_name(&self, display: &str) -> Option<&str> {
        let at = self.displays.iter().position(|known| known == display)?;
        Some(self.bodies[at].original())
    }

    /// The shown name of the function that a user's word means.
    fn function_called(&self, word: &str) -> Option<String> {
        let mut all = self.bodies.iter().zip(&self.displays);
        let (_, display) = all.find(|(body, display)| {
            let raw = body.original();
            *display == word || raw == word || names::source_name(raw) == word
        })?;
        Some(display.clone())
    }

    fn code(&self, display: &str) -> Option<Vec<String>> {
        Some(binary::code_of(&self.bodies, self.raw_name(display)?))
    }
}
