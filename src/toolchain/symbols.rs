//! The cheapest compile that shows one side's symbols, for a unit that may hold many errors.

use super::{
    Command, Compile, files,
    output::{self, Code},
};
use crate::{
    binary::{Content, Module},
    model::{Role, Side, StepResult},
};

impl Compile {
    pub fn for_symbols(&self, side: Side) -> Command {
        let every_error = self.front_end().flags_for_every_error();
        let command = self.question(side).args(every_error.iter().copied());
        let command = match side {
            Side::Host => self.writing_object(command),
            Side::Device => self
                .of_source(command.args(["-S", "-emit-llvm"]))
                .writing(files::IR),
        };
        command.in_role(Role::Compile)
    }

    /// What [`Self::for_symbols`] wrote. `None` if it cannot be read.
    pub fn read_symbols(&self, side: Side, result: &StepResult) -> Option<Module> {
        if side == Side::Device {
            return Some(output::written_ir(result)?.module());
        }
        match output::content(result.files.get(&self.object), Code::Own)? {
            Content::Machine { module, .. } => Some(module),
            _ => None,
        }
    }
}
