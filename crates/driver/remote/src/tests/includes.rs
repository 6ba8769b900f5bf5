//! The system's C preprocessor makes the same of a source before and after its headers are put in.

use std::fs;
use std::path::Path;
use std::process::Command;

use ferrocl_abi::message::{Compile, Dialect, Source};

use crate::client::includes::expand;

fn expanded(folder: &Path, text: &str, options: &str, headers: &[(&str, &str)]) -> Result<(Vec<u8>, String), String> {
    let bytes = |text: &str| text.as_bytes().to_vec().into();
    let request = expand(&Compile {
        source: Source::Text { name: "program.cl".into(), text: bytes(text) },
        options: options.into(),
        headers: headers.iter().map(|(name, text)| (bytes(name), bytes(text))).collect(),
        link: true,
        dialect: Dialect::default(),
        working_folder: folder.into(),
    })?;
    let Source::Text { text, .. } = request.source else { panic!("text stays text") };
    assert!(request.headers.is_empty());
    Ok((text.into_vec(), String::from_utf8(request.options).unwrap()))
}

/// The words of the output, or else the errors.
fn preprocessed(folder: &Path, text: &[u8], options: &[&str]) -> Result<String, String> {
    fs::write(folder.join("program.cl"), text).unwrap();
    let mut command = Command::new("cc");
    let output = command.current_dir(folder).args(["-E", "-P", "-xc", "program.cl"]).args(options).output().unwrap();
    let words = String::from_utf8_lossy(&output.stdout).split_whitespace().collect::<Vec<_>>().join(" ");
    if output.status.success() { Ok(words) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

#[test]
fn tokens_and_line_numbers_stay_the_same() {
    let (client, server) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::create_dir_all(client.path().join("my headers/deep")).unwrap();
    for (name, text) in [
        ("first.h", "first __LINE__"),
        ("once.h", "\u{feff}#pragma once\r\nonce __LINE__\r\n"),
        ("my headers/ring.h", "#ifndef RING\n#define RING\n#include \"deep/inner.h\"\nring __LINE__\n#endif\n"),
        ("my headers/deep/inner.h", "#include \"../ring.h\"\n#include \"near.h\"\ninner __LINE__ // last"),
        ("my headers/deep/near.h", "near TIMES\n"),
    ] {
        fs::write(client.path().join(name), text).unwrap();
    }
    let text = "#ifdef VENDOR\n#include \"once.h\"\n#include \"absent.h\"\n#include MACRO\n#else\n\
        else __LINE__\n#endif\n\
        #include \"once.h\"\n  # include \"once.h\" /* again\n#include \"absent.h\"\n*/\nafter __LINE__\n\
        \"/*\" '\"' // /*\n#define LONG 1 \\\n#include \"absent.h\"\n#include <ring.h>\nend __LINE__\n";
    let (whole, options) =
        expanded(client.path(), text, r#"-I "my headers" -DTIMES=2 -include first.h -Inone"#, &[]).unwrap();
    assert_eq!(options, "-DTIMES=2");
    let expected = preprocessed(client.path(), text.as_bytes(), &["-Imy headers", "-DTIMES=2", "-include", "first.h"]);
    assert_eq!(expected.as_deref(), Ok(r#"first 1 else 6 once 2 after 12 "/*" '"' near 2 inner 3 ring 4 end 17"#));
    assert_eq!(preprocessed(server.path(), &whole, &[&options]), expected);

    let errors = preprocessed(server.path(), &whole, &["-DVENDOR"]).unwrap_err();
    assert!(errors.contains("program.cl:3:2: error: #error \"absent.h\" file not found"), "{errors}");
    assert!(errors.contains("program.cl:4:2: error: #error a macro cannot name a header"), "{errors}");
}

#[test]
fn embedded_headers_come_before_files() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("b.h"), "file").unwrap();
    fs::write(folder.path().join("c.h"), "c").unwrap();
    let headers = [("in/a.h", "#include \"b.h\"\n#include \"c.h\""), ("in/b.h", "embedded")];
    let (whole, _) = expanded(folder.path(), "#include <in/a.h>", "", &headers).unwrap();
    assert_eq!(preprocessed(tempfile::tempdir().unwrap().path(), &whole, &[]).as_deref(), Ok("embedded c"));
}

#[test]
fn headers_that_multiply_are_refused() {
    let texts: Vec<_> =
        (0..17).map(|level| (level.to_string(), format!("#include \"{}\"\n", level + 1).repeat(2))).collect();
    let headers: Vec<_> = texts.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    let refusal = expanded(Path::new("/nowhere"), "#include \"0\"", "", &headers).unwrap_err();
    assert!(refusal.contains("100000 includes"), "{refusal}");
}
