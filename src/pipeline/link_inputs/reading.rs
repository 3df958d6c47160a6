//! Reads an object, a library or a script from outside the program, once for each farm.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use object::{ReadCache, ReadRef};

use crate::{
    binary,
    engine::ExecTarget,
    input::files,
    model::{Blob, Digest, External, StepResult},
    pipeline::{Farm, Halt},
    sync::Once,
    toolchain::linker::{Argument, input_script, listing},
};

/// Of a larger file only the tables are read, which is slower and takes far less memory.
const LARGEST_READ_WHOLE: u64 = 4 << 20;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Case(&'a Blob),
    Disk,
    Image,
}

#[derive(Clone)]
pub enum Content {
    Binary(Arc<External>),
    Script(Arc<[Argument]>),
    /// With the cause.
    Unreadable(String),
}

/// What tells apart the files that share a path.
#[derive(PartialEq, Eq, Hash)]
enum Origin {
    Case(Digest),
    Disk,
    Image(ExecTarget),
}

#[derive(Default)]
pub struct Memory(Once<(Origin, String), Content>);

impl Farm {
    pub(super) async fn read_input(
        &self,
        site: &ExecTarget,
        path: &str,
        source: Source<'_>,
    ) -> Result<Content, Halt> {
        let origin = match source {
            Source::Case(blob) => Origin::Case(blob.digest()),
            Source::Disk => Origin::Disk,
            Source::Image => Origin::Image(site.clone()),
        };
        let slot = self.link_memory.reading.0.slot((origin, path.into()));
        let content = slot.get_or_try_init(|| async {
            Ok(match source {
                Source::Case(blob) => from_bytes(path, blob.bytes()),
                Source::Disk => from_disk(path).unwrap_or_else(unreadable),
                Source::Image => {
                    let result = self.run_question(site, &listing::list(path), false).await?;
                    from_listing(path, &result)
                }
            })
        });
        content.await.cloned()
    }
}

fn unreadable(cause: impl ToString) -> Content {
    Content::Unreadable(cause.to_string())
}

fn from_disk(path: &str) -> io::Result<Content> {
    let mut file = File::open(path)?;
    if files::is_thin_archive(&file) {
        let bytes = files::read_built(Path::new(path)).map_err(io::Error::other)?;
        return Ok(from_bytes(path, &bytes));
    }
    if file.metadata()?.len() > LARGEST_READ_WHOLE {
        return Ok(from_binary(path, &ReadCache::new(file)).unwrap_or_else(unreadable));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(from_bytes(path, &bytes))
}

fn from_binary<'a>(path: &str, data: impl ReadRef<'a>) -> Result<Content, binary::Error> {
    Ok(Content::Binary(Arc::new(binary::external(path, data)?)))
}

fn from_bytes(path: &str, bytes: &[u8]) -> Content {
    match from_binary(path, bytes) {
        Ok(content) => content,
        Err(binary::Error::Foreign) => from_script(bytes),
        Err(error) => unreadable(error),
    }
}

fn from_script(bytes: &[u8]) -> Content {
    let is_text = bytes.len() <= input_script::LARGEST && !bytes.contains(&0);
    if !is_text {
        return unreadable("it is no ELF object, library or linker script");
    }
    match input_script::parse(&String::from_utf8_lossy(bytes)) {
        Ok(arguments) => Content::Script(arguments.into()),
        Err(error) => unreadable(format!("as a linker script, {error}")),
    }
}

pub fn from_listing(path: &str, result: &StepResult) -> Content {
    if !result.succeeded() {
        let messages = result.stderr.text();
        let first_line = messages.lines().next();
        return first_line.map_or_else(|| unreadable(result.status), unreadable);
    }
    if let Some(script) = result.files.get(listing::SCRIPT) {
        return from_script(script.bytes());
    }
    let text = result.files.get(listing::LISTING).map(Blob::text);
    match listing::parse(path, &text.unwrap_or_default()) {
        Ok(file) => Content::Binary(Arc::new(file)),
        Err(error) => unreadable(error),
    }
}
