//! Links LLVM statically, so that the compiler runs where none is installed.

use std::env;
use std::path::Path;
use std::process::Command;

const COMPONENTS: [&str; 10] = [
    "aarch64codegen",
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

/// `LLVM_TARGET_LIBDIR` holds the same libraries for another system, whose linker knows its own C++ library.
fn search_folders(config: &str) -> Vec<String> {
    if let Ok(folder) = env::var("LLVM_TARGET_LIBDIR") {
        return vec![folder];
    }
    // An LLVM from conda-forge needs the C++ library that came with it, which may be newer than the system's.
    let library = output(&format!("{}/clang++", output(config, &["--bindir"])), &["-print-file-name=libstdc++.a"]);
    let folder = Path::new(&library).parent().filter(|folder| folder.is_absolute());
    [output(config, &["--libdir"])].into_iter().chain(folder.map(|folder| folder.display().to_string())).collect()
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    println!("cargo::rerun-if-env-changed=LLVM_TARGET_LIBDIR");
    let config = env::var("LLVM_CONFIG").unwrap_or_else(|_| "llvm-config-22".into());
    for folder in search_folders(&config) {
        println!("cargo::rustc-link-search=native={folder}");
    }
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
