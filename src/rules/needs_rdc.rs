//! Device code that works only if it is relocatable, from the compile through to the link.

mod cuda;

use super::{
    device_driver::DeviceDriver,
    rule::{Check, Rule},
    view::{LinkView, Member, defining},
    wording::{needed_and_defined, site, units, who},
};
use crate::{
    link::device_image_name,
    model::{Definition, Finding, FindingKind, LinkKind, Side, SymbolKind},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::NeedsRdc,
    summary: "device code calls into another unit without relocatable device code",
    manual: r#"
```cpp
__device__ int f() { return 1; }                                  // a.hip
__device__ int f();   __global__ void k(int *p) { *p = f(); }     // b.hip
```

Without `-fgpu-rdc`, each unit's device code is linked alone, so it cannot call into another unit. The finding also
covers an inline device variable in two units, relocatable objects whose link leaves the flag out, and device code that
needs a definition from a shared library, which no flag allows.

Pass `-fgpu-rdc` to every compile and to the link, or move the definition into a header. The case
`cross-tu-device-call` shows it.

nvcc's flag is `-rdc=true`. Without it, `extern __device__ int v;` in CUDA quietly becomes a private variable, and nvcc 13
keeps a kernel template from being launched in another unit, as in `cuda-kernel-template-stub`.
"#,
    fault_of_program: |_| {
        Some("Device code reaches another unit only if it is compiled and linked as relocatable.")
    },
    needs: &[],
    checks: &[
        Check::Missing(check_device_variable),
        Check::Needed(check_lone_device),
        Check::Needed(check_other_library),
        Check::Needed(cuda::check_local_stub),
        Check::Host(check_link),
        Check::Host(cuda::check_private_variables),
        Check::Link(cuda::check_silent_link),
    ],
};

fn how_to_get_rdc(view: &LinkView) -> &'static str {
    DeviceDriver::of_program(view.cx).how_to_get_rdc()
}

/// For a near miss in device code that is linked alone. The right name would still be out of reach in another unit.
pub(super) fn add_advice(view: &LinkView, finding: &mut Finding) {
    let defines = |unit: &str| finding.defined_by.iter().any(|site| site.unit == unit);
    if view.link.is_some() || finding.needed_by.iter().all(|site| defines(&site.unit)) {
        return;
    }
    finding.fix += &format!(
        " A call into another unit also takes relocatable device code. {}.",
        how_to_get_rdc(view)
    );
}

/// A unit whose device code was linked alone needs what another unit defines.
fn check_lone_device(view: &LinkView, raw: &str) -> Option<Finding> {
    if view.link.is_some() || !view.is_missing(raw) {
        return None;
    }
    let definers: Vec<_> = view
        .definers(raw)
        .filter(|member| {
            matches!(
                member.facts.definition(raw),
                Definition::Guaranteed | Definition::Discardable
            )
        })
        .collect();
    if definers.is_empty() {
        return None;
    }

    let mut finding = view.finding(RULE.kind, raw);
    finding.defined_by = defining(&definers, raw);
    finding.message = format!(
        "On the device, {} `{}` from {}. Without relocatable device code, each unit's device side is linked alone.",
        who(&finding.needed_by, "needs", "need"),
        finding.display,
        units(&finding.defined_by),
    );
    finding.fix = format!(
        "{}, or move the definition into a header.",
        how_to_get_rdc(view)
    );
    Some(finding)
}

/// Relocatable device code is joined within one link, and no loader joins it across libraries.
fn check_other_library(view: &LinkView, raw: &str) -> Option<Finding> {
    let link = view.link.as_ref()?;
    if view.side != Side::Device || !view.is_missing(raw) {
        return None;
    }
    let observed = view.cx.observed;
    let mut libraries = observed.program.shared_libraries_of(link.id).into_iter();
    let (library, definition) = libraries.find_map(|library| {
        let mut units = view.cx.resolver.resolve(library, Side::Host).linked_in();
        units.find_map(|unit| {
            let unit = &observed.units[unit];
            let device = unit.on(Side::Device)?;
            let defines = device.definition(raw) == Definition::Guaranteed;
            defines.then(|| (library, site(&unit.name, device, raw)))
        })
    })?;

    let mut finding = view.finding(RULE.kind, raw);
    finding.defined_by = vec![definition];
    finding.message = format!(
        "On the device, {} in {}. Even relocatable device code cannot reach into a shared library.",
        needed_and_defined(&finding),
        observed.program.links[library].place(),
    );
    finding.fix = format!(
        "Link {} into {} itself, as an object or from an archive, with {}.",
        units(&finding.defined_by),
        link.given.place(),
        DeviceDriver::of_program(view.cx).rdc_flag(),
    );
    if view.is_sycl() {
        finding.fix = format!(
            "Link {} into {} itself, as an object or from an archive.",
            units(&finding.defined_by),
            link.given.place(),
        );
    }
    Some(finding)
}

fn check_link(host: &LinkView) -> Vec<Finding> {
    let mut findings = Vec::from_iter(missing_device_image(host));
    let Some(failure) = host.failure() else {
        return findings;
    };
    for raw in host.defined(|raw| {
        failure
            .discarded
            .iter()
            .any(|printed| host.may_mean(printed, raw))
    }) {
        findings.extend(split_device_variable(host, raw));
    }
    findings
}

/// The unit that gives a device variable external linkage on the device. Without relocatable device
/// code, the host's stand-in for it is private all the same.
pub(super) fn owner_of_device_variable<'a>(host: &LinkView<'a>, raw: &str) -> Option<Member<'a>> {
    let is_owner = |member: &&Member| {
        let device = member.unit.on(Side::Device);
        member.unit.links_device_alone
            && device.is_some_and(|device| {
                device.kind(raw) == SymbolKind::Variable
                    && device.definition(raw) == Definition::Guaranteed
            })
    };
    // nvcc gives the stand-in the raw name of a `static` variable.
    host.members.iter().find(is_owner).copied()
}

fn check_device_variable(host: &LinkView, raw: &str) -> Option<Finding> {
    if host.side != Side::Host {
        return None;
    }
    let owner = owner_of_device_variable(host, raw)?;
    let mut finding = host.finding(RULE.kind, raw);
    let mut facts = owner.facts;
    if facts.linkage(raw).is_none() {
        facts = owner.unit.on(Side::Device)?;
    }
    finding.defined_by = vec![site(owner.name(), facts, raw)];
    finding.message = format!(
        "{} as a device variable. Without relocatable device code, only that unit's host code can name it.",
        needed_and_defined(&finding)
    );
    finding.fix = format!("{}.", how_to_get_rdc(host));
    Some(finding)
}

/// The linker keeps one host copy of an inline device variable, and each unit registers its own.
fn split_device_variable(host: &LinkView, raw: &str) -> Option<Finding> {
    let mut defined_by = Vec::new();
    for member in host
        .definers(raw)
        .filter(|member| member.unit.links_device_alone)
    {
        if let Some(device) = member.unit.on(Side::Device)
            && device.declared(raw).is_some()
        {
            defined_by.push(site(member.name(), device, raw));
        }
    }
    if defined_by.is_empty() {
        return None;
    }

    let mut finding = Finding {
        side: Side::Device,
        defined_by,
        ..host.finding(RULE.kind, raw)
    };
    finding.message = format!(
        "{} the inline device variable `{}`. Without relocatable device code the copies cannot become one.",
        who(&finding.defined_by, "defines", "each define"),
        finding.display,
    );
    finding.fix = format!("{}.", how_to_get_rdc(host));
    Some(finding)
}

fn missing_device_image(host: &LinkView) -> Option<Finding> {
    // Objects that are only named together have their device link still to come.
    if host.link.as_ref()?.given.kind == LinkKind::Collection {
        return None;
    }
    let (raw, name) = host.needed().find_map(|raw| {
        let name = device_image_name(raw)?;
        host.is_refused(raw).then_some((raw, name))
    })?;

    // The rest of the name is a hash of the command line, which would make the finding new with
    // every flag.
    let mut finding = host.finding(RULE.kind, raw);
    for text in [
        &mut finding.symbol,
        &mut finding.source_name,
        &mut finding.display,
    ] {
        *text = name.into();
    }
    for site in &mut finding.needed_by {
        site.symbol = name.into();
    }
    finding.message = format!(
        "{} compiled with relocatable device code, and the link did not link that code, so there is no device image.",
        who(&finding.needed_by, "was", "were"),
    );
    finding.fix = DeviceDriver::of_program(host.cx).how_to_link_rdc().into();
    Some(finding)
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::{
        facts::LinkResult,
        model::Side,
        rules::example::{Example, undefined},
    };

    #[test]
    fn call_into_another_unit() {
        let mut example = Example::default()
            .unit_with_sides("a.hip", &[(Side::Device, "_Z1fv guaranteed external")])
            .unit_with_sides("b.hip", &[(Side::Device, "_Z1fv none undefined")]);
        example.0.units[1].links_device_alone = true;
        assert_eq!(example.findings(), "");
        example.0.units[1].failure = Some(undefined("f()"));
        assert_snapshot!(example.findings());
    }

    /// `b.hip` calls `f(long)`, and each unit's device code is linked alone.
    fn linked_alone(in_a: &str, in_b: &str) -> String {
        let mut example = Example::default()
            .unit_with_sides("a.hip", &[(Side::Device, in_a)])
            .unit_with_sides(
                "b.hip",
                &[(Side::Device, &format!("_Z1fl none undefined;{in_b}"))],
            );
        for unit in &mut example.0.units {
            unit.links_device_alone = true;
        }
        example.0.units[1].failure = Some(undefined("f(long)"));
        example.findings()
    }

    #[test]
    fn a_near_miss_is_named_although_the_compiler_dropped_it_or_made_it_private() {
        for (definition, kind) in [
            ("_Z1fi guaranteed discarded", "missing-overload"),
            ("_Z1fi guaranteed internal", "missing-overload"),
            ("f guaranteed discarded", "mangling-mismatch"),
        ] {
            let elsewhere = linked_alone(definition, "");
            assert!(
                elsewhere.starts_with(kind) && elsewhere.contains("-fgpu-rdc"),
                "{elsewhere}"
            );
            let beside = linked_alone("", definition);
            assert!(
                beside.starts_with(kind) && !beside.contains("-fgpu-rdc"),
                "{beside}"
            );
        }
        assert!(linked_alone("_ZL1fi internal internal", "").starts_with("no-definition"));
    }

    #[test]
    fn no_device_link() {
        let example = Example::default()
            .unit("a.hip", "__hip_fatbin_12ab none undefined")
            .program();
        assert_snapshot!(
            example
                .ended(LinkResult::Failed(undefined("__hip_fatbin_12ab")))
                .findings()
        );
    }
}
