//! The ways of needing relocatable device code that only CUDA's compilers have.

use super::RULE;
use crate::{
    model::{Definition, DeviceLink, Finding, LinkKind, Side, SymbolKind, SymbolSite},
    rules::{
        device_driver::DeviceDriver,
        view::{LinkView, Member},
        wording::{needed_and_defined, site, who},
    },
};

/// The CUDA units whose device code was finished without that of any other.
fn finished_alone<'v, 'a>(host: &'v LinkView<'a>) -> impl Iterator<Item = &'v Member<'a>> {
    host.members.iter().filter(|member| {
        member.unit.links_device_alone && DeviceDriver::of(member.unit) != DeviceDriver::Hip
    })
}

/// The unit whose source offers a kernel to other units, and whose host side keeps it local all the same.
fn owner_of_local_stub<'a>(host: &LinkView<'a>, raw: &str) -> Option<Member<'a>> {
    let is_owner = |member: &&Member| {
        DeviceDriver::of(member.unit) == DeviceDriver::Nvcc
            && member.unit.on(Side::Device).is_some_and(|device| {
                let is_kernel = device.entry(raw).is_some_and(|entry| entry.kernel);
                is_kernel && device.definition(raw).is_external() && !member.holds_global(raw)
            })
    };
    finished_alone(host).find(is_owner).copied()
}

pub(super) fn check_local_stub(host: &LinkView, raw: &str) -> Option<Finding> {
    if host.side != Side::Host || !host.is_missing(raw) {
        return None;
    }
    let owner = owner_of_local_stub(host, raw)?;
    let mut finding = host.finding(RULE.kind, raw);
    finding.defined_by = vec![site(owner.name(), owner.unit.on(Side::Device)?, raw)];
    finding.message = format!(
        "{} as a kernel template. Without relocatable device code, nvcc 13 makes its host stub local, so only that \
         unit can launch it.",
        needed_and_defined(&finding)
    );
    finding.fix = format!(
        "Launch it from {0}, or compile {0} with -static-global-template-stub=false, or pass -rdc=true to every \
         compile.",
        owner.name()
    );
    Some(finding)
}

/// nvcc's front end, or for clang ptxas, only warns of `extern __device__`, and gives the unit its own variable.
pub(super) fn check_private_variables(host: &LinkView) -> Vec<Finding> {
    let mut findings = Vec::new();
    for member in finished_alone(host).filter(|member| member.is_linked_in()) {
        let Some(device) = member.unit.on(Side::Device) else {
            continue;
        };
        for (raw, declared) in &device.evidence.outline.symbols {
            let is_private = declared.kind == SymbolKind::Variable
                && declared.definition == Definition::None
                && device.entry(raw).is_some();
            if is_private {
                let needer = SymbolSite {
                    location: device.first_use(raw),
                    ..site(member.name(), device, raw)
                };
                findings.extend(private_variable(host, needer, raw));
            }
        }
    }
    findings
}

fn private_variable(host: &LinkView, needer: SymbolSite, raw: &str) -> Option<Finding> {
    let definer = host.members.iter().find_map(|member| {
        let device = member.unit.on(Side::Device)?;
        let defines = device.definition(raw) == Definition::Guaranteed;
        defines.then(|| site(member.name(), device, raw))
    })?;
    let mut finding = Finding {
        side: Side::Device,
        needed_by: vec![needer],
        defined_by: vec![definer],
        ..host.finding(RULE.kind, raw)
    };
    finding.message = format!(
        "On the device, {}. Without relocatable device code, the `extern` declaration becomes a second, \
         private variable. The build succeeds, and the two never share a value.",
        needed_and_defined(&finding)
    );
    finding.fix = format!("{}.", DeviceDriver::of_program(host.cx).how_to_get_rdc());
    Some(finding)
}

/// clang's objects do not refer to the image of their device code, so no linker misses it.
pub(super) fn check_silent_link(host: &LinkView, device: &LinkView) -> Vec<Finding> {
    let Some(link) = &host.link else {
        return Vec::new();
    };
    let is_real = link.given.kind != LinkKind::Collection && host.is_named();
    let links_devices = link.given.options.device_link != DeviceLink::None;
    if !is_real || links_devices || host.failure().is_some() || host.is_open() {
        return Vec::new();
    }
    let mut kernels = Vec::new();
    for member in device.members.iter().filter(|it| it.is_linked_in()) {
        let mut symbols = member.facts.evidence.module.symbols.iter();
        if DeviceDriver::of(member.unit) == DeviceDriver::ClangForCuda
            && let Some((raw, _)) = symbols.find(|(_, entry)| entry.kernel)
        {
            kernels.push(member.defining(raw));
        }
    }
    let Some(first) = kernels.first() else {
        return Vec::new();
    };
    let mut finding = device.finding(RULE.kind, &first.symbol);
    finding.message = format!(
        "{} compiled with relocatable device code, and the link did not link that code. It says nothing, and a \
         launch of `{}` fails.",
        who(&kernels, "was", "were"),
        finding.display
    );
    finding.fix = DeviceDriver::ClangForCuda.how_to_link_rdc().into();
    finding.needed_by = kernels;
    vec![finding]
}
