//! The CMake project, with and without link information.

use super::{found, place};
use crate::support::{Ended, Scratch, list, need_program};

const BOTH: [&str; 2] = [
    "discardable-definition reserve latent",
    "inline-without-definition smooth latent",
];

#[test]
fn a_green_build_has_two_latent_bugs_and_is_left_untouched() {
    if !need_program("cmake") {
        return;
    }
    let scratch = Scratch::new();
    scratch
        .configure("")
        .sh("cmake --build build && build/pack");
    let before = scratch.listing();
    let mut command = scratch.command(&["scan", "build", "--json"]);
    let scan = Ended::of(command.env(
        "DOCKER_HOST",
        format!("unix://{}", scratch.path("none").display()),
    ))
    .exits(1)
    .json();
    assert_eq!(scratch.listing(), before);
    assert_eq!(found(&scan), BOTH);
    assert_eq!(place(&scan, "reserve", "defined_by"), "store/owner.cpp:8");
    assert_eq!(place(&scan, "reserve", "needed_by"), "store/user.cpp:6");
    assert_eq!(place(&scan, "smooth", "defined_by"), "filter/filter.c:7");
    let record = list(&scan["symbols"])
        .iter()
        .find(|record| record["unit"] == "store/owner.cpp")
        .unwrap();
    assert_eq!(
        [&record["linkage"], &record["definition"]],
        ["comdat", "discardable"]
    );

    let store = scratch.scan(&["build/compile_commands.json", "--target", "store"], 1);
    assert_eq!(
        (found(&store), &store["units"]["total"]),
        (vec![BOTH[0].into()], &3.into())
    );
    scratch.scan(&["build", "--target", "unpack"], 0);
    scratch.scan(
        &["build", "--exclude", "store", "--exclude", "*/filter.c"],
        0,
    );
    // The external definition of `clamp` lies outside the selection.
    assert_eq!(
        found(&scratch.scan(&["build", "--path", "depot/filter"], 1)),
        [BOTH[1]]
    );
    scratch
        .run(&["scan", "build", "--target", "stor"])
        .exits(2)
        .says("Did you mean `store`?");
    scratch
        .run(&["scan", "build", "--path", "nowhere"])
        .exits(2)
        .says("no unit lies in `nowhere`");

    scratch.sh("cmake build -DFIXED=ON");
    scratch
        .run(&["scan", "build"])
        .exits(0)
        .says("No findings in 9 units");
}

#[test]
fn what_a_linker_would_refuse_is_claimed_only_with_link_information() {
    if !need_program("cmake") || !need_program("ninja") {
        return;
    }
    let scratch = Scratch::new();
    scratch.configure("-GNinja -DFIXED=ON -DBROKEN=ON");
    let (discarded, mangled) = (
        "discardable-definition forgotten",
        "mangling-mismatch started",
    );
    let all = [
        discarded,
        "duplicate-definition total",
        "hidden-symbol capacity",
        "internal-definition secret",
        mangled,
        "missing-overload scale",
    ];
    assert_eq!(found(&scratch.scan(&["build"], 1)), all);
    assert_eq!(found(&scratch.scan(&["build", "--thorough"], 1)), all);

    scratch.sh("rm build/build.ninja");
    let pooled = scratch.scan(&["build"], 1);
    assert_eq!(found(&pooled), [discarded, mangled]);
    assert!(
        pooled["notes"][0]
            .as_str()
            .unwrap()
            .contains("does not tell what it links")
    );
    scratch.scan(&["build", "--target", "pack"], 0);
}

#[test]
fn the_configurations_of_one_build_are_kept_apart() {
    if !need_program("cmake") || !need_program("ninja") {
        return;
    }
    let scratch = Scratch::new();
    scratch.configure("-G'Ninja Multi-Config' -DCMAKE_CONFIGURATION_TYPES='Debug;Release'");
    let scan = scratch.scan(&["build", "--target", "pack"], 1);
    assert_eq!(
        (found(&scan), &scan["link_information"]),
        (BOTH.map(String::from).into(), &"cmake".into())
    );
}
