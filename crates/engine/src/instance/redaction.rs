//! Carries `Marks::REDACTED` from a configuration to its object.
//!
//! The mark starts at `terraform_data.output`, which repeats a sensitive `input`. Other engines
//! leave that copy unmarked, so a sensitive mark on it would fail their configurations, and would
//! plan an update after every switch between engines.

use firma_value::{Marks, Path, Value};

use super::{Site, stored};

impl Site<'_> {
    /// Marks `object` at the paths that `list_paths` returns for each mark, where the schema
    /// calls it sensitive, and where it repeats a secret.
    pub(super) fn mark_paths(
        &self,
        object: &Value,
        list_paths: impl Fn(Marks) -> Vec<Path>,
    ) -> Value {
        let object = stored::marked(&self.schema.block, object, &list_paths(Marks::SENSITIVE))
            .marked_at(&list_paths(Marks::REDACTED), Marks::REDACTED);
        let is_data = &**self.addr.type_name() == "terraform_data";
        let Some((input, output)) =
            object.get("input").zip(object.get("output")).filter(|_| is_data)
        else {
            return object;
        };
        let secret_paths = input.marked_paths(Marks::SENSITIVE | Marks::REDACTED);
        match output.is_known() {
            _ if secret_paths.is_empty() => object,
            true => {
                object.with_attribute("output", output.marked_at(&secret_paths, Marks::REDACTED))
            }
            // This hides the values that readers of the output had before, in a plan.
            false => object.with_attribute("output", output.marked(Marks::REDACTED)),
        }
    }
}
