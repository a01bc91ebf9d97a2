//! What every command starts from.

use std::path::Path;

use firma_config::Assignment;
use firma_project::{Launch, Project, Versions};
use firma_syntax::Diagnostics;

use crate::signals;
use crate::ui::Ui;

pub struct Context {
    pub ui: Ui,
    pub launch: Launch,
    pub assignments: Vec<Assignment>,
}

impl Context {
    /// The root module in the current folder, whichever version it asks for.
    pub fn project_of_any_version(&self) -> Result<Project<'_>, Diagnostics> {
        self.project_in(Path::new("."), Versions::PassedOver)
    }

    /// The root module in the current folder.
    pub fn project(&self) -> Result<Project<'_>, Diagnostics> {
        self.project_in(Path::new("."), Versions::Enforced)
    }

    /// The same, with the root module's files in another folder.
    pub fn project_in(&self, dir: &Path, versions: Versions) -> Result<Project<'_>, Diagnostics> {
        Project::open(dir, versions, &self.launch, &self.assignments, &self.ui)
    }

    /// The root module in the current folder, for work that has to end in good order.
    pub fn interruptible_project(&self) -> Result<Project<'_>, Diagnostics> {
        self.interruptible(self.project()?)
    }

    /// The same, for an edit of the state.
    pub fn project_for_edit(&self) -> Result<Project<'_>, Diagnostics> {
        let mut project = self.interruptible_project()?;
        project.check_versions().map(|()| project)
    }

    /// Has an interrupt stop the project's work, which holds a lock or changes something.
    pub fn interruptible<'a>(&self, project: Project<'a>) -> Result<Project<'a>, Diagnostics> {
        let (announce, interrupt) = (self.ui.interrupt_notice(), project.interrupter());
        let stop = |signal| {
            announce();
            interrupt(signal);
        };
        let control = project.run_control();
        signals::on_interrupt(stop, move || control.prepare_abort())?;
        Ok(project)
    }
}
