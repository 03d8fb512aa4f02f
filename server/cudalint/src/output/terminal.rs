//! The way out to a terminal or a pipe.

use std::io::{self, Write};

use anstream::ColorChoice;
use anstream::adapter::strip_str;
use anstyle::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::BrightRed.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const BLUE: Style = AnsiColor::BrightBlue.on_default().bold();

/// Users' text with no character that a terminal would obey. Line feeds are such characters too.
pub fn inert(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace('\t', " ").replace(|c: char| c.is_control() || reorders(c), "\u{fffd}")
}

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", inert(text))
}

/// Writes to stdout, without colours unless it is a terminal. A reader that has left, as `head`
/// does, is no error.
pub fn print(text: &str) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    // Left to the stream, each line between two colours would be a write of its own.
    let plain = (out.current_choice() == ColorChoice::Never).then(|| strip_str(text).to_string());
    match out.write_all(plain.as_deref().unwrap_or(text).as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// Writes `label: message` to stderr.
pub fn complain(label: &str, message: &str) {
    let style = if label == "error" { RED } else { BLUE };
    let lines: Vec<String> = message.lines().map(inert).collect();
    // There is nowhere left to report a failure of stderr.
    let _ = writeln!(anstream::stderr(), "{}: {}", paint(style, label), lines.join("\n  "));
}
