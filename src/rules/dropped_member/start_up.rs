//! Start-up code that never runs, and that the linked program would have noticed.

use std::collections::{BTreeMap, HashSet, VecDeque};

use super::{RULE, cure_for_member, is_replaced, is_settled};
use crate::{
    binary::{Constructors, Intermediate, StartUp, names},
    facts::UnitFacts,
    link::{Binding, Definer, Membership},
    model::{Finding, Gap, LinkId, Linkage, Side, SymbolKind},
    rules::{
        context::Context,
        view::{LinkView, Member},
        wording::{name_of, who},
    },
};

const UNREAD_OBJECT: &str =
    "it is left out, and gcc's intermediate code does not show what its start-up code does";
const UNREAD_LIBRARY: &str = "it is left out, and its start-up code cannot be followed, as it is stripped or for a \
                              CPU whose code linkfarm does not read";

fn start_up_of(facts: &UnitFacts) -> Option<&StartUp> {
    facts.evidence.module.summary.start_up.as_ref()
}

pub fn is_mentioned(facts: &UnitFacts, raw: &str) -> bool {
    start_up_of(facts).is_some_and(|start_up| start_up.mentions(raw))
}

/// A link, with the libraries that `--as-needed` has dropped from it.
struct Linked<'v, 'a> {
    view: &'v LinkView<'a>,
    dropped: Vec<LinkId>,
}

/// A unit whose start-up code does not run.
struct Unrun<'v, 'a> {
    member: &'v Member<'a>,
    subject: &'a str,
    /// The name through which that code would reach the program.
    witness: &'a str,
    is_sure: bool,
}

impl<'v, 'a> Linked<'v, 'a> {
    fn of(view: &'v LinkView<'a>) -> Option<Self> {
        if !is_settled(view) {
            return None;
        }
        let dropped = view.link.as_ref()?.resolution.dropped_libraries();
        Some(Self { view, dropped })
    }

    fn has(&self, member: &Member) -> bool {
        match member.membership {
            Membership::LinkedIn => true,
            Membership::LeftOut => false,
            Membership::InLibrary(library) => !self.dropped.contains(&library),
        }
    }

    fn absent(&self) -> impl Iterator<Item = &'v Member<'a>> {
        self.view.members.iter().filter(|member| !self.has(member))
    }

    fn holders(&self, raw: &str) -> Vec<&'v Member<'a>> {
        let mut holders = self.view.holders(raw);
        holders.retain(|member| self.has(member));
        holders
    }

    fn unrun(&self, member: &'v Member<'a>) -> Option<Unrun<'v, 'a>> {
        let start_up = start_up_of(member.facts)?;
        if start_up.serves_own_code && !start_up.hands_over_code {
            return None;
        }
        let (from_headers, own): (Vec<&str>, Vec<&str>) = (start_up.subjects.iter())
            .map(String::as_str)
            .partition(|raw| self.is_from_a_header(member, start_up, raw));
        let subject = *own.first()?;

        let (witness, is_sure) = self.witness(start_up, subject, &from_headers)?;
        if member.membership == Membership::LeftOut && is_replaced(self.view, member) {
            return None;
        }
        Some(Unrun {
            member,
            subject,
            witness,
            // A linked file does not show which variables its start-up code sets up.
            is_sure: is_sure && (start_up.is_explicit || member.facts.place.is_unit()),
        })
    }

    /// Whether the program sets this up anyway: an inline variable that it holds, or a private one that
    /// also stands in a unit which the start-up code calls.
    fn is_from_a_header(&self, member: &Member, start_up: &StartUp, subject: &str) -> bool {
        if member.holds_global(subject) {
            return !self.holders(subject).is_empty();
        }
        start_up.reaches.iter().any(|raw| {
            let holders = self.holders(raw);
            !holders.is_empty()
                && holders
                    .iter()
                    .all(|holder| is_mentioned(holder.facts, subject))
        })
    }

    /// The first name that surely leads to the program, or else the first that may.
    fn witness(
        &self,
        start_up: &'a StartUp,
        subject: &str,
        from_headers: &[&str],
    ) -> Option<(&'a str, bool)> {
        let is_deliberate = start_up.is_explicit || start_up.hands_over_code;
        // With no variable of its own left, the code may come from any header.
        let has_header_code = !from_headers.is_empty() || names::is_initialiser(subject);
        let mut doubtful = None;
        for raw in &start_up.reaches {
            let holders = self.holders(raw);
            let is_run_anyway =
                !holders.is_empty() && holders.iter().all(|holder| is_mentioned(holder.facts, raw));
            if has_header_code && is_run_anyway {
                continue;
            }
            // An optimiser may have inlined that call into the holder's own start-up code.
            let may_be_run_anyway = holders.iter().any(|holder| {
                !holder.facts.evidence.outline_is_whole
                    && holder.facts.kind(raw) == SymbolKind::Function
                    && from_headers.iter().any(|it| is_mentioned(holder.facts, it))
            });
            match self.leads_to_state(raw) {
                Some(true) if !may_be_run_anyway => return Some((raw, true)),
                Some(true) | None if is_deliberate => return Some((raw, true)),
                Some(true) | None => doubtful = doubtful.or(Some((raw.as_str(), false))),
                Some(false) if self.registers_outside(start_up, raw) => {
                    return Some((raw, true));
                }
                Some(false) => {}
            }
        }
        doubtful
    }

    /// Whether a name leads to a variable of the program that can change. `None` where a unit does not tell.
    fn leads_to_state(&self, raw: &str) -> Option<bool> {
        let mut answer = Some(false);
        let (mut seen, mut pending) = (HashSet::from([raw]), VecDeque::from([raw]));
        while let Some(raw) = pending.pop_front() {
            for holder in self.view.holders(raw) {
                let symbol = holder.facts.entry(raw)?;
                match &symbol.effects {
                    Some(effects) if effects.has_state && self.has(holder) => return Some(true),
                    Some(effects) => {
                        let needs = effects.needs.iter().map(String::as_str);
                        pending.extend(needs.filter(|need| seen.insert(need)));
                    }
                    None if self.has(holder) && symbol.linkage != Linkage::Comdat => answer = None,
                    None => {}
                }
            }
        }
        answer
    }

    /// Why the files do not settle whether the program misses a member's start-up code.
    fn doubt_about(&self, member: &'v Member<'a>) -> Option<String> {
        let library = member.facts.evidence.module.loadable.as_ref();
        let constructors = library.map(|file| file.constructors).unwrap_or_default();
        let witness = match (self.unrun(member), constructors) {
            (Some(unrun), _) if unrun.is_sure => return None,
            (Some(unrun), _) => unrun.witness,
            (None, Constructors::OnlyCalls) => self.variable_shared_with(member)?,
            (None, Constructors::Unread) => return Some(UNREAD_LIBRARY.into()),
            (None, Constructors::None) if hides_its_start_up(member) => {
                return Some(UNREAD_OBJECT.into());
            }
            (None, Constructors::None) => return None,
        };
        Some(format!(
            "it is left out, and the files do not show whether its start-up code registers anything with `{}`",
            names::display(witness)
        ))
    }

    /// A variable of the program that can change, and that a library needs or has a copy of.
    fn variable_shared_with(&self, library: &Member<'a>) -> Option<&'a str> {
        let symbols = library.facts.evidence.module.symbols.iter();
        let mut shared =
            symbols.filter(|(_, symbol)| symbol.takes_part_in_links() && !symbol.hidden);
        let (raw, _) = shared.find(|(raw, _)| self.is_mutable_variable(raw))?;
        Some(raw)
    }

    fn is_mutable_variable(&self, raw: &str) -> bool {
        let is_variable = |holder: &&Member| holder.facts.kind(raw) == SymbolKind::Variable;
        !names::is_of_the_implementation(raw)
            && self.holders(raw).iter().any(is_variable)
            && self.leads_to_state(raw) != Some(false)
    }

    /// What a library from outside does is not known. So the unit must exist for nothing but this call.
    fn registers_outside(&self, start_up: &StartUp, raw: &str) -> bool {
        let is_outside = matches!(
            self.view.binding(raw),
            Some(Binding::To {
                winner: Definer::External(_),
                ..
            })
        );
        if !is_outside || start_up.serves_own_code {
            return false;
        }
        if start_up.is_explicit {
            return start_up.hands_over_code || !start_up.offers_names;
        }
        start_up.hands_over_code && names::is_mangled(raw)
    }
}

pub fn check(view: &LinkView) -> Vec<Finding> {
    let Some(linked) = Linked::of(view) else {
        return Vec::new();
    };
    // Many files may call their registration by one name.
    let mut by_subject: BTreeMap<&str, Vec<Unrun>> = BTreeMap::new();
    for unrun in linked.absent().filter_map(|member| linked.unrun(member)) {
        if unrun.is_sure {
            by_subject.entry(unrun.subject).or_default().push(unrun);
        }
    }
    let groups = by_subject.values();
    groups.map(|group| describe(view, group)).collect()
}

fn describe(view: &LinkView, group: &[Unrun]) -> Finding {
    let first = &group[0];
    let mut finding = view.finding(RULE.kind, first.subject);
    finding.latent = view.cx.observed.has_worked;
    finding.needed_by.clear();
    let sites = group.iter().map(|one| one.member.defining(first.subject));
    finding.defined_by = sites.collect();

    let code = if names::is_initialiser(first.subject) {
        "start-up code".into()
    } else {
        format!("start-up code for `{}`", finding.display)
    };
    let fate = if let Membership::InLibrary(library) = first.member.membership {
        let library = name_of(view.cx, &Definer::Library(library));
        finding.fix = format!("Put -Wl,--no-as-needed before {library} on the link.");
        format!("Nothing needs a name of {library}, so --as-needed drops it")
    } else {
        finding.fix = cure_for_member(view, first.member);
        "Nothing needs a name of such a member, so the linker leaves it in its archive".into()
    };
    finding.message = format!(
        "{} {code}, which uses `{}`. {fate}, and that code never runs.",
        who(&finding.defined_by, "has", "have"),
        names::display(first.witness),
    );
    finding
}

/// A source shows all that is asked here, so only built files leave a doubt.
pub fn gaps<'a>(cx: &'a Context<'a>) -> Vec<Gap> {
    let mut gaps = Vec::new();
    let mut hosts = cx.observed.units.iter().filter_map(|it| it.on(Side::Host));
    if hosts.all(|facts| facts.evidence.outline_is_whole) {
        return gaps;
    }
    for id in 0..cx.observed.links.len() {
        let view = LinkView::of_link(cx, id, Side::Host);
        let Some(linked) = Linked::of(&view) else {
            continue;
        };
        for member in linked.absent() {
            let Some(why) = linked.doubt_about(member) else {
                continue;
            };
            gaps.push(Gap::not_tried(RULE.kind.to_string(), member.name(), why));
        }
    }
    gaps
}

/// Nothing marks a constructor there. A unit that offers no name can be for nothing else.
fn hides_its_start_up(member: &Member) -> bool {
    let evidence = &member.facts.evidence;
    if evidence.outline_is_whole || evidence.module.summary.intermediate != Some(Intermediate::Gcc)
    {
        return false;
    }
    let symbols = &evidence.module.symbols;
    symbols.keys().any(|raw| names::is_initialiser(raw))
        || (!symbols.is_empty() && !symbols.values().any(|symbol| symbol.linkage.is_global()))
}
