//! Reads a data source.

use firma_model::{OperationKind, ResourceObject};
use firma_state::Object;
use firma_syntax::{Diagnostics, Severity};
use firma_value::{Marks, Value, ValueError};

use super::Instance;
use crate::walk::Attempt;

impl Instance<'_> {
    /// For data, states list only the sensitive paths that come from the configuration.
    pub fn store_data(&self, value: &Value, config: &Value) -> Attempt<Object> {
        let sensitive = config.marked_paths(Marks::SENSITIVE);
        let value = value.unmarked_deep().marked_at(&sensitive, Marks::SENSITIVE);
        let value = value.marked_at(&config.marked_paths(Marks::REDACTED), Marks::REDACTED);
        self.site.store(&ResourceObject::new(value), Object::default())
    }

    /// Gives the marked result. `None` where the read belongs to a `check` block and failed, which only warns.
    pub fn read_data(&self, config: &Value) -> Attempt<Option<Value>> {
        let site = &self.site;
        let read = || {
            let reply = site.provider.provider.read_data(site.subject(), &config.unmarked_deep());
            let value = site
                .checked("a read", ResourceObject::new(site.accept(Some(config), reply)?))?
                .value;
            if value.is_null() {
                site.blame(
                    "Provider produced an invalid object",
                    vec![ValueError::new("the result is null")],
                )?;
            }
            Ok(site.marked_like(&value, config))
        };
        match site.reporting_as(OperationKind::Read, None, None, read, |value| Some(value.clone()))
        {
            Err(errors) if self.declared.block.check.is_some() => {
                site.walk.fail_check(self.seat, &errors);
                if !site.walk.ignores_warnings_of_checks {
                    site.walk.report(as_warnings(errors));
                }
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

fn as_warnings(mut diagnostics: Diagnostics) -> Diagnostics {
    diagnostics.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Warning);
    diagnostics
}
