//! What compiling all expressions of one resource may take.

use super::{fault::Fault, pattern::Patterns};
use crate::fuel::Fuel;

/// The work and the memory that are left for the expressions of one resource.
#[derive(Debug, Default)]
pub(crate) struct Budget {
    fuel: Fuel,
    patterns: Patterns,
}

impl Budget {
    /// Runs a compiler on what is left.
    ///
    /// It gives None once the budget is spent, which the expression that spent it has reported.
    pub fn compile<T>(
        &mut self,
        compiler: impl FnOnce(&mut Patterns) -> Result<T, Fault>,
    ) -> Option<Result<T, Fault>> {
        self.fuel.draw(|| ()).ok()?;
        self.patterns.check_size().ok()?;
        let compiled = self.fuel.draw(|| compiler(&mut self.patterns));
        Some(self.patterns.check_size().and_then(|()| compiled?))
    }
}
