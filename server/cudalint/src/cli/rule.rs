//! `cudalint rule`

use std::ffi::OsStr;

use clap::builder::{PossibleValue, TypedValueParser};
use lint::Rule;
use serde_json::{Value, json};

use super::common::TextOrJson;
use super::{Outcome, Status};
use crate::output::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The rule to explain; with none, all are listed
    #[arg(value_parser = Name, hide_possible_values = true)]
    name: Option<&'static str>,
    /// How it is written
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

/// Reads a rule's name as the settings do, and gives the names to shell completion.
#[derive(Clone)]
pub struct Name;

impl TypedValueParser for Name {
    type Value = &'static str;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<&'static str, clap::Error> {
        let parse = |name: &str| ide::settings::rule_named(name.trim()).map(|rule| rule.name);
        parse.parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(lint::rules::ALL.iter().map(|rule| PossibleValue::new(rule.name))))
    }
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
