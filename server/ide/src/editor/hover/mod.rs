//! Hover. Each instance that has the thing under the cursor makes a [`Card`]. The worst card is shown, with
//! the advice of the findings there, and then how the other instances differ. The cure stands right under the
//! headline, since an editor shows only the top of a long hover.

pub(super) mod access;
mod call;
pub(super) mod kernel;
mod limit;
mod room;
mod tensor;
pub(super) mod variable;
mod wait;

use lint::rules::{bank_conflict, constant_divergence, local_memory, uncoalesced_access};
use lint::{Diagnostic, Level, words};
use source::{File, Span};

use super::markdown::{bullets, capitalised, paragraphs, prose, sentence};
use super::view::Seen;
use super::{Places, View, glossary, message_of};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hover {
    pub span: Span,
    pub markdown: String,
    /// Whether parts were left out for lack of room.
    pub is_cut: bool,
}

/// What one instance says of one thing, in Markdown.
#[derive(Default)]
pub(super) struct Card {
    pub span: Span,
    /// The answer, in one line.
    pub headline: String,
    pub cures: Vec<String>,
    /// The most telling first.
    pub details: Vec<String>,
    /// How much it calls for attention.
    pub weight: u64,
}

/// The place of the cursor, and the identifier there, which may be empty.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    file: &'a File,
    character: Span,
    word: Span,
}

const MOST_DIFFERENCES: usize = 4;

impl View {
    /// All that there is to say.
    pub fn hover(&self, offset: u32) -> Option<Hover> {
        let (card, findings) = self.advised(offset)?;
        let callers = findings.iter().map(|found| self.callers(found));
        let parts = [card.headline].into_iter().chain(card.cures).chain(card.details).chain(callers);
        let markdown = glossary::explained(&paragraphs(parts));
        (!markdown.is_empty()).then_some(Hover { span: card.span, markdown, is_cut: false })
    }

    /// For an editor that lists the findings at the cursor above the hover: what they do not say, as far as
    /// there is room. The first cure is never left out.
    pub fn brief_hover(&self, offset: u32) -> Option<Hover> {
        let (card, findings) = self.advised(offset)?;
        let is_said = findings.iter().any(|found| !has_card(found) || found.span == card.span);
        let headline = Some(card.headline).filter(|_| !is_said);
        // On a name within a costly access the card is of that name, but the finding above still needs its cure.
        let around = findings.first().filter(|_| card.cures.is_empty()).and_then(|found| found.help.first());
        let first = around.map(|help| cure(help)).into_iter().chain(headline);
        let needed = first.clone().count() + card.cures.len().min(1);
        let mut parts: Vec<String> = first.chain(card.cures).chain(card.details).collect();
        let said: String = findings.iter().map(|found| prose(&message_of(found)).to_lowercase()).collect();
        let mut details = parts.split_off(needed);
        details.retain(|part| !said.contains(part.to_lowercase().trim_end_matches('.')));
        parts.append(&mut details);

        let room = room::below(&findings);
        let text = |parts: &[String]| glossary::explained(&paragraphs(parts.to_vec()));
        let is_cut = parts.len() > needed && room::height(&text(&parts)) > room;
        for part in parts.split_off(needed) {
            parts.push(part);
            // The link to the rest stands at the end of the first paragraph.
            let link = if is_cut { "More... " } else { "" };
            if room::height(&(link.to_owned() + &text(&parts))) > room {
                parts.pop();
            }
        }
        (!parts.is_empty() || is_cut).then(|| Hover { span: card.span, markdown: text(&parts), is_cut })
    }

    /// The card of what is under the cursor, with the advice of the findings there, and those findings.
    fn advised(&self, offset: u32) -> Option<(Card, Vec<&Diagnostic>)> {
        let mut cursor = Cursor::at(&self.file, offset)?;
        let mut findings: Vec<&Diagnostic> =
            self.findings().into_iter().map(|finding| finding.diagnostic).collect();
        // Editors show a finding just past its end too, where a short name is easily missed.
        if findings.iter().any(|found| found.span.end == offset)
            && !findings.iter().any(|found| found.span.contains(cursor.character))
        {
            cursor = Cursor::at(&self.file, offset.saturating_sub(1)).unwrap_or(cursor);
        }
        findings.retain(|found| found.span.contains(cursor.character));
        findings.sort_by_key(|found| std::cmp::Reverse(found.level));
        let bare = || Some(Card { span: findings.first()?.span, ..Card::default() });
        let mut card = self.thing(cursor).or_else(bare)?;
        // "No bank conflict" must not be the first that one reads of a race.
        let is_explained = findings.iter().any(|found| has_card(found) && found.span == card.span);
        if let Some(fault) =
            findings.iter().find(|found| found.level >= Level::Warning && !has_card(found) && !is_explained)
        {
            let headline = format!("**{}** · {}", capitalised(fault.level.name()), prose(&fault.message));
            let about = std::mem::replace(&mut card.headline, headline);
            card.details = vec![paragraphs([about].into_iter().chain(card.details))];
        }
        findings.iter().for_each(|found| advise(&mut card, found, findings.len() > 1));
        Some((card, findings))
    }

    /// For a finding in a helper, its calls and its kernel. Not every editor shows related places.
    fn callers(&self, found: &Diagnostic) -> String {
        let Some(analysis) = self.analyses().next() else { return String::new() };
        let place = |span| super::view::place(&analysis.analysed.sources, span, self.file.id);
        bullets(
            Places::of(found)
                .calls
                .iter()
                .map(|call| prose(&format!("{}: {}", place(call.span), call.message))),
        )
    }

    fn thing(&self, cursor: Cursor) -> Option<Card> {
        if let Some(kernel) = self.kernels().iter().find(|kernel| kernel::is_named(kernel, cursor)) {
            return Some(kernel::card(kernel, cursor.word));
        }
        let mut cards: Vec<(Seen, Card)> =
            self.instances().filter_map(|seen| Some((seen, card(seen, cursor)?))).collect();
        if cards.iter().any(|(seen, _)| !seen.is_generic()) {
            cards.retain(|(seen, _)| !seen.is_generic());
        }
        let span = cards.iter().map(|(_, card)| card.span).min_by_key(|span| span.range().len());
        if span != Some(cursor.word)
            && let Some(named) = tensor::named(self, cursor)
            && self.instances().all(|seen| variable::at(seen, cursor).is_none())
        {
            return Some(named);
        }
        let span = span?;
        cards.retain(|(_, card)| card.span == span);
        combined(cards)
    }
}

impl<'a> Cursor<'a> {
    fn at(file: &'a File, offset: u32) -> Option<Cursor<'a>> {
        let (before, after) = file.text.split_at_checked(offset as usize)?;
        let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
        let ahead = after.len() - after.trim_start_matches(is_in_word).len();
        let behind = if ahead == 0 { 0 } else { before.len() - before.trim_end_matches(is_in_word).len() };
        let word = Span::new(file.id, offset - behind as u32, offset + ahead as u32);
        Some(Cursor { file, character: Span::new(file.id, offset, offset + 1), word })
    }

    fn name(self) -> &'a str {
        self.file.slice(self.word)
    }
}

pub(super) fn cure(help: &str) -> String {
    format!("**To avoid it:** {}.", prose(help))
}

/// Adds what a finding's message leaves out, less what the card of its variable or access says already.
fn advise(card: &mut Card, found: &Diagnostic, is_among_others: bool) {
    let joined = |texts: &[String]| texts.iter().map(|text| sentence(text)).collect::<Vec<_>>().join(" ");
    let is_told = has_card(found);
    // A name in the subscript of a costly access is not what the advice is about.
    if is_told && found.span != card.span {
        return;
    }
    if let Some((first, rest)) =
        found.help.split_first().filter(|(first, _)| !card.cures.contains(&cure(first)))
    {
        card.cures.push(match is_among_others {
            true => format!("**{}:** {}", found.rule, sentence(first)),
            false => cure(first),
        });
        card.details.push(joined(rest));
    }
    match found.whole_impact().filter(|_| is_told) {
        Some(impact) => card.details.insert(card.details.len().min(1), sentence(&impact.sentence())),
        None if is_told => {}
        None => card.details.insert(0, joined(&found.notes)),
    }
}

/// Whether the card of its access or variable gives its figures.
fn has_card(found: &Diagnostic) -> bool {
    let rules =
        [&bank_conflict::RULE, &uncoalesced_access::RULE, &constant_divergence::RULE, &local_memory::RULE];
    rules.iter().any(|rule| rule.name == found.rule)
}

/// The array or pointer that starts an access stands for the access; any other name for itself, and so does
/// a tensor that is handed to a call.
fn card(seen: Seen, cursor: Cursor) -> Option<Card> {
    let variable = variable::at(seen, cursor);
    if let Some(tensor) = variable.and_then(|placement| tensor::card(seen, placement, cursor.word)) {
        return access::at(seen, cursor).filter(|card| card.span.start == cursor.word.start).or(Some(tensor));
    }
    let starts =
        |card: &Card| !cursor.file.slice(Span { end: cursor.word.start, ..card.span }).contains(['[', '+']);
    let access = access::at(seen, cursor).filter(|card| variable.is_none() || starts(card));
    match variable {
        Some(placement) if access.is_none() => Some(variable::card(seen, placement, cursor.word)),
        Some(_) => limit::added(seen, cursor, access),
        None => {
            // A library's wait or copy also casts an address, which says least.
            let others = [wait::at, call::by_hardware, cast].map(|card| card(seen, cursor));
            let cards = access.into_iter().chain(others.into_iter().flatten());
            limit::added(seen, cursor, cards.min_by_key(|card| card.span.range().len()))
        }
    }
}

/// An address that is turned into a number.
fn cast(seen: Seen, cursor: Cursor) -> Option<Card> {
    let spaces = &seen.instance.facts.spaces;
    let here = spaces
        .shared_offsets
        .iter()
        .chain(&spaces.integers)
        .filter(|cast| seen.now(cast.span).contains(cursor.character));
    let cast = here.min_by_key(|cast| cast.span.range().len())?;
    let details = vec![sentence(&seen.read(|cx| lint::describe_address(cx, cast)))];
    Some(Card {
        span: seen.now(cast.span),
        headline: "**An address as a number**".to_owned(),
        details,
        ..Card::default()
    })
}

fn combined(mut cards: Vec<(Seen, Card)>) -> Option<Card> {
    cards.sort_by_key(|(_, card)| std::cmp::Reverse(card.weight));
    let headlines = cards.iter().map(|(seen, card)| (*seen, card.headline.clone()));
    let differences = differences(headlines.collect());
    let (_, mut card) = cards.into_iter().next()?;
    card.details.push(differences);
    Some(card)
}

/// Which instances have the first one's answer, and what the others have. Empty if all agree.
fn differences(answers: Vec<(Seen, String)>) -> String {
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for (seen, answer) in answers {
        match groups.iter_mut().find(|(known, _)| *known == answer) {
            Some((_, labels)) if labels.contains(&seen.label()) => {}
            Some((_, labels)) => labels.push(seen.label()),
            None => groups.push((answer, vec![seen.label()])),
        }
    }
    let [(first, shown), others @ ..] = &groups[..] else { return String::new() };
    if others.is_empty() {
        return String::new();
    }
    let news = |answer: &str| {
        let parts: Vec<&str> =
            answer.split(" · ").filter(|&part| !first.split(" · ").any(|known| known == part)).collect();
        if parts.is_empty() { answer.to_owned() } else { parts.join(" · ") }
    };
    let lines = others
        .iter()
        .map(|(answer, labels)| format!("{}: {}", some_of(labels), news(answer).replace("**", "")));
    paragraphs([
        format!("That is in {}. Elsewhere:", some_of(shown)),
        bullets(at_most(MOST_DIFFERENCES, lines.collect())),
    ])
}

fn some_of(labels: &[String]) -> String {
    match labels {
        [first, rest @ ..] if rest.len() > 1 => format!("{first} and {} more", rest.len()),
        _ => words::list(labels, "and"),
    }
}

/// The first items of a list, and how many more there are.
fn at_most(limit: usize, mut items: Vec<String>) -> Vec<String> {
    if items.len() > limit + 1 {
        let more = items.split_off(limit).len();
        items.push(format!("and {more} more"));
    }
    items
}
