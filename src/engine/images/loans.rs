//! The files of this machine that a build borrows, and the stages that hold them.

use std::{env, fs, path::PathBuf};

use crate::{
    engine::{Error, programs::on_path},
    model::{Blob, Files, Loan},
};

/// Where Debian, Fedora, SUSE and Alpine keep the certificates that they trust.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// Where this machine has the file.
pub fn find_loan(loan: Loan) -> Result<PathBuf, Error> {
    match loan {
        Loan::Micromamba => micromamba().ok_or(Error::NoMicromamba),
        Loan::Certificates => certificates().ok_or(Error::NoCertificates),
    }
}

/// Its own installer leaves it off the `PATH`, and names it in `MAMBA_EXE`.
fn micromamba() -> Option<PathBuf> {
    on_path("micromamba").or_else(|| {
        let named = PathBuf::from(env::var_os("MAMBA_EXE")?);
        (named.ends_with("micromamba") && named.is_file()).then_some(named)
    })
}

fn certificates() -> Option<PathBuf> {
    if let Some(named) = env::var_os("SSL_CERT_FILE").filter(|name| !name.is_empty()) {
        return Some(named.into());
    }
    let mut bundles = SYSTEM_BUNDLES.into_iter().map(PathBuf::from);
    bundles.find(|path| path.is_file())
}

/// The files, by their paths in a build context.
pub fn read(loans: &[Loan]) -> Result<Files, Error> {
    let mut files = Files::new();
    for &loan in loans {
        let path = find_loan(loan)?;
        let action = format!("lend {} to the build", path.display());
        let bytes = fs::read(&path).map_err(Error::io(action))?;
        files.insert(loan.path().into(), Blob::new(bytes));
    }
    Ok(files)
}

/// Follows the engine's account of a build, to learn the last image of each stage that borrows.
#[derive(Default)]
pub struct BorrowingStages {
    ended: Vec<String>,
    /// Whether the current stage has copied a lent file.
    borrows: bool,
    last_image: Option<String>,
}

impl BorrowingStages {
    pub fn read(&mut self, message: &str) {
        for line in message.lines() {
            if let Some(instruction) = instruction_of_step(line) {
                self.start(instruction);
            } else if let Some(id) = line.strip_prefix(" ---> ")
                && self.borrows
                && id.bytes().all(|byte| byte.is_ascii_hexdigit())
            {
                self.last_image = Some(id.into());
            }
        }
    }

    fn start(&mut self, instruction: &str) {
        if instruction.to_ascii_uppercase().starts_with("FROM ") {
            self.ended.extend(self.last_image.take());
            self.borrows = false;
        }
        self.borrows |= !Loan::copied_by(instruction).is_empty();
    }

    /// The stage in which a build succeeds is its result, and no leftover.
    pub fn leftovers(mut self, has_succeeded: bool) -> Vec<String> {
        if !has_succeeded {
            self.ended.extend(self.last_image);
        }
        self.ended
    }
}

/// `RUN x` of `Step 2/5 : RUN x`.
pub fn instruction_of_step(line: &str) -> Option<&str> {
    Some(line.strip_prefix("Step ")?.split_once(" : ")?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leftovers(account: &str, has_succeeded: bool) -> Vec<String> {
        let mut stages = BorrowingStages::default();
        stages.read(account);
        stages.leftovers(has_succeeded)
    }

    #[test]
    fn only_what_holds_a_lent_file_and_is_not_the_result_is_left_over() {
        let fetch = "Step 1/5 : FROM base\n ---> 0a\nStep 2/5 : COPY lent/ca.pem /\n";
        assert!(leftovers(fetch, false).is_empty());
        let fetch = format!("{fetch} ---> 1a\nStep 3/5 : RUN x\n ---> Running in ff\n");
        assert_eq!(leftovers(&fetch, false), ["1a"]);
        let fetch = format!("{fetch} ---> 2a\n");
        assert!(leftovers(&fetch, true).is_empty());
        let both = format!("{fetch}Step 4/5 : from base\n ---> 0a\nStep 5/5 : RUN y\n ---> 3a\n");
        assert_eq!(leftovers(&both, true), ["2a"]);
        assert_eq!(leftovers(&both, false), ["2a"]);
    }
}
