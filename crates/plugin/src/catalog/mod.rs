//! What a provider declares, indexed by type and decoded on demand.
//!
//! The AWS provider declares 7 MB, of which a small stack needs 37 KB.

mod cache;
mod cache_key;
mod decode;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use firma_model::{Block, FunctionSignature, Mode, ProviderSchemaSource, ProviderSource, Schema};
use firma_syntax::{Diagnostic, Severity};
use firma_value::Str;
use prost::bytes::Bytes;

use crate::client::complaints;
use crate::connection::Failure;
use crate::process::Process;
use crate::wire::{self, Declarations, Named, Protocol};
pub(crate) use cache::CacheEntry;

/// Asks a running provider for all that it declares.
pub(crate) fn ask(process: &Process) -> Result<Declarations, Diagnostic> {
    let mut schemas: wire::SchemaResponse = process.call(wire::GET_SCHEMA, ())?;
    let identities = match process.connection.call(wire::GET_IDENTITY_SCHEMAS, ()) {
        Err(Failure::Unimplemented) => wire::IdentitySchemasResponse::default(),
        answer => {
            answer.map_err(|failure| process.explain(wire::GET_IDENTITY_SCHEMAS, &failure))?
        }
    };
    schemas.diagnostics.extend(identities.diagnostics);
    let said = complaints(std::mem::take(&mut schemas.diagnostics));
    if let Some(error) = said.iter().find(|complaint| complaint.severity == Severity::Error) {
        let detail =
            format!("The provider {} reports: {}\n\n{}", process.name, error.summary, error.detail);
        return Err(Diagnostic::error("Provider has no usable schema", detail.trim_end()));
    }
    Ok(Declarations {
        protocol: process.connection.protocol.number(),
        schemas,
        identities: identities.entries,
    })
}

struct Entry {
    name: String,
    encoded: Bytes,
    decoded: OnceLock<Result<Arc<Schema>, Diagnostic>>,
}

/// Entries in the order of their names.
struct Index(Vec<Entry>);

impl Index {
    fn new(mut named: Vec<Named>) -> Self {
        named.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        Self(
            named
                .into_iter()
                .map(|Named { name, encoded }| Entry { name, encoded, decoded: OnceLock::new() })
                .collect(),
        )
    }

    fn get(&self, name: &str) -> Option<&Entry> {
        self.0.get(self.0.binary_search_by(|entry| entry.name.as_str().cmp(name)).ok()?)
    }
}

pub(crate) struct PluginCatalog {
    pub capabilities: wire::ServerCapabilities,
    source: ProviderSource,
    protocol: Protocol,
    provider: Arc<Block>,
    provider_meta: Option<Arc<Block>>,
    functions: BTreeMap<Str, FunctionSignature>,
    managed: Index,
    data: Index,
    ephemeral: Index,
    lists: Index,
    identities: Index,
}

impl PluginCatalog {
    pub(crate) fn new(source: &ProviderSource, declared: Declarations) -> Result<Self, Diagnostic> {
        let build = || -> decode::Result<Self> {
            let protocol =
                Protocol::from_number(declared.protocol).ok_or("the protocol is unknown")?;
            let schemas = declared.schemas;
            let block =
                |encoded| decode::schema(protocol, encoded, None).map(|schema| schema.block);
            let meta = Some(block(&schemas.provider_meta)?);
            let function =
                |it: &Named| Ok((it.name.as_str().into(), decode::function(&it.encoded)?));
            Ok(Self {
                capabilities: schemas.capabilities.unwrap_or_default(),
                source: source.clone(),
                protocol,
                provider: block(&schemas.provider)?,
                provider_meta: meta.filter(|_| !schemas.provider_meta.is_empty()),
                functions: schemas.functions.iter().map(function).collect::<decode::Result<_>>()?,
                managed: Index::new(schemas.resources),
                data: Index::new(schemas.data_sources),
                ephemeral: Index::new(schemas.ephemeral_resources),
                lists: Index::new(schemas.lists),
                identities: Index::new(declared.identities),
            })
        };
        build().map_err(|cause| unreadable(source, "itself", &cause.to_string()))
    }

    /// The arguments of a query for objects of this type, if the provider can list them.
    pub(crate) fn list_query(&self, type_name: &str) -> Option<Arc<Block>> {
        Some(self.decoded(self.lists.get(type_name)?, None).ok()?.block.clone())
    }

    fn index(&self, mode: Mode) -> &Index {
        match mode {
            Mode::Managed => &self.managed,
            Mode::Data => &self.data,
            Mode::Ephemeral => &self.ephemeral,
        }
    }

    fn decoded(
        &self,
        entry: &Entry,
        identities: Option<&Index>,
    ) -> Result<Arc<Schema>, Diagnostic> {
        let decode = || {
            let identity = identities
                .and_then(|index| index.get(&entry.name))
                .map(|identity| &identity.encoded);
            let schema = decode::schema(self.protocol, &entry.encoded, identity);
            schema
                .map(Arc::new)
                .map_err(|cause| unreadable(&self.source, &entry.name, &cause.to_string()))
        };
        entry.decoded.get_or_init(decode).clone()
    }
}

impl ProviderSchemaSource for PluginCatalog {
    fn provider(&self) -> Arc<Block> {
        self.provider.clone()
    }

    fn provider_meta(&self) -> Option<Arc<Block>> {
        self.provider_meta.clone()
    }

    fn resource(&self, mode: Mode, type_name: &str) -> Result<Option<Arc<Schema>>, Diagnostic> {
        let identities = (mode == Mode::Managed).then_some(&self.identities);
        self.index(mode).get(type_name).map(|entry| self.decoded(entry, identities)).transpose()
    }

    fn type_names(&self, mode: Mode) -> Vec<Str> {
        self.index(mode).0.iter().map(|entry| entry.name.as_str().into()).collect()
    }

    fn functions(&self) -> &BTreeMap<Str, FunctionSignature> {
        &self.functions
    }
}

fn unreadable(source: &ProviderSource, what: &str, cause: &str) -> Diagnostic {
    let detail = format!(
        "The provider {} describes {what} in a way that cannot be read: {cause}. Try another \
         release of it.",
        source.to_short_string()
    );
    Diagnostic::error("Provider has no usable schema", detail)
}
