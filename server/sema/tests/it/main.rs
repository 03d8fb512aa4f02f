mod gaps;
mod instances;
mod language;
mod launches;
mod support;
