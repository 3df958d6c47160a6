//! The host registers a kernel that is in no code object. Nothing fails before the launch does.

mod sycl;

use std::collections::BTreeSet;

use super::{
    device_driver::DeviceDriver,
    rule::{Check, Need, Rule},
    view::{LinkView, Member, ResolvedLink},
    wording::blank_finding,
};
use crate::{
    binary::names,
    facts::UnitFacts,
    model::{Finding, FindingKind, Side, SymbolSite},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::MissingKernel,
    summary: "a kernel is launched, and no device code holds it",
    manual: r#"
```cpp
template <class T> __global__ void k(T *p) {}
#ifndef __HIP_DEVICE_COMPILE__
void start(int *p) { k<<<1, 1>>>(p); }
#endif
```

The host registers a kernel that is in no code object. The build succeeds and a launch fails, so the finding is not
latent. The outcome is `wrong-result` where a GPU runs the program, and `ok` elsewhere.

Let the device pass see the launch or an explicit instantiation. The case `kernel-template-missing` shows it.
"#,
    fault_of_program: |_| {
        Some("A kernel that is launched must be defined or instantiated for the device.")
    },
    needs: &[Need::Symbols(is_kernel_or_stub), Need::EveryUnit],
    checks: &[Check::Host(check), Check::Host(sycl::check)],
};

const STUB: &str = "__device_stub__";
const NVCCS_WRAPPER: &str = "__wrapper__device_stub_";

fn is_kernel_or_stub(facts: &UnitFacts, raw: &str) -> bool {
    raw.contains(STUB)
        || raw.contains(NVCCS_WRAPPER)
        || facts.entry(raw).is_some_and(|symbol| symbol.kernel)
}

fn check(host: &LinkView) -> Vec<Finding> {
    let Some(link) = &host.link else {
        return Vec::new();
    };
    if host.failure().is_some() {
        return Vec::new();
    }
    let members: Vec<&Member> = host
        .members
        .iter()
        .filter(|member| member.is_linked_in())
        .collect();
    let device_code = match link.observed.on(Side::Device) {
        Some(linked) => vec![linked],
        None => members
            .iter()
            .filter_map(|member| member.unit.on(Side::Device))
            .collect(),
    };
    if device_code.is_empty()
        || device_code
            .iter()
            .any(|facts| facts.evidence.module.is_unreadable())
    {
        return Vec::new();
    }

    let mut findings = Vec::new();
    for member in members {
        for stub in emitted_names(member.facts) {
            if let Some(kernel) = names::kernel_of_stub(stub)
                && !device_code.iter().any(|facts| holds_kernel(facts, &kernel))
            {
                findings.push(describe(link, member, stub, &kernel));
            }
            if let Some(kernel) = kernel_that_nvcc_never_saw(member.facts, stub)
                && !device_code.iter().any(|facts| holds_kernel(facts, kernel))
            {
                findings.push(describe(link, member, kernel, kernel));
            }
        }
    }
    findings
}

/// On the host, nvcc has a kernel template call a wrapper. Only for the instances that the device's pass saw
/// does the wrapper call a stub.
fn kernel_that_nvcc_never_saw<'a>(host: &'a UnitFacts, wrapper: &str) -> Option<&'a str> {
    if !wrapper.contains(NVCCS_WRAPPER) {
        return None;
    }
    let kernel = &host.declared(wrapper)?.calls().next()?.user;
    let mut symbols = host.evidence.outline.symbols.iter();
    let calls_stub = symbols
        .any(|(raw, symbol)| raw.contains(STUB) && symbol.calls().any(|call| call.user == wrapper));
    (!calls_stub).then_some(kernel)
}

/// A stub may have been inlined, so the source counts as well as the output.
fn emitted_names(facts: &UnitFacts) -> BTreeSet<&str> {
    let mut emitted = BTreeSet::new();
    for (raw, symbol) in &facts.evidence.outline.symbols {
        if symbol.analysed && symbol.definition.is_defined() {
            emitted.insert(raw.as_str());
        }
    }
    for (raw, symbol) in &facts.evidence.module.symbols {
        if !symbol.is_needed() {
            emitted.insert(raw.as_str());
        }
    }
    emitted
}

fn holds_kernel(device: &UnitFacts, kernel: &str) -> bool {
    // Host and device may number lambdas and unnamed types differently, so such a name proves nothing.
    let is_numbered = ["Ul", "Ut", "$_"].iter().any(|mark| kernel.contains(mark));
    if !is_numbered {
        return device
            .entry(kernel)
            .is_some_and(|symbol| !symbol.is_needed());
    }
    let name = names::source_name(kernel);
    let mut symbols = device.evidence.module.symbols.iter();
    symbols.any(|(raw, symbol)| !symbol.is_needed() && names::source_name(raw) == name)
}

fn describe(link: &ResolvedLink, member: &Member, stub: &str, kernel: &str) -> Finding {
    let mut finding = blank_finding(RULE.kind, kernel, Side::Device, Some(link.given));
    let driver = DeviceDriver::of(member.unit);
    let verb = if driver == DeviceDriver::Nvcc {
        "launches"
    } else {
        "registers"
    };
    finding.message = format!(
        "{} {verb} the kernel `{}`, which is in no code object. The build says nothing, and a launch fails.",
        member.name(),
        finding.display
    );
    finding.fix = format!(
        "Make the device pass see the launch or an explicit instantiation, outside any test of {}.",
        driver.device_macro()
    );
    let location = member
        .facts
        .first_use(stub)
        .or(member.facts.first_use(kernel));
    finding.needed_by = vec![SymbolSite {
        location,
        ..member.defining(stub)
    }];
    finding
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::{model::Side, rules::example::Example};

    fn findings(device: &str) -> String {
        let host = "_Z16__device_stub__kIiEvPT_ discardable comdat";
        let sides = [(Side::Host, host), (Side::Device, device)];
        Example::default()
            .unit_with_sides("a.hip", &sides)
            .program()
            .findings()
    }

    #[test]
    fn stub_without_kernel() {
        assert_snapshot!(findings(""));
    }

    #[test]
    fn a_kernel_that_is_there_gives_nothing() {
        assert_eq!(findings("_Z1kIiEvPT_ discardable comdat"), "");
    }
}
