//! Asks a project's own driver at which level, and in which language, it compiles a source unasked.

use std::path::Path;

use crate::{
    input::project::{Unit, scanned_language},
    model::{Blob, Files, Language},
    pipeline::{Farm, Session},
    sync::Once,
    toolchain::{Defaults, family, files},
};

/// By the driver's name and the arguments of the question. `None` where the driver is not here or does not tell.
#[derive(Default)]
pub struct DriverDefaults(Once<(String, Vec<String>), Option<Defaults>>);

/// How a unit is compiled where its command does not say.
pub struct Unasked {
    /// The flag for the level.
    pub level: String,
    pub language: Language,
    /// Only if the driver has one of its own choice.
    pub gpu: Option<String>,
}

impl DriverDefaults {
    pub async fn of(&self, farm: &Farm, unit: &Unit) -> Unasked {
        let extension = match unit.language {
            Language::Cuda => "cu".as_ref(),
            _ => Path::new(&unit.source).extension().unwrap_or_default(),
        };
        let source = format!("empty.{}", extension.to_string_lossy());
        let flags = unit.flags.iter().filter(|flag| flag.changes_defaults());
        let mut arguments: Vec<String> = flags.flat_map(|flag| flag.0.clone()).collect();
        arguments.push(source.clone());
        let slot = self.0.slot((unit.tool.name(), arguments.clone()));
        let Some(defaults) = slot
            .get_or_init(|| ask(farm, unit, &source, &arguments))
            .await
        else {
            return Unasked {
                level: family::level_by_name(&unit.tool.program).into(),
                language: unit.language,
                gpu: None,
            };
        };
        let language = match scanned_language(&defaults.language) {
            Some(told) if !unit.names_language => told,
            _ => unit.language,
        };
        Unasked {
            level: defaults.level.clone(),
            language,
            gpu: defaults.gpu.clone(),
        }
    }
}

async fn ask(farm: &Farm, unit: &Unit, source: &str, arguments: &[String]) -> Option<Defaults> {
    let toolchain = farm.toolchain(&unit.tool.name()).await.ok()?;
    let question = Defaults::question(&toolchain.installation, &unit.tool.program, arguments);
    let inputs = Files::from([source, files::STAMP].map(|name| (name.into(), Blob::default())));
    let mut session = Session::new(farm, &toolchain, "");
    let result = session.run_unlogged(&question, &inputs).await.ok()?;
    Defaults::parse(&result.stderr.text())
}
