//! The packages that a recipe installed under `/opt` from conda-forge or PyPI.

use std::collections::BTreeMap;

use super::text::file_name;

/// A shell script whose output is for [`packages`]. Both installers put a package's version in a file's name.
pub const LIST: &str = r#"printf '%s\n' /opt/*/conda-meta/*.json /opt/*/*.dist-info /opt/*/lib/python*/site-packages/*.dist-info"#;

/// Each name starts with where the package is from, as Debian may have one of the same name.
pub fn packages(listing: &str) -> BTreeMap<String, String> {
    let mut packages = BTreeMap::new();
    // The shell leaves a pattern that matches nothing as it is.
    for path in listing.lines().filter(|path| !path.contains('*')) {
        let file = file_name(path);
        packages.extend(from_conda(file).or_else(|| from_pip(file)));
    }
    packages
}

/// `NAME-VERSION-BUILD.json`, where only the name may hold a hyphen.
fn from_conda(file: &str) -> Option<(String, String)> {
    let (rest, build) = file.strip_suffix(".json")?.rsplit_once('-')?;
    let (name, version) = rest.rsplit_once('-')?;
    Some((format!("conda-forge/{name}"), format!("{version}-{build}")))
}

/// `NAME-VERSION.dist-info`, with underscores for the hyphens of the name.
fn from_pip(file: &str) -> Option<(String, String)> {
    let (name, version) = file.strip_suffix(".dist-info")?.rsplit_once('-')?;
    Some((format!("pypi/{}", name.replace('_', "-")), version.into()))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn names_and_versions_come_from_the_names_of_files() {
        let listing = "/opt/cuda/conda-meta/cuda-cccl_linux-64-12.9.27-ha770c72_0.json\n\
                       /opt/nvidia/nvidia_cuda_nvcc-13.5.37.dist-info\n\
                       /opt/*/lib/python*/site-packages/*.dist-info\n";
        let found = packages(listing);
        assert_eq!(
            found["conda-forge/cuda-cccl_linux-64"],
            "12.9.27-ha770c72_0"
        );
        assert_eq!(found["pypi/nvidia-cuda-nvcc"], "13.5.37");
        assert_eq!(found.len(), 2);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn a_name_may_hold_hyphens_and_numbers(name in "[a-z0-9_é-]{1,12}", version in "[0-9.]{1,6}", noise in "[a-z/.*-]{0,12}") {
            let found = packages(&format!("{noise}\n/opt/x-1/conda-meta/{name}-{version}-h0_1.json"));
            prop_assert_eq!(&found[&format!("conda-forge/{name}")], &format!("{version}-h0_1"));
        }
    }
}
