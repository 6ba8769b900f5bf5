//! `FERROCL_BACKENDS`, on the CPU and the two GPUs of the stand-in `libcuda`.

use crate::support::{Sandbox, libcuda};

/// The type of each device in order, and the standard error.
fn listing(value: &str) -> (Vec<String>, String) {
    let sandbox = Sandbox::new();
    let mut clinfo = sandbox.tool("clinfo");
    clinfo.env("VK_ICD_FILENAMES", sandbox.path("none.json"));
    let output = clinfo.arg("--raw").env("LD_PRELOAD", libcuda()).env("FERROCL_BACKENDS", value).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let lines = text.lines().filter(|line| line.contains(" CL_DEVICE_TYPE "));
    let types = lines.map(|line| line.rsplit('_').next().unwrap().into()).collect();
    (types, String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_list_chooses_the_back_ends_and_their_order() {
    let cases: [(&str, &[&str]); 5] = [
        ("", &["CPU", "GPU", "GPU"]),
        ("cpu", &["CPU"]),
        ("cuda", &["GPU", "GPU"]),
        ("cuda,cpu", &["GPU", "GPU", "CPU"]),
        (" cpu , cuda,cpu,", &["CPU", "GPU", "GPU"]),
    ];
    for (value, expected) in cases {
        let (types, errors) = listing(value);
        assert_eq!(types, expected, "{value}");
        assert_eq!(errors, "", "{value}");
    }
}

#[test]
fn unknown_names_are_ignored_with_one_line() {
    let (types, errors) = listing("metal,cuda,tpu");
    assert_eq!(types, ["GPU", "GPU"]);
    assert_eq!(
        errors,
        "ferrocl: ignoring metal,tpu in FERROCL_BACKENDS=metal,cuda,tpu: expected cpu or cuda or vulkan or wrap or remote\n"
    );

    let (types, errors) = listing("metal");
    assert_eq!(types, ["CPU", "GPU", "GPU"]);
    assert_eq!(errors.lines().count(), 1);
}
