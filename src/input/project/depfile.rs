//! The rule for make in which a compiler lists the files that it read.

use std::mem;

/// The prerequisites of the first rule.
pub fn files(rule: &str) -> Vec<String> {
    let Some((_, list)) = rule.split_once(": ") else {
        return Vec::new();
    };
    let (mut files, mut file) = (Vec::new(), String::new());
    let mut letters = list.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match letters.next_if(|next| matches!(next, '\n' | ' ' | '\t' | '#' | ':')) {
                // The rule goes on in the next line.
                Some('\n') => {}
                Some(escaped) => file.push(escaped),
                None => file.push('\\'),
            },
            '$' => {
                letters.next_if_eq(&'$');
                file.push('$');
            }
            '\n' => break,
            ' ' => files.push(mem::take(&mut file)),
            _ => file.push(letter),
        }
    }
    files.push(file);
    files.retain(|file| !file.is_empty());
    files
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn escaped_names_come_back(names in prop::collection::vec("/[a-c #$:\u{e9}]{1,8}", 1..6)) {
            let escaped = names.iter().map(|name| name.replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$"));
            let rule = format!("unit: {}\nother: x\n", escaped.collect::<Vec<_>>().join(" \\\n "));
            prop_assert_eq!(super::files(&rule), names);
        }
    }
}
