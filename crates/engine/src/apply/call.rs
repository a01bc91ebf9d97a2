//! The one call that changes an object, and the check of its answer.

use firma_model::{AppliedChange, ResourceObject};
use firma_syntax::Diagnostics;
use firma_value::{Value, ValueError};

use crate::instance::Site;
use crate::object;

const INCONSISTENT_RESULT: &str = "Provider produced inconsistent result after apply";

/// What a call that changes an object left behind.
pub(super) struct Aftermath {
    /// `None` if nobody knows. Its value is null where there is no object.
    pub object: Option<ResourceObject>,
    pub errors: Diagnostics,
}

/// Has the provider make the change, and checks what it gives back. `prior` and `config` have marks.
pub(super) fn call(
    site: &Site,
    prior: &Value,
    planned: &ResourceObject,
    config: &Value,
) -> Aftermath {
    // A provider stops only the calls that it already has, so a later one would run to its end.
    if site.walk.runtime.stop.is_cancelled() {
        let errors =
            site.error("Interrupted", format!("The change to {} was not begun.", site.addr));
        return Aftermath { object: prior.is_null().then(|| site.nothing()), errors };
    }
    let reply = site.provider.provider.apply_change(
        site.subject(),
        &prior.unmarked_deep(),
        planned,
        &config.unmarked_deep(),
    );
    let secrets = if config.is_null() { prior } else { config };
    let heard = firma_model::ProviderResponse {
        value: reply.value.as_ref().map(|_| ()),
        diagnostics: reply.diagnostics,
    };
    let mut errors = site.accept(Some(secrets), heard).err().unwrap_or_default();
    let Some(AppliedChange { object: remote, legacy_type_system: legacy }) = reply.value else {
        return Aftermath { object: None, errors };
    };

    // A provider returns this if it cannot read an object that it has just created.
    if prior.is_null() && remote.value.is_null() && !errors.has_errors() {
        let detail = format!(
            "The provider {} reported no error for the create of {}, and returned no object. The \
             object may exist. Import it if it does. To create it again, the next apply needs consent.",
            site.provider.addr.source.to_short_string(),
            site.addr
        );
        errors.extend(site.error(INCONSISTENT_RESULT, detail));
        return Aftermath { object: None, errors };
    }

    let block = &site.schema.block;
    let faults = match (planned.value.is_null(), remote.value.is_null()) {
        _ if errors.has_errors() => Vec::new(),
        (true, true) => Vec::new(),
        (true, false) => vec![ValueError::new("the object is still there after its destroy")],
        (false, true) => vec![ValueError::new("the object was there, and is now absent")],
        _ if !remote.value.is_wholly_known() => vec![ValueError::new("a value is still unknown")],
        _ if legacy => Vec::new(),
        _ => object::check_compatible(block, &planned.value, &remote.value),
    };
    errors.collect_result(site.blame(INCONSISTENT_RESULT, faults));
    let value = object::without_write_only(
        block,
        &object::normalize_legacy(block, &remote.value.unknown_as_null()),
    );
    let identity = remote.identity.or_else(|| planned.identity.clone());
    Aftermath {
        object: Some(ResourceObject {
            value: site.marked_like(&value, secrets),
            identity,
            ..remote
        }),
        errors,
    }
}
