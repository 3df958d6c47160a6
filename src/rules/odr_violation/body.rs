//! Two definitions of one function or variable that are not the same code.

use super::meeting::{Holder, Meeting, as_one, place, same_settings};
use crate::{
    binary::names,
    link::Membership,
    model::{Body, Finding, Location, text::file_name},
};

#[derive(Clone, Copy)]
struct Defined<'a> {
    holder: Holder<'a>,
    body: &'a Body,
    location: &'a Location,
    is_function: bool,
}

pub(super) fn check(meeting: &Meeting, raw: &str) -> Option<Finding> {
    let pairs = meeting.pairs(|it| it.bodies.get(raw), |a, b| a.digest != b.digest);
    let findings = pairs.filter_map(|pair| {
        let [one, other] = pair.map(|(holder, body)| Defined::new(holder, body, raw));
        compare(meeting, raw, one?, other?)
    });
    as_one(findings.collect())
}

impl<'a> Defined<'a> {
    fn new(holder: Holder<'a>, body: &'a Body, raw: &str) -> Option<Self> {
        let declaration = holder.copies.declarations.get(raw)?;
        Some(Self {
            holder,
            body,
            location: &declaration.location,
            is_function: declaration.is_function,
        })
    }

    /// Whether the other's code names a constant whose value this one's unit knows.
    fn may_have_folded_for(&self, other: &Self) -> bool {
        let mut only_there = other.body.imports.iter();
        only_there.any(|raw| self.holder.copies.constants.contains(raw))
    }

    fn place(&self) -> String {
        place(&self.holder, self.location)
    }
}

fn compare(meeting: &Meeting, raw: &str, one: Defined, other: Defined) -> Option<Finding> {
    // Two strong definitions are the linker's to refuse.
    if !one.body.is_mergeable && !other.body.is_mergeable {
        return None;
    }
    if !meeting.share(&one.holder, &other.holder, raw) || !differ_in_meaning(&one, &other) {
        return None;
    }
    let pair = [&one, &other].map(|it| (&it.holder, Some(it.location)));
    let finding = meeting.finding(raw, pair);
    Some(match (one.body.is_mergeable, other.body.is_mergeable) {
        (false, _) => against_strong(finding, &one, &other),
        (_, false) => against_strong(finding, &other, &one),
        _ => of_mergeable_copies(meeting, finding, &one, &other),
    })
}

/// One source can give different code, for reasons that are no fault of the program.
fn differ_in_meaning(one: &Defined, other: &Defined) -> bool {
    let (ours, theirs) = (one.body, other.body);
    let (Some(translation), Some(other_translation)) = (
        &one.holder.copies.translation,
        &other.holder.copies.translation,
    ) else {
        return is_another_text(one.location, other.location);
    };
    if translation.compiler != other_translation.compiler {
        return is_another_text(one.location, other.location);
    }
    if translation.target != other_translation.target && ours.extensions != theirs.extensions {
        return is_another_text(one.location, other.location);
    }
    if is_another_text(one.location, other.location) {
        return true;
    }
    if translation.dialect != other_translation.dialect || ours.asserts != theirs.asserts {
        return false;
    }
    // A compiler that has already seen that a callee cannot throw leaves out the cleanup after it.
    let may_differ_in_cleanup = (ours.cleans_up || theirs.cleans_up) && ours.size != theirs.size;
    if may_differ_in_cleanup && ours.references == theirs.references {
        return false;
    }
    let spell_a_file_differently = ours.file_names != theirs.file_names;
    !spell_a_file_differently
        && !ours.uses_thread_local
        && !theirs.uses_thread_local
        && !one.may_have_folded_for(other)
        && !other.may_have_folded_for(one)
}

/// A header may be reached by two paths, or be copied to another folder.
fn is_another_text(one: &Location, other: &Location) -> bool {
    one.line != other.line || file_name(&one.file) != file_name(&other.file)
}

fn of_mergeable_copies(
    meeting: &Meeting,
    mut finding: Finding,
    one: &Defined,
    other: &Defined,
) -> Finding {
    let raw = &finding.symbol;
    let what = if one.is_function { "bodies" } else { "values" };
    finding.latent = !one.holder.holds_global(raw) || !other.holder.holds_global(raw);
    finding.message = format!(
        "`{}` has different {what} in {} and {}. {}",
        finding.display,
        one.place(),
        other.place(),
        meeting.fate(raw, [&one.holder, &other.holder]),
    );
    finding.fix = if one.location == other.location {
        let settings = same_settings(&one.holder, &other.holder, one.location);
        format!(
            "{settings} If the copies are meant to differ, make it `static`, or put its class in an unnamed namespace."
        )
    } else if names::is_template(raw) && is_in_a_header(one) != is_in_a_header(other) {
        "If one is a specialisation, declare it in the template's header, before any use. If they are \
         unrelated, rename one, or put it in an unnamed namespace."
            .into()
    } else {
        "Rename one, or put it (or its class) in an unnamed namespace. If they are meant to be one, keep one \
         definition in a header."
            .into()
    };
    finding
}

fn is_in_a_header(defined: &Defined) -> bool {
    defined.holder.name() != defined.location.file
}

fn against_strong(mut finding: Finding, strong: &Defined, inline: &Defined) -> Finding {
    let raw = &finding.symbol;
    let is_template = names::is_template(raw);
    let (user, owner) = (inline.holder.name(), strong.holder.name());
    let is_called = inline.holder.holds_global(raw);
    let is_taken = is_called && strong.holder.membership != Membership::LeftOut;
    let fate = if is_taken {
        format!(
            "The linker keeps that of {owner}, so {user} runs its own only where it is inlined."
        )
    } else if is_called {
        format!("The linker leaves {owner} in its archive, so {user} runs its own.")
    } else {
        format!("{user} inlines its own, and never runs that of {owner}.")
    };
    // A specialisation is meant to win, and an unrelated function is not.
    finding.latent = is_taken == is_template;
    finding.message = format!(
        "`{}` is defined in {}, and differently in {}. {fate}",
        finding.display,
        strong.place(),
        inline.place(),
    );
    finding.fix = if is_template {
        format!(
            "Declare the specialisation in {}, before any use: `template <>`, its head and a semicolon.",
            inline.location.file
        )
    } else {
        "Rename one, or put it (or its class) in an unnamed namespace. If they are meant to be one, keep one \
         definition."
            .into()
    };
    finding
}
