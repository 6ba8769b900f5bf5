//! From source or SPIR-V to portable IR.

use ferrocl_abi::message::{Built, Cause, Compile, Failure, Source};
use ferrocl_abi::program::ProgramKind;
use ferrocl_llvm::{Context, Module};

use super::spirv;
use crate::front::clang::{self, Translated};
use crate::front::options::Options;
use crate::portable::{self, FLUSHES_DENORMALS, REGISTER_LIMIT, UNIFORM_GROUPS};
use crate::{failure, link};

pub fn compile(context: Context, request: &Compile) -> Result<Built, Failure> {
    let options = Options::for_compiling(&request.options).map_err(|cause| failure(Cause::Options, &cause))?;
    let Translated { module, log, files, repeatable } = match &request.source {
        Source::Text { name, text } => clang::translate(context, request, &options, name, text)
            .map_err(|log| Failure { cause: Cause::Program, log })?,
        Source::SpirV { words, constants } => spirv::translate(context, words, constants, &request.dialect, &options)
            .map_err(|cause| failure(Cause::Program, &cause))?,
    };
    module.verify().map_err(|cause| failure(Cause::Program, &format!("the program is not valid: {cause}")))?;
    apply(module, &options);
    let program = if request.link {
        link::executable(module, &request.options).map_err(|cause| {
            let error = failure(Cause::Program, &cause);
            Failure { log: format!("{log}{}", error.log), ..error }
        })?
    } else {
        link::unfinished(module, ProgramKind::Object, &request.options)
    };
    Ok(Built { log: log + &link::refusals::warnings(&program), program, files, repeatable })
}

/// Records the options that hold for whole kernels.
pub fn apply(module: Module, options: &Options) {
    for kernel in portable::kernels(module) {
        for (property, set) in [(UNIFORM_GROUPS, options.uniform_groups), (FLUSHES_DENORMALS, options.flush_denormals)]
        {
            if set {
                kernel.set_property(property, "");
            }
        }
        if let Some(limit) = options.register_limit {
            kernel.set_property(REGISTER_LIMIT, &limit.to_string());
        }
    }
}
