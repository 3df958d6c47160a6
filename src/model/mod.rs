//! The product's words as types. Nothing here touches a file, a process or the network.

mod blob;
mod breach;
mod budget;
mod case;
mod cell;
mod copies;
pub mod dockerfile;
mod expect;
mod extension;
mod external;
pub mod fetched;
mod finding;
mod fix;
mod flags;
mod footprint;
mod gap;
mod id;
mod inventory;
mod launch;
mod loading;
mod log;
mod matrix;
mod program;
mod project;
mod recipe;
mod release;
mod run;
pub mod shortage;
mod source;
mod step;
pub mod sycl;
mod symbol;
mod symptom;
pub mod text;
mod toolchain;
mod vary;
mod version;

pub use self::{
    blob::*, breach::*, budget::*, case::*, cell::*, copies::*, expect::*, extension::*,
    external::*, finding::*, fix::*, flags::*, footprint::*, gap::*, id::*, inventory::*,
    launch::*, loading::*, log::*, matrix::*, program::*, project::*, recipe::*, release::*,
    run::*, source::*, step::*, symbol::*, symptom::*, toolchain::*, vary::*, version::*,
};

/// Declares an enum whose values are public words: kebab-case in JSON, TOML and on screen.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($body:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr)]
        #[derive(strum::VariantArray, strum::VariantNames)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum $name { $($body)* }
    };
}
pub(crate) use words;
