//! The cheapest commands that tell what a unit defines and uses. They do not tell what an optimiser leaves.

use super::{Command, Compile, files, flags};
use crate::model::{Family, Role, Side};

fn listing_reads(command: Command, side: Side) -> Command {
    let command = command.bringing([files::READS]);
    if side == Side::Host {
        return command.args(["-MD", "-MT", "unit", "-MF", files::READS]);
    }
    // The driver of clang 23 does not pass -MD on to a device pass.
    let inner = [
        "-dependency-file",
        files::READS,
        "-MT",
        "unit",
        "-sys-header-deps",
    ];
    command.args(inner.into_iter().flat_map(|flag| ["-Xclang", flag]))
}

impl Compile {
    /// Only lists in [`files::READS`] what one side reads.
    pub fn reads(&self, side: Side) -> Command {
        // Its errors are those of a compile, such as a missing header.
        Command {
            role: Role::Compile,
            ..listing_reads(
                self.of_source(self.question(side).args(["-E", "-o", "/dev/null"])),
                side,
            )
        }
    }

    /// clang's front end, or gcc's symbol table and an unoptimised object. Also as [`Self::reads`].
    ///
    /// gcc is spared its code generator too, unless the unit `may_force` inlining: only there does it refuse.
    pub fn survey(&self, side: Side, may_force: bool) -> Command {
        if self.family() == Family::Clang {
            return listing_reads(self.front_end(side, true), side);
        }
        // The source must not notice the lower level. The C library's checks of sizes need an optimiser.
        let level = flags::level(&self.flags);
        let disguise = [
            (level != "0", "-D__OPTIMIZE__"),
            (
                level != "0" && !self.flags.iter().any(|flag| flag == "-fno-inline"),
                "-U__NO_INLINE__",
            ),
            (matches!(level, "s" | "z"), "-D__OPTIMIZE_SIZE__"),
            (level == "fast", "-ffast-math"),
            (true, "-U_FORTIFY_SOURCE"),
        ];
        let slim = ["-flto", "-fno-fat-lto-objects", "-flto-compression-level=0"];
        let command = self
            .question(side)
            .args(["-O0", "-c"])
            .args(
                disguise
                    .into_iter()
                    .filter_map(|(applies, flag)| applies.then_some(flag)),
            )
            .args(slim.into_iter().filter(|_| !may_force))
            .args([format!("-fdump-ipa-cgraph={}", files::SYMBOL_TABLE)])
            .bringing([files::SYMBOL_TABLE]);
        listing_reads(self.of_source(command).writing(&self.object), side)
    }
}
