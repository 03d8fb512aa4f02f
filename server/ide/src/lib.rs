//! Settings, caches, check, explain, hover, hints and actions.
