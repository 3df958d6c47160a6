//! These ask this machine's own `c++`, which every build of linkfarm has.

use std::{collections::BTreeSet, path::Path};

use super::*;
use crate::{
    model::{Blob, Exports, External, Linker, Matrix},
    pipeline::Options,
    toolchain::linker::listing,
};

/// With no identity, nothing is cached.
const HOST: ExecTarget = ExecTarget::Host;

fn farm() -> Arc<Farm> {
    Farm::new(Matrix::default(), Options::default(), Arc::new(|_| {}))
}

async fn read(
    command: &str,
    folders: &[PathBuf],
    files: &[(&str, &str)],
) -> (Vec<LinkItem>, LinkOptions) {
    let argv: Vec<String> = command.split(' ').map(String::from).collect();
    let files = files
        .iter()
        .map(|(path, text)| (path.to_string(), Blob::new(*text)));
    let own = HashMap::from([
        ("main.o".into(), OwnInput::Object(0)),
        ("lib/liba.a".into(), OwnInput::Archive(vec![1, 2])),
        ("lib/liba.so".into(), OwnInput::Shared(7)),
    ]);
    let line = LinkLine {
        argv: &argv,
        folders,
        files: &files.collect(),
        own: &own,
    };
    farm().read_link_line(&HOST, None, &line).await.unwrap()
}

/// The items that are not from outside, as words.
fn own_items(items: &[LinkItem]) -> Vec<String> {
    let mut words = Vec::new();
    for item in LinkItem::flatten(items) {
        match item {
            LinkItem::Object(unit) => words.push(format!("object {unit}")),
            LinkItem::Archive { name, whole, .. } => words.push(format!("{name} whole={whole}")),
            LinkItem::Shared { link, .. } => words.push(format!("shared {link}")),
            LinkItem::Opaque(reason) | LinkItem::Skipped(reason) | LinkItem::Open(reason) => {
                words.push(reason.clone())
            }
            LinkItem::External { .. } | LinkItem::Group(_) => {}
        }
    }
    words
}

fn externals(items: &[LinkItem]) -> Vec<Arc<External>> {
    let mut files = Vec::new();
    for item in LinkItem::flatten(items) {
        if let LinkItem::External { file, .. } = item {
            files.push(file.clone());
        }
    }
    files
}

fn parts(file: &External) -> Vec<(&str, &Exports)> {
    match &file.content {
        ExternalContent::Object(exports) => vec![("", exports)],
        ExternalContent::Shared {
            soname, exports, ..
        } => vec![(soname.as_deref().unwrap_or_default(), exports)],
        ExternalContent::Archive { members, .. } => members
            .iter()
            .map(|(name, exports)| (&**name, exports))
            .collect(),
    }
}

fn defines(items: &[LinkItem], name: &str) -> bool {
    externals(items).iter().any(|file| {
        let mut parts = parts(file).into_iter();
        parts.any(|(_, exports)| exports.defined.contains_key(name))
    })
}

#[tokio::test]
async fn own_inputs_stand_among_the_drivers() {
    let command = "c++ -O2 ./main.o -la @more -Wl,--version-script=api.map -L./lib -o app";
    let files = [
        (
            "more",
            "-Wl,--push-state,-Bstatic,--whole-archive -la -Wl,--pop-state lib/liba.a",
        ),
        ("api.map", "{ global: f; local: *; };"),
    ];
    let (items, options) = read(command, &[], &files).await;
    assert_eq!(
        own_items(&items),
        [
            "object 0",
            "shared 7",
            "lib/liba.a whole=true",
            "lib/liba.a whole=false"
        ]
    );
    assert!(is_start_up_object(&items[0]));
    for name in ["_start", "printf", "atexit", "cos", "_Znwm"] {
        assert!(defines(&items, name), "{name}");
    }
    assert_eq!(options.version_scripts[0].patterns.len(), 2);
    assert_eq!(options.linker, Linker::Bfd);
}

#[tokio::test]
async fn what_cannot_be_read_is_opaque() {
    let command = "cc -lnowhere notes.txt @gone -Wl,--version-script=gone.map,--no-such-option";
    let (items, _) = read(command, &[], &[("notes.txt", "hello")]).await;
    assert_eq!(
        own_items(&items),
        [
            "cannot read the response file gone: it is no file of the case",
            "cannot find -lnowhere",
            "cannot read notes.txt: as a linker script, `hello` is not understood",
            "cannot read the version script gone.map: it is no file of the case",
            "the linker option `--no-such-option` is not understood",
        ]
    );
    let (items, _) = read("cc --no-such-option main.o", &[], &[]).await;
    assert!(own_items(&items)[1].starts_with("cc does not tell how it links: "));
}

#[tokio::test]
async fn a_script_that_names_itself_ends() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("libloop.so"), "INPUT(libloop.so)").unwrap();
    let (items, _) = read("cc -L. -lloop", &[folder.path().into()], &[]).await;
    assert!(own_items(&items)[0].ends_with("names others without end"));
}

#[tokio::test]
async fn the_hosts_libraries_come_without_start_up_objects() {
    let items = farm().host_libraries().await;
    assert!(defines(&items, "log") && defines(&items, "_Znwm"));
    assert!(!defines(&items, "_start"));
}

#[tokio::test]
async fn a_listing_tells_what_the_file_itself_does() {
    let (items, _) = read("c++ -lsupc++ -ldl", &[], &[]).await;
    let (farm, mut seen) = (farm(), BTreeSet::new());
    for file in externals(&items) {
        if !seen.insert(file.path.clone()) {
            continue;
        }
        let paths = [
            "/no/such/file".into(),
            file.path.replace("/lib/", "/lib/../lib/"),
        ];
        let found = farm
            .run_question(&HOST, &listing::find_first(&paths), true)
            .await;
        assert_eq!(
            Path::new(&*found.unwrap().stdout.text()),
            Path::new(&file.path)
        );

        let result = farm
            .run_question(&HOST, &listing::list(&file.path), true)
            .await;
        let Content::Binary(listed) = reading::from_listing(&file.path, &result.unwrap()) else {
            panic!("{} was not listed", file.path);
        };
        assert_eq!(parts(&listed).len(), parts(&file).len(), "{}", file.path);
        for (listed, read) in parts(&listed).into_iter().zip(parts(&file)) {
            let mut names = read.1.defined.iter();
            let first =
                names.find(|(name, strength)| listed.1.defined.get(*name) != Some(strength));
            assert_eq!(first, None, "{} {}", file.path, read.0);
            let is_same = listed.0 == read.0
                && listed.1.defined == read.1.defined
                && listed.1.needed == read.1.needed
                && listed.1.hidden == read.1.hidden
                && listed.1.default_versions == read.1.default_versions;
            assert!(is_same, "{} {}", file.path, read.0);
        }
    }
    assert!(seen.len() > 8, "{seen:?}");
}
