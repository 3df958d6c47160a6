//! Lists the calls to one function, each with the inliner's last word on it.

use super::{Remark, UnitFacts};
use crate::{
    binary::names,
    model::{CallSite, Location, Reason},
};

/// A record lists this many. Its count of calls left is never cut.
const MOST: usize = 200;

pub fn of(facts: &UnitFacts, raw: &str) -> Vec<CallSite> {
    let family = facts.alias_group(raw);
    let evidence = &facts.evidence;
    let mut sites: Vec<CallSite> = Vec::new();
    for refusal in facts.refusals(raw) {
        let site = site(
            &refusal.caller,
            refusal.location.as_ref(),
            Some(false),
            refusal.reason,
        );
        sites.push(CallSite {
            remark: Some(refusal.text.clone()),
            ..site
        });
    }
    let is_refused =
        |at: &Option<_>| at.is_some() && facts.refusals(raw).any(|refusal| refusal.location == *at);
    for remark in facts
        .remarks_on(&family)
        .take(MOST * 10)
        .filter(|remark| !is_refused(&remark.location))
    {
        add_remark(&mut sites, remark);
    }

    // gcc says always_inline of gnu_inline too, and an old hipcc of every function.
    if facts.always_inline(raw) == Some(false) {
        sites
            .iter_mut()
            .filter(|site| site.reason == Reason::Forced)
            .for_each(|site| site.reason = Reason::Other);
    }

    // The calls that no remark is about. An inliner reports each call that it inlines.
    let inlined = (evidence.remarks.is_some() && facts.calls_left(raw).is_some()).then_some(false);
    let reason = if evidence.outline_is_whole && !evidence.optimised {
        Reason::NotOptimising
    } else {
        Reason::Unknown
    };
    let in_source = family
        .iter()
        .filter_map(|name| facts.declared(name))
        .flat_map(|declared| declared.calls());
    let in_source = in_source.map(|call| site(&call.user, call.location.as_ref(), inlined, reason));
    let left = facts.calls_to(raw).filter(|_| !evidence.outline_is_whole);
    let left = left.map(|call| site(&call.caller, call.location.as_ref(), Some(false), reason));
    let with_remark = sites.len();
    for new in in_source.chain(left).take(MOST) {
        let is_known = |known: &CallSite| match (&new.file, &known.file) {
            (Some(_), Some(_)) => position(known) == position(&new),
            _ => known.caller == new.caller,
        };
        // Without a position there is no telling whether a remark about another caller covers it.
        let may_have_moved = new.file.is_none() && with_remark > 0;
        if !may_have_moved && !sites[..with_remark].iter().any(is_known) {
            sites.push(new);
        }
    }
    sites.sort_by(|a, b| {
        (a.file.is_none(), position(a), &a.caller).cmp(&(b.file.is_none(), position(b), &b.caller))
    });
    sites.truncate(MOST);
    sites
}

fn position(site: &CallSite) -> (Option<&str>, Option<u32>, Option<u32>) {
    (site.file.as_deref(), site.line, site.column)
}

fn site(
    caller: &str,
    at: Option<&(Location, u32)>,
    inlined: Option<bool>,
    reason: Reason,
) -> CallSite {
    CallSite {
        file: at.map(|(location, _)| location.file.clone()),
        line: at.map(|(location, _)| location.line),
        column: at.map(|(_, column)| *column),
        caller: names::display(caller),
        inlined,
        reason,
        remark: None,
        cost: None,
        threshold: None,
    }
}

/// Inliners run several times over a call. A later word replaces an earlier refusal.
fn add_remark(sites: &mut Vec<CallSite>, remark: &Remark) {
    let new = CallSite {
        remark: Some(remark.text.clone()),
        cost: remark.cost,
        threshold: remark.threshold,
        ..site(
            &remark.caller,
            remark.location.as_ref(),
            Some(remark.inlined),
            remark.reason,
        )
    };
    // gcc gives no position at link time. Such a remark is about one of its caller's open calls.
    let is_same = |known: &CallSite| {
        known.caller == new.caller && (new.file.is_none() || position(known) == position(&new))
    };
    let open = |known: &CallSite| is_same(known) && known.inlined == Some(false);
    let untouched = sites
        .iter()
        .position(|known| open(known) && known.remark != new.remark);
    if let Some(known) = untouched.and_then(|index| sites.get_mut(index)) {
        *known = CallSite {
            file: known.file.take(),
            line: known.line,
            column: known.column,
            ..new
        };
    } else if !sites
        .iter()
        .any(|known| is_same(known) && known.inlined == new.inlined)
    {
        sites.push(new);
    }
}
