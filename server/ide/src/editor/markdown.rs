//! Markdown in which users' text stays text.

/// A message, which is plain text with code between backticks, as one line of Markdown.
pub fn prose(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let pieces: Vec<&str> = text.split('`').collect();
    let piece = |(index, piece): (usize, &&str)| match index % 2 {
        0 => escaped(piece),
        _ if index + 1 == pieces.len() => format!("\\`{}", escaped(piece)),
        _ if piece.trim().is_empty() => (*piece).to_owned(),
        _ => format!("`{piece}`"),
    };
    pieces.iter().enumerate().map(piece).collect()
}

/// The same with a capital and a full stop.
pub fn sentence(text: &str) -> String {
    if text.is_empty() { String::new() } else { capitalised(&prose(text)) + "." }
}

pub fn capitalised(text: &str) -> String {
    let mut text = text.to_owned();
    text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    text
}

/// A name, whatever it holds.
pub fn code(name: &str) -> String {
    prose(&format!("`{}`", name.replace('`', "'")))
}

/// Neovim shows the backslashes, so only what could be markup gets one.
fn escaped(text: &str) -> String {
    let mut result = String::new();
    let mut characters = text.chars().peekable();
    let mut previous = ' ';
    while let Some(character) = characters.next() {
        let next = characters.peek().copied().unwrap_or('?');
        let is_markup = match character {
            '_' => !(previous.is_alphanumeric() && next.is_alphanumeric()),
            '<' | '&' => next != ' ',
            '#' | '>' => result.trim().is_empty(),
            _ => "\\*[]~$".contains(character),
        };
        result.extend(is_markup.then_some('\\').into_iter().chain([character]));
        previous = character;
    }
    result
}

pub fn bullets(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

/// The cells are Markdown already. They are padded, for editors that show a table as it is written.
pub fn table<const N: usize>(heading: [&str; N], rows: &[[String; N]]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let heading = heading.map(str::to_owned);
    let rows: Vec<[String; N]> = std::iter::once(&heading)
        .chain(rows)
        .map(|row| row.each_ref().map(|cell| cell.replace('|', "\\|")))
        .collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).fold(3, usize::max));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("| {cell:width$} "));
        cells.collect::<String>() + "|"
    };
    let mut lines: Vec<String> = rows.iter().map(line).collect();
    lines.insert(1, line(&widths.map(|width| "-".repeat(width))));
    lines.join("\n")
}

/// Text of fixed width, in a fence that it cannot close.
pub fn block(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}", text.trim_end())
}

/// Leaves out those that are empty.
pub fn paragraphs(paragraphs: impl IntoIterator<Item = String>) -> String {
    paragraphs.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// Nothing, if there is nothing to put in it.
pub fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("## {title}\n\n{body}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_escaped_outside_code_and_cannot_leave_it() {
        assert_eq!(prose("# <b> [a](b) *c* _d_ sm_90 `<b>`"), r"\# \<b> \[a\](b) \*c\* \_d\_ sm_90 `<b>`");
        assert_eq!(prose("a ` <i>\n\n&amp;"), r"a \` \<i>  \&amp;");
        assert_eq!(code("a`<b>"), "`a'<b>`");
        assert_eq!(block("```\n<b>"), "````text\n```\n<b>\n````");
        assert!(table(["Access"], &[[code("a|b")]]).ends_with(r"| `a\|b` |"));
    }
}
