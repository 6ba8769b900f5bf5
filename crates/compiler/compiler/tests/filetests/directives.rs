//! Reads the comments of a file test, and checks an output against them.

use ferrocl_abi::code::{Debugging, Tier, Version};
use ferrocl_abi::program::Kernel;
use ferrocl_abi::target::{CpuLevel, Processor, Target};
use ferrocl_abi::vulkan::{Arithmetic, Driver, Profile};

#[derive(Default)]
pub struct Directives {
    pub passes: Vec<String>,
    pub options: Option<String>,
    target: String,
    version: String,
    pub sections: Vec<Section>,
}

/// The checks of one output.
pub struct Section {
    pub output: String,
    function: Option<String>,
    checks: Vec<Check>,
}

enum Check {
    Next(String),
    Count(usize, String),
}

impl Directives {
    pub fn parse(text: &str) -> Self {
        let mut all = Self::default();
        let comments =
            text.lines().filter_map(|line| line.trim().strip_prefix("// ").or(line.trim().strip_prefix("; ")));
        for (key, value) in comments.filter_map(|comment| comment.split_once(": ")) {
            let value = value.to_owned();
            match key {
                "passes" => all.passes.extend(value.split_whitespace().map(String::from)),
                "options" => all.options = Some(value),
                "target" => all.target = value,
                "version" => all.version = value,
                "output" => all.sections.push(Section { output: value, function: None, checks: Vec::new() }),
                "function" => all.section().function = Some(value),
                "check" => all.section().checks.push(Check::Next(value)),
                "not" => all.section().checks.push(Check::Count(0, value)),
                _ => {
                    if let Some(count) = key.strip_prefix("count ") {
                        all.section().checks.push(Check::Count(count.parse().unwrap(), value));
                    }
                }
            }
        }
        assert!(!all.sections.is_empty() && all.sections.iter().all(|it| !it.checks.is_empty()), "nothing is checked");
        all
    }

    fn section(&mut self) -> &mut Section {
        self.sections.last_mut().expect("a check follows an `output` line")
    }

    pub fn target(&self) -> Target {
        let mut words = self.target.split_whitespace();
        let name = words.next().unwrap_or("x86-64-v3");
        if let Some(number) = name.strip_prefix("sm_") {
            return Target::Nvidia { compute_capability: number.parse().unwrap() };
        }
        let flushing = (Profile::TYPICAL.single - Arithmetic::KEEPS_DENORMALS) | Arithmetic::FLUSHES_IN_FMA_ALONE;
        let profile = match name {
            "vulkan" => Some(Profile::TYPICAL),
            "vulkan-flushing-fma" => Some(Profile { single: flushing, ..Profile::TYPICAL }),
            "vulkan-minimal" => Some(Profile::MINIMAL),
            _ => None,
        };
        if let Some(profile) = profile {
            let driver = match words.next() {
                None => profile.driver,
                Some("nvidia") => Driver::Nvidia,
                Some(word) => Driver::Lavapipe(word.trim_start_matches("lavapipe=").parse().unwrap()),
            };
            return Target::Vulkan(Profile { driver, ..profile });
        }
        let level = CpuLevel::ALL.into_iter().find(|level| level.name() == name).expect("a known target");
        Target::Cpu(Processor { level, has_fast_gathers: words.next() == Some("fast-gathers") })
    }

    pub fn version(&self, kernel: &Kernel) -> Version {
        let mut version = Version::default();
        for word in self.version.split_whitespace() {
            match word.split_once('=').unwrap_or((word, "")) {
                ("full", _) => version.tier = Tier::Full,
                ("narrow", _) => version.facts.narrow = true,
                ("disjoint", _) => version.facts.disjoint = true,
                ("aligned", _) => version.facts.aligned = true,
                ("1d", _) => version.facts.one_dimensional = true,
                ("early", _) => version.prefers_early_launch = true,
                ("checked", _) => version.checked = true,
                ("debugger", _) => {
                    version.debugging = Some(Debugging { source_folder: "/sources".into(), shows_variables: true });
                }
                ("width", width) => version.width = Some(width.parse().unwrap()),
                ("local", sizes) => {
                    let sizes: Vec<_> = sizes.split(',').map(|size| size.parse().unwrap()).collect();
                    version.facts.local_size = Some(sizes.try_into().unwrap());
                }
                (image, format) if image.starts_with("format") => {
                    let format = u32::from_str_radix(format.trim_start_matches("0x"), 16).unwrap();
                    version.facts.image_formats.push((image["format".len()..].parse().unwrap(), format));
                }
                (argument, value) => {
                    let index: u32 = argument.strip_prefix("arg").expect("a known fact").parse().unwrap();
                    let size = kernel.arguments[index as usize].size as usize;
                    version
                        .facts
                        .values
                        .push((index, value.parse::<i64>().unwrap().to_le_bytes()[..size].to_vec().into()));
                }
            }
        }
        version
    }
}

impl Section {
    pub fn check(&self, mut output: &str) -> Result<(), String> {
        if let Some(name) = &self.function {
            let has_name = |body: &&str| body.lines().next().is_some_and(|head| has(head, name));
            let body = output.split("\ndefine ").skip(1).find(has_name).ok_or(format!("no function `{name}`"))?;
            output = body.split("\n}\n").next().unwrap();
        }
        let mut rest = output.lines();
        for check in &self.checks {
            match check {
                Check::Next(text) if rest.any(|line| has(line, text)) => {}
                Check::Next(text) => return Err(format!("no `{text}` where it is expected in:\n{output}")),
                Check::Count(expected, text) => {
                    let count = output.lines().filter(|line| has(line, text)).count();
                    if count != *expected {
                        return Err(format!("`{text}` is on {count} lines, and not {expected}, of:\n{output}"));
                    }
                }
            }
        }
        Ok(())
    }
}

fn has(line: &str, pattern: &str) -> bool {
    pattern.split("{{}}").try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}
