//! Runs provisioners.

use firma_config::{OnFailure, When};
use firma_model::Event;
use firma_value::{Type, Value};

use super::Applier;
use crate::graph::BoundProvisioner;
use crate::instance::Site;
use crate::instance::complaints::Origin;
use crate::walk::{Attempt, Context};

impl Applier<'_> {
    pub(super) fn provision(
        &self,
        site: &Site,
        provisioners: &[BoundProvisioner],
        when: When,
        context: Context,
    ) -> Attempt<()> {
        let (addr, runtime) = (&site.addr, self.walk.runtime);
        for bound in provisioners.iter().filter(|bound| bound.block.when == when) {
            let name = &*bound.block.kind;
            let Some(provisioner) = runtime.provisioners.get(name) else { continue };
            let config = bound.body.evaluate(&context)?.value;
            let connection =
                bound.connection.as_ref().map(|it| it.evaluate(&context)).transpose()?;
            let connection = connection.map_or(Value::null(Type::Dynamic), |decoded| decoded.value);

            let say = |line: &str| {
                runtime.observer.observe(Event::ProvisionerOutput { addr, name, line })
            };
            let is_secret = !config.deep_marks().is_empty();
            runtime.observer.observe(Event::ProvisionerStarted { addr, name });
            if is_secret {
                say("(output is hidden, since the provisioner is given a secret value)");
            }
            let output = |line: &str| {
                if !is_secret {
                    say(line);
                }
            };
            let result = provisioner.run(
                &config.unmarked_deep(),
                &connection.unmarked_deep(),
                &output,
                runtime.stop,
            );
            runtime.observer.observe(Event::ProvisionerFinished {
                addr,
                name,
                failed: result.is_err(),
            });

            let goes_on =
                bound.block.on_failure == OnFailure::Continue && !runtime.stop.is_cancelled();
            if let Some(mut complaint) = result.err().filter(|_| !goes_on) {
                if is_secret {
                    complaint.detail =
                        "What it ran and printed is hidden, since it is given a secret value."
                            .into();
                }
                let origin = Origin {
                    about: Some(addr),
                    span: Some(&bound.block.span),
                    body: None,
                    secrets: Some(&connection),
                };
                return Err(origin.locate(complaint).into());
            }
        }
        Ok(())
    }
}
