//! The document of `why -json`.

use std::io::{self, Write};

use serde_json::{Value as Json, json};

use super::plan::{actions, link, notes};
use super::{Shown, filled};
use crate::story::Root;
use crate::why::{Account, Answer, Remark};

/// Each change upstream is listed once, however many follow from it.
pub fn why(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    let asked = || answer.accounts.iter().filter_map(|account| account.change.as_ref());
    let upstream = answer.upstream(asked(), |_| true);
    let roots = answer.roots(asked().chain(upstream.iter().copied()));
    let upstream = upstream.iter().map(|change| {
        let mut json = notes(&change.metadata);
        json["address"] = json!(Shown(&change.addr));
        json["actions"] = json!(actions(change.action));
        json
    });
    let document = json!({
        "format_version": "1.0",
        "objects": answer.accounts.iter().map(account).collect::<Json>(),
        "upstream": upstream.collect::<Json>(),
        "roots": roots.iter().map(root).collect::<Json>(),
    });
    super::write(out, &document)
}

fn account(account: &Account) -> Json {
    let value = |Remark { quality, attributes, summary, chain }: &Remark| {
        let chain: Json = chain.iter().map(link).collect();
        json!({"quality": quality, "attributes": attributes, "summary": summary, "chain": chain})
    };
    let change = account.change.as_ref();
    let mut json = change.map_or_else(|| notes(&Default::default()), |it| notes(&it.metadata));
    json["address"] = json!(account.address);
    json["actions"] = json!(actions(account.action));
    json["summary"] = json!(account.fate);
    json["values"] = account.values.iter().map(value).collect();
    if let Some(key) = change.and_then(|it| it.deposed.as_ref()) {
        json["deposed"] = json!(key);
    }
    if !account.create_first.is_empty() {
        json["create_before_destroy_from"] = account.create_first.iter().map(link).collect();
    }
    json
}

fn root(Root { kind, title, place }: &Root) -> Json {
    filled([
        ("kind", json!(kind)),
        ("summary", json!(title)),
        ("filename", json!(place.as_ref().map(|it| &it.file))),
        ("line", json!(place.as_ref().map(|it| it.line))),
    ])
}
