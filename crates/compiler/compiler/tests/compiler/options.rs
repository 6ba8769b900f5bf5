use ferrocl_abi::message::Cause;
use ferrocl_compiler::options::Options;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

#[test]
fn macros_may_be_spaced_and_quoted_in_any_usual_way() {
    for options in [
        "-DN=7",
        "  -D   N=7\t\r\n",
        "-D N = 7",
        "-D N =7",
        "-D N= 7",
        "-D N=\"3 + 4\"",
        "-D \"N=3 + 4\"",
        "\"-DN=3 + 4\"",
        "-D'N=3 + 4'",
        "-D N=3\\ +\\ 4",
        "-D -D N=7",
        "-D EMPTY= -D N=7",
        "-D N=1 -U N -D N=7",
        "-D F(x)=x+1 -D N=F(6)",
        "-D N='h'-'a'",
        "-D N='\"'-' '+5",
        "-D N=sizeof(\\\"seven!\\\")",
    ] {
        build(asserting("(N) == 7"), options);
    }
}

#[test]
fn other_vendors_options_are_accepted() {
    let options = "-cl-nv-verbose -cl-nv-maxrregcount=32 -cl-intel-256-GRF-per-thread -fno-bin-llvmir -O3 -Wall \
        -Wno-such-warning -s /a/path.cl -save-temps=x -cl-strict-aliasing -cl-no-subgroup-ifp -mllvm -x -Werror";
    assert_eq!(build("kernel void k() {}", options).log, "");
}

#[test]
fn bad_options_are_named() {
    for (options, cause) in [
        ("-cl-fast", "unknown option `-cl-fast`"),
        ("stray", "unknown option `stray`"),
        ("-cl-std=CL4.0", "CL4.0"),
        ("-I", "`-I` needs a value"),
        ("-I \"a b", "not closed"),
        ("-create-library", "linker"),
        ("-load plugin.so", "unknown option `-load`"),
    ] {
        let failure = compile(request("kernel void k() {}", options)).unwrap_err();
        assert_eq!(failure.cause, Cause::Options, "{options}");
        assert_contains(&failure.log, cause);
    }
    assert_eq!(link(&[&object("", "")], "-enable-link-options").unwrap_err().cause, Cause::Options);
}

#[test]
fn the_language_version_is_visible() {
    build(asserting("__OPENCL_C_VERSION__ == 120 && __OPENCL_VERSION__ == 310"), "");
    for version in ["1.1", "1.2", "2.0", "3.0", "3.1"] {
        let condition = format!("__OPENCL_C_VERSION__ == CL_VERSION_{}", version.replace('.', "_"));
        build(asserting(&condition), &format!("-cl-std=CL{version} -Werror"));
    }
    build(asserting("__OPENCL_CPP_VERSION__ == 100"), "-cl-std=CLC++");
    build(asserting("__OPENCL_CPP_VERSION__ == 202100"), "-cl-std=CLC++2021");
    build(asserting("__FAST_RELAXED_MATH__ && __IMAGE_SUPPORT__ && __ENDIAN_LITTLE__"), "-cl-fast-relaxed-math");
}

#[test]
fn only_the_features_of_the_device_are_defined() {
    let source = "#if !defined cl_khr_subgroups || defined cl_khr_mipmap_image || defined cl_amd_media_ops
        #error wrong
        #endif";
    for options in ["", "-cl-std=CL2.0", "-cl-std=CL3.0"] {
        build(source, options);
    }
}

fn option_text() -> impl Strategy<Value = Vec<u8>> {
    let parts = ["-D", "-I", "-U", "-W", "-x", "-s", "-cl-std=", "CL3.0", "-include", " ", "\"", "'", "\\", "=", "a"];
    let part = prop_oneof![4 => prop::sample::select(parts.to_vec()).prop_map(Vec::from), 1 => any::<[u8; 1]>().prop_map(Vec::from)];
    prop::collection::vec(part, 0..12).prop_map(|parts| parts.concat())
}

proptest! {
    // `PROPTEST_CASES` sets the number of inputs.
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn fuzz_no_text_reaches_clang_as_an_option_of_its_own(text in option_text()) {
        let mut arguments = Options::for_compiling(&text).unwrap_or_default().for_clang.into_iter();
        while let Some(flag) = arguments.next() {
            if !flag.starts_with(b"-W") {
                prop_assert!([&b"-D"[..], b"-U", b"-I", b"-include"].contains(&&flag[..]));
                prop_assert!(arguments.next().is_some_and(|value| !value.is_empty() && !value.contains(&0)));
            }
        }
    }

    #[test]
    fn a_quoted_folder_arrives_whole(folder in "[^\"\\\\\0]{1,20}") {
        let options = Options::for_compiling(format!("-I \"{folder}\"").as_bytes()).unwrap();
        prop_assert_eq!(options.for_clang, [b"-I".to_vec(), folder.into_bytes()]);
    }
}
