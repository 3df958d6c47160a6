//! A link without `-fsycl` takes the host's code from a SYCL object, and leaves its kernels behind.

use crate::{
    binary::names,
    model::{DeviceLink, Finding, LinkKind, Side},
    rules::{
        view::LinkView,
        wording::{blank_finding, site, who},
    },
};

pub fn check(host: &LinkView) -> Vec<Finding> {
    let Some(link) = &host.link else {
        return Vec::new();
    };
    let options = &link.given.options;
    if !options.are_given || link.given.kind == LinkKind::Collection {
        return Vec::new();
    }
    if matches!(
        options.device_link,
        DeviceLink::Sycl | DeviceLink::SyclAcrossLibraries
    ) {
        return Vec::new();
    }
    let mut needed_by = Vec::new();
    for member in host.members.iter().filter(|member| member.is_linked_in()) {
        let Some(device) = member.unit.on(Side::Device).filter(|it| it.is_sycl()) else {
            continue;
        };
        let mut symbols = device.evidence.module.symbols.iter();
        if let Some((kernel, _)) = symbols.find(|(_, symbol)| symbol.kernel) {
            needed_by.push(site(member.name(), device, kernel));
        }
    }
    let Some(first) = needed_by.first() else {
        return Vec::new();
    };

    let kind = super::RULE.kind;
    let mut finding = blank_finding(kind, &first.symbol, Side::Device, Some(link.given));
    finding.display = names::display_function(&first.symbol);
    finding.message = format!(
        "{} SYCL kernels, and the link of {} has no -fsycl, so it takes none of them. A launch fails.",
        who(&needed_by, "has", "have"),
        link.given.place()
    );
    finding.fix = "Link with icpx, and pass it -fsycl.".into();
    finding.needed_by = needed_by;
    vec![finding]
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{model::LinkItem, rules::example::Example};

    const KERNEL: &str = "_ZTS4Fill guaranteed comdat sycl kernel";

    fn linked(mut example: Example, device_link: DeviceLink) -> Example {
        let options = &mut Arc::make_mut(&mut example.0.program).links[0].options;
        (options.are_given, options.device_link) = (true, device_link);
        example
    }

    fn with_kernel() -> Example {
        let sides = [
            (Side::Host, "main guaranteed external"),
            (Side::Device, KERNEL),
        ];
        Example::default()
            .unit_with_sides("a.cpp", &sides)
            .program()
    }

    #[test]
    fn only_a_command_that_lacks_the_flag_loses_the_kernels() {
        let found = linked(with_kernel(), DeviceLink::None).findings();
        assert!(
            found.starts_with("missing-kernel: a.cpp has SYCL kernels"),
            "{found}"
        );
        assert_eq!(linked(with_kernel(), DeviceLink::Sycl).findings(), "");
        assert_eq!(with_kernel().findings(), "");
    }

    /// A member's kernel needs `g`, which is nowhere. The host calls `f` in that member, or does not.
    fn with_archive(main: &str) -> String {
        let device = format!("{KERNEL}; _Z1gv none undefined called");
        let member = [
            (Side::Host, "f guaranteed external"),
            (Side::Device, &*device),
        ];
        let archive = LinkItem::Archive {
            name: "lib.a".into(),
            members: vec![1],
            whole: false,
        };
        let example = Example::default()
            .unit("main.cpp", main)
            .unit_with_sides("member.cpp", &member)
            .link("app", LinkKind::Executable, [LinkItem::Object(0), archive]);
        linked(example, DeviceLink::Sycl).findings()
    }

    #[test]
    fn an_archive_gives_the_kernels_of_the_members_that_the_host_takes() {
        assert_eq!(with_archive("main guaranteed external"), "");
        let found = with_archive("main guaranteed external; f none undefined called");
        assert!(
            found.starts_with("no-definition: On the device, member.cpp needs `g()`"),
            "{found}"
        );
        assert!(found.contains("SYCL_EXTERNAL"), "{found}");
    }
}
