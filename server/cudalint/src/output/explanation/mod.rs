//! What `explain` prints.
//!
//! `ide` gives one `Explanation` for each kernel instance, with its sentences already written. The text
//! format is in [`page`], and [`instances`] shortens it for the instances of a template. The concise format
//! and JSON are here.

mod instances;
mod page;

use analysis::storage::{Certainty, Place};
use anstyle::Style;
use gpu::occupancy::{Limiter, Occupancy};
use ide::{AccessRow, Explanation, VariableRow};
use lint::words;
use serde_json::{Value, json};
use source::{Sources, Span};

pub use self::page::Detail;
use super::terminal::{BOLD, GREEN, YELLOW, inert, paint};
use super::{json, place};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    /// A line for each variable and access
    Concise,
    Json,
}

pub fn render(sources: &Sources, all: &[Explanation], format: Format, detail: Detail) -> String {
    match format {
        Format::Text => instances::render(sources, all, detail),
        Format::Concise => all.iter().map(|one| concise(sources, one)).collect(),
        Format::Json => {
            let of_kind = |is_kernel| {
                all.iter()
                    .filter(move |one| one.budget.is_some() == is_kernel)
                    .map(|one| as_json(sources, one))
            };
            let (kernels, functions): (Value, Value) = (of_kind(true).collect(), of_kind(false).collect());
            format!("{:#}\n", json!({"version": json::VERSION, "kernels": kernels, "functions": functions}))
        }
    }
}

fn style_of(place: Place) -> Style {
    match place {
        Place::Local | Place::Unknown => YELLOW,
        _ => GREEN,
    }
}

fn verdict(row: &VariableRow) -> String {
    let hedge = if row.certainty == Certainty::Likely { " (likely)" } else { "" };
    paint(style_of(row.place), &format!("{}{hedge}", row.place.name()))
}

fn variable_head(row: &VariableRow) -> String {
    let callee = row.callee.as_ref().map_or(String::new(), |callee| format!(", in {callee}"));
    format!("{} ({}): {}", paint(BOLD, &row.name), inert(&format!("{}{callee}", row.type_name)), verdict(row))
}

fn quoted(sources: &Sources, span: Span) -> String {
    paint(BOLD, words::code(&sources.text(span)).trim_matches('`'))
}

fn access_head(sources: &Sources, row: &AccessRow) -> String {
    format!("{}: {} {}", quoted(sources, row.span), row.space.name(), row.operation)
}

fn concise(sources: &Sources, one: &Explanation) -> String {
    let line = |span, head: String, body: &str| {
        format!("{}: {head}: {}\n", inert(&place(sources, span)), inert(body))
    };
    let summary: Vec<String> =
        one.summary.iter().map(|(heading, phrase)| format!("{heading} {phrase}")).collect();
    let title = paint(BOLD, &one.title);
    let mut out = line(one.span, title, &[&[one.arch.to_string()], &summary[..]].concat().join("; "));
    out.extend(
        one.gaps
            .iter()
            .map(|gap| line(gap.span, "not understood".to_owned(), &lint::describe_gap(gap).message)),
    );
    out.extend(one.variables.iter().map(|row| line(row.span, variable_head(row), &row.reason)));
    out.extend(one.accesses.iter().map(|row| line(row.span, access_head(sources, row), &row.description)));
    let others = one.addresses.iter().chain(&one.offsets);
    out.extend(others.map(|(span, meaning)| line(*span, quoted(sources, *span), meaning)));
    out
}

fn as_json(sources: &Sources, one: &Explanation) -> Value {
    let variable = |row: &VariableRow| {
        let spaces: Value =
            row.points_into.iter().map(|space| space.map_or("unknown", ir::Space::name)).collect();
        let fields = json!({
            "name": row.name, "type": row.type_name, "bytes": row.bytes, "storage": row.place.name(),
            "certainty": row.certainty.name(), "reason": row.reason, "points_into": spaces,
        });
        json::at(sources, row.span, fields)
    };
    let access = |row: &AccessRow| {
        let fields = json!({
            "space": row.space.name(), "op": row.operation, "width": row.width, "ways": row.ways, "reason": row.description,
            "share": row.share.map(json::estimate),
        });
        json::at(sources, row.span, fields)
    };
    let mut value =
        json::at(sources, one.span, json!({"name": one.name, "template_args": one.template_args}));
    value["arch"] = one.arch.to_string().into();
    value["complete"] = one.gaps.is_empty().into();
    if let Some(budget) = &one.budget {
        value["block"] = json!(budget.shape.map(|shape| shape.block));
        value["block_assumed"] = json!(budget.shape.map(|shape| shape.is_assumed()));
        value["stack_bytes"] = budget.local_bytes.into();
        value["shared_bytes"] = budget.static_shared_bytes.into();
        value["dynamic_shared_bytes"] = budget.dynamic_shared_bytes.into();
        value["constant_bytes"] = budget.constant_bytes.into();
        value["param_bytes"] = budget.param_bytes.into();
        value["registers_estimate"] = budget.registers.into();
        value["work"] = (one.work.as_ref())
            .map(|work| json!({"instructions": json::estimate(work.instructions), "memory": json::estimate(work.memory)}))
            .into();
        value["occupancy"] = budget.occupancy.map(occupancy).into();
    }
    value["variables"] = one.variables.iter().map(variable).collect();
    value["accesses"] = one.accesses.iter().map(access).collect();
    for (field, places) in [("addresses", &one.addresses), ("offsets", &one.offsets)] {
        value[field] =
            places.iter().map(|(span, reason)| json::at(sources, *span, json!({"reason": reason}))).collect();
    }
    value["not_understood"] = one.gaps.iter().map(|gap| json::gap(sources, gap)).collect();
    value
}

fn occupancy(fit: Occupancy) -> Value {
    let limiter = match fit.limiter {
        Limiter::Warps => "warps",
        Limiter::Blocks => "blocks",
        Limiter::SharedMemory => "shared",
        Limiter::Registers => "registers",
    };
    json!({"blocks": fit.blocks, "warps": fit.warps, "percent": fit.percent, "limited_by": limiter})
}
