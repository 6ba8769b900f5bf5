//! Compiles the C++ that reaches Clang and lld, links both statically, and makes what kernels are linked with.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const CLANG_LIBRARIES: &str = "Frontend CodeGen Driver Options Serialization Parse Sema APINotes Analysis \
    AnalysisLifetimeSafety ASTMatchers AST Edit Lex Basic Support";
const LLVM_COMPONENTS: &str =
    "lto dtlto option coverage debuginfodwarf frontenddriver frontendhlsl frontendopenmp windowsdriver";

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; `make` installs it"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn llvm_config(arguments: &str) -> String {
    let program = env::var("LLVM_CONFIG").unwrap_or_else(|_| "llvm-config-22".into());
    run(Command::new(program).args(arguments.split_whitespace()))
}

/// lld registers every target that LLVM was built with. Empty functions keep the unused ones out of the executable.
fn write_absent_targets(path: &Path) {
    let mut source = String::new();
    for target in llvm_config("--targets-built").split_whitespace() {
        let absent: &[&str] = match target {
            "X86" | "NVPTX" => &[],
            "AArch64" => &["AsmParser"],
            _ => &["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"],
        };
        for part in absent {
            source += &format!("extern \"C\" void LLVMInitialize{target}{part}() {{}}\n");
        }
    }
    fs::write(path, source).expect("the build folder is writable");
}

/// Every build parses this header, so its comments are left out.
fn write_base_header(clang: &Path, path: &Path) {
    let resources = PathBuf::from(run(Command::new(clang).arg("-print-resource-dir")));
    let header = fs::read_to_string(resources.join("include/opencl-c-base.h")).expect("Clang has its OpenCL header");
    let is_comment = |line: &str| ["//", "/**", "* ", "*/"].iter().any(|start| line.starts_with(start)) || line == "*";
    let code: Vec<_> = header.lines().map(str::trim).filter(|line| !is_comment(line)).collect();
    fs::write(path, code.join("\n") + "\n").expect("the build folder is writable");
}

/// Kernels are linked for either architecture, whichever the compiler runs on.
fn write_kernel_libraries(clang: &Path, out: &Path) {
    let compile = |architecture: &str, flags: &str, source: &str, output: &str| {
        run(Command::new(clang)
            .args([&format!("--target={architecture}-unknown-linux-gnu"), "--no-default-config", source])
            .args(flags.split_whitespace())
            .arg("-o")
            .arg(out.join(output)))
    };
    compile("x86_64", "-O2 -fPIC -ffreestanding -c", "native/half.c", "half.o");
    for architecture in ["x86_64", "aarch64"] {
        for (name, soname) in [("libm", "libm.so.6"), ("libgcc", "libgcc_s.so.1")] {
            let flags = format!("-shared -nostdlib -fno-builtin -fuse-ld=lld -s -Wl,-soname,{soname}");
            compile(architecture, &flags, &format!("native/{name}.c"), &format!("{name}.{architecture}"));
        }
    }
}

fn link_libraries() {
    let llvm = llvm_config(&format!("--link-static --libs {LLVM_COMPONENTS}"));
    let llvm = llvm.split_whitespace().filter_map(|flag| flag.strip_prefix("-l"));
    let llvm = llvm.filter(|name| !name.starts_with("Polly")).map(String::from);
    let clang = CLANG_LIBRARIES.split_whitespace().map(|name| format!("clang{name}"));
    for library in clang.chain(["lldELF".into(), "lldCommon".into()]).chain(llvm) {
        println!("cargo::rustc-link-lib=static:-bundle={library}");
    }
    // A fixed address saves relocating some megabytes of tables at every start.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rustc-link-arg-bins=-Wl,--build-id");
}

fn main() {
    println!("cargo::rerun-if-changed=native");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo names the build folder"));
    let tools = PathBuf::from(llvm_config("--bindir"));
    let clang = tools.join("clang");

    write_base_header(&clang, &out.join("base.h"));
    write_absent_targets(&out.join("absent_targets.cpp"));
    write_kernel_libraries(&clang, &out);

    cc::Build::new()
        .cpp(true)
        .cpp_link_stdlib(None)
        .compiler(tools.join("clang++"))
        .std("c++17")
        .opt_level(1)
        .define("NDEBUG", None)
        .flags(["-fno-exceptions", "-isystem", &llvm_config("--includedir")])
        .files(
            ["clang", "debug", "ir", "lld", "loops", "optimizer", "outline", "spaces", "variables"]
                .map(|name| format!("native/{name}.cpp")),
        )
        .file(out.join("absent_targets.cpp"))
        // GNU ld would pass over the empty functions, which only the libraries after them need.
        .link_lib_modifier("+whole-archive")
        .compile("ferrocl_native");
    link_libraries();
}
