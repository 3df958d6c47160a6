//! A thin archive holds only the names of its members.

use object::{archive, read::archive::ArchiveFile};

use super::Error;

pub const MAGIC: &[u8] = &archive::THIN_MAGIC;

/// Their paths, which start at the archive's folder.
pub fn members(bytes: &[u8]) -> Result<Vec<String>, Error> {
    let mut paths = Vec::new();
    for member in ArchiveFile::parse(bytes)?.members() {
        paths.push(String::from_utf8_lossy(member?.name()).into());
    }
    Ok(paths)
}

/// An ordinary archive with no members, for [`add_member`].
pub fn empty_archive() -> Vec<u8> {
    archive::MAGIC.into()
}

/// In the BSD form, where a name of any length stands before the member's bytes.
pub fn add_member(archive: &mut Vec<u8>, name: &str, bytes: &[u8]) {
    let (length, size) = (name.len(), name.len() + bytes.len());
    let header = format!(
        "#1/{length:<13}{0:<12}{0:<6}{0:<6}{0:<8}{size:<10}`\n{name}",
        0
    );
    archive.extend(header.bytes());
    archive.extend_from_slice(bytes);
    if size % 2 == 1 {
        archive.push(b'\n');
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn added_members_come_back(given in prop::collection::vec(("[a-z/. \u{e9}]{1,30}\\.o", "[a-z]{0,5}"), 0..4)) {
            let mut archive = empty_archive();
            for (name, text) in &given {
                add_member(&mut archive, name, text.as_bytes());
            }
            let mut found = Vec::new();
            for member in ArchiveFile::parse(&*archive).unwrap().members().map(Result::unwrap) {
                let [name, text] = [member.name(), member.data(&*archive).unwrap()].map(String::from_utf8_lossy);
                found.push((name.into_owned(), text.into_owned()));
            }
            prop_assert_eq!(found, given);
        }
    }
}
