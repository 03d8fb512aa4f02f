//! `cudalint rule`

use lint::Rule;
use serde_json::{Value, json};

use super::common::TextOrJson;
use super::{Outcome, Status};
use crate::output::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The rule to explain; with none, all are listed
    #[arg(value_parser = |name: &str| ide::settings::rule_named(name).map(|rule| rule.name))]
    name: Option<&'static str>,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

pub fn run(args: Args) -> Outcome {
    let all = lint::rules::ALL.iter().copied();
    terminal::print(&match (args.name.and_then(lint::rules::find), args.format) {
        (Some(rule), TextOrJson::Text) => {
            format!("# {} (default: {})\n\n{}", rule.name, rule.level.name(), rule.doc())
        }
        (Some(rule), TextOrJson::Json) => format!("{:#}\n", described(rule)),
        (None, TextOrJson::Text) => {
            all.map(|rule| format!("{:21} {:8} {}\n", rule.name, rule.level.name(), rule.summary())).collect()
        }
        (None, TextOrJson::Json) => {
            format!("{:#}\n", json!({"version": 1, "rules": all.map(described).collect::<Value>()}))
        }
    })?;
    Ok(Status::Clean)
}

fn described(rule: &Rule) -> Value {
    json!({"name": rule.name, "default": rule.level.name(), "summary": rule.summary(), "doc": rule.doc()})
}
