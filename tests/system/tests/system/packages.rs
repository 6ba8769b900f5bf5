//! Each package runs a kernel from outside the checkout.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ferrocl_testkit::python;

use crate::support::{Sandbox, assert_contains, host, output_of, repository};

const WITH_PYOPENCL: &str = "
import pyopencl, pyopencl.array, numpy
[platform] = [platform for platform in pyopencl.get_platforms() if platform.name == 'Ferrocl']
queue = pyopencl.CommandQueue(pyopencl.Context(platform.get_devices(pyopencl.device_type.CPU)))
print((pyopencl.array.arange(queue, 100, dtype=numpy.int32) * 2).get().sum())
";

/// The manual's commands must name the file, in full or with one `*`.
fn assert_is_in_the_manual(package: &str) {
    let name = package.rsplit('/').next().unwrap();
    let manual = fs::read_to_string(repository().join("docs/install.md")).unwrap();
    let names_it = |word: &str| match word.split_once('*') {
        Some((start, end)) => start.starts_with("ferrocl") && name.starts_with(start) && name.ends_with(end),
        None => word == name,
    };
    assert!(manual.split([' ', '/', '\n']).any(names_it), "docs/install.md does not name {name}");
}

fn pack(sandbox: &Sandbox, kind: &str) -> String {
    let mut dist = Command::new(python());
    dist.arg("-B").arg(repository().join("packaging/dist.py")).arg("--stage").arg(ferrocl_testkit::stage());
    let package = output_of(dist.arg("--into").arg(sandbox.path("dist")).args(["--only", kind])).trim_end().to_owned();
    assert_is_in_the_manual(&package);
    package
}

#[track_caller]
fn assert_is_complete(notices: &Path) {
    let notices = fs::read_to_string(notices).unwrap();
    for phrase in ["LLVM Exceptions", "GCC RUNTIME LIBRARY EXCEPTION", "Mark Adler", "blake3", "Zstandard"] {
        assert_contains(&notices, phrase);
    }
}

fn assert_has_notices(prefix: &Path) {
    assert_is_complete(&prefix.join("share/doc/ferrocl/THIRD-PARTY-NOTICES"));
}

#[test]
fn the_tarball_runs_where_it_is_unpacked() {
    let sandbox = Sandbox::new();
    output_of(sandbox.tool("tar").args(["--strip-components=1", "-xf", &pack(&sandbox, "tarball")]));
    sandbox.run_through(&sandbox.path("bin/ferrocl"));
    assert_has_notices(&sandbox.path(""));
}

#[test]
fn the_debian_package_registers_the_driver() {
    let mut sandbox = Sandbox::new();
    output_of(sandbox.tool("dpkg-deb").args(["--extract", &pack(&sandbox, "deb"), "root"]));
    sandbox.run_through(&sandbox.path("root/usr/bin/ferrocl"));
    let registered = fs::read_to_string(sandbox.path("root/etc/OpenCL/vendors/ferrocl.icd")).unwrap();
    sandbox.driver = sandbox.path(&format!("root{}", registered.trim_end()));
    output_of(sandbox.command(host("guest")).arg("scramble_anew"));
    assert_has_notices(&sandbox.path("root/usr"));
    assert_is_complete(&sandbox.path("root/usr/share/doc/ferrocl/copyright"));
}

#[test]
fn pyopencl_finds_the_wheel_with_no_settings() {
    let sandbox = Sandbox::new();
    let site_packages = |python: &Path| {
        let script = "import sysconfig; print(sysconfig.get_path('platlib'), end='')";
        PathBuf::from(output_of(sandbox.command(python).args(["-c", script])))
    };
    output_of(sandbox.tool(python()).args(["-m", "venv", "--without-pip", "venv"]));
    let own_python = sandbox.path("venv/bin/python");
    let (shared, own) = (site_packages(&python()), site_packages(&own_python));
    fs::write(own.join("shared.pth"), shared.to_str().unwrap()).unwrap();
    output_of(sandbox.tool("cp").arg("-R").arg(shared.join("pyopencl")).arg(&own));
    output_of(sandbox.tool(&own_python).args(["-m", "pip", "install", "--no-index", &pack(&sandbox, "wheel")]));

    let mut script = sandbox.command(own_python);
    script.env_remove("OCL_ICD_VENDORS").env("HOME", sandbox.path(""));
    assert_eq!(output_of(script.args(["-c", WITH_PYOPENCL])), "9900\n");
    sandbox.run_through(&sandbox.path("venv/bin/ferrocl"));
    assert_has_notices(&own.join("ferrocl_driver"));
    let info = own.join(concat!("ferrocl-", env!("CARGO_PKG_VERSION"), ".dist-info"));
    assert_contains(&fs::read_to_string(info.join("METADATA")).unwrap(), " AND Apache-2.0 WITH LLVM-exception AND ");
    assert_is_complete(&info.join("licenses/THIRD-PARTY-NOTICES"));

    let mut doctor = sandbox.command(sandbox.path("venv/bin/ferrocl"));
    let report =
        String::from_utf8(doctor.env_remove("OCL_ICD_VENDORS").arg("doctor").output().unwrap().stdout).unwrap();
    assert_contains(&report, "PyOpenCL's own");
    assert_contains(&report, "Ferrocl: it is registered");
}

/// Packing also checks that each crate's dependencies can be published. `make dist` builds from the packages too.
#[test]
fn the_crates_have_their_readme_and_licences() {
    let (sandbox, crates) =
        (Sandbox::new(), ["ferrocl-text", "ferrocl-bindgen", "ferrocl-macros", "ferrocl", "ferrocl-algo"]);
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository()).args([
        "package",
        "--no-verify",
        "--allow-dirty",
        "--exclude-lockfile",
        "--offline",
    ]);
    output_of(cargo.args(crates.map(|name| format!("--package={name}"))).arg("--target-dir").arg(sandbox.path("")));
    for name in crates {
        let package = format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION"));
        let files = output_of(sandbox.tool("tar").args(["-tf", &package]));
        ["README.md", "LICENSE-MIT", "LICENSE-APACHE", "src/lib.rs"]
            .iter()
            .for_each(|file| assert_contains(&files, file));
    }
}

#[test]
fn building_from_source_names_what_is_missing() {
    let sandbox = Sandbox::new();
    symlink("/usr/bin/false", sandbox.path("dpkg-query")).unwrap();
    let path = format!("{}:{}", sandbox.path("").display(), env::var("PATH").unwrap());
    let mut build = sandbox.command(python());
    build.env("PATH", path).env("LLVM_CONFIG", "false").env("PYTHONPATH", repository().join("packaging"));
    let output = build.args(["-B", "-c", "import backend; backend.build_wheel('.')"]).output().unwrap();
    assert!(!output.status.success());
    assert_contains(&String::from_utf8_lossy(&output.stderr), "llvm-22-dev libclang-22-dev");
}
