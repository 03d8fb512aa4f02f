//! Fits a text to an editor's user: explains the words of the trade, and names settings in place of options.

const TERMS: [(&str, &str); 5] = [
    ("wavefronts", "passes through the banks"),
    ("wavefront", "pass through the banks"),
    ("sectors", "32-byte pieces of memory"),
    ("sector", "32-byte piece of memory"),
    ("ptxas", "nvcc's assembler"),
];

const SETTINGS: [(&str, &str); 4] =
    [("-I", "include"), ("-D", "define"), ("--arch", "arch"), ("--all-instances", "allInstances")];

/// Why something was not checked, and what to do about that in an editor, which has no command line.
pub fn gap_and_remedy(gap: &source::Gap) -> String {
    let lint::GapWords { message, remedy, .. } = lint::describe_gap(gap);
    let remedy = SETTINGS.iter().fold(remedy, |remedy, (option, setting)| {
        remedy.replace(&format!("`{option}`"), &format!("the `{setting}` setting"))
    });
    format!("{message}; {remedy}")
}

/// For Markdown and for messages. Code, the cells of tables and a term that is in brackets stay as they are.
pub fn explained(text: &str) -> String {
    let (mut result, mut known) = (String::new(), Vec::new());
    let (mut is_code, mut is_cell) = (false, false);
    for piece in text.split_inclusive(|character: char| !character.is_alphanumeric() && character != '_') {
        let word = piece.trim_end_matches(|character: char| !character.is_alphanumeric());
        let end = &piece[word.len()..];
        result += word;
        let term = TERMS.iter().find(|(term, _)| word.eq_ignore_ascii_case(term));
        if let Some((term, meaning)) = term.filter(|_| !is_code && !is_cell && end != "'")
            && !known.contains(&term.trim_end_matches('s'))
        {
            known.push(term.trim_end_matches('s'));
            result.extend((end != ")").then(|| format!(" ({meaning})")));
        }
        result += end;
        is_code ^= end == "`";
        is_cell = end != "\n" && (is_cell || end == "|" && !is_code);
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_is_explained_once_and_never_in_code() {
        assert_eq!(
            explained(
                "`sectors` and my_sectors: 2 sectors, not 1 sector; 2 passes (wavefronts), 1 wavefront"
            ),
            "`sectors` and my_sectors: 2 sectors (32-byte pieces of memory), not 1 sector; 2 passes (wavefronts), 1 wavefront"
        );
    }
}
