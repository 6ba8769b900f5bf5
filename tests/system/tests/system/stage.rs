//! The staged tree stands alone.

use std::process::Command;

use ferrocl_testkit::stage;

use crate::server::Server;
use crate::support::{Sandbox, assert_contains, output_of};

#[test]
fn the_libraries_export_only_opencl_functions() {
    for library in ["lib/libferrocl.so", "lib/libferrocl_layer.so"] {
        let options = ["--dynamic", "--defined-only", "--just-symbols"];
        let symbols = output_of(Command::new("nm").args(options).arg(stage().join(library)));
        assert!(!symbols.is_empty() && symbols.lines().all(|name| name.starts_with("cl")), "{library}: {symbols}");
    }
}

#[test]
fn only_the_c_library_is_needed() {
    const ALLOWED: [&str; 5] =
        ["libc.so.6", "libm.so.6", "libgcc_s.so.1", "ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"];
    for file in ["lib/libferrocl.so", "lib/libferrocl_layer.so", "libexec/ferrocl-compiler", "bin/ferrocl"] {
        let headers = output_of(Command::new("objdump").arg("--private-headers").arg(stage().join(file)));
        let needed: Vec<_> = headers.lines().filter_map(|line| line.trim().strip_prefix("NEEDED")).collect();
        assert!(!needed.is_empty() && needed.iter().all(|name| ALLOWED.contains(&name.trim())), "{file}: {needed:?}");
    }
}

/// `make dist` links against glibc 2.17, so a function that is newer must be optional or have a stand-in. This tells of
/// one without that build: a newer version of a name is either in the lists below, or a function that 2.17 lacks.
#[test]
fn no_function_is_newer_than_the_oldest_glibc() {
    // 2.17 has these under an older version, or in another of its libraries.
    const RENUMBERED: &str = "__libc_start_main dladdr dlclose dlerror dlinfo dlopen dlsym dlvsym exp exp2 exp2f expf \
        fmod fmodf hypot hypotf log log2 log2f logf pow powf fstat fstat64 fstatat64 lstat lstat64 stat stat64 \
        pthread_attr_getguardsize pthread_attr_getstack pthread_attr_setstacksize pthread_create \
        pthread_detach pthread_getattr_np pthread_getname_np pthread_getspecific pthread_join pthread_key_create \
        pthread_key_delete pthread_once pthread_rwlock_rdlock pthread_rwlock_unlock pthread_rwlock_wrlock \
        pthread_setname_np pthread_setspecific pthread_sigmask";
    // LLVM and the system's C++ library want these. The packages have `packaging/old_glibc.c` and an older library.
    const OF_THE_COMPILER: &str = "__cxa_thread_atexit_impl __libc_single_threaded arc4random getentropy mallinfo2";
    for file in ["lib/libferrocl.so", "lib/libferrocl_layer.so", "libexec/ferrocl-compiler", "bin/ferrocl"] {
        let excused = [RENUMBERED, if file.ends_with("compiler") { OF_THE_COMPILER } else { "" }].join(" ");
        let symbols = output_of(Command::new("nm").args(["--dynamic", "--undefined-only"]).arg(stage().join(file)));
        let needed: Vec<_> =
            symbols.lines().filter_map(|line| line.trim().strip_prefix("U ")?.split_once("@GLIBC_2.")).collect();
        let is_too_new = |&&(name, version): &&(&str, &str)| {
            let minor: u32 = version.split('.').next().unwrap().parse().unwrap();
            // From 2.38 on, headers give the functions that read numbers these other names.
            minor > 17 && !name.starts_with("__isoc23_") && !excused.split_whitespace().any(|known| known == name)
        };
        let too_new: Vec<_> = needed.iter().filter(is_too_new).collect();
        assert!(!needed.is_empty() && too_new.is_empty(), "{file} needs {too_new:?}");
    }
}

#[test]
fn a_copy_works_in_a_folder_with_a_space_and_no_path() {
    let mut sandbox = Sandbox::with_own_stage();
    sandbox.run_through(&sandbox.path("stage/bin/ferrocl"));

    std::os::unix::fs::symlink(&sandbox.driver, sandbox.path("link.so")).unwrap();
    for (seed, driver) in (0..).zip([sandbox.path("link.so"), "./stage/lib/libferrocl.so".into()]) {
        sandbox.driver = driver;
        let mut server = Server::start(&sandbox);
        server.run(seed);
        let compiler = std::fs::read_link(format!("/proc/{}/exe", server.compilers()[0])).unwrap();
        assert_eq!(compiler, sandbox.path("stage/libexec/ferrocl-compiler").canonicalize().unwrap());
    }
}

#[test]
fn clinfo_meets_no_error() {
    let report = output_of(&mut Sandbox::new().tool("clinfo"));
    assert_contains(&report, "Ferrocl");
    let errors: Vec<_> = report.lines().filter(|line| line.contains(": error ") || line.contains("mismatch")).collect();
    assert!(errors.is_empty(), "{errors:#?}");
}
