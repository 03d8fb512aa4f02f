//! The kernels of a file, each with the variables that take memory.

use std::collections::BTreeMap;

use analysis::storage::Place;
use source::Span;

use super::View;
use super::hints::short_bytes;
use super::kernels::Written;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub detail: String,
    pub is_kernel: bool,
    pub span: Span,
    pub extent: Span,
    pub children: Vec<Symbol>,
}

impl View {
    pub fn outline(&self) -> Vec<Symbol> {
        let symbol = |kernel: &Written| Symbol {
            name: kernel.name.name.clone(),
            detail: kernel.summary(),
            is_kernel: true,
            span: kernel.span,
            extent: kernel.extent,
            children: variables(kernel),
        };
        self.kernels().iter().filter(|kernel| !kernel.name.name.is_empty()).map(symbol).collect()
    }
}

/// Each as it is in the first instance in which it takes memory.
fn variables(kernel: &Written) -> Vec<Symbol> {
    let mut symbols = BTreeMap::new();
    for seen in &kernel.instances {
        for placement in &seen.instance.facts.storage.variables {
            let variable = &seen.instance.program.variables[placement.variable];
            let span = seen.now(variable.span);
            if matches!(placement.place, Place::Local | Place::Shared)
                && !variable.name.is_empty()
                && kernel.extent.contains(span)
            {
                let size =
                    placement.bytes.map(|bytes| format!(" {}", short_bytes(bytes))).unwrap_or_default();
                let (name, detail) = (variable.name.clone(), format!("{}{size}", placement.place.name()));
                symbols.entry(span).or_insert(Symbol {
                    name,
                    detail,
                    is_kernel: false,
                    span,
                    extent: span,
                    children: Vec::new(),
                });
            }
        }
    }
    symbols.into_values().collect()
}
