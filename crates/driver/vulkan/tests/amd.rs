//! AMD's compiler, in Mesa's RADV, makes a pipeline of every kernel of the benchmarks and of the compiler's tests.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ferrocl_abi::code::{Facts, Format, Tier, Version};
use ferrocl_abi::message::{Compile, Generate, Source};
use ferrocl_abi::target::Target;
use ferrocl_abi::vulkan::{Arithmetic, Profile};
use ferrocl_jit::compiler;
use ferrocl_testkit::vulkan;
use ferrocl_vulkan::OfflineGpu;

const FAMILY: &str = "RADV_FORCE_FAMILY";
const FOLDERS: [&str; 5] = [
    "bench/kernels",
    "bench/yardstick/kernels",
    "crates/compiler/compiler/filetests/vulkan",
    "crates/compiler/compiler/tests/kernels",
    "crates/driver/cuda/tests/launches",
];

fn sources() -> Vec<PathBuf> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..");
    let files = FOLDERS.iter().flat_map(|folder| fs::read_dir(repository.join(folder)).unwrap());
    files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("cl".as_ref())).collect()
}

/// A test runs again in a child, since the driver reads its settings from the environment.
fn compile_all_for(family: &str, assumed: Arithmetic, tier: Tier) {
    if env::var_os(FAMILY).is_none() {
        let mut child = Command::new(env::current_exe().unwrap());
        child.args([family, "--nocapture"]).envs(vulkan::settings("")).env(FAMILY, family);
        child.env("VK_ICD_FILENAMES", vulkan::driver_file("radeon"));
        let output = child.env("FERROCL_COMPILER", ferrocl_testkit::stage().join("libexec/ferrocl-compiler")).output();
        let output = output.unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success() && said.contains(" 1 passed"), "{}\n{said}", output.status);
        return vulkan::assert_valid(&said);
    }
    let gpu = OfflineGpu::open(assumed).unwrap();
    let (target, mut pipelines) = (Target::Vulkan(gpu.profile), 0);
    for path in sources() {
        let request = Compile {
            source: Source::Text { name: path.display().to_string(), text: fs::read(&path).unwrap().into() },
            options: b"-cl-std=CL3.0 -DNONCE=1 -Dclock_read_device()=0".into(),
            headers: Vec::new(),
            link: true,
            // The compiler makes up for a `half` that the GPU lacks.
            dialect: Target::Vulkan(Profile::TYPICAL).dialect(),
            working_folder: "/".into(),
        };
        let program = compiler::compile(&request).unwrap_or_else(|failure| panic!("{}", failure.log)).program;
        for kernel in &program.kernels {
            println!("{}", kernel.name);
            let (threads, is_full) = (kernel.required_local_size.unwrap_or([32, 4, 1]), tier == Tier::Full);
            let local_size = is_full.then_some(threads);
            let facts = Facts { narrow: is_full, disjoint: is_full, aligned: is_full, local_size, ..Facts::default() };
            let version = Version { tier, facts, ..Version::default() };
            let (program, kernel, target) = (program.clone(), kernel.name.clone(), target.clone());
            let code = compiler::generate(&Generate { program, kernel, target, version, format: Format::Loadable });
            // SAFETY: the code is for this profile, and any GPU of AMD's takes such groups.
            unsafe { gpu.make_pipeline(&code.unwrap_or_else(|failure| panic!("{}", failure.log)), threads, 1024) }
                .unwrap();
            pipelines += 1;
        }
    }
    assert!(pipelines > 80, "only {pipelines} kernels were found");
}

#[test]
fn navi21_takes_the_full_versions() {
    compile_all_for("navi21", Arithmetic::KEEPS_DENORMALS | Arithmetic::FUSED_FMA, Tier::Full);
}

#[test]
fn polaris10_takes_the_quick_versions() {
    compile_all_for("polaris10", Arithmetic::KEEPS_DENORMALS, Tier::Quick);
}
