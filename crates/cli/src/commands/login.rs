//! `firma login` and `firma logout`

use clap::Args;
use firma_install::Account;

use super::{DONE, Outcome};
use crate::context::Context;

#[derive(Args)]
pub struct Host {
    /// The host, as a module's or provider's source names it
    #[arg(value_name = "HOST")]
    name: String,
}

impl Host {
    pub fn log_in(self, context: &Context) -> Outcome {
        let (ui, host) = (&context.ui, &self.name);
        let account = Account::open(context.launch.cli_config()?, host)?;
        let login = account.log_in()?;
        let question = format!(
            "firma will open a browser to get a token for {host}, and keep the token in {}.\n  \
             Only 'yes' will be accepted to go on.",
            account.place()
        );
        ui.prompt.require_yes(&question)?;
        ui.say(&format!("If no browser opens, go to:\n\n  {}\n", login.page()));
        // The address is on the screen for a machine that has no browser.
        open::that_detached(login.page()).ok();
        login.finish(|| ui.prompt.line("Create a token on that page, and paste it here.", true))?;
        ui.diagnostics(account.overridden().as_slice());
        ui.say(&format!("Success! You are logged in to {host}."));
        DONE
    }

    pub fn log_out(self, context: &Context) -> Outcome {
        let account = Account::open(context.launch.cli_config()?, &self.name)?;
        account.log_out()?;
        context.ui.diagnostics(account.overridden().as_slice());
        context.ui.say(&format!(
            "Success! No token for {} is stored here any more. The host accepts it until you revoke it there.",
            self.name
        ));
        DONE
    }
}
