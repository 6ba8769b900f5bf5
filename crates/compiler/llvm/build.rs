//! Links LLVM statically, so that the compiler runs where none is installed.

use std::env;
use std::process::Command;

const COMPONENTS: [&str; 9] = [
    "x86codegen",
    "x86asmparser",
    "nvptxcodegen",
    "passes",
    "linker",
    "irreader",
    "bitwriter",
    "bitreader",
    "analysis",
];

fn output(program: &str, arguments: &[&str]) -> String {
    let result = Command::new(program).args(arguments).output();
    let output = result.unwrap_or_else(|error| panic!("{program} did not start ({error}); `make` installs it"));
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    let config = env::var("LLVM_CONFIG").unwrap_or_else(|_| "llvm-config-22".into());
    println!("cargo::rustc-link-search=native={}", output(&config, &["--libdir"]));
    let libraries = output(&config, &[&["--link-static", "--libs"], &COMPONENTS[..]].concat());
    for library in libraries.split_whitespace().filter_map(|flag| flag.strip_prefix("-l")) {
        if !library.starts_with("Polly") {
            println!("cargo::rustc-link-lib=static:-bundle={library}");
        }
    }
    for library in ["z", "zstd", "stdc++"] {
        println!("cargo::rustc-link-lib=static:-bundle={library}");
    }
}
