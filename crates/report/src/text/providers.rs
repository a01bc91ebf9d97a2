//! The modules as a tree, with the providers that each requires.

use firma_config::{Config, TestFile};
use firma_model::ProviderSource;

/// A line of the tree, and those below it.
struct Branch(String, Vec<Branch>);

/// The lines of `firma providers`. Each test file comes with the modules of its runs.
pub fn providers<'a>(
    config: &Config,
    tests: impl Iterator<Item = (&'a TestFile, Vec<&'a Config>)>,
    stored: impl ExactSizeIterator<Item = &'a ProviderSource>,
) -> Vec<String> {
    let tests = tests.map(|(file, modules)| {
        let runs = file.runs.iter().zip(modules);
        let runs = runs.map(|(run, module)| Branch(format!("run.{}", run.name), branches(module)));
        let name = file.name.trim_end_matches(".tftest.hcl").replace('/', ".");
        Branch(format!("test.{name}"), runs.collect())
    });
    let mut lines = vec!["Providers required by configuration:".into(), ".".into()];
    draw(&branches(config).into_iter().chain(tests).collect::<Vec<_>>(), "", &mut lines);
    if stored.len() > 0 {
        lines.extend([String::new(), "Providers required by state:".into()]);
        lines.extend(stored.map(|source| format!("    provider[{source}]")));
    }
    lines
}

/// The loader limits how deep modules nest, and with that this recursion.
fn branches(config: &Config) -> Vec<Branch> {
    let providers = config.module.required_providers.values();
    let providers =
        providers.map(|it| Branch(format!("provider[{}] {}", it.source, it.versions), Vec::new()));
    let modules = config.children.iter();
    let modules = modules.map(|(name, child)| Branch(format!("module.{name}"), branches(child)));
    providers.chain(modules).collect()
}

fn draw(all: &[Branch], indent: &str, lines: &mut Vec<String>) {
    for (at, Branch(label, below)) in all.iter().enumerate() {
        let (fork, trunk) =
            if at + 1 < all.len() { ("├── ", "│   ") } else { ("└── ", "    ") };
        lines.push(format!("{indent}{fork}{}", label.trim_end()));
        draw(below, &format!("{indent}{trunk}"), lines);
    }
}
