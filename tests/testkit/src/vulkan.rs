//! The settings that put a child process on lavapipe, Mesa's software driver for Vulkan.

use std::fs;

/// Values of `FERROCL_VULKAN_WITHOUT`: a GPU with memory of its own, and one like those of laptops and phones.
pub const STAGED: &str = "unified-memory";
pub const MODEST: &str = "double,fma,exact-division,denormals";

/// The manifest of one of the system's drivers, such as `lvp` or `radeon`.
pub fn driver_file(name: &str) -> String {
    let paths = fs::read_dir("/usr/share/vulkan/icd.d").into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut paths = paths.map(|path| path.display().to_string());
    let own = [format!("/{name}_icd.{}.json", std::env::consts::ARCH), format!("/{name}_icd.json")];
    paths.find(|path| own.iter().any(|end| path.ends_with(end))).expect("`make test` installs Mesa's drivers")
}

/// Lavapipe is the first device, and the CPU the second. The validation layer prints on standard output.
pub fn settings(without: &str) -> [(&'static str, String); 7] {
    [
        ("FERROCL_BACKENDS", "vulkan,cpu".into()),
        ("FERROCL_VULKAN_WITHOUT", without.into()),
        ("VK_ICD_FILENAMES", driver_file("lvp")),
        ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation".into()),
        ("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT".into()),
        // It would leave a file of the modules that it has checked.
        ("VK_LAYER_DISABLES", "VK_VALIDATION_FEATURE_DISABLE_SHADER_VALIDATION_CACHE_EXT".into()),
        ("MESA_SHADER_CACHE_DISABLE", "true".into()),
    ]
}

/// Fails if the validation layer has printed in this output.
#[track_caller]
pub fn assert_valid(output: &str) {
    let complaint = output.lines().find(|line| line.contains("Validation ") || line.contains("VUID-"));
    assert!(complaint.is_none(), "{}", complaint.unwrap_or_default());
}

/// Runs the tests of the calling executable whose names hold one of the `filters` again, on lavapipe. The caller's own
/// name must hold `lavapipe`, so that it is left out there.
#[track_caller]
pub fn repeat_tests(without: &str, filters: &[&str]) {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(filters).args(["--skip", "lavapipe"]).envs(settings(without)).env(ferrocl::DEVICE_VARIABLE, "gpu");
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && !said.contains(" 0 passed"), "{}\n{said}", output.status);
    assert_valid(&said);
}
