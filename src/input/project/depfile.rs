//! The rule for make in which a compiler lists the files that it read.

/// The prerequisites of the first rule.
pub fn files(rule: &str) -> Vec<String> {
    let (mut files, mut file) = (Vec::new(), String::new());
    let mut letters = rule
        .split_once(": ")
        .map_or("", |(_, list)| list)
        .chars()
        .peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' if letters.next_if_eq(&'\n').is_some() => {}
            '\\' => file.push(
                letters
                    .next_if(|next| matches!(next, ' ' | '\t' | '#' | ':'))
                    .unwrap_or('\\'),
            ),
            '$' => file.push(letters.next_if_eq(&'$').unwrap_or('$')),
            '\n' => break,
            ' ' => files.push(std::mem::take(&mut file)),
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
