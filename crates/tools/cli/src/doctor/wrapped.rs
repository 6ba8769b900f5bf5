//! The drivers that `FERROCL_WRAP` names.

use std::env;

use anyhow::Result;

use super::probe::{Outcome, probe};
use super::{Report, Status};

impl Report {
    /// Must come before this process loads a driver.
    pub(super) fn wrapped_drivers(&mut self) -> Result<()> {
        let drivers = ferrocl_wrap::named_drivers();
        // SAFETY: there is no other thread yet. Ferrocl's own check would load even the drivers that crash.
        unsafe { env::remove_var(ferrocl_wrap::VARIABLE) };
        for driver in drivers {
            let outcomes = match driver.library.as_ref().ok().map(probe).transpose()? {
                Some(Outcome::Failed(cause)) => vec![Err(cause)],
                _ => driver.device_names(),
            };
            let subject = format!("{} in {}", driver.name.display(), ferrocl_wrap::VARIABLE);
            for outcome in outcomes {
                match outcome {
                    Ok(device) => self.add(Status::Ok, &subject, format!("{device} is wrapped"), None),
                    Err(cause) if driver.is_from_folder => self.add(Status::Note, &subject, cause, None),
                    Err(cause) => self.problem(&subject, cause, "repair it, or take it off the list"),
                }
            }
        }
        Ok(())
    }
}
