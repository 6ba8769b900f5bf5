use std::fs;
use std::path::Path;

use ferrocl_abi::message::{Built, Compile, Failure};
use rustix::fs::{CWD, Mode, mkfifoat};

use crate::support::*;

fn build_in(folder: &Path, source: &str, options: &str) -> Result<Built, Failure> {
    compile(Compile { working_folder: folder.into(), ..request(source, options) })
}

#[test]
fn files_that_were_read_or_absent_are_reported() {
    let folder = tempfile::tempdir().unwrap();
    let header = "#pragma once\nconstant int seven = 7;\n";
    fs::create_dir(folder.path().join("my headers")).unwrap();
    fs::write(folder.path().join("my headers/a.h"), header).unwrap();
    let source = "#include \"a.h\"\n#include \"my headers/../my headers/a.h\"\n#if __has_include(<b.h>)\n#endif";
    let built = build_in(folder.path(), source, "-I not/made -I \"my headers\"").unwrap();
    let hash_of = |path: &str| built.files.iter().find(|file| file.path == *path).map(|file| file.hash);
    assert_eq!(hash_of("my headers/a.h"), Some(Some(blake3::hash(header.as_bytes()).into())));
    for absent in ["./a.h", "not/made/a.h", "my headers/b.h"] {
        assert_eq!(hash_of(absent), Some(None), "{absent} in {:?}", built.files);
    }
    assert!(build("kernel void k() {}", "").files.is_empty());
}

#[test]
fn the_first_embedded_header_hides_all_others() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.h"), "#error from disk").unwrap();
    let headers = [
        ("a.h", "#include <in/b.h>"),
        ("a.h", "#error second"),
        ("in/b.h", "#include \"../c.h\""),
        ("c.h", "#define N 7"),
    ];
    let headers = headers.map(|(name, text)| (Vec::from(name).into(), Vec::from(text).into())).to_vec();
    let source = format!("#include \"a.h\"\n{}", asserting("N == 7"));
    compile(Compile { headers, working_folder: folder.path().into(), ..request(source, "") }).unwrap();
}

#[test]
fn source_that_reads_the_clock_is_not_repeatable() {
    assert!(build("constant int line = __LINE__;", "").repeatable);
    assert!(!build("constant char day[] = __DATE__;", "").repeatable);
}

#[test]
fn endless_includes_fail_at_once() {
    let folder = tempfile::tempdir().unwrap();
    mkfifoat(CWD, folder.path().join("pipe.h"), Mode::RWXU).unwrap();
    fs::write(folder.path().join("self.h"), "#include \"self.h\"").unwrap();
    for (name, cause) in [("pipe.h", "pipe.h"), ("/dev/zero", "/dev/zero"), ("self.h", "nested too deeply")] {
        assert_contains(&build_in(folder.path(), &format!("#include \"{name}\""), "").unwrap_err().log, cause);
    }
}

#[test]
fn errors_name_their_place() {
    let log = build_log_of_failure("kernel void k() {\n  int a = b;\n}", "");
    assert_contains(&log, "program.cl:2:11: error: use of undeclared identifier 'b'");
}

#[test]
fn intels_functions_are_declared_wherever_their_names_come_from() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.h"), "#define SHUFFLE intel_sub_group_shuffle\n").unwrap();
    let heads = [
        ("#include \"a.h\"", ""),
        ("#define SHUFFLE intel_sub ## _group_shuffle", ""),
        ("", "-DSHUFFLE=intel_sub_group_shuffle"),
    ];
    for (head, options) in heads {
        let mut request = request(format!("{head}\nkernel void k(global int *x) {{ *x = SHUFFLE(*x, 1); }}"), options);
        request.dialect.features.push("cl_intel_subgroups".into());
        let built = compile(Compile { working_folder: folder.path().into(), ..request }).unwrap();
        assert_eq!((built.program.kernels.len(), &*built.log), (1, ""), "{head}{options}");
    }
}
