use super::{farm, move_to, stored, without_engine};
use crate::support::{Ended, Scratch, list, need_docker};

const EXPECT: &str = "cases/inline-helper/expect.toml";

/// The four cells of the farm on gcc 11 and 12, run once.
fn both_compilers() -> Scratch {
    let farm = farm();
    farm.write("matrix.toml", "toolchains = ['gcc-11', 'gcc-12']\n");
    stored(&farm, "run", 0);
    farm
}

/// Of `plain` on gcc 11 and 12, then of `inline`.
fn verdicts(farm: &Scratch) -> String {
    let run = farm.run(&["run", "--json"]).json();
    list(&run["cells"])
        .iter()
        .map(|cell| cell["verdict"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn the_last_run_becomes_the_fewest_rules() {
    if !need_docker() {
        return;
    }
    let farm = both_compilers();
    farm.run(&["accept", "--dry-run"])
        .exits(0)
        .says("+outcome = \"undefined-symbol\"");
    assert!(!farm.path(EXPECT).exists());
    farm.run(&["accept"])
        .exits(0)
        .says("+++ cases/inline-helper/expect.toml")
        .says("+version = \">=12\"");
    assert_eq!(farm.read(EXPECT).matches("[[expect]]").count(), 3);
    assert_eq!(verdicts(&farm), "expected expected expected expected");
    farm.run(&["accept"]).exits(0).says("Nothing to change");

    let owner = "cases/inline-helper/owner.cpp";
    farm.write(owner, farm.read(owner).replace("LF_INLINE", ""));
    stored(&farm, "run", 1);
    farm.run(&["accept", "./cases/inline-helper"]).exits(0);
    assert_eq!(
        farm.read(EXPECT),
        "[[expect]] # accepted\noutcome = \"ok\"\nfindings = []\nlinkfarm = \"0.2\"\n"
    );
}

#[test]
fn cells_that_were_not_chosen_or_not_run_keep_their_verdicts() {
    if !need_docker() {
        return;
    }
    let farm = both_compilers();
    farm.run(&["accept", "*/plain"]).exits(0);
    assert_eq!(verdicts(&farm), "expected expected unchecked unchecked");
    farm.run(&["run", "--toolchain", "gcc-12"]).exits(0);
    farm.run(&["accept"]).exits(0);
    assert_eq!(verdicts(&farm), "expected expected unchecked expected");
    farm.run(&["accept", "*/static"])
        .exits(2)
        .says("no cell that matches `*/static`");
}

#[test]
fn hand_written_rules_and_comments_stay() {
    if !need_docker() {
        return;
    }
    let farm = both_compilers();
    let written = "# Why this case is here.\n\n[[expect]]\nvariant   = 'inline'  # aligned\n\
                   outcome   = 'undefined-symbol'\nknown_bug = 'PR 1'\n\n\
                   [[expect.symbol]]\nname = 'ensure'\nunit = 'owner.cpp'\nlinkage = 'discarded'\n\n\
                   [[expect]]\nvariant = 'plain'\n[[expect.symbol]]\nname = 'nothing'\n\n# The end.\n";
    farm.write(EXPECT, written);
    assert_eq!(verdicts(&farm), "unexpected unexpected fixed known-bug");
    farm.run(&["accept"]).exits(0);
    assert!(
        farm.read(EXPECT).starts_with(written),
        "{}",
        farm.read(EXPECT)
    );
    assert_eq!(verdicts(&farm), "expected expected expected known-bug");
}

#[test]
fn accepting_an_upgrade_ends_the_red_nights() {
    if !need_docker() {
        return;
    }
    let farm = farm();
    stored(&farm, "nightly", 0);
    farm.run(&["accept"]).exits(0);
    farm.write(
        EXPECT,
        format!("\u{feff}{}\n# A note.\n", farm.read(EXPECT)).replace('\n', "\r\n"),
    );
    move_to(&farm, 12);
    stored(&farm, "nightly", 1);
    farm.run(&["nightly"])
        .exits(1)
        .says("1 unexpected cell")
        .says("expected ok, found undefined-symbol");
    farm.run(&["accept"]).exits(0);
    stored(&farm, "nightly", 0);
    assert!(farm.read(EXPECT).contains("# A note.\r\n"));
}

#[test]
fn indeterminate_cells_are_refused() {
    let farm = farm();
    farm.run(&["accept"]).exits(2).says("no runs are stored");
    Ended::of(&mut without_engine(&farm, &["nightly"])).exits(3);
    farm.run(&["accept"])
        .exits(3)
        .says("nothing was accepted")
        .says("2 indeterminate cells");
    assert!(!farm.path(EXPECT).exists());
}
