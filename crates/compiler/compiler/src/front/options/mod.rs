//! The options of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

mod words;

use std::iter::Peekable;

use crate::limits;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    C10,
    C11,
    #[default]
    C12,
    C20,
    C30,
    C31,
    Cpp10,
    Cpp2021,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub language: Language,
    /// Arguments for `clang -cc1`, in their order.
    pub for_clang: Vec<Vec<u8>>,
    pub line_tables: bool,
    /// The line tables also hold the text of each file.
    pub embed_source: bool,
    /// The debug information also has types and variables.
    pub describes_variables: bool,
    pub rounds_divisions: bool,
    pub flush_denormals: bool,
    pub uniform_groups: bool,
    /// The most registers for a thread of an NVIDIA GPU.
    pub register_limit: Option<u32>,
    pub create_library: bool,
    pub enable_link_options: bool,
}

const FOR_CLANG: [&str; 12] = [
    "-cl-single-precision-constant",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-ffp-contract=off",
    "-ffp-contract=on",
    "-ffp-contract=fast",
    "-pedantic",
    "-pedantic-errors",
    "-w",
];

/// Hints that change no result, and other vendors' tuning.
const IGNORED: &str = "-cl-opt-disable -cl-strict-aliasing -cl-no-subgroup-ifp -cl-kernel-arg-info -g0 -O -O0 -O1 -O2 \
    -O3 -O4 -O5 -Os -Oz -Ofast -ffast-math -fno-fast-math -funroll-loops -fno-unroll-loops -finline -fno-inline \
    -finline-functions -fstrict-aliasing -fno-strict-aliasing -fno-builtin -fdiagnostics-color -profiling -legacy \
    -nolegacy -auto-prefetch -verbose -v";
const IGNORED_FAMILIES: &str = "-cl-nv- -nv- -cl-intel- -ze- -cl-amd- -cl-arm- -cl-qcom- -qcom- -cl-ext= -fbin- \
    -fno-bin- -save-temps -auto-prefetch-level= -fmad= -fdiagnostics-color= -ferror-limit=";
const IGNORED_WITH_VALUE: [&str; 4] = ["-s", "-mllvm", "-igc_opts", "-cl-nv-opt-level"];

type Words = Peekable<std::vec::IntoIter<Vec<u8>>>;

impl Options {
    /// The options of a compilation or a build.
    pub fn for_compiling(text: &[u8]) -> Result<Self, String> {
        let options = Self::parse(text)?;
        if options.create_library || options.enable_link_options {
            return Err("`-create-library` and `-enable-link-options` are options of the linker".into());
        }
        Ok(options)
    }

    /// Compiler options are accepted too, since many programs pass one string to both steps.
    pub fn for_linking(text: &[u8]) -> Result<Self, String> {
        let options = Self::parse(text)?;
        if options.enable_link_options && !options.create_library {
            return Err("`-enable-link-options` needs `-create-library`".into());
        }
        Ok(options)
    }

    fn parse(text: &[u8]) -> Result<Self, String> {
        if text.len() > limits::OPTION_BYTES {
            return Err(format!("the options are over the limit of {} MiB", limits::OPTION_BYTES >> 20));
        }
        let mut options = Self::default();
        let mut words = words::split(text)?.into_iter().peekable();
        while let Some(word) = words.next() {
            match ["-D", "-U", "-I", "-include", "-isystem"].into_iter().find(|flag| word.starts_with(flag.as_bytes()))
            {
                Some(flag) => options.add_preprocessor_option(flag, &word[flag.len()..], &mut words)?,
                None => options.add(&String::from_utf8_lossy(&word), &mut words)?,
            }
        }
        Ok(options)
    }

    fn add_preprocessor_option(&mut self, flag: &str, attached: &[u8], words: &mut Words) -> Result<(), String> {
        // Programs that join lists of macros leave a bare `-D` for an empty one.
        if flag == "-D" && attached.is_empty() && words.peek().is_some_and(|next| next.starts_with(b"-")) {
            return Ok(());
        }
        let mut value = if attached.is_empty() { value_of(flag, words)? } else { attached.to_vec() };
        if flag == "-D" {
            value.extend(words.next_if(|next| next.starts_with(b"=")).unwrap_or_default());
            if value.ends_with(b"=") {
                value.extend(words.next_if(|next| !looks_like_option(next)).unwrap_or_default());
            }
        }
        if !value.is_empty() {
            self.for_clang.extend([flag.into(), value]);
        }
        Ok(())
    }

    fn add(&mut self, word: &str, words: &mut Words) -> Result<(), String> {
        if let Some(version) = word.strip_prefix("-cl-std=").or_else(|| word.strip_prefix("-std=")) {
            self.language = language(version)?;
            return Ok(());
        }
        if let Some(count) = word.strip_prefix("-cl-nv-maxrregcount=") {
            return self.limit_registers(count);
        }
        match word {
            "" => {}
            "-cl-nv-maxrregcount" => self.limit_registers(&String::from_utf8_lossy(&value_of(word, words)?))?,
            "-g" | "-g2" | "-g3" | "-ggdb" => {
                (self.line_tables, self.embed_source, self.describes_variables) = (true, true, true);
            }
            "-g1" | "-gline-tables-only" => self.line_tables = true,
            "-gembed-source" => self.embed_source = true,
            "-cl-fp32-correctly-rounded-divide-sqrt" => {
                self.rounds_divisions = true;
                self.for_clang.push(word.into());
            }
            "-cl-denorms-are-zero" => self.flush_denormals = true,
            "-cl-uniform-work-group-size" => self.uniform_groups = true,
            "-create-library" => self.create_library = true,
            "-enable-link-options" => self.enable_link_options = true,
            "-x" => match &value_of(word, words)?[..] {
                b"cl" => {}
                b"clc++" | b"clcpp" => self.language = Language::Cpp10,
                other => return Err(format!("`-x {}` names no known language", String::from_utf8_lossy(other))),
            },
            _ if FOR_CLANG.contains(&word) || is_warning_option(word) => self.for_clang.push(word.into()),
            _ if IGNORED_WITH_VALUE.contains(&word) => drop(value_of(word, words)?),
            _ if IGNORED.split_whitespace().any(|ignored| word == ignored) => {}
            _ if IGNORED_FAMILIES.split_whitespace().any(|family| word.starts_with(family)) => {}
            _ => return Err(format!("unknown option `{word}`")),
        }
        Ok(())
    }

    /// Zero means no limit.
    fn limit_registers(&mut self, count: &str) -> Result<(), String> {
        let count: u32 = count.parse().map_err(|_| format!("`-cl-nv-maxrregcount` needs a number, not `{count}`"))?;
        self.register_limit = (count > 0).then_some(count);
        Ok(())
    }
}

fn value_of(flag: &str, words: &mut Words) -> Result<Vec<u8>, String> {
    words.next().ok_or_else(|| format!("`{flag}` needs a value"))
}

fn looks_like_option(word: &[u8]) -> bool {
    matches!(word, [b'-', letter, ..] if letter.is_ascii_alphabetic())
}

fn is_warning_option(word: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-=+#".contains(&byte));
    word.strip_prefix("-W").is_some_and(|name| !name.is_empty() && is_name(name))
}

fn language(version: &str) -> Result<Language, String> {
    Ok(match &*version.to_ascii_uppercase() {
        "CL" | "CL1.0" => Language::C10,
        "CL1.1" => Language::C11,
        "CL1.2" => Language::C12,
        "CL2.0" => Language::C20,
        "CL3.0" => Language::C30,
        "CL3.1" => Language::C31,
        "CLC++" | "CLC++1.0" => Language::Cpp10,
        "CLC++2021" => Language::Cpp2021,
        _ => return Err(format!("`-cl-std={version}` names no version of OpenCL C or C++ for OpenCL")),
    })
}
