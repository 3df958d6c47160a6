//! What a cell's variant, profile and toolchain names stand for.

use crate::model::{Case, CellId, DEFAULT_GPU, Fingerprint, Flags, Matrix, Scope, Variant, short};

pub struct Settings<'a> {
    pub matrix: &'a Matrix,
    pub case: &'a Case,
    pub variant: &'a Variant,
    pub profiles: Vec<&'a Flags>,
    pub gpu: &'a str,
}

impl<'a> Settings<'a> {
    pub fn new(matrix: &'a Matrix, case: &'a Case, id: &CellId) -> Result<Self, String> {
        let variant = case
            .own_variants
            .get(&id.variant)
            .or_else(|| matrix.variants.get(&id.variant));
        let profile = |name| {
            matrix
                .profiles
                .get(name)
                .ok_or(format!("there is no profile `{name}`"))
        };
        let profiles = id
            .profile
            .split('+')
            .map(profile)
            .collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            matrix,
            case,
            variant: variant.ok_or(format!("there is no variant `{}`", id.variant))?,
            gpu: profiles
                .iter()
                .rev()
                .find_map(|profile| profile.gpu.as_deref())
                .unwrap_or(DEFAULT_GPU),
            profiles: profiles.into_iter().map(|profile| &profile.flags).collect(),
        })
    }

    /// The flags that do not come from the case, in order.
    pub fn given(&self, toolchain: &str) -> Vec<&'a Flags> {
        let own = self
            .matrix
            .toolchains
            .get(toolchain)
            .map(|spec| &spec.flags);
        own.into_iter()
            .chain(self.profiles.iter().copied())
            .collect()
    }

    /// The flags of every step on a toolchain, in order.
    pub fn shared(&self, toolchain: &str) -> Vec<&'a Flags> {
        [
            self.given(toolchain),
            vec![&self.case.flags, &self.variant.flags],
        ]
        .concat()
    }

    /// Changes when the matrix's part of the cell's flags does. Stored runs hold it, so it must stay as it is.
    pub fn digest(&self, id: &CellId) -> String {
        let mut digest = Fingerprint::default();
        let pinned = self.case.unit_toolchains();
        let mut layers: Vec<_> = pinned
            .chain([&id.toolchain])
            .flat_map(|name| self.given(name))
            .collect();
        // A case's own variant is a part of the case.
        if !self.case.own_variants.contains_key(&id.variant) {
            layers.push(&self.variant.flags);
            digest.add_all(&self.variant.specifier);
        }
        for (scope, lists) in layers.iter().flat_map(|flags| &flags.0) {
            let scope: &str = match scope {
                Scope::All => "",
                Scope::Family(family) => family.into(),
                Scope::Language(language) => language.into(),
            };
            digest
                .add(scope)
                .add_all(&lists.flags)
                .add_all(&lists.compile_flags)
                .add_all(&lists.link_flags);
        }
        short(digest.add(self.gpu).finish())
    }
}
