//! How a project's build starts a compiler, apart from its arguments.

use std::collections::BTreeMap;

use super::text::shell_line;

/// The default is how a case's steps start: in their own folder, with the toolchain's variables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Launch {
    /// Where the command runs.
    pub folder: Option<String>,
    pub environment: Environment,
    /// The words of a driver that has several, such as `zig cc`. Empty for any other.
    pub driver: Vec<String>,
}

/// What a command changes in the variables that it inherits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Environment {
    /// As under `env -i`.
    pub starts_empty: bool,
    /// `None` unsets one.
    pub variables: BTreeMap<String, Option<String>>,
}

impl Launch {
    /// The one word that stands for a driver of several in a command.
    pub fn driver_as_one_word(&self) -> Option<String> {
        (!self.driver.is_empty()).then(|| shell_line(&self.driver))
    }
}

impl Environment {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name)?.as_deref()
    }

    /// `None` unsets it.
    pub fn set(&mut self, name: &str, value: Option<&str>) {
        self.variables.insert(name.into(), value.map(String::from));
    }

    /// The arguments with which `env` makes these changes.
    pub fn arguments(&self) -> Vec<String> {
        let (mut options, mut assignments) = (Vec::new(), Vec::new());
        if self.starts_empty {
            options.push("-i".into());
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => assignments.push(format!("{name}={value}")),
                None => options.extend(["-u".into(), name.clone()]),
            }
        }
        [options, assignments].concat()
    }
}
