//! An archive: which of its members define a name.

use std::rc::Rc;

use foldhash::HashMap;

use super::{
    Definer,
    object::{Name, Object},
};
use crate::model::{Exports, SymbolStrength};

pub enum Archive<'a> {
    Own(Rc<OwnArchive>),
    External {
        path: &'a str,
        members: &'a [(String, Exports)],
        index: &'a HashMap<String, usize>,
    },
}

pub struct OwnArchive {
    members: Vec<Rc<Object>>,
    index: HashMap<Name, Vec<Offer>>,
}

/// A member's definition of a name.
#[derive(Clone, Copy)]
pub struct Offer {
    pub member: usize,
    pub strength: SymbolStrength,
    pub is_firm: bool,
    pub is_function: bool,
}

impl OwnArchive {
    pub fn new(members: Vec<Rc<Object>>) -> Self {
        let mut index: HashMap<Name, Vec<Offer>> = HashMap::default();
        for (member, object) in members.iter().enumerate() {
            for defined in &object.definitions {
                index.entry(defined.name.clone()).or_default().push(Offer {
                    member,
                    strength: defined.strength,
                    is_firm: defined.is_firm,
                    is_function: defined.is_function,
                });
            }
        }
        Self { members, index }
    }
}

impl Offer {
    /// Whether the symbol is neither weak nor common.
    pub fn is_global(self) -> bool {
        self.strength == SymbolStrength::Strong || self.is_firm
    }
}

impl Archive<'_> {
    pub fn member_count(&self) -> usize {
        match self {
            Self::Own(archive) => archive.members.len(),
            Self::External { members, .. } => members.len(),
        }
    }

    /// In the order of the members. An archive from outside knows only the first.
    pub fn offers(&self, name: &str) -> Vec<Offer> {
        match self {
            Self::Own(archive) => archive.index.get(name).cloned().unwrap_or_default(),
            Self::External { members, index, .. } => {
                Vec::from_iter(first_offer(members, index, name))
            }
        }
    }

    pub fn definer(&self, member: usize) -> Definer {
        match self {
            Self::Own(archive) => archive.members[member].definer.clone(),
            Self::External { path, members, .. } => {
                Definer::External(format!("{path}({})", members[member].0))
            }
        }
    }

    pub fn member(&self, member: usize) -> Rc<Object> {
        match self {
            Self::Own(archive) => archive.members[member].clone(),
            Self::External { members, .. } => Rc::new(Object::from_exports(
                self.definer(member),
                &members[member].1,
            )),
        }
    }
}

fn first_offer(
    members: &[(String, Exports)],
    index: &HashMap<String, usize>,
    name: &str,
) -> Option<Offer> {
    let member = *index.get(name)?;
    let (_, exports) = members.get(member)?;
    Some(Offer {
        member,
        strength: *exports.defined.get(name)?,
        is_firm: false,
        is_function: false,
    })
}
