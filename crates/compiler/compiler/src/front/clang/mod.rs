//! The front end for OpenCL C and C++ for OpenCL.

mod assembly;
mod declarations;
pub mod extensions;
mod files;
mod tidy;

use std::ffi::CString;

use ferrocl_abi::message::{Compile, Dialect, FileUse};
use ferrocl_llvm::{Context, Module};

pub use self::files::Files;
use crate::front::options::{Language, Options};
use crate::{limits, native, portable};

const PRELUDE_NAME: &str = "/<ferrocl>/opencl-c-base.h";
const PRELUDE: &str = concat!(
    "#pragma clang system_header\n",
    include_str!(concat!(env!("OUT_DIR"), "/base.h")),
    include_str!("prelude.h"),
);

/// `-O2` runs no pass here. It makes Clang write IR that is meant to be optimised. Kernels cast pointers freely, so
/// there is no type-based aliasing. Clang would fold a cast of a constant that is out of range to poison.
const ALWAYS: &str = "-triple spir64 -O2 -relaxed-aliasing -fdeclare-opencl-builtins -cl-kernel-arg-info \
    -nostdsysteminc -nobuiltininc -fno-threadsafe-statics -fno-use-cxa-atexit -fno-rtti -ferror-limit 20 -fno-ident \
    -fno-strict-float-cast-overflow -fno-strict-return \
    -fmacro-backtrace-limit=6 -D__OPENCL_VERSION__=310 -DCL_VERSION_3_1=310 -I.";

/// What Clang has turned into errors over the years, and other drivers still build.
const ONLY_WARNINGS: [&str; 6] = [
    "incompatible-pointer-types",
    "incompatible-function-pointer-types",
    "int-conversion",
    "implicit-int",
    "return-mismatch",
    "c++11-narrowing",
];
const SILENT: [&str; 4] = ["unknown-warning-option", "ignored-pragmas", "invalid-source-encoding", "null-character"];

pub struct Translated {
    pub module: Module,
    pub log: String,
    pub files: Vec<FileUse>,
    pub repeatable: bool,
}

/// An error is the build log.
pub fn translate(
    context: Context,
    request: &Compile,
    options: &Options,
    name: &str,
    source: &[u8],
) -> Result<Translated, String> {
    let run = |prelude: &str| {
        let mut files = Files::new(&request.working_folder);
        files.embed(PRELUDE_NAME.as_bytes(), prelude.as_bytes());
        files.embed(name.as_bytes(), source);
        for (name, content) in &request.headers {
            files.embed(name, content);
        }
        (native::clang(context, &arguments(options, &request.dialect), name, &mut files), files)
    };
    let is_complete = |(translation, files): &(native::Translation, Files)| {
        let after_prelude = files.texts().skip(1);
        !after_prelude.chain([translation.log.as_bytes()]).any(declarations::are_named_in)
    };
    let plain = if declarations::are_named_in(source) { None } else { Some(run(PRELUDE)).filter(is_complete) };
    let (translation, files) = plain.unwrap_or_else(|| run(&[PRELUDE, declarations::HEADER].concat()));
    let log = shortened(translation.log);
    match (translation.module, files.passed_limit) {
        (_, Some(limit)) => Err(format!("error: {limit}\n")),
        (Some(module), None) => {
            tidy::tidy(module, options.language, &request.dialect);
            if options.describes_variables {
                module.set_flag(portable::DESCRIBES_VARIABLES);
            }
            Ok(Translated { module, log, files: files.uses, repeatable: !translation.uses_time })
        }
        (None, None) => Err(log),
    }
}

fn shortened(mut log: String) -> String {
    if log.len() > limits::LOG_BYTES {
        let cut = (0..=limits::LOG_BYTES).rfind(|&at| log.is_char_boundary(at)).unwrap_or_default();
        let errors: Vec<_> = log[cut..].lines().filter(|line| line.contains(" error: ")).collect();
        log = format!("{}\n[the log is cut at {} MiB]\n{}", &log[..cut], limits::LOG_BYTES >> 20, errors.join("\n"));
    }
    log
}

fn arguments(options: &Options, dialect: &Dialect) -> Vec<CString> {
    let mut line = format!("{ALWAYS} -include {PRELUDE_NAME} -fbracket-depth {} ", limits::NESTING);
    line += language_arguments(options.language);
    line += &feature_arguments(options.language, dialect);
    let has = |option: &str| options.for_clang.iter().any(|word| word == option.as_bytes());
    if !has("-Werror") || has("-w") {
        line.extend(ONLY_WARNINGS.map(|warning| format!(" -Wno-error={warning}")));
    }
    line.extend(SILENT.map(|warning| format!(" -Wno-{warning}")));
    if options.line_tables {
        line += if options.describes_variables {
            " -debug-info-kind=standalone"
        } else {
            " -debug-info-kind=line-tables-only"
        };
        // With version 5, gdb would show each file by its whole path.
        line += if options.embed_source { " -dwarf-version=4 -gembed-source" } else { " -dwarf-version=4" };
    }
    let words = line.split_whitespace().map(Vec::from).chain(options.for_clang.iter().cloned());
    words.filter_map(|word| CString::new(word).ok()).collect()
}

fn language_arguments(language: Language) -> &'static str {
    match language {
        Language::C10 => "-x cl -cl-std=CL1.0",
        Language::C11 => "-x cl -cl-std=CL1.1",
        Language::C12 => "-x cl -cl-std=CL1.2",
        Language::C20 => "-x cl -cl-std=CL2.0",
        Language::C30 => "-x cl -cl-std=CL3.0",
        // Clang does not know 3.1, which only makes extensions core.
        Language::C31 => "-x cl -cl-std=CL3.0 -D__FERROCL_C_3_1__",
        Language::Cpp10 => "-x clcpp -cl-std=CLC++1.0",
        Language::Cpp2021 => "-x clcpp -cl-std=CLC++2021",
    }
}

/// Clang defines the macros only of the extensions that it knows, and of many only from OpenCL C 2.0.
fn feature_arguments(language: Language, dialect: &Dialect) -> String {
    let needs_2_0 = |name: &str| {
        name == "cl_ext_float_atomics" || name.starts_with("__") && !name.starts_with("__opencl_c_integer_dot_product")
    };
    let offered = || dialect.features.iter().filter(|name| language >= Language::C20 || !needs_2_0(name));
    let mut line = " -cl-ext=-all,+cl_clang_storage_class_specifiers".to_owned();
    line.extend(offered().map(|name| format!(",+{name}")));
    line.extend(offered().map(|name| format!(" -D{name}=1")));
    if dialect.features.iter().any(|name| name == "__opencl_c_images") {
        line += " -D__IMAGE_SUPPORT__=1";
    }
    line
}
